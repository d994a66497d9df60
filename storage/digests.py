"""Each overdue job's last digest, which the next one is compared with."""

from dataclasses import dataclass
from datetime import date

from storage.state import State


@dataclass(frozen=True)
class Digest:
    day: date
    # Creation dates by ticket key. None where the digest was only marked as sent.
    overdue: dict[str, str] | None


def last(state: State, job: str) -> Digest | None:
    return state.first(Digest, "digests WHERE job = ?", job)


def last_day(state: State, job: str) -> date | None:
    day: date | None = state.value("SELECT day FROM digests WHERE job = ?", (job,))
    return day


def save(state: State, job: str, digest: Digest) -> None:
    state.save("digests", Digest, [digest], job=job)


def forget(state: State, job: str) -> None:
    state.execute("DELETE FROM digests WHERE job = ?", (job,))
