"""Asks Slack what a job has posted. This settles uncertain posts and mends a lost state."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.delivery import identity
from bot.delivery.destinations import (
    channel_id,
    direct_name,
    has_private_route,
    is_private,
    privacy_of,
)
from bot.delivery.marker import Kind
from bot.delivery.recovery import Found, Recovery, marked, record_found
from bot.slack.api import SlackApi
from bot.slack.errors import Refusal
from jobs.alerts.keys import job_hash
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import Failure
from jobs.runtime.times import CLOCK_MARGIN, wall_clock
from jobs.settings.context import JobContext
from storage import destinations, job_records, outbox
from storage.destinations import Destination
from storage.outbox import Delivery, Entry

# What another host needs between two posts, besides its `send_interval`.
TIME_FOR_A_POST = timedelta(seconds=0.25)
OnRefusal = Callable[[str, Refusal], None]


class Reconciler:
    """One for each run. Its methods raise a Failure where Slack cannot be read, unless they say
    otherwise, since a failed search proves nothing.
    """

    def __init__(self, context: JobContext[Job], slack: SlackApi, recovery: Recovery) -> None:
        self.failures: dict[str, Failure] = {}  # by the name of each destination that had one
        self._context = context
        self._slack = slack
        self._recovery = recovery
        self._state, self._job = context.state, context.job
        self._tried: set[str] = set()

    def catch_up(self) -> None:
        """Read the job's channel back to where it was last read. A new or restored state, and
        one that finds another's posts there, reads every destination.
        """
        record, bot = self._context.record(), self._slack.bot()
        if record.bots and record.bots[-1] != bot.id:
            destinations.forget_direct(self._state)  # each bot has conversations of its own
        if record.reconciled_at is None:
            job_records.note(self._state, searched_from=self._horizon())
        self._tried.add(self._job.channel)
        if record.must_reconcile or self._read_one(self._job.channel, self._left()):
            self._read_everything()
        else:
            self._note_reconciled()

    def visit(self, names: Iterable[str]) -> bool:
        """Read those of these destinations that this run has not tried yet, and keep any failure
        in `failures`. Returns whether they held posts from another state.
        """
        for name in names:
            if name not in self._tried:
                self._tried.add(name)
                try:
                    has_news = self._read_one(name)
                except Failure as failure:
                    self.failures[name] = failure
                    continue
                if has_news:
                    self._read_everything()
                    return True
        return False

    def has_tried(self, name: str) -> bool:
        return name in self._tried

    def is_private(self, name: str) -> bool:
        return is_private(self._slack, self._state, self._job, name)

    def privacy_of(self, name: str) -> bool | None:
        return privacy_of(self._slack, self._state, self._job, name)

    def has_private_route(self) -> bool:
        return has_private_route(self._slack, self._state, self._job)

    def search_back_to(self, oldest: datetime) -> bool:
        """Go further than a new state does at first. Returns whether that found anything new."""
        searched_from = self._context.record().searched_from
        if searched_from is None or searched_from <= oldest:
            return False
        places = self._everywhere(with_direct=self._job.direct)
        found = self._own(self._gather(places, oldest, self._skip)[1])
        job_records.note(self._state, searched_from=oldest)
        return record_found(self._context, self._recovery, found)

    def look_for(self, kind: Kind, name: str, oldest: datetime) -> None:
        """Note the posts of one kind in a destination, however long ago that is."""
        channel = self._destination(name).channel
        found = self._own(marked(channel, self._slack.history(channel, oldest - CLOCK_MARGIN)))
        record_found(self._context, self._recovery, [e for e in found if e.marker.kind is kind])

    def read_thread(self, channel: str, thread_ts: str) -> None:
        found = marked(channel, self._slack.replies(channel, thread_ts))
        record_found(self._context, self._recovery, self._own(found))

    def settle(self, entries: Sequence[Entry]) -> None:
        """Make uncertain posts sent or queued. All were claimed for one channel and thread."""
        channel, thread_ts = entries[0].channel or "", entries[0].thread_ts
        # Slack puts a reply to a deleted message in the channel, so that is read in any case.
        claimed_at = min(entry.claimed_at or self._context.now for entry in entries)
        messages = self._slack.history(channel, min(claimed_at, wall_clock()) - CLOCK_MARGIN)
        if thread_ts:
            messages += self._slack.replies(channel, thread_ts)
        found = self._own(marked(channel, messages), also_by=[each.bot or "" for each in entries])
        with self._state.transaction():
            record_found(self._context, self._recovery, found)
            for entry in entries:
                outbox.requeue(self._state, entry.key)
            self._recovery.drop_superseded()

    def _destination(self, name: str) -> Destination:
        known = destinations.get(self._state, name)
        return known or Destination(name, channel_id(self._slack, self._state, self._job, name))

    def _left(self) -> list[Destination]:
        """Returns the channels that the job has left, which may hold unread posts."""
        known = destinations.channels(self._state)
        return [each for each in known if each.name not in self._job.channels]

    def _everywhere(self, *, with_direct: bool) -> list[Destination]:
        places = self._left()
        for name in (*self._job.channels, *self._job.former_channels):
            try:
                places.append(self._destination(name))
            except Refusal as refusal:
                self._skip(name, refusal)
        for member, channel in self._slack.direct_channels().items() if with_direct else ():
            known = destinations.get(self._state, direct_name(member))
            places.append(known or Destination(direct_name(member), channel))
        return list({each.name: each for each in places}.values())

    def _read_one(self, name: str, left: Sequence[Destination] = ()) -> bool:
        """Returns whether it held posts from another state."""

        def on_refusal(refused: str, refusal: Refusal) -> None:
            if refused == name:  # a channel that was left must not stop the job for good
                raise refusal

        return self._read([self._destination(name), *left], None, on_refusal)

    def _read_everything(self) -> None:
        """Searches every destination. A state that is behind sends nothing until this works."""
        # With usernames, a job that is not direct looks nobody up.
        may_have_any = self._job.direct or self._context.settings.slack.mentions == "directory"
        places = self._everywhere(with_direct=may_have_any)
        self._read(places, self._horizon(), self._skip)
        self._tried.update(each.name for each in places)
        self._note_reconciled()

    def _note_reconciled(self) -> None:
        bot = self._slack.bot()
        bots = [*(each for each in self._context.record().bots if each != bot.id), bot.id]
        job_records.note(
            self._state, reconciled_at=wall_clock(), must_reconcile=False, bots=bots,
            workspace_url=bot.workspace_url,
        )  # fmt: skip

    def _skip(self, name: str, refusal: Refusal) -> None:
        """Warns of a destination that refuses a search, which must not stop the job for good."""
        if refusal.is_of_the_app or self._job.channels == [name]:
            raise refusal
        self._tried.add(name)
        self.failures[name] = refusal
        self._context.report.warn(f"{self._context.where}: {name} was not searched: {refusal}")

    def _read(
        self, places: list[Destination], since: datetime | None, on_refusal: OnRefusal
    ) -> bool:
        started = wall_clock()
        read, found = self._gather(places, since, on_refusal)
        if self._context.record().reconciled_at is None:
            kinds, bots = self._recovery.rename_kinds, self._trusted()
            identity.check_first_search(self._context, found, kinds, bots)
        found, last_started = self._own(found), started
        while self._may_be_posting(found, last_started):
            config = self._context.settings.slack
            quiet = config.confirm_after + 2 * config.send_interval + TIME_FOR_A_POST
            waiting.sleep(quiet.total_seconds())
            before, last_started = len(found), wall_clock()
            found = self._own(self._gather(read, since, _fail)[1])
            if len(found) == before:
                break
        with self._state.transaction():
            self._note_read(places, read, started)
            if record_found(self._context, self._recovery, found):
                job_records.note(self._state, must_reconcile=True)
        return self._context.record().must_reconcile

    def _note_read(self, tried: list[Destination], read: list[Destination], at: datetime) -> None:
        # One that was skipped counts as never read, so that nothing is posted there until it is.
        times = {each.name: at for each in read}
        noted = [replace(each, reconciled_at=times.get(each.name)) for each in tried]
        destinations.save(self._state, noted)
        left = {each.name for each in self._left()}
        destinations.forget(self._state, left & {each.name for each in tried})

    def _gather(
        self, places: Sequence[Destination], since: datetime | None, on_refusal: OnRefusal
    ) -> tuple[list[Destination], list[Found]]:
        """Returns the destinations that could be read, and any job's marked messages in them."""
        read, found = [], []
        for place in places:
            try:
                oldest = min(filter(None, (self._oldest(place), since)))
                found += self._history(place.channel, oldest)
                read.append(place)
            except Refusal as refusal:
                on_refusal(place.name, refusal)
        if not read and (refusal_here := self.failures.get(self._job.channel)):
            raise refusal_here
        return read, found

    def _history(self, channel: str, oldest: datetime) -> list[Found]:
        messages = self._slack.history(channel, oldest)
        found = marked(channel, messages)
        threads = [each.ts for each in self._own(found) if self._recovery.wants_thread(each)]
        # A message that was deleted may have headed a thread of ours, whose replies remain.
        threads += [each["ts"] for each in messages if each.get("subtype") == "tombstone"]
        for thread_ts in threads:
            replies = marked(channel, self._slack.replies(channel, thread_ts))
            found += [each for each in replies if each.thread_ts]
        return found

    def _horizon(self) -> datetime:
        return self._recovery.search_from() - CLOCK_MARGIN

    def _oldest(self, place: Destination) -> datetime:
        if place.reconciled_at is None:
            return self._horizon()
        last_read = min(place.reconciled_at, wall_clock()) - CLOCK_MARGIN
        # What a restored state still holds as queued may have been sent at any time since.
        is_idle = not outbox.count_pending(self._state)
        return max(self._horizon(), last_read) if is_idle else last_read

    def _own(self, found: Iterable[Found], also_by: Sequence[str] = ()) -> list[Found]:
        # Any app can write metadata, so a marker counts only on a post by one of our bots.
        job, trusted = job_hash(self._job.id), {*self._trusted(), *also_by}
        return [each for each in found if each.marker.job == job and each.bot in trusted]

    def _trusted(self) -> set[str]:
        former = self._context.settings.slack.former_bots
        return {*self._context.record().bots, self._slack.bot().id, *former}

    def _may_be_posting(self, found: Sequence[Found], searched_at: datetime) -> bool:
        """Whether a run from another state had just posted, and had more to come."""
        newest = max(found, key=lambda each: each.posted_at, default=None)
        if newest is None or not newest.marker.waiting:
            return False
        ours = outbox.get(self._state, newest.marker.key)
        config = self._context.settings.slack
        in_flight_for = config.send_interval + config.timeout + config.confirm_after
        # A search of many destinations is slow, and the first was read at its start.
        then = (self._slack.clock() or wall_clock()) - (wall_clock() - searched_at)
        is_recent = then - newest.posted_at < in_flight_for
        return is_recent and (ours is None or ours.state == Delivery.QUEUED)


def _fail(name: str, refusal: Refusal) -> None:
    raise refusal
