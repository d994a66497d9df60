"""A deadlines job with routes of its own, whose overdue job has a private one."""

import re

import pytest

from tests.alerts.steps import ask, between_runs
from tests.doubles.slack import controls, text_of
from tests.team import ANN, BOB, CASES, MINUTE, NOW, OVERDUE, STRANGER
from tests.tickets.conftest import LEGAL

URGENT = "C8"
OWN_ROUTES = [{"by": "category", "to": {"P1": URGENT}}, {"by": "Region", "to": {"North": URGENT}}]


@pytest.fixture(params=OWN_ROUTES, ids=["another field", "the same field"])
def routed_twice(request, routed):
    routed.slack.add_channel(URGENT, "urgent", [ANN, BOB])
    routed.team.set("jobs.breaches", route=request.param)
    return routed


def open_in(watched):
    """The keys of the open alerts in the job's channel, the private one and its own routed one."""
    alerts = (filter(controls, watched.slack.messages(each)) for each in (CASES, LEGAL, URGENT))
    return [[re.search(r"BTS-\d+", text_of(each))[0] for each in there] for there in alerts]


def test_a_private_route_of_the_overdue_job_comes_before_a_deadlines_jobs_own(routed_twice):
    routed_twice.add(1, region="Legal")
    routed_twice.add(1, first=2, region="North")
    routed_twice.add(1, "P2", first=3, region="South")
    routed_twice.run()
    assert open_in(routed_twice) == [["BTS-3"], ["BTS-1"], ["BTS-2"]]
    routed_twice.team.wipe_state()
    assert routed_twice.run(5) == []
    routed_twice.team.script("UPDATE work SET region = iif(key = 'BTS-1', 'North', 'Legal')")
    routed_twice.run(10)
    assert open_in(routed_twice) == [[], ["BTS-2", "BTS-3"], ["BTS-1"]]


@pytest.mark.parametrize("is_wiped", [False, True])
def test_an_own_route_takes_no_work_whose_private_route_is_lost_for_one_read(
    routed_twice, is_wiped
):
    routed_twice.add(1, region="Legal")
    routed_twice.run()
    routed_twice.break_down("work", "UPDATE work SET region = NULL")
    if is_wiped:
        routed_twice.team.wipe_state()
    assert (routed_twice.run(5), routed_twice.run(6)) == ([], [])
    routed_twice.add(1, first=2)
    assert routed_twice.run(7) == []
    routed_twice.team.script("UPDATE work SET region = 'Legal'")
    assert routed_twice.run(8) == [[ANN]]
    assert open_in(routed_twice) == [[], ["BTS-1", "BTS-2"], []]
    assert not routed_twice.slack.messages(URGENT) + routed_twice.slack.messages(CASES)


@pytest.mark.parametrize("is_wiped", [False, True])
def test_work_goes_by_its_own_route_once_the_loss_of_the_private_one_is_confirmed(routed, is_wiped):
    routed.slack.add_channel(URGENT, "urgent", [ANN])
    routed.team.set("jobs.breaches", route=OWN_ROUTES[0])
    routed.add(1, region="Legal")
    routed.run()
    routed.team.script("UPDATE work SET region = NULL")
    if is_wiped:
        routed.team.wipe_state()
    routed.run(5), routed.run(10)
    assert (open_in(routed), routed.slack.messages(CASES)) == ([[], [], ["BTS-1"]], [])


def test_an_own_route_that_lists_the_same_value_stands(routed):
    routed.slack.add_channel(URGENT, "urgent", [ANN], True)
    routed.team.set("jobs.breaches", route={"by": "region", "to": {"legal": URGENT}})
    routed.add(1, region="Legal")
    routed.run()
    assert open_in(routed) == [[], [], ["BTS-1"]]


def test_why_hides_a_privately_routed_ticket_from_the_members_of_an_own_route(routed_twice):
    routed_twice.add(1, region="Legal")
    routed_twice.add(1, first=2, region="North")
    routed_twice.run()
    assert "Deadline of" not in ask(routed_twice.team, "why BTS-1", BOB)
    assert "Deadline of" in ask(routed_twice.team, "why BTS-2", BOB)


def by_category(watched, *private, members=(ANN,)):
    """Route Legal by the overdue job and P1 by the deadlines job. Those channels are private."""
    for channel in (LEGAL, URGENT):
        watched.slack.add_channel(channel, channel.lower(), list(members), channel in private)
    watched.set(route={"by": "region", "to": {"Legal": LEGAL}})
    watched.team.set("jobs.breaches", route=OWN_ROUTES[0])


@pytest.mark.parametrize("when", ["usually", "at once", "beside a slower job", "after a digest"])
def test_a_ticket_that_lacks_one_value_is_never_posted_outside_its_other_private_route(
    watched, when
):
    by_category(watched, LEGAL, URGENT)
    if when == "at once":
        watched.team.set("jobs.breaches", resolve_after="0s")
    if when == "beside a slower job":
        slow = {"kind": "deadlines", "backlog": "overdue", "channel": OVERDUE}
        watched.team.set("jobs", slow=slow | {"resolve_after": "1h"})
    watched.add(1, "P3", first=9, region="North")
    watched.digest() if when == "after a digest" else watched.run()
    watched.add(1)
    pings = [len(watched.run(minutes)) for minutes in (5, 10, 65)]
    assert pings == ([0, 0, 1] if when == "beside a slower job" else [0, 1, 0])
    assert (open_in(watched), watched.text) == ([[], [], ["BTS-1"]], "")


def test_a_first_run_after_a_digest_also_waits_for_a_route_value(routed):
    routed.add(1, "P3", first=9, region="North")
    routed.digest()
    routed.add(1)
    assert routed.run(5) == []
    routed.team.script("UPDATE work SET region = 'Legal'")
    assert (routed.run(10), routed.text) == ([[ANN]], "")


@pytest.mark.parametrize("age", [30, 90])
@pytest.mark.parametrize("private", [LEGAL, URGENT])
def test_an_alert_waits_while_slack_does_not_tell_which_route_is_private(watched, private, age):
    by_category(watched, private)
    watched.run()
    watched.add(1, age=age * MINUTE, region="Legal")
    watched.slack.fail("conversations.info", "internal_error", times=2)
    assert watched.run(5) == []
    assert watched.run(10) == [[ANN]]
    assert [bool(watched.slack.messages(each)) for each in (LEGAL, URGENT)] == [
        each == private for each in (LEGAL, URGENT)
    ]


def test_it_goes_by_its_own_route_if_slack_never_tells(watched):
    by_category(watched, URGENT)
    watched.run()
    watched.add(1, age=30 * MINUTE, region="Legal")
    watched.slack.fail("conversations.info", "internal_error", times=99)
    assert [watched.run(minutes) for minutes in (10, 20, 25)] == [[], [], [[ANN]]]
    assert open_in(watched) == [[], [], ["BTS-1"]]


@pytest.mark.parametrize("edited", [None, {"by": "region", "to": {"Other": LEGAL}}])
def test_dropping_the_private_route_moves_nothing(watched, edited):
    by_category(watched, LEGAL)
    watched.add(1, region="Legal")
    watched.run()
    watched.set(route=edited)
    assert [watched.run(5), watched.run(10)] == [[], []]
    assert open_in(watched) == [[], ["BTS-1"], []]


def test_a_ticket_that_turns_private_moves_although_its_own_route_value_is_lost(watched):
    by_category(watched, LEGAL)
    watched.add(1, age=25 * MINUTE, region="North")
    watched.run()
    watched.team.script("UPDATE work SET region = 'Legal', category = NULL, summary = 'Lawsuit'")
    watched.run(6)
    assert open_in(watched) == [[], ["BTS-1"], []]
    assert "Lawsuit" not in str(watched.slack.messages(URGENT))


@pytest.mark.parametrize("private", [[], [LEGAL]])
def test_why_answers_a_member_of_the_channel_that_has_the_alert(watched, private):
    by_category(watched, *private, members=(ANN, STRANGER))
    watched.add(1, region="Legal")
    watched.run()
    assert "Deadline of" in ask(watched.team, "why BTS-1", STRANGER)


def test_a_later_failure_of_slack_has_a_wait_of_its_own(watched):
    by_category(watched, LEGAL)
    for number, minutes in ((1, 0), (2, 30)):
        watched.add(1, first=number, region="Legal")
        watched.slack.fail("conversations.info", "internal_error", times=2)
        assert [watched.run(minutes), watched.run(minutes + 5)] == [[], [[ANN]]]
    assert open_in(watched) == [[], ["BTS-1", "BTS-2"], []]


def test_a_private_route_comes_first_where_it_is_also_the_jobs_channel(watched):
    by_category(watched, LEGAL)
    watched.slack.add_channel(URGENT, "urgent", [ANN, BOB])
    watched.team.set("jobs.breaches", channel=LEGAL)
    watched.add(1, region="Legal")
    watched.add(1, first=2, region="North")
    watched.run()
    assert open_in(watched) == [[], ["BTS-1"], ["BTS-2"]]
    assert "Deadline of" not in ask(watched.team, "why BTS-1", BOB)
    assert "Deadline of" in ask(watched.team, "why BTS-2", BOB)


@pytest.mark.parametrize("own", [(OWN_ROUTES[0], None), (None, OWN_ROUTES[0])])
def test_a_queued_private_alert_stays_private_when_the_own_route_is_edited(watched, own):
    by_category(watched, LEGAL)
    watched.team.set("jobs.breaches", route=own[0])
    watched.add(1, region="Legal")
    watched.slack.fail("chat.postMessage", "not_in_channel", times=1)
    watched.team.run("breaches", NOW)
    assert open_in(watched) == [[], [], []]
    watched.team.set("jobs.breaches", route=own[1])
    between_runs(watched.team, NOW + 12 * MINUTE, "breaches")
    assert open_in(watched) == [[], ["BTS-1"], []]


def test_why_hides_a_ticket_that_has_turned_private_before_its_alert_moves(watched):
    by_category(watched, LEGAL)
    watched.slack.add_channel(URGENT, "urgent", [ANN, BOB])
    watched.add(1, region="North")
    watched.run()
    assert "Deadline of" in ask(watched.team, "why BTS-1", BOB)
    watched.team.script("UPDATE work SET region = 'Legal'")
    watched.digest(2)
    assert "Deadline of" not in ask(watched.team, "why BTS-1", BOB)


def test_an_alert_that_is_already_out_does_not_use_up_a_new_ones_wait(watched):
    by_category(watched, LEGAL)
    watched.add(1, region="Legal")
    watched.run()
    watched.slack.fail("conversations.info", "internal_error", times=4)
    assert (watched.run(5), watched.last.warnings) == ([], [])
    watched.add(1, first=2, region="Legal")
    assert watched.run(25) == []
    assert "1 alert waits, since Slack does not tell" in str(watched.last.warnings)
    assert watched.run(30) == [[ANN]]
    assert open_in(watched) == [[], ["BTS-1", "BTS-2"], []]


def test_an_alert_that_falls_due_during_anothers_wait_has_its_own(watched):
    by_category(watched, URGENT)
    watched.run()
    watched.add(1, region="Legal")
    watched.add(1, first=2, age=5 * MINUTE, region="Legal")
    watched.slack.fail("conversations.info", "internal_error", times=99)
    watched.run(5), watched.run(20)
    assert open_in(watched) == [[], [], ["BTS-1"]]
    watched.run(35)
    assert open_in(watched) == [[], [], ["BTS-1", "BTS-2"]]


def test_why_answers_a_member_of_the_only_route_while_slack_does_not_tell_its_privacy(watched):
    by_category(watched, LEGAL, URGENT)
    watched.slack.add_channel(LEGAL, "legal", [ANN, STRANGER], True)
    watched.add(1, "P2", region="Legal")
    watched.run()
    watched.slack.fail("conversations.info", "internal_error", times=99)
    assert "Deadline of" in ask(watched.team, "why BTS-1", STRANGER)
    assert "Deadline of" not in ask(watched.team, "why BTS-1", BOB)


def test_a_ticket_with_only_one_place_to_go_does_not_wait_for_its_route_value(routed):
    routed.team.set("jobs.breaches", channel=LEGAL)
    routed.add(1, "P3", first=9, region="Legal")
    routed.run()
    routed.add(1)
    assert routed.run(5) == [[ANN]]
