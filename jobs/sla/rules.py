"""A backlog's verdicts, order and totals. Pure functions of the tickets, the tables and `now`."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import lru_cache

from jobs.calendar.clock import Pause, Stopwatch, WorkingTime
from jobs.kinds.overdue.tables import Store
from jobs.runtime.values import as_code, fold
from jobs.runtime.waiting import computed_once
from jobs.sla.targets import Target
from jobs.sla.timing import Basis, Timing, by_own_due, by_target
from jobs.sla.timing import Verdict as Verdict
from jobs.sources.tickets import Ticket
from storage.backlog import Backlog, JudgedTicket, Totals

# By key: a ticket's pauses, or why they cannot be known. One that is absent had none.
Pauses = dict[str, Sequence[Pause] | str]
UNJUDGED = (Verdict.NO_LEAD_TIME, Verdict.NOT_JUDGED)
USUAL_PRIORITIES = (
    ("highest", "blocker"),
    ("urgent", "critical"),
    ("high", "major"),
    ("medium", "normal"),
    ("low", "minor"),
    ("lowest", "trivial"),
)
_NUMBER = re.compile(r"\d+")
_NO_STORE = Store("", "")
# A backlog has far fewer categories and dates than tickets, which so share them.
_code = lru_cache(maxsize=16384)(as_code)
_shared_date = lru_cache(maxsize=4096)(lambda day: day)
_NO_DETAILS: dict[str, str] = {}


@dataclass(frozen=True)
class Rules:
    business: WorkingTime
    targets: Mapping[str, Target | None]
    default: Target | None
    stores: Mapping[str, Store] = field(default_factory=dict)

    @computed_once
    def _real_time(self) -> WorkingTime:
        return WorkingTime(None, self.business.calendar)

    def has_row(self, ticket: Ticket) -> bool:
        return _code(ticket.category) in self.targets

    def target_of(self, ticket: Ticket) -> Target | None:
        return self.targets.get(_code(ticket.category), self.default)

    def can_pause(self, ticket: Ticket) -> bool:
        """Whether its history has any bearing on its due time."""
        return not (ticket.problem or ticket.due) and self.target_of(ticket) is not None

    def timing(self, ticket: Ticket, pauses: Sequence[Pause] | str, now: datetime) -> Timing:
        if ticket.problem:
            return Timing(Verdict.NOT_JUDGED, problem=ticket.problem)
        target = self.target_of(ticket)
        round_the_clock = target is not None and target.round_the_clock
        clock = self._real_time if round_the_clock else self.business
        if ticket.due:
            timing = by_own_due(Stopwatch(clock, ticket.created_at), ticket.due, now)
        elif target is None:
            return Timing(Verdict.NO_LEAD_TIME)
        elif isinstance(pauses, str):
            return Timing(Verdict.NOT_JUDGED, problem=pauses)
        else:
            basis = Basis.SLA_ROW if self.has_row(ticket) else Basis.DEFAULT
            timing = by_target(Stopwatch(clock, ticket.created_at, pauses), target, basis, now)
        timing.round_the_clock = round_the_clock
        return timing

    def store_of(self, ticket: Ticket) -> Store:
        return self.stores.get(_code(ticket.store), _NO_STORE)

    def value(self, ticket: Ticket, name: str) -> str:
        """What a name in `show` or `route.by` stands for on this ticket."""
        match fold(name):
            case "category":
                return ticket.category
            case "store":
                return self.store_of(ticket).name or ticket.store
            case "region":
                return ticket.details.get(name) or self.store_of(ticket).region
        return ticket.details.get(name, "")


@dataclass(frozen=True)
class Listing:
    """What the judged tickets show, and in which order."""

    show: tuple[str, ...] = ()
    route_by: str | None = None
    by_priority: bool = False


@dataclass(frozen=True)
class Changes:
    """How today's overdue tickets differ from the last digest's."""

    new: frozenset[str]
    eased: int  # still open, and no longer overdue
    left: int  # no longer in the search: closed or moved, which cannot be told apart


def judge(
    tickets: Iterable[Ticket],
    rules: Rules,
    now: datetime,
    *,
    since: date | None = None,
    unreadable: int = 0,
    pauses: Pauses | None = None,
    history_skipped: Set[str] = frozenset(),
    listing: Listing = Listing(),
) -> Backlog:
    """Each key must come once. `since` and `unreadable` are only recorded in the totals."""
    judged, people, ranks = [], {}, {}
    for ticket in tickets:
        when = rules.timing(ticket, pauses.get(ticket.key, ()) if pauses else (), now)
        judged.append(_judged(ticket, when, rules, listing, ticket.key in history_skipped))
        people[ticket.assignee.id], ranks[ticket.priority] = ticket.assignee, ticket.priority_rank
    # Each sort keeps the order of the one before, and none holds a large key for every ticket.
    judged.sort(key=lambda each: key_order(each.key))
    judged.sort(key=_margin)
    judged.sort(key=lambda each: -each.days_late if each.verdict == Verdict.OVERDUE else 1)
    if listing.by_priority:
        judged.sort(key=lambda each: _priority_order(each.priority, ranks[each.priority]))
    for rank, each in enumerate(judged):
        each.rank = rank
    assignees = {each.assignee: people[each.assignee] for each in judged}
    verdicts, today = Counter(each.verdict for each in judged), rules.business.date_of(now)
    totals = Totals(
        day=today,
        read_at=now,
        since=since,
        open=len(judged),
        overdue=verdicts[Verdict.OVERDUE],
        by_calendar_days=sum(is_late_by_calendar_days(each, today, now) for each in judged),
        no_lead_time=verdicts[Verdict.NO_LEAD_TIME],
        unreadable=unreadable,
        paused=verdicts[Verdict.PAUSED],
        not_judged=verdicts[Verdict.NOT_JUDGED],
    )
    return Backlog(totals, judged, list(assignees.values()))


def key_order(key: str) -> str:
    """Sorts BTS-9 before BTS-10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), key)


def _margin(ticket: JudgedTicket) -> float:
    """The seconds that are left, or below zero those that it is late by, if it is timed."""
    if ticket.is_timed and ticket.left_seconds is not None:
        return ticket.left_seconds - ticket.late_seconds
    return math.inf


@lru_cache(maxsize=1024)
def _priority_order(priority: str, rank: int | None) -> tuple[int, int, str]:
    """The source's own order, then the usual names, then others such as P1 and P2, then none."""
    if rank is not None:
        return 0, rank, ""
    for usual_rank, names in enumerate(USUAL_PRIORITIES):
        if fold(priority) in names:
            return 1, usual_rank, ""
    return (2 if priority else 3), 0, key_order(fold(priority))


def is_late_by_calendar_days(ticket: JudgedTicket, today: date, now: datetime) -> bool:
    """What a count with no days off, hours or pauses would have said."""
    if ticket.lead_days is not None:
        return (today - ticket.created_on).days > ticket.lead_days
    if ticket.basis in (Basis.SLA_ROW, Basis.DEFAULT) and ticket.created_at:
        return (now - ticket.created_at).total_seconds() > (ticket.allowed_seconds or 0)
    return ticket.verdict == Verdict.OVERDUE


def _judged(
    ticket: Ticket, when: Timing, rules: Rules, listing: Listing, history_skipped: bool
) -> JudgedTicket:
    store = rules.store_of(ticket)
    pauses = [(a.isoformat(), b and b.isoformat(), status) for a, b, status in when.pauses]
    return JudgedTicket(
        rank=0,
        key=ticket.key,
        summary=ticket.summary,
        url=ticket.url,
        created_on=_shared_date(rules.business.date_of(ticket.created_at)),
        assignee=ticket.assignee.id,
        status=ticket.status,
        category=ticket.category,
        store=store.name or ticket.store,
        region=store.region or ticket.region,
        verdict=when.verdict.value,
        lead_days=when.lead_days,
        due_on=_shared_date(when.due_on),
        days_late=when.days_late,
        created_at=ticket.created_at,
        due_at=when.due_at,
        paused=when.paused,
        is_timed=when.is_timed,
        allowed_seconds=_seconds(when.allowed),
        used_seconds=_seconds(when.used),
        basis=when.basis.value if when.basis else "",
        round_the_clock=when.round_the_clock,
        pauses=json.dumps(pauses) if pauses else "[]",
        history_skipped=history_skipped,
        problem=when.problem,
        priority=ticket.priority,
        details={name: rules.value(ticket, name) for name in listing.show} or _NO_DETAILS,
        route=rules.value(ticket, listing.route_by) if listing.route_by else "",
    )


def _seconds(span: timedelta | None) -> float | None:
    return None if span is None else span.total_seconds()


def overdue_in(backlog: Backlog) -> list[JudgedTicket]:
    return [ticket for ticket in backlog.tickets if ticket.verdict == Verdict.OVERDUE]


def changes(before: Mapping[str, str], backlog: Backlog, unreadable: Set[str]) -> Changes:
    """`before` holds the creation dates of the tickets in the last digest, by key."""
    verdicts = {ticket.key: ticket.verdict for ticket in backlog.tickets}
    overdue = {key for key, verdict in verdicts.items() if verdict == Verdict.OVERDUE}
    since = (backlog.totals.since or date.min).isoformat()
    # Nothing is known of a ticket that aged out of created_within, or cannot be judged.
    known = {key for key, created in before.items() if created >= since} - overdue - unreadable
    return Changes(
        new=frozenset(overdue - before.keys()),
        eased=sum(key in verdicts and verdicts[key] not in UNJUDGED for key in known),
        left=len(known - verdicts.keys()),
    )
