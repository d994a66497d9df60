"""When one ticket is due, and how it stands. Pure functions of the ticket, its pauses and `now`."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from jobs.calendar.clock import NO_TIME, Stopwatch, WorkingTime
from jobs.calendar.days import Calendar
from jobs.runtime.times import DAY
from jobs.sla.targets import Target
from storage.tickets import Basis, DateValue, JiraSla, Timing, Verdict


def by_target(watch: Stopwatch, target: Target, basis: Basis, now: datetime) -> Timing:
    timing = Timing(Verdict.PAUSED, basis, lead_days=target.lead_days, used=watch.used(now))
    timing.pauses, timing.paused = tuple(watch.pauses), watch.paused_since is not None
    if target.lead_days is None:
        timing.allowed = target.span
        due_at = watch.reaches(target.span)
        if due_at and not (timing.paused and now <= due_at):
            _set_due_time(timing, watch, due_at, now)
    else:
        _set_due_date(timing, watch, target.lead_days, now)
    return timing


def by_own_due(watch: Stopwatch, due: DateValue, now: datetime) -> Timing:
    """A date or a time stands as it is given. No pause moves it."""
    if due.sla:
        return _by_jira_sla(watch, due.sla, now)
    due_at = watch.clock.close(due.day) if due.day else due.at
    assert due_at, "a source gives a date, a time or an SLA"
    timing = Timing(Verdict.ON_TIME, Basis.OWN_DATE if due.day else Basis.OWN_TIME)
    timing.allowed, timing.used = watch.used(due_at), watch.used(now)
    _set_due_time(timing, watch, due_at, now, due.day)
    if due.day and timing.verdict == Verdict.OVERDUE:
        timing.days_late = max(timing.days_late, 1)  # a line in days cannot say "0 days late"
    return timing


def _by_jira_sla(watch: Stopwatch, sla: JiraSla, now: datetime) -> Timing:
    timing = Timing(Verdict.ON_TIME, Basis.JIRA_SLA, used=sla.elapsed)
    if sla.completed:
        timing.basis = Basis.JIRA_SLA_MISSED if sla.breached else Basis.JIRA_SLA_MET
        return timing
    timing.allowed, timing.paused = sla.goal, sla.paused
    if sla.goal is not None and sla.remaining is not None:
        timing.used = sla.goal - sla.remaining
    if sla.breach_at and not sla.paused:
        _set_due_time(timing, watch, sla.breach_at, now)
        if (timing.verdict == Verdict.OVERDUE) != sla.breached and sla.goal is not None:
            # Jira's sums are those of another moment than `now`, so they are made here.
            between = watch.clock.between
            timing.used = max(
                sla.goal + between(sla.breach_at, now) - between(now, sla.breach_at), NO_TIME
            )
    elif sla.breached:
        timing.verdict = Verdict.OVERDUE
        ran_out = watch.clock.after(now, min(sla.remaining or NO_TIME, NO_TIME))
        timing.days_late = _days_late(watch, ran_out, _day_of(watch.clock, ran_out), now)
    elif sla.paused:
        timing.verdict = Verdict.PAUSED
    elif sla.remaining is not None:
        # Jira says that it is not late. Our calendar can tell whether it is soon, but not when.
        runs_out = watch.clock.after(now, sla.remaining)
        timing.verdict = _not_late(watch.clock, _day_of(watch.clock, runs_out), now)
    else:
        return Timing(Verdict.NOT_JUDGED, problem="Jira gives no breach time for its SLA")
    return timing


def _set_due_time(
    timing: Timing, watch: Stopwatch, due_at: datetime, now: datetime, due_on: date | None = None
) -> None:
    timing.due_on = due_on or _day_of(watch.clock, due_at)
    timing.due_at = due_at
    if now > due_at:
        timing.verdict = Verdict.OVERDUE
        timing.days_late = _days_late(watch, due_at, timing.due_on, now)
    else:
        timing.verdict = _not_late(watch.clock, timing.due_on, now)


def _set_due_date(timing: Timing, watch: Stopwatch, lead_days: int, now: datetime) -> None:
    clock, days = watch.clock, watch.clock.calendar
    created_on, today = clock.date_of(watch.start), clock.date_of(now)
    paused_days = list(watch.paused_days(now)) if watch.pauses else []
    due_on = days.add(created_on, lead_days)
    for first, last in paused_days:
        if first <= due_on:
            due_on = days.add(due_on, days.count(max(first - DAY, created_on), last))
    due_at = clock.close(due_on)
    if watch.paused_since and watch.paused_since <= due_at:
        return
    timing.due_on, timing.due_at, timing.allowed = due_on, due_at, watch.used(due_at)
    # A night shift closes on the next day, and the ticket is not late before then.
    if now >= due_at and (passed := days.count(due_on, today)):
        timing.verdict = Verdict.OVERDUE
        timing.days_late = max(passed - _count_within(days, paused_days, due_on, today), 1)
    else:
        timing.verdict = _not_late(clock, due_on, now)


def _day_of(clock: WorkingTime, due_at: datetime) -> date:
    """What is due at midnight is due on the day that ends then."""
    return clock.date_of(due_at - timedelta.resolution)


def _days_late(watch: Stopwatch, due_at: datetime, due_on: date, now: datetime) -> int:
    clock = watch.clock
    if clock.hours is None:
        return (watch.used(now) - watch.used(due_at)) // DAY
    today = clock.date_of(now)
    passed = clock.calendar.count(due_on, today)
    if passed and watch.pauses:
        return passed - _count_within(clock.calendar, watch.paused_days(now), due_on, today)
    return passed


def _count_within(
    days: Calendar, runs: Iterable[tuple[date, date]], after: date, through: date
) -> int:
    return sum(days.count(max(first - DAY, after), min(last, through)) for first, last in runs)


def _not_late(clock: WorkingTime, due_on: date, now: datetime) -> Verdict:
    is_soon = due_on <= clock.calendar.add(clock.date_of(now), 1)
    return Verdict.DUE_SOON if is_soon else Verdict.ON_TIME
