import pytest

from jobs.runtime.errors import Failure, Transient
from jobs.sources.sql.errors import Denied
from tests.doubles.loopback import Loopback
from tests.doubles.servers import PASSWORD
from tests.team import HOUR, NOW
from tests.warehouses.steps import QUERY, fill, prove, read

pytestmark = pytest.mark.mysql


def test_the_session_is_read_only(team, mysql):
    fill(mysql, "datetime", "2025-03-12 00:00:00")
    with pytest.raises(Failure, match="READ ONLY transaction"):
        read(team, "DELETE FROM activity")


def test_a_hint_reaches_the_server(team, mysql):
    query = "SELECT /*+ SET_VAR(sort_buffer_size = 65536) */ @@sort_buffer_size"
    assert read(team, query).rows[0][0] == 65536


def test_a_server_that_has_zone_tables_is_given_the_zones_name(team, mysql):
    mysql.run("INSERT INTO mysql.time_zone VALUES (1, 'N')")
    mysql.run("INSERT INTO mysql.time_zone_name VALUES ('Asia/Tokyo', 1)")
    mysql.run("INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 32400, 0, 'JST')")
    fill(mysql, "timestamp", "2025-03-12 00:00:00+00:00")
    team.set("sources.warehouse", timezone="Asia/Tokyo")
    table = read(team, QUERY.replace("*", "created_at, @@time_zone"), NOW - HOUR)
    assert [(table.times.time(at), zone) for at, zone in table.rows] == [(NOW - HOUR, "Asia/Tokyo")]


def test_a_zero_date_is_one_unreadable_row(team, mysql):
    fill(mysql, "datetime", "2025-03-12 00:00:00", "2025-03-12 00:00:00")
    mysql.run("SET sql_mode = ''")
    mysql.run("UPDATE activity SET created_at = '0000-00-00' WHERE activity_id = 1")
    team.set("jobs.cases", query="SELECT * FROM activity")
    assert (team.run().counts["unreadable"], team.alerted_cases()) == (1, ["C-0"])


def test_check_notices_times_that_are_compared_as_text(team, mysql):
    fill(mysql, "varchar(20)", "11/Mar/25 11:00 PM", "25/Jan/25 9:00 AM")
    with pytest.raises(Failure, match="created_at is text"):
        prove(team)


def test_a_wrong_password(team, mysql):
    team.secrets["WAREHOUSE_PASSWORD"] = "not-the-password"
    assert "Check the user in sources.warehouse.url" in team.run().detail


def test_a_denied_column_is_named(team, mysql, mysql_port):
    fill(mysql, "datetime")
    mysql.run(f"CREATE USER restricted IDENTIFIED BY '{PASSWORD}'")
    mysql.run("GRANT SELECT (owner) ON activity TO restricted")
    team.set("sources.warehouse", url=f"mysql+pymysql://restricted@127.0.0.1:{mysql_port}/support")
    with pytest.raises(Denied, match="for column 'description'"):
        read(team, "SELECT owner, description FROM activity")


def test_a_server_that_is_down(team):
    with Loopback(None) as server:
        server.refuse_connections()
        team.set("sources.warehouse", url=f"mysql://duebell@127.0.0.1:{server.port}/support")
        with pytest.raises(Transient, match="that the warehouse is up"):
            read(team, "SELECT 1")
