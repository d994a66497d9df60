"""Re-reads a backlog so that answers are fresh. This posts nothing and is not a run."""

from datetime import datetime

from bot.delivery.workspace import Workspace
from bot.runs.directory import refresh_directory
from jobs.errors import Failure, describe
from jobs.notes import Notes
from jobs.overdue.reading import read_backlog
from jobs.overdue.snapshot import doubt_sudden_emptiness, store_backlog
from jobs.settings.jobs import OverdueJob
from jobs.settings.root import Settings
from jobs.timetable import Timetable
from storage import job_records
from storage.files import open_state
from storage.locks import run_lock


def refresh_if_due(
    settings: Settings, workspace: Workspace, job: OverdueJob, now: datetime
) -> None:
    with open_state(settings.state) as state:
        record = job_records.get(state, job.id)
        if (
            job.refresh is None
            or record.is_paused(now)
            or (record.refreshed_at and now - record.refreshed_at < job.refresh)
            or not Timetable(settings, job).is_on_duty(now)
            or run_lock(settings.state, job.id).is_taken()
        ):
            return
        # Noted first, so that a read that fails is not tried again at once.
        job_records.update(state, job.id, refreshed_at=now)
        try:
            backlog = read_backlog(settings, job, now, Notes())
            doubt_sudden_emptiness(state, job, backlog)
            store_backlog(state, job, backlog)
            refresh_directory(settings, workspace, state, Notes())
        except Failure as failure:
            job_records.update(state, job.id, refresh_error=describe(failure))
            raise
