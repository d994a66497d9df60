"""Which days are worked, and arithmetic on them."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import UTC, date, timedelta, tzinfo
from functools import lru_cache

import holidays

from jobs.calendar.settings import CalendarSettings, Hours, country_named

SATURDAY = 5


class Calendar:
    """The days that a team works, in its zone. Threads may share it."""

    def __init__(self, settings: CalendarSettings, zone: tzinfo = UTC) -> None:
        self.settings, self.zone = settings, zone
        hours = settings.hours
        self._week = hours.days if hours and hours.is_week else None
        self._years: dict[int, list[date]] = {}
        # A backlog has far fewer dates than tickets.
        self.count = lru_cache(maxsize=4096)(self._count)
        self.add = lru_cache(maxsize=4096)(self._add)

    def with_hours(self, hours: Hours | None) -> "Calendar":
        """The same holidays, on the days that `hours` names if it is a week."""
        if hours is None or not hours.is_week or hours.days == self._week:
            return self
        return Calendar(self.settings.model_copy(update={"hours": hours}), self.zone)

    def is_business_day(self, day: date) -> bool:
        if day in self.settings.extra_workdays:
            return True
        if day in self.settings.extra_holidays:
            return False
        if self._week:
            return bool(self._week[day.weekday()]) and not self._public_holiday(day)
        if not (country := self.settings.country):
            return day.weekday() < SATURDAY
        return days_off(country, self.settings.subdivision, day.year).is_working_day(day)

    def holiday_name(self, day: date) -> str | None:
        """The name of the day's holiday. None on a business day and on an ordinary weekend."""
        if self.is_business_day(day):
            return None
        if day in self.settings.extra_holidays:
            return "extra holiday"
        return self._public_holiday(day)

    def _public_holiday(self, day: date) -> str | None:
        country, subdivision = self.settings.country, self.settings.subdivision
        return days_off(country, subdivision, day.year).get(day) if country else None

    def _count(self, after: date, through: date) -> int:
        """The business days after the one day, up to and including the other."""
        if through <= after:
            return 0
        return sum(
            bisect_right(days, through) - bisect_right(days, after)
            for days in map(self._days_of, range(after.year, through.year + 1))
        )

    def _add(self, day: date, business_days: int) -> date:
        """The day that is so many business days later, as a spreadsheet's WORKDAY gives it."""
        if business_days == 0:
            return day
        year = day.year
        position = bisect_right(self._days_of(year), day) + business_days
        while position > len(self._days_of(year)):
            position -= len(self._days_of(year))
            year += 1
        return self._days_of(year)[position - 1]

    def _days_of(self, year: int) -> list[date]:
        if year not in self._years:
            days = days_between(date(year - 1, 12, 31), date(year, 12, 31))
            self._years[year] = list(filter(self.is_business_day, days))
        return self._years[year]


@lru_cache(maxsize=512)
def days_off(country: str, subdivision: str | None, year: int) -> holidays.HolidayBase:
    """The public holidays of a place in one year, and the days that it has off by custom.

    It never changes, so threads can share it: the package would load further years without a lock.
    """
    whole = country_named(country)
    if whole.country == "GB":  # no part of it has only the days that all have in common
        subdivision = subdivision or "ENG"
    categories = {whole.default_category, holidays.DE_FACTO} & set(whole.supported_categories)
    return holidays.country_holidays(
        country, subdivision, year, expand=False, language="en_US", categories=tuple(categories)
    )


def days_between(after: date, through: date) -> Iterator[date]:
    """Each day after the one, up to and including the other."""
    return (after + timedelta(days=n + 1) for n in range((through - after).days))
