"""Between an overdue job's runs: a fresh backlog for answers, and a digest that was missed."""

from datetime import datetime, timedelta

from bot.slack.api import SlackApi
from bot.slack.directory import refresh_directory
from jobs.calendar.schedule import times_after
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, describe
from jobs.runtime.times import start_of
from jobs.settings.context import JobContext
from jobs.tickets.trust import confirming_read_at
from storage import backlog, digests, job_records, runs
from storage.locks import run_lock

TRY_EVERY = timedelta(hours=1)
TRY_WHILE_SHRUNK = timedelta(minutes=5)  # a table that is being reloaded is soon back
LEFT_TO_A_DEADLINES_JOB = timedelta(minutes=1)
SHRUNK = "missing"  # a count of tickets, in a run that waits for them to come back
LEFT_TO_THE_SCHEDULER = timedelta(seconds=5)


def refresh_if_due(context: JobContext[OverdueJob], slack: SlackApi) -> None:
    settings, state, job, now = context.settings, context.state, context.job, context.now
    record = context.record()
    tried_at = record.refreshed_at
    is_rerouted = backlog.forget_routes(state, job.routed_by)
    is_stale = job.refresh and (tried_at is None or abs(now - tried_at) >= job.refresh)
    if (
        not (is_rerouted or is_stale or _can_confirm(context, tried_at))
        or record.is_paused(now)
        or not job.timetable().is_on_duty(now)
        or run_lock(settings.state, job.id).is_taken()
    ):
        return
    # Noted first, so that a read that fails is not tried again at once.
    job_records.note_refresh_begun(state, now)
    try:
        read_backlog(job, now, context.report, state)
        refresh_directory(settings, slack, state, context.report)
    except Failure as failure:
        job_records.note_refresh_failed(state, describe(failure))
        raise


def _can_confirm(context: JobContext[OverdueJob], tried_at: datetime | None) -> bool:
    """Whether a read would now be the first that can confirm a loss."""
    job, totals = context.job, backlog.totals(context.state)
    at = totals and confirming_read_at(context.state, totals.lacking_since, job.resolve_after)
    left_to_others = LEFT_TO_A_DEADLINES_JOB if job.followers else timedelta()
    return bool(at and tried_at and tried_at < at <= context.now - left_to_others)


def has_missed_digest(context: JobContext[OverdueJob]) -> bool:
    state, job, now = context.state, context.job, context.now
    today = job.local_date(now)
    just_before_today = start_of(today, job.zone) - timedelta(seconds=1)
    due_at = next(times_after(job.schedule, just_before_today, job.zone), None)
    if due_at is None or now < due_at + LEFT_TO_THE_SCHEDULER:
        return False
    if runs.last(state) is None or digests.last_day(state) == today:
        return False
    record = job_records.get(state)
    tries = runs.since(state, due_at)
    is_shrunk = bool(tries) and SHRUNK in tries[-1].counts
    wait = TRY_WHILE_SHRUNK if is_shrunk else TRY_EVERY
    if record.is_paused(due_at) or (tries and now - tries[-1].at < wait):
        return False
    return job.timetable().is_on_duty(now)
