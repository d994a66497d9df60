"""The kinds that read a window over a log: its watermark, lag and sweep, and their check."""

from abc import abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import ClassVar, Generic, Protocol, TypeVar

from bot.alerts import stamp
from bot.alerts.following import follow, release_held
from bot.alerts.queue import raise_alerts
from bot.alerts.subjects import Draft, Subject
from bot.delivery.reconciler import Reconciler
from bot.kinds.alerting import AlertRuns
from bot.kinds.finding import Finding, passed, warned
from jobs.alerts.keys import activity_hash
from jobs.calendar.schedule import HOURLY
from jobs.kinds.window import (
    Window,
    WindowJob,
    first_ignore_before,
    freshness_warnings,
    gap,
    shows_true_lag,
    stalls_at,
    window_for,
)
from jobs.runtime.errors import Failure
from jobs.runtime.times import show_duration, show_time
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import JobContext
from jobs.tickets.trust import Trust
from storage import fingerprints, job_records, lags, verdicts
from storage.alerts import Alert
from storage.fingerprints import Fingerprint

CLOCK_SLACK = timedelta(minutes=5)
YEAR = timedelta(days=366)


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


class WindowRuns(AlertRuns[SomeJob], Generic[SomeJob, Row]):
    can_stall: ClassVar[bool] = True  # whether a long quiet means that the source has stopped
    mark_advice: ClassVar[str] = "The mark works on the query's key, which is compared exactly."
    row_nouns: ClassVar[tuple[str, str]] = ("row", "rows")
    history: Sequence[Row] | None = None  # a replay's rows, oldest first, in place of the source
    _rows: Sequence[Row] = ()  # as read, with any that are from the future
    _quiet: tuple[datetime, datetime] | Failure | None = None

    @abstractmethod
    def rows_since(self, since: datetime) -> list[Row]:
        """Returns the source's rows from then on. Raises a Failure."""

    @abstractmethod
    def judge(self, rows: list[Row], window: Window, *, marks_sent: bool) -> Judged:
        """Judges those of the rows that are in the window. The older ones are context.

        With `marks_sent`, what would alert is settled as sent instead.
        """

    @abstractmethod
    def subjects(self, alerts: list[Alert], rows: list[Row]) -> Iterable[tuple[Alert, Subject]]:
        """Pairs each alert with what the rows show of its subject, if they show it."""

    @abstractmethod
    def made_needless(self, ids: set[str]) -> set[str]:
        """Returns the keys of the alerts that need not go out once these rows count as sent."""

    def prepare(self) -> None:
        super().prepare()
        record = self.context.record()
        if record.kept_from is None:
            last_read = min(record.read_at or self.now, self.now)
            job_records.note(self.state, kept_from=last_read - self.job.max_lookback)
        if record.ignore_before is None:
            clock = self.job.working_time()
            start = first_ignore_before(self.job, record, self.now, clock)
            job_records.note(self.state, ignore_before=start)

    def read(self, *, sweep: bool = False) -> None:
        window = window_for(self.job, self.context.record(), self.now, sweep=sweep)
        # A case can close, or change hands, without a new row.
        led = (alert.led_at - stamp.ROUNDING for alert in self.followed())
        self._rows = self._read(min([window.since, *led]))
        try:
            self._quiet = self._measure_quiet()
        except Failure as failure:  # it fails the run only once the alerts are committed
            self._quiet = failure

    def plan(self, reconciler: Reconciler) -> None:
        self._plan(reconciler)

    def _plan(self, reconciler: Reconciler | None) -> Judged:
        """Judges the rows and commits it all. Without a reconciler, it marks alerts as sent."""
        marks_sent, record = reconciler is None, self.context.record()
        window = window_for(self.job, record, self.now, sweep=marks_sent)
        read = self._rows
        rows = [row for row in read if row.created_at <= self.now]
        judged = self.judge(rows, window, marks_sent=marks_sent)
        while reconciler and self._learns_more(reconciler, judged, rows):
            window = window_for(self.job, self.context.record(), self.now)
            judged = self.judge(rows, window, marks_sent=False)
        trust = Trust(self.now, self.resolve_after)
        if refusal := self.too_many(judged.drafts):
            with self.state.transaction():
                follow(self.context, self.subjects(self.followed(), rows), trust)
            raise refusal

        watermark = self._watermark()
        opens = max(
            filter(None, (window.ignore_before, watermark and watermark - self.job.lookback))
        )
        holds = reconciler is not None and self.holds(judged.drafts, trust, reconciler)
        with self.state.transaction():
            judged.save()
            raise_alerts(self.context, judged.drafts, opens, holds=holds)
            follow(self.context, self.subjects(self.followed(), rows), trust)
            release_held(self.context, trust)
            self._advance(window, watermark, judged)
        self.report.counts.update(
            judged.counts, read=sum(r.created_at >= window.since for r in read)
        )
        if future := len(read) - len(rows):
            self.report.counts["future"] = future
        if isinstance(self._quiet, Failure):
            raise self._quiet
        if self._quiet:
            job_records.note(self.state, quiet_after=self._quiet[0], stalls_at=self._quiet[1])
        for warning in window_warnings(self.context, can_stall=self.can_stall):
            self.report.warn(warning)
        return judged

    def _read(self, since: datetime) -> list[Row]:
        if self.history is None:
            return self.rows_since(since)
        return list(self.history[bisect_left(self.history, since, key=lambda r: r.created_at) :])

    def _learns_more(self, reconciler: Reconciler, judged: Judged, rows: list[Row]) -> bool:
        """Searches where the alerts are and would go, and returns whether that may bring news."""
        oldest = self.now - self.settings.retention_of(self.job)
        return (
            self.learns_of_drafts(reconciler, judged.drafts)
            or (judged.needs_older_posts and reconciler.search_back_to(oldest))
            or self.learns_of_alerts(reconciler, lambda alerts: self.subjects(alerts, rows))
        )

    def _advance(self, window: Window, watermark: datetime | None, judged: Judged) -> None:
        state, job, now, record = self.state, self.job, self.now, self.context.record()
        if shows_true_lag(job, record, now, self.job.zone):
            lags.add(state, now, judged.lags)
        if missed := gap(job, record, now):
            job_records.note(state, gap_from=missed[0], gap_to=missed[1])
        swept_at = now if window.is_sweep else record.swept_at
        job_records.note(state, read_at=now, watermark=watermark, swept_at=swept_at)

    def _watermark(self) -> datetime | None:
        times = (row.created_at for row in self._rows if row.created_at <= self.now)
        return max(filter(None, [self.context.record().watermark, *times]), default=None)

    def _measure_quiet(self) -> tuple[datetime, datetime] | None:
        """Ask the source, once in each long quiet spell, how long its spells usually are.

        Returns when this spell began, and when it will count as a stall.
        """
        newest = self._watermark()
        is_quiet = self.can_stall and newest and self.now - newest > self.job.lookback
        if not (newest and is_quiet) or self.context.record().quiet_after == newest:
            return None
        times = [row.created_at for row in self._read(newest - self.job.max_lookback)]
        return newest, self.stalls_at([newest, *(at for at in times if at < newest)])

    def stalls_at(self, times: Sequence[datetime]) -> datetime:
        return stalls_at(self.job, times, self.job.work_calendar)

    def mark_sent(self, ids: set[str]) -> tuple[str, set[str], str]:
        state = self.state
        hashes = set(map(activity_hash, ids))
        # An earlier mark is made anew, so that it is kept for a whole `retention` from now.
        posted = {e.hash for e in fingerprints.find(state, hashes).values() if e.message_key}
        fingerprints.add(state, (Fingerprint(e, None, self.now) for e in hashes - posted))
        advice = ""
        if unseen := ids - verdicts.of_activities(state, ids).keys():
            advice = f"No run has read {some_of(sorted(unseen), 5)} yet. {self.mark_advice}"
        return counted(len(ids), *self.row_nouns), self.made_needless(ids), advice

    def mark_all_sent(self) -> str:
        self.prepare()
        self.read(sweep=True)
        return counted(self._plan(None).counts["marked_sent"], *self.row_nouns)


def recent_lag(context: JobContext[WindowJob]) -> lags.Lag | None:
    read_at = context.record().read_at or context.now
    return lags.since(context.state, read_at - context.job.max_lookback)


def window_warnings(context: JobContext[WindowJob], *, can_stall: bool) -> list[str]:
    zone, lag = context.job.zone, recent_lag(context)
    return freshness_warnings(context.job, context.record(), lag, zone, can_stall=can_stall)


def window_findings(context: JobContext[WindowJob], times: Sequence[datetime]) -> Iterator[Finding]:
    """Yields what `check` says of a log whose last `max_lookback` has rows at those times."""
    from jobs.sources.sql.query import takes_since
    from jobs.sources.sql.since_proof import prove_since  # slow to import

    job, where, now = context.job, context.where, context.now
    yield passed(
        f"{where}: sources.{job.source} answers, the query has its columns, and the last "
        f"{show_duration(job.max_lookback)} hold {counted(len(times), 'row')}"
    )
    yield from map(warned, context.report.warnings)
    if not takes_since(job.query, job.log):
        yield warned(f"{where}: the query reads the whole view. Add WHERE created_at >= :since")
    elif proof := prove_since(
        job.log, job.query, where, "created_at", now, job.max_lookback, job.zone
    ):
        yield passed(proof)
    if times and (newest := max(times)) > now + CLOCK_SLACK:
        yield warned(
            f"{where}: the newest activity is {show_duration(newest - now)} in the future, and "
            f"waits until then. Set sources.{job.source}.timezone to the zone of the view's times"
        )
    yield from _left_out(context, times)
    lag, afters = recent_lag(context), [step.after for step in job.escalate if step.after]
    if lag and afters and min(afters) < lag.median:
        yield warned(
            f"{where}: escalate.after is {show_duration(min(afters))}, but rows usually take "
            f"{show_duration(lag.median)} to arrive, so work that is done may escalate. Raise it"
        )
    if job.working_hours:
        yield from _long_breaks(context)


def _left_out(context: JobContext[WindowJob], times: Sequence[datetime]) -> Iterator[Finding]:
    record, start = context.record(), context.now - context.job.lookback
    before = record.ignore_before
    if before and (missed := sum(start <= at < before for at in times)):
        remedy = "Go through them by hand"
        if record.watermark is None:
            remedy = "The job has read nothing yet, so move the state aside to start it afresh"
        yield warned(
            f"{context.where}: the first run had a shorter lookback, so nothing before "
            f"{show_time(before, context.job.zone)} alerts. That leaves out "
            f"{counted(missed, 'row')} within today's lookback. {remedy}"
        )


def _long_breaks(context: JobContext[WindowJob]) -> Iterator[Finding]:
    job, now = context.job, context.now
    runs = job.timetable().runs_after(now, HOURLY)
    breaks = ((end - start, start) for start, end in pairwise(takewhile((now + YEAR).__gt__, runs)))
    length, start = max(breaks, default=(timedelta(), now))
    if (needed := length + job.lookback) > job.max_lookback:
        yield warned(
            f"{context.where}: the days off after {show_time(start, context.job.zone)} "
            f'would put activity out of reach. Set max_lookback = "{needed.days + 1}d"'
        )
