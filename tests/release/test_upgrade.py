"""Today's code finishes the work that the first release left, with no repeat and no loss.

The files in fixtures/ were made by commit 7dc9331, unpacked with `git archive` and run against its
own Slack double, on a shifted clock. The two SQL files are SQLite's dumps of its state and its
warehouse, and history.jsonl is every message that the double then held. Never edit or remake them.

In Seoul's time, on 2025-03-12, with each case named for its fate:

- The day before, a whole digest went out.
- 10:00: ESCALATED, TAKEN, ASSIGNED and TRADE-1 alerted.
- 10:10, through `serve`: Bob pressed "I'm on it" on TAKEN, Cy went away for three days with Bob as
  cover, an admin paused the trade job for a day, and the lead asked for a breakdown by store.
- 11:00: BATCHED-1 to BATCHED-4 alerted in one thread. TRADE-2 was left for after the pause.
- 12:01: SENT alerted, and ESCALATED and ASSIGNED were escalated.
- 12:15: Slack took the digest's summary and Ann's first message, and refused the rest. A breakdown
  by category was queued behind them.
- 12:20: the connection broke after LANDED was posted and before LOST was, which left both
  uncertain. Slack refused QUEUED, which is Cy's.
"""

import json
import os
import re
import shutil
import sqlite3
import time
import tomllib
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from tests.doubles.slack import RELEASED_SCOPES, mentioned, text_of
from tests.doubles.waiting import wait_for
from tests.serve.serving import PATIENCE, Served
from tests.team import ADMIN, ANN, BOB, CASES, CY, DAY, HOUR, LEAD, MINUTE, NOW, OVERDUE

FIXTURES = Path(__file__).with_name("fixtures")
UPGRADED_AT = NOW + timedelta(hours=2, minutes=30)
TRADE = "C3"
BATCHED = [f"BATCHED-{n}" for n in range(1, 5)]
UNTAKEN = [*BATCHED, "LANDED", "LOST", "QUEUED", "SENT"]
TICKETS = sorted(f"BTS-{n}" for n in (1, 2, 3, *range(14, 27)))
CASE = re.compile(r"\b(?:ESCALATED|TAKEN|ASSIGNED|SENT|LANDED|LOST|QUEUED|(?:BATCHED|TRADE)-\d)\b")


@pytest.fixture
def clock():
    with time_machine.travel(UPGRADED_AT) as traveller:
        yield traveller


@pytest.fixture(autouse=True)
def released(team, slack, clock):
    """The team as the release left it, with an app that has only the released scopes."""
    team.data = tomllib.loads((FIXTURES / "duebell.toml").read_text())
    team.set("slack", api_url=slack.url)
    shutil.copy(FIXTURES / "people.csv", team.folder)
    load("warehouse.sql", team.folder / "warehouse.db")
    load("state.sql", team.state)
    slack.scopes = set(RELEASED_SCOPES)
    slack.add_channel(TRADE, "trade", members=[ANN, BOB, CY, LEAD])
    for line in (FIXTURES / "history.jsonl").read_text(encoding="utf-8").splitlines():
        slack.plant(**json.loads(line))


@pytest.fixture(params=["from the state", "from history alone"])
def has_state(request, team, released):
    if request.param == "from history alone":
        team.wipe_state()
    return team.state.exists()


@pytest.fixture
def run(team, clock):
    def run_at(job, later=timedelta()):
        clock.move_to(max((UPGRADED_AT + later).timestamp(), time.time()))
        return team.run(job, None).outcome

    return run_at


def load(dump, path):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.executescript((FIXTURES / dump).read_text(encoding="utf-8"))


def cases_in(message):
    return sorted(set(CASE.findall(text_of(message))))


def new_posts(slack):
    """(case, who was pinged) for each post since the upgrade that names a case."""
    return sorted((case, sorted(mentioned(m))) for m in slack.posted for case in cases_in(m))


def escalated(slack):
    return sorted(case for who, post in slack.pings() if who == LEAD for case in cases_in(post))


def alert_on(slack, case):
    return next(message for message in slack.messages(CASES) if cases_in(message) == [case])


def todays(slack, kind):
    """The overdue job's messages of one kind, since its last run under the release began."""
    return [
        message
        for message in slack.messages(OVERDUE)
        if float(message["ts"]) > (NOW + 2 * HOUR).timestamp()
        and message["metadata"]["event_payload"]["marker"].startswith(f"duebell1:{kind}:")
    ]


def tickets_in(messages):
    return sorted(key for m in messages for key in set(re.findall(r"BTS-\d+", text_of(m))))


def test_the_alerts_that_slack_lacks_go_out_once_and_no_other(team, slack, run, has_state):
    for later in (0, 5):
        assert run("cases", later * MINUTE) == "ok"
        # Only the state knows that Cy is away.
        assert new_posts(slack) == [("LOST", [ANN]), ("QUEUED", [BOB if has_state else CY])]
        assert len(slack.posted) == 2
    assert (team.status()["queued"], team.status()["uncertain"]) == (0, [])


def test_new_posts_are_marked_like_the_released_ones(slack, run):
    def marking(message):
        metadata = message["metadata"]
        return metadata["event_type"], metadata["event_payload"]["marker"].split(":")[0]

    released = set(map(marking, slack.messages()))
    assert run("cases") == "ok"
    assert set(map(marking, slack.posted)) == released == {("duebell_message", "duebell1")}


def test_only_alerts_that_were_neither_taken_nor_escalated_escalate(slack, run, has_state):
    for hours, expected in [(0, []), (1, BATCHED), (3, UNTAKEN), (6, UNTAKEN)]:
        assert run("cases", hours * HOUR) == "ok"
        assert escalated(slack) == expected

    for reply in (post for who, post in slack.pings() if who == LEAD):
        alert = alert_on(slack, *cases_in(reply))
        assert reply["thread_ts"] == alert.get("thread_ts", alert["ts"])
    assert len(slack.posted) == len(["LOST", "QUEUED", *UNTAKEN])
    assert BOB in mentioned(alert_on(slack, "TAKEN"))


def test_a_disk_that_is_wiped_after_the_upgrade_repeats_nothing(team, slack, run):
    for job in ("cases", "overdue"):
        assert run(job, HOUR) == "ok"
    posted = len(slack.posted)
    team.wipe_state()
    for job in ("cases", "overdue"):
        assert run(job, HOUR + 10 * MINUTE) == "ok"
    assert len(slack.posted) == posted > 0


def test_the_half_sent_digest_is_finished(slack, run, has_state):
    assert 0 < len(tickets_in(todays(slack, "d"))) < len(TICKETS)
    for later in (0, 5):
        assert run("overdue", later * MINUTE) == "ok"
        assert tickets_in(todays(slack, "d")) == TICKETS

    assert sorted(who for who, _ in slack.pings()) == [BOB, BOB if has_state else CY]
    assert sum(not tickets_in([message]) for message in todays(slack, "d")) == 1, "one summary"


def test_the_breakdown_that_waited_goes_out_and_the_one_that_was_sent_does_not(slack, run):
    for later in (0, 5):
        assert run("overdue", later * MINUTE) == "ok"
    summary, listing = todays(slack, "b")
    assert "by category" in text_of(summary)
    assert (listing["thread_ts"], tickets_in([listing])) == (summary["ts"], TICKETS)


def test_the_pause_holds_and_its_alerts_catch_up(team, slack, run):
    assert team.status("trade")["paused_until"].startswith("2025-03-13T01:10")
    assert (run("trade"), slack.posted) == ("skipped", [])
    assert run("trade", DAY) == "ok"
    assert new_posts(slack) == [("TRADE-2", [BOB])]


def test_a_paused_job_whose_state_is_lost_repeats_nothing(team, slack, run):
    team.wipe_state()
    assert run("trade") == "ok"
    assert new_posts(slack) == [("TRADE-2", [BOB])]


def test_the_absence_holds_until_its_end(team, slack, run):
    for later, pinged in [(DAY, BOB), (5 * DAY, CY)]:
        team.insert("activity", [activity_for_cy(f"TRADE-{later.days + 2}", UPGRADED_AT + later)])
        assert run("trade", later + MINUTE) == "ok"
        assert (f"TRADE-{later.days + 2}", [pinged]) in new_posts(slack)


def activity_for_cy(case, at):
    return (f"A-{case}", case, "Email - Inbound", at, "Open", "Cy", "", "")


def test_every_released_row_that_is_still_read_survives_the_migration(team):
    def rows(table, columns):
        return sorted(team.query_state(f"SELECT {columns} FROM {table}"), key=repr)

    listed = """SELECT m.name, group_concat('"' || c.name || '"')
        FROM sqlite_master m, pragma_table_info(m.name) c
        WHERE m.type = 'table' AND m.name NOT IN ('_sqlite_migrations', 'takes', 'absences')
        AND m.name || '.' || c.name NOT IN
            ('alerts.answered', 'jobs.channel_setting', 'jobs.channel', 'jobs.looked_in',
             'jobs.emptied_at')
        GROUP BY m.name"""
    tables = team.query_state(listed)
    tables = [(table, "key, assignee, verdict" if table == "tickets" else c) for table, c in tables]
    before = {table: rows(table, columns) for table, columns in tables}
    facts = "key, summary, url, created_on, status, category, store, region"
    tickets = rows("tickets", f"{facts}, lead_days, due_on, days_late")
    takes, absences = rows("takes", "key, user, at"), rows("absences", "user, cover, until")
    assert all([takes, absences, *(before[table] for table in ("outbox", "alerts", "tickets"))])

    assert team.cli("status").exit_code == 0

    assert len(team.query_state("SELECT * FROM _sqlite_migrations")) > 1
    assert {table: rows(table, columns) for table, columns in tables} == before
    assert rows("alerts WHERE holder IS NOT NULL", "key, holder, since") == takes
    paths = [*facts.split(", "), *(f"timings[0].{e}" for e in ("lead_days", "due_on", "days_late"))]
    assert rows("tickets", ", ".join(f"json_extract(body, '$.{e}')" for e in paths)) == tickets
    assert rows("leaves", "user, cover, until") == absences
    assert team.query_state("PRAGMA integrity_check") == [("ok",)]


def test_why_tells_of_a_released_alert_and_its_escalation_before_any_run(team):
    assert "Escalated." in team.cli("why", "ESCALATED").output
    assert "Nobody is on it yet." in team.cli("why", "SENT").output


def test_status_tells_what_the_release_left_unfinished(team):
    cases, overdue = team.status("cases"), team.status("overdue")
    assert (cases["outcome"], overdue["outcome"]) == ("failed", "failed")
    assert sorted(cases["uncertain"]) == ["833f29cab4023f56", "bc16b83f4cca14ef"]
    assert (overdue["queued"], overdue["backlog"]["overdue"]) == (5, len(TICKETS))


@pytest.mark.processes
def test_a_released_button_still_works(team, slack, run, has_state):
    clicked = ["BATCHED-2", "SENT"]  # one in a thread, and one not
    with serving(team):
        for case in clicked:
            slack.click(alert_on(slack, case), "take", LEAD if case == "SENT" else ADMIN)
        wait_for(lambda: LEAD in mentioned(alert_on(slack, "SENT")), PATIENCE)
        wait_for(lambda: ADMIN in mentioned(alert_on(slack, "BATCHED-2")), PATIENCE)

    for hours in (0.1, 3):
        if not has_state:
            team.wipe_state()
        assert run("cases", hours * HOUR) == "ok"
    assert escalated(slack) == [case for case in UNTAKEN if case not in clicked]
    assert [case for case, who in new_posts(slack) if who != [LEAD]] == ["LOST", "QUEUED"]


def serving(team):
    """`duebell serve`, on the same shifted clock as this process."""
    shift = f"import time_machine\ntime_machine.travel({time.time()}).start()\n"
    team.write("sitecustomize.py", shift)
    paths = [str(team.folder), *filter(None, [os.environ.get("PYTHONPATH")])]
    return Served(team, PYTHONPATH=os.pathsep.join(paths))
