"""Reads that are too large or too deep are refused, and one such value does not stop the rest."""

from functools import reduce

import pytest

from jobs.runtime.errors import Failure
from jobs.sources.jira import client
from jobs.sources.sql import drivers
from tests.doubles.jira_issues import STORE
from tests.doubles.loopback import Loopback, Reply
from tests.sources.test_jira import fill
from tests.team import DAY, NOW
from tests.warehouses.steps import read

ENDLESS = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT {} FROM t"


@pytest.mark.parametrize("cell", ["printf('%.*c', 2000000, 'x')", "zeroblob(2000000)"])
def test_a_query_is_stopped_at_its_limit_of_bytes(team, cell, monkeypatch):
    monkeypatch.setattr(drivers, "MOST_MEGABYTES", 20)
    with pytest.raises(Failure, match=r"jobs.cases: the query returns over 20 MB. Narrow it"):
        read(team, ENDLESS.format(cell))


def test_a_query_is_stopped_at_its_limit_of_rows(team, monkeypatch):
    monkeypatch.setattr(drivers, "MOST_ROWS", 2000)
    assert len(read(team, ENDLESS.format("n") + " LIMIT 2000").rows) == 2000
    with pytest.raises(Failure, match="over 2,000 rows"):
        read(team, ENDLESS.format("n"))


def test_the_rows_that_sqlite_sorts_before_since_are_limited_too(team, monkeypatch):
    monkeypatch.setattr(drivers, "MOST_MEGABYTES", 1)
    for _ in range(3):
        team.activity("C-1", "12/Mar/25 1:00 AM", text="x" * 500_000)
    with pytest.raises(Failure, match="over 1 MB"):
        read(team, "SELECT * FROM activity WHERE created_at >= :since", NOW - DAY)


def test_one_huge_cell_is_cut_and_its_row_still_alerts(team):
    team.activity("C-1", text="Help me " * 300_000)
    team.activity("C-2")
    assert len(read(team, "SELECT description FROM activity").rows[0][0]) == 1_000_000
    assert (team.run().outcome, team.alerted_cases()) == ("ok", ["C-1", "C-2"])


def test_a_jira_answer_that_is_too_large_is_asked_for_in_parts(team, jira, monkeypatch):
    monkeypatch.setattr(client, "MOST_MEGABYTES_AN_ANSWER", 0.3)
    jira.page_cap = 1000
    fill(jira, 250, summary="x" * 1000, assignee=None)
    assert team.run("overdue").counts["overdue"] == 250


@pytest.mark.parametrize("limit", ["MOST_MEGABYTES_AN_ANSWER", "MOST_MEGABYTES_A_READ"])
def test_jiras_answers_are_refused_past_their_limits(team, jira, monkeypatch, limit):
    monkeypatch.setattr(client, limit, 1)
    fill(jira, 2, summary="x" * 600_000)
    run = team.run("overdue")
    assert (run.outcome, "over 1 MB" in run.detail, team.texts()) == ("failed", True, [])


@pytest.mark.parametrize(
    "wrap", [lambda v: [v], lambda v: {"value": v}, lambda v: {"type": "doc", "content": [v]}]
)
def test_a_deeply_nested_jira_field_is_one_unreadable_value(team, jira, wrap):
    keys = fill(jira, 2)
    jira.issues[0]["fields"][STORE] = reduce(lambda inner, _: wrap(inner), range(400), "2")
    run = team.run("overdue")
    assert sorted(team.listed()) == keys
    assert "(BTS-0): it is nested more than 100 levels deep" in run.warnings[0]


def test_an_answer_that_is_too_deep_to_parse_is_refused_clearly(team, jira):
    with Loopback(lambda _: Reply(200, b"[" * 100_000)) as server:
        team.set("sources.jira", url=server.url)
        assert "nested too deeply" in team.run("overdue").detail
