"""The verdict on each activity, and who each case was last seen with."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from storage.state import ANY_OF, JobState


@dataclass(frozen=True, slots=True)
class Judgement:
    activity_id: str
    case_key: str
    activity_type: str
    created_at: datetime
    case_status: str
    owner: str
    verdict: str
    first_seen: datetime
    message_key: str | None


@dataclass(frozen=True, slots=True)
class Sighting:
    case_key: str
    owner: str
    last_at: datetime


@dataclass(frozen=True, slots=True)
class Handover:
    """An announced handover. It ends when the case is seen with another owner."""

    case_key: str
    owner: str
    at: datetime
    ended_at: datetime | None = None


def of_activities(state: JobState, ids: Iterable[str]) -> dict[str, Judgement]:
    source = f"verdicts WHERE job = ? AND activity_id IN {ANY_OF}"
    return {
        each.activity_id: each for each in state.select(Judgement, source, state.job, list(ids))
    }


def of_case(state: JobState, case_key: str) -> list[Judgement]:
    source = "verdicts INDEXED BY verdicts_by_case WHERE job = ? AND case_key = ?"
    return state.select(Judgement, f"{source} ORDER BY created_at", state.job, case_key)


def of_cases_spelt(state: JobState, folded: str) -> list[Judgement]:
    """Returns the verdicts of every case whose number folds to that text."""
    source = "verdicts INDEXED BY verdicts_by_case WHERE job = ? AND case_key BETWEEN ? AND ?"
    return state.select(Judgement, source, state.job, folded, f"{folded}\v")


def cases_like(state: JobState, text: str) -> list[str]:
    return state.keys_like("verdicts INDEXED BY verdicts_by_case", "case_key", text)


def sightings(state: JobState, case_keys: Iterable[str]) -> dict[str, Sighting]:
    source = f"cases WHERE job = ? AND case_key IN {ANY_OF}"
    return {
        each.case_key: each for each in state.select(Sighting, source, state.job, list(case_keys))
    }


def handovers(state: JobState, case_keys: Iterable[str]) -> dict[str, dict[str, Handover]]:
    """Returns the announced handovers by case, and then by owner."""
    by_case: dict[str, dict[str, Handover]] = defaultdict(dict)
    source = f"handovers WHERE job = ? AND case_key IN {ANY_OF}"
    for each in state.select(Handover, source, state.job, list(case_keys)):
        by_case[each.case_key][each.owner] = each
    return by_case


def save(
    state: JobState,
    judgements: Iterable[Judgement],
    seen: Iterable[Sighting],
    announced: Iterable[Handover],
) -> None:
    state.save("verdicts", Judgement, judgements, job=state.job)
    state.save("cases", Sighting, seen, job=state.job)
    state.save("handovers", Handover, announced, job=state.job)
