"""The opaque marker by which Duebell knows its own posts, in the outbox and in Slack."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import IntEnum, StrEnum
from typing import Any

from bot.slack.api import SlackMessage
from bot.slack.blocks import Message
from bot.slack.plain import as_plain_text
from jobs.alerts.keys import HASH_LENGTH
from storage import outbox
from storage.outbox import Entry, Priority
from storage.state import JobState

EVENT_TYPE = "duebell_message"
# Slack drops metadata above about 4,000 bytes.
MOST_FINGERPRINTS = 300
BLOCK_ID_LIMIT = 255


class Kind(StrEnum):
    ALERT = "a"
    BATCH = "f"
    ESCALATION = "e"
    DIGEST = "d"
    BREAKDOWN = "b"
    TEST = "t"
    PING = "p"  # tells an alert's owner of a handover, a stage or the end of a snooze
    NOTE = "n"  # records an alert's state where its message cannot be edited

    @property
    def priority(self) -> Priority:
        if self in (Kind.ESCALATION, Kind.PING):
            return Priority.ESCALATION
        return Priority.REQUESTED if self in (Kind.BREAKDOWN, Kind.NOTE) else Priority.SCHEDULED


class Waiting(IntEnum):
    """What was left to post when a message went out."""

    NOTHING = 0
    OTHER_MESSAGES = 1
    REST_OF_ITS_THREAD = 2


_FORMAT = re.compile(
    rf"duebell1:([{''.join(Kind)}]):([\w-]+):(\w+):([012]):(\d{{0,10}}):(\d{{0,16}}):([\w-]*)"
)


@dataclass(frozen=True, slots=True)
class Marker:
    kind: Kind
    job: str  # its hash
    key: str
    waiting: Waiting = Waiting.NOTHING
    opens: datetime | None = None  # where the next window opens
    at: datetime | None = None  # of the newest activity that it covers
    fingerprints: tuple[str, ...] = ()  # of the rows or tickets that it covers

    def encode(self) -> str:
        opens = math.floor(self.opens.timestamp()) if self.opens else ""
        at = round(self.at.timestamp() * 1e6) if self.at else ""
        hashes = "".join(self.fingerprints)
        fields = (self.kind, self.job, self.key, self.waiting, opens, at, hashes)
        return "duebell1:" + ":".join(map(str, fields))

    def metadata(self, block_ids: Sequence[str] = ()) -> dict[str, Any]:
        """Returns the marker as metadata, with the block IDs of a message in plain text."""
        kept = {"block_ids": " ".join(block_ids)} if block_ids else {}
        return {"event_type": EVENT_TYPE, "event_payload": {"marker": self.encode(), **kept}}

    def block_id(self) -> str:
        """Returns a copy for when the metadata is dropped. It may lack the last hashes."""
        return self.encode()[:BLOCK_ID_LIMIT]


def decode(text: object) -> Marker | None:
    parts = _FORMAT.fullmatch(str(text))
    if not parts:
        return None
    kind, job, key, waiting, opens, at, hashes = parts.groups()
    return Marker(
        kind=Kind(kind),
        job=job,
        key=key,
        waiting=Waiting(int(waiting)),
        opens=datetime.fromtimestamp(int(opens), UTC) if opens else None,
        at=datetime.fromtimestamp(int(at) / 1e6, UTC) if at else None,
        fingerprints=tuple(re.findall(f".{{{HASH_LENGTH}}}", hashes)),
    )


def in_metadata(message: dict[str, Any]) -> Marker | None:
    return decode(_payload(message).get("marker"))


def marker_of(message: dict[str, Any]) -> Marker | None:
    first_block = (message.get("blocks") or [{}])[0]
    return in_metadata(message) or decode(first_block.get("block_id"))


def block_ids_of(message: dict[str, Any]) -> list[str]:
    in_blocks = (str(block.get("block_id", "")) for block in message.get("blocks") or ())
    return [*in_blocks, *str(_payload(message).get("block_ids", "")).split()]


def _payload(message: dict[str, Any]) -> dict[str, Any]:
    return (message.get("metadata") or {}).get("event_payload") or {}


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
    """Makes a row for the outbox. Without a message, it is laid out when its turn comes."""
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
    """Returns the entry's marker with what a new state must know of the messages that wait."""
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
