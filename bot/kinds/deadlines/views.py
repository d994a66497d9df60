"""What a deadlines job shows, and why a ticket did or did not warn."""

from collections.abc import Iterator, Sequence

from bot.kinds.alert_views import SetViews
from bot.kinds.deadlines.runs import DeadlinesRuns, stages_at
from bot.kinds.overdue.sum_layout import the_sum
from bot.kinds.overdue.views import warn_of_doubts
from bot.kinds.views import Explanation
from bot.slack.text import inline, link, when
from jobs.alerts import life
from jobs.alerts.keys import identity_hash
from jobs.kinds.deadlines.rules import Deadline, Stages, Standing, abouts_of
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from jobs.settings.context import load_roster_without_fail
from storage import alerts, backlog
from storage.alerts import Alert
from storage.runs import Outcome, Run
from storage.tickets import Ticket

_NO_ALERT = {
    Standing.UNKNOWN: "It cannot be judged, so it raises no alert.",
    Standing.COMPLETED: "Its SLA is completed, so it raises no alert.",
    Standing.PAUSED: "It raises no alert while it is paused.",
    Standing.CLEAR: "It has reached no stage, so it has no alert.",
    Standing.TOO_OLD: (
        "It reached that stage before the job began to look, so it is left to the digest."
    ),
    Standing.ALERTING: "The next run raises its alert, unless `duebell status` shows a hold-up.",
}


class DeadlinesViews(SetViews[DeadlinesJob]):
    runs = DeadlinesRuns

    def abouts_of(self, subject: str) -> list[str]:
        return [*super().abouts_of(subject), *abouts_of(subject, self.job.overdue_job().timers)]

    def explain(self, subject: str) -> Sequence[Explanation]:
        job, overdue = self.job, self.job.overdue_job()
        if (found := backlog.look_up(self.state.of(overdue.id), subject)) is None:
            return super().explain(subject)
        ticket, totals = found
        stages, raised = stages_at(self.context, totals.read_at), list[Alert]()
        lines = [
            f"*Deadline of {link(ticket.url, ticket.key)}* in {job.name}, as of "
            f"{when(totals.read_at, job.zone)}"
        ]
        for deadline in stages.deadlines([ticket]):
            if deadline.timing.is_idle:
                continue
            if title := overdue.timer_title(deadline.timing.timer):
                lines.append(f"*{inline(title)}*")
            own = self._alerts_on(deadline)
            lines += self._stages(stages, deadline)
            lines += self.stories(own) or [_NO_ALERT[deadline.standing]]
            raised += own
        answer = f"*{inline(ticket.key)}* has not alerted."
        if raised:
            last = max(raised, key=lambda each: (not life.is_over(each), each.activity_at))
            answer = f"*{inline(ticket.key)}* alerted. {' '.join(self.story(last))}"
        roster = load_roster_without_fail(self.settings, self.state, self.now)
        handle, borrowed = roster.assignee(ticket.assignee).handle, job.borrowed_route_of(ticket)
        explanation = Explanation(
            lines, handle, self._channel_of(ticket), the_sum(overdue, ticket, totals.read_at),
            answer, if_private=job.channel_for(borrowed) if borrowed else None,
        )  # fmt: skip
        return [explanation]

    def _channel_of(self, ticket: Ticket) -> str | None:
        """Returns None where it lacks a route value."""
        routes = filter(None, (self.job.route, self.job.borrowed))
        if ticket.lacking and not all(ticket.details.get(each.by) for each in routes):
            return None
        return self.job.channel_for(self.job.route_of(ticket))

    def _alerts_on(self, deadline: Deadline) -> list[Alert]:
        moved = alerts.identified(self.state, [identity_hash(deadline.id)]) if deadline.id else []
        return alerts.about(self.state, {deadline.about, *(each.about for each in moved)})

    def _stages(self, stages: Stages, deadline: Deadline) -> Iterator[str]:
        timing, zone = deadline.timing, self.job.zone
        for at, threshold in () if timing.stop else stages.warnings(timing):
            point = f"{inline(threshold.text)} {'left' if threshold.share is None else 'used'}"
            passed = ", passed" if at <= stages.times.read_at else ""
            yield f"Warning at {point}: {when(at, zone)}{passed}."
        if timing.due_at and not timing.stop:
            passed = ", passed" if deadline.is_breached else ""
            yield f"Breach: {when(timing.due_at, zone)}{passed}."

    def why_unseen(self) -> str:
        return f"has no alert on it. Its tickets are those of {self.job.backlog}."

    def dry_run_notes(self, run: Run) -> list[str]:
        if run.outcome == Outcome.OK:
            warn_of_doubts(self.job.overdue_job(), (), self.report)
        notes = super().dry_run_notes(run)
        if left := run.counts.get("left_to_digest"):
            notes.append(
                f"Left to the digest: {counted(left, 'ticket')} that reached a stage more than "
                f"{show_duration(self.job.lookback)} (its lookback) before the job's first run."
            )
        return notes
