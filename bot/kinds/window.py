"""The kinds that read a window over a log: its watermark, lag and sweep."""

from abc import abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import ClassVar, Generic, Protocol, TypeVar

from bot.alerts import stamp
from bot.alerts.queue import raise_alerts
from bot.alerts.subjects import Draft, Subject, first_destination, follow
from bot.delivery.reconciler import Reconciler
from bot.kinds.alerting import AlertKind
from bot.kinds.base import Reading
from bot.kinds.viewer import Declined
from bot.slack.text import when
from jobs.alerts.keys import activity_hash
from jobs.calendar.schedule import HOURLY
from jobs.kinds.window import (
    Window,
    WindowJob,
    first_ignore_before,
    freshness_warnings,
    gap,
    read_through,
    shows_true_lag,
    stalls_at,
    window_for,
)
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted, some_of
from storage import fingerprints, job_records, lags, verdicts
from storage.alerts import Alert
from storage.fingerprints import Fingerprint


class LogRow(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def created_at(self) -> datetime: ...


SomeJob = TypeVar("SomeJob", bound=WindowJob, covariant=True)
Row = TypeVar("Row", bound=LogRow)


@dataclass
class Judged:
    """What a kind makes of a window. Nothing of it is stored yet."""

    drafts: list[Draft]
    counts: Counter[str]  # by verdict
    lags: list[timedelta]  # of the rows that were seen for the first time
    save: Callable[[], None]  # stores the kind's own verdicts
    needs_older_posts: bool = False  # a post from before `max_lookback` would change a verdict


class WindowKind(AlertKind[SomeJob], Generic[SomeJob, Row]):
    can_stall: ClassVar[bool] = True  # whether a long quiet means that the source has stopped
    mark_advice: ClassVar[str] = "The mark works on the query's key, which is compared exactly."
    history: Sequence[Row] | None = None  # a replay's rows, oldest first, in place of the source

    @abstractmethod
    def read(self, since: datetime) -> list[Row]:
        """The source's rows from then on. Raises a Failure."""

    @abstractmethod
    def judge(self, rows: list[Row], window: Window, *, marks_sent: bool) -> Judged:
        """`rows` may go back beyond the window, and those are not to be judged. With `marks_sent`,
        what would alert is settled as sent instead.
        """

    @abstractmethod
    def subjects(self, alerts: list[Alert], rows: list[Row]) -> Iterable[tuple[Alert, Subject]]:
        """What the rows show of each alert's subject. One that they do not show is left out."""

    @abstractmethod
    def made_needless(self, ids: set[str]) -> set[str]:
        """The keys of the alerts that need not go out once these rows are marked as sent."""

    def prepare(self) -> None:
        record = self.context.record()
        if record.ignore_before is None:
            clock = self.job.working_time()
            start = first_ignore_before(self.job, record, self.now, clock)
            job_records.ignore_before(self.state, start)

    def plan(self, reconciler: Reconciler) -> None:
        self._plan(reconciler)

    def _plan(self, reconciler: Reconciler | None) -> Judged:
        """Without a reconciler, what would alert is marked as sent."""
        marks_sent, record = reconciler is None, self.context.record()
        window = window_for(self.job, record, self.now, sweep=marks_sent)
        # A case can close, or change hands, without a new row.
        led = (alert.led_at - stamp.ROUNDING for alert in self.followed())
        read = self._read(min([window.since, *led]))
        rows = [row for row in read if row.created_at <= self.now]
        judged = self.judge(rows, window, marks_sent=marks_sent)
        if reconciler and self._learns_more(reconciler, judged):
            window = window_for(self.job, self.context.record(), self.now)
            judged = self.judge(rows, window, marks_sent=False)
        if refusal := self.too_many(judged.drafts):
            with self.state.transaction():
                follow(self.context, self.subjects(self.followed(), rows))
            raise refusal

        watermark = max(
            filter(None, [record.watermark, *(r.created_at for r in rows)]), default=None
        )
        opens = max(
            filter(None, (window.ignore_before, watermark and watermark - self.job.lookback))
        )
        with self.state.transaction():
            judged.save()
            raise_alerts(self.context, judged.drafts, opens)
            follow(self.context, self.subjects(self.followed(), rows))
            self._advance(window, watermark, judged)
        self.report.counts.update(
            judged.counts, read=sum(r.created_at >= window.since for r in read)
        )
        if future := len(read) - len(rows):
            self.report.counts["future"] = future
        self._weigh_quiet()
        for warning in self._warnings():
            self.report.warn(warning)
        return judged

    def _read(self, since: datetime) -> list[Row]:
        if self.history is None:
            return self.read(since)
        return list(self.history[bisect_left(self.history, since, key=lambda r: r.created_at) :])

    def _learns_more(self, reconciler: Reconciler, judged: Judged) -> bool:
        """Another state may have told part of what an alert is about to tell."""
        places = {first_destination(self.job, draft.subject) for draft in judged.drafts}
        has_news = not self.too_many(judged.drafts) and reconciler.visit(sorted(places))
        oldest = self.now - self.settings.retention_of(self.job)
        return (judged.needs_older_posts and reconciler.search_back_to(oldest)) or has_news

    def _advance(self, window: Window, watermark: datetime | None, judged: Judged) -> None:
        state, job, now, record = self.state, self.job, self.now, self.context.record()
        if shows_true_lag(job, record, now, self.settings.timezone):
            lags.add(state, now, judged.lags)
        if missed := gap(job, record, now):
            job_records.note_gap(state, *missed)
        job_records.note_window_read(state, now, watermark, was_sweep=window.is_sweep)

    def _weigh_quiet(self) -> None:
        """Once in each long quiet spell, ask the source how long its spells usually are."""
        record = self.context.record()
        newest = record.watermark
        is_quiet = newest and self.now - newest > self.job.lookback
        if self.can_stall and newest and is_quiet and record.quiet_after != newest:
            times = [row.created_at for row in self._read(newest - self.job.max_lookback)]
            stalls_at = self.stalls_at([newest, *(at for at in times if at < newest)])
            job_records.note_quiet(self.state, newest, stalls_at)

    def stalls_at(self, times: Sequence[datetime]) -> datetime:
        calendar = self.job.new_calendar()
        return stalls_at(self.job, times, calendar, self.settings.timezone)

    def _warnings(self) -> list[str]:
        record = self.context.record()
        zone, lag = self.settings.timezone, self._lag()
        return freshness_warnings(self.job, record, lag, zone, can_stall=self.can_stall)

    def _lag(self) -> lags.Lag | None:
        read_at = self.context.record().read_at or self.now
        return lags.since(self.state, read_at - self.job.max_lookback)

    def mark_sent(self, ids: set[str]) -> tuple[str, set[str], str]:
        state, _job = self.state, self.job.id
        hashes = set(map(activity_hash, ids))
        # An earlier mark is made anew, so that it is kept for a whole `retention` from now.
        posted = {e.hash for e in fingerprints.find(state, hashes).values() if e.message_key}
        fingerprints.add(state, (Fingerprint(e, None, self.now) for e in hashes - posted))
        advice = ""
        if unseen := ids - verdicts.of_activities(state, ids).keys():
            advice = f"No run has read {some_of(sorted(unseen), 5)} yet. {self.mark_advice}"
        return self.rows_in_words(len(ids)), self.made_needless(ids), advice

    def mark_all_sent(self) -> str:
        self.prepare()
        return self.rows_in_words(self._plan(None).counts["marked_sent"])

    def rows_in_words(self, number: int) -> str:
        return counted(number, "row")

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

    def reading(self) -> Reading:
        watermark, lag = self.context.record().watermark, self._lag()
        return replace(
            super().reading(),
            watermark=watermark,
            newest_row_age=self.now - watermark if watermark else None,
            lag_median=lag.median if lag else None,
            lag_max=lag.maximum if lag else None,
            warnings=self._warnings(),
        )

    def freshness(self, read_at: datetime) -> str:
        text = f"View read {show_duration(self.now - read_at)} ago."
        if newest := self.context.record().watermark:
            text += f" Its newest activity is {show_duration(self.now - newest)} old."
        return text

    def never_seen(self) -> str:
        record, zone, name = self.context.record(), self.settings.timezone, self.job.name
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
