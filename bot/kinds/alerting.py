"""What the runs of the kinds that send alerts share: the alert's life."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import ClassVar, TypeVar

from bot.alerts import queue
from bot.alerts.editor import Editor
from bot.alerts.following import about_to_move, doubt_empty_routes
from bot.alerts.recovery import AlertRecovery
from bot.alerts.subjects import Draft, Owner, Subject, first_destination, followed_from
from bot.delivery.reconciler import Reconciler
from bot.kinds.finding import Finding, failed
from bot.kinds.runs import Runs
from bot.slack.api import SlackApi
from jobs.calendar import schedule
from jobs.kinds.job import AlertJob, JobWithMaxAlerts
from jobs.runtime.errors import Failure
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted
from jobs.tickets.trust import RESOLVE_AFTER, Trust, confirming_read_at
from storage import alerts, job_records, outbox, runs
from storage.alerts import Alert

SomeJob = TypeVar("SomeJob", bound=AlertJob, covariant=True)


class AlertRuns(Runs[SomeJob]):
    noun: ClassVar[str] = "alert"
    headers: ClassVar[Collection[str]] = ()  # those that its messages may have as a header block
    _threads_read: frozenset[tuple[str, str]] = frozenset()

    @computed_once
    def recovery(self) -> AlertRecovery:
        return AlertRecovery(self.context, self.noun, self.headers)

    def followed(self) -> list[Alert]:
        """Returns the unresolved alerts whose subjects a run still looks for, oldest first."""
        return alerts.followed(self.state, followed_from(self.context))

    @property
    def resolve_after(self) -> timedelta:
        """How long a loss must last before a read confirms it."""
        return getattr(self.job, "resolve_after", RESOLVE_AFTER)

    def learns_of_drafts(self, reconciler: Reconciler, drafts: Sequence[Draft]) -> bool:
        """Searches where another state may have posted these, and returns whether that was news.

        One that ran in this one's place may have seen their rows under another route value.
        """
        if not drafts or self.too_many(drafts):
            return False
        places = {first_destination(self.job, draft.subject) for draft in drafts}
        due = self.job.timetable().runs_after(self.context.record().read_at or self.now)
        if next(islice(due, 1, None), self.now) <= self.now:  # it has missed a run, or cannot tell
            places.update(self.job.channels)
        return reconciler.visit(sorted(places))

    def learns_of_alerts(
        self,
        reconciler: Reconciler,
        paired: Callable[[list[Alert]], Iterable[tuple[Alert, Subject]]],
    ) -> bool:
        """Asks Slack what `follow` must know of these alerts. Returns whether to pair them anew.

        A successor starts from what this state knows, so the message and the thread that it leaves
        are read first: another host may have escalated, ended or moved the alert.
        """
        if not (self.job.route or self.job.direct):
            return False
        pairs = list(paired(self.followed()))
        posts = outbox.with_keys(self.state, about_to_move(self.job, pairs)).values()
        threads = {(e.channel, e.thread_ts or e.ts) for e in posts if e.channel and e.ts}
        if not (unread := threads - self._threads_read):
            doubt_empty_routes(self.context, pairs, reconciler.is_private)
            return False
        self._threads_read |= unread
        reconciler.visit(self.job.channels)
        for channel, thread_ts in sorted(unread):
            with suppress(Failure):  # a channel that cannot be read must not keep its alerts
                reconciler.read_thread(channel, thread_ts)
        if self.context.record().must_reconcile:
            reconciler.catch_up()
        return True

    def holds(self, drafts: Sequence[Draft], trust: Trust, reconciler: Reconciler) -> bool:
        """Whether the drafts that have no route value are to wait for a confirming read.

        They do not on a new state, which may be lost again before that read.
        """
        if trust.confirms(None) or all(draft.subject.route for draft in drafts):
            return False
        return bool(self.context.record().read_at) and reconciler.has_private_route()

    def too_many(self, drafts: Sequence[Draft]) -> Failure | None:
        over = self._over_the_limit(len(drafts), "this run", "none was sent and none is lost")
        return Failure(over) if over else None

    def limit_findings(self, due: int) -> Iterator[Finding]:
        if over := self._over_the_limit(due, "a run", "it would send none"):
            yield failed(over)

    def _over_the_limit(self, due: int, run: str, outcome: str) -> str | None:
        if not isinstance(self.job, JobWithMaxAlerts) or due <= self.job.max_alerts:
            return None
        return (
            f"{self.context.where}: {run} would raise {counted(due, 'new alert')}, which is over "
            f"max_alerts ({self.job.max_alerts:,}), so {outcome}. Narrow what the job finds, raise "
            f"max_alerts, or record them as sent with `duebell mark-sent {self.job.name} --all`"
        )

    def note_unpinged(self, owners: Iterable[Owner | None]) -> None:
        """Stores who cannot be pinged, for a kind that reads every owner in each run."""
        reasons = {o.match.name: o.match.reason for o in owners if o and o.id and o.match.reason}
        job_records.note(self.state, unpinged=dict(sorted(reasons.items())[:200]))

    def prepare(self) -> None:
        self.recovery.escalation.note_first_steps()

    def follow_up(self) -> None:
        self.recovery.escalation.take_up_changes()
        if not self.context.record().is_paused(self.now):
            queue.queue_pings(self.context, self.recovery.escalation)
        if outbox.count_pending(self.state):
            queue.address(self.context, self.recovery.roster)

    def edit(self, slack: SlackApi, give_way: Callable[[], bool]) -> list[str]:
        return Editor(self.context, slack, self.recovery).catch_up(give_way)

    def has_follow_ups(self) -> bool:
        context, escalation, record = self.context, self.recovery.escalation, self.context.record()
        if alerts.to_edit(self.state):
            return True
        if record.is_paused(self.now):
            return False
        # After a wipe, snoozes and escalations must not wait for the next run to be found again.
        if record.must_reconcile and self.job.schedule != schedule.OFF and self._is_on_duty():
            return True
        is_due = next(queue.due_pings(context, escalation), None)
        return bool(is_due or queue.due_to_wake(context, escalation))

    def is_run_owed(self) -> bool:
        """Whether a read could now confirm a loss, and no run has tried to since it could."""
        last = runs.last(self.state)
        if last is None or self.job.schedule == schedule.OFF:
            return False
        times = self.confirming_reads(last.at)
        return any(at and last.at < at <= self.now for at in times) and self._is_on_duty()

    def confirming_reads(self, last_run: datetime) -> list[datetime | None]:
        """Returns the times at which a read could first confirm a loss that waits."""
        wait = self.resolve_after
        return [
            confirming_read_at(self.state, alerts.oldest_loss(self.state, last_run - wait), wait)
        ]

    def _is_on_duty(self) -> bool:
        if (record := self.context.record()).is_paused(self.now):
            return False
        return record.at_all_hours or self.job.timetable().is_on_duty(self.now)
