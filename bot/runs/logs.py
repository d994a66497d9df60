"""Logging to standard error, as text or JSON, with secrets blanked out."""

import json
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime

from jobs.runtime.errors import redact

log = logging.getLogger("duebell")


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{_time(record)} {record.levelname} {_message(record)}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname, "message": _message(record)}
        return json.dumps(line | getattr(record, "fields", {}))


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")


def _message(record: logging.LogRecord) -> str:
    return "".join(filter(str.isprintable, redact(record.getMessage())))


class _Stderr(logging.Handler):
    """Writes to whatever is standard error at that moment, since a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a log on a full disk must not stop the work, or the alarm
            print(self.format(record), file=sys.stderr, flush=True)


def configure(*, as_json: bool) -> None:
    handler = _Stderr()
    handler.setFormatter(_Json() if as_json else _Text())
    log.handlers = [handler]
    log.setLevel(logging.INFO)
    log.propagate = False
    # Libraries log payloads and query results, which hold customers' text.
    logging.basicConfig(handlers=[logging.NullHandler()])
