"""What a state recalls of a case whose number has letters, which the first release folded."""

from dataclasses import replace

import pytest

from jobs.alerts import keys
from jobs.kinds.cases.review import recall
from storage import fingerprints, verdicts
from storage.fingerprints import Fingerprint
from storage.verdicts import Handover, Sighting
from tests.rules.test_case_rules import row
from tests.rules.test_review import judged
from tests.team import NOW

JOB, FOLDED = "cases", "500abc"
OURS = replace(row("a"), case_number="500AbC")
LOOKALIKE = replace(row("b"), case_number="500Abc")


def test_a_rows_verdict_and_fingerprint_are_recalled(state):
    judgement, found = judged(OURS, "alerted"), Fingerprint(keys.activity_hash("a"), "key", NOW)
    verdicts.save(state.of(JOB), [judgement], [], [])
    fingerprints.add(state.of(JOB), [found])
    memory = recall(state.of(JOB), [OURS, LOOKALIKE])
    assert memory.judgements == {"a": judgement}
    assert [memory.fingerprint_of(each) for each in (OURS, LOOKALIKE)] == [found, None]


def test_what_is_stored_under_the_exact_number_comes_before_the_folded(state):
    for key, owner in ((FOLDED, "bob"), (OURS.case_key, "ann")):
        verdicts.save(state.of(JOB), [], [Sighting(key, owner, NOW)], [Handover(key, owner, NOW)])
    memory = recall(state.of(JOB), [OURS, LOOKALIKE])
    for activity, owner in ((OURS, "ann"), (LOOKALIKE, "bob")):
        assert memory.sighting(activity).owner == owner
        assert memory.announced([activity]) == {owner: Handover(activity.case_key, owner, NOW)}


@pytest.mark.parametrize("is_released", [False, True])
def test_a_message_covers_only_its_exact_case_unless_the_first_release_posted_it(
    state, is_released
):
    about = "" if is_released else keys.subject_hash(OURS.case_number)
    hashes = keys.handover_hash(FOLDED, "ann"), keys.whole_case_hash(FOLDED, "ann")
    found = [Fingerprint(hash + end, "key", NOW, about) for hash in hashes for end in {"", about}]
    fingerprints.add(state.of(JOB), found)

    memory = recall(state.of(JOB), [OURS, LOOKALIKE])

    for activity, is_covered in ((OURS, True), (LOOKALIKE, is_released)):
        assert bool(memory.fingerprint_of(activity)) is is_covered
        assert bool(memory.announced([activity])) is is_covered
