"""What `check` says of a deadlines job. Its overdue job's own check covers the source."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise, takewhile

from bot.kinds.deadlines.runs import DeadlinesRuns, stages_at
from bot.kinds.finding import Finding, passed, warned
from bot.kinds.people_check import PeopleCheck
from jobs.calendar import schedule
from jobs.kinds.deadlines.rules import Standing
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.overdue.backlog import Backlog, read_backlog
from jobs.runtime.report import RunReport
from jobs.runtime.times import show_span
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext

WEEK = timedelta(days=7)


def findings(context: JobContext[DeadlinesJob], people: PeopleCheck) -> Iterator[Finding]:
    kind = DeadlinesRuns(context)
    backlog = read_backlog(context.job.overdue_job(), context.now, RunReport())
    yield from _next_run(kind, backlog)
    yield from _warnings(context, _targets(backlog))
    yield from people.assignees(kind.job, backlog.assignees)


def _next_run(kind: DeadlinesRuns, backlog: Backlog) -> Iterator[Finding]:
    context, job, where = kind.context, kind.job, kind.context.where
    stages = stages_at(context, context.now)
    deadlines = [each for each in stages.deadlines(backlog.tickets) if not each.timing.is_idle]
    tally = Counter(each.standing for each in deadlines)
    yield passed(
        f"{where}: of {counted(len(backlog.tickets), 'open ticket')} in {job.backlog}, "
        f"{tally[Standing.ALERTING]:,} at a stage that alerts, and "
        f"{tally[Standing.TOO_OLD]:,} left to the digest"
    )
    if unknown := tally[Standing.UNKNOWN]:
        yield warned(
            f"{where}: no alert can come for {counted(unknown, 'ticket')} with no due time. "
            f"`duebell export {job.backlog}` lists every ticket's verdict"
        )
    yield from kind.check_raising(e.about for e in deadlines if e.standing is Standing.ALERTING)


def _targets(backlog: Backlog) -> list[timedelta]:
    """Returns the spans of the settings, and those that only tickets show, such as Jira's."""
    targets = [timer.default_target for timer in backlog.policy.timers.values()]
    targets += [each for row in backlog.policy.table.rows for each in row.targets.values()]
    allowed = {each.allowed for ticket in backlog.tickets for each in ticket.timings}
    return sorted(filter(None, allowed | {each.span for each in targets if each}))


def _warnings(context: JobContext[DeadlinesJob], targets: list[timedelta]) -> Iterator[Finding]:
    job, where, gap = context.job, f"{context.where}.warn", _longest_gap(context)
    for threshold in job.warn:
        shortest = targets[0] if targets else threshold.left
        if shortest and gap and (notice := threshold.notice(shortest)) < gap:
            of_target = "" if notice == threshold.left else f" of a {show_span(shortest)} target"
            yield warned(
                f'{where}: "{threshold.text}" leaves {show_span(notice)}{of_target}, which is '
                f"shorter than the schedule's interval of up to {show_span(gap)}, so a ticket "
                "can breach with no warning. Warn earlier, or run more often"
            )
        if targets and threshold.left >= shortest:
            yield warned(
                f'{where}: "{threshold.text}" is no shorter than a target of '
                f"{show_span(shortest)}, so such a ticket warns as soon as it is created. Use a "
                'share, such as "75%"'
            )


def _longest_gap(context: JobContext[DeadlinesJob]) -> timedelta | None:
    """Returns the most time that a ticket can use between two runs, if the job has a schedule."""
    job, now = context.job, context.now
    if job.schedule == schedule.OFF:
        return None
    clock = job.overdue_job().business_time()
    runs = takewhile(lambda at: at < now + WEEK, job.timetable().runs_after(now))
    usual = schedule.usual_gap(job.schedule, now, job.zone)
    return max([usual, *(clock.between(*pair) for pair in pairwise(runs))])
