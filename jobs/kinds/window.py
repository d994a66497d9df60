"""Which stretch of a log a run reads, and whether the log keeps up with the job's lookback."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise
from typing import ClassVar, Self

from pydantic import model_validator

from jobs.calendar.clock import WorkingTime
from jobs.calendar.days import Calendar, days_between
from jobs.calendar.schedule import usual_gap
from jobs.kinds.job import AlertJob
from jobs.runtime.fields import PositiveDuration, Text
from jobs.runtime.times import DAY, show_duration, show_time
from jobs.sources.sql.settings import SqlSource
from storage.job_records import JobRecord
from storage.lags import Lag


class WindowJob(AlertJob):
    """A job that reads a window over a log."""

    ends_by_hand: ClassVar[bool] = True

    source: str
    """The name of a SQL source."""
    query: Text
    """The SQL that returns the log's rows."""
    lookback: PositiveDuration = timedelta(hours=12)
    """How far behind the newest row each run reads, which should be well above the source's lag."""
    max_lookback: PositiveDuration = timedelta(days=7)
    """The furthest back that any run reads, and how long an alert is followed. With
    `working_hours`, keep it above the longest holiday plus `lookback`.
    """

    @property
    def lead_in(self) -> timedelta:
        """How much earlier than the window a run reads, for the rows that bear on its first."""
        return timedelta()

    @model_validator(mode="after")
    def _fits_in_max_lookback(self) -> Self:
        if self.lookback > self.max_lookback:
            raise ValueError("lookback is longer than max_lookback. Raise max_lookback")
        if any(step.after and step.after >= self.max_lookback for step in self.escalate):
            raise ValueError("escalate.after must be shorter than max_lookback")
        return self

    @property
    def reach(self) -> timedelta:
        return self.max_lookback

    @property
    def follows_for(self) -> timedelta:
        return self.max_lookback

    def fit(self) -> None:
        self.warehouse_named(self.source)

    @property
    def log(self) -> SqlSource:
        return self.warehouse_named(self.source)


# Just under a day, so that a run that starts a moment early does not put it off.
SWEEP_EVERY = timedelta(hours=23, minutes=30)


@dataclass(frozen=True)
class Window:
    ignore_before: datetime  # nothing older ever alerts
    opens: datetime  # from here on, whatever is not settled is judged
    reaches: datetime  # from here to `opens`, only what was never seen
    since: datetime  # what the query is asked for
    is_sweep: bool


def first_ignore_before(
    job: WindowJob, record: JobRecord, now: datetime, clock: WorkingTime
) -> datetime:
    """Returns where a state that knows of no earlier run begins.

    Nothing was read during a break, so a lookback that ends inside one reaches to before it. The
    state may only have been wiped, after a week in which no alert left a marker.
    """
    start = (record.watermark or now) - job.lookback
    close = clock.last_close(start)
    return start if close == start else close - job.lookback


def window_for(job: WindowJob, record: JobRecord, now: datetime, *, sweep: bool = False) -> Window:
    ignore_before = record.ignore_before or now - job.lookback
    furthest = max(ignore_before, now - job.max_lookback)
    opens = max(furthest, record.watermark - job.lookback) if record.watermark else furthest
    is_sweep = sweep or record.swept_at is None or now - record.swept_at >= SWEEP_EVERY
    reaches = furthest if is_sweep else opens
    return Window(ignore_before, opens, reaches, reaches - job.lead_in, is_sweep)


def read_through(job: WindowJob, record: JobRecord) -> datetime | None:
    """Returns how far the view had got at the last read. A quiet one lags by `lookback`."""
    if record.read_at is None:
        return None
    return max(filter(None, (record.watermark, record.read_at - job.lookback)))


def gap(job: WindowJob, record: JobRecord, now: datetime) -> tuple[datetime, datetime] | None:
    """Returns the stretch that a break between reads has put out of reach."""
    known, limit = read_through(job, record), now - job.max_lookback
    return (record.watermark or known, limit) if known and known < limit else None


LAG_IS_NEAR = 0.75  # of lookback
CATCH_UP_AFTER = 1.5  # usual gaps between runs
RESTS_BELOW = 0.05  # the share of its rows that fall on days off


def shows_true_lag(job: WindowJob, record: JobRecord, now: datetime, zone: tzinfo) -> bool:
    """Whether new rows have only just arrived, unlike on a first run or after a break."""
    usual = max(usual_gap(job.schedule, now, zone), timedelta(hours=1))
    return record.read_at is not None and now - record.read_at <= usual * CATCH_UP_AFTER


def stalls_at(job: WindowJob, times: Sequence[datetime], calendar: Calendar) -> datetime:
    """Returns when silence since the newest of these rows means that the view has stopped.

    That is a lookback after its longest quiet spell would have ended. Days off do not count for a
    view that is all but silent on them.
    """
    times, zone = sorted(times), calendar.zone
    days = [at.astimezone(zone).date() for at in times]
    rests = sum(not calendar.is_business_day(day) for day in days) < RESTS_BELOW * len(days)

    def off(start: datetime, end: datetime) -> timedelta:
        passed = days_between(start.astimezone(zone).date(), end.astimezone(zone).date())
        return DAY * sum(rests and not calendar.is_business_day(day) for day in passed)

    spells = (end - start - off(start, end) for start, end in pairwise(times))
    newest, allowed = times[-1], job.lookback + max([timedelta(), *spells])
    end = newest + allowed
    while end < (later := newest + allowed + off(newest, end)):
        end = later
    return end


def freshness_warnings(
    job: WindowJob, record: JobRecord, lag: Lag | None, zone: tzinfo, *, can_stall: bool
) -> list[str]:
    where, lookback = job.where, show_duration(job.lookback)
    found = []
    if lag and lag.maximum >= job.lookback * LAG_IS_NEAR:
        found.append(
            f"{where}: the view's lag has reached {show_duration(lag.maximum)}, against a lookback "
            f"of {lookback}. Raise lookback, or such rows wait for the daily sweep"
        )
    if record.read_at is None:
        return found
    if record.watermark is None and can_stall:
        found.append(
            f"{where}: no row has been read yet. The view may lag more than the lookback of "
            f"{lookback}, or have stalled: run `duebell check`"
        )
    is_weighed = record.watermark and record.quiet_after == record.watermark
    if is_weighed and record.watermark and record.stalls_at and record.read_at > record.stalls_at:
        age = record.read_at - record.watermark
        found.append(
            f"{where}: the view may have stalled: its newest row was {show_duration(age)} old, "
            f"which is more than its lookback of {lookback} and its usual quiet spells explain"
        )
    if record.gap_from and record.gap_to and record.read_at - record.gap_to < 2 * job.max_lookback:
        found.append(
            f"{where}: there is a gap: the job fell more than max_lookback behind, so activity "
            f"from {show_time(record.gap_from, zone)} to {show_time(record.gap_to, zone)} "
            "was never judged. Go through those cases by hand"
        )
    return found
