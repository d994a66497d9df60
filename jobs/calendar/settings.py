"""[calendar] and [calendars.NAME], and the hours that they and a job's `working_hours` take."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import pairwise
from statistics import mode
from typing import Annotated, NamedTuple, Self

import holidays
from pydantic import AfterValidator, PlainValidator, model_validator

from jobs.runtime.fields import Section, Zone
from jobs.runtime.times import DAY

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
NOON = timedelta(hours=12)
_TIME = r"(?:(?:[01]?\d|2[0-3]):[0-5]\d|24:00)"
_AM_PM = r"(?:0?[1-9]|1[0-2])(?::[0-5]\d)? ?[aApP][mM]"
SHIFT_PATTERN = f"(?:{_TIME} ?[-\u2013] ?{_TIME}|{_AM_PM} ?[-\u2013] ?{_AM_PM})"
# A table's `clock` column takes these beside the names of calendars.
RESERVED_NAMES = ("business", "24x7")


class Shift(NamedTuple):
    """Times on the wall, counted from the midnight that begins the shift's day."""

    start: timedelta
    end: timedelta  # over a day for a night shift

    def __str__(self) -> str:
        ends = (self.start, self.end if self.end == DAY else self.end % DAY)
        minutes = (each // timedelta(minutes=1) for each in ends)
        return "-".join(f"{each // 60:02}:{each % 60:02}" for each in minutes)


@dataclass(frozen=True)
class Hours:
    days: tuple[tuple[Shift, ...], ...]  # from Monday to Sunday
    is_week: bool = False  # if so, it also says which days are worked

    def on(self, day: date) -> tuple[Shift, ...]:
        """The shifts of a business day. One that the week leaves out has the most usual ones."""
        return self.days[day.weekday()] or mode(filter(None, self.days))

    def __str__(self) -> str:
        if not self.is_week:
            return ", ".join(map(str, self.days[0]))
        named: dict[tuple[Shift, ...], list[str]] = {}
        for name, shifts in zip(WEEKDAYS, self.days, strict=True):
            if shifts:
                named.setdefault(shifts, []).append(name.title())
        return "; ".join(
            f"{', '.join(names)} {', '.join(map(str, shifts))}" for shifts, names in named.items()
        )


def parse_hours(value: object) -> Hours:
    """Reads one shift, a list of shifts, or a table of either by day. Raises a ValueError."""
    hours = _week(value) if isinstance(value, dict) else Hours((_shifts(value),) * 7)
    # Monday comes twice, since Sunday's night shift can reach into it.
    in_order = [(n, shift) for n in range(8) for shift in hours.days[n % 7]]
    for (day, shift), (next_day, following) in pairwise(in_order):
        if day * DAY + shift.end > next_day * DAY + following.start:
            first, second = (
                f" on {WEEKDAYS[n % 7]}" if hours.is_week else "" for n in (day, next_day)
            )
            raise ValueError(f"{shift}{first} overlaps {following}{second}. Shorten one of them")
    return hours


def _week(table: dict[str, object]) -> Hours:
    days: dict[int, tuple[Shift, ...]] = {}
    for names, value in table.items():
        for day in _weekdays(names):
            if day in days:
                raise ValueError(f"{WEEKDAYS[day]} is given twice. Give each day's hours once")
            try:
                days[day] = _shifts(value)
            except ValueError as error:
                raise ValueError(f"{names}: {error}, or leave out a day that is off") from None
    if not days:
        raise ValueError('there is no working time. Write such as { mon-fri = "09:00-18:00" }')
    return Hours(tuple(days.get(day, ()) for day in range(7)), is_week=True)


def _weekdays(names: str) -> list[int]:
    ends = [each.strip() for each in names.lower().split("-")]
    if len(ends) > 2 or not set(ends) <= set(WEEKDAYS):
        raise ValueError(
            f'"{names[:40]}" is no day. Write one of {", ".join(WEEKDAYS)}, or a range such as '
            "mon-fri"
        )
    first, last = WEEKDAYS.index(ends[0]), WEEKDAYS.index(ends[-1])
    return [(first + n) % 7 for n in range((last - first) % 7 + 1)]


def _shifts(value: object) -> tuple[Shift, ...]:
    texts = [str(each).strip() for each in (value if isinstance(value, list) else [value])]
    if not texts:
        raise ValueError('the list is empty. Write hours such as "09:00-18:00"')
    shifts = list(map(_shift, texts))
    for text, (earlier, shift) in zip(texts[1:], pairwise(shifts), strict=True):
        is_unpadded = re.fullmatch(r"[1-9]:\d\d\D+[1-9]:\d\d", text)
        if is_unpadded and shift.start < earlier.start and earlier.end <= shift.start + NOON:
            raise _ambiguous(text, Shift(shift.start + NOON, shift.end + NOON), shift)
    return tuple(sorted(shifts))


def _shift(text: str) -> Shift:
    if not re.fullmatch(SHIFT_PATTERN, text):
        raise ValueError(
            'write hours such as "09:00-18:00", "9am-6pm" or ["09:00-12:00", "13:00-18:00"]'
        )
    first, last = re.split(" ?[-\u2013] ?", text.lower())
    start, end = _time_of_day(first), _time_of_day(last)
    if end == DAY - timedelta(minutes=1):
        end = DAY  # whoever writes 23:59 does not mean to stop the clock for a minute
    shift = Shift(start, end if end > start else end + DAY)
    if re.fullmatch(r"[1-9]:\d\d", last) and end <= start < NOON + timedelta(hours=1):
        raise _ambiguous(text, Shift(start, end + NOON), shift)
    return shift


def _time_of_day(text: str) -> timedelta:
    hour, _, minute = text.rstrip("apm ").partition(":")
    hours = int(hour) % 12 + 12 * text.endswith("pm") if text.endswith("m") else int(hour) % 24
    return timedelta(hours=hours, minutes=int(minute or 0))


def _ambiguous(text: str, by_day: Shift, by_night: Shift) -> ValueError:
    return ValueError(
        f'"{text}" can be read in two ways. Write "{by_day}" for the day, or "{by_night}" for a '
        "night shift"
    )


ALL_DAY = parse_hours("00:00-24:00")
# For what a country is like. Its holidays come from `days_off`.
country_named = cache(holidays.country_holidays)


class CalendarSettings(Section):
    country: Annotated[str, AfterValidator(str.upper)] | None = None
    """An ISO code such as `"US"`, which gives the weekend and the days off by law or custom.
    Without it, every Monday to Friday is worked.
    """
    subdivision: str | None = None
    """A region such as `"CA"`, which adds its own holidays. `GB` without one is England."""
    extra_holidays: frozenset[date] = frozenset()
    """Further days off, such as `[2026-12-31]`."""
    extra_workdays: frozenset[date] = frozenset()
    """Dates that are worked, whatever the country's calendar says."""
    hours: Annotated[Hours, PlainValidator(parse_hours)] | None = None
    """The working hours of a business day, by default all 24."""

    @model_validator(mode="after")
    def _has_no_day_twice(self) -> Self:
        if both := self.extra_holidays & self.extra_workdays:
            raise ValueError(f"{min(both)} is in both extra_holidays and extra_workdays")
        return self

    def completed_by(self, usual: "CalendarSettings") -> "CalendarSettings":
        """Itself if it names a country, and otherwise the usual calendar with its own settings."""
        if self.country:
            return self
        own = {name: getattr(self, name) for name in self.model_fields_set}
        worked = {"extra_workdays": usual.extra_workdays - self.extra_holidays}
        return usual.model_copy(update=worked | own)

    def fit(self, where: str) -> None:
        """Raise a ValueError, which begins with `where`, unless its place is a known one."""
        if self.country is None:
            if self.subdivision:
                raise ValueError(f"{where}: a subdivision needs a country")
            return
        try:
            country = country_named(self.country)
        except (NotImplementedError, TypeError):  # the package also has names such as MON
            raise ValueError(
                f'{where}: country "{self.country}" is unknown. Write an ISO code such as "KR" or '
                '"US"'
            ) from None
        known = {*country.subdivisions, *country.subdivisions_aliases}
        if self.subdivision and self.subdivision not in known:
            raise ValueError(
                f'{where}: {self.country} has no subdivision "{self.subdivision}" '
                f"(it has: {', '.join(country.subdivisions) or 'none'})"
            )


class NamedCalendar(CalendarSettings):
    timezone: Zone | None = None
    """Its zone, by default the top-level one."""
