"""Who an owner or an assignee is in Slack, and who covers for them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from jobs.people.directory import Directory, index_by, local_part
from jobs.people.near_names import nearest_name
from jobs.people.people_file import Person
from jobs.runtime.errors import Failure
from jobs.runtime.values import EMAIL, fold, fold_all, key_form
from jobs.runtime.waiting import computed_once
from storage.absences import Absence
from storage.members import Member
from storage.tickets import Assignee

BOT = "a bot"
_USERNAME = re.compile(r"(?!(here|channel|everyone)$)[a-z0-9][a-z0-9._-]*")
MENTION = re.compile(r"<@([UW][A-Z0-9]+)(?:\|([^>]*))?>")  # a member ID, and perhaps a username
# Stricter than in the settings, since an owner may as well be WILLIAMSON or agent W12.
_MEMBER_ID = re.compile(r"(?=.*\d)[UW][A-Z0-9]{8,}")


@dataclass(frozen=True)
class Match:
    name: str
    handle: str | None = None  # a member ID or, with mentions = "username", a username
    reason: str = ""  # why nobody is pinged
    cover: str | None = None
    away: bool = False  # whoever is `pinged` is on leave, and nobody who is in covers for them

    @property
    def pinged(self) -> str | None:
        return None if self.reason else self.cover or self.handle


class Roster:
    def __init__(
        self,
        people: list[Person],
        directory: Directory,
        absences: list[Absence],
        mode: str,
        ids_by_username: Mapping[str, str] | None = None,
        resolve: Callable[[str], list[str]] = lambda name: [name],
    ) -> None:
        self._resolve = resolve
        self._ids_by_username = ids_by_username or {}
        self.people = people
        self._mode = mode
        self._directory = directory
        self._absences = absences
        self._covers = covers_by_handle(absences)
        self._names = frozenset(person.name for person in people)
        self._by_name = index_by(people, lambda person: person.name)
        self._by_email = index_by(people, lambda person: person.email)
        self._by_jira_id = index_by(people, lambda person: person.jira_id)
        self._by_slack_id = index_by(people, lambda person: person.slack_id)
        self._by_local_part = index_by(people, lambda person: local_part(person.email))

    def lists(self, name: str) -> bool:
        return fold(name) in self._by_name

    def lists_member(self, member_id: str) -> bool:
        return fold(member_id) in self._by_slack_id

    def team(self, where: str, team: str | None) -> frozenset[str]:
        """Return the folded names in that team, or everyone's.

        Raises a Failure if there are none.
        """
        if names := [e.name for e in self.people if team is None or fold(e.team) == fold(team)]:
            return fold_all(names)
        if not self.people:
            raise Failure(f"{where}: the people file lists nobody. Add a row for each analyst")
        teams = ", ".join(sorted({person.team for person in self.people} - {""})) or "none"
        raise Failure(
            f'{where}.team: nobody in the people file is in "{team}" (its teams: {teams})'
        )

    def near_miss(self, name: str) -> str | None:
        """Return the listed name that this one nearly is, unless it is listed itself."""
        return None if self.lists(name) else nearest_name(name, self._names)

    def why_unreachable(self, handle: str) -> str:
        member = self._directory.by_id.get(handle)
        if member and member.is_bot:
            return BOT
        return "deactivated in Slack" if member and member.deactivated else ""

    def is_unknown(self, member_id: str) -> bool:
        """Whether the member list lacks that ID, as it does of whoever joined today."""
        return bool(self._directory.humans) and member_id not in self._directory.by_id

    def owner(self, name: str) -> Match:
        return self._match(name, self._by_name.get(fold(name), []), "")

    def assignee(self, assignee: Assignee) -> Match:
        if not assignee.id:
            return Match(assignee.name)
        rows = self._rows_for(assignee)
        match = self._match(assignee.name, rows, assignee.email)
        if match.reason and not rows and self.lists(assignee.name):
            return Match(match.name, reason=f"no row of that name has the jira_id {assignee.id}")
        return match

    def anyone(self, text: str) -> Match:
        """Match an owner that is given as a name, an email or a member ID."""
        if not (text := text.strip()):
            return Match("")
        if mention := MENTION.fullmatch(text):
            return self.member(mention[1])
        if self.lists(text) or not self._is_address(text):
            return self.owner(text)
        if "@" not in text:
            return self.member(text)
        rows = self._by_email.get(fold(text), [])
        match = self._match(rows[0].name if rows else text, rows, text)
        if match.handle and not rows:
            return replace(match, name=self._name_of(match.handle) or text)
        return match

    def member(self, handle: str) -> Match:
        """Match someone whose member ID or username is already known, with today's cover."""
        return self._found(self._name_of(handle) or handle, handle)

    def on_duty(self, names: Iterable[str]) -> list[str]:
        """Return the handles to ping for these members, user groups and rotas, each once.

        A rota is resolved at the moment of the call, so call this as the ping is sent.
        """
        return list(dict.fromkeys(handle for name in names for handle in self._resolve(name)))

    def named_in(self, title: str) -> Match:
        """Match the one listed person whose name, email or username stands in that text."""
        text, found = fold(title), []
        for label, name in self._labels:
            if label in text:
                whole = re.finditer(rf"(?<![\w.]){re.escape(label)}(?![\w@]|\.\w)", text)
                found += [(each.start(), each.end(), name) for each in whole]
        # "Ann Lee" does not name Ann as well.
        names = {
            name
            for start, end, name in found
            if not any(a <= start and end <= b and b - a > end - start for a, b, _ in found)
        }
        if len(names) == 1:
            return self.owner(names.pop())
        return Match(title, reason=f"it names {'several people' if names else 'nobody'}")

    @computed_once
    def _labels(self) -> set[tuple[str, str]]:
        """Each text by which a listed person may be named, with that person's name."""
        labels = set()
        for each in self.people:
            member = self._directory.by_id.get(self.owner(each.name).handle or "")
            texts = (each.name, each.display_name, each.email, local_part(each.email))
            for text in filter(None, (*texts, member and member.username)):
                labels.add((fold(text), self._by_name[fold(each.name)][0].name))
        return labels

    def covered_by(self, user_id: str) -> list[str]:
        """Return the handles of all whose pings now end at that person or pass through them."""
        return [
            handle
            for each in self._absences
            if each.user != user_id and user_id in cover_chain(self._covers, each.user)
            for handle in (each.user, each.username if self._mode == "username" else "")
            if handle
        ]

    def suggestion(self, name: str) -> Member | None:
        """Return the one member of that full name, for an admin to decide on."""
        namesakes = [
            member
            for member in self._directory.humans
            if not member.deactivated and fold(member.real_name) == fold(name)
        ]
        return namesakes[0] if len(namesakes) == 1 else None

    def _is_address(self, text: str) -> bool:
        return bool(
            EMAIL.fullmatch(text)
            or _MEMBER_ID.fullmatch(text)
            or text in self._directory.by_id
            or (text.isupper() and text in self._names_by_handle)
        )

    @computed_once
    def _names_by_handle(self) -> dict[str, str]:
        matches = (self._match(person.name, [person], "") for person in reversed(self.people))
        return {match.handle: match.name for match in matches if match.handle}

    def _name_of(self, handle: str) -> str:
        member = self._directory.by_id.get(handle)
        in_slack = member.real_name or member.username if member else ""
        return self._names_by_handle.get(handle, in_slack)

    def _match(self, name: str, rows: list[Person], email: str) -> Match:
        name = next((row.display_name for row in rows if row.display_name), name)
        slack_ids = {row.slack_id for row in rows} - {""}
        emails = {fold(row.email) for row in rows} - {""} or {fold(email)} - {""}
        if len(slack_ids or emails) > 1:
            return Match(name, reason="several rows of the people file fit")
        if slack_ids:
            return self._found(name, slack_ids.pop())
        if emails:
            return self._by_address(name, emails.pop())
        if rows:
            return Match(name, reason="the people file gives no slack_id or email")
        return Match(name, reason="not in the people file")

    def _rows_for(self, assignee: Assignee) -> list[Person]:
        for index, text in (
            (self._by_jira_id, assignee.id),
            (self._by_jira_id, assignee.login),
            (self._by_email, assignee.email),
        ):
            if rows := index.get(fold(text)):
                return rows
        # A row that names another Jira account is a namesake's.
        is_account = assignee.id != key_form(assignee.email or assignee.name)
        namesakes = self._by_name.get(fold(assignee.name), [])
        return [row for row in namesakes if not (row.jira_id and is_account)]

    def _by_address(self, name: str, email: str) -> Match:
        if self._mode == "username":
            if _USERNAME.fullmatch(local_part(email)):
                member_id = self._ids_by_username.get(local_part(email))
                return self._by_username(name, email, member_id, local_part(email))
            return Match(name, reason="the email gives no usable username")
        if not self._directory.humans:
            return Match(name, reason="Slack's member list has not been read yet")
        members = self._directory.with_email(email)
        active = [member for member in members if not member.deactivated]
        if len(active) > 1:
            return Match(name, reason="several Slack members fit")
        if members:
            found = (active or members)[0].id
            if self._directory.has_emails:
                return self._found(name, found)
            return self._by_username(name, email, found, found)
        return Match(name, reason="no Slack member fits the email")

    def _by_username(self, name: str, email: str, member_id: str | None, handle: str) -> Match:
        """Match the member whose username fits, unless the people file says they are another."""
        rows = self._by_slack_id.get(fold(member_id or "")) or [
            row
            for row in self._by_local_part.get(fold(local_part(email)), [])
            if fold(row.email) != fold(email) and not (row.slack_id and member_id)
        ]
        for row in rows:
            is_same = fold(row.email) == fold(email) or (
                fold(row.display_name) == fold(name) and not (row.email or row.jira_id)
            )
            if is_same:
                return self._found(name, row.slack_id)
        if rows:
            return Match(
                name, reason=f"the people file has that username's member as {rows[0].name}"
            )
        return self._found(name, handle)

    def _found(self, name: str, handle: str) -> Match:
        chain = [
            each for each in cover_chain(self._covers, handle) if not self.why_unreachable(each)
        ]
        if chain:
            return Match(name, handle, cover=chain[-1], away=chain[-1] in self._covers)
        reason = self.why_unreachable(handle)
        return Match(name, handle, reason, away=not reason and handle in self._covers)


def unpinged(matches: Iterable[tuple[str, Match]]) -> dict[str, str]:
    return {name: match.reason for name, match in matches if match.reason}


def covers_by_handle(away: Iterable[Absence]) -> dict[str, str]:
    """Return the cover of everyone who is away, which is empty for leave without one."""
    return {handle: each.cover for each in away for handle in (each.user, each.username) if handle}


def cover_chain(covers: dict[str, str], handle: str) -> list[str]:
    """Return the cover, then the cover's cover, up to someone who is in."""
    chain: list[str] = []
    while (cover := covers.get(chain[-1] if chain else handle)) and cover not in chain:
        chain.append(cover)
    return chain
