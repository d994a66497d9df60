"""Keeps the copy of Slack's member list, which one reader renews for all jobs and processes."""

from datetime import timedelta

from bot.slack.api import SlackApi
from jobs.runtime import waiting
from jobs.runtime.errors import Failure, Transient
from jobs.runtime.report import RunReport
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage import members
from storage.locks import Lock
from storage.state import State

KEPT_FOR = timedelta(days=1)


def refresh_directory(
    settings: Settings,
    slack: SlackApi,
    state: State,
    report: RunReport,
    kept_for: timedelta = KEPT_FOR,
) -> None:
    """Read the list if the copy is older than `kept_for`, unless somebody else is reading it.

    Where there is no copy at all, it waits for that reader, and raises a Transient.
    """

    def is_due() -> bool:
        read_at = members.read_at(state)
        return read_at is None or abs(wall_clock() - read_at) >= kept_for

    if settings.slack.mentions != "directory" or not is_due():
        return
    with Lock(state.path, "members") as reading:
        while not reading.take():
            if members.read_at(state):
                return
            waiting.sleep(0.05)
        try:
            if is_due() and (listed := slack.members()) is not None:
                members.replace(state, listed, wall_clock())
        except Failure as failure:
            # An alert without its ping is as good as lost, so it waits where waiting can help.
            if members.read_at(state) is None and isinstance(failure, Transient):
                raise
            report.warn(str(failure))
