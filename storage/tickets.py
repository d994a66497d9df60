"""The tickets that Duebell remembers: one set for each overdue job, which its deadlines jobs share.

A row holds a ticket as JSON, beside the few values that lists are found by. The time that a ticket
has used grows with every read, so it stands in a narrow table of its own, and a read in which
nothing else has changed leaves the rows alone.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter

from storage.state import ANY_OF, JobState

RESOLUTION = "resolution"  # the timer of a job's own SLA
WHOLE_TICKET = ""  # a name in `Ticket.lacking`
# The route of a new ticket whose value is empty, until a later read confirms that it is.
UNKNOWN_ROUTE = "\x1f"
NOTHING: Mapping[str, Any] = {}  # shared, which counts in a large backlog

_NOT_IN_JSON = Field(exclude=True)


class Verdict(StrEnum):
    """How a ticket stands on one timer, the most pressing first."""

    OVERDUE = "overdue"
    DUE_SOON = "due_soon"
    NOT_JUDGED = "not_judged"
    NO_LEAD_TIME = "no_lead_time"
    PAUSED = "paused"  # and not late
    ON_TIME = "on_time"
    MISSED = "missed"  # these two are for a timer that has stopped
    MET = "met"


UNJUDGED = (Verdict.NO_LEAD_TIME, Verdict.NOT_JUDGED)
_URGENCY = {verdict: place for place, verdict in enumerate(Verdict)}


class Basis(StrEnum):
    """Where a due time comes from."""

    SLA_ROW = "sla_row"
    DEFAULT = "default"
    OWN_DATE = "own_date"
    OWN_TIME = "own_time"
    JIRA_SLA = "jira_sla"
    JIRA_SLA_MET = "jira_sla_met"
    JIRA_SLA_MISSED = "jira_sla_missed"


BY_TARGET = (Basis.SLA_ROW, Basis.DEFAULT)


@dataclass(frozen=True, slots=True)
class Assignee:
    id: str  # empty for the unassigned
    name: str
    email: str = ""
    login: str = ""


UNASSIGNED = Assignee("", "Unassigned")
UNKNOWN_ASSIGNEE = Assignee("", "unknown")  # the source has one that cannot be read


class Pause(NamedTuple):
    start: datetime
    end: datetime | None  # None while it lasts
    status: str = ""


@dataclass(frozen=True, slots=True)
class History:
    """What a ticket's changes of status mean for its timers."""

    changes: int = 0
    stays: tuple[Pause, ...] = ()  # each in one status that pauses a timer, oldest first
    problem: str = ""  # why the stays are not known


@dataclass(frozen=True, slots=True)
class JiraSla:
    """A cycle of a Jira Service Management SLA. Its durations are working time, by Jira's calendar.

    One that is paused has no breach time, and Jira may leave it out of any other.
    """

    breach_at: datetime | None = None
    paused: bool = False
    completed: bool = False
    breached: bool = False
    goal: timedelta | None = None
    elapsed: Annotated[timedelta | None, _NOT_IN_JSON] = None
    remaining: Annotated[timedelta | None, _NOT_IN_JSON] = None  # negative once it is breached


@dataclass(frozen=True, slots=True)
class DateValue:
    """What a column or field of dates holds, which is just one of these."""

    day: date | None = None
    at: datetime | None = None
    sla: JiraSla | None = None
    problem: str = ""  # why it cannot be read


class Origin(NamedTuple):
    """What a timing was worked out from. A large backlog has only a few, which it shares."""

    timer: str = RESOLUTION
    clock: str = ""  # "24x7", a calendar's name, or empty for the job's own
    target_row: str = ""  # the rows of an ordered SLA table that gave its target and its clock
    clock_row: str = ""
    history_skipped: bool = False  # it is on time in any case, and may be due later than shown


@dataclass(slots=True)
class Timing:
    """One timer of one ticket at the time of a read. Its spans are working time, less pauses."""

    verdict: Verdict
    basis: Basis | None = None
    due_at: datetime | None = None  # None while paused and not late, completed, or not judged
    due_on: date | None = None
    lead_days: int | None = None  # None unless its target is in business days
    days_late: int = 0  # business days after its due date: 0 for one that ran out of hours today
    allowed: timedelta | None = None
    used: Annotated[timedelta | None, _NOT_IN_JSON] = None
    paused: bool = False
    pauses: tuple[Pause, ...] = ()
    problem: str = ""  # why it is not judged
    start: datetime | None = None
    stop: datetime | None = None
    origin: Origin = Origin()

    @property
    def timer(self) -> str:
        return self.origin.timer

    @property
    def clock(self) -> str:
        return self.origin.clock

    @property
    def is_timed(self) -> bool:
        """Whether its lateness is told in hours, and not in days."""
        return self.lead_days is None and self.basis not in (None, Basis.OWN_DATE)

    @property
    def left(self) -> timedelta | None:
        if self.allowed is None or self.used is None:
            return None
        return max(self.allowed - self.used, timedelta())

    @property
    def late(self) -> timedelta:
        if self.allowed is None or self.used is None:
            return timedelta()
        return max(self.used - self.allowed, timedelta())

    @property
    def is_idle(self) -> bool:
        """Whether this is a further timer that has no target here. It need not have one."""
        return (
            self.verdict is Verdict.NO_LEAD_TIME and self.timer != RESOLUTION and not self.problem
        )

    @property
    def urgency(self) -> tuple[int, int, float]:
        """The order of timers and of tickets. It stays as it is while minutes pass."""
        is_by_days = self.verdict is Verdict.OVERDUE and not self.is_timed
        due = self.due_at.timestamp() if self.due_at and not is_by_days else 9e9
        return len(_URGENCY) if self.is_idle else _URGENCY[self.verdict], -self.days_late, due


@dataclass(slots=True)  # a frozen one of this size takes several times as long to make
class Ticket:
    """A ticket as its source gives it, and then as it is remembered and judged."""

    key: str
    summary: str
    created_at: datetime
    assignee: Assignee
    status: str = ""
    category: str = ""
    store: str = ""
    region: str = ""
    url: str = ""
    priority: str = ""
    priority_rank: int | None = None  # in the source's own order, where 0 is the highest
    details: Mapping[str, str] = field(default_factory=lambda: NOTHING)  # by the settings' names
    dates: Mapping[str, DateValue] = field(default_factory=lambda: NOTHING)  # none is empty
    resolved_at: datetime | None = None
    is_closed: bool = False
    problem: str = ""  # why its category is not known
    id: str = ""  # the source's own, where a key can change
    version: str = ""  # changes whenever its history may have. Empty where the source cannot tell
    history: History | None = None  # None where it was not read

    former_key: str = ""  # the first that was seen, if its key has changed since
    # Since when the source has lacked the ticket, or one of its values. The remembered one stands.
    lacking: Mapping[str, datetime] = field(default_factory=lambda: NOTHING)

    created_on: date = date.min
    route: str = ""
    timings: tuple[Timing, ...] = ()  # of the timers that have started, the job's own first
    pressing: int = 0  # which of them is the most urgent

    @property
    def first_key(self) -> str:
        """What its alerts, its snooze and the digest know it by."""
        return self.former_key or self.key

    @property
    def identity(self) -> str:
        """What stays when its key changes, if it has an ID. Another site may use the same IDs."""
        return self.id and f"{self.id} {self.created_at.timestamp():.0f}"

    @property
    def timing(self) -> Timing:
        """Its most pressing timer."""
        return self.timings[self.pressing]

    @property
    def verdict(self) -> Verdict:
        return self.timing.verdict


@dataclass(frozen=True)
class Selection:
    assignees: Sequence[str]
    routes: Sequence[str] | None = None  # None for any

    def condition(self) -> tuple[str, list[list[str]]]:
        """The same in SQL, with its parameters."""
        if self.routes is None:
            return f"assignee IN {ANY_OF}", [list(self.assignees)]
        given = [list(self.assignees), list(self.routes)]
        return f"assignee IN {ANY_OF} AND +route IN {ANY_OF}", given


_LISTED = "tickets INDEXED BY tickets_by_assignee WHERE job = ? AND verdict = ?"


def assignees_of(tickets: Iterable[Ticket]) -> list[Assignee]:
    """Each assignee once. One that cannot be read stands as unassigned."""
    by_id = {each.assignee.id: each.assignee for each in tickets}
    return [each if id else UNASSIGNED for id, each in by_id.items()]


def every(state: JobState, *, with_id: bool = False) -> Iterator[tuple[Ticket, bool]]:
    """Each remembered ticket, one at a time, and whether it is listed."""
    which = "job = ? AND source_id != ''" if with_id else "job = ?"
    sql = (
        f"SELECT body, used, verdict != '' FROM tickets JOIN ticket_times USING (id) WHERE {which}"
    )
    return (
        (_ticket(body, used), bool(listed))
        for body, used, listed in state.stream(sql, (state.job,))
    )


def named(state: JobState, key: str) -> Ticket | None:
    """The listed ticket with that key or former key, in any letter case unless several fit."""
    ids = """SELECT id FROM tickets WHERE job = :job AND shown_key = :key
        UNION SELECT id FROM tickets WHERE job = :job AND key IN (:key, upper(:key))"""
    found = _select(state, f"id IN ({ids}) AND verdict != ''", {"job": state.job, "key": key})
    return found[0] if len(found) == 1 else next((t for t in found if t.key == key), None)


def with_verdict(state: JobState, verdict: str) -> list[Ticket]:
    return _select(state, f"id IN (SELECT id FROM {_LISTED})", (state.job, verdict))


def page(
    state: JobState, verdict: str, selection: Selection, start: int, size: int
) -> list[Ticket]:
    matching, given = selection.condition()
    ids = f"SELECT id FROM {_LISTED} AND {matching} ORDER BY rank LIMIT ? OFFSET ?"
    return _select(state, f"id IN ({ids})", (state.job, verdict, *given, size, start))


def count_run_out(state: JobState, selection: Selection, now: datetime) -> int:
    """Count those with a target in hours that were due soon at the read, and are late by now."""
    matching, given = selection.condition()
    sql = f"""SELECT count(*) FROM tickets INDEXED BY tickets_by_due_time
        WHERE job = ? AND {matching} AND runs_out_at < ?"""
    return int(state.value(sql, (state.job, *given, now)))


def save(
    state: JobState,
    listed: Iterable[Ticket],
    unlisted: Iterable[Ticket],
    rank_of: Callable[[Ticket], str],
) -> None:
    """Make these the whole set, writing only the rows that differ. Lists go in order of rank."""
    sql = (
        "SELECT key, id, rank || body, used FROM tickets JOIN ticket_times USING (id) WHERE job = ?"
    )
    stored = {
        key: (id, hash(text), used) for key, id, text, used in state.stream(sql, (state.job,))
    }
    write = _json().dump_json
    with state.transaction():
        for tickets, is_listed in ((listed, True), (unlisted, False)):
            for ticket in tickets:
                id, content, used_before = stored.pop(ticket.first_key, (None, None, None))
                body = write(ticket, exclude_defaults=True).decode()
                rank = rank_of(ticket) if is_listed else ""
                if content != hash(rank + body):
                    id = _write(state, id, ticket, rank, body)
                used = [None if e.used is None else e.used.total_seconds() for e in ticket.timings]
                if (text := json.dumps(used)) != used_before:
                    state.execute("REPLACE INTO ticket_times VALUES (?, ?)", (id, text))
        for table in ("tickets", "ticket_times"):
            gone = [id for id, _, _ in stored.values()]
            state.execute(f"DELETE FROM {table} WHERE id IN {ANY_OF}", (gone,))


def _write(state: JobState, id: int | None, ticket: Ticket, rank: str, body: str) -> int:
    timing = ticket.timing if rank else None
    is_counting_down = timing and timing.verdict is Verdict.DUE_SOON and timing.is_timed
    values = (
        id, state.job, ticket.first_key, ticket.key, ticket.id, ticket.assignee.id, ticket.route,
        timing.verdict.value if timing else "",
        timing.due_at if timing and is_counting_down else None, rank, body,
    )  # fmt: skip
    return state.insert("REPLACE INTO tickets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def _select(state: JobState, which: str, given: Any) -> list[Ticket]:
    sql = f"SELECT body, used FROM tickets JOIN ticket_times USING (id) WHERE {which} ORDER BY rank"
    return [_ticket(body, used) for body, used in state.stream(sql, given)]


def _ticket(body: str, used: str) -> Ticket:
    ticket = _json().validate_json(body)
    for timing, seconds in zip(ticket.timings, json.loads(used), strict=True):
        timing.used = None if seconds is None else timedelta(seconds=seconds)
    return ticket


@cache
def _json() -> TypeAdapter[Ticket]:
    return TypeAdapter(Ticket)
