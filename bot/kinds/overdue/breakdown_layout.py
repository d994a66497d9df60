"""Breakdowns and the trend. They ping nobody.

A private answer has no chart, since nothing would stand in for it if Slack refused one there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bot.kinds.overdue.ticket_layout import Lines
from bot.slack import blocks
from bot.slack.blocks import CHART_POINTS, Message
from bot.slack.splitting import into_messages
from bot.slack.text import inline, when
from jobs.kinds.overdue.groups import Group
from jobs.runtime.wording import counted
from storage.backlog import DayCount, Totals

PRIVATE_GROUPS = 80
CHART_TITLE = 50
_HEIGHTS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Breakdown:
    dimension: str
    groups: Sequence[Group]
    totals: Totals
    open: int | None  # in the channels that it is about. None where that is not known
    label: str  # names those channels
    hidden: int  # overdue tickets in private channels, which are only counted


def summary(breakdown: Breakdown, zone: tzinfo, *, private: bool = False) -> Message:
    points = [(group.label, len(group.tickets)) for group in breakdown.groups]
    of_open = "" if breakdown.open is None else f" of {counted(breakdown.open, 'open ticket')}"
    title = (
        f"*{sum(count for _, count in points):,} overdue*{of_open}{breakdown.label}, "
        f"by {inline(breakdown.dimension)}"
    )
    most = PRIVATE_GROUPS if private else CHART_POINTS
    figures = [f"{inline(label)}: {count:,}" for label, count in points[:most]]
    if rest := points[most:]:
        where = "" if private else ", in the thread"
        figures.append(f"{len(rest):,} more{where}: {sum(count for _, count in rest):,}")
    if breakdown.hidden:
        figures.append(f"{breakdown.hidden:,} more in private channels")
    layout = blocks.sections([title, *figures])
    if points and not private:
        chart_title = f"Overdue tickets by {breakdown.dimension}"[:CHART_TITLE]
        layout.append(blocks.chart("bar", chart_title, points))
    layout.append(blocks.context(f"Backlog as of {when(breakdown.totals.read_at, zone)}"))
    return Message(title, layout)


def thread(breakdown: Breakdown, lines: Lines) -> list[Message]:
    # A heading is one piece with its first ticket, so that no message ends on it.
    pieces = []
    for group in breakdown.groups:
        first, *rest = map(lines.of, group.tickets)
        pieces += [f"*{inline(group.label)}* ({len(group.tickets):,})\n{first}", *rest]
    parts, dimension = into_messages(pieces), inline(breakdown.dimension)
    return [
        Message(f"Overdue by {dimension}, part {number} of {len(parts)}", blocks.sections(shown))
        for number, shown in enumerate(parts, start=1)
    ]


def trend(days: Sequence[DayCount], wanted: int, label: str, *, private: bool = False) -> Message:
    title = f"*Overdue tickets*{label} over the last {wanted} business days"
    figures = [f"{each.day}: {each.overdue:,} of {each.open:,}" for each in days]
    points = [(f"{each.day:%b %d}", each.overdue) for each in days]
    layout = blocks.sections([title, *figures])
    layout.append(
        blocks.section(_bars(days)) if private else blocks.chart("line", "Overdue tickets", points)
    )
    if len(days) < wanted:
        layout.append(blocks.context(f"The backlog was read on {len(days)} of those days."))
    return Message(title, layout)


def _bars(days: Sequence[DayCount]) -> str:
    most = max(each.overdue for each in days) or 1
    return "".join(_HEIGHTS[round((len(_HEIGHTS) - 1) * each.overdue / most)] for each in days)
