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
from storage.tickets import NOTHING, UNASSIGNED, WHOLE_TICKET, Ticket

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
    by_id, absent = {each.id: each for each in (*read.open, *read.closed)}, {}
    for known, is_listed in stored.every(state, with_id=True):
        if ticket := by_id.get(known.id):
            ticket.former_key = "" if ticket.key == known.first_key else known.first_key
            is_whole = known.history and not known.history.problem
            if is_whole and ticket.version and ticket.version == known.version:
                ticket.history = known.history
        elif is_listed:
            absent[known.id] = known.first_key
    try:
        for ticket in source.look_up(list(absent)) if absent else ():
            if ticket.id in absent and is_closed(ticket):
                read.closed.append(replace(ticket, former_key=absent[ticket.id], is_closed=True))
    except Failure as failure:  # they are then missing like any others
        report.warn(str(failure))


class TicketSet:
    """One read, compared with what is remembered."""

    def __init__(
        self,
        state: JobState,
        read: Read,
        guarded: Guarded,
        *,
        search: str,
        since: datetime | None,
        now: datetime,
        wait: timedelta,
    ) -> None:
        """`since` is the oldest creation that the search covers."""
        self.closed = {each.first_key: each.status for each in read.closed}
        self._read, self._guarded, self._now = read, guarded, now
        self._doubted: dict[str, Ticket] = {}  # as they were, where the read lacks a value
        self._gone: list[tuple[Ticket, bool]] = []  # and whether each may still be listed
        present, no_loss = {each.first_key: each for each in read.open}, 0
        self.is_new = True  # no ticket is remembered
        for known, is_listed in stored.every(state):
            self.is_new = False
            if (ticket := present.pop(known.first_key, None)) is None:
                has_aged_out = since is not None and known.created_at < since
                no_loss += is_listed and (has_aged_out or known.first_key in self.closed)
                if not has_aged_out:
                    self._note_gone(known, is_listed)
            elif not known.is_closed and any(self._losses(ticket, known)):
                self._doubted[known.first_key] = known
        # On a new state, a ticket with no route value would wait for ever.
        for key, ticket in present.items() if backlog.totals(state) else ():
            if empty := [name for name in guarded.routes if not ticket.details[name]]:
                self._doubted[key] = replace(ticket, lacking=dict.fromkeys(empty, now))
        rows = len(read.open) + len(read.unreadable)
        self.trust = weigh(state, search, rows, now, wait, no_loss=no_loss)

    def present(self, trust: Trust) -> list[Ticket]:
        """The open tickets of the read, with each remembered value whose loss is not confirmed.

        A route value is held for as long as any job would hold it, since it decides who may see.
        """
        return [
            self._as_trusted(ticket, known, trust) if (known := self._doubted.get(ticket.first_key))
            else ticket
            for ticket in self._read.open
        ]  # fmt: skip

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
        if is_listed or self._now - since < GONE_KEPT_FOR:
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
            if (known.details.get(name) or name in known.lacking) and not ticket.details[name]:
                yield name
        yield from (e for e in guarded.dates if e in known.dates and e not in ticket.dates)

    def _as_trusted(self, ticket: Ticket, known: Ticket, trust: Trust) -> Ticket:
        def is_held(name: str) -> bool:
            judge = self.trust if name in self._guarded.routes else trust
            return not judge.confirms(self._since(known, name))

        lacking = {name: self._since(known, name) for name in self._losses(ticket, known)}
        held = {name: since for name, since in lacking.items() if is_held(name)}
        if _HISTORY in held:
            details = {name: known.details.get(name, now) for name, now in ticket.details.items()}
            return replace(known, lacking=lacking, details=details)
        return replace(
            ticket,
            lacking=held or NOTHING,
            assignee=known.assignee if _ASSIGNEE in held else ticket.assignee,
            category=known.category if _CATEGORY in held else ticket.category,
            details={**ticket.details, **{e: known.details[e] for e in held if e in known.details}},
            dates={**ticket.dates, **{e: known.dates[e] for e in held if e in known.dates}},
        )

    def _since(self, known: Ticket, name: str) -> datetime:
        return min(
            known.lacking.get(name, self._now), self._now
        )  # the clock may have been set back
