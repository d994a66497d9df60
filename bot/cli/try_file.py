"""`duebell try`: from a ticket export to its digest and SLA report, with no settings."""

import json
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from pathlib import Path

from tzlocal import get_localzone_name

from bot.cli.arguments import time_option
from bot.cli.init import write_new
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import Terminal, console, print_warnings
from bot.cli.tickets import show_whole_report
from bot.kinds.people_check import csv_line
from bot.runs.run import run_job
from bot.runs.scratch import scratch_state
from bot.slack.api import Attempt, SlackMessage
from bot.slack.in_memory import InMemorySlack
from jobs.people.people_file import COLUMNS, Person
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.times import show_time, wall_clock
from jobs.runtime.values import EMAIL, as_text, fold
from jobs.runtime.wording import counted
from jobs.settings.load import settings_from
from jobs.settings.root import Settings
from jobs.sources.file.export import Export, read_export
from jobs.sources.file.settings import FileSource
from jobs.sources.file.tickets import described
from storage.runs import Outcome

JOB, SOURCE = "overdue", "export"
MESSAGES_SHOWN = 4
# An error names a setting, and here the same is said with an option.
_OPTIONS = {
    "time_format": "--time-format",
    "columns": '--column "NAME=HEADING", once for each',
    "encoding": "--encoding",
    "default_target": "--target",
    "hours": "--hours",
    "country": "--country",
    "timezone": "--timezone",
}


@dataclass(frozen=True)
class Trial:
    """What was typed on the command line."""

    file: Path
    target: str
    hours: str | None
    timezone: str | None
    country: str | None
    at: str | None
    time_format: Sequence[str]
    columns: Sequence[str]
    encoding: str | None
    save: bool

    def settings_text(self, folder: Path) -> str:
        """Writes it as a settings file in that folder."""
        path = self.file.absolute()
        if path.is_relative_to(folder):
            path = Path(os.path.relpath(path, folder))
        if bad := [each for each in self.columns if not re.match(r"\w+=", each)]:
            raise SettingsError(f'--column "{bad[0]}": write NAME=HEADING, such as "key=Ticket No"')
        tables: dict[str, dict[str, object]] = {
            "": {"timezone": self.timezone or _machines_zone(), "people": "people.csv"},
            "[calendar]": {"country": self.country, "hours": self.hours},
            f"[sources.{SOURCE}]": {
                "kind": "file",
                "path": str(path),
                "columns": dict(each.split("=", 1) for each in self.columns),
                "time_format": list(self.time_format),
                "encoding": self.encoding,
            },
            f"[jobs.{JOB}]": {
                "kind": "overdue",
                "title": "Overdue tickets",
                "channel": "#support",
                "source": SOURCE,
                "layout": "single_thread",
                "default_target": self.target,
            },
        }
        return "\n".join(
            f"{heading}\n" + "".join(f"{k} = {_toml(v)}\n" for k, v in table.items() if v)
            for heading, table in tables.items()
        ).lstrip()


class _FirstMessages(InMemorySlack):
    """Keeps the text of only the messages that will be shown, and counts the others."""

    def post(self, channel: str, thread_ts: str | None, payload: SlackMessage) -> Attempt:
        return super().post(channel, thread_ts, payload if len(self.posts) < MESSAGES_SHOWN else {})


def try_file(trial: Trial, config: Path) -> None:
    """Shows how the file is read, its digest and its report. Only `--save` writes anything."""
    try:
        _try(trial, config)
    except Failure as failure:
        text = str(failure)
        options = [how for setting, how in _OPTIONS.items() if re.search(rf"\b{setting}\b", text)]
        if not options:
            raise
        end = "" if text.endswith((".", "?")) else "."
        raise type(failure)(f"{text}{end} With `try`, use {options[0]}") from None


def _try(trial: Trial, config: Path) -> None:
    folder, terminal, notes = config.absolute().parent, Terminal(console()), RunReport()
    text = trial.settings_text(folder)
    settings = settings_from(tomllib.loads(text) | {"people": None}, folder, "try")
    now = time_option(settings.timezone, "--at", trial.at) if trial.at else wall_clock()
    source = settings.sources[SOURCE]
    assert isinstance(source, FileSource)
    with progress_bars():
        source.hold(export := read_export(source))
    if not export.table.rows:
        raise Failure(f"{source.path.name}: has no tickets beneath its header")
    terminal.say(f"{source.path.name}: {counted(len(export.table.rows), 'row')}", "bold")
    for sentence in described(source, export):
        terminal.say(sentence)
    terminal.say(_assumptions(trial, export))
    if _show_digest(terminal, settings, now, notes):
        terminal.say("")
        show_whole_report(settings, JOB, now, notes)
    print_warnings(notes)
    terminal.say("")
    if trial.save:
        write_new(config, text)
        write_new(config.parent / "people.csv", _people(export))
    terminal.say(_next_steps(trial, config))


def _assumptions(trial: Trial, export: Export) -> str:
    days_off = (
        f"Weekends and the holidays of {trial.country.upper()}"
        if trial.country
        else "Only weekends"
    )
    hours = f"the hours are {trial.hours}" if trial.hours else "all their hours count"
    said = f"Each ticket has {trial.target}. {days_off} are days off. On business days, {hours}."
    if due := export.headings.get("due"):
        said += f' "{due}" is not used. To go by it, add due = {_toml(due)} under [jobs.{JOB}].'
    return said


def _show_digest(terminal: Terminal, settings: Settings, now: datetime, notes: RunReport) -> int:
    """Makes a real run on a scratch state and shows it. Returns how many tickets are closed."""
    job, slack = settings.job(JOB), _FirstMessages()
    if not job.timetable().is_on_duty(now):
        now = job.timetable().next_business_morning(now)
        terminal.say("A day off has no digest, so this is that of the next business day.")
    with scratch_state(settings, copy=False) as scratch, progress_bars():
        result = run_job(scratch, slack, job, now, may_go_back=True)
    if result.run.outcome is not Outcome.OK:
        raise (SettingsError if result.is_settings_error else Failure)(result.run.detail)
    counts = {name: result.run.counts.get(name, 0) for name in ("closed", "open", "overdue")}
    terminal.say(
        f"{counts['closed']:,} closed, {counts['open']:,} open, {counts['overdue']:,} overdue.\n"
    )
    terminal.say(f"The digest at {show_time(now, job.zone)}", "bold")
    terminal.posts(slack.posts[:MESSAGES_SHOWN])
    if more := len(slack.posts[MESSAGES_SHOWN:]):
        terminal.say(f"{counted(more, 'more message')} would follow in the thread.", "dim")
    for warning in result.run.warnings:
        notes.warn(warning)
    return counts["closed"]


def _next_steps(trial: Trial, config: Path) -> str:
    if not trial.save:
        return (
            "Next: fit it to your team with --target, --hours, --country and --timezone. Then add "
            f"--save, which writes {config} and people.csv."
        )
    return (
        f"Next: `duebell run {JOB} --dry-run` shows the whole digest from {config}. Set its "
        "channel, and give each person in people.csv a slack_id or an email. `duebell init` keeps "
        "both files, and prints the steps to Slack."
    )


def _people(export: Export) -> str:
    """Returns a people file with a row for each assignee."""
    table = export.table
    at = table.columns.index("assignee")
    names = {fold(name): name for name in sorted({as_text(row[at]) for row in table.rows} - {""})}
    people = (Person(name, email=name if EMAIL.fullmatch(name) else "") for name in names.values())
    return "".join(f"{csv_line(row)}\n" for row in (COLUMNS, *map(astuple, people)))


def _machines_zone() -> str:
    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError, OSError):
        raise SettingsError("this machine's timezone is not known") from None


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
