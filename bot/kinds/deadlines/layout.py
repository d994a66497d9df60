"""A deadline's alert, the ping of a later stage, and why it is resolved.

A message is not edited as minutes pass, so a span in it says when it was measured.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo

from bot.alerts.layout import OWNER_FIELD
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline, link, when
from jobs.alerts import keys
from jobs.kinds.deadlines.rules import Deadline, Standing
from jobs.runtime.times import show_rough_span, show_time
from jobs.runtime.wording import counted
from jobs.sla.timing import Basis
from storage.backlog import JudgedTicket

DUE_SOON, PAST_DUE = "Due soon", "Past due"
LEFT_THE_BACKLOG = "the ticket has left the backlog"
LONGEST_SUMMARY = 200


def header(deadline: Deadline) -> str:
    return PAST_DUE if deadline.is_breached else DUE_SOON


def alert(deadline: Deadline, now: datetime, zone: tzinfo) -> Message:
    ticket, summary = deadline.ticket, inline(deadline.ticket.summary, LONGEST_SUMMARY)
    title = f"*{header(deadline)}: {link(ticket.url, ticket.key)}* {summary}".rstrip()
    fields = list(_fields(deadline, now, zone))
    margin = _margin(deadline)
    how = f", {margin} {'late' if deadline.is_breached else 'left'}" if margin else ""
    return Message(
        f"{header(deadline)}: {inline(ticket.key)}{how}. {summary}".rstrip(),
        [blocks.section(title), *([blocks.fields(*fields)] if fields else [])],
    )


def content_hash(deadline: Deadline, zone: tzinfo) -> str:
    """Of all that `alert` shows, but for the time that passes."""
    ticket = deadline.ticket
    due = show_time(ticket.due_at, zone) if ticket.due_at else ""
    facts = (deadline.stage, due, ticket.summary, ticket.url, ticket.paused, not ticket.assignee)
    return keys.content_hash(*map(str, facts))


def stage_line(deadline: Deadline, zone: tzinfo) -> str:
    ticket, margin = deadline.ticket, _margin(deadline)
    name = link(ticket.url, ticket.key)
    if deadline.is_breached:
        due = f" It was due {when(ticket.due_at, zone)}." if ticket.due_at else ""
        return f"{name} is {f'{margin} late' if margin else 'past due'}.{due}"
    due = f" It is due {when(ticket.due_at, zone)}." if ticket.due_at else ""
    return f"{name} {f'has {margin} left' if margin else 'is due soon'}.{due}"


def why_over(deadline: Deadline, zone: tzinfo) -> str:
    """Empty unless the ticket, which is still in the backlog, needs its alert no more."""
    ticket = deadline.ticket
    if deadline.standing is Standing.COMPLETED:
        return (
            f"its SLA was completed {'in time' if ticket.basis == Basis.JIRA_SLA_MET else 'late'}"
        )
    if deadline.standing is Standing.CLEAR and ticket.due_at:
        return f"its due time is now {when(ticket.due_at, zone)}"
    return ""


def _fields(deadline: Deadline, now: datetime, zone: tzinfo) -> Iterator[tuple[str, str]]:
    ticket = deadline.ticket
    if margin := _margin(deadline):
        as_of = "" if ticket.paused else f", as of {when(now, zone)}"
        yield "Late By" if deadline.is_breached else _label_of_time_left(ticket), margin + as_of
    if ticket.due_at:
        yield "Due", when(ticket.due_at, zone)
    if not ticket.assignee:  # an owner is named in the line above
        yield OWNER_FIELD, "nobody"


def _label_of_time_left(ticket: JudgedTicket) -> str:
    return "Time Left" if ticket.round_the_clock else "Working Time Left"


def _margin(deadline: Deadline) -> str:
    """The time that it has left, or is late by. Empty where there is none to tell."""
    ticket = deadline.ticket
    if deadline.is_breached and ticket.days_late and not ticket.is_timed:
        return counted(ticket.days_late, "business day")
    seconds = ticket.late_seconds if deadline.is_breached else ticket.left_seconds
    if seconds is None or (deadline.is_breached and not seconds):
        return ""
    return show_rough_span(timedelta(seconds=seconds))
