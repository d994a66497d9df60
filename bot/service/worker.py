"""What `serve` does for one job: its runs, and the delivery and the upkeep between them."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from bot.runs.alarms import log_run, run_with_alarms
from bot.runs.logs import log
from bot.runs.run import keep_up, missed_run, send_waiting
from bot.slack.api import SlackApi
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage.locks import run_lock, wants_to_work
from storage.runs import Outcome
from storage.state import StateError

RETRY_SECONDS = 30
LONGEST_REST_SECONDS = 300
# After such a gap the stored facts are too old to escalate on, so a slow source gets longer.
DOWNTIME = timedelta(minutes=10)
TIMES_AS_PATIENT = 10


@dataclass(frozen=True)
class Pace:
    upkeep_seconds: float = 5
    read_first_seconds: float = 30  # how long what falls due waits for a run's read


class Worker:
    """Serves a job for as long as the settings stay as they are. Its times are monotonic."""

    def __init__(
        self, settings: Settings, slack: SlackApi, job: Job, pace: Pace, *, is_edited: bool
    ) -> None:
        """Make one. With `is_edited`, its settings replace those that judged what is stored."""
        self.job, self._settings, self._slack = job, settings, slack
        self._pace, self._is_edited = pace, is_edited
        self._patience = pace.read_first_seconds
        self._read_awaited_since: float | None = None
        self._retry_at: dict[object, float] = {}
        self._owed_run_at = self._rest = 0.0
        with suppress(StateError):  # its work reports that
            missed = missed_run(settings, job, wall_clock())
            if missed and wall_clock() - missed > DOWNTIME:
                self._patience *= TIMES_AS_PATIENT

    def run(self) -> None:
        waiting.check()
        run_with_alarms(self._settings, self._slack, self.job, is_served=True)

    def unless_just_failed(self, task: Callable[[], bool]) -> None:
        """Do a task, unless it has lately raised or returned False."""
        waiting.check()
        if time.monotonic() < self._retry_at.get(task, 0):
            return
        has_worked = False
        try:
            has_worked = task()
        finally:
            self._retry_at[task] = 0 if has_worked else time.monotonic() + RETRY_SECONDS

    def send_waiting(self) -> bool:
        """Send what waits or falls due, and return False if that failed."""
        started = time.monotonic()
        if self._awaits_a_read():
            return True
        if (result := send_waiting(self._settings, self._slack, self.job, wall_clock())) is None:
            return True
        log_run(self.job, result.run, timedelta(seconds=time.monotonic() - started), "delivery")
        return result.run.outcome != Outcome.FAILED

    def _awaits_a_read(self) -> bool:
        """Whether to hold back a little for a run, which may find that nobody needs a ping."""
        path, now = self._settings.state, time.monotonic()
        # In this order, since a run takes its lock before it is on record.
        is_missed = missed_run(self._settings, self.job, wall_clock())
        if not (is_missed or run_lock(path, self.job.id).is_taken()):
            self._read_awaited_since, self._patience = None, self._pace.read_first_seconds
            return False
        # The time counts from the start of the read: before that, a run may search Slack for long.
        since = self._read_awaited_since
        if since is None or wants_to_work(path, self.job.id):
            since = self._read_awaited_since = now
        return now - since < self._patience

    def keep_up(self) -> bool:
        """Make the run that was missed or is owed, if any, and otherwise do the kind's upkeep."""
        settings, job, now = self._settings, self.job, wall_clock()
        if run_lock(settings.state, job.id).is_taken():
            return True
        missed = missed_run(settings, job, now)
        if missed and now - missed < timedelta(seconds=Pace.upkeep_seconds):
            return True  # the schedule is starting it
        is_outdated, self._is_edited = self._is_edited, False
        if not (missed or keep_up(settings, self._slack, job, now, is_outdated=is_outdated)):
            self._rest = self._owed_run_at = 0
        elif time.monotonic() >= self._owed_run_at:
            if missed:
                log.info(f"{job.name}: its last scheduled run is not on record, so it runs now")
            # The rest doubles for as long as the runs do not settle the debt.
            self._rest = min(2 * (self._rest or self._pace.upkeep_seconds), LONGEST_REST_SECONDS)
            self.run()
            self._owed_run_at = time.monotonic() + self._rest
        return True
