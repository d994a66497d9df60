"""Jira's search endpoints. `fault` is the one due on this request, if it changes the page."""

import base64
import json
from bisect import bisect_right
from datetime import datetime
from uuid import uuid4

from . import jira_jql
from .jira_issues import keep_updated, millis, with_fields
from .jira_jql import BadRequest

NO_SUCH_FIELD = "Field 'nonsense' does not exist or you do not have permission to view it."
CHANGES_IN_A_CLOUD_SEARCH = 40
_LONG_FIELDS = {"*all", "*navigable", "comment", "worklog", "attachment"}


class LimitExceeded(Exception):
    pass


def search_by_offset(jira, params, fault):
    _, found = _find(jira, params, fault)
    start, size = _number(params, "startAt", 0), _number(params, "maxResults", 50)
    is_past_window = start + size > jira.window
    if is_past_window and not jira.empty_past_window:
        raise LimitExceeded(
            f"Search limit exceeded. It requests {start + size:,} results which exceeded the "
            f"search platform limit of {jira.window:,}."
        )
    size = min(size, jira.page_cap)
    page = [] if fault == "empty_page" or is_past_window else found[start : start + size]
    issues = [_shown(jira, issue, params) for issue in page]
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
        "issues": [{"id": each["id"]} if ids_only else _shown(jira, each, params) for each in page],
        "isLast": end >= len(found),
    }
    if fault == "repeat_token":
        body |= {"isLast": False, "nextPageToken": token or _encode(0, None)}
    elif fault == "cut_short":
        body = {"issues": body["issues"][:50], "total": len(found)}
    elif not body["isLast"]:
        body["nextPageToken"] = _encode(end, query.rank(page[-1]) if page else last)
    return body | ({"warnings": jira.warnings} if jira.warnings else {})


def bulk_fetch(jira, params, fault):
    wanted = params.get("issueIdsOrKeys")
    names = _field_names(params)
    is_light = 0 < len(names) <= 100 and _LONG_FIELDS.isdisjoint(names) and not params.get("expand")
    most = jira.bulk_cap if is_light else 100
    if not isinstance(wanted, list) or not 1 <= len(wanted) <= most:
        raise BadRequest(f"issueIdsOrKeys must hold from 1 to {most} issues.")
    known = {} if fault in ("anonymous", "empty_page") else jira.index.by_id_or_key(jira.issues)
    issues, errors = [], []
    for issue in filter(None, map(known.get, dict.fromkeys(map(str, wanted)))):
        if jira.issue_errors.get(issue["id"]):
            jira.issue_errors[issue["id"]] -= 1
            errors.append({"id": issue["id"], "errorMessage": "Could not load the issue. Retry."})
        elif issue["id"] not in jira.withheld:
            issues.append(_shown(jira, issue, params))
    return {"issues": jira.index.shuffled(issues), "issueErrors": errors}


def bulk_changelog(jira, params, fault):
    """Oldest first across all issues, so that one issue's changes fall on several pages."""
    wanted, fields = params.get("issueIdsOrKeys"), params.get("fieldIds") or []
    size = _number(params, "maxResults", 1000)
    if not isinstance(wanted, list) or not 1 <= len(wanted) <= 1000:
        raise BadRequest("issueIdsOrKeys must hold from 1 to 1000 issues.")
    if len(fields) > 10 or not 1 <= size <= 10_000:
        raise BadRequest("fieldIds may hold 10 fields, and maxResults runs from 1 to 10000.")
    token = params.get("nextPageToken")
    start = _decode(token)[0] if token else 0
    changes = jira.changelog_cursors.pop(token, None) or _changes(jira, wanted)
    if fault in ("anonymous", "empty_page"):
        changes = []
    end = start + min(size, jira.changelog_page_cap)
    logs = {}
    for at, _, _, issue_id, entry in changes[start:end]:
        if items := [
            each for each in entry["items"] if not fields or each.get("fieldId") in fields
        ]:
            created = entry["created"] if jira.changelog_times_as_text else at
            logs.setdefault(issue_id, []).append(entry | {"created": created, "items": items})
    body = {"issueChangeLogs": [{"issueId": id, "changeHistories": logs[id]} for id in logs]}
    if fault == "repeat_token":
        return body | {"nextPageToken": token or _encode(0, None)}
    if end < len(changes):
        body["nextPageToken"] = token = _encode(end, None)
        jira.changelog_cursors[token] = changes
    return body


def _changes(jira, wanted):
    known = jira.index.by_id_or_key(jira.issues)
    return sorted(
        (millis(datetime.fromisoformat(entry["created"])), int(entry["id"]), n, issue["id"], entry)
        for n, issue in enumerate(filter(None, map(known.get, map(str, wanted))))
        for entry in _histories(jira, issue)
    )


def parse_jql(jira, params, fault):
    if params.get("validation") not in ("strict", "warn", "none") or not params.get("queries"):
        raise BadRequest("validation and queries are required.")
    answers = []
    for jql in params["queries"]:
        try:
            is_unknown = jira_jql.parse(jql, jira.timezone).nonsense
            errors = [NO_SUCH_FIELD] if is_unknown and params["validation"] == "strict" else []
        except BadRequest as error:
            errors = [str(error)]
        answers.append({"query": jql, **({"errors": errors} if errors else {"structure": {}})})
    return {"queries": answers}


def _histories(jira, issue):
    """Those that Jira shows, oldest first."""
    histories = issue.get("histories", [])
    return [each for each in histories if each["id"] not in jira.withheld_changes]


def _shown(jira, issue, params):
    names = _field_names(params) or ["*navigable"]
    if "updated" in names and "updated" in issue["fields"]:
        keep_updated(issue, jira.last_shown)
    shown = with_fields(issue, names)
    if "changelog" in (params.get("expand") or ()):
        histories = _histories(jira, issue)
        if jira.cloud:
            histories = histories[::-1][:CHANGES_IN_A_CLOUD_SEARCH]
        else:
            histories = [each | {"items": _without_ids(each["items"])} for each in histories]
        total = len(issue.get("histories", []))
        shown["changelog"] = {"startAt": 0, "total": total, "histories": histories}
    return shown


def _without_ids(items):
    return [{name: value for name, value in each.items() if name != "fieldId"} for each in items]


def approximate_count(jira, params, fault):
    return {"count": len(_find(jira, params, fault)[1])}


def _find(jira, params, fault):
    query = jira_jql.parse(str(params.get("jql") or ""), jira.timezone)
    if jira.cloud and not query.bounded:
        raise BadRequest("Unbounded JQL queries are not allowed here.")
    if fault == "anonymous":
        return query, []
    if query.nonsense and not jira.cloud:
        raise BadRequest(NO_SUCH_FIELD)
    named = [value for field, _, value in query.comparisons if field == "id"]
    for value in [*named, *(query.ids if params.get("validateQuery", True) else ())]:
        if str(value) not in jira.index.by_id_or_key(jira.issues):
            raise BadRequest(f"A value with ID '{value}' does not exist for the field 'id'.")
    found = jira.index.search(jira.issues, query)
    # Data Center has no fetch of many issues but the search that names them.
    if jira.unindexed and (jira.cloud or not query.ids):
        found = [each for each in found if each["id"] not in jira.unindexed]
    return query, found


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
