"""A team with two routed channels, and its commands and Home without a `serve`."""

import pytest

from bot.kinds.commands import Later
from bot.kinds.overdue import commands
from bot.kinds.viewer import Declined
from bot.listeners.home import home_view
from bot.slack import blocks
from tests.doubles.slack import text_of
from tests.serve.people import request_by, say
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

    def request(self, user, channel=CASES, at=NOW):
        return request_by(self.team, user, channel, at)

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
        return say(self.team, f"/alerts why {key}", user, CASES)

    def away(self, text, user):
        assert " away until" in say(self.team, f"/alerts away {text}", user, CASES)


@pytest.fixture
def people(team):
    return Asking(team)
