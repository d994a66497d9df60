"""The changes of status in Jira's changelog, from each place that gives them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

from jobs.runtime.report import report_progress
from jobs.runtime.values import as_text
from jobs.sources.jira.client import Issue, Jira, in_batches
from jobs.sources.jira.fields import field_time
from jobs.sources.jira.search import by_id

# Cloud's time of the last move between to do, in progress and done. It starts as the creation.
CATEGORY_CHANGED = "statuscategorychangedate"
CHANGELOGS_A_FETCH = 1000
CHANGES_A_PAGE = 10_000
_CREATION_TAKES = timedelta(minutes=1)
_BAD_SHAPE = (LookupError, TypeError, AttributeError, ValueError)


class JiraStatus(NamedTuple):
    id: str
    name: str  # as it was called at the time


class Move(NamedTuple):
    at: datetime
    left: JiraStatus
    entered: JiraStatus


@dataclass(frozen=True, slots=True)
class StatusLog:
    present: JiraStatus
    moves: tuple[Move, ...] | None = None  # oldest first; None if unread, cut short or unreadable
    expects_moves: bool = False  # the issue's own fields show that its status has changed


def status_log(issue: Issue) -> StatusLog:
    """Reads what an issue tells of its statuses, with or without an expanded changelog."""
    fields = issue.get("fields") or {}
    status = fields["status"] if isinstance(fields.get("status"), dict) else {}
    present = _status(as_text(status.get("id")), as_text(status.get("name")))
    try:
        histories = issue["changelog"]["histories"]
        if len(histories) >= issue["changelog"]["total"]:
            return StatusLog(present, _moves(histories))
    except _BAD_SHAPE:
        pass
    try:
        age = field_time(fields[CATEGORY_CHANGED]) - field_time(fields["created"])
    except _BAD_SHAPE:
        return StatusLog(present)
    return StatusLog(present, expects_moves=age > _CREATION_TAKES)


def complete(jira: Jira, logs: dict[str, StatusLog]) -> Iterator[tuple[str, StatusLog]]:
    """Yields each issue's ID and log once its moves are fetched. Some may stay without."""
    unread = [issue_id for issue_id, log in logs.items() if log.moves is None]
    yield from ((issue_id, log) for issue_id, log in logs.items() if log.moves is not None)
    if not jira.is_cloud:
        yield from _with_changelogs(jira, unread).items()
        return
    done = 0
    for batch in jira.in_parallel(partial(_in_bulk, jira), in_batches(unread, CHANGELOGS_A_FETCH)):
        for issue_id, histories in batch.items():
            moves = _moves(histories)
            # An issue that Cloud leaves out looks just like one that never moved.
            if moves or not logs[issue_id].expects_moves:
                yield issue_id, StatusLog(logs[issue_id].present, moves)
        done += len(batch)
        report_progress("Reading status histories", done, len(unread))


def read_again(jira: Jira, ids: list[str]) -> Iterable[tuple[str, StatusLog]]:
    """Fetches each status with its changelog, so that no move can fall between them."""
    logs = _with_changelogs(jira, ids)
    return complete(jira, logs) if jira.is_cloud else logs.items()  # Cloud cuts a long one there


def _with_changelogs(jira: Jira, ids: list[str]) -> dict[str, StatusLog]:
    fields = ["status", "created", *([CATEGORY_CHANGED] if jira.is_cloud else [])]
    return by_id(jira, ids, {"fields": fields, "expand": ["changelog"]}, status_log)


def _in_bulk(jira: Jira, ids: list[str]) -> dict[str, list[Any]]:
    """Fetches each issue's entries, or none if the paging breaks off before the end."""
    histories: dict[str, list[Any]] = defaultdict(list)
    tokens: set[str] = set()
    body = {"issueIdsOrKeys": ids, "fieldIds": ["status"], "maxResults": CHANGES_A_PAGE}
    while True:
        answer = jira.call("/rest/api/3/changelog/bulkfetch", body)
        try:
            for log in answer["issueChangeLogs"]:
                histories[str(log["issueId"])] += log.get("changeHistories") or ()
        except _BAD_SHAPE:
            return {}
        if not (token := answer.get("nextPageToken")):
            return {issue_id: histories[issue_id] for issue_id in ids}
        if token in tokens:
            return {}
        tokens.add(token)
        body["nextPageToken"] = token


def _moves(histories: list[Any]) -> tuple[Move, ...] | None:
    """Returns the moves in order and each once, or None if any entry is unreadable."""
    try:
        moves = {
            (field_time(entry["created"]), int(entry["id"]), place): (
                _status(item.get("from"), item.get("fromString")),
                _status(item.get("to"), item.get("toString")),
            )
            for entry in histories
            for place, item in enumerate(entry["items"])
            if _is_of_status(item)
        }
    except _BAD_SHAPE:
        return None
    return tuple(Move(order[0], *moves[order]) for order in sorted(moves))


def _is_of_status(item: dict[str, Any]) -> bool:
    # Data Center gives no id, and a custom field may be called "status" too.
    name = item.get("fieldId") or item["field"]
    return bool(name == "status" and item.get("fieldtype") != "custom")


@lru_cache(maxsize=4096)  # a few statuses fill every changelog
def _status(status_id: object, name: object) -> JiraStatus:
    return JiraStatus(as_text(status_id), as_text(name))
