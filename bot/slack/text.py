"""Users' text, made safe to stand in a message."""

import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from urllib.parse import quote

from jobs.people.roster import Match
from jobs.runtime.times import show_time

LONGEST_URL = 400
INVISIBLE = "\u200b"
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\0": ""})
_USER_GROUP = re.compile(r"S[A-Z0-9]+")
_FENCE = re.compile("`(?=``)")
_OPEN_END = re.compile(r"&[a-z]*$|<[^>]*$")
_LABELLED_MENTION = re.compile(r"<(@[UW][A-Z0-9_]+|!subteam\^\w+)\|[^<>]*>")
_AUTOMATIC_LINK = re.compile(r"<(?:(https?://[^|<>]+)|(?:http://|mailto:)([^|<>]+)\|\2)>")


def escape(text: str) -> str:
    # A code fence is the one piece of formatting that would reach into the lines after it.
    return _FENCE.sub(f"`{INVISIBLE}", text.translate(_ENTITIES))


def unrewritten(text: str) -> str:
    """Takes out of Slack's copy of a text the labels and the links that Slack has added."""
    return _AUTOMATIC_LINK.sub(r"\1\2", _LABELLED_MENTION.sub(r"<\1>", text))


def cut(escaped: str, limit: int) -> str:
    """Shorten text that is already escaped, but never inside an entity or a link."""
    if len(escaped) <= limit:
        return escaped
    return _OPEN_END.sub("", escaped[: limit - 1]).rstrip() + "…"


def inline(text: str, limit: int = 80) -> str:
    return cut(escape(" ".join(text[: 4 * limit].split())), limit)


def link(url: str, label: str) -> str:
    """The label alone where the address is not one that we would let a reader tap."""
    target = escape(quote(url, safe="%/:?#[]@!$&'()*+,;=~"))
    if len(target) > LONGEST_URL or not re.match("https?://", target, re.IGNORECASE):
        return inline(label)
    return f"<{target}|{inline(label)}>"


def when(moment: datetime, zone: tzinfo) -> str:
    """A time that each reader sees in their own zone. It does not work in a header."""
    fallback = show_time(moment, zone)
    return f"<!date^{int(moment.timestamp())}^{{date_short_pretty}} {{time}}|{fallback}>"


def mention(handle: str) -> str:
    return f"<!subteam^{handle}>" if _USER_GROUP.fullmatch(handle) else f"<@{handle}>"


def mentions(handles: Iterable[str]) -> str:
    return " ".join(map(mention, handles))


def addressed(match: Match) -> str:
    """Pings the person or their cover. Someone unmatched is only named."""
    if match.cover:
        return f"{mention(match.cover)} (covering for {inline(match.name)})"
    return mention(match.pinged) if match.pinged else inline(match.name)
