"""An overdue job's backlog: read whole, compared with what is remembered, judged and stored."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache
from operator import attrgetter

from jobs.kinds.overdue.doubts import warn_of_gaps
from jobs.kinds.overdue.reading import add_values, histories_of, wanted_by
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import (
    LACKING,
    policy_of,
    read_sla,
    read_stores,
    trusted_rows,
    with_rows,
)
from jobs.runtime.report import RunReport
from jobs.runtime.times import start_of, wall_clock
from jobs.sla.policy import Policy
from jobs.sources.table import Table
from jobs.tickets.order import key_order, priority_order
from jobs.tickets.reading import Read, note_pausing_statuses, read_histories, read_tickets
from jobs.tickets.ticket_set import Guarded, TicketSet, recognise
from jobs.tickets.trust import Trust
from storage import backlog as backlogs
from storage import job_records
from storage import tickets as stored
from storage.backlog import DayCount, Totals
from storage.locks import Lock
from storage.state import JobState
from storage.tickets import UNKNOWN_ROUTE, Assignee, Basis, Ticket, Verdict, assignees_of


@dataclass(frozen=True)
class Backlog:
    """The open tickets that one read showed, judged and in order."""

    totals: Totals
    tickets: list[Ticket]
    policy: Policy
    trust: Trust
    closed: Mapping[str, str] = field(default_factory=dict)  # statuses, by first key
    # The keys of others that the source showed. A search that leaves out old tickets itself never
    # shows them: `totals.since` tells which those are.
    unreadable: Set[str] = frozenset()
    aged_out: Set[str] = frozenset()
    is_compared: bool = False  # with an earlier read, so that what it lacks is known to be lost

    @property
    def assignees(self) -> list[Assignee]:
        return assignees_of(self.tickets)

    @property
    def overdue(self) -> list[Ticket]:
        return [ticket for ticket in self.tickets if ticket.verdict is Verdict.OVERDUE]


def read_backlog(
    job: OverdueJob,
    now: datetime,
    report: RunReport,
    state: JobState | None = None,
    *,
    exact: bool = False,
    wait: timedelta | None = None,
) -> Backlog:
    """Read and judge the tickets. Raises a Failure unless they and the tables are read whole.

    With the job's `state`, the read is compared with what is remembered, and stored. A lost value
    then stands until it has been gone for `wait`, which defaults to the longest that a job needs.

    Unless `exact` is given or a deadlines job needs it, the changelog of a ticket that is on time
    whatever its pauses is not read.
    """
    table = read_sla(job)
    policy, since = policy_of(job, table, report), _oldest_day(job, now)
    start = start_of(since, job.zone) if since else None
    read = _read(job, policy, start, now, report, state, exact=exact or bool(job.followers))
    blank = Totals(job.local_date(now), now, since, 0, 0, 0, 0, read.unreadable_rows)
    if state is None:
        tickets = judged(job, read.open, policy, now)
        backlog = Backlog(totals_of(tickets, blank), tickets, policy, Trust(now, timedelta()))
    else:
        with Lock(state.path, f"{job.id}.tickets") as lock:  # several jobs may read at once
            lock.wait()
            remembered = TicketSet(
                state, read, _guarded(job),
                search=f"{job.source} {job.search} {job.created_within} {job.closed_status}",
                since=start, now=now, wait=job.resolve_after,
            )  # fmt: skip
            backlog = _renew(job, state, remembered, table, policy, blank, wait)
    report.counts.update(Counter(each.verdict.value for each in backlog.tickets))
    report.counts.update(["closed"] * len(read.closed), open=len(backlog.tickets))
    warn_of_gaps(job, backlog.policy, backlog.tickets, now, report)
    if backlog.trust.shrunk_at:
        report.warn(backlog.trust.warning(job.where))
    return replace(backlog, unreadable=read.unreadable, aged_out=read.aged_out)


def _oldest_day(job: OverdueJob, now: datetime) -> date | None:
    if job.created_within is None:
        return None
    return max(job.local_date(now) - job.created_within, date(1970, 1, 2))


def _read(
    job: OverdueJob,
    policy: Policy,
    since: datetime | None,
    now: datetime,
    report: RunReport,
    state: JobState | None,
    *,
    exact: bool,
) -> Read:
    stores, wanted = read_stores(job, report), wanted_by(job)
    is_first = state is None or backlogs.totals(state) is None
    wanted = replace(wanted, since=since, all_histories=wanted.history and is_first)
    with job.tickets_source.open(report) as source:
        read = read_tickets(source, wanted, job.closing, report)
        add_values(job, read.open, stores, report)
        note_pausing_statuses(read.open, job.pausing)
        if state:
            recognise(state, read, source, job.closing, report)
        unread = [each for each in read.open if each.history is None and policy.can_pause(each)]
        if wanted.history and not exact:
            unread = [each for each in unread if not policy.is_on_time_in_any_case(each, now)]
        if unread:
            read_histories(histories_of(job, source, now, report), unread, job.pausing)
    return read


def _guarded(job: OverdueJob) -> Guarded:
    dates = [name for each in job.all_timers.values() for name in (each.stop, each.due) if name]
    return Guarded(job.routes, job.match, dates, job.pausing)


def _renew(
    job: OverdueJob,
    state: JobState,
    remembered: TicketSet,
    table: Table | None,
    policy: Policy,
    blank: Totals,
    wait: timedelta | None,
) -> Backlog:
    """Store the tickets as all the jobs trust the read, and return them as this reader does."""
    now, shared = blank.read_at, remembered.trust
    own = shared if wait is None else replace(shared, wait=wait)
    query = job.sla.query if job.sla else None
    known = backlogs.sla_rows(state, query) if query else []

    def as_trusted(trust: Trust) -> tuple[list[Ticket], Policy, list[dict[str, str]]]:
        rows = trusted_rows(job, table, known, trust) if table and query else []
        trusted = policy
        if table and any(LACKING in row for row in rows):
            trusted = policy_of(job, with_rows(table, rows), RunReport())
        return judged(job, remembered.present(trust), trusted, now), trusted, rows

    tickets, trusted, rows = as_trusted(shared)
    standing, gone = remembered.absent(own)
    listed = [*tickets, *(_ranked(job, each) for each in standing)]
    losses = [since for each in listed for since in each.lacking.values()]
    losses += [datetime.fromisoformat(row[LACKING]) for row in rows if LACKING in row]
    totals = replace(totals_of(listed, blank), lacking_since=min(losses, default=None))
    totals = replace(totals, routed_by=job.route.by if job.route else "")
    with state.transaction():
        # A slow read must not undo a newer one. One from the future is from a clock that was ahead.
        if not ((newest := backlogs.totals(state)) and now < newest.read_at <= wall_clock()):
            job_records.note_refreshed(state, now)
            stored.save(state, listed, gone)
            backlogs.save(state, totals, listed, _channel_counts(job, listed, blank.day))
            if query and rows != known:
                backlogs.save_sla_rows(state, query, rows)
    if losses and own != shared:
        tickets, trusted, _ = as_trusted(own)
    return Backlog(
        totals_of(tickets, blank),
        tickets,
        trusted,
        own,
        remembered.closed,
        is_compared=not remembered.is_new,
    )


def judged(job: OverdueJob, tickets: list[Ticket], policy: Policy, now: datetime) -> list[Ticket]:
    """Give each ticket its timings, its route and its rank, and return them in that order."""
    for ticket in tickets:
        _ranked(job, policy.judge(ticket, now))
        if job.route:
            is_awaited = job.route.by in ticket.lacking
            ticket.route = ticket.details[job.route.by] or (UNKNOWN_ROUTE if is_awaited else "")
    return sorted(tickets, key=attrgetter("rank"))


def _ranked(job: OverdueJob, ticket: Ticket) -> Ticket:
    place, days, due = ticket.timing.urgency
    first = priority_order(ticket.priority, ticket.priority_rank) if job.sort == "priority" else ""
    ticket.rank = f"{first}\t{place}{99_999 + days}{due:010.0f}{key_order(ticket.key)}"
    return ticket


def totals_of(tickets: Sequence[Ticket], whole: Totals) -> Totals:
    """The totals of a backlog or of a part of one. An unreadable ticket may belong to any part."""
    verdicts = Counter(ticket.verdict for ticket in tickets)
    return replace(
        whole,
        open=len(tickets),
        overdue=verdicts[Verdict.OVERDUE],
        by_calendar_days=sum(_is_late_by_calendar_days(each, whole) for each in tickets),
        no_lead_time=verdicts[Verdict.NO_LEAD_TIME],
        paused=verdicts[Verdict.PAUSED],
        not_judged=verdicts[Verdict.NOT_JUDGED],
    )


def _is_late_by_calendar_days(ticket: Ticket, totals: Totals) -> bool:
    """Whether a count with no days off, hours or pauses would have called the ticket late."""
    own, *others = ticket.timings
    if any(each.verdict is Verdict.OVERDUE for each in others):
        return True
    if own.lead_days is not None:
        return (totals.day - ticket.created_on).days > own.lead_days
    if own.basis in (Basis.SLA_ROW, Basis.DEFAULT):
        return totals.read_at - ticket.created_at > (own.allowed or timedelta())
    return own.verdict is Verdict.OVERDUE


def _channel_counts(job: OverdueJob, tickets: Iterable[Ticket], day: date) -> dict[str, DayCount]:
    if job.route is None:
        return {}
    channel_for = cache(job.channel_for)
    counts = Counter((channel_for(e.route), e.verdict is Verdict.OVERDUE) for e in tickets)
    return {
        name: DayCount(day, counts[name, True] + counts[name, False], counts[name, True])
        for name in job.channels
    }
