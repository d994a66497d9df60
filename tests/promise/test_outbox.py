"""Each step of a message, from each state that it can be in."""

from dataclasses import replace

import pytest

from storage import outbox
from storage.outbox import Claim, Delivery, Entry, Excluded, Priority
from storage.state import StateError
from tests.team import HOUR, NOW

JOB, BODY = "cases", {"text": "private words"}
CLAIM = Claim("C1", "B1", "1.0", NOW)
PENDING = ["queued", "sending", "uncertain"]


def entry(key, **details):
    return Entry(key, f"marker of {key}", BODY, NOW, **details)


def one_in_each_state(state, job=JOB, **details):
    entries = [entry(each.value, state=each.value, **details) for each in Delivery]
    outbox.add(state.of(job), entries)
    return entries


def every(step, *arguments, **details):
    return lambda state: [
        step(state.of(JOB), each.value, *arguments, **details) for each in Delivery
    ]


SENT = {"state": "sent", "body": None, "error": None}
EXPIRED = {"state": "expired", "body": None}
STEPS = {
    "claim": (every(outbox.claim, CLAIM), ["queued"], {"state": "sending", **vars(CLAIM)}),
    "posted": (every(outbox.mark_posted, ts="2.0"), list(Delivery), SENT | {"ts": "2.0"}),
    "uncertain": (
        every(outbox.mark_uncertain, "no answer", NOW),
        ["sending"],
        {"state": "uncertain", "error": "no answer", "ended_at": NOW},
    ),
    "requeue": (
        every(outbox.requeue, plain=True),
        ["sending", "uncertain"],
        {"state": "queued", "plain": True},
    ),
    "end": (
        lambda state: outbox.end_unposted(state.of(JOB), list(Delivery)),
        [*PENDING, "held"],
        SENT,
    ),
    "stop holding": (every(outbox.stop_holding), ["held"], {"state": "queued"}),
    "doubt": (
        lambda state: outbox.mark_sending_uncertain(state.of(JOB), NOW),
        ["sending"],
        {"state": "uncertain", "error": "the process died", "ended_at": NOW},
    ),
    "change": (
        every(outbox.change, alert="a", destination="C3"),
        list(Delivery),
        {"alert": "a", "destination": "C3"},
    ),
    "failed run": (every(outbox.note_failed_run), list(Delivery), {"failed_runs": 1}),
    "expire": (lambda state: outbox.expire(state.of(JOB), NOW), ["queued"], EXPIRED),
    "expire too soon": (lambda state: outbox.expire(state.of(JOB), NOW - HOUR), [], {}),
}


@pytest.mark.parametrize(("step", "moves", "changes"), STEPS.values(), ids=STEPS)
def test_a_step_moves_only_what_it_may(state, step, moves, changes):
    before = one_in_each_state(state, error="earlier", expires_at=NOW)
    one_in_each_state(state, "other", error="earlier", expires_at=NOW)

    step(state)

    assert [outbox.get(state.of(JOB), each.key) for each in before] == [
        replace(each, **changes) if each.state in moves else each for each in before
    ]
    assert [outbox.get(state.of("other"), each.key) for each in before] == before


def test_a_row_with_a_null_in_a_required_column_is_an_error_and_does_not_vanish(state):
    with pytest.raises(StateError, match=r"NOT NULL constraint failed: outbox\.marker"):
        outbox.add(state.of(JOB), [entry("good"), replace(entry("bad"), marker=None)])
    assert outbox.pending_keys(state.of(JOB)) == []


def test_only_one_claim_wins(state):
    outbox.add(state.of(JOB), [entry("a")])
    assert [outbox.claim(state.of(JOB), "a", CLAIM) for _ in range(2)] == [True, False]


def test_a_key_that_is_added_again_stays_as_it_is(state):
    before = one_in_each_state(state)
    outbox.add(state.of(JOB), [entry("sent")])
    assert list(outbox.with_keys(state.of(JOB), ["sent"]).values()) == [before[3]]


def test_only_what_is_still_in_the_named_state_is_forgotten(state):
    one_in_each_state(state)
    outbox.forget(state.of(JOB), ["queued", "sending"], if_still=Delivery.QUEUED)
    assert outbox.pending_keys(state.of(JOB)) == ["sending", "uncertain"]


def test_what_is_waiting(state):
    entries = one_in_each_state(state, parent_key="top", expires_at=NOW, error="why", alert="a")
    outbox.add(state.of(JOB), [entry("asked for", priority=Priority.REQUESTED, state="sending")])

    assert (outbox.queued(state.of(JOB)), outbox.uncertain(state.of(JOB))) == (
        [entries[0]],
        [entries[2]],
    )
    assert outbox.count_pending(state.of(JOB)) == {"queued": 1, "sending": 2, "uncertain": 1}
    assert outbox.pending_keys(state.of(JOB), [Priority.SCHEDULED]) == PENDING
    assert outbox.pending_error(state.of(JOB)) == "why"
    assert sorted(outbox.pending_replies(state.of(JOB), "top"), key=entries.index) == entries[:3]
    assert sorted(outbox.expiring(state.of(JOB), NOW), key=entries.index) == entries
    assert [outbox.count_expired(state.of(JOB), since) for since in (NOW, NOW + HOUR)] == [1, 0]
    assert sorted(outbox.following_up(state.of(JOB), "a"), key=entries.index) == entries
    assert sorted(each.key for each in outbox.pending_replies(state.of(JOB), "top")) == PENDING
    assert outbox.covering(state.of(JOB), "of sent") == entries[3]


@pytest.mark.parametrize("delivery", Delivery)
@pytest.mark.parametrize("priority", Priority)
def test_what_a_marker_says_is_still_to_come(state, delivery, priority):
    waiting = entry("a", state=delivery, priority=priority, parent_key="top", oldest_at=NOW)
    outbox.add(state.of(JOB), [waiting])
    waits = delivery in ("queued", "uncertain")
    assert outbox.oldest_waiting_activity(state.of(JOB)) == (
        NOW if waits or delivery == "held" else None
    )
    assert outbox.waits_in_thread(state.of(JOB), "top") is (
        waits and priority is Priority.SCHEDULED
    )
    assert outbox.more_waiting(state.of(JOB)) is (waits and priority is not Priority.REQUESTED)


def test_the_last_post_is_not_one_that_someone_asked_for(state):
    posts = [entry(ts, ts=ts) for ts in ("2.0", "1.0")]
    outbox.add(state.of(JOB), [*posts, entry("asked", ts="3.0", priority=Priority.REQUESTED)])
    assert outbox.last_posted(state.of(JOB)) == posts[0]


def test_a_reply_waits_for_its_parent_and_for_what_is_uncertain_in_its_thread(state):
    entries = [
        entry("top", state="sending"),
        entry("under top", parent_key="top"),
        entry("doubtful", parent_key="old", state="uncertain"),
        entry("after doubtful", parent_key="old"),
        entry("aside"),
        entry("ready"),
    ]
    outbox.add(state.of(JOB), entries)
    assert outbox.next_ready(state.of(JOB), Priority.SCHEDULED, Excluded(["aside"])) == entries[-1]
    assert outbox.next_ready(state.of(JOB), Priority.ESCALATION, Excluded()) is None


def test_the_last_post_that_was_found_counts_only_until_this_state_posts_again(state):
    found = [entry(ts, ts=ts, channel="C1") for ts in ("2.0", "1.0")]
    asked = entry("asked", ts="3.0", channel="C1", priority=Priority.REQUESTED)
    outbox.add(state.of(JOB), [*found, asked, entry("elsewhere", ts="4.0", channel="C2")])
    assert outbox.last_found(state.of(JOB), "C1", NOW) == found[0]
    assert outbox.last_found(state.of(JOB), "C1", NOW + HOUR) is None
    outbox.add(state.of(JOB), [entry("ours", ts="5.0", channel="C1", claimed_at=NOW)])
    assert outbox.last_found(state.of(JOB), "C1", NOW) is None
