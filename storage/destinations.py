"""The places where each job posts, and the turns to post there that every job shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from storage.state import ANY_OF, JobState, State


@dataclass(frozen=True)
class Destination:
    name: str  # a channel as the settings give it, or @ and a member's ID
    channel: str
    reconciled_at: datetime | None = None


@dataclass(frozen=True)
class Rate:
    name: str
    interval: float
    burst: int = 0  # turns that may be taken ahead of time


def get(state: JobState, name: str) -> Destination | None:
    return state.first(Destination, "destinations WHERE job = ? AND name = ?", state.job, name)


def channels(state: JobState) -> list[Destination]:
    """Returns the job's destinations, but for the direct conversations."""
    return state.select(Destination, "destinations WHERE job = ? AND name NOT LIKE '@%'", state.job)


def direct_channel(state: State, name: str) -> str | None:
    """Returns a direct conversation's ID from any job's record, since it is the bot's."""
    channel: str | None = state.value("SELECT channel FROM destinations WHERE name = ?", (name,))
    return channel


def save(state: JobState, destinations: Iterable[Destination]) -> None:
    state.save("destinations", Destination, destinations, job=state.job)


def forget(state: JobState, names: Iterable[str]) -> None:
    sql = f"DELETE FROM destinations WHERE job = ? AND name IN {ANY_OF}"
    state.execute(sql, (state.job, list(names)))


def forget_direct(state: State) -> None:
    state.execute("DELETE FROM destinations WHERE name LIKE '@%'")


def take_turn(state: State, rates: Sequence[Rate], now: float) -> float:
    """Take a turn at every rate and return 0, or take none and return the seconds to wait."""
    with state.transaction():
        free_at = [_free_at(state, rate, now) for rate in rates]
        wait = max(at - p.burst * p.interval - now for p, at in zip(rates, free_at, strict=True))
        for rate, at in zip(rates, free_at, strict=True):
            delay_turn(state, rate.name, at if wait > 0 else at + rate.interval)
    return max(wait, 0)


def delay_turn(state: State, name: str, until: float) -> None:
    state.execute("REPLACE INTO channel_turns VALUES (?, ?)", (name, until))


def _free_at(state: State, rate: Rate, now: float) -> float:
    stored = state.value("SELECT free_at FROM channel_turns WHERE channel = ?", (rate.name,))
    # No turn is ever given further ahead than this, unless the clock has since been set back.
    return float(min(max(stored or now, now), now + (rate.burst + 1) * rate.interval))
