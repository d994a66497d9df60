"""Where each part of a digest goes, under which key, and what stands there already."""

from dataclasses import dataclass

from bot.delivery.destinations import destination_of
from jobs.alerts.keys import placed_key
from jobs.kinds.overdue.settings import OverdueJob
from storage import destinations, outbox
from storage.outbox import Delivery, Entry
from storage.state import JobState

_DIRECT = "direct"


@dataclass(frozen=True)
class Place:
    channel: str  # as the settings give it. For a recipient, where it goes if they are out of reach
    recipient: str | None = None
    is_apart: bool = False  # a recipient's list of one private channel's tickets


class Places:
    """Each `key` that is passed in is the one that the message has in the job's own channel."""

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
