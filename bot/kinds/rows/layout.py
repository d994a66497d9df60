"""A row's alert: its title, a line of remarks, its text and its fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bot.alerts.layout import OWNER_FIELD, in_sections, label_of
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import cut, escape, inline, link, when
from jobs.kinds.rows.reading import Row
from jobs.kinds.rows.settings import Templates
from jobs.runtime.wording import counted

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
        return Message(title, [*layout, *in_sections(fields)])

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
