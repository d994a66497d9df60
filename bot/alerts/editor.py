"""Edits each alert's message until it shows the alert's present state."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from bot.alerts import layout, stamp
from bot.alerts.layout import Parts
from bot.alerts.queue import queue_reply
from bot.alerts.recovery import AlertRecovery, stand_ins
from bot.delivery import destinations
from bot.delivery.marker import Kind, Marker, marker_in, payload_of
from bot.delivery.recovery import Found, marked, record_found
from bot.delivery.setbacks import ATTEMPTS_A_RUN
from bot.slack.api import Attempt, Result, SlackApi, SlackMessage
from bot.slack.errors import OF_THE_APP, Refusal
from jobs.alerts import keys
from jobs.kinds.job import AlertJob
from jobs.runtime import waiting
from jobs.runtime.errors import Failure
from jobs.runtime.report import report_progress
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from storage import alerts, outbox
from storage.alerts import Alert
from storage.locks import Lock
from storage.outbox import Entry

# After this many in a row, Slack is taken to be down.
FAILURES_IN_A_ROW = 5
_DONE = Attempt(Result.POSTED)


class Editor:
    def __init__(self, context: JobContext[AlertJob], slack: SlackApi, recovery: AlertRecovery):
        self._context = context
        self._slack = slack
        self._recovery = recovery
        self._state, self._job = context.state, context.job

    def catch_up(self, give_way: Callable[[], bool]) -> list[str]:
        """Edit every message that is behind. Returns the problem, if any stays so."""
        behind, errors, barred = alerts.to_edit(self._state), [], set()
        in_a_row = 0
        for number, key in enumerate(behind, start=1):
            post = outbox.get(self._state, key)
            if give_way() or in_a_row >= FAILURES_IN_A_ROW:
                break
            if post is None or post.channel in barred:
                continue
            attempt = self._edit_with_retries(post)
            report_progress("Editing", number, len(behind))
            in_a_row = 0 if attempt.result is Result.POSTED else in_a_row + 1
            if attempt.result is not Result.POSTED:
                errors.append(f"cannot edit a message in {post.channel}: {attempt.error}")
                barred |= {post.channel} if attempt.result is Result.BLOCKED else set()
        left = len(alerts.to_edit(self._state)) if errors else 0
        return [f"{counted(left, 'message')} not edited yet: {errors[0]}"] if left else []

    def _edit_with_retries(self, post: Entry) -> Attempt:
        for tried in range(1, ATTEMPTS_A_RUN + 1):
            while wait := destinations.turn_to_edit(self._context):
                waiting.sleep(wait)
            attempt = self.edit(post)
            if attempt.result not in (Result.LATER, Result.UNKNOWN) or tried == ATTEMPTS_A_RUN:
                break
            waiting.sleep(self._context.settings.retry_wait.total_seconds() * tried)
        return attempt

    def edit(self, post: Entry, clicked: Found | None = None) -> Attempt:
        """Make one attempt. It counts as posted wherever nothing is left to do.

        A click brings a copy of its message along, which spares a read unless it is stale.
        """
        # Two edits of one message must not overtake each other.
        with Lock(self._state.path, f"{self._job.id}.edit") as lock:
            lock.wait()
            alert = alerts.get(self._state, post.key)
            if alert is None or alert.shown >= alert.version:
                return _DONE
            # Until its successor is in Slack, this message is all that a lost state would find.
            if (successor := outbox.get(self._state, alert.successor)) and successor.is_pending:
                return _DONE
            if clicked and _version_in(clicked.message) < alert.offered:
                clicked = None
            # The alert's own message comes last, since it is what counts as shown.
            for entry in (others := stand_ins(self._context, post.key)):
                attempt, _ = self._edit_one(post.key, entry, clicked)
                if attempt.may_pass or attempt.code in OF_THE_APP:
                    return attempt
            if not alert.is_editable:
                return self._record(post, alert.version, Attempt(Result.NOT_EDITABLE))
            attempt, version = self._edit_one(post.key, post, clicked)
            # If it changed meanwhile, those that stand in for it are behind again.
            return self._record(post, min(version, alert.version) if others else version, attempt)

    def sync(self, post: Entry) -> None:
        """Reads the alert's message, in which another state may have recorded more."""
        with suppress(Failure):
            if found := self._read(post):
                record_found(self._context, self._recovery, [found])
                self.sync_thread(post, found)

    def sync_thread(self, post: Entry, clicked: Found) -> None:
        """Reads the alert's thread where it may record more than the clicked message shows."""
        if clicked.ts != post.ts or post.thread_ts or self._has_unknown_replies(clicked):
            with suppress(Failure):  # a click must work while Slack's history cannot be read
                self._read_thread(post)

    def _read(self, entry: Entry) -> Found | None:
        """Returns Slack's copy of the message, or None if it is deleted."""
        assert entry.channel and entry.ts
        copy = self._slack.message(entry.channel, entry.ts, entry.thread_ts)
        return Found(marker_in(entry), entry.channel, copy) if copy else None

    def _has_unknown_replies(self, found: Found) -> bool:
        alert = alerts.get(self._state, found.marker.key)
        is_wanted = self._recovery.wants_thread(found)
        return bool(is_wanted and alert and found.replies > self._recovery.count_replies(alert))

    def _read_thread(self, post: Entry) -> None:
        assert post.channel and post.ts
        thread = marked(post.channel, self._slack.replies(post.channel, post.thread_ts or post.ts))
        stamped = ((each, stamp.stamp_in(each.message)) for each in thread if each.bot == post.bot)
        of_this = (each for each, known in stamped if known and known.key == post.key)
        record_found(self._context, self._recovery, of_this)

    def _edit_one(self, key: str, entry: Entry, clicked: Found | None) -> tuple[Attempt, int]:
        """Returns the attempt, and the version of the alert that it was for."""
        assert entry.channel and entry.ts
        attempt = Attempt(Result.GONE)
        found = clicked if clicked and clicked.ts == entry.ts else None
        try:
            if not found and (found := self._read(entry)) and self._has_unknown_replies(found):
                self._read_thread(entry)
        except Refusal as refusal:
            attempt = Attempt(Result.BLOCKED, str(refusal), code=refusal.code)
        except Failure as failure:
            attempt = Attempt(Result.REFUSED, str(failure), may_pass=True)
        with self._state.transaction():
            # Another state may have changed it since, which this edit must not undo.
            self._recovery.restorer.restore([found] if found else [])
            alert = alerts.get(self._state, key)
            if alert is None or found is None:
                return attempt, alert.version if alert else 0
            if _version_in(found.message) == alert.version == alert.offered:
                return _DONE, alert.version
            alerts.save(self._state, [stamp.offered(alert)])
        payload = self._payload(alert, entry, found.message)
        return self._slack.update(entry.channel, entry.ts, payload), alert.version

    def _payload(self, alert: Alert, entry: Entry, copy: SlackMessage) -> SlackMessage:
        marker, seen = marker_in(entry), alert
        if entry.alert:  # a reply shows no values
            seen = replace(alert, news=None)
        elif (alert.news or alert.handed_over) and not self._may_show(alert, entry.channel):
            # Whoever was sent it is still told who has it now.
            is_told = alert.handed_over and destinations.is_conversation(entry.channel)
            seen = replace(alert, news=None, handed_over=is_told)
        if not layout.has_blocks(copy):
            text = layout.plain_text(seen, copy, self._context.job.zone)
            block_ids = [stamp.stamp_of(alert, self._recovery.count_replies(alert))]
            return {"text": text, "metadata": marker.metadata(block_ids)}
        parts = Parts.of(copy) if entry.alert else Parts.of(copy).with_news(seen)
        if seen.handed_over and not entry.alert:
            parts = replace(parts, who=layout.passed_to(alert))
        payload = payload_of(self._recovery.message_of(alert, parts, is_edit=True), marker)
        # Slack keeps the metadata, which may name more rows than a marker from a click does.
        return {"text": payload["text"], "blocks": payload["blocks"]}

    def _may_show(self, alert: Alert, channel: str | None) -> bool:
        """Whether the work's new values may be seen there. If not, the message keeps its own."""
        state, job = self._state, self._job
        if destinations.is_conversation(channel):
            owner = self._recovery.roster.member(alert.handle) if alert.handle else None
            readers = filter(None, (owner.handle, owner.cover) if owner else ())
            names = map(destinations.direct_name, readers)
            return any(destinations.leads_to(state, name, channel) for name in names)
        routed = alert.destination or job.channel
        is_there = destinations.leads_to(state, routed, channel)
        return is_there or not destinations.is_private(self._slack, state, job, routed)

    def _record(self, post: Entry, version: int, attempt: Attempt) -> Attempt:
        state, job, result = self._state, self._job, attempt.result
        # A channel that the job has left, or a closed conversation, may never take an edit again.
        is_barred = result is Result.BLOCKED and attempt.code not in OF_THE_APP
        is_left = is_barred and not destinations.is_in_use(state, job, post.channel or "")
        is_refused = result is Result.REFUSED and not attempt.may_pass
        is_final = is_refused or result in (Result.NOT_EDITABLE, Result.BAD_PAYLOAD)
        if not (is_left or is_final or result in (Result.POSTED, Result.GONE)):
            return attempt
        with state.transaction():
            if alert := alerts.get(state, post.key):
                shown = self._recovery.restorer.shown(alert, version)
                if result is Result.POSTED:
                    shown = replace(shown, heard=max(alert.heard, version))
                if is_final:
                    shown = replace(shown, is_editable=False, recorded=alert.recorded)
                    if alert.recorded != stamp.visible_state(alert):
                        key = keys.note_key(job.id, alert.key, alert.version)
                        marker = Marker(Kind.NOTE, keys.job_hash(job.id), key)
                        queue_reply(self._context, alert, marker)
                alerts.save(state, [shown])
        if result is Result.POSTED and attempt is not _DONE:
            self._context.report.counts["edited"] += 1
        elif attempt.error and result is not Result.GONE:
            self._context.report.warn(
                f"{self._context.where}: an alert in {post.channel} cannot be edited "
                f"({attempt.error}){', so replies record its state' if is_final else ''}"
            )
        return _DONE


def _version_in(message: SlackMessage) -> int:
    known = stamp.stamp_in(message)
    return known.version if known else 0
