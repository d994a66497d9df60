import subprocess
import sys

import pytest

from jobs.runtime.errors import Failure, Transient
from tests.team import HOUR, NOW
from tests.warehouses.steps import fill, prove, read

pytestmark = pytest.mark.duckdb


def writer(team, then=""):
    code = f"import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); {then}"
    command = [sys.executable, "-c", code, team.folder / "support.duckdb"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_the_file_is_read_only_and_is_let_go_after_each_read(team, duckdb):
    fill(duckdb, "timestamptz", NOW - HOUR)
    assert (team.run().outcome, team.alerted_cases()) == ("ok", ["C-0"])
    with pytest.raises(Failure, match="read-only mode"):
        read(team, "DELETE FROM activity")
    with writer(team, "held.execute('DELETE FROM activity')") as process:
        assert process.wait() == 0
    assert read(team, "FROM activity").rows == []


def test_a_file_that_another_program_holds_is_tried_again(team, duckdb):
    with writer(team, "sys.stdin.read()") as process:
        process.stdout.readline()
        with pytest.raises(Transient, match="Another program is writing to it"):
            read(team, "SELECT 1")


def test_a_missing_file_is_not_created(team):
    team.set("sources.warehouse", url="duckdb:///other.duckdb")
    assert "other.duckdb does not exist" in team.run().detail
    assert not (team.folder / "other.duckdb").exists()


def test_one_impossible_time_leaves_the_others_to_alert(team, duckdb):
    fill(duckdb, "timestamp", "2025-03-12 00:00:00", "infinity", "10000-01-01")
    assert (team.run().counts["unreadable"], team.alerted_cases()) == (2, ["C-0"])


def test_since_can_be_cast(team, duckdb):
    assert str(read(team, "SELECT :since::date", NOW).rows[0][0]) == "2025-03-12"


def test_check_notices_times_that_are_compared_as_text(team, duckdb):
    fill(duckdb, "varchar", "11/Mar/25 11:00 PM", "20/Mar/25 9:00 AM", "25/Jan/25 9:00 AM")
    with pytest.raises(Failure, match="created_at is text"):
        prove(team, "FROM activity WHERE created_at >= :since::varchar")


def test_a_missing_column_is_told_with_the_files_headings(team):
    team.write("export.csv", "Issue key,Summary\nBTS-1,Refund\n")
    team.set("sources.warehouse", url="duckdb:///:memory:")
    team.set("jobs.overdue", query="SELECT nope FROM 'export.csv'", sla=None, stores=None)
    team.set("jobs.overdue", default_lead_days=2)
    assert "export.csv (it has: Issue key, Summary)" in team.run("overdue").detail


def export_of(team, summary="Refund", encoding="utf-8", options="", **source):
    rows = f"key,summary,created_at,assignee\nBTS-1,{summary},2025-03-03 09:00,Ann\n"
    (team.folder / "export.csv").write_bytes(rows.encode(encoding))
    team.set("sources.warehouse", url="duckdb:///:memory:", **source)
    team.set("jobs.overdue", query=f"FROM read_csv('export.csv'{options})", sla=None, stores=None)
    team.set("jobs.overdue", default_lead_days=2)
    return team.cli("export", "overdue")


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Seoul"])
def test_an_export_whose_zone_is_only_assumed_is_warned_of(team, zone):
    result = export_of(team, timezone=zone)
    assert "BTS-1" in result.stdout
    assert ('set timezone = "Asia/Seoul" there too' in result.stderr) == (zone is None)


@pytest.mark.parametrize("options", ["", ", encoding = 'latin-1'"])
def test_a_windows_file_is_to_be_saved_as_utf_8(team, options):
    assert 'Save it as "CSV UTF-8"' in export_of(team, "It\u2019s late", "cp1252", options).stderr
