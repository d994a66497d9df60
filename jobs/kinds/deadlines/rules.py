"""Which stage each timer of a ticket has reached, and whether that is news. Pure functions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from jobs.alerts.keys import subject_hash
from jobs.alerts.life import BREACH
from jobs.kinds.deadlines.settings import Threshold, parse_threshold
from jobs.sla.stages import StageTimes
from storage.alerts import Alert
from storage.tickets import RESOLUTION, UNJUDGED, Basis, Ticket, Timing, Verdict

# After the due time that a breached alert remembers: it has since been seen to be not yet due.
_EASED = "+"


class Standing(Enum):
    UNKNOWN = auto()  # it cannot be judged
    COMPLETED = auto()  # the timer, or Jira's SLA, has stopped
    PAUSED = auto()
    CLEAR = auto()  # no stage applies
    TOO_OLD = auto()  # its stage is left to the digest
    ALERTING = auto()


@dataclass(frozen=True, slots=True)
class Deadline:
    """One cycle of one timer of a ticket."""

    ticket: Ticket
    timing: Timing
    standing: Standing
    stage: int = 0
    reached_at: datetime | None = None  # when it reached that stage
    warning: str = ""  # the value of the last that it has passed

    @property
    def is_breached(self) -> bool:
        return self.stage == BREACH

    @property
    def about(self) -> str:
        """The hash by which its alerts go."""
        return subject_hash(self.ticket.first_key + self._cycle)

    @property
    def id(self) -> str:
        """What tells it from others even under another key. Empty where the source has no IDs."""
        return self.ticket.id and self.ticket.identity + self._cycle

    @property
    def _cycle(self) -> str:
        start = self.timing.start
        return _cycle(self.timing.timer, None if start == self.ticket.created_at else start)


def abouts_of(key: str, timers: Iterable[str]) -> list[str]:
    """Returns the hashes of a ticket's deadlines, but for cycles that start after its creation."""
    return [subject_hash(key + _cycle(timer, None)) for timer in (RESOLUTION, *timers)]


def _cycle(timer: str, start: datetime | None) -> str:
    """Returns what follows the ticket's key in a hash. Slack holds those, so never change it."""
    return "" if timer == RESOLUTION else f"\n{timer}\n{int(start.timestamp()) if start else ''}"


class Progress(NamedTuple):
    """What an alert is to remember of its stages."""

    stage: int
    warning: str  # the last one sent or, once it is breached, the due time that it missed
    is_news: bool = False


@dataclass(frozen=True)
class Stages:
    """The stages of a backlog that was read at `times.read_at`."""

    warn: Sequence[Threshold]
    times: StageTimes
    ignore_before: datetime

    def deadlines(self, tickets: Iterable[Ticket]) -> Iterator[Deadline]:
        timings = ((ticket, each) for ticket in tickets for each in ticket.timings)
        return (self.deadline(ticket, each) for ticket, each in timings)

    def deadline(self, ticket: Ticket, timing: Timing) -> Deadline:
        if timing.stop or timing.basis in (Basis.JIRA_SLA_MET, Basis.JIRA_SLA_MISSED):
            return Deadline(ticket, timing, Standing.COMPLETED)
        if timing.verdict in UNJUDGED:
            return Deadline(ticket, timing, Standing.UNKNOWN)
        stage, reached_at, warning = self._last_passed(timing)
        if timing.paused:
            standing = Standing.PAUSED
        elif reached_at is None:
            standing = Standing.CLEAR
        else:
            standing = Standing.TOO_OLD if reached_at < self.ignore_before else Standing.ALERTING
        return Deadline(ticket, timing, standing, stage, reached_at, warning)

    def warnings(self, timing: Timing) -> list[tuple[datetime, Threshold]]:
        """Returns each warning with its time, in order, but for any that a pause keeps away."""
        times = ((self._time_of(timing, each), each) for each in self.warn)
        return sorted(((at, each) for at, each in times if at), key=lambda pair: pair[0])

    def first_stage_at(self, deadline: Deadline) -> datetime:
        """Returns the earliest time at which it can have alerted, unless its due time has moved."""
        warnings = self.warnings(deadline.timing)
        return warnings[0][0] if warnings else deadline.reached_at or self.times.read_at

    def progress(
        self, deadline: Deadline, alert: Alert | None, last_read: datetime | None
    ) -> Progress:
        """Compare the deadline with what its alert has told. `last_read` is the read before."""
        due = deadline.timing.due_at
        missed = f"{due.timestamp():.0f}" if due else "0"
        reached = Progress(
            deadline.stage, missed if deadline.is_breached else deadline.warning, True
        )
        if alert is None or (deadline.is_breached and alert.stage != BREACH):
            return reached
        if alert.stage == BREACH:
            told = alert.warning.removesuffix(_EASED)
            if not deadline.is_breached:
                return Progress(BREACH, told + _EASED)
            was_ahead = alert.warning != told or bool(due and last_read and due >= last_read)
            return reached._replace(is_news=was_ahead and int(missed) > int(told or 0))
        last = self._last_sent(deadline.timing, alert)
        sent_at = self._time_of(deadline.timing, last) if last else None
        if deadline.reached_at and (sent_at is None or deadline.reached_at > sent_at):
            return reached._replace(stage=max(deadline.stage, alert.stage))
        return Progress(alert.stage, last.value if last else "")

    def _last_sent(self, timing: Timing, alert: Alert) -> Threshold | None:
        if alert.warning:
            return parse_threshold(alert.warning)
        # An alert that has only a count of warnings is taken to have sent the first of today's.
        sent = self.warnings(timing)[: alert.stage]
        return sent[-1][1] if sent else None

    def _last_passed(self, timing: Timing) -> tuple[int, datetime | None, str]:
        now = self.times.read_at
        # Not by the verdict: the digest lists a target in days only from the next business day.
        if timing.due_at and now > timing.due_at:
            return BREACH, timing.due_at, ""
        if timing.verdict is Verdict.OVERDUE:  # by Jira's word, which came without a time
            return BREACH, self.times.at_left(timing, timedelta()) or now, ""
        passed = [(at, each.value) for at, each in self.warnings(timing) if at <= now]
        return (len(passed), *passed[-1]) if passed else (0, None, "")

    def _time_of(self, timing: Timing, threshold: Threshold) -> datetime | None:
        if threshold.share is None:
            return self.times.at_left(timing, threshold.left)
        return self.times.at_share(timing, threshold.share)
