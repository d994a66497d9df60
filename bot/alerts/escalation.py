"""When a job's alerts may ping, which of their steps are due, and whom those name."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import timedelta

from bot.alerts.subjects import followed_from
from bot.delivery.marker import Marker
from jobs.alerts import keys, life, steps
from jobs.alerts.steps import Ladder, Sent
from jobs.calendar.clock import WorkingTime
from jobs.kinds.job import AlertJob
from jobs.runtime.waiting import computed_once
from jobs.settings.context import JobContext
from jobs.sla.stages import Clocks
from jobs.sla.targets import ROUND_THE_CLOCK
from storage import alerts, job_records, snoozes
from storage.alerts import Alert, Status


def _seconds(span: timedelta) -> int:
    return max(round(span.total_seconds()), bool(span))


class Escalation:
    """A job's steps and hours at one moment. For one thread only."""

    def __init__(self, context: JobContext[AlertJob]) -> None:
        self._context, self._job, self._now = context, context.job, context.now
        self.ladder = Ladder(
            sorted({_seconds(e.after) for e in self._job.escalate if e.after}),
            sorted({_seconds(e.late) for e in self._job.escalate if e.late is not None}),
        )

    def is_on_duty(self, alert: Alert) -> bool:
        """Whether it may ping now: by its ticket's own clock, or else by `working_hours`."""
        return self.hours_of(alert).includes(self._now)

    def hours_of(self, alert: Alert) -> WorkingTime:
        name = self._clock_names.get(alert.clock_hash) if alert.clock_hash else None
        return self._clocks[name] if name else self._working_time

    def waited(self, alert: Alert) -> timedelta | None:
        return self.hours_of(alert).between(alert.round_at, self._now) if alert.round_at else None

    def lateness(self, alert: Alert) -> timedelta | None:
        if alert.late_from is None or alert.late_from > self._now:
            return None
        clock = self._clocks[self._clock_names.get(alert.clock_hash, "")]
        return clock.between(alert.late_from, self._now)

    def due(self, alert: Alert) -> Sent | None:
        """Returns the steps that the alert is to send now. A ticket's snooze holds them all."""
        due = self.ladder.due(alert, self.waited(alert), self.lateness(alert))
        ticket = alert.ticket or alert.subject
        return due if due and ticket not in self._snoozed and self.is_on_duty(alert) else None

    def every_due(self) -> Iterator[tuple[Alert, Sent]]:
        state, ladder = self._context.state, self.ladder
        found = alerts.late_with_steps_left(state, ladder.late[-1]) if ladder.late else []
        if ladder.after:
            by = self._now - timedelta(seconds=steps.soonest(ladder.after[0]))
            found += alerts.waiting_since(state, by)
        for alert in {each.key: each for each in found}.values():
            if due := self.due(alert):
                yield alert, due

    def named(self, alert: Alert, sent: Sent) -> list[str]:
        """Returns whom the steps name that lie between those the alert has sent and these."""
        after = range(self.ladder.after_sent(alert) + 1, (sent.after or 0) + 1)
        late = range(steps.late_sent(alert) + 1, 0 if sent.late is None else sent.late + 1)
        named: list[str] = []
        for step in self._job.escalate:
            if _seconds(step.after or step.late or timedelta()) in (after if step.after else late):
                named += step.to
        return list(dict.fromkeys(named))

    def note(self, alert: Alert, marker: Marker) -> Alert:
        """Returns the alert once the ping or the escalation with that marker is in Slack."""
        return self.ladder.note_message(self._job.id, alert, marker.key, marker.fingerprints)

    def note_first_steps(self) -> None:
        """Records the steps on a new state, which cannot tell whether any of them is new."""
        record = self._context.record()
        if record.steps is None and record.read_at is None:
            job_records.note(self._context.state, steps=asdict(self.ladder))

    def take_up_changes(self) -> None:
        """Lets the posted alerts that are already past a newly added step skip it."""
        state, record, ladder = self._context.state, self._context.record(), self.ladder
        if record.steps == asdict(ladder):
            return
        # An older release had one step, and did not record how late a ticket was.
        known = Ladder(**record.steps or {"after": ladder.after[:1], "late": []})
        with state.transaction():
            followed = alerts.followed(state, followed_from(self._context))
            pairs = ((e, self._without_new_steps(e, known)) for e in followed if e.round_at)
            alerts.save(state, [after for before, after in pairs if after != before])
            is_unread = followed and not any(each.ticket for each in followed)
            noted = replace(ladder, late=known.late) if is_unread else ladder
            job_records.note(state, steps=asdict(noted))

    def with_added_steps(self, alert: Alert) -> Alert:
        """Returns an alert that was found in Slack. If it had no `after` step left, today's further
        ones are new, and it skips those that it is past.
        """
        ladder, sent = self.ladder, self.ladder.after_sent(alert)
        if alert.may_escalate or life.is_over(alert) or sent >= max(ladder.after, default=0):
            return alert
        known = replace(ladder, after=[each for each in ladder.after if each <= sent])
        return self._without_new_steps(alert, known)

    def _without_new_steps(self, alert: Alert, known: Ladder) -> Alert:
        ladder, waited, late = self.ladder, self.waited(alert), self.lateness(alert)
        kept = Ladder([*{*ladder.after} & {*known.after}], [*{*ladder.late} & {*known.late}])
        owed = kept.due(alert, waited, late)
        sent = known.after_sent(alert)
        skipping = replace(alert, after_sent=sent, may_escalate=sent < max(ladder.after, default=0))
        as_if_free = replace(skipping, paused=False, missing_since=None)
        if passed := ladder.due(as_if_free, waited, late):
            # A known step that is due and unsent must not be skipped with it.
            passed = passed._replace(after=None) if owed and owed.after else passed
            passed = passed._replace(late=None) if owed and owed.late is not None else passed
            skipping = ladder.note(skipping, passed, was_pinged=False)
        is_revived = skipping.may_escalate and not alert.may_escalate
        return life.show_again(skipping) if is_revived and alert.status == Status.OPEN else skipping

    @computed_once
    def _working_time(self) -> WorkingTime:
        return self._job.working_time()

    @computed_once
    def _clocks(self) -> Clocks:
        return Clocks((self._job.tickets_job or self._job).business_time)

    @computed_once
    def _clock_names(self) -> dict[str, str]:
        return {keys.clock_hash(e): e for e in (ROUND_THE_CLOCK, *self._job.around.calendars)}

    @computed_once
    def _snoozed(self) -> set[str]:
        if (job := self._job.tickets_job) is None:
            return set()
        today = job.local_date(self._now)
        found = snoozes.by_key(self._context.state.of(job.id), today)
        return {key for key, snooze in found.items() if snooze.holds_on(today)}
