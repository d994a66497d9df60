"""`/alerts why` and `duebell why`: why a case, a row or a ticket did or did not alert."""

from collections.abc import Callable, Sequence
from functools import partial

from bot.delivery.destinations import one_of_two_routes, privacy_of
from bot.kinds.commands import Request, key_in, trimmed
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined
from bot.kinds.views import Explanation, Views
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.kinds.job import Job
from jobs.runtime.wording import some_of
from storage import alerts

NEAR_KEYS = 5
SHORTEST_PART = 3  # of a key, by which similar ones are looked for
NOT_IN_SIGHT = (
    "Nothing that you may see has that key. You may see your own work, the work that you cover, "
    "and the work of the channels that you are in."
)


def explain(
    kinds: Sequence[Views[Job]],
    subject: str,
    may_see: Callable[[Job, Explanation], bool] = lambda job, found: True,
) -> list[str]:
    """Return the lines of every job that has seen it."""
    found = ((kind.job, each) for kind in kinds for each in kind.explain(subject))
    seen = [each for job, each in found if may_see(job, each)]
    lines, told = [each.answer for each in seen if each.answer][:1], list[Sequence[str]]()
    for each in seen:
        heading, *rest = each.lines
        shared = () if each.shared in told else each.shared
        lines += [f"\n{heading}" if lines else heading, *shared, *rest]
        told.append(each.shared)
    return lines


def never_seen(kinds: Sequence[Views[Job]], subject: str) -> list[str]:
    first = f"Duebell has no record of a case or ticket {inline(subject)}."
    return [first, *(f"• {kind.never_seen()}" for kind in kinds)]


def answer(request: Request, words: list[str]) -> Message:
    settings = request.settings
    jobs = list(settings.jobs.values())
    if words[1:] and (named := [job for job in jobs if job.name.lower() == words[-1].lower()]):
        jobs, words = named, words[:-1]
    if not words:
        raise Declined(f"Name a case or a ticket: `{settings.slack.commands.alerts} why BTS-123`.")
    kinds = [views_of(request.context(job)) for job in jobs]
    return _why(request, kinds, key_in(" ".join(words), (kind.subject_in for kind in kinds)))


def _channel_of(request: Request, job: Job, found: Explanation) -> str | None:
    """Return where the work is routed, or None where that is not known."""
    if not (found.channel and found.if_private):
        return found.channel
    is_private = partial(privacy_of, request.slack, request.state, job)
    return one_of_two_routes(job, found.channel, found.if_private, is_private)


def _why(request: Request, kinds: Sequence[Views[Job]], subject: str) -> Message:
    jobs = [kind.job for kind in kinds]

    def may_see(job: Job, found: Explanation) -> bool:
        try:
            return request.may_see(job, _channel_of(request, job, found), found.handle)
        except Declined:  # it hides only that job's answer
            return False

    if lines := explain(kinds, subject, may_see):
        return trimmed(blocks.note(*lines))
    near = _near_keys(kinds, subject, may_see)
    if len(same := [key for key in near if _number_in(key) == subject.lstrip("0")]) == 1:
        return trimmed(blocks.note(*explain(kinds, same[0], may_see)))
    if near:
        keys = some_of((f"`{inline(key)}`" for key in same or near), NEAR_KEYS)
        return blocks.note(f"Nothing that you may see has exactly that key. Did you mean {keys}?")
    # Whoever may not see it gets the same answer whether or not it exists.
    visible = request.jobs_in_sight(
        jobs, lambda job: request.visible_channels(job) or request.may_own(job)
    )
    whole = [kind for kind in kinds if kind.job in visible and request.sees_all(kind.job)]
    if len(whole) == len(kinds):
        return trimmed(blocks.note(*never_seen(kinds, subject)))
    lines = [NOT_IN_SIGHT, *(f"• {kind.never_seen()}" for kind in whole)]
    if unchecked := [job.name for job in jobs if not _can_check(request, job)]:
        lines.append(
            f"I cannot check that you are in the channel of {some_of(unchecked)}, so it may be "
            "there. Try again, or ask an admin to run `duebell check`."
        )
    return trimmed(blocks.note(*lines))


def of_alert(request: Request, job: Job, key: str) -> Message:
    """Answer an alert's Why? button."""
    alert = alerts.get(request.state.of(job.id), key)
    if alert is None or not alert.subject:
        raise Declined("I can explain this alert once the job's next run has read its source.")
    return _why(request, [views_of(request.context(job))], alert.subject)


def _can_check(request: Request, job: Job) -> bool:
    try:
        request.sees_counts(job)
    except Declined:
        return False
    return True


def _near_keys(
    kinds: Sequence[Views[Job]], typed: str, may_see: Callable[[Job, Explanation], bool]
) -> list[str]:
    """Return the keys that hold what was typed, and that the person may see."""
    if len(typed) < SHORTEST_PART and not typed.isdigit():
        return []
    found = (
        key
        for kind in kinds
        for key in kind.keys_like(typed.lstrip("0") or typed)
        if any(may_see(kind.job, each) for each in kind.explain(key))
    )
    return list(dict.fromkeys(found))


def _number_in(key: str) -> str:
    """Return the digits with which a key ends, without their leading zeros."""
    return key[len(key.rstrip("0123456789")) :].lstrip("0")
