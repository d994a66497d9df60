"""The views that the kinds which send alerts share, for a window and for a whole set."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any, ClassVar, TypeVar

from bot.alerts import layout
from bot.alerts.recovery import stand_ins
from bot.alerts.subjects import NOBODY, followed_from
from bot.delivery.destinations import is_conversation
from bot.delivery.recovery import Found
from bot.kinds import buttons
from bot.kinds.alert_home import AlertHome
from bot.kinds.alerting import AlertRuns
from bot.kinds.viewer import Declined, Viewer
from bot.kinds.views import Explanation, Inbox, SourceFacts, TeamWork, Views, whereabouts
from bot.kinds.window import WindowRuns, recent_lag, window_warnings
from bot.slack.blocks import Message
from bot.slack.text import inline, link, mention, when
from jobs.alerts import life
from jobs.alerts.keys import subject_hash
from jobs.calendar.schedule import HOURLY
from jobs.kinds.job import AlertJob
from jobs.kinds.window import (
    WindowJob,
    gap,
    read_through,
)
from jobs.people.roster import Roster
from jobs.runtime.times import show_duration
from jobs.runtime.waiting import computed_once
from jobs.settings.context import load_roster
from storage import alerts, outbox, similar_keys
from storage.alerts import Alert, Status

SomeJob = TypeVar("SomeJob", bound=AlertJob, covariant=True)
SomeWindowJob = TypeVar("SomeWindowJob", bound=WindowJob, covariant=True)
MOST_EXPLAINED = 10


class AlertViews(Views[SomeJob]):
    runs: ClassVar[type[AlertRuns[Any]]]  # of the same kind
    pause_effect = "Its alerts catch up afterwards."

    @computed_once
    def roster(self) -> Roster:
        return load_roster(self.settings, self.state, self.now, self.context.report)

    def press(self, viewer: Viewer, clicked: Found, action: str, value: str) -> Message | None:
        recovery = self.runs(self.context).recovery
        return buttons.press(self.context, recovery, viewer, clicked, action, value)

    def act(self, viewer: Viewer, key: str, action: str, value: str = "") -> Message | None:
        """Handle a button of that alert's where there is no clicked message, as on Home."""
        recovery = self.runs(self.context).recovery
        return buttons.act(self.context, recovery, viewer, key, action, value)

    def facts(self) -> SourceFacts:
        state, since = self.state, self._shown_from()
        return SourceFacts(
            read_at=self.context.record().read_at,
            open_alerts=alerts.count_waiting(state, since),
            not_followed=alerts.let_go_for(state, None, since, 0)[1]
            if self.job.ends_by_hand
            else 0,
        )

    def _shown_from(self) -> datetime:
        """Return how far back the last read followed alerts, even if the job has stopped."""
        return followed_from(replace(self.context, now=self.context.record().read_at or self.now))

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
        """The hashes by which the alerts on a case, row or ticket of that name may go."""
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
        if (read_at := self.context.record().read_at) is None:
            return Inbox(footnote="The source has not been read yet.")
        inbox = AlertHome(self.context, self.runs.noun, self._shown_from()).inbox(viewer)
        inbox.footnote = self.freshness(read_at) if inbox.items else ""
        return inbox

    def team(self) -> TeamWork:
        return AlertHome(self.context, self.runs.noun, self._shown_from()).team()

    def keys_like(self, typed: str) -> list[str]:
        return similar_keys.of_alerts(self.state, typed)

    def freshness(self, read_at: datetime) -> str:
        return f"Source read {show_duration(self.now - read_at)} ago."


class SetViews(AlertViews[SomeJob]):
    def story(self, alert: Alert) -> list[str]:
        said = super().story(alert)
        if (since := alert.missing_since) and not life.is_over(alert):
            said.append(f"Its row has been gone since {when(since, self.job.zone)}.")
            said.append(self.why_still_open((self.context.record().read_at or self.now) - since))
        return said

    def why_still_open(self, gone_for: timedelta) -> str:
        if gone_for < (wait := self.runs(self.context).resolve_after):
            return f"It is resolved once that has lasted {show_duration(wait)}."
        return "It is not resolved while a row with no key may be its row, or most rows are gone."

    def never_seen(self) -> str:
        if (read_at := self.context.record().read_at) is None:
            return f"{self.job.name} has not read its source yet."
        return (
            f"{self.job.name} last read its source at {when(read_at, self.job.zone)}, and "
            "has raised no alert on it. Keys are compared exactly."
        )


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

    def freshness(self, read_at: datetime) -> str:
        text = f"View read {show_duration(self.now - read_at)} ago."
        if newest := self.context.record().watermark:
            text += f" Its newest activity is {show_duration(self.now - newest)} old."
        return text

    def never_seen(self) -> str:
        record, zone, name = self.context.record(), self.job.zone, self.job.name
        if record.read_at is None:
            return f"{name} has not read its view yet."
        read = f"{name} last read its view at {when(record.read_at, zone)}"
        if record.watermark is None:
            return f"{read}, and has found no activity yet. Ask an admin to run `duebell check`."
        return (
            f"{read}, and the newest activity there was from {when(record.watermark, zone)}. "
            "Anything later is still on its way; anything earlier is too old or is left out by the "
            "job's query."
        )
