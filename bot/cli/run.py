"""`duebell run`"""

from dataclasses import replace

from bot.cli.arguments import past_time_option, time_option
from bot.cli.progress_bars import progress_bars
from bot.runs.alarms import log_run, run_with_alarms
from bot.runs.result import RunResult
from bot.runs.run import run_job
from bot.runs.scratch import scratch_state
from bot.service.signals import stopping_on_signals
from bot.slack.client import Slack
from bot.slack.in_memory import InMemorySlack
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.job import Job
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime import waiting
from jobs.runtime.times import show_duration, wall_clock
from jobs.runtime.wording import counted, some_of
from jobs.settings.root import Settings
from storage import job_records
from storage.files import open_state
from storage.runs import Outcome


def run_once(settings: Settings, name: str, at: str | None, *, dry_run: bool) -> int:
    job = settings.job(name)
    try:
        result = _dry_run(settings, job, at) if dry_run else _run(settings, job, at)
    except waiting.Stopped:
        return 1
    if result.run.outcome in (Outcome.OK, Outcome.SKIPPED):
        return 0
    return 2 if result.is_settings_error else 1


def _run(settings: Settings, job: Job, at: str | None) -> RunResult:
    now = past_time_option(settings, "--at", at) if at else None
    slack = Slack(settings)
    with stopping_on_signals(exit_code=1), progress_bars():
        return run_with_alarms(settings, slack, job, now)


def _dry_run(settings: Settings, job: Job, at: str | None) -> RunResult:
    from bot.cli.terminal import Terminal, console, print_doubts  # a run from cron draws nothing

    now, started = time_option(settings, "--at", at) if at else None, wall_clock()
    in_memory = InMemorySlack()
    with scratch_state(settings, copy=True) as scratch, progress_bars():
        result = run_job(scratch, in_memory, job, now, may_go_back=True)
        with open_state(scratch.state) as state:
            unpinged = job_records.get(state.of(job.id)).unpinged
    terminal = Terminal(console())
    terminal.posts(in_memory.posts)
    counts = {what: count for what, count in result.run.counts.items() if what != "sent"}
    if counts:
        terminal.counts("Verdicts", counts)
    if unpinged:
        terminal.say(f"Not pinged: {some_of(f'{who} ({why})' for who, why in unpinged.items())}")
    if isinstance(job, DeadlinesJob) and (left := counts.get("left_to_digest")):
        terminal.say(
            f"Left to the digest: {counted(left, 'ticket')} that reached a stage more than "
            f"{show_duration(job.lookback)} (its lookback) before the job's first run."
        )
    timetable, moment = job.timetable(), now or started
    if not timetable.is_on_duty(moment):
        on_duty = next(timetable.runs_after(moment), timetable.next_business_morning(moment))
        terminal.say(
            f"The job is off duty at that time. Try: duebell run {job.name} --dry-run "
            f"--at {on_duty.astimezone(settings.timezone):%Y-%m-%dT%H:%M}"
        )
    terminal.say(f"Dry run: {counted(len(in_memory.posts), 'message')} would be sent.")
    backlog_job = job.overdue_job() if isinstance(job, DeadlinesJob) else job
    if isinstance(backlog_job, OverdueJob) and result.run.outcome == Outcome.OK:
        print_doubts(backlog_job, ())
    log_run(job, replace(result.run, counts=counts), wall_clock() - started, "dry run")
    return result
