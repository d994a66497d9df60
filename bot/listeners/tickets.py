"""One person's tickets, from the stored backlog."""

from dataclasses import replace

from bot.listeners.request import Declined, Request, User
from bot.messages.blocks import Message
from bot.messages.text import mention
from bot.messages.tickets import PAGE_SIZE, Page, age_of, ticket_page
from jobs.notes import Notes
from jobs.overdue.rules import Verdict
from jobs.roster import load_roster
from jobs.settings.jobs import OverdueJob
from jobs.wording import counted
from storage import backlog
from storage.backlog import Totals


def no_backlog_yet() -> Declined:
    return Declined("The backlog has not been read yet. It will be on the job's next business day.")


def accounts_of(request: Request, job: OverdueJob, user: User) -> tuple[Totals, list[str]]:
    """The backlog's totals, and the assignees in it who are this user."""
    totals = backlog.totals(request.state, job.id)
    if totals is None:
        raise no_backlog_yet()
    roster = load_roster(request.settings, request.state, request.now, Notes())
    assignees = backlog.assignees(request.state, job.id)
    accounts = [each.id for each in assignees if user.is_known_as(roster.assignee(each).handle)]
    # Without a match, "nothing overdue" would be a guess.
    if not accounts and not any(
        user.is_known_as(roster.owner(p.name).handle) for p in roster.people
    ):
        who = "you" if user.id == request.user.id else mention(user.id)
        raise Declined(
            f"I cannot match {who} to an assignee, so I cannot tell which tickets to show. Ask a "
            "Duebell admin to add a row to the people file, with the name as Jira shows it and "
            f"the slack_id `{user.id}`. {age_of(totals, request.now, request.settings.timezone)}"
        )
    return totals, accounts


def title_for(verdict: str, total: int, whose: str) -> str:
    if verdict == Verdict.DUE_SOON:
        return f"*{counted(total, 'ticket')}* due today or on the next business day for {whose}"
    return (
        f"*{counted(total, 'overdue ticket')}* for {whose}"
        if total
        else f"Nothing overdue for {whose}."
    )


def show_page(request: Request, page: Page) -> Message:
    job = request.choose(request.settings.jobs_of(OverdueJob), page.job)
    is_own = page.user == request.user.id
    if not is_own:
        request.require_access(job)
    with request.state.snapshot():
        user = request.user if is_own else User(page.user, page.username)
        totals, accounts = accounts_of(request, job, user)
        total = backlog.count_for(request.state, job.id, page.verdict, accounts)
        # The backlog may have shrunk since the button was drawn.
        page = replace(page, number=max(min(page.number, (total - 1) // PAGE_SIZE), 0))
        start = page.number * PAGE_SIZE
        tickets = backlog.page_for(request.state, job.id, page.verdict, accounts, start, PAGE_SIZE)
        unjudged = backlog.count_for(request.state, job.id, Verdict.NO_LEAD_TIME, accounts)
    footer = age_of(totals, request.now, request.settings.timezone)
    if unjudged:
        footer += f" Not judged: {counted(unjudged, 'ticket')} with no lead time."
    if not accounts:
        footer += " No open ticket is under the name in the people file; does Jira spell it so?"
    title = title_for(page.verdict, total, "you" if is_own else mention(page.user))
    return ticket_page(title, tickets, page, total, footer)
