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
    unsure_since: datetime | None = None  # since when Slack has not told which route is private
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


def note(state: JobState, **changes: object) -> None:
    """Sets those fields of the job's record, and leaves the others as they are."""
    with state.transaction():
        state.execute("INSERT INTO jobs (id) VALUES (?) ON CONFLICT DO NOTHING", (state.job,))
        state.update("jobs", JobRecord, "id = ?", state.job, **changes)


def ignore_at_least_before(state: JobState, at: datetime) -> None:
    state.execute("UPDATE jobs SET floor = max(floor, ?) WHERE id = ?", (at, state.job))


def make_refresh_due(state: JobState) -> None:
    note(state, refreshed_at=datetime.fromtimestamp(0, UTC))
