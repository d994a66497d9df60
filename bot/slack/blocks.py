"""Slack's blocks, and a message made of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

from bot.slack.splitting import MESSAGE_CHARACTERS, pack
from bot.slack.text import escape

Block = dict[str, Any]
SECTION_LIMIT = 3000
MOST_BLOCKS = 49
CHART_POINTS = 20
CHART_LABEL = 20
CHART_TITLE = 50
TABLE_ROWS = 200
TABLE_CHARACTERS = 20_000
Cell = str | int | tuple[str, str]  # the pair is a link's address and its label


@dataclass(frozen=True)
class Message:
    text: str  # what a notification shows
    blocks: list[Block]

    def payload(self) -> dict[str, Any]:
        return {"text": self.text, "blocks": self.blocks}


def _mrkdwn(text: str) -> dict[str, Any]:
    # Without verbatim, a bare @here or URL in a user's text goes live.
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text}


def section(text: str) -> Block:
    return {"type": "section", "text": _mrkdwn(text)}


def sections(lines: Iterable[str]) -> list[Block]:
    return [section("\n".join(group)) for group in pack(lines, SECTION_LIMIT)]


def fields(pairs: Sequence[tuple[str, str]]) -> list[Block]:
    """Lay out labels and values, ten to a section, which is all that Slack takes."""
    made = [field(name, text) for name, text in pairs]
    return [{"type": "section", "fields": made[at : at + 10]} for at in range(0, len(made), 10)]


def field(name: str, text: str) -> dict[str, Any]:
    return _mrkdwn(f"*{name}*\n{text}")


def header(text: str) -> Block:
    return {"type": "header", "text": _plain(text)}


def context(text: str) -> Block:
    return {"type": "context", "elements": [_mrkdwn(text)]}


def button(label: str, action_id: str, value: str, *, is_chosen: bool = False) -> Block:
    made = {"type": "button", "text": _plain(label), "action_id": action_id, "value": value}
    return made | {"style": "primary"} if is_chosen else made


def menu(label: str, action_id: str, options: Mapping[str, str]) -> Block:
    """Make a menu, in which `options` gives each value's label."""
    return {
        "type": "static_select",
        "placeholder": _plain(label),
        "action_id": action_id,
        "options": options_of(options),
    }


def actions(*buttons: Block) -> Block:
    return {"type": "actions", "elements": list(buttons)}


def chart(kind: str, title: str, points: Sequence[tuple[str, int]]) -> Block:
    names, values = zip(*points, strict=True)
    return series_chart(kind, title, names, {"Overdue": values})


def series_chart(
    kind: str, title: str, names: Sequence[str], series: Mapping[str, Sequence[int]]
) -> Block:
    """Make a chart in which each series has one value for each name."""
    labels: list[str] = []
    for number, name in enumerate(names[:CHART_POINTS], start=1):
        label = " ".join(name.replace("<", "(").replace(">", ")").split())[:CHART_LABEL]
        while label in labels:  # Slack refuses two that are the same once shortened
            label = f"{number}. {label}"[:CHART_LABEL]
        labels.append(label)
    data = [
        {"name": name, "data": [{"label": e, "value": values[n]} for n, e in enumerate(labels)]}
        for name, values in series.items()
    ]
    return {
        "type": "data_visualization",
        "title": title[:CHART_TITLE],
        "chart": {"type": kind, "series": data, "axis_config": {"categories": labels}},
    }


def table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Block:
    """Make a table that the reader can sort and filter, of as many of the rows as it takes."""
    kept: list[Sequence[Cell]] = [headings]
    size = sum(map(len, headings))
    for row in islice(rows, TABLE_ROWS):
        if (size := size + sum(len(str(cell)) + 1 for cell in row)) > TABLE_CHARACTERS:
            break
        kept.append(row)
    cells = [list(map(_cell, row)) for row in kept]
    return {"type": "data_table", "caption": caption, "page_size": 20, "rows": cells}


def _cell(value: Cell) -> Block:
    if isinstance(value, int):
        return {"type": "raw_number", "value": value, "text": f"{value:,}"}
    if isinstance(value, str):
        return {"type": "raw_text", "text": value or "-"}
    link = {"type": "link", "url": value[0], "text": value[1]}
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [link]}]}


def without_newer_blocks(layout: Sequence[Block]) -> list[Block]:
    """Return the layout with its tables and charts as plain sections, for a Slack that refuses."""
    plain = []
    for block in layout:
        if block["type"] == "data_table":
            lines = [" · ".join(map(_cell_text, row)) for row in block["rows"]]
        elif block["type"] == "data_visualization":
            points = block["chart"]["series"][0]["data"]
            lines = [f"{escape(each['label'])}: {each['value']:,}" for each in points]
        else:
            plain.append(block)
            continue
        first, *rest = sections(lines)
        plain += [first, *([context("There is more than can be shown here.")] if rest else [])]
    return plain


def _cell_text(cell: Block) -> str:
    return escape((cell["elements"][0]["elements"][0] if "elements" in cell else cell)["text"])


def entry(name: str, label: str, kind: str, *, optional: bool = False, **details: Any) -> Block:
    """Make a form's field of one of Slack's kinds, such as "datepicker"."""
    element = {"type": kind, "action_id": name, **details}
    block = {"type": "input", "block_id": name, "label": _plain(label), "element": element}
    return block | {"optional": optional}


def options_of(labels: Mapping[str, str]) -> list[Block]:
    return [{"text": _plain(text), "value": value} for value, text in labels.items()]


def modal(name: str, title: str, layout: list[Block]) -> dict[str, Any]:
    """Make a form. One without any field has nothing to submit."""
    view = {"type": "modal", "callback_id": name, "title": _plain(title), "blocks": layout}
    has_fields = any(block["type"] == "input" for block in layout)
    return view | {"submit": _plain("Save")} if has_fields else view


def note(*lines: str) -> Message:
    """Make a message of a few lines of text, the first of which sums it up."""
    return Message(lines[0], sections(lines))


def trimmed(layout: list[Block], advice: str) -> list[Block]:
    """Return as many blocks as fit in one message, and the advice where some are left off."""
    sizes = accumulate(sum(map(len, texts_of(block))) for block in layout[:MOST_BLOCKS])
    fitting = sum(size <= MESSAGE_CHARACTERS for size in sizes)
    return layout if fitting == len(layout) else [*layout[:fitting], context(advice)]


def texts_of(block: Block) -> list[str]:
    parts = [block.get("text"), *block.get("fields", ()), *block.get("elements", ())]
    return [part["text"] for part in parts if part and part["type"] in ("mrkdwn", "plain_text")]
