"""An overdue job's SLA and store tables, from SQL or CSV."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from jobs.kinds.overdue.settings import OverdueJob, TableSettings
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_code, as_text, fold
from jobs.runtime.wording import did_you_mean
from jobs.sla.policy import Policy
from jobs.sla.stages import Clocks
from jobs.sla.table import SlaTable, parse_table
from jobs.sources.csv_file import read_csv
from jobs.sources.table import Columns, Row, Table, column_name, parse_rows, required
from jobs.tickets.trust import Trust
from storage import backlog
from storage.state import JobState

STORE_COLUMNS = Columns(needed=("store", "name"), optional=("region",))
_LACKING = "#lacking"  # in a remembered row: since when the query has not given it


class Store(NamedTuple):
    name: str
    region: str

    def __str__(self) -> str:
        return ", ".join(filter(None, self))


def read_sla(job: OverdueJob, other: TableSettings | None = None) -> Table | None:
    """Read the job's SLA table, or another in its place. Raises a Failure unless it is usable."""
    if (sla := other or job.sla) is None:
        return None
    where, conditions = f"{job.where}.sla", tuple(map(column_name, job.match)) or ("category",)
    table = _read(job, sla, where, conditions)
    if not {"lead_days", "target", *job.timers} & set(table.columns) and not job.match:
        if sla.file:  # its own error names the line that was taken for the header
            _read(job, sla, where, ("category", "lead_days"))
        raise Failure(
            f'{where}: the query returns no column "lead_days" or "target" (it has: '
            f"{', '.join(table.columns)[:200]}). Name one in the query: days AS lead_days"
        )
    for name, timer in job.timers.items():
        if not (name in table.columns or timer.default_target or timer.due):
            raise Failure(
                f"{job.where}.timers.{name}: it has no target, since {table.where} has no column "
                f'"{name}".{did_you_mean(name, table.columns) or " Add one, or set default_target"}'
            )
    if not table.rows:
        raise Failure(
            f"{table.where}: the SLA table is empty, so nothing would be overdue. Fill it"
        )
    return table


def policy_of(job: OverdueJob, table: Table | None, report: RunReport) -> Policy:
    match = job.match if job.sla and job.sla.match else None
    calendars = job.around.calendars
    parsed = parse_table(table, match, job.timers, calendars, report) if table else SlaTable()
    return Policy(job.all_timers, parsed, Clocks(job.business_time))


class RememberedSla:
    """One read of an SLA table. If a query gives it, a row stands until its loss is confirmed.

    Rows with the same conditions count as one, which is lost if it fills fewer cells than it did.
    """

    def __init__(
        self, job: OverdueJob, state: JobState, table: Table | None, policy: Policy
    ) -> None:
        self._job, self._state, self._policy = job, state, policy
        self._query = (job.sla and job.sla.query) or ""
        self._table = table if self._query else None
        self._known = backlog.sla_rows(state, self._query)

    def policy(self, trust: Trust) -> Policy:
        if not (self._table and self.losses(trust)):
            return self._policy
        rows = [[row.get(name, "") for name in self._table.columns] for row in self._rows(trust)]
        return policy_of(self._job, replace(self._table, rows=rows), RunReport())

    def losses(self, trust: Trust) -> list[datetime]:
        """Since when the query has lacked each row that still stands."""
        return [datetime.fromisoformat(e[_LACKING]) for e in self._rows(trust) if _LACKING in e]

    def save(self, trust: Trust) -> None:
        if (rows := self._rows(trust)) != self._known:
            backlog.save_sla_rows(self._state, self._query, rows)

    def _rows(self, trust: Trust) -> list[Row]:
        if (table := self._table) is None:
            return []
        conditions = ("category", "valid_from", *map(column_name, self._job.match))
        cells = {"lead_days": "target", **{e: e for e in ("target", "clock", *self._job.timers)}}

        def identity(row: Row) -> tuple[str, ...]:
            return tuple(as_code(row.get(name)) for name in conditions)

        def filled(rows: list[Row]) -> set[tuple[tuple[str, ...], str]]:
            given = cells.keys() & table.columns
            return {(identity(row), cells[name]) for row in rows for name in given if row.get(name)}

        rows = [{name: as_text(value) for name, value in row.items()} for row in table.named_rows()]
        lost, held, now = {each for each, _ in filled(self._known) - filled(rows)}, {}, trust.now
        for index, row in enumerate(self._known):
            since = min(datetime.fromisoformat(row.get(_LACKING) or now.isoformat()), now)
            if identity(row) in lost and not trust.confirms(since):
                held[index] = row | {_LACKING: since.isoformat()}
        restored = set(map(identity, held.values()))
        rows = [row for row in rows if identity(row) not in restored]
        for index, row in held.items():
            rows.insert(index, row)
        return rows


def read_stores(job: OverdueJob, report: RunReport) -> dict[str, Store]:
    """The stores by their codes. Raises a Failure where two rows for one disagree."""
    if job.stores is None:
        return {}
    table = _read(job, job.stores, f"{job.where}.stores", STORE_COLUMNS.needed)
    STORE_COLUMNS.warn_of_misspellings(table, report)
    stores: dict[str, Store] = {}
    for code, store in parse_rows(table, _store_row, report):
        if fold(str(earlier := stores.setdefault(as_code(code), store))) != fold(str(store)):
            raise Failure(
                f'{table.where}: two rows for "{code}" disagree ({earlier} and {store}). Keep one'
            )
    return stores


def _store_row(row: Row) -> tuple[str, Store]:
    return required(row, "store"), Store(as_text(row["name"]), as_text(row.get("region")))


def _read(job: OverdueJob, table: TableSettings, where: str, needed: tuple[str, ...]) -> Table:
    if table.file:
        return read_csv(table.file, table.encoding or job.around.encoding, needed)
    from jobs.sources.sql.query import read_query  # slow to import, and a Jira team may need none

    source = job.warehouse_named(table.source or "")
    return read_query(source, table.query or "", where=where, columns=Columns(needed))
