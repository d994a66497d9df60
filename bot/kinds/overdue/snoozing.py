"""Snoozing a ticket, by command or from the menu beside it on Home."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta

from bot.kinds.viewer import Declined, Viewer
from bot.slack import blocks
from bot.slack.blocks import Block
from bot.slack.text import inline, link, mention
from jobs.alerts.keys import job_hash
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day
from jobs.settings.context import JobContext
from storage import backlog, snoozes
from storage.snoozes import LONGEST, Snooze
from storage.tickets import Ticket

SNOOZE_TICKET = "snooze_ticket"
LONGEST_REASON = 200
LONGEST_VALUE = 150  # of a menu's option
_UNSNOOZE = "off"
_CHOICES = {
    "1": "Snooze through tomorrow",
    "3": "Snooze for 3 days",
    "7": "Snooze for a week",
    "30": "Snooze for 30 days",
}


def snooze(viewer: Viewer, jobs: Sequence[OverdueJob], key: str, until: date, reason: str) -> str:
    """Returns the answer, or raises Declined. An empty reason keeps that of a snooze that holds."""
    today = viewer.settings.local_date(viewer.now)
    if not today <= until <= today + LONGEST:
        raise Declined(
            f"A snooze may last {LONGEST.days} days at most. Pick a day from today to "
            f"{today + LONGEST}."
        )
    for job, ticket in (found := _theirs(viewer, jobs, key)):
        earlier = _holding(viewer.context(job), ticket.first_key)
        why = reason[:LONGEST_REASON] or (earlier.reason if earlier else "")
        snoozes.save(viewer.state.of(job.id), Snooze(ticket.first_key, until, viewer.user.id, why))
    return (
        f"{_named(found[0][1])} is snoozed through {show_day(until)}. The digest will count it "
        "but not list it, and its due time stays."
    )


def unsnooze(viewer: Viewer, jobs: Sequence[OverdueJob], key: str) -> str:
    found = _theirs(viewer, jobs, key)
    held = [
        (job, ticket) for job, ticket in found if _holding(viewer.context(job), ticket.first_key)
    ]
    for job, ticket in held:
        snoozes.remove(viewer.state.of(job.id), ticket.first_key)
    return f"{_named(found[0][1])} is {'no longer' if held else 'not'} snoozed."


def snooze_sentence(context: JobContext[OverdueJob], key: str) -> str | None:
    """For an explanation: who snoozed the ticket, until when and why. None unless it is snoozed."""
    if (held := _holding(context, key)) is None:
        return None
    reason = f" Reason: {inline(held.reason, LONGEST_REASON)}" if held.reason else ""
    return (
        f"{mention(held.user)} snoozed it through {show_day(held.until)}, so the digest counts "
        f"it but does not list it.{reason}"
    )


def with_menu(line: str, job: OverdueJob, key: str, *, is_snoozed: bool) -> Block:
    choices = _CHOICES | ({_UNSNOOZE: "Unsnooze"} if is_snoozed else {})
    options = {f"{job_hash(job.id)}:{choice}:{key}": text for choice, text in choices.items()}
    if max(map(len, options)) > LONGEST_VALUE:
        return blocks.section(line)
    menu = blocks.menu("Snooze", SNOOZE_TICKET, options) | {"type": "overflow"}
    del menu["placeholder"]
    return blocks.section(line) | {"accessory": menu}


def choose(viewer: Viewer, value: str) -> str:
    """Does what an option of `with_menu` says. Returns the answer, or raises Declined."""
    hashed, choice, key = value.split(":", 2)
    jobs = [job for job in viewer.settings.jobs_of(OverdueJob) if job_hash(job.id) == hashed]
    if choice == _UNSNOOZE:
        return unsnooze(viewer, jobs, key)
    until = viewer.settings.local_date(viewer.now) + timedelta(days=int(choice))
    return snooze(viewer, jobs, key, until, "")


def _theirs(
    viewer: Viewer, jobs: Sequence[OverdueJob], key: str
) -> list[tuple[OverdueJob, Ticket]]:
    """The ticket, in each job where they may snooze it. Raises Declined if there is none."""
    theirs, is_visible = [], False
    for job in jobs:
        if (found := backlog.look_up(viewer.state.of(job.id), key)) is None:
            continue
        ticket, _ = found
        handle = viewer.roster.assignee(ticket.assignee).handle
        if viewer.is_admin or viewer.owns(handle):
            theirs.append((job, ticket))
        else:
            with suppress(Declined):
                is_visible |= viewer.may_see(job, job.channel_for(ticket.route), handle)
    if theirs:
        return theirs
    if is_visible:
        raise Declined("Only a ticket's assignee, their cover and Duebell's admins may snooze it.")
    # Whoever may not see it gets the same answer whether or not it exists.
    whose = "" if viewer.is_admin else " of yours"
    raise Declined(f'The backlog, as last read, has no open ticket "{inline(key)}"{whose}.')


def _holding(context: JobContext[OverdueJob], key: str) -> Snooze | None:
    today = context.job.local_date(context.now)
    found = snoozes.by_key(context.state, today).get(key)
    return found if found and found.holds_on(today) else None


def _named(ticket: Ticket) -> str:
    return link(ticket.url, ticket.key)
