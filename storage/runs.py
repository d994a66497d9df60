"""The record of each run."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from storage.state import JobState


class Outcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"
    INTERRUPTED = "interrupted"
    RUNNING = "running"


@dataclass(frozen=True)
class Run:
    at: datetime
    outcome: str
    detail: str | None = None  # the error, or the reason for skipping
    counts: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def mark_interrupted(state: JobState) -> None:
    """Record that the run which is still `running` has died. Only the locks can tell that."""
    sql = "UPDATE runs SET outcome = 'interrupted' WHERE job = ? AND outcome = 'running'"
    state.execute(sql, (state.job,))


def begin(state: JobState, at: datetime) -> None:
    state.save("runs", Run, [Run(at, Outcome.RUNNING)], job=state.job)


def finish(state: JobState, run: Run) -> None:
    state.execute(
        "UPDATE runs SET outcome = ?, detail = ?, counts = ?, warnings = ? "
        "WHERE job = ? AND outcome = 'running'",
        (run.outcome, run.detail, run.counts, run.warnings, state.job),
    )


def note_warnings(state: JobState, run: Run) -> None:
    """Replace the warnings of a run that has finished."""
    sql = "UPDATE runs SET warnings = ? WHERE job = ? AND at = ?"
    state.execute(sql, (run.warnings, state.job, run.at))


def last_tried(state: JobState, recently: datetime) -> Run | None:
    """The last run that was not skipped. One that never ended counts only if it began recently."""
    tried = "outcome IN ('ok', 'failed') OR (outcome != 'skipped' AND at > ?)"
    sql = f"runs WHERE job = ? AND ({tried}) ORDER BY id DESC"
    return state.first(Run, sql, state.job, recently)


def last(state: JobState) -> Run | None:
    return state.first(Run, "runs WHERE id = (SELECT max(id) FROM runs WHERE job = ?)", state.job)


def last_with(state: JobState, outcome: Outcome) -> Run | None:
    return state.first(
        Run, "runs WHERE job = ? AND outcome = ? ORDER BY id DESC", state.job, outcome
    )


def any_after(state: JobState, at: datetime) -> bool:
    return bool(state.value("SELECT 1 FROM runs WHERE job = ? AND at > ? LIMIT 1", (state.job, at)))


def since(state: JobState, at: datetime) -> list[Run]:
    return state.select(Run, "runs WHERE job = ? AND at >= ? ORDER BY at", state.job, at)


def counts_of(state: JobState, name: str, at: datetime) -> list[tuple[datetime, int]]:
    """Each run's time since then, and its count of that name. One that failed may not have got
    as far as counting, so it is left out unless it has the count.
    """
    return [
        (run.at, run.counts.get(name, 0))
        for run in since(state, at)
        if run.outcome == Outcome.OK or name in run.counts
    ]
