"""Jobs, times and durations on the command line."""

from datetime import datetime, timedelta

from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import SettingsError
from jobs.runtime.times import parse_duration, wall_clock
from jobs.runtime.values import as_time
from jobs.settings.root import Settings


def overdue_job(settings: Settings, name: str, command: str) -> OverdueJob:
    """Raises a SettingsError that names the overdue jobs if this is not one."""
    names = {job.name: job for job in settings.jobs_of(OverdueJob)}
    if settings.job(name).name not in names:
        others = f"Name one of: {', '.join(names)}" if names else "The settings have none"
        raise SettingsError(f'{command} is for an overdue job, which "{name}" is not. {others}')
    return names[name]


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
