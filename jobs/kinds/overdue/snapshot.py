"""Replaces the stored backlog, unless the new one is too good to be true."""

from datetime import timedelta

from jobs.kinds.job import Job
from jobs.kinds.overdue.groups import by_channel
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure
from jobs.sla.rules import Verdict
from storage import backlog as backlogs
from storage import job_records, ticket_lists
from storage.backlog import Backlog
from storage.state import JobState
from storage.ticket_lists import DayCount

SIZEABLE = 50  # open tickets
# Just under the hour after which `serve` tries again.
BELIEVED_AFTER = timedelta(minutes=55)


def doubt_sudden_emptiness(state: JobState, job: Job, backlog: Backlog) -> None:
    """A table that is being reloaded, or a lost permission, reads as a backlog with no tickets."""
    before, now = backlogs.totals(state), backlog.totals.read_at
    if backlog.tickets or before is None or before.open < SIZEABLE:
        return
    emptied_at = job_records.get(state).emptied_at or now
    if now - emptied_at < BELIEVED_AFTER:
        job_records.note_emptied(state, emptied_at)
        raise Failure(
            f"jobs.{job.name}: the source shows no ticket at all, after {before.open:,} at the "
            "last read, so the backlog is left as it was. Check the source; if it is still empty "
            "in an hour, that is believed"
        )


def store_backlog(state: JobState, job: OverdueJob, backlog: Backlog) -> None:
    read_at = backlog.totals.read_at
    with state.transaction():
        job_records.note_refreshed(state, read_at)
        if backlogs.replace(state, backlog):
            ticket_lists.save_counts(state, backlog.tickets)
            counts = _channel_counts(job, backlog) if job.route else {}
            ticket_lists.save_channel_counts(state, backlog.totals.day, counts)


def _channel_counts(job: OverdueJob, backlog: Backlog) -> dict[str, DayCount]:
    routed = by_channel(backlog.tickets, job.channel_for)
    lists = {name: routed.get(name, []) for name in job.channels}
    return {
        name: DayCount(
            backlog.totals.day, len(tickets), sum(t.verdict == Verdict.OVERDUE for t in tickets)
        )
        for name, tickets in lists.items()
    }
