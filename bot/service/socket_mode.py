"""Keeps a socket to Slack open, and hands what arrives to the app. Posting never depends on it."""

import json
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

from slack_bolt import App, BoltRequest

from bot.runs.logs import log
from bot.slack.connection import Connection, Envelope, SocketFailure
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import show_time, wall_clock
from jobs.settings.root import Settings
from storage.locks import socket_notice

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
# A connection that ends sooner than this counts as one more failure, and the waits go on growing.
STEADY_SECONDS = 30
# Slack announces the end of a connection about ten seconds ahead, and may use it until then.
RETIRING_SECONDS = 15
# A stopping process leaves the socket in a lull, since it can acknowledge nothing afterwards.
LULL_SECONDS = 0.25
LEAVING_SECONDS = 3
DISPATCHERS = 10


class Socket:
    def __init__(self, settings: Settings, app: App, app_token: str) -> None:
        self.settings = settings  # `serve` replaces them when the file changes
        self._app = app
        self._app_token = app_token
        self._dispatchers = ThreadPoolExecutor(DISPATCHERS)
        self._unacknowledged: set[Future[None]] = set()
        self._notice = socket_notice(settings.state)
        self._connection: Connection | None = None
        self._listened_to: set[Connection] = set()  # this one, and one that is retiring
        self._heard_at = 0.0
        self._has_connected = False
        self._lost_at: datetime | None = None
        self.trouble: str | None = None  # why commands and buttons do not work, as a sentence

    def keep_open(self) -> None:
        """Connect, and connect again whenever it is needed, until the process stops."""
        wait = FIRST_WAIT_SECONDS
        with suppress(waiting.Stopped):
            while True:
                started, asked = time.monotonic(), 0
                try:
                    self._use_a_connection()
                except Exception as error:
                    waiting.check()
                    self._report(describe(error))
                    asked = error.retry_after if isinstance(error, SocketFailure) else 0
                was_open, self._connection = self.is_connected(), None
                if was_open and time.monotonic() - started >= STEADY_SECONDS:
                    wait = FIRST_WAIT_SECONDS
                waiting.sleep(max(wait, asked))
                wait = min(2 * wait, LONGEST_WAIT_SECONDS)

    def is_connected(self) -> bool:
        return self._connection is not None

    def close(self) -> None:
        """Leave Slack, once the app has been handed every request that Slack has sent."""
        waiting.wait_until(self._is_quiet, LEAVING_SECONDS)
        for connection in list(self._listened_to):
            connection.say_goodbye()
        waiting.wait_until(lambda: not (self._listened_to or self._unacknowledged), LEAVING_SECONDS)
        for connection in list(self._listened_to):
            connection.close()

    def _is_quiet(self) -> bool:
        return not self._unacknowledged and time.monotonic() - self._heard_at > LULL_SECONDS

    def _use_a_connection(self) -> None:
        """Listen until Slack asks for a new connection. Raises when this one fails."""
        self._connection = connection = Connection(self.settings.slack, self._app_token)
        self.trouble = self._lost_at = None
        self._notice.withdraw()
        log.info("connected to Slack")
        # Later on, the other connection may be our own last one.
        if connection.others and not self._has_connected:
            log.warning(
                "this app has another connection open, and Slack shares commands among them"
            )
        self._has_connected = True
        self._listened_to.add(connection)
        try:
            waiting.check()
            while (envelope := connection.receive()).get("type") != "disconnect":
                self._hand_over(connection, envelope)
            if envelope.get("reason") == "link_disabled":
                raise SocketFailure("Socket Mode was turned off. Turn it on in the app's settings")
        except BaseException:
            self._drop(connection)
            raise
        threading.Thread(target=self._retire, args=(connection,), daemon=True).start()

    def _retire(self, connection: Connection) -> None:
        end = threading.Timer(RETIRING_SECONDS, connection.close)
        end.daemon = True
        end.start()
        with suppress(SocketFailure):
            while True:
                self._hand_over(connection, connection.receive())
        self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        connection.close()
        self._listened_to.discard(connection)

    def _hand_over(self, connection: Connection, envelope: Envelope) -> None:
        if "envelope_id" in envelope:
            self._heard_at = time.monotonic()
            work = self._dispatchers.submit(self._dispatch, connection, envelope)
            self._unacknowledged.add(work)
            work.add_done_callback(self._unacknowledged.discard)

    def _dispatch(self, connection: Connection, envelope: Envelope) -> None:
        try:
            request = BoltRequest(mode="socket_mode", body=envelope["payload"])
            with waiting.uninterrupted():
                answer = self._app.dispatch(request)
        except Exception as error:
            log.error(f"cannot take a request from Slack: {describe(error)}")
            return
        if answer.status == 200:
            is_json = answer.first_headers().get("content-type", "").startswith("application/json")
            text = {"text": answer.body} if answer.body else None
            connection.acknowledge(envelope, json.loads(answer.body) if is_json else text)

    def _report(self, cause: str) -> None:
        log.warning(f"commands and buttons are off until the socket to Slack opens: {cause}")
        self._lost_at = self._lost_at or wall_clock()
        since = show_time(self._lost_at, self.settings.timezone)
        self.trouble = (
            f"The socket to Slack has been closed since {since}, so commands and buttons do not "
            f"work. Alerts still go out. The cause: {cause}."
        )
        self._notice.post(self.trouble)
