"""One suite for Trino, PostgreSQL, MySQL and DuckDB, in zones on both sides of UTC."""

import re
import tomllib
import tracemalloc
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from jobs.runtime.errors import Failure
from jobs.sources.sql import drivers
from jobs.sources.table import Columns
from tests.project.test_manifest import ROOT
from tests.team import DAY, HOUR, MINUTE, NOW
from tests.warehouses.steps import QUERY, fill, prove, read


@pytest.fixture(params=["America/New_York", "Asia/Seoul"])
def zone(request, team):
    team.set("sources.warehouse", timezone=request.param)
    return ZoneInfo(request.param)


@pytest.fixture(params=["zoneless", "instant"])
def store(request, warehouse, zone):
    def store(*moments):
        if request.param == "instant":
            times = [at.strftime(warehouse.instant_format) for at in moments]
        else:
            times = [f"{at.astimezone(zone):%Y-%m-%d %H:%M:%S}" for at in moments]
        fill(warehouse, getattr(warehouse, request.param), *times)

    return store


def times_in(table):
    return sorted(table.times.time(row["created_at"]) for row in table.named_rows())


def test_each_case_in_the_window_alerts_once_with_its_true_time(team, store):
    store(NOW - 3 * HOUR, NOW - HOUR)
    team.set("jobs.cases", lookback="2h")
    assert [team.run().outcome, team.run().outcome] == ["ok", "ok"]
    assert team.alerted_cases() == ["C-1"]
    assert "2025-03-12 09:00 KST" in team.texts()[0]


def test_since_selects_its_own_second_in_winter_and_in_summer(team, store):
    winter, summer = datetime(2025, 1, 15, 12, tzinfo=UTC), datetime(2025, 7, 15, 12, tzinfo=UTC)
    store(winter - 2 * HOUR, winter, summer - 2 * HOUR, summer)
    assert times_in(read(team, QUERY, winter)) == [winter, summer - 2 * HOUR, summer]
    assert times_in(read(team, QUERY, summer)) == [summer]


def test_check_proves_since(team, store):
    store(NOW - 20 * HOUR, NOW - 3 * HOUR, NOW - MINUTE)
    assert prove(team) == "jobs.cases: :since leaves out no row that it should select"


def test_check_notices_a_comparison_in_another_zone(team, warehouse, zone):
    fill(warehouse, warehouse.zoneless, f"{(NOW - HOUR).astimezone(zone):%Y-%m-%d %H:%M:%S}")
    with pytest.raises(Failure, match=r"leaves out 1 row .* set sources\.warehouse\.timezone"):
        prove(team, "SELECT * FROM activity WHERE created_at - INTERVAL '4' HOUR >= :since")


def test_the_warehouse_gets_quotes_comments_and_signs_as_they_were_written(team, warehouse):
    fill(warehouse, warehouse.zoneless, "2025-03-12 00:00:00")
    texts = ["a--b", "/* c */", ":since", "x :y", "a::b", "100% %s %% %(name)s", "? $1;", "한"]
    quoted = {f"'{text}'": text for text in texts} | {"'it''s :since'": "it's :since"}
    quoted |= warehouse.quoted
    columns = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(quoted))
    for condition, since in [("created_at >= :since", NOW - DAY), ("7 % 2 = 1", None)]:
        query = f"-- it's :then\nSELECT {columns} FROM activity WHERE {condition}; -- :other;\n"
        assert list(read(team, query, since).rows[0]) == list(quoted.values())


def test_a_digest_from_the_warehouses_own_types(team, warehouse):
    fill(warehouse, warehouse.zoneless, "2025-03-03 01:00:00")
    team.set(
        "jobs.overdue",
        created_within="1mo",
        query="SELECT case_number AS key, 'Card' AS summary, CAST(created_at AS date) AS "
        "created_at, owner AS assignee, 'Refund' AS category, 2e0 AS store FROM activity "
        "WHERE created_at >= :since",
        sla={"source": "warehouse", "query": "SELECT 'refund' AS category, 2.000 AS lead_days"},
        stores={"source": "warehouse", "query": "SELECT '2' AS store, 'Harbour' AS name;"},
    )
    assert team.run("overdue").outcome == "ok"
    assert team.listed() == ["C-0"]
    assert "Harbour" in "".join(team.texts())


def test_a_query_that_takes_too_long_is_stopped(team, warehouse):
    team.set("sources.warehouse", timeout="2s")
    with pytest.raises(Failure, match=r"raise sources\.warehouse\.timeout"):
        read(team, warehouse.slow_query)


def test_a_mistaken_query_is_not_taken_for_an_outage(team, warehouse):
    fill(warehouse, warehouse.zoneless)
    with pytest.raises(Failure, match=r"refused the query: .*connection_id.*Correct the query"):
        read(team, "SELECT connection_id FROM activity")


def test_an_error_quotes_no_customer(team, warehouse):
    fill(warehouse, warehouse.zoneless, "2025-03-12 00:00:00")
    # MySQL's casts only warn.
    sql = "uuid_to_bin(description)" if warehouse.zoneless == "datetime" else None
    with pytest.raises(Failure, match="refused the query") as raised:
        read(team, f"SELECT {sql or 'CAST(description AS int)'} FROM activity")
    assert "private" not in str(raised.value)


def test_the_advice_on_a_missing_key_runs_as_it_is_printed(team, warehouse):
    mark = "`" if warehouse.zoneless == "datetime" else '"'
    rest = f"FROM (SELECT 'T-1' AS {mark}Ticket No{mark}) t"
    with pytest.raises(Failure, match="Name it in the query: ") as raised:
        read(team, f"SELECT * {rest}", columns=Columns(("key",)))
    mended = f"SELECT {str(raised.value).rpartition(': ')[2]} {rest}"
    warehouse.run(mended)  # also in the warehouse's own client
    assert list(read(team, mended).named_rows()) == [{"key": "T-1"}]


TABLES = {
    "refund": "id, created_at, agent, agent_email, amount, customer, reason",
    "status_change": "id, changed_at, owner_email, case_number, old_status, new_status",
    "pipeline_run": "pipeline, finished_at",
    "ticket": "id, priority, resolved_at",
    "complaint": "id, created_at, region, store, message",
}


def test_the_queries_of_the_starters_and_recipes_run_as_they_are_printed(team, warehouse):
    for table, names in TABLES.items():
        columns = (
            f"{name} {warehouse.zoneless if name.endswith('_at') else kind}"
            for name in names.split(", ")
            for kind in ["int" if name == "amount" else "varchar(9)"]
        )
        warehouse.run(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(columns)})")
    texts = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    texts.append((ROOT / "bot/cli/starters/events.toml").read_text())
    jobs = [job for text in texts for job in tomllib.loads(text)["jobs"].values()]
    queries = [job["query"] for job in jobs if job.get("source") == "warehouse"]
    assert len(queries) >= 6
    for query in queries:
        assert ("key" in read(team, query, NOW).columns) == ("AS key" in query)


def test_a_huge_result_is_refused_without_being_fetched_whole(team, warehouse, monkeypatch):
    monkeypatch.setattr(drivers, "MOST_MEGABYTES", 5)
    digits = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(10))
    tables = ", ".join(f"({digits}) t{n}" for n in range(6))
    numbers = " + ".join(f"t{n}.n" for n in range(6))
    query = f"SELECT {numbers} AS n, lpad('x', 500, 'y') AS filler FROM {tables}"
    read(team, "SELECT 1")  # so that the driver's imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(Failure, match="over 5 MB"):
            read(team, query)
        assert tracemalloc.get_traced_memory()[1] < 100e6  # of 500 MB
    finally:
        tracemalloc.stop()
