import pytest

CASES, OVERDUE = "jobs.cases", "jobs.overdue"


@pytest.mark.parametrize(
    ("table", "values", "message"),
    [
        ("", {"timezone": None}, "timezone: is missing"),
        ("", {"timezone": "Asia/Soul"}, 'Did you mean "Asia/Seoul"?'),
        ("", {"timezon": "UTC"}, 'no setting "timezon". Did you mean "timezone"?'),
        (CASES, {"people": "a.csv"}, 'no setting "people" here. It belongs at the top, above'),
        (CASES, {"rotas": {"oncall": {}}}, 'no setting "rotas" here. It belongs at the top'),
        (CASES, {"timers": {"reply": {}}}, "It belongs under the [jobs.NAME] of an overdue job"),
        (CASES, {"hours": "09:00-17:00"}, '"hours" here. It belongs under [calendar]'),
        ("", {"people": None}, "people: jobs.cases needs a team"),
        ("", {"encoding": "klingon"}, 'encoding: "klingon" is no encoding'),
        ("slack", {"admins": "U1"}, "slack.admins: should be a list"),
        ("slack", {"admins": ["@ann"]}, "slack.admins.0: write a Slack member ID"),
        ("slack", {"timeout": 10}, "slack.timeout: write a duration"),
        ("slack", {"mentions": "email"}, "slack.mentions: should be 'directory' or 'username'"),
        ("slack", {"commands": {"alerts": "/overdue"}}, "need different names"),
        ("calendar", {"country": "Korea!"}, 'calendar: country "KOREA!" is unknown'),
        ("calendar", {"country": "US", "subdivision": "ZZ"}, 'no subdivision "ZZ" (it has: AK'),
        ("failure_email", {"host": "h", "from": "a@b\nBcc: c", "to": "a@b"}, "email addresses"),
        (
            "sources.warehouse",
            {"kind": "mysql"},
            'sources.warehouse: kind must be "sql", "jira" or "file"',
        ),
        ("sources.warehouse", {"url": "trino://u:hunter2@h/c"}, "warehouse.url: holds a secret"),
        ("sources.warehouse", {"url": "hunter2"}, "warehouse.url: must start with trino://"),
        ("sources.warehouse", {"password_env": "hunter2!"}, "name of an environment variable"),
        ("sources.warehouse", {"ca_file": "none.pem"}, "none.pem does not exist"),
        (
            CASES,
            {"look_back": "1h"},
            'jobs.cases: there is no setting "look_back". Did you mean "lookback"?',
        ),
        (CASES, {"outbound": "Email - Inbound"}, "is in both inbound and outbound"),
        (CASES, {"lookback": "8d"}, "lookback is longer than max_lookback"),
        (CASES, {"lookback": "0s"}, "jobs.cases.lookback: must be longer than 0s"),
        (CASES, {"schedule": "hourly"}, "jobs.cases.schedule: wrong number of fields"),
        (CASES, {"channel": "support"}, "jobs.cases.channel: write a channel ID"),
        (CASES, {"source": "warehous"}, 'no source "warehous". Did you mean "warehouse"?'),
        (CASES, {"case_url": "https://crm.test/"}, "case_url: must hold {case}"),
        (CASES, {"working_hours": "9 to 5"}, 'write hours such as "09:00-18:00"'),
        (CASES, {"id": "overdue"}, 'two have the name or id "overdue"'),
        (
            CASES,
            {"route": {"by": "x", "to": {"Seoul": "s"}}},
            "cases.route.to.Seoul: write a channel",
        ),
        (CASES, {"route": {"by": "x", "to": {"St. Ives": 1}}}, 'to."St. Ives": should be text'),
        (CASES, {"route": {"by": "x", "to": {" ": "C1"}}}, 'route.to." ": must not be empty'),
        (CASES, {"route": {"by": "x", "to": {}}}, "jobs.cases.route.to: must not be empty"),
        (CASES, {"route": {"by": "x", "to": "#a"}}, "jobs.cases.route.to: should be a table"),
        (CASES, {"route": {"to": {"a": "C1"}}}, "jobs.cases.route.by: is missing"),
        (CASES, {"unassigned": "@leads"}, "jobs.cases.unassigned: write a Slack member ID"),
        (CASES, {"unassigned": ["U1", "x"]}, "jobs.cases.unassigned.1: write a Slack member ID"),
        (
            CASES,
            {"calendar": {"hours": {"mon": "9"}}},
            "jobs.cases.calendar.hours: mon: write hours",
        ),
        ("calendar", {"hours": ["09:00-13:00", "12:00-18:00"]}, "calendar.hours: 09:00-13:00 over"),
        ("jobs", {"cases": "yes"}, "jobs.cases: should be a table of settings"),
        ("jobs", {"my job": {"kind": "cases"}}, 'jobs."my job": use up to 60 letters'),
        (OVERDUE, {"jql": "project = X"}, "on a sql source it takes query, not jql"),
        (OVERDUE, {"sla": None}, "set sla or default_lead_days"),
        (OVERDUE, {"sla": {"source": "warehouse"}}, 'jobs.overdue.sla: write { file = "..." }'),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_setting(team, table, values, message):
    team.set(table, **values)
    result = team.cli("status")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert "hunter2" not in result.output


def test_a_bad_item_is_one_mistake_and_not_also_an_empty_list(team):
    team.set(CASES, queue=[" "])
    assert team.cli("status").stderr.endswith(".toml: jobs.cases.queue.0: must not be empty\n")


def test_a_file_that_is_no_toml_or_is_not_there(team):
    team.write("duebell.toml", "timezone = Asia/Seoul")
    assert "line 1" in team.cli("status").stderr
    team.config.unlink()
    result = team.cli("status")
    assert (result.exit_code, "duebell init" in result.stderr) == (2, True)
