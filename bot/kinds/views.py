"""The seam between a kind of job and what shows its work: status, `why` and Home."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum
from typing import Any, ClassVar

from bot.delivery.destinations import permalink
from bot.kinds.runs import OfOneJob
from bot.kinds.viewer import Declined, Viewer
from bot.slack.blocks import Block
from bot.slack.text import link, when
from jobs.kinds.job import Job
from jobs.runtime.times import show_duration
from jobs.settings.context import JobContext, SomeJob
from storage.backlog import Totals
from storage.outbox import Delivery, Entry
from storage.runs import Run

MESSAGE_LINK = "Go to the message"
LONGEST_PAUSE = timedelta(days=7)
_NOT_POSTED = {
    Delivery.SENT: "The message was marked as sent, by an admin or because another covers it.",
    Delivery.UNCERTAIN: "Slack has not yet confirmed the message.",
    Delivery.EXPIRED: "The message could not be posted that day.",
}


@dataclass(frozen=True)
class Explanation:
    """What one job knows of a case, a row or a ticket, and who may be told."""

    lines: list[str]
    handle: str | None = None  # whose it is
    channel: str | None = None  # where it is routed, if that is known
    shared: Sequence[str] = ()  # lines to follow the first, unless another job has told them
    answer: str = ""  # how it stands, in one line that comes before all the others
    if_private: str | None = None  # a channel that comes before `channel`, if it is private


class InboxPart(Enum):
    """The parts of an inbox, the most urgent first."""

    NEEDS_ME = "Needs you"
    IN_HAND = "In hand"
    OVERDUE = "Overdue"
    DUE_SOON = "Due soon"
    NOT_FOLLOWED = "No longer followed"


MOST_ITEMS = 8  # in each group


@dataclass(frozen=True)
class Item:
    group: InboxPart
    order: tuple[Any, ...]  # within its group, across jobs
    subject: str  # a ticket is left out where an alert with the same one is listed
    blocks: list[Block]


@dataclass
class Inbox:
    """One person's part of one job."""

    items: list[Item] = field(default_factory=list)  # the first of each group
    totals: Counter[InboxPart] = field(default_factory=Counter)
    doubts: str = ""  # why late work may be missing from it
    unmatched: str = ""  # what to ask for, where the job cannot tell which work is theirs
    buttons: Sequence[Block] = ()  # for the top of Home, where it has items


@dataclass
class TeamWork:
    """Everyone's part of one job."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by person and heading
    blocks: list[Block] = field(default_factory=list)
    waiting: list[Item] = field(default_factory=list)  # the alerts that have waited longest


@dataclass(frozen=True)
class SourceFacts:
    """What `status` says of a job's source and its work. A kind fills in what it knows."""

    read_at: datetime | None = None
    reads_whole: bool = True  # and not a window, which has a watermark of its own
    watermark: datetime | None = None
    newest_row_age: timedelta | None = None
    lag_median: timedelta | None = None
    lag_max: timedelta | None = None
    backlog: Totals | None = None
    open_alerts: int | None = None  # that nobody has acknowledged or snoozed
    not_followed: int | None = None  # alerts that passed `max_lookback` unanswered
    warnings: list[str] = field(default_factory=list)


class Views(OfOneJob[SomeJob]):
    """What people may ask of one job. A new one is made for each request."""

    pause_effect: ClassVar[str]  # a sentence

    def read_at(self) -> datetime | None:
        """Return when the job's source was last read, by this job or by another."""
        return self.context.record().read_at

    @abstractmethod
    def facts(self) -> SourceFacts:
        """Return what `status` says of the job's source and its work."""

    def subject_in(self, url: str) -> str | None:
        """Return the case or key in a link that someone pasted, if the job makes such links."""
        return None

    @abstractmethod
    def explain(self, subject: str) -> Sequence[Explanation]:
        """Return what the job knows of a case, a row or a ticket, which may be nothing."""

    def keys_like(self, typed: str) -> list[str]:
        """Return some of the keys that the job knows and that hold that text."""
        return []

    def never_seen(self) -> str:
        """Say why the job may not have seen something."""
        if (read_at := self.read_at()) is None:
            return f"{self.job.name} has not read its source yet."
        read = f"{self.job.name} last read its source {when(read_at, self.job.zone)}"
        return f"{read}, and {self.why_unseen()}"

    @abstractmethod
    def why_unseen(self) -> str:
        """Finish the sentence that says when the source was last read."""

    @abstractmethod
    def inbox(self, viewer: Viewer) -> Inbox:
        """Return the viewer's own work, and the work that they cover."""

    @abstractmethod
    def team(self, viewer: Viewer) -> TeamWork:
        """Return everyone's work, for admins and leads."""

    def read_anew(self, *, is_asked_for: bool) -> str | None:
        """Read the source into a scratch state, for `duebell why`, where the kind explains from
        a stored read and has none, or where that `is_asked_for`. Returns a sentence on it.
        """
        return None

    def dry_run_notes(self, run: Run) -> list[str]:
        """Explain what a dry run left out. Doubts about the settings go to the report."""
        return []

    def check_pause(self, until: datetime) -> None:
        """Raise Declined where a pause until then would lose something."""
        if until - self.now >= LONGEST_PAUSE:
            limit = show_duration(LONGEST_PAUSE)
            raise Declined(f"A pause of {self.job.name} must be shorter than {limit}.")


def whereabouts(context: JobContext[Job], post: Entry | None) -> str:
    """Return a link to the message, or a sentence on why there is none."""
    if post is None:
        return ""
    if url := permalink(context.state, context.job, post):
        return link(url, MESSAGE_LINK)
    return _NOT_POSTED.get(Delivery(post.state), "The message is waiting to be posted.")
