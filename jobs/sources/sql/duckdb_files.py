"""DuckDB, and the files that its queries name."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from glob import glob
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from jobs.runtime.errors import Failure
from jobs.runtime.wording import some_of
from jobs.sources.sql.drivers import Arguments, QueryRead, Rows, read_in_utc
from jobs.sources.sql.settings import SqlSource

MOST_HEADINGS = 40
_NAME = r"""'(?:[^']|'')+'|"[^"]+\.\w+"|\w+\.(?:csv|tsv|json|parquet|xlsx)\b"""
_NAMES = re.compile(_NAME, re.IGNORECASE)
_FILES = re.compile(
    rf"(?P<lead>(?:(?<!distinct )\bfrom|\bjoin)\s+|\bread_\w+\s*\(\s*)"
    rf"(?P<names>{_NAME}|\[[^\]]*\])",
    re.IGNORECASE,
)
_CSV = re.compile(r"\.(csv|tsv|txt)(\.gz|\.zst)?$", re.IGNORECASE)
_READS_CSV = re.compile(r"read_csv(_auto)?\b", re.IGNORECASE)
_CHOOSES_TIMES = re.compile(
    r"\b(all_varchar|auto_type_candidates|(date|timestamp)_?format)\s*:?=", re.IGNORECASE
)
_CHOOSES_QUOTE = re.compile(r"\b(quote|escape)\s*:?=", re.IGNORECASE)
_TIMES_AS_TEXT = ", auto_type_candidates = ['BOOLEAN', 'BIGINT', 'DOUBLE', 'VARCHAR']"
_USUAL_QUOTE = """, quote = '"', escape = '"'"""
_NO_COLUMN = re.compile(r'Binder Error: (?:Referenced c|C)olumn ("[^"]+") (?:not found|referenced)')
_MATCHES = text("SELECT file FROM glob(:name)")
_SNIFF = text("SELECT Quote, Columns FROM sniff_csv(:name)")
_YEAR_FIRST = text(
    r"SELECT bool_and(regexp_matches(COLUMNS(*), '^\s*\d{4}')) "
    "FROM read_csv(:name, all_varchar = true)"
)


def duckdb_arguments(source: SqlSource) -> Arguments:
    return {"read_only": True} if source.file else {}


def read_duckdb(connection: Connection, read: QueryRead) -> Rows:
    folder = read.source.folder
    connection.execute(text("SET SESSION file_search_path = :folder"), {"folder": str(folder)})
    if folder != Path.cwd():
        read = _with_files(read, lambda place: _anchored(place, folder))
    driver: Any = connection.connection.driver_connection
    limit = threading.Timer(read.source.timeout.total_seconds(), driver.interrupt)
    limit.daemon = True
    limit.start()
    try:
        places = _FILES.finditer("".join(read.statement.pieces))
        files = [name for place in places for name in _csv_files(place)]
        return _read_csv(connection, read, files) if files else read_in_utc(connection, read)
    finally:
        limit.cancel()


def _unquoted(name: str) -> str:
    return name[1:-1].replace("''", "'") if name[0] in "'\"" else name


def _quoted(name: str) -> str:
    return "'{}'".format(name.replace("'", "''"))


def _with_files(read: QueryRead, rewrite: Callable[[re.Match[str]], str]) -> QueryRead:
    pieces = tuple(_FILES.sub(rewrite, piece) for piece in read.statement.pieces)
    return replace(read, statement=replace(read.statement, pieces=pieces))


def _anchored(place: re.Match[str], folder: Path) -> str:
    """Spells out a file's path only where DuckDB's search path would not lead to it.

    DuckDB looks in the working directory first, and splits the search path at each comma.
    """

    def anchor(quoted: re.Match[str]) -> str:
        name = _unquoted(quoted[0])
        roots = [Path.cwd(), folder] if "," in str(folder) else [Path.cwd()]
        if not any(glob(name, root_dir=root) for root in roots):  # noqa: PTH207
            return quoted[0]
        return _quoted(str(folder / name))

    return place["lead"] + _NAMES.sub(anchor, place["names"])


def _csv_files(place: re.Match[str]) -> list[str]:
    names = list(map(_unquoted, _NAMES.findall(place["names"])))
    if "(" in place["lead"]:
        return names if _READS_CSV.match(place["lead"]) else []
    return list(filter(_CSV.search, names))


def _read_csv(connection: Connection, read: QueryRead, files: list[str]) -> Rows:
    query = "".join(read.statement.pieces)

    def with_options(place: re.Match[str]) -> str:
        if not (options := _against_guesses(connection, query, _csv_files(place))):
            return place[0]
        if "(" in place["lead"]:
            return place[0] + options
        return f"{place['lead']}read_csv({_quoted(_unquoted(place['names']))}{options})"

    read = _with_files(read, with_options)
    try:
        headings, rows = read_in_utc(connection, read)
    except DBAPIError as error:
        if not (missing := _NO_COLUMN.match(str(error.orig))):
            raise
        raise Failure(
            f"{read.where}: DuckDB finds no column {missing[1]} in "
            f"{' or '.join(Path(name).name for name in files)}{_headings(connection, files)}. "
            "Use the file's own headings in the query. If it has this one, remove any lines above "
            "the header, and any line with more or fewer cells than the header"
        ) from None
    # A spreadsheet saves its empty rows too.
    return headings, [row for row in rows if any(cell is not None for cell in row)] or rows


def _headings(connection: Connection, names: list[str]) -> str:
    """Lists the files' headings as DuckDB reads them, or gives "" where it cannot tell."""
    headings = []
    connection.rollback()
    with suppress(DBAPIError):
        for name in names:
            for file in connection.scalars(_MATCHES, {"name": name}).all()[:1]:
                _, columns = connection.execute(_SNIFF, {"name": file}).one()
                headings += [column["name"][:40] for column in columns]
    return f" (it has: {some_of([*dict.fromkeys(headings)], MOST_HEADINGS)})" if headings else ""


def _against_guesses(connection: Connection, query: str, names: list[str]) -> str:
    """Returns the options of read_csv without which DuckDB would silently misread these files.

    It takes 03/04/26 for 26 April 2003, and two apostrophes for the quotes around one cell.
    """
    quote = times = False
    if _CHOOSES_TIMES.search(query) and _CHOOSES_QUOTE.search(query):
        return ""
    try:
        for name in names:
            for file in connection.scalars(_MATCHES, {"name": name}).all():
                mark, columns = connection.execute(_SNIFF, {"name": file}).one()
                year_first = connection.execute(_YEAR_FIRST, {"name": file}).one()
                quote |= mark == "'"
                times |= any(
                    column["type"].startswith(("DATE", "TIMESTAMP")) and not is_plain
                    for column, is_plain in zip(columns, year_first, strict=True)
                )
    except DBAPIError:  # the query has options that read the file, or will say what is wrong
        connection.rollback()
        quote = times = True
    return (_USUAL_QUOTE if quote and not _CHOOSES_QUOTE.search(query) else "") + (
        _TIMES_AS_TEXT if (times or quote) and not _CHOOSES_TIMES.search(query) else ""
    )
