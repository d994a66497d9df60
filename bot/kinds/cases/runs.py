"""A cases job: an alert for each case that needs its owner."""

from collections.abc import Iterable
from datetime import datetime

from bot.alerts.subjects import Subject
from bot.kinds.cases.plan import CaseSubjects
from bot.kinds.people_check import warn_of_near_misses
from bot.kinds.window import Judged, WindowRuns
from jobs.kinds.cases.activities import Activity, read_activities
from jobs.kinds.cases.recall import recall
from jobs.kinds.cases.review import Review, Reviewer, by_case
from jobs.kinds.cases.rules import HANDOVERS, Header, Rules, rules_for
from jobs.kinds.cases.settings import CasesJob
from jobs.kinds.window import Window
from jobs.people.roster import unpinged
from jobs.runtime.values import fold
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted
from storage import job_records, outbox, verdicts
from storage.alerts import Alert


class CasesRuns(WindowRuns[CasesJob, Activity]):
    noun = "case alert"
    headers = frozenset(Header)
    mark_advice = "The mark works on the query's activity_id, not on a case number."

    @computed_once
    def rules(self) -> Rules:
        return rules_for(self.job, self.roster.team(self.context.where, self.job.team))

    @computed_once
    def _subjects(self) -> CaseSubjects:
        return CaseSubjects(self.context, self.roster, self.rules)

    def rows_since(self, since: datetime) -> list[Activity]:
        self.rules  # noqa: B018  (a fault in the people file is told before a slow query)
        return read_activities(self.job, since, self.report)

    def judge(self, rows: list[Activity], window: Window, *, marks_sent: bool) -> Judged:
        cases = by_case(rows)
        recent = [each for each in rows if each.created_at >= window.since]
        told = self._subjects.told_in_a_thread(cases) if self.job.reassignments else {}
        memory = recall(self.state, recent)
        reviewer = Reviewer(self.job.id, self.rules, window, memory, self.now, told)
        review = reviewer.review(cases.values())
        if marks_sent:
            review.mark_alerts_sent(self.job.id)
        owners = (name for name in {e.owner for e in recent} if fold(name) not in self.rules.queues)
        warn_of_near_misses(self.context, self.roster, owners)
        return Judged(
            drafts=[self._subjects.draft(alert, window) for alert in review.alerts],
            counts=review.counts,
            lags=review.lags,
            save=lambda: self._save(review),
            needs_older_posts=any(alert.header in HANDOVERS for alert in review.alerts),
        )

    def _save(self, review: Review) -> None:
        state, roster = self.state, self.roster
        verdicts.save(state, review.judgements, review.sightings, review.handovers)
        # An owner stays on the list until they can be pinged or have left the people file.
        names = {*self.context.record().unpinged, *(alert.lead.owner for alert in review.alerts)}
        matches = ((name, roster.owner(name)) for name in sorted(names) if roster.lists(name))
        job_records.note_unpinged(state, unpinged(matches))

    def subjects(
        self, alerts: list[Alert], rows: list[Activity]
    ) -> Iterable[tuple[Alert, Subject]]:
        return self._subjects.of(alerts, by_case(rows)) if alerts else ()

    def made_needless(self, ids: set[str]) -> set[str]:
        """Returns the keys of the unsent alerts that cover nothing but these activities."""
        state = self.state
        pending = {*outbox.pending_keys(state), *(each.key for each in outbox.held(state))}
        judged = verdicts.of_activities(state, ids)
        cases = {each.case_key for each in judged.values() if each.message_key in pending}
        covered = [each for case in cases for each in verdicts.of_case(state, case)]
        wanted = {each.message_key for each in covered if each.activity_id in ids}
        others = {each.message_key for each in covered if each.activity_id not in ids}
        return pending & (wanted - others)

    def rows_in_words(self, number: int) -> str:
        return counted(number, "activity", "activities")
