"""A run's summary line, failure email and heartbeat. None of it goes to the alert channel."""

import logging
import smtplib
import ssl
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from functools import partial

import requests

from bot.runs.logs import log
from bot.runs.run import RunResult, run_job
from bot.slack.api import SlackApi
from jobs.kinds.job import Job
from jobs.runtime import environment, waiting
from jobs.runtime.errors import Failure, describe, root_cause
from jobs.runtime.times import CLOCK_MARGIN, show_time, wall_clock
from jobs.settings.root import Settings
from jobs.settings.service import FailureEmail
from storage import job_records
from storage.files import open_state, verify_if_due
from storage.locks import DatedFile
from storage.runs import Outcome, Run
from storage.state import StateError

TIMEOUT_SECONDS = 10
# Just under a day, so that a daily job that starts a moment early is not passed over.
REMIND_AFTER = timedelta(hours=23, minutes=30)
_RECOVERED = datetime.fromtimestamp(0, UTC)
_deciding: dict[str, threading.Lock] = {}  # by job, so that none waits for another's email
_PORTS = {"auto": 25, "none": 25, "starttls": 587, "ssl": 465}


def run_with_alarms(
    settings: Settings,
    slack: SlackApi,
    job: Job,
    at: datetime | None = None,
    *,
    is_served: bool = False,
) -> RunResult:
    """Make one run, log it, and send the email or the heartbeat that its outcome calls for."""
    now, started = at or wall_clock(), time.monotonic()
    try:
        verify_if_due(settings.state)
        result = run_job(settings, slack, job, at, is_served=is_served)
    except waiting.Stopped:
        raise
    except Exception as error:  # above all a state that cannot be used, and so holds no record
        result = RunResult(Run(now, Outcome.FAILED, describe(error)))
    if settings.failure_email:
        _mail_if_due(settings, settings.failure_email, job, result.run)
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
        log.warning(f"{job.where}.heartbeat_url: the ping failed ({type(error).__name__})")


def _mail_if_due(settings: Settings, email: FailureEmail, job: Job, run: Run) -> None:
    """Send the email that this run calls for, if any. It works without the state too."""
    with _deciding.setdefault(job.id, threading.Lock()):
        mailed_at = _last_mailed(settings, job)
        if run.outcome == Outcome.OK and mailed_at and _mail(email, job, run, "recovered"):
            _note_mailed(settings, job, None)
        # An email that was dated by a clock that was ahead holds back no other.
        is_due = mailed_at is None or not -CLOCK_MARGIN < run.at - mailed_at < REMIND_AFTER
        news = "is still failing" if mailed_at else "failed"
        if run.outcome == Outcome.FAILED and is_due and _mail(email, job, run, news):
            _note_mailed(settings, job, run.at)


def _last_mailed(settings: Settings, job: Job) -> datetime | None:
    """When the present failure was last mailed, or None if there is no such failure."""
    if noted := _stand_in(settings, job).read():
        return None if noted == _RECOVERED else noted
    with suppress(StateError):
        verify_if_due(settings.state)  # a damaged file is left as it is
        with open_state(settings.state) as state:
            return job_records.get(state.of(job.id)).mailed_at
    return None


def _note_mailed(settings: Settings, job: Job, at: datetime | None) -> None:
    try:
        verify_if_due(settings.state)
        with open_state(settings.state) as state:
            job_records.note(state.of(job.id), mailed_at=at)
    except StateError:
        _stand_in(settings, job).write(at or _RECOVERED)
    else:
        _stand_in(settings, job).write(None)


def _stand_in(settings: Settings, job: Job) -> DatedFile:
    """The file that holds the time of the last email while the state cannot be written."""
    return DatedFile(settings.state, f"{job.id}.mailed")


def _mail(email: FailureEmail, job: Job, run: Run, news: str) -> bool:
    message = EmailMessage()
    message["Subject"] = f"Duebell: {job.name} {news}"
    message["From"], message["To"] = email.sender, ", ".join(email.to)
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="duebell")
    message.set_content(
        f"Job: {job.name}\nRun: {show_time(run.at, job.zone)}, {run.outcome}\n\n"
        f"{run.detail or 'It works again.'}\n\nFor more, run `duebell status` or `duebell check`.\n"
    )
    try:
        with connect_smtp(email) as server:
            server.send_message(message)
    except (OSError, Failure) as error:
        log.error(f"failure_email: cannot send through {email.host}: {root_cause(error)}")
        return False
    return True


def connect_smtp(email: FailureEmail) -> smtplib.SMTP:
    context = ssl.create_default_context(cafile=email.ca_file)
    connect = partial(smtplib.SMTP_SSL, context=context) if email.tls == "ssl" else smtplib.SMTP
    server = connect(email.host, email.port or _PORTS[email.tls], timeout=TIMEOUT_SECONDS)
    try:
        server.ehlo()
        # Under "auto" a password never travels in the clear.
        is_offered_or_needed = server.has_extn("starttls") or email.username
        if email.tls == "starttls" or (email.tls == "auto" and is_offered_or_needed):
            server.starttls(context=context)
        if email.username and email.password_env:
            password = environment.secret(email.password_env, "the SMTP password")
            server.login(email.username, password)
    except BaseException:
        server.close()
        raise
    return server
