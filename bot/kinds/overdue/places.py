"""Where each part of a digest goes, and what stands there already, even from another state."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.delivery.destinations import destination_of
from bot.delivery.marker import Kind, marker_in
from bot.delivery.recovery import Found, Recovery
from jobs.alerts.keys import placed_key
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import CLOCK_MARGIN, end_of, start_of, wall_clock
from jobs.settings.context import JobContext
from storage import destinations, digests, fingerprints, outbox
from storage.fingerprints import Fingerprint
from storage.outbox import Delivery, Entry
from storage.state import JobState

_DIRECT = "direct"


@dataclass(frozen=True)
class Place:
    channel: str  # as the settings give it. For a recipient, where it goes if they are out of reach
    recipient: str | None = None
    is_apart: bool = False  # a recipient's list of one private channel's tickets


class Places:
    """Finds a message in each place, by the `key` that it has in the job's own channel."""

    def __init__(self, state: JobState, job: OverdueJob) -> None:
        self._state, self._job = state, job
        self._ids = {each.name: each.channel for each in destinations.channels(state)}
        # A channel that the settings give both by name and by ID gets one digest.
        self._names = {self._id(name): name for name in reversed(job.channels)}
        self.channels = [name for name in job.channels if self._names[self._id(name)] == name]
        self._ever = {_DIRECT, *job.channels, *job.former_channels, *self._ids.values()}
        self._ever |= {_DIRECT + self._id(name) for name in job.channels[1:] if job.direct}

    def channel_for(self, route: str) -> str:
        return self._names[self._id(self._job.channel_for(route))]

    def key_at(self, key: str, place: Place) -> str:
        if place.recipient:
            apart = self._id(place.channel) if place.is_apart else ""
            return placed_key(self._job.id, key, _DIRECT + apart)
        if place.channel == self._job.channel:
            return key
        return placed_key(self._job.id, key, self._id(place.channel))

    def anywhere(self, key: str) -> list[Entry]:
        """Return that message in each place that has it or is about to."""
        keys = [key, *(placed_key(self._job.id, key, each) for each in self._ever)]
        return list(outbox.with_keys(self._state, keys).values())

    def standing(self, key: str, place: Place) -> Entry | None:
        """Return that message if the place has it, even from settings that gave it another key."""
        own_key, entries = self.key_at(key, place), self.anywhere(key)
        here = None if place.recipient else self._id(place.channel)
        return next((each for each in entries if self._where(each) == here), None) or next(
            (each for each in entries if each.key == own_key), None
        )

    def is_in_a_channel(self, key: str) -> bool:
        return any(self._where(each) in self._names for each in self.anywhere(key))

    def _where(self, entry: Entry) -> str:
        if entry.channel and entry.state != Delivery.QUEUED:
            return entry.channel
        return self._id(destination_of(self._job, entry))

    def _id(self, name: str) -> str:
        return self._ids.get(name, name)


class DigestRecovery(Recovery):
    """Keeps a digest from listing again what another state has listed today."""

    rename_kinds = (Kind.DIGEST,)

    def __init__(self, context: JobContext[OverdueJob]) -> None:
        self._context = context
        self._state, self._job = context.state, context.job
        self._today = context.job.local_date(context.now)

    def search_from(self) -> datetime:
        today = self._job.local_date(min(self._context.now, wall_clock()))
        return start_of(today, self._job.zone)

    def wants_thread(self, found: Found) -> bool:
        return found.marker.kind is Kind.DIGEST and found.replies > 0

    def must_stand_first(self, entry: Entry) -> bool:
        """Whether it is a summary, which alone lists no ticket and is in no thread."""
        marker = marker_in(entry)
        return marker.kind is Kind.DIGEST and not (marker.fingerprints or entry.parent_key)

    def take_in(self, found: Sequence[Found], foreign: Sequence[Found]) -> None:
        earliest = self._earliest()
        if any(each.posted_at < earliest for each in found):
            self.forget_early_posts()
        foreign = [each for each in foreign if each.posted_at >= earliest]
        listed = (
            Fingerprint(each, post.marker.key, self._context.now)
            for post in foreign
            for each in post.marker.fingerprints
        )
        fingerprints.add(self._state, listed)
        if any(each.marker.kind is Kind.DIGEST for each in foreign):
            self._withdraw()

    def drop_superseded(self) -> None:
        hashes = (each for entry in self._queued() for each in marker_in(entry).fingerprints)
        if fingerprints.find(self._state, hashes):
            self._withdraw()
        self.withdraw_misaddressed()

    def withdraw_misaddressed(self) -> None:
        """Withdraw what waits for a channel that the job has left, or for direct messages that are
        now off, since it would go to a channel that has a summary and pings of its own.
        """
        job = self._job
        if any(
            entry.destination not in (None, *job.channels) or (entry.recipient and not job.direct)
            for entry in self._queued()
        ):
            self._withdraw()

    def forget_early_posts(self) -> None:
        """Forget the posts from before today to which a clock that was ahead gave today's keys."""
        day_ends = end_of(self._today, self._context.job.zone)
        with self._state.transaction():
            if digests.forget_posts_before(self._state, self._earliest(), day_ends):
                self._withdraw()
                digests.reopen(self._state, self._today)

    def _earliest(self) -> datetime:
        return self.search_from() - CLOCK_MARGIN

    def _queued(self) -> list[Entry]:
        queued = outbox.queued(self._state)
        return [each for each in queued if marker_in(each).kind in (Kind.DIGEST, Kind.ESCALATION)]

    def _withdraw(self) -> None:
        """Forget what is queued, so that the next run lays out what Slack does not show."""
        with self._state.transaction():
            if keys := [entry.key for entry in self._queued()]:
                outbox.forget(self._state, keys, if_still=Delivery.QUEUED)
                digests.reopen(self._state, self._today)
