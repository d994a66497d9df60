"""Routes, direct messages and work without an owner."""

import pytest

from tests.alerts.steps import HISTORY, POST, ask, calls, click, first, offers, pings, update
from tests.doubles.slack import text_of
from tests.team import ANN, BOB, CASES, CY, HOUR, LEAD, NOW, QUEUE, STRANGER

SEOUL, BUSAN, GROUP = "C5", "C6", "SDUTY"


@pytest.fixture
def routed(team, slack):
    slack.add_channel(SEOUL, "seoul", members=[ANN, STRANGER])
    slack.add_channel(BUSAN, "busan", members=[BOB])
    route = {"by": "Description", "to": {"Seoul": "#seoul", "Busan": BUSAN}}
    team.set("jobs.cases", route=route)


def places(slack):
    return [each["channel"] for each in slack.messages()]


def test_each_alert_goes_where_its_value_is_routed_once(team, slack, host, routed):
    host.run(NOW - HOUR)
    for case, region in (("1", "seoul "), ("2", "Busan"), ("3", "Jeju"), ("4", "")):
        team.activity(case, text=region)
    slack.fail(POST, "posted_reset", times=2)
    host.run()
    host.run(NOW + HOUR)
    assert places(slack) == [SEOUL, BUSAN, CASES, CASES]


def test_a_missing_route_column_is_named(team):
    team.set("jobs.cases", route={"by": "region", "to": {"Seoul": SEOUL}})
    assert 'returns no column "region"' in team.run().detail


@pytest.mark.parametrize("is_new", [False, True])
def test_a_destination_that_fails_holds_up_no_other(team, slack, routed, is_new):
    if not is_new:
        team.run(at=NOW - HOUR)
    slack.channels[BUSAN].bot_is_member = False
    team.activity("1", NOW - 2 * HOUR, text="Busan")
    team.activity("2", text="Seoul")
    run = team.run()
    assert (run.outcome, BUSAN in run.detail, places(slack)) == ("failed", True, [SEOUL])
    slack.channels[BUSAN].bot_is_member = True
    assert (team.run().outcome, places(slack)) == ("ok", [SEOUL, BUSAN])


def test_a_new_state_sends_nothing_while_one_destination_may_yet_be_read(team, slack, routed):
    team.activity("1")
    slack.fail(HISTORY, "500", times=4, after=1)
    assert (team.run().outcome, places(slack)) == ("failed", [])


def test_a_changed_route_repeats_nothing_and_moves_only_what_waits(team, slack, routed):
    team.activity("1", NOW - 2 * HOUR, text="Seoul")
    team.activity("2", text="Seoul")
    slack.fail(POST, "is_archived", after=1)
    team.run()
    route = {"by": "description", "to": {"Seoul": BUSAN}}
    team.set("jobs.cases", route=route, former_channels=["#seoul"])
    team.run(at=NOW + HOUR)
    team.wipe_state()
    team.run(at=NOW + HOUR)
    assert places(slack) == [SEOUL, BUSAN]


@pytest.mark.parametrize(("owner", "ping_in"), [("Bob", BUSAN), ("Stranger", SEOUL)])
def test_a_new_owner_who_cannot_see_the_thread_is_pinged_where_the_case_goes_now(
    team, slack, host, routed, owner, ping_in
):
    team.write("people.csv", f"name,slack_id\nAnn,{ANN}\nBob,{BOB}\nStranger,{STRANGER}\n")
    team.activity("1", text="Seoul")
    host.run()
    team.set("jobs.cases.route", to={"Seoul": BUSAN, "Suwon": "#seoul"})
    update(team, "1", owner=owner)
    host.run(NOW + HOUR)
    host.run(NOW + 2 * HOUR)
    _, ping = slack.messages()
    assert (ping["channel"], "thread_ts" in ping) == (ping_in, ping_in == SEOUL)


def test_a_member_of_a_routed_channel_sees_only_what_is_routed_there(team, routed):
    team.activity("1", text="Seoul")
    team.activity("2", text="Busan")
    team.run()
    assert "Alerted" in ask(team, "why 1", STRANGER)
    assert ask(team, "why 2", STRANGER) == ask(team, "why 9", STRANGER).replace(" 9.", " 2.")
    assert "Alerted" in ask(team, "why 2", CY)


def test_a_direct_alert_is_handed_over_directly_and_escalates_in_the_channel(team, slack, host):
    team.set("jobs.cases", direct=True, escalate={"after": "2h", "to": [LEAD, GROUP]})
    team.activity("C-1")
    slack.fail(POST, "posted_reset")
    host.run()
    update(team, "C-1", owner="Bob")
    for hours in (1, 2, 3, 4):
        host.run(NOW + hours * HOUR)
    assert places(slack) == [f"D{ANN}", f"D{BOB}", CASES]
    assert sorted(pings(slack)) == sorted([ANN, BOB, LEAD, GROUP])
    assert "*Moved*" in text_of(first(slack))


@pytest.mark.parametrize("host", ["kept", "wiped", "restored"], indirect=True)
def test_a_ping_away_from_the_thread_has_the_buttons_and_follows_the_alert(team, slack, host):
    team.set("jobs.cases", direct=True, escalate={"after": "2h", "to": LEAD})
    team.activity("C-1")
    host.run()
    team.set("jobs.cases", direct=False)
    update(team, "C-1", owner="Bob")
    host.run(NOW + HOUR)

    assert click(team, slack.messages()[1], "take", BOB, NOW + HOUR) is None
    host.run(NOW + 4 * HOUR)
    assert [f"<@{BOB}> is on it" in text_of(each) for each in slack.messages()] == [True, True]

    update(team, "C-1", case_status="Closed")
    host.run(NOW + 5 * HOUR)
    assert [offers(each) for each in slack.messages()] == [[], []]
    assert [text_of(each) for each in slack.messages()] == [
        f"✅ {title}\n*Resolved*: the case is Closed.\nBob had it."
        for title in ("New Case: C-1", f"<@{BOB}> You now have C-1.")
    ]


def test_turning_direct_on_or_off_repeats_nothing(team, slack):
    for hour, direct in enumerate((False, True, False)):
        team.set("jobs.cases", direct=direct)
        team.new_cases(1, NOW + hour * HOUR)
        team.wipe_state()
        team.run(at=NOW + hour * HOUR)
    assert places(slack) == [CASES, f"D{ANN}", CASES]


def test_with_nothing_to_send_no_direct_conversation_is_read(team, slack):
    team.set("jobs.cases", direct=True)
    for owner in ("Ann", "Bob", "Cy"):
        team.activity(owner, owner=owner)
    team.run()
    before = calls(slack, HISTORY), calls(slack, "conversations.open")
    team.run(at=NOW + HOUR)
    assert (calls(slack, HISTORY) - 1, calls(slack, "conversations.open")) == before


@pytest.mark.parametrize(
    ("method", "refusal"),
    [("conversations.open", "user_not_visible"), (POST, "messages_tab_disabled")],
)
def test_whoever_cannot_be_reached_directly_is_named_in_the_channel(team, slack, method, refusal):
    team.set("jobs.cases", direct=True)
    team.activity("1", NOW - 2 * HOUR)
    team.activity("2", owner="Bob")
    slack.fail(method, refusal)
    run = team.run()
    assert (run.outcome, refusal in run.warnings[0]) == ("ok", True)
    assert (places(slack), pings(slack)) == ([CASES, f"D{BOB}"], [ANN, BOB])


def test_only_the_owner_can_press_a_direct_alerts_button(team, slack):
    team.set("jobs.cases", direct=True)
    slack.channels[CASES].members.remove(ANN)
    team.activity("C-1")
    team.run()
    team.wipe_state()
    assert "members of the job's channel" in click(team, first(slack), "take", STRANGER)
    assert click(team, first(slack), "take", ANN) is None


def test_a_case_in_the_queue_pings_whoever_takes_unassigned_work(team, slack, host):
    team.set("jobs.cases", unassigned=GROUP, direct=True)
    team.activity("C-1", owner=QUEUE)
    host.run()
    update(team, "C-1", owner="Ann")
    host.run(NOW + HOUR)
    update(team, "C-1", owner=QUEUE)
    host.run(NOW + 2 * HOUR)
    assert (pings(slack), places(slack)) == ([GROUP, ANN, GROUP], [CASES, f"D{ANN}", CASES])


def test_someone_on_leave_without_a_cover_is_replaced_by_unassigned(team, slack):
    team.set("jobs.cases", unassigned=GROUP)
    ask(team, "away friday", ANN)
    team.activity("C-1")
    team.run()
    assert (pings(slack), "(Ann is away)" in first(slack)["text"]) == ([GROUP], True)


def test_each_destination_has_its_own_batch(team, slack, routed):
    team.set("jobs.cases", thread_above=2)
    for number, region in enumerate(["Seoul"] * 3 + ["Busan"] * 2):
        team.activity(str(number), text=region)
    team.run()
    assert ["thread_ts" in each for each in slack.messages(SEOUL)[1:]] == [True] * 3
    assert ["thread_ts" in each for each in slack.messages(BUSAN)] == [False] * 2
