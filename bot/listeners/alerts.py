"""The verbs of /alerts, and those of them that are for admins."""

from bot.kinds.commands import Command, Request, Verb
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined
from bot.listeners import away, home, status, why
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import when
from jobs.kinds.job import Job
from jobs.runtime.fields import positive_duration
from storage import job_records


def _run(request: Request, words: list[str]) -> Message:
    job, command = _job_for_admin(request, words), request.settings.slack.commands.alerts
    if job_records.get(request.state.of(job.id)).is_paused(request.now):
        raise Declined(f"{job.name} is paused. First: `{command} resume {job.name}`.")
    log.info(f"{job.name}: run asked for by {request.user.id}")
    request.start_run(job)
    return blocks.note(f"Running {job.name} now. For the outcome: `{command} status {job.name}`.")


def _pause(request: Request, words: list[str]) -> Message:
    is_only_a_name = len(words) == 1 and words[0] in request.settings.jobs
    job = _job_for_admin(request, words if is_only_a_name else words[:-1])
    command = request.settings.slack.commands.alerts
    try:
        until = request.now + positive_duration(words[-1] if words else "")
    except ValueError:
        raise Declined(f"Say for how long: `{command} pause {job.name} 2h`.") from None
    kind = views_of(request.context(job))
    kind.check_pause(until)
    job_records.pause_until(request.state.of(job.id), until)
    log.info(f"{job.name}: paused by {request.user.id}")
    return blocks.note(f"{job.name} is paused until {when(until, job.zone)}. {kind.pause_effect}")


def _resume(request: Request, words: list[str]) -> Message:
    job = _job_for_admin(request, words)
    if not job_records.get(request.state.of(job.id)).is_paused(request.now):
        return blocks.note(f"{job.name} is not paused.")
    job_records.pause_until(request.state.of(job.id), request.now)
    log.info(f"{job.name}: resumed by {request.user.id}")
    return blocks.note(f"{job.name} is resumed, from its next run.")


def _job_for_admin(request: Request, words: list[str]) -> Job:
    if not request.is_admin:
        raise Declined("That is for Duebell's admins, who are listed in slack.admins.")
    return request.choose(list(request.settings.jobs.values()), " ".join(words) or None)


COMMAND = Command(
    "alerts",
    "How alerts are doing, why one came, and your leave",
    [
        Verb("me", "the alerts that need you, and those that you have in hand", home.my_alerts),
        Verb("why CASE-OR-TICKET", "what was seen, and why it did or did not alert", why.answer),
        Verb(
            "away [from DAY] UNTIL [@cover]",
            "record your leave, and ping your cover; UNTIL is like 2026-03-13, friday or 3d",
            away.away,
        ),
        Verb("back", "end your leave, or cancel the next", away.back),
        Verb("status", "how each job is doing: its last run, outcome and watermark", status.answer),
        Verb(
            "away for @person [from DAY] UNTIL [@cover]",
            "admins and leads: record someone else's leave",
        ),
        Verb("back for @person", "admins and leads: end it"),
        Verb("run JOB", "admins: run it now", _run),
        Verb("pause JOB DURATION", "admins: skip its runs for a time such as 2h", _pause),
        Verb("resume JOB", "admins: end the pause", _resume),
    ],
)
