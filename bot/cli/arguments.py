"""Jobs, times and durations on the command line."""

from datetime import datetime, timedelta

from jobs.runtime.errors import SettingsError
from jobs.runtime.times import parse_duration, wall_clock
from jobs.runtime.values import as_time
from jobs.settings.root import Settings


def time_option(settings: Settings, option: str, text: str) -> datetime:
    try:
        return as_time(text, settings.timezone)
    except ValueError as error:
        raise SettingsError(f'{option} "{text}" {error}') from None


def past_time_option(settings: Settings, option: str, text: str) -> datetime:
    moment = time_option(settings, option, text)
    if moment > wall_clock():
        raise SettingsError(f"{option} {text} is in the future, which only a dry run allows")
    return moment


def span_options(settings: Settings, start: str, end: str) -> tuple[datetime, datetime]:
    first, last = time_option(settings, "--from", start), time_option(settings, "--to", end)
    if first >= last:
        raise SettingsError("--from must be before --to")
    return first, last


def duration_option(option: str, text: str) -> timedelta:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise SettingsError(f"{option}: {error}") from None
