"""Usernames seen on commands: with mentions = "username", App Home cannot learn one otherwise."""

from storage.state import State


def learn(state: State, user: str, username: str) -> str:
    """Remember the username if there is one, and return the last that is known."""
    known: str = state.value("SELECT username FROM usernames WHERE user = ?", (user,)) or ""
    if username and username != known:
        state.execute("REPLACE INTO usernames VALUES (?, ?)", (user, username))
    return username or known
