"""Message keys and short hashes, which are the same on any run and machine.

Messages in Slack carry them, so changing how one is made would repeat what was already sent.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from hashlib import blake2b

from jobs.runtime.values import key_form

HASH_LENGTH = 10
SHORT_LENGTH = 4  # for a hash that is only compared with its own earlier value
Content = tuple[str, object]  # a message's text and its blocks


def _digest(parts: tuple[object, ...]) -> bytes:
    return blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()


def message_key(job: str, *parts: object) -> str:
    # Hexadecimal, so that a key on a command line never looks like an option.
    return _digest((job, *parts)).hex()


def alert_key(job: str, activity_id: str) -> str:
    return message_key(job, "alert", activity_id)


def later_alert_key(job: str, about: str, previous: str) -> str:
    """Makes the key of a subject's next alert. `previous` is its last one's, or empty."""
    return message_key(job, "alert", about, previous)


def escalation_key(job: str, alert: str, round: int = 0) -> str:
    return message_key(job, "escalation", alert, *([round] if round else []))


def step_key(job: str, alert: str, *sent: int | None) -> str:
    """Makes the key of a further escalation, from what the alert had sent before it."""
    return message_key(job, "step", alert, *sent)


def ping_key(job: str, alert: str, number: int, owner: str) -> str:
    return message_key(job, "ping", alert, number, owner)


def note_key(job: str, alert: str, version: int) -> str:
    return message_key(job, "note", alert, version)


def digest_key(job: str, day: date, assignee: str | None = None, part: int = 0) -> str:
    """Makes the key of one part of an assignee's list or, without an assignee, of the summary."""
    return message_key(job, "digest", day, "summary" if assignee is None else f"@{assignee}", part)


def digest_escalation_key(job: str, day: date, part: int) -> str:
    return message_key(job, "escalation", day, part)


def report_key(job: str, unit: str, first_day: date) -> str:
    return message_key(job, "report", unit, first_day)


def batch_key(job: str, ids: Iterable[str]) -> str:
    return message_key(job, "flood", *ids)


def breakdown_key(
    job: str, channel: str, dimension: str, day: date, open_tickets: int, thread: Iterable[Content]
) -> str:
    """Makes a key from the content, so that asking twice posts once."""
    when = f"datetime.date({day.year}, {day.month}, {day.day})"
    messages = ", ".join(map(_spelt_out, thread))
    content = f"({dimension!r}, {when}, {open_tickets}, [{messages}])"
    return message_key(job, "breakdown", channel, content)


def trend_key(job: str, channel: str, message: Content) -> str:
    return message_key(job, "breakdown", channel, _spelt_out(message))


def part_key(job: str, first: str, part: int) -> str:
    return message_key(job, first, part)


def _spelt_out(message: Content) -> str:
    return f"Message(text={message[0]!r}, blocks={message[1]!r})"


def _short_hash(*parts: object) -> str:
    return urlsafe_b64encode(_digest(parts)).decode()[:HASH_LENGTH]


def job_hash(job: str) -> str:
    return _short_hash("job", job)


def subject_hash(subject: str) -> str:
    return _short_hash("subject", subject)


def identity_hash(id: str) -> str:
    """Hashes a source's own ID for a subject, such as the ID that a Jira issue keeps in a move."""
    return _short_hash("identity", id)


def owner_hash(owner: str) -> str:
    return _short_hash("owner", key_form(owner))


@lru_cache(maxsize=4096)
def route_hash(by: str, value: str) -> str:
    """Hashes a route value. Its start stands for the column, so that an edited `by` can be told."""
    return _short_hash("by", by)[:SHORT_LENGTH] + _short_hash("route", value)[SHORT_LENGTH:]


def cover_hash(cover: str | None, is_away: bool) -> str:
    return _short_hash("cover", cover, is_away)[:SHORT_LENGTH]


def clock_hash(name: str) -> str:
    return name and _short_hash("clock", name)[:SHORT_LENGTH]


def content_hash(*values: str) -> str:
    return _short_hash("content", *values)


def activity_hash(activity_id: str) -> str:
    return _short_hash("activity", activity_id)


def handover_hash(case_key: str, owner_key: str) -> str:
    return _short_hash("handover", case_key, owner_key)


def whole_case_hash(case_key: str, owner_key: str) -> str:
    """Stands for the activities of an alert that covers more than its marker can name."""
    return _short_hash("case", case_key, owner_key)


def ticket_hash(day: date, key: str) -> str:
    return _short_hash("ticket", day, key)


def placed_key(job: str, key: str, place: str) -> str:
    """Turns a digest's key into its key for a routed channel or for direct messages."""
    return message_key(job, "placed", place, key)
