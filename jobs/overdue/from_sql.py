"""Tickets from a SQL query."""

from datetime import datetime, tzinfo
from functools import cache

from jobs.notes import Notes
from jobs.overdue.ticket import UNASSIGNED, Ticket
from jobs.settings.jobs import OverdueJob
from jobs.settings.root import Settings
from jobs.sources.sql import read_query, sql_source
from jobs.sources.table import Row, Unreadable, parse_rows, required
from jobs.values import as_text, as_time, fold
from storage.backlog import Assignee

COLUMNS = ("key", "summary", "created_at", "assignee")


def read_tickets(
    settings: Settings, job: OverdueJob, since: datetime | None, notes: Notes
) -> list[Ticket]:
    table = read_query(
        settings, job.source, job.query or "", where=f"jobs.{job.name}", needed=COLUMNS, since=since
    )
    zone: tzinfo = sql_source(settings, job.source).timezone
    assignee = cache(_assignee)

    def parse(row: Row) -> Ticket:
        key = required(row, "key")
        try:
            created_at = as_time(row["created_at"], zone)
        except ValueError as error:
            raise Unreadable(f"created_at of {key[:40]} {error}") from None
        return Ticket(
            key=key,
            summary=as_text(row["summary"]),
            created_at=created_at,
            assignee=assignee(as_text(row["assignee"]), as_text(row.get("email"))),
            status=as_text(row.get("status")),
            category=as_text(row.get("category")),
            store=as_text(row.get("store")),
            url=as_text(row.get("url")),
        )

    return parse_rows(table, parse, notes)


def _assignee(name: str, email: str) -> Assignee:
    return Assignee(fold(email or name), name or email, email) if name or email else UNASSIGNED
