"""The part of a backlog that someone may see, by the rule in `bot.kinds.viewer`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from bot.delivery.destinations import channel_id
from bot.kinds.viewer import Declined, Viewer, not_a_member
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure
from jobs.runtime.wording import some_of
from storage import backlog
from storage.tickets import UNKNOWN_ROUTE, Assignee, Ticket


@dataclass(frozen=True)
class Sight:
    channels: Sequence[str] | None = None  # or None for all of the backlog
    label: str = ""  # such as " in #seoul", to follow what is counted

    def counts_all(self, job: OverdueJob) -> bool:
        """Whether it may count all of the backlog, as the members of the job's channel may."""
        return self.channels is None or job.channel in self.channels

    def takes_in(self, job: OverdueJob, route: str) -> bool:
        """Whether a ticket with that route is in sight. One not yet known may be private."""
        is_known = route != UNKNOWN_ROUTE
        return self.channels is None or (is_known and job.channel_for(route) in self.channels)


def channel_of(job: OverdueJob, ticket: Ticket) -> str | None:
    """Return the channel that the ticket is routed to, or None while that is not known."""
    return None if ticket.route == UNKNOWN_ROUTE else job.channel_for(ticket.route)


def sight_of(viewer: Viewer, job: OverdueJob) -> Sight:
    """Return what their channels let them see. Raises Declined where that is nothing."""
    if viewer.sees_all(job):
        return Sight()
    if channels := viewer.visible_channels(job):
        return _only(viewer, job, channels)
    raise not_a_member(job)


def sight_here(viewer: Viewer, job: OverdueJob) -> Sight:
    """Return the same, except that a question in a routed channel is about that channel alone."""
    sight = sight_of(viewer, job)
    routed = [name for name in sight.channels or job.channels if name != job.channel]
    here = viewer.asking_in(job, routed)
    return _only(viewer, job, [here]) if here else sight


def sight_to_post(viewer: Viewer, job: OverdueJob, sight: Sight) -> tuple[str, Sight]:
    """Return the channel in which to post what is in sight, and the part that its members see."""
    channels = sight.channels or job.channels
    if job.channel not in channels:
        if len(channels) > 1:
            raise Declined("Ask in the channel that it should be posted in, or add `private`.")
        return channels[0], sight
    shared = [name for name in job.channels if not viewer.is_private_route(job, name)]
    return job.channel, Sight() if shared == job.channels else _only(viewer, job, shared)


def with_own_work(viewer: Viewer, job: OverdueJob) -> tuple[Callable[[str, Assignee], bool], str]:
    """Select their channels' tickets, their own and those that they cover.

    Returns a test of a ticket's route value and assignee, and a label as in `Sight`. Raises
    Declined for someone who is in no channel of the job's and has no open ticket.
    """
    if viewer.sees_all(job):
        return lambda route, assignee: True, ""
    channels = viewer.visible_channels(job)
    is_theirs = cache(lambda assignee: viewer.owns(viewer.roster.assignee(assignee).handle))
    if not channels and not any(map(is_theirs, backlog.assignees(viewer.state.of(job.id)))):
        raise not_a_member(job)
    sight = _only(viewer, job, channels)
    own = "that you own or cover"
    label = f"{sight.label} or {own}" if channels else f" {own}"
    return lambda route, assignee: is_theirs(assignee) or sight.takes_in(job, route), label


def channel_link(viewer: Viewer, job: OverdueJob, name: str) -> str:
    try:
        return f"<#{channel_id(viewer.slack, viewer.state, job, name)}>"
    except Failure:
        raise Declined(f"I cannot find {name}. Ask an admin to run `duebell check`.") from None


def _only(viewer: Viewer, job: OverdueJob, channels: Sequence[str]) -> Sight:
    links = (channel_link(viewer, job, name) for name in channels)
    return Sight(channels, f" in {some_of(links, 5)}")
