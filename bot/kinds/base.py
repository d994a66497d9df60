"""All that differs between kinds of job. Nothing outside `bot.kinds` asks which kind a job is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import ClassVar, Generic, TypeVar

from bot.delivery.destinations import permalink
from bot.delivery.reconciler import Reconciler
from bot.delivery.recovery import Found, Recovery
from bot.kinds.finding import Finding
from bot.kinds.people_check import PeopleCheck
from bot.kinds.viewer import Declined, Viewer
from bot.slack.api import SlackApi
from bot.slack.blocks import Block, Message
from bot.slack.text import escape
from jobs.kinds.job import Job
from jobs.runtime.times import show_duration
from jobs.settings.context import JobContext
from storage.backlog import Totals
from storage.outbox import Delivery, Entry

SomeJob = TypeVar("SomeJob", bound=Job, covariant=True)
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
    channel: str | None = None  # where it is routed


@dataclass(frozen=True)
class Reading:
    """What `status` says of a job's source and its work. A kind fills in what it knows."""

    read_at: datetime | None = None
    watermark: datetime | None = None
    newest_row_age: timedelta | None = None
    lag_median: timedelta | None = None
    lag_max: timedelta | None = None
    backlog: Totals | None = None
    open_alerts: int | None = None  # that nobody has acknowledged or snoozed
    warnings: list[str] = field(default_factory=list)


class JobKind(ABC, Generic[SomeJob]):
    """One is made for each run or request. The methods stand in the order of a run."""

    pause_effect: ClassVar[str]  # a sentence

    def __init__(self, context: JobContext[SomeJob]) -> None:
        self.context = context
        self.settings, self.state, self.job = context.settings, context.state, context.job
        self.now, self.report = context.now, context.report

    @property
    @abstractmethod
    def recovery(self) -> Recovery:
        """The same one at each call."""

    def prepare(self) -> None:
        """Note what must be known even if this run then fails or skips."""

    @abstractmethod
    def plan(self, reconciler: Reconciler) -> None:
        """Read the source, and commit verdicts and messages together. Raises a Failure."""

    def follow_up(self) -> None:
        """Queue what falls due without the source. It comes before each delivery."""

    def edit(self, slack: SlackApi, give_way: Callable[[], bool]) -> list[str]:
        """Bring posted messages up to date, and return the problems."""
        return []

    # Between runs, under `serve`.

    def has_follow_ups(self) -> bool:
        """Whether `follow_up` or `edit` has work. It is asked every few seconds."""
        return False

    def is_run_owed(self) -> bool:
        return False

    def refresh(self, slack: SlackApi) -> None:
        """Renew what commands answer from, if that is due."""

    # Commands and buttons.

    @abstractmethod
    def mark_sent(self, ids: set[str]) -> tuple[str, set[str], str]:
        """For IDs that are no message's key. Returns what they are, in words, the keys of the
        waiting messages that they make needless, and any advice.
        """

    @abstractmethod
    def mark_all_sent(self) -> str:
        """Settle all that a run would now send, and return what that is, in words."""

    def check_pause(self, until: datetime) -> None:
        """Raises Declined where a pause until then would lose something."""
        if until - self.now >= LONGEST_PAUSE:
            limit = show_duration(LONGEST_PAUSE)
            raise Declined(f"A pause of {self.job.name} must be shorter than {limit}.")

    def press(self, viewer: Viewer, clicked: Found, action: str, value: str) -> Message | None:
        """Handle a button on one of the job's messages. Returns a private answer, if one is due."""
        raise Declined("This message is from a job that is now of another kind.")

    @abstractmethod
    def reading(self) -> Reading: ...

    def subject_in(self, url: str) -> str | None:
        """The case or key in a link that someone pasted, if the job makes such links."""
        return None

    @abstractmethod
    def explain(self, subject: str) -> Sequence[Explanation]:
        """Empty where the job has not seen it."""

    @abstractmethod
    def never_seen(self) -> str:
        """Why the job may not have seen something."""

    @abstractmethod
    def home(self, viewer: Viewer) -> list[Block]:
        """The viewer's own work, and the work that they cover."""

    @abstractmethod
    def team_view(self) -> list[Block]:
        """Everyone's work, for admins and leads."""

    @abstractmethod
    def check(self, people: PeopleCheck, in_channel: set[str] | None) -> Iterator[Finding]:
        """Try the source as a run would. `in_channel` is everyone whom a ping would reach."""


def whereabouts(context: JobContext[Job], post: Entry | None) -> str:
    """For an explanation: a link to the message, or a sentence on why there is none."""
    if post is None:
        return ""
    if url := permalink(context.state, context.job, post):
        return f"<{escape(url)}>"
    return _NOT_POSTED.get(Delivery(post.state), "The message is waiting to be posted.")
