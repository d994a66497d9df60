"""Due dates at midnight, cleared values, day numbers and the repeated hour, through whole runs."""

import json
from datetime import UTC, date, datetime
from itertools import permutations

import pytest

from tests.team import DAY, NOW

WAITING = "Waiting for customer"
AFTER_THE_CHANGE = datetime(2025, 11, 2, 12, tzinfo=UTC)  # New York repeated 01:00 from 06:00 UTC


@pytest.fixture
def add(team):
    team.script("""
        CREATE TABLE desk (key, created_at, status, due, resolved_at);
        CREATE TABLE history (key, status, changed_at);
    """)
    query = "SELECT *, 'Card' AS summary, 'Ann' AS assignee FROM desk"
    team.set("jobs.overdue", query=query, past=query, sla=None, stores=None, due="due")
    team.set("jobs.overdue", default_lead_days=2)
    team.set("sources.warehouse", timezone="Asia/Seoul")

    def add(key, due=None, created=NOW - 9 * DAY, resolved=None, status="Open"):
        team.insert("desk", [(key, created, status, due, resolved)])

    return add


def due_after_the_change(team):
    """Each ticket's due time in UTC. With no pause, two hours from midnight would end at 06:00."""
    at = AFTER_THE_CHANGE.isoformat()
    tickets = json.loads(team.cli("export", "overdue", "--format", "json", "--at", at).stdout)
    return [f"{datetime.fromisoformat(each['due_at']).astimezone(UTC):%H:%M}" for each in tickets]


@pytest.mark.parametrize(
    ("today", "yesterday"),
    [
        ("12/Mar/25 12:00 AM", "11/Mar/25 12:00 AM"),
        ("2025-03-12 00:00:00", "2025-03-11"),
        ("2025-03-12T00:00:00Z", "2025-03-11T00:00:00Z"),
        ("2025-03-11T15:00:00Z", "2025-03-10T15:00:00Z"),
    ],
)
def test_due_values_that_all_fall_at_midnight_are_dates(team, add, today, yesterday):
    for n, due in enumerate([today, yesterday, "1970-01-01 09:00", "soon"]):
        add(f"T-{n}", due, created=NOW - DAY)
    team.run("overdue")
    assert team.listed() == ["T-1"]


def test_midnight_is_a_time_in_a_column_of_other_times(team, add):
    add("T-1", "12/Mar/25 12:00 AM")
    add("T-2", "12/Mar/25 5:00 PM")
    team.run("overdue")
    assert team.listed() == ["T-1"]


@pytest.mark.parametrize("zero", ["0000-00-00 00:00:00", "1970-01-01", "1970-01-01T00:00:00Z", 0])
def test_a_cleared_due_value_leaves_the_target_and_a_cleared_resolution_leaves_it_open(
    team, add, zero
):
    add("T-1", zero, resolved=zero)
    add("T-2", zero, resolved=zero, created=NOW - DAY)
    assert (team.run("overdue").warnings, team.listed()) == ([], ["T-1"])
    assert "5 business days late" in team.texts()[1]


def test_a_cleared_jira_due_date_leaves_the_target(team, jira):
    team.set("jobs.overdue", due="Due date")
    late, _ = (jira.add(NOW - n * DAY, category="Refund", due=date(1970, 1, 1)) for n in (9, 1))
    team.run("overdue")
    assert team.listed() == [late["key"]]


def test_a_ticket_that_was_created_at_zero_is_reported_and_not_overdue_since_1970(team, add):
    add("T-1")
    add("T-2", created="1970-01-01 09:00:00")
    assert "created_at of T-2 is 1 January 1970" in team.run("overdue").warnings[0]
    assert team.listed() == ["T-1"]


@pytest.mark.parametrize("first_try", [{}, {"time_format": "%s"}])
def test_the_advice_on_a_spreadsheets_day_numbers_gives_the_true_times(team, add, first_try):
    add("T-1", created=45719.5, due=45728.375)  # due at 09:00 today
    add("T-2", created=45719.5, due=45728.5)
    team.set("sources.warehouse", **first_try)
    refusal = team.run("overdue")
    assert (refusal.outcome, team.texts()) == ("failed", [])
    team.set("sources.warehouse", time_format=refusal.detail.split('"')[1])
    assert (team.run("overdue").warnings, team.listed()) == ([], ["T-1"])


class TestTheRepeatedHour:
    @pytest.fixture(autouse=True)
    def new_york(self, team, add):
        team.set("sources.warehouse", timezone="America/New_York")
        team.write("sla.csv", "category,target,clock\nP1,2h,24x7\n")
        query = "SELECT *, 'Card' AS summary, 'Ann' AS assignee, 'P1' AS category FROM desk"
        history = {"source": "warehouse", "query": "SELECT * FROM history"}
        team.set("jobs.overdue", query=query, past=query, sla={"file": "sla.csv"})
        team.set("jobs.overdue", pause_on=[WAITING], history=history)

    def log(self, team, key, *changes):
        team.insert("history", [(key, status, f"2025-11-02 {at}") for at, status in changes])

    def test_a_history_in_any_order_is_judged(self, team, add):
        changes = [("00:00", "Open"), ("01:50", WAITING), ("01:10", "Open")]
        for n, order in enumerate(permutations(changes)):
            add(f"T-{n}", created="2025-11-02 00:00")
            self.log(team, f"T-{n}", *order)
        assert due_after_the_change(team) == ["06:20"] * 6

    def test_the_querys_order_settles_what_the_status_cannot(self, team, add):
        add("T-1", created="2025-11-02 00:00")
        self.log(team, "T-1", ("01:50", WAITING), ("01:10", "Open"), ("03:00", "In Progress"))
        assert due_after_the_change(team) == ["06:20"]

    def test_rows_of_the_first_hour_stay_there_in_a_query_that_lists_them_backwards(
        self, team, add
    ):
        add("T-1", created="2025-11-02 00:00")
        self.log(team, "T-1", ("01:50", "Open"), ("01:10", WAITING))
        assert due_after_the_change(team) == ["06:40"]

    def test_a_resolution_that_seems_to_precede_the_creation_is_in_the_second_hour(self, team, add):
        add("T-1", created="2025-11-02 01:50", resolved="2025-11-02 01:10")
        self.log(team, "T-1", ("01:50", "Open"))
        span = ("--from", "2025-11-02", "--to", "2025-11-03")
        total = json.loads(team.cli("report", "overdue", "--format", "json", *span).stdout)[
            "current"
        ]
        assert (total["met"], total["median_seconds"]) == (1, 20 * 60)
