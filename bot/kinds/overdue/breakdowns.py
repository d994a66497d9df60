"""Breakdowns and the trend, as private answers or as posts that ping nobody."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache

from bot.delivery.destinations import permalink
from bot.delivery.marker import Kind, Marker, entry_for
from bot.kinds.commands import Request, later, unknown_word
from bot.kinds.overdue.lists import holdings_of, totals_read
from bot.kinds.overdue.sight import Sight, channel_link, sight_here, sight_to_post
from bot.kinds.overdue.ticket_layout import Lines, lines_for
from bot.kinds.viewer import Declined, User
from bot.slack import blocks
from bot.slack.blocks import CHART_POINTS, Block, Message
from bot.slack.splitting import into_messages
from bot.slack.text import inline, link, when
from jobs.alerts.keys import breakdown_key, job_hash, part_key, trend_key
from jobs.calendar.days import days_between
from jobs.kinds.overdue.groups import DIMENSIONS, Group, by_dimension, by_person, value_of
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.values import fold
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from storage import backlog, outbox
from storage import tickets as stored
from storage.backlog import DayCount
from storage.outbox import Delivery
from storage.tickets import Ticket, Verdict

ASSIGNEE = "assignee"
AT_ONCE = 1000  # overdue tickets. A breakdown of more is acknowledged first
PRIVATE_GROUPS = 80
TREND_DAYS = 20
WANTED_FOR = timedelta(hours=12)


def dimensions_of(job: OverdueJob) -> dict[str, str]:
    """Return all that `by` takes, in lower case, and each one's spelling in the settings."""
    names = (*DIMENSIONS, *([job.route.by] if job.route else ()), *job.show, ASSIGNEE)
    return {" ".join(name.lower().split()): name for name in names}


def break_down(
    request: Request,
    job: OverdueJob,
    typed: str,
    person: User | None = None,
    *,
    is_private: bool = False,
) -> Message:
    """Answer with a breakdown, or post it with its tickets in the thread."""
    sight, dimensions = sight_here(request, job), dimensions_of(job)
    if typed not in dimensions:
        raise unknown_word(request.settings.slack.commands.overdue, typed, dimensions)
    channel, sight = (None, sight) if is_private else sight_to_post(request, job, sight)
    if person:
        holdings_of(request, job, person, sight)  # it refuses someone who cannot be matched

    def finish(request: Request) -> Message:
        return _breakdown(request, job, dimensions[typed], person, sight, channel)

    if totals_read(request.state.of(job.id)).overdue > AT_ONCE:
        return later("I am counting. The backlog is large, so that takes a moment.", finish)
    return finish(request)


def _breakdown(
    request: Request,
    job: OverdueJob,
    dimension: str,
    person: User | None,
    sight: Sight,
    channel: str | None,
) -> Message:
    state, roster, label = request.state.of(job.id), request.roster, sight.label
    with state.snapshot():
        totals, assignees = totals_read(state), backlog.assignees(state)
        overdue = stored.with_verdict(state, Verdict.OVERDUE)
        today = backlog.daily_counts(state, totals.day, sight.channels)
    is_in_sight = cache(lambda route: sight.takes_in(job, route))
    tickets = [each for each in overdue if is_in_sight(each.route)]
    hidden = len(overdue) - len(tickets) if sight.counts_all(job) and not person else 0
    if person:
        theirs = {e.id for e in assignees if person.is_known_as(roster.assignee(e).handle)}
        tickets, today = [each for each in tickets if each.assignee.id in theirs], []
        label = f" for {inline(roster.member(person.id).name)}{label}"
    if dimension == ASSIGNEE:
        groups = [Group(e.match.name, e.tickets) for e in by_person(tickets, assignees, roster)]
    else:
        groups = _groups(job, dimension, tickets)
    # Under routes that have changed since the read, the stored count is of other tickets.
    is_known = today and today[0].overdue == len(tickets)
    open_tickets = today[0].open if is_known else 0
    of_open = f" of {counted(open_tickets, 'open ticket')}" if is_known else ""
    title = f"*{len(tickets):,} overdue*{of_open}{label}, by {inline(dimension)}"
    layout = _figures(title, dimension, groups, hidden, has_thread=channel is not None)
    layout.append(blocks.context(f"Backlog as of {when(totals.read_at, job.zone)}"))
    if channel is None:
        return Message(title, layout)
    thread = _thread(dimension, groups, lines_for(request.context(job)))
    # A refresh that changed nothing leaves it the same backlog.
    about, content = f"{dimension}{label}{hidden or ''}", ((e.text, e.blocks) for e in thread)
    key = breakdown_key(job.id, channel, about, totals.day, open_tickets, content)
    return _post(request, job, channel, key, [Message(title, layout), *thread])


def _groups(job: OverdueJob, dimension: str, tickets: Sequence[Ticket]) -> list[Group]:
    """Group the tickets by that value, or raise Declined if none has one."""
    is_route = job.route is not None and fold(job.route.by) == fold(dimension)
    needs_stores = dimension in ("store", "region") and job.stores is None
    if (
        not is_route
        and (tickets or needs_stores)
        and not any(value_of(e, dimension) for e in tickets)
    ):
        why = f" {job.name} has no `stores` table." if needs_stores else ""
        raise Declined(
            f"No overdue ticket has a {inline(dimension)}, so there is nothing to group by.{why}"
        )
    return by_dimension(dimension, tickets, is_route=is_route)


def _figures(
    title: str, dimension: str, groups: Sequence[Group], hidden: int, *, has_thread: bool
) -> list[Block]:
    points = [(group.label, len(group.tickets)) for group in groups]
    most, where = (CHART_POINTS, ", in the thread") if has_thread else (PRIVATE_GROUPS, "")
    figures = [f"{inline(label)}: {count:,}" for label, count in points[:most]]
    if rest := points[most:]:
        figures.append(f"{len(rest):,} more{where}: {sum(count for _, count in rest):,}")
    if hidden:
        figures.append(f"{hidden:,} more in private channels")
    layout = blocks.sections([title, *figures])
    if points and has_thread:
        layout.append(blocks.chart("bar", f"Overdue tickets by {dimension}", points))
    return layout


def _thread(dimension: str, groups: Sequence[Group], lines: Lines) -> list[Message]:
    # A heading is one piece with its first ticket, so that no message ends on it.
    pieces = []
    for group in groups:
        first, *rest = map(lines.of, group.tickets)
        pieces += [f"*{inline(group.label)}* ({len(group.tickets):,})\n{first}", *rest]
    parts, title = into_messages(pieces), f"Overdue by {inline(dimension)}"
    return [
        Message(f"{title}, part {number} of {len(parts)}", blocks.sections(shown))
        for number, shown in enumerate(parts, start=1)
    ]


def trend(request: Request, job: OverdueJob, *, is_private: bool) -> Message:
    """Answer with the counts of the last business days, or post them."""
    sight = sight_here(request, job)
    sight = Sight() if sight.counts_all(job) else sight
    totals_read(request.state.of(job.id))
    if not (days := recent_counts(request.context(job), sight.channels)):
        raise Declined(f"I have no counts yet{sight.label}. They begin with the job's next run.")
    title = f"*Overdue tickets*{sight.label} over the last {TREND_DAYS} business days"
    figures = (f"{each.day}: {each.overdue:,} of {each.open:,}" for each in days)
    layout = [*blocks.sections([title, *figures]), *trend_chart("Overdue tickets", days)]
    if len(days) < TREND_DAYS:
        layout.append(blocks.context(f"The backlog was read on {len(days)} of those days."))
    if is_private:
        return Message(title, layout)
    channel, _ = sight_to_post(request, job, sight)
    key = trend_key(job.id, channel, (title, layout))
    return _post(request, job, channel, key, [Message(title, layout)])


def trend_chart(title: str, days: Sequence[DayCount]) -> list[Block]:
    """Chart the counts, unless there is only one, which would draw no line."""
    points = [(f"{each.day:%b %d}", each.overdue) for each in days]
    return [blocks.chart("line", title, points)] if points[1:] else []


def recent_counts(
    context: JobContext[OverdueJob], channels: Sequence[str] | None
) -> list[DayCount]:
    """Return the last business days' counts, of the whole backlog or of some routed channels."""
    if (latest := backlog.totals(context.state)) is None:
        return []
    calendar = context.job.work_calendar
    recent = days_between(latest.day - timedelta(days=3 * TREND_DAYS), latest.day)
    first_day = min(
        list(filter(calendar.is_business_day, recent))[-TREND_DAYS:], default=latest.day
    )
    days = backlog.daily_counts(context.state, first_day, channels)
    # A deadlines job reads on days off too.
    return [each for each in days if calendar.is_business_day(each.day)][-TREND_DAYS:] or days[-1:]


def _post(
    request: Request, job: OverdueJob, channel: str, first: str, messages: Sequence[Message]
) -> Message:
    """Post a message and its thread, unless the same key has been posted. Returns the answer."""
    state, now = request.state.of(job.id), request.now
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
        url = permalink(state, job, outbox.get(state, first))
    request.send_waiting(job)
    if url:
        return blocks.note(f"Nothing has changed since {link(url, 'this was posted')}.")
    return blocks.note(f"Posting it in {channel_link(request, job, channel)}.")
