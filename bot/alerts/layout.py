"""What every alert's message has around its content, and the replies that follow it up.

    who is pinged      left out where there is nobody to name
    state              one emoji and a word, and then what has happened
    content            the kind's own
    buttons

A resolved alert shrinks to its title and the reason.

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
from bot.alerts.subjects import NOBODY, title_in
from bot.delivery.marker import decode
from bot.slack import blocks
from bot.slack.api import SlackMessage
from bot.slack.blocks import Block, Message
from bot.slack.plain import as_plain_text
from bot.slack.text import cut, inline, link, mention, unrewritten, when
from jobs.alerts import life
from jobs.alerts.life import is_held, is_over
from jobs.kinds.job import AlertJob
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from storage.alerts import Alert, Owed, Status

# Action IDs. Messages of the first release hold the first.
ACKNOWLEDGE, RELEASE, TAKE_OVER, SNOOZE = "take", "release", "take_over", "snooze"
ASSIGN, DONE, WHY = "assign", "done", "why"
ACTIONS = (ACKNOWLEDGE, RELEASE, TAKE_OVER, SNOOZE, ASSIGN, DONE, WHY)
NEXT_BUSINESS_DAY = "next"
SNOOZES = {"1h": "1 hour", "4h": "4 hours", NEXT_BUSINESS_DAY: "Until the next business day"}
# A field of this name follows the owner.
OWNER_FIELD = "Assigned To"

_BODY, _STATUS = "body", "status"  # block IDs
_RESOLVED = "Resolved: "
_MOVED = "*Moved* to where its work now is."
_REASON = re.compile(r"\*Resolved\*: (.*)\.$", re.MULTILINE)
_TIMER = re.compile("(.+) (?:due soon|past due)$")  # in a deadline's header
_STAGE_SHOWN = re.compile(
    r"(?:^\S+|\.) ((?:(?!\. ).)*(?:[Dd]ue soon|[Pp]ast due))\.?$", re.MULTILINE
)
_EMOJI = {
    "Open": "\N{BELL}",
    "Due soon": "\N{LARGE ORANGE CIRCLE}",
    "Past due": "\N{LARGE RED CIRCLE}",
    "Taken": "\N{EYES}",
    "Snoozed": "\N{SLEEPING SYMBOL}",
    "Paused": "\N{HOURGLASS}",
    "Escalated": "\N{POLICE CARS REVOLVING LIGHT}",
    "Resolved": "\N{WHITE HEAVY CHECK MARK}",
    "Moved": "\N{INCOMING ENVELOPE}",
}
# In plain text: who is pinged, and the line of the state. Slack may have spelt out its emoji.
_PLAIN_HEAD = re.compile(rf"(.*\n)??(?:[{''.join(_EMOJI.values())}]|:[a-z_]+:) .*\n")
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
        second, who = message["blocks"][1] if layout[1:] else {}, ""
        if second.get("block_id") == _BODY:
            who = layout.pop(0)["text"]["text"].rpartition("\n")[0]
        elif older.follows_who(second):
            who = layout.pop(0)["text"]["text"]
        text = unrewritten(str(message.get("text", ""))).removeprefix(_RESOLVED).removeprefix(who)
        return cls(who, Message(text.lstrip(), layout))

    def with_news(self, alert: Alert) -> "Parts":
        news = alert.news or {}
        content = Message(**news["content"]) if "content" in news else self.content
        layout = older.as_deadline_today(content.blocks) if alert.stage else content.blocks
        if alert.owner_hash and alert.handed_over:
            layout = [_with_owner(block, inline(alert.owner) or _NOBODY) for block in layout]
        return replace(self, content=Message(content.text, layout))


def alert_message(
    alert: Alert,
    parts: Parts,
    *,
    replies: int,
    controls: Sequence[Block],
    zone: tzinfo,
    name: Callable[[str], str],
) -> Message:
    """Lays out the alert in its present state. Its last block carries the stamp."""
    stamp_id = stamp.stamp_of(alert, replies)
    if is_over(alert):
        return _shrunk(alert, parts, zone, name, f"{stamp_id}:{_STATUS}")
    first, *rest = parts.content.blocks
    head = "\n".join(filter(None, (parts.who, state_line(alert, zone, name))))
    layout = [blocks.section(head), first | {"block_id": _BODY}, *rest]
    layout += [blocks.actions(*controls)] if controls else [] if rest else [{"type": "divider"}]
    layout[-1] = layout[-1] | {"block_id": stamp_id}
    return Message(" ".join(filter(None, (parts.who, parts.content.text))), layout)


def _shrunk(
    alert: Alert, parts: Parts, zone: tzinfo, name: Callable[[str], str], stamp_id: str
) -> Message:
    title = linked_title(alert, title_in(alert, parts.content))
    who = parts.who if alert.owed == Owed.POST else ""  # a new owner is still told
    outcome = blocks.context(status_line(alert, zone))
    if alert.holder and alert.reason != life.MOVED:
        outcome["elements"] += blocks.context(f"{name(alert.holder)} had it.")["elements"]
    head = blocks.section(" ".join(filter(None, (state_of(alert)[0], title, who))))
    return Message(_RESOLVED + parts.content.text, [head, outcome | {"block_id": stamp_id}])


def linked_title(alert: Alert, title: str) -> str:
    """Returns the title with its key as a link to the work, or with a link after it."""
    key = inline(alert.subject)
    if key and key in title and "<" not in title:
        return title.replace(key, link(alert.url, alert.subject), 1)
    return f"{title} {link(alert.url, 'Open')}" if link(alert.url, "") else title


def state_of(alert: Alert) -> tuple[str, str]:
    """Returns the emoji and the word for the alert's state."""
    if is_over(alert):
        word = "Moved" if alert.reason == life.MOVED else "Resolved"
    elif is_held(alert):
        word = "Taken" if alert.status == Status.ACKNOWLEDGED else "Snoozed"
    elif alert.paused or _is_escalated(alert):
        word = "Paused" if alert.paused else "Escalated"
    else:
        word = _stage_word(alert) or "Open"
    return _EMOJI[word], word


def state_line(alert: Alert, zone: tzinfo, name: Callable[[str], str] = mention) -> str:
    """Says the alert's state and, for a deadline, which timer is due soon or past due."""
    (emoji, word), status = state_of(alert), status_line(alert, zone, name)
    stage = "" if is_over(alert) else alert.stage and (alert.header or _stage_word(alert))
    if not status:
        return f"{emoji} {stage or word}"
    status = {"Taken": f"Taken: {status}", "Paused": "Paused."}.get(word, status)
    return f"{emoji} {status}{f' {stage}.' if stage else ''}"


def _stage_word(alert: Alert) -> str:
    """Goes by the header where there is one, since a breach is remembered when a due time moves."""
    if not alert.stage:
        return ""
    is_late = alert.header.endswith("ast due") if alert.header else alert.stage == life.BREACH
    return "Past due" if is_late else "Due soon"


def timer_of(alert: Alert) -> str:
    """Returns the title of a deadline's timer. It is empty in a job that has only its own SLA."""
    return found[1] if (found := _TIMER.match(alert.header)) else ""


def _is_escalated(alert: Alert) -> bool:
    return bool(alert.escalated) or alert.late_sent is not None


def has_blocks(copy: SlackMessage) -> bool:
    """Whether the message has our blocks, which one that went as plain text lacks."""
    return decode((copy.get("blocks") or [{}])[0].get("block_id")) is not None


def plain_text(alert: Alert, copy: SlackMessage, zone: tzinfo) -> str:
    """Returns the new text of a message that Slack took only as plain text."""
    text = unrewritten(str(copy["text"]))
    head = _PLAIN_HEAD.match(text)
    who, text = (head[1] or "", text[head.end() :]) if head else older.plain_parts(text)
    if content := (alert.news or {}).get("content"):
        text = as_plain_text(content["blocks"])
    who = f"{passed_to(alert)}\n" if alert.handed_over else who
    return f"{who}{state_line(alert, zone)}\n{text}"


def passed_to(alert: Alert) -> str:
    """Says who has the alert now. It mentions nobody, since an edit might notify them again."""
    return f"Now with *{inline(alert.owner)}*." if alert.owner else "It has no owner now."


def status_line(alert: Alert, zone: tzinfo, name: Callable[[str], str] = mention) -> str:
    """Says what has happened to the alert, which is nothing for an untouched one."""
    if is_over(alert) and alert.reason == life.MOVED:
        return _MOVED
    if is_over(alert):
        return f"*Resolved*: {alert.reason}." if alert.reason else "*Resolved*."
    return " ".join(_status(alert, zone, name))


def _status(alert: Alert, zone: tzinfo, name: Callable[[str], str]) -> Iterator[str]:
    if alert.status == Status.ACKNOWLEDGED and alert.holder and alert.since:
        yield f"{name(alert.holder)} is on it, since {when(alert.since, zone)}."
    elif alert.status == Status.SNOOZED and alert.holder and alert.until:
        yield f"Snoozed until {when(alert.until, zone)} by {name(alert.holder)}."
    elif _is_escalated(alert):
        yield "Escalated."
    if alert.paused:
        yield "Its clock is paused."


def reason_in(copy: SlackMessage) -> str:
    texts = [*blocks.texts_of((copy.get("blocks") or [{}])[-1]), str(copy.get("text", ""))]
    if any(_MOVED in text for text in texts):
        return life.MOVED
    return next((found[1] for text in texts if (found := _REASON.search(text))), "")


def header_in(copy: SlackMessage, known: Collection[str]) -> str:
    """Returns the alert's header: a block that has a known one, or the stage in its state."""
    layout = copy.get("blocks") or []
    headers = (block["text"]["text"] for block in layout if block["type"] == "header")
    head = _PLAIN_HEAD.match(f"{layout[0]['text']['text']}\n" if has_blocks(copy) else copy["text"])
    stage = head and _STAGE_SHOWN.search(head[0])
    return next((each for each in headers if each in known), stage[1] if stage else "")


def owner_in(copy: SlackMessage) -> str:
    label = f"*{OWNER_FIELD}*\n"
    texts = (each["text"] for block in copy.get("blocks") or () for each in block.get("fields", ()))
    name = next((unescape(t.removeprefix(label)) for t in texts if t.startswith(label)), "")
    return "" if name == _NOBODY else name


def label_of(name: str) -> str:
    """Turns a column's name into a field's label, which is never the one that follows the owner."""
    label = inline(name.replace("_", " "), 60)
    label = label[:1].upper() + label[1:]
    return label.capitalize() if label == OWNER_FIELD else label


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
        how = f"{show_duration(late)} late" if late else _stage_word(alert).lower()
        if timer := timer_of(alert):
            subject = f"{timer} of {subject}"
        subject = subject if timer or alert.subject else subject.capitalize()
        said.append(f"{subject}{priority} is {how}.")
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
    if job.assigning_source:
        labels[ASSIGN] = "Assign to me"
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


def _with_owner(block: Block, name: str) -> Block:
    def renewed(field: dict[str, Any]) -> dict[str, Any]:
        is_owner = field["text"].startswith(f"*{OWNER_FIELD}*\n")
        return blocks.field(OWNER_FIELD, name) if is_owner else field

    return block | {"fields": list(map(renewed, block["fields"]))} if "fields" in block else block
