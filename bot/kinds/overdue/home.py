"""An overdue job on App Home, and the table of someone's tickets."""

from collections.abc import Sequence
from itertools import product

from bot.kinds.commands import Click, Request
from bot.kinds.overdue.breakdown_layout import CHART_TITLE
from bot.kinds.overdue.breakdowns import recent_counts
from bot.kinds.overdue.holdings import holdings_of, no_backlog_yet, own_holdings
from bot.kinds.overdue.sight import Sight
from bot.kinds.overdue.snoozing import with_menu
from bot.kinds.overdue.ticket_layout import HEADINGS, age_of
from bot.kinds.viewer import Declined, Viewer
from bot.kinds.views import MOST_ITEMS, Group, Inbox, Item, TeamWork
from bot.slack import blocks
from bot.slack.blocks import Cell, Message
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext, load_roster_without_fail
from storage import backlog, snoozes
from storage import tickets as stored
from storage.tickets import Verdict

_GROUPS = {Verdict.OVERDUE: Group.OVERDUE, Verdict.DUE_SOON: Group.DUE_SOON}
TABLE_NEXT = "all_tickets_next"


def own_tickets(viewer: Viewer, job: OverdueJob) -> Inbox:
    state, inbox = viewer.state.of(job.id), Inbox()
    with state.snapshot():
        if backlog.totals(state) is None:
            return Inbox(footnote=str(no_backlog_yet()))
        try:
            held = holdings_of(viewer, job, viewer.user, Sight())
        except Declined as declined:
            return Inbox(unmatched=str(declined))
        for verdict, group in _GROUPS.items():
            inbox.totals[group] = backlog.count(state, verdict, held.selection)
            for each in stored.page(state, verdict, held.selection, 0, MOST_ITEMS):
                line = held.lines.of(each)
                block = with_menu(line, job, each.key, is_snoozed=held.lines.is_snoozed(each))
                # The job's own order stands, and several jobs take turns.
                order = (sum(item.group is group for item in inbox.items),)
                inbox.items.append(Item(group, order, each.key, [block]))
    if inbox.items or (held.has_doubts and not viewer.leads(job)):
        inbox.footnote = held.footer
    return inbox


def all_tickets(request: Request, click: Click) -> Message:
    """Show the open tickets that someone owns or covers as a table, from a given one on."""
    start, total, rows = int(click.value), 0, list[Sequence[Cell]]()
    with request.state.snapshot():
        holdings = own_holdings(request)
        for verdict, (job, held) in product(Verdict, holdings):
            state = request.state.of(job.id)
            number = backlog.count(state, verdict, held.selection)
            if (room := blocks.TABLE_ROWS - len(rows)) and total + number > start:
                found = stored.page(state, verdict, held.selection, max(start - total, 0), room)
                rows += map(held.lines.row, found)
            total += number
    if not rows:
        return blocks.note(f"I know of no {'further ' * bool(start)}open ticket of yours.")
    table = blocks.table("Your open tickets", HEADINGS, rows)
    end = start + len(table["rows"]) - 1
    title = f"*{counted(total, 'open ticket')}* that you own or cover, the most pressing first"
    layout = [blocks.section(title), table]
    if end - start < total:
        more = blocks.button("Next" if end < total else "First", TABLE_NEXT, str(end % total))
        layout.append(
            blocks.section(f"{start + 1:,} to {end:,} of {total:,}") | {"accessory": more}
        )
    return Message(title, layout)


def team_tickets(context: JobContext[OverdueJob]) -> TeamWork:
    state, job, work = context.state, context.job, TeamWork()
    roster = load_roster_without_fail(context.settings, state, context.now)
    with state.snapshot():
        if (totals := backlog.totals(state)) is None:
            return work
        names = {each.id: roster.assignee(each).name for each in backlog.assignees(state)}
        columns = {
            "Overdue": backlog.count_by_assignee(state, Verdict.OVERDUE),
            "Due soon": backlog.count_by_assignee(state, Verdict.DUE_SOON),
            "Snoozed": snoozes.count_by_assignee(
                state, Verdict.OVERDUE, job.local_date(context.now)
            ),
        }
    for heading, counts in columns.items():
        for assignee, number in counts.items():
            work.counts[names[assignee], heading] += number
    if len(days := recent_counts(context, None)) > 1:
        points = [(f"{each.day:%b %d}", each.overdue) for each in days]
        work.blocks.append(blocks.chart("line", f"Overdue in {job.name}"[:CHART_TITLE], points))
    notes = [f"{job.name}: {counted(totals.open, 'open ticket')}."]
    if totals.paused:
        notes.append(f"Paused, and not late: {totals.paused:,}.")
    if totals.without_verdict:
        notes.append(f"Not judged: {totals.without_verdict:,}.")
    work.blocks.append(blocks.context(" ".join([*notes, age_of(totals, context.now, job.zone)])))
    return work
