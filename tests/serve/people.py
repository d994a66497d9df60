"""Commands and clicks through the table that `serve` uses, but in this process."""

from contextlib import contextmanager

from bot.kinds.commands import Click, Later, Request
from bot.kinds.viewer import Declined, User, identify
from bot.listeners.table import BUTTONS, answer_command
from bot.runs.run import send_waiting
from bot.slack import blocks
from bot.slack.client import Slack
from storage.files import open_state
from tests.doubles.slack import text_of
from tests.team import NOW, environment


@contextmanager
def request_by(team, user, channel, at=NOW):
    with environment(team.env):
        settings = team.settings()
        client = Slack(settings)
        with open_state(settings.state) as state:
            person = identify(settings, state, User(user, team.slack.users[user]["name"]), at)
            yield Request(
                settings, client, state, person, channel, at,
                lambda job: None, lambda job: send_waiting(settings, client, job, at),
            )  # fmt: skip


def last_answer(request, handle):
    try:
        answer = handle(request)
        if isinstance(answer, Later):
            answer = answer.finish(request)
    except Declined as declined:
        answer = blocks.note(str(declined))
    return text_of(answer.payload()) if answer else ""


def typed(request, text):
    name, _, words = text.partition(" ")
    return last_answer(request, lambda request: answer_command(request, name, words))


def clicked(request, action, value="", message=None):
    click = Click(action, value, message or {})
    return last_answer(request, lambda request: BUTTONS[action].answer(request, click))


def say(team, text, user, channel="", at=NOW):
    with request_by(team, user, channel, at) as request:
        return typed(request, text)
