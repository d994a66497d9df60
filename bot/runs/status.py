"""How a job is doing, from the state alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.kinds.table import views_of
from bot.kinds.views import SourceFacts
from jobs.calendar.schedule import Timetable
from jobs.kinds.job import Job
from jobs.people.rotas import duties, troubles
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext, load_roster_without_fail
from jobs.settings.root import Settings
from storage import job_records, outbox, rotas, runs
from storage.locks import is_working
from storage.runs import Outcome, Run
from storage.state import JobState, State

EXPIRED_SHOWN_FOR = timedelta(days=3)
# A scheduled run may wait this long behind other work before it counts as missed.
LATE_AT_MOST = timedelta(minutes=10)


@dataclass(frozen=True, kw_only=True)
class JobStatus(SourceFacts):
    """Its fields are the keys of `duebell status --json`."""

    kind: str
    outcome: str | None
    last_run: datetime | None
    error: str | None
    skipped_because: str | None
    counts: dict[str, int]
    last_success: datetime | None
    last_failure: datetime | None
    next_run: datetime | None
    paused_until: datetime | None
    unpinged: dict[str, str]
    queued: int
    uncertain: list[str]
    is_failing: bool  # its last run that was not skipped failed
    missed_run: datetime | None  # the first scheduled time since which no run has begun
    read_age: timedelta | None


def statuses_of(
    settings: Settings, state: State, jobs: Iterable[Job], now: datetime
) -> dict[str, JobStatus]:
    return {job.name: _status_of(settings, state.of(job.id), job, now) for job in jobs}


def _status_of(settings: Settings, state: JobState, job: Job, now: datetime) -> JobStatus:
    record, run = job_records.get(state), _last_run(state, job)
    success = runs.last_with(state, Outcome.OK)
    failure = runs.last_with(state, Outcome.FAILED)
    was_skipped = run is not None and run.outcome == Outcome.SKIPPED
    paused_until = record.pause_end(now)
    waiting = outbox.count_pending(state)
    warnings = list(run.warnings) if run else []
    is_failing = run is not None and run.outcome == Outcome.FAILED
    if was_skipped and failure and (success is None or success.at < failure.at):
        is_failing = True
        warnings.append(f"The last run that was not skipped failed: {failure.detail}")
    if record.refresh_error:
        warnings.append(f"The last refresh failed: {record.refresh_error}")
    if (error := outbox.pending_error(state)) and error not in str(run and run.detail):
        warnings.append(f"Messages are waiting: {error}")
    if expired := outbox.count_expired(state, now - EXPIRED_SHOWN_FOR):
        warnings.append(f"{counted(expired, 'message')} expired unsent at the end of their day")
    for name in settings.rotas_of(job):
        warnings += _rota_troubles(settings, state, name, now)
    reading = views_of(JobContext(settings, state, job, now)).facts()
    reading = replace(reading, warnings=list(dict.fromkeys(warnings + reading.warnings)))
    timetable = job.timetable()
    return JobStatus(
        kind=job.kind,
        outcome=run.outcome if run else None,
        last_run=run.at if run else None,
        error=run.detail if run and not was_skipped else None,
        skipped_because=run.detail if run and was_skipped else None,
        counts=run.counts if run else {},
        last_success=success.at if success else None,
        last_failure=failure.at if failure else None,
        next_run=next(timetable.runs_after(paused_until or now), None),
        paused_until=paused_until,
        unpinged=record.unpinged,
        queued=waiting.get("queued", 0) + waiting.get("sending", 0),
        uncertain=[entry.key for entry in outbox.uncertain(state)],
        is_failing=is_failing,
        missed_run=None if paused_until else missed_run(timetable, run, now),
        read_age=max(now - reading.read_at, timedelta()) if reading.read_at else None,
        **vars(reading),
    )


def missed_run(timetable: Timetable, last: Run | None, now: datetime) -> datetime | None:
    """Return the first scheduled time since which no run has begun, if that is long past."""
    if last is None or last.outcome == Outcome.RUNNING:
        return None
    due = next(timetable.runs_after(last.at), None)
    return due if due and now - due > LATE_AT_MOST else None


def _last_run(state: JobState, job: Job) -> Run | None:
    run = runs.last(state)
    if run and run.outcome == Outcome.RUNNING and not is_working(state.path, job.id):
        # It may have ended between the two questions, so ask again before calling it dead.
        run = runs.last(state)
        if run and run.outcome == Outcome.RUNNING:
            return replace(run, outcome=Outcome.INTERRUPTED)
    return run


def _rota_troubles(settings: Settings, state: State, name: str, now: datetime) -> Iterator[str]:
    yield from troubles(feed := rotas.get(state, name), settings.timezone, now)
    if present := [each for each in duties(feed, now) if each.start <= now]:
        roster = load_roster_without_fail(settings, state, now)
        if not any(each.people(roster) for each in present):
            yield f"rotas.{name}: the present shift matches nobody, so its fallback is pinged"
