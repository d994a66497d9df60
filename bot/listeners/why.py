"""Why a case, a row or a ticket did or did not alert."""

from collections.abc import Callable, Sequence

from bot.kinds.views import Explanation, Views
from bot.slack.text import inline
from jobs.kinds.job import Job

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
    return [line for job, each in found if may_see(job, each) for line in each.lines]


def never_seen(kinds: Sequence[Views[Job]], subject: str) -> list[str]:
    first = f"Duebell has not seen a case or ticket {inline(subject)}."
    return [first, *(kind.never_seen() for kind in kinds)]
