"""`duebell status` and `duebell why`, which change nothing."""

import json
from dataclasses import asdict
from datetime import date, datetime, timedelta

import click

from bot.cli.arguments import time_option
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import Terminal, console, print_doubts, print_warnings
from bot.kinds.table import views_of
from bot.kinds.views import Views
from bot.listeners.status import status_message
from bot.listeners.why import explain, never_seen
from bot.runs.scratch import scratch_state, state_to_ask
from bot.runs.status import statuses_of
from bot.slack.blocks import texts_of
from jobs.kinds.job import Job
from jobs.kinds.overdue.reading import read_backlog
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, SettingsError, describe
from jobs.runtime.times import wall_clock
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from storage import backlog
from storage.files import open_state
from storage.locks import socket_notice
from storage.state import State


def show_status(settings: Settings, *, as_json: bool) -> None:
    with state_to_ask(settings) as state:
        statuses = statuses_of(settings, state, settings.jobs.values(), wall_clock())
    trouble = socket_notice(settings.state).read()
    if as_json:
        jobs = {name: asdict(status) for name, status in statuses.items()}
        click.echo(
            json.dumps({"jobs": jobs, "socket_trouble": trouble}, indent=2, default=_as_json)
        )
    else:
        terminal, layout = Terminal(console()), status_message(statuses, settings.timezone).blocks
        if trouble:
            terminal.say(f"{trouble}\n", "bold")
        terminal.lines(f"{text}\n" for block in layout for text in texts_of(block))


def show_why(settings: Settings, subject: str, at: str | None = None) -> None:
    """From the state, unless that has no answer and lacks a backlog, or `at` is given."""
    terminal, now = Terminal(console()), time_option(settings, "--at", at) if at else wall_clock()
    with state_to_ask(settings) as state:
        kinds, jobs = _kinds(settings, state, now), settings.jobs_of(OverdueJob)
        unread = [job for job in jobs if at or backlog.totals(state.of(job.id)) is None]
        if at and not jobs:
            raise SettingsError("--at is for the tickets of an overdue job, and there is none")
        lines = [] if at else explain(kinds, subject)
        if lines or not unread:
            terminal.lines(lines or never_seen(kinds, subject))
            return
    with scratch_state(settings, copy=True) as scratch, open_state(scratch.state) as state:
        notes = [
            _read_anew(JobContext(scratch, state.of(job.id), job, now), bool(at)) for job in unread
        ]
        kinds = _kinds(scratch, state, now)
        terminal.lines(explain(kinds, subject) or never_seen(kinds, subject))
    for note in notes:
        terminal.say(note, "dim")


def _kinds(settings: Settings, state: State, now: datetime) -> list[Views[Job]]:
    return [
        views_of(JobContext(settings, state.of(job.id), job, now)) for job in settings.jobs.values()
    ]


def _read_anew(context: JobContext[OverdueJob], is_asked_for: bool) -> str:
    """Returns a sentence on how that went. Raises a Failure only if the read was asked for."""
    job = context.job
    try:
        with progress_bars():
            read = read_backlog(job, context.now, context.report, exact=True)
    except Failure as failure:
        if is_asked_for:
            raise
        return f"{job.name} has no stored backlog, and cannot read one: {describe(failure)}"
    backlog.replace(context.state, read, may_go_back=True)
    print_warnings(context.report)
    print_doubts(job, read.tickets)
    why = "--at is given" if is_asked_for else "it has no stored backlog"
    return f"The source of {job.name} was read just now, as in a dry run, since {why}."


def _as_json(value: date | timedelta) -> str | int:
    return round(value.total_seconds()) if isinstance(value, timedelta) else value.isoformat()
