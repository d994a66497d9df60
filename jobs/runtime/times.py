"""Durations and moments, as people write and read them."""

import math
import re
from calendar import day_name
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

UNITS = {
    "mo": "months?|mo",
    "d": "days?|d",
    "h": "hours?|hrs?|h",
    "m": "minutes?|mins?|m",
    "s": "seconds?|secs?|s",
}
_DURATION = re.compile(
    "".join(
        rf"(?:(?P<{unit}>\d{{1,9}}(?:\.\d+)?) ?(?:{words}) ?)?" for unit, words in UNITS.items()
    )
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "mo": 30 * 86400}
LONGEST = timedelta(days=50 * 365)
DAY = timedelta(days=1)
# How far a host's clock may be ahead of Slack's. A stored time that is further ahead is wrong.
CLOCK_MARGIN = timedelta(hours=1)
# No snooze, and no pause of a job without a longer max_lookback, ends later than this.
LONGEST_WAIT = timedelta(days=30)
# The share of a wait by which it may end early, since the run that began it took a moment too.
MAY_BE_EARLY = 0.02
DAYS_AHEAD = {"today": 0, "tomorrow": 1}


def wall_clock() -> datetime:
    return datetime.now(UTC)


def duration_parts(text: object) -> dict[str, float]:
    """The amounts by unit ("mo", "d", "h", "m" or "s"). Empty if the text is no duration."""
    match = _DURATION.fullmatch(" ".join(str(text).lower().split()))
    amounts = match.groupdict() if match else {}
    return {unit: float(amount) for unit, amount in amounts.items() if amount}


def parse_duration(text: object) -> timedelta:
    """Reads such as "4h", "4 hours" and "1h 30m". Raises a ValueError that says what to write."""
    if not (parts := duration_parts(text)):
        raise ValueError('write a duration such as "30s", "5m", "12h", "7d" or "7mo"')
    seconds = sum(amount * _SECONDS[unit] for unit, amount in parts.items())
    if seconds > LONGEST.total_seconds():
        raise ValueError("a duration may be 50 years at most")
    return timedelta(seconds=seconds)


def parse_period(text: object) -> relativedelta:
    """Like a duration, but in whole days, and whole months are those of the calendar."""
    days = math.ceil(parse_duration(text) / timedelta(days=1))
    months = duration_parts(text).get("mo", 0.0)
    if not months.is_integer():
        return relativedelta(days=days)
    return relativedelta(months=int(months), days=days - 30 * int(months))


def day_named(text: str, today: date) -> date:
    """Reads today, tomorrow, a weekday (the next, which may be today) or an ISO date.

    Raises a ValueError for anything else.
    """
    days = {word: today + timedelta(days=ahead) for word, ahead in DAYS_AHEAD.items()}
    for day in (today + timedelta(days=n) for n in range(7)):
        name = day_name[day.weekday()].lower()
        days |= {name: day, name[:3]: day}
    return days.get(text.lower()) or date.fromisoformat(text)


def show_duration(duration: timedelta) -> str:
    """Write real time as "30 s", "40 min", "3 h 5 min", "2 days 4 h" or "12 days"."""
    if duration < timedelta(minutes=1):
        return f"{max(duration.total_seconds(), 0) // 1:.0f} s"
    duration = timedelta(minutes=round(duration / timedelta(minutes=1)))
    if duration.days < 2:
        return show_span(duration)
    hours = duration.seconds // 3600 if duration.days < 7 else 0
    return f"{duration.days:,} days {hours} h" if hours else f"{duration.days:,} days"


def show_span(span: timedelta) -> str:
    """Write working time in the same way, but never in days, so that a sum can be checked."""
    hours, minutes = divmod(max(span, timedelta()) // timedelta(minutes=1), 60)
    if hours:
        return f"{hours:,} h {minutes} min" if minutes else f"{hours:,} h"
    return "under 1 min" if span > timedelta() and not minutes else f"{minutes} min"


def show_rough_span(span: timedelta) -> str:
    """Write working time for a glance and not for a sum: from 24 hours on, without minutes."""
    return show_span(span - span % timedelta(hours=1) if span >= timedelta(days=1) else span)


def show_lateness(late: timedelta, business_days: int) -> str:
    """Write how late something is. From 24 hours on, that is in business days if it has any."""
    if late >= DAY and business_days:
        return f"{business_days:,} business day{'s' * (business_days > 1)}"
    return show_duration(late) if late.days >= 2 else show_rough_span(late)


def show_day(day: date) -> str:
    return f"{day:%a %Y-%m-%d}"


def show_time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def show_end(moment: datetime, zone: tzinfo) -> str:
    """Midnight under the next day's date would read as a day too long."""
    day_before = moment.astimezone(zone).date() - timedelta(days=1)
    if moment == end_of(day_before, zone):
        return f"the end of {show_day(day_before)}"
    return show_time(moment, zone)


def start_of(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def end_of(day: date, zone: tzinfo) -> datetime:
    return start_of(day + timedelta(days=1), zone)
