"""A backlog as rows for a spreadsheet or a program."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, tzinfo

from storage.backlog import Assignee, JudgedTicket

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
)
_FORMULA_SIGNS = ("=", "+", "-", "@")


def rows(
    tickets: Iterable[JudgedTicket], assignees: Iterable[Assignee], zone: tzinfo
) -> Iterator[dict[str, str | bool | None]]:
    """By `COLUMNS`, with times in ISO 8601. A due time that is not known exactly is None."""
    names = {assignee.id: assignee.name for assignee in assignees if assignee.id}

    def shown(moment: datetime | None, day: date | None) -> str | None:
        # A ticket that an older release stored has only dates.
        when = moment.astimezone(zone) if moment else day
        return when.isoformat() if when else None

    for ticket in tickets:
        yield {
            "key": ticket.key,
            "summary": ticket.summary,
            "assignee": names.get(ticket.assignee, ""),
            "category": ticket.category,
            "status": ticket.status,
            "created_at": shown(ticket.created_at, ticket.created_on),
            "due_at": None if ticket.history_skipped else shown(ticket.due_at, ticket.due_on),
            "verdict": ticket.verdict,
            "paused": bool(ticket.paused),
            "url": ticket.url,
        }


def csv_bytes(
    tickets: Iterable[JudgedTicket], assignees: Iterable[Assignee], zone: tzinfo
) -> bytes:
    return spreadsheet(COLUMNS, rows(tickets, assignees, zone))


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
    # East Asian versions of Excel also take the full-width signs.
    first = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return f"'{text}" if first.startswith(_FORMULA_SIGNS) else text
