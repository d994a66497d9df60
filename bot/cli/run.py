"""`duebell run`"""

from dataclasses import replace

from bot.cli.arguments import past_time_option, time_option
from bot.cli.progress_bars import progress_bars
from bot.kinds.table import views_of
from bot.runs.alarms import log_run, run_with_alarms
from bot.runs.run import RunResult, run_job
from bot.runs.scratch import scratch_state
from bot.slack.client import Slack
from bot.slack.in_memory import InMemorySlack
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.times import wall_clock
from jobs.runtime.waiting import stopping_on_signals
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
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
    now = past_time_option(job.zone, "--at", at) if at else None
    slack = Slack(settings)
    with stopping_on_signals(exit_code=1), progress_bars():
        return run_with_alarms(settings, slack, job, now)


def _dry_run(settings: Settings, job: Job, at: str | None) -> RunResult:
    from bot.cli.terminal import Terminal, console, print_warnings  # a run from cron draws nothing

    now, started = time_option(job.zone, "--at", at) if at else None, wall_clock()
    in_memory = InMemorySlack()
    with scratch_state(settings, copy=True) as scratch, progress_bars():
        result = run_job(scratch, in_memory, job, now, may_go_back=True)
        with open_state(scratch.state) as state:
            context = JobContext(scratch, state.of(job.id), job, now or started)
            unpinged, notes = context.record().unpinged, views_of(context).dry_run_notes(result.run)
    terminal = Terminal(console())
    terminal.posts(in_memory.posts)
    counts = {what: count for what, count in result.run.counts.items() if what != "sent"}
    if counts:
        terminal.counts("Verdicts", counts)
    if unpinged:
        terminal.say(f"Not pinged: {some_of(f'{who} ({why})' for who, why in unpinged.items())}")
    for note in notes:
        terminal.say(note)
    timetable, moment = job.timetable(), now or started
    if not timetable.is_on_duty(moment):
        on_duty = next(timetable.runs_after(moment), timetable.next_business_morning(moment))
        terminal.say(
            f"The job is off duty at that time. Try: duebell run {job.name} --dry-run "
            f"--at {on_duty.astimezone(job.zone):%Y-%m-%dT%H:%M}"
        )
    terminal.say(f"Dry run: {counted(len(in_memory.posts), 'message')} would be sent.")
    print_warnings(context.report)
    log_run(job, replace(result.run, counts=counts), wall_clock() - started, "dry run")
    return result
