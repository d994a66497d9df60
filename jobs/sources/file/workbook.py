"""The sheets of an Excel workbook."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook

from jobs.runtime.errors import Failure
from jobs.runtime.report import report_progress
from jobs.runtime.values import as_text
from jobs.sources.csv_file import MOST_ROWS_ABOVE_HEADER, Record, Sheet
from jobs.sources.table import PROGRESS_EVERY

# It says which of Excel's styles and extensions it leaves out, and none holds a ticket.
warnings.filterwarnings("ignore", module="openpyxl")


@contextmanager
def workbook_sheets(path: Path, megabytes: int) -> Iterator[Iterator[Sheet]]:
    """Opens the workbook, and gives a candidate for each row near the top of each visible sheet."""
    with _refusing_damage(path), ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > megabytes * 10**6:
            raise Failure(f"{path.name}: is over the limit of {megabytes} MB when unpacked")
        book = load_workbook(path, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        yield (
            Sheet(path.name, line, [*map(as_text, cells)], partial(_records, path, sheet))
            for sheet in book.worksheets
            if sheet.sheet_state == "visible"
            for line, cells in islice(_records(path, sheet), MOST_ROWS_ABOVE_HEADER + 1)
        )


def _records(path: Path, sheet: Any) -> Iterator[Record]:
    with _refusing_damage(path):
        sheet.reset_dimensions()  # some programs state too few rows
        for line, row in enumerate(sheet.iter_rows(values_only=True), start=1):
            cells = ["" if v is None else v.strip() if isinstance(v, str) else v for v in row]
            if any(cell != "" for cell in cells):
                yield line, cells
            if not line % PROGRESS_EVERY:
                report_progress("Reading the workbook", line, None)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except Failure:
        raise
    except Exception as error:  # a damaged workbook raises any kind, and its text may quote a cell
        raise Failure(
            f"{path.name}: is no workbook that Duebell can read ({type(error).__name__}). Save it "
            'as .xlsx without a password, or as "CSV UTF-8"'
        ) from None
