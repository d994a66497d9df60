"""Runs a job that reads a log over history, as its schedule would have, on an empty state."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from bot.kinds.runs import Runs
from bot.kinds.table import runs_of
from bot.kinds.window import LogRow, WindowRuns
from bot.runs.run import run_job
from bot.runs.scratch import scratch_state
from bot.slack.in_memory import InMemorySlack
from jobs.calendar import schedule
from jobs.kinds.job import Job
from jobs.kinds.window import WindowJob
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.report import report_progress
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from storage import alerts, job_records, verdicts
from storage.files import open_state
from storage.runs import Outcome

MOST_RUNS = 10_000


@dataclass(frozen=True)
class Replay:
    by_type: Counter[str]
    by_person: Counter[str]
    by_day: Counter[str]
    verdicts: Counter[str]
    plain_window: timedelta
    missed_by_plain_window: int
    warnings: list[str]


def replay(
    settings: Settings,
    job: Job,
    start: datetime,
    end: datetime,
    lag: timedelta,
    plain_window: timedelta | None,
) -> Replay:
    """Replay a job's log, and compare with a plain window, which defaults to its lookback."""
    job = job.model_copy(update={"escalate": ()})
    with scratch_state(settings, copy=False) as scratch, open_state(scratch.state) as state:
        kind = _runs_of_a_log(JobContext(scratch, state.of(job.id), job, end))
        job = kind.job
        ticks, compared = _ticks(job, start, end + lag), plain_window or job.lookback
        scratch = scratch.model_copy(
            update={"rotas": {}, "retention": ticks[-1] - start + job.max_lookback}
        )
        rows = kind.rows_since(start - job.lead_in)
        history = sorted((each for each in rows if each.created_at < end), key=_created_at)
        job_records.note(state.of(job.id), ignore_before=start)
        for number, now in enumerate(ticks):
            _run(scratch, job, now, history[: bisect_right(history, now - lag, key=_created_at)])
            report_progress("Replaying", number + 1, len(ticks))
        raised = alerts.every(state.of(job.id))
        replayed = (each.id for each in history if each.created_at >= start)
        judged = verdicts.of_activities(state.of(job.id), replayed).values()

    def is_in_a_plain_window(created_at: datetime) -> bool:
        return ticks[bisect_left(ticks, created_at + lag)] - created_at <= compared

    caught = {each.message_key for each in judged if is_in_a_plain_window(each.created_at)}
    return Replay(
        by_type=Counter(alert.header for alert in raised),
        by_person=Counter(alert.owner or "No owner" for alert in raised),
        by_day=Counter(str(job.local_date(alert.activity_at)) for alert in raised),
        verdicts=Counter(each.verdict for each in judged),
        plain_window=compared,
        missed_by_plain_window=sum(alert.key not in caught for alert in raised),
        warnings=kind.report.warnings,
    )


def _runs_of_a_log(context: JobContext[Job]) -> WindowRuns[WindowJob, LogRow]:
    """Return the runs of a job that reads a log. Raises a SettingsError for any other job."""
    if not isinstance(runs := runs_of(context), WindowRuns):
        raise SettingsError(
            "replay is for a cases job or an events job. "
            f"Try `duebell run {context.job.name} --dry-run --at TIME`"
        )
    return runs


def _created_at(row: LogRow) -> datetime:
    return row.created_at


def _ticks(job: Job, start: datetime, last_row: datetime) -> list[datetime]:
    """Return the run times, up to the first at which the view shows every row."""
    cron = schedule.HOURLY if job.schedule == schedule.OFF else job.schedule
    runs = job.timetable().runs_after(start - timedelta(seconds=1), cron)
    ticks = []
    for tick in islice(runs, MOST_RUNS):
        ticks.append(tick)
        if tick >= last_row:
            return ticks
    raise SettingsError(f"that is over {MOST_RUNS:,} runs of {job.name}. Replay a shorter time")


def _run(settings: Settings, job: Job, now: datetime, visible: list[LogRow]) -> None:
    def make_kind(context: JobContext[Job]) -> Runs[Job]:
        kind = _runs_of_a_log(context)
        kind.history = visible
        return kind

    run = run_job(settings, InMemorySlack(), job, now, make_kind=make_kind).run
    if run.outcome == Outcome.FAILED:
        raise Failure(run.detail)
