"""Reads an overdue job's sources whole and judges them, or fails."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache

from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.source import open_source
from jobs.kinds.overdue.tables import read_stores, read_targets
from jobs.runtime.report import RunReport
from jobs.runtime.times import start_of
from jobs.runtime.values import as_code, fold, fold_all
from jobs.runtime.wording import counted, some_of
from jobs.sla.rules import Listing, Pauses, Rules, Verdict, judge
from jobs.sources.table import split_remedies
from jobs.sources.tickets import UNASSIGNED, Ticket, Wanted
from storage.backlog import Backlog, JudgedTicket

# A ticket may be created while the source is read.
WHILE_READING = timedelta(minutes=15)


def read_backlog(
    job: OverdueJob,
    now: datetime,
    report: RunReport,
    *,
    route_by: str | None = None,
    exact: bool = False,
) -> Backlog:
    """Raises a Failure unless the search and the tables are read whole.

    `route_by` takes the place of the job's own `route.by`. Unless `exact`, a Jira ticket that is
    on time whatever its pauses is judged without them, and has `history_skipped`.
    """
    rules = read_rules(job, report)
    route_by = route_by or (job.route.by if job.route else None)
    listing = Listing(job.show, route_by, job.sort == "priority")
    since = None
    if job.created_within is not None:
        since = max(job.local_date(now) - job.created_within, date(1970, 1, 2))
    start = start_of(since, job.zone) if since else None
    wanted = Wanted(
        search=job.jql or job.query or "",
        since=start,
        details=tuple(dict.fromkeys(filter(None, (*listing.show, listing.route_by)))),
        due=job.due,
        priority_order=listing.by_priority,
    )
    unreadable_in_tables = report.counts["unreadable"]
    with open_source(job, report) as source:
        tickets = source.tickets(wanted)
        unreadable = report.counts["unreadable"] - unreadable_in_tables
        aged_out = frozenset(each.key for each in tickets if start and each.created_at < start)
        tickets = [each for each in tickets if each.key not in aged_out]
        may_skip = job.pause_on and source.has_changelog and not exact
        skipped = _on_time_in_any_case(tickets, rules, job, now) if may_skip else set()
        pauses = source.pauses(
            [t for t in tickets if job.pause_on and rules.can_pause(t) and t.key not in skipped],
            now,
        )
    unmatched = list(_unmatched_tables(job, rules, tickets))
    unknown = frozenset(each.key for each in tickets if not each.is_assignee_known)
    _warn_of_later_tickets(job, tickets, now, report)
    backlog = judge(
        _drained(tickets, pauses),
        rules,
        now,
        since=since,
        unreadable=unreadable,
        pauses=pauses,
        history_skipped=skipped,
        listing=listing,
    )
    report.counts["open"] = backlog.totals.open
    report.counts.update(Counter(ticket.verdict for ticket in backlog.tickets))
    _warn_of_gaps(job, rules, backlog, report)
    for warning in unmatched:
        report.warn(warning)
    left_out = frozenset(report.unreadable_tickets).difference(t.key for t in backlog.tickets)
    return replace(backlog, unreadable=left_out, aged_out=aged_out, unknown_assignee=unknown)


def read_rules(job: OverdueJob, report: RunReport) -> Rules:
    return Rules(
        business=job.business_time(),
        targets=read_targets(job, report),
        default=job.default,
        stores=read_stores(job, report),
    )


def _drained(tickets: list[Ticket], pauses: Pauses) -> Iterator[Ticket]:
    """Lets go of each ticket once it is judged, so that a large backlog is not held twice."""
    tickets.reverse()
    while tickets:
        yield tickets[-1]
        pauses.pop(tickets.pop().key, None)


def _on_time_in_any_case(
    tickets: Iterable[Ticket], rules: Rules, job: OverdueJob, now: datetime
) -> set[str]:
    """A pause that is over can only make a due time later, and so can a later creation.

    So one sum, from the start of the day, serves all of that day's tickets of a category.
    """
    pause_on, clock = fold_all(job.pause_on), rules.business

    @cache
    def is_on_time(day: date, category: str) -> bool:
        earliest = Ticket("", "", start_of(day, clock.zone), UNASSIGNED, category=category)
        return rules.timing(earliest, (), now).verdict == Verdict.ON_TIME

    return {
        each.key
        for each in tickets
        if is_on_time(clock.date_of(each.created_at), each.category)
        and rules.can_pause(each)
        and fold(each.status) not in pause_on
    }


def _warn_of_later_tickets(
    job: OverdueJob, tickets: Iterable[Ticket], now: datetime, report: RunReport
) -> None:
    latest = now + WHILE_READING
    if later := sum(each.created_at > latest for each in tickets):
        report.warn(
            f"jobs.{job.name}: the count of open tickets includes {later:,} created after the "
            "run's time. With --at, the source is still read as it is today; without it, check "
            "the source's timezone"
        )


def _warn_of_gaps(job: OverdueJob, rules: Rules, backlog: Backlog, report: RunReport) -> None:
    where = f"jobs.{job.name}"
    if not backlog.tickets:
        report.warn(f"{where}: there is no open ticket at all. If that is wrong, so is the search")
    untimed = [each for each in backlog.tickets if each.verdict == Verdict.NO_LEAD_TIME]
    if misread := [each for each in untimed if as_code(each.category) in rules.targets]:
        report.warn(
            f"{where}.sla: no lead time for {counted(len(misread), 'ticket')}, in category "
            f"{categories_of(misread)}, whose SLA row cannot be read. Correct that row"
        )
    if uncovered := [each for each in untimed if as_code(each.category) not in rules.targets]:
        report.warn(
            f"{where}.sla: no lead time for {counted(len(uncovered), 'ticket')}, in category "
            f"{categories_of(uncovered)}. Add SLA rows for them, or set default_lead_days or "
            "default_target"
        )
    warn_of_unjudged(where, {t.key: t.problem for t in backlog.tickets if t.problem}, report)


def warn_of_unjudged(where: str, problems: Mapping[str, str], report: RunReport) -> None:
    """`problems` says by key why each ticket cannot be judged."""
    if problems:
        told, remedy = split_remedies(f"{key[:40]}: {why}" for key, why in problems.items())
        tickets = counted(len(problems), "ticket")
        report.warn(f"{where}: {tickets} cannot be judged ({some_of(told, 3)}){remedy}")


def _unmatched_tables(job: OverdueJob, rules: Rules, tickets: Collection[Ticket]) -> Iterator[str]:
    by_default = [each for each in tickets if not (each.due or each.problem)]
    if job.sla and job.default and by_default and not any(map(rules.has_row, tickets)):
        yield (
            f"jobs.{job.name}.sla: no ticket's category has an SLA row, so the default applies to "
            f"all. The tickets have {categories_of(by_default)}, and the table has "
            f"{some_of(sorted(rules.targets), 5)}. Check the category's field or column"
        )
    codes = {ticket.store for ticket in tickets} - {""}
    if job.stores and (unknown := sorted(c for c in codes if as_code(c) not in rules.stores)):
        yield f"jobs.{job.name}.stores: no row for store {some_of(unknown)}. Add one"


def categories_of(tickets: Iterable[Ticket | JudgedTicket]) -> str:
    return some_of(sorted({f'"{each.category[:40]}"' for each in tickets}))
