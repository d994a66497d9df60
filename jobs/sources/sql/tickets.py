"""Tickets from a SQL query."""

import re
import sys
from collections import defaultdict
from datetime import datetime, tzinfo
from functools import cache
from operator import itemgetter

from jobs.kinds.overdue.settings import OverdueJob
from jobs.people.roster import EMAIL
from jobs.runtime.errors import Failure
from jobs.runtime.report import KEYLESS, RunReport
from jobs.runtime.times import start_of
from jobs.runtime.values import as_text, fold, key_form
from jobs.runtime.wording import counted, did_you_mean
from jobs.sources.sql.query import read_query
from jobs.sources.table import Columns, Row, Table, Unreadable, column_name, parse_rows
from jobs.sources.tickets import UNASSIGNED, OwnDue, Ticket, Wanted
from storage.backlog import Assignee

COLUMNS = Columns(
    needed=("key", "summary", "created_at", "assignee"),
    optional=("email", "status", "category", "store", "url", "priority"),
)
_NO_DETAILS: dict[str, str] = {}  # shared, which counts in a large backlog
_DUE = re.compile(r"(^|_)(due|duedate|deadline)($|_)")


def read_tickets(job: OverdueJob, wanted: Wanted, report: RunReport) -> list[Ticket]:
    """One whose due value is unreadable has a `problem`. Raises a Failure for a missing column."""
    table = _read_table(job, wanted, report)
    emails = _emails_by_name(table)
    details = {name: column_name(name) for name in wanted.details}
    due_column = column_name(wanted.due) if wanted.due else None

    @cache
    def assignee(name: str, email: str) -> Assignee:
        return _assignee(name, email or emails.get(fold(name), ""))

    def moment(row: Row, column: str, key: str) -> datetime:
        try:
            return moment_of(table, row[column], job.zone)
        except ValueError as error:
            report.unreadable_tickets.add(key)
            raise Unreadable(f"{column} of {key[:40]} {error}") from None

    def parse(row: Row) -> Ticket:
        if not (key := as_text(row["key"])):
            report.counts[KEYLESS] += 1
            raise Unreadable("key is empty")
        due, problem = _own_due(table, row, due_column) if due_column else (None, "")
        is_resolved = wanted.resolved and as_text(row["resolved_at"])
        return Ticket(
            key=key,
            summary=as_text(row["summary"]),
            created_at=moment(row, "created_at", key),
            assignee=assignee(as_text(row["assignee"]), as_text(row.get("email"))),
            status=_label(row, "status"),
            category=_label(row, "category"),
            store=_label(row, "store"),
            url=as_text(row.get("url")),
            priority=_label(row, "priority"),
            details={name: _label(row, column) for name, column in details.items()} or _NO_DETAILS,
            due=due,
            resolved_at=moment(row, "resolved_at", key) if is_resolved else None,
            problem=problem,
            region=_label(row, "region"),
        )

    return wanted.of(parse_rows(table, parse, report))


def moment_of(table: Table, value: object, team_zone: tzinfo) -> datetime:
    """A date is a day of the team's: as midnight elsewhere it could be the day before."""
    day = table.day(value)
    return start_of(day, team_zone) if day else table.time(value)


def _read_table(job: OverdueJob, wanted: Wanted, report: RunReport) -> Table:
    where = f"jobs.{job.name}{'.past' if wanted.resolved else ''}"
    needed = (*COLUMNS.needed, *(["resolved_at"] if wanted.resolved else []))
    # A query for the past can narrow itself to the span with `resolved_at >= :since`.
    since = wanted.resolved[0] if wanted.resolved else wanted.since
    columns = Columns(needed, COLUMNS.optional)
    table = read_query(
        job.warehouse_named(job.source), wanted.search, where=where, columns=columns, since=since
    )
    named = {name: "show" if name in job.show else "route.by" for name in wanted.details}
    named |= {wanted.due: "due"} if wanted.due else {}
    named |= {"priority": "sort"} if wanted.priority_order else {}
    for name, setting in named.items():
        if column_name(name) not in table.columns and not (job.stores and fold(name) == "region"):
            raise Failure(
                f'{where}: {setting} needs a column "{name}", which the query does not return (it '
                f"has: {', '.join(table.columns)}).{did_you_mean(name, table.columns) or ' Add it'}"
            )
    columns = Columns((*needed, *map(column_name, named)), COLUMNS.optional)
    columns.warn_of_misspellings(table, report)
    if job.due is None and (column := next(filter(_DUE.search, columns.unused(table)), None)):
        report.warn(
            f'{where}: the column "{column}" is not used. If it holds the tickets\' own due '
            f'times, set due = "{column}"; otherwise leave it out of the query'
        )
    if job.sla and "priority" in table.columns and "category" not in table.columns:
        report.warn(
            f'{where}: the SLA table goes by the column "category", which the query does not '
            "return. If its rows name priorities, select priority AS category"
        )
    if not wanted.resolved and "resolved_at" in table.columns:
        at = table.columns.index("resolved_at")
        if resolved := sum(bool(as_text(row[at])) for row in table.rows):
            report.warn(
                f"{where}: the query returns {counted(resolved, 'ticket')} with a resolved_at, "
                "and all that it returns count as open. Add WHERE resolved_at IS NULL"
            )
    return table


def _label(row: Row, column: str) -> str:
    """A value that many tickets share, and so is kept once."""
    return sys.intern(as_text(row.get(column)))


def _own_due(table: Table, row: Row, column: str) -> tuple[OwnDue | None, str]:
    """The value, if there is one, or else the problem with it."""
    if not as_text(value := row[column]):
        return None, ""
    try:
        day = table.day(value)
        return (OwnDue(day=day) if day else OwnDue(at=table.time(value))), ""
    except ValueError as error:
        return None, f"its {column} {error}"


def _emails_by_name(table: Table) -> dict[str, str]:
    """An email that only some of a person's rows show is theirs on all of them."""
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
