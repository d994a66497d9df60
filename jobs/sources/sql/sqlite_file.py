"""A SQLite file as a warehouse. It has no type for times, so it compares them as text."""

import re
import sqlite3
import time
from collections import deque
from contextlib import closing, suppress
from datetime import UTC, timedelta
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from jobs.runtime.errors import Failure
from jobs.sources.sql.drivers import QueryRead, Rows, rows_of, within_limits
from jobs.sources.sql.statement import literally
from jobs.sources.table import column_name

TIME_COLUMNS = ("created_at", "changed_at", "resolved_at")
BEFORE_EVERYTHING = 0  # in SQLite's order, numbers come before all text

_COMPARED = re.compile(r"(\w+)\W{0,9}>=?\s*\Z")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d[:.\d]*(Z|[+-]\d\d:\d\d)?)?")
_TIME_FUNCTION = re.compile(r"\b(datetime|date|julianday|strftime|unixepoch)\s*\(", re.IGNORECASE)


@lru_cache(maxsize=16)
def sqlite_engine(path: Path, timeout: timedelta) -> Engine:
    """Returns the file's engine, which opens it anew for each query. Making one takes longer."""
    return create_engine("sqlite://", creator=partial(_open, path, timeout), poolclass=NullPool)


def _open(path: Path, timeout: timedelta) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
    connection.text_factory = lambda text: text.decode(errors="replace")
    deadline = time.monotonic() + timeout.total_seconds()
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
    return connection


def read_sqlite(connection: Connection, read: QueryRead) -> Rows:
    if read.since is None or not read.statement.takes_since:
        return rows_of(connection.execute(read.statement.clause()), read)
    # Text is compared blind to its offset, so a day more is asked for.
    early = read.since.astimezone(UTC).replace(tzinfo=None) - timedelta(days=1)
    since = early.isoformat(" ", "seconds")
    headings, rows = rows_of(connection.execute(read.statement.clause(), {"since": since}), read)
    rows = [*rows, *_left_out(connection, read, since, (headings, rows))]
    _refuse_blind_functions(connection, read, since, is_empty=not rows)
    return headings, rows


def _left_out(connection: Connection, read: QueryRead, since: str, found: Rows) -> list[Any]:
    """Fetches the rows that belong after `:since` but sort before it, such as numbers."""
    headings, rows = found
    names = list(map(column_name, headings))
    compared = (
        name.lower() for piece in read.statement.pieces for name in _COMPARED.findall(piece)
    )
    likely = [name for name in (*compared, *TIME_COLUMNS) if name in names and name in TIME_COLUMNS]
    if not likely:
        return []
    index = names.index(likely[0])
    column = literally('"{}"'.format(headings[index].replace('"', '""')))
    # All but this century's earlier ISO times, as ranges, which an index can serve.
    ranges = ["< '2000-'", f"BETWEEN '{since[:4]} ' AND '{since[:4]}-'", ">= :from_text"]
    if read.times.formats:
        ranges = ["IS NOT NULL"]

    def select(what: str, condition: str) -> Any:
        clause = read.statement.clause(
            before=f"SELECT {what} FROM (\n", after=f"\n) WHERE {column} {condition}"
        )
        return connection.execute(clause, {"since": BEFORE_EVERYTHING, "from_text": since})

    def belongs(value: object) -> bool:
        try:
            return read.since is None or read.times.time(value) >= read.since
        except ValueError:
            return value != ""  # so that the run reports it

    suspects = {value for each in ranges for value in select(column, each).scalars()}
    missed = set(filter(belongs, suspects - {row[index] for row in rows}))
    if not missed:
        return []
    rest = (row for row in select("*", "IS NOT NULL") if row[index] in missed)
    return within_limits(lambda most: list(islice(rest, most)), read)


def _refuse_blind_functions(
    connection: Connection, read: QueryRead, since: str, is_empty: bool
) -> None:
    """Raises a Failure if datetime() or its like loses rows, by giving NULL for their times."""
    names = {name.lower() for name in _TIME_FUNCTION.findall("".join(read.statement.pieces))}
    if not names:
        return
    blind: list[str] = []
    sees_some = loses_some = False
    driver: Any = connection.connection.driver_connection

    def is_wanted(value: object) -> bool:
        with suppress(ValueError):
            return read.since is None or read.times.time(value) >= read.since
        return False

    def call(name: str, *values: object) -> object:
        nonlocal sees_some, loses_some
        if len(values) == 1 and values[0] != since and _ISO.fullmatch(str(values[0])):
            sees_some = True
            return values[0]  # nearly every call, and the rows of this pass are not used
        places = ", ".join("?" * len(values))
        (answer,) = original.execute(f"SELECT {name}({places})", values).fetchone()
        if values and not {None, "", "now", since} & set(values):
            sees_some |= answer is not None
            if answer is None:
                blind[:] = [name]
                loses_some |= any(map(is_wanted, values))
        return answer

    with closing(sqlite3.connect(":memory:")) as original, suppress(DBAPIError):
        for name in names:
            driver.create_function(name, -1, partial(call, name), deterministic=True)
        deque(connection.execute(read.statement.clause(), {"since": since}), maxlen=0)
    if loses_some or (blind and is_empty and not sees_some):
        raise Failure(
            f"{read.where}: SQLite's {blind[0]}() reads only ISO text, and some of these times are "
            "not, so the query loses their rows. Select the column itself, and compare it with "
            ":since"
        )
