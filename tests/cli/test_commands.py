import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.project.test_manifest import MANIFEST
from tests.team import DAY, HOUR, MINUTE, NOW, OUTBOUND, PENDING, QUEUE

AT = f"--at={NOW.isoformat()}"


def test_run_logs_one_summary_line_as_text_or_json_without_customer_text(team):
    team.activity("C-1", text="private words")
    text = team.cli("run", "cases", AT)
    as_json = json.loads(team.cli("--json-logs", "run", "cases", AT).stderr)

    assert (text.exit_code, text.stdout, text.stderr.count("\n")) == (0, "", 1)
    assert "cases: run ok in " in text.stderr
    assert "alerted=1 read=1 sent=1" in text.stderr
    assert (as_json["job"], as_json["outcome"], as_json["counts"]["read"]) == ("cases", "ok", 1)


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["run", "case"], {}, 'no job "case". Did you mean "cases"?'),
        (["run", "cases", "--at", "noon"], {}, '--at "noon" is not a time'),
        (["run", "cases", "--at", "2199-01-01"], {}, "is in the future"),
        (["run", "cases"], {"SLACK_BOT_TOKEN": None}, "SLACK_BOT_TOKEN is not set"),
        (["run", "cases"], {"SLACK_BOT_TOKEN": "xoxb-a\nb"}, "stray character"),
        (["serve"], {"SLACK_APP_TOKEN": None}, "SLACK_APP_TOKEN is not set"),
        (["mark-sent", "cases"], {}, "give either IDs, --file or --all"),
        (["mark-sent", "overdue", "A1"], {}, "overdue has no message A1"),
        (["replay", "overdue", "--from=2025-01-01", "--to=2025-01-02"], {}, "for a cases job"),
        (["replay", "cases", "--from=2025-01-02", "--to=2025-01-01"], {}, "before --to"),
        (["replay", "cases", "--from=2020-01-01", "--to=2025-01-01"], {}, "over 10,000 runs"),
    ],
)
def test_a_wrong_command_exits_2(team, slack, arguments, env, message):
    result = team.cli(*arguments, **env)
    assert (result.exit_code, slack.calls) == (2, [])
    assert message in result.stderr


def test_a_bad_token_exits_1_and_is_written_nowhere(team):
    result = team.cli("run", "cases", AT, SLACK_BOT_TOKEN="xoxb-wrong-token")
    assert (result.exit_code, "invalid_auth" in result.stderr) == (1, True)
    assert "wrong-token" not in result.output
    assert b"wrong-token" not in team.state.read_bytes()


def test_at_before_the_last_run_is_skipped_and_a_bare_time_is_local(team):
    team.cli("run", "cases", "--at", "2025-03-12T10:00")
    assert team.status()["last_success"] == NOW.isoformat()
    assert team.cli("run", "cases", "--at", "2025-03-12T09:59").exit_code == 0
    assert team.status()["outcome"] == "skipped"


def test_a_dry_run_draws_what_is_new_needs_no_token_and_changes_nothing(team, slack):
    team.activity("C-1", text="Tom & <Jerry> [bold]\x1b[2J")
    first = team.cli("run", "cases", "--dry-run", AT, SLACK_BOT_TOKEN=None)
    assert (first.exit_code, slack.calls, team.state.exists()) == (0, [], False)
    assert "Tom & <Jerry> [bold][2J" in first.stdout
    assert "alerted  1" in first.stdout

    team.run()
    team.activity("C-2")
    before = team.state.read_bytes()
    second = team.cli("run", "cases", "--dry-run", AT).stdout
    assert ("C-1" in second, "C-2" in second, team.state.read_bytes()) == (False, True, before)


def test_a_dry_run_names_the_steps_that_would_follow_its_alerts(team):
    team.set("jobs.cases", escalate=[{"after": "45m", "to": "ULEAD"}])
    assert "escalates" not in team.cli("run", "cases", "--dry-run", AT).stdout
    team.activity("C-1")
    shown = " ".join(team.cli("run", "cases", "--dry-run", AT).stdout.split())
    assert "nobody takes within 45 min of its ping escalates to ULEAD." in shown


def test_status_before_any_run_creates_no_state(team):
    status = team.status()
    keys = ("outcome", "watermark", "error", "last_success", "last_failure")
    assert [status[key] for key in keys] == [None] * 5
    assert "cases has not run yet" in team.cli("status").stdout
    assert not team.state.exists()


def test_status_keeps_the_last_success_beside_a_failure_and_lists_the_unpinged(team):
    team.write("people.csv", "name\nAnn\n")
    team.activity("C-1")
    team.run()
    team.script("DROP TABLE activity")
    team.run(at=NOW + HOUR)
    shown = team.cli("status").stdout
    for part in (
        "cases is failing",
        "no such table: activity",
        "Last run: 2025-03-12 11:00 KST, outcome failed. Watermark: ",
        "It last worked 2025-03-12 10:00 KST.",
        "Watermark: 2025-03-12 09:00 KST",
        "could not ping Ann (the people file gives no slack_id or email)",
    ):
        assert part in shown


def test_why_puts_every_verdict_in_plain_words(team):
    team.activity("C-1", NOW - 3 * HOUR, type=OUTBOUND, status=PENDING)
    team.activity("C-1", NOW - 3 * HOUR + MINUTE, status=PENDING)
    team.activity("C-1", NOW - 2 * HOUR, owner=QUEUE)
    team.activity("C-1", NOW - HOUR, status="Closed")
    team.activity("C-1", NOW - 2 * HOUR, owner="Zed")
    team.run()
    shown = team.cli("why", "c-1").stdout
    for part in (
        "automatic acknowledgment",
        "the queue owned the case",
        "not on this job's team",
        "neither open nor",
        "Activity A4, first seen 2025-03-12 10:00",
    ):
        assert part in shown
    assert "newest activity there was from 2025-03-12 09:00" in team.cli("why", "C-2").stdout


def test_why_counts_the_days_that_a_ticket_skipped(team):
    (key,) = team.tickets(1, at=NOW - 12 * DAY)
    team.run("overdue")
    shown = team.cli("why", key.lower()).stdout
    assert "Created Fri 2025-02-28" in shown
    assert "Lead days: 2. Due Wed 2025-03-05. It is overdue, by 5 business days." in shown
    assert "3 weekend days and 2 holidays (2025-03-01 " in shown


@pytest.mark.parametrize(
    "content",
    [None, "A1\n\nA2\r\n", "\ufeffactivity_id\nA1\nA2", "Sent\nCase;Activity ID\nx;A1\ny;A2\n"],
)
def test_mark_sent_takes_over_ids_from_an_old_script(team, content):
    team.new_cases(3)
    ids = ["--file", team.write("sent.csv", content)] if content else ["A1", "A2"]
    assert "2 activities" in team.cli("mark-sent", "cases", *ids).stdout
    assert (team.run().counts["marked_sent"], team.alerted_cases()) == (2, ["CASE-3"])


def test_a_mark_that_is_made_again_is_kept_from_then(team):
    team.set(retention="30d")
    for marked_at in (NOW - 31 * DAY, NOW - HOUR):
        team.cli("mark-sent", "cases", "A1", "--at", marked_at)
    team.new_cases(1)
    assert (team.run().counts["marked_sent"], team.alerted_cases()) == (1, [])


def test_mark_sent_ends_a_waiting_alert_by_its_activity(team, slack):
    team.new_cases(2)
    slack.fail("chat.postMessage", "not_in_channel")
    team.run()
    assert "1 waiting message" in team.cli("mark-sent", "cases", "A1").stdout
    team.run()
    assert team.alerted_cases() == ["CASE-2"]


def test_mark_sent_all_needs_no_slack_and_leaves_only_what_comes_later(team, slack):
    team.new_cases(2)
    team.activity("HANDED", type="Note", previous=QUEUE)
    keys = team.tickets(1)
    for job in ("cases", "overdue"):
        assert team.cli("mark-sent", job, "--all", AT, SLACK_BOT_TOKEN=None).exit_code == 0
    team.activity("HANDED", NOW, type="Note", previous=QUEUE)
    later = team.new_cases(1, NOW - 5 * HOUR)

    team.run()
    team.run("overdue")
    assert (team.alerted_cases(), team.listed()) == (later, [])
    team.run("overdue", NOW + DAY)
    assert team.listed() == keys


@pytest.mark.parametrize(("lag", "missed"), [("4.5h", 6), ("30m", 3), ("0s", 0)])
def test_replay_counts_alerts_and_what_a_plain_window_would_miss(team, slack, lag, missed):
    for number in range(6):  # at 15 and at 45 minutes past the hour
        team.activity(
            f"C-{number}", NOW + (15 + 30 * number) * MINUTE, owner=["Ann", "Bob"][number < 2]
        )
    team.activity("TOO-EARLY", NOW - MINUTE)
    team.activity("TOO-LATE", NOW + DAY)

    shown = team.cli(
        "replay", "cases", "--from", NOW, "--to", NOW + DAY, "--lag", lag, "--lookback", "60m"
    ).stdout

    for part in (
        "New Case  6",
        "Ann  4",
        "Bob  2",
        "2025-03-12  6",
        "alerted  6",
        "only current statuses",
    ):
        assert part in shown
    assert f"the last 60m would have missed {missed} of 6" in shown
    assert (slack.calls, team.state.exists()) == ([], False)


def test_init_writes_files_that_load_and_never_overwrites(team):
    team.config.unlink()
    people = (team.folder / "people.csv").read_text()

    shown = team.cli("init").stdout

    assert set(team.settings().jobs) == {"cases", "overdue"}
    assert (team.folder / "people.csv").read_text() == people
    (link,) = [
        line for line in shown.splitlines() if line.startswith("https://api.slack.com/apps?")
    ]
    assert yaml.safe_load(parse_qs(urlsplit(link).query)["manifest_yaml"][0]) == MANIFEST
    team.write("duebell.toml", "mine")
    assert (team.cli("init").stdout.count("Kept"), team.config.read_text()) == (2, "mine")


@pytest.mark.processes
def test_a_terminal_gets_progress_bars(team):
    team.new_cases(3)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "bot", "run", "cases", AT]
    env = team.env | {"TERM": "xterm", "DUEBELL_CONFIG": str(team.config)}
    process, shown = subprocess.Popen(command, env=env, stderr=theirs), b""
    os.close(theirs)
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert b"Posting" in shown
    assert b"run ok" in shown


def test_version(team):
    assert team.cli("--version").stdout.startswith("duebell, version 0.")


@pytest.mark.processes
def test_a_dry_run_says_who_is_not_pinged_and_survives_an_ascii_locale(team):
    team.tickets(1, "Zoë", email="zoe@example.com")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    dry_run = team.spawn("run", "overdue", "--dry-run", "--at", NOW.isoformat(), **ascii_only)
    assert dry_run.wait(60) == 0
    assert "Not pinged: Zo? (Slack's member list has not been read yet)" in team.output


def test_mark_sent_points_out_what_no_run_has_read(team):
    activity = team.activity("C-1")
    team.run()
    assert "No run has read" not in team.cli("mark-sent", "cases", activity).stdout
    assert "No run has read C-1 yet" in team.cli("mark-sent", "cases", "C-1").stdout


def test_a_backup_into_a_folder_that_is_not_there_is_refused(team):
    team.run()
    result = team.cli("backup", f"{team.folder}/copies/")
    assert (result.exit_code, "folder exists" in result.stderr) == (1, True)
