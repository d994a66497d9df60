"""What an overdue job shows."""

from collections.abc import Iterable, Sequence

from bot.kinds.overdue import explain, home
from bot.kinds.viewer import Viewer
from bot.kinds.views import Explanation, Inbox, SourceFacts, TeamWork, Views
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.doubts import doubts
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, describe
from jobs.runtime.report import RunReport
from storage import backlog, similar_keys
from storage.runs import Outcome, Run
from storage.tickets import Ticket


class OverdueViews(Views[OverdueJob]):
    pause_effect = "A paused day has no digest."

    def facts(self) -> SourceFacts:
        totals = backlog.totals(self.state)
        return SourceFacts(read_at=totals.read_at if totals else None, backlog=totals)

    def explain(self, subject: str) -> Sequence[Explanation]:
        return explain.ticket_named(self.context, subject)

    def never_seen(self) -> str:
        return explain.never_seen(self.context)

    def read_anew(self, *, is_asked_for: bool) -> str | None:
        job, report = self.job, self.context.report
        if backlog.totals(self.state) and not is_asked_for:
            return None
        try:
            backlog.forget(self.state)
            read = read_backlog(job, self.now, report, self.state, exact=True)
        except Failure as failure:
            if is_asked_for:
                raise
            return f"{job.name} has no stored backlog, and cannot read one: {describe(failure)}"
        warn_of_doubts(job, read.tickets, report)
        why = "--at is given" if is_asked_for else "it has no stored backlog"
        return f"The source of {job.name} was read just now, as in a dry run, since {why}."

    def dry_run_notes(self, run: Run) -> list[str]:
        if run.outcome == Outcome.OK:
            warn_of_doubts(self.job, (), self.context.report)
        return []

    def keys_like(self, typed: str) -> list[str]:
        return similar_keys.of_tickets(self.state, typed)

    def inbox(self, viewer: Viewer) -> Inbox:
        return home.own_tickets(viewer, self.job)

    def team(self) -> TeamWork:
        return home.team_tickets(self.context)


def warn_of_doubts(job: OverdueJob, tickets: Iterable[Ticket], report: RunReport) -> None:
    """Add what `check` would say of the due times, for those who try settings out before that."""
    for doubt in doubts(job, tickets):
        report.warn(doubt)
