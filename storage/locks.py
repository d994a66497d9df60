"""File locks beside the state. The OS frees one when its process dies."""

import fcntl
import os
from pathlib import Path
from typing import Self

from storage.state import explaining_errors


def lock_folder(state_path: Path) -> Path:
    folder = Path(f"{state_path.resolve()}.locks")
    folder.mkdir(0o700, exist_ok=True)
    return folder


class Lock:
    """Excludes other threads as well as other processes. Leaving the `with` block frees it."""

    def __init__(self, state_path: Path, name: str) -> None:
        self._state_path = state_path
        self._name = name

    def __enter__(self) -> Self:
        with explaining_errors(self._state_path):
            path = lock_folder(self._state_path) / self._name
            self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def wait(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def take(self) -> bool:
        return self._try(fcntl.LOCK_EX)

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
    """Held by the one run that may read and judge. Other work gives way to its holder."""
    return Lock(state_path, f"{job}.run")


def work_lock(state_path: Path, job: str) -> Lock:
    """Held by whoever is posting for the job, or changing what it will post."""
    return Lock(state_path, f"{job}.work")
