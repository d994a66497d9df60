"""The buttons on an alert. The message holds all that a click needs, even on a lost state."""

from dataclasses import replace
from datetime import datetime

from bot.alerts import layout
from bot.alerts.editor import Editor
from bot.alerts.recovery import AlertRecovery
from bot.alerts.stamp import stamp_in
from bot.delivery.destinations import is_conversation
from bot.delivery.recovery import Found, record_found
from bot.kinds.viewer import Declined, Viewer, not_a_member
from bot.slack import blocks
from bot.slack.api import Result
from bot.slack.blocks import Message
from bot.slack.text import mention
from jobs.alerts import life
from jobs.kinds.job import AlertJob
from jobs.runtime.times import parse_duration
from jobs.settings.context import JobContext
from storage import alerts, outbox
from storage.alerts import Alert, Status


def press(
    context: JobContext[AlertJob],
    recovery: AlertRecovery,
    viewer: Viewer,
    clicked: Found,
    action: str,
    value: str,
) -> Message | None:
    state, job, known = context.state, context.job, stamp_in(clicked.message)
    key = known.key if known else clicked.marker.key  # it may be a reply that stands in for it
    record_found(context, recovery, [clicked])
    alert, post = alerts.get(state, key), outbox.get(state, key)
    if alert is None or post is None:
        raise Declined("I have lost track of this alert, until the job's next run finds it again.")
    if not _may_act(viewer, job, alert, clicked.channel):
        raise not_a_member(job)
    answer, editor = None, Editor(context, viewer.slack, recovery)
    editor.sync_thread(post, clicked)
    with state.transaction():
        alert = alerts.get(state, key) or alert
        try:
            alerts.save(state, [_after(context, viewer, alert, action, value)])
        except Declined as declined:  # their copy of the message is behind, so it is edited too
            answer = blocks.note(str(declined))
    # Two hosts that raced may have left two copies. The one that they see is the one to edit.
    if clicked.marker.key == key:
        post = replace(post, channel=clicked.channel, ts=clicked.ts, thread_ts=clicked.thread_ts)
    attempt = editor.edit(post, clicked)
    if answer is None and attempt.result is not Result.POSTED:
        return blocks.note("That is noted. The message will show it as soon as Slack allows.")
    return answer


def _may_act(viewer: Viewer, job: AlertJob, alert: Alert, channel: str) -> bool:
    if viewer.owns(alert.handle) or viewer.leads(job):
        return True
    has_it = viewer.user.id in (alert.holder, alert.cover)
    if has_it and not viewer.is_barred(job, alert.destination, alert.handle):
        return True
    # The members of the channel where it stands were shown it, even if the job has since moved.
    if not is_conversation(channel) and viewer.is_member(channel):
        return True
    return viewer.may_see(job, alert.destination, None)


def _after(
    context: JobContext[AlertJob], viewer: Viewer, alert: Alert, action: str, value: str
) -> Alert:
    user, now = viewer.user.id, context.now
    if life.is_over(alert):
        raise Declined(layout.status_line(alert, context.job.zone))
    holder = alert.holder if alert.status == Status.ACKNOWLEDGED and alert.holder != user else None
    if action in (layout.SNOOZE, layout.RELEASE) and holder and not viewer.leads(context.job):
        raise Declined(
            f"{mention(holder)} has it, and only they can {action} it. You can take over."
        )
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
