"""A support team for tests: a folder with settings, a people file and a SQLite warehouse."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from copy import deepcopy
from datetime import UTC, date, datetime, timedelta
from itertools import count

import pytest
from click.testing import CliRunner

from bot.cli.main import duebell
from bot.runs.run import run_job
from bot.runs.scratch import empty_state
from bot.slack.client import Slack
from jobs.settings.load import load_settings
from tests.doubles.slack import text_of

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
NOW = datetime(2025, 3, 12, 1, tzinfo=UTC)  # a Wednesday, 10:00 in Seoul
INBOUND, OUTBOUND = "Email - Inbound", "Email - Outbound"
OPEN, PENDING, QUEUE = "Open", "Pending Customer Reply", "COMMERCIAL_SUPPORT"
CASES, OVERDUE = "C1", "C2"
ANN, BOB, CY, LEAD, ADMIN, STRANGER = "UANN", "UBOB", "UCY", "ULEAD", "UADMIN", "USTRANGER"

PEOPLE = f"name,slack_id,team\nAnn,{ANN},retail\nBob,{BOB},retail\nCy,{CY},trade\n"
ACTIVITY_COLUMNS = "activity_id, case_number, activity_type, created_at, case_status, owner"
WAREHOUSE = f"""
CREATE TABLE activity ({ACTIVITY_COLUMNS}, previous_owner, description);
CREATE TABLE tickets (key, summary, created_at, assignee, email, status, category, store, url);
CREATE TABLE sla AS SELECT 'Refund' AS category, 2 AS lead_days UNION SELECT 'Billing', 5;
CREATE TABLE stores AS SELECT 2 AS store, 'Harbour' AS name, 'South' AS region;
"""
SETTINGS = {
    "timezone": "Asia/Seoul",
    "people": "people.csv",
    "retry_wait": "0s",
    "slack": {"send_interval": "0s", "confirm_after": "0s", "timeout": "5s", "admins": [ADMIN]},
    "calendar": {"country": "KR"},
    "sources": {"warehouse": {"kind": "sql", "url": "sqlite:///warehouse.db"}},
    "jobs": {
        "cases": {
            "kind": "cases",
            "channel": CASES,
            "source": "warehouse",
            "query": "SELECT * FROM activity WHERE created_at >= :since",
        },
        "overdue": {
            "kind": "overdue",
            "channel": OVERDUE,
            "source": "warehouse",
            "query": "SELECT * FROM tickets",
            "sla": {"source": "warehouse", "query": "SELECT * FROM sla"},
            "stores": {"source": "warehouse", "query": "SELECT * FROM stores"},
        },
    },
}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return value.isoformat() if isinstance(value, date) else json.dumps(value, ensure_ascii=False)


@contextmanager
def environment(variables):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


def run_in(config, env, job, at, work=run_job):
    with environment(env):
        settings = load_settings(config)
        if not settings.state.exists() and settings.state.parent.exists():
            settings.state.touch(0o600)
            settings.state.write_bytes(empty_state())
        return work(settings, Slack(settings), settings.job(job), at).run


class Team:
    def __init__(self, folder, slack):
        self.folder, self.slack = folder, slack
        self.config, self.state = folder / "duebell.toml", folder / "duebell.db"
        self.data = deepcopy(SETTINGS)
        self.secrets = {}
        self._numbers = count(1)
        self.set("slack", api_url=slack.url)
        self.write("people.csv", PEOPLE)
        self.script(WAREHOUSE)
        for user in (ANN, BOB, CY, LEAD, ADMIN, STRANGER):
            name = user[1:].lower()
            slack.add_user(user, name, name.title(), f"{name}@example.com")
        slack.add_channel(CASES, "cases", members=[ANN, BOB, CY, LEAD])
        slack.add_channel(OVERDUE, "overdue", members=[ANN, BOB, CY, LEAD])

    def set(self, table="", /, **values):
        """Change settings in the table with this dotted name. None removes one."""
        section = self.data
        for name in filter(None, table.split(".")):
            section = section.setdefault(name, {})
        section.update(values)
        for name in [name for name, value in values.items() if value is None]:
            del section[name]
        self.write("duebell.toml", "".join(f"{k} = {toml(v)}\n" for k, v in self.data.items()))

    def use_jira(self, jira, **source):
        email = {"email": jira.email} if jira.cloud else {}
        self.set("sources", jira={"kind": "jira", "url": jira.url, **email, **source})
        fields = {"category": "customfield_10100", "store": "customfield_10200"}
        self.set("jobs.overdue", source="jira", query=None, jql="project = BTS", fields=fields)
        self.secrets["JIRA_TOKEN"] = jira.token

    def work_every_day(self):
        """For tests on the wall clock: no day is off, and it is about noon."""
        now = datetime.now(UTC)
        self.set(timezone=f"Etc/GMT{now.hour - 12:+}")
        self.set("calendar", extra_workdays=[now.date() + DAY * n for n in range(-60, 10)])

    def write(self, name, text):
        staged = self.folder / f"{name}.new"
        staged.write_bytes(text if isinstance(text, bytes) else text.encode())
        return staged.replace(self.folder / name)

    def _warehouse(self):
        warehouse = sqlite3.connect(self.folder / "warehouse.db")
        warehouse.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        return closing(warehouse)

    def script(self, sql):
        with self._warehouse() as warehouse:
            warehouse.executescript(sql)

    def insert(self, table, rows):
        rows = [[str(v) if isinstance(v, datetime) else v for v in row] for row in rows]
        with self._warehouse() as warehouse, warehouse:
            places = ", ".join("?" * len(rows[0]))
            warehouse.executemany(f"INSERT INTO {table} VALUES ({places})", rows)

    def activity(
        self, case, at=NOW - HOUR, *, type=INBOUND, status=OPEN, owner="Ann", previous="", text=""
    ):
        activity_id = f"A{next(self._numbers)}"
        self.insert("activity", [(activity_id, case, type, at, status, owner, previous, text)])
        return activity_id

    def new_cases(self, how_many, at=NOW - HOUR):
        numbers = [next(self._numbers) for _ in range(how_many)]
        rows = [(f"A{n}", f"CASE-{n}", INBOUND, at, OPEN, "Ann", "", "") for n in numbers]
        self.insert("activity", rows)
        return sorted(row[1] for row in rows)

    def tickets(self, how_many, assignee="Ann", at=NOW - 9 * DAY, **details):
        keys = [f"BTS-{next(self._numbers)}" for _ in range(how_many)]
        row = {"email": None, "status": "Open", "category": "Refund", "store": 2} | details
        summary = row.pop("summary", "Card refund")
        self.insert(
            "tickets",
            [(k, summary, at, assignee, *row.values(), f"https://jira.test/{k}") for k in keys],
        )
        return keys

    @property
    def env(self):
        tokens = {"SLACK_BOT_TOKEN": self.slack.bot_token, "SLACK_APP_TOKEN": self.slack.app_token}
        return tokens | self.secrets

    def settings(self):
        return load_settings(self.config)

    def run(self, job="cases", at=NOW, work=run_job):
        """One real run in this process. Returns its record."""
        run = run_in(self.config, self.env, job, at, work)
        assert "unexpected" not in (run.detail or ""), run.detail
        return run

    def cli(self, *arguments, **env):
        arguments = ["--config", *map(str, (self.config, *arguments))]
        return CliRunner().invoke(duebell, arguments, env=self.env | env, catch_exceptions=False)

    def spawn(self, *arguments, **env):
        command = [sys.executable, "-m", "bot", "--config", *map(str, (self.config, *arguments))]
        with (self.folder / "output.log").open("ab") as output:
            return subprocess.Popen(
                command, env=os.environ | self.env | env, stdout=output, stderr=output
            )

    @property
    def output(self):
        return (self.folder / "output.log").read_text()

    def status(self, job="cases"):
        return json.loads(self.cli("status", "--json").stdout)["jobs"][job]

    def query_state(self, sql):
        with closing(sqlite3.connect(self.state)) as state, state:
            return state.execute(sql).fetchall()

    def wipe_state(self):
        for suffix in ("", "-wal", "-shm"):
            self.state.with_name(self.state.name + suffix).unlink(missing_ok=True)

    def texts(self, channel=None):
        return [text_of(message) for message in self.slack.messages(channel)]

    def alerts(self):
        """(header, case) for each case alert, in the order of posting."""
        pattern = r"(New Case Assigned|Customer Replied|New Case)(?:\n\*Case Number\*\n|: )(\S+)"
        whole = (text for text in self.texts() if "*Case Number*" in text or text[0] in "✅📨")
        return [found.groups() for text in whole if (found := re.search(pattern, text))]

    def alerted_cases(self):
        return sorted(case for _, case in self.alerts())

    def listed(self):
        return keys_in(*self.slack.messages(OVERDUE))


def keys_in(*messages):
    """The key on each ticket line, in order."""
    text = "\n".join(map(text_of, messages))
    return re.findall(r"^(?:<[^|]+\|)?([A-Z]+-\d+)>? · ", text, re.MULTILINE)
