"""Jira's fields: finding one by its name, and reading its value whatever the shape."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

from jobs.runtime.errors import SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.time_reader import YEARS, since_1970
from jobs.runtime.values import as_text, fold
from jobs.runtime.wording import counted, did_you_mean, some_of
from jobs.sources.jira.client import Issue, Jira
from jobs.sources.table import Unreadable
from storage.tickets import Assignee

Value = TypeVar("Value")
MOST_NAMES_LISTED = 60
MOST_LEVELS = 100  # of lists and objects within a value
_ID = re.compile(r"customfield_\d+|priority|issuetype|status|components|labels|project")
_LABELS = ("value", "name", "displayName", "requestType", "key")
_SLA = "com.atlassian.servicedesk:sd-sla-field"


@dataclass(frozen=True)
class Field:
    id: str
    name: str  # as the settings spell it
    is_time: bool = False
    is_sla: bool = False


def find_fields(
    jira: Jira, where: str, names: Sequence[str], *, verify: bool = True, also: Sequence[str] = ()
) -> list[Field]:
    """Finds the fields that are given by id, by name, or by their name in JQL.

    Raises SettingsError for a name that fits none or several. It lists `also` among the choices.
    Without `verify`, plain ids are taken on trust and their types stay unknown.
    """
    if not verify and all(map(_ID.fullmatch, names)):
        return [Field(name, name) for name in names]
    return [_find(jira.every("field"), where, name, also) for name in names]


def _find(known: list[dict[str, Any]], where: str, name: str, also: Sequence[str]) -> Field:
    wanted = fold(name)
    matches = (
        [each for each in known if each["id"] == name]
        or [each for each in known if fold(as_text(each.get("name"))) == wanted]
        or [each for each in known if wanted in map(fold, each.get("clauseNames") or ())]
    )
    if len(matches) > 1:
        ids = ", ".join(each["id"] for each in matches)
        raise SettingsError(f'{where}: several fields are named "{name}". Use one id of: {ids}')
    if not matches:
        names = sorted({as_text(each.get("name")) for each in known} - {""}, key=fold)
        hint = did_you_mean(name, [*(each["id"] for each in known), *names, *also])
        raise SettingsError(
            f'{where}: Jira has no field "{name}".{hint} '
            f"Use one of: {some_of([*also, *names], MOST_NAMES_LISTED)}"
        )
    schema = matches[0].get("schema") or {}
    return Field(
        matches[0]["id"], name, schema.get("type") == "datetime", schema.get("custom") == _SLA
    )


class FieldReader:
    """Reads the values of one search, and remembers those that it could not read."""

    def __init__(self) -> None:
        self._seen: set[Field] = set()
        self._unreadable: dict[Field, dict[str, str]] = {}  # the reason, by the issue's key

    def read(
        self, issue: Issue, field: Field, convert: Callable[[Any], Value]
    ) -> tuple[Value | None, str]:
        """Returns the value and no problem, or None and why it cannot be read."""
        if field.id in issue["fields"]:
            self._seen.add(field)
        if (value := issue["fields"].get(field.id)) is None:
            return None, ""
        try:
            _refuse_depth(value)
            return convert(value), ""
        except Unreadable as error:
            self._unreadable.setdefault(field, {})[issue["key"]] = str(error)
            return None, f'the field "{field.name}" {error}'

    def never_seen(self, fields: Iterable[Field]) -> list[Field]:
        return [field for field in fields if field not in self._seen]

    def warn_of_unreadable(self, where: str, report: RunReport) -> None:
        for field in sorted(self._unreadable, key=lambda field: field.name):
            keys = sorted(reasons := self._unreadable[field])
            report.warn(
                f'{where}: the field "{field.name}" cannot be read on '
                f"{counted(len(keys), 'ticket')} ({some_of(keys, 3)}): it {reasons[keys[0]]}. "
                "Check that the token's owner may see it, or name another field"
            )


def _refuse_depth(value: object, level: int = 1) -> None:
    """Raises Unreadable for a value that is nested too deeply to be walked."""
    if isinstance(value, dict | list):
        if level > MOST_LEVELS:
            raise Unreadable(f"is nested more than {MOST_LEVELS} levels deep")
        for inner in value.values() if isinstance(value, dict) else value:
            if type(inner) is not str:
                _refuse_depth(inner, level + 1)


def field_text(value: object) -> str:
    """Returns a value as text. A cascade or a list reads "Refund / Card". Raises Unreadable."""
    if isinstance(value, list):
        return " / ".join(filter(None, map(field_text, value)))
    if not isinstance(value, dict):
        return as_text(value)
    refuse_error(value)
    if has_cycles(value):
        return _sla_state(value)
    if value.get("type") == "doc":
        return as_text(_rich_text(value))
    for label in _LABELS:
        if label in value:
            text = field_text(value[label])
            return field_text([text, value["child"]]) if "child" in value else text
    if value:
        raise not_understood(value)
    return ""


def refuse_error(value: dict[str, Any]) -> None:
    """Raises Unreadable for what Jira sends in place of a value that it cannot resolve."""
    if "errorMessage" in value:
        raise Unreadable(f"holds an error from Jira ({as_text(value['errorMessage'])[:120]})")


def not_understood(value: object) -> Unreadable:
    parts = f" (it holds {some_of(sorted(value), 5)})" if isinstance(value, dict) else ""
    return Unreadable(f"has a shape that Duebell does not understand{parts}")


def has_cycles(value: dict[str, Any]) -> bool:
    return "ongoingCycle" in value or "completedCycles" in value


def sla_cycle(sla: dict[str, Any]) -> dict[str, Any] | None:
    """Returns an SLA's ongoing cycle, or else its last, or None if it never started."""
    completed = sla.get("completedCycles") or [None]
    cycle = sla.get("ongoingCycle") or (completed[-1] if isinstance(completed, list) else completed)
    if cycle is not None and not (isinstance(cycle, dict) and "breached" in cycle):
        raise not_understood(cycle)
    return cycle


def _sla_state(sla: dict[str, Any]) -> str:
    if not (cycle := sla_cycle(sla)):
        return ""
    if cycle["breached"]:
        return "Breached"
    if not sla.get("ongoingCycle"):
        return "Met"
    return "Paused" if cycle.get("paused") else "Running"


def _rich_text(node: object) -> str:
    """Returns the words of a document, which is how Cloud gives any text of several lines."""
    if not isinstance(node, dict):
        return ""
    attributes = node.get("attrs") or {}
    own = node.get("text") or attributes.get("text") or attributes.get("url") or ""
    ends_line = node.get("type") in ("paragraph", "heading", "codeBlock", "hardBreak")
    return str(own) + "".join(map(_rich_text, node.get("content") or ())) + "\n" * ends_line


def field_time(value: object) -> datetime:
    """Reads a time with an offset, or a count since 1970, into UTC. Raises Unreadable."""
    if isinstance(value, dict):
        refuse_error(value)
    try:
        if isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal()):
            moment = since_1970(float(value))
        else:
            moment = datetime.fromisoformat(as_text(value))
        if moment.tzinfo and moment.year in YEARS:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise Unreadable("is not a time with an offset, between the years 1970 and 2199")


def person(value: object) -> Assignee | None:
    """Reads a user of either kind of Jira, or None for nobody. Raises Unreadable."""
    if not value:
        return None
    if not isinstance(value, dict):
        raise not_understood(value)
    refuse_error(value)
    login, name = as_text(value.get("name")), as_text(value.get("displayName"))
    if not (jira_id := as_text(value.get("accountId") or value.get("key")) or login or name):
        raise not_understood(value)
    return Assignee(jira_id, name or login or jira_id, as_text(value.get("emailAddress")), login)


def link(jira: Jira, key: str) -> str:
    return f"{jira.site}/browse/{quote(key)}"
