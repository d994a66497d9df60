"""Standard cron in a calendar's zone, and which of its times fall on duty.

APScheduler's own cron trigger counts Monday as 0 and fires twice in a repeated DST hour.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, pairwise, takewhile

from cronsim import CronSim, CronSimError

from jobs.calendar.clock import WorkingTime
from jobs.calendar.days import Calendar
from jobs.calendar.settings import Hours, parse_hours
from jobs.runtime.times import wall_clock

OFF = "off"
HOURLY = "0 * * * *"


def validated(schedule: str) -> str:
    if schedule.strip().lower() == OFF:
        return OFF
    try:
        next(CronSim(schedule, wall_clock()))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f"{str(error).lower() or 'it never fires'}: write standard cron such as "
            '"0 10 * * 1-5", or "off"'
        ) from None
    return schedule


def times_after(schedule: str, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
    if schedule != OFF:
        times = (each.astimezone(UTC) for each in CronSim(schedule, moment.astimezone(zone)))
        # Inside a repeated hour, cronsim can answer with the first pass, which is over.
        yield from (each for each in times if each > moment)


def usual_gap(schedule: str, moment: datetime, zone: tzinfo) -> timedelta:
    """The shortest time between runs. A job that something else runs is taken to be hourly."""
    times = times_after(HOURLY if schedule == OFF else schedule, moment, zone)
    return min(later - earlier for earlier, later in pairwise(islice(times, 4)))


# Far enough for a schedule that fires only on 29 February.
HORIZON = timedelta(days=5 * 366)
USUAL_HOURS = parse_hours("09:00-18:00")


class Timetable:
    """When a job is on duty, and which of its scheduled runs will do any work."""

    def __init__(
        self, calendar: Calendar, schedule: str, shifts: Hours | None, *, by_day: bool
    ) -> None:
        """Make one that is on duty in its shifts or, with `by_day`, all of each business day."""
        self.calendar = calendar
        self._schedule, self._by_day = schedule, by_day
        self._shifts = WorkingTime(shifts, calendar)

    def why_off_duty(self, moment: datetime) -> str | None:
        if not self._by_day:
            return None if self._shifts.includes(moment) else "outside working hours"
        day = self._shifts.date_of(moment)
        if self.calendar.is_business_day(day):
            return None
        return f"{day} is no business day ({self.calendar.holiday_name(day) or 'weekend'})"

    def is_on_duty(self, moment: datetime) -> bool:
        return self.why_off_duty(moment) is None

    def next_business_morning(self, moment: datetime) -> datetime:
        """When work starts on the first business day after that of `moment`."""
        hours = self._shifts.hours or self.calendar.settings.hours or USUAL_HOURS
        clock = WorkingTime(hours, self.calendar)
        return clock.opening(clock.calendar.add(clock.date_of(moment), 1))

    def runs_after(self, moment: datetime, schedule: str | None = None) -> Iterator[datetime]:
        times = times_after(schedule or self._schedule, moment, self.calendar.zone)
        return filter(self.is_on_duty, takewhile(lambda at: at < moment + HORIZON, times))
