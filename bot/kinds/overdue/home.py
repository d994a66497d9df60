"""An overdue job on App Home."""

from collections.abc import Iterator, Sequence

from bot.kinds.overdue.breakdown_layout import trend_line
from bot.kinds.overdue.breakdowns import recent_counts
from bot.kinds.overdue.holdings import Holdings, NoAssignee, holdings_of
from bot.kinds.overdue.sight import Sight
from bot.kinds.overdue.snoozing import with_menu
from bot.kinds.overdue.ticket_layout import age_of, list_title
from bot.kinds.viewer import Declined, Viewer
from bot.slack import blocks
from bot.slack.blocks import Block
from bot.slack.text import inline
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.wording import counted, first_people, tallied
from jobs.settings.context import JobContext
from storage import backlog, snoozes
from storage import tickets as stored
from storage.tickets import Verdict

SHOWN = 10
_COLUMNS = ("overdue", "due soon", "snoozed")


def own_tickets(viewer: Viewer, job: OverdueJob) -> list[Block]:
    with viewer.state.snapshot():
        try:
            held = holdings_of(viewer, job, viewer.user, Sight())
        except NoAssignee as declined:
            return [] if viewer.leads(job) else [blocks.section(str(declined))]
        except Declined as declined:
            return [blocks.section(str(declined))]
        if viewer.leads(job) and not held.selection.assignees:
            return []
        return [
            *_list(viewer, job, held, Verdict.OVERDUE),
            *_list(viewer, job, held, Verdict.DUE_SOON),
            blocks.context(held.footer),
        ]


def _list(viewer: Viewer, job: OverdueJob, held: Holdings, verdict: Verdict) -> Iterator[Block]:
    total = backlog.count(viewer.state.of(job.id), verdict, held.selection)
    tickets = stored.page(viewer.state.of(job.id), verdict, held.selection, 0, SHOWN)
    yield blocks.section(list_title(verdict, total, held.whose))
    for each in tickets:
        yield with_menu(held.lines.of(each), job, each.key, is_snoozed=held.lines.is_snoozed(each))
    if more := total - len(tickets):
        word = "me" if verdict == Verdict.OVERDUE else "soon"
        command = f"{viewer.settings.slack.commands.overdue} {word} {job.name}"
        yield blocks.section(f"{more:,} more: `{command}`")


def team_tickets(context: JobContext[OverdueJob]) -> list[Block]:
    state, _job, today = context.state, context.id, context.job.local_date(context.now)
    with state.snapshot():
        if (totals := backlog.totals(state)) is None:
            return []
        names = {each.id: each.name for each in backlog.assignees(state)}
        columns = (
            backlog.count_by_assignee(state, Verdict.OVERDUE),
            backlog.count_by_assignee(state, Verdict.DUE_SOON),
            snoozes.count_by_assignee(state, Verdict.OVERDUE, today),
        )
    rows = [(names[a], [each.get(a, 0) for each in columns]) for a in {*columns[0], *columns[1]}]
    rows.sort(key=lambda row: (-row[1][0], -row[1][1], row[0]))
    whole = _tally([sum(each.values()) for each in columns]) or "nothing overdue or due soon"
    lines = [f"*Team*: {whole}, of {counted(totals.open, 'open ticket')}"]
    lines += first_people([f"{inline(name)}: {_tally(counts)}" for name, counts in rows])
    if len(days := recent_counts(context, None)) > 1:
        lines.append(trend_line(days))
    notes = [age_of(totals, context.now, context.job.zone)]
    if totals.paused:
        notes.append(f"Paused, and not late: {totals.paused:,}.")
    if totals.without_verdict:
        notes.append(f"Not judged: {totals.without_verdict:,}.")
    return [*blocks.sections(lines), blocks.context(" ".join(notes))]


def _tally(counts: Sequence[int]) -> str:
    return ", ".join(tallied(*zip(counts, _COLUMNS, strict=True)))
