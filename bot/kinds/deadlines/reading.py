"""Reads a deadlines job's backlog, and says from when its stages count."""

from datetime import datetime

from jobs.kinds.deadlines.rules import Stages
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.overdue.reading import read_backlog
from jobs.settings.context import JobContext
from jobs.sla.stages import TicketClocks
from storage import job_records
from storage.backlog import Backlog

Context = JobContext[DeadlinesJob]


def read_tickets(context: Context) -> Backlog:
    """Raises a Failure unless it is read whole. A warning needs every ticket's exact due time."""
    _settings, job = context.settings, context.job
    return read_backlog(job.overdue_job(), context.now, context.report,
        route_by=job.route.by if job.route else None, exact=True,
    )  # fmt: skip


def note_first_run(context: Context) -> None:
    """Where Slack then shows an earlier alert, the time in its marker takes this one's place."""
    if context.record().ignore_before is None:
        job_records.ignore_before(context.state, context.now - context.job.lookback)


def stages_at(context: Context, read_at: datetime) -> Stages:
    settings, job = context.settings, context.job
    first = context.record().ignore_before or read_at - job.lookback
    # A new state does not find an alert that is older than this, and would send it again.
    oldest = read_at - settings.retention_of(job)
    clocks = TicketClocks(job.overdue_job().business_time(), read_at)
    return Stages(job.warn, clocks, read_at, max(first, oldest))
