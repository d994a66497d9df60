"""What is amiss with a backlog's due times: gaps that a run warns of, and doubtful settings."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache

from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import policy_of, read_sla
from jobs.runtime.report import RunReport
from jobs.runtime.wording import counted, some_of
from jobs.sla.policy import WHILE_READING, Policy
from jobs.sources.table import split_remedies
from storage.tickets import BY_TARGET, RESOLUTION, Basis, Ticket, Verdict


def warn_of_gaps(
    job: OverdueJob, policy: Policy, tickets: Sequence[Ticket], now: datetime, report: RunReport
) -> None:
    where = job.where
    if not tickets:
        report.warn(f"{where}: there is no open ticket at all. If that is wrong, so is the search")
    if later := [each.key[:40] for each in tickets if each.created_at > now + WHILE_READING]:
        report.warn(
            f"{where}: the count of open tickets includes {len(later):,} created after the run's "
            f"time ({some_of(later, 3)}). With --at, the source is still read as it is today; "
            "without it, check their dates and the source's timezone"
        )
    untimed = [(t, e) for t in tickets for e in t.timings if e.verdict is Verdict.NO_LEAD_TIME]
    misread = list({t.key: t for t, timing in untimed if timing.problem}.values())
    uncovered = [t for t, timing in untimed if not (timing.problem or timing.is_idle)]
    for group, remedy in (
        (misread, ", whose SLA row cannot be read. Correct that row"),
        (uncovered, ". Add SLA rows for them, or set default_lead_days or default_target"),
    ):
        if group:
            which = f"{counted(len(group), 'ticket')}, in category {_categories(group)}"
            report.warn(f"{where}.sla: no lead time for {which}{remedy}")
    _warn_of_unjudged(where, tickets, report)
    _warn_if_no_row_fits(f"{where}.sla", policy, tickets, report)


def warn_of_ageing_out(
    job: OverdueJob, tickets: Iterable[Ticket], now: datetime, report: RunReport
) -> None:
    """Warn of the tickets that will leave the search before a timer of theirs is breached."""
    if (period := job.created_within) is None:
        return
    oldest_on = cache(lambda day: day - period)
    ahead = (
        (ticket, timing.due_at)
        for ticket in tickets
        for timing in ticket.timings
        if timing.due_at and timing.due_at > now and not timing.stop
    )
    if keys := {t.key[:40] for t, due in ahead if t.created_on < oldest_on(job.local_date(due))}:
        report.warn(
            f"{job.where}.created_within: {some_of(sorted(keys), 3)} will be too old for it before "
            "the due time, so no breach will be told. Make it longer than the longest target"
        )


def warn_of_unscored(where: str, policy: Policy, tickets: list[Ticket], report: RunReport) -> None:
    """Warn of the resolved tickets that a report cannot score, or may score wrongly."""
    _warn_of_unjudged(where, tickets, report)
    if untimed := [each for each in tickets if each.timings[0].verdict is Verdict.NO_LEAD_TIME]:
        report.warn(
            f"{where}: {counted(len(untimed), 'ticket')} cannot be judged: there is no SLA row "
            f"for category {_categories(untimed)}"
        )
    _warn_if_no_row_fits(where, policy, tickets, report)


def _warn_if_no_row_fits(
    where: str, policy: Policy, tickets: Sequence[Ticket], report: RunReport
) -> None:
    """Warn where the table names categories and the tickets have others, which hides a mistake.

    An ordered table may name only the exceptions, so there it takes tickets that have none at all.
    """
    table = policy.table
    named = sorted({row.conditions[0] for row in table.rows if RESOLUTION in row.targets} - {""})
    timed = [each for each in tickets if each.timings[0].basis in BY_TARGET]
    has_one = (
        e.category if table.is_ordered else table.terms(e, RESOLUTION).target_row for e in tickets
    )
    if named and timed and not any(has_one):
        report.warn(
            f"{where}: no ticket's category has an SLA row, so the default applies to all. The "
            f"tickets have {_categories(timed)}, and the table has {some_of(named, 5)}. Check the "
            "category's field or column, or choose rows by another with sla.match"
        )


def _warn_of_unjudged(where: str, tickets: Iterable[Ticket], report: RunReport) -> None:
    problems = {
        t.key: e.problem for t in tickets for e in t.timings if e.verdict is Verdict.NOT_JUDGED
    }
    if problems:
        told, remedy = split_remedies(f"{key[:40]}: {why}" for key, why in problems.items())
        number = counted(len(problems), "ticket")
        report.warn(f"{where}: {number} cannot be judged ({some_of(told, 3)}){remedy}")


def _categories(tickets: Iterable[Ticket]) -> str:
    return some_of(sorted({f'"{each.category[:40]}"' for each in tickets}))


def doubts(job: OverdueJob, tickets: Sequence[Ticket]) -> Iterator[str]:
    """Name the settings that are valid, but likely give other due times than were meant.

    Any of them may be meant, so a real run does not warn of them.
    """
    table = policy_of(job, read_sla(job), RunReport()).table
    yield from job.tickets_source.doubts(job.zone)
    targets = [timer.default_target for timer in job.all_timers.values()]
    targets += [each for row in table.rows if not row.clock for each in row.targets.values()]
    if job.work_calendar.settings.hours is None and any(e and e.lead_days is None for e in targets):
        yield (
            f"{job.where}: a target is in hours, but the calendar has no hours, so all 24 of a "
            'business day count. Set such as hours = "09:00-18:00" under [calendar], or '
            '"00:00-24:00" if that is meant'
        )
    for row, above in table.unreachable():
        first = some_of(each.place for each in above)
        why = f"{first} always comes first" if above else "it is empty"
        yield f"{job.where}.sla: {row.place} can never apply, since {why}. Move it up, or remove it"
    for name, named in table.unmatched(tickets):
        yield (
            f"{job.where}.sla: no open ticket has a {name} that the table names "
            f"({some_of(named, 5)}). Check that they are spelled as the source has them"
        )
    rest = {each.category for each in tickets if each.timings[0].basis is Basis.DEFAULT}
    if job.sla and rest:
        default = "default_target" if job.default_target else "default_lead_days"
        which = [f"category {some_of(sorted(rest - {''}))}"] if any(rest) else []
        which += ["tickets with no category"] if "" in rest else []
        yield (
            f"{job.where}.sla: no row for {' or '.join(which)}, so {default} applies. Add rows if "
            "that is not meant"
        )
