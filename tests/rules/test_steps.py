"""Which steps of an escalation are due, and what an alert remembers of them."""

from dataclasses import replace
from datetime import timedelta

import pytest

from jobs.alerts import keys
from jobs.alerts.steps import Ladder, Sent, key_of
from storage.alerts import Alert
from tests.team import NOW

LADDER = Ladder([30, 60, 1000], [0, 600])
OPEN = Alert("a1", NOW, NOW, round=2, breaches=3, may_escalate=True)


@pytest.mark.parametrize(
    ("alert", "waited", "late", "steps"),
    [
        ({}, None, None, None),
        ({}, 29.9, -1, None),
        ({}, 30, None, (30, None)),
        ({}, 58.7, 0, (30, 0)),
        ({}, 58.8, 599, (60, 0)),
        ({}, 980, 600, (1000, 600)),
        ({"after_sent": 60, "late_sent": 0}, 979, 599, None),
        ({"after_sent": 59, "late_sent": 0}, 979, 600, (60, 600)),
        ({"escalated": True}, 30, None, None),
        ({"escalated": True}, 60, None, (60, None)),
        ({"may_escalate": False}, 60, 0, (None, 0)),
        ({"status": "acknowledged"}, 60, 0, (None, 0)),
        ({"status": "resolved"}, 60, 0, None),
        ({"paused": True}, 60, 0, None),
        ({"missing_since": NOW}, 60, 0, None),
    ],
)
def test_the_largest_unsent_steps_that_are_reached_are_due(alert, waited, late, steps):
    spans = (None if each is None else timedelta(seconds=each) for each in (waited, late))
    assert LADDER.due(replace(OPEN, **alert), *spans) == (steps and Sent(2, steps[0], 3, steps[1]))


def test_an_alert_keeps_the_largest_steps_of_its_own_round_and_breach():
    noted = LADDER.note(OPEN, Sent(2, 60, 3, 0))
    assert noted == replace(OPEN, after_sent=60, escalated=True, late_sent=0, version=1)
    for nothing_new in (Sent(2, 60, 3, 0), Sent(2, None, 3, None), Sent(1, 1000, 2, 600)):
        assert LADDER.note(noted, nothing_new) is noted
    last = LADDER.note(noted, Sent(2, 1000, 3, None), was_pinged=False)
    assert last == replace(noted, after_sent=1000, may_escalate=False, version=2)
    assert LADDER.note(OPEN, Sent(2, 30, 3, None), was_pinged=False).escalated is False


def test_a_reply_in_slack_tells_which_steps_were_sent():
    first, sent = keys.escalation_key("job", "a1", 2), Sent(2, 60, 3, 0)
    assert LADDER.note_message("job", OPEN, "any", sent.encode()) == LADDER.note(OPEN, sent)
    assert LADDER.note_message("job", OPEN, first, ()) == LADDER.note(OPEN, Sent(2, 30, 3, None))
    escalated = replace(OPEN, escalated=True)
    assert LADDER.note_message("job", escalated, first, ()) == escalated
    no_steps = Ladder([], [])
    noted = no_steps.note_message("job", OPEN, first, ())
    assert noted == replace(escalated, after_sent=1, may_escalate=False, version=1)
    assert [no_steps.after_sent(each) for each in (OPEN, escalated)] == [0, 0]


@pytest.mark.parametrize("sent", [Sent(0, None, 0, 0), Sent(2, 1, 3, None), Sent(2, 0, 3, 600)])
def test_a_marker_holds_the_steps(sent):
    assert Sent.decode(sent.encode()) == sent


def test_only_a_rounds_first_wait_has_the_key_of_a_lone_escalation():
    wait, late = Sent(2, 60, 3, None), Sent(2, None, 3, 0)
    assert key_of("job", OPEN, wait) == keys.escalation_key("job", "a1", 2)
    assert key_of("job", OPEN, late) == keys.step_key("job", "a1", 2, 0, 3, None)
    skipped, escalated = replace(OPEN, after_sent=30, late_sent=0), replace(OPEN, escalated=True)
    assert key_of("job", skipped, wait) == keys.step_key("job", "a1", 2, 30, 3, 0)
    assert key_of("job", escalated, wait) == keys.step_key("job", "a1", 2, 0, 3, None)
