"""The HTTP server under every double: a function from Request to Reply, on 127.0.0.1."""

import json
import socket
import struct
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit

# Answer with this to reset the connection instead of replying.
RESET = object()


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
    def __init__(self, answer, tls=None):
        self.answer = answer
        self.tls = tls
        self.closing = threading.Event()
        self.crashes = []
        self._server = _Server(self, 0)
        self._listening = False
        self.port = self._server.server_address[1]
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
        if not self._listening:
            self._listening = True
            self._server.server_activate()
            threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def refuse_connections(self):
        self._stop()
        # Bound but not listening, so that a parallel test is not handed the port meanwhile.
        self._server = _Server(self, self.port)

    def _stop(self):
        if self._listening:
            self._listening = False
            hang_up(self._server.socket)  # On Linux this wakes the poll at once.
            self._server.shutdown()
        self._server.server_close()
        for connection in self._server.connections.copy():
            hang_up(connection)


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, loopback, port):
        super().__init__(("127.0.0.1", port), _Handler, bind_and_activate=False)
        self.loopback = loopback
        self.connections = set()
        TCPServer.server_bind(self)  # HTTPServer's own waits for a reverse DNS look-up.

    def get_request(self):
        connection, address = super().get_request()
        if tls := self.loopback.tls:
            # The first read shakes hands, so a slow client does not hold up the accepting thread.
            connection = tls.wrap_socket(
                connection, server_side=True, do_handshake_on_connect=False
            )
        self.connections.add(connection)
        return connection, address

    def close_request(self, request):
        self.connections.discard(request)
        super().close_request(request)

    def handle_error(self, request, client_address):
        error = sys.exc_info()[1]
        if not isinstance(error, OSError):  # Clients are killed and time out on purpose.
            self.loopback.crashes.append(error)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            self._reset()
            return
        reply = self.server.loopback.answer(Request(self.command, self.path, self.headers, body))
        if reply is RESET:
            self._reset()
            return
        self.send_response_only(reply.status)
        for name, value in [*reply.headers, ("Content-Length", len(reply.body))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut else reply.body)
        self.close_connection |= reply.cut

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = _serve

    def _reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.connection.close()
        self.close_connection = True

    def log_message(self, *_):
        pass


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
