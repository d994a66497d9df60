"""The rows of an activity log, and how they are read from the warehouse."""

from dataclasses import astuple, dataclass, replace
from datetime import datetime
from functools import lru_cache

from jobs.kinds.cases.settings import CasesJob
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_text, key_form
from jobs.sources.table import (
    Columns,
    Row,
    Unreadable,
    column_name,
    one_for_each_key,
    parse_rows,
    required,
)

COLUMNS = Columns(
    needed=("activity_id", "case_number", "activity_type", "created_at", "case_status", "owner"),
    optional=("previous_owner", "description"),
)


@dataclass(frozen=True, slots=True)
class Activity:
    id: str
    case_number: str
    type: str
    created_at: datetime
    case_status: str
    owner: str
    previous_owner: str | None = None  # None where the query has no such column
    description: str = ""
    route: str = ""
    fields: tuple[str, ...] = ()  # in the order of the setting

    @property
    def case_key(self) -> str:
        return case_key_of(self.case_number)

    @property
    def folded_case(self) -> str:
        """What markers, and the first release's state, know the case by."""
        return key_form(self.case_number)

    @property
    def owner_key(self) -> str:
        return key_form(self.owner)


@lru_cache(maxsize=16384)
def case_key_of(case_number: str) -> str:
    """Returns a case's exact key, since 500AbC and 500Abc are two cases. A number without letters
    keeps the key that the first release gave it, and any other begins with that key.
    """
    folded = key_form(case_number)
    return folded if folded == case_number == case_number.upper() else f"{folded}\n{case_number}"


def case_number_in(case_key: str) -> str:
    return case_key.split("\n", 1)[-1]


def read_activities(job: CasesJob, since: datetime, report: RunReport) -> list[Activity]:
    from jobs.sources.sql.query import read_query  # slow to import

    where, route = job.where, column_name(job.route.by) if job.route else None
    shown = list(map(column_name, job.fields))
    needed = dict.fromkeys((*COLUMNS.needed, *filter(None, [route]), *shown))
    columns = replace(COLUMNS, needed=tuple(needed))
    table = read_query(job.log, job.query, where=where, columns=columns, since=since)
    columns.warn_of_misspellings(table, report)

    def parse(row: Row) -> Activity:
        activity_id = required(row, "activity_id")
        try:
            created_at = table.times.time(row["created_at"])
        except ValueError as error:
            raise Unreadable(f"created_at of activity {activity_id[:40]} {error}") from None
        return Activity(
            id=activity_id,
            case_number=required(row, "case_number"),
            type=as_text(row["activity_type"]),
            created_at=created_at,
            case_status=as_text(row["case_status"]),
            owner=as_text(row["owner"]),
            previous_owner=as_text(row["previous_owner"]) if "previous_owner" in row else None,
            description=as_text(row.get("description")),
            route=as_text(row[route]) if route else "",
            fields=tuple([as_text(row[name]) for name in shown]),
        )

    # Of the copies that a join or a UNION makes, one that shows a handover is the one to keep.
    by_id = one_for_each_key(
        where, parse_rows(table, parse, report), report, column="activity_id",
        key=lambda each: each.id, content=lambda each: astuple(replace(each, previous_owner="")),
        prefer=lambda each: each.previous_owner or "",
    )  # fmt: skip
    return [activity for activity in by_id.values() if activity.created_at >= since]
