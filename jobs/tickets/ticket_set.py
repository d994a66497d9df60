"""The one memory of an overdue job's tickets, and how each read is compared with it."""

from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.values import fold
from jobs.sources.tickets import TicketSource
from jobs.tickets.reading import Closing, Read
from jobs.tickets.trust import Trust, weigh
from storage import backlog
from storage import tickets as stored
from storage.state import JobState
from storage.tickets import UNASSIGNED, WHOLE_TICKET, Ticket

# A ticket that has left is kept this long, so that every job learns why, or finds it as it was.
GONE_KEPT_FOR = timedelta(days=10)

# Names in `Ticket.lacking`, beside those of columns and fields.
_ASSIGNEE, _CATEGORY, _HISTORY = "#assignee", "#category", "#history"


@dataclass(frozen=True)
class Guarded:
    """The values whose loss would change a due time or a place, beside assignee and category."""

    routes: Collection[str]  # these two are names in `Ticket.details`
    conditions: Collection[str]
    dates: Collection[str]
    pause_on: Set[str]


def is_remembered(ticket: Ticket, name: str = _ASSIGNEE) -> bool:
    """Whether that value of the ticket is from an earlier read, since the newest lacks it."""
    return name in ticket.lacking or _HISTORY in ticket.lacking


def recognise(
    state: JobState, read: Read, source: TicketSource, is_closed: Closing, report: RunReport
) -> None:
    """Add to a read what only the source's own IDs can tell.

    A ticket keeps its first key, and its history unless it has changed. The source is asked
    whether those that its search no longer finds are closed.
    """
    shown, absent = {each.identity: each for each in (*read.open, *read.closed)}, {}
    for known, is_listed in stored.every(state, with_id=True):
        if ticket := shown.get(known.identity):
            ticket.former_key = "" if ticket.key == known.first_key else known.first_key
            is_whole = known.history and not known.history.problem
            if is_whole and ticket.version and ticket.version == known.version:
                ticket.history = known.history
        elif is_listed:
            absent[known.identity] = known
    try:
        for ticket in source.look_up([each.id for each in absent.values()]) if absent else ():
            if ticket.identity in absent and is_closed(ticket):
                read.closed.append(replace(ticket, former_key=absent[ticket.identity].first_key))
    except Failure as failure:  # they are then missing like any others
        report.warn(str(failure))


class TicketSet:
    """One read, compared with what is remembered."""

    def __init__(
        self, state: JobState, read: Read, guarded: Guarded, *, search: str, wait: timedelta
    ) -> None:
        self.closed = {each.first_key: each.status for each in read.closed}
        self.is_new = True  # no ticket is remembered
        self._read, self._guarded = read, guarded
        self._doubted: dict[str, Ticket] = {}  # as they were, where the read lacks a value
        self._gone: list[tuple[Ticket, bool]] = []  # and whether each may still be listed
        new, no_loss = {each.first_key: each for each in read.open}, 0
        for known, is_listed in stored.every(state):
            self.is_new, key = False, known.first_key
            if key not in new:
                has_aged_out = read.since is not None and known.created_at < read.since
                no_loss += is_listed and (has_aged_out or key in self.closed)
                if not has_aged_out:
                    self._note_gone(known, is_listed)
            elif not known.is_closed and any(self._losses(new.pop(key), known)):
                self._doubted[key] = known
        # On a new state, a ticket with no route value would wait for ever.
        for key, ticket in new.items() if backlog.totals(state) else ():
            if empty := {name: "" for name in guarded.routes if self._lacks(ticket, name)}:
                lacking = dict.fromkeys(empty, read.at)
                self._doubted[key] = replace(ticket, lacking=lacking, details=empty)
        rows = len(read.open) + len(read.unreadable)
        self.trust = weigh(state, search, rows, read.at, wait, no_loss=no_loss)

    def present(self, trust: Trust) -> list[Ticket]:
        """The open tickets of the read, with each remembered value whose loss is not confirmed.

        A route value is held for as long as any job would hold it, since it decides who may see.
        """
        return [self._as_trusted(ticket, trust) for ticket in self._read.open]

    def absent(self, trust: Trust) -> tuple[list[Ticket], list[Ticket]]:
        """The remembered tickets that the read lacks: those that still stand, and the others."""
        standing: list[Ticket] = []
        gone: list[Ticket] = []
        for ticket, may_stand in self._gone:
            stands = may_stand and not trust.confirms(ticket.lacking[WHOLE_TICKET])
            (standing if stands else gone).append(ticket)
        return standing, gone

    def _note_gone(self, known: Ticket, is_listed: bool) -> None:
        key, since = known.first_key, self._since(known, WHOLE_TICKET)
        if key in self.closed:
            known.is_closed, known.status = True, self.closed[key]
        elif known.is_closed:
            self.closed[key] = known.status
        known.lacking = {**known.lacking, WHOLE_TICKET: since}
        may_stand = is_listed and not known.is_closed and known.key not in self._read.unreadable
        if is_listed or self._read.at - since < GONE_KEPT_FOR:
            self._gone.append((known, may_stand))

    def _losses(self, ticket: Ticket, known: Ticket) -> Iterator[str]:
        """Name each value that the read has taken away."""
        guarded, before, history = self._guarded, known.history, ticket.history
        if before and history and before != history:
            pauses = {each.start for each in before.stays if fold(each.status) in guarded.pause_on}
            if history.changes < before.changes or pauses - {e.start for e in history.stays}:
                yield _HISTORY
        if known.assignee.id and ticket.assignee == UNASSIGNED:
            yield _ASSIGNEE
        if known.category and not (ticket.category or ticket.problem):
            yield _CATEGORY
        for name in (*guarded.routes, *guarded.conditions):
            had = known.details.get(name, "") not in ("", ticket.details[name])
            if (had or name in known.lacking) and self._lacks(ticket, name):
                yield name
        yield from (e for e in guarded.dates if e in known.dates and e not in ticket.dates)

    def _lacks(self, ticket: Ticket, name: str) -> bool:
        value = ticket.details[name]
        return not value or (fold(name) == "store" and value in self._read.unnamed_stores)

    def _as_trusted(self, ticket: Ticket, trust: Trust) -> Ticket:
        if (known := self._doubted.get(ticket.first_key)) is None:
            return ticket
        trusts = dict.fromkeys(self._guarded.routes, self.trust)
        lacking = {name: self._since(known, name) for name in self._losses(ticket, known)}
        held = {e: at for e, at in lacking.items() if not trusts.get(e, trust).confirms(at)}
        if _HISTORY in held:
            details = {name: known.details.get(name, now) for name, now in ticket.details.items()}
            return replace(known, lacking=lacking, details=details)
        return replace(
            ticket,
            lacking=held,
            assignee=known.assignee if _ASSIGNEE in held else ticket.assignee,
            category=known.category if _CATEGORY in held else ticket.category,
            details={**ticket.details, **{e: known.details[e] for e in held if e in known.details}},
            dates={**ticket.dates, **{e: known.dates[e] for e in held if e in known.dates}},
        )

    def _since(self, known: Ticket, name: str) -> datetime:
        """Since when it has lacked that, which is no later than now if the clock was set back."""
        return min(known.lacking.get(name, self._read.at), self._read.at)
