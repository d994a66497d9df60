"""Puts alerts in the outbox, with the pings and escalations that fall due and their batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.alerts.subjects import Draft, addressee, described
from bot.delivery.destinations import destination_of, is_conversation
from bot.delivery.entries import entry_for, marker_in
from bot.delivery.marker import Kind, Marker, Waiting
from jobs.alerts import keys, life
from jobs.kinds.job import AlertJob
from jobs.people.roster import Roster
from jobs.settings.context import JobContext
from storage import alerts, destinations, outbox
from storage.alerts import Alert
from storage.outbox import Entry

Context = JobContext[AlertJob]
# An hourly run must not miss an hour's wait by the seconds that the last one took to post.
MAY_BE_EARLY = 0.02
CHECKED_EVERY = timedelta(minutes=1)
JUST_FOUND = timedelta(hours=2)


def raise_alerts(context: Context, drafts: Sequence[Draft], opens: datetime | None = None) -> None:
    """A key that the outbox already holds is left out. `opens` is where the next window opens."""
    state, job = context.state, context.job
    known = outbox.with_keys(state, (draft.key for draft in drafts))
    drafts = [draft for draft in drafts if draft.key not in known]
    outbox.add(state, (_entry(context, draft, opens) for draft in drafts))
    alerts.save(state, (_alert(job, draft) for draft in drafts))


def _alert(job: AlertJob, draft: Draft) -> Alert:
    alert = Alert(
        draft.key, draft.led_at, draft.activity_at, may_escalate=job.escalate is not None,
        stage=draft.subject.stage or 0, warning=draft.subject.warning,
        content_hash=draft.subject.content_hash,
    )  # fmt: skip
    return described(job, alert, draft.subject)


def _entry(context: Context, draft: Draft, opens: datetime | None) -> Entry:
    assert draft.subject.content, "a new alert has something to say"
    marker = Marker(
        Kind.ALERT, keys.job_hash(context.id), draft.key,
        opens=opens, at=draft.last_row_at, fingerprints=draft.fingerprints,
    )  # fmt: skip
    return entry_for(marker, draft.subject.content(), context.now, oldest_at=draft.first_row_at)


def due_pings(context: Context) -> Iterator[tuple[Alert, Kind, str]]:
    """Each ping and escalation that is due, with its key. Some may be queued already."""
    state, job = context.state, context.job
    for alert in alerts.owing_a_ping(state):
        if key := life.owner_ping_key(job.id, alert):
            yield alert, Kind.PING, key
    if job.escalate:
        after = job.escalate.after
        enough = after * (1 - MAY_BE_EARLY) if after >= CHECKED_EVERY else after
        waiting = alerts.waiting_since(state, context.now - enough)
        clock = job.working_time() if waiting else None
        for alert in waiting:
            key = life.escalation_key(job.id, alert)
            if (
                key
                and clock
                and clock.between(alert.round_at or context.now, context.now) >= enough
            ):
                yield alert, Kind.ESCALATION, key


def queue_pings(context: Context) -> None:
    """End the snoozes that are over, and queue what is due. It needs nothing from the source."""
    state, job, now = context.state, context.job, context.now
    with state.transaction():
        awake = [life.wake(each, now) for each in alerts.snoozed_until(state, now)]
        alerts.save(state, awake)
        if job.escalate is None:
            alerts.escalate_none(state)  # or they would all go once it is set again
        due = list(due_pings(context))
        known = outbox.with_keys(state, (key for _, _, key in due))
        for alert, kind, key in due:
            if key not in known:
                queue_reply(context, alert, kind, key)
                context.report.counts.update(["escalated"] if kind is Kind.ESCALATION else [])
            elif not known[key].is_pending:
                _note_ended(context, alert.key, key)


def _note_ended(context: Context, alert_key: str, key: str) -> None:
    """An admin marked it as sent, or the first release withdrew it."""
    if alert := alerts.get(context.state, alert_key):
        alerts.save(context.state, [life.note_ping(context.id, alert, key)])


def queue_reply(context: Context, alert: Alert, kind: Kind, key: str) -> None:
    marker = Marker(kind, keys.job_hash(context.id), key)
    entry = entry_for(
        marker, None, context.now,
        destination=alert.destination, parent_key=alert.key, alert=alert.key,
    )  # fmt: skip
    outbox.add(context.state, [entry])


def address(context: Context, roster: Roster) -> None:
    """Send all that waits to today's destination and owner, in a batch where it is a lot."""
    state, job = context.state, context.job
    with state.transaction():
        queued = outbox.queued(state)
        known = alerts.with_keys(state, (each.alert or each.key for each in queued))
        waiting = defaultdict(list)
        for entry in queued:
            if alert := known.get(entry.alert or entry.key):
                entry = _addressed(context, entry, alert, roster)
                if not entry.alert:
                    waiting[destination_of(job, entry)].append(entry)
        for name, entries in waiting.items():
            _batch(context, name, entries)


def _addressed(context: Context, entry: Entry, alert: Alert, roster: Roster) -> Entry:
    kind, recipient = marker_in(entry).kind, None
    if kind is Kind.PING or (kind is Kind.ALERT and context.job.direct):
        recipient = addressee(context.job, alert, roster).member
    elif kind is Kind.NOTE and (post := outbox.get(context.state, alert.key)):
        recipient = post.recipient if is_conversation(post.channel) else None
    if (entry.destination, entry.recipient) == (alert.destination, recipient):
        return entry
    where = {"destination": alert.destination, "recipient": recipient}
    outbox.change(context.state, entry.key, **where)
    return replace(entry, destination=alert.destination, recipient=recipient)


def _batch(context: Context, name: str, entries: list[Entry]) -> None:
    state, job = context.state, context.job
    if all(each.failed_runs for each in entries):
        return  # Slack keeps refusing these, and would be given a new heading in every run
    heading = _unfinished_batch(context, name, entries)
    if heading is None and len(entries) > job.thread_above:
        heading, first = keys.batch_key(job.id, (each.key for each in entries)), entries[0]
        opens = marker_in(entries[-1]).opens
        entry = entry_for(
            Marker(Kind.BATCH, keys.job_hash(job.id), heading, opens=opens), None, context.now,
            destination=first.destination, recipient=first.recipient,
        )  # fmt: skip
        outbox.add(state, [entry])
    for entry in entries:
        if entry.parent_key != heading:
            outbox.change(state, entry.key, parent_key=heading)


def _unfinished_batch(context: Context, name: str, entries: list[Entry]) -> str | None:
    """The heading of the thread that is being filled there, by this state or by a lost one."""
    state, job = context.state, context.job
    place = destinations.get(state, name)
    # One that Slack keeps refusing must not draw every later alert into its old thread.
    parents = {each.parent_key for each in entries if not each.failed_runs}
    headings = outbox.with_keys(state, filter(None, parents))
    for heading in headings.values():
        is_posted_there = heading.ts and place and heading.channel == place.channel
        is_going_there = heading.is_pending and destination_of(job, heading) == name
        if is_posted_there or is_going_there:
            return heading.key
    last = place and outbox.last_found(state, place.channel, context.now - JUST_FOUND)
    if last and (marker := marker_in(last)).waiting is Waiting.REST_OF_ITS_THREAD:
        return last.key if marker.kind is Kind.BATCH else last.parent_key
    return None
