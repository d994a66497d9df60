import sqlite3
import threading
from datetime import timedelta
from importlib.util import find_spec
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from jobs.runtime.errors import Failure, SettingsError, redact
from jobs.sources.sql.settings import SqlSource
from jobs.sources.sql.statement import Statement
from jobs.sources.sql.warehouses import WAREHOUSES
from tests.team import DAY, HOUR, NOW
from tests.warehouses.steps import QUERY, prove, read


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("trino", r"'C:\', ':since', " '"a:since", `a--b`'),
        ("trino", "/*+ it's :since */ 5 % 2 -- it's :since;\n"),
        ("postgresql", r"$$a--b's :since$$, $x$ $$ :since $x$, E'it\'s :since', a[1:since]"),
        ("postgresql", "/* a /* b */ it's :since */ a$b$ , c::since"),
        ("duckdb", "{'a':since}, a[:2]"),
        ("mysql", r"'it\'s :since', 5--2, `a--b :since` # it's :since" "\n"),
        ("databricks", r"raw:since, r'\', 'it\'s :since', `a--b`"),
        ("snowflake", 'v[0]:since, "v":since, $$ :since $$ // it\'s :since\n'),
        ("bigquery", "'''it's :since''', `a-b--c` # it's\n"),
        ("clickhousedb", r"'it\'s :since', {a:UInt8}"),
        ("mssql", "[it's :since], N'C:\\'"),
        ("sqlite", r"[a--b :since], '\:x \\:y'"),
    ],
)
def test_only_since_and_the_last_semicolon_are_touched(dialect, text):
    query = f"SELECT {text} FROM t WHERE at>=:since::date; -- done;"
    statement = Statement.parse(query, WAREHOUSES[dialect].syntax)
    assert statement == Statement((f"SELECT {text} FROM t WHERE at>=", "::date -- done;"))
    assert str(statement.clause("?")) == f"SELECT {text} FROM t WHERE at>=?::date -- done;"


@pytest.mark.parametrize(("name", "since"), [("start", NOW), ("since", None)])
def test_a_parameter_without_a_value_is_named(team, name, since):
    with pytest.raises(SettingsError, match=f"uses :{name}, which has no value"):
        read(team, f"SELECT * FROM activity WHERE created_at >= :{name}", since)


@pytest.mark.parametrize(
    ("spell", "time_format"),
    [
        (lambda at: at.isoformat(), None),
        (lambda at: at.astimezone(ZoneInfo("Pacific/Pago_Pago")).isoformat(), None),
        (lambda at: f"{at:%d/%b/%y %I:%M %p}", None),
        (lambda at: f"{at:%b %d, %Y %H:%M}", None),
        (lambda at: f"{at:%Y %b %d %H:%M}", None),
        (lambda at: f"{at:%Y/%m/%d %H:%M}", None),
        (lambda at: f"{at:%m/%d/%Y %H:%M}", "%m/%d/%Y %H:%M"),
        (lambda at: int(at.timestamp()), "%s"),
        (lambda at: str(int(at.timestamp() * 1000)), "%s"),
    ],
)
def test_sqlite_times_in_any_spelling_are_selected_by_since(team, spell, time_format):
    team.activity("C-1", spell(NOW - HOUR))
    team.activity("C-2", spell(NOW - 14 * DAY))
    team.activity("C-3", NOW - HOUR)
    if time_format:
        team.set("sources.warehouse", time_format=time_format)
    table = read(team, QUERY, NOW - DAY)
    times = sorted(
        (row["case_number"], table.times.time(row["created_at"])) for row in table.named_rows()
    )
    assert [each for each in times if each[1] >= NOW - DAY] == [
        ("C-1", NOW - HOUR),
        ("C-3", NOW - HOUR),
    ]
    assert prove(team) == "jobs.cases: :since leaves out no row that it should select"


def test_sqlite_numbers_that_the_query_converts_are_selected_too(team):
    team.activity("C-1", int((NOW - HOUR).timestamp()))
    team.activity("C-2", int((NOW - 9 * DAY).timestamp()))
    query = """SELECT case_number, datetime(created_at, 'unixepoch') AS "Created At"
        FROM activity WHERE activity.created_at >= :since -- recent"""
    assert read(team, query, NOW - DAY).rows == [("C-1", "2025-03-12 00:00:00")]


@pytest.mark.parametrize(
    ("created_at", "condition", "cause"),
    [
        (1741000000, "created_at", 'is a number). Set sources.warehouse.time_format, such as "%s"'),
        (2460740.5, "created_at", "is a number"),
        ("03/04/2025 10:00", "created_at", "is ambiguous"),
        ("03/Mar/25 10:00 AM", "datetime(created_at)", "datetime() reads only ISO text"),
        (1741000000, "date(created_at)", "date() reads only ISO text"),
    ],
)
def test_sqlite_times_that_cannot_be_read_never_give_an_empty_digest(
    team, created_at, condition, cause
):
    team.tickets(2, at=created_at)
    query = f"SELECT * FROM tickets WHERE {condition} >= :since"
    team.set("jobs.overdue", query=query, created_within="1mo")
    run = team.run("overdue")
    assert (run.outcome, team.texts()) == ("failed", [])
    assert cause in run.detail


@pytest.mark.parametrize("column", ["changed_at", "resolved_at"])
def test_sqlite_histories_and_past_tickets_lose_no_row_either(team, column):
    team.script(f"CREATE TABLE log AS SELECT '2020-01-01' AS created_at, '12/Mar/25' AS {column}")
    assert len(read(team, f"SELECT * FROM log WHERE {column} >= :since", NOW - DAY).rows) == 1


@pytest.mark.parametrize("spelling", ["%d/%b/%y %I:%M %p", "%Y-%m-%dT%H:%M:%S%z"])
def test_sqlites_datetime_never_silently_drops_one_row_among_many(team, spelling):
    query = "SELECT * FROM activity WHERE datetime(created_at) >= datetime(:since)"
    team.activity("C-1", NOW - HOUR)
    team.activity("C-2", (NOW - 30 * DAY).strftime(spelling))
    assert len(read(team, query, NOW - DAY).rows) == 1
    team.activity("C-3", (NOW - HOUR).strftime(spelling))
    with pytest.raises(Failure, match=r"datetime\(\) reads only ISO text"):
        read(team, query, NOW - DAY)


def test_a_quiet_sqlite_source_is_just_empty(team):
    team.activity("C-1", NOW - 30 * DAY)
    team.activity("C-2", "nonsense")
    query = "SELECT * FROM activity WHERE datetime(created_at) >= datetime(:since)"
    assert read(team, query, NOW).rows == []
    assert prove(team, query) is None


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ann:hunter2@h/db",
        "postgresql://ann:hun/ter?2#@h/db",
        "postgresql://h/db?password=hunter2",
        "trino://h/c?access_token=hunter2",
        "mssql+pyodbc:///?odbc_connect=DRIVER%3DSQL%3BUID%3Dann%3BPWD%3Dhunter2",
        "mssql://h/db;Password=hunter2",
        "snowflake://ann@h/db?private_key_file=k.p8&private_key_file_pwd=hunter2",
        "bigquery://project?credentials_base64=hunter2",
        "duckdb:///md:support?motherduck_token=hunter2",
        "awsathena+rest://h/db?aws_secret_access_key=hunter2",
        "sqlite+pysqlcipher://:hunter2@/warehouse.db",
    ],
)
def test_a_secret_that_belongs_in_the_environment_is_refused(team, url):
    team.set("sources.warehouse", url=url)
    with pytest.raises(SettingsError, match=r"warehouse\.url: holds a secret") as raised:
        team.settings()
    assert "hun" not in str(raised.value).partition("duebell.toml")[2]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann@h:5432/passwords?passfile=.pgpass&sslkey=a.key",
        "snowflake://ann@h/db?private_key_file=k.p8&authenticator=snowflake_jwt",
        "bigquery://project?credentials_path=key.json",
        "trino://secret@[::1]:8080/token/secret",
        "oracle+oracledb://ann@h/db",
    ],
)
def test_any_url_without_a_secret_is_taken(url):
    assert SqlSource(kind="sql", url=url).url == url


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("postgresql://h/db?sslmode=require&sslpassword=Xk3-phrase", "Xk3-phrase"),
        ('trino://h/c?extra_credential=[["user","Xk3-extra"]]', "Xk3-extra"),
        ("trino://h/c?http_headers=%7B%22Authorization%22%3A%22Bearer+Xk3-jwt%22%7D", "Xk3-jwt"),
    ],
)
def test_a_secret_that_only_the_url_can_hold_is_kept_out_of_logs(url, secret):
    assert SqlSource(kind="sql", url=url).url == url
    assert redact(f"user Bearer require {secret}") == "user Bearer require [secret]"


@pytest.mark.parametrize(
    ("scheme", "module", "advice"),
    [
        ("snowflake", "snowflake", 'pip install "snowflake-sqlalchemy"'),
        ("bigquery", "sqlalchemy_bigquery", 'pip install "sqlalchemy-bigquery"'),
        ("redshift", "sqlalchemy_redshift", 'pip install "sqlalchemy-redshift" "psycopg2-binary"'),
        ("clickhousedb", "clickhouse_connect", 'pip install "clickhouse-connect"'),
        ("clickhouse", "clickhouse_sqlalchemy", 'Did you mean "clickhousedb"?'),
        ("mssql", "pymssql", 'pip install "pymssql"'),
        ("mysql+mysqldb", "MySQLdb", "provides MySQLdb, or write mysql:// for pymysql"),
        ("oracle+oracledb", "oracledb", "Install the package that provides oracledb"),
    ],
)
def test_a_missing_driver_is_named(team, scheme, module, advice):
    if find_spec(module):
        pytest.skip("the driver is installed")
    team.set("sources.warehouse", url=f"{scheme}://duebell@127.0.0.1/support")
    with pytest.raises(SettingsError) as raised:
        read(team, "SELECT 1")
    assert advice in str(raised.value)


class Unlisted(SQLiteDialect_pysqlite):
    """A dialect that Duebell has no particulars for, whose driver drops a time's offset."""

    supports_statement_cache = True
    released = threading.Event()

    def connect(self, *arguments, **options):
        connection = sqlite3.connect(*arguments, **options)
        connection.create_function("hang", 0, self.released.wait)
        return connection

    def do_execute(self, cursor, statement, parameters, context=None):
        cursor.execute(statement, [f"{at:%Y-%m-%d %H:%M:%S}" for at in parameters])


@pytest.fixture
def unlisted(team):
    registry.register("unlisted", __name__, "Unlisted")
    team.set("sources.warehouse", url=f"unlisted:///{team.folder}/warehouse.db")


def test_another_dialect_gets_since_in_the_sources_zone(team, unlisted):
    team.set("sources.warehouse", timezone="America/New_York")
    team.activity("C-1", "2025-03-11 20:00:01")
    team.activity("C-2", "2025-03-11 19:59:59")
    assert [row[1] for row in read(team, QUERY, NOW - HOUR).rows] == ["C-1"]


def test_another_dialect_has_a_time_limit_too(team, unlisted, monkeypatch):
    monkeypatch.setattr("jobs.sources.sql.query.GRACE_SECONDS", 0)
    team.set("sources.warehouse", timeout="0.05s")
    with pytest.raises(Failure, match=r"did not answer in time.*sources\.warehouse\.timeout"):
        read(team, "SELECT hang()")
    Unlisted.released.set()


def test_check_notices_a_query_that_leaves_out_recent_rows(team, unlisted):
    team.activity("C-1", NOW - HOUR + timedelta(seconds=0.5))
    assert prove(team, "SELECT * FROM activity") is None
    shifted = "SELECT * FROM activity WHERE created_at >= datetime(:since, '{} hours')"
    with pytest.raises(Failure, match=r"leaves out 1 row .* alerts would be lost"):
        prove(team, shifted.format("+9"))
    team.activity("C-2", NOW - 4 * HOUR)
    assert "also selects rows up to 3" in prove(team, shifted.format("-9"))


def test_a_ca_file_is_never_silently_ignored(team, unlisted):
    team.write("ca.pem", "")
    team.set("sources.warehouse", ca_file="ca.pem")
    with pytest.raises(SettingsError, match="ca_file: Duebell cannot pass it to this driver"):
        read(team, "SELECT 1")


@pytest.mark.parametrize(("dialect", "key"), [("mariadb", "`key`"), ("mssql", "[key]")])
def test_the_word_key_is_quoted_where_it_is_reserved_and_only_as_a_name(dialect, key):
    kept = "'key', t.key, @key, key_id, monkey /* key */ FROM t FORCE KEY (a)"
    statement = Statement.parse(
        f"SELECT key, a AS KEY, {kept} ORDER BY key", WAREHOUSES[dialect].syntax
    )
    assert statement.pieces == (f"SELECT {key}, a AS {key}, {kept} ORDER BY {key}",)


class ClickHouse(SQLiteDialect_pysqlite):
    """Its driver learns the columns of an empty result from a second query, as this does."""

    supports_statement_cache = True

    def connect(self, *arguments, **options):
        return sqlite3.connect(*arguments)

    def do_execute(self, cursor, statement, parameters, context=None):
        cursor.execute(f"SELECT * FROM ({statement.strip().rstrip(';').strip()}) LIMIT 0")


@pytest.mark.parametrize("end", ["", " -- none yet", "; -- none yet\n"])
def test_an_empty_clickhouse_result_has_its_columns_after_a_final_comment(team, monkeypatch, end):
    monkeypatch.setitem(registry.impls, "clickhousedb", lambda: ClickHouse)
    team.set("sources.warehouse", url=f"clickhousedb:///{team.folder}/warehouse.db")
    assert read(team, f"SELECT owner FROM activity{end}").columns == ["owner"]
