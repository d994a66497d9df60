"""The morning digest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bot.kinds.overdue.breakdowns import dimensions_of
from bot.kinds.overdue.ticket_layout import Lines
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.splitting import into_messages
from bot.slack.text import addressed, inline, mentions
from jobs.alerts.keys import job_hash
from jobs.kinds.overdue.groups import SinceLastDigest, Workload
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day
from jobs.runtime.wording import counted, tallied
from jobs.tickets.trust import Trust
from storage.backlog import Totals
from storage.tickets import Ticket

MY_TICKETS, BREAK_DOWN = "my_tickets", "break_down"  # action IDs
FIRST_TICKETS = 10
LONGEST_DIMENSION = 70  # that fits in a menu


@dataclass(frozen=True)
class Part:
    message: Message
    tickets: Sequence[Ticket] = ()


@dataclass(frozen=True)
class Figures:
    """What one channel's summary says."""

    totals: Totals
    whole: Totals | None  # only the job's own channel is told of the others
    change: SinceLastDigest | None
    snoozed: int
    has_lead_days: bool  # without a target in days, calendar days are no comparison
    trust: Trust
    unrouted: int  # overdue tickets that wait for their route to be known


def summary(job: OverdueJob, figures: Figures, *, has_buttons: bool) -> Message:
    totals = figures.totals
    title = f"*{inline(job.title or job.name, 150)}* · {show_day(totals.day)}"
    headline = f"*{totals.overdue:,} overdue* of {counted(totals.open, 'open ticket')}"
    if totals.since:
        headline += f" created since {totals.since}"
    details = " ".join([f"{headline}.", *_sentences(job, figures)])
    layout = blocks.sections([title, details])
    if totals.overdue and has_buttons:
        hashed = job_hash(job.id)
        names = (each for each in dimensions_of(job) if len(each) <= LONGEST_DIMENSION)
        by = {f"{hashed}:{name}": f"By {name}" for name in islice(names, 100)}
        mine = blocks.button("My tickets", MY_TICKETS, hashed)
        layout.append(blocks.actions(mine, blocks.menu("Break down", BREAK_DOWN, by)))
    return Message(f"{title}: {headline}", layout)


def _sentences(job: OverdueJob, figures: Figures) -> Iterator[str]:
    totals, whole, change = figures.totals, figures.whole, figures.change
    if figures.trust.shrunk_at:
        yield tickets_missing(figures.trust)
        change = change and replace(change, left=0)
    if figures.has_lead_days:
        yield f"Calendar days would have counted {totals.by_calendar_days:,}."
    if change and (totals.overdue or change.eased or change.left):
        gone = tallied(
            (change.eased, "still open but no longer overdue"),
            (change.left, "closed or moved out of the search"),
        )
        yield f"Since the last digest: {', '.join([f'{len(change.new):,} newly overdue', *gone])}."
    if figures.snoozed:
        yield f"Snoozed, and so not listed: {figures.snoozed:,}."
    if totals.paused:
        yield f"Paused, and not late: {totals.paused:,}."
    if totals.no_lead_time:
        yield f"Not judged: {counted(totals.no_lead_time, 'ticket')} with no lead time."
    if totals.not_judged:
        yield f"Not judged: {counted(totals.not_judged, 'ticket')} whose due time is not known."
    if totals.unreadable:
        where = "" if whole else " that may belong here"
        yield f"Not judged: {counted(totals.unreadable, 'unreadable ticket')}{where}."
    if figures.unrouted:
        tickets = counted(figures.unrouted, "new overdue ticket")
        yield f"Not listed until the source confirms the route: {tickets}."
    if whole and whole.open > totals.open:
        overdue, others = whole.overdue - totals.overdue, whole.open - totals.open
        yield f"Routed to other channels: {overdue:,} overdue of {others:,}."
    if job.direct and totals.overdue > figures.snoozed:
        yield "People get their own lists as direct messages."


def tickets_missing(trust: Trust) -> str:
    return (
        f"*Tickets may be missing*: the source shows {trust.rows:,} of the {trust.expected:,} "
        "that it had at the last read."
    )


def goes_to_unassigned(job: OverdueJob, workload: Workload) -> bool:
    return bool(job.unassigned) and (not workload.assignee or workload.match.away)


def in_order(tickets: Iterable[Ticket], lines: Lines) -> list[Ticket]:
    """Order those that are not snoozed: the newly overdue, those back from a snooze, the rest."""
    return sorted(
        (ticket for ticket in tickets if not lines.is_snoozed(ticket)),
        key=lambda ticket: (
            ticket.first_key not in lines.new,
            ticket.first_key not in lines.snoozes,
        ),
    )


def only_news(tickets: Iterable[Ticket], lines: Lines) -> list[Ticket]:
    """Return those that are newly overdue or back from a snooze."""
    return [e for e in tickets if e.first_key in lines.new or e.first_key in lines.snoozes]


def opening(
    job: OverdueJob,
    workload: Workload,
    listed: Sequence[Ticket],
    lines: Lines,
    unassigned: Sequence[str],
) -> Part:
    """Lay out the one message that pings an assignee. It counts the tickets not in `listed`."""
    who = addressed(workload.match)
    if goes_to_unassigned(job, workload):
        name = inline(workload.match.name)
        whose = f"for {name}, who is away" if workload.assignee else name.lower()
        who = f"{mentions(unassigned)} ({whose})"
    snoozed = sum(map(lines.is_snoozed, workload.tickets))
    counts = tallied(
        (sum(ticket.first_key in lines.new for ticket in listed), "new"),
        (snoozed, "snoozed"),
        (len(workload.tickets) - len(listed) - snoozed, "listed before"),
    )
    title = ", ".join([f"{who}: *{counted(len(workload.tickets), 'overdue ticket')}*", *counts])
    shown = into_messages(map(lines.of, listed[:FIRST_TICKETS]))[0] if listed else []
    message = blocks.note(title, *shown)
    if rest := len(listed) - len(shown):
        message.blocks.append(blocks.context(f"{rest:,} more in the thread"))
    # Only a summary stands for no ticket, so a message that just counts stands for its first.
    return Part(message, listed[: len(shown)] or workload.tickets[:1])


def continuations(name: str, tickets: Sequence[Ticket], lines: Lines) -> list[Part]:
    remaining = iter(tickets)
    return [
        Part(blocks.note(f"{inline(name)}, continued", *shown), list(islice(remaining, len(shown))))
        for shown in into_messages(map(lines.of, tickets))
    ]


def escalation(lead: Sequence[str], days_late: int, workloads: Sequence[Workload]) -> list[Message]:
    counts = [
        (sum(ticket.timing.days_late > days_late for ticket in each.tickets), each.match.name)
        for each in workloads
    ]
    counts = sorted((each for each in counts if each[0]), key=lambda each: (-each[0], each[1]))
    title = (
        f"{mentions(lead)} *{counted(sum(count for count, _ in counts), 'ticket')}* "
        f"more than {counted(days_late, 'business day')} late, by assignee"
    )
    parts = into_messages(f"{inline(name)}: {count:,}" for count, name in counts)
    return [blocks.note("Continued" if n else title, *lines) for n, lines in enumerate(parts)]
