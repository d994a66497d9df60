"""Who is asking, and the one rule of what they may see.

Admins and a job's leads see all of it, and owners and their covers see their own work. The members
of a routed channel see what is routed there. The members of the job's channel see the rest too,
except that of work which is routed to a private channel they see only the count.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from bot.delivery.destinations import channel_id, is_private
from bot.slack.api import SlackApi
from bot.slack.text import inline
from jobs.kinds.job import Job
from jobs.people.roster import Roster
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import some_of
from jobs.settings.context import JobContext, load_roster, load_roster_without_fail
from jobs.settings.root import Settings
from storage import absences, alerts, backlog, members
from storage.state import State

SomeJob = TypeVar("SomeJob", bound=Job)


class Declined(Exception):
    """A refusal. Its text, already safe to show, is the whole answer."""

    def __init__(self, text: str, field: str = "") -> None:
        super().__init__(text)
        self.field = field  # of a form, where the fault is in one


@dataclass(frozen=True)
class User:
    id: str
    name: str = ""

    @property
    def handles(self) -> set[str]:
        return {self.id, self.name.lower()} - {""}

    def is_known_as(self, handle: str | None) -> bool:
        return handle in self.handles


@dataclass(frozen=True)
class Viewer:
    """Someone who asks. One is made for each request, so leaving a channel ends access at once."""

    settings: Settings
    slack: SlackApi
    state: State
    user: User
    channel: str  # where they are asking, or empty on Home
    now: datetime

    def context(self, job: SomeJob) -> JobContext[SomeJob]:
        return JobContext(self.settings, self.state.of(job.id), job, self.now)

    @computed_once
    def roster(self) -> Roster:
        return load_roster(self.settings, self.state, self.now, RunReport())

    @computed_once
    def covered(self) -> list[str]:
        """The handles of those for whom they cover."""
        is_anyone_away = bool(absences.current(self.state, self.now))
        return self.roster.covered_by(self.user.id) if is_anyone_away else []

    @property
    def is_admin(self) -> bool:
        return self.user.id in self.settings.slack.admins

    def leads(self, job: Job) -> bool:
        return self.is_admin or self.user.id in job.leads

    def owns(self, handle: str | None) -> bool:
        return self.user.is_known_as(handle) or handle in self.covered

    def may_own(self, job: Job) -> bool:
        """Whether they are on the team, cover for someone, or have work in the job."""
        state, roster, handles = self.state.of(job.id), self.roster, list(self.user.handles)
        since = self.now - self.settings.retention_of(job)
        return bool(
            self.covered
            or any(self.owns(roster.owner(each.name).handle) for each in roster.people)
            or any(self.owns(roster.assignee(e).handle) for e in backlog.assignees(state))
            or alerts.waiting_for(state, since, handles).count()
            or alerts.in_hand_of(state, since, handles).count()
        )

    def sees_counts(self, job: Job) -> bool:
        """Whether they may see how much work the job has in all.

        Like the methods below, it raises Declined where Slack does not say who is in the channel.
        """
        return self.leads(job) or self._is_in(job, job.channel)

    def sees_all(self, job: Job) -> bool:
        return self.sees_counts(job) and self.visible_channels(job) == job.channels

    def may_see(self, job: Job, channel: str | None, handle: str | None) -> bool:
        """Whether they may see one piece of work, by where it is routed and whose it is."""
        if self.owns(handle) or self.leads(job):
            return True
        if self.is_barred(job, channel, handle):
            return False
        is_routed = channel is not None and channel in job.channels[1:]
        return (is_routed and self._is_in(job, channel or "")) or self.sees_counts(job)

    def is_barred(self, job: Job, channel: str | None, handle: str | None) -> bool:
        """Whether a private channel keeps that work from them. An unknown route may be to any."""
        if self.owns(handle) or self.leads(job):
            return False
        routes = job.channels if channel is None else [channel]
        return any(self.is_private_route(job, e) and not self._is_in(job, e) for e in routes)

    def is_private_route(self, job: Job, name: str) -> bool:
        return name != job.channel and is_private(self.slack, self.state, job, name)

    def visible_channels(self, job: Job) -> list[str]:
        """Return those of `job.channels` whose work they may see."""
        return [name for name in job.channels if self.may_see(job, name, None)]

    def jobs_in_sight(self, jobs: Sequence[Job], sees: Callable[[Job], object]) -> list[Job]:
        """Return the jobs that pass the test, or raise Declined if there is none.

        A channel that cannot be checked hides only its own job.
        """
        visible, refusal = [], not_a_member(*jobs)
        for job in jobs:
            try:
                if sees(job):
                    visible.append(job)
            except Declined as declined:
                refusal = declined
        if not visible:
            raise refusal
        return visible

    def asking_in(self, job: Job, names: Iterable[str]) -> str | None:
        """Return the one of those channels of the job's in which they are asking, if any."""
        for name in names:
            with suppress(Failure):
                if channel_id(self.slack, self.state, job, name) == self.channel:
                    return name
        return None

    def is_member(self, channel: str) -> bool:
        if channel not in self._memberships:
            try:
                self._memberships[channel] = self.user.id in self.slack.channel_members(channel)
            except Failure:
                raise _cannot_check() from None
        return self._memberships[channel]

    @computed_once
    def _memberships(self) -> dict[str, bool]:
        return {}

    def _is_in(self, job: Job, name: str) -> bool:
        try:
            return self.is_member(channel_id(self.slack, self.state, job, name))
        except (Failure, Declined):
            if name != job.channel:
                return False  # one routed channel that is gone hides only its own work
            raise _cannot_check() from None


def identify(settings: Settings, state: State, user: User, now: datetime) -> User:
    """Return the user with a username only where that may be taken to say whose work is theirs."""
    if settings.slack.mentions != "username":
        return User(user.id)
    name = members.learn_username(state, user.id, user.name)
    is_listed = load_roster_without_fail(settings, state, now).lists_member(user.id)
    return User(user.id, "" if is_listed else name)


def _cannot_check() -> Declined:
    return Declined(
        "I cannot check that you are a member of the job's channel, so I cannot answer. "
        "Try again, or ask an admin to run `duebell check`."
    )


def not_a_member(*jobs: Job) -> Declined:
    names = dict.fromkeys(job.channel for job in jobs)
    shown = [inline(name) if name.startswith("#") else f"<#{name}>" for name in names]
    which = f" ({some_of(shown, 5)})" if shown else ""
    return Declined(f"That is for members of the job's channel{which}, and for Duebell's admins.")
