"""Rows from any source, and what happens to those that cannot be read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from typing import Any, TypeVar

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport, report_progress
from jobs.runtime.time_reader import TimeReader
from jobs.runtime.values import as_text, fold
from jobs.runtime.wording import counted, did_you_mean, some_of

Row = dict[str, Any]
Parsed = TypeVar("Parsed")
EXAMPLES = 3
PROGRESS_EVERY = 2000  # rows
_REMEDY = re.compile(r"\. (?:Set|For another spelling, set) sources\..*")


@dataclass(frozen=True)
class Table:
    where: str  # the setting or file, for messages
    columns: list[str]
    rows: Sequence[Sequence[Any]]
    lines: Sequence[int] = ()  # of a file
    separator: str = ","
    times: TimeReader = field(default_factory=TimeReader)

    def named_rows(self) -> Iterator[Row]:
        return (dict(zip(self.columns, values, strict=True)) for values in self.rows)

    def need(self, name: str, setting: str) -> None:
        """Raises a Failure unless it has the column that a setting names."""
        if column_name(name) not in self.columns:
            hint = did_you_mean(column_name(name), self.columns) or " Add it, or name another"
            raise Failure(
                f'{self.where}: {setting} needs a column "{name}", which the query does not return '
                f"(it has: {', '.join(self.columns)}).{hint}"
            )

    def place(self, index: int) -> str:
        return f"line {self.lines[index]}" if self.lines else f"row {index + 1}"


@dataclass(frozen=True)
class Columns:
    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def unused(self, table: Table) -> list[str]:
        return [each for each in table.columns if each and each not in self.needed + self.optional]

    def warn_of_misspellings(self, table: Table, report: RunReport) -> None:
        absent = [each for each in self.optional if each not in table.columns]
        for column in self.unused(table):
            if hint := did_you_mean(column.removesuffix("_address"), absent):
                report.warn(f'{table.where}: the column "{column}" is not used.{hint}')


class Unreadable(ValueError):
    """One row is of no use. The message names the column, and quotes no customer's text."""


def column_name(heading: str) -> str:
    return re.sub(r"[ -]", "_", fold(heading).replace("e-mail", "email"))


def required(row: Row, column: str) -> str:
    if not (text := as_text(row[column])):
        raise Unreadable(f"{column} is empty")
    return text


def parse_rows(table: Table, parse: Callable[[Row], Parsed], report: RunReport) -> list[Parsed]:
    parsed, problems = [], []
    for index, row in enumerate(table.named_rows()):
        try:
            parsed.append(parse(row))
        except Unreadable as error:
            problems.append(f"{table.place(index)}: {error}")
        if index and not index % PROGRESS_EVERY:
            report_progress("Reading rows", index, len(table.rows))
    report_unreadable(table.where, problems, parsed, report)
    return parsed


def split_remedies(problems: Iterable[str]) -> tuple[list[str], str]:
    """Returns the problems without their advice on `time_format`, and that advice once."""
    told = list(problems)
    remedies = (found[0] for found in map(_REMEDY.search, told) if found)
    return [_REMEDY.sub("", each) for each in told], "".join(dict.fromkeys(remedies))


def report_unreadable(where: str, problems: list[str], rest: Sized, report: RunReport) -> None:
    if not problems:
        return
    told, remedy = split_remedies(problems[:EXAMPLES])
    examples = f"({'; '.join(told)}){remedy}"
    if not rest:
        raise Failure(f"{where}: no row can be read {examples}")
    report.counts["unreadable"] += len(problems)
    report.warn(f"{where}: {counted(len(problems), 'unreadable row')} left out {examples}")


def one_for_each_key(
    where: str,
    rows: Iterable[Parsed],
    report: RunReport,
    *,
    key: Callable[[Parsed], str],
    content: Callable[[Parsed], Any],
    prefer: Callable[[Parsed], Any] = lambda row: 0,
    column: str = "key",
) -> dict[str, Parsed]:
    """Keep one row of each key, in whatever order they come, and warn where they differ.

    The row with the highest `prefer` stays, and among equals that with the highest `content`.
    """
    by_key: dict[str, Parsed] = {}
    shared = set()
    for row in rows:
        if (kept := by_key.setdefault(key(row), row)) is not row:
            if content(row) != content(kept):
                shared.add(key(row)[:40])
            by_key[key(row)] = max(kept, row, key=lambda each: (prefer(each), content(each)))
    if shared:
        report.warn(
            f"{where}: different rows share the {column} {some_of(sorted(shared), 5)}, so only one "
            f"row of each counts. Make the query's {column} unique"
        )
    return by_key
