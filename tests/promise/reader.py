"""Reads alerts and their replies by their words, as a person would.

The stamp is used for one thing: to tell which alert a reply is about, since not all link to it.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.alerts.stamp import stamp_in
from tests.doubles.slack import controls, mentioned, text_of
from tests.promise.lives import (
    ESCALATION,
    HANDOVER,
    OPEN,
    RESOLVED,
    SNOOZED,
    STAGE,
    TAKEN,
    WAKE,
    Face,
)
from tests.team import ANN, BOB, CY

ALERT, EDIT, NOTE = "alert", "edit", "note"
REPLY_EDIT = "edit of a reply"  # one that stands outside the thread shows the alert's state too
DESK = "SDESK"  # the user group that is pinged for work that has no owner
OWNERS = {"Ann": ANN, "Bob": BOB, "Cy": CY, "": DESK}
BUTTONS = {
    OPEN: {"take", "snooze"},
    SNOOZED: {"take", "snooze"},
    TAKEN: {"release", "take_over", "snooze"},
    RESOLVED: set(),
}
_REPLIES = {
    "Nobody has taken": ESCALATION,
    "The snooze on": WAKE,
    "You now have": HANDOVER,
    "Nobody owns": HANDOVER,
    "Update on": NOTE,
    r"SLA-\d+ (is|has) |The next stage": STAGE,
}


@dataclass(frozen=True)
class Write:
    """A post or an edit that concerns one alert."""

    kind: str
    alert: str  # the ts of the alert's own message
    message: dict

    @property
    def text(self):
        return text_of(self.message)

    @property
    def mentions(self):
        return mentioned(self.message)

    @property
    def named_owner(self):
        return OWNERS[_found(r"\(owner: (\w+)\)", self.text) or ""]


def writes(slack):
    """Each time it is asked, it yields what is new, in the order in which Slack took it."""
    posts, edits, by_key, by_ts = 0, 0, {}, {}
    while True:
        timed = []
        for post in slack.posted[posts:]:
            text = text_of(post)
            kind = next((kind for words, kind in _REPLIES.items() if re.search(words, text)), ALERT)
            if known := stamp_in(post):
                alert = post["ts"] if kind == ALERT else by_key[known.key]
                by_key[known.key] = by_ts[post["ts"]] = alert
                timed.append((post["ts"], Write(kind, alert, post)))
        for edit in slack.edits[edits:]:
            alert = by_ts[edit["ts"]]
            kind = EDIT if alert == edit["ts"] else REPLY_EDIT
            timed.append((edit["edited"]["ts"], Write(kind, alert, edit)))
        posts, edits = len(slack.posted), len(slack.edits)
        yield [write for _, write in sorted(timed, key=lambda each: each[0])]


def subject_of(message):
    return _found(r"\b((?:CASE|EVENT|ROW|SLA)-\d+)", text_of(message))


def face_of(message, first_owner=None):
    text = text_of(message)
    if "*Resolved*" in text:
        return Face(RESOLVED)
    name = "" if "It has no owner now" in text else _found(r"Now with \*(\w+)\*", text)
    addressed = _found(r"\A<(?:@|!subteam\^)(\w+)>", text) or first_owner
    owner = addressed if name is None else OWNERS[name]
    if holder := _found(r"(<@\w+>|\w+) is on it, since", text):
        return Face(TAKEN, owner, _member(holder))
    if snooze := re.search(r"Snoozed until <!date\^(\d+)[^>]*> by (<@\w+>|\w+)", text):
        until = datetime.fromtimestamp(int(snooze[1]), UTC)
        return Face(SNOOZED, owner, _member(snooze[2]), until)
    return Face(OPEN, owner)


def shows_status(reply, life):
    """A reply keeps the words with which it pinged, so it need not name the present owner."""
    return replace(face_of(reply), owner=None) == replace(life.face, owner=None)


def flaws(message, life):
    """Where an alert's message, whose face is right, still disagrees with its life."""
    text, offered = text_of(message), {each["action_id"] for each in controls(message)}
    if message["blocks"] and offered - {"done", "why"} != BUTTONS[life.status]:
        yield f"offers {sorted(offered)}"
    if life.is_over:
        return
    if life.status == OPEN and ("Escalated." in text) != life.escalated:
        yield "is wrong about its escalation"
    has_passed_on = "Now with" in text or "no owner now" in text
    if has_passed_on and message["channel"].startswith("D"):
        life = replace(life, level=None, stage=0)  # a former owner is told nothing new of it
    if life.level is not None and _found(r"level (\d+)", text) != str(life.level):
        yield f"does not show level {life.level}"
    if life.stage == 3 and "Past due" not in text:
        yield "does not show its breach"
    assignee = _found(r"\*Assigned To\*\n(\w+)", text)
    if message["blocks"] and assignee and OWNERS.get(assignee, DESK) != life.owner:
        yield f"is assigned to {assignee}"


def _member(said):
    return OWNERS.get(said, said.strip("<@>"))


def _found(pattern, text):
    found = re.search(pattern, text)
    return found[1] if found else None
