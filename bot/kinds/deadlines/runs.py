"""A deadlines job: an alert for each timer of a ticket that nears or passes its due time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache

from bot.alerts.subjects import DeadlineFacts, Draft, Owner, Subject
from bot.delivery.reconciler import Reconciler
from bot.kinds.deadlines import layout
from bot.kinds.deadlines.routing import Routing
from bot.kinds.whole_set import SetRuns, WholeSet
from jobs.alerts import keys, life
from jobs.alerts.keys import subject_hash
from jobs.calendar.clock import Stopwatch
from jobs.kinds.deadlines.rules import Deadline, Stages, Standing, abouts_of
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.doubts import warn_of_ageing_out
from jobs.kinds.overdue.tables import policy_of, read_sla
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.sla.stages import Clocks, StageTimes
from jobs.tickets.ticket_set import is_remembered
from jobs.tickets.trust import LOSS_OF_MOST_WAITS, Trust, confirming_read_at
from storage import backlog, job_records, outbox
from storage.alerts import Alert
from storage.tickets import UNKNOWN_ASSIGNEE


def stages_at(context: JobContext[DeadlinesJob], read_at: datetime) -> Stages:
    """Returns the job's stages for tickets that were read then."""
    job = context.job
    first = context.record().ignore_before or read_at - job.lookback
    # A new state does not find an alert that is older than this, and would send it again.
    oldest = read_at - context.settings.retention_of(job)
    times = StageTimes(Clocks(job.overdue_job().business_time), read_at)
    return Stages(job.warn, times, max(first, oldest))


class DeadlinesRuns(SetRuns[DeadlinesJob]):
    noun = "deadline alert"
    judges_by_the_clock = True

    def review_hours(self) -> None:
        overdue = self.job.overdue_job()
        with suppress(Failure):  # what was last found out stands
            rows = policy_of(overdue, read_sla(overdue), RunReport()).table.rows
            job_records.note(self.state, at_all_hours=any(each.clock for each in rows))

    def prepare(self) -> None:
        super().prepare()
        # Where Slack then shows an earlier alert, the time in its marker takes this one's place.
        if self.context.record().ignore_before is None:
            job_records.note(self.state, ignore_before=self.now - self.job.lookback)

    def read(self) -> None:
        self._overdue, self._last_read = self.job.overdue_job(), self.context.record().read_at
        self._backlog = read_backlog(
            self._overdue, self.now, self.report, self.state.of(self._overdue.id),
            wait=self.job.resolve_after,
        )  # fmt: skip
        warn_of_ageing_out(self._overdue, self._backlog.tickets, self.now, self.report)
        # `mark-sent` asks Slack nothing and posts nothing, so it need not wait for a route.
        self._routing = Routing(self.job, self._backlog.trust, lambda channel: False)

    def plan(self, reconciler: Reconciler) -> None:
        # A breach is a reply to its warning, which may be older than a new state has searched.
        if alerting := [each for each in self._deadlines if each.standing is Standing.ALERTING]:
            reconciler.search_back_to(min(map(self._stages.first_stage_at, alerting)))
        self._routing = replace(self._routing, privacy_of=cache(reconciler.privacy_of))
        self._time_toss_ups([e for e in alerting if self._routing.is_a_toss_up(e.ticket)])
        super().plan(reconciler)

    def _time_toss_ups(self, toss_ups: list[Deadline]) -> None:
        """Notes since when a new alert has waited for Slack to tell which route is private."""
        alerted = {each.about for each in self.followed()} if toss_ups else set()
        waiting = [e for e in toss_ups if e.about not in alerted and self._is_its_time(e)]
        before = self.context.record().unsure_since
        if (since := min(before or self.now, self.now) if waiting else None) != before:
            job_records.note(self.state, unsure_since=since)
        self._routing = replace(self._routing, unsure_since=since)
        if held := sum(map(self._must_wait, waiting)):
            self.report.warn(
                f"{self.context.where}: {counted(held, 'alert waits', 'alerts wait')}, since Slack "
                "does not tell which of two routes is private. Run `duebell check`"
            )

    def _must_wait(self, deadline: Deadline) -> bool:
        return self._routing.must_wait(deadline, self._stages)

    def holds(self, drafts: Sequence[Draft], trust: Trust, reconciler: Reconciler) -> bool:
        return False  # the remembered tickets have already waited for their route values

    def confirming_reads(self, last_run: datetime) -> list[datetime | None]:
        """Adds the losses of tickets' values, which are on record with the tickets."""
        tickets = self.state.of(self.job.overdue_job().id)
        totals = backlog.totals(tickets)
        since = totals.lacking_since if totals else None
        return [
            confirming_read_at(tickets, since, self.job.resolve_after),
            *super().confirming_reads(last_run),
        ]

    def whole_set(self) -> WholeSet:
        followed = {each.about: each for each in self.followed()}
        # After a wipe, only its alert knows which key a ticket that has moved had before.
        known = self.abouts_by_id(each.id for each in self._deadlines)
        deadlines = {known.get(each.id) or each.about: each for each in self._deadlines}
        alerting = ((about, e) for about, e in deadlines.items() if e.standing is Standing.ALERTING)
        raising = [a for a, e in alerting if self._is_its_time(e) and not self._must_wait(e)]
        subjects = {
            about: self._subject(about, deadlines[about], followed.get(about))
            for about in (*raising, *followed.keys() & deadlines.keys())
        }
        subjects |= self._ended([e for e in followed.values() if e.about not in deadlines])
        too_old = {about for about, e in deadlines.items() if e.standing is Standing.TOO_OLD}
        if left := too_old - followed.keys():
            self.report.counts["left_to_digest"] = len(left)
        return WholeSet(
            subjects, raising, self._why_gone, self._trust(len(followed)),
            opens=self._stages.ignore_before,
            created={e: deadlines[e].ticket.created_at.replace(microsecond=0) for e in raising},
        )  # fmt: skip

    def _trust(self, open_alerts: int) -> Trust:
        """Returns the read's trust. A new state knows no earlier size, but doubts an empty read
        where several alerts show that there were tickets.
        """
        read = self._backlog
        if read.is_compared or read.tickets or read.closed or open_alerts < 2:
            return read.trust
        self.report.warn(
            f"{self.context.where}: the source shows no ticket at all, so no alert is resolved "
            "yet. Check the source; if it is still empty in an hour, that is believed"
        )
        return replace(read.trust, wait=max(read.trust.wait, LOSS_OF_MOST_WAITS))

    @computed_once
    def _stages(self) -> Stages:
        return stages_at(self.context, self.now)

    @computed_once
    def _deadlines(self) -> list[Deadline]:
        return list(self._stages.deadlines(self._backlog.tickets))

    @computed_once
    def _owners(self) -> dict[str, Owner]:
        assignees = (each for each in self._backlog.assignees if each.id)
        return {"": Owner()} | {e.id: Owner(e.id, self.roster.assignee(e)) for e in assignees}

    def _subject(self, about: str, deadline: Deadline, alert: Alert | None) -> Subject:
        ticket, zone = deadline.ticket, self.job.zone
        title = self._overdue.timer_title(deadline.timing.timer)
        # An assignee that cannot be read is no handover. Nor is one that is only remembered,
        # since another state may have seen more.
        keeps_owner = alert is not None and (
            ticket.assignee == UNKNOWN_ASSIGNEE
            or (is_remembered(ticket) and alert.owner_hash != keys.owner_hash(ticket.assignee.id))
        )
        known = Subject(
            ticket.key, None if keeps_owner else self._owners[ticket.assignee.id], url=ticket.url,
            route=self._routing.value_for(ticket, alert), id=deadline.id, about=about,
            is_settled=self._backlog.is_compared,
        )  # fmt: skip
        if deadline.standing is Standing.UNKNOWN:
            return replace(known, paused=bool(alert and alert.paused))
        if over := layout.why_over(deadline, title, zone):
            return replace(known, over=over)
        facts = self._facts(deadline, alert)
        if alert and not self._is_its_time(deadline):
            # Whatever has changed waits, and so do its steps: a breach is told before it escalates.
            facts = facts._replace(late_from=alert.late_from and facts.late_from)
            return replace(known, owner=None, route=None, paused=bool(alert.paused), deadline=facts)
        show, shown = self._overdue.show, alert.content_hash if alert else ""
        content_hash = layout.content_hash(deadline, title, show, zone, shown)
        progress = self._stages.progress(deadline, alert, self._last_read)
        is_news = progress.is_news and alert is not None and not deadline.timing.paused
        return replace(
            known,
            header=layout.header(deadline, title),
            content=lambda: layout.alert(deadline, title, show, zone),
            content_hash="" if keeps_owner else content_hash,
            stage=progress.stage,
            warning=progress.warning,
            stage_is_news=is_news,
            stage_line=layout.stage_line(deadline, title, zone),
            paused=deadline.timing.paused,
            deadline=facts,
            over=life.REPLACED if is_news and alert and not self._has_message(alert) else "",
        )

    def _is_its_time(self, deadline: Deadline) -> bool:
        """Whether it may be told now: by its own clock, or else by `working_hours`."""
        name = deadline.timing.clock
        return self._stages.times.clocks[name].includes(self.now) if name else self._is_in_hours

    @computed_once
    def _is_in_hours(self) -> bool:
        return self.job.timetable().is_on_duty(self.now) or not self.context.record().at_all_hours

    def _facts(self, deadline: Deadline, alert: Alert | None) -> DeadlineFacts:
        ticket, timing = deadline.ticket, deadline.timing
        late_from = deadline.reached_at if deadline.is_breached else None
        if alert and alert.late_from and late_from and (timing.paused or not timing.due_at):
            late_from = alert.late_from
        elif late_from and timing.pauses:  # a pause since its due time does not count as late
            clock = self._stages.times.clocks[timing.clock]
            watch = Stopwatch(clock, timing.start or ticket.created_at, timing.pauses)
            used = watch.used(self.now) - watch.used(late_from)
            if paused := clock.between(late_from, self.now) - used:
                late_from = clock.after(late_from, paused)
        clock_hash = keys.clock_hash(timing.clock)
        ticket_hash = subject_hash(ticket.first_key) if timing.start != ticket.created_at else ""
        return DeadlineFacts(ticket.first_key, ticket_hash, ticket.priority, clock_hash, late_from)

    def _has_message(self, alert: Alert) -> bool:
        """Whether it has a thread for a later stage to ping in. One marked as sent has none."""
        post = outbox.get(self.state, alert.key)
        return post is not None and post.has_message

    def _ended(self, alerts: list[Alert]) -> dict[str, Subject]:
        """Returns the subjects of the alerts whose ticket is closed or whose cycle is over."""
        if not alerts:
            return {}
        closed, timers = self._backlog.closed, self._overdue.timers
        key_of = {about: key for key in closed for about in abouts_of(key, timers)}
        # Where a timer's start cannot be read, it is not known which cycle is running.
        running = {t.key for t in self._backlog.tickets if all(e.start for e in t.timings)}
        if any(each.ticket_hash and not each.subject for each in alerts):  # found in Slack
            key_of |= {subject_hash(t.first_key): t.key for t in self._backlog.tickets}
        ended = {}
        for alert in alerts:
            key = key_of.get(alert.about) or key_of.get(alert.ticket_hash, alert.subject)
            if key in closed or key in running:
                over = layout.closed_as(closed[key]) if key in closed else layout.cycle_over(alert)
                as_it_is = Subject(alert.subject or key, None, url=alert.url, route=None)
                ended[alert.about] = replace(as_it_is, over=over, about=alert.about)
        return ended

    @computed_once
    def _unjudged(self) -> set[str]:
        """The keys, and their hashes, of tickets that the source shows without a due time."""
        keys = {*self._backlog.read.unreadable, *self._backlog.read.aged_out}
        keys |= {t.key for t in self._backlog.tickets if not all(e.start for e in t.timings)}
        return keys | set(map(subject_hash, keys))

    def _why_gone(self, alert: Alert) -> str | None:
        since = self._backlog.totals.since
        has_aged_out = since and self._overdue.local_date(alert.led_at) < since
        is_unjudged = self._unjudged & {alert.about, alert.ticket_hash, alert.subject}
        return None if has_aged_out or is_unjudged else layout.LEFT_THE_BACKLOG
