"""Starts work on threads when it is due, whatever is done to the host's clock meanwhile.

Intervals are measured on the monotonic clock. The time of day is read anew at each tick and never
slept towards, so a schedule follows a clock that is set back or forward.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from jobs.runtime import waiting
from jobs.runtime.times import wall_clock

Work = Callable[[], None]
TICK_SECONDS = 0.25
SILENT_AT_MOST_SECONDS = 60
# Runs that overlap are started all the same, so that the run lock turns them away in the log.
OVERLAPPING_RUNS = 3


@dataclass
class _Interval:
    seconds: float
    due: float = field(default_factory=time.monotonic)

    def is_due(self) -> bool:
        if (now := time.monotonic()) < self.due:
            return False
        self.due = now + self.seconds
        return True


class _Schedule:
    def __init__(self, next_after: Callable[[datetime], datetime | None]) -> None:
        self._next_after = next_after
        self._asked_at = wall_clock()
        self._due = next_after(self._asked_at)

    def is_due(self) -> bool:
        """True once, however many of its times have gone by."""
        now = wall_clock()
        is_due = self._due is not None and now >= self._due
        if is_due or now < self._asked_at:
            self._due = self._next_after(now)
        self._asked_at = now
        return is_due


@dataclass
class _Task:
    when: _Interval | _Schedule
    work: Work
    at_once: int
    running: list[Future[None]] = field(default_factory=list)


class Ticker:
    """Add the tasks before `start`. Work must deal with its own errors."""

    def __init__(self, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads)
        self._tasks: list[_Task] = []
        self._ticked_at = time.monotonic()

    def every(self, seconds: float, work: Work) -> None:
        """At the start and then at that interval, but never while its last turn is unfinished."""
        self._tasks.append(_Task(_Interval(seconds), work, 1))

    def on_schedule(self, next_after: Callable[[datetime], datetime | None], work: Work) -> None:
        self._tasks.append(_Task(_Schedule(next_after), work, OVERLAPPING_RUNS))

    def at_once(self, work: Work) -> None:
        self._submit(work)

    def start(self) -> None:
        threading.Thread(target=self._tick_until_stopped, daemon=True).start()

    def stop(self) -> None:
        """Waits for the work that has begun."""
        self._threads.shutdown(cancel_futures=True)

    def is_alive(self) -> bool:
        return time.monotonic() - self._ticked_at < SILENT_AT_MOST_SECONDS

    def _tick_until_stopped(self) -> None:
        with suppress(waiting.Stopped):
            while True:
                for task in self._tasks:
                    if task.when.is_due():
                        task.running = [each for each in task.running if not each.done()]
                        if len(task.running) < task.at_once:
                            task.running += self._submit(task.work)
                self._ticked_at = time.monotonic()
                waiting.sleep(TICK_SECONDS)

    def _submit(self, work: Work) -> list[Future[None]]:
        try:
            return [self._threads.submit(work)]
        except RuntimeError:
            if waiting.stop_requested.is_set():
                return []
            raise
