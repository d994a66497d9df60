"""Overdue tickets, grouped by person, by channel or by another dimension."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from jobs.people.roster import Match, Roster
from jobs.runtime.values import fold
from jobs.sla.rules import Verdict, is_late_by_calendar_days
from storage.backlog import Assignee, JudgedTicket, Totals

AGES = (
    (0, "Under a day late"),
    (2, "1-2 days late"),
    (5, "3-5 days late"),
    (10, "6-10 days late"),
    (20, "11-20 days late"),
)
OLDEST = "Over 20 days late"


def _age(ticket: JudgedTicket) -> str:
    return next((label for most, label in AGES if ticket.days_late <= most), OLDEST)


DIMENSIONS: dict[str, Callable[[JudgedTicket], str]] = {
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
    tickets: list[JudgedTicket]


@dataclass(frozen=True)
class Workload:
    assignee: str
    match: Match
    tickets: list[JudgedTicket]


def value_of(ticket: JudgedTicket, dimension: str) -> str:
    """`dimension` is one of `DIMENSIONS`, or a name as `show` spells it."""
    usual = DIMENSIONS.get(dimension.lower())
    return ticket.details.get(dimension) or (usual(ticket) if usual else "")


def by_dimension(
    dimension: str, tickets: Iterable[JudgedTicket], *, is_route: bool = False
) -> list[Group]:
    """Largest first, but ages stand in their own order: the latest first."""
    groups: dict[str, Group] = {}
    for ticket in tickets:
        label = (is_route and ticket.route) or value_of(ticket, dimension) or f"No {dimension}"
        groups.setdefault(fold(label), Group(label, [])).tickets.append(ticket)
    if dimension == "age":
        return sorted(groups.values(), key=lambda group: -group.tickets[0].days_late)
    return sorted(groups.values(), key=lambda group: (-len(group.tickets), group.label))


def by_channel(
    tickets: Iterable[JudgedTicket], channel_for: Callable[[str], str]
) -> dict[str, list[JudgedTicket]]:
    """`channel_for` is given a route value. A channel with no ticket is left out."""
    channel_for, lists = cache(channel_for), defaultdict(list)
    for ticket in tickets:
        lists[channel_for(ticket.route)].append(ticket)
    return dict(lists)


def totals_of(tickets: Sequence[JudgedTicket], whole: Totals) -> Totals:
    """The totals of a part of a backlog. An unreadable ticket may belong to any part."""
    if len(tickets) == whole.open:
        return whole
    verdicts = Counter(ticket.verdict for ticket in tickets)
    by_calendar = (is_late_by_calendar_days(each, whole.day, whole.read_at) for each in tickets)
    return replace(
        whole,
        open=len(tickets),
        overdue=verdicts[Verdict.OVERDUE],
        by_calendar_days=sum(by_calendar),
        no_lead_time=verdicts[Verdict.NO_LEAD_TIME],
        paused=verdicts[Verdict.PAUSED],
        not_judged=verdicts[Verdict.NOT_JUDGED],
    )


def by_person(
    tickets: Iterable[JudgedTicket], assignees: Iterable[Assignee], roster: Roster
) -> list[Workload]:
    """Largest first. Two accounts of one person are one workload, so they are pinged once."""
    matches = {assignee.id: roster.assignee(assignee) for assignee in assignees}
    first_account: dict[str, str] = {}
    for assignee in sorted(matches):
        if handle := matches[assignee].handle:
            first_account.setdefault(handle, assignee)
    lists = defaultdict(list)
    for ticket in tickets:
        handle = matches[ticket.assignee].handle
        lists[first_account[handle] if handle else ticket.assignee].append(ticket)
    workloads = [Workload(assignee, matches[assignee], each) for assignee, each in lists.items()]
    return sorted(workloads, key=lambda each: (-len(each.tickets), each.match.name, each.assignee))
