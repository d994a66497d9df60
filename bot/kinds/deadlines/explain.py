"""Answers "why did this ticket (not) warn?", from the backlog as the job last read it."""

from collections.abc import Iterator, Sequence

from bot.kinds.deadlines.reading import Context, stages_at
from bot.kinds.overdue.sum_layout import the_sum
from bot.kinds.views import Explanation
from bot.slack.text import inline, link, when
from jobs.kinds.deadlines.rules import Deadline, Stages, Standing
from jobs.settings.context import load_roster_without_fail
from storage import backlog
from storage.backlog import JudgedTicket

_NO_ALERT = {
    Standing.UNKNOWN: "It cannot be judged, so it raises no alert.",
    Standing.COMPLETED: "Its SLA is completed, so it raises no alert.",
    Standing.PAUSED: "It raises no alert while it is paused.",
    Standing.CLEAR: "It has reached no stage, so it has no alert.",
    Standing.TOO_OLD: (
        "It reached that stage before the job began to look, so it is left to the digest."
    ),
    Standing.ALERTING: "Its alert has not been raised yet. `duebell status` says what holds it up.",
}


def ticket_named(context: Context, key: str, of_alerts: Sequence[Explanation]) -> list[Explanation]:
    """Empty unless it was in the backlog. `of_alerts` is the story of its alerts, if it has any."""
    settings, state, job = context.settings, context.state, context.job
    if (found := backlog.look_up(state, key)) is None:
        return []
    ticket, assignee, totals = found
    stages = stages_at(context, totals.read_at)
    deadline = stages.deadline(ticket)
    lines = [
        f"*Deadline of {link(ticket.url, key)}* in {job.name}, as of "
        f"{when(totals.read_at, settings.timezone)}"
    ]
    if _is_told_by_the_overdue_job(context, ticket):
        lines.append(f"Its due time is the one that the job {job.backlog} explains.")
    else:
        watch = stages.clocks.stopwatch(ticket)
        lines += the_sum(job.overdue_job(), ticket, watch, totals.read_at)
    lines += _stages(context, stages, deadline)
    lines += of_alerts[0].lines[1:] if of_alerts else [_NO_ALERT[deadline.standing]]
    roster = load_roster_without_fail(settings, state, context.now)
    handle = roster.assignee(assignee).handle
    return [Explanation(lines, handle, job.channel_for(ticket.route))]


def _is_told_by_the_overdue_job(context: Context, ticket: JudgedTicket) -> bool:
    """That job answers the same question, but from a backlog that it reads less often."""
    theirs = backlog.ticket(context.state.of(context.job.overdue_job().id), ticket.key)
    if theirs is None or theirs.history_skipped:
        return False
    facts = ("due_at", "verdict", "pauses")
    return all(getattr(theirs, name) == getattr(ticket, name) for name in facts)


def _stages(context: Context, stages: Stages, deadline: Deadline) -> Iterator[str]:
    ticket, zone = deadline.ticket, context.settings.timezone
    for at, threshold in stages.warnings(ticket):
        point = f"{inline(threshold.text)} {'left' if threshold.share is None else 'used'}"
        yield f"Warning at {point}: {when(at, zone)}{', passed' if at <= stages.now else ''}."
    if ticket.due_at:
        yield f"Breach: {when(ticket.due_at, zone)}{', passed' if deadline.is_breached else ''}."


def never_seen(context: Context) -> str:
    job, totals = context.job, backlog.totals(context.state)
    if totals is None:
        return f"{job.name} has not read its backlog yet."
    return (
        f"{job.name} read the backlog of {job.backlog} at "
        f"{when(totals.read_at, context.settings.timezone)}, and has no alert on it."
    )
