"""Whether the view keeps up with the job's lookback."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise

from jobs.calendar.business_days import BusinessCalendar, days_between
from jobs.calendar.schedule import usual_gap
from jobs.calendar.times import DAY, show_duration, show_time
from jobs.settings.jobs import WindowJob
from storage.job_records import JobRecord
from storage.lags import Lag

LAG_IS_NEAR = 0.75  # of lookback
CATCH_UP_AFTER = 1.5  # usual gaps between runs
RESTS_BELOW = 0.05  # the share of its rows that fall on days off


def shows_true_lag(job: WindowJob, record: JobRecord, now: datetime, zone: tzinfo) -> bool:
    """On a first run or after a break, rows are new to us long after they reached the view."""
    usual = max(usual_gap(job.schedule, now, zone), timedelta(hours=1))
    return record.read_at is not None and now - record.read_at <= usual * CATCH_UP_AFTER


def stalls_at(
    job: WindowJob, times: Sequence[datetime], calendar: BusinessCalendar, zone: tzinfo
) -> datetime:
    """When silence since the newest of these rows means that the view has stopped.

    That is a lookback after its longest quiet spell would have ended. Days off do not count for a
    view that is all but silent on them.
    """
    times = sorted(times)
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


def warnings(
    job: WindowJob, record: JobRecord, lag: Lag | None, zone: tzinfo, *, can_stall: bool
) -> list[str]:
    where, lookback = f"jobs.{job.name}", show_duration(job.lookback)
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
