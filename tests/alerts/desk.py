"""One job of any kind that alerts, on a table of work that a test changes."""

import re

from tests.alerts.steps import click
from tests.doubles.slack import controls, mentioned, text_of
from tests.team import ANN, BOB, CASES, HOUR, LEAD, MINUTE, NOW

NORTH, SOUTH, LEGAL = "C5", "C6", "C7"
KINDS = ("cases", "events", "conditions", "deadlines")
ROUTE = {"by": "region", "to": {"North": NORTH, "South": SOUTH}}
WITH_A_PRIVATE_ROUTE = {"by": "region", "to": {"North": NORTH, "Legal": LEGAL}}
_ROWS = {"source": "warehouse", "title": "{key}", "fields": ["note", "owner"]}
_JOBS = {
    "cases": {
        "source": "warehouse",
        "query": """SELECT key AS activity_id, key AS case_number, created_at, owner, region,
            'Email - Inbound' AS activity_type, status AS case_status, note AS description
            FROM work WHERE created_at >= :since""",
    },
    "events": _ROWS | {"query": "SELECT * FROM work WHERE created_at >= :since"},
    "conditions": _ROWS | {"query": "SELECT * FROM work"},
    "deadlines": {"backlog": "overdue"},
}
_TICKETS = """SELECT key, note AS summary, created_at, owner AS assignee, status, region,
    'P1' AS category FROM work"""


class Desk:
    """With `is_wiped`, the disk is wiped before each run."""

    def __init__(self, team, kind, is_wiped=False):
        self.team, self.slack, self.kind, self.is_wiped = team, team.slack, kind, is_wiped
        self.now = NOW
        team.script("CREATE TABLE work (key, created_at, owner, region, note, status)")
        team.write("sla.csv", "category,target,clock\nP1,30m,24x7\n")
        team.set("jobs", cases=None)
        team.set("jobs.overdue", query=_TICKETS, sla={"file": "sla.csv"}, stores=None)
        self.set(kind=kind, channel=CASES, **_JOBS[kind])
        for channel in (NORTH, SOUTH, LEGAL):
            self.slack.add_channel(channel, channel.lower(), [ANN, BOB, LEAD], channel == LEGAL)

    def set(self, **settings):
        self.team.set("jobs.work", **settings)

    def add(self, *keys, owner="Ann", region=None, note="first note"):
        self.team.insert("work", [(key, NOW - HOUR, owner, region, note, "Open") for key in keys])

    def change(self, **columns):
        values = (f"{name} = {'NULL' if v is None else repr(v)}" for name, v in columns.items())
        self.team.script(f"UPDATE work SET {', '.join(values)}")

    def hide(self, which="1"):
        self.team.script(f"""CREATE TABLE hidden AS SELECT * FROM work WHERE {which};
            DELETE FROM work WHERE {which}""")

    def show(self):
        self.team.script("INSERT INTO work SELECT * FROM hidden; DROP TABLE hidden")

    def run(self, minutes=0, outcome="ok"):
        """Runs that long after the start. Returns (channel, who was pinged) for each post."""
        if self.is_wiped:
            self.team.wipe_state()
        before, self.now = len(self.slack.posted), NOW + minutes * MINUTE
        self.last = self.team.run("work", self.now)
        assert self.last.outcome == outcome, self.last.detail
        return [(m["channel"], *sorted(mentioned(m))) for m in self.slack.posted[before:]]

    def press(self, action, user, value=""):
        assert click(self.team, self.open()[-1], action, user, self.now, value, "work") is None

    def open(self):
        """The messages that still have buttons."""
        return [each for each in self.slack.messages() if controls(each)]

    def text(self, channel=None):
        return re.sub(r"<!date[^>]*>", "", "\n".join(map(text_of, self.slack.messages(channel))))
