"""A job's alerts on App Home: a person's own, and the team's."""

import statistics
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.alerts import layout
from bot.alerts.recovery import stand_ins
from bot.delivery.destinations import direct_name, is_conversation, permalink
from bot.kinds.viewer import Viewer
from bot.kinds.views import MOST_ITEMS, Group, Inbox, Item, TeamWork
from bot.slack import blocks
from bot.slack.text import inline, link, when
from jobs.alerts.keys import job_hash
from jobs.kinds.job import AlertJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from storage import alerts, destinations, outbox
from storage.alerts import Alert, Status

OLDEST_SHOWN = 5
WAITS_OF_THE_LAST = timedelta(days=30)
_COLUMNS = {Status.OPEN: "Waiting", Status.ACKNOWLEDGED: "In hand", Status.SNOOZED: "In hand"}


@dataclass(frozen=True)
class AlertHome:
    context: JobContext[AlertJob]
    noun: str
    since: datetime  # older alerts are no longer followed

    def inbox(self, viewer: Viewer) -> Inbox:
        state, inbox = self.context.state, Inbox()
        handles = [*viewer.user.handles, *viewer.covered]
        queries = {Group.NEEDS_ME: alerts.waiting_for, Group.IN_HAND: alerts.in_hand_of}
        if self.context.job.ends_by_hand:
            queries[Group.NOT_FOLLOWED] = alerts.let_go_for
        for group, query in queries.items():
            found, inbox.totals[group] = query(state, handles, self.since, MOST_ITEMS)
            inbox.items += (self._item(viewer, group, each) for each in found)
        return inbox

    def team(self) -> TeamWork:
        state, work = self.context.state, TeamWork()
        for each in alerts.tallies(state, self.since):
            work.counts[each.owner or "Unassigned", _COLUMNS[Status(each.status)]] += each.alerts
        oldest = alerts.oldest_waiting(state, self.since, OLDEST_SHOWN)
        work.waiting = [self._item(None, Group.NEEDS_ME, each) for each in oldest]
        if waits := alerts.waits(state, self.context.now - WAITS_OF_THE_LAST):
            median = show_duration(timedelta(seconds=statistics.median(waits)))
            most = show_duration(timedelta(seconds=waits[(9 * len(waits) - 1) // 10]))
            text = (
                f"{self.context.job.name}: time to acknowledge, over "
                f"{counted(len(waits), self.noun)} of the last {WAITS_OF_THE_LAST.days} days: "
                f"median {median}, and nine in ten within {most}."
            )
            work.blocks.append(blocks.context(text))
        return work

    def _item(self, viewer: Viewer | None, group: Group, alert: Alert) -> Item:
        job, order = self.context.job, (alert.activity_at.timestamp(),)
        # Whoever holds an alert need not be its owner, nor still be in its channel.
        if viewer and viewer.is_barred(job, alert.destination, alert.handle):
            return Item(group, order, "", [blocks.section("An alert in a private channel")])
        has_it = viewer is not None and alert.holder == viewer.user.id
        offered = [
            each
            for each in layout.buttons(job, alert)
            if not (has_it and each["action_id"] == layout.TAKE_OVER)
        ]
        buttons = blocks.actions(*offered) | {"block_id": f"{job_hash(job.id)}:{alert.key}"}
        return Item(
            group, order, alert.subject, [blocks.section(self._text(viewer, alert)), buttons]
        )

    def _text(self, viewer: Viewer | None, alert: Alert) -> str:
        zone, url = self.context.job.zone, self._link_for(viewer, alert)
        is_own = viewer and viewer.user.is_known_as(alert.handle)
        title = alert.title or inline(f"{alert.header} {alert.subject}") or "An alert"
        details = (
            when(alert.activity_at, zone),
            "" if is_own else f"for {inline(alert.owner) or 'nobody'}",
            layout.state_line(alert, zone),
            link(alert.url, "Details") if alert.url else "",
            url and link(url, "Alert"),
        )
        return f"*{title}*\n{' · '.join(filter(None, details))}"

    def _link_for(self, viewer: Viewer | None, alert: Alert) -> str | None:
        """Link to the alert or to what stands in for it, but never into others' direct messages."""
        state, job = self.context.state, self.context.job
        post = outbox.get(state, alert.key)
        if post is None or not is_conversation(post.channel):
            return permalink(state, job, post)
        own = viewer and destinations.direct_channel(state, direct_name(viewer.user.id))
        for each in (post, *stand_ins(self.context, alert.key)):
            if not is_conversation(each.channel) or each.channel == own:
                return permalink(state, job, each)
        return None
