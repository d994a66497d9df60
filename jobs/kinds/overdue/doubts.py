"""Settings that are valid, but that likely give other due times than were meant.

Any of them may be meant, so a real run does not warn of them.
"""

from collections.abc import Iterable, Iterator
from zoneinfo import ZoneInfo

from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import read_targets
from jobs.runtime.report import RunReport
from jobs.runtime.wording import some_of
from jobs.sla.timing import Basis
from jobs.sources.sql.settings import SqlSource
from storage.backlog import JudgedTicket


def doubts(job: OverdueJob, tickets: Iterable[JudgedTicket]) -> Iterator[str]:
    where, source = f"jobs.{job.name}", job.source_named(job.source)
    if isinstance(source, SqlSource) and _may_hold_local_times(source, job.zone):
        yield (
            f"sources.{job.source}: it has no timezone, so a time without a zone is read as UTC. "
            f'If the files hold local times, set timezone = "{job.zone}" there too, or '
            '"UTC" if that is meant'
        )
    if job.calendar_settings.hours is None:
        targets = [job.default, *read_targets(job, RunReport()).values()]
        if any(each and each.lead_days is None and not each.round_the_clock for each in targets):
            yield (
                f"{where}: a target is in hours, but the calendar has no hours, so all 24 "
                'of a business day count. Set such as hours = "09:00-18:00" under [calendar], or '
                '"00:00-24:00" if that is meant'
            )
    rest = {each.category for each in tickets if each.basis == Basis.DEFAULT}
    if job.sla and rest:
        default = "default_target" if job.default_target else "default_lead_days"
        which = [f"category {some_of(sorted(rest - {''}))}"] if any(rest) else []
        which += ["tickets with no category"] if "" in rest else []
        yield (
            f"{where}.sla: no row for {' or '.join(which)}, so {default} "
            "applies. Add rows if that is not meant"
        )


def _may_hold_local_times(source: SqlSource, team_zone: ZoneInfo) -> bool:
    """A warehouse usually keeps UTC, but DuckDB without a database reads people's exports."""
    reads_exports = source.dialect == "duckdb" and source.file is None
    is_assumed = "timezone" not in source.model_fields_set
    return reads_exports and is_assumed and team_zone.key != source.timezone.key
