"""Between an overdue job's runs: a fresh backlog for answers, and a digest that was missed."""

from datetime import timedelta

from bot.slack.api import SlackApi
from bot.slack.directory import refresh_directory
from jobs.calendar.schedule import times_after
from jobs.kinds.overdue.reading import read_backlog
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.snapshot import doubt_sudden_emptiness, store_backlog
from jobs.runtime.errors import Failure, describe
from jobs.runtime.times import start_of
from jobs.settings.context import JobContext
from storage import digests, job_records, runs
from storage.locks import run_lock

TRY_EVERY = timedelta(hours=1)
LEFT_TO_THE_SCHEDULER = timedelta(seconds=5)


def refresh_if_due(context: JobContext[OverdueJob], slack: SlackApi) -> None:
    settings, state, job, now = context.settings, context.state, context.job, context.now
    record = context.record()
    if (
        job.refresh is None
        or record.is_paused(now)
        or (record.refreshed_at and abs(now - record.refreshed_at) < job.refresh)
        or not job.timetable().is_on_duty(now)
        or run_lock(settings.state, job.id).is_taken()
    ):
        return
    # Noted first, so that a read that fails is not tried again at once.
    job_records.note_refresh_begun(state, now)
    try:
        backlog = read_backlog(job, now, context.report)
        doubt_sudden_emptiness(state, job, backlog)
        store_backlog(state, job, backlog)
        refresh_directory(settings, slack, state, context.report)
    except Failure as failure:
        job_records.note_refresh_failed(state, describe(failure))
        raise


def has_missed_digest(context: JobContext[OverdueJob]) -> bool:
    settings, state, job, now = context.settings, context.state, context.job, context.now
    today = settings.local_date(now)
    just_before_today = start_of(today, settings.timezone) - timedelta(seconds=1)
    due_at = next(times_after(job.schedule, just_before_today, settings.timezone), None)
    if due_at is None or now < due_at + LEFT_TO_THE_SCHEDULER:
        return False
    if runs.last(state) is None or digests.last_day(state) == today:
        return False
    record = job_records.get(state)
    tries = runs.since(state, due_at)
    if record.is_paused(due_at) or (tries and now - tries[-1].at < TRY_EVERY):
        return False
    return job.timetable().is_on_duty(now)
