"""Tickets' histories of statuses, from the job's `history` query."""

import sys
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import Any

from jobs.runtime.report import RunReport
from jobs.runtime.values import as_text, fold
from jobs.runtime.wording import counted
from jobs.sources.sql.query import read_query
from jobs.sources.sql.settings import SqlSource
from jobs.sources.table import Columns, Table, Unreadable
from jobs.sources.ticket_rows import moment_of
from jobs.sources.tickets import Changes, StatusChange
from storage.tickets import Ticket

COLUMNS = Columns(needed=("key", "status", "changed_at"))
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class HistoryQuery:
    """A query as the `Histories` of tickets from any source."""

    where: str
    source: SqlSource
    query: str
    pause_on: Set[str]  # folded
    zone: tzinfo
    now: datetime
    report: RunReport

    def statuses(self, since: datetime) -> set[str]:
        return {as_text(row["status"]) for row in self._read(since).named_rows()}

    def changes(self, tickets: Sequence[Ticket]) -> Iterator[Changes]:
        table = self._read(min(ticket.created_at for ticket in tickets) - timedelta(days=1))
        rows = _rows_by_key(table, tickets, self.report)
        table = replace(table, rows=())  # so that each ticket's rows are freed once they are read
        for ticket in tickets:
            try:
                history = self._history(table, rows.pop(ticket.key, ()), ticket)
            except Unreadable as error:
                yield Changes(ticket, (), f"in its history, {error}")
                continue
            problem = f'it is "{ticket.status[:40]}", but its history does not say since when'
            yield Changes(ticket, history, "" if self._agrees(history, ticket) else problem)

    def _read(self, since: datetime) -> Table:
        return read_query(self.source, self.query, where=self.where, columns=COLUMNS, since=since)

    def _agrees(self, history: list[StatusChange], ticket: Ticket) -> bool:
        """Whether the history and the present status agree on whether the ticket is paused.

        It may do so with or without the rows that are later than the run.
        """
        so_far = [each for each in history if each.at <= self.now]
        ends = {bool(rows) and fold(rows[-1].status) in self.pause_on for rows in (history, so_far)}
        return not ticket.status or (fold(ticket.status) in self.pause_on) in ends

    def _history(
        self, table: Table, rows: Sequence[Sequence[Any]], ticket: Ticket
    ) -> list[StatusChange]:
        """Puts a ticket's rows in order of time. Raises Unreadable."""
        status_at, time_at = table.columns.index("status"), table.columns.index("changed_at")
        changes, latest, zone = [], [], table.times.zone
        for row in rows:
            try:
                at = moment_of(table, row[time_at], self.zone, ticket.created_at)
            except ValueError as error:
                raise Unreadable(f"a changed_at {error}") from None
            if status := as_text(row[status_at]):
                changes.append(StatusChange(at, sys.intern(status)))
                is_twice = at.astimezone(zone).replace(fold=1).astimezone(UTC) != at
                again = is_twice and moment_of(table, row[time_at], self.zone, at + _INSTANT)
                latest.append(again or at)
            elif at <= (ticket.resolved_at or self.now):
                raise Unreadable("a status is empty")
        present = fold(ticket.status)
        if latest == [each.at for each in changes]:
            return _in_order(changes, present)
        # Some lie in the repeated hour of autumn. The ticket's status shows which reading is true.
        readings = [_in_order(each, present) for each in _readings(changes, latest, present)]
        return max(readings, key=lambda each: self._agrees(each, ticket))


def _in_order(changes: list[StatusChange], present: str) -> list[StatusChange]:
    """Sorts by time. Those of one instant keep their order, but the present status comes last."""
    last = max((each.at for each in changes), default=None)
    return sorted(changes, key=lambda e: (e.at, e.at == last and fold(e.status) == present))


def _readings(
    changes: list[StatusChange], latest: list[datetime], present: str
) -> Iterator[list[StatusChange]]:
    """Yields the ways to read changes that each came at their own time or at their `latest`.

    The likeliest comes first: that in which the query's own order is the order of time.
    """
    as_listed: list[StatusChange] = []
    for change, late in zip(changes, latest, strict=True):
        goes_back = bool(as_listed) and change.at < as_listed[-1].at
        as_listed.append(change._replace(at=late) if goes_back else change)
    if all(one.at <= other.at for one, other in pairwise(as_listed)):
        yield as_listed
    yield changes
    # Otherwise one change came after the clocks went back, most likely that to the present status.
    moved = [n for n, change in enumerate(changes) if latest[n] != change.at]
    for n in sorted(moved, key=lambda n: (fold(changes[n].status) == present, latest[n]))[::-1][:9]:
        yield [*changes[:n], changes[n]._replace(at=latest[n]), *changes[n + 1 :]]


def _rows_by_key(
    table: Table, tickets: Sequence[Ticket], report: RunReport
) -> dict[str, list[Sequence[Any]]]:
    rows: dict[str, list[Sequence[Any]]] = {ticket.key: [] for ticket in tickets}
    column, keyless = table.columns.index("key"), 0
    for row in table.rows:
        if (key := as_text(row[column])) in rows:
            rows[key].append(row)
        keyless += not key
    if keyless:
        report.warn(f"{table.where}: {counted(keyless, 'row')} with no key left out")
    if not any(rows.values()):
        report.warn(
            f"{table.where}: no row has the key of a ticket, so no pause is known. If that is "
            "wrong, so is the query"
        )
    return rows
