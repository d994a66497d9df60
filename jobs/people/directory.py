"""Slack's member list, indexed for look-ups."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from jobs.runtime.values import fold
from storage import members
from storage.members import Member
from storage.state import State

Item = TypeVar("Item")


def index_by(items: Iterable[Item], key: Callable[[Item], str]) -> dict[str, list[Item]]:
    """Return the items under their folded keys, leaving out any with an empty key."""
    index = defaultdict(list)
    for item in items:
        if text := key(item):
            index[fold(text)].append(item)
    return dict(index)


def local_part(email: str) -> str:
    return email.partition("@")[0].lower()


class Directory:
    def __init__(self, everyone: Iterable[Member] = ()) -> None:
        self.by_id = {member.id: member for member in everyone}
        self.humans = [member for member in self.by_id.values() if not member.is_bot]
        # Without the scope that shows emails, a username stands for the email's local part.
        self.has_emails = any(member.email for member in self.humans)
        self._by_address = index_by(
            self.humans, lambda member: member.email if self.has_emails else member.username
        )

    def with_email(self, email: str) -> list[Member]:
        return self._by_address.get(fold(email) if self.has_emails else local_part(email), [])


_latest: tuple[object, Directory] = (None, Directory())


def load_directory(state: State) -> Directory:
    """Return the stored member list, which is indexed once for each read of it."""
    global _latest
    version, directory = _latest
    if (stored := members.version(state)) != version:
        directory = Directory(members.everyone(state))
        _latest = (stored, directory)
    return directory
