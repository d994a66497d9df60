"""Jira's search endpoints. `fault` is the one due on this request, if it changes the page."""

import base64
import json
from bisect import bisect_right
from uuid import uuid4

from . import jira_jql
from .jira_issues import with_fields
from .jira_jql import BadRequest


def search_by_offset(jira, params, fault):
    _, found = _find(jira, params, fault)
    start, size = _number(params, "startAt", 0), _number(params, "maxResults", 50)
    size = min(size, jira.page_cap)
    page = [] if fault == "empty_page" else found[start : start + size]
    names = _field_names(params) or ["*navigable"]
    issues = [with_fields(issue, names) for issue in page]
    body = {"startAt": start, "maxResults": size, "total": len(found), "issues": issues}
    return body | ({"warningMessages": jira.warnings} if jira.warnings else {})


def search_by_token(jira, params, fault):
    query, found = _find(jira, params, fault)
    names = _field_names(params)
    ids_only = names in ([], ["id"])
    size = min(_number(params, "maxResults", 50), 5000 if ids_only else jira.page_cap)
    token = params.get("nextPageToken")
    start, last = _decode(token) if token else (0, None)
    if last and query.order:
        start = bisect_right(found, last, key=query.rank)
    page = [] if fault == "empty_page" else found[start : start + size]
    end = start + len(page)
    body = {
        "issues": [{"id": each["id"]} if ids_only else with_fields(each, names) for each in page],
        "isLast": end >= len(found),
    }
    if fault == "repeat_token":
        body |= {"isLast": False, "nextPageToken": token or _encode(0, None)}
    elif not body["isLast"]:
        body["nextPageToken"] = _encode(end, query.rank(page[-1]) if page else last)
    return body | ({"warnings": jira.warnings} if jira.warnings else {})


def bulk_fetch(jira, params, fault):
    wanted = params.get("issueIdsOrKeys")
    if not isinstance(wanted, list) or not 1 <= len(wanted) <= 100:
        raise BadRequest("issueIdsOrKeys must hold from 1 to 100 issues.")
    known = {} if fault in ("anonymous", "empty_page") else jira.index.by_id_or_key(jira.issues)
    names = _field_names(params) or ["*navigable"]
    issues, errors = [], []
    for issue in filter(None, map(known.get, dict.fromkeys(map(str, wanted)))):
        if jira.issue_errors.get(issue["id"]):
            jira.issue_errors[issue["id"]] -= 1
            errors.append({"id": issue["id"], "errorMessage": "Could not load the issue. Retry."})
        elif issue["id"] not in jira.withheld:
            issues.append(with_fields(issue, names))
    return {"issues": jira.index.shuffled(issues), "issueErrors": errors}


def approximate_count(jira, params, fault):
    return {"count": len(_find(jira, params, fault)[1])}


def _find(jira, params, fault):
    query = jira_jql.parse(str(params.get("jql") or ""), jira.timezone)
    if jira.cloud and not query.bounded:
        raise BadRequest("Unbounded JQL queries are not allowed here.")
    if fault == "anonymous":
        return query, []
    if query.nonsense and not jira.cloud:
        raise BadRequest(
            "Field 'nonsense' does not exist or you do not have permission to view it."
        )
    for field, _, value in query.comparisons:
        if field == "id" and str(value) not in jira.index.by_id_or_key(jira.issues):
            raise BadRequest(f"A value with ID '{value}' does not exist for the field 'id'.")
    return query, jira.index.search(jira.issues, query)


def _field_names(params):
    names = params.get("fields") or []
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _number(params, name, default):
    text = str(params.get(name, default))
    if not text.isdecimal():
        raise BadRequest(f"{name} must be a number that is not negative.")
    return int(text)


def _encode(offset, last):
    # The random part keeps an honest empty page from looking like a repeated token.
    return base64.urlsafe_b64encode(json.dumps([offset, last, uuid4().hex]).encode()).decode()


def _decode(token):
    try:
        offset, last, _ = json.loads(base64.urlsafe_b64decode(token))
    except (TypeError, ValueError):
        raise BadRequest("The provided next page token is invalid or expired.") from None
    return offset, last
