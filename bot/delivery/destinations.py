"""Where a job posts, how fast, and links to what it posted.

A destination's name is a channel as the settings give it, or @ and a member's ID.
"""

import time
from collections.abc import Callable, Container

from bot.slack.api import SlackApi
from jobs.kinds.job import Job
from jobs.runtime.errors import Failure
from jobs.runtime.fields import SLACK_USER_ID
from jobs.settings.context import JobContext
from storage import destinations, job_records
from storage.destinations import Destination, Rate
from storage.outbox import Entry
from storage.state import JobState, State

# Slack allows a workspace some hundreds of posts a minute, and about 50 edits.
CHANNELS_AT_ONCE = 5
POSTS_IN_A_BURST = 50
POSTS_AN_EDIT = 1.2


def direct_name(member: str) -> str:
    return f"@{member}"


def is_direct(name: str) -> bool:
    return name.startswith("@")


def is_conversation(channel: str | None) -> bool:
    """Whether that is the ID of a direct conversation."""
    return channel is not None and channel.startswith("D")


def recipient_of(handle: str | None) -> str | None:
    """Returns the handle if it is a member's ID, since a username has no direct conversation."""
    return handle if handle and SLACK_USER_ID.fullmatch(handle) else None


def destination_of(job: Job, entry: Entry, unreachable: Container[str] = ()) -> str:
    """Returns where the message goes under today's settings."""
    if job.direct and entry.recipient and direct_name(entry.recipient) not in unreachable:
        return direct_name(entry.recipient)
    return entry.destination if entry.destination in job.channels else job.channel


def channel_id(slack: SlackApi, state: State, job: Job, name: str) -> str:
    """Returns a destination's ID. It is looked up once, so a channel may then be renamed.

    Raises a Failure where Slack does not show the channel, or will not open the conversation.
    """
    if known := destinations.get(state.of(job.id), name):
        return known.channel
    if is_direct(name):
        channel = destinations.direct_channel(state, name) or slack.open_direct(name[1:])
    else:
        channel = slack.channel_id(name)
    destinations.save(state.of(job.id), [Destination(name, channel)])
    return channel


def privacy_of(slack: SlackApi, state: State, job: Job, name: str) -> bool | None:
    """Returns whether the destination is private, or None where Slack does not tell."""
    try:
        return is_direct(name) or slack.is_private(channel_id(slack, state, job, name))
    except Failure:
        return None


def is_private(slack: SlackApi, state: State, job: Job, name: str) -> bool:
    """Whether the destination is a private one. It counts as private where Slack does not tell."""
    return privacy_of(slack, state, job, name) is not False


def one_of_two_routes(
    job: Job, usual: str, if_private: str, is_private: Callable[[str], bool | None]
) -> str | None:
    """Returns the channel of work that fits both routes, or None where either may be private."""
    if (told := is_private(if_private)) is not None:
        return if_private if told else usual
    return if_private if usual in (job.channel, if_private) or is_private(usual) is False else None


def has_private_route(slack: SlackApi, state: State, job: Job) -> bool:
    routes = set(job.route.to.values() if job.route else ()) - {job.channel}
    return any(is_private(slack, state, job, name) for name in routes)


def leads_to(state: JobState, name: str, channel: str | None) -> bool:
    """Whether the destination of that name is known to be the channel of that ID."""
    known = destinations.get(state, name)
    return channel == (known.channel if known else name)


def is_in_use(state: State, job: Job, channel: str) -> bool:
    """Whether that is the ID of the job's channel or of a routed one."""
    known = destinations.channels(state.of(job.id))
    return channel in job.channels or any(
        each.channel == channel and each.name in job.channels for each in known
    )


def permalink(state: State, job: Job, entry: Entry | None) -> str | None:
    if entry is None or entry.ts is None:
        return None
    site = job_records.get(state.of(job.id)).workspace_url or "https://slack.com/"
    thread = f"?thread_ts={entry.thread_ts}&cid={entry.channel}" if entry.thread_ts else ""
    return f"{site.rstrip('/')}/archives/{entry.channel}/p{entry.ts.replace('.', '')}{thread}"


def turn_to_post(context: JobContext[Job], channel: str) -> float:
    """Take the turn and return 0, or return the seconds after which to ask again."""
    interval = context.settings.slack.send_interval.total_seconds()
    workspace = Rate("workspace", interval / CHANNELS_AT_ONCE, POSTS_IN_A_BURST)
    rates = [Rate(channel, interval), workspace]
    return interval and destinations.take_turn(context.state, rates, time.time())


def turn_to_edit(context: JobContext[Job]) -> float:
    interval = context.settings.slack.send_interval.total_seconds() * POSTS_AN_EDIT
    return interval and destinations.take_turn(
        context.state, [Rate("edits", interval)], time.time()
    )


def restart_turn(context: JobContext[Job], channel: str) -> None:
    """Counts the channel's interval from now, after a post that went out long after its turn."""
    interval = context.settings.slack.send_interval.total_seconds()
    destinations.delay_turn(context.state, channel, time.time() + interval)
