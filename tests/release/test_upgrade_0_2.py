"""Today's code carries on from what version 0.2.0 left, with no repeat and no loss.

The files in fixtures_0_2/ were made by commit d5bc5ab, run against its own doubles on a shifted
clock. The SQL files are dumps of its state and its warehouse, history.jsonl is every message in
Slack, and jira.jsonl is every issue in Jira. Never edit or remake them.

The first part of a subject's name gives its job, as in `JOBS`, and the number gives its fate. All
are Ann's and were raised at 11:35 on 2025-03-12, in Seoul's time, unless this says otherwise:

1. Open. TICKET-1 and BTS-1 were paused for two hours on an earlier day.
2. Acknowledged by Bob, or by Ann in her direct messages.
3. Snoozed until 15:40.
4. Raised at 09:30 and escalated at 11:35, when the two deadlines also pinged for their breach.
5. At its second warning since 11:50, and due at 12:45.
6. Missing from its query since 11:50, with an hour's `resolve_after`.
7. Handed over to Bob at 11:50.
8. Resolved. ROW-8 came back at 11:50, and has a second alert.
9. Paused since 11:45.

OLD-1 to OLD-4 are long overdue, and the first two are routed to North. OLD-5 is paused. At 11:40
Bob snoozed OLD-4 through Friday, and Cy went away for three days with Bob as cover. At 11:55 Slack
took both summaries of the digest and Ann's list in North, and refused the rest.
"""

import json
import re
import shutil
import time
import tomllib
from pathlib import Path

import pytest
import time_machine

from tests.doubles.jira import Jira
from tests.doubles.slack import mentioned, text_of
from tests.doubles.waiting import wait_for
from tests.release.test_upgrade import load, serving
from tests.serve.serving import NEVER, PATIENCE
from tests.sla.conftest import at
from tests.team import ADMIN, ANN, BOB, CY, LEAD, OVERDUE

FIXTURES = Path(__file__).with_name("fixtures_0_2")
NORTH = "C3"
JOBS = {
    "CASE": "cases",
    "EVENT": "events",
    "ROW": "rows",
    "DM": "direct",
    "TICKET": "breaches",
    "BTS": "jira_breaches",
    "OPS": "jira_rows",
}
SUBJECT = re.compile(rf"\b(?:{'|'.join(JOBS)}|OLD)-\d\b")
UNTAKEN = [f"{name}-1" for name in JOBS] + ["BTS-5", "CASE-7", "ROW-8", "TICKET-5", "TICKET-7"]
SNOOZED = ["CASE-3", "EVENT-3", "ROW-3", "TICKET-3"]
BREACHES = [("BTS-5", ANN), ("TICKET-5", ANN)]


@pytest.fixture
def clock():
    with time_machine.travel(at("12 12:00").timestamp()) as traveller:
        yield traveller


@pytest.fixture(autouse=True)
def released(team, slack, clock):
    """The team, its Slack and its two Jira sites as the release left them."""
    team.data = tomllib.loads((FIXTURES / "duebell.toml").read_text())
    team.set("slack", api_url=slack.url)
    shutil.copy(FIXTURES / "sla.csv", team.folder)
    load(FIXTURES / "warehouse.sql", team.folder / "warehouse.db")
    load(FIXTURES / "state.sql", team.state)
    for number in range(3, 10):
        slack.add_channel(f"C{number}", f"c{number}", members=[ANN, BOB, CY, LEAD])
    slack.direct_channel(ANN)
    for message in records("history.jsonl"):
        slack.plant(**message)
    with Jira(scoped=True) as jira, Jira(scoped=True) as ops:
        for issue in records("jira.jsonl"):
            (ops if issue["key"].startswith("OPS") else jira).issues.append(issue)
        team.set("sources.jira", url=jira.url)
        team.set("sources.ops", url=ops.url)
        team.secrets["JIRA_TOKEN"] = jira.token
        yield


@pytest.fixture(params=["from the state", "from history alone"])
def has_state(request, team, released):
    if request.param == "from history alone":
        team.wipe_state()
    return team.state.exists()


@pytest.fixture
def run(team, slack, clock):
    def run_at(when, *jobs):
        """Runs those jobs, or all that alert. Returns (subject, who was pinged) for each post."""
        clock.move_to(max(at(when).timestamp(), time.time()))
        before = len(slack.posted)
        for job in jobs or JOBS.values():
            record = team.run(job, None)
            assert record.outcome == "ok", record.detail
        return sorted(
            (" ".join(subjects_in(post)), " ".join(sorted(mentioned(post))))
            for post in slack.posted[before:]
        )

    return run_at


def records(name):
    return map(json.loads, (FIXTURES / name).read_text(encoding="utf-8").splitlines())


def subjects_in(message):
    return sorted(set(SUBJECT.findall(text_of(message))))


def alert_on(slack, subject):
    in_alert_channels = (m for m in slack.messages() if m["channel"] not in (OVERDUE, NORTH))
    return next(message for message in in_alert_channels if subjects_in(message) == [subject])


def to(member, subjects):
    return sorted((subject, member) for subject in subjects)


def test_an_upgrade_posts_and_edits_nothing(slack, run, has_state):
    assert run("12 12:00") + run("12 12:05") == []
    assert slack.edits == []


@pytest.mark.parametrize("is_wiped_again", [False, True])
def test_each_ping_that_was_still_to_come_goes_once(team, slack, run, has_state, is_wiped_again):
    for when, expected in [
        ("12 13:00", BREACHES),
        ("12 14:00", to(LEAD, UNTAKEN)),
        ("12 15:45", to(ANN, SNOOZED)),
        ("12 16:00", []),
    ]:
        assert run(when) == expected
        if is_wiped_again:
            team.wipe_state()

    for post in slack.posted:
        [subject] = subjects_in(post)
        if subject not in ("DM-1", "ROW-8"):
            assert post["thread_ts"] == alert_on(slack, subject)["ts"]
    for name in JOBS.keys() - {"DM"}:
        assert BOB in mentioned(alert_on(slack, f"{name}-2"))


def test_a_missing_row_is_resolved_an_hour_after_the_release_missed_it(slack, run, has_state):
    for when, is_resolved in [("12 12:40", False), ("12 12:55", True)]:
        assert run(when, "rows") == []
        assert ("Resolved" in text_of(alert_on(slack, "ROW-6"))) == is_resolved


def test_a_missing_row_that_returns_keeps_its_alert(team, slack, run, has_state):
    team.insert("refund", [("ROW-6", "Ann", 600)])
    assert run("12 12:10", "rows") + run("12 13:00", "rows") == []
    assert "Resolved" not in text_of(alert_on(slack, "ROW-6"))


def test_released_alerts_follow_their_source(team, slack, run, has_state):
    team.script("""
        UPDATE refund SET amount = 900 WHERE key = 'ROW-2';
        UPDATE tickets SET assignee = 'Bob' WHERE key = 'TICKET-1';
        INSERT INTO refund VALUES ('ROW-9', 'Cy', 600);
    """)
    # Only the state knows that Cy is away.
    expected = [("ROW-9", BOB if has_state else CY), ("TICKET-1", BOB)]
    assert run("12 12:10", "rows", "breaches") == expected
    edited = alert_on(slack, "ROW-2")
    assert "900" in text_of(edited) and BOB in mentioned(edited)
    assert text_of(edited).count(f"<@{BOB}>") == 1


def test_the_half_sent_routed_digest_is_finished(slack, run, has_state):
    # Only the state knows of Cy's leave and of the snooze.
    theirs = [("OLD-3", BOB)] if has_state else [("OLD-3", CY), ("OLD-4", BOB)]
    assert run("12 12:00", "overdue") == [("OLD-2", BOB), *theirs, ("TICKET-4", ANN)]
    assert run("12 12:05", "overdue") == []
    assert [subjects_in(post) for post in slack.posted if post["channel"] == NORTH] == [["OLD-2"]]


def test_the_leave_and_the_tickets_snooze_hold_until_their_end(run):
    def listed(when):
        return {(key, who) for keys, who in run(when, "overdue") for key in keys.split()}

    friday, monday = listed("14 10:00"), listed("17 10:00")
    assert ("OLD-3", BOB) in friday and ("OLD-4", BOB) not in friday
    assert {("OLD-3", CY), ("OLD-4", BOB)} <= monday
    assert "OLD-5" not in dict(friday | monday)


def test_status_tells_what_the_release_left(team):
    overdue = team.status("overdue")
    assert (overdue["outcome"], overdue["queued"]) == ("failed", 3)
    assert (overdue["backlog"]["open"], overdue["backlog"]["overdue"]) == (12, 5)
    assert [team.status(job)["open_alerts"] for job in ("cases", "breaches")] == [3, 5]


@pytest.mark.processes
def test_each_released_button_still_works(team, slack, run, has_state):
    for job in (*JOBS.values(), "overdue"):
        team.set(f"jobs.{job}", schedule=NEVER)
    clicks = [(f"{name}-1", "take", ANN if name == "DM" else ADMIN, None) for name in JOBS]
    clicks += [
        ("ROW-2", "release", BOB, None),
        ("TICKET-2", "take_over", CY, None),
        ("CASE-7", "snooze", BOB, "4h"),
    ]
    copies = {subject: json.dumps(alert_on(slack, subject)) for subject, *_ in clicks}
    with serving(team):
        for subject, action, user, option in clicks:
            slack.click(json.loads(copies[subject]), action, user, option=option)
        wait_for(
            lambda: {key for m in slack.edits for key in subjects_in(m)} >= {*copies}, PATIENCE
        )

    assert mentioned(alert_on(slack, "TICKET-2")) >= {CY}
    assert BOB not in mentioned(alert_on(slack, "TICKET-2")) | mentioned(alert_on(slack, "ROW-2"))
    if not has_state:
        team.wipe_state()
    assert run("12 13:00") == BREACHES
    assert run("12 14:30") == to(LEAD, {*UNTAKEN} - {*copies} | {"ROW-2"})


def test_a_released_escalation_counts_as_the_first_step(team, run, has_state):
    team.set("jobs.rows", escalate=[{"after": "2h", "to": LEAD}, {"after": "3h", "to": ADMIN}])
    assert run("12 12:00", "rows") == []
    assert run("12 12:35", "rows") + run("12 12:45", "rows") == [("ROW-4", ADMIN)]


def test_steps_that_come_with_the_upgrade_skip_the_alerts_that_are_past_them(team, run):
    steps = [{"after": "2h", "to": LEAD}, {"after": "140m", "to": CY}, {"late": "0m", "to": ADMIN}]
    team.set("jobs.breaches", escalate=steps)
    assert run("12 12:00", "breaches") == []
    assert run("12 13:00", "breaches") == [("TICKET-5", ADMIN), ("TICKET-5", ANN)]


def test_a_released_message_takes_the_new_look_at_its_next_edit(team, slack, run, has_state):
    team.script("UPDATE tickets SET status = 'Done' WHERE key = 'TICKET-2'")
    run("12 14:00", "breaches", "cases")
    assert text_of(alert_on(slack, "TICKET-2")) == (
        "✅ TICKET-2 Refund\n*Resolved*: closed as Done.\nBob had it."
    )
    ticket, case = (text_of(alert_on(slack, each)) for each in ("TICKET-1", "CASE-1"))
    assert ticket.startswith(f"<@{ANN}>\n🚨 Escalated. Due soon.\n*TICKET-1* Refund\n*Due*\n")
    assert case.startswith(f"<@{ANN}>\n🚨 Escalated.\nNew Case\n*Case Number*\n")
