"""A laid-out message as a row of the outbox, and that row as a post."""

from dataclasses import replace
from datetime import datetime

from bot.delivery.marker import Marker, Waiting, decode
from bot.slack.api import SlackMessage
from bot.slack.blocks import Message
from bot.slack.plain import as_plain_text
from storage import outbox
from storage.outbox import Entry
from storage.state import JobState


def entry_for(
    marker: Marker,
    message: Message | None,
    now: datetime,
    *,
    destination: str | None = None,
    recipient: str | None = None,
    parent_key: str | None = None,
    alert: str | None = None,
    expires_at: datetime | None = None,
    oldest_at: datetime | None = None,
) -> Entry:
    """Without a message, the job's `Recovery` lays it out when its turn comes."""
    return Entry(
        key=marker.key,
        marker=marker.encode(),
        body=message.payload() if message else None,
        created_at=now,
        destination=destination,
        recipient=recipient,
        parent_key=parent_key,
        alert=alert,
        priority=marker.kind.priority.value,
        expires_at=expires_at,
        oldest_at=oldest_at,
    )


def marker_in(entry: Entry) -> Marker:
    marker = decode(entry.marker)
    assert marker, "the outbox holds only markers that we wrote"
    return marker


def marker_to_post(state: JobState, entry: Entry) -> Marker:
    """With what the next run must know, should the state be lost after this post."""
    marker = marker_in(entry)
    if not entry.alert and outbox.waits_in_thread(state, entry.parent_key or entry.key):
        marker = replace(marker, waiting=Waiting.REST_OF_ITS_THREAD)
    elif outbox.more_waiting(state):
        marker = replace(marker, waiting=Waiting.OTHER_MESSAGES)
    # The next window must take in what is still unsent.
    if marker.opens and (unsent := outbox.oldest_waiting_activity(state)):
        return replace(marker, opens=min(marker.opens, unsent))
    return marker


def payload_of(message: Message, marker: Marker, *, plain: bool = False) -> SlackMessage:
    first, *rest = message.blocks
    if plain:
        block_ids = [block["block_id"] for block in rest if "block_id" in block]
        return {"text": as_plain_text(message.blocks), "metadata": marker.metadata(block_ids)}
    blocks = [first | {"block_id": marker.block_id()}, *rest]
    return {"text": message.text, "blocks": blocks, "metadata": marker.metadata()}
