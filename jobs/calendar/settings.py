"""[calendar], and the hours that it and a job's `working_hours` take."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import mode
from typing import Annotated, NamedTuple, Self

import holidays
from pydantic import AfterValidator, PlainValidator, model_validator

from jobs.runtime.fields import Section
from jobs.runtime.times import DAY, show_span

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
NOON = timedelta(hours=12)
_TIME = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_SHIFT = re.compile(rf"{_TIME} ?[-\u2013] ?{_TIME}")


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

    def doubts(self) -> Iterator[str]:
        """Of shifts such as "9:00-5:00", whose end is likely meant to be in the afternoon."""
        for shift in sorted({each for shifts in self.days for each in shifts}):
            meant = Shift(shift.start, shift.end - NOON)
            if shift.end > DAY and shift.start <= NOON < shift.end - shift.start < DAY:
                yield (
                    f"{shift} is a night shift of {show_span(shift.end - shift.start)}. "
                    f'Times are on the 24-hour clock: if it ends the same day, write "{meant}"'
                )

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
    texts = value if isinstance(value, list) else [value]
    if not texts:
        raise ValueError('the list is empty. Write hours such as "09:00-18:00"')
    return tuple(sorted(map(_shift, texts)))


def _shift(text: object) -> Shift:
    if not (match := _SHIFT.fullmatch(str(text).strip())):
        raise ValueError('write hours such as "09:00-18:00" or ["09:00-12:00", "13:00-18:00"]')
    start = timedelta(hours=int(match[1]) % 24, minutes=int(match[2]))
    end = timedelta(hours=int(match[3]) % 24, minutes=int(match[4]))
    return Shift(start, end if end > start else end + DAY)


ALL_DAY = parse_hours("00:00-24:00")


class CalendarSettings(Section):
    country: Annotated[str, AfterValidator(str.upper)] | None = None
    subdivision: str | None = None
    extra_holidays: frozenset[date] = frozenset()
    extra_workdays: frozenset[date] = frozenset()
    hours: Annotated[Hours, PlainValidator(parse_hours)] | None = None

    @model_validator(mode="after")
    def _is_a_real_calendar(self) -> Self:
        if both := self.extra_holidays & self.extra_workdays:
            raise ValueError(f"{min(both)} is in both extra_holidays and extra_workdays")
        if self.country is None:
            if self.subdivision:
                raise ValueError("a subdivision needs a country")
            return self
        try:
            country = holidays.country_holidays(self.country)
        except NotImplementedError:
            raise ValueError(
                f'country "{self.country}" is unknown. Write an ISO code such as "KR" or "US"'
            ) from None
        if self.subdivision and self.subdivision not in (
            *country.subdivisions,
            *country.subdivisions_aliases,
        ):
            raise ValueError(
                f'{self.country} has no subdivision "{self.subdivision}" '
                f"(it has: {', '.join(country.subdivisions) or 'none'})"
            )
        return self
