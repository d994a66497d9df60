"""What a run has to tell besides its outcome."""

from collections import Counter
from dataclasses import dataclass, field

from jobs.secrets import redact

MOST_WARNINGS = 20


@dataclass
class Notes:
    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    unreadable_tickets: set[str] = field(default_factory=set)  # their keys, where known

    def warn(self, text: str) -> None:
        line = " ".join(redact(text).split())
        if line not in self.warnings and len(self.warnings) < MOST_WARNINGS:
            self.warnings.append(line)
