"""Waits, retries and stopping. Every long wait goes through here, so that a signal can cut it."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import cached_property  # noqa: TID251
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from jobs.runtime.errors import Throttled, Transient

stop_requested = threading.Event()
_unfinished: set[object] = set()
_this_thread = threading.local()


class Stopped(RuntimeError):
    pass


def sleep(seconds: float) -> None:
    """Wait, and raise Stopped if the process is stopping, unless the work is `uninterrupted`."""
    if getattr(_this_thread, "is_uninterrupted", False):
        time.sleep(max(seconds, 0))
    elif stop_requested.wait(max(seconds, 0)):
        raise Stopped


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let this thread go on while the process stops, as an answer must: nobody gives it later."""
    _this_thread.is_uninterrupted = True
    try:
        yield
    finally:
        _this_thread.is_uninterrupted = False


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


def wait_until(is_so: Callable[[], bool], seconds: float) -> None:
    """Wait that long at most, even while the process is stopping."""
    deadline = time.monotonic() + seconds
    while not is_so() and time.monotonic() < deadline:
        time.sleep(0.02)


Result = TypeVar("Result")
ATTEMPTS = 4
ATTEMPTS_WHEN_THROTTLED = 8


def with_retries(read: Callable[[], Result], first_wait: timedelta) -> Result:
    """Call `read` until it raises no Transient, a few times at most, with waits that double."""
    return Retrying(
        retry=retry_if_exception_type(Transient),
        wait=wait_exponential(multiplier=first_wait.total_seconds()),
        stop=_has_tried_enough,
        sleep=sleep,
        reraise=True,
    )(read)


def _has_tried_enough(call: RetryCallState) -> bool:
    throttled = call.outcome is not None and isinstance(call.outcome.exception(), Throttled)
    return call.attempt_number >= (ATTEMPTS_WHEN_THROTTLED if throttled else ATTEMPTS)


class computed_once(cached_property[Result]):
    """A cached property that makes no thread wait for another.

    On Python 3.11 all instances share the usual one's lock, so one job's slow read held up all.
    """

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()


# Hosts follow SIGTERM with SIGKILL after 30 seconds.
FOR_A_POST_SECONDS = 20
FOR_THE_RECORD_SECONDS = 3


@contextmanager
def stopping_on_signals(exit_code: int) -> Iterator[None]:
    """On SIGTERM or Ctrl-C, let the work that is `finishing` end, and then leave in time."""

    def stop() -> None:
        stop_requested.set()
        wait_until(lambda: not _unfinished, FOR_A_POST_SECONDS)
        time.sleep(FOR_THE_RECORD_SECONDS)
        os._exit(exit_code)  # a query in flight cannot be interrupted, and changes nothing

    def on_signal(*_: object) -> None:
        # On a thread, because the interrupted code may hold the event's own lock.
        threading.Thread(target=stop, daemon=True).start()

    previous = {each: signal.signal(each, on_signal) for each in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)
