"""CSV files as people and spreadsheets save them."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.report import report_progress
from jobs.sources.table import PROGRESS_EVERY, Table, column_name

MOST_MEGABYTES = 10
MOST_ROWS = 100_000
MOST_ROWS_ABOVE_HEADER = 20
SEPARATORS = ",;\t|"

Record = tuple[int, list[Any]]  # a row that is not blank, after the line on which it starts

csv.field_size_limit(MOST_MEGABYTES * 10**6)


@dataclass(frozen=True)
class Sheet:
    """The header of a file's table, and a way to read the rows beneath it."""

    name: str
    line: int
    headings: list[str]
    records: Callable[[], Iterable[Record]]
    separator: str = ""  # a workbook has none

    def rows(self, most: int) -> Iterator[Record]:
        """Yields each row with one cell for each heading. Raises a Failure past `most` rows."""
        width, header, count = len(self.headings), list(map(column_name, self.headings)), 0
        for line, cells in self.records():
            row = cells[:width] + [""] * (width - len(cells))
            if line <= self.line or all(
                column_name(str(c)) == h for c, h in zip(row, header, strict=True)
            ):
                continue  # joined exports repeat their header
            if self.separator and any(cells[width:]):
                raise Failure(
                    f"{self.name}: line {line} has more cells than the header. "
                    f"Put quotes around a value that holds {self.separator!r}"
                )
            if (count := count + 1) > most:
                raise Failure(f"{self.name}: is over the limit of {most:,} rows")
            yield line, row


def check_size(path: Path, megabytes: int) -> None:
    """Raises a Failure unless the file is there, and within the limit."""
    try:
        if path.stat().st_size > megabytes * 10**6:
            raise Failure(f"{path.name}: is over the limit of {megabytes} MB")
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}. Check the path") from None
    if not path.is_file():
        raise SettingsError(f"{path}: is not a file. Check the path")


def read_text(path: Path, encoding: str) -> str:
    """Reads a small text file. It may be a pipe."""
    with _opened(path, encoding) as file:
        if len(text := file.read(MOST_MEGABYTES * 10**6 + 1)) > MOST_MEGABYTES * 10**6:
            raise Failure(f"{path.name}: is over the limit of {MOST_MEGABYTES} MB")
        return text.removeprefix("\ufeff")


def read_csv(path: Path, encoding: str, needed: Sequence[str]) -> Table:
    """Reads a small table whole. Raises a Failure unless it has each needed column, once."""
    check_size(path, MOST_MEGABYTES)
    sheet = best_sheet(
        csv_sheets(path, encoding), lambda cells: len({*needed} & {*map(column_name, cells)})
    )
    if sheet is None:
        raise Failure(f"{path.name}: has no header row. It needs the columns: {', '.join(needed)}")
    columns = list(map(column_name, sheet.headings))
    named = list(filter(None, columns))
    if missing := [column for column in needed if column not in columns]:
        raise Failure(
            f'{path.name}: there is no column "{missing[0]}" (line {sheet.line} has: '
            f"{', '.join(named)[:200]}). The header row needs: {', '.join(needed)}"
        )
    if twice := [column for column in named if named.count(column) > 1]:
        raise Failure(
            f'{path.name}: line {sheet.line} has the column "{twice[0]}" twice. Remove one'
        )
    rows = dict(sheet.rows(MOST_ROWS))
    return Table(path.name, columns, list(rows.values()), list(rows), sheet.separator)


def best_sheet(sheets: Iterable[Sheet], fit: Callable[[list[str]], int]) -> Sheet | None:
    """Picks the first of the candidates whose header fits best, and has the most headings."""
    return max(sheets, key=lambda s: (fit(s.headings), len({*s.headings} - {""})), default=None)


def csv_sheets(path: Path, encoding: str) -> Iterator[Sheet]:
    """Yields a candidate for each row near the top, under each separator."""
    for separator in SEPARATORS:
        records = partial(_records, path, encoding, separator)
        with suppress(_NotCsv):  # under the wrong separator, good quoting looks broken
            for line, cells in islice(records(), MOST_ROWS_ABOVE_HEADER + 1):
                yield Sheet(path.name, line, cells, records, separator)


class _NotCsv(Failure):
    """The quotes of a line do not pair up."""


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}. Check the path") from None
    except UnicodeError:
        raise Failure(
            f'{path.name}: is not {encoding} text. Save it as "CSV UTF-8", or name its encoding '
            'in the settings, such as encoding = "cp1252", "cp949" or "utf-16"'
        ) from None


def _records(path: Path, encoding: str, separator: str) -> Iterator[Record]:
    with _opened(path, encoding) as file:
        lines = (line.removeprefix("\ufeff").rstrip(" \r\n") + "\n" for line in file)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line, size = 1, path.stat().st_size
        try:
            for number, record in enumerate(reader, start=1):
                if any(cells := [cell.strip() for cell in record]):
                    yield line, cells
                line = reader.line_num + 1
                if not number % PROGRESS_EVERY:
                    report_progress(
                        "Reading the file, in kB", file.buffer.tell() // 1000, size // 1000
                    )
        except csv.Error as error:
            raise _NotCsv(
                f"{path.name}: line {line} is not CSV ({error}). Check its quotes"
            ) from None
