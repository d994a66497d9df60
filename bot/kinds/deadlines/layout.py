"""A deadline's alert, the ping of a later stage, and why it is resolved.

A message is not edited as minutes pass, so it holds no span that grows or shrinks. `title` names
the timer, and is empty in a job that has only its own SLA.
"""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import chain

from bot.alerts.layout import OWNER_FIELD, label_of, timer_of
from bot.kinds.overdue.ticket_layout import lateness
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline, link, when
from jobs.alerts import keys
from jobs.kinds.deadlines.rules import Deadline, Standing
from jobs.kinds.overdue.groups import value_of
from jobs.runtime.times import show_rough_span, show_time
from jobs.sla.targets import ROUND_THE_CLOCK
from storage.alerts import Alert
from storage.tickets import Basis, Ticket, Verdict

LEFT_THE_BACKLOG = "the ticket has left the backlog"
LONGEST_SUMMARY = 200
MOST_SHOWN = 20


def header(deadline: Deadline, title: str) -> str:
    state = "past due" if deadline.is_breached else "due soon"
    return f"{inline(title, 40)} {state}" if title else state.capitalize()


def alert(deadline: Deadline, title: str, show: Sequence[str], zone: tzinfo) -> Message:
    ticket, summary = deadline.ticket, inline(deadline.ticket.summary, LONGEST_SUMMARY)
    fields = [*_times(deadline, zone), *_details(ticket, show)]
    if not ticket.assignee.id:  # an owner is named in the first line
        fields.append((OWNER_FIELD, "nobody"))
    heading = blocks.section(f"*{link(ticket.url, ticket.key)}* {summary}".rstrip())
    return Message(
        f"{header(deadline, title)}: {inline(ticket.key)} {summary}".rstrip(),
        [heading, *blocks.fields(fields)],
    )


def content_hash(
    deadline: Deadline, title: str, show: Sequence[str], zone: tzinfo, shown: str
) -> str:
    """Hashes all that `alert` shows. `shown` is the hash of what its message shows now.

    One that an older release posted without the details is not edited only to add them.
    """
    ticket, timing = deadline.ticket, deadline.timing
    due = show_time(timing.due_at, zone) if timing.due_at else ""
    facts = (deadline.stage, due, ticket.summary, ticket.url, timing.paused, not ticket.assignee.id)
    plain = keys.content_hash(*map(str, facts), *filter(None, [title]))
    return plain if plain == shown else keys.content_hash(plain, *chain(*_details(ticket, show)))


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


def cycle_over(alert: Alert) -> str:
    return f"its {timer} timer has ended" if (timer := timer_of(alert)) else "its timer has ended"


def closed_as(status: str) -> str:
    return f"closed as {inline(status, 40)}" if status else "the ticket is closed"


def _times(deadline: Deadline, zone: tzinfo) -> Iterator[tuple[str, str]]:
    timing = deadline.timing
    if timing.paused and (margin := _margin(deadline)):
        left = "Time Left" if timing.clock == ROUND_THE_CLOCK else "Working Time Left"
        yield "Late By" if deadline.is_breached else left, margin
    if timing.due_at:
        yield "Due", when(timing.due_at, zone)


def _details(ticket: Ticket, show: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields its priority and each value that its overdue job shows, unless that is empty."""
    names = {name.lower(): name for name in ("priority", *show[:MOST_SHOWN])}
    for lowered, name in names.items():
        value = ticket.priority if lowered == "priority" else value_of(ticket, name)
        if value and lowered not in ("key", "summary"):
            yield label_of(name), inline(value)


def _margin(deadline: Deadline) -> str:
    """The time that it has left, or is late by. Empty where there is none to tell."""
    timing = deadline.timing
    if deadline.is_breached:
        is_late = timing.late or (timing.days_late and not timing.is_timed)
        return lateness(timing) if is_late else ""
    return "" if timing.left is None else show_rough_span(timing.left)
