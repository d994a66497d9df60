import pytest

from tests.kinds.rows import POST, Rows
from tests.team import DAY, HOUR, NOW


@pytest.fixture
def rows(team):
    return Rows(team, "events")


def test_an_event_is_not_edited_resolved_or_repeated_whatever_its_row_does(rows):
    rows.add("R1")
    rows.run()
    rows.change("R1", "amount = 1")
    rows.run(1)
    rows.remove("R1")
    rows.run(2)
    rows.add("R1", at=NOW + 2 * HOUR)
    rows.run(3)
    rows.run(4, wipe=True)
    assert (rows.alerts(), rows.writes()) == (["R1"], [POST])


def test_a_quiet_log_is_no_stall(rows):
    assert rows.run().warnings == []
    assert "has found no row yet" in rows.team.cli("why", "R1").output
    rows.add("R1")
    assert [rows.run(hours).warnings for hours in (1, 72, 144)] == [[], [], []]


def test_the_sweep_finds_a_row_that_came_late_and_says_so(rows, team):
    rows.run(-48)
    rows.add("R1")
    rows.run()
    rows.add("LATE", at=NOW - DAY)
    rows.run(1)
    assert rows.alerts() == ["R1"]
    rows.run(24)
    assert rows.alerts() == ["R1", "LATE"]
    assert "Arrived late: first seen 2 days after" in team.texts()[-1]


def test_rows_from_before_the_first_lookback_never_alert(rows):
    rows.set(query="SELECT * FROM refund")
    rows.add("OLD", at=NOW - 13 * HOUR)
    rows.add("R1")
    rows.run()
    rows.run(25, wipe=True)
    assert rows.alerts() == ["R1"]


def test_why_tells_of_rows_that_wait_and_they_alert_once_they_can(rows):
    rows.set(query="SELECT * FROM refund")
    rows.add("R1")
    rows.add("SOON", at=NOW + HOUR)
    rows.add("BAD", at="some day")
    assert "created_at of BAD is not a time" in rows.run().warnings[0]
    assert "Nobody is on it yet" in rows.say("why", "R1")
    assert "in the future" in rows.say("why", "SOON")
    assert "cannot be read" in rows.say("why", "BAD")
    rows.change("BAD", f"created_at = '{NOW}'")
    rows.run(1)
    assert rows.alerts() == ["R1", "BAD", "SOON"]


def test_a_row_in_the_future_does_not_hold_back_another_with_its_key(rows):
    rows.add("R1")
    rows.add("R1", at=NOW + 400 * DAY)
    assert "share the key R1" in rows.run().warnings[0]
    assert rows.alerts() == ["R1"]


def test_a_key_can_be_marked_ahead_of_time_or_while_it_waits(rows, slack):
    rows.add("WAITS")
    slack.fail(POST, "is_archived")
    rows.run(outcome="failed")
    said = rows.mark_sent("WAITS", "AHEAD")
    assert "2 rows, and 1 waiting message. No run has read AHEAD yet" in said
    assert "an admin marked it" in rows.say("why", "AHEAD")
    rows.add("AHEAD", "ahead")
    rows.run(1)
    assert rows.alerts() == ["ahead"]


def test_replay_counts_what_would_have_alerted_and_posts_nothing(rows, slack):
    rows.add("R1", "R2")
    rows.add("R3", at=NOW + HOUR, owner=None)
    said = rows.say("replay", "rows", "--from", NOW - 2 * HOUR, "--to", NOW + 2 * HOUR)
    assert "3 alerts" in said
    assert "No owner" in said
    assert slack.calls == []


def test_the_query_must_return_created_at(rows):
    rows.set(query="SELECT key, amount FROM refund")
    assert 'no column "created_at" (it has: key, amount)' in rows.run(outcome="failed").detail
