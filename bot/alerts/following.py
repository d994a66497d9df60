"""Brings each unresolved alert into line with what the source shows, and moves it with its work."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from bot.alerts.queue import queue_successor
from bot.alerts.stamp import ROUNDING
from bot.alerts.subjects import (
    NOBODY,
    Subject,
    described,
    direct_destination,
    route_hash,
    routed_to,
    titled,
)
from bot.delivery.destinations import is_conversation, leads_to
from jobs.alerts import keys, life
from jobs.kinds.job import AlertJob
from jobs.settings.context import JobContext
from jobs.tickets.trust import Trust
from storage import alerts, outbox
from storage.alerts import Alert, Owed
from storage.outbox import Delivery

Context = JobContext[AlertJob]


def follow(context: Context, shown: Iterable[tuple[Alert, Subject]], trust: Trust) -> None:
    """Resolves, hands over, updates or moves each alert. Call it inside the transaction in which
    the alerts were read, since a click may change one at any time.
    """
    pairs = sorted(shown, key=lambda pair: pair[0].activity_at, reverse=True)
    # A new owner hears of a subject once, however many alerts it has. Each timer is a subject of
    # its own, since it may end before its ping is out.
    knowing = {(a.about or subject.about, a.owner_hash) for a, subject in pairs if a.owner_knows}
    changed = []
    for stored, read in pairs:
        if stored.activity_at > context.now + ROUNDING:
            continue  # on a clock set back to before it was raised, a deadline would look far off
        before, subject = _believed(context.job, stored, read, trust)
        alert = described(context.job, before, subject)
        if subject.over:
            alert = _resolved(context, alert, subject)
        else:
            alert = _with_owner(context, before, alert, knowing)
            alert = _with_progress(context, alert, subject)
            if alert.stage and before.header not in ("", alert.header):
                alert = life.show_again(alert)
            alert = _move_if_needed(context, before, alert, subject)
        if alert is not stored:
            changed.append(alert)
    alerts.save(context.state, changed)


def about_to_move(job: AlertJob, shown: Iterable[tuple[Alert, Subject]]) -> list[str]:
    """Returns the keys of the alerts that `follow` may move."""
    moving = ((alert, subject) for alert, subject in shown if not (subject.stays or subject.over))
    return [e.key for e, s in moving if _has_new_place(job, e, described(job, e, s))]


def doubt_empty_routes(
    context: Context, shown: Iterable[tuple[Alert, Subject]], is_private: Callable[[str], bool]
) -> None:
    """Notes an empty route value as an unconfirmed loss where the alert was only found in Slack,
    and belongs in a private channel. A new state believes any other loss at once.
    """
    routed = context.job.channels[1:]
    found = (alert for alert, subject in shown if subject.route == "" and not alert.subject)
    private = [e.key for e in found if e.destination in routed and is_private(e.destination)]
    with context.state.transaction():
        doubted = alerts.with_keys(context.state, private).values()
        alerts.save(context.state, (replace(e, route_missing_since=context.now) for e in doubted))


def release_held(context: Context, trust: Trust) -> None:
    """Queues each new alert whose route value has come, or is now confirmed to be empty.

    One that is resolved before either happens is never posted, since it may be private.
    """
    state = context.state
    for alert in alerts.with_keys(state, (each.key for each in outbox.held(state))).values():
        since = alert.route_missing_since
        if since and life.is_over(alert):
            outbox.end_unposted(state, [alert.key])
        elif not since or (trust.confirms(since) and not alert.missing_since):
            destination = alert.destination or context.job.channel
            alerts.save(state, [replace(alert, route_missing_since=None, destination=destination)])
            outbox.stop_holding(state, alert.key)


def _believed(job: AlertJob, alert: Alert, subject: Subject, trust: Trust) -> tuple[Alert, Subject]:
    """Takes out of the subject each loss that is not confirmed, and notes its time in the alert."""

    def unconfirmed(is_lost: object, since: datetime | None) -> datetime | None:
        return since or trust.now if is_lost and not trust.confirms(since) else None

    # An alert that was only found in Slack has no name: a new state remembers no read.
    remembers = alert.subject and not subject.is_settled
    had_owner = remembers and alert.owner_hash not in ("", NOBODY)
    has_no_owner = subject.owner and not (subject.owner.id or subject.owner.match.name)
    owner_since = unconfirmed(had_owner and has_no_owner, alert.owner_missing_since)
    route_since = alert.route_missing_since
    if subject.route is not None:
        had_route = remembers and (
            alert.route_hash != route_hash(job, "")
            if alert.route_hash
            else alert.destination not in (None, job.channel)
        )
        is_lost = job.route and not subject.route and (had_route or route_since)
        route_since = unconfirmed(is_lost, route_since)
    if (owner_since, route_since) != (alert.owner_missing_since, alert.route_missing_since):
        alert = replace(alert, owner_missing_since=owner_since, route_missing_since=route_since)
    if owner_since or route_since:
        subject = replace(
            subject, content_hash="",
            owner=None if owner_since else subject.owner,
            route=None if route_since else subject.route,
        )  # fmt: skip
    return alert, subject


def _resolved(context: Context, alert: Alert, subject: Subject) -> Alert:
    context.report.counts["resolved"] += 1
    return life.resolve(alert, subject.over, context.now, still_pings=subject.still_pings)


def _is_handover(before: Alert, alert: Alert) -> bool:
    is_same_member = alert.handle and alert.handle == before.handle
    return alert.owner_hash != before.owner_hash and not is_same_member


def _with_owner(
    context: Context, before: Alert, alert: Alert, knowing: set[tuple[str, str]]
) -> Alert:
    if not _is_handover(before, alert):
        return alert
    if not before.owner_hash:  # the first release kept only a name to display
        return life.rename(alert) if before.handle else alert
    is_news = (alert.about, alert.owner_hash) not in knowing
    knowing.add((alert.about, alert.owner_hash))
    has_reader = alert.handle or context.job.unassigned
    context.report.counts["handed_over"] += 1
    return life.hand_over(alert, context.now, pings=bool(is_news and has_reader))


def _with_progress(context: Context, alert: Alert, subject: Subject) -> Alert:
    alert = life.go_missing(life.pause(alert, subject.paused, context.now), None)
    if subject.stage is not None and not subject.paused:
        is_news = subject.stage_is_news
        alert = life.reach_stage(alert, subject.stage, subject.warning, is_news=is_news)
    news = alert.news or {}
    if alert.owed == Owed.STAGE and subject.stage_line != news.get("line"):
        alert = replace(alert, news=news | {"line": subject.stage_line})
    if subject.content and subject.content_hash not in ("", alert.content_hash):
        content = subject.content()
        news = {"content": content.payload()}
        alert = life.show_news(titled(alert, content), news, subject.content_hash)
    elif subject.content and not alert.title:
        alert = titled(alert, subject.content())
    return alert


def _has_new_place(job: AlertJob, before: Alert, alert: Alert) -> bool:
    """Whether its row has changed so that its destination may be another.

    Both sides are judged by today's settings, so a changed setting moves nothing.
    """
    is_rerouted = alert.route_hash != before.route_hash
    if is_rerouted and routed_to(job, before) not in (None, alert.destination):
        return True
    return job.direct and (_is_known_handover(before, alert) or _leave_changed(before, alert))


def _is_known_handover(before: Alert, alert: Alert) -> bool:
    return bool(before.owner_hash) and _is_handover(before, alert)


def _leave_changed(before: Alert, alert: Alert) -> bool:
    return before.cover_hash not in ("", alert.cover_hash)


def _move_if_needed(context: Context, before: Alert, alert: Alert, subject: Subject) -> Alert:
    job, state = context.job, context.state
    if subject.stays or not _has_new_place(job, before, alert):
        return alert
    post = outbox.get(state, alert.key)
    if post is None or post.state in (Delivery.HELD, Delivery.QUEUED) or not post.has_message:
        return alert
    if not (post.ts and subject.content):  # a later run moves it
        return replace(alert, route_hash=before.route_hash, cover_hash=before.cover_hash)
    target = direct_destination(job, subject.owner) or alert.destination or job.channel
    keeps_its_reader = job.direct and subject.owner is None and is_conversation(post.channel)
    if keeps_its_reader or leads_to(state, target, post.channel):
        return alert
    is_news = job.direct and _leave_changed(before, alert) and not _is_known_handover(before, alert)
    successor = life.move(
        alert, keys.later_alert_key(job.id, alert.about, alert.key), is_news=is_news
    )
    queue_successor(context, successor, subject.content())
    context.report.counts["moved"] += 1
    return life.resolve_as_moved(before, successor, context.now)
