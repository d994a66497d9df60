"""Proves on a team's own warehouse that `:since` selects the rows that it should."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from jobs.runtime.errors import Failure
from jobs.runtime.times import show_duration, show_time
from jobs.runtime.wording import counted
from jobs.sources.sql.query import read_query, takes_since
from jobs.sources.sql.settings import SqlSource
from jobs.sources.table import Columns, Table

WIDEST_SHIFT = timedelta(hours=26)  # between any two time zones
BEFORE_EVERYTHING = datetime(1000, 6, 1, tzinfo=UTC)
_SORTS_BY_TIME = re.compile(r"\d{4}-\d\d-\d\d")


def prove_since(
    source: SqlSource,
    query: str,
    where: str,
    column: str,
    now: datetime,
    reach: timedelta,
    zone: tzinfo,
) -> str | None:
    """Reads a wide span, and then sees that its rows come back when `:since` is their own time.

    Returns a sentence that says what was shown, or None if the query has no `:since` or no row
    to show it with. Raises a Failure that names the cause and the remedy if rows are left out.
    """
    if not takes_since(query, source):
        return None

    def read(since: datetime) -> Table:
        needed = Columns((column,))
        return read_query(source, query, where=where, columns=needed, since=since)

    # SQLite is always asked for a day more, and its other spellings are read apart.
    is_sqlite = source.dialect == "sqlite"
    start = now - reach - WIDEST_SHIFT
    wide = read(start)
    known = _times(wide, column)
    is_text = not is_sqlite and any(_sorts_otherwise(row[column]) for row in wide.named_rows())
    if is_text and min(known, default=start) < start - WIDEST_SHIFT:
        raise Failure(
            f"{where}: :since selects rows whatever their time, so alerts would be lost. "
            f"{_remedy(source, column, is_text)}"
        )
    if is_text:
        start = BEFORE_EVERYTHING  # the wide read may itself have lost rows
        known = _times(read(start), column)
    recent = sorted(at for at in known if now - reach - WIDEST_SHIFT <= at <= now + WIDEST_SHIFT)
    if not recent:
        return None
    earlier = timedelta()
    for at in sorted({recent[0], recent[len(recent) // 2], recent[-1]}):
        since = at.replace(microsecond=0)
        returned = _times(read(since), column)
        lost = Counter({each: n for each, n in known.items() if each >= since}) - returned
        if lost:
            lost &= _times(read(start), column) - returned  # unless they have just left the source
        if lost:
            raise Failure(
                f"{where}: with :since at {show_time(since, zone)}, the query leaves "
                f"out {counted(lost.total(), 'row')} whose {column} is not before that, so alerts "
                f"would be lost. {_remedy(source, column, is_text)}"
            )
        earlier = max(earlier, since - min(returned, default=since))
    proof = f"{where}: :since leaves out no row that it should select"
    if earlier < timedelta(minutes=1) or is_sqlite:
        return proof
    return (
        f"{proof}, but also selects rows up to {show_duration(earlier)} older. If the query does "
        f"not ask for those, see that {source.where}.timezone is the zone of {column}"
    )


def _sorts_otherwise(value: object) -> bool:
    return isinstance(value, str) and not _SORTS_BY_TIME.match(value)


def _times(table: Table, column: str) -> Counter[datetime]:
    times: Counter[datetime] = Counter()
    index = table.columns.index(column)
    for row in table.rows:
        with suppress(ValueError):  # a run reports those
            times[table.times.time(row[index])] += 1
    return times


def _remedy(source: SqlSource, column: str, is_text: bool) -> str:
    if is_text:
        return (
            f"{column} is text, which the warehouse compares letter by letter. Convert it to a "
            "timestamp in the query before comparing it with :since"
        )
    return (
        "The warehouse compares the two in different time zones, or as text. Compare :since by "
        f">= with the same timestamp that the query returns as {column}, and set "
        f"{source.where}.timezone (now {source.timezone}) to "
        "that column's zone"
    )
