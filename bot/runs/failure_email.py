"""The email on a first failure, daily while it lasts, and on recovery."""

import smtplib
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from bot.runs.logs import log
from jobs.kinds.job import Job
from jobs.runtime import environment
from jobs.runtime.errors import Failure, root_cause
from jobs.runtime.times import CLOCK_MARGIN, show_time
from jobs.settings.root import Settings
from jobs.settings.service import FailureEmail
from storage import job_records
from storage.files import open_state, verify_if_due
from storage.locks import Stamp
from storage.runs import Outcome, Run
from storage.state import StateError

TIMEOUT_SECONDS = 10
# Just under a day, so that a daily job that starts a moment early is not passed over.
REMIND_AFTER = timedelta(hours=23, minutes=30)
_RECOVERED = datetime.fromtimestamp(0, UTC)
_deciding = threading.Lock()
_PORTS = {"auto": 25, "none": 25, "starttls": 587, "ssl": 465}


def mail_if_due(settings: Settings, job: Job, run: Run) -> None:
    """Send the email that this run calls for, if any. It works without the state too."""
    if settings.failure_email is None:
        return
    with _deciding:
        mailed_at = _last_mailed(settings, job)
        if run.outcome == Outcome.OK and mailed_at and _mail(settings, job, run, "recovered"):
            _note_mailed(settings, job, None)
        # An email that was dated by a clock that was ahead holds back no other.
        is_due = mailed_at is None or not -CLOCK_MARGIN < run.at - mailed_at < REMIND_AFTER
        news = "is still failing" if mailed_at else "failed"
        if run.outcome == Outcome.FAILED and is_due and _mail(settings, job, run, news):
            _note_mailed(settings, job, run.at)


def _last_mailed(settings: Settings, job: Job) -> datetime | None:
    """When the present failure was last mailed, or None if there is no such failure."""
    if stamped := _stamp(settings, job).read():
        return None if stamped == _RECOVERED else stamped
    with suppress(StateError):
        verify_if_due(settings.state)  # a damaged file is left as it is
        with open_state(settings.state) as state:
            return job_records.get(state.of(job.id)).mailed_at
    return None


def _note_mailed(settings: Settings, job: Job, at: datetime | None) -> None:
    try:
        verify_if_due(settings.state)
        with open_state(settings.state) as state:
            job_records.note_mailed(state.of(job.id), at)
    except StateError:
        _stamp(settings, job).write(at or _RECOVERED)
    else:
        _stamp(settings, job).write(None)


def _stamp(settings: Settings, job: Job) -> Stamp:
    """Stands in for the state's own record for as long as that cannot be written."""
    return Stamp(settings.state, f"{job.id}.mailed")


def _mail(settings: Settings, job: Job, run: Run, news: str) -> bool:
    if (email := settings.failure_email) is None:
        return False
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
    port, context = (
        email.port or _PORTS[email.tls],
        ssl.create_default_context(cafile=email.ca_file),
    )
    if email.tls == "ssl":
        server: smtplib.SMTP = smtplib.SMTP_SSL(
            email.host, port, timeout=TIMEOUT_SECONDS, context=context
        )
    else:
        server = smtplib.SMTP(email.host, port, timeout=TIMEOUT_SECONDS)
    try:
        server.ehlo()
        # Under "auto" a password never travels in the clear.
        is_offered_or_needed = server.has_extn("starttls") or email.username
        if email.tls == "starttls" or (email.tls == "auto" and is_offered_or_needed):
            server.starttls(context=context)
        if email.username and email.password_env:
            server.login(
                email.username, environment.secret(email.password_env, "the SMTP password")
            )
    except BaseException:
        server.close()
        raise
    return server
