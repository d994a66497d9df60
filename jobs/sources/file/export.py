"""Reads a ticket export: finds which heading is what, and how its dates are written."""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.time_reader import DAY_AND_MONTH, TimeReader, unaccented
from jobs.runtime.values import as_text, fold
from jobs.runtime.wording import did_you_mean, some_of
from jobs.sources.csv_file import Sheet, best_sheet, check_size, csv_sheets
from jobs.sources.file.settings import FileSource, Headings
from jobs.sources.table import Table, column_name

MOST_MEGABYTES = 300
MOST_TICKETS = 250_000
MOST_HEADINGS_LISTED = 60
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")  # the last two are refused, with advice
NEEDED = ("key", "summary", "created_at", "assignee")
TIMES = ("created_at", "resolved_at", "due", "updated_at")
# Any tool's heading will do for these. An "Email" or a "Closed" means other things in other tools.
_COMMON = (*NEEDED, "status", "priority")
_BY_OWN_NAME = ("category", "store", "region", "url")
_DASHES = ("-", "--")  # Zendesk's empty cell
_NOBODY = ("unassigned", "no agent", "sin asignar", "non assigné", "nicht zugewiesen")
_CUSTOM_FIELD = re.compile(r"[^()]+\((.+)\)")  # Jira writes "Custom field (Store)"

Tool = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Export:
    """One reading of a file. Its table's columns have Duebell's names, or those asked for."""

    table: Table
    tool: str  # whose headings it has most of
    headings: Mapping[str, str]  # as the file has them, by column
    order: str  # what shows whether the day or the month comes first, if anything needs to

    def is_closed(self, row: Mapping[str, Any]) -> bool:
        """Whether its status closes it. A resolution time does so too, in any source."""
        statuses = (as_text(row.get(column)) for column in ("status", "status_category"))
        return any(spelling(each) in tools()[self.tool]["closed"] for each in statuses)


@lru_cache(maxsize=4096)
def spelling(text: str) -> str:
    """Returns the form in which headings and statuses are compared."""
    return unaccented(text) or text.strip()


@cache
def tools() -> dict[str, Tool]:
    """Returns the table of tools, with each heading and status as `spelling` gives it."""
    table = tomllib.loads((files(__package__) / "tools.toml").read_text(encoding="utf-8"))
    shared = table.pop("statuses")
    for tool in table.values():
        tool["closed"] = [*shared["closed"], *tool.get("closed", ())]
        tool.setdefault("open", shared["open"])
    return {
        name: {column: [*map(spelling, words)] for column, words in tool.items()}
        for name, tool in table.items()
    }


def read_export(
    source: FileSource, named: Mapping[str, str] | None = None, dates: Iterable[str] = ()
) -> Export:
    """Reads the usual columns, and those that are `named`, each with the setting that names it.

    `dates` are the names among them that hold times. Raises a Failure.
    """
    given = source.columns.model_dump(exclude_none=True)
    with _sheets(source) as sheets:
        sheet = best_sheet(sheets, lambda cells: _likeliest_tool(cells, given.values())[0])
        if sheet is None:
            raise Failure(f"{source.path.name}: has no header row, and so no tickets")
        _, tool = _likeliest_tool(sheet.headings, ())
        places = _places(source, sheet, tools()[tool], given)
        for name, setting in (named or {}).items():
            if column_name(name) not in places.keys() & Headings.model_fields:
                places[column_name(name)] = _find(sheet, name, setting)
        table = _table(sheet, places, tool)
    times = TimeReader(source.zone, source.time_format, f"{source.where}.time_format")
    read_as_times = {"created_at", "resolved_at", *map(column_name, dates)}
    _refuse_likely_misreads(table, times, read_as_times)
    day_first, order = _date_order(table, times, read_as_times)
    return Export(
        replace(table, times=replace(times, day_first=day_first)),
        tool,
        {c: " or ".join(dict.fromkeys(sheet.headings[n] for n in at)) for c, at in places.items()},
        order,
    )


@contextmanager
def _sheets(source: FileSource) -> Iterator[Iterable[Sheet]]:
    check_size(source.path, MOST_MEGABYTES)
    if source.path.suffix.lower() not in WORKBOOKS:
        yield csv_sheets(source.path, source.text_encoding)
        return
    from jobs.sources.file.workbook import workbook_sheets  # slow to import

    with workbook_sheets(source.path, MOST_MEGABYTES) as sheets:
        yield sheets


def _likeliest_tool(headings: Sequence[str], given: Iterable[str]) -> tuple[int, str]:
    """Returns how well the headings fit any tool and those that are given, and that tool's name."""
    present = {spelling(each[:100]) for each in headings} - {""}

    def fit(name: str) -> int:
        known = {c: each for c, each in tools()[name].items() if c not in ("closed", "open")}
        return sum(1 + (c in NEEDED) for c, each in known.items() if present.intersection(each))

    best = max(tools(), key=fit)
    return fit(best) + 2 * len(present.intersection(map(spelling, given))), best


def _places(
    source: FileSource, sheet: Sheet, tool: Tool, given: Mapping[str, str]
) -> dict[str, list[int]]:
    """Finds the cells of each usual column. Raises a SettingsError where one is needed in vain."""
    headings = list(map(spelling, sheet.headings))
    known = {c: [*each] for c, each in tool.items() if c not in ("closed", "open")}
    for column in _COMMON:
        known[column] += [each for other in tools().values() for each in other[column]]
    for column in _BY_OWN_NAME:
        known[column] = [column, *known.get(column, ())]
    for column in ("store", "region"):
        known[column].append(spelling(f"Custom field ({column})"))
    places = {}
    for column, spellings in known.items():
        found = [headings.index(each) for each in dict.fromkeys(spellings) if each in headings]
        if found and column not in given:
            # A ticket that was closed without being resolved has only the second of its times.
            places[column] = found if column == "resolved_at" else found[:1]
    for column, heading in given.items():
        if heading or column in NEEDED:
            at = f"{source.where}.columns.{column}"
            places[column] = _find(sheet, heading, at)[:1] if heading else []
    if missing := [column for column in NEEDED if column not in places]:
        line = {**given, **dict.fromkeys(missing, "HEADING")}
        pairs = ", ".join(f"{c} = {json.dumps(h, ensure_ascii=False)}" for c, h in line.items())
        raise SettingsError(
            f"{sheet.name}: Duebell does not know which heading is the {' or the '.join(missing)} "
            f"({_listed(sheet)}). Add this to [{source.where}], with the right ones: "
            f"columns = {{ {pairs} }}"
        )
    return places


def _find(sheet: Sheet, name: str, setting: str) -> list[int]:
    """Finds the cells under a heading, which Jira repeats for a field with several values."""
    inner = [m[1] if (m := _CUSTOM_FIELD.fullmatch(fold(each))) else "" for each in sheet.headings]
    for headings, form in ((sheet.headings, fold), (sheet.headings, spelling), (inner, spelling)):
        if found := [n for n, heading in enumerate(headings) if form(heading) == form(name)]:
            return found
    raise SettingsError(
        f'{setting}: {sheet.name} has no heading "{name}" ({_listed(sheet)}).'
        f"{did_you_mean(name, sheet.headings) or ' Name one of those'}"
    )


def _listed(sheet: Sheet) -> str:
    headings = dict.fromkeys(each[:60] for each in sheet.headings if each)
    return f"line {sheet.line} has: {some_of(headings, MOST_HEADINGS_LISTED)}"


def _table(sheet: Sheet, places: Mapping[str, list[int]], tool: str) -> Table:
    """Keeps only the wanted cells of each row, since an export can have hundreds."""
    rows, lines, in_footer, still_open = [], [], False, tools()[tool]["open"]
    for line, cells in sheet.rows(MOST_TICKETS):
        row = {c: _value(c, [cells[n] for n in at], tool) for c, at in places.items()}
        # A report's footer starts with a sentence, and each of its lines is one cell.
        is_lone = cells.count("") >= len(cells) - 1 and not row["created_at"]
        if in_footer := is_lone and (in_footer or " " in str(cells[0])):
            continue
        if "resolved_at" in row and spelling(as_text(row.get("status"))) in still_open:
            row["resolved_at"] = ""
        rows.append(tuple(row.values()))
        lines.append(line)
    return Table(sheet.name, list(places), rows, lines)


def _value(column: str, cells: list[Any], tool: str) -> Any:
    filled = [cell for cell in cells if cell != ""]
    if len(filled) > 1 and column != "resolved_at":
        return " / ".join(map(as_text, filled))
    if not isinstance(value := filled[0] if filled else "", str) or column == "summary":
        return value
    if column == "key":
        return re.sub(r"(?<=\d)\s(?=\d{3})", "", value)  # GLPI writes 12 345
    if value in _DASHES:
        return ""
    if column in TIMES:
        return value
    if column == "assignee":
        if tool == "GLPI":  # it may list several
            value = re.split(r"\n|<br ?/?>", value)[0]
        value = "" if fold(value) in _NOBODY else " ".join(value.split())
    return sys.intern(value)


def _refuse_likely_misreads(table: Table, times: TimeReader, needed: set[str]) -> None:
    """Raises a Failure for dates that can each be read, but together show a misreading."""
    columns = [n for n, column in enumerate(table.columns) if column in needed]
    cells = {row[n] for row in table.rows for n in columns}
    found = (DAY_AND_MONTH.match(each) for each in cells if isinstance(each, str))
    texts = {(int(each[1]), int(each[2]), int(each[3])) for each in found if each}
    if not texts:
        return
    # A spreadsheet converts the dates that fit its own order, and leaves the others as text.
    dates = [each for each in cells if isinstance(each, date)]
    are_early = all(e.day <= 12 for e in dates) and any(e.day != e.month for e in dates)
    if are_early and all(max(first, second) > 12 for first, second, _ in texts):
        raise Failure(
            f"{table.where}: only its dates up to the 12th are real dates, and the others are "
            "text, so a spreadsheet has likely swapped day and month. Use the tool's own CSV"
        )
    firsts, months, lasts = zip(*texts, strict=True)
    may_be_years = min(firsts) > 12 and max(months) <= 12 and max(lasts) <= 31
    if (
        may_be_years
        and max(lasts) - min(lasts) > max(firsts) - min(firsts) + 2
        and not times.formats
    ):
        raise SettingsError(
            f"{table.where}: its dates seem to have the year first. Set {times.setting}, such as "
            '"%y/%m/%d %H:%M", or "%d/%m/%y" if the day comes first'
        )


def _date_order(table: Table, times: TimeReader, needed: set[str]) -> tuple[bool | None, str]:
    """Returns whether the day comes first in dates that are all numbers, and what shows that.

    Raises a SettingsError if the file shows both orders, or none where a `needed` column needs it.
    """
    if any(pattern.startswith("%y") for pattern in times.formats):
        return None, ""
    shown: dict[bool, str] = {}
    unclear = None
    columns = [(n, c) for n, c in enumerate(table.columns) if c in TIMES or c in needed]
    for index, row in enumerate(table.rows):
        for at, column in columns:
            if isinstance(row[at], str) and (day := DAY_AND_MONTH.match(row[at])):
                first, second = int(day[1]), int(day[2])
                if 1 <= min(first, second) <= 12 < max(first, second) <= 31:
                    shown.setdefault(first > 12, f"{day[0].rstrip(',')} on {table.place(index)}")
                elif first != second and column in needed:
                    unclear = unclear or (day[0].rstrip(","), table.place(index))
    for pattern in times.formats:
        if found := re.match(r"%([dm])\W+%[dm]", pattern):
            shown[found[1] == "d"] = times.setting
    if len(shown) == 2:
        raise SettingsError(
            f"{table.where}: {shown[True]} has the day first, but {shown[False]} has the month "
            "first. Correct one of them. A spreadsheet may have rewritten some of the dates"
        )
    if shown:
        return shown.popitem()
    if unclear and not times.formats:
        form = re.sub(r"\d+", "{}", unclear[0])
        year = "%Y" if unclear[0][-4:].isdecimal() else "%y"
        raise SettingsError(
            f"{table.where}: no row shows whether the day or the month comes first, as in "
            f'{" on ".join(unclear)}. Set {times.setting} to "{form.format("%d", "%m", year)}" '
            f'or to "{form.format("%m", "%d", year)}"'
        )
    return (None if unclear else True), ""  # in 05/05/2026, either order will do
