"""A conditions job: its settings, and its whole set of rows."""

from datetime import datetime
from typing import Literal

from jobs.kinds.job import SearchJob
from jobs.kinds.rows.reading import Row, rows_by_key, rows_of
from jobs.kinds.rows.settings import RowJob
from jobs.runtime.fields import Duration
from jobs.runtime.report import KEYLESS, RunReport
from jobs.sources.source import Source
from jobs.sources.table import report_unreadable
from jobs.tickets.trust import RESOLVE_AFTER
from storage import job_records, runs
from storage.state import JobState


class ConditionsJob(SearchJob, RowJob):
    kind: Literal["conditions"]
    resolve_after: Duration = RESOLVE_AFTER
    """How long a row must stay away before its alert is resolved."""

    @property
    def defaults(self) -> dict[str, str]:
        if self.query:
            return {}
        return {"title": "{key}: {summary}", "url": "{url}" if self.jql else ""}

    @property
    def assigning_source(self) -> Source | None:
        return self.tickets_source if self.tickets_source.can_assign else None

    def fit(self) -> None:
        super().fit()
        if self.query and not self.title:
            raise ValueError(
                f"{self.where}.title: is missing. Say what each alert is about, such as "
                'title = "{key} needs a look"'
            )


def read_set(
    job: ConditionsJob, state: JobState, now: datetime, report: RunReport
) -> dict[str, Row]:
    """Returns the rows by key. Raises a Failure unless the source gives its whole answer."""
    where, names = job.where, [name for _, name in job.columns_named]
    with job.tickets_source.open(report) as source:
        table = source.rows(where, job.search, names)
    problems: list[str] = []
    rows = rows_by_key(where, rows_of(job, table, report, problems), report)
    if problems:
        # A set may well be empty but for bad rows that were there beside good ones before.
        last_read = job_records.get(state).read_at or now
        earlier = runs.counts_of(state, KEYLESS, last_read)
        are_known = bool(earlier) and len(problems) <= earlier[-1][1]
        report_unreadable(where, problems, problems if are_known else rows, report)
        report.counts[KEYLESS] = len(problems)
    return rows
