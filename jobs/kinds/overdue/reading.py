"""Reads an overdue job's open or resolved tickets, with what its own tables add to them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import lru_cache

from jobs.kinds.overdue.settings import OverdueJob, setting_of
from jobs.kinds.overdue.tables import Store, read_stores
from jobs.runtime.report import RunReport
from jobs.runtime.times import start_of
from jobs.runtime.values import as_code, fingerprint, fold
from jobs.runtime.wording import some_of
from jobs.sla.policy import Policy
from jobs.sources.tickets import Histories, TicketSource, Wanted
from jobs.tickets.reading import Read, distinct_tickets, read_histories, read_tickets
from jobs.tickets.ticket_set import recognise
from storage import backlog
from storage.state import JobState
from storage.tickets import Ticket

_NO_STORE = Store("", "")
_code = lru_cache(maxsize=16384)(as_code)


def read_open(
    job: OverdueJob,
    policy: Policy,
    now: datetime,
    report: RunReport,
    state: JobState | None,
    *,
    exact: bool,
) -> Read:
    """Read the job's search. Unless `exact`, skip each changelog that cannot make a ticket late."""
    stores, wanted = read_stores(job, report), wanted_by(job)
    if job.created_within is not None:
        oldest = max(job.local_date(now) - job.created_within, date(1970, 1, 2))
        wanted = replace(wanted, since=start_of(oldest, job.zone))
    if state is None or backlog.totals(state) is None:
        wanted = replace(wanted, all_histories=wanted.history)
    with job.tickets_source.open(report) as source:
        read = read_tickets(source, wanted, job.closing, now, report)
        unknown = add_values(job, read.open, stores)
        if job.stores and unknown:
            codes = some_of(sorted(unknown))
            report.warn(f"{job.where}.stores: no row for store {codes}. Add one")
            if job.stores.query:
                read.unnamed_stores = {e for e in unknown if job.channel_for(e) == job.channel}
        # A history that is kept is of today's statuses, and only a changelog follows the version.
        statuses = fingerprint(*sorted(job.pausing))
        for ticket in read.open:
            ticket.version = ticket.version + statuses if ticket.version and wanted.history else ""
        if state:
            recognise(state, read, source, job.closing, report)
        unread = [each for each in read.open if each.history is None and policy.can_pause(each)]
        if wanted.history and not exact:
            unread = [each for each in unread if not policy.is_on_time_in_any_case(each, now)]
        if unread:
            read_histories(histories_of(job, source, now, report), unread, job.pausing)
    return read


def read_resolved(
    job: OverdueJob,
    policy: Policy,
    span: tuple[datetime, datetime],
    now: datetime,
    report: RunReport,
    by: Sequence[str] = (),
) -> list[Ticket]:
    """Read and judge the `past` tickets that were resolved in the span, with the values in `by`."""
    stores, wanted = read_stores(job, report), wanted_by(job, by)
    # `past` need not return what is only shown, or what only a deadlines job routes by.
    names = {*job.match, *by, job.routed_by}
    wanted = replace(
        wanted,
        search=job.search_for_past(),
        resolved=span,
        details={name: at for name, at in wanted.details.items() if name in names},
        priority_order=False,
        all_histories=wanted.history,
    )
    with job.tickets_source.open(report) as source:
        tickets = distinct_tickets(source, wanted, report)
        add_values(job, tickets, stores, by)
        if pausable := list(filter(policy.can_pause, tickets)):
            read_histories(histories_of(job, source, now, report), pausable, job.pausing)
    for ticket in tickets:
        ticket.is_closed, ticket.route = True, ticket.details.get(job.routed_by, "")
        policy.judge(ticket, now)
    return tickets


def wanted_by(job: OverdueJob, by: Sequence[str] = ()) -> Wanted:
    """All that the job and its followers need of each open ticket."""
    named = _named(job, by)
    return Wanted(
        job.where,
        job.search,
        job.zone,
        details={name: setting for name, setting in named.items() if not _is_own(job, name)},
        dates={
            column: setting_of(name, setting)
            for name, timer in reversed(job.all_timers.items())
            for setting in ("start", "stop", "due")
            if (column := getattr(timer, setting))
        },
        category=job.fields.category,
        store=job.fields.store,
        priority_order=job.sort == "priority",
        has_sla_table=bool(job.sla and not job.match),
        needs_category=not (job.default or job.due or job.match),
        history=bool(job.pausing) and job.history is None,
    )


def add_values(
    job: OverdueJob, tickets: Iterable[Ticket], stores: Mapping[str, Store], by: Sequence[str] = ()
) -> set[str]:
    """Give each ticket its store's name, one region, and a value for each name in the settings.

    A ticket's own region comes before its store's. Returns the codes of the stores with no row.
    """
    own, unknown = [name for name in _named(job, by) if _is_own(job, name)], set()
    for ticket in tickets:
        if (store := stores.get(_code(ticket.store))) is None:
            unknown.add(ticket.store)
        name, region = store or _NO_STORE
        ticket.store, ticket.region = name or ticket.store, ticket.region or region
        if own:
            ticket.details = {**ticket.details, **{e: getattr(ticket, fold(e)) for e in own}}
    return unknown - {""}


def histories_of(
    job: OverdueJob, source: TicketSource, now: datetime, report: RunReport
) -> Histories:
    """The job's `history` query, or else the source's own changelog."""
    if job.history is None:
        assert source.changelog, "checked when the settings are loaded"
        return source.changelog
    from jobs.sources.sql.history import HistoryQuery  # slow to import

    where, warehouse = f"{job.where}.history", job.warehouse_named(job.history.source)
    return HistoryQuery(where, warehouse, job.history.query, job.pausing, job.zone, now, report)


def _named(job: OverdueJob, by: Sequence[str]) -> dict[str, str]:
    """Each further column or field that is needed, with the setting that names it."""
    named = {"--by": by, "route.by": job.routes, "sla.match": job.match, "show": job.show}
    return {name: setting for setting, names in named.items() for name in names}


def _is_own(job: OverdueJob, name: str) -> bool:
    """Whether every ticket has a value of that name, so that the source is not asked for it."""
    return fold(name) in ("category", "store") or (fold(name) == "region" and bool(job.stores))
