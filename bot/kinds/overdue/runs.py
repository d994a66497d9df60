"""An overdue job: a daily digest of a backlog."""

from bot.delivery.reconciler import Reconciler
from bot.kinds.overdue import upkeep
from bot.kinds.overdue.plan import queue_digest
from bot.kinds.overdue.recovery import DigestRecovery
from bot.kinds.runs import Runs
from bot.slack.api import SlackApi
from jobs.kinds.overdue.reading import read_backlog
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.snapshot import doubt_sudden_emptiness
from jobs.runtime.errors import SettingsError
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import load_roster
from storage import digests
from storage.digests import Digest


class OverdueRuns(Runs[OverdueJob]):
    @computed_once
    def recovery(self) -> DigestRecovery:
        return DigestRecovery(self.context)

    def prepare(self) -> None:
        self.recovery.withdraw_misaddressed()

    def read(self) -> None:
        self._roster = load_roster(self.settings, self.state, self.now, self.report)
        self._backlog = read_backlog(self.job, self.now, self.report)
        doubt_sudden_emptiness(self.state, self.job, self._backlog)

    def plan(self, reconciler: Reconciler) -> None:
        queue_digest(self.context, self._backlog, self._roster, reconciler, self.recovery)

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
