"""Serves /healthz and /metrics."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from bot.runs.status import JobStatus, statuses_of
from bot.service.socket_mode import Socket
from jobs.runtime.errors import SettingsError
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from jobs.settings.service import Monitoring
from storage.files import open_state
from storage.state import StateError

Reading = datetime | timedelta | int | None
GAUGES: dict[str, tuple[str, Callable[[JobStatus], Reading]]] = {
    "last_run_failed": ("1 if it failed or died", lambda s: s.outcome in ("failed", "interrupted")),
    "last_success_timestamp_seconds": ("The last run that ended ok", lambda s: s.last_success),
    "watermark_timestamp_seconds": ("The newest activity read", lambda s: s.watermark),
    "lag_max_seconds": ("The view's longest recent lag", lambda s: s.lag_max),
    "messages_queued": ("Messages waiting to be posted", lambda s: s.queued),
    "messages_uncertain": ("Posts that Slack has not confirmed", lambda s: len(s.uncertain)),
    "people_unpinged": ("People who could not be pinged", lambda s: len(s.unpinged)),
    "alerts_open": ("Alerts that nobody has acknowledged or snoozed", lambda s: s.open_alerts),
    "last_read_timestamp_seconds": ("The last read of the source", lambda s: s.read_at),
    "tickets_overdue": ("Overdue tickets", lambda s: s.backlog.overdue if s.backlog else None),
}


@dataclass
class _Gauges(Collector):
    settings: Settings
    is_connected: bool

    def collect(self) -> Iterator[Metric]:
        with open_state(self.settings.state) as state:
            statuses = statuses_of(self.settings, state, self.settings.jobs.values(), wall_clock())
        yield GaugeMetricFamily("duebell_socket_connected", "1 if it is open", self.is_connected)
        for name, (about, read) in GAUGES.items():
            gauge = GaugeMetricFamily(f"duebell_{name}", about, labels=["job_name"])
            for job, status in statuses.items():
                if (reading := read(status)) is not None:
                    gauge.add_metric([job], _number(reading))
            yield gauge


def _number(reading: datetime | timedelta | int) -> float:
    if isinstance(reading, datetime):
        return reading.timestamp()
    return reading.total_seconds() if isinstance(reading, timedelta) else reading


def start_monitoring(address: Monitoring, is_alive: Callable[[], bool], socket: Socket) -> None:
    def page(path: str) -> tuple[int, bytes]:
        if path == "/metrics":
            return 200, generate_latest(_Gauges(socket.settings, socket.is_connected()))
        if path != "/healthz":
            return 404, b"not found\n"
        with open_state(socket.settings.state):
            if not is_alive():
                return 503, b"the scheduler has stopped\n"
        # A restart mends neither a source nor a blocked socket, and would hold up the alerts.
        trouble = socket.trouble
        return 200, f"degraded: {trouble}\n".encode() if trouble else b"ok\n"

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            try:
                status, body = page(self.path.partition("?")[0])
            except StateError:
                status, body = 503, b"the state cannot be used\n"
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer((address.host, address.port), Handler)
    except OSError as error:
        raise SettingsError(
            f"monitoring: cannot listen on {address.host}:{address.port} ({error.strerror})"
        ) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
