"""What the state knows of the activities that a run has read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from jobs.alerts import keys
from jobs.kinds.cases.activities import Activity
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
        """The sign that it was announced, although this state did not do so."""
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
        """One case's handovers, with those that Slack shows and this state has not seen."""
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
