"""A ticket's line, and lists of tickets."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, timedelta, tzinfo

from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.splitting import MESSAGE_CHARACTERS
from bot.slack.text import cut, inline, link, when
from jobs.kinds.overdue.groups import value_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day, show_duration, show_rough_span, show_span
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.sla.rules import Verdict
from storage import snoozes
from storage.backlog import JudgedTicket, Totals
from storage.snoozes import Snooze

PREVIOUS, NEXT = "page_previous", "page_next"
PAGE_SIZE = 20
COUNTED_DOWN_FROM = timedelta(hours=12)
_ALWAYS_SHOWN = ("key", "summary", "store", "status")


@dataclass(frozen=True)
class Page:
    """What a paging button asks for."""

    job: str
    verdict: str
    user: str
    username: str
    number: int = 0


@dataclass(frozen=True)
class Lines:
    """All that a ticket's line says beyond the ticket itself."""

    now: datetime
    today: date
    zone: tzinfo
    show: Sequence[str]
    snoozes: Mapping[str, Snooze]
    new: frozenset[str] = frozenset()
    covered: Mapping[str, str] = field(default_factory=dict)  # names, by assignee

    def is_snoozed(self, ticket: JudgedTicket) -> bool:
        return ticket.key in self.snoozes and self.snoozes[ticket.key].holds_on(self.today)

    def of(self, ticket: JudgedTicket, *, linked: bool = True) -> str:
        details = filter(None, (inline(value_of(ticket, name), 40) for name in self.show))
        owner = self.covered.get(ticket.assignee)
        parts = (
            link(ticket.url if linked else "", ticket.key),
            self._timing(ticket) + self._marks(ticket),
            f"for {inline(owner, 40)}" if owner else "",
            inline(ticket.summary, 120),
            cut(" · ".join(details), 400) if self.show else "",
            inline(ticket.store, 50),
            inline(ticket.status, 40),
        )
        return " · ".join(filter(None, parts))

    def _timing(self, ticket: JudgedTicket) -> str:
        if not ticket.is_timed:
            if ticket.days_late:
                return f"*{counted(ticket.days_late, 'business day')} late*"
            return f"due {show_day(ticket.due_on)}" if ticket.due_on else "no lead time"
        if ticket.verdict == Verdict.OVERDUE and ticket.late_seconds:
            return f"*{show_rough_span(timedelta(seconds=ticket.late_seconds))} late*"
        if ticket.due_at is None:
            if ticket.verdict == Verdict.OVERDUE:
                return "*late*"
            if ticket.left_seconds is None:
                return "no due time"
            return f"{show_rough_span(timedelta(seconds=ticket.left_seconds))} left"
        # The backlog may be an hour old, so what is left is counted from now.
        left, due = ticket.due_at - self.now, when(ticket.due_at, self.zone)
        if left < timedelta() or ticket.verdict == Verdict.OVERDUE:
            return f"*was due {due}*"
        return f"due in {show_span(left)} ({due})" if left < COUNTED_DOWN_FROM else f"due {due}"

    def _marks(self, ticket: JudgedTicket) -> str:
        marks = ["new"] * (ticket.key in self.new) + ["paused"] * bool(ticket.paused)
        if snooze := self.snoozes.get(ticket.key):
            holds = snooze.holds_on(self.today)
            mark = f"snoozed through {show_day(snooze.until)}" if holds else "back from snooze"
            marks.append(f"{mark}: {inline(snooze.reason, 100)}" if snooze.reason else mark)
        return f" ({', '.join(marks)})" if marks else ""


def lines_for(context: JobContext[OverdueJob]) -> Lines:
    today = context.settings.local_date(context.now)
    show = [name for name in context.job.show if name.lower() not in _ALWAYS_SHOWN]
    snoozed = snoozes.by_key(context.state, today)
    return Lines(context.now, today, context.settings.timezone, show, snoozed)


def page_lines(tickets: Sequence[JudgedTicket], lines: Lines) -> list[str]:
    """They fit in one message: without their links if need be, and then shortened."""
    shown = [lines.of(ticket) for ticket in tickets]
    if sum(map(len, shown)) <= MESSAGE_CHARACTERS:
        return shown
    return [cut(lines.of(each, linked=False), MESSAGE_CHARACTERS // PAGE_SIZE) for each in tickets]


def list_title(verdict: str, total: int, whose: str) -> str:
    if verdict == Verdict.DUE_SOON:
        return f"*{counted(total, 'ticket')}* due today or on the next business day for {whose}"
    if total:
        return f"*{counted(total, 'overdue ticket')}* for {whose}"
    return f"Nothing overdue for {whose}."


def age_of(totals: Totals, now: datetime, zone: tzinfo) -> str:
    age = show_duration(now - totals.read_at)
    return f"Backlog as of {when(totals.read_at, zone)}, read {age} ago."


def ticket_page(title: str, shown: Sequence[str], page: Page, total: int, footer: str) -> Message:
    first = page.number * PAGE_SIZE
    if total > PAGE_SIZE:
        footer = f"{first + 1:,} to {first + len(shown):,} of {total:,}. {footer}"
    layout = [*blocks.sections([title, *shown]), blocks.context(footer)]
    turns = [("Previous", PREVIOUS, page.number - 1), ("Next", NEXT, page.number + 1)]
    buttons = [
        blocks.button(label, action, json.dumps(asdict(replace(page, number=number))))
        for label, action, number in turns
        if 0 <= number * PAGE_SIZE < total
    ]
    return Message(title, [*layout, blocks.actions(*buttons)] if buttons else layout)
