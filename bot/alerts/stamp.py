"""An alert's life as a block ID in its messages, from which a lost state is rebuilt.

Like the marker, this is a stored format: fields may be added at its end, and nothing else changed.
"""

import math
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.delivery.marker import block_ids_of
from bot.slack.api import SlackMessage
from jobs.alerts.keys import content_hash
from jobs.runtime.times import CLOCK_MARGIN, LONGEST_WAIT, wall_clock
from storage.alerts import Alert, Status

PREFIX = "life1:"
# A block ID has room for every member ID, and for a username of any usual length.
LONGEST_HANDLE = 40
ROUNDING = timedelta(seconds=1)  # by how much a stamp's times may be late

_TEXTS = ("key", "about", "owner_hash", "status", "owed", "content_hash")
_HANDLES = ("handle", "holder")
_NUMBERS = ("version", "round", "pings", "stage", "waited")
_FLAGS = ("may_escalate", "escalated", "handed_over", "owner_knows", "paused")
_TIMES = ("led_at", "activity_at", "since", "until", "round_at", "missing_since")
_FIELDS = (*_TEXTS, *_HANDLES, *_NUMBERS, *_FLAGS, *_TIMES)
_TAKEN = re.compile(r"taken:(\w+):(\d+)")


@dataclass(frozen=True)
class Stamp:
    replies: int  # how many of the bot's own replies it already accounts for
    fields: dict[str, Any]
    hash: str

    @property
    def key(self) -> str:
        return str(self.fields["key"])

    @property
    def version(self) -> int:
        return int(self.fields["version"])

    @property
    def is_final(self) -> bool:
        return bool(self.fields["status"] == Status.RESOLVED)

    def onto(self, alert: Alert) -> Alert:
        return replace(alert, **self.fields)

    def is_news_to(self, alert: Alert) -> bool:
        """A version alone cannot tell: two states may each have given it to another change."""
        return self.version >= alert.heard and self.hash not in (alert.stamps or {})

    def noted_in(self, alert: Alert) -> Alert:
        if self.version < alert.heard or (
            self.version == alert.heard and not self.is_news_to(alert)
        ):
            return alert
        return _knowing(replace(alert, heard=self.version), self.hash, self.version)


def offered(alert: Alert) -> Alert:
    """The alert once a message with its stamp is on its way."""
    alert = replace(alert, offered=alert.version)
    return _knowing(alert, content_hash(*_texts(alert)), alert.version)


def _knowing(alert: Alert, hash: str, version: int) -> Alert:
    stamps = (alert.stamps or {}) | {hash: version}
    return replace(alert, stamps={h: each for h, each in stamps.items() if each >= alert.heard})


def _texts(alert: Alert) -> list[str]:
    return [_write(name, getattr(alert, name)) for name in _FIELDS]


def stamp_of(alert: Alert, replies: int = 0) -> str:
    return PREFIX + ":".join([str(replies), *_texts(alert)])


def stamp_in(message: SlackMessage) -> Stamp | None:
    for block_id in block_ids_of(message):
        if block_id.startswith(PREFIX):
            replies, *texts = block_id.removeprefix(PREFIX).split(":")
            try:
                texts, now = texts[: len(_FIELDS)], _no_earlier_than_written(message)
                fields = {n: _read(n, text, now) for n, text in zip(_FIELDS, texts, strict=True)}
                return Stamp(int(replies), fields, content_hash(*texts))
            except ValueError:
                return None
    return None


def story_of(alert: Alert) -> str:
    """What of its life a reader is told, or a new state could not work out from the replies."""
    until, missing = _write("until", alert.until), alert.missing_since is not None
    told = (alert.status, alert.holder, until, alert.round, alert.owner_hash, alert.stage)
    return ":".join(map(str, (*told, bool(alert.paused), missing)))


def taken_id(alert: Alert) -> str:
    """How the first release recorded an acknowledgement, and so all that it can read."""
    return f"taken:{alert.holder}:{_write('since', alert.since)}"


def taker_in(message: SlackMessage) -> tuple[str, datetime] | None:
    for block_id in block_ids_of(message):
        if taken := _TAKEN.fullmatch(block_id):
            return taken[1], datetime.fromtimestamp(int(taken[2]), UTC)
    return None


def _write(name: str, value: Any) -> str:
    if value is None or (name in _HANDLES and len(value) > LONGEST_HANDLE):
        return ""
    if name in _TIMES:
        return str(math.ceil(value.timestamp()))  # so that no wait is cut short
    return str(int(value) if name in _FLAGS else value)


def _no_earlier_than_written(message: SlackMessage) -> datetime:
    """The present, even where it is this host's clock that is behind."""
    written = (message.get("edited") or message).get("ts") or 0
    return max(wall_clock(), datetime.fromtimestamp(float(written), UTC))


def _read(name: str, text: str, now: datetime) -> object:
    if name in _TEXTS or not text:
        return text if name in _TEXTS else None
    if name in _TIMES:
        at = datetime.fromtimestamp(int(text), UTC)
        return now if at - now > (LONGEST_WAIT if name == "until" else CLOCK_MARGIN) else at
    if name in _FLAGS:
        return text == "1"
    return text if name in _HANDLES else int(text)
