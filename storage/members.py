"""A copy of Slack's member list, and the usernames seen on commands."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from storage.state import State


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    username: str
    real_name: str = ""
    email: str = ""
    deactivated: bool = False
    is_bot: bool = False


def everyone(state: State) -> list[Member]:
    return state.select(Member, "members")


def read_at(state: State) -> datetime | None:
    at: datetime | None = state.value("SELECT at FROM member_reads")
    return at


def version(state: State) -> object:
    """Return a value that differs whenever the list may, and costs next to nothing to read."""
    return state.path, state.rows("SELECT at, version FROM member_reads")


def replace(state: State, members: Iterable[Member], at: datetime) -> None:
    with state.transaction():
        state.execute("DELETE FROM members")
        state.execute("DELETE FROM member_reads")
        state.save("members", Member, members)
        state.execute("INSERT INTO member_reads VALUES (?, ?)", (at, uuid4().hex))


def learn_username(state: State, user: str, username: str) -> str:
    """Remember the username if there is one, and return the last that is known."""
    known: str = state.value("SELECT username FROM usernames WHERE user = ?", (user,)) or ""
    if username and username != known:
        state.execute("REPLACE INTO usernames VALUES (?, ?)", (user, username))
        # Someone else may have recorded their leave before the username was known.
        state.execute("UPDATE leaves SET username = ? WHERE user = ?", (username.lower(), user))
    return username or known


def ids_by_username(state: State) -> dict[str, str]:
    """Return the member who last used each username, in lower case, on a command or a click."""
    return dict(state.rows("SELECT lower(username), user FROM usernames ORDER BY rowid"))
