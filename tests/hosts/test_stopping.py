"""A `serve` that is told to stop while people are using it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.listeners.app import RESTARTING, Listeners
from bot.service.socket_mode import Socket
from bot.slack.client import Slack
from jobs.runtime import waiting
from tests.doubles.slack import text_of
from tests.doubles.waiting import wait_for
from tests.serve.serving import PATIENCE, Served
from tests.team import BOB, CASES, LEAD


def hold_back(slack, method):
    """Leave that method unanswered until the returned event is set."""
    carry_on = threading.Event()
    for _ in range(10):
        slack.on(method, lambda: carry_on.wait(PATIENCE) and None)
    return carry_on


@pytest.mark.processes
def test_every_command_and_click_that_was_sent_before_sigterm_is_answered(team, slack):
    served = Served.with_a_backlog(team)
    alert = served.new_alert("T-1")
    team.set("slack", timeout="60s")
    carry_on = hold_back(slack, "conversations.members")
    with served, ThreadPoolExecutor(10) as people:

        def ask(_):
            return slack.command("/alerts", "why T-1", LEAD, "D1")

        asked = list(people.map(ask, range(40)))
        slack.click(alert, "take", BOB)
        last = people.map(ask, range(10))
        served.process.terminate()
        asked += last
        wait_for(lambda: not slack.socket.connections, PATIENCE)
        carry_on.set()
        assert served.process.wait(PATIENCE) == 0

    assert ["T-1" in text_of(each.answer(0)) for each in asked] == [True] * 50
    assert "is on it" in text_of(slack.messages(CASES)[-1])


def test_whoever_cannot_be_answered_in_time_is_told_to_ask_again(team, slack, monkeypatch):
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)
    team.new_cases(1)
    team.run()
    settings, carry_on = team.settings(), hold_back(slack, "conversations.members")
    listeners = Listeners(settings, Slack(settings), lambda job: None, lambda job: None)
    socket = Socket(settings, listeners.app(), slack.app_token)
    keeper = threading.Thread(target=socket.keep_open)
    keeper.start()
    try:
        slack.wait_connected()
        asked = [slack.command("/alerts", "why CASE-1", LEAD, "D1") for _ in range(6)]
    finally:
        waiting.stop_requested.set()
        socket.close()
        listeners.finish(0)
        keeper.join(10)
        waiting.stop_requested.clear()
        carry_on.set()
        listeners.workers.shutdown()

    assert [text_of(each.answer(0)) for each in asked] == [RESTARTING] * 6
