"""Each recipe in docs/recipes.md, run as it is written. Only the sources' addresses are changed,
and DuckDB stands in for the warehouse.
"""

import re
import tomllib
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from tests.doubles.jira import Jira
from tests.doubles.slack import pinged
from tests.project import week
from tests.team import ANN, HOUR, MINUTE, NOW

DOCS = Path(__file__).parents[2] / "docs"
TEXT = (DOCS / "recipes.md").read_text()
RECIPES = dict(re.findall(r"(?s)\n## (.+?)\n.*?```toml\n(.*?)```", TEXT))
GROUP, LEAD = "S0123456789", "U0123456789"
AN_HOUR_AGO = f"TIMESTAMP '{NOW - HOUR:%F %T}'"


@pytest.fixture
def follow(team, slack):
    for name in ("support", "billing", "data", "seoul", "busan"):
        slack.add_channel(f"C{name.upper()}", name, members=[ANN])

    def follow(recipe, **tables):
        team.data = tomllib.loads(RECIPES[recipe]) | {"slack": team.data["slack"]}
        team.set()
        if tables:
            team.set("sources.warehouse", url="duckdb:///warehouse.duckdb")
            fill(team, **tables)

    return follow


def fill(team, **tables):
    with duckdb.connect(team.folder / "warehouse.duckdb") as warehouse:
        for name, rows in tables.items():
            warehouse.execute(f"CREATE OR REPLACE TABLE {name} AS FROM {rows}")


def run(team, job, at=NOW):
    result = team.run(job, at)
    assert (result.outcome, result.warnings) == ("ok", []), result


def test_every_recipe_has_a_test():
    names = {"test_" + re.sub(r"\W", "_", recipe.lower()) for recipe in RECIPES}
    assert len(names) == 6
    assert names <= globals().keys()


def test_an_unowned_p1(follow, team, slack):
    follow("An unowned P1")
    with Jira() as jira:
        team.set("sources.jira", url=jira.url)
        team.secrets["JIRA_TOKEN"] = jira.token
        jira.add(NOW - MINUTE, None, summary="Tills are down", priority="P1")
        run(team, "p1")
        run(team, "p1", NOW + 20 * MINUTE)
        jira.issues.clear()
        run(team, "p1", NOW + HOUR)
        run(team, "p1", NOW + HOUR + 5 * MINUTE)
    alert, escalation = team.texts("CSUPPORT")
    assert re.fullmatch(r"(?s)✅ .*BTS-1.*: Tills are down.*Resolved.*", alert)
    assert team.slack.pings()[0][0] == GROUP
    assert escalation.startswith(f"<@{LEAD}> Nobody has taken")


def test_a_reopened_case(follow, team, slack):
    changes = f"""(VALUES (1, 'Closed', 'Open'), (2, 'Open', 'Closed'), (3, 'Closed', 'Open'))
        a(id, old_status, new_status),
        (VALUES ({AN_HOUR_AGO}, 'ann@example.com', 'C-7'))
        b(changed_at, owner_email, case_number)"""
    follow("A reopened case", status_change=changes)
    run(team, "reopened")
    start = f"<@{ANN}>\n🔔 Open\n*<https://crm.example.com/cases/C-7|Case C-7 was reopened>*"
    assert [text.startswith(start) for text in team.texts("CSUPPORT")] == [True, True]


def test_a_large_refund(follow, team, slack):
    refunds = f"""(VALUES (1, 500.00), (2, 750.50)) a(id, amount),
        (VALUES ({AN_HOUR_AGO}, 'ann@example.com', 'Kim', 'Damaged'))
        b(created_at, agent_email, customer, reason)"""
    follow("A large refund", refund=refunds)
    run(team, "refunds")
    (alert,) = team.texts("CBILLING")
    assert (
        f"<@{ANN}>\n🔔 Open\n*<https://shop.example.com/refunds/2|Refund of 750.50 for Kim>*"
        in alert
    )
    assert "*Reason*\nDamaged" in alert


def test_a_stale_pipeline(follow, team, slack):
    now = datetime.now(UTC)
    stale = now - 4 * HOUR
    loads = "(VALUES ('orders', '{}'::TIMESTAMPTZ), ('cases', now())) a(pipeline, finished_at)"
    follow("A stale pipeline", pipeline_run=loads.format(stale))
    run(team, "pipelines", None)
    fill(team, pipeline_run=loads.format(now))
    run(team, "pipelines", None)
    run(team, "pipelines", datetime.now(UTC) + 5 * MINUTE)
    (alert,) = team.texts("CDATA")
    assert f"orders has not loaded since <!date^{int(stale.timestamp())}^" in alert
    assert "*Resolved*" in alert


def test_a_desk_in_two_regions(follow, team, slack):
    assert RECIPES["A desk in two regions"].count("\n") < 40
    follow("A desk in two regions")
    team.write("sla.csv", re.search(r"(?s)```csv\n(.*?)```", TEXT)[1])
    week.set_up(team)
    heard = {}
    for now in week.moments():
        week.show_tickets(team, now)
        before = len(slack.posted)
        assert team.run("breaches", now).outcome == "ok"
        if pings := Counter(who for each in slack.posted[before:] for who in pinged(each)):
            heard[now] = pings
    assert heard == week.expected_pings()
    assert team.run("overdue", week.NEXT_DIGEST).outcome == "ok"
    for timer, (met, judged) in week.expected_report().items():
        assert f"*{timer}: {100 * met // judged}% met ({met} of {judged})" in team.texts()[-1]


def test_regional_channels(follow, team, slack):
    complaints = f"""(VALUES (1, 'Seoul', 'Mapo'), (2, 'Busan', 'Harbour'), (3, 'Jeju', 'Aewol'))
        a(id, region, store), (VALUES ({AN_HOUR_AGO}, 'Too slow')) b(created_at, message)"""
    follow("Regional channels", complaint=complaints)
    run(team, "complaints")
    stores = [
        re.findall(r"about (\w+)", str(team.texts(c))) for c in ("CSEOUL", "CBUSAN", "CSUPPORT")
    ]
    assert stores == [["Mapo"], ["Harbour"], ["Aewol"]]
