"""Answers "why is this ticket (not) overdue?"."""

from bot.kinds.overdue.snoozing import snooze_sentence
from bot.kinds.overdue.sum_layout import the_sum
from bot.kinds.overdue.ticket_layout import Lines, lines_for
from bot.kinds.views import Explanation, whereabouts
from bot.slack.text import inline, link, mention, when
from jobs.alerts.keys import ticket_hash
from jobs.kinds.overdue.settings import OverdueJob
from jobs.people.roster import Match
from jobs.settings.context import JobContext, load_roster
from storage import backlog, digests, outbox
from storage.backlog import Totals
from storage.tickets import UNJUDGED, UNKNOWN_ROUTE, Ticket, Verdict


def ticket_named(context: JobContext[OverdueJob], key: str) -> list[Explanation]:
    settings, state, job = context.settings, context.state, context.job
    if (found := backlog.look_up(state, key)) is None:
        return []
    ticket, totals = found
    roster = load_roster(settings, state, context.now, context.report)
    match = roster.assignee(ticket.assignee)
    lines = _lines(context, ticket, totals, match)
    channel = None if ticket.route == UNKNOWN_ROUTE else job.channel_for(ticket.route)
    answer = f"*{inline(ticket.key)}* is {_standing(ticket, lines_for(context))}."
    return [Explanation(lines, match.handle, channel, the_sum(job, ticket, totals.read_at), answer)]


def _standing(ticket: Ticket, lines: Lines) -> str:
    if ticket.verdict is Verdict.OVERDUE:
        return f"overdue: {lines.timers(ticket)}"
    if ticket.verdict in UNJUDGED:
        return "not judged, so it may be overdue"
    return "paused, and not late" if ticket.verdict is Verdict.PAUSED else "not overdue"


def _lines(
    context: JobContext[OverdueJob], judged: Ticket, totals: Totals, assignee: Match
) -> list[str]:
    job, zone = context.job, context.job.zone
    digest_day = digests.last_day(context.state) or totals.day
    post = outbox.covering(context.state, ticket_hash(digest_day, judged.first_key))
    lines = [
        f"*Ticket {link(judged.url, judged.key)}* in {job.name}, as of "
        f"{when(totals.read_at, zone)}: {inline(judged.summary, 120)}",
        f"Assignee: {inline(assignee.name)}."
        + (f" Not pinged: {inline(assignee.reason, 90)}." if assignee.reason else "")
        + (f" Away, and covered by {mention(assignee.cover)}." if assignee.cover else ""),
    ]
    if post:
        lines.append(f"In the last digest: {whereabouts(context, post)}")
    if snoozed := snooze_sentence(context, judged.first_key):
        lines.append(snoozed)
    elif judged.verdict == Verdict.OVERDUE and not post:
        last = digests.last(context.state) if job.listed == "new" else None
        is_counted = last and judged.first_key in (last.overdue or ())
        lines.append(
            "It is not newly overdue, so the digest only counts it."
            if is_counted
            else "It is in no digest yet. The next one will list it."
        )
    return lines


def never_seen(context: JobContext[OverdueJob]) -> str:
    job, zone = context.job, context.job.zone
    totals = backlog.totals(context.state)
    if totals is None:
        return f"{job.name} has not read its backlog yet."
    too_old = f", created before {totals.since}" if totals.since else ""
    return (
        f"{job.name} read its backlog at {when(totals.read_at, zone)}. A ticket that is not "
        f"in it is closed, newer than that{too_old} or outside the job's search."
    )
