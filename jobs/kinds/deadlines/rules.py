"""Which stage a ticket has reached, and what that calls for. Pure functions of a judged backlog."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from jobs.kinds.deadlines.settings import Threshold
from jobs.sla.rules import UNJUDGED
from jobs.sla.stages import TicketClocks
from jobs.sla.timing import Basis, Verdict
from storage.backlog import JudgedTicket

# A warning's stage is the count of those passed. Messages in Slack record both.
BREACH = 100


class Standing(Enum):
    UNKNOWN = auto()  # it cannot be judged
    COMPLETED = auto()  # Jira's SLA has stopped
    PAUSED = auto()
    CLEAR = auto()  # no stage applies
    TOO_OLD = auto()  # its stage is left to the digest
    ALERTING = auto()


@dataclass(frozen=True, slots=True)
class Deadline:
    ticket: JudgedTicket
    standing: Standing
    stage: int = 0
    reached_at: datetime | None = None  # when it reached that stage

    @property
    def is_breached(self) -> bool:
        return self.stage == BREACH


@dataclass(frozen=True)
class Stages:
    """The stages of a backlog that was read at `now`."""

    warn: Sequence[Threshold]
    clocks: TicketClocks
    now: datetime
    ignore_before: datetime

    def deadline(self, ticket: JudgedTicket) -> Deadline:
        if ticket.verdict in UNJUDGED:
            return Deadline(ticket, Standing.UNKNOWN)
        if ticket.basis in (Basis.JIRA_SLA_MET, Basis.JIRA_SLA_MISSED):
            return Deadline(ticket, Standing.COMPLETED)
        stage, reached_at = self._last_passed(ticket)
        if ticket.paused:
            standing = Standing.PAUSED
        elif reached_at is None:
            standing = Standing.CLEAR
        else:
            standing = Standing.TOO_OLD if reached_at < self.ignore_before else Standing.ALERTING
        return Deadline(ticket, standing, stage, reached_at)

    def warnings(self, ticket: JudgedTicket) -> list[tuple[datetime, Threshold]]:
        """In order. One that a lasting pause keeps from coming is left out."""
        times = ((self._time_of(ticket, each), each) for each in self.warn)
        return sorted(((at, each) for at, each in times if at), key=lambda pair: pair[0])

    def first_stage_at(self, deadline: Deadline) -> datetime:
        """No alert on it is older than this, unless its due time has moved."""
        warnings = self.warnings(deadline.ticket)
        return warnings[0][0] if warnings else deadline.reached_at or self.now

    def _last_passed(self, ticket: JudgedTicket) -> tuple[int, datetime | None]:
        # Not by the verdict: the digest lists a target in days only from the next business day.
        if ticket.due_at and self.now > ticket.due_at:
            return BREACH, ticket.due_at
        if ticket.verdict == Verdict.OVERDUE:  # by Jira's word, which came without a time
            return BREACH, self.clocks.at_left(ticket, timedelta()) or self.now
        passed = [at for at, _ in self.warnings(ticket) if at <= self.now]
        return len(passed), max(passed, default=None)

    def _time_of(self, ticket: JudgedTicket, threshold: Threshold) -> datetime | None:
        if threshold.share is None:
            return self.clocks.at_left(ticket, threshold.left)
        return self.clocks.at_share(ticket, threshold.share)
