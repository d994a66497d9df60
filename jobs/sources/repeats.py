"""The one rule for rows that share a key, as a join or a UNION makes them."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from jobs.runtime.report import RunReport
from jobs.runtime.wording import some_of

Row = TypeVar("Row")


def one_for_each_key(
    where: str,
    rows: Iterable[Row],
    report: RunReport,
    *,
    key: Callable[[Row], str],
    content: Callable[[Row], Any],
    prefer: Callable[[Row], Any] = lambda row: 0,
    column: str = "key",
) -> dict[str, Row]:
    """Keep one row of each key, in whatever order they come, and warn where they differ.

    The row with the highest `prefer` stays, and among equals that with the highest `content`.
    """
    by_key: dict[str, Row] = {}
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
