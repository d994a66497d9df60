"""What an overdue job asks of its source, and what it adds to each ticket from its own tables."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache

from jobs.kinds.overdue.settings import OverdueJob, setting_of
from jobs.kinds.overdue.tables import Store
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_code, fold
from jobs.runtime.wording import some_of
from jobs.sources.tickets import Histories, TicketSource, Wanted
from storage.tickets import Ticket

_NO_STORE = Store("", "")
_code = lru_cache(maxsize=16384)(as_code)


def wanted_by(job: OverdueJob, further: Mapping[str, str] | None = None) -> Wanted:
    """All that the job and its followers need of each open ticket."""
    named = _named(job, further)
    return Wanted(
        job.where,
        job.search,
        job.zone,
        details={name: setting for name, setting in named.items() if not _is_own(job, name)},
        dates={
            column: setting_of(name, setting)
            for name, timer in reversed(job.all_timers.items())
            for setting, column in (
                ("start", timer.start),
                ("stop", timer.stop),
                ("due", timer.due),
            )
            if column
        },
        category=job.fields.category,
        store=job.fields.store,
        priority_order=job.sort == "priority",
        has_sla_table=bool(job.sla and not job.match),
        needs_category=not (job.default or job.due or job.match),
        history=bool(job.pausing) and job.history is None,
    )


def add_values(
    job: OverdueJob,
    tickets: Iterable[Ticket],
    stores: Mapping[str, Store],
    report: RunReport,
    further: Mapping[str, str] | None = None,
) -> None:
    """Give each ticket its store's name, one region, and a value for each name in the settings.

    A ticket's own region comes before its store's.
    """
    own, unknown = [name for name in _named(job, further) if _is_own(job, name)], set()
    for ticket in tickets:
        if (store := stores.get(_code(ticket.store))) is None:
            unknown.add(ticket.store)
        name, region = store or _NO_STORE
        ticket.store, ticket.region = name or ticket.store, ticket.region or region
        if own:
            ticket.details = {**ticket.details, **{e: getattr(ticket, fold(e)) for e in own}}
    if job.stores and (codes := sorted(unknown - {""})):
        report.warn(f"{job.where}.stores: no row for store {some_of(codes)}. Add one")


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


def categories_of(tickets: Sequence[Ticket]) -> str:
    return some_of(sorted({f'"{each.category[:40]}"' for each in tickets}))


def _named(job: OverdueJob, further: Mapping[str, str] | None) -> dict[str, str]:
    named = {"route.by": job.routes, "sla.match": job.match, "show": job.show}
    return {**(further or {})} | {name: at for at, names in named.items() for name in names}


def _is_own(job: OverdueJob, name: str) -> bool:
    """Whether every ticket has a value of that name, so that the source is not asked for it."""
    return fold(name) in ("category", "store") or (fold(name) == "region" and bool(job.stores))
