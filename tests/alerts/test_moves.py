"""An alert goes where its work is, is seen only there, and its ping reaches someone."""

import pytest

from tests.alerts.desk import KINDS, LEGAL, NORTH, ROUTE, SOUTH, WITH_A_PRIVATE_ROUTE, Desk
from tests.alerts.steps import POST, UPDATE, ask, between_runs
from tests.doubles.slack import mentioned, text_of
from tests.team import ANN, BOB, CASES, CY, HOUR, LEAD, MINUTE, NOW

ESCALATE = {"after": "1h", "to": LEAD}
TO_ANN, TO_BOB, GROUP = f"D{ANN}", f"D{BOB}", "SDUTY"


@pytest.fixture(params=["cases", "conditions", "deadlines"])
def desk(team, request):
    return Desk(team, request.param)


@pytest.fixture(params=[False, True], ids=["kept", "wiped"])
def host(desk, request):
    desk.is_wiped = request.param
    return desk


def open_in(desk):
    return [each["channel"] for each in desk.open()]


def test_a_new_route_value_moves_the_alert_whole_and_pings_nobody_who_knows(host):
    host.set(route=ROUTE)
    host.add("R1", region="North")
    host.run()
    host.press("take", BOB)
    host.change(region="South", note="second note")
    assert (host.run(10), host.run(20), open_in(host)) == ([(SOUTH,)], [], [SOUTH])
    assert "*Moved*" in host.text(NORTH) and "second note" not in host.text(NORTH)
    assert "second note" in host.text(SOUTH) and "Bob is on it" in host.text(SOUTH)
    host.change(region="North")
    assert (host.run(30), host.run(40), open_in(host)) == ([(NORTH,)], [], [NORTH])


def test_a_move_neither_delays_nor_repeats_an_escalation(host):
    host.set(route=ROUTE, escalate=ESCALATE)
    host.add("R1", region="North")
    host.run()
    host.change(region="South")
    assert host.run(50) + host.run(61) == [(SOUTH,), (SOUTH, LEAD)]
    host.change(region="North")
    assert host.run(70) + host.run(200) == [(NORTH,)]


def test_a_handover_with_a_move_reopens_it_and_pings_the_new_owner_once(host):
    host.set(route=ROUTE, **({"reassignments": True} if host.kind == "cases" else {}))
    host.add("R1", region="North")
    host.run()
    host.press("take", ANN)
    host.change(region="South", owner="Bob")
    assert host.run(10) + host.run(20) == [(SOUTH, BOB)]
    assert "is on it" not in host.text(SOUTH) and "Bob" not in host.text(NORTH)


@pytest.mark.parametrize(
    ("method", "fault"), [(POST, "500"), (POST, "posted_reset"), (UPDATE, "500")]
)
def test_a_move_that_a_wipe_interrupts_leaves_one_open_alert(desk, slack, method, fault):
    desk.set(route=ROUTE, escalate=ESCALATE)
    desk.add("R1", region="North")
    desk.run()
    desk.run(61)
    desk.change(region="South")
    slack.fail(method, fault, times=1 if fault == "posted_reset" else None)
    desk.run(70, "ok" if fault == "posted_reset" else "failed")
    slack.heal()
    desk.team.wipe_state()
    desk.run(80)
    desk.run(200)
    assert (open_in(desk), len(slack.messages(SOUTH))) == ([SOUTH], 1)
    assert "*Moved*" in desk.text(NORTH)


def test_a_changed_setting_moves_nothing(host):
    host.set(route=ROUTE)
    host.add("R1", region="North")
    host.run()
    host.set(route={"by": "region", "to": {"North": SOUTH, "West": NORTH}})
    assert host.run(10) == []
    host.set(direct=True)
    assert (host.run(20), open_in(host)) == ([], [NORTH])


def test_a_changed_route_column_moves_nothing(team):
    desk = Desk(team, "conditions")
    desk.set(route=ROUTE)
    desk.add("R1", region="North", note="South")
    desk.run()
    desk.set(route=ROUTE | {"by": "note"})
    assert desk.run(10) + desk.run(20) == []


@pytest.mark.parametrize("is_private", [False, True])
def test_no_edit_or_reply_shows_work_outside_the_private_channel_that_it_is_routed_to(
    team, slack, is_private
):
    desk = Desk(team, "conditions")
    desk.set(route=ROUTE, escalate=ESCALATE)
    desk.add("R1", region="North")
    desk.run()
    slack.channels[SOUTH].private = is_private
    desk.set(route={"by": "region", "to": {"North": SOUTH, "West": NORTH}})
    desk.change(note="second note")
    assert desk.run(61) == [(SOUTH if is_private else NORTH, LEAD)]
    assert ("second note" in desk.text(NORTH)) != is_private


@pytest.mark.parametrize("kind", KINDS)
def test_a_private_alerts_escalation_stays_private_on_a_new_state_with_no_source(team, kind):
    desk = Desk(team, kind)
    desk.set(route=WITH_A_PRIVATE_ROUTE, direct=True, escalate=ESCALATE)
    desk.add("R1", region="Legal")
    desk.run()
    team.wipe_state()
    team.script("DROP TABLE work")
    assert desk.run(61, "failed") == [(LEGAL, LEAD)]
    assert "may be out of date" in desk.text(LEGAL)


def test_a_reply_whose_route_is_unknown_waits_for_the_source(team):
    desk = Desk(team, "conditions")
    desk.set(direct=True, escalate=ESCALATE)
    desk.add("R1", region="Legal")
    desk.run()
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    team.wipe_state()
    between_runs(team, NOW + HOUR + MINUTE, "work")
    assert (desk.text(CASES), desk.run(62)) == ("", [(LEGAL, LEAD)])


def test_a_waiting_alert_follows_its_route_to_a_new_channel_while_the_source_is_down(desk, slack):
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    desk.add("R1", region="Legal")
    slack.fail(POST, "is_archived")
    desk.run(outcome="failed")
    desk.set(route={"by": "region", "to": {"Legal": SOUTH}})
    desk.team.script("DROP TABLE work")
    assert desk.run(10, "failed") == [(SOUTH, ANN)]


@pytest.mark.parametrize("can_be_reached", [True, False])
def test_with_direct_a_new_owner_gets_the_whole_alert(host, slack, can_be_reached):
    host.set(direct=True)
    host.add("R1")
    host.run()
    host.change(owner="Bob", note="second note")
    slack.refuse("cannot_dm_bot", lambda post: post["channel"] == TO_BOB and not can_be_reached)
    place = TO_BOB if can_be_reached else CASES
    assert host.run(10) + host.run(20) == [(place, BOB)]
    assert "second note" in host.text(place) and "second note" not in host.text(TO_ANN)
    assert open_in(host) == [place]


def test_with_direct_an_alert_goes_to_the_cover_and_back(desk, team):
    desk.set(direct=True)
    desk.add("R1")
    desk.run()
    ask(team, f"away 1h <@{BOB}>", ANN)
    assert desk.run(10) + desk.run(20) == [(TO_BOB, BOB)]
    desk.change(note="second note")
    assert desk.run(70) + desk.run(80) == [(TO_ANN, ANN)]
    assert open_in(desk) == [TO_ANN] and "second note" not in desk.text(TO_BOB)


def test_leave_moves_no_alert_while_someone_holds_it(desk, team):
    desk.set(direct=True)
    ask(team, f"away 1h <@{BOB}>", ANN)
    desk.add("R1")
    desk.run()
    desk.press("take", BOB)
    desk.change(note="second note")
    assert desk.run(70) == [] and "second note" not in desk.text()
    desk.press("release", BOB)
    assert desk.run(80) == [(TO_ANN, ANN)]


@pytest.mark.parametrize("is_wiped", [False, True])
def test_with_no_owner_the_end_of_a_snooze_pings_whoever_snoozed_it(team, is_wiped):
    desk = Desk(team, "conditions", is_wiped)
    desk.add("R1", owner=None)
    desk.run()
    desk.press("snooze", CY, "1h")
    assert desk.run(61) + desk.run(70) == [(CASES, CY)]


def test_with_no_owner_a_breach_pings_whoever_holds_the_alert(team):
    desk = Desk(team, "deadlines")
    team.write("sla.csv", "category,target,clock\nP1,70m,24x7\n")
    desk.set(unassigned=GROUP)
    desk.add("R1", owner=None)
    assert desk.run() == [(CASES, GROUP)]
    desk.press("take", CY)
    assert desk.run(15) == [(CASES, CY)]


@pytest.mark.parametrize("kind", KINDS)
def test_unassigned_hears_of_an_owner_who_is_deactivated(team, slack, kind):
    desk = Desk(team, kind)
    slack.users[ANN]["deleted"] = True
    desk.set(unassigned=GROUP)
    desk.add("R1")
    assert desk.run() == [(CASES, GROUP)]
    assert "(Ann cannot be pinged)" in desk.text()


def test_unassigned_hears_of_a_handover_to_someone_who_cannot_be_matched(desk):
    desk.set(unassigned=GROUP)
    desk.add("R1")
    desk.run()
    desk.change(owner="Zed")
    assert desk.run(10) + desk.run(20) == [(CASES, GROUP)]


@pytest.mark.parametrize("kind", ["cases", "events"])
def test_an_edit_survives_text_that_slack_has_rewritten(team, slack, kind):
    desk, slack.rewrites_text = Desk(team, kind), True
    desk.add("R1", note="See https://evil.example/x " + "\U0001f600" * 450)
    desk.run()
    desk.press("take", BOB)
    desk.press("release", BOB)
    edit = slack.edits[-1]
    assert (len(slack.edits), len(slack.posted), mentioned(edit)) == (2, 1, {ANN})
    assert edit["text"] == slack.posted[0]["text"]
    assert "See https://evil.example/x :grinning_face:" in text_of(edit)


def test_an_events_message_does_not_name_the_new_owner_of_work_that_is_now_private(team):
    desk = Desk(team, "events")
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    desk.add("R1", region="North")
    desk.run()
    desk.change(region="Legal", owner="Bob")
    assert desk.run(10) == [(LEGAL, BOB)]
    assert "Bob" not in desk.text(NORTH)
