"""What an overdue job shows: its part of Home, and why a ticket is or is not overdue."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bot.kinds.overdue.breakdowns import recent_counts, trend_chart
from bot.kinds.overdue.lists import ALL_TICKETS, holdings_of
from bot.kinds.overdue.sight import Sight, channel_of
from bot.kinds.overdue.snoozing import FORM, snooze_sentence, with_menu
from bot.kinds.overdue.sum_layout import the_sum
from bot.kinds.overdue.ticket_layout import lines_for
from bot.kinds.viewer import Declined, Viewer
from bot.kinds.views import (
    MOST_ITEMS,
    Explanation,
    Inbox,
    InboxPart,
    Item,
    SourceFacts,
    TeamWork,
    Views,
    whereabouts,
)
from bot.slack import blocks
from bot.slack.text import inline, link, mention, when
from jobs.alerts.keys import ticket_hash
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.doubts import doubts
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, describe
from jobs.runtime.report import RunReport
from jobs.runtime.wording import counted, tallied
from storage import backlog, digests, outbox, snoozes
from storage import tickets as stored
from storage.backlog import Totals
from storage.runs import Outcome, Run
from storage.tickets import UNJUDGED, Ticket, Verdict

_GROUPS = {Verdict.OVERDUE: InboxPart.OVERDUE, Verdict.DUE_SOON: InboxPart.DUE_SOON}
MOST_OFFERED = 3 * MOST_ITEMS  # since Home leaves out those that it shows as alerts
MOST_PASSED_OVER = 100  # snoozed tickets, in search of others to show on Home


class OverdueViews(Views[OverdueJob]):
    pause_effect = "A paused day has no digest."

    def read_at(self) -> datetime | None:
        totals = backlog.totals(self.state)
        return totals.read_at if totals else None

    def facts(self) -> SourceFacts:
        return SourceFacts(read_at=self.read_at(), backlog=backlog.totals(self.state))

    def explain(self, subject: str) -> Sequence[Explanation]:
        if (found := backlog.look_up(self.state, subject)) is None:
            return []
        job, (ticket, totals) = self.job, found
        owner = self.roster.assignee(ticket.assignee)
        lines = [
            f"*Ticket {link(ticket.url, ticket.key)}* in {job.name}, as of "
            f"{when(totals.read_at, job.zone)}: {inline(ticket.summary, 120)}",
            f"Assignee: {inline(owner.name)}."
            + (f" Not pinged: {inline(owner.reason, 90)}." if owner.reason else "")
            + (f" Away, and covered by {mention(owner.cover)}." if owner.cover else ""),
            *self._in_the_digest(ticket, totals),
        ]
        answer = f"*{inline(ticket.key)}* is {self._standing(ticket)}."
        shared = the_sum(job, ticket, totals.read_at)
        return [Explanation(lines, owner.handle, channel_of(job, ticket), shared, answer)]

    def _standing(self, ticket: Ticket) -> str:
        if ticket.verdict is Verdict.OVERDUE:
            return f"overdue: {lines_for(self.context).timers(ticket)}"
        if ticket.verdict in UNJUDGED:
            return "not judged, so it may be overdue"
        return "paused, and not late" if ticket.verdict is Verdict.PAUSED else "not overdue"

    def _in_the_digest(self, ticket: Ticket, totals: Totals) -> Iterator[str]:
        day, key = digests.last_day(self.state) or totals.day, ticket.first_key
        if post := outbox.covering(self.state, ticket_hash(day, key)):
            yield f"In the last digest: {whereabouts(self.context, post)}"
        if snoozed := snooze_sentence(self.context, key):
            yield snoozed
        elif ticket.verdict is Verdict.OVERDUE and not post:
            last = digests.last(self.state) if self.job.listed == "new" else None
            if last and key in (last.overdue or ()):
                yield "It is not newly overdue, so the digest only counts it."
            else:
                yield "It is in no digest yet. The next one will list it."

    def why_unseen(self) -> str:
        totals = backlog.totals(self.state)
        too_old = f", created before {totals.since}" if totals and totals.since else ""
        return (
            f"a ticket that was not in it is closed, unreadable, newer than that{too_old} or "
            "outside the job's search."
        )

    def read_anew(self, *, is_asked_for: bool) -> str | None:
        job, report = self.job, self.report
        if backlog.totals(self.state) and not is_asked_for:
            return None
        try:
            backlog.forget(self.state)
            read = read_backlog(job, self.now, report, self.state, exact=True)
        except Failure as failure:
            if is_asked_for:
                raise
            return f"{job.name} has no stored backlog, and cannot read one: {describe(failure)}"
        warn_of_doubts(job, read.tickets, report)
        why = "--at is given" if is_asked_for else "it has no stored backlog"
        return f"The source of {job.name} was read just now, as in a dry run, since {why}."

    def dry_run_notes(self, run: Run) -> list[str]:
        if run.outcome == Outcome.OK:
            warn_of_doubts(self.job, (), self.report)
        return []

    def keys_like(self, typed: str) -> list[str]:
        return backlog.keys_like(self.state, typed)

    def inbox(self, viewer: Viewer) -> Inbox:
        state, inbox = self.state, Inbox(buttons=[ALL_TICKETS, FORM.button])
        with state.snapshot():
            if backlog.totals(state) is None:
                return inbox
            try:
                held = holdings_of(viewer, self.job, viewer.user, Sight())
            except Declined as declined:
                return Inbox(unmatched=str(declined))
            lines = held.lines
            most = MOST_OFFERED + min(len(lines.snoozes), MOST_PASSED_OVER)
            for verdict, group in _GROUPS.items():
                inbox.totals[group] = backlog.count(state, verdict, held.selection)
                found = stored.page(state, verdict, held.selection, 0, most)
                # The job's own order stands, but for snoozes, and several jobs take turns.
                for place, each in enumerate(sorted(found, key=lines.is_snoozed)[:MOST_OFFERED]):
                    is_snoozed = lines.is_snoozed(each)
                    block = with_menu(lines.of(each), self.job, each.key, is_snoozed=is_snoozed)
                    inbox.items.append(Item(group, (is_snoozed, place), each.key, [block]))
        inbox.doubts = " ".join(held.doubts)
        return inbox

    def team(self, viewer: Viewer) -> TeamWork:
        state, job, work = self.state, self.job, TeamWork()
        with state.snapshot():
            if (totals := backlog.totals(state)) is None:
                return work
            names = {
                each.id: viewer.roster.assignee(each).name for each in backlog.assignees(state)
            }
            today = job.local_date(self.now)
            columns = {
                "Overdue": backlog.count_by_assignee(state, Verdict.OVERDUE),
                "Due soon": backlog.count_by_assignee(state, Verdict.DUE_SOON),
                "Snoozed": snoozes.count_by_assignee(state, Verdict.OVERDUE, today),
            }
        for heading, counts in columns.items():
            for assignee, number in counts.items():
                work.counts[names[assignee], heading] += number
        work.blocks += trend_chart(f"Overdue in {job.name}", recent_counts(self.context, None))
        others = tallied((totals.paused, "paused"), (totals.without_verdict, "not judged"))
        figures = ", ".join([counted(totals.open, "open ticket"), *others])
        as_of = when(totals.read_at, job.zone)
        work.blocks.append(blocks.context(f"{job.name}: {figures}, as of {as_of}."))
        return work


def warn_of_doubts(job: OverdueJob, tickets: Sequence[Ticket], report: RunReport) -> None:
    """Add what `check` would say of the due times, for those who try settings out before that."""
    for doubt in doubts(job, tickets):
        report.warn(doubt)
