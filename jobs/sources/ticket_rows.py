"""Tickets from the rows of a table, whether a query or a file gave them."""

import sys
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, tzinfo
from functools import cache
from operator import itemgetter

from jobs.runtime.report import KEYLESS, RunReport
from jobs.runtime.times import start_of
from jobs.runtime.values import EMAIL, as_text, fold, key_form
from jobs.runtime.wording import some_of
from jobs.sources.table import Row, Table, Unreadable, column_name, parse_rows
from jobs.sources.tickets import Wanted
from storage.tickets import NOTHING, UNASSIGNED, Assignee, DateValue, Ticket


def tickets_in(table: Table, wanted: Wanted, report: RunReport) -> list[Ticket]:
    """Make a ticket of each row that has a key and a creation time."""
    emails = _emails_by_name(table)
    details = {name: column_name(name) for name in wanted.details}
    dates = {name: _DateColumn(table, name, wanted) for name in wanted.dates}
    unclear = []

    @cache
    def assignee(name: str, email: str) -> Assignee:
        return _assignee(name, email or emails.get(fold(name), ""))

    def moment(row: Row, column: str, key: str, after: datetime | None = None) -> datetime:
        try:
            at = moment_of(table, row[column], wanted.zone, after)
            if at.year in (1969, 1970, 2069, 2070) and table.times.is_cleared(row[column]):
                raise ValueError("is 1 January 1970, which stands for no time")
            return at
        except ValueError as error:
            report.unreadable_tickets.add(key)
            raise Unreadable(f"{column} of {key[:40]} {error}") from None

    def resolved_at(row: Row, key: str, created_at: datetime) -> datetime | None:
        if table.times.is_cleared(row.get("resolved_at")):
            return None
        if wanted.resolved:
            return moment(row, "resolved_at", key, created_at)
        with suppress(ValueError):
            return moment_of(table, row["resolved_at"], wanted.zone, created_at)
        unclear.append(key[:40])  # such as "n/a", which must not hide an open ticket
        return None

    def parse(row: Row) -> Ticket:
        if not (key := as_text(row["key"])):
            report.counts[KEYLESS] += 1
            raise Unreadable("key is empty")
        created_at = moment(row, "created_at", key)
        return Ticket(
            key=key,
            summary=as_text(row["summary"]),
            created_at=created_at,
            assignee=assignee(as_text(row["assignee"]), as_text(row.get("email"))),
            status=_label(row, "status"),
            category=_label(row, "category"),
            store=_label(row, "store"),
            region=_label(row, "region"),
            url=as_text(row.get("url")),
            priority=_label(row, "priority"),
            details={name: _label(row, column) for name, column in details.items()} or NOTHING,
            dates={n: v for n, c in dates.items() if (v := c.read(row, created_at))} or NOTHING,
            resolved_at=resolved_at(row, key, created_at),
        )

    tickets = parse_rows(table, parse, report)
    if unclear:
        report.warn(
            f"{table.where}: the resolved_at of {some_of(unclear, 3)} is no time, so only the "
            "status says whether such a ticket is closed"
        )
    return tickets


def moment_of(
    table: Table, value: object, team_zone: tzinfo, after: datetime | None = None
) -> datetime:
    """Reads a time as `TimeReader.time` does, but a date as the start of that day for the team."""
    day = table.times.day(value)
    return start_of(day, team_zone) if day else table.times.time(value, after)


def _label(row: Row, column: str) -> str:
    """Returns a cell's text, of which one copy is kept for all the tickets that share it."""
    return sys.intern(as_text(row.get(column)))


class _DateColumn:
    """Reads a column of dates or times, such as that of tickets' own due values."""

    def __init__(self, table: Table, name: str, wanted: Wanted) -> None:
        self._times, self._column = table.times, column_name(name)
        self._days: dict[str, date] = {}
        if wanted.dates[name].endswith("due"):
            # Exports and warehouses give a date the time 00:00, and then it is due at its end.
            self._days = self._as_days(table, None) or self._as_days(table, wanted.zone)

    def read(self, row: Row, created_at: datetime) -> DateValue | None:
        if self._times.is_cleared(value := row[self._column]):
            return None
        try:
            day = self._days.get(str(value)) or self._times.day(value)
            return DateValue(day=day) if day else DateValue(at=self._times.time(value, created_at))
        except ValueError as error:
            return DateValue(problem=f"its {self._column} {error}")

    def _as_days(self, table: Table, zone: tzinfo | None) -> dict[str, date]:
        """Returns each value's date by its text, or nothing unless all fall at midnight."""
        days: dict[str, date] = {}
        for value in map(itemgetter(table.columns.index(self._column)), table.rows):
            if str(value) not in days and not self._times.is_cleared(value):
                with suppress(ValueError):
                    if not (day := self._times.midnight(value, zone)):
                        return {}
                    days[str(value)] = day
        return days


def _emails_by_name(table: Table) -> dict[str, str]:
    """Finds each name's one email, so that it also applies to the rows that lack it."""
    if "email" not in table.columns:
        return {}
    name_and_email = itemgetter(table.columns.index("assignee"), table.columns.index("email"))
    emails = defaultdict(set)
    for name, email in {tuple(map(as_text, name_and_email(row))) for row in table.rows}:
        if name and email:
            emails[fold(name)].add(fold(email))
    return {name: found.pop() for name, found in emails.items() if len(found) == 1}


def _assignee(name: str, email: str) -> Assignee:
    if not email and EMAIL.fullmatch(name):
        email = name
    return Assignee(key_form(email or name), name or email, email) if name or email else UNASSIGNED
