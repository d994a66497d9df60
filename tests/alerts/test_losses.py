"""What a read takes away is believed only once a later read confirms it."""

import pytest

from bot.kinds.table import runs_of
from jobs.settings.context import JobContext
from storage.files import open_state
from tests.alerts.desk import KINDS, LEGAL, NORTH, ROUTE, WITH_A_PRIVATE_ROUTE, Desk
from tests.alerts.steps import POST, ask, between_runs
from tests.team import ANN, BOB, CASES, CY, HOUR, LEAD, MINUTE, NOW

ESCALATE = {"after": "1h", "to": LEAD}


@pytest.fixture(params=[False, True], ids=["kept", "wiped"])
def rows(team, request):
    return Desk(team, "conditions", is_wiped=request.param)


@pytest.fixture(params=KINDS)
def desk(team, request):
    return Desk(team, request.param)


def is_run_owed(team, minutes):
    settings = team.settings()
    with open_state(settings.state) as state:
        job, at = settings.job("work"), NOW + minutes * MINUTE
        return runs_of(JobContext(settings, state.of(job.id), job, at)).is_run_owed()


def test_a_row_that_one_read_lacks_keeps_its_alert_and_its_holder(rows):
    rows.add("R1")
    rows.run()
    rows.press("take", BOB)
    rows.hide()
    assert rows.run(60) == []
    rows.show()
    assert rows.run(120) == []
    assert f"<@{BOB}> is on it" in rows.text()
    assert not any("Resolved" in edit["text"] for edit in rows.slack.edits)


def test_a_later_read_confirms_that_a_row_is_gone(rows):
    rows.add("R1")
    rows.run()
    rows.hide()
    for minutes, still_open in [(60, 1), (64, 1), (64.95, 0)]:
        rows.run(minutes)
        assert len(rows.open()) == still_open


def test_the_loss_of_most_rows_is_believed_only_after_an_hour(team):
    rows = Desk(team, "conditions")
    rows.add(*(f"R{number}" for number in range(50)))
    team.cli("mark-sent", "work", "--all", "--at", NOW.isoformat())
    rows.run()
    rows.hide("key != 'R1'")
    for minutes in (10, 30):
        rows.run(minutes)
        assert "resolved" not in rows.last.counts
        assert "shows 1 of the 50 rows" in rows.last.warnings[0]
    assert [is_run_owed(team, minutes) for minutes in (69, 70)] == [False, True]
    rows.run(70)
    assert (rows.last.counts["resolved"], rows.last.warnings) == (49, [])


def test_a_missing_alert_neither_escalates_nor_wakes_until_its_row_is_back(rows):
    rows.set(escalate=ESCALATE, resolve_after="3h")
    rows.add("R1", "R2")
    rows.run()
    rows.press("snooze", BOB, "1h")
    rows.hide()
    assert rows.run(30) + rows.run(90) == []
    assert f"by <@{BOB}>" in rows.text()
    rows.show()
    assert sorted(rows.run(160)) == [(CASES, ANN), (CASES, LEAD)]


def test_an_alert_that_is_posted_while_its_row_is_missing_pings_once_the_row_is_back(team):
    rows = Desk(team, "conditions")
    rows.add("R1")
    rows.slack.fail(POST, "is_archived")
    rows.run(outcome="failed")
    rows.hide()
    assert rows.run(10) == [(CASES,)]
    rows.show()
    assert (rows.run(12), rows.run(14)) == ([(CASES, ANN)], [])


@pytest.mark.parametrize(
    ("back_at", "resolve_after", "is_new"),
    [(130, None, False), (131, None, True), (200, "4h", False)],
)
def test_a_row_that_returns_hours_later_with_no_read_between_is_a_new_alert(
    rows, back_at, resolve_after, is_new
):
    rows.set(resolve_after=resolve_after)
    rows.add("R1")
    rows.run()
    rows.hide()
    rows.run(10)
    rows.show()
    assert rows.run(back_at) + rows.run(back_at + 1) == [(CASES, ANN)] * is_new
    assert len(rows.open()) == 1


def test_a_read_without_an_owner_changes_nothing(desk):
    desk.set(unassigned=LEAD)
    desk.add("R1")
    desk.run()
    desk.press("take", BOB)
    edits = len(desk.slack.edits)
    desk.change(owner=None)
    assert desk.run(10) == []
    desk.change(owner="Ann")
    assert desk.run(20) == []
    desk.change(owner=None)
    assert desk.run(30) == []
    assert len(desk.slack.edits) == edits
    assert desk.run(35) == [(CASES, LEAD)]


def test_a_new_state_believes_at_once_that_the_owner_is_gone(team):
    rows = Desk(team, "conditions", is_wiped=True)
    rows.set(unassigned=LEAD)
    rows.add("R1")
    rows.run()
    rows.change(owner=None)
    assert rows.run(10) == [(CASES, LEAD)]


def test_a_read_without_an_owner_does_not_hide_that_a_case_left_the_queue(team):
    team.set("jobs.cases", query="SELECT activity_id, case_number, activity_type, created_at, "
        "case_status, owner FROM activity WHERE created_at >= :since")  # fmt: skip
    team.activity("C-1", owner="COMMERCIAL_SUPPORT")
    for minutes, owner in enumerate(["COMMERCIAL_SUPPORT", "", "Ann"]):
        team.script(f"UPDATE activity SET owner = '{owner}'")
        team.run(at=NOW + minutes * MINUTE)
    assert team.alerts() == [("New Case Assigned", "C-1")]


def test_a_read_without_a_route_value_moves_nothing(desk):
    desk.set(route=ROUTE)
    desk.add("R1", region="North")
    desk.run()
    desk.change(region=None)
    assert desk.run(10) == []
    desk.change(region="North")
    assert desk.run(20) == []
    desk.change(region=None)
    assert desk.run(30) == []
    assert desk.run(35) == ([] if desk.kind == "events" else [(CASES,)])


@pytest.mark.parametrize(("region", "channel"), [("Legal", LEGAL), (None, CASES)])
def test_a_new_row_without_a_route_value_waits_where_a_route_is_private(desk, region, channel):
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    desk.run()
    desk.add("R1")
    desk.add("R2", region="North")
    assert desk.run(10) == [(NORTH, ANN)]
    assert between_runs(desk.team, NOW + 11 * MINUTE, "work") is None
    assert desk.run(12) == []
    assert [f"{key}* in work" in ask(desk.team, f"why {key}", CY) for key in ("R1", "R2")] == [
        False,
        True,
    ]
    assert is_run_owed(desk.team, 15)
    desk.team.script(f"UPDATE work SET region = NULLIF('{region}', 'None') WHERE key = 'R1'")
    assert (desk.run(15), desk.run(20)) == ([(channel, ANN)], [])


def test_a_new_row_without_a_route_value_goes_at_once_from_a_new_state(desk):
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    desk.run()
    desk.add("R1")
    assert desk.run(10) == []
    desk.team.wipe_state()
    assert desk.run(11) == [(CASES, ANN)]


def test_a_new_row_without_a_route_value_goes_at_once_where_all_routes_are_public(desk):
    desk.set(route=ROUTE)
    desk.run()
    desk.add("R1")
    assert desk.run(10) == [(CASES, ANN)]


@pytest.mark.parametrize(("kind", "posts"), [("conditions", []), ("events", [(CASES, ANN)])])
def test_a_waiting_row_that_vanishes_is_posted_only_if_it_is_an_event(team, kind, posts):
    desk = Desk(team, kind)
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    desk.run()
    desk.add("R1")
    desk.run(10)
    desk.hide()
    assert desk.run(20) + desk.run(30) + desk.run(40) == posts


def test_one_confirming_read_is_owed_for_each_loss(team):
    rows = Desk(team, "conditions")
    rows.add("R1")
    rows.run()
    assert not is_run_owed(team, 9)
    rows.hide()
    rows.run(10)
    assert [is_run_owed(team, minutes) for minutes in (14, 15)] == [False, True]
    team.script("DROP TABLE work")
    rows.run(15, outcome="failed")
    assert not is_run_owed(team, 16)


@pytest.mark.parametrize("trouble", [None, "down", "not read"])
def test_an_escalation_says_how_old_its_facts_are_unless_they_are_fresh(desk, trouble):
    desk.set(escalate=ESCALATE)
    desk.add("R1")
    desk.run()
    if trouble == "not read":
        between_runs(desk.team, NOW + 3 * HOUR, "work")
    elif trouble:
        desk.team.script("DROP TABLE work")
        desk.run(180, outcome="failed")
    else:
        desk.run(180)
    assert "Nobody has taken" in desk.text()
    assert ("These facts were 3 h old" in desk.text()) == bool(trouble)


def test_a_waiting_row_that_is_marked_as_sent_is_never_posted(desk):
    desk.set(route=WITH_A_PRIVATE_ROUTE)
    desk.run()
    desk.add("R1")
    desk.run(10)
    assert desk.team.cli("mark-sent", "work", "R1", "--at", desk.now.isoformat()).exit_code == 0
    assert desk.run(20) == []
