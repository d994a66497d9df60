"""Tickets and rows from a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jobs.runtime.errors import SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_text
from jobs.runtime.wording import some_of
from jobs.sources.file.export import Export, read_export
from jobs.sources.file.settings import FileSource, Headings
from jobs.sources.table import Table, column_name
from jobs.sources.ticket_rows import tickets_in
from jobs.sources.tickets import TicketSource, Wanted
from storage.tickets import Ticket


@dataclass(frozen=True)
class FileTickets(TicketSource):
    """A ticket export as a `TicketSource`. Each method reads it anew, unless a reading is held."""

    source: FileSource
    report: RunReport
    held: Export | None = None

    def tickets(self, wanted: Wanted) -> list[Ticket]:
        export = self._read(wanted)
        table = export.table
        if {"status", "status_category", "resolved_at"}.isdisjoint(
            [*table.columns, *self.source.columns.model_fields_set]
        ):
            self.report.warn(
                f"{table.where}: no heading is known as the status or the resolution time, so all "
                f'tickets count as open. Name one in {self.source.where}.columns, or status = ""'
            )
        if wanted.resolved and "resolved_at" not in table.columns:
            self.report.warn(
                f"{table.where}: no heading is known as the resolution time, so a report is empty. "
                f"Name it as resolved_at in {self.source.where}.columns"
            )
        closed = {as_text(row["key"]) for row in table.named_rows() if export.is_closed(row)}
        tickets = tickets_in(table, wanted, self.report)
        for ticket in tickets:
            ticket.is_closed = ticket.key in closed
            if "category" not in table.columns:  # as from Jira itself
                ticket.category = ticket.priority
        return tickets

    def rows(self, where: str, search: str, names: Sequence[str]) -> Table:
        """Reads the open tickets. A job on a file has no query that could leave out the others."""
        named = {name: where for name in names if column_name(name) != "owner"}
        export = read_export(self.source, named)
        table = export.table
        rows = {
            line: (*row.values(), row["assignee"])
            for line, row in zip(table.lines, table.named_rows(), strict=True)
            if not export.is_closed(row) and not table.times.is_time(row.get("resolved_at"))
        }
        columns = [*table.columns, "owner"]
        return Table(where, columns, list(rows.values()), list(rows), times=table.times)

    def verify(self, wanted: Wanted, past: str | None = None) -> Iterator[str]:
        for sentence in described(self.source, self._read(wanted)):
            yield f"{self.source.where}: {sentence}"

    def _read(self, wanted: Wanted) -> Export:
        if wanted.store or tuple(wanted.category) not in ((), ("priority",)):
            raise SettingsError(
                f"{wanted.where}.fields: that is for Jira. Name the headings in "
                f"{self.source.where}.columns"
            )
        settings = {name: f"{wanted.where}.{setting}" for name, setting in wanted.columns.items()}
        return self.held or read_export(self.source, settings, wanted.dates)


def described(source: FileSource, export: Export) -> Iterator[str]:
    """Says in a few sentences how the file was read."""
    read = [
        f'"{export.headings[c]}" as {c}' for c in Headings.model_fields if export.headings.get(c)
    ]
    yield f"Its headings are most like {export.tool}'s. It reads {', '.join(read)}."
    if export.order:
        first = "day" if export.table.times.day_first else "month"
        yield f"In its dates the {first} comes first, as in {export.order}."
    statuses = {as_text(row.get("status")): row for row in export.table.named_rows()}
    closing = {name for name, row in statuses.items() if export.is_closed(row)}
    if others := sorted(statuses.keys() - closing - {""}):
        yield (
            f"It does not take these statuses for closed: {some_of(others, 12)}. "
            "A job's closed_status can name more."
        )
    yield f"Times without a zone are in {source.zone}."
