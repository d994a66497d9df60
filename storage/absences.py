"""Who is away or will be, and who covers for them."""

from dataclasses import dataclass
from datetime import datetime

from storage.state import State


@dataclass(frozen=True)
class Absence:
    user: str
    username: str
    cover: str  # empty where nobody covers
    until: datetime
    since: datetime | None = None  # None for leave that began when it was recorded
    set_by: str = ""  # who recorded it, where that is known

    def has_begun(self, at: datetime) -> bool:
        return self.since is None or self.since <= at

    def overlaps(self, other: "Absence") -> bool:
        return all(a.since is None or a.since < b.until for a, b in ((self, other), (other, self)))


def not_over(state: State, now: datetime) -> list[Absence]:
    """Return everyone's present and planned leave, the earliest first."""
    return state.select(Absence, "leaves WHERE until > ? ORDER BY until, user", now)


def current(state: State, now: datetime) -> list[Absence]:
    """Return the leave that has begun and is not over."""
    return [each for each in not_over(state, now) if each.has_begun(now)]


def planned(state: State, user: str, now: datetime) -> list[Absence]:
    """Return that person's leave that has not begun yet, the earliest first."""
    return state.select(Absence, "leaves WHERE user = ? AND since > ? ORDER BY since", user, now)


def save(state: State, absence: Absence) -> list[Absence]:
    """Record the leave in place of any of that person's that it overlaps, and return those."""
    with state.transaction():
        theirs = state.select(Absence, "leaves WHERE user = ? ORDER BY until", absence.user)
        replaced = [each for each in theirs if each.overlaps(absence)]
        for each in replaced:
            remove(state, each)
        state.save("leaves", Absence, [absence])
    return replaced


def remove(state: State, absence: Absence) -> None:
    state.execute("DELETE FROM leaves WHERE user = ? AND until = ?", (absence.user, absence.until))


def end(state: State, user: str, now: datetime) -> bool:
    """End that person's present leave, and return whether there was one."""
    with state.transaction():
        present = [each for each in current(state, now) if each.user == user]
        for each in present:
            remove(state, each)
    return bool(present)
