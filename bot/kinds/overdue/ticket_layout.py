"""A ticket's line, and lists of tickets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo

from bot.slack.blocks import Cell
from bot.slack.text import cut, inline, link, when
from jobs.kinds.overdue.groups import value_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day, show_duration, show_lateness, show_rough_span, show_span
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.sla.targets import ROUND_THE_CLOCK
from storage import snoozes
from storage.backlog import Totals
from storage.snoozes import Snooze
from storage.tickets import Ticket, Timing, Verdict

HEADINGS = ("Ticket", "State", "Due", "Priority", "Summary", "Status")
_STATES = {
    Verdict.OVERDUE: "Overdue",
    Verdict.DUE_SOON: "Due soon",
    Verdict.PAUSED: "Paused",
    Verdict.NOT_JUDGED: "Not judged",
    Verdict.NO_LEAD_TIME: "Not judged",
}
COUNTED_DOWN_FROM = timedelta(hours=12)
_ALWAYS_SHOWN = ("key", "summary", "store", "status")


@dataclass(frozen=True)
class Lines:
    """All that a ticket's line says beyond the ticket itself."""

    now: datetime
    today: date
    zone: tzinfo
    show: Sequence[str]
    timer_title: Callable[[str], str]
    snoozes: Mapping[str, Snooze]  # these two go by first key
    new: frozenset[str] = frozenset()
    covered: Mapping[str, str] = field(default_factory=dict)  # names, by assignee

    def is_snoozed(self, ticket: Ticket) -> bool:
        snooze = self.snoozes.get(ticket.first_key)
        return snooze is not None and snooze.holds_on(self.today)

    def of(self, ticket: Ticket, *, linked: bool = True) -> str:
        details = filter(None, (inline(value_of(ticket, name), 40) for name in self.show))
        owner = self.covered.get(ticket.assignee.id)
        parts = (
            link(ticket.url if linked else "", ticket.key),
            self.timers(ticket) + self._marks(ticket),
            f"for {inline(owner, 40)}" if owner else "",
            inline(ticket.summary, 120),
            cut(" · ".join(details), 400) if self.show else "",
            inline(ticket.store, 50),
            inline(ticket.status, 40),
        )
        return " · ".join(filter(None, parts))

    def row(self, ticket: Ticket) -> list[Cell]:
        """Return its cells under `HEADINGS`."""
        timing, key = ticket.timing, ticket.key[:60]
        state = _STATES.get(timing.verdict, "On time")
        state = "Snoozed" if self.is_snoozed(ticket) else state
        due = f"{timing.due_on or ''}"
        if timing.is_timed and timing.due_at:
            due = f"{timing.due_at.astimezone(self.zone):%Y-%m-%d %H:%M}"
        state = ": ".join(filter(None, (state, self.timer_title(timing.timer))))
        texts = (" ".join(e.split())[:60] for e in (ticket.priority, ticket.summary, ticket.status))
        is_linked = link(ticket.url, "") != "" and " " not in ticket.url
        return [(ticket.url, key) if is_linked else key, state, due, *texts]

    def timers(self, ticket: Ticket) -> str:
        """Tell how each timer stands that is as pressing as the ticket is."""
        verdict = ticket.verdict
        return ", ".join(
            f"{inline(self.timer_title(each.timer), 40)} {self._timing(each)}".lstrip()
            for each in sorted(ticket.timings, key=lambda each: each.urgency)
            if each.verdict is verdict
        )

    def _timing(self, timing: Timing) -> str:
        is_late = timing.verdict is Verdict.OVERDUE
        if not timing.is_timed:
            if timing.days_late:
                return f"*{counted(timing.days_late, 'business day')} late*"
            return f"due {show_day(timing.due_on)}" if timing.due_on else "no lead time"
        if is_late and timing.late:
            return f"*{lateness(timing)} late*"
        if timing.due_at is None:
            if is_late:
                return "*late*"
            return "no due time" if timing.left is None else f"{show_rough_span(timing.left)} left"
        # The backlog may be an hour old, so what is left is counted from now.
        left, due = timing.due_at - self.now, when(timing.due_at, self.zone)
        if left < timedelta() or is_late:
            return f"*was due {due}*"
        return f"due in {show_span(left)} ({due})" if left < COUNTED_DOWN_FROM else f"due {due}"

    def _marks(self, ticket: Ticket) -> str:
        marks = ["new"] if ticket.first_key in self.new else []
        marks += ["paused"] if ticket.timing.paused else []
        if snooze := self.snoozes.get(ticket.first_key):
            holds = snooze.holds_on(self.today)
            mark = f"snoozed through {show_day(snooze.until)}" if holds else "back from snooze"
            marks.append(f"{mark}: {inline(snooze.reason, 100)}" if snooze.reason else mark)
        return f" ({', '.join(marks)})" if marks else ""


def lines_for(context: JobContext[OverdueJob]) -> Lines:
    today = context.job.local_date(context.now)
    show = [name for name in context.job.show if name.lower() not in _ALWAYS_SHOWN]
    snoozed = snoozes.by_key(context.state, today)
    return Lines(context.now, today, context.job.zone, show, context.job.timer_title, snoozed)


def age_of(totals: Totals, now: datetime, zone: tzinfo) -> str:
    age = show_duration(now - totals.read_at)
    return f"Backlog as of {when(totals.read_at, zone)}, read {age} ago."


def lateness(timing: Timing) -> str:
    """Say by how much a timer is late, by its own clock."""
    if timing.days_late and not timing.is_timed:
        return counted(timing.days_late, "business day")
    return show_lateness(timing.late, 0 if timing.clock == ROUND_THE_CLOCK else timing.days_late)
