"""A source that lies about its tickets for one read changes nothing."""

import pytest

from bot.runs.run import keep_up
from bot.slack.client import Slack
from tests.alerts.steps import click
from tests.team import ANN, BOB, CASES, DAY, HOUR, LEAD, MINUTE, NOW, OVERDUE
from tests.tickets.conftest import LEGAL

NEXT_DAY = 24 * 60


def keeps_up(team, minutes, monkeypatch, job="overdue"):
    """What `serve` does between runs. Returns whether a run is owed."""
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)
    settings = team.settings()
    return keep_up(settings, Slack(settings), settings.job(job), NOW + minutes * MINUTE)


def test_a_table_that_holds_5_of_its_200_tickets_resolves_and_repeats_nothing(watched):
    watched.add(20)
    watched.add(180, "P3", first=21)
    assert watched.run() == [[ANN]] * 20
    watched.break_down("work", "DELETE FROM work WHERE rowid <= 195")
    assert watched.run(5) + watched.run(30) == []
    assert "shows 5 of the 200" in watched.last.warnings[0]
    watched.mend()
    assert watched.run(35) == []
    assert (watched.open, watched.ever_resolved, watched.last.warnings) == (20, False, [])


def test_the_digest_waits_for_a_table_that_is_being_loaded(watched, monkeypatch):
    keys = watched.add(200)
    watched.digest()
    watched.break_down("work", "DELETE FROM work WHERE rowid > 5")
    assert watched.digest(NEXT_DAY, "failed") == ""
    owed = [keeps_up(watched.team, NEXT_DAY + minutes, monkeypatch) for minutes in (4, 5)]
    assert owed == [False, True]
    watched.mend()
    text = watched.digest(NEXT_DAY + 5)
    assert "*200 overdue* of 200" in text
    assert "closed" not in text
    assert sorted(watched.team.listed()) == sorted(keys * 2)


def test_a_loss_of_most_tickets_that_lasts_an_hour_is_believed(watched):
    watched.add(200)
    watched.digest()
    watched.break_down("work", "DELETE FROM work WHERE rowid > 5")
    watched.digest(NEXT_DAY, "failed")
    watched.digest(NEXT_DAY + 55, "failed")
    assert "195 closed or moved" in watched.digest(NEXT_DAY + 60)


def test_a_digest_says_that_most_tickets_are_missing_and_calls_none_new_later(watched):
    watched.add(60)
    watched.digest()
    watched.break_down("work", "DELETE FROM work WHERE rowid > 20")
    text = watched.digest(NEXT_DAY)
    assert "the source shows 20 of the 60" in text
    assert "closed" not in text
    watched.mend()
    assert "0 newly overdue" in watched.digest(2 * NEXT_DAY)


@pytest.mark.parametrize("change", ["closed", "searched anew", "aged out"])
def test_what_is_known_to_have_left_is_no_loss(watched, change):
    watched.set(created_within="3d")
    watched.add(55, age=3 * DAY - HOUR)
    watched.add(5, first=56)
    watched.digest()
    if change == "closed":
        watched.team.script("UPDATE work SET status = 'Done' WHERE rowid <= 55")
    elif change == "searched anew":
        watched.set(query="SELECT * FROM work WHERE rowid > 55")
    assert "*5 overdue* of 5" in watched.digest(NEXT_DAY)
    assert watched.last.warnings == []


def test_an_empty_history_breaches_nothing_and_the_true_breaches_are_told(watched):
    watched.set(
        pause_on="Waiting", history={"source": "warehouse", "query": "SELECT * FROM history"}
    )
    for key in watched.add(10):
        changes = [(key, "Waiting", NOW - 59 * MINUTE), (key, "Open", NOW)]
        watched.team.insert("history", changes)
    watched.team.set("jobs.breaches", warn=[])
    assert watched.run() == []
    watched.break_down("history", "DELETE FROM history")
    assert watched.run(5) == []
    watched.mend()
    assert watched.run(10) == []
    assert watched.run(30) == [[ANN]] * 10


@pytest.mark.parametrize(
    ("table", "lie"),
    [
        ("terms", "DELETE FROM terms WHERE category = 'P3'"),
        ("terms", "UPDATE terms SET target = NULL WHERE category = 'P3'"),
        ("work", "UPDATE work SET category = NULL"),
    ],
)
def test_a_lost_target_gives_way_to_the_default_only_once_confirmed(watched, table, lie):
    watched.add(10, "P3")
    watched.run()
    watched.break_down(table, lie)
    assert watched.run(5) == []
    watched.mend()
    assert watched.run(10) == []
    watched.break_down(table, lie)
    assert watched.run(15) + watched.run(19) == []
    assert watched.run(20) == [[ANN]] * 10


@pytest.mark.parametrize("column", ["promised", "replied_at"])
def test_a_lost_due_time_or_stop_is_believed_only_once_confirmed(watched, column):
    watched.set(due="promised", timers={"reply": {"stop": "replied_at", "default_target": "15m"}})
    watched.add(1, promised=NOW + 9 * HOUR, replied_at=NOW - 55 * MINUTE)
    assert watched.run() == []
    watched.break_down("work", f"UPDATE work SET {column} = NULL")
    assert (watched.run(5), watched.run(10)) == ([], [[ANN]])


def test_a_join_that_gives_no_owner_keeps_the_acknowledgement(watched):
    watched.team.set("jobs.breaches", unassigned=LEAD)
    watched.add(1)
    watched.run()
    click(watched.team, watched.slack.messages(CASES)[0], "take", BOB, NOW, "", "breaches")
    watched.break_down("work", "UPDATE work SET assignee = NULL")
    assert watched.run(5) == []
    watched.mend()
    assert watched.run(10) == []
    assert f"<@{BOB}>" in watched.text
    watched.break_down("work", "UPDATE work SET assignee = NULL")
    assert (watched.run(15), watched.run(20)) == ([], [[LEAD]])


@pytest.mark.parametrize(("is_private", "listed"), [(True, []), (False, ["BTS-1", "BTS-2"])])
def test_a_digest_believes_a_lost_route_unless_it_was_private(watched, is_private, listed):
    watched.slack.add_channel(LEGAL, "legal", [ANN], is_private)
    watched.set(route={"by": "region", "to": {"Legal": LEGAL}})
    watched.add(1, region="Legal")
    watched.digest()
    watched.break_down("work", "UPDATE work SET region = NULL")
    watched.add(1, first=2)
    watched.digest(NEXT_DAY)
    assert sorted(watched.team.listed()) == listed


def test_serve_makes_the_confirming_read_of_a_job_that_has_no_follower(watched, monkeypatch):
    watched.team.set("jobs", breaches=None)
    watched.add(2)
    watched.digest()
    watched.break_down("work", "DELETE FROM work WHERE key = 'BTS-2'")
    counts = []
    for minutes in (60, 64, 65):
        keeps_up(watched.team, minutes, monkeypatch)
        counts.append(watched.team.query_state("SELECT sum(tickets) FROM ticket_counts")[0][0])
    assert counts == [2, 2, 1]


def test_after_a_route_is_added_no_ticket_counts_as_the_channels_until_it_is_read(
    watched, monkeypatch
):
    watched.slack.add_channel(LEGAL, "legal", [ANN], True)
    watched.add(1, region="Legal")
    watched.digest()
    watched.set(route={"by": "region", "to": {"Legal": LEGAL}})
    watched.break_down("work", "ALTER TABLE work DROP COLUMN key")
    with pytest.raises(Exception, match="key"):
        keeps_up(watched.team, 1, monkeypatch)
    routes = "SELECT route FROM tickets UNION SELECT route FROM ticket_counts"
    assert watched.team.query_state(routes) == [("\x1f",)]
    watched.mend()
    watched.run(2)
    assert watched.team.query_state(routes) == [("Legal",)]


@pytest.mark.parametrize("hidden", [1, 3])
def test_tickets_that_jiras_search_lacks_keep_their_alerts(in_jira, jira, hidden):
    issues = [jira.add(NOW - HOUR, priority="P1") for _ in range(3)]
    assert len(in_jira.run()) == 3
    jira.unindexed = {each["id"] for each in issues[:hidden]}
    assert in_jira.run(5) == []
    jira.unindexed = set()
    assert in_jira.run(10) == []
    assert (in_jira.open, in_jira.ever_resolved) == (3, False)


@pytest.mark.parametrize(
    ("closed_status", "overdue"), [(None, 5), (["Open"], 92), ([], 97)], ids=str
)
def test_closed_tickets_are_left_out_and_counted(watched, closed_status, overdue):
    if closed_status is not None:
        watched.set(closed_status=closed_status)
    watched.add(5)
    watched.add(46, first=6, status="Closed")
    watched.add(46, first=52, status="DONE")
    assert f"*{overdue} overdue* of {overdue} open" in watched.digest()
    assert watched.last.counts.get("closed", 0) == 97 - overdue
    assert watched.slack.messages(OVERDUE)


def test_a_ticket_that_its_row_shows_closed_is_resolved_at_once(watched):
    watched.add(1)
    watched.run()
    watched.team.script("UPDATE work SET status = 'Done'")
    watched.run(1)
    assert (watched.open, "closed as Done" in watched.text) == (0, True)


def test_a_stores_query_that_lacks_a_row_takes_no_work_out_of_its_private_channel(routed):
    routed.set(
        query="SELECT *, 2 AS store FROM work",
        stores={"source": "warehouse", "query": "SELECT * FROM stores"},
        route={"by": "store", "to": {"Harbour": LEGAL}},
    )
    routed.add(1)
    routed.run()
    routed.break_down("stores", "UPDATE stores SET store = 3")
    routed.add(1, first=2)
    assert (routed.run(5), "BTS" in routed.digest(5)) == ([], False)
    routed.mend()
    assert (routed.run(10), routed.text) == ([[ANN]], "")
    routed.break_down("stores", "UPDATE stores SET store = 3")
    routed.run(15), routed.run(20)
    assert routed.open == 2


def test_a_ticket_that_is_reopened_with_no_route_value_waits_like_a_new_one(routed):
    routed.add(1, region="Legal")
    routed.run()
    routed.team.script("UPDATE work SET status = 'Done'")
    routed.run(5)
    routed.team.script("UPDATE work SET status = 'Open', region = NULL")
    assert (routed.run(10), "BTS-1" in routed.digest(10)) == ([], False)
    routed.team.script("UPDATE work SET region = 'Legal'")
    assert (routed.run(15), routed.text) == ([[ANN]], "")


def test_a_deadlines_job_that_believes_at_once_does_not_make_the_digest_do_so(routed):
    routed.team.set("jobs.breaches", resolve_after="0s")
    routed.add(1, region="Legal")
    routed.run()
    routed.break_down("work", "UPDATE work SET region = NULL")
    assert "BTS-1" not in routed.digest(1)


def test_a_missing_ticket_does_not_keep_the_route_of_earlier_settings(routed):
    routed.set(route=None)
    routed.add(2, region="Legal")
    routed.run()
    routed.set(route={"by": "region", "to": {"Legal": LEGAL}})
    routed.break_down("work", "DELETE FROM work WHERE key = 'BTS-2'")
    routed.run(5)
    routes = routed.team.query_state("SELECT route FROM tickets ORDER BY key")
    assert routes == [("Legal",), ("\x1f",)]


def test_each_of_two_deadlines_jobs_waits_for_as_long_as_it_is_set_to(watched):
    slow = {"kind": "deadlines", "backlog": "overdue", "channel": OVERDUE, "resolve_after": "1h"}
    watched.team.set("jobs", slow=slow)
    watched.add(1, "P3")
    watched.run()
    watched.break_down("terms", "DELETE FROM terms WHERE category = 'P3'")
    pings = [len(watched.run(at, job)) for at in (5, 10, 65) for job in ("breaches", "slow")]
    assert pings == [0, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "command", [("export", "overdue"), ("why", "BTS-1"), ("run", "overdue", "--dry-run")], ids=str
)
def test_a_command_that_only_looks_leaves_the_set_alone(watched, command):
    def remembered():
        tables = "tickets", "ticket_times", "backlogs", "sizes", "sla_rows"
        return [watched.team.query_state(f"SELECT * FROM {table}") for table in tables]

    watched.add(2)
    watched.run()
    before = remembered()
    watched.break_down("work", "DELETE FROM work WHERE key = 'BTS-2'")
    result = watched.team.cli(*command, "--at", "2025-03-13 10:00")
    assert (result.exit_code, "BTS-1" in result.output, remembered()) == (0, True, before)


@pytest.mark.parametrize(("target", "warns"), [("60h", True), ("200h", True), ("47h", False)])
def test_a_run_warns_of_a_ticket_that_will_age_out_before_its_breach(watched, target, warns):
    watched.team.script(f"UPDATE terms SET target = '{target}'")
    watched.set(created_within="2d")
    watched.add(1, age=46 * HOUR)
    watched.run()
    assert ("BTS-1 will be too old" in " ".join(watched.last.warnings)) is warns
