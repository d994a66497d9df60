"""Reads alerts and their replies by their words, as a person would.

The stamp is used for one thing: to tell which alert a message belongs to.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bot.alerts.stamp import stamp_in
from jobs.alerts.keys import later_alert_key
from tests.doubles.slack import controls, mentioned, text_of
from tests.promise.lives import (
    DESK,
    ESCALATION,
    HANDOVER,
    LOOK,
    MOVED,
    OPEN,
    RESOLVED,
    SNOOZED,
    STAGE,
    TAKEN,
    WAKE,
    Face,
)
from tests.team import ANN, BOB, CY

ALERT, SUCCESSOR, EDIT, NOTE = "alert", "successor", "edit", "note"
REPLY_EDIT = "edit of a reply"  # one that stands outside the thread shows the alert's state too
LEFT_BEHIND = "write in a former place"
PAST_DUE = "past due"
REPLY_TIMER = " reply"  # follows the ticket's key in the subject of that timer
OWNERS = {"Ann": ANN, "Bob": BOB, "Cy": CY, "": DESK}
BUTTONS = {
    OPEN: {"take", "snooze"},
    SNOOZED: {"take", "snooze"},
    TAKEN: {"release", "take_over", "snooze"},
    RESOLVED: set(),
}
_REPLIES = {
    "Update on": NOTE,
    r"Nobody has taken|Nobody is on it|is on it\.|has snoozed it": ESCALATION,
    "The snooze on": WAKE,
    "You now have|Nobody owns": HANDOVER,
    "needs a look": LOOK,
    r"SLA-\d+ (is|has) |The next stage": STAGE,
}


@dataclass(frozen=True)
class Write:
    """A post or an edit that concerns one alert."""

    kind: str
    alert: str  # the ts of the alert's first message
    message: dict

    @property
    def text(self):
        return text_of(self.message)

    @property
    def mentions(self):
        return mentioned(self.message)

    @property
    def named_owner(self):
        """Whom an escalation names as the owner. One that names the holder instead gives None."""
        if "Nobody" not in self.text:
            return None
        return OWNERS[_found(r"\(owner: (\w+)\)", self.text) or ""]


def writes(slack, jobs):
    """Each time it is asked, it yields what is new, in the order in which Slack took it."""
    posts, edits, by_key, by_ts, newest, former = 0, 0, {}, {}, {}, {}
    while True:
        timed = [(post["ts"], False, post) for post in slack.posted[posts:]]
        timed += [(edit["edited"]["ts"], True, edit) for edit in slack.edits[edits:]]
        posts, edits, new = len(slack.posted), len(slack.edits), []
        for _, is_edit, message in sorted(timed, key=lambda each: each[0]):
            ts, text = message["ts"], text_of(message)
            if is_edit:
                key, kind = by_ts[ts]
                kind = EDIT if kind in (ALERT, SUCCESSOR) else REPLY_EDIT
            elif known := stamp_in(message):
                key = known.key
                kind = next((k for words, k in _REPLIES.items() if re.search(words, text)), ALERT)
                if kind == ALERT:
                    kind = SUCCESSOR if known.fields["moved"] else ALERT
                    by_key[key] = by_key[former[key]] if kind == SUCCESSOR else ts
                    newest[by_key[key]] = key
                    former |= {later_alert_key(j, known.fields["about"], key): key for j in jobs}
                by_ts[ts] = key, kind
            else:
                continue
            alert = by_key[key]
            new.append(Write(kind if newest[alert] == key else LEFT_BEHIND, alert, message))
        yield new


def key_of(message):
    return stamp_in(message).key


def subject_of(message):
    text = text_of(message)
    subject = _found(r"\b((?:CASE|EVENT|ROW|SLA)-\d+)", text)
    known = stamp_in(message)  # a resolved alert has shrunk, and may not name its timer
    return subject and subject + REPLY_TIMER * bool(known and known.fields["ticket_hash"])


def row_of(subject):
    return subject.removesuffix(REPLY_TIMER)


def face_of(message):
    text = text_of(message)
    if re.search(r"\*Moved\*|it has moved", text):
        return Face(MOVED)
    if "*Resolved*" in text:
        return Face(RESOLVED)
    name = "" if "It has no owner now" in text else _found(r"Now with \*(\w+)\*", text)
    owner = OWNERS.get(name)
    if holder := _found(r"(<@\w+>|\w+) is on it, since", text):
        return Face(TAKEN, owner, _member(holder))
    if snooze := re.search(r"Snoozed until <!date\^(\d+)[^>]*> by (<@\w+>|\w+)", text):
        until = datetime.fromtimestamp(int(snooze[1]), UTC)
        return Face(SNOOZED, owner, _member(snooze[2]), until)
    return Face(OPEN, owner)


def statements(write):
    """What a write says of the source: that the work is over, that it is late, or whose it is."""
    face = face_of(write.message)
    said = {face.owner, RESOLVED if face.status == RESOLVED else None}
    if re.search(r"(?i)past due|is [\w ]+ late", write.text):
        said.add(PAST_DUE)
    if "Nobody owns" in write.text:
        said.add(DESK)
    return said - {None}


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
    if life.status == OPEN and not life.paused and ("Escalated" in text) != bool(life.sent):
        yield "is wrong about its escalation"
    if ("paused" in text.lower()) != life.paused:
        yield "is wrong about its pause"
    reader = message["channel"].removeprefix("D")
    if reader != message["channel"] and reader not in (life.owner, life.cover):
        return  # a former owner is told nothing new of it
    if life.missing_since:
        return  # an edit that a lost state owed cannot be made up for without the row
    if life.level is not None and _found(r"level (\d+)", text) != str(life.level):
        yield f"does not show level {life.level}"
    if life.late_from and PAST_DUE not in text.lower():
        yield "does not show its breach"
    assignee = _found(r"\*Assigned To\*\n(\w+)", text)
    if message["blocks"] and assignee and OWNERS.get(assignee, DESK) != life.owner:
        yield f"is assigned to {assignee}"


def _member(said):
    return OWNERS.get(said, said.strip("<@>"))


def _found(pattern, text):
    found = re.search(pattern, text)
    return found[1] if found else None
