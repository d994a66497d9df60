import os

import psycopg
import pytest

from tests.doubles.servers import POSTGRES_PASSWORD, POSTGRES_USER, postgres_server
from tests.team import HOUR, NOW

pytestmark = pytest.mark.postgres


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with postgres_server(os.environ["POSTGRES_HOME"], tmp_path_factory.mktemp("postgres")) as port:
        yield port


@pytest.fixture
def database(team, port):
    url = f"postgresql://{POSTGRES_USER}@127.0.0.1:{port}/postgres"
    team.set("sources.warehouse", url=url, password_env="WAREHOUSE_PASSWORD")
    team.secrets["WAREHOUSE_PASSWORD"] = POSTGRES_PASSWORD
    with psycopg.connect(url, password=POSTGRES_PASSWORD, autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS activity")
        yield connection


def create(database, kind, created_at):
    database.execute(f"""CREATE TABLE activity AS SELECT 1 AS activity_id, 'C-1' AS case_number,
        'Email - Inbound' AS activity_type, '{created_at}'::{kind} AS created_at,
        'Open' AS case_status, 'Ann' AS owner, 'private words' AS description""")


@pytest.mark.parametrize(
    ("kind", "created_at"), [("timestamp", "2025-03-11 20:00"), ("timestamptz", NOW - HOUR)]
)
def test_it_alerts_once_in_the_sources_zone(team, database, kind, created_at):
    create(database, kind, created_at)
    team.set("sources.warehouse", timezone="America/New_York")
    query = f"SELECT * FROM activity WHERE created_at >= :since::{kind} AND owner::text LIKE 'A%'"
    team.set("jobs.cases", lookback="2h", query=query)
    assert [team.run().outcome, team.run().outcome] == ["ok", "ok"]
    (alert,) = team.texts()
    assert "2025-03-12 09:00 KST" in alert


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT pg_sleep(60)", "raise sources.warehouse.timeout"),
        ("DELETE FROM activity RETURNING *", "read-only transaction"),
        ("SELECT description::int FROM activity", "invalid input syntax"),
    ],
)
def test_a_bad_query_is_explained_without_customer_text(team, database, query, cause):
    create(database, "timestamptz", NOW)
    team.set("sources.warehouse", timeout="1s")
    team.set("jobs.cases", query=query)
    detail = team.run().detail
    assert cause in detail
    assert "private" not in detail


def test_a_wrong_password(team, database):
    team.secrets["WAREHOUSE_PASSWORD"] = "not-the-password"
    detail = team.run().detail
    assert "password authentication failed" in detail
    assert "not-the-password" not in detail


def test_check_names_a_denied_column(team, database, port):
    create(database, "timestamptz", NOW)
    database.execute(f"CREATE ROLE restricted LOGIN PASSWORD '{POSTGRES_PASSWORD}'")
    database.execute("GRANT SELECT (owner) ON activity TO restricted")
    team.set("sources.warehouse", url=f"postgresql://restricted@127.0.0.1:{port}/postgres")
    team.set("jobs.cases", query="SELECT owner, description FROM public.activity")
    assert "table activity (the denied column: description)" in team.cli("check", "cases").stdout
