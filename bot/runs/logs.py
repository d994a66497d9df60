"""Logging to standard error, as text or JSON, with secrets blanked out."""

import json
import logging
import sys
from contextlib import suppress
from datetime import UTC, datetime

from jobs.runtime.errors import redact

log = logging.getLogger("duebell")


class _Stderr(logging.Handler):
    """Writes to whatever is standard error at that moment, since a progress bar swaps it."""

    as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds"),
            "level": record.levelname,
            "message": "".join(filter(str.isprintable, redact(record.getMessage()))),
        }
        fields = getattr(record, "fields", {})
        text = json.dumps(line | fields) if self.as_json else " ".join(line.values())
        with suppress(OSError):  # a log on a full disk must not stop the work, or the alarm
            print(text, file=sys.stderr, flush=True)


def configure(*, as_json: bool) -> None:
    handler = _Stderr()
    handler.as_json = as_json
    log.handlers = [handler]
    log.setLevel(logging.INFO)
    log.propagate = False
    # Libraries log payloads and query results, which hold customers' text.
    logging.basicConfig(handlers=[logging.NullHandler()])
