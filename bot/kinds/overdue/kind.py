"""An overdue job: a daily digest of a backlog."""

from collections.abc import Iterator, Sequence

from bot.delivery.reconciler import Reconciler
from bot.kinds.base import Explanation, JobKind, Reading
from bot.kinds.finding import Finding
from bot.kinds.overdue import check, explain, home, upkeep
from bot.kinds.overdue.plan import queue_digest
from bot.kinds.overdue.recovery import DigestRecovery
from bot.kinds.people_check import PeopleCheck
from bot.kinds.viewer import Viewer
from bot.slack.api import SlackApi
from bot.slack.blocks import Block
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import SettingsError
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted, some_of
from storage import backlog, digests
from storage.digests import Digest


class Overdue(JobKind[OverdueJob]):
    pause_effect = "A paused day has no digest."

    @computed_once
    def recovery(self) -> DigestRecovery:
        return DigestRecovery(self.context)

    def prepare(self) -> None:
        self.recovery.withdraw_misaddressed()

    def plan(self, reconciler: Reconciler) -> None:
        queue_digest(self.context, reconciler, self.recovery)

    def is_run_owed(self) -> bool:
        return upkeep.has_missed_digest(self.context)

    def refresh(self, slack: SlackApi) -> None:
        upkeep.refresh_if_due(self.context, slack)

    def mark_sent(self, ids: set[str]) -> tuple[str, set[str], str]:
        if ids:
            raise SettingsError(
                f"{self.job.name} has no message {some_of(sorted(ids))}. Use a key that "
                "`duebell status` shows, or --all for today's digest"
            )
        return counted(0, "ticket"), set(), ""

    def mark_all_sent(self) -> str:
        today = self.settings.local_date(self.now)
        if (digests.last_day(self.state) or today.min) < today:
            digests.save(self.state, Digest(today, None))
        return f"the digest of {today}"

    def reading(self) -> Reading:
        totals = backlog.totals(self.state)
        return Reading(read_at=totals.read_at if totals else None, backlog=totals)

    def explain(self, subject: str) -> Sequence[Explanation]:
        return explain.ticket_named(self.context, subject)

    def never_seen(self) -> str:
        return explain.never_seen(self.context)

    def home(self, viewer: Viewer) -> list[Block]:
        return home.own_tickets(viewer, self.job)

    def team_view(self) -> list[Block]:
        return home.team_tickets(self.context)

    def check(self, people: PeopleCheck, in_channel: set[str] | None) -> Iterator[Finding]:
        return check.findings(self.context, people, in_channel)
