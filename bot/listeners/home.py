"""App Home: one inbox across all jobs and, for admins and leads, a page on the team."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from bot.kinds.commands import Button, Request
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined
from bot.kinds.views import MOST_ITEMS, Inbox, InboxPart, Item, TeamWork, Views
from bot.listeners import away
from bot.runs.logs import log
from bot.runs.status import missed_run
from bot.slack import blocks
from bot.slack.blocks import Block, Cell, Message
from bot.slack.text import when
from jobs.calendar import schedule
from jobs.kinds.job import Job
from jobs.runtime.errors import describe
from jobs.runtime.wording import counted, tallied
from storage import runs
from storage.runs import Outcome

Part = TypeVar("Part")
MINE, TEAM = "mine", "team"
PAGES = [Button(f"home_{page}", lambda request, click: None, page=page) for page in (MINE, TEAM)]
MOST_BLOCKS = 100
LONGEST_NOTICE = 8  # blocks
MOST_NOTES = 8
STALE_AFTER = timedelta(days=1)  # for a job that something else runs
ALERT_GROUPS = (InboxPart.NEEDS_ME, InboxPart.IN_HAND, InboxPart.NOT_FOLLOWED)
_HEADINGS = ("Waiting", "In hand", "Overdue", "Due soon", "Snoozed")


def home_view(request: Request, notice: Message | None = None, page: str = MINE) -> dict[str, Any]:
    """Draw a page of Home, with the answer to a click or a form at the top."""
    led = [job for job in request.settings.jobs.values() if request.leads(job)]
    page = TEAM if page == TEAM and led else MINE
    tabs = [
        blocks.button(each.page.title(), each.action, each.page, is_chosen=each.page == page)
        for each in PAGES
        if led
    ]
    layout = _team(request, led, tabs) if page == TEAM else _mine(request, tabs, is_lead=bool(led))
    if notice:
        layout = [*notice.blocks[:LONGEST_NOTICE], {"type": "divider"}, *layout]
    if layout[MOST_BLOCKS:]:
        layout[MOST_BLOCKS - 1 :] = [blocks.context("There is more than fits here.")]
    return {"type": "home", "blocks": layout, "private_metadata": page}


def my_alerts(request: Request, words: list[str]) -> Message:
    """Answer `/alerts me` with the alerts of the inbox."""
    jobs = request.named_or_all(words)
    inboxes, troubles = _gather(request, jobs, lambda views: views.inbox(request))
    parts = list(inboxes.values())
    headline = _headline(parts, ALERT_GROUPS) or "No alert needs you."
    layout = [*blocks.sections([headline, *troubles]), *_groups(parts, ALERT_GROUPS)]
    return Message(headline, blocks.trimmed(layout, "Duebell's Home has the rest."))


def _mine(request: Request, tabs: list[Block], *, is_lead: bool) -> list[Block]:
    jobs = list(request.settings.jobs.values())
    inboxes, troubles = _gather(request, jobs, lambda views: views.inbox(request))
    parts = list(inboxes.values())
    notes = [f"{name}: {each.doubts}" for name, each in inboxes.items() if each.doubts]
    unmatched = [each.unmatched for each in parts if each.unmatched and not is_lead][-1:]
    if headline := _headline(parts, list(InboxPart)):
        notes += unmatched
    else:  # "nothing needs you" would be a guess for someone who is not matched
        headline = unmatched[0] if unmatched else "✅ Nothing needs you."
    own = {each["action_id"]: each for inbox in parts if inbox.items for each in inbox.buttons}
    return [
        *blocks.sections([headline, *troubles]),
        *away.leave_summary(request),
        blocks.actions(*tabs, *own.values(), away.FORM.button),
        *_groups(parts, list(InboxPart)),
        *(blocks.context(blocks.texts_of(e)[0]) for e in blocks.sections(notes[:MOST_NOTES])),
    ]


def _headline(inboxes: Sequence[Inbox], groups: Sequence[InboxPart]) -> str:
    totals = Counter({group: sum(each.totals[group] for each in inboxes) for group in groups})
    needs, late = totals[InboxPart.NEEDS_ME], totals[InboxPart.OVERDUE]
    bold = {
        InboxPart.NEEDS_ME: f"*{counted(needs, 'alert needs', 'alerts need')} you*",
        InboxPart.OVERDUE: f"*{counted(late, 'overdue ticket')}*",
    }
    return " · ".join(bold.get(e, f"{totals[e]:,} {e.value.lower()}") for e in groups if totals[e])


def _groups(inboxes: Sequence[Inbox], groups: Sequence[InboxPart]) -> Iterator[Block]:
    """List each group's first items. A ticket that is listed already is only counted."""
    listed: set[str] = set()
    for group in groups:
        items = [item for each in inboxes for item in each.items if item.group is group]
        shown, above = list[Item](), 0
        for item in sorted(items, key=lambda item: item.order):
            if group not in ALERT_GROUPS and item.subject in listed:
                above += 1
            elif len(shown) < MOST_ITEMS:
                shown.append(item)
                listed.add(item.subject)
        if shown:
            yield blocks.header(group.value)
            yield from (block for item in shown for block in item.blocks)
            more = sum(each.totals[group] for each in inboxes) - len(shown) - above
            if rest := tallied((more, "more"), (above, "listed above")):
                yield blocks.context(", and ".join(rest))


def _team(request: Request, jobs: Sequence[Job], tabs: list[Block]) -> list[Block]:
    works, troubles = _gather(request, jobs, lambda views: views.team(request))
    parts: list[TeamWork] = list(works.values())
    counts = sum((each.counts for each in parts), Counter[tuple[str, str]]())
    totals = {h: sum(n for (_, heading), n in counts.items() if heading == h) for h in _HEADINGS}
    whole = ", ".join(tallied(*((number, heading.lower()) for heading, number in totals.items())))
    layout = [
        *blocks.sections([f"*Team*: {whole or 'nothing is waiting or overdue'}", *troubles]),
        blocks.actions(*tabs, away.FORM.button),
    ]
    if headings := [heading for heading in _HEADINGS if totals[heading]]:
        rows = {name: [counts[name, each] for each in headings] for name, _ in counts}
        names = sorted(rows, key=lambda name: (-sum(rows[name]), name))
        cells: list[list[Cell]] = [[name[:60], *rows[name]] for name in names]
        layout.append(table := blocks.table("Work by person", ["Person", *headings], cells))
        if rest := len(names) - len(table["rows"]) + 1:
            layout.append(blocks.context(f"and {counted(rest, 'more person', 'more people')}"))
    if waiting := sorted((e for each in parts for e in each.waiting), key=lambda item: item.order):
        layout.append(blocks.header("Waiting longest"))
        layout += (block for item in waiting[:5] for block in item.blocks)
    return [*layout, *(block for each in parts for block in each.blocks)]


def _gather(
    request: Request, jobs: Sequence[Job], ask: Callable[[Views[Job]], Part]
) -> tuple[dict[str, Part], list[str]]:
    """Return each job's part by its name, and a line for each job that may have left work out."""
    parts, troubles = {}, []
    for job in jobs:
        try:
            parts[job.name] = ask(views := views_of(request.context(job)))
            if (why := _why_stale(views)) and (request.leads(job) or request.may_own(job)):
                troubles.append(f"{job.name}: {why}")
        except Declined as declined:
            troubles.append(f"{job.name}: {declined}")
        except Exception as error:  # one job must not take the others' place
            log.error(f"cannot show {job.name} to {request.user.id}: {describe(error)}")
            troubles.append(f"{job.name} cannot be shown just now. The cause is in Duebell's log.")
    return parts, troubles[:MOST_NOTES]


def _why_stale(views: Views[Job]) -> str:
    """Say why the job's work may be out of date, which is nothing for a job that runs well."""
    job, now, run = views.job, views.now, runs.last(views.state)
    if until := views.context.record().pause_end(now):
        return f"*Paused* until {when(until, job.zone)}."
    if run and run.outcome == Outcome.FAILED:
        return "*The last run failed*, so there may be more than is shown here."
    if (read_at := views.read_at()) is None:
        return "Its source has not been read yet."
    is_off = job.schedule == schedule.OFF
    owed_since = now - STALE_AFTER if is_off else missed_run(job.timetable(), run, now)
    if owed_since and read_at < owed_since:
        return f"*Last read* {when(read_at, job.zone)}, so there may be more than is shown here."
    return ""
