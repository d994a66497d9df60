"""One read of a source: each ticket once, whether it is open or closed, and its pauses."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import zip_longest

from jobs.runtime.report import RunReport
from jobs.runtime.values import fingerprint, fold
from jobs.sources.repeats import one_for_each_key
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
    open: list[Ticket]
    closed: list[Ticket]
    aged_out: set[str]  # these two are the keys of tickets that the source showed
    unreadable: set[str]
    unreadable_rows: int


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
    source: TicketSource, wanted: Wanted, is_closed: Closing, report: RunReport
) -> Read:
    before = report.counts["unreadable"]
    tickets = distinct_tickets(source, wanted, report)
    unreadable = report.unreadable_tickets.difference(each.key for each in tickets)
    read = Read([], [], set(), unreadable, report.counts["unreadable"] - before)
    for ticket in tickets:
        ticket.is_closed = is_closed(ticket)
        if wanted.since and ticket.created_at < wanted.since:
            read.aged_out.add(ticket.key)
        else:
            (read.closed if ticket.is_closed else read.open).append(ticket)
    return read


def note_pausing_statuses(tickets: Sequence[Ticket], pause_on: Set[str]) -> None:
    """Make the tickets' versions depend on them, as the history that is kept does."""
    statuses = fingerprint(*sorted(pause_on))
    for ticket in tickets:
        ticket.version = ticket.version and ticket.version + statuses


def read_histories(histories: Histories, tickets: Sequence[Ticket], pause_on: Set[str]) -> None:
    """Give each ticket its stays in those statuses, which are folded."""
    for ticket, changes, problem in histories.changes(tickets) if tickets else ():
        stays = (
            Pause(change.at, following and following.at, change.status)
            for change, following in zip_longest(changes, changes[1:])
            if fold(change.status) in pause_on
        )
        ticket.history = History(len(changes), tuple(stays), problem)
