"""What holds for events and for conditions alike."""

import signal
from datetime import UTC, datetime

import pytest

from tests.doubles.slack import pinged, text_of
from tests.kinds.rows import POST, QUERIES, Rows
from tests.team import ANN, BOB, CASES, CY, HOUR, LEAD, NOW, OVERDUE


@pytest.fixture(params=QUERIES)
def rows(request, team):
    return Rows(team, request.param)


def test_each_key_alerts_once_and_unchanged_rows_cost_no_post_or_edit(rows):
    rows.add("AbC", "Abc", "Abc")
    assert rows.run().warnings == []
    rows.run(1)
    rows.run(2, wipe=True)
    assert (rows.alerts(), rows.writes()) == (["AbC", "Abc"], [POST, POST])


def test_bad_keys_are_reported_while_the_rest_go_out(rows):
    rows.add("R1", None, " ", "TWICE")
    rows.add("TWICE", amount=700)
    warnings = " ".join(rows.run().warnings)
    assert "2 unreadable rows left out (row 2: key is empty; row 3" in warnings
    assert "different rows share the key TWICE" in warnings
    rows.set(query=f"{QUERIES[rows.kind]} ORDER BY amount DESC")
    rows.run(1)
    assert (rows.alerts(), rows.writes()) == (["R1", "TWICE"], [POST, POST])


@pytest.mark.parametrize("setting", ["url", "route"])
def test_a_missing_column_fails_even_with_no_rows(rows, setting):
    named = {"url": "https://shop.test/{Amout}", "route": {"by": "Amout", "to": {"a": OVERDUE}}}
    rows.set(**{setting: named[setting]})
    detail = rows.run(outcome="failed").detail
    assert detail.startswith(f"jobs.rows: {setting}")
    assert 'needs a column "Amout"' in detail
    assert "(it has: key, created_at, owner, amount, region)" in detail
    assert 'Did you mean "amount"?' in detail


def test_an_owner_is_a_name_an_email_or_a_member_id(rows, slack):
    rows.set(unassigned=LEAD)
    for number, owner in enumerate(["ann", "bob@example.com", CY, None, "Änn"]):
        rows.add(f"R{number}", owner=owner)
    (warning,) = rows.run().warnings
    assert [list(pinged(each)) for each in slack.messages()] == [[ANN], [BOB], [CY], [LEAD], [LEAD]]
    assert '"Änn" (it has "Ann")' in warning


def test_a_new_owner_is_pinged_once_and_shown_even_on_a_wiped_disk(rows, slack):
    rows.set(fields=["owner"])
    rows.add("R1")
    rows.run()
    rows.change("R1", "owner = 'Bob'")
    rows.run(1, wipe=True)
    rows.run(2, wipe=True)
    alert, ping = slack.messages()
    assert "*Assigned To*\nBob" in text_of(alert)
    assert (ping["thread_ts"], list(pinged(ping))) == (alert["ts"], [BOB])


def test_rows_go_by_their_route_and_only_an_event_stays_where_it_was_posted(rows):
    rows.set(route={"by": "Region", "to": {"Busan": OVERDUE}})
    rows.add("R1", region="busan")
    rows.add("R2", region="Jeju")
    rows.run()
    rows.change("R1", "region = NULL")
    rows.run(1, wipe=True)
    places = (["R1"], ["R2"]) if rows.kind == "events" else (["R1 over"], ["R2", "R1"])
    assert (rows.alerts(OVERDUE), rows.alerts(CASES)) == places


def test_too_many_rows_send_none_and_lose_none(rows):
    rows.set(max_alerts=2)
    rows.add("R1", "R2", "R3")
    detail = rows.run(outcome="failed").detail
    assert "3 new alerts" in detail
    assert "mark-sent rows --all" in detail
    rows.run(20, outcome="failed")
    assert rows.writes() == []
    rows.set(max_alerts=3)
    rows.run(21)
    assert rows.alerts() == ["R1", "R2", "R3"]


def test_marking_all_as_sent_is_a_way_out_of_too_many(rows):
    assert rows.team.settings().job("rows").max_alerts == 1000
    rows.set(max_alerts=10)
    rows.add(*(f"R{n}" for n in range(11)))
    assert "max_alerts (10)" in rows.run(outcome="failed").detail
    assert "Marked as sent: 11 " in rows.mark_sent("--all")
    rows.add("NEW")
    rows.run(1)
    assert rows.alerts() == ["NEW"]
    assert "marked" in rows.say("why", "R7")


def test_mark_sent_reads_the_key_column_of_a_file(rows, team):
    rows.add("R1", "R2", "R3")
    rows.mark_sent("--file", team.write("sent.csv", "activity_id,Key\nR2,R1\nR2,R3\n"))
    rows.run()
    assert rows.alerts() == ["R2"]


def test_check_tries_the_query_and_names_what_a_run_would_stumble_on(rows, team):
    rows.set(max_alerts=1, url="{region}")
    rows.add("R1", "R2", at=datetime.now(UTC) - HOUR, owner="Zed")
    said = " ".join(team.cli("check").output.split())
    assert "fail jobs.rows: a run would raise 2 new alerts, which is over max_alerts (1)" in said
    assert "some rows get no link" in said
    assert "Zed (not in the people file)" in said
    assert rows.writes() == []


def test_a_lost_answer_repeats_and_loses_nothing(rows, slack):
    rows.add("R1", "R2", "R3")
    slack.fail(POST, "reset")
    slack.fail(POST, "posted_reset", after=2)
    rows.run()
    rows.run(1)
    assert sorted(rows.alerts()) == ["R1", "R2", "R3"]


@pytest.mark.processes
def test_a_kill_and_then_a_wipe_repeat_and_lose_nothing(rows, team, slack):
    rows.set(thread_above=2)
    rows.add("R1", "R2", "R3", "R4")
    slack.on(POST, lambda: process.kill(), when="after", after=2)
    process = team.spawn("run", "rows", "--at", NOW.isoformat())
    assert process.wait(60) == -signal.SIGKILL
    rows.save_state("backup")
    rows.run(wipe=True)
    rows.restore_state()
    rows.run(1)
    assert rows.alerts() == ["R1", "R2", "R3", "R4"]


def test_a_disk_wiped_before_every_run_repeats_and_loses_nothing(rows, slack):
    rows.set(thread_above=1, escalate={"after": "2h", "to": LEAD})
    expected = []
    for hour in range(4):
        keys = [f"R{hour}-{n}" for n in range(1 + hour % 2)]
        rows.add(*keys, at=NOW + (hour - 3) * HOUR)
        expected += keys
        rows.run(hour, wipe=True)
    assert rows.alerts() == expected
    assert sum(LEAD in pinged(each) for each in slack.messages()) == 3


@pytest.mark.parametrize("copy", ["backup", "file"])
def test_a_restored_state_repeats_and_loses_nothing(rows, copy):
    rows.add("R1")
    rows.run()
    rows.save_state(copy)
    rows.add("R2")
    rows.run(1)
    rows.restore_state()
    rows.add("R3")
    rows.run(2)
    assert rows.alerts() == ["R1", "R2", "R3"]
