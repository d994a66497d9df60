"""A run's summary line, failure email and heartbeat. None of it goes to the alert channel."""

import logging
import time
from datetime import datetime, timedelta

import requests

from bot.runs.failure_email import mail_if_due
from bot.runs.logs import log
from bot.runs.result import RunResult
from bot.runs.run import run_job
from bot.slack.api import SlackApi
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage.files import verify_if_due
from storage.runs import Outcome, Run

TIMEOUT_SECONDS = 10


def run_with_alarms(
    settings: Settings,
    slack: SlackApi,
    job: Job,
    at: datetime | None = None,
    *,
    is_served: bool = False,
) -> RunResult:
    now, started = at or wall_clock(), time.monotonic()
    try:
        verify_if_due(settings.state)
        result = run_job(settings, slack, job, at, is_served=is_served)
    except waiting.Stopped:
        raise
    except Exception as error:  # above all a state that cannot be used, and so holds no record
        result = RunResult(Run(now, Outcome.FAILED, describe(error)))
    mail_if_due(settings, job, result.run)
    log_run(job, result.run, timedelta(seconds=time.monotonic() - started))
    # A run that hangs locks the later ones out, and must not be hidden by their pings.
    is_well = result.run.outcome in (Outcome.OK, Outcome.SKIPPED) and not result.was_locked_out
    if job.heartbeat_url and is_well:
        _beat(job, job.heartbeat_url)
    return result


def silent_failure_warning(settings: Settings) -> str | None:
    unwatched = [job.name for job in settings.jobs.values() if not job.heartbeat_url]
    if settings.failure_email or not unwatched:
        return None
    return (
        f"nobody is told if {', '.join(unwatched)} fails: there is no failure email and no "
        "heartbeat. Add [failure_email], or a heartbeat_url on each job"
    )


def log_run(job: Job, run: Run, took: timedelta, what: str = "run") -> None:
    for warning in run.warnings:
        log.warning(warning)
    seconds = round(took.total_seconds(), 2)
    counts = "".join(f" {name}={count}" for name, count in sorted(run.counts.items()))
    detail = f": {run.detail}" if run.detail else ""
    fields = {"job": job.name, "outcome": run.outcome, "seconds": seconds, "counts": run.counts}
    log.log(
        logging.ERROR if run.outcome == Outcome.FAILED else logging.INFO,
        f"{job.name}: {what} {run.outcome} in {seconds}s{counts}{detail}",
        extra={"fields": fields},
    )


def _beat(job: Job, url: str) -> None:
    try:
        requests.get(url, timeout=TIMEOUT_SECONDS, stream=True).raise_for_status()
    except requests.RequestException as error:
        # Its text would give the address away.
        log.warning(f"jobs.{job.name}.heartbeat_url: the ping failed ({type(error).__name__})")
