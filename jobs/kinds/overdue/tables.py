"""The SLA and store tables, from SQL or CSV."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from jobs.kinds.overdue.settings import OverdueJob, TableSettings
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_code, as_text, fold
from jobs.sla.targets import MOST_LEAD_DAYS, Target, parse_target
from jobs.sources.csv_file import read_csv
from jobs.sources.table import Columns, Row, Table, Unreadable, parse_rows, required

Value = TypeVar("Value")
SLA_COLUMNS = Columns(needed=("category",), optional=("lead_days", "target", "clock"))
CLOCKS = {"": False, "business": False, "24x7": True, "24/7": True}  # whether it never stops
STORE_COLUMNS = Columns(needed=("store", "name"), optional=("region",))


@dataclass(frozen=True)
class Store:
    name: str
    region: str

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.name, self.region)))


def read_targets(
    job: OverdueJob, report: RunReport, sla: TableSettings | None = None
) -> dict[str, Target | None]:
    """By category, from the job's SLA table unless another is given.

    None stands where a target is given but unreadable: the default was not meant.
    """
    if (sla := sla or job.sla) is None:
        return {}
    table = _read_sla(job, sla, f"jobs.{job.name}.sla")
    if not table.rows:
        raise Failure(
            f"{table.where}: the SLA table is empty, so nothing would be overdue. Fill it"
        )
    SLA_COLUMNS.warn_of_misspellings(table, report)
    given = {
        as_code(row["category"])
        for row in table.named_rows()
        if as_text(row.get("lead_days")) or as_text(row.get("target"))
    }
    return dict.fromkeys(given - {""}) | _by_code(table.where, parse_rows(table, _sla_row, report))


def read_stores(job: OverdueJob, report: RunReport) -> dict[str, Store]:
    if job.stores is None:
        return {}
    table = _read(job, job.stores, f"jobs.{job.name}.stores", STORE_COLUMNS)
    STORE_COLUMNS.warn_of_misspellings(table, report)
    return _by_code(table.where, parse_rows(table, _store_row, report))


def _read(job: OverdueJob, table: TableSettings, where: str, columns: Columns) -> Table:
    if table.file:
        return read_csv(table.file, table.encoding or job.around.encoding, columns.needed)
    from jobs.sources.sql.query import read_query  # slow to import, and a Jira team may need none

    return read_query(
        job.warehouse_named(table.source or ""), table.query or "", where=where, columns=columns
    )


def _read_sla(job: OverdueJob, sla: TableSettings, where: str) -> Table:
    table = _read(job, sla, where, SLA_COLUMNS)
    if not {"lead_days", "target"} & set(table.columns):
        if sla.file:  # its own error names the line that was taken for the header
            return _read(job, sla, where, Columns(("category", "lead_days")))
        raise Failure(
            f'{table.where}: the query returns no column "lead_days" or "target" (it has: '
            f"{', '.join(table.columns)[:200]}). Name one in the query: days AS lead_days"
        )
    return table


def _sla_row(row: Row) -> tuple[str, Target]:
    category, clock = required(row, "category"), as_text(row.get("clock"))
    days, target = as_code(row.get("lead_days")), as_text(row.get("target"))
    of = f'of "{category[:40]}" is'
    if (round_the_clock := CLOCKS.get(fold(clock))) is None:
        raise Unreadable(f'clock {of} "{clock[:20]}", not business or 24x7')
    if days or ("lead_days" in row and not target):
        if not (days.isdecimal() and len(days) < 10 and int(days) <= MOST_LEAD_DAYS):
            raise Unreadable(
                f'lead_days {of} "{days[:20]}", not a whole number from 0 to {MOST_LEAD_DAYS}'
            )
        target = f"{int(days)}d"
    try:
        return category, parse_target(target, round_the_clock=round_the_clock)
    except ValueError as error:
        raise Unreadable(f'target {of} "{target[:20]}": {error}') from None


def _store_row(row: Row) -> tuple[str, Store]:
    return required(row, "store"), Store(as_text(row["name"]), as_text(row.get("region")))


def _by_code(where: str, rows: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for label, value in rows:
        earlier = values.setdefault(as_code(label), value)
        if fold(str(earlier)) != fold(str(value)):
            raise Failure(
                f'{where}: two rows for "{label}" disagree ({earlier} and {value}). Keep one'
            )
    return values
