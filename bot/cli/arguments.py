"""Jobs, times and durations on the command line."""

from datetime import datetime, timedelta, tzinfo

from jobs.runtime.errors import SettingsError
from jobs.runtime.time_reader import TimeReader
from jobs.runtime.times import parse_duration, wall_clock


def time_option(zone: tzinfo, option: str, text: str) -> datetime:
    try:
        return TimeReader(zone).time(text)
    except ValueError as error:
        raise SettingsError(f'{option} "{text}" {error}') from None


def past_time_option(zone: tzinfo, option: str, text: str) -> datetime:
    moment = time_option(zone, option, text)
    if moment > wall_clock():
        raise SettingsError(f"{option} {text} is in the future, which only a dry run allows")
    return moment


def span_options(zone: tzinfo, start: str, end: str) -> tuple[datetime, datetime]:
    first, last = time_option(zone, "--from", start), time_option(zone, "--to", end)
    if first >= last:
        raise SettingsError("--from must be before --to")
    return first, last


def duration_option(option: str, text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise SettingsError(f"{option}: {error}") from None
