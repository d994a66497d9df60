import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from jobs.kinds.overdue.backlog import read_backlog
from jobs.runtime.report import RunReport
from tests.sla.judging import Flat

WAITING = "Waiting for customer"


def at(text):
    """A day and time of March 2025 in Seoul. The 12th is a Wednesday, and the 3rd a holiday."""
    day, time = text.split()
    moment = datetime.fromisoformat(f"2025-03-{day:0>2}T{time}")
    return moment.replace(tzinfo=ZoneInfo("Asia/Seoul"))


class Desk:
    """A team that works from nine to six with an hour for lunch, and pauses for its customers."""

    def __init__(self, team):
        self.team, self.report = team, RunReport()
        team.script("""
            CREATE TABLE desk (key, summary, created_at, assignee, status, category, priority,
                               promised, resolved_at, region);
            CREATE TABLE history (key, status, changed_at);
        """)
        team.write(
            "sla.csv",
            "category,lead_days,target,clock\nP1,,4h,\nOutage,,1d,24x7\nRefund,2,,\nSlow,,90h,\n",
        )
        team.set("calendar", hours=["09:00-12:00", "13:00-18:00"])
        self.set(
            query="SELECT * FROM desk WHERE resolved_at IS NULL",
            past="SELECT * FROM desk",
            sla={"file": "sla.csv"},
            stores=None,
            pause_on=[WAITING, "On hold"],
            history={"source": "warehouse", "query": "SELECT * FROM history"},
        )

    def set(self, **values):
        self.team.set("jobs.overdue", **values)

    def add(self, key, created, category="P1", *changes, resolved=None, **columns):
        """Each change is a time and the status entered."""
        row = {
            "summary": "Card refund",
            "created_at": at(created),
            "assignee": "Ann",
            "status": changes[-1][1] if changes else "Open",
            "category": category,
            "priority": None,
            "promised": None,
            "resolved_at": resolved and at(resolved),
            "region": None,
        }
        self.team.insert("desk", [(key, *(row | columns).values())])
        if changes:
            self.team.insert("history", [(key, status, at(when)) for when, status in changes])

    def backlog(self, now, **options):
        settings, self.report = self.team.settings(), RunReport()
        return read_backlog(settings.job("overdue"), at(now), self.report, **options)

    def read(self, now, **options):
        return {ticket.key: Flat(ticket) for ticket in self.backlog(now, **options).tickets}

    def json(self, command, *arguments):
        result = self.team.cli(command, "overdue", "--format", "json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    @property
    def warnings(self):
        return "\n".join(self.report.warnings)


@pytest.fixture
def desk(team):
    return Desk(team)


@pytest.fixture
def jira_desk(desk, jira, monkeypatch):
    monkeypatch.setenv("JIRA_TOKEN", jira.token)
    desk.set(history=None, past="project = BTS")
    return desk
