"""Counts and pages of a stored backlog. They come from indexes and from stored counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from storage.backlog import JudgedTicket
from storage.state import ANY_OF, JobState

_BY_ASSIGNEE = "tickets INDEXED BY tickets_by_assignee WHERE job = ? AND verdict = ?"
_COUNTS = "ticket_counts WHERE job = ?"


@dataclass(frozen=True)
class Selection:
    assignees: Sequence[str]
    routes: Sequence[str] | None = None  # None for any


@dataclass(frozen=True)
class DayCount:
    day: date
    open: int
    overdue: int


@dataclass(frozen=True)
class _Count:
    verdict: str
    assignee: str
    route: str
    tickets: int


def _matching(selection: Selection) -> tuple[str, list[list[str]]]:
    if selection.routes is None:
        return f"assignee IN {ANY_OF}", [list(selection.assignees)]
    given = [list(selection.assignees), list(selection.routes)]
    return f"assignee IN {ANY_OF} AND +route IN {ANY_OF}", given


def count(state: JobState, verdict: str, selection: Selection) -> int:
    matching, given = _matching(selection)
    sql = f"SELECT total(tickets) FROM {_COUNTS} AND verdict = ? AND {matching}"
    return int(state.value(sql, (state.job, verdict, *given)))


def page(
    state: JobState, verdict: str, selection: Selection, start: int, size: int
) -> list[JudgedTicket]:
    # Asking for no more than there are ends the search at the last one.
    size = max(min(size, count(state, verdict, selection) - start), 0)
    matching, given = _matching(selection)
    ranks = f"SELECT rank FROM {_BY_ASSIGNEE} AND {matching} ORDER BY rank LIMIT ? OFFSET ?"
    source = f"tickets WHERE job = ? AND rank IN ({ranks}) ORDER BY rank"
    return state.select(JudgedTicket, source, state.job, state.job, verdict, *given, size, start)


def count_run_out(state: JobState, selection: Selection, now: datetime) -> int:
    """Those with a target in hours that were due soon at the read, and whose time has come."""
    matching, given = _matching(selection)
    sql = f"""SELECT count(*) FROM tickets INDEXED BY tickets_by_due_time
        WHERE job = ? AND verdict = 'due_soon' AND is_timed AND {matching} AND due_at < ?"""
    return int(state.value(sql, (state.job, *given, now)))


def routes_of(state: JobState, ids: Iterable[str]) -> list[str]:
    sql = f"SELECT DISTINCT route FROM {_COUNTS} AND assignee IN {ANY_OF}"
    return [route for (route,) in state.rows(sql, (state.job, list(ids)))]


def count_by_assignee(state: JobState, verdict: str) -> dict[str, int]:
    sql = f"SELECT assignee, sum(tickets) FROM {_COUNTS} AND verdict = ? GROUP BY assignee"
    return dict(state.rows(sql, (state.job, verdict)))


def with_verdict(state: JobState, verdict: str) -> list[JudgedTicket]:
    source = f"tickets WHERE job = ? AND rank IN (SELECT rank FROM {_BY_ASSIGNEE})"
    return state.select(JudgedTicket, f"{source} ORDER BY rank", state.job, state.job, verdict)


def save_counts(state: JobState, tickets: Iterable[JudgedTicket]) -> None:
    """Call it in the transaction that stores these tickets."""
    counts = Counter((each.verdict, each.assignee, each.route) for each in tickets)
    state.execute(f"DELETE FROM {_COUNTS}", (state.job,))
    rows = (_Count(*group, number) for group, number in counts.items())
    state.save("ticket_counts", _Count, rows, job=state.job)


def save_channel_counts(state: JobState, day: date, counts: dict[str, DayCount]) -> None:
    """They are kept for as long as the day's totals are."""
    with state.transaction():
        state.execute(
            "DELETE FROM channel_totals WHERE job = :job AND "
            "(day = :day OR day NOT IN (SELECT day FROM backlogs WHERE job = :job))",
            {"job": state.job, "day": day},
        )
        for channel, each in counts.items():
            state.save("channel_totals", DayCount, [each], job=state.job, channel=channel)


def daily_counts(state: JobState, since: date, channels: Sequence[str] | None) -> list[DayCount]:
    """Of the whole backlog, or of these channels on the days when each of them had a route."""
    if channels is None:
        return state.select(
            DayCount, "backlogs WHERE job = ? AND day >= ? ORDER BY day", state.job, since
        )
    sql = f"""SELECT day, sum(open), sum(overdue) FROM channel_totals
        WHERE job = ? AND day >= ? AND channel IN {ANY_OF}
        GROUP BY day HAVING count(*) = ? ORDER BY day"""
    return [
        DayCount(*row) for row in state.rows(sql, (state.job, since, list(channels), len(channels)))
    ]
