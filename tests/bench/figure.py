"""One measurement beside its baseline, and the setting in which it is taken."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.doubles.slack import Slack
from tests.team import Team


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    baseline: str
    target: str
    holds: bool


@contextmanager
def new_team():
    with TemporaryDirectory() as folder, Slack() as slack:
        yield Team(Path(folder), slack)
    assert slack.violations == []


def at_most(work, seconds, baseline_seconds, baseline, times):
    ratio = seconds / baseline_seconds
    return Figure(
        work,
        f"{shown(seconds)} ({ratio:.2f} times)",
        f"{shown(baseline_seconds)} {baseline}",
        f"at most {times:g} times",
        ratio <= times,
    )


def under(work, value, limit, unit):
    return Figure(work, f"{value:.3g} {unit}", "", f"under {limit:g} {unit}", value < limit)


def shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
