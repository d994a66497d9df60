"""Which request a fault or a callback is due on."""

import threading
from dataclasses import dataclass


@dataclass
class _Entry:
    target: str
    action: object
    times: int | None
    after: int


class Schedule:
    def __init__(self, matches=str.__eq__):
        self.fired = 0
        self._matches = matches
        self._entries = []
        self._lock = threading.Lock()

    def add(self, target, action, times=1, after=0):
        with self._lock:
            self._entries.append(_Entry(target, action, times, after))

    def clear(self):
        with self._lock:
            self._entries.clear()

    def take(self, name):
        """Count one request and return its action, if any. Actions due together take turns."""
        due = None
        with self._lock:
            for entry in self._entries:
                if entry.times == 0 or not self._matches(name, entry.target):
                    continue
                if entry.after:
                    entry.after -= 1
                elif due is None:
                    due = entry.action
                    self.fired += 1
                    if entry.times is not None:
                        entry.times -= 1
        return due
