"""An overdue job: a daily digest of a backlog, which is kept fresh for answers in between."""

from datetime import datetime, timedelta

from bot.delivery.reconciler import Reconciler
from bot.kinds.overdue.periodic_report import PeriodicReport
from bot.kinds.overdue.places import DigestRecovery
from bot.kinds.overdue.plan import queue_digest
from bot.kinds.runs import Runs
from bot.slack.api import SlackApi
from bot.slack.directory import refresh_directory
from jobs.calendar.schedule import times_after
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, SettingsError, describe
from jobs.runtime.times import start_of
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import load_roster
from jobs.tickets.trust import confirming_read_at
from storage import backlog, digests, job_records, runs
from storage.digests import Digest
from storage.locks import run_lock

LEAST_FOR_A_DIGEST = 0.25  # of the tickets that were there
SHRUNK = "missing"  # a count of tickets, in a run that waits for them to come back
TRY_EVERY = timedelta(hours=1)
TRY_WHILE_SHRUNK = timedelta(minutes=5)  # a table that is being reloaded is soon back
LEFT_TO_THE_SCHEDULER = timedelta(seconds=5)
LEFT_TO_A_DEADLINES_JOB = timedelta(minutes=1)


class OverdueRuns(Runs[OverdueJob]):
    @computed_once
    def recovery(self) -> DigestRecovery:
        return DigestRecovery(self.context)

    def prepare(self) -> None:
        self.recovery.withdraw_misaddressed()

    def read(self) -> None:
        # A digest believes ordinary losses at once, since its last read may be a day old.
        self._roster = load_roster(self.settings, self.state, self.now, self.report)
        self._backlog = read_backlog(self.job, self.now, self.report, self.state, wait=timedelta())
        trust = self._backlog.trust
        is_made = digests.last_day(self.state) == self._backlog.totals.day
        if trust.shrunk_at and trust.rows < trust.expected * LEAST_FOR_A_DIGEST and not is_made:
            self.report.counts[SHRUNK] = trust.expected - trust.rows
            raise Failure(
                f"{self.job.where}: the source shows {trust.rows:,} of the {trust.expected:,} "
                "tickets that it had, so the digest waits. Check the source; if that lasts for an "
                "hour, it is believed"
            )
        self._periodic = PeriodicReport(self.context)
        if not trust.shrunk_at:
            self._periodic.read(self._backlog.policy)

    def plan(self, reconciler: Reconciler) -> None:
        queue_digest(self.context, self._backlog, self._roster, reconciler, self.recovery)
        self._periodic.queue(reconciler)
        del self._backlog, self._periodic  # they are large, and posting may take an hour

    def is_run_owed(self) -> bool:
        """Whether today's digest was missed, and it is time to try again."""
        state, job, now, today = self.state, self.job, self.now, self.job.local_date(self.now)
        just_before_today = start_of(today, job.zone) - timedelta(seconds=1)
        due_at = next(times_after(job.schedule, just_before_today, job.zone), None)
        if due_at is None or now < due_at + LEFT_TO_THE_SCHEDULER:
            return False
        if runs.last(state) is None or digests.last_day(state) == today:
            return False
        if tries := runs.since(state, due_at):
            wait = TRY_WHILE_SHRUNK if SHRUNK in tries[-1].counts else TRY_EVERY
            if now - tries[-1].at < wait:
                return False
        return not self.context.record().is_paused(due_at) and job.timetable().is_on_duty(now)

    def refresh(self, slack: SlackApi) -> None:
        state, job, now, record = self.state, self.job, self.now, self.context.record()
        if (
            not (backlog.forget_routes(state, job.routed_by) or self._is_stale(record.refreshed_at))
            or record.is_paused(now)
            or not job.timetable().is_on_duty(now)
            or run_lock(self.settings.state, job.id).is_taken()
        ):
            return
        # Noted first, so that a read that fails is not tried again at once.
        job_records.note(state, refreshed_at=now)
        try:
            read_backlog(job, now, self.report, state)
            refresh_directory(self.settings, slack, state, self.report)
        except Failure as failure:
            job_records.note(state, refresh_error=describe(failure))
            raise

    def _is_stale(self, tried_at: datetime | None) -> bool:
        """Whether `refresh` has passed, or a read would now be the first to confirm a loss."""
        job, totals = self.job, backlog.totals(self.state)
        if job.refresh and (tried_at is None or abs(self.now - tried_at) >= job.refresh):
            return True
        at = totals and confirming_read_at(self.state, totals.lacking_since, job.resolve_after)
        left_to_others = LEFT_TO_A_DEADLINES_JOB if job.followers else timedelta()
        return bool(at and tried_at and tried_at < at <= self.now - left_to_others)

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
