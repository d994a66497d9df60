"""The verbs of /alerts."""

from collections.abc import Callable, Sequence

from bot.kinds.commands import Command, Request, Verb, key_in, refuse_any
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined, not_a_member
from bot.kinds.views import Explanation
from bot.listeners import away, why
from bot.listeners.status import status_message, without_details
from bot.runs.logs import log
from bot.runs.status import statuses_of
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import when
from jobs.kinds.job import Job
from jobs.runtime.fields import positive_duration
from jobs.runtime.wording import some_of
from storage import job_records


def _trimmed(message: Message) -> Message:
    return Message(message.text, blocks.trimmed(message.blocks, "For more, add a job's name."))


def _status(request: Request, words: list[str]) -> Message:
    jobs: list[Job] = list(request.settings.jobs.values())
    refuse_any(request.settings.slack.commands.alerts, words[1:])
    jobs = _visible(
        request, [request.choose(jobs, words[0])] if words else jobs, request.sees_counts
    )
    statuses = statuses_of(request.settings, request.state, jobs, request.now)
    for job in jobs:
        if not request.sees_all(job):
            statuses[job.name] = without_details(statuses[job.name])
    return _trimmed(status_message(statuses, request.settings))


def _why(request: Request, words: list[str]) -> Message:
    settings = request.settings
    jobs = list(settings.jobs.values())
    if len(words) > 1 and words[-1] in settings.jobs:
        jobs, words = [settings.jobs[words[-1]]], words[:-1]
    if not words:
        raise Declined(f"Name a case or a ticket: `{settings.slack.commands.alerts} why BTS-123`.")
    kinds = [views_of(request.context(job)) for job in jobs]
    subject = key_in(" ".join(words), (kind.subject_in for kind in kinds))

    def may_see(job: Job, found: Explanation) -> bool:
        try:
            return request.may_see(job, found.channel, found.handle)
        except Declined:  # it hides only that job's answer
            return False

    if lines := why.explain(kinds, subject, may_see):
        return _trimmed(blocks.note(*lines))
    # Whoever may not see it gets the same answer whether or not it exists.
    visible = _visible(
        request, jobs, lambda job: request.visible_channels(job) or request.may_own(job)
    )
    whole = [kind for kind in kinds if kind.job in visible and request.sees_all(kind.job)]
    if len(whole) == len(kinds):
        return _trimmed(blocks.note(*why.never_seen(kinds, subject)))
    lines = [why.NOT_IN_SIGHT, *(kind.never_seen() for kind in whole)]
    if unchecked := [job.name for job in jobs if not _can_check(request, job)]:
        lines.append(
            f"I cannot check that you are in the channel of {some_of(unchecked)}, so it may be "
            "there. Try again, or ask an admin to run `duebell check`."
        )
    return _trimmed(blocks.note(*lines))


def _can_check(request: Request, job: Job) -> bool:
    try:
        request.sees_counts(job)
    except Declined:
        return False
    return True


def _visible(request: Request, jobs: Sequence[Job], sees: Callable[[Job], object]) -> list[Job]:
    """Return the jobs that they may see. A channel that cannot be checked hides only its own."""
    visible, refusal = [], not_a_member(*jobs)
    for job in jobs:
        try:
            visible += [job] if sees(job) else []
        except Declined as declined:
            refusal = declined
    if not visible:
        raise refusal
    return visible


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
        Verb("status", "how each job is doing: its last run, outcome and watermark", _status),
        Verb("why CASE-OR-TICKET", "what was seen, and why it did or did not alert", _why),
        Verb(
            "away [from DAY] UNTIL [@cover]",
            "record your leave, and ping your cover; UNTIL is like 2026-03-13, friday or 3d",
            away.away,
        ),
        Verb("back", "end your leave, or cancel the next", away.back),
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
