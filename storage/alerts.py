"""Each alert, and where it is in its life. Only `jobs.alerts.life` changes its status."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from storage import job_records
from storage.outbox import PENDING
from storage.state import ANY_OF, JobState, stored_as


class Status(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    SNOOZED = "snoozed"
    RESOLVED = "resolved"


class Owed(StrEnum):
    """Why the owner is still to be pinged."""

    NOTHING = ""
    HANDOVER = "h"
    WAKE = "w"
    STAGE = "s"
    POST = "p"  # for the alert itself: in it although it is resolved, or once its row is back


@dataclass(frozen=True, slots=True)
class Alert:
    key: str
    led_at: datetime  # the time of the row that raised it
    activity_at: datetime  # since when it has needed a person

    # What the source last showed. One that was found in Slack lacks these until the next read.
    subject: str = stored_as("case_number", "")  # the case number, or the row's or ticket's key
    about: str = ""  # the hash of its subject's first name
    identity: str = ""  # the hash of the source's own ID for the subject, where it has one
    header: str = ""
    title: str = ""  # ready to stand in a message, and kept only until it is resolved
    url: str = ""
    destination: str | None = None  # the channel that it would go to today, where that is known
    owner: str = ""
    owner_id: str = ""  # as the source gives it
    owner_hash: str = ""  # empty where the owner in the source is not known
    handle: str | None = None  # the owner in Slack, where matched
    cover: str | None = None  # who was pinged in their place
    ticket: str = ""  # the key by which its ticket is snoozed
    ticket_hash: str = ""  # of that key, where `about` is of one cycle of a timer
    priority: str = ""
    clock_hash: str = ""  # of the clock that its pings follow, unless that is `working_hours`
    late_from: datetime | None = None  # its lateness is the time on its ticket's clock since then
    route_hash: str = ""  # of the value that routes it, where the job has routes
    cover_hash: str = ""  # of the owner's leave and cover, where the job is direct
    # Since when each read has lacked the owner, or the route value, that the alert still goes by.
    owner_missing_since: datetime | None = None
    route_missing_since: datetime | None = None

    status: str = Status.OPEN
    holder: str | None = None  # who acknowledged or snoozed it
    since: datetime | None = None
    until: datetime | None = None  # the end of its snooze
    reason: str = ""  # why it is resolved, ready to stand in a message
    waited: int | None = None  # seconds until it was first acknowledged
    round: int = 0  # each round allows each `after` step once
    round_at: datetime | None = None  # None until it is posted
    may_escalate: bool = False  # whether an `after` step may still come in this round
    escalated: bool = False  # whether one has been sent
    after_sent: int = 0  # the largest, in seconds. An older release recorded only `escalated`
    breaches: int = 0
    late_sent: int | None = None  # the largest `late` step that was sent for this breach
    handed_over: bool = False
    owner_knows: bool = True  # False where it was handed over without a ping
    owed: str = Owed.NOTHING
    pings: int = 0  # how many the owner has been owed, which makes each one's key
    stage: int = 0
    warning: str = ""  # the last one that was sent, by its own value, such as "75%" or "1800s"
    paused: bool = False
    missing_since: datetime | None = None
    moved: bool = False  # whether it is the successor of an alert in another place
    posts_quietly: bool = False  # whether its post pings nobody, since it is no news
    successor: str | None = None  # the key of the alert that goes on in its place
    content_hash: str = ""
    news: dict[str, Any] | None = None  # text from the source, kept only until Slack shows it

    version: int = 0  # counts its changes
    offered: int = 0  # the newest version that may have reached Slack from this state
    heard: int = 0  # the newest version that is known to be in Slack, from any state
    stamps: dict[str, int] | None = None  # since then, the version of each that it sent or saw
    shown: int = 0  # the version that its message is known to show
    recorded: str = ""  # what its newest post, edit or reply records
    is_editable: bool = True


class Urgency(NamedTuple):
    """What says how pressing an alert is."""

    stage: int  # 0 while it is paused
    is_escalated: bool
    priority: str


@dataclass(frozen=True)
class Listed:
    """Some of a job's alerts, as the FROM clause that finds them."""

    state: JobState
    source: str
    given: tuple[object, ...]

    def count(self) -> int:
        return int(self.state.value(f"SELECT count(*) FROM {self.source}", self.given))

    def longest_waiting(self, most: int) -> list[Alert]:
        source = f"{self.source} ORDER BY activity_at LIMIT ?"
        return self.state.select(Alert, source, *self.given, most)

    def counts(self) -> dict[Urgency, int]:
        sql = f"SELECT {_URGENCY}, count(*) FROM {self.source} GROUP BY 1, 2, 3"
        return {Urgency(*row[:3]): row[3] for row in self.state.rows(sql, self.given)}

    def oldest(self, urgency: Urgency, most: int) -> list[Alert]:
        # Keys first: asked for whole rows, SQLite fetches each one that the index then rules out.
        sql = f"""SELECT key FROM {self.source} AND ({_URGENCY}) = (?, ?, ?)
            ORDER BY activity_at LIMIT ?"""
        rows = self.state.rows(sql, (*self.given, *urgency, most))
        return [alert for (key,) in rows if (alert := get(self.state, key))]


LOSSES = ("missing_since", "owner_missing_since", "route_missing_since")
_UNRESOLVED = "status IN ('open', 'acknowledged', 'snoozed')"
_URGENCY = "iif(paused, 0, stage), escalated OR late_sent IS NOT NULL, priority"
# An alert that has moved shares its time with its successor.
_OLDEST_FIRST = "ORDER BY activity_at, status != 'resolved', since"
_BY_STATUS = "alerts INDEXED BY alerts_by_status WHERE job = ?"
# One that was ended without a post has no message to edit or to reply to.
_IS_POSTED = "(SELECT ts FROM outbox WHERE job = alerts.job AND key = alerts.key) IS NOT NULL"
# Nor does it wait for anyone. The first condition spares nearly every row the second.
_IS_ANNOUNCED = """(round_at IS NOT NULL OR NOT EXISTS (SELECT 1 FROM outbox
    WHERE job = alerts.job AND key = alerts.key AND +state = 'sent' AND ts IS NULL))"""


def save(state: JobState, alerts: Iterable[Alert]) -> None:
    state.save("alerts", Alert, alerts, job=state.job)


def get(state: JobState, key: str | None) -> Alert | None:
    return state.first(Alert, "alerts WHERE job = ? AND key = ?", state.job, key)


def with_keys(state: JobState, keys: Iterable[str]) -> dict[str, Alert]:
    found = state.select(Alert, f"alerts WHERE job = ? AND key IN {ANY_OF}", state.job, list(keys))
    return {alert.key: alert for alert in found}


def every(state: JobState) -> list[Alert]:
    return state.select(Alert, "alerts WHERE job = ? ORDER BY activity_at", state.job)


def about(state: JobState, hashes: Iterable[str]) -> list[Alert]:
    """Returns every alert on those subjects, resolved or not, oldest first."""
    source = f"alerts INDEXED BY alerts_by_subject WHERE job = ? AND about IN {ANY_OF}"
    return state.select(Alert, f"{source} {_OLDEST_FIRST}", state.job, list(hashes))


def renamed_to(state: JobState, name: str) -> list[str]:
    """Returns the `about` of each subject that has an identity and now goes by that name."""
    sql = """SELECT DISTINCT about FROM alerts INDEXED BY alerts_by_name
        WHERE job = ? AND identity != '' AND case_number = ?"""
    return [each for (each,) in state.rows(sql, (state.job, name))]


def subjects_like(state: JobState, text: str) -> list[str]:
    return state.keys_like("alerts", "case_number", text)


def identified(state: JobState, hashes: Iterable[str]) -> list[Alert]:
    """Returns every alert that has one of those identities, resolved or not, oldest first."""
    source = f"""alerts INDEXED BY alerts_by_identity
        WHERE job = ? AND identity != '' AND identity IN {ANY_OF} {_OLDEST_FIRST}"""
    return state.select(Alert, source, state.job, list(hashes))


def followed(state: JobState, since: datetime) -> list[Alert]:
    """Returns the unresolved alerts since then, after the older ones that may yet ping."""
    source = f"""{_BY_STATUS} AND (status = 'snoozed' OR status = 'open' AND may_escalate)
        AND status IN ('open', 'snoozed') AND activity_at < ? AND {_IS_POSTED}
        ORDER BY activity_at"""
    recent = f"{_BY_STATUS} AND {_UNRESOLVED} AND activity_at >= ? ORDER BY activity_at"
    return state.select(Alert, source, state.job, since) + state.select(
        Alert, recent, state.job, since
    )


def waiting_for(state: JobState, since: datetime, handles: list[str]) -> Listed:
    """Returns their open alerts. The empty handle stands for those that have no owner in Slack."""
    return _listed(state, f"status = 'open' AND coalesce(handle, '') IN {ANY_OF}", since, handles)


def in_hand_of(state: JobState, since: datetime, handles: list[str]) -> Listed:
    """Returns the alerts that they hold, or that they own and someone has snoozed."""
    which = f"""status IN ('acknowledged', 'snoozed')
        AND (holder IN {ANY_OF} OR status = 'snoozed' AND handle IN {ANY_OF})"""
    return _listed(state, which, since, handles, handles)


def waiting(state: JobState, since: datetime) -> Listed:
    """Returns the open alerts, whoever owns them."""
    return _listed(state, "status = 'open'", since)


def let_go(state: JobState, since: datetime, handles: list[str] | None = None) -> Listed:
    """Returns the unresolved alerts from before then, but none that an older release let go."""
    which, kept_from = f"{_UNRESOLVED} AND activity_at < ?", job_records.get(state).kept_from
    if handles is None:
        return _listed(state, which, kept_from, since)
    which += f" AND (coalesce(handle, '') IN {ANY_OF} OR holder IN {ANY_OF})"
    return _listed(state, which, kept_from, since, handles, handles)


def _listed(state: JobState, which: str, since: datetime | None, *given: object) -> Listed:
    source = f"{_BY_STATUS} AND activity_at >= ? AND {which} AND {_IS_ANNOUNCED}"
    return Listed(state, source, (state.job, since, *given))


def tallies(state: JobState, since: datetime) -> list[tuple[str, str, int]]:
    """Returns each owner and status of the unresolved alerts, with how many have them."""
    listed = _listed(state, _UNRESOLVED, since)
    sql = f"SELECT owner, status, count(*) FROM {listed.source} GROUP BY 1, 2"
    return state.rows(sql, listed.given)


def waits(state: JobState, since: datetime) -> list[int]:
    """Returns the seconds for which each acknowledged alert waited, shortest first."""
    sql = """SELECT waited FROM alerts INDEXED BY alerts_by_wait
        WHERE job = ? AND activity_at >= ? AND waited IS NOT NULL ORDER BY 1"""
    return [seconds for (seconds,) in state.rows(sql, (state.job, since))]


def snoozed_until(state: JobState, at: datetime) -> list[Alert]:
    """Returns those whose snooze is over by then. One whose row is missing stays snoozed."""
    source = f"{_BY_STATUS} AND status = 'snoozed' AND until <= ? AND missing_since IS NULL"
    return state.select(Alert, source, state.job, at)


def oldest_loss(state: JobState, after: datetime) -> datetime | None:
    """Returns the earliest time after that since which a row, an owner or a route is missing."""
    sql = f"""SELECT {", ".join(LOSSES)} FROM alerts INDEXED BY alerts_in_doubt WHERE job = ?
        AND status != 'resolved' AND coalesce({", ".join(LOSSES)}) IS NOT NULL"""
    times = (at for row in state.rows(sql, (state.job,)) for at in row if at and at > after)
    return min(times, default=None)


def waiting_since(state: JobState, at: datetime) -> list[Alert]:
    """Returns the alerts that may escalate, and whose round began by then."""
    source = f"""alerts INDEXED BY alerts_by_round WHERE job = ? AND status = 'open'
        AND may_escalate AND round_at <= ? AND NOT paused AND missing_since IS NULL
        AND {_IS_POSTED} ORDER BY round_at"""
    return state.select(Alert, source, state.job, at)


def late_with_steps_left(state: JobState, largest: int) -> list[Alert]:
    """Returns the late alerts that have not yet sent a step of that many seconds."""
    source = f"""alerts INDEXED BY alerts_late WHERE job = ? AND late_from IS NOT NULL
        AND status != 'resolved' AND coalesce(late_sent, -1) < ?
        AND NOT paused AND missing_since IS NULL AND {_IS_POSTED} ORDER BY late_from"""
    return state.select(Alert, source, state.job, largest)


def owing_a_ping(state: JobState) -> list[Alert]:
    source = f"""alerts INDEXED BY alerts_owing
        WHERE job = ? AND owed != '' AND status != 'resolved'
        AND missing_since IS NULL AND {_IS_POSTED}"""
    return state.select(Alert, source, state.job)


def to_edit(state: JobState) -> list[str]:
    """Returns the keys of those whose message is behind: newest first, but new values last."""
    sql = f"""SELECT key FROM alerts INDEXED BY alerts_to_edit
        WHERE job = ? AND version > shown AND {_IS_POSTED} AND NOT EXISTS (SELECT 1 FROM outbox
            WHERE job = alerts.job AND key = alerts.successor AND +state IN {PENDING})
        ORDER BY news IS NOT NULL AND status != 'resolved', activity_at DESC"""
    return [key for (key,) in state.rows(sql, (state.job,))]


def forget(state: JobState, keys: Iterable[str]) -> None:
    state.execute(f"DELETE FROM alerts WHERE job = ? AND key IN {ANY_OF}", (state.job, list(keys)))
