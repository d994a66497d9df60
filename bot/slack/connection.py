"""One Socket Mode connection.

The SDK's clients do not do here: one spins after an abrupt close, and the other retries a blocked
handshake twice a second in silence and never notices a connection that has gone dead.
"""

import json
import math
from contextlib import suppress
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from websocket import (
    ABNF,
    WebSocket,
    WebSocketBadStatusException,
    WebSocketException,
    WebSocketTimeoutException,
    create_connection,
)

from bot.slack.client import silent
from bot.slack.errors import app_token_trouble
from bot.slack.headers import retry_after
from jobs.runtime import environment
from jobs.runtime.errors import Failure
from jobs.settings.service import SlackSettings

Envelope = dict[str, Any]
_LOST = (WebSocketException, OSError, ValueError)
_ALLOW = "Let this host open WebSocket (wss) connections to Slack through any proxy or firewall"


class SocketFailure(Failure):
    def __init__(self, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # the seconds that Slack asked us to wait


def read_app_token() -> str:
    return environment.token("SLACK_APP_TOKEN", "the app-level token (xapp-...)")


class Connection:
    """A socket on which Slack has said hello. Making one raises a SocketFailure otherwise."""

    def __init__(self, settings: SlackSettings, app_token: str) -> None:
        self._seconds = settings.timeout.total_seconds()
        self._socket = _shake_hands(_address(settings, app_token), self._seconds)
        try:
            hello = self.receive(ping=False)
            if hello.get("type") != "hello":
                raise SocketFailure("Slack turned it away. Check that the app has Socket Mode on")
        except SocketFailure as failure:
            self.close()
            raise SocketFailure(f"the socket got no greeting: {failure}") from None
        self.others = int(hello.get("num_connections", 1)) - 1

    def receive(self, *, ping: bool = True) -> Envelope:
        """Wait for Slack's next message. Raises a SocketFailure once the connection is lost.

        Silence for `slack.timeout` is met with a ping. As much silence again means that it is dead.
        """
        may_ping = ping
        try:
            while True:
                try:
                    opcode, data = self._socket.recv_data(control_frame=True)
                except WebSocketTimeoutException:
                    if not may_ping:
                        raise SocketFailure(f"Slack was silent for {self._seconds:g}s") from None
                    self._socket.ping()
                    may_ping = False
                    continue
                may_ping = ping
                if opcode == ABNF.OPCODE_CLOSE:
                    raise SocketFailure("Slack closed the connection")
                if opcode == ABNF.OPCODE_TEXT and (envelope := _parsed(data)):
                    return envelope
        except _LOST:
            raise SocketFailure("the connection was cut") from None

    def acknowledge(self, envelope: Envelope, payload: Envelope | None) -> None:
        answer = {"envelope_id": envelope["envelope_id"]}
        with suppress(*_LOST):  # whoever receives will notice the loss
            self._socket.send(json.dumps(answer | ({"payload": payload} if payload else {})))

    def say_goodbye(self) -> None:
        """Ask Slack to send no more. `receive` still gives what was on its way, and then fails."""
        with suppress(*_LOST):
            self._socket.send(b"\x03\xe8", ABNF.OPCODE_CLOSE)  # status 1000, a normal closure

    def close(self) -> None:
        """Leave at once, without waiting for Slack's goodbye. Any thread may call this."""
        self.say_goodbye()
        self._socket.abort()  # type: ignore[no-untyped-call]
        self._socket.shutdown()  # type: ignore[no-untyped-call]


def _address(settings: SlackSettings, app_token: str) -> str:
    timeout = math.ceil(settings.timeout.total_seconds())
    client = WebClient(base_url=settings.api_url, timeout=timeout, retry_handlers=[], logger=silent)
    try:
        return str(client.apps_connections_open(app_token=app_token)["url"])
    except Exception as error:
        headers = error.response.headers if isinstance(error, SlackApiError) else {}
        raise SocketFailure(app_token_trouble(error), retry_after(headers) or 0) from None


def _shake_hands(url: str, seconds: float) -> WebSocket:
    # The library's own messages may quote the address, which holds a ticket, or a proxy's page.
    try:
        return create_connection(url, timeout=seconds)
    except WebSocketBadStatusException as error:
        cause = f"HTTP {error.status_code}"
    except (WebSocketTimeoutException, TimeoutError):
        cause = f"no answer in {seconds:g}s"
    except _LOST as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
    raise SocketFailure(f"the WebSocket handshake failed ({cause}). {_ALLOW}")


def _parsed(data: bytes | str) -> Envelope | None:
    try:
        message = json.loads(data)
    except ValueError:
        return None
    return message if isinstance(message, dict) else None
