"""An alert job's side of delivery: what a search must find, and each message as its turn comes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.alerts import layout, stamp
from bot.alerts.escalation import Escalation
from bot.alerts.layout import Parts
from bot.alerts.restorer import Restorer
from bot.alerts.subjects import addressee, followed_from
from bot.delivery.destinations import is_conversation, permalink
from bot.delivery.marker import Kind, Marker, marker_in
from bot.delivery.recovery import Found, Recovery
from bot.slack.blocks import Message
from bot.slack.text import inline, mention, mentions
from jobs.alerts import life, steps
from jobs.calendar import schedule
from jobs.kinds.job import AlertJob
from jobs.people.roster import Roster
from jobs.runtime.times import show_duration, wall_clock
from jobs.runtime.waiting import computed_once
from jobs.settings.context import JobContext, load_roster_without_fail
from storage import alerts, fingerprints, job_records, lags, outbox, runs
from storage.alerts import Alert
from storage.fingerprints import Fingerprint
from storage.outbox import Entry

NOTABLE_LAG = timedelta(hours=1)  # an hourly run alone makes half of that


def stand_ins(context: JobContext[AlertJob], key: str) -> list[Entry]:
    """Returns the pings that went elsewhere than that alert's thread, newest first."""
    replies = outbox.following_up(context.state, key)
    alone = (each for each in replies if each.ts and each.thread_ts is None)
    pings = (each for each in alone if marker_in(each).kind is not Kind.NOTE)
    return sorted(pings, key=lambda each: each.ts or "", reverse=True)


class AlertRecovery(Recovery):
    rename_kinds = (Kind.ALERT, Kind.BATCH)

    def __init__(self, context: JobContext[AlertJob], noun: str, headers: Collection[str]) -> None:
        self._context = context
        self._noun = noun
        self.escalation = Escalation(context)
        self.restorer = Restorer(context, headers, lambda: self.roster, self.escalation)
        self._state, self._job = context.state, context.job

    @computed_once
    def roster(self) -> Roster:
        context = self._context
        return load_roster_without_fail(context.settings, context.state, context.now)

    def search_from(self) -> datetime:
        span = self._job.follows_for or self._context.settings.retention_of(self._job)
        return min(self._context.now, wall_clock()) - span

    def wants_thread(self, found: Found) -> bool:
        if found.marker.kind is not Kind.ALERT or not found.replies:
            return found.marker.kind is Kind.BATCH
        # Other replies are people's, or a record that no edit has caught up with.
        known = stamp.stamp_in(found.message)
        if known and (known.is_final or found.replies <= known.replies):
            return False
        repliers, author = found.message.get("reply_users"), found.message.get("user")
        is_whole = repliers and len(repliers) == found.message.get("reply_users_count")
        return not (author and is_whole and {author, found.bot}.isdisjoint(repliers or ()))

    def take_in(self, found: Sequence[Found], foreign: Sequence[Found]) -> None:
        record = self._context.record()
        # A click may have brought in a message, with a shorter marker, before the first search.
        is_new = record.must_reconcile and record.read_at is None
        fingerprints.add(self._state, self._fingerprints(found if is_new else foreign))
        self._resume(found if is_new else foreign, is_new=is_new)
        self.restorer.restore(found, foreign)
        if foreign:
            self.drop_superseded()

    def _fingerprints(self, found: Sequence[Found]) -> Iterator[Fingerprint]:
        for each in (each for each in found if each.marker.kind is Kind.ALERT):
            marker, known = each.marker, stamp.stamp_in(each.message)
            at, about = marker.at or self._context.now, known.fields["about"] if known else ""
            yield from (Fingerprint(hash, marker.key, at, about) for hash in marker.fingerprints)
            # A case's own hashes ignore letter case, so they are kept for its exact number too.
            for hash in marker.fingerprints[1:3] if about else ():
                yield Fingerprint(hash + about, marker.key, at, about)

    def _resume(self, found: Sequence[Found], *, is_new: bool) -> None:
        """Sets where the next window opens, as the newest marker says."""
        openings = [at for each in found if (at := each.marker.opens) and at <= wall_clock()]
        if openings and is_new:
            job_records.note(self._state, ignore_before=openings[-1])
        elif openings:
            job_records.ignore_at_least_before(self._state, openings[-1])

    def drop_superseded(self) -> None:
        """Withdraws each waiting alert that tells nothing new, and each empty batch."""
        state = self._state
        queued = [marker_in(entry) for entry in (*outbox.queued(state), *outbox.held(state))]
        waiting = [marker for marker in queued if marker.kind is Kind.ALERT]
        covered = fingerprints.find(state, (h for m in waiting for h in m.fingerprints)).keys()
        needless = [m.key for m in waiting if m.fingerprints and covered >= set(m.fingerprints)]
        if self._job.follows_for is None:
            needless += self._raised_elsewhere([m.key for m in waiting if not m.fingerprints])
        outbox.end_unposted(state, needless)
        alerts.forget(state, needless)
        headings = (marker.key for marker in queued if marker.kind is Kind.BATCH)
        empty = [key for key in headings if not outbox.waits_in_thread(state, key)]
        outbox.forget(state, empty, if_still=outbox.Delivery.QUEUED)

    def _raised_elsewhere(self, waiting: list[str]) -> list[str]:
        """Returns those of the keys whose subject has an unresolved alert under another key."""
        ours = alerts.with_keys(self._state, waiting)
        alike = alerts.about(self._state, (e.about for e in ours.values()))
        posted = {e.about for e in alike if e.key not in ours and not life.is_over(e)}
        return [key for key, e in ours.items() if e.about in posted and not life.is_over(e)]

    def compose(self, entry: Entry, *, is_in_thread: bool) -> Message | None:
        kind = marker_in(entry).kind
        if kind is Kind.BATCH:
            return self._heading(entry)
        alert = alerts.get(self._state, entry.alert or entry.key)
        if alert is None:
            return Message(**entry.body) if entry.body else None
        if kind is Kind.ALERT:
            alert, message = self._first_post(alert, entry)
        elif text := self._reply(alert, marker_in(entry)):
            message = self._reply_message(
                alert, text, stands_in=kind is not Kind.NOTE and not is_in_thread
            )
        else:
            return None
        alert = stamp.offered(alert)
        if kind is Kind.ALERT and not alert.moved:  # its round begins once Slack has it
            alert = replace(alert, round_at=None)
        alerts.save(self._state, [alert])
        return message

    def _heading(self, entry: Entry) -> Message | None:
        replies = [e.key for e in outbox.pending_replies(self._state, entry.key)]
        batch = alerts.with_keys(self._state, replies).values()
        return layout.batch_heading(list(batch), self._noun) if batch else None

    def _first_post(self, alert: Alert, entry: Entry) -> tuple[Alert, Message]:
        assert entry.body, "a body is dropped only once its message is sent"
        to = addressee(self._job, alert, self.roster)
        pings = life.post_pings(alert)
        parts = replace(Parts.of(entry.body), who=to.text if pings else inline(alert.owner))
        parts = parts.with_news(alert)
        if alert.handed_over:  # it may have to be laid out again, and is then no longer handed over
            outbox.change(self._state, entry.key, body=parts.content.payload())
        alert = life.post(alert, self._context.clock(), to.cover if pings else None)
        return alert, self.message_of(alert, parts)

    def message_of(self, alert: Alert, parts: Parts, *, is_edit: bool = False) -> Message:
        name = mention if is_edit and not life.is_over(alert) else self._name
        job = self._job
        has_buttons = self._context.has_buttons if job.buttons is None else job.buttons
        controls = layout.buttons(job, alert) if has_buttons else []
        replies = self.count_replies(alert)
        return layout.alert_message(
            alert, parts, replies=replies, controls=controls, zone=job.zone, name=name
        )

    def count_replies(self, alert: Alert) -> int:
        replies = outbox.following_up(self._state, alert.key)
        return sum(each.thread_ts is not None and each.ts is not None for each in replies)

    def _reply(self, alert: Alert, marker: Marker) -> str | None:
        """Returns the reply's text, or None where the alert has changed since it was queued."""
        job, escalation = self._job, self.escalation
        if marker.kind is Kind.NOTE and alert.recorded != stamp.visible_state(alert):
            # Until its successor is in Slack, a lost state must not find that it has moved.
            if (successor := outbox.get(self._state, alert.successor)) and successor.is_pending:
                return None
            return layout.note(alert, job.zone, self._name)
        if marker.key == life.owner_ping_key(job.id, alert) and not alert.missing_since:
            return layout.owner_ping(alert, addressee(job, alert, self.roster).text)
        due = escalation.due(alert) if marker.kind is Kind.ESCALATION else None
        if not (due and marker.key == steps.key_of(job.id, alert, due)):
            return None
        if marker.fingerprints and due.encode() != marker.fingerprints:
            return None  # it is queued anew, with the steps that are due now
        waited = due.after and max(
            escalation.waited(alert) or timedelta(), timedelta(seconds=due.after)
        )
        text = layout.escalation(
            alert, waited or None, escalation.lateness(alert), self._name,
            is_working=bool(escalation.hours_of(alert).hours),
        )  # fmt: skip
        to = mentions(self.roster.on_duty(escalation.named(alert, due)))
        return f"{to} {text} {self._age_of_facts}".rstrip()

    @computed_once
    def _age_of_facts(self) -> str:
        """Says how old the facts are, where a run has failed or was missed, or the source lags."""
        now, read_at = self._context.now, self._context.record().read_at
        if read_at is None:
            return "The source could not be read, so this may be out of date."
        is_scheduled = self._job.schedule != schedule.OFF
        was_missed = is_scheduled and next(self._job.timetable().runs_after(read_at), now) < now
        if was_missed or runs.any_after(self._state, read_at):
            return f"These facts were {show_duration(now - read_at)} old when this was sent."
        lag = lags.since(self._state, followed_from(self._context))
        if lag and lag.median >= NOTABLE_LAG:
            return f"The source usually lags by {show_duration(lag.median)}."
        return ""

    def _reply_message(self, alert: Alert, text: str, *, stands_in: bool) -> Message:
        """Lays out a reply. One that stands in for the alert also has its state and buttons."""
        post = outbox.get(self._state, alert.key)
        url = permalink(self._state, self._job, post)
        if not stands_in:
            return layout.reply(alert, text, url)
        is_private = post is None or is_conversation(post.channel)
        copy = self.restorer.copies.get(alert.key)
        parts = layout.stand_in(alert, text, copy, None if is_private else url)
        return self.message_of(alert, parts)

    def _name(self, member: str) -> str:
        """Names a member without a mention, which would ping them in a new post."""
        return inline(self.roster.member(member).name)

    def note_posted(self, entry: Entry) -> None:
        alert = alerts.get(self._state, entry.alert or entry.key)
        if alert is None:
            return
        alert = replace(alert, heard=max(alert.heard, alert.offered))
        if not entry.alert:
            # Slack may have kept the post waiting, and nobody could take it meanwhile.
            round_at = alert.round_at if alert.moved else self._context.clock()
            alert = self.restorer.shown(replace(alert, round_at=round_at), alert.offered)
        else:
            if alert.offered == alert.version:
                alert = replace(alert, recorded=stamp.visible_state(alert))
            alert = self.escalation.note(alert, marker_in(entry))
        alerts.save(self._state, [alert])
