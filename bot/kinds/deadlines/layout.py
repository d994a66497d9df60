"""A deadline's alert, the ping of a later stage, and why it is resolved.

A message is not edited as minutes pass, so a span in it says when it was measured. `title` names
the timer, and is empty in a job that has only its own SLA.
"""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from bot.alerts.layout import OWNER_FIELD
from bot.kinds.overdue.ticket_layout import lateness
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline, link, when
from jobs.alerts import keys
from jobs.kinds.deadlines.rules import Deadline, Standing
from jobs.runtime.times import show_rough_span, show_time
from jobs.runtime.wording import counted
from jobs.sla.targets import ROUND_THE_CLOCK
from storage.tickets import Basis, Verdict

LEFT_THE_BACKLOG = "the ticket has left the backlog"
CYCLE_OVER = "its timer has ended"
LONGEST_SUMMARY = 200


def header(deadline: Deadline, title: str) -> str:
    state = "past due" if deadline.is_breached else "due soon"
    return f"{inline(title, 40)} {state}" if title else state.capitalize()


def alert(deadline: Deadline, title: str, now: datetime, zone: tzinfo) -> Message:
    ticket, summary = deadline.ticket, inline(deadline.ticket.summary, LONGEST_SUMMARY)
    heading = f"*{header(deadline, title)}: {link(ticket.url, ticket.key)}* {summary}".rstrip()
    fields = list(_fields(deadline, now, zone))
    margin = _margin(deadline)
    how = f", {margin} {'late' if deadline.is_breached else 'left'}" if margin else ""
    return Message(
        f"{header(deadline, title)}: {inline(ticket.key)}{how}. {summary}".rstrip(),
        [blocks.section(heading), *([blocks.fields(*fields)] if fields else [])],
    )


def content_hash(deadline: Deadline, title: str, zone: tzinfo) -> str:
    """Hash all that `alert` shows, but for the time that passes."""
    ticket, timing = deadline.ticket, deadline.timing
    due = show_time(timing.due_at, zone) if timing.due_at else ""
    facts = (deadline.stage, due, ticket.summary, ticket.url, timing.paused, not ticket.assignee.id)
    return keys.content_hash(*map(str, facts), *filter(None, [title]))


def stage_line(deadline: Deadline, title: str, zone: tzinfo) -> str:
    ticket, due_at, margin = deadline.ticket, deadline.timing.due_at, _margin(deadline)
    name = link(ticket.url, ticket.key)
    name = f"{inline(title, 40)} of {name}" if title else name
    if deadline.is_breached:
        due = f" It was due {when(due_at, zone)}." if due_at else ""
        return f"{name} is {f'{margin} late' if margin else 'past due'}.{due}"
    due = f" It is due {when(due_at, zone)}." if due_at else ""
    return f"{name} {f'has {margin} left' if margin else 'is due soon'}.{due}"


def why_over(deadline: Deadline, title: str, zone: tzinfo) -> str:
    """Say why a ticket that is still open needs its alert no more. Empty if it does."""
    timing = deadline.timing
    if deadline.standing is Standing.COMPLETED:
        what = f"its {inline(title, 40)} timer stopped" if timing.stop else "its SLA was completed"
        if timing.basis == Basis.JIRA_SLA_MET or timing.verdict is Verdict.MET:
            return f"{what} in time"
        is_late = timing.basis == Basis.JIRA_SLA_MISSED or timing.verdict is Verdict.MISSED
        return f"{what} late" if is_late else what
    if deadline.standing is Standing.CLEAR and timing.due_at:
        return f"its due time is now {when(timing.due_at, zone)}"
    return ""


def closed_as(status: str) -> str:
    return f"closed as {inline(status, 40)}" if status else "the ticket is closed"


def _fields(deadline: Deadline, now: datetime, zone: tzinfo) -> Iterator[tuple[str, str]]:
    timing = deadline.timing
    if margin := _margin(deadline):
        left = "Time Left" if timing.clock == ROUND_THE_CLOCK else "Working Time Left"
        as_of = "" if timing.paused else f", as of {when(now, zone)}"
        yield "Late By" if deadline.is_breached else left, margin + as_of
    if timing.due_at:
        yield "Due", when(timing.due_at, zone)
    if not deadline.ticket.assignee.id:  # an owner is named in the line above
        yield OWNER_FIELD, "nobody"


def _margin(deadline: Deadline) -> str:
    """The time that it has left, or is late by. Empty where there is none to tell."""
    timing = deadline.timing
    if deadline.is_breached and timing.days_late and not timing.is_timed:
        return counted(timing.days_late, "business day")
    if deadline.is_breached:
        return lateness(timing) if timing.late else ""
    return "" if timing.left is None else show_rough_span(timing.left)
