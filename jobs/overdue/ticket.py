"""An open ticket, as any source gives it."""

from dataclasses import dataclass
from datetime import datetime

from storage.backlog import Assignee

UNASSIGNED = Assignee("", "Unassigned")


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
