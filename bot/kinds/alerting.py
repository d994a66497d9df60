"""What the kinds that send alerts share: the alert's life, and how it is told to people."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import ClassVar, TypeVar

from bot.alerts import layout, queue
from bot.alerts.editor import Editor
from bot.alerts.recovery import AlertRecovery, followed_from, stand_ins
from bot.alerts.subjects import NOBODY, Draft, Owner
from bot.delivery.destinations import is_conversation
from bot.delivery.recovery import Found
from bot.kinds import buttons
from bot.kinds.alert_home import AlertHome
from bot.kinds.base import Explanation, JobKind, Reading, whereabouts
from bot.kinds.finding import Finding, failed
from bot.kinds.viewer import Viewer
from bot.slack import blocks
from bot.slack.api import SlackApi
from bot.slack.blocks import Block, Message
from bot.slack.text import link, mention, when
from jobs.alerts.keys import subject_hash
from jobs.calendar import schedule
from jobs.kinds.job import AlertJob, JobWithMaxAlerts
from jobs.people.roster import Roster
from jobs.runtime.errors import Failure
from jobs.runtime.times import show_duration
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted
from jobs.settings.context import load_roster
from storage import alerts, job_records, outbox
from storage.alerts import Alert, Status

SomeJob = TypeVar("SomeJob", bound=AlertJob, covariant=True)
MOST_EXPLAINED = 10


class AlertKind(JobKind[SomeJob]):
    noun: ClassVar[str] = "alert"
    headers: ClassVar[Collection[str]] = ()  # those that its messages may have as a header block
    pause_effect = "Its alerts catch up afterwards."

    @computed_once
    def recovery(self) -> AlertRecovery:
        return AlertRecovery(self.context, self.noun, self.headers)

    @computed_once
    def roster(self) -> Roster:
        return load_roster(self.settings, self.state, self.now, self.report)

    def followed(self) -> list[Alert]:
        """The unresolved alerts whose subjects a run still looks for, oldest first."""
        return alerts.followed(self.state, followed_from(self.context))

    def too_many(self, drafts: Sequence[Draft]) -> Failure | None:
        over = self._over_the_limit(len(drafts), "this run", "none was sent and none is lost")
        return Failure(over) if over else None

    def limit_findings(self, due: int) -> Iterator[Finding]:
        if over := self._over_the_limit(due, "a run", "it would send none"):
            yield failed(over)

    def _over_the_limit(self, due: int, run: str, outcome: str) -> str | None:
        if not isinstance(self.job, JobWithMaxAlerts) or due <= self.job.max_alerts:
            return None
        return (
            f"{self.context.where}: {run} would raise {counted(due, 'new alert')}, which is over "
            f"max_alerts ({self.job.max_alerts:,}), so {outcome}. Narrow what the job finds, raise "
            f"max_alerts, or record them as sent with `duebell mark-sent {self.job.name} --all`"
        )

    def note_unpinged(self, owners: Iterable[Owner | None]) -> None:
        """For kinds that read every owner anew in each run."""
        reasons = {o.match.name: o.match.reason for o in owners if o and o.id and o.match.reason}
        job_records.note_unpinged(self.state, dict(sorted(reasons.items())[:200]))

    def follow_up(self) -> None:
        if self._is_on_duty():
            queue.queue_pings(self.context)
        if outbox.count_pending(self.state):
            queue.address(self.context, self.recovery.roster)

    def edit(self, slack: SlackApi, give_way: Callable[[], bool]) -> list[str]:
        return Editor(self.context, slack, self.recovery).catch_up(give_way)

    def has_follow_ups(self) -> bool:
        state, job = self.state, self.job
        if alerts.to_edit(state):
            return True
        # After a wipe, snoozes and escalations must not wait for the next run to be found again.
        is_behind = self.context.record().must_reconcile and job.schedule != schedule.OFF
        is_due = is_behind or alerts.snoozed_until(state, self.now)
        return bool(is_due or next(queue.due_pings(self.context), None)) and self._is_on_duty()

    def _is_on_duty(self) -> bool:
        if self.context.record().is_paused(self.now):
            return False
        return self.job.shifts is None or self.job.timetable().is_on_duty(self.now)

    def press(self, viewer: Viewer, clicked: Found, action: str, value: str) -> Message | None:
        return buttons.press(self.context, self.recovery, viewer, clicked, action, value)

    def reading(self) -> Reading:
        waiting = alerts.count_waiting(self.state, self._shown_from())
        return Reading(read_at=self.context.record().read_at, open_alerts=waiting)

    def _shown_from(self) -> datetime:
        """What the last read followed, so that a job that has stopped does not look idle."""
        return followed_from(replace(self.context, now=self.context.record().read_at or self.now))

    def explain(self, subject: str) -> Sequence[Explanation]:
        found = alerts.about(self.state, [subject_hash(subject)])[-MOST_EXPLAINED:]
        if not found:
            return []
        newest = found[-1]
        lines = [f"*{link(newest.url, subject)}* in {self.job.name}"]
        for alert in found:
            raised = f"• {when(alert.activity_at, self.settings.timezone)}:"
            lines.append(" ".join([raised, *self.story(alert), self.whereabouts(alert.key)]))
        return [Explanation(lines, newest.handle, newest.destination)]

    def story(self, alert: Alert) -> list[str]:
        """The sentences that tell what its message shows."""
        said = [f"{alert.header}."] if alert.header else []
        if alert.handed_over:
            said.append(layout.passed_to(alert))
        if alert.owner_hash == NOBODY:
            said += [] if alert.handed_over else ["It has no owner."]
        elif alert.cover:
            said.append(f"The owner was away, so {mention(alert.cover)} was pinged.")
        elif alert.handle is None and alert.subject:
            said.append("Not pinged: the owner has no active Slack member in the people file.")
        if alert.escalated and alert.status != Status.OPEN:
            said.append("Escalated.")
        return [*said, layout.status_line(alert, self.settings.timezone) or "Nobody is on it yet."]

    def whereabouts(self, key: str) -> str:
        """An alert in direct messages is found where its newest ping went."""
        post = outbox.get(self.state, key)
        pings = stand_ins(self.context, key) if post and is_conversation(post.channel) else []
        return whereabouts(self.context, pings[0] if pings else post)

    def home(self, viewer: Viewer) -> list[Block]:
        if (read_at := self.context.record().read_at) is None:
            return [blocks.context("The source has not been read yet.")]
        lines = AlertHome(self.context, self.noun, self._shown_from()).own(viewer)
        return [*blocks.sections(lines), blocks.context(self.freshness(read_at))]

    def team_view(self) -> list[Block]:
        return blocks.sections(AlertHome(self.context, self.noun, self._shown_from()).team())

    def freshness(self, read_at: datetime) -> str:
        return f"Source read {show_duration(self.now - read_at)} ago."
