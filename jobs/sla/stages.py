"""The clocks that timers run on, and when a timer used a share of its time or had so much left."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from jobs.calendar.clock import NO_TIME, Stopwatch, WorkingTime
from jobs.sla.targets import ROUND_THE_CLOCK
from storage.tickets import Basis, Timing


class Clocks:
    """Each clock by the name that a `Timing` gives it. For one thread only."""

    def __init__(self, business_time: Callable[[str], WorkingTime]) -> None:
        self.own = business_time("")
        self._business_time = business_time
        self._by_name = {"": self.own, ROUND_THE_CLOCK: WorkingTime(None, self.own.calendar)}

    def __getitem__(self, name: str) -> WorkingTime:
        if name not in self._by_name:
            try:
                self._by_name[name] = self._business_time(name)
            except ValueError:  # the calendar has left the settings since the tickets were read
                self._by_name[name] = self.own
        return self._by_name[name]


@dataclass(frozen=True)
class StageTimes:
    """The stages of timers that were read at `read_at`.

    The instants may lie before or after the read. None means that the timer has no due time to
    count towards, or that a pause which still lasts came first.
    """

    clocks: Clocks
    read_at: datetime

    def at_share(self, timing: Timing, share: float) -> datetime | None:
        """When it has used that share, from 0 to 1, of its time."""
        return None if timing.allowed is None else self._at_used(timing, timing.allowed * share)

    def at_left(self, timing: Timing, left: timedelta) -> datetime | None:
        """When it has that much working time left. Its start, if it never had more."""
        if timing.allowed is None:
            return None
        return self._at_used(timing, max(timing.allowed - left, NO_TIME))

    def _at_used(self, timing: Timing, used: timedelta) -> datetime | None:
        watch = Stopwatch(self.clocks[timing.clock], timing.start or self.read_at, timing.pauses)
        if timing.basis == Basis.JIRA_SLA:
            moment = self._by_jiras_sums(timing, watch, used)
        else:
            moment = watch.reaches(used)
        return min(moment, timing.due_at) if moment and timing.due_at else moment

    def _by_jiras_sums(self, timing: Timing, watch: Stopwatch, used: timedelta) -> datetime | None:
        """Find the instant on our own calendar, since Jira gives its sums but not its calendar."""
        if timing.used is None or (timing.paused and used > timing.used):
            return None
        return max(watch.clock.after(self.read_at, used - timing.used), watch.start)
