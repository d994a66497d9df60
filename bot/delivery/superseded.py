"""What a state has queued may have been posted since by another, in messages of its own making."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from bot.delivery.entries import marker_in
from bot.delivery.marker import Kind, Marker
from storage import covers, digests, outbox
from storage.covers import Cover
from storage.outbox import Delivery, Entry
from storage.state import State


def drop_superseded(state: State, job: str, posted: Sequence[Marker], now: datetime) -> None:
    """Note what the other state's messages cover, and take that out of the queue."""
    _add_covers(state, job, posted, now)
    queued = outbox.queued(state, job)
    _end_covered_alerts(state, job, queued)
    if any(marker.kind is Kind.DIGEST for marker in posted):
        _reopen_digest(state, job, queued, now)


def _add_covers(state: State, job: str, markers: Iterable[Marker], now: datetime) -> None:
    found = (
        Cover(each, marker.key, marker.at or now) for marker in markers for each in marker.covers
    )
    covers.add(state, job, found)


def _end_covered_alerts(state: State, job: str, queued: Sequence[Entry]) -> None:
    """An alert that still has something new to tell goes out whole."""
    markers = [marker_in(entry) for entry in queued]
    in_slack = covers.find(
        state, job, (each for marker in markers for each in marker.covers)
    ).keys()
    covered = [m.key for m in markers if m.kind is Kind.ALERT and set(m.covers) <= in_slack]
    outbox.end_unposted(state, job, covered)
    floods = [marker.key for marker in markers if marker.kind is Kind.FLOOD]
    outbox.end_unposted(
        state, job, (k for k in floods if not outbox.waits_in_thread(state, job, k))
    )


def _reopen_digest(state: State, job: str, queued: Sequence[Entry], now: datetime) -> None:
    """The next run lays out anew whichever tickets Slack does not show."""
    parts = [entry for entry in queued if marker_in(entry).kind is Kind.DIGEST]
    if parts:
        own = outbox.sent_and_expiring(state, job, parts[-1].expires_at)
        _add_covers(state, job, map(marker_in, own), now)
        outbox.forget(state, job, (entry.key for entry in parts), if_still=Delivery.QUEUED)
        digests.forget(state, job)
