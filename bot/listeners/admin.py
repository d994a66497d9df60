"""/alerts run, pause and resume"""

from bot.kinds.table import views_of
from bot.kinds.viewer import Declined
from bot.listeners.request import Request
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import when
from jobs.kinds.job import Job
from jobs.runtime.fields import positive_duration
from storage import job_records


def run(request: Request, words: list[str]) -> Message:
    job, command = _job(request, words), request.settings.slack.commands.alerts
    if job_records.get(request.state.of(job.id)).is_paused(request.now):
        raise Declined(f"{job.name} is paused. First: `{command} resume {job.name}`.")
    log.info(f"{job.name}: run asked for by {request.user.id}")
    request.start_run(job)
    return blocks.note(f"Running {job.name} now. For the outcome: `{command} status {job.name}`.")


def pause(request: Request, words: list[str]) -> Message:
    is_only_a_name = len(words) == 1 and words[0] in request.settings.jobs
    job = _job(request, words if is_only_a_name else words[:-1])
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


def resume(request: Request, words: list[str]) -> Message:
    job = _job(request, words)
    if not job_records.get(request.state.of(job.id)).is_paused(request.now):
        return blocks.note(f"{job.name} is not paused.")
    job_records.pause_until(request.state.of(job.id), request.now)
    log.info(f"{job.name}: resumed by {request.user.id}")
    return blocks.note(f"{job.name} is resumed, from its next run.")


def _job(request: Request, words: list[str]) -> Job:
    if not request.is_admin:
        raise Declined("That is for Duebell's admins, who are listed in slack.admins.")
    return request.choose(list(request.settings.jobs.values()), " ".join(words) or None)
