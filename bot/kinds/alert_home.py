"""A job's alerts on App Home: a person's own, and the team's."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.alerts import layout
from bot.alerts.recovery import stand_ins
from bot.delivery.destinations import direct_name, is_conversation, permalink
from bot.kinds.viewer import Viewer
from bot.slack.text import inline, link, when
from jobs.kinds.job import AlertJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted, first_people, tallied
from jobs.settings.context import JobContext
from storage import alerts, destinations, outbox
from storage.alerts import Alert, Status

SHOWN = 10
OLDEST_SHOWN = 5
WAITS_OF_THE_LAST = timedelta(days=30)
_COLUMNS = {
    Status.OPEN: "unacknowledged",
    Status.ACKNOWLEDGED: "acknowledged",
    Status.SNOOZED: "snoozed",
}


@dataclass(frozen=True)
class AlertHome:
    context: JobContext[AlertJob]
    noun: str
    since: datetime  # older alerts are no longer followed

    def own(self, viewer: Viewer) -> Iterator[str]:
        state, job = self.context.state, self.context.job
        handles = [*viewer.user.handles, *viewer.covered]
        waiting, total = alerts.waiting_for(state, handles, self.since, SHOWN)
        if total or not viewer.leads(job):  # a lead reads the team's count just below
            yield f"Yours: *{counted(total, self.noun)}* that nobody took"
        yield from self._lines(viewer, waiting, total)
        held, total = alerts.in_hand_of(state, handles, self.since, SHOWN)
        if total:
            yield f"*{total:,} acknowledged or snoozed*"
            yield from self._lines(viewer, held, total)

    def team(self) -> Iterator[str]:
        state, _job = self.context.state, self.context.id
        by_owner: dict[str, Counter[str]] = defaultdict(Counter)
        for each in alerts.tallies(state, self.since):
            by_owner[each.owner][each.status] = each.alerts
        ranked = sorted(by_owner.items(), key=lambda each: (-each[1][Status.OPEN], each[0]))
        yield f"*Team*: {_tally(sum(by_owner.values(), Counter())) or 'no open alerts'}"
        yield from first_people(
            [f"{inline(name) or 'No owner'}: {_tally(n)}" for name, n in ranked]
        )
        if oldest := alerts.oldest_waiting(state, self.since, OLDEST_SHOWN):
            yield "*Waiting longest*"
            yield from (self._line(None, each) for each in oldest)
        if waits := alerts.waits(state, self.context.now - WAITS_OF_THE_LAST):
            median = show_duration(timedelta(seconds=statistics.median(waits)))
            most = show_duration(timedelta(seconds=waits[(9 * len(waits) - 1) // 10]))
            yield (
                f"Time to acknowledge, over {counted(len(waits), self.noun)} of the last "
                f"{WAITS_OF_THE_LAST.days} days: median {median}, and nine in ten within {most}."
            )

    def _lines(self, viewer: Viewer, shown: Sequence[Alert], total: int) -> Iterator[str]:
        for alert in shown:
            # Whoever holds an alert need not be its owner, nor still be in its channel.
            is_barred = viewer.is_barred(self.context.job, alert.destination, alert.handle)
            yield "One in a private channel" if is_barred else self._line(viewer, alert)
        if total > len(shown):
            yield f"and {total - len(shown):,} older"

    def _line(self, viewer: Viewer | None, alert: Alert) -> str:
        zone, url = self.context.job.zone, self._link_for(viewer, alert)
        is_own = viewer and viewer.user.is_known_as(alert.handle)
        parts = (
            layout.subject_link(alert),
            inline(alert.header),
            when(alert.activity_at, zone),
            "" if is_own else f"for {inline(alert.owner) or 'nobody'}",
            layout.status_line(alert, zone),
            url and link(url, "alert"),
        )
        return " · ".join(filter(None, parts))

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


def _tally(by_status: Counter[str]) -> str:
    return ", ".join(tallied(*((by_status[status], word) for status, word in _COLUMNS.items())))
