"""A ticket export that is read through DuckDB, as docs/sources.md describes."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.cli.main import duebell

PAGE = (Path(__file__).parents[2] / "docs/sources.md").read_text()
(FILE,) = re.findall(r"`(FROM read_csv.*?)`", PAGE)
RECIPE = f"""
timezone = "Europe/London"
calendar = {{ country = "GB" }}

[sources.export]
kind = "sql"
url = "duckdb:///:memory:"
timezone = "Europe/London"

[jobs.overdue]
kind = "overdue"
channel = "#support"
source = "export"
default_target = "3d"
query = '''
SELECT "Issue key" AS key, "Summary" AS summary, "Created" AS created_at, "Assignee" AS assignee
{FILE}
'''
"""
FORMATS = 'time_format = ["%d/%m/%Y %H:%M", "%d/%m/%Y %H:%M:%S", "%d/%m/%Y"]'
DAY_FIRST = RECIPE.replace("\n[jobs", f"{FORMATS}\n\n[jobs")
EXPORT = '''\
Summary,Issue key,Issue id,Status,Assignee,Created,Comment,Comment
"Refund, twice",BTS-1,10001,Open,Ann Lee,{},"08/Sep/26 9:00 AM;ann;Asked
the bank, ""again""",09/Sep/26 9:00 AM;ann;No answer
Café till,BTS-2,10002,Open,,{},,
New card,BTS-3,10003,Open,Bob Kim,{},,
'''
JIRA_TIMES = "07/Sep/26 3:15 PM", "01/Sep/26 9:05 AM", "11/Sep/26 12:00 PM"
DAY_FIRST_TIMES = "07/09/2026 15:15:00", "01/09/2026 09:05:00", "11/09/2026 12:00:00"
LATE = {"BTS-1": "2", "BTS-2": "6"}


def dry_run(folder, export, settings=RECIPE):
    folder.mkdir(exist_ok=True)
    (folder / "tickets.csv").write_bytes(export if isinstance(export, bytes) else export.encode())
    (folder / "duebell.toml").write_text(settings)
    command = ["run", "overdue", "--dry-run", "--at", "2026-09-14 10:00"]
    return CliRunner().invoke(
        duebell,
        ["--config", str(folder / "duebell.toml"), *command],
        env={"SLACK_BOT_TOKEN": None, "SLACK_APP_TOKEN": None, "COLUMNS": "200"},
        catch_exceptions=False,
    )


def days_late(result):
    assert result.exit_code == 0, result.output
    return dict(re.findall(r"(BTS-\d).*?(\d+) business days? late", result.stdout))


def test_jiras_export_gives_a_digest(tmp_path):
    result = dry_run(tmp_path, EXPORT.format(*JIRA_TIMES))
    assert days_late(result) == LATE
    assert "Refund, twice" in result.stdout
    assert "Café till" in result.stdout


def test_day_first_times_need_time_format(tmp_path):
    export = EXPORT.format(*DAY_FIRST_TIMES)
    refused = dry_run(tmp_path, export)
    assert refused.exit_code == 1
    assert re.search(r"BTS-1 is ambiguous.*Set sources\.export\.time_format", refused.output)
    assert days_late(dry_run(tmp_path, export, DAY_FIRST)) == LATE


def reading(source, settings=RECIPE):
    return re.sub(r"FROM read_csv.*", f"FROM {source}", settings)


@pytest.mark.parametrize(
    ("source", "times", "time_format"),
    [
        ("'tickets.csv'", JIRA_TIMES, None),
        ("tickets.csv", DAY_FIRST_TIMES, "%d/%m/%Y %H:%M:%S"),
        ("read_csv('tick*.csv')", ("09/07/26", "09/01/26", "09/11/26"), "%m/%d/%y"),
        (
            "read_csv('tickets.csv', types = {'Issue id': 'VARCHAR'})",
            ("07/09/26 15:15", "01/09/26 09:05", "11/09/26 12:00"),
            "%d/%m/%y %H:%M",
        ),
        (
            "read_csv('tickets.csv') WHERE Created > DATE '2026-01-01'",
            ("2026-09-07 15:15:00", "2026-09-01 09:05:00", "2026-09-11 12:00:00"),
            None,
        ),
    ],
)
def test_a_plain_query_reads_times_as_the_settings_say(tmp_path, source, times, time_format):
    settings = reading(source)
    if time_format:
        settings = settings.replace("[jobs", f'time_format = "{time_format}"\n[jobs')
    assert days_late(dry_run(tmp_path, EXPORT.format(*times), settings)) == LATE


@pytest.mark.parametrize(("folder", "has_namesake"), [("Ann's", True), ("May, June", False)])
def test_the_file_is_the_one_beside_the_settings(tmp_path, monkeypatch, folder, has_namesake):
    monkeypatch.chdir(tmp_path)
    if has_namesake:
        Path("tickets.csv").write_text(EXPORT.format(*[JIRA_TIMES[2]] * 3))
    assert days_late(dry_run(tmp_path / folder, EXPORT.format(*JIRA_TIMES))) == LATE
    assert Path.cwd() == tmp_path


def test_a_file_that_is_not_utf_8_is_explained(tmp_path):
    result = dry_run(tmp_path, EXPORT.format(*JIRA_TIMES).encode("cp1252"))
    assert (result.exit_code, "till" in result.output) == (1, False)
    assert 'Save it as "CSV UTF-8"' in result.output


def test_a_spreadsheets_empty_rows_are_no_tickets(tmp_path):
    result = dry_run(tmp_path, EXPORT.format(*JIRA_TIMES) + ",,,,,,,\n" * 2)
    assert (days_late(result), "unreadable" in result.output) == (LATE, False)


@pytest.mark.parametrize(
    ("export", "remedy"),
    [
        ("Open tickets,,,,,,,\n" + EXPORT, "remove any lines above the header"),
        (EXPORT + "a,b\n", "as many cells in each row"),
    ],
    ids=["title", "short row"],
)
def test_a_file_that_is_no_plain_table_is_explained(tmp_path, export, remedy):
    result = dry_run(tmp_path, export.format(*JIRA_TIMES))
    assert result.exit_code == 1
    assert "tickets.csv" in result.output
    assert remedy in result.output


def test_apostrophes_do_not_join_two_tickets(tmp_path):
    export = "Summary,Issue key,Assignee,Created\n'Tis broken,BTS-1,,{}\nthe users',BTS-2,,{}\n"
    plain = reading("'tickets.csv'")
    assert days_late(dry_run(tmp_path, export.format(*JIRA_TIMES), plain)) == LATE
