"""What became of each case alert: taken, answered or still open."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from storage.state import ANY_OF, State

# Nobody took it, and the view shows no answer.
_IS_OPEN = (
    "NOT answered AND NOT EXISTS (SELECT 1 FROM takes WHERE job = alerts.job AND key = alerts.key)"
)
# One that was ended without a post has no thread to be escalated in.
_TO_ESCALATE = f"""alerts INDEXED BY alerts_to_escalate WHERE job = ? AND may_escalate
    AND {_IS_OPEN} AND NOT EXISTS (SELECT 1 FROM outbox
        WHERE job = alerts.job AND key = alerts.key AND +state = 'sent' AND ts IS NULL)"""


@dataclass(frozen=True, slots=True)
class Alert:
    key: str
    case_number: str
    header: str
    owner: str
    handle: str | None  # the owner in Slack, where matched
    cover: str | None
    led_at: datetime
    activity_at: datetime  # of the newest activity that wants an answer
    may_escalate: bool
    answered: bool = False


@dataclass(frozen=True)
class Take:
    user: str
    at: datetime


def add(state: State, job: str, alerts: Iterable[Alert]) -> None:
    state.save("alerts", Alert, alerts, keep_existing=True, job=job)


def get(state: State, job: str, key: str) -> Alert | None:
    return state.first(Alert, "alerts WHERE job = ? AND key = ?", job, key)


def every(state: State, job: str) -> list[Alert]:
    return state.select(Alert, "alerts WHERE job = ? ORDER BY activity_at", job)


def still_open(state: State, job: str, since: datetime) -> list[Alert]:
    """Oldest first."""
    source = f"alerts WHERE job = ? AND activity_at >= ? AND {_IS_OPEN} ORDER BY activity_at"
    return state.select(Alert, source, job, since)


def to_escalate(state: State, job: str) -> list[Alert]:
    """However old, since working time can pass slowly."""
    return state.select(Alert, f"{_TO_ESCALATE} ORDER BY activity_at", job)


def oldest_to_escalate(state: State, job: str) -> datetime | None:
    """The time of the activity that led that alert."""
    at: datetime | None = state.value(
        f"SELECT led_at FROM {_TO_ESCALATE} ORDER BY led_at LIMIT 1", (job,)
    )
    return at


def mark_answered(state: State, job: str, keys: Iterable[str]) -> None:
    sql = f"UPDATE alerts SET answered = 1 WHERE job = ? AND key IN {ANY_OF}"
    state.execute(sql, (job, list(keys)))


def mark_escalated(state: State, job: str, key: str) -> None:
    state.execute("UPDATE alerts SET may_escalate = 0 WHERE job = ? AND key = ?", (job, key))


def escalate_none(state: State, job: str) -> None:
    sql = "UPDATE alerts INDEXED BY alerts_to_escalate SET may_escalate = 0"
    state.execute(f"{sql} WHERE job = ? AND may_escalate AND NOT answered", (job,))


def take(state: State, job: str, key: str, wanted: Take) -> Take:
    """The first to take an alert keeps it. Return whoever that is."""
    state.save("takes", Take, [wanted], keep_existing=True, job=job, key=key)
    return taker(state, job, key) or wanted


def taker(state: State, job: str, key: str) -> Take | None:
    return state.first(Take, "takes WHERE job = ? AND key = ?", job, key)
