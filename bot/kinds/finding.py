"""One line of `duebell check`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from jobs.runtime.errors import describe


class Level(StrEnum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    lines: tuple[str, ...] = ()  # ready to be copied


def passed(text: str) -> Finding:
    return Finding(Level.PASS, text)


def warned(text: str, *lines: str) -> Finding:
    return Finding(Level.WARN, text, lines)


def failed(text: str) -> Finding:
    return Finding(Level.FAIL, text)


def until_failure(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings, and an error as the last of them, so that other checks go on."""
    try:
        yield from findings
    except Exception as error:
        yield failed(describe(error))
