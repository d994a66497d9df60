"""The pipeline. Scheduled runs, `run`, dry runs, replays and the demo all go through here."""

import time
from datetime import datetime

from bot.delivery import identity
from bot.delivery.courier import Courier
from bot.delivery.workspace import Workspace
from bot.runs.case_alerts import ReadActivities, queue_case_alerts
from bot.runs.digest import queue_digest
from bot.runs.directory import refresh_directory
from bot.runs.ending import Ending, Skip, Tally
from jobs import shutdown
from jobs.cases.reading import read_activities
from jobs.notes import Notes
from jobs.settings.jobs import CasesJob, Job
from jobs.settings.root import Settings
from jobs.times import show_time, wall_clock
from jobs.timetable import Timetable
from storage import job_records, outbox, runs
from storage.files import open_state
from storage.locks import Lock, run_lock, work_lock
from storage.outbox import Priority
from storage.pruning import prune
from storage.runs import Outcome, Run
from storage.state import State

# Whoever asks whether a lock is taken holds it for an instant.
LOCK_PATIENCE_SECONDS = 0.25


def run_job(
    settings: Settings,
    workspace: Workspace,
    job: Job,
    at: datetime | None = None,
    *,
    may_go_back: bool = False,
    read: ReadActivities = read_activities,
) -> Ending:
    now, notes = at or wall_clock(), Notes()
    with (
        open_state(settings.state) as state,
        run_lock(settings.state, job.id) as running,
        work_lock(settings.state, job.id) as working,
    ):
        if not wait_for(running, LOCK_PATIENCE_SECONDS):
            run = Run(now, Outcome.SKIPPED, "another run of this job is in progress")
            return Ending(run, was_locked_out=True)
        wait_for(working)
        runs.bury_the_dead(state, job.id)
        runs.begin(state, job.id, now)
        courier, tally = Courier(settings, workspace, state, job, now, notes), Tally(now, notes)

        with tally.catching():
            if at and not may_go_back and runs.any_after(state, job.id, at):
                raise Skip("--at is before the job's last run")
            _prepare(settings, state, job, now)
            _skip_if_off_duty(settings, state, job, now)
            courier.look()
            # What an earlier run queued does not wait for a source to come back.
            with tally.catching():
                refresh_directory(settings, workspace, state, notes)
                if isinstance(job, CasesJob):
                    queue_case_alerts(settings, state, job, now, notes, read)
                else:
                    queue_digest(settings, state, job, now, notes)
            courier.deliver([Priority.SCHEDULED])
            running.release()
            courier.deliver(list(Priority), give_way=run_lock(settings.state, job.id).is_taken)

        ending = tally.ending(courier.problems())
        runs.finish(state, job.id, ending.run)
        return ending


def send_waiting(
    settings: Settings, workspace: Workspace, job: Job, now: datetime
) -> Ending | None:
    """Deliver what is in the outbox between runs. This is not one of the job's runs."""
    notes = Notes()
    with open_state(settings.state) as state, work_lock(settings.state, job.id) as working:
        is_paused = job_records.get(state, job.id).is_paused(now)
        priorities = [Priority.REQUESTED] if is_paused else list(Priority)
        if not outbox.pending_keys(state, job.id, priorities) or not working.take():
            return None
        runs.bury_the_dead(state, job.id)
        courier, tally = Courier(settings, workspace, state, job, now, notes), Tally(now, notes)
        with tally.catching():
            identity.register(settings, state, job)
            courier.look()
            courier.deliver(priorities, give_way=run_lock(settings.state, job.id).is_taken)
        return tally.ending(courier.problems())


def wait_for(lock: Lock, seconds: float = float("inf")) -> bool:
    deadline = time.monotonic() + seconds
    while not lock.take():
        if time.monotonic() > deadline:
            return False
        shutdown.sleep(0.02)
    return True


def _prepare(settings: Settings, state: State, job: Job, now: datetime) -> None:
    identity.register(settings, state, job)
    # Set before anything can fail, so that a first run that fails or skips loses nothing.
    if isinstance(job, CasesJob) and job_records.get(state, job.id).floor is None:
        job_records.update(state, job.id, floor=now - job.lookback)
    outbox.expire(state, job.id, now)
    prune(state, job.id, now - settings.retention_of(job))


def _skip_if_off_duty(settings: Settings, state: State, job: Job, now: datetime) -> None:
    if until := job_records.get(state, job.id).pause_end(now):
        raise Skip(f"paused until {show_time(until, settings.timezone)}")
    if reason := Timetable(settings, job).why_off_duty(now):
        raise Skip(reason)
