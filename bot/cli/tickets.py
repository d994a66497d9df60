"""`duebell export` and `duebell report`, which print an overdue job's tickets."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from bot.cli.arguments import span_options, time_option
from bot.cli.progress_bars import progress_bars
from bot.cli.terminal import Terminal, console, harmless, print_bytes, print_json, print_warnings
from bot.kinds.overdue.views import warn_of_doubts
from jobs.kinds.overdue import export
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.export import spreadsheet
from jobs.kinds.overdue.report import Report, Results, Score, read_report
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.times import show_span, show_time, wall_clock
from jobs.runtime.wording import counted
from jobs.settings.root import Settings

FIGURES = ("met", "missed", "not_judged", "share_met", "median_seconds", "p90_seconds")


def _overdue_job(settings: Settings, name: str, command: str) -> OverdueJob:
    """Return the overdue job that the command line names, or raise a SettingsError."""
    names = {job.name: job for job in settings.jobs_of(OverdueJob)}
    if settings.job(name).name not in names:
        others = f"Name one of: {', '.join(names)}" if names else "The settings have none"
        raise SettingsError(f'{command} is for an overdue job, which "{name}" is not. {others}')
    return names[name]


def export_backlog(settings: Settings, name: str, at: str | None, form: str) -> None:
    job, report = _overdue_job(settings, name, "export"), RunReport()
    now = time_option(job.zone, "--at", at) if at else wall_clock()
    with progress_bars():
        backlog = read_backlog(job, now, report, exact=True)
    if form == "json":
        print_json(list(export.rows(job, backlog.tickets)))
    else:
        print_bytes(export.csv_bytes(job, backlog.tickets))
    warn_of_doubts(job, backlog.tickets, report)
    print_warnings(report)


def show_report(
    settings: Settings,
    name: str,
    start: str,
    end: str,
    trial: Path | None,
    by: Sequence[str],
    form: str,
) -> None:
    job, notes = _overdue_job(settings, name, "report"), RunReport()
    first, last = span_options(job.zone, start, end)
    with progress_bars():
        report = read_report(job, first, last, wall_clock(), notes, trial=trial, by=by)
    if form == "json":
        tried = _as_json(report.trial) if report.trial else None
        print_json({"current": _as_json(report.current), "trial": tried})
    elif form == "csv":
        columns = ("sla", "by", "name", *FIGURES, *["timer"] * bool(job.timers))
        print_bytes(spreadsheet(columns, _as_rows(report)))
    else:
        zone = job.zone
        _draw(
            job, report, f"from {show_time(first, zone)} and before {show_time(last, zone)}", trial
        )
    print_warnings(notes)


def _figures(score: Score) -> dict[str, object]:
    share = None if score.share_met is None else round(score.share_met, 4)
    spans = (None if s is None else round(s.total_seconds()) for s in (score.median, score.p90))
    values = (score.met, score.missed, score.not_judged, share, *spans)
    return dict(zip(FIGURES, values, strict=True))


def _as_json(results: Results) -> dict[str, object]:
    groups = {
        f"by_{by}": {name: _figures(score) for name, score in scores.items()}
        for by, scores in results.groups.items()
    }
    timers = {name: _as_json(each) for name, each in results.timers.items()}
    return {**_figures(results.total), **groups, "timers": timers}


def _as_rows(report: Report) -> Iterator[dict[str, object]]:
    for sla, whole in (("current", report.current), ("trial", report.trial)):
        for timer, results in whole.by_timer.items() if whole else ():
            for by, scores in ({"total": {"": results.total}} | results.groups).items():
                for name, score in scores.items():
                    yield {"sla": sla, "by": by, "name": name, "timer": timer} | _figures(score)


def _draw(job: OverdueJob, report: Report, span: str, trial: Path | None) -> None:
    terminal, total = Terminal(console()), report.current.total
    terminal.say(f"{counted(total.resolved, 'ticket')} resolved {span}", "bold")
    if not total.resolved:
        return
    for timer, results in report.current.by_timer.items():
        if title := job.timer_title(timer):
            terminal.say(title, "bold")
        _draw_timer(terminal, Report(results, report.trial and report.trial.by_timer[timer]), trial)
    terminal.say("Times are the working time used, less pauses.", "dim")


def _draw_timer(terminal: Terminal, report: Report, trial: Path | None) -> None:
    terminal.say(f"Today's SLA: {_in_words(report.current.total)}")
    if trial and report.trial:
        terminal.say(f"With {trial.name}: {_in_words(report.trial.total)}")
    for by, scores in report.current.groups.items():
        table = Table("Week of" if by == "week" else by.title(), box=box.SIMPLE_HEAD)
        table.add_column("Share met", no_wrap=True)
        for heading in ("Met", "Missed", "Median", "90th pct."):
            table.add_column(heading, justify="right")
        if report.trial:
            table.add_column("Trial", no_wrap=True)
        for name, score in scores.items():
            cells = [f"{score.met:,}", f"{score.missed:,}", _span(score.median), _span(score.p90)]
            tried = [_bar(report.trial.groups[by].get(name))] if report.trial else []
            table.add_row(Text(harmless(name)), _bar(score), *cells, *tried)
        terminal.out.print(table)


def _in_words(score: Score) -> str:
    unjudged = f", {score.not_judged:,} not judged" if score.not_judged else ""
    return (
        f"{score.met:,} met ({score.percent}), {score.missed:,} missed{unjudged}. Time used: "
        f"median {_span(score.median)}, 90th percentile {_span(score.p90)}."
    )


def _bar(score: Score | None) -> Text:
    if not (score and score.judged):
        return Text("not judged", "dim")
    return Text.assemble((score.bar, "blue"), f" {score.percent:>4}")


def _span(span: timedelta | None) -> str:
    return "-" if span is None else show_span(span)


def show_whole_report(settings: Settings, name: str, now: datetime, notes: RunReport) -> None:
    """Print the report of every ticket that the job's source shows as resolved."""
    job, ever = _overdue_job(settings, name, "report"), timedelta(days=200 * 365)
    with progress_bars():
        report = read_report(job, now - ever, now + ever, now, notes)
    _draw(job, report, "in all", None)
