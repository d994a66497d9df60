"""The socket through blocked handshakes, silent deaths and Slack's own requests to reconnect."""

import os
import threading
import time
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from slack_bolt import App
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient

from bot.service.socket_mode import Socket
from bot.slack.connection import Connection, SocketFailure
from jobs.runtime import waiting
from storage.locks import socket_notice
from tests.doubles.waiting import wait_for


@contextmanager
def kept_open(team):
    known = AuthorizeResult(enterprise_id=None, team_id=None, bot_token=team.slack.bot_token)
    with patch.dict(os.environ, team.env):
        app = App(
            client=WebClient(base_url=team.slack.url),
            authorize=lambda: known,
            request_verification_enabled=False,
        )
    app.command("/alerts")(lambda ack: ack("here"))
    socket = Socket(team.settings(), app, team.slack.app_token)
    keeper = threading.Thread(target=socket.keep_open)
    keeper.start()
    try:
        yield socket
    finally:
        waiting.stop_requested.set()
        socket.close()
        keeper.join(10)
        waiting.stop_requested.clear()


def answers(slack):
    return slack.command("/alerts").answer(10)["text"] == "here"


@pytest.mark.parametrize(
    ("blocked", "cause"),
    [(403, r"\(HTTP 403\). Let this host"), ("hang", "no answer in"), ("no hello", "no greeting")],
)
def test_a_blocked_handshake_is_named_without_the_sockets_address(team, slack, blocked, cause):
    team.set("slack", timeout="5s" if blocked == 403 else "0.3s")
    slack.socket.blocked = blocked
    with pytest.raises(SocketFailure, match=cause) as failure:
        Connection(team.settings().slack, slack.app_token)
    assert "ticket" not in str(failure.value)


def test_slacks_request_to_wait_is_passed_on(team, slack):
    slack.retry_after = 30
    slack.fail("apps.connections.open", "429")
    with pytest.raises(SocketFailure) as failure:
        Connection(team.settings().slack, slack.app_token)
    assert failure.value.retry_after == 30


@pytest.mark.processes
def test_the_waits_between_blocked_handshakes_grow(team, slack):
    slack.socket.blocked = 403
    started = time.monotonic()
    with kept_open(team) as socket:
        wait_for(lambda: slack.socket.handshakes == 2 and socket_notice(team.state).read())
        assert not socket.is_connected()
        slack.socket.blocked = None
        wait_for(lambda: socket.is_connected() and not socket_notice(team.state).read())
        assert time.monotonic() - started >= 0.5 + 1
        assert (slack.socket.handshakes, socket.trouble, answers(slack)) == (3, None, True)


def test_a_half_dead_socket_is_noticed_and_reopened(team, slack):
    team.set("slack", timeout="0.4s")
    with kept_open(team) as socket:
        wait_for(socket.is_connected)
        slack.socket.freeze()
        assert "Slack was silent for 0.4s" in wait_for(lambda: socket.trouble)
        slack.wait_connected()
        assert answers(slack)


def test_a_quiet_socket_that_answers_pings_is_kept(team, slack):
    team.set("slack", timeout="0.4s")
    connection = Connection(team.settings().slack, slack.app_token)
    threading.Timer(1, slack.socket.ask_to_reconnect).start()
    assert connection.receive()["type"] == "disconnect"
    connection.close()


def test_no_command_is_lost_while_slack_renews_the_connection(team, slack):
    with kept_open(team) as socket:
        slack.wait_connected()
        slack.socket.ask_to_reconnect()
        assert answers(slack)
        wait_for(lambda: len(slack.socket.connections) == 2)
        assert (answers(slack), answers(slack), socket.trouble) == (True, True, None)
