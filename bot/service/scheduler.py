"""Runs each job on its schedule, and the upkeep between runs, with APScheduler."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import Any
from uuid import uuid4

from apscheduler import events
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from bot.runs.logs import log
from bot.runs.rotas import renew_rota
from bot.service.worker import Pace, Worker
from bot.slack.api import SlackApi
from bot.slack.client import silent
from jobs.calendar.schedule import OFF, times_after
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import show_time, wall_clock
from jobs.settings.root import Settings

SILENT_AT_MOST_SECONDS = 60
LATE = timedelta(minutes=1)
# Runs that overlap are started all the same, so that the run lock turns them away in the log.
OVERLAPPING_RUNS = 3
# A thread is made only when all others are busy. With so many, no job waits for another's.
THREADS = 10_000


@dataclass(frozen=True)
class _Cron(BaseTrigger):  # type: ignore[misc]
    """Gives the next time after now, so it fires once however many of its times have gone by."""

    schedule: str
    zone: tzinfo

    def get_next_fire_time(self, _previous: datetime | None, now: datetime) -> datetime | None:
        return next(times_after(self.schedule, now, self.zone), None)


@dataclass(frozen=True)
class _Every(BaseTrigger):  # type: ignore[misc]
    """An interval from now. APScheduler's own would walk through each time that was missed."""

    seconds: float

    def get_next_fire_time(self, _previous: datetime | None, now: datetime) -> datetime:
        return now + timedelta(seconds=self.seconds)


class Scheduler:
    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._workers: dict[str, Worker] = {}
        self._alive_at = time.monotonic()
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            logger=silent,
            executors={"default": ThreadPoolExecutor(THREADS)},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._scheduler.add_listener(self._log_error, events.EVENT_JOB_ERROR)
        started_or_not = events.EVENT_JOB_SUBMITTED | events.EVENT_JOB_MAX_INSTANCES
        self._scheduler.add_listener(self._log_missed, started_or_not)

    def use(self, settings: Settings, slack: SlackApi) -> None:
        """Schedule the work of these settings and no other. Work that has begun keeps its own."""
        self._workers = {
            name: Worker(settings, slack, job, self._pace, is_edited=name in self._workers)
            for name, job in settings.jobs.items()
        }
        for each in self._repeating():
            each.remove()
        # APScheduler counts what is running by these IDs, so the count outlives a change.
        add = self._scheduler.add_job
        upkeep = partial(add, trigger=_Every(self._pace.upkeep_seconds), next_run_time=wall_clock())
        upkeep(self._note_alive, id="alive")
        for name in settings.rotas:
            upkeep(partial(renew_rota, settings, name), id=f"rotas.{name} read")
        for name, worker in self._workers.items():
            upkeep(partial(worker.unless_just_failed, worker.send_waiting), id=f"{name} send")
            upkeep(partial(worker.unless_just_failed, worker.keep_up), id=f"{name} upkeep")
            if worker.job.schedule != OFF:
                cron = _Cron(worker.job.schedule, worker.job.zone)
                add(worker.run, cron, id=f"{name} run", max_instances=OVERLAPPING_RUNS)

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        """Start no more work, and wait for what has begun."""
        self._scheduler.shutdown()

    def is_alive(self) -> bool:
        return time.monotonic() - self._alive_at < SILENT_AT_MOST_SECONDS

    def follow_the_clock(self) -> None:
        """Plan anew where the host's clock was set, which APScheduler does not notice by itself."""
        for each in self._repeating():
            planned = each.next_run_time  # before the time, or a run that just began repeats
            due = each.trigger.get_next_fire_time(None, wall_clock())
            if due and due < planned:
                each.modify(next_run_time=due)
        self._scheduler.wakeup()

    def start_run(self, job: Job) -> None:
        """Run the job now, on another thread. Raises Stopped if the process is stopping."""
        if waiting.stop_requested.is_set():
            raise waiting.Stopped
        self._at_once(Worker.run, job)

    def send_waiting(self, job: Job) -> None:
        self._at_once(Worker.send_waiting, job)

    def _at_once(self, task: Callable[[Worker], object], job: Job) -> None:
        if worker := self._workers.get(job.name):
            self._scheduler.add_job(task, args=[worker], id=f"{job.name} {uuid4()}")

    def _repeating(self) -> list[Any]:
        return [e for e in self._scheduler.get_jobs() if isinstance(e.trigger, _Cron | _Every)]

    def _note_alive(self) -> None:
        self._alive_at = time.monotonic()

    def _log_error(self, event: events.JobExecutionEvent) -> None:
        if not isinstance(event.exception, waiting.Stopped):
            log.error(f"{event.job_id.split()[0]}: {describe(event.exception)}")

    def _log_missed(self, event: events.JobSubmissionEvent) -> None:
        (name, _, task), due = event.job_id.partition(" "), event.scheduled_run_times[0]
        if task != "run" or not (worker := self._workers.get(name)):
            return
        run = f"{name}: the run of {show_time(due, worker.job.zone)}"
        if event.code == events.EVENT_JOB_MAX_INSTANCES:
            log.warning(f"{run} is left out, since {OVERLAPPING_RUNS} earlier ones have not ended")
        elif wall_clock() - due > LATE:
            log.warning(f"{run} starts late, since this host slept or its clock was set")
