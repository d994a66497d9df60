"""Reads what older releases recorded of an alert's life in Slack. Nothing writes these now."""

import re
from datetime import UTC, datetime
from typing import Any

from bot.delivery.marker import block_ids_of
from bot.slack.api import SlackMessage
from jobs.alerts import keys

LIFE1 = "life1:"
_TEXTS = ("key", "about", "owner_hash", "status", "owed", "content_hash")
_HANDLES = ("handle", "holder")
_NUMBERS = ("version", "round", "pings", "stage", "waited")
_FLAGS = ("may_escalate", "escalated", "handed_over", "owner_knows", "paused")
_TIMES = ("led_at", "activity_at", "since", "until", "round_at", "missing_since")
_FIELDS = (*_TEXTS, *_HANDLES, *_NUMBERS, *_FLAGS, *_TIMES)
# Both older releases gave this ID to the status line of an acknowledged alert.
TAKEN = re.compile(r"taken:(\w+):(\d+)")


def read_life1(block_id: str) -> tuple[int, dict[str, Any], str]:
    """Returns the count of replies in a stamp of version 0.2, its fields, and the hash by which a
    state of that version remembers it. Raises a ValueError where it is malformed.
    """
    replies, *texts = block_id.removeprefix(LIFE1).split(":")
    texts = texts[: len(_FIELDS)]
    fields = {name: _value(name, text) for name, text in zip(_FIELDS, texts, strict=True)}
    return int(replies), fields, keys.content_hash(*texts)


def _value(name: str, text: str) -> object:
    if name in _TEXTS or not text:
        return text if name in _TEXTS else None
    if name in _TIMES:
        return datetime.fromtimestamp(int(text), UTC)
    if name in _FLAGS:
        return text == "1"
    return text if name in _HANDLES else int(text)


def taker_in(message: SlackMessage) -> tuple[str, datetime] | None:
    """Returns who acknowledged an alert of the first release, which has no stamp, and when."""
    for block_id in block_ids_of(message):
        if taken := TAKEN.fullmatch(block_id):
            return taken[1], datetime.fromtimestamp(int(taken[2]), UTC)
    return None
