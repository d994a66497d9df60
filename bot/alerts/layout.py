"""What every alert's message has around its content, and the replies that follow it up.

    who is pinged      left out where there is nobody to name
    content            the kind's own
    status             left out while there is nothing to say
    buttons            left out once it is resolved

The state keeps no text that was sent, so an edit takes the content from Slack's copy.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo
from html import unescape
from typing import Any

from bot.alerts import older, stamp
from bot.alerts.subjects import NOBODY
from bot.delivery.marker import decode
from bot.slack import blocks
from bot.slack.api import SlackMessage
from bot.slack.blocks import Block, Message
from bot.slack.plain import as_plain_text
from bot.slack.text import cut, inline, link, mention, unrewritten, when
from jobs.alerts.life import is_held, is_over
from jobs.kinds.job import AlertJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from storage.alerts import Alert, Owed, Status

# Action IDs. Messages of the first release hold the first.
ACKNOWLEDGE, RELEASE, TAKE_OVER, SNOOZE = "take", "release", "take_over", "snooze"
DONE, WHY = "done", "why"
ACTIONS = (ACKNOWLEDGE, RELEASE, TAKE_OVER, SNOOZE, DONE, WHY)
NEXT_BUSINESS_DAY = "next"
SNOOZES = {"1h": "1 hour", "4h": "4 hours", NEXT_BUSINESS_DAY: "Until the next business day"}
# A field of this name follows the owner.
OWNER_FIELD = "Assigned To"

_CONTENT, _STATUS = "content", "status"
_RESOLVED = "Resolved: "
_REASON = re.compile(r"\*Resolved\*: (.*)\.$", re.MULTILINE)
_PLAIN_STATUS = "\n— "
_STATUS_AS_POSTED = re.compile(
    r"\n(?:(?:.* is on it, since|Snoozed until) <!date.*|Escalated\.|Its clock is paused\.)\Z"
)
_PLAIN_WHO = re.compile(r"<(?:@|!subteam).*\n")
_NOBODY = "nobody"
# Slack's, for the text of a header, and for each of a block's fields or elements.
_LIMITS = {"header": 150, "fields": 2000, "elements": blocks.SECTION_LIMIT}


@dataclass(frozen=True)
class Parts:
    """What an alert's message is made of, but for its life."""

    who: str
    content: Message

    @classmethod
    def of(cls, message: SlackMessage) -> "Parts":
        """Takes apart Slack's copy of a message, or a body from the outbox."""
        layout = [_as_posted(each) for each in message["blocks"] if not _shows_life(each)]
        second = message["blocks"][1] if layout[1:] else {}
        has_who = second.get("block_id") == _CONTENT or second.get("type") == "header"
        who = layout.pop(0)["text"]["text"] if has_who else ""
        text = unrewritten(str(message.get("text", ""))).removeprefix(_RESOLVED).removeprefix(who)
        return cls(who, Message(text.lstrip(), layout))

    def with_news(self, alert: Alert) -> "Parts":
        news = alert.news or {}
        content = Message(**news["content"]) if "content" in news else self.content
        fields = dict(news.get("fields", {}))
        if alert.owner_hash and (alert.handed_over or fields):
            fields[OWNER_FIELD] = inline(alert.owner) or _NOBODY
        layout = [_with_fields(block, fields) for block in content.blocks]
        return replace(self, content=Message(content.text, layout))


def alert_message(
    alert: Alert,
    parts: Parts,
    *,
    replies: int,
    controls: Sequence[Block],
    zone: tzinfo,
    name: Callable[[str], str] = mention,
) -> Message:
    first, *rest = parts.content.blocks
    layout = [*([blocks.section(parts.who)] if parts.who else []), first | {"block_id": _CONTENT}]
    layout += rest
    stamp_id = stamp.stamp_of(alert, replies)
    if status := status_line(alert, zone, name):
        layout.append(blocks.context(status) | {"block_id": _STATUS})
    if controls:
        layout.append(blocks.actions(*controls) | {"block_id": stamp_id})
    elif status:
        layout[-1] |= {"block_id": f"{stamp_id}:{_STATUS}"}
    else:
        layout += [] if rest else [{"type": "divider"}]
        layout[-1] = layout[-1] | {"block_id": stamp_id}
    prefix = _RESOLVED if is_over(alert) else ""
    return Message(prefix + " ".join(filter(None, (parts.who, parts.content.text))), layout)


def has_blocks(copy: SlackMessage) -> bool:
    """Whether the message has our blocks, which one that went as plain text lacks."""
    return decode((copy.get("blocks") or [{}])[0].get("block_id")) is not None


def plain_text(alert: Alert, copy: SlackMessage, zone: tzinfo) -> str:
    told = (passed_to(alert) if alert.handed_over else "", status_line(alert, zone))
    status = " ".join(filter(None, told))
    posted = unrewritten(str(copy["text"]))
    text, has_status, _ = posted.rpartition(_PLAIN_STATUS)
    text = text if has_status else _STATUS_AS_POSTED.sub("", posted)
    if content := (alert.news or {}).get("content"):
        who = _PLAIN_WHO.match(text)
        text = (who[0] if who else "") + as_plain_text(content["blocks"])
    return text + (status and _PLAIN_STATUS + status)


def passed_to(alert: Alert) -> str:
    """Says who has the alert now. It mentions nobody, since an edit might notify them again."""
    return f"Now with *{inline(alert.owner)}*." if alert.owner else "It has no owner now."


def status_line(alert: Alert, zone: tzinfo, name: Callable[[str], str] = mention) -> str:
    """Says what has happened to the alert, which is nothing for an untouched one."""
    if is_over(alert):
        return f"*Resolved*: {alert.reason}." if alert.reason else "*Resolved*."
    return " ".join(_status(alert, zone, name))


def _status(alert: Alert, zone: tzinfo, name: Callable[[str], str]) -> Iterator[str]:
    if alert.status == Status.ACKNOWLEDGED and alert.holder and alert.since:
        yield f"{name(alert.holder)} is on it, since {when(alert.since, zone)}."
    elif alert.status == Status.SNOOZED and alert.holder and alert.until:
        yield f"Snoozed until {when(alert.until, zone)} by {name(alert.holder)}."
    elif alert.escalated:
        yield "Escalated."
    if alert.paused:
        yield "Its clock is paused."


def reason_in(copy: SlackMessage) -> str:
    texts = [*blocks.texts_of((copy.get("blocks") or [{}])[-1]), str(copy.get("text", ""))]
    return next((found[1] for text in texts if (found := _REASON.search(text))), "")


def header_in(copy: SlackMessage, known: Collection[str]) -> str:
    headers = (
        block["text"]["text"] for block in copy.get("blocks") or () if block["type"] == "header"
    )
    return next((each for each in headers if each in known), "")


def owner_in(copy: SlackMessage) -> str:
    label = f"*{OWNER_FIELD}*\n"
    texts = (each["text"] for block in copy.get("blocks") or () for each in block.get("fields", ()))
    name = next((unescape(t.removeprefix(label)) for t in texts if t.startswith(label)), "")
    return "" if name == _NOBODY else name


def subject_link(alert: Alert) -> str:
    return link(alert.url, alert.subject) if alert.subject else "this alert"


def owner_ping(alert: Alert, who: str) -> str:
    subject, news = subject_link(alert), (alert.news or {}).get("line", "")
    if alert.owed == Owed.STAGE:
        # A new state lacks the source's words until it has read the source.
        return f"{who} {news or f'The next stage of {subject} has come.'}".lstrip()
    if alert.owed == Owed.WAKE:
        return f"{who} The snooze on {subject} is over.".lstrip()
    if alert.owed == Owed.POST:
        return f"{who} {subject} needs a look.".lstrip()
    handover = f"You now have {subject}." if alert.handle else f"{subject} has a new owner."
    handover = f"Nobody owns {subject} now." if alert.owner_hash == NOBODY else handover
    return f"{who} {handover} {news}".strip()


def escalation(
    alert: Alert,
    waited: timedelta | None,
    late: timedelta | None,
    name: Callable[[str], str],
    *,
    is_working: bool,
) -> str:
    """Says what is wrong. `waited` is given where nobody has taken it for too long."""
    subject, owner = subject_link(alert), f" (owner: {inline(alert.owner)})" if alert.owner else ""
    said = []
    if alert.stage:
        priority = f", {inline(alert.priority, 30)}," if alert.priority else ""
        how = f"{show_duration(late)} late" if late else "past due"
        said.append(f"{subject}{priority} is {'due soon' if late is None else how}.")
        subject = "it"
    if waited:
        hours = " of working time" if is_working else ""
        said.append(f"Nobody has taken {subject}{owner} in {show_duration(waited)}{hours}.")
    elif alert.holder and is_held(alert):
        has = "is on it" if alert.status == Status.ACKNOWLEDGED else "has snoozed it"
        said.append(f"{name(alert.holder)} {has}.")
    else:
        said.append(f"Nobody is on it{owner}.")
    return " ".join(said)


def note(alert: Alert, zone: tzinfo, name: Callable[[str], str]) -> str:
    status = status_line(alert, zone, name) or "Nobody is on it."
    owner = f" {passed_to(alert)}" if alert.handed_over else ""
    return f"Update on {subject_link(alert)}:{owner} {status}"


def reply(alert: Alert, text: str, url: str | None) -> Message:
    """Lays out a reply with a link to its alert, since it may land in a long thread."""
    back = _link_to_alert(url) | {"block_id": stamp.stamp_of(alert)}
    return Message(text, [blocks.section(text), back])


def stand_in(alert: Alert, text: str, copy: SlackMessage | None, url: str | None) -> Parts:
    """Lays out a reply that goes elsewhere than the alert's thread, and is edited like the alert.

    Without a `url` its reader cannot open the alert, so it always has the title.
    """
    layout = [blocks.section(text)]
    title = Parts.of(copy).with_news(alert).content.text if copy and has_blocks(copy) else ""
    if title and not (url and alert.subject and title.startswith(alert.header)):
        layout.append(blocks.section(title))
    return Parts("", Message(text, [*layout, *([_link_to_alert(url)] if url else [])]))


def _link_to_alert(url: str | None) -> Block:
    return blocks.context(link(url or "", "Go to the alert"))


def batch_heading(alerts: Sequence[Alert], noun: str) -> Message:
    counts = Counter("Already resolved" if is_over(each) else each.header for each in alerts)
    return blocks.note(
        f"*{counted(len(alerts), noun)}* in this thread",
        " · ".join(f"{inline(header)}: {count:,}" for header, count in counts.most_common()),
    )


def buttons(job: AlertJob, alert: Alert) -> list[Block]:
    """Returns the alert's buttons and its menu, of which a resolved one has none."""
    if is_over(alert):
        return []
    labels = {ACKNOWLEDGE: "I'm on it"}
    if alert.status == Status.ACKNOWLEDGED:
        labels = {RELEASE: "Release", TAKE_OVER: "Take over"}
    if job.ends_by_hand:
        labels[DONE] = "Done"
    pressed = (blocks.button(label, action, action) for action, label in labels.items())
    return [*pressed, blocks.menu("Snooze", SNOOZE, SNOOZES), blocks.button("Why?", WHY, WHY)]


def _shows_life(block: Block) -> bool:
    block_id = str(block.get("block_id", ""))
    is_status = block_id.rpartition(":")[2] == _STATUS or bool(older.TAKEN.match(block_id))
    return is_status or block["type"] in ("actions", "divider")


def _as_posted(block: Block) -> Block:
    """Returns a block of Slack's copy without its ID, and with texts that Slack takes again.

    Slack may have made them longer, as when it spells out an emoji.
    """

    def mended(text: dict[str, Any], limit: int) -> dict[str, Any]:
        if "text" not in text:
            return text
        return text | {"text": cut(unrewritten(text["text"]), limit)}

    block = {name: value for name, value in block.items() if name != "block_id"}
    if "text" in block:
        block["text"] = mended(block["text"], _LIMITS.get(block["type"], blocks.SECTION_LIMIT))
    for name in block.keys() & _LIMITS.keys():
        block[name] = [mended(each, _LIMITS[name]) for each in block[name]]
    return block


def _with_fields(block: Block, values: dict[str, str]) -> Block:
    def renewed(field: dict[str, Any]) -> dict[str, Any]:
        label = field["text"].partition("\n")[0].strip("*")
        return blocks.field(label, values[label]) if label in values else field

    return block | {"fields": list(map(renewed, block["fields"]))} if "fields" in block else block
