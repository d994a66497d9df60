"""A condition's whole set of rows, from a query or from Jira."""

from jobs.conditions.settings import ConditionsJob
from jobs.rows.reading import Row, one_for_each_key, rows_of
from jobs.runtime.context import JobContext
from jobs.runtime.report import KEYLESS
from jobs.settings.sources import JiraSource
from jobs.sources.table import Columns, Table, column_name, report_unreadable
from storage import runs

COLUMNS = Columns(needed=("key",), optional=("owner",))


def read_set(context: JobContext[ConditionsJob]) -> dict[str, Row]:
    """The rows by key. Raises a Failure unless the source gives its whole answer."""
    job, where, report = context.job, context.where, context.report
    source = context.settings.sources[job.source]
    table = _search(context, source) if isinstance(source, JiraSource) else _query(context)
    problems: list[str] = []
    rows = one_for_each_key(where, rows_of(job, table, report, problems), report)
    if problems:
        # A set may well be empty but for bad rows that were there beside good ones before.
        last_read = context.record().read_at or context.now
        earlier = runs.counts_of(context.state, job.id, KEYLESS, last_read)
        are_known = bool(earlier) and len(problems) <= earlier[-1][1]
        report_unreadable(where, problems, problems if are_known else rows, report)
        report.counts[KEYLESS] = len(problems)
    return rows


def _query(context: JobContext[ConditionsJob]) -> Table:
    from jobs.sources.sql import read_query  # slow to import

    job, where = context.job, context.where
    return read_query(context.settings, job.source, job.query or "", where=where, columns=COLUMNS)


def _search(context: JobContext[ConditionsJob], source: JiraSource) -> Table:
    from jobs.sources import jira_client, jira_rows  # slow to import

    job, where = context.job, context.where
    names = {column_name(name): name for _, name in job.columns_named}
    names |= {column: column for column in jira_rows.COLUMNS}
    with jira_client.connect(job.source, source, context.settings.retry_wait) as jira:
        found = jira_rows.read_rows(jira, where, job.jql or "", [*names.values()], context.report)
    return Table(where, list(names), [[row[name] for name in names.values()] for row in found])
