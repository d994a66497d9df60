"""Who is away, and who covers for them."""

from dataclasses import dataclass
from datetime import datetime

from storage.state import State


@dataclass(frozen=True)
class Absence:
    user: str
    username: str
    cover: str
    until: datetime


def current(state: State, now: datetime) -> list[Absence]:
    return state.select(Absence, "absences WHERE until > ?", now)


def save(state: State, absence: Absence) -> None:
    state.save("absences", Absence, [absence])


def end(state: State, user: str, now: datetime) -> bool:
    return state.execute("DELETE FROM absences WHERE user = ? AND until > ?", (user, now)) == 1
