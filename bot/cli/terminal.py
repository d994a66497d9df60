"""What commands print: data for a file, and Slack messages and counts for a person."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from html import unescape
from io import TextIOWrapper

import click
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from bot.kinds.views import MESSAGE_LINK
from bot.slack.blocks import Block, texts_of
from bot.slack.in_memory import Post
from jobs.runtime.report import RunReport

BAR_WIDTH = 40
WIDTH_OF_A_PIPE = 160
_MARKUP = re.compile(
    r"<([@#]|!subteam\^)([^>|]*)[^>]*>|<([^>|]*)\|?([^>]*)>|(?<!\w)\*([^*\n]+)\*(?!\w)"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console() -> Console:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the locale may be ASCII
    at_terminal = Console(highlight=False, markup=False, emoji=False)
    if not at_terminal.is_terminal:
        at_terminal.width = WIDTH_OF_A_PIPE
    return at_terminal


def harmless(text: str) -> str:
    """Remove the control characters with which users' text could steer the terminal."""
    return _CONTROL.sub("", text)


def print_json(value: object) -> None:
    print_bytes(f"{json.dumps(value, ensure_ascii=False, indent=2)}\n".encode())


def print_bytes(content: bytes) -> None:
    """Write the bytes as they are to a file, and without control characters to a terminal."""
    if sys.stdout.isatty():
        content = harmless(content.decode("utf-8-sig")).encode()
    click.echo(content, nl=False)


def print_warnings(report: RunReport) -> None:
    for warning in report.warnings:
        click.echo(f"Warning: {harmless(warning)}", err=True)


class Terminal:
    def __init__(self, out: Console, names: Mapping[str, str] | None = None) -> None:
        self.out = out
        self._names = names or {}  # by Slack id

    def say(self, text: str, style: str = "") -> None:
        self.out.print(Text(harmless(text), style), soft_wrap=True)

    def lines(self, mrkdwn: Iterable[str]) -> None:
        for line in mrkdwn:
            self.out.print(self._text(line), soft_wrap=True)

    def counts(self, title: str, counts: Mapping[str, int]) -> None:
        self.say(title, "bold")
        table = Table.grid("", "", padding=(0, 2))
        table.columns[1].justify = "right"
        for name, count in counts.items():
            table.add_row(Text(harmless(f"  {name}")), f"{count:,}")
        self.out.print(table)

    def posts(self, posts: Iterable[Post]) -> None:
        for post in posts:
            title = "in the thread" if post.thread_ts else post.channel
            self.message(post.payload.get("blocks", []), title, indent=4 if post.thread_ts else 0)

    def message(self, layout: list[Block], title: str, indent: int = 0) -> None:
        parts = Group(*(part for block in layout for part in self._draw(block)))
        panel = Panel(parts, title=Text(title), title_align="left", border_style="dim")
        self.out.print(Padding(panel, (0, 0, 0, indent)))

    def _draw(self, block: Block) -> Iterator[RenderableType]:
        if block["type"] == "actions":
            yield Text(" ".join(map(_control, block["elements"])), "green")
        elif block["type"] == "data_visualization":
            yield _bars(block["chart"]["series"][0]["data"])
        elif "fields" in block:
            grid, cells = Table.grid(padding=(0, 6)), list(map(self._text, texts_of(block)))
            for start in range(0, len(cells), 2):
                grid.add_row(*cells[start : start + 2])
            yield grid
        else:
            style = {"header": "bold", "context": "dim"}.get(block["type"], "")
            yield from (self._text(text, style) for text in texts_of(block))

    def _text(self, mrkdwn: str, style: str = "") -> Text:
        text, position = Text(style=style), 0
        for part in _MARKUP.finditer(mrkdwn):
            text.append(_shown(mrkdwn[position : part.start()]))
            sign, name, url, label, bold = part.groups()
            if sign in ("@", "#"):
                text.append(harmless(sign + self._names.get(name, name.lstrip("#"))), "bold cyan")
            elif sign:
                text.append(harmless("@" + self._names.get(name, f"group {name}")), "bold cyan")
            elif bold:
                text.append_text(self._text(bold, "bold"))
            elif url.startswith("!date^"):
                text.append(_shown(label))
            else:
                text.append(_shown(url if label in ("", MESSAGE_LINK) else label), "underline blue")
            position = part.end()
        return text.append(_shown(mrkdwn[position:]))


def _shown(escaped: str) -> str:
    return harmless(unescape(escaped))


def _control(element: Block) -> str:
    """Draw a button by its label, and a menu by its placeholder."""
    label = (element.get("text") or element["placeholder"])["text"]
    return harmless(f"[ {label} ▾ ]" if "placeholder" in element else f"[ {label} ]")


def _bars(points: list[Block]) -> Table:
    longest = max(point["value"] for point in points) or 1
    grid = Table.grid(padding=(0, 1))
    for point in points:
        bar = "█" * max(round(BAR_WIDTH * point["value"] / longest), 1)
        grid.add_row(Text(harmless(point["label"])), Text(bar, "blue"))
    return grid
