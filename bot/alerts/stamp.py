"""An alert's life as a block ID in its messages, from which a lost state is rebuilt.

    life2:REPLIES:PRESENT:VALUES

PRESENT has one bit for each of `FIELDS`, set where the alert differs from that field's default.
VALUES holds those fields in order, with nothing between them, since each one's type says how long
it is. A flag needs only its bit. Numbers are in base 64.

This is a stored format. To add a field, add one line at the end of `FIELDS`: an older stamp then
gives its default, and an older reader ignores it. Never change a line, or a field's default.
"""

import math
import string
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from io import StringIO
from typing import Any, Protocol

from bot.alerts import older
from bot.delivery.marker import block_ids_of
from bot.slack.api import SlackMessage
from jobs.alerts.keys import HASH_LENGTH, SHORT_LENGTH, content_hash
from jobs.runtime.times import CLOCK_MARGIN, LONGEST_WAIT, wall_clock
from storage.alerts import Alert, Owed, Status

PREFIX = "life2:"
ROUNDING = timedelta(seconds=1)  # by how much a stamp's times may be late
_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase + "-_"
_YEAR_ONE = datetime.min.replace(tzinfo=UTC)


class FieldType(Protocol):
    def write(self, value: Any) -> str | None:
        """Returns None where the value cannot be held."""

    def read(self, text: StringIO) -> object:
        """Takes one value from the text. Raises a ValueError or a LookupError if there is none."""


@dataclass(frozen=True)
class Number:
    """A whole number from 0. One that is too large for its digits is kept as their largest."""

    digits: int

    def write(self, value: Any) -> str:
        return _in_base_64(min(max(int(value), 0), 64**self.digits - 1)).rjust(self.digits, "0")

    def read(self, text: StringIO) -> int:
        return _from_base_64(_take(text, self.digits))


class Time:
    """A time up to the year 2178, rounded up to the second so that no wait is cut short."""

    def write(self, value: datetime) -> str:
        return Number(6).write(math.ceil(value.timestamp()) - _YEAR_ONE.timestamp())

    def read(self, text: StringIO) -> datetime:
        return _YEAR_ONE + timedelta(seconds=Number(6).read(text))


class Key:
    """A message's key, which is 16 hexadecimal digits."""

    def write(self, value: str) -> str:
        return Number(11).write(int(value, 16))

    def read(self, text: StringIO) -> str:
        return f"{Number(11).read(text):016x}"


@dataclass(frozen=True)
class Hash:
    """One of the short hashes in `keys`."""

    length: int = HASH_LENGTH

    def write(self, value: str) -> str | None:
        return value if len(value) == self.length else None

    def read(self, text: StringIO) -> str:
        return _take(text, self.length)


@dataclass(frozen=True)
class Text:
    """A word, after its length. One that is too long is left out, and so takes its default."""

    longest: int

    def write(self, value: str) -> str | None:
        fits = len(value) <= self.longest and ":" not in value
        return _DIGITS[len(value)] + value if fits else None

    def read(self, text: StringIO) -> str:
        return _take(text, Number(1).read(text))


@dataclass(frozen=True)
class Choice:
    """One of a few values, by its place among them. More may be added at the end."""

    values: tuple[object, ...]

    def write(self, value: object) -> str:
        return _DIGITS[self.values.index(value)]

    def read(self, text: StringIO) -> object:
        return self.values[Number(1).read(text)]


@dataclass(frozen=True)
class Flag:
    """A flag is present only where it is not its default."""

    default: bool = False

    def write(self, value: bool) -> str:
        return ""

    def read(self, text: StringIO) -> bool:
        return not self.default


# By the name of a field of `Alert`.
FIELDS: dict[str, FieldType] = {
    "key": Key(),
    "led_at": Time(),
    "activity_at": Time(),
    "about": Hash(),
    "owner_hash": Hash(),
    "content_hash": Hash(),
    "handle": Text(40),  # a member's ID, or a username of any usual length
    "holder": Text(16),
    "status": Choice((Status.OPEN, Status.ACKNOWLEDGED, Status.SNOOZED, Status.RESOLVED)),
    "owed": Choice((Owed.NOTHING, Owed.HANDOVER, Owed.WAKE, Owed.STAGE, Owed.POST)),
    "version": Number(4),
    "round": Number(4),
    "pings": Number(4),
    "stage": Number(2),
    "waited": Number(5),
    "since": Time(),
    "until": Time(),
    "round_at": Time(),
    "missing_since": Time(),
    "may_escalate": Flag(),
    "escalated": Flag(),
    "handed_over": Flag(),
    "owner_knows": Flag(default=True),
    "paused": Flag(),
    "identity": Hash(),
    "warning": Text(12),
    "route_hash": Hash(),
    "cover_hash": Hash(SHORT_LENGTH),
    "moved": Flag(),
    "after_sent": Number(5),
    "late_sent": Number(5),
    "breaches": Number(3),
    "late_from": Time(),
    "clock_hash": Hash(SHORT_LENGTH),
    "ticket_hash": Hash(),
}
_DEFAULTS = {each.name: each.default for each in fields(Alert) if each.name in FIELDS}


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
        """Returns the alert with this stamp's life. It keeps an identity that the stamp lacks."""
        theirs = replace(alert, **self.fields)
        return theirs if theirs.identity else replace(theirs, identity=alert.identity)

    def is_news_to(self, alert: Alert) -> bool:
        """Whether the state has neither sent nor seen this stamp, or a later one.

        The version alone cannot tell, since two states may each have given it to another change.
        """
        return self.version >= alert.heard and self.hash not in (alert.stamps or {})

    def noted_in(self, alert: Alert) -> Alert:
        """Returns the alert once it is known that Slack has this stamp."""
        if self.version > alert.heard or self.is_news_to(alert):
            return _remember(replace(alert, heard=self.version), self.hash, self.version)
        return alert


def offered(alert: Alert) -> Alert:
    """Returns the alert once a message with its stamp is on its way."""
    alert = replace(alert, offered=alert.version)
    return _remember(alert, content_hash(pack(alert)), alert.version)


def _remember(alert: Alert, hash: str, version: int) -> Alert:
    stamps = (alert.stamps or {}) | {hash: version}
    return replace(alert, stamps={h: each for h, each in stamps.items() if each >= alert.heard})


def visible_state(alert: Alert) -> str:
    """Sums up what a reader is told of the alert, and what a new state could not work out from the
    replies. The state stores this as `recorded`.
    """
    until = math.ceil(alert.until.timestamp()) if alert.until else ""
    told = (alert.status, alert.holder, until, alert.round, alert.owner_hash, alert.stage)
    return ":".join(map(str, (*told, bool(alert.paused), alert.missing_since is not None)))


def stamp_of(alert: Alert, replies: int = 0) -> str:
    return f"{PREFIX}{Number(2).write(replies)}:{pack(alert)}"


def stamp_in(message: SlackMessage) -> Stamp | None:
    """Returns the message's stamp, or None where it has none that can be read."""
    for block_id in block_ids_of(message):
        if block_id.startswith((PREFIX, older.LIFE1)):
            read = _read if block_id.startswith(PREFIX) else older.read_life1
            try:
                replies, values, hash = read(block_id)
            except (ValueError, LookupError):
                return None
            return Stamp(replies, _without_future_times(_DEFAULTS | values, message), hash)
    return None


def _read(block_id: str) -> tuple[int, dict[str, Any], str]:
    _, replies, present, values, *_ = block_id.split(":")
    packed = f"{present}:{values}"
    if MISSING in (found := _DEFAULTS | unpack(packed)).values():
        raise ValueError("a field that has no default is absent")
    return _from_base_64(replies), found, content_hash(packed)


def pack(record: Any, types: Mapping[str, FieldType] = FIELDS) -> str:
    """Writes PRESENT:VALUES for those fields of a dataclass."""
    present, texts = 0, []
    for bit, (name, field_type) in enumerate(types.items()):
        value, default = getattr(record, name), record.__dataclass_fields__[name].default
        if value not in (default, None) and (text := field_type.write(value)) is not None:
            present |= 1 << bit
            texts.append(text)
    return f"{_in_base_64(present)}:{''.join(texts)}"


def unpack(packed: str, types: Mapping[str, FieldType] = FIELDS) -> dict[str, Any]:
    """Returns those of the fields that are present, and ignores any that follow them."""
    bits, _, values = packed.partition(":")
    present, text = _from_base_64(bits), StringIO(values)
    return {name: types[name].read(text) for bit, name in enumerate(types) if present >> bit & 1}


def _without_future_times(values: dict[str, Any], message: SlackMessage) -> dict[str, Any]:
    """Replaces each time that a clock which was ahead has stamped with the present."""
    # It may be this host's clock that is behind.
    written = (message.get("edited") or message).get("ts") or 0
    now = max(wall_clock(), datetime.fromtimestamp(float(written), UTC))
    return values | {
        name: now
        for name, at in values.items()
        if isinstance(at, datetime)
        and at - now > (LONGEST_WAIT if name == "until" else CLOCK_MARGIN)
    }


def _take(text: StringIO, length: int) -> str:
    if len(taken := text.read(length)) < length:
        raise ValueError("the stamp is cut short")
    return taken


def _in_base_64(number: int) -> str:
    return "".join(_DIGITS[number >> at & 63] for at in range(0, number.bit_length(), 6))[::-1]


def _from_base_64(digits: str) -> int:
    return sum(_DIGITS.index(digit) << 6 * at for at, digit in enumerate(reversed(digits)))
