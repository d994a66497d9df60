"""Tickets' histories of statuses, from the job's `history` query."""

import sys
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_text, fold, fold_all
from jobs.runtime.wording import counted
from jobs.sources.sql.query import read_query
from jobs.sources.sql.tickets import moment_of
from jobs.sources.table import Columns, Table, Unreadable
from jobs.sources.tickets import StatusChange, Ticket

COLUMNS = Columns(needed=("key", "status", "changed_at"))


def statuses_since(job: OverdueJob, since: datetime) -> set[str]:
    return {as_text(row["status"]) for row in _read(job, since).named_rows()}


def _read(job: OverdueJob, since: datetime) -> Table:
    assert job.history, "checked when the settings are loaded"
    source, query = job.history.source, job.history.query
    where = f"jobs.{job.name}.history"
    return read_query(job.warehouse_named(source), query, where=where, columns=COLUMNS, since=since)


def read_histories(
    job: OverdueJob, tickets: Sequence[Ticket], now: datetime, report: RunReport
) -> Iterator[tuple[Ticket, list[StatusChange] | str]]:
    """Each ticket with its changes, oldest first, or with the reason why they are not known."""
    oldest = min(ticket.created_at for ticket in tickets)
    table = _read(job, oldest - timedelta(days=1))
    rows, pause_on = _rows_by_key(table, tickets, report), fold_all(job.pause_on)
    table = replace(table, rows=())  # so that each ticket's rows are freed once they are read
    for ticket in tickets:
        try:
            history = _history(table, rows.pop(ticket.key, ()), ticket, job, now)
        except Unreadable as error:
            yield ticket, f"in its history, {error}"
            continue
        if _explains_status(history, ticket, pause_on, now):
            yield ticket, history
        else:
            yield ticket, f'it is "{ticket.status[:40]}", but its history does not say since when'


def _explains_status(
    history: list[StatusChange], ticket: Ticket, pause_on: Set[str], now: datetime
) -> bool:
    """Whether it ends paused just if the ticket is, with or without the rows after `now`."""
    so_far = [each for each in history if each.at <= now]
    ends_paused = {bool(rows) and fold(rows[-1].status) in pause_on for rows in (history, so_far)}
    return not ticket.status or (fold(ticket.status) in pause_on) in ends_paused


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


def _history(
    table: Table, rows: Sequence[Sequence[Any]], ticket: Ticket, job: OverdueJob, now: datetime
) -> list[StatusChange]:
    status_column, time_column = table.columns.index("status"), table.columns.index("changed_at")
    history = []
    for row in rows:
        try:
            at = moment_of(table, row[time_column], job.zone)
        except ValueError as error:
            raise Unreadable(f"a changed_at {error}") from None
        if status := as_text(row[status_column]):
            history.append(StatusChange(at, sys.intern(status)))
        elif at <= (ticket.resolved_at or now):
            raise Unreadable("a status is empty")
    # Rows of one instant keep the query's order, but the present status is known to be the last.
    last, present = max((each.at for each in history), default=None), fold(ticket.status)
    history.sort(key=lambda each: (each.at, each.at == last and fold(each.status) == present))
    return history
