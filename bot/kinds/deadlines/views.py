"""What a deadlines job shows."""

from collections.abc import Sequence
from datetime import timedelta

from bot.kinds.alert_views import SetViews
from bot.kinds.deadlines import explain
from bot.kinds.deadlines.runs import DeadlinesRuns
from bot.kinds.overdue.views import warn_of_doubts
from bot.kinds.views import Explanation
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from storage import backlog as backlogs
from storage.runs import Outcome, Run


class DeadlinesViews(SetViews[DeadlinesJob]):
    runs = DeadlinesRuns

    def why_still_open(self, gone_for: timedelta) -> str:
        if backlogs.totals(self.state) is None:
            return "The source shows no ticket at all, which is believed only after an hour."
        return super().why_still_open(gone_for)

    def explain(self, subject: str) -> Sequence[Explanation]:
        if ticket := backlogs.ticket(self.state, subject):
            subject = ticket.key  # alerts are found only by the exact spelling
        of_alerts = super().explain(subject)
        return explain.ticket_named(self.context, subject, of_alerts) or of_alerts

    def never_seen(self) -> str:
        return explain.never_seen(self.context)

    def dry_run_notes(self, run: Run) -> list[str]:
        if run.outcome == Outcome.OK:
            warn_of_doubts(self.job.overdue_job(), (), self.context.report)
        if not (left := run.counts.get("left_to_digest")):
            return []
        return [
            f"Left to the digest: {counted(left, 'ticket')} that reached a stage more than "
            f"{show_duration(self.job.lookback)} (its lookback) before the job's first run."
        ]
