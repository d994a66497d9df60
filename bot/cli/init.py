"""`duebell init` writes the files to start from, and prints the steps to Slack."""

import json
import re
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import click

from bot.listeners.table import slash_commands
from bot.slack.manifest import install_link
from jobs.people.people_file import COLUMNS
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.wording import did_you_mean
from jobs.settings.schema import json_schema
from jobs.settings.service import Commands

# What each kind is for, and the files in starters/ that must stand before its own.
STARTERS = {
    "cases": ("an alert when a customer's email needs an answer", ["warehouse"]),
    "overdue": ("a daily digest of the tickets that are late", ["jira"]),
    "deadlines": ("an alert when a ticket nears or passes its due time", ["jira", "overdue"]),
    "events": ("an alert for each new row of a query", ["warehouse"]),
    "conditions": ("an alert for each result of a search, while it lasts", ["jira"]),
}
DEFAULT_KINDS = ("cases", "overdue")
SCHEMA_FILE = "duebell.schema.json"

STEPS = """
1. Create the Slack app from this link, then choose Install to Workspace:

{link}

2. Export its two tokens:
     SLACK_BOT_TOKEN   OAuth & Permissions > Bot User OAuth Token (xoxb-...)
     SLACK_APP_TOKEN   Basic Information > App-Level Tokens: make one with connections:write
3. In each channel that will get alerts, type /invite @Duebell
4. Edit {config}, and add a row for each analyst to {people}: the name as the
   warehouse or Jira spells it, and a slack_id or an email.
5. Run `duebell check` until nothing fails, then `duebell serve`."""


def write_starters(config: Path, kinds: Sequence[str] = ()) -> None:
    """Write the files that are missing, and the schema anew. Without `kinds`, ask for them."""
    chosen = _kinds_in(" ".join(kinds))
    if not chosen and not config.exists():
        chosen = _ask()
    people = config.parent / "people.csv"
    write_new(config, _starter(chosen or DEFAULT_KINDS))
    write_new(people, ",".join(COLUMNS) + "\n")
    write_new(config.parent / SCHEMA_FILE, settings_schema(), mode="w")
    click.echo(
        STEPS.format(link=install_link(slash_commands(Commands())), config=config, people=people)
    )


def settings_schema() -> str:
    return json.dumps(json_schema(), indent=2) + "\n"


def _ask() -> list[str]:
    click.echo("Duebell has these kinds of job:")
    for number, (kind, (about, _)) in enumerate(STARTERS.items(), start=1):
        click.echo(f"  {number}. {kind:<11} {about}")
    while sys.stdin:
        click.echo(f"Which do you want? [{', '.join(DEFAULT_KINDS)}]: ", nl=False)
        # Not click.prompt, to which the end of input is the same as Ctrl-C.
        answer = sys.stdin.readline()
        if not (sys.stdin.isatty() and answer):
            click.echo()
        try:
            return _kinds_in(answer)
        except SettingsError as error:
            if not sys.stdin.isatty():
                raise
            click.echo(error)
    return []


def _kinds_in(answer: str) -> list[str]:
    """Read names, numbers or "all". Raises a SettingsError for any other word."""
    meanings = {"all": list(STARTERS), "and": []}
    for number, kind in enumerate(STARTERS, start=1):
        meanings[kind] = meanings[str(number)] = [kind]
    words = re.findall(r"[^\s,;]+", answer.lower())
    for word in words:
        if word not in meanings:
            hint = did_you_mean(word, STARTERS) or f" The kinds are: {', '.join(STARTERS)}"
            raise SettingsError(f'there is no kind of job "{word[:40]}".{hint}')
    return [kind for word in words for kind in meanings[word]]


def _starter(kinds: Sequence[str]) -> str:
    parts = [e for kind, (_, needs) in STARTERS.items() if kind in kinds for e in (*needs, kind)]
    folder = files("bot.cli") / "starters"
    return "\n".join(
        (folder / f"{part}.toml").read_text(encoding="utf-8")
        for part in dict.fromkeys(["head", *parts])
    )


def write_new(path: Path, text: str, mode: str = "x") -> None:
    """Write the file and say so. By default, one that exists is kept."""
    try:
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
        click.echo(f"Wrote {path}")
    except FileExistsError:
        click.echo(f"Kept {path}, which already exists")
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
