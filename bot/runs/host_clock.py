"""Holds this host's clock against Slack's, so that no wrong time silences the future."""

from datetime import datetime, timedelta

from bot.slack.api import SlackApi
from jobs.kinds.job import Job
from jobs.runtime.errors import Failure
from jobs.runtime.times import CLOCK_MARGIN, LONGEST_WAIT, show_duration, wall_clock
from jobs.settings.context import JobContext
from storage import pruning

# A clock that is ahead misses posts when it searches. One that is behind only makes alerts late.
MOST_BEHIND = timedelta(days=1)
WORTH_A_WARNING = timedelta(minutes=5)


def is_right(context: JobContext[Job], slack: SlackApi) -> bool:
    """Whether Slack confirms the host's clock. Raises a Failure where that is far off."""
    if (theirs := _slacks_time(slack)) is None:
        return False
    if warning := compare_with(theirs):
        context.report.warn(warning)
    return True


def compare_with(slacks: datetime) -> str | None:
    """Returns a warning where the host's clock is off, and raises a Failure where it is far off."""
    ahead = wall_clock() - slacks
    side = "ahead of" if ahead > timedelta() else "behind"
    finding = f"this host's clock is {show_duration(abs(ahead))} {side} Slack's"
    if not -MOST_BEHIND <= ahead <= CLOCK_MARGIN:
        raise Failure(f"{finding}, so every run is refused. Set the clock right")
    if abs(ahead) > WORTH_A_WARNING:
        return f"{finding}, so messages come at the wrong time. Set the clock right"
    return None


def mend_state(context: JobContext[Job], slack: SlackApi) -> None:
    """Undo the times that a clock stored while it was ahead, once Slack confirms that it was."""
    state, job = context.state, context.job
    if not pruning.holds_times_after(state, max(context.now, wall_clock()) + CLOCK_MARGIN):
        return
    if (theirs := _slacks_time(slack)) is None:
        return
    now = max(context.now, wall_clock(), theirs)
    if pruning.holds_times_after(state, now + CLOCK_MARGIN):
        local = now.astimezone(context.job.zone)
        longest = max(LONGEST_WAIT, job.reach)
        pruning.forget_the_future(state, local, now + CLOCK_MARGIN, longest)
        context.report.warn(
            f"{context.where}: the state held times that have not come yet, from a clock that was "
            "ahead. They are mended"
        )


def _slacks_time(slack: SlackApi) -> datetime | None:
    """Slack's time, the host's own if Slack does not tell it, or None if Slack does not answer."""
    try:
        slack.bot()  # unlike the clock, this is tried again, so one lost answer waives no check
        return slack.clock() or wall_clock()
    except Failure:
        return None
