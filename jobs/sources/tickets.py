"""A ticket as any source gives it, and what a reader may ask of a source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from storage.backlog import Assignee

if TYPE_CHECKING:
    from jobs.sources.jira.history import StatusLog

UNASSIGNED = Assignee("", "Unassigned")


@dataclass(frozen=True, slots=True)
class OwnDue:
    """A ticket's own due value: a date, a time, or a Jira Service Management SLA.

    An SLA's `at` is its breach time. One that is paused has none, and Jira may leave it out of
    any other. Its three durations are working time, by Jira's calendar.
    """

    day: date | None = None
    at: datetime | None = None
    paused: bool = False
    completed: bool = False
    breached: bool = False
    goal: timedelta | None = None
    elapsed: timedelta | None = None
    remaining: timedelta | None = None  # negative once it is breached
    is_sla: bool = False


@dataclass(frozen=True, slots=True)
class StatusChange:
    """A history is a list of these, oldest first, whose first item is the status at creation."""

    at: datetime
    status: str  # the status entered, under today's name


@dataclass(frozen=True, slots=True)
class Ticket:
    key: str
    summary: str
    created_at: datetime
    assignee: Assignee
    status: str = ""
    category: str = ""
    store: str = ""
    url: str = ""
    id: str = ""  # Jira's issue id
    priority: str = ""
    priority_rank: int | None = None  # in Jira's own order, where 0 is the highest
    details: Mapping[str, str] = field(default_factory=dict)  # by the names in `Wanted.details`
    due: OwnDue | None = None
    resolved_at: datetime | None = None
    problem: str = ""  # why it cannot be judged
    status_log: "StatusLog | None" = None  # what Jira's search told of its history
    region: str = ""  # from a column of that name
    is_assignee_known: bool = True  # False where it cannot be read, and so stands as unassigned


@dataclass(frozen=True)
class Wanted:
    """Which tickets to read, and what to read of them beyond the usual."""

    search: str  # JQL or SQL
    since: datetime | None = None  # only tickets created then or later
    details: tuple[str, ...] = ()  # extra columns or fields, as the settings spell them
    due: str | None = None  # the column or field that holds a ticket's own due value
    priority_order: bool = False
    resolved: tuple[datetime, datetime] | None = None  # from the first, and before the second
    history: bool = False  # histories will be asked for next, so a search may bring them along

    def of(self, tickets: list[Ticket]) -> list[Ticket]:
        """A search may return more than those that were resolved in the span."""
        if self.resolved is None:
            return tickets
        start, end = self.resolved
        return [each for each in tickets if each.resolved_at and start <= each.resolved_at < end]
