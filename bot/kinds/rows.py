"""How a row of an events or a conditions job becomes an alert, and what `check` says of rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from bot.alerts.layout import OWNER_FIELD, label_of
from bot.alerts.subjects import Owner, Subject
from bot.kinds.finding import Finding
from bot.kinds.people_check import PeopleCheck, warn_of_near_misses
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import LONGEST_URL, cut, escape, inline, link, when
from jobs.alerts import keys
from jobs.kinds.rows.reading import Row
from jobs.kinds.rows.settings import RowJob, Templates
from jobs.people.roster import Roster
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from storage.tickets import UNKNOWN_ASSIGNEE, Assignee

NULL = "\u2013"
# Together they stay well within what Slack takes in one message.
LONGEST_TITLE = 300
LONGEST_TEXT = 2000
ROOM_FOR_FIELDS = 5000
LONGEST_VALUE, SHORTEST_CUT = 500, 80
MOST_FIELDS = 100


@dataclass(frozen=True)
class RowLayout:
    templates: Templates
    row: Row
    owner: str  # their name, however the row gives them
    zone: tzinfo

    def message(self, url: str, remarks: Sequence[str]) -> Message:
        title = self.templates.title.fill(lambda column: self._value(column, 200), escape)
        title = cut(" ".join(title.split()), LONGEST_TITLE) or NULL
        fields = list(self._fields())
        if left_off := len(self.templates.fields) - len(fields):
            remarks = [*remarks, f"{counted(left_off, 'more field')} did not fit"]
        layout = [blocks.section(_heading(title, url)), blocks.context(" · ".join(remarks))]
        if text := self.templates.text.fill(self._paragraphs, escape).strip():
            layout.append(blocks.section(cut(text, LONGEST_TEXT)))
        return Message(title, [*layout, *blocks.fields(fields)])

    def _text(self, column: str) -> str:
        return self.owner if column == "owner" else self.row.values[self.templates.columns[column]]

    def _value(self, column: str, limit: int) -> str:
        text = self._text(column)
        moment = self.row.time_in(column, text)
        text = text if column == "key" else self.row.as_written(text)
        return when(moment, self.zone) if moment else inline(text, limit) or NULL

    def _paragraphs(self, column: str) -> str:
        text = self._text(column)
        return (
            escape(text[: LONGEST_TEXT + 1]) if "\n" in text else self._value(column, LONGEST_TEXT)
        )

    def _fields(self) -> Iterator[tuple[str, str]]:
        """Yields the fields that fit. The more there are, the shorter their values."""
        named, room = list(self.templates.fields.items())[:MOST_FIELDS], ROOM_FOR_FIELDS
        for column, name in named:
            label = OWNER_FIELD if column == "owner" else label_of(name)
            share = ROOM_FOR_FIELDS // len(named) - len(label)
            value = self._value(column, max(min(share, LONGEST_VALUE), SHORTEST_CUT))
            room -= len(label) + len(value)
            if room < 0:
                return
            yield label, value


def _heading(title: str, url: str) -> str:
    """Lays out the title as a section, since a header shows neither a link nor a local time."""
    if not (bare := link(url, "")):
        return f"*{title}*"
    if "<" in title:  # a time, which cannot stand inside a link
        return f"*{title}* {link(url, 'Open')}"
    return f"*{bare.removesuffix('>')}{title}>*"


Remarks = Callable[[], Iterable[str]]  # called only where a message is due


class RowSubjects:
    def __init__(self, context: JobContext[RowJob], roster: Roster, header: str) -> None:
        self._context, self._roster, self._header = context, roster, header
        self._templates = templates = context.job.templates
        self._in_url = [templates.columns[column] for column in templates.url.columns]
        self._owners: dict[str | Assignee, Owner] = {"": Owner(), UNKNOWN_ASSIGNEE: Owner()}
        parts = (templates.title, templates.text, templates.url)
        self._wording = keys.content_hash(
            *(text for part in parts for text in (*part.literals, *part.columns, "")),
            *templates.fields.values(),
        )

    def of(self, row: Row, remarks: Remarks = tuple, *, follows_values: bool = False) -> Subject:
        return Subject(
            row.key, self.owner(row.owner), self._header, self._url(row), row.route,
            content=partial(self._content, row, remarks),
            content_hash=keys.content_hash(self._wording, *row.values) if follows_values else "",
            id=row.source_id,
        )  # fmt: skip

    def owner(self, given: str | Assignee) -> Owner:
        if (owner := self._owners.get(given)) is None:
            if isinstance(given, Assignee):
                owner = Owner(given.id, self._roster.assignee(given))
            else:
                owner = Owner(given, self._roster.anyone(given))
            self._owners[given] = owner
        return owner

    def owners(self, rows: Iterable[Row]) -> list[Owner]:
        """Returns each owner once, and warns of those whom the people file nearly lists."""
        given = dict.fromkeys(row.owner for row in rows)
        owners = [self.owner(each) for each in given if each and each is not UNKNOWN_ASSIGNEE]
        unmatched = (each.match.name for each in owners if not each.match.handle)
        warn_of_near_misses(self._context, self._roster, unmatched)
        return owners

    def check(self, rows: Collection[Row], people: PeopleCheck) -> Iterable[Finding]:
        """Adds its warnings to the report at once, and returns who can be pinged."""
        for row in rows:
            self._warn_unless_linked(self._url(row))
        matches = {each.match.name: each.match for each in self.owners(rows)}
        return people.pings(self._context.job, list(matches.items())) if matches else ()

    def _url(self, row: Row) -> str:
        url = self._templates.url.address([row.values[place] for place in self._in_url])
        return url if len(url) <= LONGEST_URL else ""

    def _content(self, row: Row, remarks: Remarks) -> Message:
        url, zone = self._url(row), self._context.job.zone
        self._warn_unless_linked(url)
        layout = RowLayout(self._templates, row, self.owner(row.owner).match.name, zone)
        return layout.message(url, [inline(self._header), *remarks()])

    def _warn_unless_linked(self, url: str) -> None:
        if self._context.job.url and not link(url, ""):
            self._context.report.warn(
                f"{self._context.where}.url: some rows get no link, since a value in it is null or "
                f"it makes no http(s) address of up to {LONGEST_URL} characters"
            )
