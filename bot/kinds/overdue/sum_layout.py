"""The sum behind a ticket's due time, so that a person can check it by hand."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from bot.slack.text import inline
from jobs.calendar.clock import Stopwatch, WorkingTime
from jobs.calendar.days import days_between
from jobs.calendar.settings import ALL_DAY
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import show_day, show_span
from jobs.runtime.wording import counted, some_of
from jobs.sla.timing import Basis, Verdict
from storage.backlog import JudgedTicket

MOST_PAUSES = 12
_BY_JIRA = (Basis.JIRA_SLA, Basis.JIRA_SLA_MET, Basis.JIRA_SLA_MISSED)


def the_sum(job: OverdueJob, ticket: JudgedTicket, watch: Stopwatch, now: datetime) -> list[str]:
    """Lines of mrkdwn. `now` is the time at which the ticket was read."""
    created = (
        _at(watch.clock, ticket.created_at) if ticket.created_at else show_day(ticket.created_on)
    )
    category = f"category {inline(ticket.category)}" if ticket.category else "no category"
    lines = [f"Created {created}, {category}."]
    if ticket.verdict == Verdict.NO_LEAD_TIME and job.default:
        return [*lines, "Not judged: that category's SLA row cannot be read."]
    if ticket.verdict == Verdict.NO_LEAD_TIME:
        return [*lines, "Not judged: no SLA row covers that category, so it has no due date."]
    if ticket.verdict == Verdict.NOT_JUDGED:
        return [*lines, f"Not judged: {inline(ticket.problem, 300)}."]
    if ticket.basis in _BY_JIRA:
        return [*lines, *_by_jira(job, ticket, watch.clock)]
    lines += [_target(job, ticket), _clock(watch.clock), *_pauses(ticket, watch, now)]
    if watch.clock.hours is not None:
        today = watch.clock.date_of(now)
        lines.append(f"Days skipped since creation: {_days_off(watch, ticket.created_on, today)}.")
        due_on = ticket.due_on or today
        if watch.clock.calendar.count(today, due_on) < (due_on - today).days:
            lines.append(f"Days to skip until it is due: {_days_off(watch, today, due_on)}.")
    if ticket.history_skipped and ticket.due_at:
        return [
            *lines,
            f"Due {_at(watch.clock, ticket.due_at)} at the earliest. It is not overdue. "
            "Its history was not read, since it is on time even with no pause; any pause makes it "
            "due later. `duebell export` gives the exact time.",
        ]
    return [*lines, *_used(ticket, watch, now), _verdict(ticket, watch.clock)]


def _target(job: OverdueJob, ticket: JudgedTicket) -> str:
    if ticket.basis in (Basis.OWN_DATE, Basis.OWN_TIME):
        what = "date, at that day's close" if ticket.basis == Basis.OWN_DATE else "time"
        return f"Target: its own due {what}, from {inline(job.due or 'due')}. No pause moves it."
    origin = "the SLA table or the default"  # an older release did not store which
    if ticket.basis == Basis.SLA_ROW:
        origin = f"the SLA row for {inline(ticket.category)}"
    elif ticket.basis == Basis.DEFAULT:
        origin = "default_target" if job.default_target else "default_lead_days"
    if ticket.lead_days is None:
        return f"Target: {_span(ticket.allowed_seconds)}, from {origin}."
    return f"Target: {counted(ticket.lead_days, 'business day')}, from {origin}."


def _clock(clock: WorkingTime) -> str:
    if clock.hours is None:
        return "Clock: 24x7, with no days off."
    hours = "all 24 hours" if clock.hours == ALL_DAY else clock.hours
    return f"Clock: {hours} on business days, in {clock.zone}."


def _pauses(ticket: JudgedTicket, watch: Stopwatch, now: datetime) -> Iterator[str]:
    clock = watch.clock
    lengths = [clock.between(pause.start, pause.end or now) for pause in watch.pauses]
    if earlier := lengths[:-MOST_PAUSES]:
        total = show_span(sum(earlier, timedelta()))
        yield f"{counted(len(earlier), 'earlier pause')}: {total} not counted."
    for pause, length in zip(watch.pauses[-MOST_PAUSES:], lengths[-MOST_PAUSES:], strict=True):
        start = _at(clock, pause.start)
        span = f"from {start} to {_at(clock, pause.end)}" if pause.end else f"since {start}"
        yield f"Paused {span} ({inline(pause.status, 40)}): {show_span(length)} not counted."
    if ticket.lead_days is not None:
        days = [
            str(day)
            for first, last in watch.paused_days(now)
            for day in days_between(max(first - timedelta(days=1), ticket.created_on), last)
            if clock.calendar.is_business_day(day)
        ]
        if days:
            yield f"Business days paused throughout, which do not count: {some_of(days)}."


def _days_off(watch: Stopwatch, after: date, through: date) -> str:
    calendar = watch.clock.calendar
    days = [day for day in days_between(after, through) if not calendar.is_business_day(day)]
    holidays = [f"{day} {inline(name)}" for day in days if (name := calendar.holiday_name(day))]
    listed = f" ({some_of(holidays)})" if holidays else ""
    weekend_days = counted(len(days) - len(holidays), "weekend day")
    return f"{weekend_days} and {counted(len(holidays), 'holiday')}{listed}"


def _used(ticket: JudgedTicket, watch: Stopwatch, now: datetime) -> Iterator[str]:
    if ticket.used_seconds is None:
        return
    used = _span(ticket.used_seconds)
    if watch.pauses:
        passed = watch.clock.between(watch.start, now).total_seconds()
        paused = _span(passed - ticket.used_seconds)
        used = f"{_span(passed)} since creation, less {paused} paused, is {used}"
    allowed = "" if ticket.allowed_seconds is None else f" of {_span(ticket.allowed_seconds)}"
    yield f"Time used: {used}{allowed}."


def _by_jira(job: OverdueJob, ticket: JudgedTicket, clock: WorkingTime) -> Iterator[str]:
    yield f"Target: Jira's SLA {inline(job.due or '')}, with Jira's own calendar and pauses."
    if ticket.used_seconds is not None:
        goal = f" of {_span(ticket.allowed_seconds)}" if ticket.allowed_seconds else ""
        yield f"Time used: {_span(ticket.used_seconds)}{goal}."
    if ticket.basis == Basis.JIRA_SLA:
        yield _verdict(ticket, clock)
    else:
        how = "in time" if ticket.basis == Basis.JIRA_SLA_MET else "late"
        yield f"That SLA was completed {how}, so the ticket is not overdue."


def _verdict(ticket: JudgedTicket, clock: WorkingTime) -> str:
    if ticket.verdict == Verdict.PAUSED:
        left = f", with {_span(ticket.left_seconds)} left" if ticket.left_seconds else ""
        return f"It is paused{left}, and has no due time until the pause ends."
    due = ""
    if ticket.due_on and not ticket.is_timed:
        due = "" if ticket.lead_days is None else f"Lead days: {ticket.lead_days}. "
        due += f"Due {show_day(ticket.due_on)}"
        if ticket.due_at and clock.hours != ALL_DAY:
            close = ticket.due_at.astimezone(clock.zone)
            due += f", by {close:%H:%M}" + (
                "" if close.date() == ticket.due_on else f" on {close:%a}"
            )
        due += ". "
    elif ticket.due_at:
        due = f"Due {_at(clock, ticket.due_at)}. "
    if ticket.verdict != Verdict.OVERDUE:
        if ticket.late_seconds or ticket.left_seconds == 0:
            return f"{due}Its time is used up, but it is not listed as overdue yet."
        left = f" It has {_span(ticket.left_seconds)} left." if ticket.is_timed else ""
        return f"{due}It is not overdue.{left}"
    late = counted(ticket.days_late, "business day")
    if ticket.is_timed:
        late = _span(ticket.late_seconds) if ticket.late_seconds else "no working time so far"
    frozen = " It gets no later while it is paused." if ticket.paused else ""
    return f"{due}It is overdue, by {late}.{frozen}"


def _span(seconds: float | None) -> str:
    return "an unknown time" if seconds is None else show_span(timedelta(seconds=seconds))


def _at(clock: WorkingTime, moment: datetime) -> str:
    """In the team's zone and not the reader's, as the hours and the days off are."""
    return f"{moment.astimezone(clock.zone):%a %Y-%m-%d %H:%M}"
