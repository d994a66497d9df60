"""Runs each job on its schedule, and the upkeep between runs."""

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from bot.runs.alarms import log_run, run_with_alarms
from bot.runs.logs import log
from bot.runs.run import keep_up, send_waiting
from bot.service.ticker import Ticker
from bot.slack.api import SlackApi
from jobs.calendar import schedule
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage.runs import Outcome

Task = Callable[[Job], bool]  # returns False if it failed
UPKEEP_SECONDS = 5
RETRY_SECONDS = 30
THREADS_A_JOB = 8


class Scheduler:
    def __init__(self, settings: Settings, slack: SlackApi) -> None:
        self._settings = settings
        self._slack = slack
        self._retry_at: dict[tuple[Task, str], float] = {}
        self._ticker = Ticker(THREADS_A_JOB * len(settings.jobs) + 1)

    def start(self) -> None:
        for job in self._settings.jobs.values():
            run = partial(self._attempt, self._run, job)
            self._ticker.on_schedule(partial(self._next_run, job), run)
            for upkeep in (self._send_waiting, self._keep_up):
                self._ticker.every(UPKEEP_SECONDS, partial(self._unless_just_failed, upkeep, job))
        self._ticker.start()

    def stop(self) -> None:
        self._ticker.stop()

    def is_alive(self) -> bool:
        return self._ticker.is_alive()

    def start_run(self, job: Job) -> None:
        if waiting.stop_requested.is_set():
            raise waiting.Stopped
        self._ticker.at_once(partial(self._attempt, self._run, job))

    def send_waiting(self, job: Job) -> None:
        self._ticker.at_once(partial(self._attempt, self._send_waiting, job))

    def _next_run(self, job: Job, after: datetime) -> datetime | None:
        return next(schedule.times_after(job.schedule, after, job.zone), None)

    def _unless_just_failed(self, task: Task, job: Job) -> None:
        if time.monotonic() >= self._retry_at.get((task, job.id), 0):
            self._attempt(task, job)

    def _attempt(self, task: Task, job: Job) -> None:
        try:
            if task(job):
                return
        except waiting.Stopped:
            return
        except Exception as error:
            log.error(f"{job.name}: {describe(error)}")
        self._retry_at[task, job.id] = time.monotonic() + RETRY_SECONDS

    def _run(self, job: Job) -> bool:
        return (
            run_with_alarms(self._settings, self._slack, job, is_served=True).run.outcome
            != Outcome.FAILED
        )

    def _send_waiting(self, job: Job) -> bool:
        started = time.monotonic()
        if (result := send_waiting(self._settings, self._slack, job, wall_clock())) is None:
            return True
        log_run(job, result.run, timedelta(seconds=time.monotonic() - started), "delivery")
        return result.run.outcome != Outcome.FAILED

    def _keep_up(self, job: Job) -> bool:
        is_run_owed = keep_up(self._settings, self._slack, job, wall_clock())
        return self._run(job) if is_run_owed else True
