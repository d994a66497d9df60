"""The last good backlog of each overdue job, and its totals for each day."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from storage.state import JobState


@dataclass(frozen=True, slots=True)
class Assignee:
    id: str  # empty for the unassigned
    name: str
    email: str = ""
    login: str = ""


UNKNOWN_ASSIGNEE = Assignee("", "unknown")  # the source has one that cannot be read


@dataclass(slots=True)  # a frozen one of this size takes several times as long to make
class JudgedTicket:
    """Its times are those at the read. A row from an older release has only the defaults."""

    rank: int  # the order in which tickets are listed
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
    lead_days: int | None  # None unless its target is in business days
    due_on: date | None
    days_late: int  # business days after its due date: 0 for one that ran out of hours today
    created_at: datetime | None = None
    due_at: datetime | None = None  # None while paused and not late, completed, or not judged
    paused: bool = False
    is_timed: bool = False  # its lateness is told in hours, not in days
    # Working time on the ticket's own clock, less its pauses.
    allowed_seconds: float | None = None  # from its creation to its due time
    used_seconds: float | None = None
    basis: str = ""  # where its due time comes from
    round_the_clock: bool = False
    pauses: str = "[]"  # JSON: each is a start, an end or null, and a status
    history_skipped: bool = False  # it is on time in any case, and may be due later than shown
    problem: str = ""  # why it is not judged
    priority: str = ""
    details: dict[str, str] = field(default_factory=dict)  # by the names in `show`
    route: str = ""

    @property
    def left_seconds(self) -> float | None:
        if self.allowed_seconds is None or self.used_seconds is None:
            return None
        return max(self.allowed_seconds - self.used_seconds, 0)

    @property
    def late_seconds(self) -> float:
        if self.allowed_seconds is None or self.used_seconds is None:
            return 0
        return max(self.used_seconds - self.allowed_seconds, 0)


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
    paused: int = 0  # and not late
    not_judged: int = 0

    @property
    def without_verdict(self) -> int:
        """All that may be overdue without being listed."""
        return self.no_lead_time + self.not_judged + self.unreadable


@dataclass(frozen=True)
class Backlog:
    totals: Totals
    tickets: list[JudgedTicket]
    assignees: list[Assignee]
    # The keys of tickets that the source showed and that are not among `tickets`. A search that
    # leaves out old tickets itself never shows them: `totals.since` tells which those are.
    unreadable: frozenset[str] = frozenset()
    aged_out: frozenset[str] = frozenset()
    unknown_assignee: frozenset[str] = frozenset()  # among `tickets`, where they are unassigned


def replace(state: JobState, backlog: Backlog, *, may_go_back: bool = False) -> bool:
    """Returns whether it was stored. A slow read must not undo a newer one, but a read from the
    future is not newer: the clock has been set back since.
    """
    with state.transaction():
        stored = totals(state)
        is_late = stored and backlog.totals.read_at < stored.read_at <= datetime.now(UTC)
        if is_late and not may_go_back:
            return False
        state.execute(
            "DELETE FROM backlogs WHERE job = ? AND day > ?", (state.job, backlog.totals.day)
        )
        state.execute("DELETE FROM tickets WHERE job = ?", (state.job,))
        state.execute("DELETE FROM assignees WHERE job = ?", (state.job,))
        state.save("tickets", JudgedTicket, backlog.tickets, job=state.job)
        state.save("assignees", Assignee, backlog.assignees, job=state.job)
        state.save("backlogs", Totals, [backlog.totals], job=state.job)
        return True


def totals(state: JobState) -> Totals | None:
    return state.first(Totals, "backlogs WHERE job = ? ORDER BY day DESC", state.job)


def assignees(state: JobState) -> list[Assignee]:
    return state.select(Assignee, "assignees WHERE job = ?", state.job)


def ticket(state: JobState, key: str) -> JudgedTicket | None:
    """In any case of letters, unless several keys differ only in that."""
    source = "tickets INDEXED BY tickets_by_key WHERE job = ? AND key = ?"
    found = state.select(JudgedTicket, source, state.job, key)
    return found[0] if len(found) == 1 else next((t for t in found if t.key == key), None)


def look_up(state: JobState, key: str) -> tuple[JudgedTicket, Assignee, Totals] | None:
    """That ticket with its assignee and its backlog's totals, all from one read."""
    with state.snapshot():
        found, whole = ticket(state, key), totals(state)
        if found is None or whole is None:
            return None
        assignee = state.first(
            Assignee, "assignees WHERE job = ? AND id = ?", state.job, found.assignee
        )
    assert assignee, "a ticket is stored with its assignee"
    return found, assignee, whole
