"""The shortest form of each fault that a random day has shown."""

import pytest
import time_machine

from bot.delivery.marker import marker_of
from tests.alerts.steps import POST, click, first, update
from tests.doubles.slack import text_of
from tests.promise.hosts import Host
from tests.team import ADMIN, ANN, BOB, HOUR, LEAD, MINUTE, NOW


@pytest.fixture
def deadlines(team, slack):
    slack.clock = NOW.timestamp
    team.script("ALTER TABLE tickets ADD asked")
    team.set("jobs.overdue", sla=None, default_target="4h")
    team.set("jobs.breaches", kind="deadlines", backlog="overdue", channel="C1")

    def add(at, asked=None, key="BTS-1"):
        row = (key, "Refund", at, "Ann", None, "Open", "Refund", 2, "", asked)
        team.insert("tickets", [row])

    return add


def with_a_pause(team):
    team.script("CREATE TABLE log (key, status, changed_at)")
    team.insert("log", [("BTS-1", "Waiting", NOW - 4 * HOUR), ("BTS-1", "Open", NOW - 3 * HOUR)])
    history = {"source": "warehouse", "query": "SELECT * FROM log"}
    team.set("jobs.overdue", history=history, pause_on=["Waiting"])


def test_a_step_that_follows_the_first_post_shows_in_the_same_run(team, slack, deadlines):
    team.set("jobs.breaches", escalate=[{"late": "30m", "to": ADMIN}])
    deadlines(NOW - 5 * HOUR)
    team.run("breaches")
    edits = len(slack.edits)

    team.run("breaches", NOW + MINUTE)

    assert (len(slack.posted), len(slack.edits)) == (2, edits)


def test_a_pause_before_the_due_time_does_not_bring_a_late_step_forward(team, slack, deadlines):
    with_a_pause(team)
    team.set("jobs.breaches", escalate=[{"late": "30m", "to": ADMIN}])
    deadlines(NOW - 5 * HOUR - 10 * MINUTE)
    team.run("breaches")
    assert len(slack.posted) == 1

    team.run("breaches", NOW + 20 * MINUTE)

    assert "BTS-1 is 30 min late" in text_of(slack.posted[1])


@pytest.mark.parametrize(
    ("change", "reason"),
    [("status = 'Closed'", "closed as Closed"), (f"asked = '{NOW}'", "Reply timer has ended")],
)
def test_a_new_state_knows_whose_cycle_an_alert_is(team, slack, deadlines, change, reason):
    team.set("jobs.overdue.timers", reply={"start": "asked", "default_target": "1h"})
    deadlines(NOW - 2 * HOUR, asked=NOW - 50 * MINUTE)
    team.run("breaches")
    team.wipe_state()
    team.script(f"UPDATE tickets SET {change}")

    team.run("breaches", NOW + MINUTE)

    assert reason in text_of(first(slack))


def test_a_post_tells_another_host_that_a_click_is_still_to_be_recorded(team, slack):
    slack.clock = NOW.timestamp
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD})
    team.activity("C-1")
    team.run()
    slack.edits_refused = "cant_update_message"
    click(team, first(slack), "take", BOB)
    team.activity("C-2")

    team.run(at=NOW + MINUTE)

    _, alert, note = slack.posted
    assert (bool(marker_of(alert).waiting), "Bob is on it" in text_of(note)) == (True, True)


@time_machine.travel(NOW)
def test_a_breach_that_another_host_told_in_a_routed_channel_is_no_news(team, slack, deadlines):
    team.set("jobs.breaches", route={"by": "category", "to": {"Refund": "C2"}})
    deadlines(NOW - 200 * MINUTE)
    team.run("breaches")
    deadlines(NOW - 150 * MINUTE, key="BTS-2")
    team.set(state="other.db")
    team.run("breaches", NOW + HOUR)
    team.set(state=None)

    team.run("breaches", NOW + HOUR + MINUTE)

    assert len(slack.posted) == 3


def test_no_reply_says_that_an_alert_has_moved_before_its_successor_is_posted(team, slack):
    slack.clock = NOW.timestamp
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    slack.edits_refused = "cant_update_message"
    click(team, first(slack), "take", ANN)
    update(team, "C-1", owner="Bob")
    slack.fail(POST, "reset", times=3)

    team.run(at=NOW + MINUTE)
    assert len(slack.posted) == 1
    team.run(at=NOW + 2 * MINUTE)

    assert [each["channel"] for each in slack.posted] == [f"D{ANN}", f"D{BOB}", f"D{ANN}"]


def test_home_takes_no_click_that_a_search_of_slack_could_undo(team, slack, monkeypatch):
    slack.clock = NOW.timestamp
    monkeypatch.setenv("SLACK_BOT_TOKEN", slack.bot_token)
    team.activity("C-1")
    host = Host(team, "restored")
    with time_machine.travel(NOW):
        slack.fail(POST, "reset", times=3)
        host.run("cases")
        host.back_up()
        host.run("cases")
        host.restore()
        answer = host.press_on_home(ANN, host.on_home(ANN, first(slack)), "take", "take")
    assert "still on its way" in answer


def test_an_owner_whom_one_host_only_remembers_gets_nothing_back(team, slack, deadlines):
    deadlines(NOW - 190 * MINUTE)
    team.run("breaches")
    team.script("UPDATE tickets SET assignee = NULL")
    team.set("jobs.breaches", unassigned=LEAD)
    team.set(state="other.db")
    team.run("breaches", NOW + MINUTE)
    team.set(state=None)
    click(team, first(slack), "take", BOB, job="breaches")

    team.run("breaches", NOW + 2 * MINUTE)

    assert (len(slack.posted), "is on it" in text_of(first(slack))) == (2, True)


def test_a_clock_that_is_ahead_while_slack_is_down_breaches_and_wakes_nothing(
    team, slack, deadlines
):
    deadlines(NOW - HOUR)
    team.activity("C-1")
    for at, is_down in ((NOW, False), (NOW + 48 * HOUR, True), (NOW + MINUTE, False)):
        slack.heal()
        for method in ("auth.test", POST, "chat.update") * is_down:
            slack.fail(method, "reset", times=None)
        with time_machine.travel(at):
            team.run("breaches", None)
            team.run("cases", None)
            if at == NOW:
                click(team, first(slack), "snooze", ANN, value="4h")

    assert (len(slack.posted), "Snoozed" in text_of(first(slack))) == (1, True)


def test_a_lost_history_does_not_restart_the_wait_for_a_lost_owner(team, slack, deadlines):
    with_a_pause(team)
    deadlines(NOW - 270 * MINUTE)
    team.run("breaches")
    team.script("UPDATE tickets SET assignee = NULL")
    team.run("breaches", NOW + MINUTE)
    team.script("CREATE TABLE kept AS SELECT * FROM log; DELETE FROM log")
    team.run("breaches", NOW + 7 * MINUTE)
    team.script("INSERT INTO log SELECT * FROM kept")

    team.run("breaches", NOW + 8 * MINUTE)

    assert "no owner now" in text_of(first(slack))


def test_a_move_that_slack_never_got_gives_way_to_what_another_host_recorded(team, slack):
    slack.clock = NOW.timestamp
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run()
    update(team, "C-1", owner="Bob")
    slack.fail(POST, "reset", times=3)
    team.run(at=NOW + MINUTE)
    team.cli("backup", str(team.folder / "restored.db"))
    team.set(state="other.db")
    click(team, first(slack), "done", ANN)
    team.set(state="restored.db")

    team.run(at=NOW + 2 * MINUTE)

    assert len(slack.posted) == 1


def test_a_new_owner_hears_of_each_timer_since_either_may_end_first(team, slack, deadlines):
    team.set("jobs.overdue.timers", reply={"start": "asked", "default_target": "1h"})
    deadlines(NOW - 190 * MINUTE, asked=NOW - 46 * MINUTE)
    team.run("breaches")
    team.script("UPDATE tickets SET assignee = 'Bob'")

    team.run("breaches", NOW + MINUTE)

    told = {each["thread_ts"] for each in slack.posted if "You now have" in text_of(each)}
    assert len(told) == 2


def test_a_click_on_a_host_that_missed_the_breach_still_shows_it(team, slack, deadlines):
    deadlines(NOW - 200 * MINUTE)
    team.run("breaches")
    team.set(state="other.db")
    team.run("breaches", NOW + HOUR)
    team.set(state=None)

    click(team, first(slack), "take", BOB, NOW + HOUR, job="breaches")

    assert "Past due" in text_of(first(slack))


def test_a_reply_that_was_clicked_on_a_wiped_disk_still_catches_up(team, slack):
    slack.clock = NOW.timestamp
    team.set("jobs.cases", direct=True, escalate={"after": "2h", "to": LEAD})
    team.activity("C-1")
    team.run()
    team.run(at=NOW + 2 * HOUR)
    [reply] = slack.messages("C1")
    team.wipe_state()
    click(team, slack.messages(f"D{ANN}")[0] | {"channel": f"D{ANN}"}, "take", ANN, NOW + 2 * HOUR)
    team.wipe_state()
    assert "lost track" in click(team, reply | {"channel": "C1"}, "take", BOB, NOW + 2 * HOUR)

    team.run(at=NOW + 3 * HOUR)

    assert "is on it, since" in team.texts("C1")[0]
