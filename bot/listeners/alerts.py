"""/alerts"""

from collections.abc import Callable, Sequence

from bot.kinds.table import views_of
from bot.kinds.viewer import Declined, not_a_member
from bot.kinds.views import Explanation
from bot.listeners import admin, away, help, why
from bot.listeners.request import Request, unknown_word, words_of
from bot.listeners.status import status_message
from bot.runs.status import statuses_of
from bot.slack import blocks
from bot.slack.blocks import Message
from jobs.kinds.job import Job
from jobs.runtime.wording import some_of


def answer(request: Request, text: str) -> Message:
    verb, *words = words_of(text) or ["help"]
    if verb.lower() not in VERBS:
        raise unknown_word(request.settings.slack.commands.alerts, verb, VERBS)
    message = VERBS[verb.lower()](request, words)
    return Message(message.text, blocks.trimmed(message.blocks, "For more, add a job's name."))


def _help(request: Request, words: list[str]) -> Message:
    return help.help_message(request.settings.slack.commands.alerts, help.ALERTS)


def _status(request: Request, words: list[str]) -> Message:
    jobs = list(request.settings.jobs.values())
    visible = _visible(
        request, [request.choose(jobs, words[0])] if words else jobs, request.sees_all
    )
    statuses = statuses_of(request.settings, request.state, visible, request.now)
    return status_message(statuses, request.settings.timezone)


def _why(request: Request, words: list[str]) -> Message:
    settings = request.settings
    jobs = list(settings.jobs.values())
    if len(words) > 1 and words[-1] in settings.jobs:
        jobs, words = [settings.jobs[words[-1]]], words[:-1]
    if not words:
        raise Declined(f"Name a case or a ticket: `{settings.slack.commands.alerts} why BTS-123`.")
    kinds = [views_of(request.context(job)) for job in jobs]
    subject = why.subject_in(" ".join(words), kinds)

    def may_see(job: Job, found: Explanation) -> bool:
        try:
            return request.may_see(job, found.channel, found.handle)
        except Declined:  # it hides only that job's answer
            return False

    if lines := why.explain(kinds, subject, may_see):
        return blocks.note(*lines)
    # Whoever may not see it gets the same answer whether or not it exists.
    visible = _visible(
        request, jobs, lambda job: request.visible_channels(job) or request.may_own(job)
    )
    whole = [kind for kind in kinds if kind.job in visible and request.sees_all(kind.job)]
    if len(whole) == len(kinds):
        return blocks.note(*why.never_seen(kinds, subject))
    lines = [why.NOT_IN_SIGHT, *(kind.never_seen() for kind in whole)]
    if unchecked := [job.name for job in jobs if not _can_check(request, job)]:
        lines.append(
            f"I cannot check that you are in the channel of {some_of(unchecked)}, so it may be "
            "there. Try again, or ask an admin to run `duebell check`."
        )
    return blocks.note(*lines)


def _can_check(request: Request, job: Job) -> bool:
    try:
        request.sees_all(job)
    except Declined:
        return False
    return True


def _visible(request: Request, jobs: Sequence[Job], sees: Callable[[Job], object]) -> list[Job]:
    """One channel that cannot be checked does not hide the other jobs."""
    visible, refusal = [], not_a_member(*jobs)
    for job in jobs:
        try:
            visible += [job] if sees(job) else []
        except Declined as declined:
            refusal = declined
    if not visible:
        raise refusal
    return visible


VERBS: dict[str, Callable[[Request, list[str]], Message]] = {
    "status": _status,
    "why": _why,
    "away": away.away,
    "back": away.back,
    "run": admin.run,
    "pause": admin.pause,
    "resume": admin.resume,
    "help": _help,
}
