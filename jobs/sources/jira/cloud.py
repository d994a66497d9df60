"""Reads a whole search from Jira Cloud: the ids first, then the issues in parallel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from jobs.runtime import waiting
from jobs.runtime.report import report_progress
from jobs.runtime.wording import counted, some_of
from jobs.sources.jira.client import MOST_ISSUES, Issue, Jira, Refused, TooMuch, in_batches

Parsed = TypeVar("Parsed")
IDS_A_PAGE = 5000
LARGE_FETCH, SMALL_FETCH = 1000, 100
ROUNDS = 3


def search(
    jira: Jira, condition: str, asked: dict[str, Any], parse: Callable[[Issue], Parsed]
) -> list[Parsed]:
    """Reads every issue that meets the condition, with the `fields` that are `asked`."""
    found: dict[str, Parsed] = {}
    missing = _list_ids(jira, condition)
    for attempt in range(ROUNDS):
        waiting.sleep(attempt * jira.retry_wait.total_seconds())
        found |= by_id(jira, missing, asked, parse)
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


def by_id(
    jira: Jira, ids_or_keys: list[str], asked: dict[str, Any], parse: Callable[[Issue], Parsed]
) -> dict[str, Parsed]:
    """Fetches issues 1,000 at a time, or 100 where Jira refuses that many or is slow with them."""
    found: dict[str, Parsed] = {}

    def fetch(batch: list[str]) -> dict[str, Parsed]:
        body = {"issueIdsOrKeys": batch, **asked}
        is_large = len(batch) > SMALL_FETCH
        answer = jira.issues("/rest/api/3/issue/bulkfetch", body, can_shrink=is_large)
        return {str(issue.get("id")): parse(issue) for issue in answer["issues"]}

    def fetch_the_rest(size: int) -> dict[str, Parsed]:
        rest = [each for each in ids_or_keys if each not in found]
        for issues in jira.in_parallel(fetch, in_batches(rest, size)):
            found.update(issues)
            report_progress("Reading Jira", len(found), len(ids_or_keys))
        return found

    # Atlassian does not list the fields that rule out a large fetch, so only asking can tell.
    if len(ids_or_keys) > SMALL_FETCH and not asked.get("expand"):
        with suppress(Refused, TooMuch):
            return fetch_the_rest(LARGE_FETCH)
    return fetch_the_rest(SMALL_FETCH)


def mistakes(jira: Jira, condition: str) -> list[str]:
    """Asks Cloud's parser what is wrong with the JQL, since a search may just find nothing."""
    answer = jira.call("/rest/api/3/jql/parse?validation=strict", {"queries": [condition]})
    try:
        return [str(error) for error in answer["queries"][0].get("errors") or ()]
    except (LookupError, TypeError, AttributeError):
        raise jira.incomplete(
            "Jira did not say whether the jql is valid", "Check the url"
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
