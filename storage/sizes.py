"""How large each job's set of rows or tickets was when a read was last believed."""

from dataclasses import dataclass
from datetime import datetime

from storage.state import JobState


@dataclass(frozen=True)
class Size:
    search: str  # a hash, since another search is not compared with this one
    rows: int
    shrunk_at: datetime | None = None  # since when each read has lacked most of them


def get(state: JobState) -> Size | None:
    return state.first(Size, "sizes WHERE job = ?", state.job)


def save(state: JobState, size: Size) -> None:
    state.save("sizes", Size, [size], job=state.job)
