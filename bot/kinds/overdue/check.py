"""What `check` says of an overdue job."""

from collections.abc import Iterator
from datetime import timedelta

from bot.kinds.finding import Finding, passed, warned
from bot.kinds.people_check import PeopleCheck
from jobs.kinds.overdue.doubts import doubts
from jobs.kinds.overdue.reading import read_backlog
from jobs.kinds.overdue.report import read_report
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.source import open_source
from jobs.runtime.report import RunReport
from jobs.runtime.values import fold, fold_all
from jobs.runtime.wording import counted, did_you_mean, some_of
from jobs.settings.context import JobContext
from jobs.sla.timing import Basis
from jobs.sources.jira import client
from jobs.sources.jira.settings import JiraSource
from jobs.sources.jira.tickets import field_ids
from storage.backlog import Backlog

STATUSES_WITHIN = timedelta(days=365)


def findings(
    context: JobContext[OverdueJob], people: PeopleCheck, in_channel: set[str] | None
) -> Iterator[Finding]:
    settings, job, now = context.settings, context.job, context.now
    where, source, report = f"jobs.{job.name}", settings.sources[job.source], RunReport()
    if isinstance(source, JiraSource):
        with client.connect(source) as jira:
            yield passed(
                f"{jira.where}: signed in to {'Cloud' if jira.is_cloud else 'Data Center'}"
            )
            wanted = (*job.fields.category, *filter(None, [job.fields.store]))
            yield passed(f"{where}.fields: {', '.join(field_ids(jira, job, wanted, verify=True))}")
    read = read_backlog(job, now, report)
    yield passed(
        f"{where}: the {'jql' if job.jql else 'query'} finds "
        f"{counted(read.totals.open, 'open ticket')}, of which {read.totals.overdue:,} overdue"
    )
    yield from map(warned, report.warnings)
    yield from map(warned, doubts(job, read.tickets))
    yield from _own_due(context, read)
    yield from _pauses(context, read)
    yield from people.assignees(job, read.assignees, in_channel)
    if job.past:
        yield from _past(context)


def _own_due(context: JobContext[OverdueJob], read: Backlog) -> Iterator[Finding]:
    job = context.job
    if job.due and read.tickets:
        own = sum(each.basis not in ("", Basis.SLA_ROW, Basis.DEFAULT) for each in read.tickets)
        text = f'{context.where}.due: "{job.due}" has a readable value on {counted(own, "ticket")}'
        yield passed(text) if own else warned(f"{text}. Check that it is the one that you mean")


def _pauses(context: JobContext[OverdueJob], read: Backlog) -> Iterator[Finding]:
    job = context.job
    if not job.pause_on:
        if job.history:
            yield warned(f"{context.where}.history: it is not used. Name statuses in pause_on")
        return
    with open_source(job, RunReport()) as source:
        used = source.statuses(context.now - STATUSES_WITHIN)
    used = (used | {each.status for each in read.tickets}) - {""}
    unused = [status for status in job.pause_on if fold(status) not in fold_all(used)]
    for status in unused:
        hint = did_you_mean(status, used) or f" It has: {some_of(sorted(used), 20) or 'none'}"
        yield warned(
            f'{context.where}.pause_on: the source never uses the status "{status}".{hint}'
        )
    if not unused:
        paused = counted(sum(each.paused for each in read.tickets), "ticket")
        yield passed(f"{context.where}.pause_on: the source uses each status; {paused} paused now")


def _past(context: JobContext[OverdueJob]) -> Iterator[Finding]:
    now, report = context.now, RunReport()
    week = read_report(context.job, now - timedelta(days=7), now, now, report)
    resolved = counted(week.current.total.resolved, "ticket")
    yield passed(f"{context.where}.past: finds {resolved} resolved in the last 7 days")
    yield from (warned(each) for each in report.warnings if f"{context.where}.past" in each)
