"""What the kinds that send alerts share: the alert's life, and how it is told to people."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import ClassVar, TypeVar

from bot.alerts import layout, queue
from bot.alerts.editor import Editor
from bot.alerts.recovery import AlertRecovery, followed_from
from bot.alerts.subjects import NOBODY, Draft, Owner
from bot.delivery.destinations import direct_name, is_conversation, permalink
from bot.delivery.recovery import Found
from bot.kinds import buttons
from bot.kinds.base import Explanation, JobKind, Reading, whereabouts
from bot.kinds.finding import Finding, failed
from bot.kinds.viewer import Viewer
from bot.slack import blocks
from bot.slack.api import SlackApi
from bot.slack.blocks import Block, Message
from bot.slack.text import inline, link, mention, when
from jobs.alerts.keys import subject_hash
from jobs.calendar import schedule
from jobs.calendar.times import show_duration
from jobs.calendar.timetable import Timetable
from jobs.people.roster import Roster, load_roster
from jobs.runtime.errors import Failure
from jobs.runtime.wording import counted
from jobs.settings.jobs import AlertJob, LimitedJob
from storage import alerts, destinations, job_records, outbox
from storage.alerts import Alert, Status
from storage.outbox import Entry

SomeJob = TypeVar("SomeJob", bound=AlertJob, covariant=True)
SHOWN = 10
OLDEST_SHOWN = 5
WAITS_OF_THE_LAST = timedelta(days=30)


class AlertKind(JobKind[SomeJob]):
    noun: ClassVar[str] = "alert"
    headers: ClassVar[Collection[str]] = ()  # those that its messages may have as a header block
    pause_effect = "Its alerts catch up afterwards."

    @cached_property
    def recovery(self) -> AlertRecovery:
        return AlertRecovery(self.context, self.noun, self.headers)

    @cached_property
    def roster(self) -> Roster:
        return load_roster(self.settings, self.state, self.now, self.report)

    def followed(self) -> list[Alert]:
        """The unresolved alerts whose subjects a run still looks for, oldest first."""
        return alerts.followed(self.state, self.job.id, followed_from(self.context))

    def too_many(self, drafts: Sequence[Draft]) -> Failure | None:
        over = self._over_the_limit(len(drafts), "this run", "none was sent and none is lost")
        return Failure(over) if over else None

    def limit_findings(self, due: int) -> Iterator[Finding]:
        if over := self._over_the_limit(due, "a run", "it would send none"):
            yield failed(over)

    def _over_the_limit(self, due: int, run: str, outcome: str) -> str | None:
        if not isinstance(self.job, LimitedJob) or due <= self.job.max_alerts:
            return None
        return (
            f"{self.context.where}: {run} would raise {counted(due, 'new alert')}, which is over "
            f"max_alerts ({self.job.max_alerts:,}), so {outcome}. Mend the query, or raise "
            f"max_alerts, or record them as sent with `duebell mark-sent {self.job.name} --all`"
        )

    def note_unpinged(self, owners: Iterable[Owner | None]) -> None:
        """For kinds that read every owner anew in each run."""
        reasons = {o.match.name: o.match.reason for o in owners if o and o.id and o.match.reason}
        job_records.note_unpinged(self.state, self.job.id, dict(sorted(reasons.items())[:200]))

    def follow_up(self) -> None:
        if self._is_on_duty():
            queue.queue_pings(self.context)
        if outbox.count_pending(self.state, self.job.id):
            queue.address(self.context, self.recovery.roster)

    def edit(self, slack: SlackApi, give_way: Callable[[], bool]) -> list[str]:
        return Editor(self.context, slack, self.recovery).catch_up(give_way)

    def has_follow_ups(self) -> bool:
        state, job = self.state, self.job
        if alerts.to_edit(state, job.id):
            return True
        # After a wipe, snoozes and escalations must not wait for the next run to be found again.
        is_behind = self.context.record().must_reconcile and job.schedule != schedule.OFF
        is_due = is_behind or alerts.snoozed_until(state, job.id, self.now)
        return bool(is_due or next(queue.due_pings(self.context), None)) and self._is_on_duty()

    def _is_on_duty(self) -> bool:
        if self.context.record().is_paused(self.now):
            return False
        return self.job.shifts is None or Timetable(self.settings, self.job).is_on_duty(self.now)

    def press(self, viewer: Viewer, clicked: Found, action: str, value: str) -> Message | None:
        return buttons.press(self.context, self.recovery, viewer, clicked, action, value)

    def reading(self) -> Reading:
        waiting = alerts.count_waiting(self.state, self.job.id, self._shown_from())
        return Reading(read_at=self.context.record().read_at, open_alerts=waiting)

    def _shown_from(self) -> datetime:
        """What the last read followed, so that a job that has stopped does not look idle."""
        return followed_from(replace(self.context, now=self.context.record().read_at or self.now))

    def explain(self, subject: str) -> Sequence[Explanation]:
        found = alerts.about(self.state, self.job.id, [subject_hash(subject)])[-SHOWN:]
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
        post = outbox.get(self.state, self.job.id, key)
        return whereabouts(self.context, next(iter(self._stand_ins(post)), post))

    def _stand_ins(self, post: Entry | None) -> list[Entry]:
        """For an alert in direct messages, the pings that went elsewhere, newest first."""
        if post is None or not is_conversation(post.channel):
            return []
        replies = outbox.following_up(self.state, self.job.id, post.key)
        found = (each for each in replies if each.ts and not each.thread_ts)
        return sorted(found, key=lambda each: each.ts or "", reverse=True)

    def _link_for(self, viewer: Viewer | None, alert: Alert) -> str | None:
        """To the alert or to what stands in for it, but never into others' direct messages."""
        post = outbox.get(self.state, self.job.id, alert.key)
        own = viewer and destinations.direct_channel(self.state, direct_name(viewer.user.id))
        for each in (post, *self._stand_ins(post)):
            if each and (not is_conversation(each.channel) or each.channel == own):
                return permalink(self.state, self.job, each)
        return None

    def home(self, viewer: Viewer) -> list[Block]:
        read_at = self.context.record().read_at
        if read_at is None:
            return [blocks.context("The source has not been read yet.")]
        state, job, since = self.state, self.job.id, self._shown_from()
        handles = [*viewer.user.handles, *viewer.covered]
        waiting, total = alerts.waiting_for(state, job, handles, since, SHOWN)
        lines = []
        if total or not viewer.leads(self.job):  # a lead reads the team's count just below
            lines.append(f"Yours: *{counted(total, self.noun)}* that nobody took")
        lines += self._lines(viewer, waiting, total)
        held, total = alerts.in_hand_of(state, job, handles, since, SHOWN)
        if total:
            lines += [f"*{total:,} acknowledged or snoozed*", *self._lines(viewer, held, total)]
        return [*blocks.sections(lines), blocks.context(self.freshness(read_at))]

    def freshness(self, read_at: datetime) -> str:
        return f"Source read {show_duration(self.now - read_at)} ago."

    def _lines(self, viewer: Viewer, shown: Sequence[Alert], total: int) -> list[str]:
        lines = [self._line(viewer, alert) for alert in shown]
        return lines + ([f"and {total - len(shown):,} older"] if total > len(shown) else [])

    def _line(self, viewer: Viewer | None, alert: Alert) -> str:
        zone = self.settings.timezone
        url = self._link_for(viewer, alert)
        parts = (
            layout.subject_link(alert),
            inline(alert.header),
            when(alert.activity_at, zone),
            ""
            if viewer and viewer.user.is_known_as(alert.handle)
            else f"for {inline(alert.owner) or 'nobody'}",
            layout.status_line(alert, zone),
            url and link(url, "alert"),
        )
        return " · ".join(filter(None, parts))

    def team_view(self) -> list[Block]:
        by_owner: dict[str, Counter[str]] = defaultdict(Counter)
        for each in alerts.tallies(self.state, self.job.id, self._shown_from()):
            by_owner[each.owner][each.status] = each.alerts
        ranked = sorted(by_owner.items(), key=lambda each: (-each[1][Status.OPEN], each[0]))
        lines = [f"*Team*: {_tally(sum(by_owner.values(), Counter())) or 'no open alerts'}"]
        lines += (f"{inline(name) or 'No owner'}: {_tally(tally)}" for name, tally in ranked[:30])
        if ranked[30:]:
            lines.append(f"and {counted(len(ranked[30:]), 'more person', 'more people')}")
        if oldest := alerts.oldest_waiting(
            self.state, self.job.id, self._shown_from(), OLDEST_SHOWN
        ):
            lines += ["*Waiting longest*", *(self._line(None, each) for each in oldest)]
        if waits := alerts.waits(self.state, self.job.id, self.now - WAITS_OF_THE_LAST):
            median = show_duration(timedelta(seconds=statistics.median(waits)))
            most = show_duration(timedelta(seconds=waits[(9 * len(waits) - 1) // 10]))
            lines.append(
                f"Time to acknowledge, over {counted(len(waits), self.noun)} of the last 30 days: "
                f"median {median}, and nine in ten within {most}."
            )
        return blocks.sections(lines)


def _tally(by_status: Counter[str]) -> str:
    words = {
        Status.OPEN: "unacknowledged",
        Status.ACKNOWLEDGED: "acknowledged",
        Status.SNOOZED: "snoozed",
    }
    return ", ".join(
        f"{by_status[each]:,} {word}" for each, word in words.items() if by_status[each]
    )
