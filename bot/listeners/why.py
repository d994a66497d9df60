"""Why a case, a row or a ticket did or did not alert."""

import re
from collections.abc import Callable, Sequence
from html import unescape
from urllib.parse import unquote

from bot.kinds.views import Explanation, Views
from bot.slack.text import inline
from jobs.kinds.job import Job

NOT_IN_SIGHT = (
    "Nothing that you may see has that key. You may see your own work, the work that you cover, "
    "and the work of the channels that you are in."
)
_IN_ANY_LINK = (r"[?&]selectedIssue=([^&#]+)", r"([^/?#]+)/?(?:[?#]|$)")


def subject_in(text: str, kinds: Sequence[Views[Job]]) -> str:
    """People paste links as well as numbers. Slack sends one as <url> or <url|label>."""
    if not text.startswith("<"):
        return unescape(text.strip("`*"))
    url = unescape(text.strip("<>").partition("|")[0])
    if known := next(filter(None, (kind.subject_in(url) for kind in kinds)), None):
        return known
    found = next(filter(None, (re.search(pattern, url) for pattern in _IN_ANY_LINK)), None)
    return unquote(found[1]) if found else url


def explain(
    kinds: Sequence[Views[Job]],
    subject: str,
    may_see: Callable[[Job, Explanation], bool] = lambda job, found: True,
) -> list[str]:
    """The lines of every job that has seen it."""
    found = ((kind.job, each) for kind in kinds for each in kind.explain(subject))
    return [line for job, each in found if may_see(job, each) for line in each.lines]


def never_seen(kinds: Sequence[Views[Job]], subject: str) -> list[str]:
    first = f"Duebell has not seen a case or ticket {inline(subject)}."
    return [first, *(kind.never_seen() for kind in kinds)]
