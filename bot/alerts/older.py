"""Reads the stamps and the layouts that older releases left in Slack. Nothing writes these now."""

import re
from datetime import UTC, datetime
from typing import Any

from bot.delivery.marker import block_ids_of
from bot.slack.api import SlackMessage
from bot.slack.blocks import Block, section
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
_DEADLINE_HEADING = re.compile(r"\A\*(?:Due soon|Past due): ")
_PLAIN_STATUS = "\n— "
_PLAIN_STATUS_AS_POSTED = re.compile(
    r"\n(?:(?:.* is on it, since|Snoozed until) <!date.*|Escalated\.|Its clock is paused\.)\Z"
)
_PLAIN_WHO = re.compile(r"(?:<(?:@|!subteam).*\n)?")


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


def follows_who(block: Block) -> bool:
    """Whether a message's second block shows that its first holds only who is pinged."""
    return block.get("block_id") == "content" or block.get("type") == "header"


def as_deadline_today(layout: list[Block]) -> list[Block]:
    """Takes the stage, which the state's line now tells, and any stale span out of a deadline."""
    first, *rest = layout
    if not _DEADLINE_HEADING.match(heading := first.get("text", {}).get("text", "")):
        return layout
    fields = [e for block in rest for e in block.get("fields", ()) if ", as of <" not in e["text"]]
    rest = [{"type": "section", "fields": fields}] if fields else []
    return [section(_DEADLINE_HEADING.sub("*", heading)), *rest]


def plain_parts(text: str) -> tuple[str, str]:
    """Returns the line of who is pinged and the content of a message that went as plain text."""
    before, has_status, _ = text.rpartition(_PLAIN_STATUS)
    text = before if has_status else _PLAIN_STATUS_AS_POSTED.sub("", text)
    who = _PLAIN_WHO.findall(text)[0]
    return who, text.removeprefix(who)
