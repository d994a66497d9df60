"""The weekly or monthly SLA report, which follows the first digest of the next period."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from bot.delivery.marker import Kind, Marker, entry_for
from bot.delivery.reconciler import Reconciler
from bot.kinds.overdue.places import Place, Places
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.alerts.keys import job_hash, report_key
from jobs.kinds.overdue.report import Score, read_resolved, results_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import policy_of, read_sla
from jobs.runtime.errors import Failure, describe
from jobs.runtime.report import RunReport
from jobs.runtime.times import end_of, show_day, start_of
from jobs.runtime.values import as_code
from jobs.runtime.waiting import Stopped
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from storage import outbox
from storage.outbox import Delivery
from storage.tickets import Ticket

MOST_LINES = 60  # of categories, over all timers
Row = tuple[str, Score, Score | None]  # a label, and the scores of the period and of the one before


class PeriodicReport:
    """The report that a run owes, if any. What goes wrong with it is only a warning.

    A report that is not made is tried again with the next digest.
    """

    def __init__(self, context: JobContext[OverdueJob]) -> None:
        self._context, self._job = context, context.job
        self._today = context.job.local_date(context.now)
        self._unit = "month" if context.job.report == "monthly" else "week"
        self._end = self._first_day(self._today)
        self._start = self._first_day(self._end - timedelta(days=1))
        self._key = report_key(self._job.id, self._unit, self._start)
        self._tickets: list[Ticket] = []
        self._notes = RunReport()

    def read(self) -> None:
        job, now = self._job, self._context.now
        if not (job.report and self._places_owed()):
            return
        first = self._first_day(self._start - timedelta(days=1))
        span = start_of(first, job.zone), start_of(self._end, job.zone)
        try:
            self._policy = policy_of(job, read_sla(job), self._notes)
            self._tickets = read_resolved(job, self._policy, *span, now, self._notes)
            if not self._tickets:  # as a table is while it is being loaded
                raise Failure(f"`past` finds no ticket that was resolved since {first}")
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
                reconciler.look_for(Kind.BREAKDOWN, place.channel, start_of(self._end, job.zone))
                if place not in self._places_owed():
                    continue
                key = Places(state, job).key_at(self._key, place)
                entry = entry_for(
                    Marker(Kind.BREAKDOWN, job_hash(job.id), key),
                    self._message(place, reconciler),
                    self._context.now,
                    destination=place.channel,
                    expires_at=end_of(self._today, job.zone),
                )
                outbox.add(state, [entry])
            except Failure as failure:
                self._warn(failure)

    def _first_day(self, day: date) -> date:
        return day - timedelta(days=day.day - 1 if self._unit == "month" else day.weekday())

    def _places_owed(self) -> list[Place]:
        state, places = self._context.state, Places(self._context.state, self._job)
        outbox.forget(state, (e.key for e in places.anywhere(self._key)), if_still=Delivery.EXPIRED)
        return [e for e in map(Place, places.channels) if not places.standing(self._key, e)]

    def _warn(self, error: Exception) -> None:
        self._context.report.warn(
            f"{self._job.where}.report: it waits for the next digest: {describe(error)}"
        )

    def _message(self, place: Place, reconciler: Reconciler) -> Message:
        """The job's own channel gets the figures of all the work that its members may see."""
        job, places = self._job, Places(self._context.state, self._job)
        shown = {place.channel}
        if place.channel == job.channel:
            shown.update(name for name in places.channels if not reconciler.is_private(name))
        start = start_of(self._start, job.zone)
        last: list[Ticket] = []
        before: list[Ticket] = []
        for ticket in self._tickets:
            if places.channel_for(ticket.route) in shown:
                (last if (ticket.resolved_at or start) >= start else before).append(ticket)
        now, then = (
            results_of(job, job.where, each, self._policy, RunReport()) for each in (last, before)
        )
        timers = {}
        for name, results in now.by_timer.items():
            earlier = then.by_timer[name]
            known = {as_code(label): e for label, e in earlier.groups["category"].items()}
            timers[job.timer_title(name)] = [
                (job.timer_title(name) or "All", results.total, earlier.total),
                *((k, e, known.get(as_code(k))) for k, e in results.groups["category"].items()),
            ]
        layout = [*blocks.sections([title := self._title(len(last))]), *self._figures(timers)]
        notes = [
            "Work that is routed to a private channel is reported there."
            * (place.channel == job.channel and len(shown) < len(places.channels)),
            f"Left out: {counted(n, 'unreadable row')}."
            if (n := self._notes.counts["unreadable"])
            else "",
        ]
        layout += map(blocks.context, filter(None, notes))
        return Message(title, blocks.trimmed(layout, "`duebell report` shows the rest."))

    def _title(self, resolved: int) -> str:
        period = f"the week of {show_day(self._start)}"
        period = f"{self._start:%B %Y}" if self._unit == "month" else period
        name = inline(self._job.title or self._job.name, 150)
        return f"*{name}* · SLA report for {period}: {counted(resolved, 'ticket')} resolved"

    def _figures(self, timers: dict[str, list[Row]]) -> Iterator[blocks.Block]:
        points: list[Row] = []
        most = MOST_LINES // len(timers)
        for title, (total, *categories) in timers.items():
            if total[1].resolved:
                lines = [f"*{self._line(total)}*", *map(self._line, categories[:most])]
                if rest := len(categories[most:]):
                    lines.append(f"and {rest:,} more, which `duebell report` shows")
                yield from blocks.sections(lines)
            points += [total] if title else [total, *categories]
        if points := [each for each in points if each[1].judged][: blocks.CHART_POINTS]:
            yield self._chart(points)

    def _line(self, row: Row) -> str:
        label, score, earlier = row
        parts = [f"{score.percent} met ({score.met:,} of {score.judged:,})"] * bool(score.judged)
        parts += [f"{score.not_judged:,} not judged"] * bool(score.not_judged)
        if earlier and earlier.judged:
            parts.append(f"{earlier.percent} the {self._unit} before")
        return f"{inline(label, 40)}: {', '.join(parts)}"

    def _chart(self, points: Sequence[Row]) -> blocks.Block:
        """Slack needs a value in each series, and a 0 for "no tickets" would read as all missed."""
        both = [(label, e, earlier) for label, e, earlier in points if earlier and earlier.judged]
        rows = both or points
        series = {f"Last {self._unit}": [score.percent_met for _, score, _ in rows]}
        if both:
            series[f"The {self._unit} before"] = [earlier.percent_met for _, _, earlier in both]
        return blocks.series_chart("bar", "Share met, in percent", [row[0] for row in rows], series)
