"""An overdue job: a daily digest of a backlog."""

from datetime import timedelta

from bot.delivery.reconciler import Reconciler
from bot.kinds.overdue import upkeep
from bot.kinds.overdue.periodic_report import PeriodicReport
from bot.kinds.overdue.places import DigestRecovery
from bot.kinds.overdue.plan import queue_digest
from bot.kinds.runs import Runs
from bot.slack.api import SlackApi
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import load_roster
from storage import digests
from storage.digests import Digest

LEAST_FOR_A_DIGEST = 0.25  # of the tickets that were there


class OverdueRuns(Runs[OverdueJob]):
    @computed_once
    def recovery(self) -> DigestRecovery:
        return DigestRecovery(self.context)

    def prepare(self) -> None:
        self.recovery.withdraw_misaddressed()

    def read(self) -> None:
        """A digest believes ordinary losses at once, since its last read may be a day old."""
        self._roster = load_roster(self.settings, self.state, self.now, self.report)
        self._backlog = read_backlog(self.job, self.now, self.report, self.state, wait=timedelta())
        trust = self._backlog.trust
        is_made = digests.last_day(self.state) == self._backlog.totals.day
        if trust.shrunk_at and trust.rows < trust.expected * LEAST_FOR_A_DIGEST and not is_made:
            self.report.counts[upkeep.SHRUNK] = trust.expected - trust.rows
            raise Failure(
                f"{self.job.where}: the source shows {trust.rows:,} of the {trust.expected:,} "
                "tickets that it had, so the digest waits. Check the source; if that lasts for an "
                "hour, it is believed"
            )
        self._periodic = PeriodicReport(self.context)
        if not trust.shrunk_at:
            self._periodic.read()

    def plan(self, reconciler: Reconciler) -> None:
        queue_digest(self.context, self._backlog, self._roster, reconciler, self.recovery)
        self._periodic.queue(reconciler)
        del self._backlog, self._periodic  # they are large, and posting may take an hour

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
        today = self.job.local_date(self.now)
        if (digests.last_day(self.state) or today.min) < today:
            digests.save(self.state, Digest(today, None))
        return f"the digest of {today}"
