"""Keeps the copy of Slack's member list."""

from datetime import timedelta

from bot.delivery.workspace import Workspace
from jobs.errors import Failure, Transient
from jobs.notes import Notes
from jobs.settings.root import Settings
from jobs.times import wall_clock
from storage import members
from storage.state import State

KEPT_FOR = timedelta(days=1)


def refresh_directory(
    settings: Settings,
    workspace: Workspace,
    state: State,
    notes: Notes,
    kept_for: timedelta = KEPT_FOR,
) -> None:
    read_at = members.read_at(state)
    if settings.slack.mentions != "directory" or (read_at and wall_clock() - read_at < kept_for):
        return
    try:
        if (listed := workspace.members()) is not None:
            members.replace(state, listed, wall_clock())
    except Failure as failure:
        # An alert without its ping is as good as lost, so it waits where waiting can help.
        if read_at is None and isinstance(failure, Transient):
            raise
        notes.warn(str(failure))
