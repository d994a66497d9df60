"""The one set of tickets that an overdue job and its deadlines jobs share."""

import re

import pytest

from tests.digest.conftest import Asking
from tests.doubles.jira import move
from tests.team import ANN, DAY, HOUR, MINUTE, NOW, OVERDUE
from tests.tickets.test_lying_reads import NEXT_DAY, keeps_up


def histories_read(jira):
    """How many requests since the last call asked for a history."""
    asked = [e for e in jira.requests if "changelog" in f"{e[1]} {e[2].get('expand')}"]
    jira.requests.clear()
    return len(asked)


def test_commands_answer_from_a_deadlines_jobs_read_and_refresh_stays_idle(
    in_jira, jira, monkeypatch
):
    jira.add(NOW - HOUR, priority="P1")
    in_jira.digest()
    jira.add(NOW - HOUR, priority="P1")
    in_jira.run(70)
    jira.requests.clear()
    assert "BTS-2" in Asking(in_jira.team).say("me", at=NOW + 71 * MINUTE)
    keeps_up(in_jira.team, 71, monkeypatch)
    assert jira.requests == []
    assert in_jira.team.query_state("SELECT count(*) FROM tickets") == [(2,)]


def test_a_read_writes_only_the_tickets_that_changed(watched):
    watched.add(30, "P3")
    watched.run()
    watched.team.query_state("CREATE TABLE written (key)")
    watched.team.query_state(
        "CREATE TRIGGER t AFTER INSERT ON tickets BEGIN INSERT INTO written VALUES (new.key); END"
    )
    watched.team.script("UPDATE work SET summary = 'Tills' WHERE key = 'BTS-7'")
    watched.run(5)
    assert watched.team.query_state("SELECT key FROM written") == [("BTS-7",)]


def test_a_history_is_read_again_only_when_its_ticket_has_changed(in_jira, jira):
    in_jira.set(pause_on="Waiting for customer")
    issue = jira.add(
        NOW - HOUR, priority="P1", changes=[(NOW - 50 * MINUTE, "Waiting for customer")]
    )
    assert in_jira.run() == []
    assert histories_read(jira)
    assert (in_jira.run(5), histories_read(jira)) == ([], 0)
    move(issue, NOW + 6 * MINUTE, "Open")
    assert (in_jira.run(30), histories_read(jira) > 0) == ([[ANN]], True)
    in_jira.set(pause_on=["Waiting for customer", "In Progress"])
    in_jira.run(35)
    assert histories_read(jira)


@pytest.mark.parametrize("is_wiped", [False, True])
def test_a_ticket_that_moves_to_another_project_keeps_its_alert(in_jira, jira, is_wiped):
    in_jira.set(jql="priority = P1")
    issue = jira.add(NOW - HOUR, priority="P1")
    in_jira.run()
    key = jira.move_to_project(issue, "OPS")
    if is_wiped:
        in_jira.team.wipe_state()
    assert in_jira.run(5) + in_jira.run(15) + in_jira.run(25) == []
    assert (in_jira.open, key in in_jira.text, in_jira.ever_resolved) == (1, True, False)


def test_a_moved_ticket_is_not_newly_overdue_and_keeps_its_snooze(in_jira, jira):
    in_jira.set(jql="priority = P1")
    issues = [jira.add(NOW - DAY, priority="P1") for _ in range(2)]
    in_jira.digest()
    assert "BTS-2" in Asking(in_jira.team).say("snooze BTS-2 3d")
    first, second = (jira.move_to_project(each, "OPS") for each in issues)
    text = in_jira.digest(NEXT_DAY)
    assert ("0 newly overdue" in text, first in text, second in text) == (True, True, False)


def test_jira_is_asked_whether_a_ticket_that_left_the_search_is_closed(in_jira, jira):
    in_jira.set(jql="project = BTS AND statusCategory != Done")
    issue, _ = (jira.add(NOW - HOUR, priority="P1") for _ in range(2))
    in_jira.run()
    move(issue, NOW, "Done")
    in_jira.run(1)
    assert (in_jira.open, "closed as Done" in in_jira.text) == (1, True)


def test_a_join_that_gives_two_assignees_keeps_one_in_any_order(watched):
    watched.add(1, assignee="Bob")
    watched.add(1, assignee="Ann")
    assert len(watched.run()) == 1
    assert "BTS-1" in watched.last.warnings[0]
    watched.set(query="SELECT * FROM work ORDER BY rowid DESC")
    assert watched.run(5) + watched.run(15) == []


def test_a_tickets_own_region_is_the_one_that_routes_and_is_shown(watched):
    watched.slack.add_channel("C5", "north", [ANN])
    watched.set(
        query="SELECT *, 2 AS store FROM work",
        stores={"source": "warehouse", "query": "SELECT * FROM stores"},
        route={"by": "region", "to": {"North": "C5"}},
        show="region",
    )
    watched.add(1, region="North")
    watched.add(1, first=2)
    watched.digest()
    north, rest = ("\n".join(watched.team.texts(each)) for each in ("C5", OVERDUE))
    assert ("BTS-1" in north, "South" in north) == (True, False)
    assert ("BTS-2" in rest, "South" in rest) == (True, True)


def test_a_jira_tickets_history_from_a_query_is_never_kept_by_its_version(in_jira, jira):
    query = {"source": "warehouse", "query": "SELECT * FROM history"}
    in_jira.set(pause_on="Waiting", history=query)
    jira.add(NOW - 10 * MINUTE, priority="P1")
    assert in_jira.run() == []
    late_rows = [("BTS-1", "Waiting", NOW - 10 * MINUTE), ("BTS-1", "Open", NOW)]
    in_jira.team.insert("history", late_rows)
    assert (in_jira.run(21), in_jira.run(31)) == ([], [[ANN]])


def test_the_same_id_on_another_site_is_another_ticket(in_jira, jira):
    first, second = (jira.add(NOW - age, priority="P1") for age in (HOUR, 2 * HOUR))
    in_jira.run()
    before = in_jira.text
    first["id"], second["id"] = second["id"], first["id"]
    assert in_jira.run(5) == []
    assert in_jira.team.query_state("SELECT count(*) FROM tickets WHERE key = shown_key") == [(2,)]
    assert re.findall(r"BTS-\d", in_jira.text) == re.findall(r"BTS-\d", before)
