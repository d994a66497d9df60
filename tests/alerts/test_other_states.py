"""What a wiped disk, an old copy or a second host must find out before it acts on an alert."""

import shutil

import pytest

from tests.alerts.desk import KINDS, LEGAL, NORTH, ROUTE, SOUTH, WITH_A_PRIVATE_ROUTE, Desk
from tests.team import ANN, BOB, CASES, CY, LEAD

ESCALATE = {"after": "1h", "to": LEAD}
THAT_MOVE = ("cases", "conditions", "deadlines")


def copy_of_state(team):
    """Returns a function that puts the state back to what it is now, and tells it nothing."""
    copy = shutil.copy(team.state, team.folder / "copy.db")

    def put_back():
        team.wipe_state()
        shutil.copy(copy, team.state)

    return put_back


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_state_keeps_private_work_private_until_its_empty_route_is_confirmed(team, kind):
    desk = Desk(team, kind, is_wiped=True)
    desk.set(route=WITH_A_PRIVATE_ROUTE, direct=kind == "events", escalate=ESCALATE)
    desk.add("R1", region="Legal")
    desk.run()
    desk.change(region=None, note="second note")
    assert desk.run(10) + desk.run(61) == [(LEGAL, LEAD)]
    desk.is_wiped = False
    assert desk.run(62) == [] and desk.text(CASES) == ""
    assert desk.run(66) == ([] if kind == "events" else [(CASES,)])


@pytest.mark.parametrize("is_wiped", [False, True], ids=["copied", "wiped"])
@pytest.mark.parametrize("kind", ["cases", "events"])
def test_an_alert_that_is_done_stays_done(team, kind, is_wiped):
    desk = Desk(team, kind, is_wiped)
    desk.set(route=ROUTE, escalate=ESCALATE)
    desk.add("R1", region="North")
    desk.run()
    put_back = copy_of_state(team)
    desk.press("done", BOB)
    put_back()
    desk.change(region="South")
    assert (desk.run(10) + desk.run(70), desk.open()) == ([], [])
    assert "marked as done" in desk.text()


@pytest.mark.parametrize("kind", THAT_MOVE)
def test_a_move_carries_what_another_host_has_sent_and_recorded(team, kind):
    desk = Desk(team, kind)
    desk.set(route=ROUTE, escalate=ESCALATE)
    desk.add("R1", region="North")
    desk.run()
    put_back = copy_of_state(team)
    assert desk.run(61) == [(NORTH, LEAD)]
    desk.press("take", BOB)
    put_back()
    desk.change(region="South")
    assert desk.run(70) + desk.run(80) == [(SOUTH,)]
    assert "Bob is on it" in desk.text(SOUTH)


@pytest.mark.parametrize("kind", THAT_MOVE)
def test_an_alert_that_another_host_has_moved_goes_on_from_its_new_place(team, kind):
    desk = Desk(team, kind)
    desk.set(route={"by": "region", "to": {"North": NORTH, "South": SOUTH, "Legal": LEGAL}})
    desk.add("R1", region="North")
    desk.run()
    put_back = copy_of_state(team)
    desk.change(region="South")
    desk.run(10)
    put_back()
    desk.change(region="Legal")
    assert desk.run(20) + desk.run(30) == [(LEGAL,)]
    assert [each["channel"] for each in desk.open()] == [LEGAL]


def test_a_breach_that_another_host_has_told_is_not_told_again_beside_its_new_alert(team):
    desk = Desk(team, "deadlines")
    team.write("sla.csv", "category,target,clock\nP1,70m,24x7\n")
    desk.set(route=ROUTE)
    desk.add("R1", region="North")
    desk.run()
    put_back = copy_of_state(team)
    desk.add("R2", region="North", owner="Bob")
    assert sorted(desk.run(15)) == [(NORTH, ANN), (NORTH, BOB)]
    put_back()
    assert desk.run(20) + desk.run(25) == []


@pytest.mark.parametrize(("added_at", "pings"), [(70, [(CASES, CY)]), (130, [])])
def test_a_new_state_sends_an_added_step_unless_the_alert_is_past_it(team, added_at, pings):
    desk = Desk(team, "conditions", is_wiped=True)
    desk.set(escalate=ESCALATE)
    desk.add("R1")
    desk.run()
    desk.run(61)
    desk.set(escalate=[ESCALATE, {"after": "2h", "to": CY}])
    assert desk.run(added_at) + desk.run(140) + desk.run(150) == pings


@pytest.mark.parametrize("kind", KINDS)
def test_a_host_that_missed_a_run_finds_an_alert_under_its_earlier_route(team, kind):
    desk = Desk(team, kind)
    desk.set(route=ROUTE)
    desk.run()
    put_back = copy_of_state(team)
    desk.add("R1", region="North")
    assert desk.run(60) == [(NORTH, ANN)]
    put_back()
    desk.change(region="South")
    assert desk.run(120) + desk.run(180) == ([] if kind == "events" else [(SOUTH,)])
    assert len(desk.open()) == 1
