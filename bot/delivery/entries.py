"""A laid-out message as a row of the outbox, and that row as a post."""

from dataclasses import replace
from datetime import datetime

from bot.delivery.marker import Marker, decode
from bot.delivery.workspace import SlackMessage
from bot.messages.blocks import Message
from bot.messages.plain import as_plain_text
from storage.outbox import Entry


def entry_for(
    marker: Marker,
    message: Message,
    now: datetime,
    *,
    parent_key: str | None = None,
    expires_at: datetime | None = None,
    oldest_at: datetime | None = None,
) -> Entry:
    return Entry(
        key=marker.key,
        marker=marker.encode(),
        body=message.payload(),
        created_at=now,
        parent_key=parent_key,
        priority=marker.kind.priority.value,
        expires_at=expires_at,
        oldest_at=oldest_at,
    )


def marker_in(entry: Entry) -> Marker:
    marker = decode(entry.marker)
    assert marker, "the outbox holds only markers that we wrote"
    return marker


def payload_of(entry: Entry, *, more: bool, oldest_waiting: datetime | None) -> SlackMessage:
    marker = replace(marker_in(entry), more=more)
    if marker.opens and oldest_waiting:
        # Should the state be lost after this post, the next window must take in what is unsent.
        marker = replace(marker, opens=min(marker.opens, oldest_waiting))
    assert entry.body, "a body is dropped only once its message is sent or expired"
    first, *rest = entry.body["blocks"]
    if entry.plain:
        return {"text": as_plain_text([first, *rest]), "metadata": marker.metadata()}
    blocks = [first | {"block_id": marker.block_id()}, *rest]
    return {"text": entry.body["text"], "blocks": blocks, "metadata": marker.metadata()}
