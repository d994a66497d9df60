"""Every message that a job posts, and how far it has got.

    queued -> sending -> sent
                      -> queued      certainly not posted
                      -> uncertain   perhaps posted: a search makes it sent or queued
    queued -> expired
    held -> queued                   once it is known where it belongs

Each step is one conditional UPDATE.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

from storage.state import ANY_OF, JobState

PENDING = "('queued', 'sending', 'uncertain')"


class Delivery(StrEnum):
    QUEUED = "queued"
    SENDING = "sending"
    UNCERTAIN = "uncertain"
    SENT = "sent"
    EXPIRED = "expired"
    HELD = "held"


class Priority(IntEnum):
    SCHEDULED = 0
    ESCALATION = 1
    REQUESTED = 2


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    marker: str
    body: dict[str, Any] | None  # dropped once it is sent, since it holds customers' words
    created_at: datetime
    channel: str | None = None
    parent_key: str | None = None
    priority: int = Priority.SCHEDULED.value
    expires_at: datetime | None = None
    oldest_at: datetime | None = None  # of the activities that it needs, should the state be lost
    state: str = Delivery.QUEUED
    plain: bool = False
    bot: str | None = None
    thread_ts: str | None = None
    claimed_at: datetime | None = None
    ended_at: datetime | None = None
    ts: str | None = None
    sent_at: datetime | None = None
    error: str | None = None
    destination: str | None = None  # a channel as the settings give it. None for the job's own
    recipient: str | None = None  # the member who must see it, and gets it if the job is direct
    alert: str | None = None  # the key of the alert that it follows up
    failed_runs: int = 0

    @property
    def is_pending(self) -> bool:
        return self.state not in (Delivery.SENT, Delivery.EXPIRED)

    @property
    def has_message(self) -> bool:
        """Whether Slack has it or is still to get it. One that was marked as sent has none."""
        return bool(self.ts) or self.is_pending

    @property
    def lane(self) -> str:
        """Names its destination and recipient, and so all messages that are addressed alike."""
        return f"{self.destination or ''} {self.recipient or ''}"


@dataclass(frozen=True)
class Excluded:
    """What is not to be posted just now."""

    keys: Collection[str] = ()
    lanes: Collection[str] = ()
    parents: Collection[str] = ()  # Slack refuses these, so their replies go without them


@dataclass(frozen=True)
class Claim:
    """Where to look for a post whose answer is lost."""

    channel: str
    bot: str
    thread_ts: str | None
    claimed_at: datetime


def add(state: JobState, entries: Iterable[Entry]) -> None:
    """Adds the entries. One whose key is already there is left out."""
    state.save("outbox", Entry, entries, keep_existing=True, job=state.job)


def get(state: JobState, key: str | None) -> Entry | None:
    return state.first(Entry, "outbox WHERE job = ? AND key = ?", state.job, key)


def covering(state: JobState, fingerprint: str) -> Entry | None:
    return state.first(Entry, "outbox WHERE job = ? AND instr(marker, ?)", state.job, fingerprint)


def with_keys(state: JobState, keys: Iterable[str]) -> dict[str, Entry]:
    found = state.select(Entry, f"outbox WHERE job = ? AND key IN {ANY_OF}", state.job, list(keys))
    return {entry.key: entry for entry in found}


def queued(state: JobState) -> list[Entry]:
    return state.select(Entry, "outbox WHERE job = ? AND state = 'queued' ORDER BY id", state.job)


def held(state: JobState) -> list[Entry]:
    return state.select(Entry, "outbox WHERE job = ? AND state = 'held' ORDER BY id", state.job)


def expiring(state: JobState, at: datetime) -> list[Entry]:
    return state.select(Entry, "outbox WHERE job = ? AND expires_at = ?", state.job, at)


def uncertain(state: JobState) -> list[Entry]:
    return state.select(
        Entry, "outbox WHERE job = ? AND state = 'uncertain' ORDER BY id", state.job
    )


def pending_keys(state: JobState, priorities: Iterable[Priority] = Priority) -> list[str]:
    sql = f"SELECT key FROM outbox WHERE job = ? AND state IN {PENDING} AND priority IN {ANY_OF}"
    return [key for (key,) in state.rows(sql, (state.job, list(priorities)))]


def count_pending(state: JobState) -> dict[str, int]:
    sql = f"SELECT state, count(*) FROM outbox WHERE job = ? AND state IN {PENDING} GROUP BY 1"
    return dict(state.rows(sql, (state.job,)))


def count_expired(state: JobState, since: datetime) -> int:
    sql = "SELECT count(*) FROM outbox WHERE job = ? AND state = 'expired' AND expires_at >= ?"
    return int(state.value(sql, (state.job, since)))


def pending_error(state: JobState) -> str | None:
    sql = f"SELECT error FROM outbox WHERE job = ? AND state IN {PENDING} AND error IS NOT NULL"
    error: str | None = state.value(f"{sql} LIMIT 1", (state.job,))
    return error


def last_posted(state: JobState) -> Entry | None:
    """Returns the job's newest post, leaving out those that someone asked for."""
    source = "outbox WHERE job = ? AND ts IS NOT NULL AND priority < ? ORDER BY ts DESC"
    return state.first(Entry, source, state.job, Priority.REQUESTED)


def last_found(state: JobState, channel: str, since: datetime) -> Entry | None:
    """Returns the newest scheduled post in that channel since then, if a search found it."""
    source = """outbox INDEXED BY outbox_by_age WHERE job = ? AND created_at >= ? AND channel = ?
        AND ts IS NOT NULL AND priority = ? ORDER BY ts DESC"""
    last = state.first(Entry, source, state.job, since, channel, Priority.SCHEDULED)
    return last if last and last.claimed_at is None else None


def following_up(state: JobState, alert: str) -> list[Entry]:
    return state.select(Entry, "outbox WHERE job = ? AND alert = ?", state.job, alert)


def pending_replies(state: JobState, parent_key: str) -> list[Entry]:
    source = f"outbox WHERE job = ? AND state IN {PENDING} AND parent_key = ?"
    return state.select(Entry, source, state.job, parent_key)


def next_ready(state: JobState, priority: Priority, excluded: Excluded) -> Entry | None:
    """Returns the oldest queued message whose parent is out and whose thread is certain."""
    source = f"""outbox AS next
        WHERE job = ? AND state = 'queued' AND priority = ? AND key NOT IN {ANY_OF}
        AND coalesce(destination, '') || ' ' || coalesce(recipient, '') NOT IN {ANY_OF}
        AND NOT EXISTS (SELECT 1 FROM outbox WHERE job = next.job AND key = next.parent_key
            AND +state IN {PENDING} AND NOT (+state = 'queued' AND +key IN {ANY_OF}))
        AND NOT EXISTS (SELECT 1 FROM outbox WHERE job = next.job AND state = 'uncertain'
            AND parent_key = next.parent_key)
        ORDER BY id"""
    given = (state.job, priority, list(excluded.keys), list(excluded.lanes), list(excluded.parents))
    return state.first(Entry, source, *given)


def oldest_waiting_activity(state: JobState) -> datetime | None:
    sql = (
        "SELECT oldest_at FROM outbox WHERE job = ? AND state = ? AND oldest_at IS NOT NULL "
        "ORDER BY oldest_at LIMIT 1"
    )
    unsent = (Delivery.HELD, Delivery.QUEUED, Delivery.UNCERTAIN)
    times = [state.value(sql, (state.job, each)) for each in unsent]
    return min(filter(None, times), default=None)


def waits_in_thread(state: JobState, parent_key: str) -> bool:
    sql = """SELECT 1 FROM outbox WHERE job = ? AND state IN ('queued', 'uncertain')
        AND parent_key = ? AND +priority = ? LIMIT 1"""
    return bool(state.value(sql, (state.job, parent_key, Priority.SCHEDULED)))


def more_waiting(state: JobState) -> bool:
    """Whether anything waits that another state must know of, as a reply that records a click."""
    sql = "SELECT 1 FROM outbox WHERE job = ? AND state IN ('queued', 'uncertain')"
    matters = "(priority < ? OR alert IS NOT NULL)"
    return bool(state.value(f"{sql} AND {matters} LIMIT 1", (state.job, Priority.REQUESTED)))


def stop_holding(state: JobState, key: str) -> None:
    _move(state, key, [Delivery.HELD], Delivery.QUEUED)


def claim(state: JobState, key: str, where: Claim) -> bool:
    return _move(state, key, [Delivery.QUEUED], Delivery.SENDING, **vars(where))


def mark_posted(state: JobState, key: str, **where: str | datetime | None) -> None:
    """Records that Slack has the message. `where` has at least ts and sent_at."""
    _move(state, key, list(Delivery), Delivery.SENT, body=None, error=None, **where)


def mark_uncertain(state: JobState, key: str, error: str, ended_at: datetime) -> None:
    _move(state, key, [Delivery.SENDING], Delivery.UNCERTAIN, error=error, ended_at=ended_at)


def requeue(state: JobState, key: str, **changes: str | bool | None) -> None:
    """Queues a message again that is certainly not in Slack."""
    _move(state, key, [Delivery.SENDING, Delivery.UNCERTAIN], Delivery.QUEUED, **changes)


def change(state: JobState, key: str, **columns: str | dict[str, Any] | None) -> None:
    """Changes where a message goes, what it says or what it follows up, but not its state."""
    state.update("outbox", Entry, "job = ? AND key = ?", state.job, key, **columns)


def note_failed_run(state: JobState, key: str) -> None:
    sql = "UPDATE outbox SET failed_runs = failed_runs + 1 WHERE job = ? AND key = ?"
    state.execute(sql, (state.job, key))


def end_unposted(state: JobState, keys: Iterable[str]) -> int:
    """Counts these as sent, on an admin's word or because they are no longer needed."""
    return state.execute(
        "UPDATE outbox SET state = 'sent', body = NULL, error = NULL "
        f"WHERE job = ? AND +state NOT IN ('sent', 'expired') AND key IN {ANY_OF}",
        (state.job, list(keys)),
    )


def mark_sending_uncertain(state: JobState, at: datetime) -> None:
    """Marks the posts of a process that died. Call it with the job's work lock held."""
    state.execute(
        "UPDATE outbox SET state = 'uncertain', ended_at = ?, error = 'the process died' "
        "WHERE job = ? AND state = 'sending'",
        (at, state.job),
    )


def expire(state: JobState, now: datetime) -> None:
    state.execute(
        "UPDATE outbox SET state = 'expired', body = NULL "
        "WHERE job = ? AND state = 'queued' AND expires_at <= ?",
        (state.job, now),
    )


def forget(state: JobState, keys: Iterable[str], if_still: Delivery) -> None:
    sql = f"DELETE FROM outbox WHERE job = ? AND +state = ? AND key IN {ANY_OF}"
    state.execute(sql, (state.job, if_still, list(keys)))


def _move(
    state: JobState, key: str, sources: list[Delivery], target: Delivery, **columns: object
) -> bool:
    which = f"job = ? AND key = ? AND +state IN {ANY_OF}"
    moved = state.update("outbox", Entry, which, state.job, key, sources, state=target, **columns)
    return moved == 1
