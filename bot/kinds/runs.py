"""The seam between a kind of job and what runs it: the pipeline, `serve` and `mark-sent`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Generic

from bot.delivery.reconciler import Reconciler
from bot.delivery.recovery import Recovery
from bot.slack.api import SlackApi
from jobs.people.roster import Roster
from jobs.runtime.waiting import computed_once
from jobs.settings.context import JobContext, SomeJob, load_roster


class OfOneJob(ABC, Generic[SomeJob]):
    """What a kind's runs and its views are both given."""

    def __init__(self, context: JobContext[SomeJob]) -> None:
        self.context = context
        self.settings, self.state, self.job = context.settings, context.state, context.job
        self.now, self.report = context.now, context.report

    @computed_once
    def roster(self) -> Roster:
        return load_roster(self.settings, self.state, self.now, self.report)


class Runs(OfOneJob[SomeJob]):
    """The steps of one run, in their order. A new one is made for each run."""

    judges_by_the_clock: ClassVar[bool] = False  # whether time alone can raise an alert

    @property
    @abstractmethod
    def recovery(self) -> Recovery:
        """The same one at each call."""

    def review_hours(self) -> None:
        """Find out, outside the job's hours, whether it has work for all hours, and record that."""

    def prepare(self) -> None:
        """Note what must be known even if this run then fails or skips."""

    @abstractmethod
    def read(self) -> None:
        """Read all that `plan` needs from the source, and keep it. Raises a Failure.

        It needs no work lock, since it changes neither the outbox nor the alerts nor Slack.
        """

    @abstractmethod
    def plan(self, reconciler: Reconciler) -> None:
        """Judge what was read, and commit verdicts and messages together. Raises a Failure."""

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
        """Whether a run should start now, although the schedule has none."""
        return False

    def refresh(self, slack: SlackApi) -> None:
        """Renew what commands answer from, if that is due."""

    # For `mark-sent`. Each reads the source itself, if it needs to.

    @abstractmethod
    def mark_sent(self, ids: set[str]) -> tuple[str, set[str], str]:
        """Settle these rows as sent. Returns what they are, in words, the keys of the waiting
        messages that they make needless, and any advice.
        """

    @abstractmethod
    def mark_all_sent(self) -> str:
        """Settle all that a run would now send, and return what that is, in words."""
