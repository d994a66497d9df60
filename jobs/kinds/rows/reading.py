"""From a table to one row for each key, with the values that its alert shows."""

import json
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from jobs.kinds.rows.settings import RowJob
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.time_reader import TimeReader
from jobs.runtime.times import show_duration
from jobs.runtime.values import as_text
from jobs.sources.table import Columns, Table, column_name, one_for_each_key
from jobs.sources.tickets import ID_COLUMN
from storage.tickets import Assignee

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[+-][\d:]{2,5})?")


@dataclass(slots=True)  # a frozen one takes several times as long to make
class Row:
    key: str
    owner: str | Assignee  # empty for none
    route: str
    values: tuple[str, ...]  # in the order of `Templates.columns`, and empty for a null
    times: TimeReader  # of its source
    cells: Sequence[Any]  # all that the source gave
    source_id: str = field(default="", kw_only=True)  # where a key can change

    def time_in(self, column: str, text: str) -> datetime | None:
        """Returns the time that a value looks like. SQLite and files have no type for times."""
        may_be = column.endswith("_at") or (column != "key" and _ISO_TIME.fullmatch(text))
        if may_be and not self.times.day(text):
            with suppress(ValueError, OverflowError):
                return self.times.time(text)
        return None

    def as_written(self, text: str) -> str:
        """Returns one of its `values` as people write it. Keys and hashes go by `values` itself."""
        given = [cell for cell in self.cells if plain(cell) == text]
        if given and all(isinstance(cell, float) for cell in given):
            return _number(given[0])
        if given and all(isinstance(cell, timedelta) for cell in given):
            return f"{'-' if given[0] < timedelta() else ''}{show_duration(abs(given[0]))}"
        return text


SomeRow = TypeVar("SomeRow", bound=Row)


def plain(value: object) -> str:
    """Returns a value as the warehouse gave it, and the same on any run and host."""
    if type(value) is str or value is None:
        return as_text(value)
    if type(value) in (int, float):
        return str(value)
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, datetime) and value.tzinfo:
        with suppress(OverflowError):
            value = value.astimezone(UTC)  # the session's zone may differ from host to host
    elif isinstance(value, bytes | bytearray | memoryview):
        raw = bytes(value)
        try:
            value = raw.decode()
        except UnicodeDecodeError:
            value = raw.hex()
    elif isinstance(value, set | frozenset):
        value = ", ".join(sorted(map(plain, value)))
    elif isinstance(value, bool | dict | list | tuple):
        with suppress(TypeError):  # a map whose keys JSON cannot hold
            value = json.dumps(value, ensure_ascii=False, sort_keys=True, default=plain)
    elif isinstance(value, Assignee):
        value = value.name
    return as_text(str(value))


def _number(value: float) -> str:
    """Writes a float without an exponent, and without the noise of its binary form."""
    if not (value == 0 or 1e-15 <= abs(value) < 1e21):
        return str(value)  # too long to write out, or no number
    text = repr(value) if value.is_integer() else f"{value:.15g}"
    # A REAL has about seven digits, and its driver adds noise to make it a double.
    if (
        not value.is_integer()
        and len(Decimal(text).as_tuple().digits) > 11
        and _real(value) == value
    ):
        text = next(t for n in range(1, 10) if _real(float(t := f"{value:.{n}g}")) == value)
    return format(Decimal(text).normalize() + 0, "f")


def _real(value: float) -> float:
    return array("f", [value])[0]


def rows_of(job: RowJob, table: Table, report: RunReport, problems: list[str]) -> Iterator[Row]:
    """Yields each row that has a key. Each other one is added to `problems`.

    Raises a Failure where the table lacks a column that the settings name.
    """
    _check_columns(job, table, report)
    place = {column: index for index, column in enumerate(table.columns)}
    key_at, owner_at, id_at = place["key"], place.get("owner"), place.get(ID_COLUMN)
    route_at = place[column_name(job.route.by)] if job.route else None
    shown = [place[column] for column in job.templates.columns]
    for index, cells in enumerate(table.rows):
        if not (key := _key(cells[key_at])):
            problems.append(f"{table.place(index)}: key is empty")
            continue
        owner = None if owner_at is None else cells[owner_at]
        yield Row(
            key,
            owner if isinstance(owner, Assignee) else as_text(owner),
            "" if route_at is None else plain(cells[route_at]),
            tuple([key if at == key_at else plain(cells[at]) for at in shown]),
            table.times,
            cells,
            source_id="" if id_at is None else cells[id_at],
        )


def rows_by_key(
    where: str,
    rows: Iterable[SomeRow],
    report: RunReport,
    prefer: Callable[[SomeRow], tuple[object, ...]] = lambda row: (),
) -> dict[str, SomeRow]:
    """Keep one row of each key. Its owner decides, so that no other value makes it change hands."""
    return one_for_each_key(
        where,
        rows,
        report,
        key=lambda row: row.key,
        content=lambda row: [*map(plain, row.cells)],
        prefer=lambda row: (*prefer(row), plain(row.owner), row.route),
    )


def _key(value: object) -> str:
    """Returns a key as text. A driver may give 7 as 7.0, which must not make it another key."""
    text = plain(value)
    if isinstance(value, (float, Decimal)):
        return "" if text.lower() == "nan" else re.sub(r"\.0*$", "", text)
    return text


def _check_columns(job: RowJob, table: Table, report: RunReport) -> None:
    for setting, name in job.columns_named:
        table.need(name, setting)
    used = ("key", "created_at", *(column_name(name) for _, name in job.columns_named))
    for column in (*used, "owner"):
        if table.columns.count(column) > 1:
            raise Failure(f'{table.where}: the query returns "{column}" twice. Remove one')
    Columns(used, ("owner",)).warn_of_misspellings(table, report)
