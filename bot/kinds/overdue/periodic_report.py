"""The weekly or monthly SLA report, which follows the first digest of the next period."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from bot.delivery.marker import Kind, Marker, entry_for
from bot.delivery.reconciler import Reconciler
from bot.kinds.overdue.places import Place, Places
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.alerts.keys import job_hash, report_key
from jobs.kinds.overdue.reading import read_resolved
from jobs.kinds.overdue.report import Results, Score, results_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, describe
from jobs.runtime.report import RunReport
from jobs.runtime.times import CLOCK_MARGIN, end_of, show_day, start_of, wall_clock
from jobs.runtime.values import as_code
from jobs.runtime.waiting import Stopped
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.sla.policy import Policy
from storage import outbox
from storage.outbox import Delivery
from storage.tickets import Ticket

MOST_LINES = 60  # of categories, over all timers


class PeriodicReport:
    """The report that a run owes, if any. One that fails is a warning, and waits for the next."""

    def __init__(self, context: JobContext[OverdueJob]) -> None:
        self._context, self._job = context, context.job
        self._today = context.job.local_date(context.now)
        self._unit = "month" if context.job.report == "monthly" else "week"
        # The first days of the period before the reported one, of that one, and of today's.
        self._before, self._first, current = (self._first_day(back) for back in (2, 1, 0))
        self._end = start_of(current, context.job.zone)
        self._key = report_key(self._job.id, self._unit, self._first)
        self._tickets: list[Ticket] = []
        self._notes = RunReport()

    def read(self, policy: Policy) -> None:
        job, notes = self._job, self._notes
        if not (job.report and self._places_owed()):
            return
        try:
            span = start_of(self._before, job.zone), self._end
            self._tickets = read_resolved(job, policy, span, self._context.now, notes)
            if not self._tickets:  # as a table is while it is being loaded
                raise Failure(f"`past` finds no ticket that was resolved since {self._before}")
        except Stopped:
            raise
        except Exception as error:
            self._warn(error)

    def queue(self, reconciler: Reconciler) -> None:
        """Queue it for each channel that Slack does not show it in."""
        if not self._tickets:
            return
        state, job = self._context.state, self._job
        reconciler.visit(job.channels)
        for place in self._places_owed():
            try:
                reconciler.look_for(Kind.BREAKDOWN, place.channel, self._end)
                if place in self._places_owed():
                    key = Places(state, job).key_at(self._key, place)
                    entry = entry_for(
                        Marker(Kind.BREAKDOWN, job_hash(job.id), key),
                        self._message(place.channel, reconciler),
                        self._context.now,
                        destination=place.channel,
                        expires_at=end_of(self._today, job.zone),
                    )
                    outbox.add(state, [entry])
            except Failure as failure:
                self._warn(failure)

    def _first_day(self, periods_back: int) -> date:
        day = self._first_day(periods_back - 1) - timedelta(days=1) if periods_back else self._today
        return day - timedelta(days=day.day - 1 if self._unit == "month" else day.weekday())

    def _places_owed(self) -> list[Place]:
        """The channels that lack it. One that expired, or came before its period ended, is none."""
        state, places = self._context.state, Places(self._context.state, self._job)
        made = places.anywhere(self._key)
        outbox.forget(state, (each.key for each in made), if_still=Delivery.EXPIRED)
        if self._end <= wall_clock():
            ended = (self._end - CLOCK_MARGIN).timestamp()
            early = (each.key for each in made if each.ts and float(each.ts) < ended)
            outbox.forget(state, early, if_still=Delivery.SENT)
        return [e for e in map(Place, places.channels) if not places.standing(self._key, e)]

    def _warn(self, error: Exception) -> None:
        where = f"{self._job.where}.report"
        self._context.report.warn(f"{where}: it waits for the next digest: {describe(error)}")

    def _message(self, channel: str, reconciler: Reconciler) -> Message:
        """Lay out a channel's figures. The job's own gets all the work that its members may see."""
        job, places, shown = self._job, Places(self._context.state, self._job), {channel}
        if channel == job.channel:
            shown.update(name for name in places.channels if not reconciler.is_private(name))
        last, before = list[Ticket](), list[Ticket]()
        for ticket in self._tickets:
            if ticket.resolved_at and places.channel_for(ticket.route) in shown:
                is_last = job.local_date(ticket.resolved_at) >= self._first
                (last if is_last else before).append(ticket)
        week, month = f"the week of {show_day(self._first)}", f"{self._first:%B %Y}"
        title = (
            f"*{inline(job.title or job.name, 150)}* · SLA report for "
            f"{week if self._unit == 'week' else month}: {counted(len(last), 'ticket')} resolved"
        )
        layout = [*blocks.sections([title])]
        if last:
            layout += _figures(job, self._unit, results_of(job, last), results_of(job, before))
        if channel == job.channel and len(shown) < len(places.channels):
            layout.append(
                blocks.context("Work that is routed to a private channel is reported there.")
            )
        if unreadable := self._notes.counts["unreadable"]:
            layout.append(blocks.context(f"Left out: {counted(unreadable, 'unreadable row')}."))
        return Message(title, blocks.trimmed(layout, "`duebell report` shows the rest."))


class _Row(NamedTuple):
    label: str
    score: Score
    earlier: Score | None  # of the period before


def _figures(job: OverdueJob, unit: str, now: Results, then: Results) -> Iterator[blocks.Block]:
    """Yield each timer's lines, and a chart of the timers, or of a lone timer's categories."""
    charted, most = [], MOST_LINES // len(job.all_timers)
    for name, results in now.by_timer.items():
        earlier = then.by_timer[name]
        known = {as_code(label): each for label, each in earlier.groups["category"].items()}
        total = _Row(job.timer_title(name) or "All", results.total, earlier.total)
        rows = [_Row(k, e, known.get(as_code(k))) for k, e in results.groups["category"].items()]
        lines = [f"*{_line(total, unit)}*", *(_line(row, unit) for row in rows[:most])]
        if len(rows) > most:
            lines.append(f"and {len(rows) - most:,} more, which `duebell report` shows")
        yield from blocks.sections(lines)
        charted += [total] if job.timers else [total, *rows]
    if judged := [row for row in charted if row.score.judged]:
        yield _chart(judged, unit)


def _line(row: _Row, unit: str) -> str:
    label, score, earlier = row
    before = f", {earlier.percent} the {unit} before" if earlier and earlier.judged else ""
    return f"{inline(label, 40)}: {score.in_words()}{before}"


def _chart(rows: list[_Row], unit: str) -> blocks.Block:
    """Chart the rows that both periods have, if any. A 0 for none would read as all missed."""
    both = [(row, row.earlier) for row in rows if row.earlier and row.earlier.judged]
    rows = [row for row, _ in both] or rows
    series = {f"Last {unit}": [row.score.percent_met for row in rows]}
    if both:
        series[f"The {unit} before"] = [earlier.percent_met for _, earlier in both]
    return blocks.series_chart("bar", "Share met, in percent", [row.label for row in rows], series)
