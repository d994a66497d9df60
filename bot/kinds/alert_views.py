"""The views that the kinds which send alerts share, for a window and for a whole set."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, ClassVar, TypeVar

from bot.alerts import layout
from bot.alerts.recovery import stand_ins
from bot.alerts.subjects import NOBODY, followed_from
from bot.delivery.destinations import direct_name, is_conversation, permalink
from bot.kinds.alerting import AlertRuns, SomeJob
from bot.kinds.viewer import Declined, Viewer
from bot.kinds.views import (
    MOST_ITEMS,
    Explanation,
    Inbox,
    InboxPart,
    Item,
    SourceFacts,
    TeamWork,
    Views,
    whereabouts,
)
from bot.kinds.window import WindowRuns, recent_lag, window_warnings
from bot.slack import blocks
from bot.slack.blocks import Block
from bot.slack.text import inline, link, mention, when
from jobs.alerts import life
from jobs.alerts.keys import job_hash, subject_hash
from jobs.calendar.schedule import HOURLY
from jobs.kinds.window import WindowJob, gap, read_through
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from jobs.tickets.order import priority_order
from storage import alerts, destinations, outbox
from storage.alerts import Alert, Status, Urgency
from storage.runs import Run

SomeWindowJob = TypeVar("SomeWindowJob", bound=WindowJob, covariant=True)
MOST_EXPLAINED = 10
WAITS_OF_THE_LAST = timedelta(days=30)


class AlertViews(Views[SomeJob]):
    runs: ClassVar[type[AlertRuns[Any]]]  # of the same kind
    pause_effect = "Its alerts catch up afterwards."

    def facts(self) -> SourceFacts:
        state, since = self.state, self._shown_from()
        return SourceFacts(
            read_at=self.read_at(),
            open_alerts=alerts.waiting(state, since).count(),
            not_followed=alerts.let_go(state, since).count() if self.job.ends_by_hand else 0,
        )

    def dry_run_notes(self, run: Run) -> list[str]:
        return [
            f"Not shown: an alert that nobody takes within {show_duration(step.after)} of its ping "
            f"escalates to {', '.join(step.to)}."
            for step in self.job.escalate
            if step.after and run.counts.get("alerted")
        ]

    def _shown_from(self) -> datetime:
        """Return how far back the last read followed alerts, even if the job has stopped."""
        return followed_from(replace(self.context, now=self.read_at() or self.now))

    def explain(self, subject: str) -> Sequence[Explanation]:
        if not (found := alerts.about(self.state, self.abouts_of(subject))):
            return []
        newest = found[-1]
        lines = [f"*{link(newest.url, subject)}* in {self.job.name}", *self.stories(found)]
        answer = f"*{inline(subject)}* alerted. {self.standing(newest)}"
        return [Explanation(lines, newest.handle, newest.destination, answer=answer)]

    def standing(self, alert: Alert) -> str:
        return layout.status_line(alert, self.job.zone) or "Nobody is on it yet."

    def abouts_of(self, subject: str) -> list[str]:
        """Return the hashes by which the alerts on a case, row or ticket of that name may go."""
        return [subject_hash(subject), *alerts.renamed_to(self.state, subject)]

    def stories(self, found: Sequence[Alert]) -> list[str]:
        """Tell the newest of these alerts, a line for each."""
        return [
            f"• {when(each.activity_at, self.job.zone)}: "
            + " ".join([*self.story(each), self.whereabouts(each.key)])
            for each in found[-MOST_EXPLAINED:]
        ]

    def story(self, alert: Alert) -> list[str]:
        """Return the sentences that tell what the alert's message shows."""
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
        return [*said, self.standing(alert)]

    def whereabouts(self, key: str) -> str:
        """Link to the alert or, in direct messages, to where its newest ping went."""
        if (alert := alerts.get(self.state, key)) and alert.successor:
            return ""  # the reader may be unable to open the place that it has left
        post = outbox.get(self.state, key)
        pings = stand_ins(self.context, key) if post and is_conversation(post.channel) else []
        return whereabouts(self.context, pings[0] if pings else post)

    def inbox(self, viewer: Viewer) -> Inbox:
        inbox, since = Inbox(), self._shown_from()
        handles = [*viewer.user.handles, *viewer.covered]
        takers = viewer.roster.on_duty(self.job.unassigned) if self.job.unassigned else []
        if any(map(viewer.owns, takers)) and viewer.sees_counts(self.job):
            handles.append("")
        queries = {InboxPart.NEEDS_ME: alerts.waiting_for, InboxPart.IN_HAND: alerts.in_hand_of}
        if self.job.ends_by_hand:
            queries[InboxPart.NOT_FOLLOWED] = alerts.let_go
        for group, query in queries.items():
            listed = query(self.state, since, handles)
            counts, room = listed.counts(), MOST_ITEMS
            inbox.totals[group] = sum(counts.values())
            for urgency in sorted(counts, key=_order_of):
                for alert in listed.oldest(urgency, room) if room else ():
                    order = (*_order_of(urgency), alert.activity_at)
                    inbox.items.append(Item(group, order, alert.subject, self._item(viewer, alert)))
                    room -= 1
        return inbox

    def team(self, viewer: Viewer) -> TeamWork:
        state, since, work = self.state, self._shown_from(), TeamWork()
        for owner, status, number in alerts.tallies(state, since):
            heading = "Waiting" if status == Status.OPEN else "In hand"
            work.counts[owner or "Unassigned", heading] += number
        work.waiting = [
            Item(InboxPart.NEEDS_ME, (alert.activity_at,), alert.subject, self._item(viewer, alert))
            for alert in alerts.waiting(state, since).longest_waiting(MOST_ITEMS)
        ]
        if waits := alerts.waits(state, self.now - WAITS_OF_THE_LAST):
            median = show_duration(timedelta(seconds=statistics.median(waits)))
            most = show_duration(timedelta(seconds=waits[(9 * len(waits) - 1) // 10]))
            text = (
                f"{self.job.name}: time to acknowledge, over "
                f"{counted(len(waits), self.runs.noun)} of the last {WAITS_OF_THE_LAST.days} days: "
                f"median {median}, and nine in ten within {most}."
            )
            work.blocks.append(blocks.context(text))
        return work

    def _item(self, viewer: Viewer, alert: Alert) -> list[Block]:
        """Lay out an alert for Home: its state and its title, its facts, and its buttons."""
        job, url = self.job, self._link_for(viewer, alert)
        # Whoever holds an alert need not be its owner, nor still be in its channel.
        if viewer.is_barred(job, alert.destination, alert.handle):
            return [blocks.section("An alert in a private channel")]
        emoji, _, state = layout.state_line(alert, job.zone).partition(" ")
        title = layout.linked_title(alert, alert.title or inline(f"{alert.header} {alert.subject}"))
        is_theirs = viewer.user.is_known_as(alert.handle)
        facts = (
            state.removesuffix("."),
            inline(alert.priority, 30),
            "" if alert.stage or life.is_held(alert) else when(alert.activity_at, job.zone),
            "" if is_theirs else f"for {inline(alert.owner) or 'nobody'}",
            url and link(url, "Alert"),
        )
        offered = layout.buttons(job, alert)
        if alert.holder == viewer.user.id:
            offered = [each for each in offered if each["action_id"] != layout.TAKE_OVER]
        return [
            blocks.section(f"{emoji} *{title or 'An alert'}*\n{' · '.join(filter(None, facts))}"),
            blocks.actions(*offered) | {"block_id": f"{job_hash(job.id)}:{alert.key}"},
        ]

    def _link_for(self, viewer: Viewer, alert: Alert) -> str | None:
        """Link to the alert or to what stands in for it, but never into others' direct messages."""
        post = outbox.get(self.state, alert.key)
        if post is None or not is_conversation(post.channel):
            return permalink(self.state, self.job, post)
        own = destinations.direct_channel(self.state, direct_name(viewer.user.id))
        for each in (post, *stand_ins(self.context, alert.key)):
            if not is_conversation(each.channel) or each.channel == own:
                return permalink(self.state, self.job, each)
        return None

    def keys_like(self, typed: str) -> list[str]:
        return alerts.subjects_like(self.state, typed)


class SetViews(AlertViews[SomeJob]):
    def story(self, alert: Alert) -> list[str]:
        said = super().story(alert)
        if (since := alert.missing_since) and not life.is_over(alert):
            said.append(f"Its row has been gone since {when(since, self.job.zone)}.")
            said.append(self.why_still_open((self.read_at() or self.now) - since))
        return said

    def why_still_open(self, gone_for: timedelta) -> str:
        if gone_for < (wait := self.runs(self.context).resolve_after):
            return f"It is resolved once that has lasted {show_duration(wait)}."
        return "It is not resolved while a row with no key may be its row, or most rows are gone."

    def why_unseen(self) -> str:
        return "has raised no alert on it. Keys are compared exactly."


class WindowViews(AlertViews[SomeWindowJob]):
    runs: ClassVar[type[WindowRuns[Any, Any]]]

    def check_pause(self, until: datetime) -> None:
        job, record, now = self.job, self.context.record(), self.now
        timetable = job.timetable()
        next_read = next(timetable.runs_after(until), None)
        if next_read is None or next_read - until >= job.max_lookback:  # something else runs it
            next_read = next(timetable.runs_after(until, HOURLY), until)
        unread_from = read_through(job, record) or now
        if not record.is_paused(now) and gap(job, record, now):
            unread_from = now  # what is out of reach already is no reason to refuse
        if next_read - unread_from >= job.max_lookback:
            raise Declined(
                f"A pause of {job.name} must be shorter than {show_duration(job.max_lookback)}, "
                "its max_lookback, counted from the newest activity read to the first run after "
                f"the pause. This one would be {show_duration(next_read - unread_from)} and lose "
                "alerts."
            )

    def facts(self) -> SourceFacts:
        watermark, lag = self.context.record().watermark, recent_lag(self.context)
        return replace(
            super().facts(),
            reads_whole=False,
            watermark=watermark,
            newest_row_age=self.now - watermark if watermark else None,
            lag_median=lag.median if lag else None,
            lag_max=lag.maximum if lag else None,
            warnings=window_warnings(self.context, can_stall=self.runs.can_stall),
        )

    def why_unseen(self) -> str:
        if watermark := self.context.record().watermark:
            return (
                f"the newest activity there was from {when(watermark, self.job.zone)}. Anything "
                "later is still on its way; anything earlier is too old or is left out by the "
                "job's query."
            )
        if self.runs.can_stall:
            return "has found no activity yet. Ask an admin to run `duebell check`."
        return "has found no row yet."  # which is no fault in a quiet log


def _order_of(urgency: Urgency) -> tuple[bool, bool, bool, str, int]:
    """Order the late first, then the escalated, then those due soon, and each by its priority."""
    stage, is_escalated, priority = urgency
    return stage != life.BREACH, not is_escalated, not stage, priority_order(priority, None), -stage
