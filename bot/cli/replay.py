"""`duebell replay`"""

from bot.cli.arguments import duration_option, span_options
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import Terminal, console
from bot.runs.replay import replay
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted
from jobs.settings.root import Settings


def show_replay(
    settings: Settings, name: str, start: str, end: str, lag: str, lookback: str | None
) -> None:
    job = settings.job(name)
    first, last = span_options(settings, start, end)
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
