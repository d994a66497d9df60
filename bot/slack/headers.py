"""What the headers of Slack's answers say: the time, the granted scopes, and how long to wait."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from slack_sdk.http_retry import HttpResponse, RetryState
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from jobs.runtime import waiting

RETRIES_ON_429 = 5
RECENT_SECONDS = 60


@dataclass(frozen=True)
class _Reading:
    date: datetime | None
    monotonic: float
    wall: float


class LatestHeaders:
    def __init__(self) -> None:
        self.scopes: frozenset[str] = frozenset()
        self._reading: _Reading | None = None

    def keep(self, headers: Mapping[str, Any]) -> None:
        if (scopes := _header(headers, "x-oauth-scopes")) is not None:
            self.scopes = frozenset(scopes.replace(",", " ").split())
        self._reading = _Reading(_date(headers), time.monotonic(), time.time())

    def is_recent(self) -> bool:
        if (last := self._reading) is None:
            return False
        # The monotonic clock stands still while a machine sleeps, so both must agree.
        ages = (time.monotonic() - last.monotonic, abs(time.time() - last.wall))
        return max(ages) < RECENT_SECONDS

    def present_time(self) -> datetime | None:
        """Return the last answer's date plus the time since, or None if it had no date."""
        if (last := self._reading) is None or last.date is None:
            return None
        return last.date + timedelta(seconds=time.monotonic() - last.monotonic)


class WaitOut429(RateLimitErrorRetryHandler):
    """The SDK's handler, with a wait that a stopping process can cut short."""

    def __init__(self, least_seconds: float) -> None:
        super().__init__(max_retry_count=RETRIES_ON_429)
        self._least_seconds = least_seconds
        self.this_thread = threading.local()

    def prepare_for_next_attempt(
        self, *, state: RetryState, response: HttpResponse | None = None, **_: Any
    ) -> None:
        asked = retry_after(response.headers if response else {})
        self.this_thread.waited = True
        waiting.sleep(max(1 if asked is None else asked, self._least_seconds))
        state.next_attempt_requested = True
        state.increment_current_attempt()


def retry_after(headers: Mapping[str, Any]) -> int | None:
    asked = _header(headers, "retry-after") or ""
    return int(asked) if asked.isdecimal() else None


def _header(headers: Mapping[str, Any], wanted: str) -> str | None:
    for name, value in headers.items():
        if name.lower() == wanted:
            return str(value[0] if isinstance(value, list) else value)
    return None


def _date(headers: Mapping[str, Any]) -> datetime | None:
    try:
        date = parsedate_to_datetime(_header(headers, "date") or "")
    except ValueError:
        return None
    return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
