"""Each mistake that an admin can make, and the line that tells them how to mend it."""

import re
from datetime import UTC, datetime

import pytest

from storage import job_records
from storage.files import open_state
from tests.doubles.jira import Jira, issue
from tests.doubles.loopback import free_port
from tests.doubles.slack import RELEASED_SCOPES
from tests.doubles.waiting import wait_for
from tests.team import ANN, CASES, DAY, HOUR


@pytest.fixture
def jira(team):
    now = datetime.now(UTC)
    team.activity("C-1", now - 4 * HOUR)
    for job in ("cases", "overdue"):
        team.set(f"jobs.{job}", heartbeat_url=f"http://127.0.0.1:{free_port()}/ping")
    with Jira() as double:
        team.use_jira(double)
        double.issues = [issue(1, now - 30 * DAY, "Bob", category="Refund")]
        yield double


def test_a_good_setup_passes_without_posting_or_creating_state(team, slack, jira):
    result = team.cli("check")
    assert result.exit_code == 0
    assert result.stdout.endswith(" pass, 0 warn, 0 fail\n")
    for part in (
        "1 open ticket, of which 1 overdue",
        "4 h old",
        "next runs are",
        "coming holidays: 20",
        "opens a socket",
        "agrees with Slack's",
    ):
        assert part in result.stdout
    assert (slack.messages(), team.state.exists()) == ([], False)


def swap_the_bot(team, slack, jira):
    team.run("cases", None)
    slack.swap_bot()


def rename_a_job(team, slack, jira):
    team.run("cases", None)
    team.set("jobs", renamed=team.data["jobs"]["cases"], cases=None)


def setting(table, **values):
    return lambda team, slack, jira: team.set(table, **values)


def secret(**values):
    return lambda team, slack, jira: team.secrets.update(values)


def sql(statement):
    return lambda team, slack, jira: team.script(statement)


def channel(**changes):
    return lambda team, slack, jira: vars(slack.channels[CASES]).update(changes)


def without_scope(scope):
    return lambda team, slack, jira: slack.scopes.remove(scope)


def people(text):
    return lambda team, slack, jira: team.write("people.csv", text)


def many_new_cases(team, slack, jira):
    team.new_cases(20, datetime.now(UTC) - HOUR)


def a_stalled_view_with_one_row_from_the_future(team, slack, jira):
    team.set("jobs.cases", lookback="60m")
    team.activity("C-2", datetime.now(UTC) + 30 * DAY)


def two_weeks_off(team, slack, jira):
    days = [datetime.now(UTC).date() + n * DAY for n in range(30, 44)]
    team.set("jobs.cases", working_hours="09:00-18:00", calendar={"extra_holidays": days})


def deactivated_since_the_last_run(team, slack, jira):
    team.run("cases", None)
    slack.add_user(ANN, "ann", deleted=True)


def paused(team, slack, jira):
    with open_state(team.state) as state:
        job_records.note(state.of("cases"), paused_until=datetime.now(UTC) + DAY)


def blocked_socket(team, slack, jira):
    slack.socket.blocked = 403


def clock_ahead_by(difference):
    return lambda team, slack, jira: setattr(slack, "clock_offset", -difference)


def direct_on_the_first_manifest(team, slack, jira):
    slack.scopes = set(RELEASED_SCOPES)
    team.set("jobs.cases", direct=True)


MISTAKES = [
    (setting("jobs.cases", unassigned="UADMIN"), "warn", "unassigned: UADMIN is not in C1"),
    (setting("jobs.overdue", default_target="4h"), "warn", "but the calendar has no hours"),
    (blocked_socket, "fail", "the WebSocket handshake failed (HTTP 403)"),
    (clock_ahead_by(14 * DAY), "fail", "14 days ahead of Slack's, so every run is refused"),
    (clock_ahead_by(-9 * HOUR), "warn", "9 h behind Slack's"),
    (direct_on_the_first_manifest, "fail", "jobs.cases.direct: the app lacks scopes"),
    (setting("jobs.overdue", schedule="0 10,15 * * *"), "warn", "later runs post nothing"),
    (setting("calendar", country="AU"), "warn", "Set subdivision"),
    (deactivated_since_the_last_run, "warn", "Ann (deactivated in Slack)"),
    (paused, "warn", "/alerts resume cases"),
    (people("name,slack_id\nAnn,UNOBODY\n"), "warn", "Ann (not the ID of any Slack member)"),
    (people("name,slack_id\nAnn,UANN\nann,UBOB\n"), "warn", "give different slack_ids"),
    (people("name,E-mail address\nAnn,a@b\n"), "warn", 'Did you mean "email"?'),
    (setting("slack", admins=["U0123456789"]), "warn", "slack.admins: U0123456789 is not the ID"),
    (sql("ALTER TABLE activity DROP owner"), "fail", "YOUR_COLUMN AS owner"),
    (
        sql("ALTER TABLE activity RENAME previous_owner TO prev_owner"),
        "warn",
        'mean "previous_owner"?',
    ),
    (two_weeks_off, "warn", "out of reach. Set max_lookback"),
    (many_new_cases, "warn", "no row has Email - Outbound. Check that the query"),
    (many_new_cases, "warn", "no row has Pending Customer Reply"),
    (many_new_cases, "warn", "no row has COMMERCIAL_SUPPORT"),
    (a_stalled_view_with_one_row_from_the_future, "fail", "4 h old, and lookback is 1 h"),
    (secret(SLACK_BOT_TOKEN="xoxb-old"), "fail", "invalid_auth. Copy the Bot User OAuth Token"),
    (
        secret(SLACK_APP_TOKEN="xapp-old"),
        "fail",
        "with connections:write, and put it in SLACK_APP_TOKEN",
    ),
    (secret(SLACK_APP_TOKEN=""), "fail", "SLACK_APP_TOKEN is not set"),
    (secret(JIRA_TOKEN="expired"), "fail", "did not accept the token in JIRA_TOKEN"),
    (without_scope("chat:write"), "fail", "chat:write is missing"),
    (without_scope("channels:history"), "fail", "missing_scope channels:history"),
    (without_scope("users:read.email"), "warn", "users:read.email is missing"),
    (channel(bot_is_member=False), "fail", "/invite @Duebell"),
    (channel(archived=True), "fail", "is archived"),
    (channel(members={ANN}), "warn", "a ping may not reach them: Bob, Cy"),
    (setting("jobs.cases", channel="#nowhere"), "fail", "cannot find #nowhere"),
    (swap_the_bot, "warn", "last posted, but the token is of bot"),
    (rename_a_job, "fail", 'add id = "cases"'),
    (setting("sources.warehouse", url="sqlite:///other.db"), "fail", "other.db does not exist"),
    (sql("ALTER TABLE activity RENAME owner TO emp"), "fail", "emp AS owner"),
    (sql("DELETE FROM activity"), "fail", "the view is empty or has stalled"),
    (
        sql("UPDATE activity SET activity_type = 'Mail'"),
        "warn",
        "set inbound to one of: Mail",
    ),
    (
        sql("UPDATE activity SET created_at = datetime('now', '+5 hours')"),
        "warn",
        "Set sources.warehouse.timezone",
    ),
    (
        setting("jobs.cases", query="SELECT * FROM activity"),
        "warn",
        "Add WHERE created_at >= :since",
    ),
    (setting("jobs.cases", lookback="60m"), "fail", 'set lookback = "9h"'),
    (setting("jobs.cases", lookback="5h"), "warn", 'set lookback = "9h"'),
    (setting("jobs.overdue", jql="nonsense"), "fail", "Correct the jql"),
    (
        setting("jobs.overdue", fields={"store": "customfield_10201"}),
        "fail",
        'Did you mean "customfield_10200"?',
    ),
    (sql("DELETE FROM sla WHERE category = 'Refund'"), "warn", 'category "Refund". Add SLA rows'),
    (setting("jobs.overdue", schedule="0 10 25 12 *"), "fail", "never fires in working time"),
    (setting("jobs.cases", heartbeat_url=None), "warn", "Add [failure_email], or a heartbeat_url"),
    (
        setting("failure_email", host="127.0.0.1", port=free_port(), to="a@b", **{"from": "a@b"}),
        "fail",
        "Check host, port",
    ),
    (setting("", calendar=None), "warn", "Set country under [calendar]"),
    (setting("", state="missing/duebell.db"), "fail", "Create it, or set state"),
    (people("who\nAnn\n"), "fail", 'no column "name"'),
    (people("name,slack_id\nBob,UBOB\n"), "warn", "so their cases never alert: Ann"),
]


@pytest.mark.parametrize(
    ("mistake", "level", "remedy"), MISTAKES, ids=[each[2] for each in MISTAKES]
)
def test_a_mistake_is_found_with_its_remedy(team, slack, jira, mistake, level, remedy):
    mistake(team, slack, jira)
    result = team.cli("check")
    assert [
        line for line in result.stdout.splitlines() if line.startswith(level) and remedy in line
    ]
    assert result.exit_code == (1 if level == "fail" else 0)
    assert "unexpected" not in result.output


def test_an_app_from_the_first_manifest_gets_no_warning(team, slack, jira):
    slack.scopes = set(RELEASED_SCOPES)
    output = team.cli("check").stdout
    assert output.endswith(" pass, 0 warn, 0 fail\n")
    assert "as a file in Slack, add im:write and files:write" in output
    wait_for(lambda: slack.socket.handshakes == 1 and not slack.socket.connections)


def test_every_routed_and_former_channel_is_tried_whatever_fails_first(team, slack, jira):
    for channel in ("C7", "C8", "C9"):
        slack.add_channel(channel, f"name-{channel.lower()}", members=[ANN])
    slack.channels["C7"].bot_is_member = False
    route = {"by": "owner", "to": {"Ann": "C7", "Bob": "#nowhere", "Cy": "C8"}}
    team.set("jobs.cases", route=route, former_channels=["#gone", "C9"])
    found = re.findall(
        r"^(\w+)  jobs.cases.(route|former_channels)\b.*?(C\d|#\w+)",
        team.cli("check", "cases").stdout,
        re.MULTILINE,
    )
    assert found == [
        ("fail", "route", "C7"),
        ("fail", "route", "#nowhere"),
        ("pass", "route", "C8"),
        ("warn", "former_channels", "#gone"),
        ("pass", "former_channels", "C9"),
    ]


def test_likely_matches_come_as_rows_in_the_files_own_form(team, jira):
    team.write("people.csv", "team;name;slack_id\nretail;Ann;\n")
    lines = [line.strip() for line in team.cli("check").stdout.splitlines()]
    assert "retail;Ann;UANN" in lines
    assert ";Bob;UBOB" in lines


def test_a_likely_match_keeps_a_cell_of_two_lines_in_its_row(team, jira):
    team.write("people.csv", 'name,note,slack_id\nAnn,"days\nnights",\n')
    assert 'Ann,"days nights",UANN' in " ".join(team.cli("check").stdout.split())


def test_likely_matches_come_with_a_new_column_where_the_file_needs_one(team, jira):
    team.write("people.csv", "name,slack name,slack handle,phone\nAnn,Ann A,ann,123\n")
    lines = [line.strip() for line in team.cli("check").stdout.splitlines()]
    assert lines.index("Add a last column named slack_id.") < lines.index("Ann,Ann A,ann,123,UANN")


def test_each_of_two_namesakes_is_checked(team):
    for email in ("nobody@example.com", "ann@example.com"):
        team.tickets(1, "Kim", email=email)
    assert "would not be pinged: Kim (no Slack" in team.cli("check", "overdue").stdout


def test_the_lookback_that_it_suggests_can_be_set(team):
    team.activity("C-1", datetime.now(UTC) - 4 * DAY)
    suggested = re.findall(r'(\w*lookback) = "(\w+)"', team.cli("check", "cases").stdout)
    team.set("jobs.cases", **dict(suggested))
    assert (
        "pass  jobs.cases: the newest activity is 4 days old" in team.cli("check", "cases").stdout
    )


def test_the_former_bots_that_it_suggests_keep_those_already_set(team, slack, jira):
    team.set("slack", former_bots=["B00"])
    old_bot = slack.bot_id
    swap_the_bot(team, slack, jira)
    assert f'former_bots = ["B00", "{old_bot}"]' in team.cli("check").stdout
    team.set("slack", former_bots=["B00", old_bot])
    assert "set former_bots" not in team.cli("check").stdout


@pytest.mark.parametrize("former", [CASES, "#cases"])
def test_a_moved_job_is_told_to_list_its_former_channel(team, slack, jira, former):
    team.set("jobs.cases", channel="#cases")
    team.run("cases", None)
    slack.add_channel("C9", "moved")
    team.set("jobs.cases", channel="C9")
    assert f'set former_channels = ["{CASES}"]' in team.cli("check").stdout
    team.set("jobs.cases", former_channels=[former])
    assert "set former_channels" not in team.cli("check").stdout


@pytest.mark.parametrize(("has_read", "remedy"), [(False, "move the state"), (True, "by hand")])
def test_rows_below_the_floor_of_too_short_a_first_run_are_reported(team, jira, has_read, remedy):
    team.set("jobs.cases", lookback="60m")
    team.new_cases(1, datetime.now(UTC) - (0.5 if has_read else 20) * HOUR)
    assert ("no row has been read yet" in str(team.run("cases", None).warnings)) is not has_read
    assert ("no activity yet" in team.cli("why", "C-1").output) is not has_read
    team.set("jobs.cases", lookback="9h")
    (line,) = [each for each in team.cli("check").stdout.splitlines() if "leaves out 1 row" in each]
    assert remedy in line


def test_a_mistyped_jira_id_is_shown_the_right_one_and_not_its_own_row(team, jira):
    team.write("people.csv", "name,slack_id,jira_id\nBob,UBOB,mistyped\n")
    output = team.cli("check", "overdue").stdout
    (right_id,) = re.findall(r"has the jira_id (\S+)\)", output)
    team.write("people.csv", f"name,slack_id,jira_id\nBob,UBOB,{right_id}\n")
    assert "UBOB,mistyped" not in output
    assert "1 person can be pinged" in team.cli("check", "overdue").stdout


def test_a_token_pasted_in_place_of_its_variable_is_not_shown(team, jira):
    team.set("sources.jira", token_env="NzQ1MjkyODg3ODkw")
    output = team.cli("check").output
    assert ("not the secret" in output, "NzQ1" in output) == (True, False)


@pytest.mark.parametrize("column", ["locked_at", "certificate", "connect"])
def test_a_columns_name_does_not_change_the_remedy(team, jira, column):
    team.set("jobs.cases", query=f"SELECT {column} FROM activity")
    assert f"no such column: {column}. Correct the query" in team.cli("check").stdout


def test_a_lead_outside_a_routed_channel_is_named_also_with_direct(team, slack):
    slack.add_channel("C7", "north", members=[ANN])
    route, escalate = {"by": "owner", "to": {"Ann": "C7"}}, {"after": "1h", "to": "ULEAD"}
    team.set("jobs.cases", route=route, escalate=escalate, direct=True)
    output = team.cli("check", "cases").stdout
    assert re.findall(r"escalate.to: ULEAD is not in (\w+)", output) == ["C7"]


def test_a_sources_failure_is_said_once(team):
    team.set("sources.warehouse", url="sqlite:///other.db")
    output = team.cli("check").stdout
    assert output.count("other.db does not exist") == 1
    assert "jobs.overdue: not checked further, for the same failure as in jobs.cases" in output


def test_wrong_settings_exit_2(team):
    team.set("slack", admin=[])
    result = team.cli("check")
    assert (result.exit_code, result.stdout[:4]) == (2, "fail")
    assert 'Did you mean "admins"?' in result.stdout


def test_send_test_posts_one_message_and_finds_it_again(team, slack, jira):
    assert "found again by its marker" in team.cli("check", "--send-test").stdout
    assert len(slack.messages()) == 1
    assert team.run("cases", None).counts["sent"] == 1
