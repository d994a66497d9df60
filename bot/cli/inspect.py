"""`duebell status` and `duebell why`"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date, timedelta

import click

from bot.cli.terminal import Terminal, console
from bot.messages.blocks import texts_of
from bot.messages.explanation import never_seen as never_seen_lines
from bot.messages.status import status_message
from bot.runs.explain import explain, never_seen
from bot.runs.scratch import scratch_state
from jobs.settings.root import Settings
from jobs.status import status_of
from jobs.times import wall_clock
from storage.files import open_state, verify
from storage.state import State


def show_status(settings: Settings, *, as_json: bool) -> None:
    with _existing_state(settings) as state:
        now = wall_clock()
        statuses = {
            name: status_of(settings, state, job, now) for name, job in settings.jobs.items()
        }
    if as_json:
        jobs = {name: asdict(status) for name, status in statuses.items()}
        click.echo(json.dumps({"jobs": jobs}, indent=2, default=_as_json))
    else:
        layout = status_message(statuses, settings.timezone).blocks
        Terminal(console()).lines(f"{text}\n" for block in layout for text in texts_of(block))


def show_why(settings: Settings, subject: str) -> None:
    jobs = settings.jobs.values()
    with _existing_state(settings) as state:
        found = [explain(settings, state, job, subject, wall_clock()) for job in jobs]
        lines = [line for each in found if each for line in each.lines]
        lines = lines or never_seen_lines(subject, [never_seen(settings, state, j) for j in jobs])
    Terminal(console()).lines(lines)


@contextmanager
def _existing_state(settings: Settings) -> Iterator[State]:
    """A question must not create the state: under another user, the job could not open it."""
    verify(settings.state)
    with (
        scratch_state(settings, copy=False) as empty,
        open_state(settings.state if settings.state.exists() else empty.state) as state,
    ):
        yield state


def _as_json(value: date | timedelta) -> str | int:
    return round(value.total_seconds()) if isinstance(value, timedelta) else value.isoformat()
