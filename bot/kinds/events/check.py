"""What `check` says of an events job."""

from collections.abc import Iterator

from bot.kinds.events.runs import EventsRuns
from bot.kinds.finding import Finding
from bot.kinds.people_check import PeopleCheck
from bot.kinds.window_check import window_findings
from jobs.kinds import events as log
from jobs.kinds.events import EventsJob
from jobs.kinds.window import window_for
from jobs.settings.context import JobContext


def findings(
    context: JobContext[EventsJob], people: PeopleCheck, in_channel: set[str] | None
) -> Iterator[Finding]:
    kind = EventsRuns(context)
    job, now = kind.job, kind.now
    events = kind.rows_since(now - job.max_lookback)
    pings = kind.row_subjects.check(events, people, in_channel)
    yield from window_findings(context, [each.created_at for each in events])
    window = window_for(job, context.record(), now, sweep=True)
    past = [each for each in events if each.created_at <= now]
    due = len(log.review(kind.state, past, window, kind.now, marks_sent=False).due)
    yield from kind.limit_findings(due)
    yield from pings
