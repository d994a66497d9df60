"""`duebell backup` and `duebell mark-sent`, with which an admin looks after the state."""

from collections.abc import Sequence
from pathlib import Path

from bot.cli.arguments import past_time_option
from bot.delivery import identity
from bot.kinds.table import runs_of
from bot.runs.run import wait_for
from jobs.runtime.errors import Failure
from jobs.runtime.times import wall_clock
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from jobs.sources.csv_file import SEPARATORS, read_csv, read_text
from jobs.sources.table import column_name
from storage import outbox
from storage.files import back_up_anywhere, open_state, verify
from storage.locks import run_lock, work_lock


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


def mark_sent(
    settings: Settings, name: str, ids: Sequence[str], file: Path | None, at: str | None
) -> str:
    """Record as sent the rows or the messages with those IDs, or with those in the file, or else
    all that the job would send. Returns the report.
    """
    job = settings.job(name)
    now = past_time_option(job.zone, "--at", at) if at else wall_clock()
    verify(settings.state)
    ids = _ids_in(file, settings.encoding, job.id_column) if file else [e.strip() for e in ids]
    with open_state(settings.state) as state, work_lock(settings.state, job.id) as working:
        with run_lock(settings.state, job.id) as running:  # makes other work give way
            wait_for(running)
            wait_for(working)
        kind = runs_of(JobContext(settings, state.of(job.id), job, now))
        identity.register(kind.context)
        if ids:
            keys = set(outbox.with_keys(kind.state, ids))
            what, needless, advice = kind.mark_sent(set(ids) - keys)
            ended = outbox.end_unposted(kind.state, keys | needless)
        else:
            what, advice = kind.mark_all_sent(), ""
            ended = outbox.end_unposted(kind.state, outbox.pending_keys(kind.state))
    return f"Marked as sent: {what}, and {counted(ended, 'waiting message')}.\n{advice}".rstrip()


def _ids_in(file: Path, encoding: str, column: str) -> list[str]:
    """Read a file with one ID on each line, or a CSV file with that column."""
    lines = [line.strip().strip('"') for line in read_text(file, encoding).splitlines()]
    if column in map(column_name, lines) or any(set(line) & set(SEPARATORS) for line in lines):
        lines = [row[column] for row in read_csv(file, encoding, [column]).named_rows()]
    if not any(lines):
        raise Failure(f"{file.name}: holds no ids")
    return list(filter(None, lines))
