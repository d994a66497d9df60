"""What each job remembers between runs."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from storage.state import JobState, State, stored_as


@dataclass(frozen=True)
class JobRecord:
    id: str
    kind: str = ""

    workspace_url: str | None = None
    bots: list[str] = field(default_factory=list)  # all that posted for it, the latest last
    reconciled_at: datetime | None = stored_as("looked_at")
    must_reconcile: bool = stored_as("must_look", True)  # a new or restored state may be behind
    searched_from: datetime | None = None  # what was posted before this may be unknown

    read_at: datetime | None = None
    ignore_before: datetime | None = stored_as("floor")
    kept_from: datetime | None = None  # an older alert was let go before this release first ran
    watermark: datetime | None = None
    swept_at: datetime | None = None
    gap_from: datetime | None = None
    gap_to: datetime | None = None
    quiet_after: datetime | None = None  # the watermark for which `stalls_at` was worked out
    stalls_at: datetime | None = None

    refreshed_at: datetime | None = None
    refresh_error: str | None = None

    steps: dict[str, list[int]] | None = None  # the seconds of its `after` and `late` steps
    at_all_hours: bool = False  # whether some of its work follows a clock of its own
    paused_until: datetime | None = None
    mailed_at: datetime | None = None  # set for as long as a failure lasts
    unpinged: dict[str, str] = field(default_factory=dict)  # name: reason

    def pause_end(self, now: datetime) -> datetime | None:
        """Returns when the job's pause ends, or None if it is not paused at that time."""
        return self.paused_until if self.paused_until and now < self.paused_until else None

    def is_paused(self, now: datetime) -> bool:
        return self.pause_end(now) is not None


def get(state: JobState) -> JobRecord:
    """Returns the job's record, which is empty where it has never run."""
    return state.first(JobRecord, "jobs WHERE id = ?", state.job) or JobRecord(state.job)


def of_kind(state: State, kind: str) -> list[JobRecord]:
    return state.select(JobRecord, "jobs WHERE kind = ?", kind)


def register(state: JobState, kind: str) -> None:
    _set(state, kind=kind)


def note_reconciled(state: JobState, at: datetime, bots: list[str], site: str) -> None:
    _set(state, looked_at=at, must_look=False, bots=bots, workspace_url=site)


def note_behind(state: JobState) -> None:
    _set(state, must_look=True)


def note_searched_from(state: JobState, at: datetime) -> None:
    _set(state, searched_from=at)


def ignore_before(state: JobState, at: datetime) -> None:
    _set(state, floor=at)


def ignore_at_least_before(state: JobState, at: datetime) -> None:
    state.execute("UPDATE jobs SET floor = max(floor, ?) WHERE id = ?", (at, state.job))


def note_set_read(state: JobState, at: datetime) -> None:
    _set(state, read_at=at)


def note_window_read(
    state: JobState, at: datetime, watermark: datetime | None, *, was_sweep: bool
) -> None:
    _set(state, read_at=at, watermark=watermark, **({"swept_at": at} if was_sweep else {}))


def note_kept_from(state: JobState, at: datetime) -> None:
    _set(state, kept_from=at)


def note_gap(state: JobState, start: datetime, end: datetime) -> None:
    _set(state, gap_from=start, gap_to=end)


def note_quiet(state: JobState, watermark: datetime, stalls_at: datetime) -> None:
    _set(state, quiet_after=watermark, stalls_at=stalls_at)


def note_refresh_begun(state: JobState, at: datetime) -> None:
    _set(state, refreshed_at=at)


def make_refresh_due(state: JobState) -> None:
    _set(state, refreshed_at=datetime.fromtimestamp(0, UTC))


def note_refresh_failed(state: JobState, error: str) -> None:
    _set(state, refresh_error=error)


def note_refreshed(state: JobState, at: datetime) -> None:
    _set(state, refreshed_at=at, refresh_error=None)


def note_steps(state: JobState, steps: dict[str, list[int]]) -> None:
    _set(state, steps=steps)


def note_hours(state: JobState, *, at_all_hours: bool) -> None:
    _set(state, at_all_hours=at_all_hours)


def pause_until(state: JobState, at: datetime) -> None:
    _set(state, paused_until=at)


def note_mailed(state: JobState, at: datetime | None) -> None:
    _set(state, mailed_at=at)


def note_unpinged(state: JobState, reasons: dict[str, str]) -> None:
    _set(state, unpinged=reasons)


def _set(state: JobState, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    with state.transaction():
        state.execute("INSERT INTO jobs (id) VALUES (?) ON CONFLICT DO NOTHING", (state.job,))
        state.execute(f"UPDATE jobs SET {assignments} WHERE id = ?", (*columns.values(), state.job))
