"""What a run needs from the place where its messages go."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any, Protocol

from storage.members import Member

SlackMessage = dict[str, Any]


@dataclass(frozen=True)
class Bot:
    id: str
    workspace_url: str
    user_id: str = ""
    scopes: frozenset[str] = frozenset()


class Result(Enum):
    """How one attempt at a post or an edit ended."""

    POSTED = auto()
    UNKNOWN = auto()  # perhaps posted
    # The rest are certainly not posted.
    LATER = auto()
    BAD_PAYLOAD = auto()
    BAD_THREAD = auto()
    REFUSED = auto()  # Slack may refuse only this message, so others are worth trying
    BLOCKED = auto()  # the whole destination or token, until a person acts
    GONE = auto()  # the message to edit is deleted
    NOT_EDITABLE = auto()  # the message is there, and will never take an edit


@dataclass(frozen=True)
class Attempt:
    result: Result
    error: str = ""
    ts: str = ""
    kept_metadata: bool = True
    was_throttled: bool = False
    code: str = ""  # Slack's own word for the error
    may_pass: bool = False  # a refusal that is worth another attempt at once


class SlackApi(Protocol):
    """`post` and `update` make one attempt, and return how it ended.

    The rest raise Refusal where a person must act, and Transient where it is worth trying later.
    """

    def bot(self) -> Bot: ...

    def clock(self) -> datetime | None:
        """Return Slack's present time, to about a second, or None if Slack does not tell it."""

    def channel_id(self, setting: str) -> str:
        """Return an id as it is, and the id of a `#name` that the bot is in."""

    def is_private(self, channel: str) -> bool:
        """Return whether the channel of that id is private. The answer is at most a minute old."""

    def open_direct(self, user: str) -> str:
        """Return the id of the bot's direct conversation with a member."""

    def direct_channels(self) -> dict[str, str]:
        """Return the bot's direct conversations by member, or none if it may not read them."""

    def post(self, channel: str, thread_ts: str | None, payload: SlackMessage) -> Attempt: ...

    def update(self, channel: str, ts: str, payload: SlackMessage) -> Attempt:
        """Replace a message's text and blocks. Its metadata stays unless the payload has some."""

    def upload(self, channel: str, filename: str, content: bytes, comment: str) -> None:
        """Share a file, in one attempt. The comment is mrkdwn, which the caller has escaped."""

    def message(self, channel: str, ts: str, thread_ts: str | None) -> SlackMessage | None:
        """Return Slack's copy of a message, with its metadata, or None if it is deleted."""

    def history(self, channel: str, oldest: datetime) -> list[SlackMessage]: ...

    def replies(self, channel: str, thread_ts: str) -> list[SlackMessage]: ...

    def members(self) -> list[Member] | None:
        """None where there is no list to be had, so that the stored one stays."""

    def channel_members(self, channel: str) -> set[str]: ...
