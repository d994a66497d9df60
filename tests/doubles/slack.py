"""Slack on loopback: the Web API, Socket Mode and response URLs, with faults on demand."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

from . import slack_payloads, slack_reads, slack_writes
from .faults import Schedule
from .loopback import RESET, Loopback, Reply, html_reply, json_reply
from .slack_exchange import Exchange, ResponseUrl
from .slack_socket import SocketMode
from .slack_text import buttons, controls, mentioned, pinged, text_of
from .slack_workspace import RELEASED_SCOPES, RateLimited, Refusal, Workspace
from .waiting import wait_for

__all__ = [
    "RELEASED_SCOPES",
    "Exchange",
    "Slack",
    "buttons",
    "controls",
    "mentioned",
    "pinged",
    "text_of",
]

_CONNECT = "apps.connections.open"
_RESPOND = "response_url"
_METHODS = {
    **slack_reads.METHODS,
    **slack_writes.METHODS,
    _CONNECT: lambda slack, params: {"url": slack.socket.url()},
}


class Slack(Workspace):
    def __init__(self):
        super().__init__()
        self.latency = 0
        self.retry_after = 0
        self.hang_seconds = 2
        self.late_seconds = 0.1
        self.calls = []
        self.socket = SocketMode(self)
        self._faults = Schedule()
        self._callbacks = {"before": Schedule(), "after": Schedule()}
        self._response_urls = {}
        self._http = Loopback(self._answer)
        self.url = f"{self._http.url}/api/"
        self.upload_url = f"{self._http.url}/upload/"

    def __enter__(self):
        self._http.listen()
        return self

    def __exit__(self, *error):
        try:
            self._http.__exit__(*error)
        finally:
            self.socket.close()

    def fail(self, method, fault, times=1, after=0):
        """`method` may be "response_url". A fault that starts "posted_" takes effect first."""
        self._faults.add(_known(method), str(fault), times, after)

    def heal(self):
        self._faults.clear()
        self.refusals.clear()

    @property
    def faults_injected(self):
        return self._faults.fired

    def on(self, method, callback, when="before", after=0):
        """Call `callback()` once, inside a request. Before it, "drop" cancels the request."""
        self._callbacks[when].add(_known(method), callback, after=after)

    def go_down(self):
        self._http.refuse_connections()

    def come_back(self):
        self._http.listen()

    def wait_connected(self, timeout=20):
        wait_for(lambda: self.socket.connections, timeout)

    def drop_socket(self):
        self.socket.drop()

    def command(self, command, text="", user="U1", channel="C1", user_name=None):
        reply_to = self._new_response_url()
        sent = slack_payloads.command(self, command, text, user, channel, user_name, reply_to.url)
        return self.socket.deliver(Exchange(self, "slash_commands", sent, reply_to))

    def click(self, message, action_id, user, channel=None, *, option=None, block_id=None):
        """Press a button, or choose a menu's option by value or label, in a message or a Home."""
        reply_to = self._new_response_url(after_click=True)
        action = slack_payloads.action(self, message, action_id, option, block_id)
        sent = slack_payloads.click(self, message, action, user, channel, reply_to.url)
        return self.socket.deliver(Exchange(self, "interactive", sent, reply_to))

    def submit(self, form, user, **values):
        """Fill in a form's fields, by their block IDs, and press Save."""
        sent = slack_payloads.submission(self, form, user, values)
        return self.socket.deliver(Exchange(self, "interactive", sent, self._new_response_url()))

    def open_home(self, user):
        sent = slack_payloads.home_opened(self, user)
        return self.socket.deliver(Exchange(self, "events_api", sent, self._new_response_url()))

    def redeliver(self, exchange):
        attempt = exchange.retry_attempt + 1
        again = Exchange(self, exchange.kind, exchange.payload, exchange.response_url, attempt)
        return self.socket.deliver(again)

    def _new_response_url(self, after_click=False):
        response_url = ResponseUrl(self, self._http.url, after_click)
        self._response_urls[response_url.path] = response_url
        return response_url

    def _answer(self, request):
        if file := self.unshared_files.get(request.path.removeprefix("/upload/")):
            file["content"] = request.body
            return Reply(200, b"OK", [("Content-Type", "text/plain")])
        try:
            params = _decoded(request.params())
        except ValueError:
            return self._reply(Refusal("invalid_json").body)
        if request.path in self._response_urls:
            return self._disturb(_RESPOND, lambda: self._respond(request.path, params))
        if not request.path.startswith("/api/"):
            return html_reply("Not found", 404)
        method = request.path.removeprefix("/api/")
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        self.calls.append((method, params))
        return self._disturb(method, lambda: self._call(method, token, params))

    def _disturb(self, method, handle):
        """Handle one request, through whatever callbacks and fault are due on it."""
        if self._run_callback("before", method) == "drop":
            return RESET
        if self.latency:
            self._http.closing.wait(self.latency)
        fault = self._faults.take(method)
        if fault == "lands_late":
            landing = threading.Timer(self.late_seconds, handle)
            landing.daemon = True
            landing.start()
            return RESET
        if fault and not fault.startswith("posted_"):
            return self._failure(fault)
        reply = handle()
        self._run_callback("after", method)
        if fault == "posted_cut":
            return replace(reply, cut=True)
        return self._failure(fault.removeprefix("posted_")) if fault else reply

    def _run_callback(self, when, method):
        callback = self._callbacks[when].take(method)
        return callback and callback()

    def _failure(self, fault):
        match fault:
            case "429":
                return _rate_limited(self.retry_after)
            case "500" | "502" | "503" | "504":
                return html_reply("Server error", int(fault))
            case "html":
                return html_reply("Sign in to use this network")
            case "hang":
                self._http.closing.wait(self.hang_seconds)
                return RESET
            case "reset":
                return RESET
        return self._reply(Refusal(fault).body)

    def _call(self, method, token, params):
        with self.lock:
            try:
                if method not in _METHODS:
                    raise Refusal("unknown_method")
                self._check_token(method, token or params.get("token"))
                return self._reply({"ok": True, **_METHODS[method](self, params)})
            except Refusal as refusal:
                return self._reply(refusal.body)
            except RateLimited as limit:
                return _rate_limited(limit.seconds)

    def _check_token(self, method, token):
        if not token:
            raise Refusal("not_authed")
        if token not in (self.bot_token, self.app_token):
            raise Refusal("invalid_auth")
        if (token == self.app_token) != (method == _CONNECT):
            raise Refusal("not_allowed_token_type")

    def _respond(self, path, body):
        try:
            self._response_urls[path].receive(body)
        except Refusal as refusal:
            return json_reply(refusal.body, 404 if str(refusal).endswith("_url") else 400)
        return Reply(200, b"ok", [("Content-Type", "text/plain")])

    def _reply(self, body):
        headers = {"x-oauth-scopes": ",".join(sorted(self.scopes))}
        if self.clock_offset is not None:
            seconds = time.time() + self.clock_offset.total_seconds()
            headers["Date"] = formatdate(seconds, usegmt=True)
        return json_reply(body, headers=headers)


def _rate_limited(seconds):
    return json_reply(Refusal("ratelimited").body, 429, {"Retry-After": seconds})


def _known(method):
    # A misspelt method would make a test pass without its fault.
    if method not in _METHODS and method != _RESPOND:
        raise ValueError(f"the Slack double has no method {method!r}")
    return method


def _decoded(params):
    """Structured arguments may arrive as JSON inside a string."""
    for name in ("blocks", "metadata", "view", "files"):
        if isinstance(params.get(name), str):
            with suppress(ValueError):
                params[name] = json.loads(params[name])
    return params
