"""What `check` says of an overdue job."""

from collections.abc import Iterator
from datetime import timedelta

from bot.kinds.finding import Finding, passed, warned
from bot.kinds.people_check import PeopleCheck
from jobs.kinds.overdue.backlog import Backlog, read_backlog
from jobs.kinds.overdue.doubts import doubts
from jobs.kinds.overdue.reading import histories_of, wanted_by
from jobs.kinds.overdue.report import read_report
from jobs.kinds.overdue.settings import OverdueJob, setting_of
from jobs.runtime.report import RunReport
from jobs.runtime.values import fold, fold_all
from jobs.runtime.wording import counted, did_you_mean, some_of
from jobs.settings.context import JobContext

STATUSES_WITHIN = timedelta(days=365)


def findings(context: JobContext[OverdueJob], people: PeopleCheck) -> Iterator[Finding]:
    job, now, where, report = context.job, context.now, context.where, RunReport()
    with job.tickets_source.open(report) as source:
        yield from map(passed, source.verify(wanted_by(job), job.past))
    read = read_backlog(job, now, report)
    yield passed(
        f"{where}: the {job.tickets_source.search_setting or 'source'} finds "
        f"{counted(read.totals.open, 'open ticket')}, of which {read.totals.overdue:,} overdue"
    )
    yield from map(warned, report.warnings)
    yield from map(warned, doubts(job, read.tickets))
    yield from _dates(context, read)
    yield from _pauses(context, read)
    yield from people.assignees(job, read.assignees)
    if job.has_past:
        yield from _past(context)


def _dates(context: JobContext[OverdueJob], read: Backlog) -> Iterator[Finding]:
    for name, setting in wanted_by(context.job).dates.items() if read.tickets else ():
        readable = sum(name in e.dates and not e.dates[name].problem for e in read.tickets)
        tickets = counted(readable, "ticket")
        text = f'{context.where}.{setting}: "{name}" has a readable value on {tickets}'
        yield (
            passed(text) if readable else warned(f"{text}. Check that it is the one that you mean")
        )


def _pauses(context: JobContext[OverdueJob], read: Backlog) -> Iterator[Finding]:
    job, now, report = context.job, context.now, RunReport()
    if not job.pausing:
        if job.history:
            yield warned(f"{context.where}.history: it is not used. Name statuses in pause_on")
        return
    with job.tickets_source.open(report) as source:
        used = histories_of(job, source, now, report).statuses(now - STATUSES_WITHIN)
    used = (used | {each.status for each in read.tickets}) - {""}
    for name, timer in job.all_timers.items():
        where = f"{context.where}.{setting_of(name, 'pause_on')}"
        unused = [status for status in timer.pause_on if fold(status) not in fold_all(used)]
        for status in unused:
            hint = did_you_mean(status, used) or f" It has: {some_of(sorted(used), 20) or 'none'}"
            yield warned(f'{where}: the source never uses the status "{status}".{hint}')
        if timer.pause_on and not unused:
            paused = sum(e.paused and e.timer == name for t in read.tickets for e in t.timings)
            yield passed(
                f"{where}: the source uses each status; {counted(paused, 'ticket')} paused now"
            )


def _past(context: JobContext[OverdueJob]) -> Iterator[Finding]:
    now, report = context.now, RunReport()
    week = read_report(context.job, now - timedelta(days=7), now, now, report)
    resolved = counted(week.current.total.resolved, "ticket")
    yield passed(f"{context.where}.past: finds {resolved} resolved in the last 7 days")
    yield from (warned(each) for each in report.warnings if f"{context.where}.past" in each)
