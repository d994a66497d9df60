"""`mark-sent`: records that something was sent, so that Duebell never sends it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from bot.delivery import identity
from bot.kinds.runs import Runs
from bot.kinds.table import runs_of
from bot.runs.run import wait_for
from jobs.kinds.job import Job
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.settings.root import Settings
from storage import outbox
from storage.files import open_state
from storage.locks import run_lock, work_lock


def mark_sent(settings: Settings, job: Job, ids: Sequence[str], now: datetime) -> str:
    """Mark as sent the rows, or the messages in the outbox, with these IDs. Returns the report."""
    with _job_to_itself(settings, job, now) as kind:
        keys = set(outbox.with_keys(kind.state, ids))
        what, needless, advice = kind.mark_sent(set(ids) - keys)
        ended = outbox.end_unposted(kind.state, keys | needless)
    return f"{_report(what, ended)}\n{advice}".rstrip()


def mark_all_sent(settings: Settings, job: Job, now: datetime) -> str:
    with _job_to_itself(settings, job, now) as kind:
        what, waiting = kind.mark_all_sent(), outbox.pending_keys(kind.state)
        return _report(what, outbox.end_unposted(kind.state, waiting))


def _report(what: str, messages: int) -> str:
    return f"Marked as sent: {what}, and {counted(messages, 'waiting message')}."


@contextmanager
def _job_to_itself(settings: Settings, job: Job, now: datetime) -> Iterator[Runs[Job]]:
    with open_state(settings.state) as state, work_lock(settings.state, job.id) as working:
        with run_lock(settings.state, job.id) as running:  # makes other work give way
            wait_for(running)
            wait_for(working)
        context = JobContext(settings, state.of(job.id), job, now)
        identity.register(context)
        yield runs_of(context)
