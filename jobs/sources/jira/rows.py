"""A Jira search as rows, like those of a query."""

from collections.abc import Callable, Sequence
from typing import Any

from jobs.runtime.report import RunReport
from jobs.runtime.values import as_text
from jobs.sources.jira.client import Issue, Jira
from jobs.sources.jira.fields import (
    Field,
    FieldReader,
    field_text,
    field_time,
    find_fields,
    link,
    person,
)
from jobs.sources.jira.search import condition_of, search
from jobs.sources.tickets import ID_COLUMN
from storage.tickets import UNKNOWN_ASSIGNEE

COLUMNS = ("key", "summary", "status", "priority", "owner", "url")
_USUAL: dict[Field, Callable[[Any], object]] = {
    Field("summary", "summary"): field_text,
    Field("status", "status"): field_text,
    Field("priority", "priority"): field_text,
    Field("assignee", "owner"): person,
}


def read_rows(
    jira: Jira, where: str, jql: str, names: Sequence[str], report: RunReport
) -> list[dict[str, object]]:
    """Reads a row for every issue that the JQL finds, with `COLUMNS` and each field in `names`.

    `where` is the job's place in the settings. `owner` is an Assignee, None for nobody, or
    `UNKNOWN_ASSIGNEE`. A named field is an aware time, a number, text or None; one that cannot be
    read is None, with a warning.
    Raises Failure for an incomplete read or a faulty JQL, and SettingsError for an unknown name.
    """
    named = find_fields(jira, where, [n for n in names if n not in COLUMNS], also=COLUMNS)
    columns = _USUAL | {field: field_time if field.is_time else _plain for field in named}
    reader = FieldReader()

    def parse(issue: Issue) -> dict[str, object]:
        if not (key := as_text(issue.get("key"))) or not isinstance(issue.get("fields"), dict):
            # Without this row the set would look whole, and its alert would be resolved.
            raise jira.incomplete(
                f"Jira gave the issue with id {as_text(issue.get('id'))} without its key or fields",
                "Check that the token's owner may see it",
            )
        read = {field.name: reader.read(issue, field, how) for field, how in columns.items()}
        values = {name: value for name, (value, _) in read.items()}
        if read["owner"][1]:
            values["owner"] = UNKNOWN_ASSIGNEE
        return {ID_COLUMN: as_text(issue.get("id")), "key": key, "url": link(jira, key), **values}

    ids = [field.id for field in columns]
    rows = search(jira, f"{where}.jql", condition_of(jql), ids, parse, report)
    reader.warn_of_unreadable(where, report)
    for field in reader.never_seen(named) if rows else ():
        report.warn(
            f'{where}: no ticket has a field "{field.name}". Check that it is the one meant'
        )
    return rows


def _plain(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Jira gives 500.0 for what a person typed as 500.
        return int(value) if float(value).is_integer() else value
    return field_text(value) or None
