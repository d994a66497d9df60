"""Assign to me."""

from copy import deepcopy

import pytest

from tests.alerts.steps import offers
from tests.doubles.slack import text_of
from tests.serve.people import clicked, request_by
from tests.team import ANN, BOB, CASES, CY, HOUR, LEAD, MINUTE, NOW, STRANGER


@pytest.fixture(params=["conditions", "deadlines"])
def issue(request, team, jira):
    """An unowned issue whose alert is out. Ann and Bob have a jira_id."""
    team.set("sources.jira", allow=["assign"])
    ann, bob = jira.add_user("Ann"), jira.add_user("Bob")
    team.write("people.csv", f"name,slack_id,jira_id\nAnn,{ANN},{ann}\nBob,{BOB},{bob}\nCy,{CY},\n")
    team.set("jobs.overdue", sla=None, default_target="10m")
    search = {"source": "jira", "jql": "project = BTS"}
    of_kind = search if request.param == "conditions" else {"backlog": "overdue"}
    team.set("jobs.work", kind=request.param, channel=CASES, unassigned=LEAD, **of_kind)
    made = jira.add(NOW - HOUR, None)
    team.run("work")
    return made


def assign(team, user, message=None):
    with request_by(team, user, CASES) as request:
        return clicked(request, "assign", "assign", deepcopy(message or team.slack.messages()[0]))


@pytest.mark.parametrize("is_wiped", [False, True])
def test_it_assigns_acknowledges_and_records_once_and_pings_nobody(
    team, slack, jira, issue, is_wiped
):
    jira.fail("/assignee", "lost_answer")
    assert (assign(team, ANN), assign(team, ANN)) == ("", "")
    assert (issue["fields"]["assignee"]["displayName"], len(jira.assignments)) == ("Ann", 1)
    if is_wiped:
        team.wipe_state()
    team.run("work", NOW + MINUTE)
    alert, record = slack.messages()
    assert f"<@{ANN}> is on it" in text_of(alert) and "Now with *Ann*" in text_of(alert)
    assert record["thread_ts"] == alert["ts"] and "Ann assigned" in text_of(record)
    assert [who for who, _ in slack.pings()] == [LEAD]


def test_it_never_overwrites_an_assignee_whom_the_alert_did_not_show(team, slack, jira, issue):
    shown = deepcopy(slack.messages()[0])
    issue["fields"]["assignee"] = jira.add(NOW + HOUR, "Bob")["fields"]["assignee"]
    jira.issues.pop()
    assert "Bob" in assign(team, ANN)
    team.run("work", NOW + MINUTE)
    assert "has changed" in assign(team, ANN, shown)
    assert (jira.assignments, "is on it" in text_of(slack.messages()[0])) == ([], False)


def test_each_refusal_is_told_privately_and_changes_nothing(team, slack, jira, issue):
    assert "members of the job's channel" in assign(team, STRANGER)
    assert "jira_id" in assign(team, CY)
    jira.may_assign = False
    assert "assign" in assign(team, ANN).lower()
    team.set("sources.jira", allow=None)
    assert "may not assign" in assign(team, ANN)
    assert (jira.assignments, slack.edits, len(slack.posted)) == ([], [], 1)


def test_it_is_offered_only_where_the_source_allows_it(team, slack, jira, issue):
    team.set("sources.jira", allow=None)
    jira.add(NOW - HOUR, None)
    team.run("work", NOW + MINUTE)
    assert ["assign" in offers(each) for each in slack.messages()] == [True, False]
