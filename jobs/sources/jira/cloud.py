"""Reads a whole search from Jira Cloud: the ids first, then the issues in parallel."""

from collections.abc import Callable
from typing import Any, TypeVar

from jobs.runtime import waiting
from jobs.runtime.report import report_progress
from jobs.runtime.wording import counted, some_of
from jobs.sources.jira.client import MOST_ISSUES, Issue, Jira, in_batches

Parsed = TypeVar("Parsed")
IDS_A_PAGE = 5000
ISSUES_A_FETCH = 100
ROUNDS = 3


def search(
    jira: Jira, condition: str, asked: dict[str, Any], parse: Callable[[Issue], Parsed]
) -> list[Parsed]:
    """Every issue that meets the condition, with the `fields` and `expand` that are `asked`."""

    def fetch(ids: list[str]) -> dict[str, Parsed]:
        return {str(issue.get("id")): parse(issue) for issue in by_id(jira, ids, asked)}

    found: dict[str, Parsed] = {}
    missing = listed = _list_ids(jira, condition)
    for attempt in range(ROUNDS):
        waiting.sleep(attempt * jira.retry_wait.total_seconds())
        for issues in jira.in_parallel(fetch, in_batches(missing, ISSUES_A_FETCH)):
            found.update(issues)
            report_progress("Reading Jira", len(found), len(listed))
        if missing := [each for each in missing if each not in found]:
            # An issue is left out in silence. That is fine only if it has left the search too.
            still_listed = set(_list_ids(jira, condition))
            missing = [each for each in missing if each in still_listed]
        if not missing:
            return list(found.values())
    raise jira.incomplete(
        f"Jira lists but never returns {counted(len(missing), 'issue')} (id {some_of(missing, 5)})",
        "Check that the token's owner may see them",
    )


def by_id(jira: Jira, ids: list[str], asked: dict[str, Any]) -> list[Issue]:
    """Those of up to 100 issues that Jira returns."""
    answer = jira.issues("/rest/api/3/issue/bulkfetch", {"issueIdsOrKeys": ids, **asked})
    return list(answer["issues"])


def mistakes(jira: Jira, condition: str) -> list[str]:
    """What is wrong with the JQL. The search itself may just find nothing."""
    answer = jira.call("/rest/api/3/jql/parse?validation=strict", {"queries": [condition]})
    try:
        return [str(error) for error in answer["queries"][0].get("errors") or ()]
    except (LookupError, TypeError, AttributeError):
        raise jira.incomplete(
            "Jira found nothing and did not say whether the jql is valid", "Check the url"
        ) from None


def _list_ids(jira: Jira, condition: str) -> list[str]:
    ids: dict[str, None] = {}
    tokens: set[str] = set()
    jql = f"{condition} ORDER BY id ASC"
    body: dict[str, Any] = {"jql": jql, "fields": ["id"], "maxResults": IDS_A_PAGE}
    while len(ids) <= MOST_ISSUES:
        answer = jira.issues("/rest/api/3/search/jql", body)
        ids.update(dict.fromkeys(str(issue.get("id")) for issue in answer["issues"]))
        token, is_last, total = map(answer.get, ("nextPageToken", "isLast", "total"))
        if is_last or (is_last is None and not token):
            if isinstance(total, int) and total > len(ids):
                raise jira.incomplete(
                    f"Jira gave {len(ids):,} of {total:,} issues and no next page",
                    "If this lasts, check that nothing between Duebell and Jira alters its answers",
                )
            return list(ids)
        if not token or token in tokens:
            raise jira.incomplete(
                f"Jira's paging broke off after {len(ids):,} issues",
                "If this lasts, narrow the jql",
            )
        tokens.add(token)
        body["nextPageToken"] = token
    raise jira.too_many()
