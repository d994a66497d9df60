"""The sum behind a ticket's due time, so that a person can check it by hand."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from bot.slack.text import inline, when
from jobs.calendar.clock import Stopwatch, WorkingTime
from jobs.calendar.days import days_between
from jobs.calendar.settings import ALL_DAY
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day, show_span
from jobs.runtime.wording import counted, some_of
from jobs.sla.stages import Clocks
from jobs.sla.targets import Timer
from storage.tickets import RESOLUTION, UNJUDGED, WHOLE_TICKET, Basis, Ticket, Timing, Verdict

MOST_PAUSES = 12
_BY_JIRA = (Basis.JIRA_SLA, Basis.JIRA_SLA_MET, Basis.JIRA_SLA_MISSED)


def the_sum(job: OverdueJob, ticket: Ticket, now: datetime) -> list[str]:
    """Tell how each due time came about, in lines of mrkdwn. `now` is the time of the read."""
    clocks, own = Clocks(job.business_time), ticket.timings[0]
    created = _at(clocks[own.clock], own.start) if own.start else show_day(ticket.created_on)
    facts = [f"category {inline(ticket.category)}" if ticket.category else "no category"]
    facts += (f"{inline(e)} {inline(ticket.details.get(e, '')) or 'none'}" for e in job.match)
    lines = [f"Created {created}, {', '.join(facts)}."]
    if since := min(ticket.lacking.values(), default=None):
        what = "the ticket" if WHOLE_TICKET in ticket.lacking else "some of its values"
        lines.append(
            f"The source has lacked {what} since {when(since, job.zone)}. What it showed before "
            "stands until a later read confirms that."
        )
    timings = {each.timer: each for each in ticket.timings}
    for name, timer in job.all_timers.items():
        lines += [f"*{inline(title)}*"] if (title := job.timer_title(name)) else []
        if timing := timings.get(name):
            clock = clocks[timing.clock]
            start = timing.start or clock.opening(ticket.created_on)
            watch = Stopwatch(clock, start, timing.pauses)
            lines += _timer(job, timer, ticket, timing, watch, timing.stop or now)
        else:
            lines.append(f"It is not running, since {inline(timer.start or 'its start')} is empty.")
    return lines


def _timer(
    job: OverdueJob, timer: Timer, ticket: Ticket, timing: Timing, watch: Stopwatch, now: datetime
) -> Iterator[str]:
    clock = watch.clock
    if timer.start and timing.start:
        yield f"Started {_at(clock, timing.start)}, by {inline(timer.start)}."
    if timing.is_idle:
        yield "It has no target for this ticket."
    elif timing.verdict in UNJUDGED:
        why = timing.problem or "no SLA row covers that category, so it has no due date"
        yield f"Not judged: {inline(why, 300)}."
    elif timing.basis in _BY_JIRA:
        yield from _by_jira(timer, timing, clock)
    else:
        yield from (_target(job, timer, ticket, timing), _clock(timing, clock))
        yield from _pauses(timing, watch, now)
        if clock.hours is not None:
            today, due_on = clock.date_of(now), timing.due_on or date.min
            skipped = _days_off(watch, clock.date_of(watch.start), today)
            yield f"Days skipped since {_start(timer)}: {skipped}."
            if not timing.stop and clock.calendar.count(today, due_on) < (due_on - today).days:
                yield f"Days to skip until it is due: {_days_off(watch, today, due_on)}."
        if timing.origin.history_skipped and timing.due_at:
            yield (
                f"Due {_at(clock, timing.due_at)} at the earliest. It is not overdue. Its history "
                "was not read, since it is on time even with no pause; any pause makes it due "
                "later. `duebell export` gives the exact time."
            )
        else:
            yield from (*_used(timer, timing, watch, now), _verdict(timing, clock))


def _target(job: OverdueJob, timer: Timer, ticket: Ticket, timing: Timing) -> str:
    if timing.basis in (Basis.OWN_DATE, Basis.OWN_TIME):
        what = "date, at that day's close" if timing.basis == Basis.OWN_DATE else "time"
        return f"Target: its own due {what}, from {inline(timer.due or 'due')}. No pause moves it."
    origin = "the SLA table or the default"  # an older release did not store which
    if timing.basis == Basis.SLA_ROW:
        origin = f"the SLA row for {inline(ticket.category)}"
        origin = (
            f"{timing.origin.target_row} of the SLA table" if timing.origin.target_row else origin
        )
    elif timing.basis == Basis.DEFAULT:
        is_in_days = timing.timer == RESOLUTION and not job.default_target
        origin = "default_lead_days" if is_in_days else "default_target"
    if timing.lead_days is None:
        return f"Target: {_span(timing.allowed)}, from {origin}."
    return f"Target: {counted(timing.lead_days, 'business day')}, from {origin}."


def _clock(timing: Timing, clock: WorkingTime) -> str:
    origin = f", from {timing.origin.clock_row} of the SLA table" if timing.origin.clock_row else ""
    if clock.hours is None:
        return f"Clock: 24x7, with no days off{origin}."
    hours = "all 24 hours" if clock.hours == ALL_DAY else clock.hours
    name = f"{inline(timing.clock)}, " if timing.clock else ""
    return f"Clock: {name}{hours} on business days, in {clock.zone}{origin}."


def _pauses(timing: Timing, watch: Stopwatch, now: datetime) -> Iterator[str]:
    clock = watch.clock
    lengths = [clock.between(pause.start, pause.end or now) for pause in watch.pauses]
    if earlier := lengths[:-MOST_PAUSES]:
        total = show_span(sum(earlier, timedelta()))
        yield f"{counted(len(earlier), 'earlier pause')}: {total} not counted."
    for pause, length in zip(watch.pauses[-MOST_PAUSES:], lengths[-MOST_PAUSES:], strict=True):
        start = _at(clock, pause.start)
        span = f"from {start} to {_at(clock, pause.end)}" if pause.end else f"since {start}"
        yield f"Paused {span} ({inline(pause.status, 40)}): {show_span(length)} not counted."
    if timing.lead_days is not None:
        days = [
            str(day)
            for first, last in watch.paused_days(now)
            for day in days_between(
                max(first - timedelta(days=1), clock.date_of(watch.start)), last
            )
            if clock.calendar.is_business_day(day)
        ]
        if days:
            yield f"Business days paused throughout, which do not count: {some_of(days)}."


def _days_off(watch: Stopwatch, after: date, through: date) -> str:
    calendar = watch.clock.calendar
    days = [day for day in days_between(after, through) if not calendar.is_business_day(day)]
    holidays = [f"{day} {inline(name)}" for day in days if (name := calendar.holiday_name(day))]
    if not days:
        return "none"
    listed = f" ({some_of(holidays)})" if holidays else ""
    weekend_days = counted(len(days) - len(holidays), "weekend day")
    return f"{weekend_days} and {counted(len(holidays), 'holiday')}{listed}"


def _used(timer: Timer, timing: Timing, watch: Stopwatch, now: datetime) -> Iterator[str]:
    if timing.used is None:
        return
    used = _span(timing.used)
    if watch.pauses:
        passed = watch.clock.between(watch.start, now)
        paused = _span(passed - timing.used)
        used = f"{_span(passed)} since {_start(timer)}, less {paused} paused, is {used}"
    allowed = "" if timing.allowed is None else f" of {_span(timing.allowed)}"
    yield f"Time used: {used}{allowed}."


def _by_jira(timer: Timer, timing: Timing, clock: WorkingTime) -> Iterator[str]:
    yield f"Target: Jira's SLA {inline(timer.due or '')}, with Jira's own calendar and pauses."
    if timing.used is not None:
        goal = f" of {_span(timing.allowed)}" if timing.allowed else ""
        yield f"Time used: {_span(timing.used)}{goal}."
    if timing.basis == Basis.JIRA_SLA:
        yield _verdict(timing, clock)
    else:
        how = "in time" if timing.basis == Basis.JIRA_SLA_MET else "late"
        yield f"That SLA was completed {how}, so the ticket is not overdue."


def _verdict(timing: Timing, clock: WorkingTime) -> str:
    if timing.stop:
        due = f"Due {_at(clock, timing.due_at)}. " if timing.due_at else ""
        how = "in time" if timing.verdict is Verdict.MET else "late"
        return f"{due}It stopped {how}, at {_at(clock, timing.stop)}."
    if timing.verdict == Verdict.PAUSED:
        left = f", with {_span(timing.left)} left" if timing.left else ""
        return f"It is paused{left}, and has no due time until the pause ends."
    due = ""
    if timing.due_on and not timing.is_timed:
        due = "" if timing.lead_days is None else f"Lead days: {timing.lead_days}. "
        due += f"Due {show_day(timing.due_on)}"
        if timing.due_at and clock.hours != ALL_DAY:
            close = timing.due_at.astimezone(clock.zone)
            due += f", by {close:%H:%M}"
            due += "" if close.date() == timing.due_on else f" on {close:%a}"
        due += ". "
    elif timing.due_at:
        due = f"Due {_at(clock, timing.due_at)}. "
    if timing.verdict != Verdict.OVERDUE:
        if timing.late or timing.left == timedelta():
            return f"{due}Its time is used up, but it is not listed as overdue yet."
        left = f" It has {_span(timing.left)} left." if timing.is_timed else ""
        return f"{due}It is not overdue.{left}"
    late = counted(timing.days_late, "business day")
    if timing.is_timed:
        late = _span(timing.late) if timing.late else "no working time so far"
    frozen = " It gets no later while it is paused." if timing.paused else ""
    return f"{due}It is overdue, by {late}.{frozen}"


def _start(timer: Timer) -> str:
    return "it started" if timer.start else "creation"


def _span(span: timedelta | None) -> str:
    return "an unknown time" if span is None else show_span(span)


def _at(clock: WorkingTime, moment: datetime) -> str:
    """Show a time in the clock's zone, as its hours and days off are, and not in the reader's."""
    return f"{moment.astimezone(clock.zone):%a %Y-%m-%d %H:%M}"
