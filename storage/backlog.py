"""The figures of each job's backlog: its size, its totals for each day, and who has how many."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import date, datetime
from typing import Any

from storage.state import ANY_OF, JobState
from storage.tickets import UNKNOWN_ROUTE, Assignee, Selection, Ticket, assignees_of, named

_COUNTS = "ticket_counts WHERE job = ?"


@dataclass(frozen=True)
class Totals:
    day: date
    read_at: datetime
    since: date | None
    open: int = 0
    overdue: int = 0
    by_calendar_days: int = 0
    no_lead_time: int = 0
    unreadable: int = 0
    paused: int = 0  # and not late
    not_judged: int = 0
    lacking_since: datetime | None = None  # of the oldest loss that is not confirmed yet
    routed_by: str | None = None  # the job's `route.by` at the read, or empty for none

    @property
    def without_verdict(self) -> int:
        """All that may be overdue without being listed."""
        return self.no_lead_time + self.not_judged + self.unreadable


@dataclass(frozen=True)
class DayCount:
    day: date
    open: int
    overdue: int


@dataclass(frozen=True)
class Size:
    """How many rows or tickets a job had when a read was last believed."""

    search: str  # a hash, since another search is not compared with this one
    rows: int
    shrunk_at: datetime | None = None  # since when each read has lacked most of them


def size(state: JobState) -> Size | None:
    return state.first(Size, "sizes WHERE job = ?", state.job)


def save_size(state: JobState, size: Size) -> None:
    state.save("sizes", Size, [size], job=state.job)


def save(
    state: JobState, whole: Totals, tickets: Sequence[Ticket], by_channel: Mapping[str, DayCount]
) -> None:
    """Store the figures of a read. Call it in the transaction that stores its tickets."""
    given = {"job": state.job, "day": whole.day}
    counts = Counter((each.verdict.value, each.assignee.id, each.route) for each in tickets)
    _replace(state, "ticket_counts", {(*group, number) for group, number in counts.items()})
    _replace(state, "assignees", set(map(astuple, assignees_of(tickets))))
    state.execute("DELETE FROM backlogs WHERE job = :job AND day > :day", given)
    state.save("backlogs", Totals, [whole], job=state.job)
    state.execute(
        "DELETE FROM channel_totals WHERE job = :job AND "
        "(day = :day OR day NOT IN (SELECT day FROM backlogs WHERE job = :job))",
        given,
    )
    for channel, each in by_channel.items():
        state.save("channel_totals", DayCount, [each], job=state.job, channel=channel)


def _replace(state: JobState, table: str, rows: set[tuple[Any, ...]]) -> None:
    stored = state.rows(f"SELECT * FROM {table} WHERE job = ?", (state.job,))
    if {row[1:] for row in stored} != rows:
        state.execute(f"DELETE FROM {table} WHERE job = ?", (state.job,))
        for row in rows:
            state.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)", (state.job, *row))


def forget(state: JobState) -> None:
    """Forget all that was read, so that the next read is compared with none."""
    with state.transaction():
        state.execute(
            "DELETE FROM ticket_times WHERE id IN (SELECT id FROM tickets WHERE job = ?)",
            (state.job,),
        )
        for table in ("tickets", "backlogs", "sizes", "sla_rows"):
            state.execute(f"DELETE FROM {table} WHERE job = ?", (state.job,))


def forget_routes(state: JobState, routed_by: str) -> bool:
    """If the job now routes by another value, mark each ticket's route as unknown and return True.

    Private work would otherwise count as the channel's.
    """
    if not (routed_by and (last := totals(state)) and last.routed_by not in (None, routed_by)):
        return False
    given = {"job": state.job, "unknown": UNKNOWN_ROUTE, "by": routed_by}
    sql = f"SELECT verdict, assignee, sum(tickets) FROM {_COUNTS} GROUP BY verdict, assignee"
    with state.transaction():
        counts = state.rows(sql, (state.job,))
        _replace(state, "ticket_counts", {(v, id, UNKNOWN_ROUTE, n) for v, id, n in counts})
        state.execute(
            "UPDATE tickets SET route = :unknown, body = json_set(body, '$.route', :unknown) "
            "WHERE job = :job",
            given,
        )
        state.execute("UPDATE backlogs SET routed_by = :by WHERE job = :job", given)
    return True


def totals(state: JobState) -> Totals | None:
    return state.first(Totals, "backlogs WHERE job = ? ORDER BY day DESC", state.job)


def assignees(state: JobState) -> list[Assignee]:
    return state.select(Assignee, "assignees WHERE job = ?", state.job)


def count(state: JobState, verdict: str, selection: Selection) -> int:
    matching, given = selection.condition()
    sql = f"SELECT total(tickets) FROM {_COUNTS} AND verdict = ? AND {matching}"
    return int(state.value(sql, (state.job, verdict, *given)))


def routes_of(state: JobState, ids: Iterable[str]) -> list[str]:
    sql = f"SELECT DISTINCT route FROM {_COUNTS} AND assignee IN {ANY_OF}"
    return [route for (route,) in state.rows(sql, (state.job, list(ids)))]


def count_by_assignee(state: JobState, verdict: str) -> dict[str, int]:
    sql = f"SELECT assignee, sum(tickets) FROM {_COUNTS} AND verdict = ? GROUP BY assignee"
    return dict(state.rows(sql, (state.job, verdict)))


def daily_counts(state: JobState, since: date, channels: Sequence[str] | None) -> list[DayCount]:
    """Each day's counts: of the whole backlog, or of these channels while each had a route."""
    if channels is None:
        source = "backlogs WHERE job = ? AND day >= ? ORDER BY day"
        return state.select(DayCount, source, state.job, since)
    sql = f"""SELECT day, sum(open), sum(overdue) FROM channel_totals
        WHERE job = ? AND day >= ? AND channel IN {ANY_OF}
        GROUP BY day HAVING count(*) = ? ORDER BY day"""
    given = (state.job, since, list(channels), len(channels))
    return [DayCount(*row) for row in state.rows(sql, given)]


def sla_rows(state: JobState, query: str) -> list[Any]:
    """The rows of the SLA table as `save_sla_rows` was given them, unless its query has changed."""
    sql = "SELECT rows FROM sla_rows WHERE job = ? AND query = ?"
    return list(state.value(sql, (state.job, query)) or ())


def save_sla_rows(state: JobState, query: str, rows: list[Any]) -> None:
    state.execute("REPLACE INTO sla_rows VALUES (?, ?, ?)", (state.job, query, rows))


def look_up(state: JobState, key: str) -> tuple[Ticket, Totals] | None:
    """That ticket and its backlog's totals, both from one read."""
    with state.snapshot():
        ticket, whole = named(state, key), totals(state)
    return (ticket, whole) if ticket and whole else None


def keys_like(state: JobState, text: str) -> list[str]:
    return state.keys_like("tickets INDEXED BY tickets_by_shown_key", "shown_key", text)
