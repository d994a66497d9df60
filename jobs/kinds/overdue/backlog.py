"""An overdue job's backlog: read whole, compared with what is remembered, judged and stored."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache, partial

from jobs.kinds.overdue.doubts import warn_of_gaps
from jobs.kinds.overdue.reading import read_open
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import RememberedSla, policy_of, read_sla
from jobs.runtime.report import RunReport
from jobs.runtime.times import wall_clock
from jobs.sla.policy import Policy
from jobs.tickets.order import key_order, priority_order
from jobs.tickets.reading import Read
from jobs.tickets.ticket_set import Guarded, TicketSet
from jobs.tickets.trust import Trust
from storage import backlog as backlogs
from storage import job_records
from storage import tickets as stored
from storage.backlog import DayCount, Totals
from storage.locks import Lock
from storage.state import JobState
from storage.tickets import BY_TARGET, UNKNOWN_ROUTE, Assignee, Ticket, Verdict, assignees_of


@dataclass(frozen=True)
class Backlog:
    """The open tickets that one read showed, judged and in order."""

    totals: Totals
    tickets: list[Ticket]
    policy: Policy
    trust: Trust
    read: Read
    closed: Mapping[str, str] = field(default_factory=dict)  # statuses, by first key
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
    `exact` reads even the histories that cannot make a ticket late.
    """
    table = read_sla(job)
    policy = policy_of(job, table, report)
    read = read_open(job, policy, now, report, state, exact=exact or bool(job.followers))
    if state is None:
        backlog = judged(job, read, read.open, policy, Trust(now, timedelta()))
    else:
        with Lock(state.path, f"{job.id}.tickets") as lock:  # several jobs may read at once
            lock.wait()
            backlog = _remember(job, state, read, RememberedSla(job, state, table, policy), wait)
    report.counts.update(each.verdict.value for each in backlog.tickets)
    report.counts.update(["closed"] * len(read.closed), open=len(backlog.tickets))
    warn_of_gaps(job, backlog.policy, backlog.tickets, now, report)
    if backlog.trust.shrunk_at:
        report.warn(backlog.trust.warning(job.where))
    return backlog


def judged(
    job: OverdueJob, read: Read, tickets: list[Ticket], policy: Policy, trust: Trust
) -> Backlog:
    """Give each of those tickets of the read its timings and its route, and put them in order."""
    for ticket in tickets:
        policy.judge(ticket, read.at)
        if job.route:
            is_awaited = job.route.by in ticket.lacking
            ticket.route = ticket.details[job.route.by] or (UNKNOWN_ROUTE if is_awaited else "")
    today, since = job.local_date(read.at), job.local_date(read.since) if read.since else None
    totals = Totals(today, read.at, since, unreadable=read.unreadable_rows, routed_by=job.routed_by)
    tickets = sorted(tickets, key=partial(_rank, job))
    return Backlog(totals_of(tickets, totals), tickets, policy, trust, read)


def _remember(
    job: OverdueJob, state: JobState, read: Read, sla: RememberedSla, wait: timedelta | None
) -> Backlog:
    """Store the values that any of the jobs still trusts, and return those that this one does."""
    backlogs.forget_routes(state, job.routed_by)
    dates = [name for each in job.all_timers.values() for name in (each.stop, each.due) if name]
    remembered = TicketSet(
        state,
        read,
        Guarded(job.routes, job.match, dates, job.pausing),
        search=f"{job.source} {job.search} {job.created_within} {job.closed_status}",
        wait=job.resolve_after,
    )
    shared = remembered.trust
    own = shared if wait is None else replace(shared, wait=wait)
    backlog = judged(job, read, remembered.present(shared), sla.policy(shared), shared)
    standing, gone = remembered.absent(own)
    listed = [*backlog.tickets, *standing]
    losses = [since for each in listed for since in each.lacking.values()] + sla.losses(shared)
    totals = replace(totals_of(listed, backlog.totals), lacking_since=min(losses, default=None))
    with state.transaction():
        # A slow read must not undo a newer one. One from the future is from a clock that was ahead.
        if not ((newest := backlogs.totals(state)) and read.at < newest.read_at <= wall_clock()):
            job_records.note(state, refreshed_at=read.at, refresh_error=None)
            stored.save(state, listed, gone, partial(_rank, job))
            backlogs.save(state, totals, listed, _channel_counts(job, listed, totals.day))
            sla.save(shared)
    if losses and own != shared:
        backlog = judged(job, read, remembered.present(own), sla.policy(own), own)
    return replace(backlog, trust=own, closed=remembered.closed, is_compared=not remembered.is_new)


def _rank(job: OverdueJob, ticket: Ticket) -> str:
    """Make text that sorts tickets in the order in which they are listed."""
    place, days, due = ticket.timing.urgency
    first = priority_order(ticket.priority, ticket.priority_rank) if job.sort == "priority" else ""
    return f"{first}\t{place}{99_999 + days}{due:010.0f}{key_order(ticket.key)}"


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
    if own.basis in BY_TARGET:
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
