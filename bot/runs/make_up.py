"""Whether today's digest was missed and should be made now."""

from datetime import datetime, timedelta

from jobs.schedule import times_after
from jobs.settings.jobs import OverdueJob
from jobs.settings.root import Settings
from jobs.times import start_of
from jobs.timetable import Timetable
from storage import digests, job_records, runs
from storage.state import State

TRY_EVERY = timedelta(hours=1)
LEFT_TO_THE_SCHEDULER = timedelta(seconds=5)


def is_owed(settings: Settings, state: State, job: OverdueJob, now: datetime) -> bool:
    today = settings.local_date(now)
    just_before_today = start_of(today, settings.timezone) - timedelta(seconds=1)
    due_at = next(times_after(job.schedule, just_before_today, settings.timezone), None)
    if due_at is None or now < due_at + LEFT_TO_THE_SCHEDULER:
        return False
    if runs.last(state, job.id) is None or digests.last_day(state, job.id) == today:
        return False
    record = job_records.get(state, job.id)
    tries = runs.since(state, job.id, due_at)
    if record.is_paused(due_at) or (tries and now - tries[-1].at < TRY_EVERY):
        return False
    return Timetable(settings, job).is_on_duty(now)
