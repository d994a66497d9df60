"""One read of a source: each ticket once, whether it is open or closed, and its pauses."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest

from jobs.runtime.report import RunReport
from jobs.runtime.values import fold
from jobs.sources.table import one_for_each_key
from jobs.sources.tickets import Histories, TicketSource, Wanted
from storage.tickets import History, Pause, Ticket


@dataclass(frozen=True)
class Closing:
    """The rule of which tickets are closed. With no statuses, none is."""

    statuses: Set[str] | None  # folded

    def __call__(self, ticket: Ticket) -> bool:
        return self.statuses is not None and (
            ticket.is_closed or bool(ticket.resolved_at) or fold(ticket.status) in self.statuses
        )


@dataclass
class Read:
    at: datetime
    since: datetime | None = None  # the oldest creation that the search covers
    open: list[Ticket] = field(default_factory=list)
    closed: list[Ticket] = field(default_factory=list)
    # The keys of other tickets that the source showed. A search may leave out old ones itself.
    aged_out: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)
    unreadable_rows: int = 0
    unnamed_stores: set[str] = field(default_factory=set)  # codes that stand in for their names


def distinct_tickets(source: TicketSource, wanted: Wanted, report: RunReport) -> list[Ticket]:
    """Read the tickets, each key once. Of several assignees the same one stays in every read."""
    tickets = source.tickets(wanted)
    if span := wanted.resolved:  # a search may return more than that
        tickets = [e for e in tickets if e.resolved_at and span[0] <= e.resolved_at < span[1]]
    by_key = one_for_each_key(
        wanted.where, tickets, report,
        key=lambda each: each.key, content=repr,
        prefer=lambda each: (each.assignee.id, *each.details.values()),
    )  # fmt: skip
    return list(by_key.values())


def read_tickets(
    source: TicketSource, wanted: Wanted, is_closed: Closing, now: datetime, report: RunReport
) -> Read:
    before = report.counts["unreadable"]
    tickets = distinct_tickets(source, wanted, report)
    read = Read(now, wanted.since, unreadable_rows=report.counts["unreadable"] - before)
    read.unreadable = report.unreadable_tickets.difference(each.key for each in tickets)
    for ticket in tickets:
        ticket.is_closed = is_closed(ticket)
        if wanted.since and ticket.created_at < wanted.since:
            read.aged_out.add(ticket.key)
        else:
            (read.closed if ticket.is_closed else read.open).append(ticket)
    return read


def read_histories(histories: Histories, tickets: Sequence[Ticket], pause_on: Set[str]) -> None:
    """Give each ticket its stays in those statuses, which are folded."""
    for ticket, changes, problem in histories.changes(tickets) if tickets else ():
        stays = (
            Pause(change.at, following and following.at, change.status)
            for change, following in zip_longest(changes, changes[1:])
            if fold(change.status) in pause_on
        )
        ticket.history = History(len(changes), tuple(stays), problem)
