"""Tickets from a SQL query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jobs.runtime.report import RunReport
from jobs.sources.sql.query import read_query
from jobs.sources.sql.settings import SqlSource
from jobs.sources.table import Columns, Table, column_name
from jobs.sources.ticket_rows import tickets_in
from jobs.sources.tickets import TicketSource, Wanted
from storage.tickets import Ticket

COLUMNS = Columns(
    needed=("key", "summary", "created_at", "assignee"),
    optional=("email", "status", "category", "store", "url", "priority"),
)
_DUE = re.compile(r"(^|_)(due|duedate|deadline)($|_)")


@dataclass(frozen=True)
class SqlTickets(TicketSource):
    """A warehouse as a `TicketSource`."""

    source: SqlSource
    report: RunReport

    def tickets(self, wanted: Wanted) -> list[Ticket]:
        return tickets_in(_read_table(self.source, wanted, self.report), wanted, self.report)

    def rows(self, where: str, search: str, names: Sequence[str]) -> Table:
        return read_query(self.source, search, where=where, columns=Columns(("key",), ("owner",)))


def _read_table(source: SqlSource, wanted: Wanted, report: RunReport) -> Table:
    where = f"{wanted.where}{'.past' if wanted.resolved else ''}"
    needed = (*COLUMNS.needed, *(["resolved_at"] if wanted.resolved else []))
    # A query for the past can narrow itself to the span with `resolved_at >= :since`.
    since = wanted.resolved[0] if wanted.resolved else wanted.since
    table = read_query(source, wanted.search, where=where, columns=Columns(needed), since=since)
    for name, setting in wanted.columns.items():
        table.need(name, setting)
    columns = Columns((*needed, *map(column_name, wanted.columns)), COLUMNS.optional)
    columns.warn_of_misspellings(table, report)
    has_due = "due" in wanted.dates.values()
    if not has_due and (column := next(filter(_DUE.search, columns.unused(table)), None)):
        report.warn(
            f'{where}: the column "{column}" is not used. If it holds the tickets\' own due '
            f'times, set due = "{column}"; otherwise leave it out of the query'
        )
    if wanted.has_sla_table and "priority" in table.columns and "category" not in table.columns:
        report.warn(
            f'{where}: the SLA table goes by the column "category", which the query does not '
            "return. If its rows name priorities, select priority AS category"
        )
    return table
