"""Issues and fields in the shape that Jira returns them."""

import hashlib
import itertools
import zlib
from datetime import date, datetime, timedelta

CATEGORY, STORE, DEADLINE = "customfield_10100", "customfield_10200", "customfield_10300"
SLA, REQUEST_TYPE, AMOUNT = "customfield_10400", "customfield_10500", "customfield_10600"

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
    "resolutiondate": ("Resolved", "datetime"),
    "duedate": ("Due Date", "date"),
}
_CUSTOM_FIELDS = {
    CATEGORY: ("Category", "option"),
    STORE: ("Store", "string"),
    DEADLINE: ("Deadline", "datetime"),
    SLA: ("Time to resolution", "sd-servicelevelagreement"),
    REQUEST_TYPE: ("Request Type", "sd-customerrequesttype"),
    AMOUNT: ("Amount", "number"),
}
_CLAUSE_NAMES = {"components": ["component"], "duedate": ["due", "duedate"]}
_SCHEMAS = {SLA: {"custom": "com.atlassian.servicedesk:sd-sla-field"}}
_CHANGE_IDS = itertools.count(1)
_MILLISECOND = timedelta(milliseconds=1)
_STATUS_CATEGORIES = {
    **dict.fromkeys(("Open", "To Do", "New", "Reopened"), "new"),
    **dict.fromkeys(("Done", "Closed", "Resolved"), "done"),
}


def default_fields():
    return [
        {
            "id": id,
            "name": name,
            "custom": id in _CUSTOM_FIELDS,
            "clauseNames": _CLAUSE_NAMES.get(id, [name if id in _CUSTOM_FIELDS else id]),
            "schema": {"type": kind, **_SCHEMAS.get(id, {})},
        }
        for id, (name, kind) in (_SYSTEM_FIELDS | _CUSTOM_FIELDS).items()
    ]


def person(name, email, cloud):
    digest = hashlib.sha256(name.encode()).hexdigest()
    if cloud:  # Cloud hides emails.
        return {"accountId": digest[:24], "displayName": name, "active": True}
    login = email.partition("@")[0] if email else name.lower().replace(" ", ".")
    known = {"name": login, "key": f"JIRAUSER{int(digest[:6], 16)}", "displayName": name}
    return {**known, "active": True, **({"emailAddress": email} if email else {})}


def stamp(moment):
    if moment.utcoffset() is None:
        raise ValueError("a time must be an aware datetime")
    return f"{moment:%Y-%m-%dT%H:%M:%S}.{moment.microsecond // 1000:03d}{moment:%z}"


def millis(moment):
    return round(moment.timestamp() * 1000)


def id_of(name):
    """The id of a status or a priority that was first given this name."""
    return str(zlib.crc32(name.encode()))


def status_named(name):
    category = {"key": _STATUS_CATEGORIES.get(name, "indeterminate")}
    return {"id": id_of(name), "name": name, "statusCategory": category}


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
    changes=(),
    due=None,
    resolved=None,
    fields=None,
):
    """`status` is that at creation, and `changes` are pairs of a time and the status entered.

    `due` fills "Due Date" if it is a date, "Deadline" if it is a time, and "Time to resolution"
    if it is an `sla(...)`. `fields` are further values by id, in Jira's own shape.
    """
    made = {
        "id": str(10000 + number),
        "key": f"{project}-{number}",
        "fields": {
            "summary": f"Ticket {number}" if summary is None else summary,
            "created": (created := stamp(created)),
            "updated": created,
            "statuscategorychangedate": created,
            "resolutiondate": resolved and stamp(resolved),
            "duedate": due.isoformat() if type(due) is date else None,
            "assignee": person(assignee, email, cloud) if assignee else None,
            "status": status_named(status),
            "priority": {"id": id_of(priority), "name": priority} if priority else None,
            "project": {"key": project, "name": project},
            "issuetype": {"name": "Task"},
            "components": [],
            "labels": [],
            CATEGORY: None if category is None else {"value": category},
            STORE: store,
            DEADLINE: stamp(due) if isinstance(due, datetime) else None,
            SLA: due if isinstance(due, dict) else None,
            REQUEST_TYPE: None,
            AMOUNT: None,
            **(fields or {}),
        },
    }
    for at, entered in changes:
        move(made, at, entered)
    return made


def move(issue, at, status):
    """Put the issue in another status, and log that."""
    fields = issue["fields"]
    old, new = fields["status"], status_named(status)
    item = {"field": "status", "fieldtype": "jira", "fieldId": "status"}
    item |= {"from": old["id"], "fromString": old["name"], "to": new["id"], "toString": status}
    entry = {"id": str(next(_CHANGE_IDS)), "created": stamp(at), "items": [item]}
    issue.setdefault("histories", []).append(entry)
    fields |= {"status": new, "updated": stamp(at)}
    if old["statusCategory"] != new["statusCategory"]:
        fields["statuscategorychangedate"] = stamp(at)


def sla(
    breach_at=None,
    goal=timedelta(hours=4),
    elapsed=timedelta(hours=1),
    paused=False,
    completed=False,
    breached=None,
):
    """A Service Management SLA with one cycle. By default it is breached if its goal is used up."""
    cycle = {
        "breached": elapsed > goal if breached is None else breached,
        "goalDuration": {"millis": goal // _MILLISECOND},
        "elapsedTime": {"millis": elapsed // _MILLISECOND},
        "remainingTime": {"millis": (goal - elapsed) // _MILLISECOND},
    }
    if breach_at:
        cycle["breachTime"] = {"jira": stamp(breach_at), "epochMillis": millis(breach_at)}
    named = {"id": "1", "name": "Time to resolution"}
    if completed:
        return named | {"completedCycles": [cycle]}
    return named | {"ongoingCycle": cycle | {"paused": paused, "withinCalendarHours": True}}


def with_fields(issue, names):
    every = "*all" in names or "*navigable" in names
    known = issue["fields"]
    fields = known if every else {name: known[name] for name in names if name in known}
    return {"id": issue["id"], "key": issue["key"], **({"fields": fields} if fields else {})}


def names_of(issue):
    """Its id, its key, and the keys that it had in other projects."""
    return (issue["id"], issue["key"], *issue.get("old_keys", ()))


def keep_updated(issue, last_shown):
    """Move `updated` on if the issue was edited in place since it was last shown.

    As in Jira, an SLA's progress and a renamed status do not count.
    """
    fields = issue["fields"]
    status = fields.get("status") or {}
    rest = [value for name, value in fields.items() if name not in ("updated", "status", SLA)]
    content = hash(repr((issue["key"], status.get("id") or status, rest, issue.get("histories"))))
    old_content, old_time = last_shown.get(issue["id"], (content, None))
    if content != old_content and fields["updated"] == old_time:
        fields["updated"] = stamp(datetime.fromisoformat(old_time) + timedelta(seconds=1))
    last_shown[issue["id"]] = content, fields["updated"]
