"""Each step of an escalation pings once, and a deadline follows its own clock and route."""

import re

import pytest
import time_machine

from jobs.runtime.errors import SettingsError
from tests.alerts.desk import KINDS, LEGAL, NORTH, WITH_A_PRIVATE_ROUTE, Desk
from tests.alerts.steps import POST, UPDATE, ask, between_runs
from tests.serve.people import say
from tests.team import ADMIN, ANN, BOB, CASES, CY, DAY, HOUR, LEAD, MINUTE, NOW

AFTER = [{"after": "30m", "to": CY}, {"after": "2h", "to": LEAD}]
LATE = [{"late": "0m", "to": LEAD}, {"late": "1h", "to": ADMIN}]


def target(desk, text, clock="24x7"):
    """Tickets were created an hour before the start."""
    desk.team.write("sla.csv", f"category,target,clock\nP1,{text},{clock}\n")


def told(desk, minutes, outcome="ok"):
    return [who for _, *who in desk.run(minutes, outcome)]


def last_text(desk):
    return re.sub(r"<[@!][^>]*> ?", "", desk.slack.posted[-1]["text"])


@pytest.fixture(params=[False, True], ids=["kept", "wiped"])
def is_wiped(request):
    return request.param


@pytest.fixture
def ticket(team, is_wiped):
    """A ticket whose warning is out, and that is due ten minutes after the start."""
    desk = Desk(team, "deadlines", is_wiped)
    target(desk, "70m")
    desk.set(escalate=LATE)
    desk.add("R1")
    assert told(desk, 0) == [[ANN]]
    return desk


@pytest.fixture
def row(team, is_wiped):
    desk = Desk(team, "conditions", is_wiped)
    desk.set(escalate=AFTER)
    desk.add("R1")
    desk.run()
    return desk


@pytest.mark.parametrize("kind", KINDS)
def test_each_after_counts_from_the_start_of_the_round_and_pings_once(team, kind, is_wiped):
    desk = Desk(team, kind, is_wiped)
    desk.set(escalate=AFTER)
    desk.add("R1")
    desk.run()
    assert [told(desk, at) for at in (29, 31, 60, 121, 300)] == [[], [[CY]], [], [[LEAD]], []]


def test_steps_that_fall_due_together_go_as_one_ping(row):
    assert (told(row, 200), told(row, 210)) == ([[CY, LEAD]], [])


def test_an_acknowledgement_stops_the_steps_and_a_release_starts_them_anew(row):
    row.run(31)
    row.press("take", BOB)
    assert told(row, 130) == []
    row.press("release", BOB)
    assert [told(row, at) for at in (150, 161, 251)] == [[], [[CY]], [[LEAD]]]


@pytest.mark.parametrize(
    ("method", "fault"), [(POST, "posted_reset"), (POST, "reset"), (UPDATE, "500")]
)
def test_a_lost_answer_or_edit_repeats_and_loses_no_step(row, slack, method, fault):
    for at in (31, 121):
        slack.fail(method, fault, times=None if method == UPDATE else 1)
        row.run(at, "failed" if method == UPDATE else "ok")
        slack.heal()
        row.run(at + 5)
    assert [who for who, _ in slack.pings()] == [ANN, CY, LEAD]


def test_a_step_that_waited_for_slack_names_those_that_fell_due_meanwhile(row, slack):
    slack.fail(POST, "500", times=None)
    row.run(31, "failed")
    slack.heal()
    assert (told(row, 121), told(row, 130)) == ([[CY, LEAD]], [])


def test_an_edited_list_repeats_nothing(row):
    row.run(31)
    row.set(escalate=[{"after": "20m", "to": BOB}, {"after": "1h", "to": ADMIN}])
    assert [told(row, at) for at in (40, 61, 200)] == [[], [[ADMIN]], []]


@pytest.mark.parametrize("before", [None, AFTER[0]])
def test_a_step_that_is_added_skips_only_the_alerts_that_are_past_it(team, before):
    desk = Desk(team, "conditions")
    desk.set(escalate=before)
    desk.add("R1")
    desk.run()
    desk.run(40)
    desk.set(escalate=[*AFTER, {"after": "45m", "to": BOB}])
    assert told(desk, 50) == []
    team.wipe_state()
    assert (told(desk, 60), told(desk, 121)) == ([], [[LEAD]])


def test_a_late_step_waits_for_the_breach_and_no_acknowledgement_stops_it(ticket):
    ticket.press("take", ANN)
    assert told(ticket, 9) == []
    assert told(ticket, 15) == [[ANN], [LEAD]]
    assert told(ticket, 60) == []
    assert (told(ticket, 70), last_text(ticket)) == ([[ADMIN]], "R1 is 1 h late. Ann is on it.")
    assert told(ticket, 200) == []


def test_a_late_step_goes_between_runs_even_after_a_wipe(ticket, team, slack):
    ticket.run(15)
    team.wipe_state()
    for minutes in (69, 71, 72):
        between_runs(team, NOW + minutes * MINUTE, "work")
        assert (ADMIN in dict(slack.pings())) == (minutes > 70)
    assert len(slack.pings()) == 4


def test_an_escalation_names_the_priority(team):
    desk = Desk(team, "deadlines")
    query = team.data["jobs"]["overdue"]["query"].replace("region,", "region, 'P1' AS priority,")
    team.set("jobs.overdue", query=query)
    desk.set(escalate=LATE[0])
    desk.add("R1")
    desk.run()
    assert last_text(desk) == "R1, P1, is 30 min late. Nobody is on it (owner: Ann)."


def test_a_second_breach_pings_the_owner_and_the_late_steps_again(ticket):
    assert told(ticket, 15) == [[ANN], [LEAD]]
    target(ticket, "90m")
    assert told(ticket, 20) == []
    assert (told(ticket, 35), told(ticket, 40)) == ([[ANN], [LEAD]], [])


def test_an_alerts_snooze_holds_only_after_steps(ticket):
    ticket.set(escalate=[*LATE, {"after": "12m", "to": CY}])
    ticket.press("snooze", ANN, "4h")
    assert told(ticket, 15) == [[ANN], [LEAD]]


def test_a_tickets_snooze_holds_every_step_until_it_ends(team):
    desk = Desk(team, "deadlines")
    target(desk, "70m")
    desk.set(escalate=[LATE[1], AFTER[0]])
    desk.add("BTS-1")
    desk.run()
    desk.run(15)
    assert "is snoozed" in say(team, "/overdue snooze BTS-1 thursday", ANN, at=desk.now)
    assert told(desk, 200) == []
    assert told(desk, 2 * 24 * 60) == [[ADMIN, CY]]


def test_a_pause_after_the_breach_does_not_count_as_late(team):
    desk = Desk(team, "deadlines")
    team.script("CREATE TABLE history (key, status, changed_at)")
    history = {"source": "warehouse", "query": "SELECT * FROM history"}
    team.set("jobs.overdue", pause_on="Waiting", history=history)
    desk.set(escalate=LATE[1])
    desk.add("R1")
    team.insert("history", [("R1", "Waiting", NOW - 20 * MINUTE), ("R1", "Open", NOW - 5 * MINUTE)])
    desk.run()
    assert (told(desk, 44), told(desk, 46)) == ([], [[ADMIN]])


@pytest.mark.parametrize(
    ("kind", "escalate", "error"),
    [
        ("cases", LATE[0], r"jobs\.work: escalate: late needs due times"),
        ("deadlines", {"to": LEAD}, r"jobs\.work\.escalate: a step takes either after or late"),
        ("deadlines", [AFTER[0] | LATE[0]], "either after or late"),
        ("events", [AFTER[0]] * 11, r"jobs\.work\.escalate: .*10"),
        ("events", [AFTER[0], {"after": "8d", "to": CY}], "shorter than max_lookback"),
    ],
)
def test_a_wrong_step_is_refused(team, kind, escalate, error):
    Desk(team, kind).set(escalate=escalate)
    with pytest.raises(SettingsError, match=error):
        team.settings()


def test_a_lagging_log_is_named_by_check_and_by_the_escalation(team):
    desk = Desk(team, "events")
    desk.set(escalate=AFTER[0])
    desk.run()
    desk.add("R1")
    desk.run(60)
    desk.run(91)
    assert "The source usually lags by 2" in last_text(desk)
    with time_machine.travel(desk.now):
        said = " ".join(team.cli("check").output.split())
    assert "rows usually take 2" in said


@pytest.mark.parametrize(
    ("warn", "pings"), [(["25%", "50%", "75%"], 1), (["75%"], 1), (["50%"], 0)]
)
def test_editing_warn_repeats_and_swallows_nothing(team, is_wiped, warn, pings):
    desk = Desk(team, "deadlines", is_wiped)
    target(desk, "100m")
    desk.set(warn=["50%", "75%"])
    desk.add("R1")
    desk.run()
    desk.set(warn=warn)
    assert told(desk, 5) == []
    assert told(desk, 20) + told(desk, 25) == [[ANN]] * pings


def test_a_closed_ticket_is_resolved_at_once_and_a_missing_one_says_why_it_is_not(ticket, team):
    ticket.add("R2")
    ticket.run(1)
    ticket.hide("key = 'R2'")
    ticket.change(status="Done")
    ticket.run(2)
    assert ("closed as Done" in ticket.text(), len(ticket.open())) == (True, 1)
    if not ticket.is_wiped:
        said = ask(team, "why R2", ANN, ticket.now)
        assert "has been gone since" in said and "resolved once that has lasted 5" in said


def test_a_round_the_clock_ticket_is_told_at_night_and_the_others_wait(team, slack, is_wiped):
    desk, night = Desk(team, "deadlines", is_wiped), 11 * 60  # from 10:00 to 21:00
    team.write("sla.csv", "category,target,clock\nP1,11h,24x7\nP2,11h,\n")
    query = team.data["jobs"]["overdue"]["query"].replace("'P1' AS", "key AS")
    team.set("jobs.overdue", query=query)
    desk.set(working_hours="09:00-18:00", warn=[], escalate=AFTER[0], lookback="2d")
    desk.add("P1", "P2")
    assert told(desk, 0) == []
    assert (told(desk, night), "P2" in desk.text()) == ([[ANN]], False)
    if is_wiped:
        team.wipe_state()
        desk.run(night + 5)
    between_runs(team, NOW + 12 * HOUR, "work")
    assert [who for who, _ in slack.pings()] == [ANN, CY]
    assert (told(desk, 23 * 60), "P2" in desk.text()) == ([[ANN]], True)


def test_a_business_tickets_ping_waits_for_the_morning_in_a_job_that_runs_at_all_hours(team):
    desk = Desk(team, "deadlines")
    team.write("sla.csv", "category,target,clock\nP1,10h,\nP0,1h,24x7\n")
    desk.set(working_hours="09:00-18:00", escalate=LATE[0])
    desk.add("R1")
    assert told(desk, 7 * 60) == [[ANN]]
    assert told(desk, 11 * 60) == []
    assert between_runs(team, NOW + 12 * HOUR, "work") is None
    assert told(desk, 23 * 60) == [[ANN], [LEAD]]


def test_a_job_whose_table_names_no_other_clock_still_skips_the_night(team):
    desk = Desk(team, "deadlines")
    target(desk, "4h", clock="business")
    desk.set(working_hours="09:00-18:00")
    assert team.run("work", NOW + DAY / 2).outcome == "skipped"


def test_a_deadline_follows_only_the_private_routes_of_its_overdue_job(team, slack, is_wiped):
    desk = Desk(team, "deadlines", is_wiped)
    team.set("jobs.overdue", route=WITH_A_PRIVATE_ROUTE)
    desk.add("R1", region="Legal")
    desk.add("R2", region="North")
    assert sorted(desk.run()) == [(CASES, ANN), (LEGAL, ANN)]
    assert ["first note" in desk.text(each) for each in (LEGAL, NORTH)] == [True, False]
    assert ["* in work" in ask(team, f"why {key}", CY) for key in ("R1", "R2")] == [False, True]
    slack.fail("conversations.info", "500", times=None)
    assert desk.run(10) == []
    slack.heal()
    slack.channels[NORTH].private = True
    assert desk.run(20) + desk.run(30) == [(NORTH,)]


def test_an_escalation_names_its_timer(team):
    desk = Desk(team, "deadlines")
    target(desk, "9h")
    team.set("jobs.overdue", timers={"first_reply": {"default_target": "30m"}})
    desk.set(escalate=LATE[0])
    desk.add("R1")
    desk.run()
    assert last_text(desk).startswith("First reply of R1 is 30 min late.")


def test_a_new_state_that_cannot_read_the_source_still_escalates_in_whole_sentences(ticket, team):
    ticket.run(15)
    team.wipe_state()
    between_runs(team, NOW + 71 * MINUTE, "work")
    assert last_text(ticket).startswith("This alert is 1 h 1 min late.")


def test_a_ticket_that_leaves_the_round_the_clock_at_night_stops_escalating(team):
    desk = Desk(team, "deadlines")
    team.write("sla.csv", "category,target,clock\nP1,11h,24x7\nP2,11h,\n")
    team.set("jobs.overdue", query=team.data["jobs"]["overdue"]["query"].replace("'P1'", "note"))
    desk.set(working_hours="09:00-18:00", warn=[], escalate=[AFTER[0], LATE[1]], lookback="2d")
    desk.add("R1", note="P1")
    assert told(desk, 10 * 60 + 5) == [[ANN]]
    desk.change(note="P2")
    assert told(desk, 10 * 60 + 10) + told(desk, 12 * 60) == []
    assert told(desk, 24 * 60) == [[ADMIN, CY]]


def test_a_breach_that_is_still_unsent_outlasts_a_handover_to_the_holder(team, slack):
    desk = Desk(team, "deadlines")
    target(desk, "70m")
    desk.add("R1")
    desk.run()
    desk.press("take", BOB)
    slack.fail(POST, "is_archived")
    desk.run(15, "failed")
    desk.change(owner="Bob")
    assert told(desk, 20) + told(desk, 25) == [[BOB]]
