"""`/alerts why` and `duebell why`: why a case, a row or a ticket did or did not alert."""

from collections.abc import Callable, Sequence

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
    lines, told = list[str](), list[Sequence[str]]()
    for each in (each for job, each in found if may_see(job, each)):
        lines += [each.lines[0], *(() if each.shared in told else each.shared), *each.lines[1:]]
        told.append(each.shared)
    return lines


def never_seen(kinds: Sequence[Views[Job]], subject: str) -> list[str]:
    first = f"Duebell has not seen a case or ticket {inline(subject)}."
    return [first, *(kind.never_seen() for kind in kinds)]


def answer(request: Request, words: list[str]) -> Message:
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

    if lines := explain(kinds, subject, may_see):
        return trimmed(blocks.note(*lines))
    # Whoever may not see it gets the same answer whether or not it exists.
    visible = request.jobs_in_sight(
        jobs, lambda job: request.visible_channels(job) or request.may_own(job)
    )
    whole = [kind for kind in kinds if kind.job in visible and request.sees_all(kind.job)]
    if len(whole) == len(kinds):
        return trimmed(blocks.note(*never_seen(kinds, subject)))
    lines = [NOT_IN_SIGHT, *(kind.never_seen() for kind in whole)]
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
    return answer(request, [alert.subject, job.name])


def _can_check(request: Request, job: Job) -> bool:
    try:
        request.sees_counts(job)
    except Declined:
        return False
    return True
