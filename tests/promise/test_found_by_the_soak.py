"""The shortest form of each fault that a random day has shown."""

import pytest

from bot.delivery.marker import marker_of
from tests.alerts.steps import click, first
from tests.doubles.slack import text_of
from tests.team import ADMIN, BOB, HOUR, LEAD, MINUTE, NOW


@pytest.fixture
def deadlines(team, slack):
    slack.clock = NOW.timestamp
    team.script("ALTER TABLE tickets ADD asked")
    team.set("jobs.overdue", sla=None, default_target="4h")
    team.set("jobs.breaches", kind="deadlines", backlog="overdue", channel="C1")

    def add(at, asked=None):
        row = ("BTS-1", "Refund", at, "Ann", None, "Open", "Refund", 2, "", asked)
        team.insert("tickets", [row])

    return add


def test_a_step_that_follows_the_first_post_shows_in_the_same_run(team, slack, deadlines):
    team.set("jobs.breaches", escalate=[{"late": "30m", "to": ADMIN}])
    deadlines(NOW - 5 * HOUR)
    team.run("breaches")
    edits = len(slack.edits)

    team.run("breaches", NOW + MINUTE)

    assert (len(slack.posted), len(slack.edits)) == (2, edits)


def test_a_pause_before_the_due_time_does_not_bring_a_late_step_forward(team, slack, deadlines):
    team.script("CREATE TABLE log (key, status, changed_at)")
    team.insert("log", [("BTS-1", "Waiting", NOW - 4 * HOUR), ("BTS-1", "Open", NOW - 3 * HOUR)])
    history = {"source": "warehouse", "query": "SELECT * FROM log"}
    team.set("jobs.overdue", history=history, pause_on=["Waiting"])
    team.set("jobs.breaches", escalate=[{"late": "30m", "to": ADMIN}])
    deadlines(NOW - 5 * HOUR - 10 * MINUTE)
    team.run("breaches")
    assert len(slack.posted) == 1

    team.run("breaches", NOW + 20 * MINUTE)

    assert "BTS-1 is 30 min late" in text_of(slack.posted[1])


@pytest.mark.parametrize(
    ("change", "reason"),
    [("status = 'Closed'", "closed as Closed"), (f"asked = '{NOW}'", "its timer has ended")],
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
