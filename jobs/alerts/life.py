"""An alert's life. Each function returns the alert as it is after one event. Pure.

open ◄──► acknowledged        Any of the three can be handed over, reach a later stage,
  ▲  ╲      │                 or be resolved. Resolved is final.
  └── snoozed
"""

from dataclasses import replace
from datetime import datetime
from typing import Any

from jobs.alerts import keys
from storage.alerts import Alert, Owed, Status

# A warning's stage is the count of those passed. Messages in Slack record both.
BREACH = 100
# Reasons for `resolve`.
REPLACED = "a new alert took its place"
DONE = "marked as done"
MOVED = "it has moved to where its work now is"


def is_over(alert: Alert) -> bool:
    return alert.status == Status.RESOLVED


def is_held(alert: Alert) -> bool:
    """Whether someone has acknowledged or snoozed it."""
    return alert.status in (Status.ACKNOWLEDGED, Status.SNOOZED)


def post_pings(alert: Alert) -> bool:
    """Whether the alert's own message is to ping, if it is posted now."""
    if is_over(alert):
        return alert.owed == Owed.POST
    return not alert.missing_since and bool(alert.owed or not alert.posts_quietly)


def post(alert: Alert, now: datetime, cover: str | None) -> Alert:
    """Settles whatever the owner was owed before the post, unless its row is missing."""
    is_quiet = alert.posts_quietly and not alert.owed
    owes = alert.owed == Owed.POST if is_over(alert) else alert.missing_since and not is_quiet
    return _change(
        alert, round_at=alert.round_at if alert.moved else now, posts_quietly=is_quiet,
        owed=Owed.POST if owes else Owed.NOTHING, handed_over=False, owner_knows=True, cover=cover,
    )  # fmt: skip


def move(alert: Alert, key: str, *, is_news: bool) -> Alert:
    """Returns the successor, which goes on under that key in a message of its own."""
    return replace(
        alert, key=key, moved=True, posts_quietly=not is_news, news=None, is_editable=True,
        version=0, offered=0, heard=0, stamps=None, shown=0, recorded="",
    )  # fmt: skip


def resolve_as_moved(alert: Alert, successor: Alert, now: datetime) -> Alert:
    """Resolves an alert that has moved. Whoever asks about it is judged by the new place."""
    alert = replace(
        alert, successor=successor.key, destination=successor.destination,
        route_hash=successor.route_hash, waited=None, news=None,
    )  # fmt: skip
    return resolve(alert, MOVED, now)


def acknowledge(alert: Alert, user: str, now: datetime) -> Alert:
    """Gives the alert to that person, also where they take over from another."""
    if is_over(alert) or (alert.status == Status.ACKNOWLEDGED and alert.holder == user):
        return alert
    waited = alert.waited
    if waited is None and alert.round_at:
        waited = max(round((now - alert.round_at).total_seconds()), 0)
    return _hold(alert, Status.ACKNOWLEDGED, user, now, until=None, waited=waited)


def snooze(alert: Alert, user: str, now: datetime, until: datetime) -> Alert:
    return alert if is_over(alert) else _hold(alert, Status.SNOOZED, user, now, until=until)


def release(alert: Alert, now: datetime) -> Alert:
    return _reopen(alert, now) if alert.status == Status.ACKNOWLEDGED else alert


def wake(alert: Alert, now: datetime) -> Alert:
    """Ends a snooze. With no owner to ping, whoever snoozed it is kept until they are pinged."""
    if alert.status != Status.SNOOZED:
        return alert
    alert = replace(_reopen(alert, now), holder=None if alert.handle else alert.holder)
    return alert if alert.owed else _owe(alert, Owed.WAKE)


def hand_over(alert: Alert, now: datetime, *, pings: bool) -> Alert:
    """Reopens an alert that already names its new owner, and pings them, unless they hold it."""
    if is_over(alert):
        return alert
    if not (alert.status == Status.ACKNOWLEDGED and alert.holder == alert.handle):
        alert = _reopen(alert, now)
    owed = Owed.STAGE if alert.owed == Owed.STAGE else Owed.NOTHING  # a stage is still news
    alert = _change(alert, handed_over=True, owner_knows=pings, cover=None, owed=owed)
    return _owe(alert, Owed.HANDOVER) if pings and not is_held(alert) else alert


def rename(alert: Alert) -> Alert:
    """Shows another owner, where it is not known since when the subject has been theirs."""
    return _change(alert, handed_over=True, cover=None)


def reach_stage(alert: Alert, stage: int, warning: str, *, is_news: bool) -> Alert:
    """Records the stage, also a lower one. Only news owes the owner a ping."""
    if is_over(alert):
        return alert
    if is_news:
        if stage == BREACH:
            alert = replace(alert, breaches=alert.breaches + 1, late_sent=None)
        return _owe(replace(alert, stage=stage, warning=warning), Owed.STAGE)
    if stage != alert.stage:
        return _change(alert, stage=stage, warning=warning)
    # An older release recorded no warning, and learning it is not worth an edit.
    return alert if warning == alert.warning else replace(alert, warning=warning)


def pause(alert: Alert, is_paused: bool, now: datetime) -> Alert:
    """Stops or restarts the alert's clock. The wait for an escalation then starts anew."""
    if is_over(alert) or is_paused == alert.paused:
        return alert
    return _change(alert, paused=is_paused, round_at=alert.round_at and now)


def go_missing(alert: Alert, since: datetime | None) -> Alert:
    """Records since when its row is missing, or with None that it is back."""
    return alert if since == alert.missing_since else _change(alert, missing_since=since)


def show_news(alert: Alert, news: dict[str, Any], content_hash: str) -> Alert:
    return _change(alert, news=(alert.news or {}) | news, content_hash=content_hash)


def show_again(alert: Alert) -> Alert:
    """Asks for an edit, where one of its messages is behind although nothing has happened."""
    return _change(alert)


def resolve(alert: Alert, reason: str, now: datetime, *, still_pings: bool = False) -> Alert:
    if is_over(alert):
        return alert
    owed = Owed.POST if still_pings else Owed.NOTHING
    return _change(
        alert, status=Status.RESOLVED, reason=reason, since=now, until=None, owed=owed, title=""
    )


def finish(alert: Alert, user: str, now: datetime) -> Alert:
    """Resolves the alert on that person's word."""
    return alert if is_over(alert) else resolve(replace(alert, holder=user), DONE, now)


def note_ping(job: str, alert: Alert, key: str) -> Alert:
    """Records that the owner's ping of that key is in Slack."""
    if key != owner_ping_key(job, alert):
        return alert
    return _change(alert, owed=Owed.NOTHING, holder=alert.holder if is_held(alert) else None)


def owner_ping_key(job: str, alert: Alert) -> str | None:
    """Returns the key of the ping that the owner is owed, if there is one."""
    if is_over(alert) or not alert.owed:
        return None
    return keys.ping_key(job, alert.key, alert.pings, alert.owner_hash)


def adopt(ours: Alert, theirs: Alert) -> Alert:
    """Takes over the life that another state has recorded, but reopens nothing that is resolved."""
    title = "" if is_over(theirs) else theirs.title
    theirs = replace(theirs, offered=theirs.version, news=None, title=title)
    if is_over(ours) and not is_over(theirs):
        return resolve(theirs, ours.reason, ours.since or ours.activity_at)
    return theirs


def _hold(alert: Alert, status: Status, user: str, now: datetime, **more: Any) -> Alert:
    # Whoever acts on it has seen that the snooze is over. A handover or a stage is still news.
    owed = Owed.NOTHING if alert.owed == Owed.WAKE else alert.owed
    return _change(alert, status=status, holder=user, since=now, owed=owed, **more)


def _reopen(alert: Alert, now: datetime) -> Alert:
    return _change(
        alert, status=Status.OPEN, holder=None, since=now, until=None,
        round=alert.round + 1, round_at=now, may_escalate=True, escalated=False, after_sent=0,
    )  # fmt: skip


def _owe(alert: Alert, why: Owed) -> Alert:
    return _change(alert, owed=why, pings=alert.pings + 1)


def _change(alert: Alert, **changes: Any) -> Alert:
    return replace(alert, version=alert.version + 1, **changes)
