"""The SLA table, which gives each ticket its targets and its clock."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from functools import lru_cache
from typing import NamedTuple

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_code, as_text, fold
from jobs.sla.targets import MOST_LEAD_DAYS, ROUND_THE_CLOCK, Target, parse_target
from jobs.sources.table import Columns, Row, Table, column_name, report_unreadable
from storage.tickets import RESOLUTION, Ticket

_CLOCKS = {"business": "", ROUND_THE_CLOCK: ROUND_THE_CLOCK, "24/7": ROUND_THE_CLOCK}
TABLE_COLUMNS = ("category", "lead_days", "target", "clock", "valid_from")


@dataclass(frozen=True)
class SlaRow:
    place: str  # such as "line 3"
    conditions: tuple[str, ...]  # codes, and empty for any
    targets: Mapping[str, Target | None]  # each filled cell by its timer. None if unreadable
    clock: str | None = None  # None where it is not filled
    valid_from: date | None = None
    is_broken: bool = False  # its clock or its date cannot be read, so none of it can be used

    def fits(self, codes: Sequence[str], created_on: date) -> bool:
        pairs = zip(self.conditions, codes, strict=True)
        is_valid = self.valid_from is None or self.valid_from <= created_on
        return is_valid and all(wanted in ("", code) for wanted, code in pairs)

    @property
    def cells(self) -> set[str]:
        return {*self.targets, *(() if self.clock is None else ["clock"])}


class Terms(NamedTuple):
    """What the table says of one timer of one ticket. A place is empty where no row says it."""

    target: Target | None = None
    target_row: str = ""
    clock: str = ""
    clock_row: str = ""
    problem: str = ""


class SlaTable:
    """An ordered table is read from the top. Any other has one row for each category."""

    def __init__(
        self, rows: Sequence[SlaRow] = (), match: Sequence[str] = (), *, is_ordered: bool = False
    ) -> None:
        self.rows, self.match, self.is_ordered = rows, match, is_ordered
        self._by_codes = {} if is_ordered else {row.conditions: [row] for row in rows}
        self._dates = sorted({row.valid_from for row in rows if row.valid_from})
        self._terms = lru_cache(maxsize=16384)(self._find_terms)

    def terms(self, ticket: Ticket, timer: str) -> Terms:
        # Tickets between two valid_from dates share an answer.
        era = bisect_right(self._dates, ticket.created_on)
        values = (ticket.category, *[ticket.details[name] for name in self.match])
        return self._terms(values, self._dates[era - 1] if era else date.min, timer)

    def unreachable(self) -> Iterator[tuple[SlaRow, list[SlaRow]]]:
        """Each row that can never apply, with the rows above it that always come first."""
        for index, row in enumerate(self.rows if self.is_ordered else ()):
            day, open_cells, before = row.valid_from or date.min, row.cells, []
            for above in self.rows[:index]:
                if above.fits(row.conditions, day) and above.cells & open_cells:
                    open_cells -= above.cells
                    before.append(above)
            if not open_cells:
                yield row, before

    def unmatched(self, tickets: Sequence[Ticket]) -> Iterator[tuple[str, list[str]]]:
        """Each condition of an ordered table whose values none of the tickets has, with those."""
        for n, name in enumerate(("category", *self.match) if self.is_ordered and tickets else ()):
            had = {each.details[name] if n else each.category for each in tickets}
            named = {row.conditions[n] for row in self.rows} - {""}
            if named and named.isdisjoint(map(as_code, had)):
                yield name, sorted(named)

    def _find_terms(self, values: tuple[str, ...], created_on: date, timer: str) -> Terms:
        codes = tuple(map(as_code, values))
        if self.is_ordered:
            rows = [row for row in self.rows if row.fits(codes, created_on)]
        else:
            rows = self._by_codes.get(codes, [])
        giver = next((row for row in rows if timer in row.targets), None)
        timed = next((row for row in rows if row.clock is not None), None)
        for row in filter(None, (giver, timed)):
            if row.is_broken or (row is giver and row.targets[timer] is None):
                problem = f"{row.place} of the SLA table cannot be read"
                return Terms(None, row.place, problem=problem)
        terms = Terms(giver.targets[timer], giver.place) if giver else Terms()
        return terms._replace(clock=timed.clock or "", clock_row=timed.place) if timed else terms


def parse_table(
    table: Table,
    match: Sequence[str] | None,
    timers: Collection[str],
    calendars: Collection[str],
    report: RunReport,
) -> SlaTable:
    """Read the rows, and warn of those that cannot be read.

    `match` and `timers` leave out the category and the job's own. None is for no `match` at all.
    """
    is_ordered, match = match is not None or "valid_from" in table.columns, match or ()
    columns = ("category", *map(column_name, match))
    clocks = {fold(name): name for name in calendars} | _CLOCKS
    Columns(columns, (*TABLE_COLUMNS[1:], *timers)).warn_of_misspellings(table, report)
    rows, problems, good = [], [], 0
    for index, cells in enumerate(table.named_rows()):
        conditions = tuple(as_code(cells.get(name)) for name in columns)
        row, faults = _parse_row(table, index, cells, conditions, timers, clocks, is_ordered)
        if not (is_ordered or conditions[0]):
            faults = ['category is empty. For a row that fits any, set match = ["category"] in sla']
        elif is_ordered or row.targets:
            rows.append(row)
        else:
            faults = faults or [_no_target(cells)]
        problems += [f"{row.place}: {fault}" for fault in faults[:1]]
        good += not faults
    report_unreadable(table.where, problems, range(good), report)
    return SlaTable(rows if is_ordered else _agreeing(table, rows), match, is_ordered=is_ordered)


def _parse_row(
    table: Table,
    index: int,
    cells: Row,
    conditions: tuple[str, ...],
    timers: Collection[str],
    clocks: Mapping[str, str],
    is_ordered: bool,
) -> tuple[SlaRow, list[str]]:
    faults, valid_from, written = [], None, as_text(cells.get("clock"))
    clock = clocks.get(fold(written), "") if written else None
    if written and fold(written) not in clocks:
        known = " or ".join(dict.fromkeys(filter(None, ["business", *clocks.values()])))
        faults.append(f'clock{_of(cells)} is "{written[:20]}", not {known}')
    if as_text(day := cells.get("valid_from")) and not (valid_from := _day(table, day)):
        faults.append(f'valid_from is "{as_text(day)[:20]}", not a date such as 2026-11-01')
    is_broken, targets = bool(faults), dict[str, Target | None]()
    own = "lead_days" if as_text(cells.get("lead_days")) else "target"
    for timer, column in ((RESOLUTION, own), *((name, name) for name in timers)):
        if text := as_text(cells.get(column)):
            try:
                targets[timer] = _target_in(column, text, clock == ROUND_THE_CLOCK)
                if is_ordered:  # whole days stay days, since another row may give the clock
                    with suppress(ValueError):
                        targets[timer] = _target_in(column, text, False)
            except ValueError as error:
                targets[timer] = None
                faults.append(f'{column}{_of(cells)} is "{text[:20]}"{error}')
    return SlaRow(table.place(index), conditions, targets, clock, valid_from, is_broken), faults


def _day(table: Table, value: object) -> date | None:
    """A spreadsheet or a warehouse may give a date as its midnight."""
    with suppress(ValueError):
        moment = table.times.time(value).astimezone(table.times.zone)
        return table.times.day(value) or (moment.date() if moment.time() == time() else None)
    return None


def _target_in(column: str, text: str, round_the_clock: bool) -> Target:
    if column == "lead_days":
        days = as_code(text)
        if not (days.isdecimal() and len(days) < 10 and int(days) <= MOST_LEAD_DAYS):
            raise ValueError(f", not a whole number from 0 to {MOST_LEAD_DAYS}")
        text = f"{int(days)}d"
    try:
        return parse_target(text, round_the_clock=round_the_clock)
    except ValueError as error:
        raise ValueError(f": {error}") from None


def _of(cells: Row) -> str:
    return f' of "{category[:40]}"' if (category := as_text(cells.get("category"))) else ""


def _no_target(cells: Row) -> str:
    return f"{'lead_days' if 'lead_days' in cells else 'target'}{_of(cells)} is empty"


def _agreeing(table: Table, rows: Sequence[SlaRow]) -> list[SlaRow]:
    """One row for each category. Raises a Failure where two that can be read disagree."""
    by_category: dict[tuple[str, ...], SlaRow] = {}
    for row in sorted(rows, key=lambda row: row.is_broken or None in row.targets.values()):
        first = by_category.setdefault(row.conditions, row)
        is_readable = not row.is_broken and None not in row.targets.values()
        if is_readable and (first.targets, first.clock or "") != (row.targets, row.clock or ""):
            one, other = (
                " ".join(filter(None, [*map(str, each.targets.values()), each.clock]))
                for each in (first, row)
            )
            raise Failure(
                f'{table.where}: two rows for "{row.conditions[0]}" disagree ({one} and {other}). '
                "Keep one"
            )
    return list(by_category.values())
