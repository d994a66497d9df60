"""What `duebell check` says of a job's calendar."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

import holidays

from bot.kinds.finding import Finding, passed, warned
from jobs.calendar.days import Calendar, days_between
from jobs.calendar.settings import Hours
from jobs.kinds.job import Job
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import JobContext

SHOWN = 3
AHEAD = timedelta(days=365)
# Of a country's subdivisions. A bare majority can be a few small ones, as in Germany.
MOST = 0.6


def calendar_findings(context: JobContext[Job]) -> Iterator[Finding]:
    """Nothing for a job that works in real time, and so has no use for a calendar."""
    job, settings = context.job, context.job.calendar_settings
    if not (job.only_on_business_days or job.shifts):
        return
    where = context.where
    if job.shifts:
        yield from _hours(f"{where}.working_hours", job.shifts)
    elif settings.hours:
        yield from _hours(f"{where}: the calendar's hours", settings.hours)
    calendar = Calendar(settings).with_hours(job.shifts)
    today = context.settings.local_date(context.now)
    days = list(days_between(today - timedelta(days=1), today + AHEAD))
    coming = [f"{day} {name}" for day in days if (name := calendar.holiday_name(day))]
    if coming:
        yield passed(f"{where}: coming holidays: {', '.join(coming[:SHOWN])}")
    elif settings.country:
        yield warned(f"{where}: {settings.country} has no known holiday in the coming year")
    else:
        yield warned(
            f"{where}: public holidays count as business days. Set country under [calendar], or "
            "list the days in extra_holidays"
        )
    if settings.country and not settings.subdivision:
        worked = [d for d in days if calendar.is_business_day(d)]
        yield from _left_out(
            where, settings.country, [d for d in worked if d not in settings.extra_workdays]
        )


def _hours(where: str, hours: Hours) -> Iterator[Finding]:
    yield passed(f"{where}: {hours}")
    yield from (warned(f"{where}: {doubt}") for doubt in hours.doubts())


def _left_out(where: str, country: str, worked: Sequence[date]) -> Iterator[Finding]:
    subdivisions = holidays.country_holidays(country).subdivisions
    names: dict[date, list[str]] = defaultdict(list)
    for subdivision in subdivisions:
        local = holidays.country_holidays(country, subdivision, language="en_US")
        for day in worked:
            if name := local.get(day):
                names[day].append(name)
    if missed := sorted(day for day in names if len(names[day]) >= MOST * len(subdivisions)):
        listed = ", ".join(f"{day} {max(names[day], key=names[day].count)}" for day in missed)
        yield warned(
            f"{where}: without a subdivision, {country} leaves out "
            f"{counted(len(missed), 'coming day')} that most of the country has off: {listed}. "
            f"Set subdivision to one of {some_of(subdivisions, 30)}, or add the days",
            f"extra_holidays = [{', '.join(map(str, missed))}]",
        )
