"""Marked messages that were seen in Slack, and how they enter the state."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.delivery.marker import Kind, Marker, marker_of
from bot.delivery.workspace import SlackMessage
from bot.messages.case_alert import take_shown_in
from storage import alerts, covers, outbox
from storage.alerts import Take
from storage.covers import Cover
from storage.outbox import Delivery, Entry
from storage.state import State


@dataclass(frozen=True)
class Found:
    marker: Marker
    bot: str
    channel: str
    ts: str
    thread_ts: str | None
    parent_key: str | None
    has_replies: bool
    take: Take | None

    @property
    def posted_at(self) -> datetime:
        return datetime.fromtimestamp(float(self.ts), UTC)


def marked(channel: str, messages: Sequence[SlackMessage]) -> list[Found]:
    markers = {each["ts"]: marker for each in messages if (marker := marker_of(each))}
    found = []
    for message in messages:
        ts, thread_ts = message["ts"], message.get("thread_ts")
        if ts in markers and message.get("bot_id") and markers[ts].kind is not Kind.TEST:
            thread_ts = None if thread_ts == ts else thread_ts
            found.append(
                Found(
                    marker=markers[ts],
                    bot=message["bot_id"],
                    channel=channel,
                    ts=ts,
                    thread_ts=thread_ts,
                    parent_key=markers[thread_ts].key if thread_ts in markers else None,
                    has_replies=bool(message.get("reply_count")),
                    take=take_shown_in(message.get("blocks") or []),
                )
            )
    return found


def record_found(state: State, job: str, found: Iterable[Found], now: datetime) -> list[Found]:
    """Note each as sent. Return those that this state had never heard of."""
    by_key = {each.marker.key: each for each in sorted(found, key=lambda each: each.posted_at)}
    unheard_of = []
    with state.transaction():
        known = outbox.states_of(state, job, by_key)
        for key, each in by_key.items():
            if each.take:
                alerts.take(state, job, key, each.take)
            if key not in known:
                unheard_of.append(each)
                _add(state, job, each, now)
            if known.get(key) != Delivery.SENT:
                outbox.mark_posted(
                    state, job, key, channel=each.channel, bot=each.bot, ts=each.ts,
                    thread_ts=each.thread_ts, sent_at=min(each.posted_at, now),
                )  # fmt: skip
    return unheard_of


def _add(state: State, job: str, found: Found, now: datetime) -> None:
    marker = found.marker
    priority = marker.kind.priority
    entry = Entry(
        marker.key, marker.encode(), None, now, parent_key=found.parent_key, priority=priority
    )
    outbox.add(state, job, [entry])
    covers.add(state, job, (Cover(each, marker.key, marker.at or now) for each in marker.covers))
