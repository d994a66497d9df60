"""What is amiss with a backlog's due times: gaps that a run warns of, and doubtful settings."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from jobs.kinds.overdue.reading import categories_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import policy_of, read_sla
from jobs.runtime.report import RunReport
from jobs.runtime.wording import counted, some_of
from jobs.sla.policy import WHILE_READING, Policy
from jobs.sources.table import split_remedies
from storage.tickets import RESOLUTION, Basis, Ticket, Verdict


def warn_of_gaps(
    job: OverdueJob, policy: Policy, tickets: Sequence[Ticket], now: datetime, report: RunReport
) -> None:
    where = job.where
    if not tickets:
        report.warn(f"{where}: there is no open ticket at all. If that is wrong, so is the search")
    if later := sum(each.created_at > now + WHILE_READING for each in tickets):
        report.warn(
            f"{where}: the count of open tickets includes {later:,} created after the run's time. "
            "With --at, the source is still read as it is today; without it, check the source's "
            "timezone"
        )
    misread = [
        each
        for each in tickets
        if any(timing.verdict is Verdict.NO_LEAD_TIME and timing.problem for timing in each.timings)
    ]
    if misread:
        report.warn(
            f"{where}.sla: no lead time for {counted(len(misread), 'ticket')}, in category "
            f"{categories_of(misread)}, whose SLA row cannot be read. Correct that row"
        )
    owns = [(each, each.timings[0]) for each in tickets]
    if uncovered := [
        t for t, own in owns if own.verdict is Verdict.NO_LEAD_TIME and not own.problem
    ]:
        report.warn(
            f"{where}.sla: no lead time for {counted(len(uncovered), 'ticket')}, in category "
            f"{categories_of(uncovered)}. Add SLA rows for them, or set default_lead_days or "
            "default_target"
        )
    warn_of_unjudged(where, tickets, report)
    by_default = [ticket for ticket, own in owns if own.basis is Basis.DEFAULT]
    if by_default and has_no_row(policy, tickets):
        categories = sorted({row.conditions[0] for row in policy.table.rows})
        report.warn(
            f"{where}.sla: no ticket's category has an SLA row, so the default applies to all. The "
            f"tickets have {categories_of(by_default)}, and the table has "
            f"{some_of(categories, 5)}. Check the category's field or column"
        )


def has_no_row(policy: Policy, tickets: Iterable[Ticket]) -> bool:
    """Whether a table by category gives none of the tickets a target, which is likely a mistake."""
    table = policy.table
    is_by_category = not table.is_ordered and any(RESOLUTION in row.targets for row in table.rows)
    return is_by_category and not any(table.terms(e, RESOLUTION).target_row for e in tickets)


def warn_of_unjudged(where: str, tickets: Iterable[Ticket], report: RunReport) -> None:
    problems = {
        ticket.key: timing.problem
        for ticket in tickets
        for timing in ticket.timings
        if timing.verdict is Verdict.NOT_JUDGED
    }
    if problems:
        told, remedy = split_remedies(f"{key[:40]}: {why}" for key, why in problems.items())
        number = counted(len(problems), "ticket")
        report.warn(f"{where}: {number} cannot be judged ({some_of(told, 3)}){remedy}")


def doubts(job: OverdueJob, tickets: Iterable[Ticket]) -> Iterator[str]:
    """Name the settings that are valid, but likely give other due times than were meant.

    Any of them may be meant, so a real run does not warn of them.
    """
    table = policy_of(job, read_sla(job), RunReport()).table
    yield from job.tickets_source.doubts(job.zone)
    targets = [timer.default_target for timer in job.all_timers.values()]
    targets += [each for row in table.rows if not row.clock for each in row.targets.values()]
    if job.calendar_settings.hours is None and any(e and e.lead_days is None for e in targets):
        yield (
            f"{job.where}: a target is in hours, but the calendar has no hours, so all 24 of a "
            'business day count. Set such as hours = "09:00-18:00" under [calendar], or '
            '"00:00-24:00" if that is meant'
        )
    for row, above in table.unreachable():
        why = (
            f"{some_of(each.place for each in above)} always comes first"
            if above
            else "it is empty"
        )
        yield f"{job.where}.sla: {row.place} can never apply, since {why}. Move it up, or remove it"
    rest = {each.category for each in tickets if each.timings[0].basis is Basis.DEFAULT}
    if job.sla and rest:
        default = "default_target" if job.default_target else "default_lead_days"
        which = [f"category {some_of(sorted(rest - {''}))}"] if any(rest) else []
        which += ["tickets with no category"] if "" in rest else []
        yield (
            f"{job.where}.sla: no row for {' or '.join(which)}, so {default} applies. Add rows if "
            "that is not meant"
        )
