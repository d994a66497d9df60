"""A digest's side of delivery: what another state has listed today is not listed again."""

from collections.abc import Sequence
from datetime import datetime

from bot.delivery.marker import Kind, marker_in
from bot.delivery.recovery import Found, Recovery
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import CLOCK_MARGIN, end_of, start_of, wall_clock
from jobs.settings.context import JobContext
from storage import digests, fingerprints, outbox
from storage.fingerprints import Fingerprint
from storage.outbox import Delivery, Entry


class DigestRecovery(Recovery):
    rename_kinds = (Kind.DIGEST,)

    def __init__(self, context: JobContext[OverdueJob]) -> None:
        self._context = context
        self._state, self._job = context.state, context.job
        self._today = context.job.local_date(context.now)

    def search_from(self) -> datetime:
        settings = self._context.settings
        today = settings.local_date(min(self._context.now, wall_clock()))
        return start_of(today, settings.timezone)

    def wants_thread(self, found: Found) -> bool:
        return found.marker.kind is Kind.DIGEST and found.replies > 0

    def must_stand_first(self, entry: Entry) -> bool:
        """A summary must. It is the part of a digest that lists no ticket and is in no thread."""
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
        """What waits for a channel that the job has left, or for direct messages that are now off,
        would go to a channel that has a summary and pings of its own.
        """
        job = self._job
        if any(
            entry.destination not in (None, *job.channels) or (entry.recipient and not job.direct)
            for entry in self._queued()
        ):
            self._withdraw()

    def forget_early_posts(self) -> None:
        """A post from before today is no part of today's digest, though a clock that was ahead
        may have given it today's keys.
        """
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
        """The next run lays out anew whichever tickets Slack does not show."""
        with self._state.transaction():
            if keys := [entry.key for entry in self._queued()]:
                outbox.forget(self._state, keys, if_still=Delivery.QUEUED)
                digests.reopen(self._state, self._today)
