"""`duebell status` and `duebell why`, which change nothing."""

import json
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path

import click

from bot.cli.arguments import time_option
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import Terminal, console, print_warnings
from bot.kinds.table import views_of
from bot.kinds.views import Views
from bot.listeners.status import status_message
from bot.listeners.why import explain, never_seen
from bot.runs.scratch import scratch_state, state_to_ask
from bot.runs.status import statuses_of
from bot.slack.blocks import texts_of
from jobs.kinds.job import Job
from jobs.runtime.errors import SettingsError
from jobs.runtime.times import wall_clock
from jobs.settings.context import JobContext
from jobs.settings.load import load_settings, state_named_in
from jobs.settings.root import Settings
from storage.files import open_state
from storage.locks import settings_notice, socket_notice
from storage.state import State


def show_status(config: Path, *, as_json: bool) -> None:
    unused = settings_notice(state_named_in(config)).read()
    try:
        settings = load_settings(config)
    except SettingsError as error:
        raise SettingsError(unused or str(error)) from None
    with state_to_ask(settings) as state:
        statuses = statuses_of(settings, state, settings.jobs.values(), wall_clock())
    trouble = socket_notice(settings.state).read()
    if as_json:
        jobs = {name: asdict(status) for name, status in statuses.items()}
        troubles = {"socket_trouble": trouble, "settings_trouble": unused}
        click.echo(json.dumps({"jobs": jobs} | troubles, indent=2, default=_as_json))
    else:
        terminal, layout = Terminal(console()), status_message(statuses, settings).blocks
        for notice in filter(None, (trouble, unused)):
            terminal.say(f"{notice}\n", "bold")
        terminal.lines(f"{text}\n" for block in layout for text in texts_of(block))


def show_why(settings: Settings, subject: str, at: str | None = None) -> None:
    """Explain a key from the state or, with `at` or where that has no answer, from a new read."""
    terminal = Terminal(console())
    with state_to_ask(settings) as state:
        if not at and (lines := explain(_kinds(settings, state, at), subject)):
            terminal.lines(lines)
            return
    with scratch_state(settings, copy=True) as scratch, open_state(scratch.state) as state:
        kinds = _kinds(scratch, state, at)
        with progress_bars():
            notes = {
                kind: note for kind in kinds if (note := kind.read_anew(is_asked_for=bool(at)))
            }
        if at and not notes:
            raise SettingsError("--at is for the tickets of an overdue job, and there is none")
        for kind in notes:
            print_warnings(kind.context.report)
        terminal.lines(explain(kinds, subject) or never_seen(kinds, subject))
    for note in notes.values():
        terminal.say(note, "dim")


def _kinds(settings: Settings, state: State, at: str | None) -> list[Views[Job]]:
    """Return each job's views as of now, or of that time in the job's own zone."""

    def views(job: Job) -> Views[Job]:
        now = time_option(job.zone, "--at", at) if at else wall_clock()
        return views_of(JobContext(settings, state.of(job.id), job, now))

    return list(map(views, settings.jobs.values()))


def _as_json(value: date | timedelta) -> str | int:
    return round(value.total_seconds()) if isinstance(value, timedelta) else value.isoformat()
