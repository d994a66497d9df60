"""What `check` says of a conditions job."""

from collections.abc import Iterator

from bot.kinds.conditions.runs import ConditionsRuns
from bot.kinds.finding import Finding, passed, warned
from bot.kinds.people_check import PeopleCheck
from jobs.kinds.conditions import ConditionsJob, read_set
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.sources.tickets import Wanted


def findings(
    context: JobContext[ConditionsJob], people: PeopleCheck, in_channel: set[str] | None
) -> Iterator[Finding]:
    kind = ConditionsRuns(context)
    with kind.job.source_named(kind.job.source).open(kind.report) as source:
        wanted = Wanted(context.where, kind.job.search, kind.job.zone, category=())
        yield from map(passed, source.verify(wanted))
    job, where, rows = (
        kind.job,
        context.where,
        read_set(kind.job, kind.state, kind.now, kind.report),
    )
    pings = kind.row_subjects.check(rows.values(), people, in_channel)
    yield passed(
        f"{where}: sources.{job.source} answers with all that the settings name, and the "
        f"{'jql' if job.jql else 'query'} finds {counted(len(rows), 'row')}"
    )
    yield from map(warned, kind.report.warnings)
    yield from kind.check_raising(rows)
    yield from pings
