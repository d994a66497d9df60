"""How long a ticket may take, and how that is written."""

from dataclasses import dataclass
from datetime import timedelta

from jobs.runtime.times import duration_parts, parse_duration, show_span
from jobs.runtime.wording import counted

MOST_LEAD_DAYS = 2500


@dataclass(frozen=True, slots=True)
class Target:
    """Either so many business days after the day of creation, or a span of working time."""

    lead_days: int | None = None
    span: timedelta = timedelta()
    round_the_clock: bool = False

    def __str__(self) -> str:
        if self.lead_days is not None:
            return str(self.lead_days)
        # Exact, since two rows of a table are compared by this.
        seconds = self.span.total_seconds()
        span = f"{seconds:.0f} s" if seconds % 60 else show_span(self.span)
        return f"{span} on 24x7" if self.round_the_clock else span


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
    return Target(span=span, round_the_clock=round_the_clock)
