"""Snoozing a ticket, by command, by form, or from the menu beside it on Home."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import product
from typing import Any

from bot.kinds.commands import Click, Form, Request
from bot.kinds.overdue.lists import own_holdings
from bot.kinds.overdue.sight import channel_of
from bot.kinds.viewer import Declined, Viewer
from bot.slack import blocks
from bot.slack.blocks import Block, Message, entry
from bot.slack.text import inline, link, mention
from jobs.alerts.keys import job_hash
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day
from jobs.runtime.wording import some_of
from jobs.settings.context import JobContext
from storage import backlog, snoozes
from storage import tickets as stored
from storage.snoozes import LONGEST, Snooze
from storage.tickets import Ticket, Verdict

SNOOZE_TICKET = "snooze_ticket"
LONGEST_REASON = 200
MOST_OPTIONS = 100
LONGEST_LABEL, LONGEST_VALUE = 75, 150  # of a menu's option
_UNSNOOZE = "off"
_CHOICES = {
    "1": "Snooze through tomorrow",
    "3": "Snooze for 3 days",
    "7": "Snooze for a week",
    "30": "Snooze for 30 days",
}


def snooze(
    viewer: Viewer, jobs: Sequence[OverdueJob], keys: Sequence[str], until: date, reason: str
) -> Message:
    """Snooze all of the tickets or none. An empty reason keeps that of a snooze that holds."""
    found = [each for key in keys for each in _theirs(viewer, jobs, key)]
    for today in {job.local_date(viewer.now) for job, _ in found}:
        if not today <= until <= today + LONGEST:
            raise Declined(
                f"A snooze may last {LONGEST.days} days at most. Pick a day from today to "
                f"{today + LONGEST}.",
                "until",
            )
    with viewer.state.transaction():
        for job, ticket in found:
            earlier = _holding(viewer.context(job), ticket.first_key)
            why = reason[:LONGEST_REASON] or (earlier.reason if earlier else "")
            held = Snooze(ticket.first_key, until, viewer.user.id, why)
            snoozes.save(viewer.state.of(job.id), held)
    return blocks.note(
        f"{_are(found)} snoozed through {show_day(until)}. The digest counts a snoozed ticket but "
        "does not list it, and its due time stays."
    )


def unsnooze(viewer: Viewer, jobs: Sequence[OverdueJob], keys: Sequence[str]) -> Message:
    found = [each for key in keys for each in _theirs(viewer, jobs, key)]
    held = [(job, each) for job, each in found if _holding(viewer.context(job), each.first_key)]
    for job, ticket in held:
        snoozes.remove(viewer.state.of(job.id), ticket.first_key)
    return blocks.note(f"{_are(found)} {'no longer' if held else 'not'} snoozed.")


def snooze_sentence(context: JobContext[OverdueJob], key: str) -> str | None:
    """Say who snoozed the ticket, until when and why, or return None if nobody has."""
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


def choose(request: Request, click: Click) -> Message:
    """Do what an option of `with_menu` says, or raise Declined."""
    hashed, choice, key = click.value.split(":", 2)
    job = request.job_by_hash(request.settings.jobs_of(OverdueJob), hashed)
    if choice == _UNSNOOZE:
        return unsnooze(request, [job], [key])
    return snooze(request, [job], [key], job.local_date(request.now) + timedelta(int(choice)), "")


def _theirs(
    viewer: Viewer, jobs: Sequence[OverdueJob], key: str
) -> list[tuple[OverdueJob, Ticket]]:
    """Return the ticket in each job where they may snooze it. Raises Declined if there is none."""
    theirs, is_visible = [], False
    for job in jobs:
        if (found := backlog.look_up(viewer.state.of(job.id), key)) is None:
            continue
        ticket, _ = found
        handle = viewer.roster.assignee(ticket.assignee).handle
        if viewer.leads(job) or viewer.owns(handle):
            theirs.append((job, ticket))
        else:
            with suppress(Declined):
                is_visible |= viewer.may_see(job, channel_of(job, ticket), handle)
    if theirs:
        return theirs
    if is_visible:
        raise Declined(
            "Only a ticket's assignee, their cover, leads and admins may snooze it.", "tickets"
        )
    # Whoever may not see it gets the same answer whether or not it exists.
    whose = "" if all(map(viewer.leads, jobs)) else " of yours"
    raise Declined(
        f'The backlog, as last read, has no open ticket "{inline(key)}"{whose}.', "tickets"
    )


def _holding(context: JobContext[OverdueJob], key: str) -> Snooze | None:
    today = context.job.local_date(context.now)
    found = snoozes.by_key(context.state, today).get(key)
    return found if found and found.holds_on(today) else None


def _are(found: Sequence[tuple[OverdueJob, Ticket]]) -> str:
    links = dict.fromkeys(link(ticket.url, ticket.key) for _, ticket in found)
    return f"{some_of(links, 5)} {'is' if len(links) == 1 else 'are'}"


def _draw(request: Request) -> list[Block]:
    labels: dict[str, str] = {}
    for verdict, (job, held) in product((Verdict.OVERDUE, Verdict.DUE_SOON), own_holdings(request)):
        room = MOST_OPTIONS - len(labels)
        for each in stored.page(request.state.of(job.id), verdict, held.selection, 0, room):
            if len(each.key) <= LONGEST_VALUE:
                words = f"{each.key} {each.summary}".replace("<", "(").split()
                labels[each.key] = " ".join(words)[:LONGEST_LABEL]
    if not labels:
        return [blocks.section("You have no ticket that is overdue or due soon.")]
    tomorrow = job.local_date(request.now) + timedelta(days=1)
    return [
        entry("tickets", "Tickets", "multi_static_select", options=blocks.options_of(labels)),
        entry("until", "Last day to leave them out", "datepicker", initial_date=str(tomorrow)),
        entry("reason", "Reason", "plain_text_input", optional=True, max_length=LONGEST_REASON),
    ]


def _submit(request: Request, values: dict[str, Any]) -> Message:
    jobs, until = request.settings.jobs_of(OverdueJob), date.fromisoformat(values["until"])
    return snooze(request, jobs, values["tickets"], until, values.get("reason", ""))


FORM = Form("snooze_tickets", "Snooze tickets", _draw, _submit)
