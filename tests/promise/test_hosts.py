"""Wrong clocks, rolling deploys, hosts with no disk, and messages that Slack will not take."""

import os
import threading
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
import time_machine

from bot.runs.run import run_job
from bot.slack.client import Slack
from storage.destinations import Rate, take_turn
from storage.files import open_state
from tests.alerts.steps import HISTORY, POST, REPLIES, calls, first, pings
from tests.doubles.waiting import wait_for
from tests.team import CASES, DAY, HOUR, LEAD, NOW, QUEUE


def run_at_host_time(team, slack, at, job="cases", *, slack_says=None):
    """With `slack_says` unset, Slack's clock is taken to agree, or the release did not ask."""
    slack.clock_offset = (slack_says or at) - at
    slack.clock = (slack_says or min(at, NOW + 5 * HOUR)).timestamp
    with time_machine.travel(at):
        return team.run(job, None)


@pytest.mark.parametrize("off", [2 * HOUR, 14 * DAY, 365 * DAY, -2 * DAY])
def test_a_run_on_a_clock_that_is_far_off_is_refused_and_harms_no_later_one(team, slack, off):
    cases = team.new_cases(1)
    run_at_host_time(team, slack, NOW)
    cases += team.new_cases(1, NOW)

    refused = run_at_host_time(team, slack, NOW + off, slack_says=NOW)

    assert (refused.outcome, "Set the clock right" in refused.detail) == ("failed", True)
    assert len(slack.messages()) == 1
    assert run_at_host_time(team, slack, NOW + HOUR).outcome == "ok"
    assert team.alerted_cases() == cases


def test_a_clock_that_is_some_hours_behind_goes_on_and_says_so(team, slack):
    cases = team.new_cases(1, NOW - 10 * HOUR)
    run = run_at_host_time(team, slack, NOW - 9 * HOUR, slack_says=NOW)
    assert (team.alerted_cases(), "9 h behind Slack's" in run.warnings[0]) == (cases, True)


@pytest.mark.parametrize("ahead", [14 * DAY, 364 * DAY])
@pytest.mark.parametrize("is_first_run", [False, True])
def test_a_state_that_holds_times_from_a_wrong_clock_is_mended(team, slack, ahead, is_first_run):
    cases, keys = team.new_cases(1), team.tickets(1)
    for job in ("cases", "overdue"):
        if not is_first_run:
            run_at_host_time(team, slack, NOW, job)
        run_at_host_time(team, slack, NOW + ahead, job)
    cases += team.new_cases(1, NOW - 2 * HOUR)
    listed = len(team.listed())

    run = run_at_host_time(team, slack, NOW + HOUR)
    run_at_host_time(team, slack, NOW + DAY, "overdue", slack_says=NOW + DAY)

    assert (run.outcome, "They are mended" in run.warnings[0]) == ("ok", True)
    assert (team.alerted_cases(), team.listed()[listed:]) == (cases, keys)
    assert not any("gap" in each for each in team.status()["warnings"])


def test_nothing_is_pruned_on_a_clock_that_slack_cannot_confirm(team, slack):
    team.new_cases(1)
    run_at_host_time(team, slack, NOW)
    slack.fail("auth.test", "500", times=None)
    run_at_host_time(team, slack, NOW + 365 * DAY, slack_says=NOW)
    assert team.query_state("SELECT count(*) FROM verdicts") == [(1,)]


@pytest.mark.parametrize("thread_above", [2, 25])
def test_a_host_with_an_empty_disk_waits_until_the_old_one_is_quiet(team, slack, thread_above):
    team.set("slack", send_interval="0.1s", confirm_after="0.5s")
    team.set("jobs.cases", thread_above=thread_above)
    cases = team.new_cases(12, datetime.now(UTC) - HOUR)
    with patch.dict(os.environ, team.env):
        old = team.settings()
        new = old.model_copy(update={"state": team.folder / "new.db"})
        posting = threading.Thread(target=run_job, args=(old, Slack(old), old.job("cases")))
        posting.start()
        wait_for(lambda: len(slack.messages()) >= 3)
        run = run_job(new, Slack(new), new.job("cases")).run
        posting.join()
    assert (run.outcome, team.alerted_cases()) == ("ok", cases)


@pytest.mark.parametrize("hour", [0, 1, 5])
def test_with_no_state_and_no_marker_the_weekends_emails_alert_on_monday(team, hour):
    team.set("jobs.cases", working_hours="09:00-18:00")
    monday = NOW + 5 * DAY - HOUR
    cases = team.new_cases(1, monday - 66 * HOUR) + team.new_cases(1, monday - 40 * HOUR)
    team.new_cases(1, monday - 4 * DAY)
    team.run(at=monday + hour * HOUR)
    assert team.alerted_cases() == cases


def test_with_no_state_and_nobody_clicking_each_run_costs_the_same(team, slack):
    team.set("jobs.cases", escalate={"after": "1h", "to": LEAD}, lookback="3h")
    costs = []
    for hour in range(8):
        team.new_cases(2, NOW + (hour - 1) * HOUR)
        team.wipe_state()
        before = calls(slack, REPLIES) + calls(slack, HISTORY)
        run = team.run(at=NOW + hour * HOUR)
        costs.append((calls(slack, REPLIES) + calls(slack, HISTORY) - before, run.counts["read"]))
    assert (costs[-1], pings(slack).count(LEAD)) == (costs[-3], 14)


def test_with_no_state_a_handover_from_before_max_lookback_is_not_announced_again(team, slack):
    for days, kind in ((0, "Note"), (8, "Note"), (16, "Email - Inbound")):
        slack.clock = (NOW + days * DAY).timestamp
        team.activity("C-1", NOW + days * DAY, type=kind, previous=QUEUE)
        team.wipe_state()
        team.run(at=NOW + days * DAY)
    assert team.alerts() == [("New Case Assigned", "C-1"), ("New Case", "C-1")]


def test_the_replies_of_a_deleted_heading_are_still_found(team, slack):
    team.set("jobs.cases", thread_above=2)
    cases = team.new_cases(5)
    team.run()
    slack.delete(CASES, first(slack)["ts"])
    team.wipe_state()
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)


@pytest.mark.parametrize("code", ["restricted_action", "request_timeout", "internal_error"])
@pytest.mark.parametrize("refused", [1, 12])
def test_messages_that_slack_keeps_refusing_hold_up_no_others(team, slack, code, refused):
    for number in range(refused):
        team.activity(f"BAD-{number}", NOW - 2 * HOUR)
    cases = team.new_cases(2)
    slack.refuse(code, when=lambda params: "BAD-" in params["text"])
    runs = [team.run() for _ in range(1 if refused == 1 else 2)]
    assert (team.alerted_cases(), code in runs[-1].detail) == (cases, True)
    slack.heal()
    assert (team.run().outcome, len(team.alerts())) == ("ok", refused + 2)


@pytest.mark.parametrize(("code", "runs"), [("restricted_action", 1), ("internal_error", 2)])
def test_alerts_go_out_without_a_heading_that_slack_keeps_refusing(team, slack, code, runs):
    team.set("jobs.cases", thread_above=1)
    cases = team.new_cases(3)
    slack.refuse(code, when=lambda params: "in this thread" in params["text"])
    outcomes = [team.run().outcome for _ in range(runs)]
    assert (outcomes[-1], team.alerted_cases(), len(slack.messages())) == ("ok", cases, 3)


def test_a_channel_that_refuses_everything_is_not_tried_for_every_message(team, slack):
    team.new_cases(24)
    slack.refuse("restricted_action", when=lambda params: True)
    assert (team.run().outcome, calls(slack, POST)) == ("failed", 10)


def test_any_number_of_jobs_share_a_channels_pace_even_if_the_clock_is_set_back(tmp_path):
    with open_state(tmp_path / "state.db") as state:
        waits = [take_turn(state, [Rate(CASES, 1)], 100.25) for _ in range(40)]
        assert waits == [0] + [1] * 39
        assert [take_turn(state, [Rate(CASES, 1)], at) for at in (101.25, 50, 51)] == [0, 1, 0]


def test_channels_share_only_the_workspaces_pace_after_its_burst(tmp_path):
    with open_state(tmp_path / "state.db") as state:
        workspace = Rate("workspace", 0.25, burst=2)
        waits = [take_turn(state, [Rate(f"D{n}", 1), workspace], 100) for n in range(4)]
        assert waits == [0, 0, 0, 0.25]
        assert take_turn(state, [Rate("D3", 1), workspace], 100.25) == 0
