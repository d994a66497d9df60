"""The job's own posts as Slack shows them, and all that delivery asks of a kind of job."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar

from bot.delivery.marker import Kind, Marker, in_metadata, marker_in, marker_of
from bot.slack.api import SlackMessage
from bot.slack.blocks import Message
from jobs.kinds.job import Job
from jobs.settings.context import JobContext
from storage import outbox
from storage.outbox import Delivery, Entry


@dataclass(frozen=True)
class Found:
    marker: Marker
    channel: str
    message: SlackMessage
    parent_key: str | None = None

    @property
    def bot(self) -> str:
        return str(self.message.get("bot_id", ""))

    @property
    def ts(self) -> str:
        return str(self.message["ts"])

    @property
    def thread_ts(self) -> str | None:
        thread_ts = self.message.get("thread_ts")
        return None if thread_ts == self.ts else thread_ts

    @property
    def replies(self) -> int:
        return int(self.message.get("reply_count") or 0)

    @property
    def posted_at(self) -> datetime:
        return datetime.fromtimestamp(float(self.ts), UTC)


class Recovery(ABC):
    """Every method that changes the state is called inside a transaction."""

    # A message of one of these kinds, from a job that is not in the settings, hints at a rename.
    rename_kinds: ClassVar[tuple[Kind, ...]]

    @abstractmethod
    def search_from(self) -> datetime:
        """Returns the time before which no post could be sent again, or still matters."""

    @abstractmethod
    def wants_thread(self, found: Found) -> bool:
        """Whether its replies must be known before the job decides what to send."""

    @abstractmethod
    def take_in(self, found: Sequence[Found], foreign: Sequence[Found]) -> None:
        """Learns what these posts record. All are now in the outbox as sent, oldest first.

        Another state posted those in `foreign`, perhaps in place of what this one has queued.
        """

    @abstractmethod
    def drop_superseded(self) -> None:
        """Take out of the queue what other messages have made needless."""

    def must_stand_first(self, entry: Entry) -> bool:
        """Whether nothing else is to be posted while Slack has not confirmed this message."""
        return False

    def compose(self, entry: Entry, *, is_in_thread: bool) -> Message | None:
        """Returns the message as it is to go out now, or None where it is no longer wanted."""
        assert entry.body, "a body is dropped only once its message is sent or expired"
        return Message(**entry.body)

    def note_posted(self, entry: Entry) -> None:  # noqa: B027
        """Records that Slack has taken what `compose` gave."""


def marked(channel: str, messages: Sequence[SlackMessage]) -> list[Found]:
    """Returns those of the messages that a bot posted with a marker."""
    markers = {each["ts"]: marker for each in messages if (marker := marker_of(each))}
    found = []
    for message in messages:
        marker, thread_ts = markers.get(message["ts"]), message.get("thread_ts")
        if marker and message.get("bot_id") and marker.kind is not Kind.TEST:
            parent = markers.get(thread_ts) if thread_ts != message["ts"] else None
            found.append(Found(marker, channel, message, parent.key if parent else None))
    return found


def record_found(context: JobContext[Job], recovery: Recovery, found: Iterable[Found]) -> bool:
    """Note each as sent. Returns whether any was posted from another state."""
    state = context.state
    by_key = {each.marker.key: each for each in sorted(found, key=lambda each: each.posted_at)}
    with state.transaction():
        known = outbox.with_keys(state, by_key)
        news = [each for key, each in by_key.items() if key not in known or not known[key].ts]
        foreign = [each for each in news if _is_foreign(each, known.get(each.marker.key))]
        for each in news:
            _note_posted(context, each)
        recovery.take_in(list(by_key.values()), foreign)
    return bool(foreign)


def _is_foreign(found: Found, ours: Entry | None) -> bool:
    if ours is None or ours.state in (Delivery.HELD, Delivery.QUEUED):
        return True
    theirs, mine = found.marker.fingerprints, marker_in(ours).fingerprints
    # Without the metadata, only the start of a long marker is left.
    return theirs != (mine if in_metadata(found.message) else mine[: len(theirs)])


def _note_posted(context: JobContext[Job], found: Found) -> None:
    state, marker, text = context.state, found.marker, found.marker.encode()
    entry = Entry(
        marker.key, text, None, context.now,
        parent_key=found.parent_key, priority=marker.kind.priority,
    )  # fmt: skip
    outbox.add(state, [entry])
    outbox.mark_posted(
        state, marker.key, marker=text, channel=found.channel, bot=found.bot,
        ts=found.ts, thread_ts=found.thread_ts, sent_at=min(found.posted_at, context.now),
    )  # fmt: skip
