"""What a run has to tell besides its outcome: counts, warnings and its progress."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from jobs.runtime.errors import redact

MOST_WARNINGS = 20
KEYLESS = "without_key"  # a count of rows, which later runs compare theirs with


@dataclass
class RunReport:
    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    unreadable_tickets: set[str] = field(default_factory=set)  # their keys, where known

    def warn(self, text: str) -> None:
        line = " ".join(redact(text).split())
        if line not in self.warnings and len(self.warnings) < MOST_WARNINGS:
            self.warnings.append(line)


# Only a terminal listens to it.
progress_log = logging.getLogger("duebell.progress")
progress_log.propagate = False


def report_progress(task: str, done: int, total: int | None) -> None:
    progress_log.info(task, extra={"done": done, "total": total})
