"""A user's JQL, read whole from either kind of Jira."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, TypeVar

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.sources.jira import cloud, data_center
from jobs.sources.jira.client import Issue, Jira, NotFound

Parsed = TypeVar("Parsed")
_QUOTED_OR_ORDER_BY = re.compile(
    r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | (\border\s+by\b.*) """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)


def condition_of(
    jql: str, since: datetime | None = None, resolved: tuple[datetime, datetime] | None = None
) -> str:
    """Returns the JQL without its order, narrowed by creation and by resolution."""
    own = _QUOTED_OR_ORDER_BY.sub(lambda part: "" if part[1] else part[0], jql).strip()
    parts = [f"({own})"] if own else []
    if since:
        parts.append(f"created >= {_millis(since)}")
    if resolved:
        parts.append(f"resolved >= {_millis(resolved[0])} AND resolved < {_millis(resolved[1])}")
    return " AND ".join(parts)


def _millis(moment: datetime) -> int:
    # A date literal would be read in the account's own zone. Milliseconds are not.
    return max(int(moment.timestamp() * 1000), 0)


def find_issues(
    jira: Jira,
    where: str,
    condition: str,
    fields: Iterable[str],
    parse: Callable[[Issue], Parsed],
    report: RunReport,
    *,
    changelog: bool = False,
) -> list[Parsed]:
    """Reads every issue that meets the condition, parsed as it arrives and on several threads.

    Raises Failure if the read is incomplete, or if it is empty and Jira finds fault with the JQL.
    `where` is the setting that holds the JQL.
    """
    asked: dict[str, Any] = {"fields": list(dict.fromkeys(["created", *fields]))}
    if changelog:
        asked["expand"] = ["changelog"]
    jira.warnings.clear()
    read = cloud.search if jira.is_cloud else data_center.search
    found = read(jira, condition, asked, parse)
    warnings = sorted(jira.warnings)
    if not found and not warnings and jira.is_cloud:
        is_valid(jira, where, condition, report)
    for warning in warnings:
        if not found:
            raise Failure(f"{where}: Jira found nothing and warned: {warning} Correct the jql")
        report.warn(f"{where}: Jira warned: {warning}")
    return found


def is_valid(jira: Jira, where: str, condition: str, report: RunReport) -> bool:
    """Asks Cloud's parser about the JQL. Raises Failure for a mistake."""
    try:
        mistakes = cloud.mistakes(jira, condition)
    except NotFound:
        report.warn(
            f"{where}: Jira answers 404 when asked whether the jql is valid. Try it in Jira's own "
            "search"
        )
        return False
    if mistakes:
        raise Failure(f"{where}: Jira finds a mistake in it: {mistakes[0][:300]} Correct the jql")
    return True


def by_id(
    jira: Jira, ids_or_keys: Iterable[str], asked: dict[str, Any], parse: Callable[[Issue], Parsed]
) -> dict[str, Parsed]:
    """Fetches any number of issues in parallel batches, and returns them parsed, by their IDs.

    `asked` holds `fields` and perhaps `expand`. An old key finds the issue that was moved. An
    issue that is deleted, hidden or failed to load is left out, so its absence proves nothing.
    """
    fetch = cloud.by_id if jira.is_cloud else data_center.by_id
    return fetch(jira, list(dict.fromkeys(ids_or_keys)), asked, parse)
