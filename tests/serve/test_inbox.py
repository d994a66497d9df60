"""What Home lists, and in which order."""

import re

import pytest

from bot.listeners.home import home_view
from tests.doubles.slack import text_of
from tests.serve.people import request_by, say
from tests.team import ANN, BOB, CY, DAY, HOUR, LEAD, MINUTE, NOW, OVERDUE, STRANGER, keys_in


def home(team, user=ANN, at=NOW):
    with request_by(team, user, "", at) as request:
        return text_of(home_view(request))


@pytest.fixture
def tickets(team):
    """Adds tickets that have four hours around the clock, and runs the jobs."""
    team.script("CREATE TABLE work (key, summary, created_at, assignee, priority, replied_at)")
    team.set("jobs.overdue", query="SELECT *, 'Open' AS status FROM work", stores=None)
    rows = "SELECT '' AS category, '4h' AS target, '24x7' AS clock, '' AS valid_from"
    team.set("jobs.overdue.sla", query=rows)
    team.set("jobs.due", kind="deadlines", backlog="overdue", channel=OVERDUE)

    def add(*rows):
        team.insert("work", [(key, "Text", NOW - age, *rest, None) for key, age, *rest in rows])
        for job in ("cases", "overdue", "due"):
            assert team.run(job).outcome == "ok"

    return add


def test_the_most_urgent_comes_first_across_jobs_and_beyond_the_first_eight(team, tickets):
    team.activity("CASE-1", NOW - 10 * HOUR)
    soon = [(f"SOON-{n}", 230 * MINUTE - n * MINUTE, "Ann", "P3") for n in range(9)]
    tickets(
        *soon,
        ("SOON-HIGH", 190 * MINUTE, "Ann", "P1"),
        ("LATE-LOW", 6 * HOUR, "Ann", "P10"),
        ("LATE-HIGH", 5 * HOUR, "Ann", "P2"),
    )
    shown = re.findall(r"^(\S) \*(\S+) Text", home(team), re.MULTILINE)
    assert shown[:4] == [
        ("🔴", "LATE-HIGH"),
        ("🔴", "LATE-LOW"),
        ("🟠", "SOON-HIGH"),
        ("🟠", "SOON-0"),
    ]
    assert ("CASE-1" in home(team), "5 more" in home(team)) == (False, True)


def test_an_escalated_alert_comes_before_an_older_one(team):
    team.set("jobs.cases", escalate={"after": "5m", "to": LEAD})
    team.activity("CASE-1", NOW - HOUR)
    team.run("cases")
    team.activity("CASE-2", NOW - 2 * HOUR)
    team.run("cases", NOW + 6 * MINUTE)
    assert re.findall(r"CASE-\d", home(team)) == ["CASE-1", "CASE-2"]


def test_a_ticket_that_has_an_alert_is_shown_once_with_its_timer_and_priority(team, tickets):
    team.set("jobs.overdue", timers={"first_reply": {"stop": "replied_at", "default_target": "1h"}})
    tickets(("BTS-1", 2 * HOUR, "Ann", "P1"))
    assert home(team).count("BTS-1") == 1
    assert "🔴 *BTS-1 Text*\nFirst reply past due · P1" in home(team)


def test_unowned_work_needs_whoever_takes_it_and_their_cover(team, tickets):
    team.set("jobs.due", unassigned=BOB)
    tickets(("BTS-1", 5 * HOUR, None, "P1"))
    say(team, f"/alerts away 1d <@{CY}>", BOB)
    assert ["BTS-1" in home(team, user) for user in (CY, ANN)] == [True, False]
    say(team, "/alerts back", BOB)
    assert ["BTS-1" in home(team, user) for user in (BOB, CY)] == [True, False]


def test_unowned_work_is_not_shown_to_a_taker_outside_the_jobs_channel(team, tickets):
    team.set("jobs.due", unassigned=STRANGER)
    tickets(("BTS-1", 5 * HOUR, None, "P1"))
    assert "BTS-1" not in home(team, STRANGER)


def test_why_leads_with_the_answer_for_a_deadline(team, tickets):
    tickets(("BTS-1", 5 * HOUR, "Ann", "P1"), ("BTS-2", HOUR, "Ann", "P1"))
    assert say(team, "/alerts why BTS-1 Due", ANN).startswith("*BTS-1* alerted. Past due.")
    assert say(team, "/alerts why BTS-2 due", ANN).startswith("*BTS-2* has not alerted.")


def test_snoozed_tickets_make_room_for_the_others(team):
    keys = team.tickets(9)
    team.run("overdue")
    say(team, f"/overdue snooze {keys[0]} , {keys[1]} 3d", ANN)
    with request_by(team, ANN, "") as request:
        assert keys_in(home_view(request)) == [*keys[2:], keys[0]]


def test_the_age_of_the_data_is_told_only_once_it_is_stale(team):
    team.tickets(1, "Bob")
    for job in ("cases", "overdue"):
        team.run(job)
    assert home(team) == "✅ Nothing needs you.\nSet leave"
    assert "cases: *Last read*" in home(team, ANN, NOW + DAY)
    assert "cases:" not in home(team, STRANGER, NOW + DAY)


def test_a_name_that_may_be_misspelt_is_told_on_home(team):
    team.tickets(1, "Anne")
    team.run("overdue")
    assert "No open ticket has the name Ann." in home(team)


def test_a_backlog_that_only_a_deadlines_job_reads_is_not_called_stale(team):
    team.set("jobs.overdue", schedule="off")
    team.set("jobs.due", kind="deadlines", backlog="overdue", channel=OVERDUE)
    team.tickets(1)
    assert "overdue: Its source has not been read yet." in home(team)
    team.run("due")
    assert "overdue:" not in home(team)
    assert "overdue: *Last read*" in home(team, ANN, NOW + 2 * DAY)


def test_tickets_that_are_shown_as_alerts_make_room_for_the_others(team, tickets):
    tickets(*((f"BTS-{n}", 9 * HOUR - n * MINUTE, "Ann", "P1") for n in range(17)))
    with request_by(team, ANN, "") as request:
        assert keys_in(home_view(request)) == [f"BTS-{n}" for n in range(8, 16)]
    assert "1 more, and 8 listed above" in home(team)
