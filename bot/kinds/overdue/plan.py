"""An overdue job's step: commits the backlog with the day's digest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import count

from bot.delivery.destinations import direct_name, recipient_of
from bot.delivery.marker import Kind, Marker, Waiting, entry_for, marker_in
from bot.delivery.reconciler import Reconciler
from bot.kinds.overdue import digest_layout as layout
from bot.kinds.overdue.digest_layout import Figures, Part
from bot.kinds.overdue.places import DigestRecovery, Place, Places
from bot.kinds.overdue.ticket_layout import Lines, lines_for
from jobs.alerts.keys import digest_escalation_key, digest_key, job_hash, ticket_hash
from jobs.kinds.overdue.backlog import Backlog, totals_of
from jobs.kinds.overdue.groups import (
    SinceLastDigest,
    Workload,
    by_channel,
    by_person,
    since_last_digest,
)
from jobs.kinds.overdue.settings import OverdueJob
from jobs.people.roster import Roster, unpinged
from jobs.runtime.errors import Transient
from jobs.runtime.times import end_of
from jobs.settings.context import JobContext
from storage import digests, fingerprints, job_records, outbox, snoozes
from storage.digests import Digest
from storage.outbox import Entry
from storage.tickets import UNKNOWN_ROUTE, Ticket, Verdict


def queue_digest(
    context: JobContext[OverdueJob],
    backlog: Backlog,
    roster: Roster,
    reconciler: Reconciler,
    recovery: DigestRecovery,
) -> None:
    state, job, report = context.state, context.job, context.report
    backlog, unrouted = _routed(job, backlog, reconciler)
    overdue, today = backlog.overdue, backlog.totals.day
    workloads = by_person(overdue, backlog.assignees, roster)
    recovery.forget_early_posts()
    if (digests.last_day(state) or today.min) < today:
        _search_first(job, workloads, reconciler)
    private = set(filter(reconciler.is_private, job.channels[1:])) if job.direct else set()
    with state.transaction():
        last = digests.last(state)
        if last and last.day >= today:
            report.counts["digest_already_made"] = 1
            return
        snoozes.forget_ended(state, last.day if last else today.min, today)
        writer = _DigestWriter(context, backlog, last, unrouted, roster, private)
        for entry in writer.entries(workloads):  # one by one, since a large digest is many MB
            outbox.add(state, [entry])
        as_text = cache(date.isoformat)
        created = {ticket.first_key: as_text(ticket.created_on) for ticket in overdue}
        routes = {ticket.first_key: ticket.route for ticket in overdue if ticket.route}
        if last and backlog.trust.shrunk_at:  # or those that are missing would come back as new
            created, routes = (last.overdue or {}) | created, (last.routes or {}) | routes
        digests.save(state, Digest(today, created, routes))
        names = {assignee.id: assignee.name for assignee in backlog.assignees}
        matches = ((names[each.assignee], each.match) for each in workloads)
        job_records.note(state, unpinged=unpinged(matches))


def _routed(job: OverdueJob, backlog: Backlog, reconciler: Reconciler) -> tuple[Backlog, int]:
    """Believe the loss of a route value at once, unless the work may be a private channel's.

    Returns the backlog, and how many overdue tickets were taken out since they have no place yet.
    """
    if job.route is None:
        return backlog, 0
    is_private, kept = cache(reconciler.is_private), []
    for ticket in backlog.tickets:
        if job.route.by in ticket.lacking:
            is_new = ticket.route == UNKNOWN_ROUTE
            if not any(
                map(is_private, job.channels[1:] if is_new else [job.channel_for(ticket.route)])
            ):
                ticket.route = ""
        if ticket.route != UNKNOWN_ROUTE or ticket.verdict is not Verdict.OVERDUE:
            kept.append(ticket)
    unrouted = len(backlog.tickets) - len(kept)
    return replace(backlog, tickets=kept, totals=totals_of(kept, backlog.totals)), unrouted


def _search_first(job: OverdueJob, workloads: Sequence[Workload], reconciler: Reconciler) -> None:
    """Search each destination before the digest is laid out.

    What the sender found there later would put the digest off until the next run.
    """
    recipients = filter(None, (_recipient(job, each) for each in workloads))
    for name in (*job.channels, *map(direct_name, recipients)):
        reconciler.visit([name])
        if isinstance(reconciler.failures.get(name), Transient):
            return  # Slack may be down, and the sender knows when to stop trying


def _recipient(job: OverdueJob, workload: Workload) -> str | None:
    if not job.direct or layout.goes_to_unassigned(job, workload):
        return None
    return recipient_of(workload.match.pinged)


class _DigestWriter:
    """Lays out a day's digest, but for the parts that the outbox shows to be in Slack already."""

    def __init__(
        self,
        context: JobContext[OverdueJob],
        backlog: Backlog,
        last: Digest | None,
        unrouted: int,
        roster: Roster,
        private: set[str],
    ) -> None:
        self._private = private
        self._unrouted, self._on_duty = unrouted, roster.on_duty
        self._unassigned = roster.on_duty(context.job.unassigned)
        self._context, self._backlog, self._last = context, backlog, last
        self._state, self._job, self._day = context.state, context.job, backlog.totals.day
        self._expires_at = end_of(self._day, context.job.zone)
        self._places = Places(context.state, context.job)
        self._change = self._changes(None)
        self._lines: Lines = replace(
            lines_for(context), new=self._change.new if self._change else frozenset()
        )
        self._summaries: dict[str, str] = {}  # their keys, by channel

    def entries(self, workloads: Sequence[Workload]) -> Iterator[Entry]:
        if self._was_finished():
            return
        routed = by_channel(self._backlog.tickets, self._places.channel_for)
        for channel in self._places.channels:
            yield from self._summary(Place(channel), routed.get(channel, []))
        listed = self._listed()
        for workload in workloads:
            if listed:
                rest = [each for each in workload.tickets if self._hash(each) not in listed]
                workload = replace(workload, tickets=rest)
            for place, tickets in self._placed(workload).items():
                yield from self._list(place, replace(workload, tickets=tickets))
        yield from self._escalations(workloads)

    def _summary(self, place: Place, tickets: Sequence[Ticket]) -> Iterator[Entry]:
        if standing := self._places.standing(self._key(None), place):
            self._summaries[place.channel] = standing.key
            return
        key = self._summaries[place.channel] = self._places.key_at(self._key(None), place)
        overdue = [each for each in tickets if each.verdict == Verdict.OVERDUE]
        change = self._changes(place.channel) if self._job.route else self._change
        figures = Figures(
            totals=totals_of(tickets, self._backlog.totals),
            whole=self._backlog.totals if place.channel == self._job.channel else None,
            change=change and replace(change, new=self._lines.new & {t.first_key for t in overdue}),
            snoozed=sum(map(self._lines.is_snoozed, overdue)),
            has_lead_days=self._has_lead_days(),
            trust=self._backlog.trust,
            unrouted=self._unrouted,
        )
        summary = layout.summary(self._job, figures, has_buttons=self._context.has_buttons)
        yield self._entry(key, Part(summary), place, None)

    def _has_lead_days(self) -> bool:
        if tickets := self._backlog.tickets:
            return any(each.timings[0].lead_days is not None for each in tickets)
        return self._job.default is None or self._job.default.lead_days is not None

    def _changes(self, channel: str | None) -> SinceLastDigest | None:
        """Compare with the last digest's tickets, or with those of one channel."""
        if self._last is None or (before := self._last.overdue) is None:
            return None
        if channel:
            routes = self._last.routes or {}
            here = {r for r in {"", *routes.values()} if self._places.channel_for(r) == channel}
            before = {key: on for key, on in before.items() if routes.get(key, "") in here}
        return since_last_digest(before, self._backlog)

    def _placed(self, workload: Workload) -> dict[Place, list[Ticket]]:
        routed = by_channel(workload.tickets, self._places.channel_for)
        recipient = _recipient(self._job, workload)
        # A list that began in a channel ends there, whatever `direct` has since become.
        if not recipient or self._places.is_in_a_channel(self._key(workload.assignee)):
            return {Place(channel): tickets for channel, tickets in routed.items()}
        # A list that Slack refuses goes to a channel, so a private channel's tickets stay apart.
        apart = {name: routed.pop(name) for name in sorted(self._private & routed.keys())}
        fallback = next(iter(routed)) if len(routed) == 1 else self._job.channel
        rest = [each for each in workload.tickets if self._places.channel_for(each.route) in routed]
        lists = {Place(name, recipient, is_apart=True): each for name, each in apart.items()}
        return {Place(fallback, recipient): rest} | lists

    def _list(self, place: Place, workload: Workload) -> Iterator[Entry]:
        rest = layout.in_order(workload.tickets, self._lines)
        if not rest:
            return
        if self._job.listed == "new" and self._change:
            rest = layout.only_news(rest, self._lines)
        is_threaded = self._job.layout == "single_thread" and not place.recipient
        in_summary = self._summaries[place.channel] if is_threaded else None
        if standing := self._places.standing(self._key(workload.assignee), place):
            opening_key = standing.key
        else:
            opening_key = self._places.key_at(self._key(workload.assignee), place)
            opening = layout.opening(self._job, workload, rest, self._lines, self._unassigned)
            rest = rest[len(opening.tickets) :]
            yield self._entry(opening_key, opening, place, in_summary)
        keys = (self._places.key_at(self._key(workload.assignee, n), place) for n in count(1))
        free_keys = (key for key in keys if outbox.get(self._state, key) is None)
        for part in layout.continuations(workload.match.name, rest, self._lines):
            yield self._entry(next(free_keys), part, place, in_summary or opening_key)

    def _escalations(self, workloads: Sequence[Workload]) -> Iterator[Entry]:
        if (escalate := self._job.escalate) is None:
            return
        routed = [(each, by_channel(each.tickets, self._places.channel_for)) for each in workloads]
        for place in map(Place, self._places.channels):
            here = [replace(each, tickets=lists.get(place.channel, [])) for each, lists in routed]
            to = self._on_duty(escalate.to)
            for n, message in enumerate(layout.escalation(to, escalate.days_late, here)):
                key = digest_escalation_key(self._job.id, self._day, n)
                if not self._places.standing(key, place):
                    key, summary = self._places.key_at(key, place), self._summaries[place.channel]
                    yield self._entry(key, Part(message), place, summary, Kind.ESCALATION)

    def _key(self, assignee: str | None, part: int = 0) -> str:
        return digest_key(self._job.id, self._day, assignee, part)

    def _hash(self, ticket: Ticket) -> str:
        return ticket_hash(self._day, ticket.first_key)

    def _listed(self) -> set[str]:
        """Return the hashes of the tickets that this state or another has listed today."""
        hashes = map(self._hash, self._backlog.overdue)
        elsewhere = fingerprints.find(self._state, hashes)
        own = outbox.expiring(self._state, self._expires_at)
        return set(elsewhere).union(*(marker_in(entry).fingerprints for entry in own))

    def _was_finished(self) -> bool:
        """Whether another state has already posted all of today's digest.

        This state's own last post cannot tell, since it knows nothing of what was withdrawn.
        """
        if not any(each.ts for each in self._places.anywhere(self._key(None))):
            return False
        last = outbox.last_posted(self._state)
        return bool(last and not last.claimed_at and marker_in(last).waiting is Waiting.NOTHING)

    def _entry(
        self, key: str, part: Part, place: Place, parent_key: str | None, kind: Kind = Kind.DIGEST
    ) -> Entry:
        hashes = tuple(map(self._hash, part.tickets))
        return entry_for(
            Marker(kind, job_hash(self._job.id), key, fingerprints=hashes),
            part.message,
            self._context.now,
            destination=place.channel,
            recipient=place.recipient,
            parent_key=parent_key,
            expires_at=self._expires_at,
        )
