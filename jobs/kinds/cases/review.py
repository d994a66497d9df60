"""Applies the rules to all that a run has read, in the light of what the state remembers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from jobs.alerts import keys
from jobs.alerts.keys import alert_key
from jobs.kinds.cases.activities import Activity
from jobs.kinds.cases.rules import SETTLED, Case, CaseAlert, CaseVerdict, Rules, judge_case
from jobs.kinds.window import Window
from jobs.runtime.values import key_form
from storage import fingerprints, verdicts
from storage.fingerprints import Fingerprint
from storage.state import JobState
from storage.verdicts import Handover, Judgement, Sighting


@dataclass(frozen=True)
class Memory:
    """The first release knew a case by its folded number, which serves where the exact fails."""

    judgements: Mapping[str, Judgement]
    sightings: Mapping[str, Sighting]
    handovers: Mapping[str, Mapping[str, Handover]]
    fingerprints: Mapping[str, Fingerprint]

    def fingerprint_of(self, activity: Activity) -> Fingerprint | None:
        """Returns the sign that it was announced, although this state did not do so."""
        if not self.fingerprints:
            return None
        if found := self.fingerprints.get(keys.activity_hash(activity.id)):
            return found
        found = self._of_case(
            activity, keys.whole_case_hash(activity.folded_case, activity.owner_key)
        )
        return found if found and activity.created_at <= found.at else None

    def sighting(self, activity: Activity) -> Sighting | None:
        return self.sightings.get(activity.case_key) or self.sightings.get(activity.folded_case)

    def announced(self, activities: Sequence[Activity]) -> dict[str, Handover]:
        """Returns one case's handovers, with those that Slack shows and this state has not seen."""
        case = activities[0]
        stored = self.handovers.get(case.case_key) or self.handovers.get(case.folded_case, {})
        announced = {owner: replace(each, case_key=case.case_key) for owner, each in stored.items()}
        for owner in {each.owner_key for each in activities} if self.fingerprints else ():
            found = self._of_case(case, keys.handover_hash(case.folded_case, owner))
            if found and (owner not in announced or announced[owner].at < found.at):
                announced[owner] = Handover(case.case_key, owner, found.at)
        return announced

    def _of_case(self, activity: Activity, hash: str) -> Fingerprint | None:
        exact = self.fingerprints.get(hash + keys.subject_hash(activity.case_number))
        folded = self.fingerprints.get(hash)
        return exact or (folded if folded and not folded.about else None)


def recall(state: JobState, activities: Sequence[Activity]) -> Memory:
    case_keys = {key for each in activities for key in (each.case_key, each.folded_case)}
    return Memory(
        verdicts.of_activities(state, (activity.id for activity in activities)),
        verdicts.sightings(state, case_keys),
        verdicts.handovers(state, case_keys),
        fingerprints.find(state, _hashes_of(activities)),
    )


def _hashes_of(activities: Sequence[Activity]) -> Iterator[str]:
    yield from (keys.activity_hash(each.id) for each in activities)
    for number, owner in {(each.case_number, each.owner_key) for each in activities}:
        for make in (keys.handover_hash, keys.whole_case_hash):
            hash = make(key_form(number), owner)
            yield from (hash, hash + keys.subject_hash(number))


@dataclass
class CaseReview:
    alerts: list[CaseAlert] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    handovers: list[Handover] = field(default_factory=list)
    lags: list[timedelta] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def mark_alerts_sent(self, job: str) -> None:
        keys = {alert_key(job, alert.lead.id) for alert in self.alerts}
        self.judgements = [
            replace(each, verdict=CaseVerdict.MARKED_SENT, message_key=None)
            if each.message_key in keys
            else each
            for each in self.judgements
        ]
        self.counts[CaseVerdict.MARKED_SENT] += sum(len(alert.covers) for alert in self.alerts)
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

    def review(self, cases: Iterable[list[Activity]]) -> CaseReview:
        review = CaseReview()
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
        self, activities: list[Activity], current: list[Activity], review: CaseReview
    ) -> None:
        due, marked_sent, in_slack = {}, set(), defaultdict(list)
        for activity in current:
            earlier = self.memory.judgements.get(activity.id)
            if earlier and earlier.verdict in SETTLED:
                review.counts["already_settled"] += 1
            elif (found := self.memory.fingerprint_of(activity)) and found.message_key:
                in_slack[found.message_key].append(activity)
            elif activity.created_at < self.window.ignore_before:
                self._record(activity, CaseVerdict.TOO_EARLY, None, review)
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

    def _recover(self, key: str, covered: list[Activity], review: CaseReview) -> None:
        review.counts["found_in_slack"] += len(covered)
        for activity in covered:
            is_lead = key == alert_key(self.job, activity.id)
            self._record(
                activity, CaseVerdict.ALERTED if is_lead else CaseVerdict.OUTRANKED, key, review
            )

    def _record(
        self, activity: Activity, verdict: CaseVerdict, key: str | None, review: CaseReview
    ) -> None:
        earlier = self.memory.judgements.get(activity.id)
        if earlier is None and verdict is not CaseVerdict.TOO_EARLY:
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
