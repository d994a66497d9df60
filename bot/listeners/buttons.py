"""What an alert's buttons do, in its message and on Home."""

from dataclasses import replace
from datetime import datetime

from bot.alerts import layout
from bot.alerts.editor import Editor
from bot.alerts.stamp import stamp_in
from bot.delivery.destinations import is_conversation
from bot.delivery.marker import Kind, Marker, entry_for, marker_of
from bot.delivery.recovery import Found, record_found
from bot.kinds.alerting import AlertRuns
from bot.kinds.commands import Click, Request
from bot.kinds.table import runs_of
from bot.kinds.viewer import Declined, Viewer, not_a_member
from bot.listeners import home, why
from bot.slack import blocks
from bot.slack.api import Result
from bot.slack.blocks import Message
from bot.slack.text import escape, inline, mention
from jobs.alerts import keys, life
from jobs.kinds.job import AlertJob, Job
from jobs.people.people_file import Person
from jobs.runtime.errors import Failure, redact
from jobs.runtime.times import parse_duration
from jobs.settings.context import JobContext
from storage import alerts, outbox
from storage.alerts import Alert, Status
from storage.outbox import Entry
from storage.tickets import Assignee

_FOR_THE_HOLDER = {layout.SNOOZE: "snooze", layout.RELEASE: "release", layout.DONE: "end"}


def on_click(request: Request, click: Click) -> Message | None:
    """Passes a click to the job that the message's marker names or, in an inbox, the block's ID."""
    marker = marker_of(click.message)
    hashed, _, key = click.block_id.partition(":")
    job = request.job_by_hash(request.settings.jobs.values(), marker.job if marker else hashed)
    target = Found(marker, request.channel, click.message) if marker else key
    if click.action == layout.WHY:
        return why.of_alert(request, job, _key_of(target))
    answer = press(request, job, target, click.action, click.value)
    request.send_waiting(job)  # whatever Slack would not take at once
    if request.channel and not (marker or answer):  # nothing else would show that it worked
        return home.my_alerts(request, [])
    return answer


def _key_of(target: Found | str) -> str:
    """Returns the key of the alert that the message is, or stands in for."""
    if isinstance(target, str):
        return target
    known = stamp_in(target.message)
    return known.key if known else target.marker.key


def press(viewer: Viewer, job: Job, target: Found | str, action: str, value: str) -> Message | None:
    """Does what a button asks, and edits the alert's message. Returns any private answer.

    The target is an alert's key, or the clicked message, which is enough even on a lost state.
    """
    if not isinstance(kind := runs_of(viewer.context(job)), AlertRuns):
        raise Declined("This alert is from a job that is now of another kind.")
    context, state, key = kind.context, kind.state, _key_of(target)
    clicked = target if isinstance(target, Found) else None
    if clicked:
        record_found(context, kind.recovery, [clicked])
    alert, post = alerts.get(state, key), outbox.get(state, key)
    if alert is None or post is None:
        raise Declined("I have lost track of this alert, until the job's next run finds it again.")
    if not _may_act(viewer, job, alert, clicked.channel if clicked else None):
        raise not_a_member(job)
    # Another state may have posted it, and what that has recorded would undo the click.
    if post.is_pending or (clicked and not post.ts):
        raise Declined("This alert is still on its way to Slack. Try again in a minute.")
    answer, editor = None, Editor(context, viewer.slack, kind.recovery)
    if clicked:
        editor.sync_thread(post, clicked)
    elif post.ts:
        editor.sync(post)
    if action == layout.ASSIGN and not life.is_over(alert := alerts.get(state, key) or alert):
        _assign(context, viewer, alert, post, clicked)
    with state.transaction():
        alert = alerts.get(state, key) or alert
        try:
            alerts.save(state, [_after(context, viewer, alert, action, value)])
        except Declined as declined:  # their copy of the message is behind, so it is edited too
            answer = blocks.note(str(declined))
    # Two hosts that raced may have left two copies. The one that they see is the one to edit.
    if clicked and clicked.marker.key == key:
        post = replace(post, channel=clicked.channel, ts=clicked.ts, thread_ts=clicked.thread_ts)
    if post.ts and editor.edit(post, clicked).result is not Result.POSTED and answer is None:
        return blocks.note("That is noted. The message will show it as soon as Slack allows.")
    return answer


def _assign(
    context: JobContext[AlertJob], viewer: Viewer, alert: Alert, post: Entry, clicked: Found | None
) -> None:
    """Assigns the ticket to the viewer in Jira, and queues a record of that for the thread."""
    if (source := context.job.assigning_source) is None:
        raise Declined("This job may not assign tickets. Ask an admin.")
    if not alert.subject or keys.owner_hash(alert.owner_id) != alert.owner_hash:
        raise Declined("I can assign this ticket once the job's next run has read it.")
    if (shown := clicked and stamp_in(clicked.message)) and (
        shown.fields["owner_hash"] != alert.owner_hash
    ):
        raise Declined("Its assignee has changed since this message was shown. Look again.")
    person = _person_of(viewer)
    try:
        with source.open(context.report) as tickets:
            tickets.assign(alert.subject, person.jira_id, alert.owner_id)
    except Failure as failure:
        raise Declined(escape(redact(str(failure)))) from None
    name = inline(person.display_name or person.name)
    text = f"{name} assigned {layout.subject_link(alert)} to themselves."
    key = keys.message_key(context.id, "assigned", alert.key, alert.round, person.jira_id)
    record = entry_for(
        Marker(Kind.NOTE, keys.job_hash(context.id), key), blocks.note(text), context.now,
        destination=alert.destination, parent_key=alert.key,
        recipient=post.recipient if is_conversation(post.channel) else None,
    )  # fmt: skip
    outbox.add(context.state, [record])


def _person_of(viewer: Viewer) -> Person:
    """Returns the viewer's row of the people file. Raises Declined unless it has one jira_id."""
    roster = viewer.roster
    rows = {
        each.jira_id: each
        for each in roster.people
        if each.jira_id
        and viewer.user.is_known_as(roster.assignee(Assignee(each.jira_id, each.name)).handle)
    }
    if len(rows) != 1:
        raise Declined(
            "I do not know who you are in Jira. Ask an admin to give you one jira_id in the "
            "people file."
        )
    return rows.popitem()[1]


def _may_act(viewer: Viewer, job: Job, alert: Alert, channel: str | None) -> bool:
    if viewer.owns(alert.handle) or viewer.leads(job):
        return True
    has_it = viewer.user.id in (alert.holder, alert.cover)
    if has_it and not viewer.is_barred(job, alert.destination, alert.handle):
        return True
    # The members of the channel where it stands were shown it, even if the job has since moved.
    if channel and not is_conversation(channel) and viewer.is_member(channel):
        return True
    return viewer.may_see(job, alert.destination, None)


def _after(
    context: JobContext[AlertJob], viewer: Viewer, alert: Alert, action: str, value: str
) -> Alert:
    user, now = viewer.user.id, context.now
    if life.is_over(alert):
        raise Declined(layout.status_line(alert, context.job.zone))
    holder = alert.holder if alert.status == Status.ACKNOWLEDGED and alert.holder != user else None
    verb = _FOR_THE_HOLDER.get(action)
    if verb and holder and not viewer.leads(context.job):
        raise Declined(f"{mention(holder)} has it, and only they can {verb} it. You can take over.")
    if action == layout.DONE:
        if not context.job.ends_by_hand:
            raise Declined("This alert ends when its source shows that the work is over.")
        return life.finish(alert, user, now)
    if action == layout.SNOOZE:
        return life.snooze(alert, user, now, _snooze_end(context, value))
    if action == layout.RELEASE:
        return life.release(alert, now)
    if holder and action == layout.ACKNOWLEDGE:
        raise Declined(f"{mention(holder)} took it first.")
    return life.acknowledge(alert, user, now)


def _snooze_end(context: JobContext[AlertJob], choice: str) -> datetime:
    if choice not in layout.SNOOZES:
        raise Declined("Pick a time from the Snooze menu.")
    if choice == layout.NEXT_BUSINESS_DAY:
        return context.job.timetable().next_business_morning(context.now)
    return context.now + parse_duration(choice)
