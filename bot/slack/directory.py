"""Keeps the copy of Slack's member list."""

from datetime import timedelta

from bot.slack.api import SlackApi
from jobs.runtime.errors import Failure, Transient
from jobs.runtime.report import RunReport
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage import members
from storage.state import State

KEPT_FOR = timedelta(days=1)


def refresh_directory(
    settings: Settings,
    slack: SlackApi,
    state: State,
    report: RunReport,
    kept_for: timedelta = KEPT_FOR,
) -> None:
    read_at = members.read_at(state)
    if settings.slack.mentions != "directory" or (read_at and wall_clock() - read_at < kept_for):
        return
    try:
        if (listed := slack.members()) is not None:
            members.replace(state, listed, wall_clock())
    except Failure as failure:
        # An alert without its ping is as good as lost, so it waits where waiting can help.
        if read_at is None and isinstance(failure, Transient):
            raise
        report.warn(str(failure))
