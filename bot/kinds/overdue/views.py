"""What an overdue job shows."""

from collections.abc import Sequence

from bot.kinds.overdue import explain, home
from bot.kinds.viewer import Viewer
from bot.kinds.views import Explanation, SourceFacts, Views
from bot.slack.blocks import Block
from jobs.kinds.overdue.settings import OverdueJob
from storage import backlog


class OverdueViews(Views[OverdueJob]):
    pause_effect = "A paused day has no digest."

    def facts(self) -> SourceFacts:
        totals = backlog.totals(self.state)
        return SourceFacts(read_at=totals.read_at if totals else None, backlog=totals)

    def explain(self, subject: str) -> Sequence[Explanation]:
        return explain.ticket_named(self.context, subject)

    def never_seen(self) -> str:
        return explain.never_seen(self.context)

    def home(self, viewer: Viewer) -> list[Block]:
        team = home.team_tickets(self.context) if viewer.leads(self.job) else []
        return [*home.own_tickets(viewer, self.job), *team]
