"""`duebell serve` as a subprocess, and the people who talk to it."""

from datetime import UTC, datetime

from tests.doubles.slack import text_of
from tests.doubles.waiting import wait_for
from tests.team import ANN, CASES, DAY, HOUR

PATIENCE = 60
NEVER = "0 0 29 2 *"


class Served:
    def __init__(self, team, **env):
        self.team, self.slack = team, team.slack
        self._env = env

    @classmethod
    def with_a_backlog(cls, team):
        now, served = datetime.now(UTC), cls(team)
        team.work_every_day()
        team.set("jobs.cases", schedule=NEVER)
        team.set("jobs.overdue", schedule="off", refresh="off")
        served.anns = team.tickets(597, at=now - 9 * DAY)
        served.bobs = team.tickets(3, "Bob", now - 30 * DAY, category="Billing", store=9)
        served.soon = team.tickets(2, "Bob", now - DAY)
        team.tickets(1, "Bob", now)
        team.activity("1-100", now - 2 * DAY)
        assert team.run("overdue", now - DAY).outcome == "ok"
        assert team.run("overdue", now).outcome == "ok"
        return served

    def __enter__(self):
        self.process = self.team.spawn("serve", **self._env)
        try:
            self.slack.wait_connected(PATIENCE)
        except AssertionError:
            self.process.kill()
            raise AssertionError(self.team.output) from None
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(25) == 0
        finally:
            self.process.kill()
        assert "unexpected" not in self.team.output
        assert "Traceback" not in self.team.output

    def ask(self, typed, user=ANN, channel=CASES, **details):
        command, _, text = typed.partition(" ")
        answer = self.slack.command(command, text, user, channel, **details).answer(PATIENCE)
        assert answer["response_type"] == "ephemeral"
        return answer

    def say(self, *arguments, **details):
        return text_of(self.ask(*arguments, **details))

    def home(self, user):
        before = self.slack.home(user)
        self.slack.open_home(user)
        wait_for(lambda: self.slack.home(user) is not before, PATIENCE)
        return text_of(self.slack.home(user))

    def wait_until_sent(self, job):
        pending = f"SELECT 1 FROM outbox WHERE job = '{job}' AND state != 'sent'"
        wait_for(lambda: not self.team.query_state(pending), PATIENCE)

    def new_alert(self, case, owner="Ann"):
        self.team.activity(case, datetime.now(UTC) - HOUR, owner=owner)
        assert self.team.run("cases", None).outcome == "ok"
        return self.slack.messages(CASES)[-1]
