"""Posts a job's outbox, and never resends without asking Slack first.

Use it with the job's work lock held.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from bot.delivery import destinations
from bot.delivery.destinations import destination_of, is_direct
from bot.delivery.marker import Kind, Marker, marker_in, marker_to_post, payload_of
from bot.delivery.reconciler import Reconciler
from bot.delivery.recovery import Recovery
from bot.delivery.setbacks import Setbacks, cannot_post
from bot.slack.api import Attempt, Result, SlackApi
from bot.slack.errors import Refusal
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import Failure, Transient
from jobs.runtime.report import report_progress
from jobs.runtime.times import wall_clock
from jobs.settings.context import JobContext
from storage import destinations as known_destinations
from storage import outbox
from storage.outbox import Delivery, Entry, Priority


class Sender:
    def __init__(self, context: JobContext[Job], slack: SlackApi, recovery: Recovery) -> None:
        self.reconciler = Reconciler(context, slack, recovery)
        self.setbacks = Setbacks(context)
        self._context = context
        self._slack = slack
        self._recovery = recovery
        self._state, self._job = context.state, context.job
        self._lanes: dict[str, Entry] = {}  # one message of each lane that has come up
        self._next_turns: dict[str, float] = {}  # by destination
        self._unsettled: set[str] = set()  # uncertain, and Slack could not be asked
        self._known_threads: set[str] = set()
        self._members: dict[str, set[str]] = {}

    def reconcile(self) -> None:
        """Brings the state level with Slack. Raises a Failure only where it may still be behind."""
        outbox.mark_sending_uncertain(self._state, wall_clock())
        try:
            self.reconciler.catch_up()
        except Failure as failure:
            if self._context.record().must_reconcile:
                raise
            self.reconciler.failures[self._job.channel] = failure
            self.setbacks.note(str(failure))
        self._settle_uncertain()

    def deliver(
        self, priorities: Sequence[Priority], give_way: Callable[[], bool] = lambda: False
    ) -> None:
        """Post what is queued, each destination at its own pace."""
        counts = self._context.report.counts
        total = counts["sent"] + len(outbox.pending_keys(self._state, priorities))
        while not self.setbacks.is_slack_down:
            if give_way():
                return
            now = time.monotonic()
            turns = {name: at for name, at in self._next_turns.items() if at > now}
            if entry := self._next(priorities, held={*turns, *self.setbacks.blocked}):
                self._send(entry)
                report_progress("Posting", counts["sent"], total)
            elif turns:
                waiting.sleep(min(turns.values()) - now)
            elif not self._settle_uncertain():
                break
        if self.setbacks.refused:
            with self._state.transaction():
                self._recovery.drop_superseded()
        self.setbacks.note_unsent(outbox.pending_keys(self._state, priorities))

    def _destination(self, entry: Entry) -> str:
        return destination_of(self._job, entry, self.setbacks.unreachable)

    def _next(self, priorities: Sequence[Priority], held: set[str]) -> Entry | None:
        lanes = [lane for lane, e in self._lanes.items() if held and self._destination(e) in held]
        excluded = outbox.Excluded(self.setbacks.aside, lanes, self.setbacks.refused)
        ready = (outbox.next_ready(self._state, each, excluded) for each in priorities)
        entry = next(filter(None, ready), None)
        if entry and entry.lane not in self._lanes:
            self._lanes[entry.lane] = entry
            if self._destination(entry) in held:
                return self._next(priorities, held)
        return entry

    def _send(self, entry: Entry) -> None:
        """Posts the message, or takes one step that must come first.

        A step that reads Slack may change the outbox, so the caller picks the next message anew.
        """
        if entry.expires_at and entry.expires_at <= self._context.now:
            outbox.expire(self._state, self._context.now)
            return
        name = self._destination(entry)
        if not self.reconciler.has_tried(name):
            self.reconciler.visit([name])
            return
        if (channel := self._channel(name)) is None:
            return
        parent = outbox.get(self._state, entry.parent_key)
        thread_ts = parent and (parent.thread_ts or parent.ts)
        if parent and thread_ts and thread_ts not in self._known_threads:
            self._read_thread(parent, thread_ts)
            return
        present = channel
        if parent and parent.channel and thread_ts and self._sees(entry, parent.channel, channel):
            channel = parent.channel
        else:
            thread_ts = None  # a reply stands alone rather than be lost
        if not (thread_ts or is_direct(name)) and self._may_be_private(entry):
            self.setbacks.aside.add(entry.key)
            self.setbacks.note("a message waits until the source shows which channel it belongs in")
        elif wait := destinations.turn_to_post(self._context, channel):
            self._next_turns[name] = time.monotonic() + wait
        elif attempt := self._post(entry, name, channel, thread_ts):
            if channel != present and attempt.result is Result.BLOCKED:
                # It is the thread's channel that is barred, and not this destination.
                outbox.change(self._state, entry.key, parent_key=None)
            else:
                self._recover_from(entry, name, channel, attempt)

    def _may_be_private(self, entry: Entry) -> bool:
        """Whether it would fall back to the job's channel, although it may be routed privately."""
        if entry.destination in self._job.channels or not (entry.alert or entry.destination):
            return False
        return marker_in(entry).kind is not Kind.BATCH and self.reconciler.has_private_route()

    def _channel(self, name: str) -> str | None:
        """Returns the destination's ID, or None where it was never searched and so gets no post."""
        known = known_destinations.get(self._state, name)
        failure = self.reconciler.failures.get(name)
        if known and known.reconciled_at:
            if failure:
                self.setbacks.note(str(failure))
            return known.channel
        if is_direct(name) and isinstance(failure, Refusal):
            self.setbacks.cannot_reach(name, str(failure))
        else:
            self.setbacks.block(name, f"{name}: {failure}", may_pass=isinstance(failure, Transient))
        return None

    def _read_thread(self, parent: Entry, thread_ts: str) -> None:
        """Reads a thread that this run did not start, since it may already hold the reply."""
        assert parent.channel
        try:
            self.reconciler.read_thread(parent.channel, thread_ts)
        except Failure as failure:
            # A channel that the job has left may never be readable again.
            is_final = isinstance(failure, Refusal) and not failure.is_of_the_app
            if not is_final or destinations.is_in_use(self._state, self._job, parent.channel):
                self.setbacks.note(str(failure))
                replies = outbox.pending_replies(self._state, parent.key)
                self.setbacks.aside.update(each.key for each in replies)
                return
        self._known_threads.add(thread_ts)

    def _sees(self, entry: Entry, thread_channel: str, present_channel: str) -> bool:
        """Whether a reply reaches its reader there. If not, it goes to the present destination."""
        if thread_channel == present_channel:
            return True
        if not (entry.alert and destinations.is_in_use(self._state, self._job, thread_channel)):
            return False
        state, routed = self._state, entry.destination or self._job.channel
        is_there = not entry.destination or destinations.leads_to(state, routed, thread_channel)
        if not is_there and destinations.is_private(self._slack, state, self._job, routed):
            return False
        if entry.recipient is None:
            return True
        if thread_channel not in self._members:
            try:
                self._members[thread_channel] = self._slack.channel_members(thread_channel)
            except Failure:
                self._members[thread_channel] = set()
        return entry.recipient in self._members[thread_channel]

    def _post(self, entry: Entry, name: str, channel: str, thread_ts: str | None) -> Attempt | None:
        state = self._state
        claim = outbox.Claim(channel, self._slack.bot().id, thread_ts, wall_clock())
        with waiting.finishing():
            with state.transaction():
                message = self._recovery.compose(entry, is_in_thread=thread_ts is not None)
                if message is None:
                    outbox.forget(state, [entry.key], if_still=Delivery.QUEUED)
                if message is None or not outbox.claim(state, entry.key, claim):
                    return None
                marker = marker_to_post(state, entry)
            payload = payload_of(message, marker, plain=entry.plain)
            attempt = self._slack.post(channel, thread_ts, payload)
            with state.transaction():
                self._record(entry, marker, name, attempt)
        return attempt

    def _record(self, entry: Entry, marker: Marker, name: str, attempt: Attempt) -> None:
        state, key = self._state, entry.key
        error = cannot_post(name, attempt)
        match attempt.result:
            case Result.POSTED:
                sent_at = self._context.clock()
                outbox.mark_posted(
                    state, key, marker=marker.encode(), ts=attempt.ts, sent_at=sent_at
                )
                self._recovery.note_posted(entry)
                self._context.report.counts["sent"] += 1
                self._known_threads.add(attempt.ts)
            case Result.UNKNOWN:
                outbox.mark_uncertain(state, key, error, wall_clock())
            case Result.BAD_PAYLOAD:
                outbox.requeue(state, key, error=error, plain=True)
            case Result.BAD_THREAD:
                outbox.requeue(state, key, error=error, parent_key=None)
            case _:
                outbox.requeue(state, key, error=error)

    def _recover_from(self, entry: Entry, name: str, channel: str, attempt: Attempt) -> None:
        report, where = self._context.report, self._context.where
        if attempt.was_throttled:
            destinations.restart_turn(self._context, channel)
        if not attempt.kept_metadata:
            report.warn(f"{where}: Slack drops our metadata, so only a shorter marker is left")
        if attempt.result is Result.BAD_PAYLOAD and not entry.plain:
            report.counts["plain_text"] += 1
            report.warn(f"{where}: message {entry.key} goes as plain text: {attempt.error}")
            return
        waiting.sleep(self.setbacks.weigh(entry, name, attempt))
        if attempt.result is Result.UNKNOWN and self._recovery.must_stand_first(entry):
            self._settle_uncertain()

    def _settle_uncertain(self) -> bool:
        """Wait out `confirm_after` and search. Return whether there was anything to search for."""
        places = defaultdict(list)
        for entry in outbox.uncertain(self._state):
            if entry.key not in self._unsettled:
                places[entry.channel, entry.thread_ts].append(entry)
        for entries in places.values():
            ended = max(entry.ended_at or wall_clock() for entry in entries)
            wait = self._context.settings.slack.confirm_after
            waiting.sleep(min(ended + wait - wall_clock(), wait).total_seconds())
            try:
                self.reconciler.settle(entries)
            except Failure as failure:
                self.setbacks.note(str(failure))
                self._unsettled.update(entry.key for entry in entries)
        return bool(places)
