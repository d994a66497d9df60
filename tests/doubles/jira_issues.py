"""Issues and fields in the shape that Jira returns them."""

import hashlib

_SYSTEM_FIELDS = {
    "summary": ("Summary", "string"),
    "description": ("Description", "string"),
    "status": ("Status", "status"),
    "assignee": ("Assignee", "user"),
    "reporter": ("Reporter", "user"),
    "priority": ("Priority", "priority"),
    "project": ("Project", "project"),
    "issuetype": ("Issue Type", "issuetype"),
    "labels": ("Labels", "array"),
    "components": ("Components", "array"),
    "resolution": ("Resolution", "resolution"),
    "created": ("Created", "datetime"),
    "updated": ("Updated", "datetime"),
    "duedate": ("Due Date", "date"),
}
_CUSTOM_FIELDS = {
    "customfield_10100": ("Category", "option"),
    "customfield_10200": ("Store", "string"),
}
_STATUS_CATEGORIES = {
    **dict.fromkeys(("Open", "To Do", "New", "Reopened"), "new"),
    **dict.fromkeys(("Done", "Closed", "Resolved"), "done"),
}


def default_fields():
    return [
        {"id": id, "name": name, "custom": id in _CUSTOM_FIELDS, "schema": {"type": kind}}
        for id, (name, kind) in (_SYSTEM_FIELDS | _CUSTOM_FIELDS).items()
    ]


def person(name, email, cloud):
    digest = hashlib.sha256(name.encode()).hexdigest()
    if cloud:  # Cloud hides emails.
        return {"accountId": digest[:24], "displayName": name, "active": True}
    login = email.partition("@")[0] if email else name.lower().replace(" ", ".")
    known = {"name": login, "key": f"JIRAUSER{int(digest[:6], 16)}", "displayName": name}
    return {**known, "active": True, **({"emailAddress": email} if email else {})}


def issue(
    number,
    created,
    assignee=None,
    email=None,
    summary=None,
    status="Open",
    category=None,
    store=None,
    priority="Medium",
    cloud=False,
    project="BTS",
):
    if created.utcoffset() is None:
        raise ValueError("created must be an aware datetime")
    stamp = f"{created:%Y-%m-%dT%H:%M:%S}.{created.microsecond // 1000:03d}{created:%z}"
    status_category = {"key": _STATUS_CATEGORIES.get(status, "indeterminate")}
    return {
        "id": str(10000 + number),
        "key": f"{project}-{number}",
        "fields": {
            "summary": f"Ticket {number}" if summary is None else summary,
            "created": stamp,
            "updated": stamp,
            "duedate": None,
            "assignee": person(assignee, email, cloud) if assignee else None,
            "status": {"name": status, "statusCategory": status_category},
            "priority": {"name": priority} if priority else None,
            "project": {"key": project, "name": project},
            "issuetype": {"name": "Task"},
            "customfield_10100": None if category is None else {"value": category},
            "customfield_10200": store,
        },
    }


def with_fields(issue, names):
    if "*all" in names or "*navigable" in names:
        return issue
    fields = {name: issue["fields"][name] for name in names if name in issue["fields"]}
    return {"id": issue["id"], "key": issue["key"], **({"fields": fields} if fields else {})}
