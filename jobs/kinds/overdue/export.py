"""A backlog as rows for a spreadsheet or a program."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.values import looks_like_a_formula
from storage.tickets import Ticket

COLUMNS = (
    "key",
    "summary",
    "assignee",
    "category",
    "status",
    "created_at",
    "due_at",
    "verdict",
    "paused",
    "url",
    "due_on",
)


def rows(job: OverdueJob, tickets: Iterable[Ticket]) -> Iterator[dict[str, str | bool | None]]:
    """A row for each ticket, with times in ISO 8601. A due time that is not known is None."""

    def shown(moment: datetime | None) -> str | None:
        return moment.astimezone(job.zone).isoformat() if moment else None

    for ticket in tickets:
        own, *others = ticket.timings
        row: dict[str, str | bool | None] = {
            "key": ticket.key,
            "summary": ticket.summary,
            "assignee": ticket.assignee.name if ticket.assignee.id else "",
            "category": ticket.category,
            "status": ticket.status,
            "created_at": shown(ticket.created_at),
            "due_at": shown(own.due_at),
            "verdict": own.verdict.value,
            "paused": own.paused,
            "url": ticket.url,
            "due_on": own.due_on.isoformat() if own.due_on else None,
        }
        started = {each.timer: each for each in others}
        for name in job.timers:
            timing = started.get(name)
            row[f"{name}_due_at"] = shown(timing.due_at) if timing else None
            row[f"{name}_verdict"] = timing.verdict.value if timing else None
        yield row


def csv_bytes(job: OverdueJob, tickets: Iterable[Ticket]) -> bytes:
    further = (f"{name}_{each}" for name in job.timers for each in ("due_at", "verdict"))
    return spreadsheet([*COLUMNS, *further], rows(job, tickets))


def spreadsheet(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> bytes:
    """CSV in UTF-8, with the byte order mark without which Excel takes it for another encoding."""
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_cell(record[column]) for column in columns] for record in records)
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "")
    return f"'{text}" if looks_like_a_formula(text) else text
