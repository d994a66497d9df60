"""Turns to post in a channel, shared by every job and process on this state."""

from storage.state import State

# No real queue is this long, so a later turn means that the clock was set back.
MOST_TURNS_AHEAD = 20


def reserve_turn(state: State, channel: str, now: float, interval: float) -> float:
    """Return the time at which the caller may post."""
    with state.transaction():
        free_at = state.value("SELECT free_at FROM channel_turns WHERE channel = ?", (channel,))
        turn: float = min(max(now, free_at or now), now + MOST_TURNS_AHEAD * interval)
        state.execute("REPLACE INTO channel_turns VALUES (?, ?)", (channel, turn + interval))
    return turn
