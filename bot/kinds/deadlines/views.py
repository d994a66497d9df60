"""What a deadlines job shows."""

from collections.abc import Sequence
from datetime import timedelta

from bot.kinds.alert_views import SetViews
from bot.kinds.deadlines import explain
from bot.kinds.deadlines.runs import DeadlinesRuns
from bot.kinds.views import Explanation
from jobs.kinds.deadlines.settings import DeadlinesJob
from storage import backlog as backlogs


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
