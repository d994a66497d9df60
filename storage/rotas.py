"""The shifts of each rota's last good feed, and how the last try to read it went."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from storage.state import State


@dataclass(frozen=True)
class KeptFeed:
    name: str
    origin: str  # changes with the rota's variable or file. It never holds the address
    tried_at: datetime
    error: str | None = None
    read_at: datetime | None = None
    shifts: list[Any] = field(default_factory=list)
    flaws: list[str] = field(default_factory=list)  # of single events in a feed that was read


def get(state: State, name: str) -> KeptFeed | None:
    return state.first(KeptFeed, "rotas WHERE name = ?", name)


def save(state: State, feed: KeptFeed) -> None:
    state.save("rotas", KeptFeed, [feed])


def make_due(state: State, name: str) -> None:
    state.execute("UPDATE rotas SET origin = '?' WHERE name = ?", (name,))
