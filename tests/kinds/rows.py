"""A job named `rows`, of either kind, on a table of refunds."""

import re
import shutil

from tests.doubles.slack import text_of
from tests.team import CASES, HOUR, NOW

POST, UPDATE = "chat.postMessage", "chat.update"
QUERIES = {
    "events": "SELECT * FROM refund WHERE created_at >= :since",
    "conditions": "SELECT * FROM refund",
}


class Rows:
    def __init__(self, team, kind):
        self.team, self.slack, self.kind = team, team.slack, kind
        team.script("CREATE TABLE refund (key, created_at, owner, amount, region)")
        team.set("jobs", cases=None, overdue=None)
        self.set(kind=kind, channel=CASES, source="warehouse", query=QUERIES[kind])
        self.set(title="Refund {key} of {amount}")

    def set(self, **settings):
        self.team.set("jobs.rows", **settings)

    def add(self, *keys, at=NOW - HOUR, owner="Ann", amount=600, region=None):
        self.team.insert("refund", [(key, at, owner, amount, region) for key in keys])

    def change(self, key, assignments):
        self.team.script(f"UPDATE refund SET {assignments} WHERE key = '{key}'")

    def remove(self, key):
        self.team.script(f"DELETE FROM refund WHERE key = '{key}'")

    def run(self, hours=0, outcome="ok", wipe=False):
        if wipe:
            self.team.wipe_state()
        run = self.team.run("rows", NOW + hours * HOUR)
        assert run.outcome == outcome, run
        return run

    def say(self, *arguments):
        result = self.team.cli(*arguments)
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    def mark_sent(self, *arguments):
        return self.say("mark-sent", "rows", *arguments, "--at", NOW.isoformat())

    def alerts(self, channel=None):
        """Each alert's key in the order of posting, followed by "over" if it is resolved."""
        texts = map(text_of, self.slack.messages(channel))
        found = (re.search(r"Refund (\S+) of", text) for text in texts)
        return [f[1] + (" over" if f.string[0] in "✅📨" else "") for f in found if f]

    def writes(self):
        return [method for method, _ in self.slack.calls if method in (POST, UPDATE)]

    def save_state(self, copy):
        saved = self.team.folder / "saved.db"
        self.say("backup", saved) if copy == "backup" else shutil.copy(self.team.state, saved)

    def restore_state(self):
        self.team.wipe_state()
        shutil.copy(self.team.folder / "saved.db", self.team.state)
