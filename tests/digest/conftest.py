"""A team with two routed channels, and its commands and Home without a `serve`."""

import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from bot.kinds.commands import Later, Request
from bot.kinds.overdue import commands
from bot.kinds.viewer import Declined, User
from bot.listeners import alerts
from bot.listeners.home import home_view
from bot.runs.run import send_waiting
from bot.slack import blocks
from bot.slack.client import Slack
from storage.files import open_state
from tests.doubles.slack import text_of
from tests.team import ANN, CASES, NOW

NORTH, SOUTH = "C5", "C6"
NORTHERNER = "UNORTH"
ROUTE = {"by": "region", "to": {"North": NORTH, "South": SOUTH}}
IN_NORTH, IN_SOUTH, ELSEWHERE = 1, 2, 3  # stores


@pytest.fixture
def routed(team, slack):
    team.script("INSERT INTO stores VALUES (1, 'Hill', 'North'), (3, 'Isle', 'West')")
    team.set("jobs.overdue", route=ROUTE)
    slack.add_user(NORTHERNER, "north")
    slack.add_channel(NORTH, "north", members=[NORTHERNER])
    slack.add_channel(SOUTH, "south")


class Asking:
    def __init__(self, team):
        self.team = team

    @contextmanager
    def request(self, user, channel=CASES, at=NOW):
        with patch.dict(os.environ, self.team.env):
            settings = self.team.settings()
            client = Slack(settings)

        def send(job):
            send_waiting(settings, client, job, at)

        with open_state(settings.state) as state:
            yield Request(settings, client, state, User(user), channel, at, None, send)

    def ask(self, text, user=ANN, channel=CASES, at=NOW):
        """The last answer to `/overdue`, once any slow work is done."""
        with self.request(user, channel, at) as request:
            try:
                answer = commands.COMMAND.answer(request, text)
                if isinstance(answer, Later):
                    answer = answer.finish(request)
            except Declined as declined:
                answer = blocks.note(str(declined))
        return answer.payload()

    def say(self, *arguments, **details):
        return text_of(self.ask(*arguments, **details))

    def home(self, user, at=NOW, page="mine"):
        """As Slack took it."""
        with self.request(user, "", at) as request:
            request.slack.client.views_publish(user_id=user, view=home_view(request, page=page))
        return self.team.slack.home(user)

    def why(self, key, user=ANN):
        with self.request(user) as request:
            try:
                return text_of(alerts.COMMAND.answer(request, f"why {key}").payload())
            except Declined as declined:
                return str(declined)

    def away(self, text, user):
        with self.request(user) as request:
            assert "away" in alerts.COMMAND.answer(request, f"away {text}").text


@pytest.fixture
def people(team):
    return Asking(team)
