"""When a judged ticket used a share of its time, or had so much of it left."""

import json
from datetime import datetime, timedelta

from jobs.calendar.clock import NO_TIME, Pause, Stopwatch, WorkingTime
from jobs.sla.timing import Basis
from storage.backlog import JudgedTicket


class TicketClocks:
    """The clocks of a backlog that was read at `read_at`. Make one for all its tickets.

    The instants may lie before or after the read. None means that the ticket has no due time to
    count towards, or that a pause which still lasts came first.
    """

    def __init__(self, business: WorkingTime, read_at: datetime) -> None:
        self._business = business
        self._real_time = WorkingTime(None, self._business.calendar)
        self._read_at = read_at

    def stopwatch(self, ticket: JudgedTicket) -> Stopwatch:
        clock = self._real_time if ticket.round_the_clock else self._business
        pauses = [
            Pause(datetime.fromisoformat(start), datetime.fromisoformat(end) if end else None, why)
            for start, end, why in json.loads(ticket.pauses)
        ]
        return Stopwatch(clock, ticket.created_at or clock.opening(ticket.created_on), pauses)

    def at_share(self, ticket: JudgedTicket, share: float) -> datetime | None:
        """When it has used that share, from 0 to 1, of its time."""
        if ticket.allowed_seconds is None:
            return None
        return self._at_used(ticket, timedelta(seconds=ticket.allowed_seconds) * share)

    def at_left(self, ticket: JudgedTicket, left: timedelta) -> datetime | None:
        """When it has that much working time left. Its creation, if it never had more."""
        if ticket.allowed_seconds is None:
            return None
        return self._at_used(ticket, max(timedelta(seconds=ticket.allowed_seconds) - left, NO_TIME))

    def _at_used(self, ticket: JudgedTicket, used: timedelta) -> datetime | None:
        watch = self.stopwatch(ticket)
        if ticket.basis == Basis.JIRA_SLA:
            moment = self._by_jiras_sums(ticket, watch, used)
        else:
            moment = watch.reaches(used)
        return min(moment, ticket.due_at) if moment and ticket.due_at else moment

    def _by_jiras_sums(
        self, ticket: JudgedTicket, watch: Stopwatch, used: timedelta
    ) -> datetime | None:
        """Jira's sums say whether it has come. Its calendar is not known, so ours says when."""
        if ticket.used_seconds is None:
            return None
        to_go = used - timedelta(seconds=ticket.used_seconds)
        if ticket.paused and to_go > NO_TIME:
            return None
        return max(watch.clock.after(self._read_at, to_go), watch.start)
