"""`duebell backup` and `duebell mark-sent`, with which an admin looks after the state."""

from collections.abc import Sequence
from pathlib import Path

from bot.cli.arguments import past_time_option
from bot.runs.mark_sent import mark_all_sent, mark_sent
from jobs.runtime.errors import Failure
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from jobs.sources.csv_file import SEPARATORS, read_csv, read_text
from jobs.sources.table import column_name
from storage.files import back_up_anywhere, verify


def back_up_state(settings: Settings, named: str | None) -> str:
    state = settings.state
    if not state.exists():
        raise Failure(f"state: {state} does not exist yet, so there is nothing to back up")
    target = Path(named) if named else state.parent
    if target.is_dir() or str(named).endswith("/"):
        target /= f"{state.stem}-{wall_clock():%Y%m%dT%H%M%SZ}{state.suffix}"
    verify(state)
    back_up_anywhere(state, target)
    return f"Copied the state to {target}"


def mark(
    settings: Settings, name: str, ids: Sequence[str], file: Path | None, at: str | None
) -> str:
    """Mark those IDs as sent, or those in the file, or else all that the job would send."""
    job = settings.job(name)
    now = past_time_option(job.zone, "--at", at) if at else wall_clock()
    verify(settings.state)
    ids = (
        _ids_in(file, settings.encoding, job.id_column) if file else [each.strip() for each in ids]
    )
    return mark_sent(settings, job, ids, now) if ids else mark_all_sent(settings, job, now)


def _ids_in(file: Path, encoding: str, column: str) -> list[str]:
    """Read a file with one ID on each line, or a CSV file with that column."""
    lines = [line.strip().strip('"') for line in read_text(file, encoding).splitlines()]
    if column in map(column_name, lines) or any(set(line) & set(SEPARATORS) for line in lines):
        lines = [row[column] for row in read_csv(file, encoding, [column]).named_rows()]
    if not any(lines):
        raise Failure(f"{file.name}: holds no ids")
    return list(filter(None, lines))
