"""Applies the rules to all that a run has read, in the light of what is remembered. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from jobs.alerts.keys import alert_key
from jobs.kinds.cases.activities import Activity
from jobs.kinds.cases.recall import Memory
from jobs.kinds.cases.rules import SETTLED, Case, CaseAlert, Rules, Verdict, judge_case
from jobs.kinds.window import Window
from storage.verdicts import Handover, Judgement, Sighting


@dataclass
class Review:
    alerts: list[CaseAlert] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    handovers: list[Handover] = field(default_factory=list)
    lags: list[timedelta] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def mark_alerts_sent(self, job: str) -> None:
        keys = {alert_key(job, alert.lead.id) for alert in self.alerts}
        self.judgements = [
            replace(each, verdict=Verdict.MARKED_SENT, message_key=None)
            if each.message_key in keys
            else each
            for each in self.judgements
        ]
        self.counts[Verdict.MARKED_SENT] += sum(len(alert.covers) for alert in self.alerts)
        self.alerts = []


def by_case(activities: Iterable[Activity]) -> dict[str, list[Activity]]:
    cases = defaultdict(list)
    for activity in sorted(activities, key=lambda each: (each.created_at, each.id)):
        cases[activity.case_key].append(activity)
    return cases


@dataclass(frozen=True)
class Reviewer:
    job: str
    rules: Rules
    window: Window
    memory: Memory
    now: datetime
    told: Mapping[str, Collection[str]] = field(default_factory=dict)  # see `Case.told`

    def review(self, cases: Iterable[list[Activity]]) -> Review:
        review = Review()
        for activities in cases:
            if current := [each for each in activities if self._is_current(each)]:
                self._review_case(activities, current, review)
        review.alerts.sort(key=lambda alert: (alert.lead.created_at, alert.lead.id))
        return review

    def _is_current(self, activity: Activity) -> bool:
        if activity.created_at >= self.window.opens:
            return True
        if activity.created_at < self.window.since:  # read only to follow an old alert
            return False
        # Rows that are read only for context wait for a sweep, which reads their own context.
        is_only_context = self.window.ignore_before <= activity.created_at < self.window.reaches
        return not is_only_context and activity.id not in self.memory.judgements

    def _review_case(
        self, activities: list[Activity], current: list[Activity], review: Review
    ) -> None:
        due, marked_sent, in_slack = {}, set(), defaultdict(list)
        for activity in current:
            earlier = self.memory.judgements.get(activity.id)
            if earlier and earlier.verdict in SETTLED:
                review.counts["already_settled"] += 1
            elif (found := self.memory.fingerprint_of(activity)) and found.message_key:
                in_slack[found.message_key].append(activity)
            elif activity.created_at < self.window.ignore_before:
                self._record(activity, Verdict.TOO_EARLY, None, review)
            else:
                due[activity.id] = activity
                if found:
                    marked_sent.add(activity.id)
        for key, covered in in_slack.items():
            self._recover(key, covered, review)

        newest = activities[-1]
        seen = self.memory.sighting(newest)
        case = Case(
            activities,
            due,
            marked_sent,
            seen.owner if seen else None,
            self.memory.announced(activities),
            self.told.get(newest.case_key, ()),
        )
        ruling = judge_case(case, self.rules)

        keys = {}
        for alert in ruling.alerts:
            key = alert_key(self.job, alert.lead.id)
            keys.update({activity.id: key for activity in alert.covers})
        for activity_id, verdict in ruling.verdicts.items():
            review.counts[verdict.value] += 1
            self._record(due[activity_id], verdict, keys.get(activity_id), review)
        review.alerts += ruling.alerts
        review.handovers += ruling.announced.values()
        sighting = Sighting(newest.case_key, ruling.last_seen_owner or "", newest.created_at)
        if seen is None or (sighting != seen and sighting.last_at >= seen.last_at):
            review.sightings.append(sighting)

    def _recover(self, key: str, covered: list[Activity], review: Review) -> None:
        review.counts["found_in_slack"] += len(covered)
        for activity in covered:
            is_lead = key == alert_key(self.job, activity.id)
            self._record(activity, Verdict.ALERTED if is_lead else Verdict.OUTRANKED, key, review)

    def _record(
        self, activity: Activity, verdict: Verdict, key: str | None, review: Review
    ) -> None:
        earlier = self.memory.judgements.get(activity.id)
        if earlier is None and verdict is not Verdict.TOO_EARLY:
            review.lags.append(self.now - activity.created_at)
        judgement = Judgement(
            activity_id=activity.id,
            case_key=activity.case_key,
            activity_type=activity.type,
            created_at=activity.created_at,
            case_status=activity.case_status,
            owner=activity.owner,
            verdict=verdict.value,
            first_seen=earlier.first_seen if earlier else self.now,
            message_key=key,
        )
        if judgement != earlier:
            review.judgements.append(judgement)
