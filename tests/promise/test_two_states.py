"""An alert stays true where two states each know a part of its life."""

import pytest
import time_machine

from tests.alerts.steps import POST, UPDATE, click, first, offers, pings, update
from tests.doubles.slack import text_of
from tests.team import ANN, BOB, CY, DAY, HOUR, LEAD, MINUTE, NOW


@pytest.fixture(autouse=True)
def escalating(team, slack):
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD})
    slack.clock = NOW.timestamp


@pytest.fixture
def alerted(team):
    team.activity("C-1")
    team.run()


@pytest.fixture
def condition(team):
    team.script("CREATE TABLE wrongs AS SELECT 'W-1' AS key, 'Ann' AS owner, 1 AS level")
    team.set(
        "jobs.wrongs", kind="conditions", channel="C1", source="warehouse",
        query="SELECT * FROM wrongs WHERE level", title="{key} is at level {level}",
    )  # fmt: skip


@pytest.fixture
def nearly_due(team):
    team.set("jobs.overdue", sla=None, default_target="4h")
    team.set("jobs.breaches", kind="deadlines", backlog="overdue", channel="C1")
    team.tickets(1, at=NOW - 200 * MINUTE)


def in_slack(slack):
    """The message as a click brings it, with its count of replies."""
    message = first(slack)
    return slack.channels[message["channel"]].shown(message) | {"channel": message["channel"]}


def run_on_a_clock(team, slack, job, at, true_time):
    slack.clock_offset = true_time - at
    with time_machine.travel(at):
        return team.run(job, None)


def test_a_click_that_slack_shows_beats_another_hosts_that_it_never_got(team, slack, alerted):
    slack.fail(UPDATE, "500")
    click(team, in_slack(slack), "snooze", ANN, value="1h")
    team.set(state="other.db")
    click(team, in_slack(slack), "take", BOB)
    team.set(state=None)

    team.run(at=NOW + 5 * HOUR)

    assert (f"<@{BOB}> is on it" in text_of(first(slack)), pings(slack)) == (True, [ANN])


def test_a_click_on_a_wiped_state_heeds_what_only_a_reply_records(team, slack, alerted):
    slack.edits_refused = "cant_update_message"
    click(team, in_slack(slack), "take", BOB)
    team.run(at=NOW + MINUTE)
    team.wipe_state()
    assert click(team, in_slack(slack), "take", CY) == f"<@{BOB}> took it first."


def test_a_click_on_a_wiped_state_is_not_undone_by_an_older_reply(team, slack, alerted):
    update(team, "C-1", owner="Bob")
    slack.fail(UPDATE, "500", times=None)
    team.run(at=NOW + HOUR)
    slack.heal()
    team.wipe_state()

    click(team, in_slack(slack), "take", CY, NOW + HOUR)
    team.run(at=NOW + 5 * HOUR)

    assert (f"<@{CY}> is on it" in text_of(first(slack)), pings(slack)) == (True, [ANN, BOB])


@pytest.mark.parametrize(
    "mishap",
    [lambda team: team.wipe_state(), lambda team: team.slack.fail(UPDATE, "token_revoked")],
    ids=["a wiped state", "a token that is revoked for a while"],
)
def test_a_ping_outside_the_thread_catches_up_with_a_click(team, slack, mishap):
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    team.run(at=NOW + 3 * HOUR)
    mishap(team)

    click(team, in_slack(slack), "take", ANN, NOW + 3 * HOUR)
    team.run(at=NOW + 4 * HOUR)

    assert ["release" in offers(each) for each in slack.messages()] == [True, True]


def test_a_ping_outside_the_thread_does_not_ping_whoever_has_the_alert(team, slack):
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    team.set("jobs.cases", direct=False)
    update(team, "C-1", owner="Bob")
    slack.refuse("ratelimited")
    team.run(at=NOW + HOUR)
    slack.heal()

    click(team, in_slack(slack), "take", ANN, NOW + HOUR)
    team.run(at=NOW + 2 * HOUR)

    assert ("Ann is on it" in text_of(slack.posted[-1]), pings(slack)) == (True, [ANN, BOB])


def test_an_alert_that_a_later_one_has_overtaken_is_resolved_after_a_wipe(team, slack, condition):
    team.set("jobs.wrongs", resolve_after="0s")
    team.run("wrongs")
    slack.fail(UPDATE, "500", times=None)
    for level in (0, 1):
        team.script(f"UPDATE wrongs SET level = {level}")
        team.run("wrongs", NOW + HOUR + level * MINUTE)
    slack.heal()
    team.wipe_state()

    team.run("wrongs", NOW + 2 * HOUR)

    assert [bool(offers(each)) for each in slack.messages()] == [False, True]


def test_a_message_that_went_as_plain_text_follows_its_values(team, slack, condition):
    slack.fail(POST, "invalid_blocks")
    team.run("wrongs")
    team.script("UPDATE wrongs SET level = 2")
    team.run("wrongs", NOW + HOUR)
    assert first(slack)["text"].startswith(f"<@{ANN}>\n🔔 Open\n*W-1 is at level 2*")


def test_a_new_state_on_a_clock_that_is_behind_does_not_shorten_the_wait(team, slack, alerted):
    team.wipe_state()
    run_on_a_clock(team, slack, "cases", NOW - 5 * HOUR, NOW)
    run_on_a_clock(team, slack, "cases", NOW + HOUR, NOW + HOUR)
    assert pings(slack) == [ANN]


def test_a_breach_is_told_in_a_sentence_by_a_new_state_with_no_source(team, slack, nearly_due):
    team.run("breaches")
    slack.refuse("ratelimited")
    team.run("breaches", NOW + HOUR)
    slack.heal()
    team.wipe_state()
    team.script("DROP TABLE tickets")

    team.run("breaches", NOW + 2 * HOUR)

    assert slack.posted[-1]["text"] == f"<@{ANN}> The next stage of this alert has come."


def test_a_clock_that_is_set_back_does_not_raise_a_deadline_again(team, slack, nearly_due):
    for at in (NOW, NOW - 3 * HOUR, NOW + MINUTE):
        run_on_a_clock(team, slack, "breaches", at, max(at, NOW))
    assert (pings(slack), offers(first(slack))) == ([ANN], ["take", "snooze", "why"])


def test_one_lost_answer_does_not_let_a_wrong_clock_search_slack(team, slack, alerted):
    slack.fail("auth.test", "500")
    slack.calls.clear()
    run = run_on_a_clock(team, slack, "cases", NOW + 14 * DAY, NOW)
    assert "Set the clock right" in run.detail
    assert {method for method, _ in slack.calls} == {"auth.test"}
