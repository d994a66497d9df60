"""What `check` says of any job that reads a window over a log."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise, takewhile

from bot.kinds.finding import Finding, passed, warned
from bot.kinds.window import recent_lag
from jobs.calendar.schedule import HOURLY
from jobs.kinds.window import WindowJob
from jobs.runtime.times import show_duration, show_time
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext

CLOCK_SLACK = timedelta(minutes=5)
YEAR = timedelta(days=366)


def window_findings(context: JobContext[WindowJob], times: Sequence[datetime]) -> Iterator[Finding]:
    """`times` are those of the rows of the last `max_lookback`."""
    from jobs.sources.sql.query import takes_since
    from jobs.sources.sql.since_proof import prove_since  # slow to import

    job, where, now = context.job, context.where, context.now
    yield passed(
        f"{where}: sources.{job.source} answers, the query has its columns, and the last "
        f"{show_duration(job.max_lookback)} hold {counted(len(times), 'row')}"
    )
    yield from map(warned, context.report.warnings)
    if not takes_since(job.query):
        yield warned(f"{where}: the query reads the whole view. Add WHERE created_at >= :since")
    elif proof := prove_since(
        job.log, job.query, where, "created_at", now, job.max_lookback, job.zone
    ):
        yield passed(proof)
    if times and (newest := max(times)) > now + CLOCK_SLACK:
        yield warned(
            f"{where}: the newest activity is {show_duration(newest - now)} in the future, and "
            f"waits until then. Set sources.{job.source}.timezone to the zone of the view's times"
        )
    yield from _left_out(context, times)
    lag, afters = recent_lag(context), [step.after for step in job.escalate if step.after]
    if lag and afters and min(afters) < lag.median:
        yield warned(
            f"{where}: escalate.after is {show_duration(min(afters))}, but rows usually take "
            f"{show_duration(lag.median)} to arrive, so work that is done may escalate. Raise it"
        )
    if job.working_hours:
        yield from _long_breaks(context)


def _left_out(context: JobContext[WindowJob], times: Sequence[datetime]) -> Iterator[Finding]:
    record, start = context.record(), context.now - context.job.lookback
    before = record.ignore_before
    if before and (missed := sum(start <= at < before for at in times)):
        remedy = "Go through them by hand"
        if record.watermark is None:
            remedy = "The job has read nothing yet, so move the state aside to start it afresh"
        yield warned(
            f"{context.where}: the first run had a shorter lookback, so nothing before "
            f"{show_time(before, context.job.zone)} alerts. That leaves out "
            f"{counted(missed, 'row')} within today's lookback. {remedy}"
        )


def _long_breaks(context: JobContext[WindowJob]) -> Iterator[Finding]:
    job, now = context.job, context.now
    runs = job.timetable().runs_after(now, HOURLY)
    breaks = ((end - start, start) for start, end in pairwise(takewhile((now + YEAR).__gt__, runs)))
    length, start = max(breaks, default=(timedelta(), now))
    if (needed := length + job.lookback) > job.max_lookback:
        yield warned(
            f"{context.where}: the days off after {show_time(start, context.job.zone)} "
            f'would put activity out of reach. Set max_lookback = "{needed.days + 1}d"'
        )
