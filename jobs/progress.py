"""Progress of long work, as log records that only a terminal listens to."""

import logging

log = logging.getLogger("duebell.progress")
log.propagate = False


def report(task: str, done: int, total: int | None) -> None:
    log.info(task, extra={"done": done, "total": total})
