"""The HTTP server under every double: a function from Request to Reply, on 127.0.0.1."""

import json
import re
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.client import responses
from urllib.parse import parse_qsl, urlsplit

# Answer with this to reset the connection instead of replying.
RESET = object()
_REQUEST_LINE = re.compile(r"(GET|POST|PUT|DELETE|HEAD) (\S+) HTTP/1\.1\r\n")


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    def params(self):
        """The query merged with the form or JSON body. Raises ValueError on a bad body."""
        query = _form(urlsplit(self.target).query)
        if not self.body:
            return query
        if self.headers.get_content_type() != "application/json":
            return query | _form(self.body.decode())
        body = json.loads(self.body)
        if isinstance(body, dict):
            return query | body
        raise ValueError("the body is not a JSON object")


def _form(text):
    params = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
        params[name] = f"{params[name]},{value}" if name in params else value
    return params


@dataclass
class Reply:
    status: int
    body: bytes
    headers: list = field(default_factory=list)
    cut: bool = False


def json_reply(body, status=200, headers=None):
    headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    return Reply(status, json.dumps(body).encode(), list(headers.items()))


def html_reply(text, status=200):
    page = f"<!DOCTYPE html><html><body>{text}</body></html>"
    return Reply(status, page.encode(), [("Content-Type", "text/html; charset=utf-8")])


def hang_up(connection):
    # The base method, because SSLSocket's own drops TLS state that another thread is reading.
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class Loopback:
    """Serves each connection on the thread that accepted it, which then waits for another.

    Slack's SDK connects anew for every call. With `http.server`, which starts a thread for each
    and parses its headers as an email's, a call costs twice as much.
    """

    def __init__(self, answer, tls=None):
        self.answer = answer
        self.tls = tls
        self.closing = threading.Event()
        self.crashes = []
        self._socket = _bound(0)
        self._listening = False
        self._waiting = 0  # threads that wait for a connection, or are about to
        self._connections = set()
        self._changed = threading.Condition()
        self.port = self._socket.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        self.listen()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._stop()
        # To a client, a bug in a double or in a test's callback looks like an injected fault.
        if self.crashes:
            raise self.crashes[0]

    def listen(self):
        with self._changed:
            if not self._listening:
                self._listening = True
                self._socket.listen(1024)
                self._add_thread()

    def refuse_connections(self):
        self._stop()
        # Bound but not listening, so that a parallel test is not handed the port meanwhile.
        self._socket = _bound(self.port)

    def _stop(self):
        with self._changed:
            self._listening = False
            for _ in range(self._waiting):  # Only a connection wakes `accept` on every system.
                socket.create_connection(("127.0.0.1", self.port)).close()
            self._changed.wait_for(lambda: not self._waiting)
            self._socket.close()
            for connection in self._connections:
                hang_up(connection)

    def _add_thread(self):
        self._waiting += 1
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self):
        while connection := self._accept():
            try:
                with connection.makefile("rb") as stream:
                    while self._exchange(connection, stream):
                        pass
            except OSError:
                pass  # Clients are killed and time out on purpose.
            except BaseException as error:
                self.crashes.append(error)
            with self._changed:
                self._connections.remove(connection)
                connection.close()
                if not self._listening:
                    return
                self._waiting += 1

    def _accept(self):
        """The next connection, or None once the server has stopped."""
        connection = None
        while connection is None:
            with suppress(OSError):  # The client may be gone already.
                connection = self._secured(self._socket.accept()[0])
        with self._changed:
            self._waiting -= 1
            if not self._listening:
                self._changed.notify_all()
                connection.close()
                return None
            if not self._waiting:
                self._add_thread()
            self._connections.add(connection)
            return connection

    def _secured(self, connection):
        if self.tls is None or not self._listening:
            return connection
        # The first read shakes hands, by when another thread is accepting.
        return self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)

    def _exchange(self, connection, stream):
        """Answer one request. Returns whether the connection stays open for another."""
        if (request := _read_request(stream)) is None:
            return False
        if (reply := self.answer(request)) is RESET:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return False
        headers = [*reply.headers, ("Content-Length", len(reply.body))]
        lines = [
            f"HTTP/1.1 {reply.status} {responses.get(reply.status, '')}",
            *(f"{name}: {value}" for name, value in headers),
        ]
        body = reply.body[: len(reply.body) // 2] if reply.cut else reply.body
        connection.sendall("\r\n".join([*lines, "", ""]).encode("latin-1") + body)
        return not reply.cut and request.headers.get("Connection", "").lower() != "close"


def _bound(port):
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    bound.bind(("127.0.0.1", port))
    return bound


def _read_request(stream):
    """The next request, or None unless the client sends a whole one."""
    if not (start := _REQUEST_LINE.fullmatch(stream.readline().decode("latin-1"))):
        return None
    headers = Message()
    while (line := stream.readline().decode("latin-1")) != "\r\n":
        if not line:
            return None
        name, _, value = line.partition(":")
        headers[name] = value.strip()
    length = int(headers.get("Content-Length", 0))
    body = stream.read(length)
    return Request(*start.groups(), headers, body) if len(body) == length else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
