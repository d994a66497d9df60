"""Chooses between a deadlines job's own routes and the private ones of its overdue job."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.alerts.subjects import routed_to
from bot.delivery.destinations import one_of_two_routes
from jobs.kinds.deadlines.rules import Deadline, Stages
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.job import Route
from jobs.runtime.values import as_code
from jobs.tickets.ticket_set import is_remembered
from jobs.tickets.trust import Trust
from storage.alerts import Alert
from storage.tickets import Ticket

UNLISTED = "\x1e"  # a route value that no route lists
WAIT_FOR_PRIVACY = timedelta(minutes=15)


@dataclass(frozen=True)
class Routing:
    job: DeadlinesJob
    trust: Trust
    privacy_of: Callable[[str], bool | None]  # by channel, and None where Slack does not tell
    unsure_since: datetime | None = None  # the first of the runs in a row with a new toss-up

    def value_for(self, ticket: Ticket, alert: Alert | None) -> str | None:
        """Returns the ticket's route value, or None where its alert is to stay as it is.

        Neither a failure to ask Slack nor a value from an earlier read may move an alert.
        """
        job = self.job
        own, borrowed = job.route_of(ticket), job.borrowed_route_of(ticket)
        is_private = self._privacy(borrowed)
        deciding = [job.borrowed] if is_private else [job.route, job.borrowed]
        is_old = any(is_remembered(ticket, each.by) for each in deciding if each)
        if alert and (is_private is None or (is_old and alert.route_hash)):
            return None
        if is_private or (is_private is None and not self.is_a_toss_up(ticket)):
            return borrowed
        if alert and self._may_have_lost_its_value(ticket, alert):
            return ""
        return UNLISTED if borrowed and as_code(own) == as_code(borrowed) else own

    def must_wait(self, deadline: Deadline, stages: Stages) -> bool:
        """Whether a new alert is to wait for a later run, since its work may be private."""
        ticket, now = deadline.ticket, self.trust.now
        if self.is_a_toss_up(ticket):
            first_due_at = min(stages.first_stage_at(deadline), deadline.reached_at or now)
            return now - max(self.unsure_since or now, first_due_at) < WAIT_FOR_PRIVACY
        routes = filter(None, (self.job.route, self.job.borrowed))
        return len(self.job.channels) > 1 and any(
            each.by in ticket.lacking and not ticket.details[each.by] and self._has_private(each)
            for each in routes
        )

    def is_a_toss_up(self, ticket: Ticket) -> bool:
        """Whether two routes fit, and Slack does not tell which one keeps the work private."""
        job = self.job
        if not (borrowed := job.borrowed_route_of(ticket)):
            return False
        own = job.channel_for(job.route_of(ticket))
        return one_of_two_routes(job, own, job.channel_for(borrowed), self.privacy_of) is None

    def _privacy(self, borrowed: str) -> bool | None:
        return bool(borrowed) and self.privacy_of(self.job.channel_for(borrowed))

    def _has_private(self, route: Route) -> bool:
        return any(self.privacy_of(each) is not False for each in route.to.values())

    def _may_have_lost_its_value(self, ticket: Ticket, alert: Alert) -> bool:
        """Whether only its alert, which a new state has found, shows that it had a borrowed route.

        The empty value is then doubted like that of any alert in a private channel.
        """
        route, since = self.job.borrowed, alert.route_missing_since
        if route is None or ticket.details[route.by] or (alert.subject and not since):
            return False
        channel = routed_to(self.job, alert)
        return channel in route.to.values() and not self.trust.confirms(since)
