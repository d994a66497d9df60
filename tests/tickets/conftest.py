"""An overdue job with a deadlines job, on tables that a test changes between reads."""

import pytest

from tests.doubles.slack import controls, mentioned, text_of
from tests.team import ANN, CASES, HOUR, MINUTE, NOW, OVERDUE

LEGAL = "C7"


class Watched:
    """P1 has 30 minutes and P3 has 8 hours, round the clock. Anything else has 10 minutes."""

    def __init__(self, team):
        self.team, self.slack = team, team.slack
        team.script("""
            CREATE TABLE work (key, summary, created_at, assignee, status, category, region,
                               promised, replied_at);
            CREATE TABLE history (key, status, changed_at);
            CREATE TABLE terms (category, target, clock);
            INSERT INTO terms VALUES ('P1', '30m', '24x7'), ('P3', '8h', '24x7');
        """)
        team.set("jobs", cases=None)
        team.set("jobs.breaches", kind="deadlines", backlog="overdue", channel=CASES)
        self.set(sla={"source": "warehouse", "query": "SELECT * FROM terms"}, stores=None)
        self.set(default_target="10m")
        if "query" in team.data["jobs"]["overdue"]:
            self.set(query="SELECT * FROM work")

    def set(self, **settings):
        self.team.set("jobs.overdue", **settings)

    def add(self, how_many, category="P1", *, first=1, age=HOUR, **columns):
        row = {"assignee": "Ann", "status": "Open", "category": category, "region": None}
        row |= {"promised": None, "replied_at": None} | columns
        keys = [f"BTS-{number}" for number in range(first, first + how_many)]
        self.team.insert("work", [(key, "Till", NOW - age, *row.values()) for key in keys])
        return keys

    def break_down(self, table, statement):
        """Change the table until `mend` is called."""
        self.team.script(f"CREATE TABLE whole AS SELECT * FROM {table}; {statement}")
        self._broken = table

    def mend(self):
        table = self._broken
        self.team.script(f"DROP TABLE {table}; ALTER TABLE whole RENAME TO {table}")

    def run(self, minutes=0, job="breaches", outcome="ok"):
        """Run that long after the start. Returns who was pinged by each post."""
        before = len(self.slack.posted)
        self.last = self.team.run(job, NOW + minutes * MINUTE)
        assert self.last.outcome == outcome, self.last.detail
        return [sorted(mentioned(each)) for each in self.slack.posted[before:]]

    def digest(self, minutes=0, outcome="ok"):
        """Run the overdue job, and return the text of all that it posted."""
        before = len(self.slack.messages(OVERDUE))
        self.run(minutes, "overdue", outcome)
        return "\n".join(self.team.texts(OVERDUE)[before:])

    @property
    def open(self):
        return sum(bool(controls(each)) for each in self.slack.messages(CASES))

    @property
    def text(self):
        return "\n".join(map(text_of, self.slack.messages(CASES)))

    @property
    def ever_resolved(self):
        return any("Resolved" in text_of(edit) for edit in self.slack.edits)


@pytest.fixture
def watched(team):
    return Watched(team)


@pytest.fixture
def in_jira(team, jira):
    watched = Watched(team)
    watched.set(fields={"category": "priority"})
    return watched


@pytest.fixture
def routed(watched):
    watched.slack.add_channel(LEGAL, "legal", [ANN], True)
    watched.set(route={"by": "region", "to": {"Legal": LEGAL}})
    return watched
