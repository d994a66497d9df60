"""Judges each timer of a ticket. Pure functions of the ticket, the SLA table and `now`."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

from jobs.calendar.clock import Stopwatch
from jobs.runtime.times import start_of
from jobs.runtime.values import fold
from jobs.sla.stages import Clocks
from jobs.sla.table import SlaTable, Terms
from jobs.sla.targets import ROUND_THE_CLOCK, Target, Timer
from jobs.sla.timing import by_own_due, by_target
from storage.tickets import (
    BY_TARGET,
    UNJUDGED,
    Basis,
    DateValue,
    Origin,
    Pause,
    Ticket,
    Timing,
    Verdict,
)

# A ticket may be created or answered while the source is read.
WHILE_READING = timedelta(minutes=15)
# A source stamps a resolution and the change of status that goes with it a moment apart.
_ONE_STEP = timedelta(seconds=5)
# A backlog has far fewer dates and origins than tickets, which so share them.
_shared_date = lru_cache(maxsize=4096)(lambda day: day)
_shared_origin = lru_cache(maxsize=4096)(Origin)


class _Unknown(Exception):
    """A timer cannot be judged. Its text says why."""


@dataclass(frozen=True)
class Policy:
    """A job's timers, with the table and the clocks that they go by."""

    timers: Mapping[str, Timer]  # the job's own first
    table: SlaTable
    clocks: Clocks

    def judge(self, ticket: Ticket, now: datetime) -> Ticket:
        """Give the ticket its timings, and return it. Closing a ticket stops each of its timers."""
        ticket.created_on = _shared_date(self.clocks.own.date_of(ticket.created_at))
        timings = (self._timing(ticket, name, timer, now) for name, timer in self.timers.items())
        ticket.timings = tuple(filter(None, timings))
        urgencies = [each.urgency for each in ticket.timings]
        ticket.pressing = urgencies.index(min(urgencies))
        return ticket

    def can_pause(self, ticket: Ticket) -> bool:
        """Whether the ticket's history has any bearing on a due time."""
        return any(t.pause_on and t.due not in ticket.dates for t in self.timers.values())

    def is_on_time_in_any_case(self, ticket: Ticket, now: datetime) -> bool:
        """Whether it is on time even with no pause. One that is over only makes it due later."""
        is_paused = any(fold(ticket.status) in timer.pausing for timer in self.timers.values())
        timings = (each for each in self.judge(ticket, now).timings if each.origin.history_skipped)
        return not is_paused and all(e.verdict is Verdict.ON_TIME for e in timings)

    def _timing(self, ticket: Ticket, name: str, timer: Timer, now: datetime) -> Timing | None:
        """None where the timer has not started."""
        terms, start, stop = self.table.terms(ticket, name), None, None
        try:
            start = self._moment(ticket, timer.start) if timer.start else ticket.created_at
            closed_at = ticket.resolved_at if ticket.is_closed else None
            if start is None or (timer.start and start > (closed_at or now)):
                return None
            stop = self._stop(ticket, timer, start, now) or closed_at
            if stop and stop < start - _ONE_STEP:
                raise _Unknown("it was resolved before it was created")
            stop = stop and min(stop, closed_at or stop)
            timing = self._by_terms(
                ticket, timer, terms, start, stop or now, has_stopped=bool(stop)
            )
        except _Unknown as unknown:
            timing = Timing(Verdict.NOT_JUDGED, problem=str(unknown))
        timing.start, timing.stop, timing.due_on = start, stop, _shared_date(timing.due_on)
        rows = (terms.target_row, terms.clock_row) if self.table.is_ordered else ("", "")
        could_pause = bool(timer.pause_on) and timing.basis in BY_TARGET
        timing.origin = _shared_origin(
            name, terms.clock, *rows, could_pause and ticket.history is None
        )
        if stop and timing.verdict not in UNJUDGED:
            timing.verdict = Verdict.MISSED if _was_late(timing, stop) else Verdict.MET
            timing.paused, timing.days_late = False, 0
        return timing

    def _by_terms(
        self,
        ticket: Ticket,
        timer: Timer,
        terms: Terms,
        start: datetime,
        until: datetime,
        *,
        has_stopped: bool,
    ) -> Timing:
        clock, history = self.clocks[terms.clock], ticket.history
        if due := _date_value(ticket, timer.due):
            return by_own_due(Stopwatch(clock, start), due, until)
        if ticket.problem:
            raise _Unknown(ticket.problem)
        if (target := terms.target if terms.target_row else timer.default_target) is None:
            return Timing(Verdict.NO_LEAD_TIME, problem=terms.problem)
        if terms.clock == ROUND_THE_CLOCK and target.lead_days is not None:
            target = Target(span=timedelta(days=target.lead_days))
        pauses = []
        if timer.pause_on and history:
            if history.problem:
                raise _Unknown(history.problem)
            pauses = _pauses(history.stays, timer.pausing, start, until)
        if has_stopped and pauses and (end := pauses[-1].end) and until - end <= _ONE_STEP:
            pauses[-1] = pauses[-1]._replace(end=None)  # it was resolved while paused
        basis = Basis.SLA_ROW if terms.target_row else Basis.DEFAULT
        return by_target(Stopwatch(clock, start, pauses), target, basis, until)

    def _moment(self, ticket: Ticket, name: str | None) -> datetime | None:
        if (value := _date_value(ticket, name)) is None:
            return None
        if value.sla:
            raise _Unknown(f"its {name} holds an SLA, and not a time")
        return start_of(value.day, self.clocks.own.zone) if value.day else value.at

    def _stop(
        self, ticket: Ticket, timer: Timer, start: datetime, now: datetime
    ) -> datetime | None:
        if (at := self._moment(ticket, timer.stop)) is None:
            return None
        day: date | None = ticket.dates[timer.stop or ""].day
        if day == self.clocks.own.date_of(start):
            at = start  # a date does not say that it came before
        return at if start <= at <= now + WHILE_READING else None


def _date_value(ticket: Ticket, name: str | None) -> DateValue | None:
    if (value := ticket.dates.get(name) if name else None) and value.problem:
        raise _Unknown(value.problem)
    return value


def _pauses(
    stays: Iterable[Pause], pausing: Set[str], start: datetime, until: datetime
) -> list[Pause]:
    """The pauses between those moments. A move between two pausing statuses ends none."""
    pauses: list[Pause] = []
    for began, ended, status in stays:
        if began <= until and fold(status) in pausing and (ended is None or ended > start):
            if pauses and pauses[-1].end == began:
                began, _, status = pauses.pop()
            pauses.append(
                Pause(max(began, start), ended if ended and ended <= until else None, status)
            )
    return [each for each in pauses if each.start != each.end]


def _was_late(timing: Timing, stop: datetime) -> bool:
    return (
        timing.verdict is Verdict.OVERDUE
        or timing.basis is Basis.JIRA_SLA_MISSED
        or (timing.due_at is not None and stop > timing.due_at)
    )
