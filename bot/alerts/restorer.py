"""Rebuilds each alert's life from what its messages in Slack record."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from bot.alerts import layout, older, stamp
from bot.alerts.escalation import Escalation
from bot.alerts.subjects import followed_from, routed_to
from bot.delivery.destinations import leads_to
from bot.delivery.marker import Kind
from bot.delivery.recovery import Found
from bot.slack.api import SlackMessage
from jobs.alerts import keys, life
from jobs.kinds.job import AlertJob
from jobs.people.roster import Roster
from jobs.settings.context import JobContext
from storage import alerts, job_records, outbox
from storage.alerts import Alert, Status
from storage.outbox import Delivery


class Restorer:
    def __init__(
        self,
        context: JobContext[AlertJob],
        headers: Collection[str],
        roster: Callable[[], Roster],
        escalation: Escalation,
    ) -> None:
        self.copies: dict[str, SlackMessage] = {}  # of the alerts that this run has seen in Slack
        self._context = context
        self._headers = headers
        self._followed_from = followed_from(context)
        self._roster = roster
        self._escalation = escalation
        self._state, self._job = context.state, context.job

    def restore(self, found: Sequence[Found], foreign: Sequence[Found] = ()) -> None:
        """Take over whatever these messages record that this state does not know."""
        posts = [each for each in found if each.marker.kind is Kind.ALERT]
        self.copies |= {each.marker.key: each.message for each in posts}
        known = alerts.with_keys(self._state, (each.marker.key for each in posts))
        foreign_keys = {each.marker.key for each in foreign}
        restored = (
            self._from_post(known.get(each.marker.key), each, each.marker.key in foreign_keys)
            for each in posts
        )
        alerts.save(self._state, [e for e in restored if e != known.get(e.key)])
        first_escalations = {keys.escalation_key(self._job.id, e.marker.key): e for e in posts}
        for each in found:
            if each.marker.kind in (Kind.PING, Kind.ESCALATION, Kind.NOTE):
                post = first_escalations.get(each.marker.key)
                is_foreign = each.marker.key in foreign_keys
                self._from_reply(each, post.marker.key if post else None, is_foreign)
        if foreign:
            news = alerts.with_keys(self._state, foreign_keys).values()
            abouts = {each.about for each in news if each.about}
            self._resolve_moved(alerts.about(self._state, abouts))
            if self._job.follows_for is None:
                self._resolve_replaced(alerts.about(self._state, abouts))

    def shown(self, alert: Alert, version: int) -> Alert:
        """Returns the alert once its message is known to show that version."""
        if version <= alert.shown:
            return alert
        if version < alert.version:
            return replace(alert, shown=version)
        line = (alert.news or {}).get("line") if life.owner_ping_key(self._job.id, alert) else None
        news = {"line": line} if line else None
        return replace(alert, shown=version, news=news, recorded=stamp.visible_state(alert))

    def _from_post(self, ours: Alert | None, found: Found, is_foreign: bool) -> Alert:
        alert, known = ours or self._new_alert(found), stamp.stamp_in(found.message)
        if known is None:
            alert = replace(
                alert, round_at=alert.round_at or min(found.posted_at, self._context.now)
            )
            taker = older.taker_in(found.message)
            is_untouched = alert.status == Status.OPEN and alert.round == 0
            if taker and is_untouched:
                return replace(life.acknowledge(alert, *taker), version=alert.version)
            return alert
        if known.is_news_to(alert) or (is_foreign and known.version >= alert.heard):
            alert = self._adopt(alert, known, found)
            owner = layout.owner_in(found.message) or alert.owner
            return replace(alert, shown=known.version, owner=owner)
        alert = replace(alert, round_at=alert.round_at or known.fields["round_at"])
        return self.shown(known.noted_in(alert), known.version)

    def _new_alert(self, found: Found) -> Alert:
        at = found.marker.at or min(found.posted_at, self._context.now)
        may_escalate = bool(self._escalation.ladder.after) and at >= self._followed_from
        routes = self._job.channels if self._job.route else ()
        found_in = (name for name in routes if leads_to(self._state, name, found.channel))
        return Alert(
            found.marker.key, at, at, destination=next(found_in, None),
            header=layout.header_in(found.message, self._headers),
            owner=layout.owner_in(found.message), may_escalate=may_escalate,
        )  # fmt: skip

    def _from_reply(self, found: Found, escalated: str | None, is_foreign: bool) -> None:
        known = stamp.stamp_in(found.message)
        before = alerts.get(self._state, known.key if known else escalated)
        if before is None:
            return
        alert = before
        if known and known.is_news_to(alert):
            # A reply shows no content, so the alert's own message may still lack what it records.
            content_hash = "" if alert.news else alert.content_hash
            alert = replace(self._adopt(alert, known, found), content_hash=content_hash)
        alert = known.noted_in(alert) if known else alert
        stands_in = not found.thread_ts and found.marker.kind is not Kind.NOTE
        if known and stands_in and known.version < alert.shown:
            # A click may have brought it in before its alert was known.
            entry = outbox.get(self._state, found.marker.key)
            if is_foreign or not (entry and entry.alert):
                alert = life.show_again(alert)  # it was edited by a state that knew of no stand-in
        alert = self._escalation.note(alert, found.marker)
        outbox.change(self._state, found.marker.key, alert=alert.key)
        if alert != before:
            alerts.save(self._state, [alert])

    def _adopt(self, ours: Alert, known: stamp.Stamp, found: Found) -> Alert:
        theirs = known.onto(ours)
        theirs = replace(theirs, destination=routed_to(self._job, theirs) or ours.destination)
        if theirs.owner_hash != ours.owner_hash:
            name = self._roster().member(theirs.handle).name if theirs.handle else ""
            theirs = replace(theirs, owner=name)
        if theirs.stage != ours.stage:
            header = layout.header_in(found.message, self._headers)
            theirs = replace(theirs, header=header or ours.header)
        reason = layout.reason_in(found.message)
        theirs = replace(theirs, reason=reason, recorded=stamp.visible_state(theirs))
        if reason != life.MOVED:
            ours = self._without_unposted_move(ours)
        elif not life.is_over(ours):
            successor = keys.later_alert_key(self._job.id, theirs.about, theirs.key)
            if outbox.get(self._state, successor) is None:  # it is in a place not yet searched
                job_records.note(self._state, must_reconcile=True)
        adopted = life.adopt(ours, replace(theirs, successor=ours.successor))
        if adopted.activity_at < self._followed_from and not ours.may_escalate:
            adopted = replace(adopted, may_escalate=False)
        else:
            adopted = self._escalation.with_added_steps(adopted)
        # Where Slack holds two stories under one version, an edit must settle which is true.
        return known.noted_in(life.show_again(adopted) if known.version == ours.heard else adopted)

    def _without_unposted_move(self, alert: Alert) -> Alert:
        """Takes back a move that Slack has not seen. The next read moves it again, if need be."""
        post = outbox.get(self._state, alert.successor)
        if post is None or post.state != Delivery.QUEUED:
            return alert
        outbox.forget(self._state, [post.key], if_still=Delivery.QUEUED)
        alerts.forget(self._state, [post.key])
        return replace(alert, status=Status.OPEN, successor=None)

    def _resolve_moved(self, alike: Sequence[Alert]) -> None:
        """Resolves each alert whose successor a lost state posted before it could edit this one."""
        moved = {each.key: each for each in alike if each.moved}
        for alert in alike if moved else ():
            successor = moved.get(keys.later_alert_key(self._job.id, alert.about, alert.key))
            if successor and not life.is_over(alert):
                ended = life.resolve_as_moved(alert, successor, self._context.now)
                alerts.save(self._state, [ended])

    def _resolve_replaced(self, alike: Sequence[Alert]) -> None:
        """Resolves each alert that a later one on its subject has followed.

        The state that raised the later one may have been lost before it could edit the earlier.
        """
        state = self._state
        posts = outbox.with_keys(state, (each.key for each in alike))
        newest: dict[str, str] = defaultdict(str)  # by subject, of those raised later
        for alert in reversed(alike):
            if ts := alert.key in posts and posts[alert.key].ts:
                if ts < newest[alert.about] and not life.is_over(alert):
                    ended = life.resolve(alert, life.REPLACED, self._context.now)
                    alerts.save(state, [ended])
                newest[alert.about] = max(ts, newest[alert.about])
