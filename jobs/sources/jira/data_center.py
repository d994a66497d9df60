"""Reads a whole search from Jira Data Center while its tickets change.

Offsets drift, so they prove nothing. But a page is an unbroken slice of a stable order: one that
shares an issue with what was read before it leaves no gap. Pages are fetched in parallel with a
small overlap and then joined; where two do not meet, the place is read again.

Jira shows only the first 10,000 results of a search. A larger one is read in the order of
creation, as several searches that each start in the minute in which the one before was cut off.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

from jobs.runtime.errors import Failure
from jobs.runtime.report import report_progress
from jobs.sources.jira.client import (
    LEFT_AS_IT_WAS,
    MOST_ISSUES,
    Issue,
    Jira,
    Refused,
    TooMuch,
    in_batches,
)

Parsed = TypeVar("Parsed")
PAGE_SIZES = (1000, 200, 50)  # the next is taken when a page is too slow or too large
BY_ID_SIZES = (100, 20)
WINDOW = 10_000
MOST_FRUITLESS_PAGES = 20
MINUTE = 60_000  # in milliseconds
BY_ID, BY_CREATION = "id ASC", "created ASC, id ASC"


class _HalfRead(Failure):
    pass


@dataclass(frozen=True)
class _Page(Generic[Parsed]):
    start: int
    total: int
    issues: dict[str, Parsed]
    minutes: list[int]  # in which its issues were created

    @property
    def end(self) -> int:
        return self.start + len(self.issues)


def search(
    jira: Jira, condition: str, asked: dict[str, Any], parse: Callable[[Issue], Parsed]
) -> list[Parsed]:
    """Reads every issue that meets the condition, with the `fields` and `expand` `asked`."""
    try:
        return _Search(jira, condition, asked, parse).read()
    except _HalfRead:
        # Tickets that were reopened during the read can look like this, but hardly twice.
        return _Search(jira, condition, asked, parse).read()


def by_id(
    jira: Jira, ids_or_keys: list[str], asked: dict[str, Any], parse: Callable[[Issue], Parsed]
) -> dict[str, Parsed]:
    """Fetches issues by searches that each name 100 of them."""
    pages = _Pages(jira, BY_ID_SIZES)

    def fetch(batch: list[str]) -> dict[str, Parsed]:
        found: dict[str, Parsed] = {}
        named = ", ".join(each if each.isdecimal() else json.dumps(each) for each in batch)
        while True:  # a page may be shortened
            jql = f"id in ({named})" + (f" AND id not in ({', '.join(found)})" if found else "")
            # Validation would refuse them all for one that was deleted.
            answer = pages.ask({"jql": jql, "validateQuery": False, **asked}, len(batch))
            page = {str(issue.get("id")): parse(issue) for issue in answer["issues"]}
            if page.keys() <= found.keys() or len(page) == answer.get("total"):
                return found | page
            found |= page

    batches = jira.in_parallel(fetch, in_batches(ids_or_keys, BY_ID_SIZES[0]))
    return {issue_id: parsed for batch in batches for issue_id, parsed in batch.items()}


class _Pages:
    """Asks for pages of a search, and makes them smaller once one is too slow or too large."""

    def __init__(self, jira: Jira, sizes: tuple[int, ...]) -> None:
        self._jira, self._sizes = jira, sizes

    def ask(self, body: dict[str, Any], most: int) -> dict[str, Any]:
        while True:
            size, *smaller = self._sizes
            sized = body | {"maxResults": min(size, most)}
            try:
                return self._jira.issues("/rest/api/2/search", sized, can_shrink=bool(smaller))
            except TooMuch:
                if not smaller:
                    raise
                self._sizes = min(self._sizes, tuple(smaller))  # another thread may be ahead


class _Search(Generic[Parsed]):
    def __init__(
        self, jira: Jira, condition: str, asked: dict[str, Any], parse: Callable[[Issue], Parsed]
    ) -> None:
        self._jira = jira
        self._pages = _Pages(jira, PAGE_SIZES)
        self._condition = condition
        self._asked = asked
        self._parse = parse
        self._found: dict[str, Parsed] = {}
        self._total = 0

    def read(self) -> list[Parsed]:
        first = self._page([], BY_ID, 0)
        self._total = first.total
        if first.total > MOST_ISSUES:
            raise self._jira.too_many()
        if first.total > WINDOW or self._window([], BY_ID, first).is_cut:
            self._read_by_creation()
            # Tickets may have been closed meanwhile, so a new count has the last word.
            found = len(self._found)
            if found < first.total and found < self._page([], BY_ID, 0).total:
                raise _half_read(self._jira.where, found, first.total)
        return list(self._found.values())

    def _read_by_creation(self) -> None:
        clauses: list[str] = []
        minute = None
        while (window := self._window(clauses, BY_CREATION)).is_cut:
            minutes = window.last.minutes
            if not minutes or (minute is not None and minutes[-1] < minute):
                raise _half_read(self._jira.where, len(self._found), self._total)
            is_crowded = minutes[-1] in (minute, *window.first.minutes[:1])
            minute = minutes[-1]
            if is_crowded:
                self._read_by_id([f"created >= {minute}", f"created < {minute + MINUTE}"])
                minute += MINUTE
            clauses = [f"created >= {minute}"]

    def _read_by_id(self, clauses: list[str]) -> None:
        """Reads a minute that fills a window by itself, as after an import, in the order of IDs."""
        window = self._window(clauses, BY_ID)
        while window.is_cut:
            before = window
            # Jira refuses to compare with an issue that has just been deleted.
            for last in reversed(list(window.last.issues)[-3:]):
                with suppress(Refused):
                    window = self._window([*clauses, f"id > {last}"], BY_ID)
                    break
            if window.is_cut and window.found.keys() <= before.found.keys():
                raise _half_read(self._jira.where, len(self._found), self._total)

    def _window(
        self, clauses: list[str], order: str, first: _Page[Parsed] | None = None
    ) -> "_Chain[Parsed]":
        """Read as much of the search, narrowed by the clauses, as Jira shows."""
        fetch = partial(self._page, clauses, order)
        first = first or fetch(0)
        size = len(first.issues)
        overlap = min(max(size // 50, 1), size - 1)
        step, end = size - overlap, min(first.total, WINDOW) - overlap
        chain = _Chain(self._jira.where, first, fetch, overlap)
        for page in self._jira.in_parallel(fetch, range(step, end, step) if size else ()):
            chain.reach(page)
            done = min(len(self._found) + len(chain.found), self._total)
            report_progress("Reading Jira", done, self._total)
        chain.reach_the_end()
        self._found |= chain.found
        return chain

    def _page(self, clauses: list[str], order: str, start: int) -> _Page[Parsed]:
        condition = " AND ".join(filter(None, [self._condition, *clauses]))
        body = {"jql": f"{condition} ORDER BY {order}", **self._asked}
        answer = self._pages.ask(body | {"startAt": start}, WINDOW - start)
        if not isinstance(answer.get("total"), int):
            raise self._jira.incomplete("Jira gave no count of issues", "Check the url")
        issues = {str(issue.get("id")): self._parse(issue) for issue in answer["issues"]}
        minutes = _minutes(answer["issues"]) if order == BY_CREATION else []
        return _Page(start, answer["total"], issues, minutes)


def _minutes(issues: list[Issue]) -> list[int]:
    """Returns the minute of each issue's creation. Jira's index may know it no more exactly."""
    minutes = []
    for issue in issues:
        with suppress(KeyError, TypeError, ValueError):
            created = datetime.fromisoformat(issue["fields"]["created"])
            minutes.append(int(created.timestamp() // 60) * MINUTE)
    return minutes


class _Chain(Generic[Parsed]):
    """The issues from the start of the search up to the end of `last`, without a gap."""

    def __init__(
        self, where: str, first: _Page[Parsed], fetch: Callable[[int], _Page[Parsed]], overlap: int
    ) -> None:
        self.found = dict(first.issues)
        self._where = where
        self._fetch = fetch
        self._overlap = overlap
        self.first = self.last = first
        self._smallest_total = first.total

    def reach(self, page: _Page[Parsed]) -> None:
        while not self._joins(page) and self.last.end <= page.start and not self._is_complete():
            self._extend()
        if self._joins(page) and not page.issues.keys() <= self.found.keys():
            self._add(page)

    def reach_the_end(self) -> None:
        while not self._is_complete():
            self._extend()
        if not self.is_cut and len(self.found) < self._smallest_total:
            raise _half_read(self._where, len(self.found), self.last.total)

    @property
    def is_cut(self) -> bool:
        """Whether the search goes on past the chain's end."""
        return self.last.end < self.last.total

    def _is_complete(self) -> bool:
        return self.last.end >= min(self.last.total, WINDOW)

    def _joins(self, page: _Page[Parsed]) -> bool:
        if page.start == 0 or not self.found.keys().isdisjoint(page.issues):
            return bool(page.issues)
        # Pages of one cannot overlap, which leaves only their offsets to go by.
        follows = (page.start, page.total) == (self.last.end, self.last.total)
        return follows and len(page.issues) == 1

    def _add(self, page: _Page[Parsed]) -> None:
        self.found.update(page.issues)
        self.last = page
        self._smallest_total = min(self._smallest_total, page.total)

    def _extend(self) -> None:
        """Read on from the end of the chain, stepping back for as long as a page does not join."""
        known = len(self.found)
        start, step = self.last.end - self._overlap, max(len(self.last.issues) // 2, 1)
        for _ in range(MOST_FRUITLESS_PAGES):
            page = self._fetch(max(start, 0))
            if not page.issues and (page.start < page.total or not page.total):
                break
            if self._joins(page):
                self._add(page)
                if len(self.found) > known or self._is_complete():
                    return
                start = max(page.end - 1, page.start + 1)
            else:
                start -= step
                step *= 2
        raise _half_read(self._where, len(self.found), self.last.total)


def _half_read(where: str, found: int, total: int) -> Failure:
    return _HalfRead(
        f"{where}: Jira gave {found:,} of {total:,} issues, so {LEFT_AS_IT_WAS}. "
        "If this lasts, ask Jira's admin to check its index"
    )
