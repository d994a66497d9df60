"""One person's tickets, from the stored backlog."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.kinds.overdue.sight import Sight, sight_of
from bot.kinds.overdue.ticket_layout import Lines, age_of, lines_for
from bot.kinds.viewer import Declined, User, Viewer
from bot.slack.text import inline, mention
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.values import fold
from jobs.runtime.wording import counted, some_of
from storage import backlog
from storage import tickets as stored
from storage.tickets import Assignee, Selection, Verdict

_NOT_LISTED = {
    Verdict.PAUSED: "Paused, and not late: {}.",
    Verdict.NO_LEAD_TIME: "Not judged: {} with no lead time.",
    Verdict.NOT_JUDGED: "Not judged: {} whose due time is not known.",
}


def no_backlog_yet() -> Declined:
    return Declined("The backlog has not been read yet. It will be on the job's next business day.")


@dataclass(frozen=True)
class Holdings:
    """One person's part of a backlog."""

    selection: Selection
    whose: str
    footer: str
    lines: Lines
    has_doubts: bool  # whether an empty list may leave out late work, for a reason in the footer


def sight_of_person(viewer: Viewer, job: OverdueJob, user: User) -> Sight:
    """Return which of that person's tickets the viewer may see, or raise Declined for none."""
    return Sight() if viewer.owns(user.id) else sight_of(viewer, job)


def holdings_of(viewer: Viewer, job: OverdueJob, user: User, sight: Sight) -> Holdings:
    """Return a person's tickets, with those that they cover if they ask, or raise Declined."""
    state, is_own = viewer.state.of(job.id), user.id == viewer.user.id
    totals = backlog.totals(state)
    if totals is None:
        raise no_backlog_yet()
    assignees = backlog.assignees(state)
    matches = {each.id: viewer.roster.assignee(each) for each in assignees}
    accounts = [account for account, match in matches.items() if user.is_known_as(match.handle)]
    covered = {a: match.name for a, match in matches.items() if match.handle in viewer.covered}
    covered = covered if is_own else {}
    whose = "you" if is_own else mention(user.id)
    notes = [age_of(totals, viewer.now, job.zone)]
    if covered:
        names = some_of(sorted({inline(name, 40) for name in covered.values()}), 3)
        whose = f"{'you and ' if accounts else ''}{names}, whom you cover"
        notes += [] if accounts else ["I know of no open ticket of your own."]
    elif not accounts:
        whose = f"the name {_name_on_file(viewer, job, user, whose, assignees, notes[0])}"
        notes.insert(
            0,
            f"No open ticket has that name. If {job.tickets_source.label} spells it otherwise, ask "
            "a Duebell admin to correct the people file.",
        )
    selection = Selection([*accounts, *covered])
    if sight.channels is not None:
        routes = backlog.routes_of(state, accounts)
        selection = Selection(accounts, [each for each in routes if sight.takes_in(job, each)])
    not_listed = list(_not_listed(viewer, job, selection))
    footer = " ".join([*notes, *not_listed])
    lines = replace(lines_for(viewer.context(job)), covered=covered)
    return Holdings(selection, whose + sight.label, footer, lines, bool(not_listed) or not accounts)


def own_holdings(viewer: Viewer) -> list[tuple[OverdueJob, Holdings]]:
    """Return the viewer's part of each backlog in which they can be matched."""
    found = []
    for job in viewer.settings.jobs_of(OverdueJob):
        with suppress(Declined):
            found.append((job, holdings_of(viewer, job, viewer.user, Sight())))
    return found


def _not_listed(viewer: Viewer, job: OverdueJob, selection: Selection) -> Iterator[str]:
    if run_out := stored.count_run_out(viewer.state.of(job.id), selection, viewer.now):
        command = viewer.settings.slack.commands.overdue
        yield f"Since then, time has run out for {counted(run_out, 'ticket')} in `{command} soon`."
    for verdict, sentence in _NOT_LISTED.items():
        if number := backlog.count(viewer.state.of(job.id), verdict, selection):
            yield sentence.format(counted(number, "ticket"))


def _name_on_file(
    viewer: Viewer, job: OverdueJob, user: User, who: str, assignees: list[Assignee], age: str
) -> str:
    """Return the user's name in the people file. Without one, "nothing overdue" is a guess."""
    for person in viewer.roster.people:
        if user.is_known_as(viewer.roster.owner(person.name).handle):
            if any(fold(each.name) == fold(person.name) for each in assignees):
                raise Declined(
                    f"Tickets are assigned to the name {inline(person.name)}, but not to the Jira "
                    f"account that I know for {who}. Unless that is a namesake, ask a Duebell "
                    f"admin to correct the jira_id in the people file. {age}"
                )
            return inline(person.name)
    if user.id == viewer.user.id and viewer.leads(job):
        raise Declined(
            "I know of no ticket that is assigned to you. For the team's, open Duebell's Home or "
            f"write `{viewer.settings.slack.commands.overdue} team private`. {age}"
        )
    raise Declined(
        f"I cannot match {who} to an assignee, so I cannot tell which tickets to show. Ask a "
        f"Duebell admin to add a row to the people file, with the name as "
        f"{job.tickets_source.label} shows it and the slack_id `{user.id}`. {age}"
    )
