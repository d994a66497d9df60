"""The process-wide request to stop. Every long wait goes through here, so that it can be cut."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

requested = threading.Event()
_unfinished: set[object] = set()


class Stopped(RuntimeError):
    pass


def sleep(seconds: float) -> None:
    if requested.wait(max(seconds, 0)):
        raise Stopped


def check() -> None:
    sleep(0)


@contextmanager
def finishing() -> Iterator[None]:
    """Marks work that a stopping process waits for."""
    work = object()
    _unfinished.add(work)
    try:
        check()
        yield
    finally:
        _unfinished.remove(work)


def wait_until_finished(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while _unfinished and time.monotonic() < deadline:
        time.sleep(0.05)
