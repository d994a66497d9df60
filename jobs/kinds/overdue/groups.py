"""Overdue tickets, grouped by person, channel or another dimension, and since the last digest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache

from jobs.kinds.overdue.backlog import Backlog
from jobs.people.roster import Match, Roster
from jobs.runtime.values import fold
from storage.tickets import UNJUDGED, UNKNOWN_ROUTE, Assignee, Ticket, Verdict

AGES = (
    (0, "Under a day late"),
    (2, "1-2 days late"),
    (5, "3-5 days late"),
    (10, "6-10 days late"),
    (20, "11-20 days late"),
)
OLDEST = "Over 20 days late"


def _age(ticket: Ticket) -> str:
    return next((label for most, label in AGES if ticket.timing.days_late <= most), OLDEST)


DIMENSIONS: dict[str, Callable[[Ticket], str]] = {
    "store": lambda ticket: ticket.store,
    "region": lambda ticket: ticket.region,
    "category": lambda ticket: ticket.category,
    "status": lambda ticket: ticket.status,
    "age": _age,
    "priority": lambda ticket: ticket.priority,
}


@dataclass(frozen=True)
class Group:
    label: str
    tickets: list[Ticket]


@dataclass(frozen=True)
class Workload:
    assignee: str
    match: Match
    tickets: list[Ticket]


def value_of(ticket: Ticket, dimension: str) -> str:
    """`dimension` is one of `DIMENSIONS`, or a name as `show` spells it."""
    usual = DIMENSIONS.get(dimension.lower())
    return ticket.details.get(dimension) or (usual(ticket) if usual else "")


def by_dimension(
    dimension: str, tickets: Iterable[Ticket], *, is_route: bool = False
) -> list[Group]:
    """Largest first, but ages stand in their own order: the latest first."""
    groups: dict[str, Group] = {}
    for ticket in tickets:
        label = (
            (is_route and ticket.route.strip(UNKNOWN_ROUTE))
            or value_of(ticket, dimension)
            or f"No {dimension}"
        )
        groups.setdefault(fold(label), Group(label, [])).tickets.append(ticket)
    if dimension == "age":
        return sorted(groups.values(), key=lambda group: -group.tickets[0].timing.days_late)
    return sorted(groups.values(), key=lambda group: (-len(group.tickets), group.label))


def by_channel(
    tickets: Iterable[Ticket], channel_for: Callable[[str], str]
) -> dict[str, list[Ticket]]:
    """`channel_for` is given a route value. A channel with no ticket is left out."""
    channel_for, lists = cache(channel_for), defaultdict(list)
    for ticket in tickets:
        lists[channel_for(ticket.route)].append(ticket)
    return dict(lists)


def by_person(
    tickets: Iterable[Ticket], assignees: Iterable[Assignee], roster: Roster
) -> list[Workload]:
    """Largest first. Two accounts of one person are one workload, so they are pinged once."""
    matches = {assignee.id: roster.assignee(assignee) for assignee in assignees}
    first_account: dict[str, str] = {}
    for assignee in sorted(matches):
        if handle := matches[assignee].handle:
            first_account.setdefault(handle, assignee)
    lists = defaultdict(list)
    for ticket in tickets:
        handle = matches[ticket.assignee.id].handle
        lists[first_account[handle] if handle else ticket.assignee.id].append(ticket)
    workloads = [Workload(assignee, matches[assignee], each) for assignee, each in lists.items()]
    return sorted(workloads, key=lambda each: (-len(each.tickets), each.match.name, each.assignee))


@dataclass(frozen=True)
class SinceLastDigest:
    """How today's overdue tickets differ from the last digest's."""

    new: frozenset[str]
    eased: int  # still open, and no longer overdue
    left: int  # closed, or moved out of the search


def since_last_digest(before: Mapping[str, str], backlog: Backlog) -> SinceLastDigest:
    """`before` holds the creation dates of the last digest's tickets, by first key."""
    verdicts = {ticket.first_key: ticket.verdict for ticket in backlog.tickets}
    overdue = {key for key, verdict in verdicts.items() if verdict == Verdict.OVERDUE}
    since = (backlog.totals.since or date.min).isoformat()
    # Nothing is known of a ticket that aged out of created_within, or cannot be judged.
    known = {key for key, on in before.items() if on >= since} - overdue - backlog.read.unreadable
    return SinceLastDigest(
        new=frozenset(overdue - before.keys()),
        eased=sum(key in verdicts and verdicts[key] not in UNJUDGED for key in known),
        left=len(known - verdicts.keys()),
    )
