"""What people do with alerts, and what they see, without a `serve` process."""

import shutil
from contextlib import contextmanager
from copy import deepcopy

from bot.delivery.marker import marker_of
from bot.delivery.recovery import Found
from bot.kinds.commands import Request
from bot.kinds.viewer import Declined, User
from bot.listeners import buttons
from bot.listeners.home import home_view
from bot.listeners.table import ALERTS
from bot.runs.run import send_waiting
from bot.slack.client import Slack
from storage.files import open_state
from tests.doubles.slack import text_of
from tests.doubles.slack_text import controls
from tests.team import NOW, environment

POST, UPDATE = "chat.postMessage", "chat.update"
HISTORY, REPLIES = "conversations.history", "conversations.replies"


@contextmanager
def request_by(team, user, at=NOW, channel=""):
    with environment(team.env):
        settings = team.settings()
        with open_state(settings.state) as state:
            yield Request(settings, Slack(settings), state, User(user), channel, at, id, id)


def click(team, message, action, user, at=NOW, value="", job="cases"):
    """Returns the private answer, if there is one."""
    with request_by(team, user, at, message["channel"]) as request:
        clicked = Found(marker_of(message), message["channel"], deepcopy(message))
        try:
            answer = buttons.press(request, request.settings.job(job), clicked, action, value)
        except Declined as declined:
            return str(declined)
        return answer and answer.text


def ask(team, text, user, at=NOW):
    with request_by(team, user, at) as request:
        try:
            return text_of(ALERTS.answer(request, text).payload())
        except Declined as declined:
            return str(declined)


def home(team, user, at=NOW, page="mine"):
    with request_by(team, user, at) as request:
        return text_of(home_view(request, page=page))


def between_runs(team, at, job="cases"):
    """What `serve` does every few seconds."""
    with environment(team.env):
        settings = team.settings()
        return send_waiting(settings, Slack(settings), settings.job(job), at)


def first(slack):
    return slack.messages()[0]


def offers(message):
    return [control["action_id"] for control in controls(message)]


def pings(slack):
    return [who for who, _ in slack.pings()]


def calls(slack, method):
    return sum(called == method for called, _ in slack.calls)


def update(team, case, **columns):
    """The view shows a case's present status and owner on each of its rows."""
    changes = ", ".join(f"{column} = '{value}'" for column, value in columns.items())
    team.script(f"UPDATE activity SET {changes} WHERE case_number = '{case}'")


class Host:
    """Before each step its disk is kept, wiped, or put back to a copy from after the first run."""

    def __init__(self, team, disk):
        self.team, self.disk, self._saved = team, disk, team.folder / "saved.db"

    def run(self, at=NOW, outcome="ok"):
        self._restart()
        run = self.team.run(at=at)
        assert run.outcome == outcome, run.detail
        if not self._saved.exists() and self.disk == "restored":
            self.team.cli("backup", self._saved)
        elif not self._saved.exists() and self.disk == "copied":
            shutil.copy(self.team.state, self._saved)
        return run

    def click(self, *arguments, **details):
        self._restart()
        return click(self.team, *arguments, **details)

    def _restart(self):
        if self.disk == "wiped" or self._saved.exists():
            self.team.wipe_state()
        if self._saved.exists():
            shutil.copy(self._saved, self.team.state)
