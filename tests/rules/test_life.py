"""Each event in an alert's life."""

from dataclasses import replace

import pytest

from jobs.alerts import keys, life
from jobs.alerts.steps import Ladder, key_of
from storage.alerts import Alert, Owed
from tests.team import HOUR, NOW

THEN, LATER = NOW - HOUR, NOW + HOUR
OPEN = Alert(
    "a1", THEN, THEN, owner_hash="owner", handle="UANN", cover="UCOVER", round=2, round_at=THEN,
    may_escalate=True, pings=3, stage=1, version=5, offered=4, shown=4,
)  # fmt: skip
ESCALATED = replace(OPEN, may_escalate=False, escalated=True)
TAKEN = replace(ESCALATED, status="acknowledged", holder="UBOB", since=THEN, waited=7)
SNOOZED = replace(ESCALATED, status="snoozed", holder="UBOB", since=THEN, until=NOW)
RESOLVED = replace(OPEN, status="resolved", reason="it is done", since=THEN)
REOPENED = {
    "status": "open", "holder": None, "since": NOW, "until": None, "round": 3, "round_at": NOW,
    "may_escalate": True, "escalated": False,
}  # fmt: skip
HELD = {"status": "acknowledged", "holder": "UCY", "since": NOW, "until": None}
HANDED = {"handed_over": True, "cover": None}
ENDED = {"status": "resolved", "reason": "why", "since": NOW, "until": None}


def owing(alert, why):
    return replace(alert, owed=why)


def hand_over(pings):
    return lambda alert: life.hand_over(alert, NOW, pings=pings)


EVENTS = {
    "acknowledge": lambda alert: life.acknowledge(alert, "UCY", NOW),
    "snooze": lambda alert: life.snooze(alert, "UCY", NOW, LATER),
    "release": lambda alert: life.release(alert, NOW),
    "wake": lambda alert: life.wake(alert, NOW),
    "hand over": hand_over(True),
    "hand over quietly": hand_over(False),
    "advance": lambda alert: life.reach_stage(alert, 2, "", is_news=True),
    "pause": lambda alert: life.pause(alert, True, NOW),
    "resolve": lambda alert: life.resolve(alert, "why", NOW),
}
OTHERS = {
    "post": lambda alert: life.post(alert, NOW, "UCY"),
    "fall back": lambda alert: life.reach_stage(alert, 0, "", is_news=False),
    "rename": life.rename,
    "show again": life.show_again,
    "resolve but ping": lambda alert: life.resolve(alert, "why", NOW, still_pings=True),
    "go missing": lambda alert: life.go_missing(alert, NOW),
    "show news": lambda alert: life.show_news(alert, {"b": 2}, "hash"),
}
POSTED = {"round_at": NOW, "handed_over": False, "owner_knows": True, "cover": "UCY"}


@pytest.mark.parametrize(
    ("before", "event", "changes"),
    [
        (OPEN, "acknowledge", HELD | {"waited": 3600}),
        (replace(OPEN, round_at=LATER), "acknowledge", HELD | {"waited": 0}),
        (replace(OPEN, round_at=None), "acknowledge", HELD),
        (TAKEN, "acknowledge", HELD),
        (replace(TAKEN, holder="UCY"), "acknowledge", None),
        (replace(SNOOZED, holder="UCY"), "acknowledge", HELD | {"waited": 3600}),
        (owing(TAKEN, "w"), "acknowledge", HELD | {"owed": ""}),
        (owing(TAKEN, "h"), "acknowledge", HELD),
        (TAKEN, "snooze", HELD | {"status": "snoozed", "until": LATER}),
        (TAKEN, "release", REOPENED),
        (SNOOZED, "release", None),
        (SNOOZED, "wake", REOPENED | {"owed": "w", "pings": 4}),
        (owing(SNOOZED, "s"), "wake", REOPENED),
        (TAKEN, "wake", None),
        (TAKEN, "hand over", REOPENED | HANDED | {"owed": "h", "pings": 4}),
        (
            replace(SNOOZED, holder="UANN"),
            "hand over",
            REOPENED | HANDED | {"owed": "h", "pings": 4},
        ),
        (replace(TAKEN, holder="UANN"), "hand over", HANDED),
        (
            owing(OPEN, "w"),
            "hand over quietly",
            REOPENED | HANDED | {"owed": "", "owner_knows": False},
        ),
        (OPEN, "rename", HANDED),
        (RESOLVED, "show again", {}),
        (SNOOZED, "advance", {"stage": 2, "owed": "s", "pings": 4}),
        (replace(OPEN, stage=2), "advance", {"owed": "s", "pings": 4}),
        (replace(OPEN, warning="75%"), "fall back", {"stage": 0, "warning": ""}),
        (replace(OPEN, stage=0), "fall back", None),
        (OPEN, "pause", {"paused": True, "round_at": NOW}),
        (replace(OPEN, round_at=None), "pause", {"paused": True}),
        (replace(OPEN, paused=True), "pause", None),
        (OPEN, "go missing", {"missing_since": NOW}),
        (replace(OPEN, missing_since=NOW), "go missing", None),
        (OPEN, "show news", {"news": {"b": 2}, "content_hash": "hash"}),
        (
            replace(OPEN, news={"a": 1}),
            "show news",
            {"news": {"a": 1, "b": 2}, "content_hash": "hash"},
        ),
        (owing(SNOOZED, "h"), "resolve", ENDED | {"owed": ""}),
        (OPEN, "resolve but ping", ENDED | {"owed": "p"}),
        (
            replace(OPEN, owed="h", handed_over=True, owner_knows=False),
            "post",
            POSTED | {"owed": ""},
        ),
        (owing(RESOLVED, "p"), "post", POSTED),
        *((RESOLVED, event, None) for event in EVENTS),
    ],
)
def test_an_event_changes_only_what_it_should(before, event, changes):
    after = (EVENTS | OTHERS)[event](before)
    if changes is None:
        assert after == before
    else:
        assert replace(after, version=0) == replace(before, version=0, **changes)
        assert before.version < after.version <= before.version + 3


def test_a_ping_settles_only_what_it_was_for():
    alert, ladder = owing(OPEN, "h"), Ladder([60], [])
    due = ladder.due(alert, HOUR, None)
    ping, escalation = life.owner_ping_key("job", alert), key_of("job", alert, due)
    assert (ping, escalation) == (
        keys.ping_key("job", "a1", 3, "owner"),
        keys.escalation_key("job", "a1", 2),
    )
    assert ladder.note_message("job", alert, ping, ()) == replace(OPEN, version=6)
    for texts in (due.encode(), ()):  # an older release's marker has none
        escalated = ladder.note_message("job", alert, escalation, texts)
        assert escalated == replace(ESCALATED, owed="h", version=6, after_sent=60)
        assert ladder.note_message("job", escalated, escalation, texts) == escalated
    assert ladder.note_message("job", alert, keys.escalation_key("job", "a1", 1), ()) == alert
    assert ladder.note(alert, due._replace(round=1)) == alert


def test_what_is_not_owed_has_no_key():
    assert [life.owner_ping_key("job", each) for each in (OPEN, owing(RESOLVED, "p"))] == [None] * 2
    quiet = (ESCALATED, RESOLVED, replace(OPEN, paused=True), replace(OPEN, status="snoozed"))
    assert [Ladder([60], []).due(each, HOUR, None) for each in quiet] == [None] * 4


def test_another_states_changes_are_adopted_but_never_reopen_what_is_resolved():
    theirs = replace(TAKEN, version=9, news={"a": 1})
    adopted = replace(theirs, offered=9, news=None)
    assert life.adopt(OPEN, theirs) == adopted
    assert life.adopt(RESOLVED, theirs) == life.resolve(adopted, "it is done", THEN)
    assert life.adopt(replace(RESOLVED, since=None, activity_at=NOW), theirs).since == NOW
    assert life.adopt(RESOLVED, replace(RESOLVED, reason="theirs")).reason == "theirs"


def test_a_successor_keeps_the_life_and_nothing_of_the_message():
    shown = replace(TAKEN, news={"a": 1}, is_editable=False, heard=2, stamps=["s"], recorded="r")
    fresh = replace(TAKEN, key="a2", moved=True, version=0, offered=0, shown=0)
    assert life.move(shown, "a2", is_news=True) == fresh
    assert life.move(shown, "a2", is_news=False) == replace(fresh, posts_quietly=True)


def test_a_moved_alert_is_resolved_and_points_to_its_new_place():
    successor = replace(OPEN, key="a2", destination="C5", route_hash="north")
    left = life.resolve_as_moved(replace(TAKEN, news={"a": 1}), successor, NOW)
    pointing = replace(TAKEN, successor="a2", destination="C5", route_hash="north", waited=None)
    assert left == life.resolve(pointing, life.MOVED, NOW)


def test_done_resolves_an_alert_once_and_names_who_pressed_it():
    done = life.finish(TAKEN, "UCY", NOW)
    assert (done.status, done.holder, done.reason, done.since) == (
        "resolved",
        "UCY",
        life.DONE,
        NOW,
    )
    assert life.finish(done, "UANN", LATER) == done


def test_each_breach_starts_the_late_steps_anew():
    before = replace(OPEN, breaches=2, late_sent=60)
    assert life.reach_stage(before, life.BREACH, "w", is_news=True) == replace(
        OPEN, breaches=3, stage=life.BREACH, warning="w", owed=Owed.STAGE, pings=4, version=6
    )
    assert life.reach_stage(before, 2, "w", is_news=False) == replace(
        before, stage=2, warning="w", version=6
    )
    assert life.reach_stage(before, 1, "w", is_news=False) == replace(before, warning="w")
