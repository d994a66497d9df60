"""`duebell check` and `duebell replay`, which try the settings out and change nothing."""

from collections import Counter
from pathlib import Path

from rich.text import Text

from bot.checks.everything import check_everything
from bot.cli.arguments import duration_option, span_options
from bot.cli.demo import sample_layouts
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import Terminal, console, harmless
from bot.kinds.finding import Finding, Level
from bot.runs.replay import replay
from jobs.runtime.errors import SettingsError, describe, redact
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from jobs.settings.load import load_settings
from jobs.settings.root import Settings

STYLES = {Level.PASS: "green", Level.WARN: "yellow", Level.FAIL: "bold red"}


def run_checks(config: Path, name: str | None, *, send_test: bool) -> int:
    terminal = Terminal(console())
    try:
        settings = load_settings(config)
    except SettingsError as error:
        _show(terminal, Finding(Level.FAIL, describe(error)))
        return 2
    jobs = [settings.job(name)] if name else list(settings.jobs.values())
    _show(terminal, Finding(Level.PASS, f"settings: {config} loads"))
    levels = Counter([Level.PASS])
    for finding in check_everything(settings, jobs, sample_layouts, send_test=send_test):
        levels[finding.level] += 1
        _show(terminal, finding)
    terminal.say(", ".join(f"{levels[level]} {level}" for level in Level), "bold")
    return 1 if levels[Level.FAIL] else 0


def _show(terminal: Terminal, finding: Finding) -> None:
    text = harmless(redact("\n      ".join([finding.text, *finding.lines])))
    line = Text.assemble((finding.level.value, STYLES[finding.level]), "  ", text)
    terminal.out.print(line, soft_wrap=True)


def show_replay(
    settings: Settings, name: str, start: str, end: str, lag: str, lookback: str | None
) -> None:
    job = settings.job(name)
    first, last = span_options(job.zone, start, end)
    delay = duration_option("--lag", lag)
    window = duration_option("--lookback", lookback) if lookback else None
    with progress_bars():
        result = replay(settings, job, first, last, delay, window)

    terminal = Terminal(console())
    total = result.by_type.total()
    terminal.say(f"{counted(total, 'alert')} from a view that lags {show_duration(delay)}", "bold")
    terminal.counts("By type", dict(result.by_type.most_common()))
    terminal.counts("By person", dict(result.by_person.most_common()))
    terminal.counts("By day", result.by_day)
    terminal.counts("Verdicts", dict(result.verdicts.most_common()))
    terminal.say(
        f"A job that reads only the last {lookback or show_duration(result.plain_window)} "
        f"would have missed {result.missed_by_plain_window:,} of {total:,}."
    )
    for warning in result.warnings:
        terminal.say(f"Warning: {warning}")
    terminal.say(
        "A view holds only current statuses and owners, so cases that have since closed or moved "
        "are judged as they are today, not as they were."
    )
