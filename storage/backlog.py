"""The last good backlog of each overdue job, and its totals for each day."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from storage.state import ANY_OF, State


@dataclass(frozen=True, slots=True)
class Assignee:
    id: str  # empty for the unassigned
    name: str
    email: str = ""
    login: str = ""


@dataclass(frozen=True, slots=True)
class JudgedTicket:
    rank: int  # most days late first, then by key
    key: str
    summary: str
    url: str
    created_on: date
    assignee: str
    status: str
    category: str
    store: str
    region: str
    verdict: str
    lead_days: int | None
    due_on: date | None
    days_late: int


@dataclass(frozen=True)
class Totals:
    day: date
    read_at: datetime
    since: date | None
    open: int
    overdue: int
    by_calendar_days: int
    no_lead_time: int
    unreadable: int


@dataclass(frozen=True)
class Backlog:
    totals: Totals
    tickets: list[JudgedTicket]
    assignees: list[Assignee]


def replace(state: State, job: str, backlog: Backlog) -> None:
    with state.transaction():
        stored = totals(state, job)
        if stored and stored.read_at > backlog.totals.read_at:
            return  # a slow read must not undo a newer one
        state.execute("DELETE FROM tickets WHERE job = ?", (job,))
        state.execute("DELETE FROM assignees WHERE job = ?", (job,))
        state.save("tickets", JudgedTicket, backlog.tickets, job=job)
        state.save("assignees", Assignee, backlog.assignees, job=job)
        state.save("backlogs", Totals, [backlog.totals], job=job)


def totals(state: State, job: str) -> Totals | None:
    return state.first(Totals, "backlogs WHERE job = ? ORDER BY day DESC", job)


def daily_totals(state: State, job: str, since: date) -> list[Totals]:
    return state.select(Totals, "backlogs WHERE job = ? AND day >= ? ORDER BY day", job, since)


def assignees(state: State, job: str) -> list[Assignee]:
    return state.select(Assignee, "assignees WHERE job = ?", job)


def ticket(state: State, job: str, key: str) -> JudgedTicket | None:
    return state.first(JudgedTicket, "tickets WHERE job = ? AND key = ?", job, key)


def tickets(state: State, job: str, verdict: str) -> list[JudgedTicket]:
    source = "tickets WHERE job = ? AND verdict = ? ORDER BY rank"
    return state.select(JudgedTicket, source, job, verdict)


_OF_ASSIGNEES = (
    f"tickets INDEXED BY tickets_by_assignee WHERE job = ? AND verdict = ? AND assignee IN {ANY_OF}"
)


def count_for(state: State, job: str, verdict: str, ids: Iterable[str]) -> int:
    return int(state.value(f"SELECT count(*) FROM {_OF_ASSIGNEES}", (job, verdict, list(ids))))


def page_for(
    state: State, job: str, verdict: str, ids: Iterable[str], start: int, size: int
) -> list[JudgedTicket]:
    source = f"{_OF_ASSIGNEES} ORDER BY rank LIMIT ? OFFSET ?"
    return state.select(JudgedTicket, source, job, verdict, list(ids), size, start)
