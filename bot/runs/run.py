"""The pipeline. Scheduled runs, `run`, dry runs, replays and the demo all go through here."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, takewhile

from bot.delivery import identity
from bot.delivery.sender import Sender
from bot.kinds.runs import Runs
from bot.kinds.table import runs_of
from bot.runs import host_clock
from bot.runs.rotas import renewing_rotas
from bot.slack.api import SlackApi
from bot.slack.directory import refresh_directory
from jobs.calendar.schedule import times_after
from jobs.kinds.job import AlertJob, Job
from jobs.runtime import waiting
from jobs.runtime.errors import Failure, SettingsError, describe, redact
from jobs.runtime.report import RunReport
from jobs.runtime.times import show_time, wall_clock
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from storage import job_records, members, outbox, runs
from storage.files import open_state
from storage.locks import PATIENCE_SECONDS, Lock, read_lock, run_lock, wants_to_work, work_lock
from storage.outbox import Priority
from storage.pruning import prune
from storage.runs import Outcome, Run

# A state that has no run on record may be a wiped one, which has missed any run of this last span.
UNRECORDED = timedelta(days=7)
# A run that died is made up only after this long, in case it was the run that killed the process.
AFTER_A_DEATH = timedelta(minutes=5)
# Under `serve`, edits are made in spells, so that escalations and snoozes are seen to in between.
EDITING_SECONDS = 30


@dataclass(frozen=True)
class RunResult:
    run: Run
    is_settings_error: bool = False
    was_locked_out: bool = False


class RunSkipped(Exception):
    """Ends a run that has no work to do. Its text is the reason."""


class RunRecorder:
    """Works out how a run ended, from whatever went wrong in it."""

    def __init__(self, now: datetime, report: RunReport) -> None:
        self._now = now
        self._report = report
        self._outcome = Outcome.OK
        self._detail: str | None = None
        self._errors: list[Exception] = []

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note what ends the block early, and go on after it."""
        try:
            yield
        except RunSkipped as skip:
            self._outcome, self._detail = Outcome.SKIPPED, str(skip)
        except waiting.Stopped:
            self._outcome = Outcome.INTERRUPTED
            self._detail = "stopped by a signal; the rest goes out next time"
        except Exception as error:
            self._errors.append(error)

    def result(self, delivery_problems: list[str]) -> RunResult:
        outcome, detail = self._outcome, self._detail
        if problems := [*map(describe, self._errors), *delivery_problems]:
            outcome, detail = Outcome.FAILED, redact("; ".join(dict.fromkeys(problems)))
        run = Run(self._now, outcome, detail, dict(self._report.counts), self._report.warnings)
        return RunResult(run, any(isinstance(error, SettingsError) for error in self._errors))


def run_job(
    settings: Settings,
    slack: SlackApi,
    job: Job,
    at: datetime | None = None,
    *,
    may_go_back: bool = False,
    is_served: bool = False,
    make_kind: Callable[[JobContext[Job]], Runs[Job]] = runs_of,
) -> RunResult:
    """Make one run, as of `at` or of now. Raises only where the state cannot be used.

    A run that `is_served` leaves a long list of edits to `send_waiting`.
    """
    now, started = at or wall_clock(), time.monotonic()
    with (
        open_state(settings.state) as state,
        ExitStack() as beside,  # it ends after the locks are freed
        run_lock(settings.state, job.id) as running,
        work_lock(settings.state, job.id) as working,
    ):
        if not running.take(PATIENCE_SECONDS):
            run = Run(now, Outcome.SKIPPED, "another run of this job is in progress")
            return RunResult(run, was_locked_out=True)
        wait_for(working)
        context = JobContext(settings, state.of(job.id), job, now, started=started)
        kind, recorder = make_kind(context), RunRecorder(now, context.report)
        sender = Sender(context, slack, kind.recovery)
        runs.mark_interrupted(context.state)
        runs.begin(context.state, now)

        with recorder.catching():
            host_clock.mend_state(context, slack)
            if at and not may_go_back and runs.any_after(context.state, at):
                raise RunSkipped("--at is before the job's last run")
            if not (context.record().is_paused(now) or job.timetable().is_on_duty(now)):
                identity.register(context)
                with _letting_others_work(context, working):
                    kind.review_hours()
            if reason := _why_skip(context):
                identity.register(context)
                kind.prepare()
                raise RunSkipped(reason)
            wait_for_feeds = beside.enter_context(renewing_rotas(context, is_served=is_served))
            if _begin(kind, sender, slack):
                _forget_the_old(context)
            elif kind.judges_by_the_clock:
                raise Failure(
                    "nothing is judged until Slack answers and confirms this host's clock"
                )
            # What is queued, and what falls due, does not wait for a source to come back.
            with recorder.catching():
                with _letting_others_work(context, working), ExitStack() as afterwards:
                    afterwards.callback(wait_for_feeds)  # escalations follow a failed read too
                    refresh_directory(settings, slack, state, context.report, timedelta.max)
                    kind.read()
                kind.plan(sender.reconciler)
            if context.record().must_reconcile:  # the plan met another state's posts
                raise Failure("nothing is sent until every destination has been searched")
            _follow_up(kind, slack)
            sender.deliver([Priority.SCHEDULED])
            running.release()
            _deliver_the_rest(kind, sender, slack, list(Priority), is_served=is_served)

        result = recorder.result(sender.setbacks.problems())
        runs.finish(context.state, result.run)
        running.release()
        working.release()
        if result.run.outcome != Outcome.SKIPPED and not sender.setbacks.is_slack_down:
            _renew_directory(context, slack, result.run)
        return result


@contextmanager
def _letting_others_work(context: JobContext[Job], working: Lock) -> Iterator[None]:
    """Give up the work lock, so that a source that hangs holds up no message and no escalation."""
    try:
        with read_lock(context.state.path, context.id) as reading:
            wait_for(reading)
            working.release()
            yield
    finally:
        with waiting.uninterrupted():  # whoever has the lock gives way, or stops too
            wait_for(working)
        outbox.mark_sending_uncertain(context.state, wall_clock())  # or has died


def _renew_directory(context: JobContext[Job], slack: SlackApi, run: Run) -> None:
    """Renew the member list once the run is over, since a large one takes minutes."""
    report = RunReport()
    if members.read_at(context.state):
        with suppress(waiting.Stopped):
            refresh_directory(context.settings, slack, context.state, report)
    if report.warnings:
        run.warnings.extend(report.warnings)
        runs.note_warnings(context.state, run)


def send_waiting(settings: Settings, slack: SlackApi, job: Job, now: datetime) -> RunResult | None:
    """Between runs, send what waits or falls due. Returns None where there is nothing to do."""
    with open_state(settings.state) as state, work_lock(settings.state, job.id) as working:
        context = JobContext(settings, state.of(job.id), job, now)
        kind, recorder = runs_of(context), RunRecorder(now, context.report)
        priorities = [Priority.REQUESTED] if context.record().is_paused(now) else list(Priority)
        has_work = outbox.pending_keys(context.state, priorities) or kind.has_follow_ups()
        if not (has_work and working.take()):
            return None
        if not run_lock(settings.state, job.id).is_taken():
            runs.mark_interrupted(context.state)
        sender = Sender(context, slack, kind.recovery)
        with recorder.catching():
            host_clock.mend_state(context, slack)
            _begin(kind, sender, slack)
            _follow_up(kind, slack)
            _deliver_the_rest(kind, sender, slack, priorities, is_served=True)
        return recorder.result(sender.setbacks.problems())


def keep_up(
    settings: Settings, slack: SlackApi, job: Job, now: datetime, *, is_outdated: bool = False
) -> bool:
    """Between runs, renew what commands answer from, or return True if a run is owed instead."""
    with open_state(settings.state) as state:
        kind = runs_of(JobContext(settings, state.of(job.id), job, now))
        host_clock.mend_state(kind.context, slack)
        if is_outdated:
            job_records.make_refresh_due(kind.state)
        if not (is_owed := kind.is_run_owed() and not _why_skip(kind.context)):
            kind.refresh(slack)
        return is_owed


def missed_run(settings: Settings, job: Job, now: datetime) -> datetime | None:
    """The first scheduled time that no run has followed, if a run now would make up for it."""
    if not isinstance(job, AlertJob):
        return None
    with open_state(settings.state) as state:
        context = JobContext(settings, state.of(job.id), job, now)
        last = runs.last_tried(context.state, now - AFTER_A_DEATH)
        times = times_after(job.schedule, last.at if last else now - UNRECORDED, job.zone)
        if (first := next(times, None)) is None or first > now or _why_skip(context):
            return None
        if context.record().at_all_hours:
            return first
    passed = takewhile(lambda at: at <= now, chain([first], times))
    return next(filter(job.timetable().is_on_duty, passed), None)


def wait_for(lock: Lock) -> None:
    """Take the lock as soon as it is free. Raises Stopped if the process stops first."""
    while not lock.take():
        waiting.sleep(0.02)


def _begin(kind: Runs[Job], sender: Sender, slack: SlackApi) -> bool:
    """Get the state level with Slack. Returns whether Slack has confirmed the host's clock."""
    is_on_time = host_clock.is_right(kind.context, slack)
    identity.register(kind.context)
    kind.prepare()
    sender.reconcile()
    return is_on_time or host_clock.is_right(kind.context, slack)


def _follow_up(kind: Runs[Job], slack: SlackApi) -> None:
    """Queue what has fallen due, once Slack has confirmed the clock that says so."""
    if host_clock.is_right(kind.context, slack):
        kind.follow_up()


def _deliver_the_rest(
    kind: Runs[Job],
    sender: Sender,
    slack: SlackApi,
    priorities: list[Priority],
    *,
    is_served: bool,
) -> None:
    """Post and then edit, until a run wants the work lock."""
    give_way = partial(wants_to_work, kind.settings.state, kind.job.id)
    sender.deliver(priorities, give_way)
    if sender.setbacks.is_slack_down:
        return
    until = time.monotonic() + (EDITING_SECONDS if is_served else float("inf"))
    edit = partial(kind.edit, slack, lambda: give_way() or time.monotonic() > until)
    problems = edit()
    # A new post may be due a step, and an edit may have shown a ping that another state owed, or
    # been refused for good.
    _follow_up(kind, slack)
    sender.deliver(priorities, give_way)
    for problem in problems or ([] if sender.setbacks.is_slack_down else edit()):
        sender.setbacks.note(problem)


def _forget_the_old(context: JobContext[Job]) -> None:
    state, job = context.state, context.job
    outbox.expire(state, context.now)
    cutoff = context.now - context.settings.retention_of(job)
    prune(state, cutoff, follows_for_good=job.follows_for is None)


def _why_skip(context: JobContext[Job]) -> str | None:
    if until := context.record().pause_end(context.now):
        return f"paused until {show_time(until, context.job.zone)}"
    if context.record().at_all_hours:
        return None
    return context.job.timetable().why_off_duty(context.now)
