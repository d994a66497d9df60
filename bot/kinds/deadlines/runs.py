"""A deadlines job: an alert for each ticket that nears or passes its due time."""

from dataclasses import replace
from datetime import timedelta

from bot.alerts.subjects import Owner, Subject
from bot.delivery.reconciler import Reconciler
from bot.kinds.deadlines import layout
from bot.kinds.deadlines.reading import note_first_run, read_tickets, stages_at
from bot.kinds.whole_set import SetRuns, WholeSet
from jobs.alerts import life
from jobs.alerts.keys import subject_hash
from jobs.kinds.deadlines.rules import Deadline, Stages, Standing
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.overdue.snapshot import BELIEVED_AFTER, doubt_sudden_emptiness
from jobs.runtime.waiting import computed_once
from jobs.tickets.trust import Trust
from storage import backlog as backlogs
from storage import outbox
from storage.alerts import Alert
from storage.backlog import Backlog


class DeadlinesRuns(SetRuns[DeadlinesJob]):
    noun = "deadline alert"

    def prepare(self) -> None:
        note_first_run(self.context)

    def read(self) -> None:
        self._backlog: Backlog = read_tickets(self.context)
        doubt_sudden_emptiness(self.state, self.job, self._backlog)

    def plan(self, reconciler: Reconciler) -> None:
        # A breach is a reply to its warning, which may be older than a new state has searched.
        alerting = [e for e in self._deadlines.values() if e.standing is Standing.ALERTING]
        if alerting:
            reconciler.search_back_to(min(map(self._stages.first_stage_at, alerting)))
        super().plan(reconciler)

    def whole_set(self) -> WholeSet:
        deadlines, followed = self._deadlines, {each.about: each for each in self.followed()}
        raising = [about for about, e in deadlines.items() if e.standing is Standing.ALERTING]
        wanted = [*raising, *(about for about in followed if about and about in deadlines)]
        subjects = {about: self._subject(deadlines[about], followed.get(about)) for about in wanted}
        created = {about: deadlines[about].ticket.created_at or self.now for about in raising}
        whole = WholeSet(
            subjects, raising, self._why_gone, Trust(self.now, timedelta()),
            opens=self._stages.ignore_before,
            created={about: at.replace(microsecond=0) for about, at in created.items()},
        )  # fmt: skip
        too_old = {about for about, e in deadlines.items() if e.standing is Standing.TOO_OLD}
        self.report.counts.update(["left_to_digest"] * len(too_old - followed.keys()))
        if self._is_doubtfully_empty(len(followed)):
            self.report.warn(
                f"{self.context.where}: the source shows no ticket at all, so no alert is resolved "
                "yet. Check the source; if it is still empty in an hour, that is believed"
            )
            return replace(whole, trust=Trust(self.now, BELIEVED_AFTER))
        backlogs.replace(self.state, self._backlog)  # for `why`, and for that doubt
        return whole

    @computed_once
    def _stages(self) -> Stages:
        return stages_at(self.context, self.now)

    @computed_once
    def _deadlines(self) -> dict[str, Deadline]:
        """By `Subject.about`, which is all that an alert found in Slack knows its ticket by."""
        return {subject_hash(e.key): self._stages.deadline(e) for e in self._backlog.tickets}

    @computed_once
    def _owners(self) -> dict[str, Owner]:
        assignees = (each for each in self._backlog.assignees if each.id)
        return {"": Owner()} | {e.id: Owner(e.id, self.roster.assignee(e)) for e in assignees}

    def _subject(self, deadline: Deadline, alert: Alert | None) -> Subject:
        ticket, zone = deadline.ticket, self.settings.timezone
        # An assignee that cannot be read is no handover.
        keeps_owner = alert is not None and ticket.key in self._backlog.unknown_assignee
        owner = None if keeps_owner else self._owners[ticket.assignee]
        known = Subject(ticket.key, owner, url=ticket.url, route=ticket.route)
        if deadline.standing is Standing.UNKNOWN:
            return replace(known, paused=bool(alert and alert.paused))
        if over := layout.why_over(deadline, zone):
            return replace(known, over=over)
        return replace(
            known,
            header=layout.header(deadline),
            content=lambda: layout.alert(deadline, self.now, zone),
            content_hash="" if keeps_owner else layout.content_hash(deadline, zone),
            stage=max(deadline.stage, alert.stage if alert else 0),
            stage_is_news=alert is not None and deadline.stage > alert.stage,
            stage_line=layout.stage_line(deadline, zone),
            paused=ticket.paused,
            over=life.REPLACED if self._needs_a_post(deadline, alert) else "",
        )

    def _needs_a_post(self, deadline: Deadline, alert: Alert | None) -> bool:
        """An alert that was marked as sent has no thread in which a later stage could ping."""
        if alert is None or deadline.stage <= alert.stage or deadline.ticket.paused:
            return False
        post = outbox.get(self.state, alert.key)
        return post is None or not post.has_message

    @computed_once
    def _unjudged(self) -> set[str]:
        return set(map(subject_hash, self._backlog.unreadable | self._backlog.aged_out))

    def _why_gone(self, alert: Alert) -> str | None:
        since = self._backlog.totals.since
        has_aged_out = since and self.settings.local_date(alert.led_at) < since
        if has_aged_out or alert.about in self._unjudged or alert.about in self._deadlines:
            return None
        return layout.LEFT_THE_BACKLOG

    def _is_doubtfully_empty(self, open_alerts: int) -> bool:
        """A new state does not know how large the backlog was, and may be gone by the next run,
        so the alerts' own messages record since when their tickets have been missing.
        """
        is_new = backlogs.totals(self.state) is None
        return is_new and open_alerts > 1 and not self._backlog.tickets
