"""Slack's blocks, and a message made of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from bot.slack.splitting import MESSAGE_CHARACTERS, pack

Block = dict[str, Any]
SECTION_LIMIT = 3000
MOST_BLOCKS = 49
CHART_POINTS = 20
CHART_LABEL = 20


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


def fields(*pairs: tuple[str, str]) -> Block:
    return {"type": "section", "fields": [field(name, text) for name, text in pairs]}


def field(name: str, text: str) -> dict[str, Any]:
    return _mrkdwn(f"*{name}*\n{text}")


def header(text: str) -> Block:
    return {"type": "header", "text": _plain(text)}


def context(text: str) -> Block:
    return {"type": "context", "elements": [_mrkdwn(text)]}


def button(label: str, action_id: str, value: str) -> Block:
    return {"type": "button", "text": _plain(label), "action_id": action_id, "value": value}


def menu(label: str, action_id: str, options: Mapping[str, str]) -> Block:
    """Make a menu, in which `options` gives each value's label."""
    return {
        "type": "static_select",
        "placeholder": _plain(label),
        "action_id": action_id,
        "options": [{"text": _plain(text), "value": value} for value, text in options.items()],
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
        "title": title,
        "chart": {"type": kind, "series": data, "axis_config": {"categories": labels}},
    }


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
