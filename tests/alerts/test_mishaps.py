"""Partial reads, dead channels, refused edits and old alerts."""

import shutil

import pytest
import time_machine

from tests.alerts.steps import (
    HISTORY,
    POST,
    REPLIES,
    UPDATE,
    ask,
    between_runs,
    click,
    first,
    offers,
    pings,
    update,
)
from tests.doubles.slack import text_of
from tests.team import ANN, BOB, CASES, CY, DAY, HOUR, LEAD, MINUTE, NOW

SEOUL, BUSAN = "C5", "C6"


@pytest.fixture(autouse=True)
def escalating(team):
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD})


@pytest.fixture
def routed(team, slack):
    slack.add_channel(SEOUL, "seoul", members=[ANN, LEAD])
    slack.add_channel(BUSAN, "busan", members=[ANN, LEAD])
    team.set("jobs.cases", route={"by": "description", "to": {"Seoul": SEOUL, "Busan": BUSAN}})


@pytest.fixture
def condition(team):
    team.script("CREATE TABLE p AS SELECT 'K1' AS key, 'Ann' AS owner, 'first' AS note")
    job = {"kind": "conditions", "source": "warehouse", "query": "SELECT * FROM p"}
    team.set("jobs.p", **job, channel=CASES, title="P1: {note}")


def run_without(team, activity, at):
    row = f"FROM activity WHERE activity_id = '{activity}'"
    team.script(f"CREATE TABLE kept AS SELECT * {row}; DELETE {row}")
    team.run(at=at)
    team.script("INSERT INTO activity SELECT * FROM kept; DROP TABLE kept")


def test_a_read_that_lacks_a_cases_newest_row_resolves_nothing(team, slack):
    team.activity("C-1", NOW - HOUR - MINUTE, type="Note", status="Closed")
    reopened = team.activity("C-1")
    team.run()
    run_without(team, reopened, NOW + HOUR)
    assert offers(first(slack)) == ["take", "done", "snooze", "why"]


def test_a_read_that_lacks_a_cases_newest_row_hands_nothing_back(team, slack):
    team.activity("C-1")
    handover = team.activity("C-1", NOW + MINUTE, type="Note", owner="Bob")
    team.run()
    team.run(at=NOW + 10 * MINUTE)
    run_without(team, handover, NOW + 20 * MINUTE)
    team.run(at=NOW + 30 * MINUTE)
    assert pings(slack) == [ANN, BOB]


def test_an_alert_that_may_still_escalate_is_followed_beyond_max_lookback(team, slack):
    team.activity("C-1")
    team.run()
    update(team, "C-1", case_status="Closed")
    team.run(at=NOW + 8 * DAY)
    assert (pings(slack), offers(first(slack))) == ([ANN], [])


def test_a_row_that_returns_after_its_first_alert_was_pruned_alerts_again(team, slack, condition):
    slack.clock = NOW.timestamp
    team.run("p")
    team.script("ALTER TABLE p RENAME TO gone; CREATE TABLE p (key, owner, note)")
    team.run("p", NOW + HOUR)
    team.wipe_state()
    team.run("p", NOW + 80 * DAY)
    team.script("INSERT INTO p SELECT * FROM gone")
    slack.clock = (NOW + 92 * DAY).timestamp
    team.run("p", NOW + 92 * DAY)
    assert pings(slack) == [ANN, ANN]


def test_a_direct_handover_tells_the_new_owner_what_it_is_and_the_old_one_no_more(
    team, slack, condition
):
    team.set("jobs.p", direct=True)
    team.run("p")
    for hours, change in enumerate(("owner = 'Bob'", "note = 'only for Bob'"), start=1):
        team.script(f"UPDATE p SET {change}")
        team.run("p", NOW + hours * HOUR)
    anns, bobs = map(text_of, slack.messages())
    assert ("only for Bob" in anns, "only for Bob" in bobs) == (False, True)


def test_after_a_wipe_a_direct_alerts_escalation_still_names_its_case(team, slack):
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    team.wipe_state()
    between_runs(team, NOW + 3 * HOUR)
    assert "New Case: C-1" in text_of(slack.messages(CASES)[0])
    assert "New Case. Escalated." in ask(team, "why C-1", LEAD)


def test_a_direct_message_that_can_no_longer_be_read_still_escalates(team, slack):
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    slack.fail(REPLIES, "channel_not_found", times=None)
    team.run(at=NOW + 3 * HOUR)
    assert pings(slack) == [ANN, LEAD]


def test_an_edit_of_a_direct_message_outlasts_a_bad_token(team, slack):
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    update(team, "C-1", case_status="Closed")
    slack.fail(UPDATE, "token_expired")
    assert [team.run(at=NOW + HOUR).outcome for _ in range(2)] == ["failed", "ok"]
    assert offers(first(slack)) == []


def test_edits_that_slack_refuses_hold_up_no_others(team, slack):
    team.new_cases(5)
    team.activity("OLD", NOW - 3 * HOUR)
    team.run()
    team.script("UPDATE activity SET case_status = 'Closed'")
    slack.fail(UPDATE, "restricted_action", times=5)
    team.run(at=NOW + HOUR)
    assert (offers(first(slack)), sum("Update on" in each for each in team.texts())) == ([], 5)


def test_a_thread_in_an_archived_channel_does_not_bar_the_present_one(team, slack, routed):
    team.activity("1", NOW - 2 * HOUR, text="Seoul")
    team.activity("2", text="Busan")
    team.run()
    update(team, "1", description="Busan")
    slack.channels[SEOUL].archived = True
    team.run(at=NOW + 3 * HOUR)
    assert [message["channel"] for who, message in slack.pings() if who == LEAD] == [BUSAN] * 2


def test_a_state_that_has_met_anothers_post_sends_nothing_until_it_has_read_all(
    team, slack, routed
):
    team.run(at=NOW - HOUR)
    copy = shutil.copy(team.state, team.folder / "copy.db")
    team.activity("1", text="Seoul")
    team.activity("2")
    team.run()
    team.wipe_state()
    shutil.copy(copy, team.state)
    slack.fail(HISTORY, "500", times=None, after=1)
    assert (team.run().outcome, team.alerted_cases()) == ("failed", ["1", "2"])


def test_a_slow_search_does_not_hide_that_another_host_was_posting(team, slack):
    slack.direct_channel(ANN)
    with time_machine.travel(NOW) as clock:
        cases = team.new_cases(6)
        team.run(at=None)
        late = [slack.channels[CASES].by_ts[each["ts"]] for each in slack.messages()[3:]]
        bots = [each.pop("bot_id") for each in late]  # without it they are nobody's

        def the_rest_land():
            for message, bot in zip(late, bots, strict=True):
                message["bot_id"] = bot
            clock.shift(4 * MINUTE)

        team.wipe_state()
        slack.on(HISTORY, the_rest_land, after=1)
        team.run(at=None)
    assert team.alerted_cases() == cases


def test_one_refused_alert_does_not_draw_later_ones_into_its_batch(team, slack):
    team.set("jobs.cases", thread_above=2, escalate=None)
    team.new_cases(3)
    team.activity("BAD")
    slack.refuse("restricted_action", when=lambda params: "BAD" in params["text"])
    team.run()
    team.activity("LATER", NOW + DAY)
    team.run(at=NOW + DAY)
    assert ("LATER" in slack.messages()[-1]["text"], "thread_ts" in slack.messages()[-1]) == (
        True,
        False,
    )


def test_a_first_run_on_a_slow_clock_does_not_open_the_past(team, slack):
    team.activity("OLD", NOW - 2 * DAY)
    for behind in (365 * DAY, 0 * DAY):
        slack.clock_offset = behind
        with time_machine.travel(NOW - behind):
            team.run(at=None)
    assert team.alerted_cases() == []


def test_one_lost_answer_does_not_let_a_wrong_clock_through(team, slack):
    team.activity("C-1")
    team.run()
    slack.clock_offset = -365 * DAY
    slack.fail("auth.test", "500")
    with time_machine.travel(NOW + 365 * DAY):
        assert "ahead of Slack's" in team.run(at=None).detail
    assert pings(slack) == [ANN]


def test_a_reassignment_is_announced_where_the_alert_was_only_marked_as_sent(team, slack):
    team.set("jobs.cases", reassignments=True)
    team.activity("C-1")
    slack.fail(POST, "not_in_channel")
    team.run()
    team.cli("mark-sent", "cases", "--all", "--at", NOW.isoformat())
    team.activity("C-1", NOW + MINUTE, type="Note", owner="Bob", previous="Ann")
    team.run(at=NOW + HOUR)
    assert pings(slack) == [BOB]


def test_only_its_holder_can_snooze_an_acknowledged_alert(team, slack):
    team.activity("C-1")
    team.run()
    click(team, first(slack), "take", BOB)
    assert "only they can snooze it" in click(team, first(slack), "snooze", CY, value="1h")
    assert click(team, first(slack), "snooze", BOB, value="1h") is None
