"""What `duebell check` says of schedules and calendars."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import islice

import holidays

from bot.kinds.finding import Finding, failed, passed, warned
from jobs.calendar import schedule
from jobs.calendar.clock import WorkingTime
from jobs.calendar.days import Calendar, days_between, days_off
from jobs.kinds.job import Job
from jobs.runtime.times import show_time
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import JobContext
from jobs.settings.root import Settings

SHOWN = 3
AHEAD = timedelta(days=365)
# Of a country's subdivisions. A bare majority can be a few small ones, as in Germany.
MOST = 0.6


def schedule_findings(context: JobContext[Job]) -> Iterator[Finding]:
    settings, job, where = context.settings, context.job, context.where
    zone = job.zone
    coming = list(islice(job.timetable().runs_after(context.now), SHOWN))
    if until := context.record().pause_end(context.now):
        resume = f"{settings.slack.commands.alerts} resume {job.name}"
        yield warned(f"{where}: paused until {show_time(until, zone)}. To end that: {resume}")
    if job.schedule == schedule.OFF:
        yield passed(
            f'{where}.schedule: "off", so something else must call `duebell run {job.name}`'
        )
    elif coming:
        times = ", ".join(show_time(time, zone) for time in coming)
        yield passed(f"{where}.schedule: next runs are {times}")
    else:
        yield failed(f"{where}.schedule: it never fires in working time. Change it")
    days = [job.local_date(time) for time in coming]
    if job.only_on_business_days and len(set(days)) < len(days):
        yield warned(
            f"{where}.schedule: it fires more than once a day, but a day has one digest, so the "
            "later runs post nothing. Give it one time a day; for alerts during the day, add a "
            "deadlines job"
        )


def calendar_findings(context: JobContext[Job]) -> Iterator[Finding]:
    """Check a job's hours and holidays. One that works in real time has no use for either."""
    job, where = context.job, context.where
    if not (job.only_on_business_days or job.shifts):
        return
    if job.shifts:
        yield passed(f"{where}.working_hours: {job.shifts}")
    elif hours := job.work_calendar.settings.hours:
        yield passed(f"{where}: the calendar's hours: {hours}")
    if isinstance(job.calendar, str):
        yield passed(f"{where}: it follows the calendar {job.calendar}, in {job.zone}")
    else:
        yield from _holidays(where, "calendar", job.working_time(), context.now)


def named_calendar_findings(settings: Settings, now: datetime) -> Iterator[Finding]:
    """Check each [calendars.NAME], since a table's `clock` column may name any of them."""
    for name, named in settings.calendars.items():
        where, zone = f"calendars.{name}", named.timezone or settings.timezone
        yield passed(f"{where}: {named.hours or 'all 24 hours of a business day'}, in {zone}")
        yield from _holidays(where, where, WorkingTime(named.hours, Calendar(named, zone)), now)


def _holidays(where: str, section: str, clock: WorkingTime, now: datetime) -> Iterator[Finding]:
    calendar, settings, today = clock.calendar, clock.calendar.settings, clock.date_of(now)
    days = list(days_between(today - timedelta(days=1), today + AHEAD))
    coming = [f"{day} {name}" for day in days if (name := calendar.holiday_name(day))]
    if coming:
        yield passed(f"{where}: coming holidays: {', '.join(coming[:SHOWN])}")
    elif settings.country:
        yield warned(f"{where}: {settings.country} has no known holiday in the coming year")
    else:
        yield warned(
            f"{where}: public holidays count as business days. Set country under [{section}], or "
            "list the days in extra_holidays"
        )
    if settings.country and not settings.subdivision:
        worked = [d for d in days if calendar.is_business_day(d)]
        yield from _left_out(
            where, settings.country, [d for d in worked if d not in settings.extra_workdays]
        )


def _left_out(where: str, country: str, worked: Sequence[date]) -> Iterator[Finding]:
    subdivisions = holidays.country_holidays(country).subdivisions
    names: dict[date, list[str]] = defaultdict(list)
    for subdivision in subdivisions:
        for day in worked:
            if name := days_off(country, subdivision, day.year).get(day):
                names[day].append(name)
    if missed := sorted(day for day in names if len(names[day]) >= MOST * len(subdivisions)):
        listed = ", ".join(f"{day} {max(names[day], key=names[day].count)}" for day in missed)
        yield warned(
            f"{where}: without a subdivision, {country} leaves out "
            f"{counted(len(missed), 'coming day')} that most of the country has off: {listed}. "
            f"Set subdivision to one of {some_of(subdivisions, 30)}, or add the days",
            f"extra_holidays = [{', '.join(map(str, missed))}]",
        )
