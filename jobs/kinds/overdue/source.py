"""An overdue job's tickets and their pauses, whether they come from Jira or from SQL."""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

from jobs.calendar.clock import Pause
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.report import RunReport
from jobs.runtime.values import fold, fold_all
from jobs.sla.rules import Pauses
from jobs.sources.jira import client
from jobs.sources.jira import tickets as from_jira
from jobs.sources.jira.settings import JiraSource
from jobs.sources.tickets import StatusChange, Ticket, Wanted


@dataclass(frozen=True)
class TicketSource:
    job: OverdueJob
    report: RunReport
    jira: client.Jira | None

    @property
    def has_changelog(self) -> bool:
        """Whether histories come from Jira, where each one costs something to read."""
        return self.jira is not None and self.job.history is None

    def tickets(self, wanted: Wanted) -> list[Ticket]:
        """Each key once, though a join may repeat a ticket."""
        if self.jira:
            known = {"category", "store", *(["region"] if self.job.stores else [])}
            wanted = replace(
                wanted,
                details=tuple(name for name in wanted.details if fold(name) not in known),
                history=self.has_changelog and bool(self.job.pause_on),
            )
            tickets = from_jira.read_tickets(self.jira, self.job, wanted, self.report)
        else:
            from jobs.sources.sql import (
                tickets as from_sql,  # slow to import, and a Jira team may need none
            )

            tickets = from_sql.read_tickets(self.job, wanted, self.report)
        return list({ticket.key: ticket for ticket in tickets}.values())

    def pauses(self, tickets: Sequence[Ticket], now: datetime) -> Pauses:
        """Each ticket's pauses up to its resolution, or else up to `now`."""
        pause_on = fold_all(self.job.pause_on)
        found: Pauses = {}
        for ticket, history in self._histories(tickets, now) if tickets and pause_on else ():
            if isinstance(history, str):
                found[ticket.key] = history
            elif pauses := _pauses(history, pause_on, ticket.created_at, ticket.resolved_at or now):
                found[ticket.key] = pauses
        return found

    def statuses(self, since: datetime) -> set[str]:
        """Jira's statuses, or those in the history. `since` is for a query that asks for it."""
        if self.jira and self.has_changelog:
            return from_jira.status_names(self.jira)
        from jobs.sources.sql import history

        return history.statuses_since(self.job, since)

    def _histories(
        self, tickets: Sequence[Ticket], now: datetime
    ) -> Iterable[tuple[Ticket, list[StatusChange] | str]]:
        if self.jira and self.has_changelog:
            histories = from_jira.read_histories(self.jira, tickets, self.report)
            cut_short = "Jira gives no whole history of its statuses"
            return ((each, histories.get(each.key, cut_short)) for each in tickets)
        from jobs.sources.sql import history

        return history.read_histories(self.job, tickets, now, self.report)


@contextmanager
def open_source(job: OverdueJob, report: RunReport) -> Iterator[TicketSource]:
    source = job.source_named(job.source)
    if isinstance(source, JiraSource):
        with client.connect(source) as jira:
            yield TicketSource(job, report, jira)
    else:
        yield TicketSource(job, report, None)


def _pauses(
    history: Iterable[StatusChange], pause_on: Set[str], created_at: datetime, until: datetime
) -> list[Pause]:
    """A move from one pausing status to another does not end a pause."""
    pauses: list[Pause] = []
    lasting: Pause | None = None
    for change in history:
        if change.at > until:
            break
        if fold(change.status) in pause_on:
            lasting = lasting or Pause(max(change.at, created_at), None, change.status)
        elif lasting:
            if change.at > lasting.start:
                pauses.append(Pause(lasting.start, change.at, lasting.status))
            lasting = None
    return [*pauses, lasting] if lasting else pauses
