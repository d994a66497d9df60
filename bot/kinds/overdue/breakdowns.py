"""Works out a breakdown or a trend that someone asked for, and puts a public one in the outbox."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from bot.delivery.marker import Kind, Marker, entry_for
from bot.kinds.overdue import breakdown_layout as layout
from bot.kinds.overdue.breakdown_layout import Breakdown
from bot.kinds.overdue.holdings import no_backlog_yet
from bot.kinds.overdue.sight import Sight
from bot.kinds.overdue.ticket_layout import lines_for
from bot.kinds.viewer import Declined, User
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.alerts.keys import breakdown_key, job_hash, part_key, trend_key
from jobs.calendar.days import days_between
from jobs.kinds.overdue.groups import DIMENSIONS, Group, by_dimension, by_person, value_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.values import fold
from jobs.settings.context import JobContext, load_roster
from storage import backlog, outbox
from storage import tickets as stored
from storage.backlog import DayCount
from storage.outbox import Delivery, Entry
from storage.tickets import Ticket, Verdict

ASSIGNEE = "assignee"
TREND_DAYS = 20
WANTED_FOR = timedelta(hours=12)


def dimensions_of(job: OverdueJob) -> dict[str, str]:
    """All that `by` takes, in lower case, and each one's spelling in the settings."""
    names = (*DIMENSIONS, *([job.route.by] if job.route else ()), *job.show, ASSIGNEE)
    return {" ".join(name.lower().split()): name for name in names}


def breakdown_of(
    context: JobContext[OverdueJob], dimension: str, sight: Sight, person: User | None = None
) -> Breakdown:
    """Raises Declined where there is no backlog, or nothing in it to group by."""
    state, job = context.state, context.job
    with state.snapshot():
        if (totals := backlog.totals(state)) is None:
            raise no_backlog_yet()
        tickets = stored.with_verdict(state, Verdict.OVERDUE)
        assignees = backlog.assignees(state)
        today = backlog.daily_counts(state, totals.day, sight.channels)
    is_in_sight = cache(lambda route: sight.takes_in(job, route))
    overdue, tickets = len(tickets), [each for each in tickets if is_in_sight(each.route)]
    hidden = overdue - len(tickets) if sight.counts_all(job) and not person else 0
    roster, label = load_roster(context.settings, state, context.now, context.report), sight.label
    if person:
        theirs = {e.id for e in assignees if person.is_known_as(roster.assignee(e).handle)}
        tickets, today = [each for each in tickets if each.assignee.id in theirs], []
        label = f" for {inline(roster.member(person.id).name)}{label}"
    if dimension == ASSIGNEE:
        groups = [Group(e.match.name, e.tickets) for e in by_person(tickets, assignees, roster)]
    else:
        is_route = job.route is not None and fold(job.route.by) == fold(dimension)
        if not is_route:
            _require_values(job, dimension, tickets)
        groups = by_dimension(dimension, tickets, is_route=is_route)
    # Under routes that have changed since the read, the stored count is of other tickets.
    open_tickets = today[0].open if today and today[0].overdue == len(tickets) else None
    return Breakdown(dimension, groups, totals, open_tickets, label, hidden)


def _require_values(job: OverdueJob, dimension: str, tickets: Sequence[Ticket]) -> None:
    needs_stores = dimension in ("store", "region") and job.stores is None
    if (tickets or needs_stores) and not any(value_of(each, dimension) for each in tickets):
        why = f" {job.name} has no `stores` table." if needs_stores else ""
        raise Declined(
            f"No overdue ticket has a {inline(dimension)}, so there is nothing to group by.{why}"
        )


def recent_counts(
    context: JobContext[OverdueJob], channels: Sequence[str] | None
) -> list[DayCount]:
    """For the trend: of the whole backlog, or of some routed channels."""
    if (latest := backlog.totals(context.state)) is None:
        return []
    calendar = context.job.new_calendar()
    recent = days_between(latest.day - timedelta(days=3 * TREND_DAYS), latest.day)
    first_day = min(
        list(filter(calendar.is_business_day, recent))[-TREND_DAYS:], default=latest.day
    )
    days = backlog.daily_counts(context.state, first_day, channels)
    # A deadlines job reads on days off too.
    return [each for each in days if calendar.is_business_day(each.day)][-TREND_DAYS:] or days[-1:]


def trend_of(context: JobContext[OverdueJob], sight: Sight, *, private: bool) -> Message:
    if not (days := recent_counts(context, sight.channels)):
        raise no_backlog_yet()
    return layout.trend(days, TREND_DAYS, sight.label, private=private)


def queue_breakdown(
    context: JobContext[OverdueJob], breakdown: Breakdown, channel: str
) -> Entry | None:
    """Returns its summary's row, which is an earlier one for the same content."""
    thread = layout.thread(breakdown, lines_for(context))
    # A refresh that changed nothing leaves it the same backlog.
    content = ((each.text, each.blocks) for each in thread)
    day, open_tickets = breakdown.totals.day, breakdown.open or 0
    about = f"{breakdown.dimension}{breakdown.label}{breakdown.hidden or ''}"
    key = breakdown_key(context.id, channel, about, day, open_tickets, content)
    summary = layout.summary(breakdown, context.job.zone)
    return _queue(context, channel, key, [summary, *thread])


def queue_trend(context: JobContext[OverdueJob], trend: Message, channel: str) -> Entry | None:
    key = trend_key(context.id, channel, (trend.text, trend.blocks))
    return _queue(context, channel, key, [trend])


def _queue(
    context: JobContext[OverdueJob], channel: str, first: str, messages: Sequence[Message]
) -> Entry | None:
    state, job, now = context.state, context.job, context.now
    keys = [first, *(part_key(job.id, first, part) for part in range(1, len(messages)))]
    entries = [
        entry_for(
            Marker(Kind.BREAKDOWN, job_hash(job.id), key),
            message,
            now,
            destination=None if channel == job.channel else channel,
            parent_key=None if key == first else first,
            expires_at=now + WANTED_FOR,
        )
        for key, message in zip(keys, messages, strict=True)
    ]
    with state.transaction():
        outbox.forget(state, keys, if_still=Delivery.EXPIRED)
        outbox.add(state, entries)
        return outbox.get(state, first)
