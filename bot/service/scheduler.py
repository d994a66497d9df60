"""Runs each job on its schedule, and the upkeep between runs, with APScheduler."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from uuid import uuid4

from apscheduler import events
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from bot.runs.alarms import log_run, run_with_alarms
from bot.runs.logs import log
from bot.runs.rotas import renew_rota
from bot.runs.run import keep_up, missed_run, send_waiting
from bot.slack.api import SlackApi
from bot.slack.client import silent
from jobs.calendar.schedule import OFF, times_after
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import show_time, wall_clock
from jobs.settings.root import Settings
from storage.locks import run_lock, wants_to_work
from storage.runs import Outcome
from storage.state import StateError

Task = Callable[[Settings, SlackApi, Job], bool]  # returns False if it failed
UPKEEP_SECONDS = 5
RETRY_SECONDS = 30
READ_FIRST_SECONDS = 30
LONGEST_REST_SECONDS = 300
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


@dataclass
class _Pace:
    """When a job's upkeep may act again, on the monotonic clock."""

    retry_at: dict[Task, float] = field(default_factory=dict)
    read_awaited_since: float | None = None
    owed_run_at: float = 0
    rest: float = 0  # between two owed runs. It doubles for as long as they do not settle the debt


class Scheduler:
    def __init__(
        self, upkeep_seconds: float = UPKEEP_SECONDS, read_first_seconds: float = READ_FIRST_SECONDS
    ) -> None:
        self._upkeep, self._read_first_seconds = _Every(upkeep_seconds), read_first_seconds
        self._paces: dict[str, _Pace] = defaultdict(_Pace)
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
        self._scheduler.add_job(self._note_alive, self._upkeep)
        self._planned: dict[str, BaseTrigger] = {}  # by the ID that APScheduler knows it by

    def use(self, settings: Settings, slack: SlackApi) -> None:
        """Schedule the work of these settings and no other. Work that has begun keeps its own."""
        self._current = settings, slack
        wanted: dict[str, tuple[Callable[[], None], BaseTrigger]] = {}
        for name, job in settings.jobs.items():
            for task in (self._send_waiting, self._keep_up):
                upkeep = partial(self._unless_just_failed, task, name)
                wanted[f"{name} {task.__name__}"] = upkeep, self._upkeep
            if job.schedule != OFF:
                run = partial(self._attempt, self._run, name)
                wanted[f"{name} run"] = run, _Cron(job.schedule, job.zone)
        for name in settings.rotas:
            wanted[f"rotas.{name} read"] = partial(self._renew_rota, name), self._upkeep
        for key, trigger in list(self._planned.items()):
            if key not in wanted or wanted[key][1] != trigger:
                self._scheduler.remove_job(key)
                del self._planned[key]
        for key in wanted.keys() - self._planned.keys():
            work, trigger = wanted[key]
            if isinstance(trigger, _Cron):
                self._scheduler.add_job(work, trigger, id=key, max_instances=OVERLAPPING_RUNS)
            else:
                self._scheduler.add_job(work, trigger, id=key, next_run_time=wall_clock())
            self._planned[key] = trigger

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        """Start no more work, and wait for what has begun."""
        self._scheduler.shutdown()

    def is_alive(self) -> bool:
        return time.monotonic() - self._alive_at < SILENT_AT_MOST_SECONDS

    def follow_the_clock(self) -> None:
        """Plan anew where the host's clock was set, which APScheduler does not notice by itself."""
        for each in self._scheduler.get_jobs():
            if isinstance(each.trigger, _Cron | _Every):
                planned = each.next_run_time  # before the time, or a run that just began repeats
                due = each.trigger.get_next_fire_time(None, wall_clock())
                if due and due < planned:
                    each.modify(next_run_time=due)
        self._scheduler.wakeup()

    def start_run(self, job: Job) -> None:
        """Run the job now, on another thread. Raises Stopped if the process is stopping."""
        if waiting.stop_requested.is_set():
            raise waiting.Stopped
        self._at_once(self._run, job)

    def send_waiting(self, job: Job) -> None:
        self._at_once(self._send_waiting, job)

    def _at_once(self, task: Task, job: Job) -> None:
        key = f"{job.name} {uuid4()}"
        self._scheduler.add_job(self._attempt, args=(task, job.name), id=key)

    def _renew_rota(self, name: str) -> None:
        settings, _ = self._current
        if name in settings.rotas and not waiting.stop_requested.is_set():
            with suppress(StateError):  # each job reports that
                renew_rota(settings, name, wall_clock())

    def _note_alive(self) -> None:
        self._alive_at = time.monotonic()

    def _log_error(self, event: events.JobExecutionEvent) -> None:
        if not isinstance(event.exception, waiting.Stopped):
            log.error(f"{event.job_id.split()[0]}: {describe(event.exception)}")

    def _log_missed(self, event: events.JobSubmissionEvent) -> None:
        if not isinstance(cron := self._planned.get(event.job_id), _Cron):
            return
        name, due = event.job_id.split()[0], event.scheduled_run_times[0]
        run = f"{name}: the run of {show_time(due, cron.zone)}"
        if event.code == events.EVENT_JOB_MAX_INSTANCES:
            log.warning(f"{run} is left out, since {OVERLAPPING_RUNS} earlier ones have not ended")
        elif wall_clock() - due > LATE:
            log.warning(f"{run} starts late, since this host slept or its clock was set")

    def _unless_just_failed(self, task: Task, name: str) -> None:
        if time.monotonic() >= self._paces[name].retry_at.get(task, 0):
            self._attempt(task, name)

    def _attempt(self, task: Task, name: str) -> None:
        waiting.check()
        (settings, slack), has_worked = self._current, False
        try:
            has_worked = name not in settings.jobs or task(settings, slack, settings.jobs[name])
        finally:
            if not has_worked:
                self._paces[name].retry_at[task] = time.monotonic() + RETRY_SECONDS

    def _run(self, settings: Settings, slack: SlackApi, job: Job) -> bool:
        return run_with_alarms(settings, slack, job, is_served=True).run.outcome != Outcome.FAILED

    def _send_waiting(self, settings: Settings, slack: SlackApi, job: Job) -> bool:
        started = time.monotonic()
        if self._awaits_a_read(settings, job):
            return True
        if (result := send_waiting(settings, slack, job, wall_clock())) is None:
            return True
        log_run(job, result.run, timedelta(seconds=time.monotonic() - started), "delivery")
        return result.run.outcome != Outcome.FAILED

    def _awaits_a_read(self, settings: Settings, job: Job) -> bool:
        """Whether to hold back a little for a run, which may find that nobody needs a ping."""
        pace, now = self._paces[job.name], time.monotonic()
        # In this order, since a run takes its lock before it is on record.
        is_missed = missed_run(settings, job, wall_clock())
        if not (is_missed or run_lock(settings.state, job.id).is_taken()):
            pace.read_awaited_since = None
            return False
        # The time counts from the start of the read: before that, a run may search Slack for long.
        if pace.read_awaited_since is None or wants_to_work(settings.state, job.id):
            pace.read_awaited_since = now
        return now - pace.read_awaited_since < self._read_first_seconds

    def _keep_up(self, settings: Settings, slack: SlackApi, job: Job) -> bool:
        """Make the run that was missed or is owed, if any, and otherwise do the kind's upkeep."""
        pace, now = self._paces[job.name], wall_clock()
        if run_lock(settings.state, job.id).is_taken():
            return True
        missed = missed_run(settings, job, now)
        if missed and now - missed < timedelta(seconds=UPKEEP_SECONDS):
            return True  # the schedule is starting it
        if not (missed or keep_up(settings, slack, job, now)):
            pace.rest = pace.owed_run_at = 0
        elif time.monotonic() >= pace.owed_run_at:
            if missed:
                since = show_time(missed, job.zone)
                log.info(f"{job.name}: the run of {since} is not on record, so it runs now")
            pace.rest = min(2 * (pace.rest or self._upkeep.seconds), LONGEST_REST_SECONDS)
            self._run(settings, slack, job)
            pace.owed_run_at = time.monotonic() + pace.rest
        return True
