"""Reads are tried again, with a wait that doubles."""

from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from jobs import shutdown
from jobs.errors import Throttled, Transient

Result = TypeVar("Result")
ATTEMPTS = 4
ATTEMPTS_WHEN_THROTTLED = 8


def with_retries(read: Callable[[], Result], first_wait: timedelta) -> Result:
    return Retrying(
        retry=retry_if_exception_type(Transient),
        wait=wait_exponential(multiplier=first_wait.total_seconds()),
        stop=_has_tried_enough,
        sleep=shutdown.sleep,
        reraise=True,
    )(read)


def _has_tried_enough(call: RetryCallState) -> bool:
    throttled = call.outcome is not None and isinstance(call.outcome.exception(), Throttled)
    return call.attempt_number >= (ATTEMPTS_WHEN_THROTTLED if throttled else ATTEMPTS)
