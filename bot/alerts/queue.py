"""Puts alerts in the outbox, with the pings and escalations that fall due and their batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.alerts.escalation import Escalation
from bot.alerts.subjects import Draft, addressee, described, routed_to, titled
from bot.delivery.destinations import destination_of, is_conversation
from bot.delivery.marker import Kind, Marker, Waiting, entry_for, marker_in
from bot.slack.blocks import Message
from jobs.alerts import keys, life, steps
from jobs.kinds.job import AlertJob
from jobs.people.roster import Roster
from jobs.settings.context import JobContext
from storage import alerts, destinations, outbox
from storage.alerts import Alert
from storage.outbox import Delivery, Entry

Context = JobContext[AlertJob]
JUST_FOUND = timedelta(hours=2)


def raise_alerts(
    context: Context, drafts: Sequence[Draft], opens: datetime | None, *, holds: bool = False
) -> None:
    """Queues each alert whose key the outbox lacks. `opens` is where the next window opens.

    With `holds`, one that has no route value is held back until `release_held` lets it go.
    """
    state, job = context.state, context.job
    known = outbox.with_keys(state, (draft.key for draft in drafts))
    drafts = [draft for draft in drafts if draft.key not in known]
    held = {draft.key: context.now for draft in drafts if holds and not draft.subject.route}
    entries = [_entry(context, draft, opens) for draft in drafts]
    outbox.add(state, (replace(e, state=Delivery.HELD) if e.key in held else e for e in entries))
    raised = zip((_alert(job, each, held.get(each.key)) for each in drafts), entries, strict=True)
    alerts.save(state, (titled(alert, Message(**entry.body or {})) for alert, entry in raised))


def queue_successor(context: Context, alert: Alert, content: Message) -> None:
    """Queues an alert that has moved, unless another state has already posted it."""
    if outbox.get(context.state, alert.key) is None:
        marker = Marker(Kind.ALERT, keys.job_hash(context.id), alert.key)
        outbox.add(context.state, [entry_for(marker, content, context.now)])
        alerts.save(context.state, [alert])


def _alert(job: AlertJob, draft: Draft, held_since: datetime | None) -> Alert:
    alert = Alert(
        draft.key, draft.led_at, draft.activity_at, may_escalate=any(e.after for e in job.escalate),
        stage=draft.subject.stage or 0, warning=draft.subject.warning,
        content_hash=draft.subject.content_hash, route_missing_since=held_since,
    )  # fmt: skip
    alert = described(job, alert, draft.subject)
    return replace(alert, destination=None) if held_since else alert


def _entry(context: Context, draft: Draft, opens: datetime | None) -> Entry:
    assert draft.subject.content, "a new alert has something to say"
    marker = Marker(
        Kind.ALERT, keys.job_hash(context.id), draft.key,
        opens=opens, at=draft.last_row_at, fingerprints=draft.fingerprints,
    )  # fmt: skip
    return entry_for(marker, draft.subject.content(), context.now, oldest_at=draft.first_row_at)


def due_pings(context: Context, escalation: Escalation) -> Iterator[tuple[Alert, Marker]]:
    """Yields each ping and escalation that is due, with its marker. Some may be queued already."""
    job = keys.job_hash(context.id)
    for alert in filter(escalation.is_on_duty, alerts.owing_a_ping(context.state)):
        if key := life.owner_ping_key(context.id, alert):
            yield alert, Marker(Kind.PING, job, key)
    for alert, due in escalation.every_due():
        key = steps.key_of(context.id, alert, due)
        yield alert, Marker(Kind.ESCALATION, job, key, fingerprints=due.encode())


def due_to_wake(context: Context, escalation: Escalation) -> list[Alert]:
    return list(filter(escalation.is_on_duty, alerts.snoozed_until(context.state, context.now)))


def queue_pings(context: Context, escalation: Escalation) -> None:
    """Ends the snoozes that are over, and queues what is due. It needs nothing from the source."""
    state = context.state
    with state.transaction():
        alerts.save(state, [life.wake(e, context.now) for e in due_to_wake(context, escalation)])
        due = list(due_pings(context, escalation))
        known = outbox.with_keys(state, (marker.key for _, marker in due))
        for alert, marker in due:
            if (entry := known.get(marker.key)) is None:
                queue_reply(context, alert, marker)
                if marker.kind is Kind.ESCALATION:
                    context.report.counts["escalated"] += 1
            elif entry.state == Delivery.QUEUED:  # further steps may have fallen due meanwhile
                outbox.change(state, entry.key, marker=marker.encode())
            elif not entry.is_pending:  # as after `mark-sent`
                alert = alerts.get(state, alert.key) or alert
                noted = escalation.note(alert, marker_in(entry))
                alerts.save(state, [escalation.note(alert, marker) if noted is alert else noted])


def queue_reply(context: Context, alert: Alert, marker: Marker) -> None:
    entry = entry_for(
        marker, None, context.now,
        destination=alert.destination, parent_key=alert.key, alert=alert.key,
    )  # fmt: skip
    outbox.add(context.state, [entry])


def address(context: Context, roster: Roster) -> None:
    """Addresses all that waits to today's destination and owner, in a batch where it is a lot."""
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
    destination = routed_to(context.job, alert) or alert.destination
    if (entry.destination, entry.recipient) == (destination, recipient):
        return entry
    outbox.change(context.state, entry.key, destination=destination, recipient=recipient)
    return replace(entry, destination=destination, recipient=recipient)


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
    """Returns the key of the batch that this state, or a lost one, is filling there."""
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
