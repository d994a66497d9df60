import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import requests

from tests.doubles.jira import Jira, issue
from tests.doubles.loopback import free_port
from tests.doubles.slack import pinged, text_of
from tests.doubles.waiting import wait_for
from tests.serve.serving import NEVER, PATIENCE, Served
from tests.team import ADMIN, ANN, BOB, CASES, DAY, HOUR, LEAD, OVERDUE, keys_in

pytestmark = pytest.mark.processes

POST, EVERY_SECOND = "chat.postMessage", "* * * * * *"


def on_the_wall_clock(team, cases=NEVER):
    team.work_every_day()
    team.set("jobs.cases", schedule=cases)
    team.set("jobs.overdue", schedule="off")
    return datetime.now(UTC)


def test_it_fires_a_schedule_refreshes_and_answers(team, slack):
    now = on_the_wall_clock(team, EVERY_SECOND)
    port = free_port()
    team.set("monitoring", port=port)
    cases, keys = team.new_cases(2, now - HOUR), team.tickets(3, at=now - 9 * DAY)

    with Served(team) as served:
        wait_for(lambda: team.alerted_cases() == cases, PATIENCE)
        wait_for(lambda: team.status("overdue")["backlog"], PATIENCE)
        assert slack.messages(OVERDUE) == []
        assert keys_in(served.ask("/overdue me")) == keys
        assert "*overdue* has not run yet" in served.say("/alerts status")
        served.ask("/overdue team")
        wait_for(lambda: team.listed() == keys, PATIENCE)

        assert requests.get(f"http://127.0.0.1:{port}/healthz", timeout=30).text == "ok\n"
        metrics = requests.get(f"http://127.0.0.1:{port}/metrics", timeout=30).text
        assert 'duebell_tickets_overdue{job_name="overdue"} 3.0' in metrics
        assert 'duebell_alerts_open{job_name="cases"} 2.0' in metrics
        assert "duebell_socket_connected 1.0" in metrics

    assert team.alerted_cases() == cases
    assert "no failure email and no heartbeat" in team.output
    assert not any(secret in team.output for secret in team.env.values())


def test_it_survives_the_loss_of_slack_its_socket_and_its_source(team, slack):
    now = on_the_wall_clock(team, EVERY_SECOND)
    slack.fail("apps.connections.open", "500")
    slack.fail("auth.test", "500", times=None)
    with Served(team) as served:
        assert "`/overdue soon`" in served.say("/overdue help")
        team.script("ALTER TABLE activity RENAME TO away")
        slack.heal()
        wait_for(lambda: "no such table" in team.output, PATIENCE)
        slack.drop_socket()
        team.script("ALTER TABLE away RENAME TO activity")
        cases = team.new_cases(1, now - HOUR)
        wait_for(lambda: team.alerted_cases() == cases, PATIENCE)
        wait_for(lambda: team.output.count("connected to Slack") == 2, PATIENCE)
        assert "*cases*" in served.say("/alerts status")


def test_it_delivers_what_a_failed_run_left_and_makes_up_a_missed_digest(team, slack):
    now = on_the_wall_clock(team)
    team.set("jobs.overdue", schedule="0 0 * * *")
    assert team.run("overdue", now - DAY).outcome == "ok"
    cases, keys = team.new_cases(2, now - HOUR), team.tickets(1, at=now - 9 * DAY)
    slack.fail(POST, "not_in_channel")
    assert team.run("cases", None).outcome == "failed"

    with Served(team):
        wait_for(lambda: (team.alerted_cases(), team.listed()) == (cases, keys), PATIENCE)


def test_everything_is_acknowledged_and_answered_while_a_job_is_running(team, slack):
    served = Served.with_a_backlog(team)
    alert = served.new_alert("T-1")
    team.new_cases(1, datetime.now(UTC) - HOUR)
    posting, carry_on = threading.Event(), threading.Event()
    slack.on(POST, lambda: (posting.set() or carry_on.wait(PATIENCE)) and None)
    team.set("slack", timeout="60s")
    with served, ThreadPoolExecutor(20) as people:
        served.ask("/alerts run cases", ADMIN)
        assert posting.wait(PATIENCE)
        typed = ["/overdue me", "/alerts status", "/alerts why T-1", "/overdue soon"] * 5
        answers = list(people.map(served.say, typed))
        slack.click(alert, "take", BOB)
        assert "overdue tickets" in served.home(ANN)
        carry_on.set()

    assert "*cases* is running now" in answers[1]


def test_a_breakdown_gives_way_to_a_scheduled_digest(team, slack):
    now = on_the_wall_clock(team)
    team.set("jobs.overdue", refresh="off")
    team.tickets(500, at=now - 9 * DAY)
    team.run("overdue", now - DAY)
    team.set("slack", send_interval="0.1s")
    before = len(slack.messages())
    with Served(team) as served:
        served.ask("/overdue by store")
        wait_for(lambda: len(slack.messages()) > before, PATIENCE)
        assert team.run("overdue", None).outcome == "ok"
        served.wait_until_sent("overdue")

    is_breakdown = ["by store" in each["text"] for each in slack.messages()[before:]]
    assert (is_breakdown[0], is_breakdown[-1], is_breakdown.count(True)) == (True, True, 11)


def test_a_click_survives_a_restart_that_wipes_the_state(team, slack):
    on_the_wall_clock(team)
    team.set("jobs.cases", escalate={"after": "1h", "to": LEAD})
    served = Served(team)
    alert = served.new_alert("T-1")
    team.wipe_state()
    with served:
        slack.click(alert, "take", BOB)
        wait_for(lambda: "is on it" in text_of(slack.messages()[0]), PATIENCE)
    team.set("jobs.cases", escalate={"after": "0.01s", "to": LEAD})
    team.wipe_state()

    assert team.run("cases", None).outcome == "ok"

    assert not any(LEAD in pinged(each) for each in slack.messages())
    assert f"@{BOB} is on it" in team.cli("why", "T-1").stdout


def test_renamed_commands_several_jobs_usernames_and_an_empty_backlog(team, slack):
    now = on_the_wall_clock(team)
    team.set("slack", mentions="username", commands={"overdue": "/late", "alerts": "/bell"})
    team.set("jobs.overdue", refresh="off")
    empty = {"channel": CASES, "query": "SELECT * FROM tickets WHERE 0"}
    team.set("jobs", empty=team.data["jobs"]["overdue"] | empty)
    keys = team.tickets(1, "Dee", now - DAY, email="dee.k@corp.test")

    with Served(team) as served:
        assert "has not been read yet" in served.say("/late", channel=OVERDUE)
        assert [team.run(job, None).outcome for job in ("overdue", "empty")] == ["ok", "ok"]

        assert "Which job? Add one of these names: overdue, empty" in served.say(
            "/late", channel="D1"
        )
        assert keys_in(served.ask("/late soon", LEAD, OVERDUE, user_name="Dee.K")) == keys
        assert keys_in(served.ask("/late soon overdue", LEAD, "D1", user_name="dee.k")) == keys
        assert keys[0] in served.home(LEAD)
        assert "Nothing overdue" in served.say("/late", channel=CASES)
        assert "`/bell status`" in served.say("/bell help")
        assert "not in slack.commands" in served.say("/overdue")
        served.ask("/late team empty")
        served.wait_until_sent("empty")

    assert text_of(slack.messages(CASES)[-1]).startswith("*0 overdue* of 0 open tickets, by")


def test_a_wrong_jira_id_is_never_taken_for_nothing_overdue(team):
    now = on_the_wall_clock(team)
    team.write("people.csv", f"name,slack_id,jira_id\nAnn,{ANN},mistyped\n")
    with Jira() as jira:
        team.use_jira(jira)
        jira.issues = [issue(1, now - 9 * DAY, "Ann", category="Refund")]
        team.run("overdue", None)
        with Served(team) as served:
            assert "correct the jira_id" in served.say("/overdue")


def test_a_jira_id_that_is_quoted_as_a_reason_stays_text(team):
    now = on_the_wall_clock(team)
    team.write("people.csv", f"name,slack_id,jira_id\nAnn,{ANN},another\n")
    with Jira() as jira:
        team.use_jira(jira)
        jira.issues = [ticket := issue(1, now - 9 * DAY, "Ann", category="Refund")]
        ticket["fields"]["assignee"]["key"] = "<!channel>"
        team.run("overdue", None)
        with Served(team) as served:
            for typed in ("/alerts status", f"/alerts why {ticket['key']}"):
                assert "has the jira_id &lt;!channel&gt;" in served.say(typed)
