"""What each job remembers between runs."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from storage.state import State


@dataclass(frozen=True)
class JobRecord:
    id: str
    kind: str = ""
    channel_setting: str | None = None
    channel: str | None = None  # the id that `channel_setting` resolved to
    workspace_url: str | None = None
    bots: list[str] = field(default_factory=list)  # all that posted for it, the latest last
    looked_at: datetime | None = None
    looked_in: str | None = None
    must_look: bool = True  # a new or restored state may be behind Slack
    floor: datetime | None = None
    watermark: datetime | None = None
    read_at: datetime | None = None
    swept_at: datetime | None = None
    gap_from: datetime | None = None
    gap_to: datetime | None = None
    paused_until: datetime | None = None
    mailed_at: datetime | None = None  # set for as long as a failure lasts
    refreshed_at: datetime | None = None
    refresh_error: str | None = None
    emptied_at: datetime | None = None  # since when a sizeable backlog has read as empty
    unpinged: dict[str, str] = field(default_factory=dict)  # name: reason

    def pause_end(self, now: datetime) -> datetime | None:
        """None unless the job is paused at that time."""
        return self.paused_until if self.paused_until and now < self.paused_until else None

    def is_paused(self, now: datetime) -> bool:
        return self.pause_end(now) is not None


def get(state: State, job: str) -> JobRecord:
    return state.first(JobRecord, "jobs WHERE id = ?", job) or JobRecord(job)


def of_kind(state: State, kind: str) -> list[JobRecord]:
    return state.select(JobRecord, "jobs WHERE kind = ?", kind)


def update(state: State, job: str, **columns: Any) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    with state.transaction():
        state.execute("INSERT OR IGNORE INTO jobs (id) VALUES (?)", (job,))
        state.execute(f"UPDATE jobs SET {assignments} WHERE id = ?", (*columns.values(), job))


def raise_floor(state: State, job: str, floor: datetime) -> None:
    state.execute("UPDATE jobs SET floor = max(floor, ?) WHERE id = ?", (floor, job))
