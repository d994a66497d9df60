"""Which rows are judged at all, and what is remembered of them."""

from dataclasses import replace

import pytest

from jobs.alerts import keys
from jobs.kinds.cases.review import Memory, Reviewer, by_case
from jobs.kinds.window import Window
from storage.fingerprints import Fingerprint
from storage.verdicts import Handover, Judgement, Sighting
from tests.rules.test_case_rules import REASSIGNING, note, row
from tests.team import INBOUND, MINUTE, NOW, OPEN, OUTBOUND, QUEUE

FLOOR, REACHES, OPENS, LATER = -300, -200, -100, 60


def at(minute):
    return NOW + minute * MINUTE


def key(activity_id):
    return keys.alert_key("cases", activity_id)


def judged(activity, verdict):
    when = activity.created_at
    return Judgement(activity.id, "1-1", INBOUND, when, OPEN, "Ann", verdict, NOW, None)


def review(*rows, judgements=(), seen=None, told=None, covers=(), reaches=REACHES, threads=None):
    memory = Memory(
        {each.activity_id: each for each in judgements},
        {"1-1": seen} if seen else {},
        {"1-1": {"ann": told}} if told else {},
        {each.hash: each for each in covers},
    )
    window = Window(at(FLOOR), at(OPENS), at(reaches), at(FLOOR - 5), True)
    reviewer = Reviewer("cases", REASSIGNING, window, memory, at(LATER), threads or {})
    return reviewer.review(by_case(rows).values())


def verdicts(outcome):
    return {each.activity_id: (each.verdict, each.message_key) for each in outcome.judgements}


@pytest.mark.parametrize(
    ("minute", "if_new", "if_seen_before"),
    [
        (OPENS, "alerted", "alerted"),
        (OPENS - 1, "alerted", None),
        (REACHES, "alerted", None),
        (REACHES - 1, None, None),
        (FLOOR, None, None),
        (FLOOR - 1, "before_floor", None),
        (FLOOR - 5, "before_floor", None),
        (FLOOR - 6, None, None),
    ],
)
def test_each_stretch_of_the_window(minute, if_new, if_seen_before):
    activity = row("a", minute)
    for judgements, expected in (([], if_new), ([judged(activity, "not_on_team")], if_seen_before)):
        found = review(activity, judgements=judgements).judgements
        assert [each.verdict for each in found] == ([expected] if expected else [])


def test_each_covered_row_names_its_alert():
    outcome = review(row("a"), row("b", 1), row("c", 2, OUTBOUND))
    assert verdicts(outcome) == {
        "a": ("outranked", key("b")),
        "b": ("alerted", key("b")),
        "c": ("not_inbound", None),
    }


def test_settled_rows_are_only_counted():
    rows = row("a"), row("b", 1)
    outcome = review(*rows, judgements=[judged(each, "auto_ack") for each in rows])
    assert (outcome.counts, outcome.judgements, outcome.alerts) == ({"already_settled": 2}, [], [])


def test_lag_is_taken_once_and_not_from_below_the_floor():
    again = row("again", 1)
    outcome = review(row("old", FLOOR - 1), row("new"), again, judgements=[judged(again, "x")])
    assert outcome.lags == [LATER * MINUTE]
    first_seen = {each.activity_id: each.first_seen for each in outcome.judgements}
    assert first_seen == {"old": at(LATER), "new": at(LATER), "again": NOW}


def test_a_verdict_that_stands_is_not_written_again():
    activity = row("a", owner="Cy")
    assert review(activity, judgements=review(activity).judgements).judgements == []


def test_rows_that_slack_shows_are_settled_under_their_alerts():
    rows = row("a"), row("b", 1), row("c", 2, OUTBOUND), row("d", 3)
    leads = {"a": "c", "b": "c", "c": "c", "d": "d"}
    covers = [Fingerprint(keys.activity_hash(id), key(lead), NOW) for id, lead in leads.items()]

    outcome = review(*rows, covers=covers)

    assert verdicts(outcome) == {
        id: ("alerted" if id == lead else "outranked", key(lead)) for id, lead in leads.items()
    }
    assert (outcome.counts, outcome.alerts) == ({"found_in_slack": 4}, [])


def test_a_row_that_an_admin_marked_has_no_alert():
    outcome = review(row("a"), covers=[Fingerprint(keys.activity_hash("a"), None, NOW)])
    assert (verdicts(outcome), outcome.alerts) == ({"a": ("marked_sent", None)}, [])


def test_a_cover_of_the_whole_case_reaches_up_to_its_own_time():
    cover = Fingerprint(keys.whole_case_hash("1-1", "ann"), key("lead"), NOW)
    assert verdicts(review(row("a"), row("b", 1), covers=[cover])) == {
        "a": ("outranked", key("lead")),
        "b": ("alerted", key("b")),
    }


@pytest.mark.parametrize(
    ("told", "verdict"),
    [
        (None, "already_announced"),
        (Handover("1-1", "ann", at(-9), at(-8)), "already_announced"),
        (Handover("1-1", "ann", NOW, at(1)), "alerted"),
    ],
    ids=["unknown here", "an earlier one is known", "known to have ended"],
)
def test_a_handover_that_slack_shows(told, verdict):
    cover = Fingerprint(keys.handover_hash("1-1", "ann"), key("lead"), NOW)
    outcome = review(note("a", 2), told=told, covers=[cover])
    assert [each.verdict for each in outcome.judgements] == [verdict]
    assert outcome.handovers == [Handover("1-1", "ann", at(2 if verdict == "alerted" else 0))]


def test_the_handovers_of_every_case_are_kept():
    outcome = review(note("a"), replace(note("b"), case_number="1-2"))
    assert [each.case_key for each in outcome.handovers] == ["1-1", "1-2"]


@pytest.mark.parametrize(
    ("owner", "minute", "is_replaced"),
    [("bob", -1, True), ("bob", 0, True), ("bob", 1, False), ("ann", -1, True), ("ann", 0, False)],
)
def test_the_owner_last_seen_never_goes_back_in_time(owner, minute, is_replaced):
    outcome = review(row("a"), seen=Sighting("1-1", owner, at(minute)))
    assert outcome.sightings == ([Sighting("1-1", "ann", NOW)] if is_replaced else [])


def test_a_case_whose_handover_waits_has_no_owner_seen_yet():
    waiting = note("a", previous=QUEUE)
    outcome = review(waiting, judgements=[judged(waiting, "alerted")])
    assert outcome.sightings == [Sighting("1-1", "", NOW)]


def test_a_row_at_the_floor_itself_alerts():
    assert verdicts(review(row("a", FLOOR), reaches=FLOOR)) == {"a": ("alerted", key("a"))}


def test_a_judgement_keeps_what_why_shows_and_each_verdict_is_counted():
    outcome = review(row("a"), row("b", 1), row("c", 2))
    first = Judgement("a", "1-1", INBOUND, NOW, OPEN, "Ann", "outranked", at(LATER), key("c"))
    assert (outcome.judgements[0], outcome.counts) == (first, {"outranked": 2, "alerted": 1})


def test_alerts_go_out_in_the_order_of_their_leading_rows():
    rows = [row("first", 0), row("z", 2), replace(row("y", 2), case_number="1-2")]
    rows.append(replace(row("zz", 1), case_number="1-3"))
    assert [each.lead.id for each in review(*rows).alerts] == ["zz", "y", "z"]


def test_the_owner_last_seen_shows_a_handover_where_the_view_does_not():
    outcome = review(note("a", previous=None), seen=Sighting("1-1", QUEUE.lower(), at(-1)))
    assert [each.header for each in outcome.alerts] == ["New Case Assigned"]


@pytest.mark.parametrize(("case", "headers"), [("1-1", []), ("1-2", ["Case Reassigned"])])
def test_only_its_own_cases_thread_tells_a_new_owner(case, headers):
    outcome = review(note("a", previous="Bob"), threads={case: ["ann"]})
    assert [each.header for each in outcome.alerts] == headers


def test_marking_as_sent_settles_every_covered_row_and_leaves_no_alert():
    marked = Fingerprint(keys.activity_hash("d"), None, NOW)
    outcome = review(row("a"), row("b", 1), row("c", 2, OUTBOUND), row("d", 3), covers=[marked])
    outcome.mark_alerts_sent("cases")
    sent = ("marked_sent", None)
    assert verdicts(outcome) == {"a": sent, "b": sent, "c": ("not_inbound", None), "d": sent}
    assert (outcome.alerts, outcome.counts["marked_sent"]) == ([], 3)
