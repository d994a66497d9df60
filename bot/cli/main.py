"""The commands and their options. Each imports its work when called, so --help stays quick."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from jobs.settings.root import Settings

_at = click.option(
    "--at",
    metavar="TIME",
    help="Take this ISO 8601 time as now. Without an offset it is in the job's zone.",
)
_to = click.option("--to", "end", metavar="TIME", required=True, help="The time to stop before.")


class _Commands(click.Group):
    """Turns every failure into one line and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            from jobs.runtime.errors import SettingsError, describe

            click.echo(f"Error: {describe(error)}", err=True)
            ctx.exit(2 if isinstance(error, SettingsError) else 1)


def _format(*forms: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choice = click.Choice(forms)
    return click.option(
        "--format",
        "form",
        type=choice,
        default=forms[0],
        show_default=True,
        help="How to print it.",
    )


def _settings() -> Settings:
    from jobs.settings.load import load_settings

    return load_settings(_config())


def _config() -> Path:
    config: Path = click.get_current_context().find_root().params["config"]
    return config


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    default="duebell.toml",
    envvar="DUEBELL_CONFIG",
    help="The settings file. The default is $DUEBELL_CONFIG, then duebell.toml.",
)
@click.option(
    "--json-logs",
    is_flag=True,
    envvar="DUEBELL_JSON_LOGS",
    help="Log lines as JSON, as DUEBELL_JSON_LOGS=1 does.",
)
@click.version_option(package_name="duebell", prog_name="duebell")
def duebell(config: Path, json_logs: bool) -> None:
    """Slack alerts for whatever needs a person: none lost, none sent twice."""
    from bot.runs import logs

    logs.configure(as_json=json_logs)


@duebell.command()
def demo() -> None:
    """Show every kind of job and both slash commands on sample data."""
    from bot.cli.demo import show_demo
    from bot.cli.terminal import console

    show_demo(console())


@duebell.command()
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(["cases", "events", "conditions", "deadlines", "overdue"]),
    multiple=True,
    help="A kind of job to start with. Repeat it for several.",
)
def init(kinds: tuple[str, ...]) -> None:
    """Write a settings file and a people file to start from."""
    from bot.cli.init import write_starters

    write_starters(_config(), kinds)


@duebell.command("try")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--target",
    metavar="DURATION",
    default="3d",
    show_default=True,
    help="The time that a ticket may take, in business days or working hours.",
)
@click.option("--hours", metavar="HOURS", help="The working hours, such as 09:00-17:00.")
@click.option(
    "--timezone", metavar="ZONE", help="The team's and the file's. The default is this machine's."
)
@click.option("--country", metavar="CODE", help="Whose public holidays are days off, such as US.")
@click.option("--at", metavar="TIME", help="Take this ISO 8601 time as now.")
@click.option("--time-format", metavar="FORMAT", multiple=True, help="How the file writes times.")
@click.option(
    "--column",
    "columns",
    metavar="NAME=HEADING",
    multiple=True,
    help="A heading that Duebell does not know, such as 'key=Ticket No'.",
)
@click.option("--encoding", metavar="NAME", help="The file's, if it is not UTF-8.")
@click.option("--save", is_flag=True, help="Write the settings and a people file.")
def try_(**options: Any) -> None:
    """Show the digest and the SLA report of a ticket export, with no settings."""
    from bot.cli.try_file import Trial, try_file

    try_file(Trial(**options), _config())


@duebell.command()
def schema() -> None:
    """Print the JSON Schema of the settings, for an editor."""
    from bot.cli.init import settings_schema

    click.echo(settings_schema())


@duebell.command()
@click.argument("job", required=False)
@click.option("--send-test", is_flag=True, help="Post one message, and find it again.")
def check(job: str | None, send_test: bool) -> None:
    """Try everything that a run needs, without posting."""
    from bot.cli.trials import run_checks

    raise SystemExit(run_checks(_config(), job, send_test=send_test))


@duebell.command()
def serve() -> None:
    """Run the schedules and answer in Slack, until stopped."""
    from bot.service.serve import serve

    serve(_config())


@duebell.command()
@click.argument("job")
@_at
@click.option("--dry-run", is_flag=True, help="Show the messages here, and change nothing.")
def run(job: str, at: str | None, dry_run: bool) -> None:
    """Run one job once."""
    from bot.cli.run import run_once

    raise SystemExit(run_once(_settings(), job, at, dry_run=dry_run))


@duebell.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Show how each job is doing."""
    from bot.cli.questions import show_status

    show_status(_config(), as_json=as_json)


@duebell.command()
@click.argument("key")
@click.option("--at", metavar="TIME", help="Read the tickets anew, and judge them as of this time.")
def why(key: str, at: str | None) -> None:
    """Explain why a case, ticket or row did or did not alert."""
    from bot.cli.questions import show_why

    show_why(_settings(), key, at)


@duebell.command()
@click.argument("job")
@_at
@_format("csv", "json")
def export(job: str, at: str | None, form: str) -> None:
    """Print an overdue job's open tickets with their due times."""
    from bot.cli.tickets import export_backlog

    export_backlog(_settings(), job, at, form)


@duebell.command()
@click.argument("job")
@click.option("--from", "start", metavar="TIME", required=True, help="The first resolution time.")
@_to
@click.option(
    "--sla",
    type=click.Path(path_type=Path),
    help="Another SLA table, as CSV, to show beside the job's.",
)
@click.option("--by", metavar="NAME", multiple=True, help="A further value to group by.")
@_format("table", "csv", "json")
def report(
    job: str, start: str, end: str, sla: Path | None, by: tuple[str, ...], form: str
) -> None:
    """Show how many of an overdue job's resolved tickets met their SLA."""
    from bot.cli.tickets import show_report

    show_report(_settings(), job, start, end, sla, by, form)


@duebell.command()
@click.argument("job")
@click.option("--from", "start", metavar="TIME", required=True, help="The first row's time.")
@_to
@click.option("--lag", metavar="DURATION", default="0s", help="Hide each row for this long.")
@click.option(
    "--lookback",
    metavar="DURATION",
    help="Count what a job that reads only this far back would miss. The default is its lookback.",
)
def replay(job: str, start: str, end: str, lag: str, lookback: str | None) -> None:
    """Run a cases or events job over history, and post nothing."""
    from bot.cli.trials import show_replay

    show_replay(_settings(), job, start, end, lag, lookback)


@duebell.command("mark-sent")
@click.argument("job")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--file", type=click.Path(path_type=Path), help="Read the ids from this file.")
@click.option("--all", "everything", is_flag=True, help="All that the job would send now.")
@_at
def mark_sent(
    job: str, ids: tuple[str, ...], file: Path | None, everything: bool, at: str | None
) -> None:
    """Record any job's alerts or digests as sent, so that they never are."""
    if [bool(ids), bool(file), everything].count(True) != 1:
        raise click.UsageError("give either IDs, --file or --all")
    from bot.cli.upkeep import mark_sent

    click.echo(mark_sent(_settings(), job, ids, file, at))


@duebell.command()
@click.argument("target", type=click.Path(), required=False)
def backup(target: str | None) -> None:
    """Copy the state safely, also while it is in use."""
    from bot.cli.upkeep import back_up_state

    click.echo(back_up_state(_settings(), target))
