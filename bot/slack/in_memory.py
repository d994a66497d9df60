"""A workspace in memory, for dry runs, replays and the demo."""

import time
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import datetime

from bot.slack.api import Attempt, Bot, Result, SlackMessage
from jobs.runtime.errors import Failure
from storage.members import Member


@dataclass(frozen=True)
class Post:
    channel: str
    ts: str
    thread_ts: str | None
    payload: SlackMessage


class InMemorySlack:
    """Keeps what is posted. It shows no history: the state alone decides what is new."""

    def __init__(self, channel_members: Iterable[str] = ()) -> None:
        self.posts: list[Post] = []  # each as it now stands
        self._positions: dict[tuple[str, str], int] = {}
        self._channel_members = set(channel_members)
        self._first_ts = int(time.time())

    def bot(self) -> Bot:
        return Bot("B0", "")

    def clock(self) -> datetime | None:
        return None

    def channel_id(self, setting: str) -> str:
        return setting

    def is_private(self, channel: str) -> bool:
        return False

    def open_direct(self, user: str) -> str:
        return f"@{user}"

    def direct_channels(self) -> dict[str, str]:
        return {}

    def post(self, channel: str, thread_ts: str | None, payload: SlackMessage) -> Attempt:
        ts = f"{self._first_ts}.{len(self.posts):06d}"
        self._positions[channel, ts] = len(self.posts)
        self.posts.append(Post(channel, ts, thread_ts, payload))
        return Attempt(Result.POSTED, ts=ts)

    def update(self, channel: str, ts: str, payload: SlackMessage) -> Attempt:
        """An edit of a message that only the real Slack holds succeeds too."""
        if (position := self._positions.get((channel, ts))) is not None:
            post = self.posts[position]
            kept = {"metadata": post.payload["metadata"]} if "metadata" in post.payload else {}
            self.posts[position] = replace(post, payload=kept | payload)
        return Attempt(Result.POSTED, ts=ts)

    def upload(self, channel: str, filename: str, content: bytes, comment: str) -> None:
        raise Failure(f"cannot upload {filename} without Slack")

    def message(self, channel: str, ts: str, thread_ts: str | None) -> SlackMessage | None:
        if (position := self._positions.get((channel, ts))) is None:
            return None
        post = self.posts[position]
        thread = {"thread_ts": post.thread_ts} if post.thread_ts else {}
        return deepcopy(post.payload) | {"ts": ts, "bot_id": self.bot().id, **thread}

    def history(self, channel: str, oldest: datetime) -> list[SlackMessage]:
        return []

    def replies(self, channel: str, thread_ts: str) -> list[SlackMessage]:
        return []

    def members(self) -> list[Member] | None:
        return None

    def channel_members(self, channel: str) -> set[str]:
        return self._channel_members
