"""A deadlines job. Tickets of category P1 have four working hours, from nine to six less lunch."""

import random
import re
import shutil
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from bot.cli.upkeep import back_up_state
from bot.delivery.recovery import marked
from bot.kinds.viewer import User, Viewer
from bot.listeners import buttons
from bot.runs.run import run_job
from bot.slack.client import Slack
from bot.slack.in_memory import InMemorySlack
from jobs.runtime.errors import SettingsError
from storage.files import open_state
from tests.doubles.jira import move, sla
from tests.doubles.slack import pinged, text_of
from tests.promise.hosts import processes
from tests.sla.conftest import WAITING, Desk, at
from tests.team import ANN, BOB, CASES, DAY, HOUR, LEAD, MINUTE, OVERDUE, run_in

POST = "chat.postMessage"


class Watch(Desk):
    def __init__(self, team):
        super().__init__(team)
        self.slack = team.slack
        team.set("jobs", cases=None)
        team.set("calendar", country=None)
        self.watch(kind="deadlines", backlog="overdue", channel=CASES)

    def watch(self, **values):
        self.team.set("jobs.breaches", **values)

    def change(self, key, **columns):
        values = ", ".join(f"{name} = '{value}'" for name, value in columns.items())
        self.team.script(f"UPDATE desk SET {values} WHERE key = '{key}'")

    def move(self, key, when, status):
        self.team.insert("history", [(key, status, at(when))])
        self.change(key, status=status)

    def run(self, when, outcome="ok"):
        """Returns the text of each message that the run posted."""
        before = len(self.slack.messages())
        self.last = self.team.run("breaches", at(when) if isinstance(when, str) else when)
        assert self.last.outcome == outcome, self.last.detail
        return self.texts[before:]

    @property
    def texts(self):
        return list(map(readable, self.slack.messages()))

    def press(self, action, when, value=""):
        with pytest.MonkeyPatch.context() as patch, open_state(self.team.state) as state:
            patch.setenv("SLACK_BOT_TOKEN", self.slack.bot_token)
            settings = self.team.settings()
            viewer = Viewer(settings, Slack(settings), state, User(ANN), CASES, at(when))
            [clicked] = marked(CASES, self.slack.messages()[:1])
            assert buttons.press(viewer, settings.job("breaches"), clicked, action, value) is None


def readable(message):
    """Without buttons or the addresses of links, and with each time as Seoul's day and time."""
    message = message | {"blocks": [b for b in message["blocks"] if b["type"] != "actions"]}
    text = re.sub(r"<!date[^|]*\|2025-03-(\S+ \S+) KST>", r"\1", text_of(message))
    return re.sub(r"<http[^|]*\|([^>]*)>", r"\1", text).removesuffix("\nGo to the alert")


@pytest.fixture
def desk(team):
    return Watch(team)


@pytest.fixture
def wiped(desk):
    """The desk on a host whose disk is wiped before every run."""
    run = desk.run
    desk.run = lambda *given: desk.team.wipe_state() or run(*given)
    return desk


@pytest.fixture(params=["desk", "wiped"])
def host(request):
    return request.getfixturevalue(request.param)


def test_a_warning_is_an_alert_and_the_breach_pings_in_its_thread(host, slack):
    host.add("T-1", "12 09:00")

    assert host.run("12 11:55") == []
    assert host.run("12 13:05") == [f"<@{ANN}>\n🟠 Due soon\n*T-1* Card refund\n*Due*\n12 14:00"]
    assert host.run("12 14:00") == []
    assert not [method for method, _ in slack.calls if method == "chat.update"]
    assert host.run("12 14:05") == [f"<@{ANN}> T-1 is 5 min late. It was due 12 14:00."]
    assert host.run("13 10:00") == []

    alert, ping = slack.messages()
    assert ping["thread_ts"] == alert["ts"]
    assert readable(alert) == f"<@{ANN}>\n🔴 Past due\n*T-1* Card refund\n*Due*\n12 14:00"


def test_of_several_stages_passed_at_once_only_the_last_is_sent(desk):
    desk.watch(warn=["30m", "50%", "75%"])
    desk.add("T-1", "12 09:00")
    desk.add("T-2", "11 14:30")

    alerts = "\n".join(desk.run("12 12:30"))
    assert sorted(re.findall(r"[🟠🔴] (.*)\n\*(T-\d)", alerts)) == [
        ("Due soon", "T-1"), ("Past due", "T-2"),
    ]  # fmt: skip
    assert desk.run("12 13:25") == []
    assert desk.run("12 13:30") == [f"<@{ANN}> T-1 has 30 min left. It is due 12 14:00."]


def test_without_warnings_only_the_breach_alerts(desk):
    desk.watch(warn=[])
    desk.add("T-1", "12 09:00")
    assert desk.run("12 13:55") == []
    assert "Past due\n*T-1*" in desk.run("12 14:05")[0]


@pytest.mark.parametrize(("action", "value"), [("take", ""), ("snooze", "4h")])
def test_a_breach_pings_although_the_warning_is_in_hand(desk, slack, action, value):
    desk.add("T-1", "12 09:00")
    desk.run("12 13:00")
    desk.press(action, "12 13:01", value)

    assert desk.run("12 14:05") == [f"<@{ANN}> T-1 is 5 min late. It was due 12 14:00."]
    assert re.search("is on it|Snoozed until", desk.texts[0])


def test_a_target_in_days_breaches_at_the_close_and_a_day_off_is_watched_too(desk):
    desk.watch(warn=[])
    desk.add("T-1", "12 10:00", "Refund")
    desk.add("T-2", "14 12:00", "Outage")

    assert desk.run("14 18:00") == []
    assert desk.run("14 18:05") == [f"<@{ANN}>\n🔴 Past due\n*T-1* Card refund\n*Due*\n14 18:00"]
    assert "Past due\n*T-2*" in desk.run("15 12:05")[0]


def test_a_ticket_that_leaves_is_resolved_and_one_that_returns_alerts_anew(wiped):
    wiped.add("T-1", "12 09:00")
    wiped.run("12 13:00")
    wiped.change("T-1", resolved_at=at("12 13:10"))

    assert wiped.run("12 13:15") == wiped.run("12 14:05") == []
    assert wiped.texts[0].endswith("*Resolved*: the ticket has left the backlog.")

    wiped.team.script("UPDATE desk SET resolved_at = NULL")
    assert "Past due\n*T-1*" in wiped.run("12 15:00")[0]
    assert wiped.run("12 15:05") == []


def test_a_due_time_that_moves_far_resolves_it_until_it_nears_again(wiped):
    wiped.set(due="promised")
    wiped.add("T-1", "12 09:00", promised=at("12 11:00"))
    wiped.run("12 10:45")
    wiped.change("T-1", promised=at("12 11:10"))
    assert wiped.run("12 10:50") == []
    assert wiped.texts[0].endswith("Card refund\n*Due*\n12 11:10")

    wiped.change("T-1", promised=at("12 18:00"))
    assert wiped.run("12 11:15") == []
    assert wiped.texts[0].endswith("*Resolved*: its due time is now 12 18:00.")
    assert "Due soon\n*T-1*" in wiped.run("12 16:00")[0]


def test_a_paused_ticket_neither_advances_nor_escalates_nor_is_resolved(desk):
    desk.watch(escalate={"after": "2h", "to": LEAD})
    desk.add("T-1", "12 09:00")
    desk.run("12 13:00")
    desk.move("T-1", "12 13:30", WAITING)

    assert desk.run("12 13:35") == desk.run("12 17:00") == []
    assert desk.texts[0].endswith(
        "Paused. Due soon.\n*T-1* Card refund\n*Working Time Left*\n30 min"
    )

    desk.move("T-1", "13 09:00", "Open")
    assert desk.run("13 09:05") == []
    assert desk.texts[0].endswith("*Due*\n13 09:30")
    assert desk.run("13 09:35") == [f"<@{ANN}> T-1 is 5 min late. It was due 13 09:30."]
    assert f"<@{LEAD}> T-1 is 1 h 40 min late. Nobody has taken it" in desk.run("13 11:10")[0]


@pytest.mark.parametrize(
    "fault",
    [
        "UPDATE desk SET category = 'Unheard of'",
        "UPDATE desk SET created_at = 'soon' WHERE key = 'T-1'",
        "INSERT INTO history VALUES ('T-1', 'Open', 'some time')",
    ],
)
def test_a_ticket_that_cannot_be_judged_or_read_keeps_its_alert(wiped, fault):
    wiped.add("T-1", "12 09:00")
    wiped.add("T-2", "12 13:00")
    before = wiped.run("12 13:00")
    wiped.team.script(fault)

    assert wiped.run("12 14:05") == []
    assert wiped.texts == before


@pytest.mark.parametrize("search", ["", " AND created_at >= :since"])
def test_a_ticket_that_ages_out_is_not_resolved_but_a_younger_one_that_leaves_is(wiped, search):
    wiped.set(created_within="2d", query=f"SELECT * FROM desk WHERE resolved_at IS NULL{search}")
    wiped.add("T-1", "11 17:00")
    wiped.add("T-2", "12 09:00")
    wiped.add("T-3", "13 17:00", "Slow")
    wiped.run("12 14:05")
    wiped.change("T-2", resolved_at=at("14 09:00"))
    wiped.run("14 09:05")
    wiped.run("14 09:10")

    resolved = {re.search(r"T-\d", text)[0]: "Resolved" in text for text in wiped.texts}
    assert resolved == {"T-1": False, "T-2": True}


def test_a_backlog_that_suddenly_reads_as_empty_is_believed_only_after_an_hour(desk):
    desk.add("T-1", "12 09:00")
    desk.team.script("""
        WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 60)
        INSERT INTO desk (key, summary, created_at, assignee, category)
        SELECT 'S-' || i, summary, created_at, assignee, 'Slow' FROM n, desk""")
    before = desk.run("12 13:00")
    desk.team.script("DELETE FROM desk")

    for when in ("12 13:05", "12 14:00"):
        desk.run(when)
        assert "shows 0 of the 61 rows that it had" in str(desk.last.warnings)
    assert desk.texts == before
    desk.run("12 14:05")
    assert "Resolved" in desk.texts[0]


def test_a_new_state_doubts_an_empty_backlog_too(desk):
    desk.add("T-1", "12 09:00")
    desk.add("T-2", "12 09:00")
    desk.run("12 13:00")
    desk.team.script("DELETE FROM desk")

    for when, resolved in (("12 13:05", 0), ("12 13:30", 0), ("12 14:05", 2)):
        desk.team.wipe_state()
        desk.run(when)
        assert sum("Resolved" in text for text in desk.texts) == resolved
        assert ("has been gone since" in desk.team.cli("why", "T-1").stdout) == (not resolved)


def test_old_stages_are_left_to_the_digest_for_good_and_downtime_loses_none(host):
    host.add("OLD-1", "10 09:00")
    host.add("T-1", "11 17:00")  # it warns at 11:00 and is due at 12:00
    assert host.run("12 09:00") == []
    assert "Due soon\n*T-1*" in host.run("12 11:00")[0]

    host.add("T-2", "12 13:00")
    sent = sorted(host.run("17 09:00"))
    assert [re.search(r"[A-Z]+-\d", text)[0] for text in sent] == ["T-2", "T-1"]
    assert host.run("17 09:05") == []
    assert "left to the digest" in host.team.cli("why", "OLD-1").stdout


def test_a_first_run_that_fails_is_still_the_first(desk):
    desk.add("T-1", "12 09:00")
    desk.team.script("ALTER TABLE desk RENAME TO away")
    desk.run("12 10:00", "failed")
    desk.team.script("ALTER TABLE away RENAME TO desk")
    assert "Past due\n*T-1*" in desk.run("14 10:00")[0]


def test_a_new_state_finds_a_warning_that_is_older_than_retention(desk, slack):
    desk.team.set(retention="3d")
    desk.team.write("sla.csv", "category,target,clock\nP1,20d,24x7\n")
    now = datetime.now(UTC)
    desk.add("T-1", "12 09:00", created_at=now - 20 * DAY - HOUR)
    desk.run(now - 5 * DAY)
    [warning] = slack.messages()
    slack.delete(CASES, warning["ts"])
    content = {name: warning[name] for name in ("text", "blocks", "metadata", "bot_id", "user")}
    slack.plant(CASES, ts=f"{(now - 5 * DAY).timestamp():.6f}", **content)
    desk.team.wipe_state()
    assert "T-1 is 1 h late" in desk.run(now)[0]

    desk.team.wipe_state()
    assert desk.run(now + MINUTE) == []


def test_a_breach_older_than_retention_is_not_sent_again_by_a_new_state(desk, slack):
    desk.team.set(retention="3d")
    desk.add("T-1", "12 09:00")
    desk.run("12 14:05")
    desk.add("T-2", "13 09:00")
    desk.run("13 14:05")
    slack.delete(CASES, slack.messages()[0]["ts"])  # as good as beyond the search
    desk.team.wipe_state()
    assert desk.run("15 16:00") == []


KILLS = [pytest.param(moment, marks=pytest.mark.processes) for moment in ("before", "after")]


def kill(desk, when, moment):
    process = processes.Process(
        target=run_in, args=(desk.team.config, desk.team.env, "breaches", at(when))
    )

    def stop():
        process.kill()
        return "drop" if moment == "before" else None

    desk.slack.on(POST, stop, when=moment)
    process.start()
    process.join(60)
    assert process.exitcode == -9


@pytest.mark.parametrize("mishap", [*KILLS, "lost answer", "restore", "wipe"])
def test_each_stage_pings_once(desk, slack, mishap):
    team, copy = desk.team, desk.team.folder / "copy.db"
    desk.watch(warn=["50%", "30m"])
    desk.add("T-1", "12 09:00")
    desk.run("12 10:00")

    for when in ("12 11:00", "12 13:30", "12 14:05"):
        if mishap in ("before", "after"):
            kill(desk, when, mishap)
        else:
            if mishap == "restore":
                back_up_state(team.settings(), copy)
            slack.fail(POST, "posted_reset", times=mishap == "lost answer")
            desk.run(when)
        if mishap in ("restore", "wipe"):
            team.wipe_state()
        if mishap == "restore":
            shutil.move(copy, team.state)
        desk.run(at(when) + MINUTE)

    alert, warning, breach = desk.texts
    assert "Past due\n*T-1*" in alert
    assert re.fullmatch(rf"<@{ANN}> T-1 has (30|29) min left.*", warning)
    assert re.fullmatch(rf"<@{ANN}> T-1 is [56] min late.*", breach)


def test_a_day_of_runs_warns_before_each_breach_and_pings_it_within_one_run(desk):
    desk.team.write("sla.csv", "category,target\nOne,1h\nTwo,2h\nFour,4h\n")
    desk.team.set("calendar", hours="09:00-18:00")
    chance, start, due = random.Random(1), at("12 09:00"), {}
    for number in range(12):
        category, hours = chance.choice([("One", 1), ("Two", 2), ("Four", 4)])
        created = start + chance.randrange(4 * 60) * MINUTE
        desk.add(f"T-{number}", f"12 {created:%H:%M}", category)
        due[f"T-{number}"] = created + hours * HOUR

    settings, slack, told = desk.team.settings(), InMemorySlack(), defaultdict(list)
    for now in (start + 5 * step * MINUTE for step in range(9 * 12)):
        before = len(slack.posts)
        run_job(settings, slack, settings.job("breaches"), now)
        for post in slack.posts[before:]:
            told[re.search(r"T-\d+", post.payload["text"])[0]].append(now)

    assert told.keys() == due.keys()
    for key, (warned, breached) in told.items():
        assert warned < due[key] < breached <= due[key] + 5 * MINUTE


def test_jira_pauses_move_the_warning_and_a_handover_pings_the_new_owner(desk, jira, slack):
    desk.team.use_jira(jira)
    desk.set(history=None, past=None)
    ticket = jira.add(at("12 09:00"), category="P1", changes=[(at("12 10:00"), WAITING)])
    assert desk.run("12 13:30") == []

    move(ticket, at("12 14:00"), "In Progress")
    assert desk.run("12 15:55") == []
    assert desk.run("12 16:00")[0].endswith("*Due*\n12 17:00\n*Priority*\nMedium")

    ticket["fields"]["assignee"] = jira.add(at("12 16:00"), "Bob", category="Slow")["fields"][
        "assignee"
    ]
    assert desk.run("12 16:30") == [f"<@{BOB}> You now have BTS-1."]
    assert desk.run("12 17:05") == [f"<@{BOB}> BTS-1 is 5 min late. It was due 12 17:00."]


def test_a_service_management_cycle_that_completes_resolves_the_alert(desk, jira):
    desk.team.use_jira(jira)
    desk.set(history=None, past=None, due="Time to resolution")
    ticket = jira.add(at("4 09:00"), due=sla(at("12 11:00"), elapsed=3.5 * HOUR))
    jira.add(at("4 09:00"), due=sla(paused=True, elapsed=5 * HOUR))
    [alert] = desk.run("12 10:30")
    assert "Due soon\n*BTS-1*" in alert

    ticket["fields"]["customfield_10400"] = sla(at("12 11:00"), completed=True)
    assert desk.run("12 11:05") == []
    assert desk.texts[0].endswith("*Resolved*: its SLA was completed in time.")


def test_an_unassigned_ticket_is_routed_and_its_summary_stays_text(desk, slack):
    desk.watch(route={"by": "region", "to": {"South": OVERDUE}}, unassigned=LEAD)
    desk.add("T-1", "12 09:00", assignee=None, region="South", summary="<!channel> & <@UBOB>")
    [text] = desk.run("12 13:00")

    [message] = slack.messages(OVERDUE)
    assert set(pinged(message)) == {LEAD}
    assert text.endswith("*Assigned To*\nnobody")


def test_a_ticket_that_loses_its_key_has_not_left_the_backlog(host):
    host.add("T-1", "12 09:00")
    host.add("T-2", "12 09:00")
    assert len(host.run("12 13:05")) == 2
    host.team.script("UPDATE desk SET key = NULL WHERE key = 'T-1'")
    assert host.run("12 13:10") == []
    assert "1 alert is not resolved, since a row with no key" in host.last.warnings[-1]
    assert host.run("12 13:15") == []
    assert "while a row with no key may be its row" in host.team.cli("why", "T-1").stdout
    host.team.script("UPDATE desk SET key = 'T-1' WHERE key IS NULL")
    assert host.run("12 13:20") == []
    assert not any("Resolved" in text for text in host.texts)


def test_an_issue_that_jira_gives_without_its_key_has_not_left_the_backlog(desk, jira):
    desk.team.use_jira(jira)
    desk.set(history=None, past=None)
    ticket = jira.add(at("12 09:00"), category="P1")
    jira.add(at("12 09:00"), category="P1")
    assert len(desk.run("12 13:05")) == 2
    ticket["key"] = None
    desk.run("12 13:10")
    ticket["key"] = "BTS-1"
    assert desk.run("12 13:15") == []
    assert not any("Resolved" in text for text in desk.texts)


def test_a_row_that_never_had_a_key_keeps_no_deadline_open(desk):
    for key in ("T-1", "T-2", None):
        desk.add(key, "12 09:00")
    desk.run("12 13:05")
    desk.team.script("DELETE FROM desk WHERE key = 'T-1'")
    desk.run("12 13:10")
    desk.run("12 13:15")
    assert sorted(("T-1" in text, "Resolved" in text) for text in desk.texts) == [
        (False, False),
        (True, True),
    ]


def test_past_max_alerts_none_is_sent_and_what_is_marked_still_pings_its_breach(desk):
    desk.watch(max_alerts=1)
    desk.team.write("sla.csv", "category,target,clock\nP1,4h,24x7\n")
    now = datetime.now(UTC)
    for key in ("T-1", "T-2"):
        desk.add(key, "12 09:00", created_at=now - 3.5 * HOUR)
    assert desk.run(now, "failed") == []
    assert "over max_alerts (1)" in desk.last.detail

    assert "1 key" in desk.team.cli("mark-sent", "breaches", "T-1").stdout
    assert ["T-2" in text for text in desk.run(now + MINUTE)] == [True]
    assert sorted(re.findall(r"T-\d", "".join(desk.run(now + HOUR)))) == ["T-1", "T-2"]
    assert desk.run(now + DAY) == []


def test_check_counts_tickets_that_came_back_towards_max_alerts(desk):
    desk.team.write("sla.csv", "category,target,clock\nP1,4h,24x7\n")
    now = datetime.now(UTC)
    for key in ("T-1", "T-2"):
        desk.add(key, "12 09:00", created_at=now - 5 * HOUR)
    desk.run(now - 2 * MINUTE)
    desk.watch(max_alerts=1, resolve_after="0s")
    assert "over max_alerts" not in desk.team.cli("check").stdout

    desk.team.script("UPDATE desk SET key = 'X' || key, category = 'Slow'")
    desk.run(now - MINUTE)
    desk.team.script("UPDATE desk SET key = substr(key, 2), category = 'P1'")
    assert "2 new alerts, which is over max_alerts (1)" in desk.team.cli("check").stdout


def test_why_shows_the_sum_each_stage_and_the_alert(desk):
    desk.add("T-1", "12 09:00", "P1", ("12 10:00", WAITING), ("12 11:00", "Open"))
    desk.add("T-2", "12 14:00")
    desk.run("12 14:05")

    told = desk.team.cli("why", "T-1").stdout
    for part in (
        "Target: 4 h, from the SLA row for P1.",
        "Paused from Wed 2025-03-12 10:00 to Wed 2025-03-12 11:00",
        "Warning at 75% used: 2025-03-12 14:00 KST, passed.",
        "Breach: 2025-03-12 15:00 KST.",
        "Due soon. Nobody is on it yet.",
    ):
        assert part in told
    assert "It has reached no stage" in desk.team.cli("why", "T-2").stdout
    assert "Its tickets are those of overdue" in desk.team.cli("why", "T-3").stdout

    desk.team.run("overdue", at("12 14:05"))
    assert desk.team.cli("why", "T-1").stdout.count("Target: 4 h") == 1


@pytest.mark.parametrize(
    ("settings", "finding"),
    [
        ({"warn": "2m"}, '"2m" leaves 2 min, which is shorter than the schedule\'s interval'),
        ({"warn": "90%", "schedule": "0,5 * * * *"}, "24 min of a 4 h target, which is shorter"),
        ({"warn": "4h"}, "warns as soon as it is created"),
        ({}, None),
    ],
)
def test_check_names_a_warning_that_cannot_work(desk, settings, finding):
    desk.watch(**settings)
    desk.add("T-1", "12 09:00")
    said = desk.team.cli("check").stdout
    assert "of 1 open ticket in overdue, 0 at a stage that alerts, and 1 left to the" in said
    assert finding in said if finding else "breaches.warn" not in said


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"backlog": "overdu"}, 'backlog: there is no job "overdu". Did you mean "overdue"?'),
        ({"backlog": "breaches"}, 'of kind "deadlines". Name an overdue job: overdue'),
        ({"warn": [75]}, 'write a share of the target, such as "75%"'),
        ({"warn": ["-1h"]}, 'write a share of the target, such as "75%"'),
        ({"warn": ["100%"]}, "above 0% and below 100%"),
        ({"warn": ["0m"]}, "longer than 0m"),
        ({"warn": ["1d"]}, "Write working hours"),
        ({"warn": ["1h", "60 min"]}, "two warnings are the same"),
    ],
)
def test_bad_settings_are_named(desk, settings, error):
    desk.watch(**settings)
    with pytest.raises(SettingsError, match=re.escape(error)) as raised:
        desk.team.settings()
    assert f"jobs.breaches.{next(iter(settings))}" in str(raised.value)


def test_working_hours_follow_the_calendar_of_the_backlog_unless_the_job_has_its_own(desk):
    desk.team.write("sla.csv", "category,target\nP1,4h\n")
    desk.set(calendar={"extra_holidays": [at("12 09:00").date()]})
    desk.watch(working_hours="09:00-18:00")
    desk.run("12 10:00", "skipped")
    desk.watch(calendar={"country": "KR"})
    desk.run("12 10:05")


def test_a_dry_run_says_how_many_tickets_are_left_to_the_digest(team):
    Watch(team).add("OLD", "4 09:00")
    shown = team.cli("run", "breaches", "--dry-run", "--at", "2025-03-12T10:00").stdout
    assert "Left to the digest: 1 ticket" in shown


def test_an_assignee_that_cannot_be_read_is_no_handover(team, jira):
    watch = Watch(team)
    team.use_jira(jira)
    watch.set(history=None, past=None)
    watch.watch(unassigned="SDUTY")
    jira.add(at("12 09:00"), category="P1")
    assert len(watch.run("12 13:10")) == 1
    jira.issues[0]["fields"]["assignee"] = {"errorMessage": "Try later"}
    assert (watch.run("12 13:20"), "handed_over" in watch.last.counts) == ([], False)
