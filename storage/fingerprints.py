"""What was announced without this state's doing: found in Slack, or marked sent by an admin."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from storage.state import ANY_OF, JobState


@dataclass(frozen=True, slots=True)
class Fingerprint:
    hash: str
    message_key: str | None  # None where an admin marked it
    at: datetime
    about: str = ""  # the hash of its alert's subject, where the message records one


def add(state: JobState, fingerprints: Iterable[Fingerprint]) -> None:
    state.save("covers", Fingerprint, fingerprints, job=state.job)


def find(state: JobState, hashes: Iterable[str]) -> dict[str, Fingerprint]:
    # Most states have none, and then no hash needs computing.
    if not state.value("SELECT 1 FROM covers WHERE job = ? LIMIT 1", (state.job,)):
        return {}
    found = state.select(
        Fingerprint, f"covers WHERE job = ? AND hash IN {ANY_OF}", state.job, list(hashes)
    )
    return {each.hash: each for each in found}
