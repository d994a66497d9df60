"""[calendar], and a job's working hours."""

import re
from dataclasses import dataclass
from datetime import date, time
from typing import Annotated, Self

import holidays
from pydantic import AfterValidator, model_validator

from jobs.settings.fields import Section


class CalendarSettings(Section):
    country: Annotated[str, AfterValidator(str.upper)] | None = None
    subdivision: str | None = None
    extra_holidays: frozenset[date] = frozenset()
    extra_workdays: frozenset[date] = frozenset()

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


@dataclass(frozen=True)
class Hours:
    start: time
    end: time  # at or before `start` for a shift that passes midnight


def parse_hours(text: object) -> Hours:
    clock = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
    match = re.fullmatch(f"{clock} ?- ?{clock}", str(text))
    if not match:
        raise ValueError('write hours such as "09:00-18:00"')
    start_hour, start_minute, end_hour, end_minute = map(int, match.groups())
    return Hours(time(start_hour % 24, start_minute), time(end_hour % 24, end_minute))
