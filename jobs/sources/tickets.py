"""What Duebell asks of a source of tickets. Each kind of source answers it in its own folder."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import NamedTuple, Protocol

from jobs.runtime.errors import Failure
from jobs.sources.table import Table
from storage.tickets import Assignee, Ticket

# A column of `TicketSource.rows` that holds the source's own ID, where a row's key can change.
ID_COLUMN = "#id"


class StatusChange(NamedTuple):
    at: datetime
    status: str  # the status entered, under today's name


class Changes(NamedTuple):
    """One ticket's changes of status, oldest first."""

    ticket: Ticket
    changes: Sequence[StatusChange]
    problem: str = ""  # why they cannot be trusted


@dataclass(frozen=True)
class Wanted:
    """Which tickets to read, and what to read of them beyond the usual."""

    where: str  # the job's place in the settings
    search: str
    zone: tzinfo  # of the team, whose days a source's dates are
    since: datetime | None = None  # only tickets created then or later
    resolved: tuple[datetime, datetime] | None = None  # from the first, and before the second
    # Further columns or fields as the settings spell them, each with the setting that names it.
    details: Mapping[str, str] = field(default_factory=dict)
    dates: Mapping[str, str] = field(default_factory=dict)
    category: Sequence[str] = ("priority",)  # these two are for a source that has no such column
    store: str | None = None
    priority_order: bool = False
    has_sla_table: bool = False
    needs_category: bool = False  # without one, no ticket would have a due time
    # Histories will be asked for. With `all_histories`, a search may as well bring them along.
    history: bool = False
    all_histories: bool = False

    @property
    def columns(self) -> dict[str, str]:
        """Every further column that a table must have, each with the setting that names it."""
        named = {**self.details, **self.dates}
        return named | {"priority": "sort"} if self.priority_order else named


class Histories(Protocol):
    """Where the changes of tickets' statuses come from. Its methods raise a Failure."""

    def changes(self, tickets: Sequence[Ticket]) -> Iterable[Changes]:
        """Read the changes of each of these tickets."""

    def statuses(self, since: datetime) -> set[str]:
        """Name every status that is in use. `since` is for a query that asks for it."""


class TicketSource(ABC):
    """An open source. Each method gives its whole answer, or raises a Failure."""

    @property
    def changelog(self) -> Histories | None:
        """The source's own histories, if it keeps any."""
        return None

    @abstractmethod
    def tickets(self, wanted: Wanted) -> list[Ticket]:
        """Read every ticket of the search. Some may be closed, or share a key."""

    def look_up(self, ids: Sequence[str]) -> list[Ticket]:
        """Fetch the status of the tickets with these IDs, whether or not a search finds them."""
        return []  # most sources' tickets have no ID but their key

    @abstractmethod
    def rows(self, where: str, search: str, names: Sequence[str]) -> Table:
        """Read a search as rows with a `key`. `names` are the further columns that are needed."""

    def verify(self, wanted: Wanted, past: str | None = None) -> Iterable[str]:
        """Try what a read takes on trust, and say for `check` what was found to be right.

        `past` is the job's search for resolved tickets.
        """
        return ()

    def assign(self, ticket: str, account: str, expected: str) -> Assignee:
        """Give the ticket with this ID or key to an account, and return its new assignee.

        `expected` is the `Assignee.id` that the asker saw, or empty. Any other assignee stays.
        A Failure's text is for the asker. Doing it twice is the same as doing it once.
        """
        raise Failure("only a Jira source can assign a ticket")
