"""Locks, notices and dates: small files beside the state, which work even when it does not."""

import fcntl
import os
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

from storage.state import StateError, explaining_errors

# Whoever asks whether a lock is taken holds it for an instant.
PATIENCE_SECONDS = 0.25


def _beside(state_path: Path, name: str) -> Path:
    return Path(f"{state_path.resolve()}.locks") / name


def _open(path: Path) -> int:
    path.parent.mkdir(0o700, exist_ok=True)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


class Lock:
    """A lock on a file, which excludes other threads as well as other processes.

    Leaving the `with` block frees it, and so does the death of its process.
    """

    def __init__(self, state_path: Path, name: str) -> None:
        self._state_path = state_path
        self._name = name

    def __enter__(self) -> Self:
        with explaining_errors(self._state_path):
            self._file = _open(_beside(self._state_path, self._name))
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def wait(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def take(self, patience: float = 0) -> bool:
        """Take it if it is free, or comes free within so many seconds."""
        deadline = time.monotonic() + patience
        while not (is_ours := self._try(fcntl.LOCK_EX)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return is_ours

    def release(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)

    def is_taken(self) -> bool:
        # Shared, so that two who ask at once do not take each other for the holder.
        with self:
            return not self._try(fcntl.LOCK_SH)

    def _try(self, mode: int) -> bool:
        try:
            fcntl.flock(self._file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def run_lock(state_path: Path, job: str) -> Lock:
    """The lock of the one run that may read and judge. Other work gives way to its holder."""
    return Lock(state_path, f"{job}.run")


def read_lock(state_path: Path, job: str) -> Lock:
    """The lock that a run holds in place of the work lock while it waits for its source."""
    return Lock(state_path, f"{job}.read")


def work_lock(state_path: Path, job: str) -> Lock:
    """The lock of whoever is posting for the job, or changing what it will post."""
    return Lock(state_path, f"{job}.work")


def wants_to_work(state_path: Path, job: str) -> bool:
    """Whether a run has the work lock or is waiting for it. One that is reading does neither."""
    return run_lock(state_path, job).is_taken() and not read_lock(state_path, job).is_taken()


def is_working(state_path: Path, job: str) -> bool:
    """Whether a live process is running the job, or posting for it."""
    # In this order, since a run takes the work lock before it gives up the run lock.
    return run_lock(state_path, job).is_taken() or work_lock(state_path, job).is_taken()


class Notice:
    """A sentence for other processes, which stands until it is withdrawn or its author dies."""

    def __init__(self, state_path: Path, name: str) -> None:
        self._path = _beside(state_path, name)
        self._lock = partial(Lock, state_path, name)
        self._held = ExitStack()

    def post(self, text: str) -> None:
        """Replace the sentence. That does nothing where the disk will not have it."""
        self.withdraw()
        with suppress(StateError, OSError):
            if self._held.enter_context(self._lock()).take(PATIENCE_SECONDS):
                self._path.write_text(text)

    def withdraw(self) -> None:
        self._held.close()

    def read(self) -> str | None:
        # A reader creates no file: under another user, the author could not open it.
        with suppress(StateError, OSError):
            if self._path.exists() and self._lock().is_taken():
                return self._path.read_text() or None
        return None


def socket_notice(state_path: Path) -> Notice:
    """The notice that `serve` posts while it has no socket to Slack."""
    return Notice(state_path, "socket")


def settings_notice(state_path: Path) -> Notice:
    """The notice that `serve` posts while it cannot use the settings as the file has them."""
    return Notice(state_path, "settings")


class DatedFile:
    """A time, kept as the date of an empty file, for which even a full disk tends to have room.

    Where the file cannot be written, this process remembers the time instead. Nothing raises.
    """

    _unwritten: ClassVar[dict[Path, datetime | None]] = {}

    def __init__(self, state_path: Path, name: str) -> None:
        self._path = _beside(state_path, name)

    def read(self) -> datetime | None:
        if self._path in self._unwritten:
            return self._unwritten.get(self._path)
        try:
            return datetime.fromtimestamp(self._path.stat().st_mtime, UTC)
        except OSError:
            return None

    def write(self, at: datetime | None) -> None:
        try:
            if at is None:
                self._path.unlink(missing_ok=True)
            else:
                os.close(_open(self._path))
                os.utime(self._path, (at.timestamp(), at.timestamp()))
            self._unwritten.pop(self._path, None)
        except OSError:
            self._unwritten[self._path] = at
