"""One person's tickets, from the stored backlog: as the pages of a list, and as a table."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import product

from bot.kinds.commands import Click, Request
from bot.kinds.overdue.sight import Sight, sight_of
from bot.kinds.overdue.ticket_layout import HEADINGS, Lines, age_of, lines_for
from bot.kinds.viewer import Declined, User, Viewer
from bot.slack import blocks
from bot.slack.blocks import Cell, Message
from bot.slack.splitting import MESSAGE_CHARACTERS
from bot.slack.text import cut, inline, mention
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.values import fold
from jobs.runtime.wording import counted, some_of
from storage import backlog
from storage import tickets as stored
from storage.backlog import Totals
from storage.state import JobState
from storage.tickets import Assignee, Selection, Verdict

PREVIOUS, NEXT, TABLE_NEXT = "page_previous", "page_next", "all_tickets_next"
ALL_TICKETS = blocks.button("All my tickets", "all_tickets", "0")
PAGE_SIZE = 20


@dataclass(frozen=True)
class Page:
    """What a paging button asks for."""

    job: str
    verdict: str
    user: str
    username: str
    number: int = 0


@dataclass(frozen=True)
class Holdings:
    """One person's part of a backlog."""

    selection: Selection
    whose: str
    lines: Lines
    notes: list[str]
    doubts: list[str]  # why the lists may leave out late work


def totals_read(state: JobState) -> Totals:
    """Return the backlog's totals, or raise Declined before its first read."""
    if (totals := backlog.totals(state)) is None:
        raise Declined(
            "The backlog has not been read yet. It will be on the job's next business day."
        )
    return totals


def holdings_of(viewer: Viewer, job: OverdueJob, user: User, sight: Sight) -> Holdings:
    """Return a person's tickets, with those that they cover if they ask, or raise Declined."""
    state, is_own = viewer.state.of(job.id), user.id == viewer.user.id
    age = age_of(totals_read(state), viewer.now, job.zone)
    assignees = backlog.assignees(state)
    matches = {each.id: viewer.roster.assignee(each) for each in assignees}
    accounts = [account for account, match in matches.items() if user.is_known_as(match.handle)]
    covered = {a: e.name for a, e in matches.items() if is_own and e.handle in viewer.covered}
    whose, notes, doubts = "you" if is_own else mention(user.id), [age], list[str]()
    if covered:
        names = some_of(sorted({inline(name, 40) for name in covered.values()}), 3)
        whose = f"{'you and ' if accounts else ''}{names}, whom you cover"
        notes += [] if accounts else ["I know of no open ticket of your own."]
    elif not accounts:
        whose = f"the name {_name_on_file(viewer, job, user, whose, assignees)}"
        is_anyone_unmatched = any(a and not match.handle for a, match in matches.items())
        (doubts if is_anyone_unmatched else notes).append(
            f"No open ticket has {whose}. If {job.tickets_source.label} spells it otherwise, ask "
            "a Duebell admin to correct the people file."
        )
    selection = Selection([*accounts, *covered])
    if sight.channels is not None:
        routes = backlog.routes_of(state, accounts)
        selection = Selection(accounts, [each for each in routes if sight.takes_in(job, each)])
    if paused := backlog.count(state, Verdict.PAUSED, selection):
        notes.append(f"Paused, and not late: {counted(paused, 'ticket')}.")
    doubts += _not_listed(viewer, job, selection)
    lines = replace(lines_for(viewer.context(job)), covered=covered)
    return Holdings(selection, whose + sight.label, lines, notes, doubts)


def _not_listed(viewer: Viewer, job: OverdueJob, selection: Selection) -> Iterator[str]:
    state, command = viewer.state.of(job.id), viewer.settings.slack.commands.overdue
    if number := stored.count_run_out(state, selection, viewer.now):
        tickets = counted(number, "ticket")
        yield f"Since the last read, time has run out for {tickets} in `{command} soon`."
    if number := backlog.count(state, Verdict.NO_LEAD_TIME, selection):
        yield f"Not judged: {counted(number, 'ticket')} with no lead time."
    if number := backlog.count(state, Verdict.NOT_JUDGED, selection):
        yield f"Not judged: {counted(number, 'ticket')} whose due time is not known."


def _name_on_file(
    viewer: Viewer, job: OverdueJob, user: User, who: str, assignees: list[Assignee]
) -> str:
    """Return the user's name in the people file. Without one, "nothing overdue" is a guess."""
    for person in viewer.roster.people:
        if user.is_known_as(viewer.roster.owner(person.name).handle):
            if any(fold(each.name) == fold(person.name) for each in assignees):
                raise Declined(
                    f"Tickets are assigned to the name {inline(person.name)}, but not to the Jira "
                    f"account that I know for {who}. Unless that is a namesake, ask a Duebell "
                    f"admin to correct the jira_id in the people file."
                )
            return inline(person.name)
    if user.id == viewer.user.id and viewer.leads(job):
        raise Declined(
            "I know of no ticket that is assigned to you. For the team's, open Duebell's Home or "
            f"write `{viewer.settings.slack.commands.overdue} team private`."
        )
    raise Declined(
        f"I cannot match {who} to an assignee, so I cannot tell which tickets to show. Ask a "
        f"Duebell admin to add a row to the people file, with the name as "
        f"{job.tickets_source.label} shows it and the slack_id `{user.id}`."
    )


def own_holdings(viewer: Viewer) -> list[tuple[OverdueJob, Holdings]]:
    """Return the viewer's part of each backlog in which they can be matched."""
    found = []
    for job in viewer.settings.jobs_of(OverdueJob):
        with suppress(Declined):
            found.append((job, holdings_of(viewer, job, viewer.user, Sight())))
    return found


def show_page(request: Request, page: Page) -> Message:
    """Show one page of someone's overdue tickets, or of those that are due soon."""
    job = request.choose(request.settings.jobs_of(OverdueJob), page.job)
    state, is_own = request.state.of(job.id), page.user == request.user.id
    user = request.user if is_own else User(page.user, page.username)
    sight = Sight() if request.owns(user.id) else sight_of(request, job)
    with state.snapshot():
        held = holdings_of(request, job, user, sight)
        total = backlog.count(state, page.verdict, held.selection)
        # The backlog may have shrunk since the button was drawn.
        number = max(min(page.number, (total - 1) // PAGE_SIZE), 0)
        tickets = stored.page(state, page.verdict, held.selection, number * PAGE_SIZE, PAGE_SIZE)
    shown = list(map(held.lines.of, tickets))
    if sum(map(len, shown)) > MESSAGE_CHARACTERS:
        share = MESSAGE_CHARACTERS // PAGE_SIZE
        shown = [cut(held.lines.of(each, linked=False), share) for each in tickets]
    footer = " ".join([*held.notes, *held.doubts])
    if total > PAGE_SIZE:
        footer = f"{_range(number * PAGE_SIZE, len(shown), total)}. {footer}"
    buttons = [
        blocks.button(label, action, json.dumps(asdict(replace(page, number=turned))))
        for label, action, turned in (
            ("Previous", PREVIOUS, number - 1),
            ("Next", NEXT, number + 1),
        )
        if 0 <= turned * PAGE_SIZE < total
    ]
    buttons += [ALL_TICKETS] if is_own else []
    title = _title(page.verdict, total, held.whose)
    layout = [*blocks.sections([title, *shown]), blocks.context(footer)]
    return Message(title, [*layout, blocks.actions(*buttons)] if buttons else layout)


def _title(verdict: str, total: int, whose: str) -> str:
    if verdict == Verdict.DUE_SOON:
        tickets = f"*{counted(total, 'ticket')}*" if total else "Nothing is"
        return f"{tickets} due today or on the next business day for {whose}"
    if total:
        return f"*{counted(total, 'overdue ticket')}* for {whose}"
    return f"Nothing overdue for {whose}."


def _range(start: int, shown: int, total: int) -> str:
    return f"{start + 1:,} to {start + shown:,} of {total:,}"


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
        return blocks.note(f"I know of no {'further ' if start else ''}open ticket of yours.")
    table = blocks.table("Your open tickets", HEADINGS, rows)
    end = start + len(table["rows"]) - 1
    title = f"*{counted(total, 'open ticket')}* that you own or cover, the most pressing first"
    layout = [blocks.section(title), table]
    if end - start < total:
        more = blocks.button("Next" if end < total else "First", TABLE_NEXT, str(end % total))
        layout.append(blocks.section(_range(start, end - start, total)) | {"accessory": more})
    return Message(title, layout)
