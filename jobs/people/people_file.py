"""The people file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from jobs.runtime.fields import SLACK_USER_ID
from jobs.runtime.report import RunReport
from jobs.runtime.values import fold
from jobs.runtime.wording import some_of
from jobs.sources.csv_file import read_csv
from jobs.sources.table import Columns, Row, parse_rows, required

COLUMNS = ("name", "slack_id", "display_name", "email", "jira_id", "team")


@dataclass(frozen=True)
class Person:
    name: str
    slack_id: str = ""
    display_name: str = ""
    email: str = ""
    jira_id: str = ""
    team: str = ""


def read_people(path: Path | None, encoding: str, report: RunReport) -> list[Person]:
    if path is None:
        return []
    table = read_csv(path, encoding, ["name"])
    Columns(COLUMNS[:1], COLUMNS[1:]).warn_of_misspellings(table, report)

    wrong_ids: list[str] = []

    def parse(row: Row) -> Person:
        name = required(row, "name")
        details = {column: row.get(column, "") for column in COLUMNS[1:]}
        details["slack_id"] = details["slack_id"].removeprefix("<@").removesuffix(">")
        if details["slack_id"] and not SLACK_USER_ID.fullmatch(details["slack_id"]):
            # They stay on the team: an alert without a ping is better than none.
            wrong_ids.append(name)
            details["slack_id"] = ""
        return Person(name, **details)

    people = parse_rows(table, parse, report)
    if wrong_ids:
        report.warn(
            f"{table.where}: the slack_id of {some_of(wrong_ids)} is no member ID such as "
            '"U0123456789". Copy it from their Slack profile'
        )
    accounts = Counter(
        key for key, _ in {((fold(p.name), p.jira_id), p.slack_id) for p in people if p.slack_id}
    )
    if twice := sorted({p.name for p in people if accounts[fold(p.name), p.jira_id] > 1}):
        report.warn(
            f"{table.where}: the rows for {some_of(twice)} give different slack_ids, so that name "
            "is not pinged. Keep one row"
        )
    return people
