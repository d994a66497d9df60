"""A conditions job: its settings, and its whole set of rows."""

from datetime import datetime
from typing import Literal

from jobs.kinds.rows.reading import Row, one_for_each_key, rows_of
from jobs.kinds.rows.settings import RowJob
from jobs.runtime.fields import Duration, Text
from jobs.runtime.report import KEYLESS, RunReport
from jobs.sources.jira.settings import JiraSource
from jobs.sources.table import Columns, Table, column_name, report_unreadable
from jobs.tickets.trust import RESOLVE_AFTER
from storage import job_records, runs
from storage.state import JobState


class ConditionsJob(RowJob):
    kind: Literal["conditions"]
    source: str
    query: Text | None = None
    jql: Text | None = None
    resolve_after: Duration = RESOLVE_AFTER

    @property
    def defaults(self) -> dict[str, str]:
        return {"title": "{key}: {summary}", "url": "{url}"} if self.jql else {}

    def fit(self) -> None:
        self.fit_search(self.source, jql=self.jql, query=self.query)
        if self.query and not self.title:
            raise ValueError(
                f"jobs.{self.name}.title: is missing. Say what each alert is about, such as "
                'title = "{key} needs a look"'
            )


COLUMNS = Columns(needed=("key",), optional=("owner",))


def read_set(
    job: ConditionsJob, state: JobState, now: datetime, report: RunReport
) -> dict[str, Row]:
    """The rows by key. Raises a Failure unless the source gives its whole answer."""
    where, source = job.where, job.source_named(job.source)
    table = _search(job, source, report) if isinstance(source, JiraSource) else _query(job)
    problems: list[str] = []
    rows = one_for_each_key(where, rows_of(job, table, report, problems), report)
    if problems:
        # A set may well be empty but for bad rows that were there beside good ones before.
        last_read = job_records.get(state).read_at or now
        earlier = runs.counts_of(state, KEYLESS, last_read)
        are_known = bool(earlier) and len(problems) <= earlier[-1][1]
        report_unreadable(where, problems, problems if are_known else rows, report)
        report.counts[KEYLESS] = len(problems)
    return rows


def _query(job: ConditionsJob) -> Table:
    from jobs.sources.sql.query import read_query  # slow to import

    where = job.where
    return read_query(
        job.warehouse_named(job.source), job.query or "", where=where, columns=COLUMNS
    )


def _search(job: ConditionsJob, source: JiraSource, report: RunReport) -> Table:
    from jobs.sources.jira import (
        client,  # slow to import
        rows,  # slow to import
    )

    where = job.where
    names = {column_name(name): name for _, name in job.columns_named}
    names |= {column: column for column in rows.COLUMNS}
    with client.connect(source) as jira:
        found = rows.read_rows(jira, where, job.jql or "", [*names.values()], report)
    return Table(where, list(names), [[row[name] for name in names.values()] for row in found])
