"""/alerts"""

from collections.abc import Callable
from html import unescape

from bot.listeners import admin, away
from bot.listeners.request import Declined, Request, not_a_member, unknown_word, words_of
from bot.messages import blocks, help
from bot.messages.blocks import Message
from bot.messages.explanation import never_seen as never_seen_lines
from bot.messages.status import status_message
from bot.runs.explain import explain, never_seen
from jobs.settings.jobs import Job
from jobs.status import status_of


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
    visible = _visible(request, [request.choose(jobs, words[0])] if words else jobs)
    statuses = {
        job.name: status_of(request.settings, request.state, job, request.now) for job in visible
    }
    return status_message(statuses, request.settings.timezone)


def _why(request: Request, words: list[str]) -> Message:
    settings, state = request.settings, request.state
    jobs = list(settings.jobs.values())
    if len(words) > 1 and words[-1] in settings.jobs:
        jobs, words = [settings.jobs[words[-1]]], words[:-1]
    if not words:
        raise Declined(f"Name a case or a ticket: `{settings.slack.commands.alerts} why BTS-123`.")
    subject = _subject(words)
    lines = [
        line
        for job in jobs
        if (found := explain(settings, state, job, subject, request.now))
        and (request.user.is_known_as(found.handle) or request.may_see(job))
        for line in found.lines
    ]
    # A stranger gets the same refusal whether or not the case exists.
    return blocks.note(
        *lines
        or never_seen_lines(
            subject, [never_seen(settings, state, j) for j in _visible(request, jobs)]
        )
    )


def _subject(words: list[str]) -> str:
    """People paste links as well as numbers. Slack sends one as <url> or <url|label>."""
    text = " ".join(words)
    if text.startswith("<"):
        text = text.strip("<>").rpartition("|")[2].rstrip("/").rpartition("/")[2]
    return unescape(text.strip("`*"))


def _visible(request: Request, jobs: list[Job]) -> list[Job]:
    """One channel that cannot be checked does not hide the other jobs."""
    visible, refusal = [], not_a_member()
    for job in jobs:
        try:
            visible += [job] if request.may_see(job) else []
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
