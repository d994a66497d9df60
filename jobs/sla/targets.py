"""How long a ticket may take: targets, and the timers that count towards them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import PlainValidator

from jobs.runtime.fields import ONE_OR_A_LIST, Section, Text
from jobs.runtime.times import duration_parts, parse_duration, show_span
from jobs.runtime.values import fold_all
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted

MOST_LEAD_DAYS = 2500
ROUND_THE_CLOCK = "24x7"


@dataclass(frozen=True, slots=True)
class Target:
    """Either so many business days after the day of creation, or a span of working time."""

    lead_days: int | None = None
    span: timedelta = timedelta()

    def __str__(self) -> str:
        if self.lead_days is not None:
            return str(self.lead_days)
        seconds = self.span.total_seconds()
        return f"{seconds:.0f} s" if seconds % 60 else show_span(self.span)


def parse_target(text: object, *, round_the_clock: bool = False) -> Target:
    """Reads such as "30m", "4h" and "2d". Raises a ValueError that says what to write."""
    parts = duration_parts(text)
    if not parts or "mo" in parts:
        raise ValueError('write a target with its unit, such as "30m", "4h" or "2d"')
    span = parse_duration(text)
    if span > timedelta(days=MOST_LEAD_DAYS):
        raise ValueError(f"a target may be {counted(MOST_LEAD_DAYS, 'day')} at most")
    if "d" in parts and not round_the_clock:
        if len(parts) > 1 or not parts["d"].is_integer():
            raise ValueError(
                'business days have no fixed length. Write whole days such as "2d", or working '
                'hours such as "12h"'
            )
        return Target(lead_days=int(parts["d"]))
    if not span:
        raise ValueError("a target must be longer than 0m")
    return Target(span=span)


class Timer(Section):
    """One promise about a ticket, such as its first reply. A job's own SLA is the first."""

    start: Text | None = None
    """The column or field at whose time it starts, by default the ticket's creation."""
    stop: Text | None = None
    """The column or field at whose time it stops, by default the ticket's close."""
    default_target: Annotated[Target, PlainValidator(parse_target)] | None = None
    """Its target where the table gives none."""
    due: Text | None = None
    """The column or field with its own due value."""
    pause_on: Annotated[tuple[Text, ...], ONE_OR_A_LIST] = ()
    """The statuses in which it stands still."""
    title: Text | None = None
    """What messages call it, by default its name in words."""

    @computed_once
    def pausing(self) -> frozenset[str]:
        """The statuses in `pause_on`, folded."""
        return fold_all(self.pause_on)
