"""The verdict on each activity of one case. Pure functions."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from jobs.kinds.cases.activities import Activity
from jobs.kinds.cases.settings import CasesJob
from jobs.runtime.values import fold, fold_all
from storage.verdicts import Handover


class Header(StrEnum):
    """In order of priority."""

    ASSIGNED = "New Case Assigned"
    REASSIGNED = "Case Reassigned"
    REPLIED = "Customer Replied"
    NEW = "New Case"


HANDOVERS = (Header.ASSIGNED, Header.REASSIGNED)


class CaseVerdict(StrEnum):
    ALERTED = "alerted"
    OUTRANKED = "outranked"
    AUTO_ACK = "auto_ack"
    ANSWERED = "answered"
    MARKED_SENT = "marked_sent"
    NOT_ON_TEAM = "not_on_team"
    NOT_INBOUND = "not_inbound"
    OTHER_STATUS = "other_status"
    ALREADY_ANNOUNCED = "already_announced"
    TOO_EARLY = "before_floor"


SETTLED = frozenset(
    {
        CaseVerdict.ALERTED,
        CaseVerdict.OUTRANKED,
        CaseVerdict.AUTO_ACK,
        CaseVerdict.ANSWERED,
        CaseVerdict.MARKED_SENT,
    }
)


@dataclass(frozen=True)
class Rules:
    team: frozenset[str]
    queues: frozenset[str]
    inbound: frozenset[str]
    outbound: frozenset[str]
    open: frozenset[str]
    pending: frozenset[str]
    closed: frozenset[str]
    ignore_replies_within: timedelta
    alerts_unowned: bool
    reassignments: bool


def rules_for(job: CasesJob, team: frozenset[str]) -> Rules:
    return Rules(
        team=team,
        queues=fold_all(job.queue),
        inbound=fold_all(job.inbound),
        outbound=fold_all(job.outbound),
        open=fold_all(job.open_status),
        pending=fold_all(job.pending_status),
        closed=job.closed,
        ignore_replies_within=job.ignore_replies_within,
        alerts_unowned=bool(job.unassigned),
        reassignments=job.reassignments,
    )


@dataclass(frozen=True)
class Case:
    activities: Sequence[Activity]  # all that were read, oldest first
    due: Collection[str]  # the ids to judge; the rest are context
    marked_sent: Collection[str]  # those of them that an admin says were sent
    last_seen_owner: str | None
    announced: Mapping[str, Handover]
    told: Collection[str] = ()  # the owners whom an alert's thread tells that it is theirs


@dataclass(frozen=True, slots=True)
class CaseAlert:
    header: Header
    lead: Activity
    covers: tuple[Activity, ...]  # the lead and those that it outranks, oldest first
    waiting_since: datetime  # an outbound email after this answers it


@dataclass(frozen=True)
class Ruling:
    verdicts: dict[str, CaseVerdict]
    alerts: list[CaseAlert]
    last_seen_owner: str | None
    announced: dict[str, Handover]


def judge_case(case: Case, rules: Rules) -> Ruling:
    handed_over = _handovers(case, rules)
    announced = with_ends(case.announced, case.activities)
    closed = is_closed(case.activities, rules)
    outbounds = outbound_times(case.activities, rules)
    verdicts: dict[str, CaseVerdict] = {}
    firing: dict[str, dict[Activity, Header]] = {}
    news: dict[str, Handover] = {}
    for activity in (each for each in case.activities if each.id in case.due):
        owner, handover = activity.owner_key, handed_over.get(activity.id)
        if (
            handover is Header.REASSIGNED
            and owner in case.told
            and not is_announced(activity, announced)
        ):
            announced[owner] = Handover(activity.case_key, owner, activity.created_at)
        finding = _judge(activity, handover, announced, outbounds, rules)
        if closed and isinstance(finding, Header):
            finding = CaseVerdict.OTHER_STATUS
        if finding in HANDOVERS:
            news[owner] = Handover(activity.case_key, owner, activity.created_at)
        if activity.id in case.marked_sent:
            verdicts[activity.id] = CaseVerdict.MARKED_SENT
        elif isinstance(finding, Header):
            verdicts[activity.id] = CaseVerdict.OUTRANKED
            firing.setdefault(owner, {})[activity] = finding
        else:
            verdicts[activity.id] = finding

    alerts = [_one_alert(headers, rules) for headers in firing.values()]
    verdicts.update({alert.lead.id: CaseVerdict.ALERTED for alert in alerts})
    # A handover that only settled rows show waits for a row that can carry it.
    is_waiting = handed_over and handed_over.keys().isdisjoint(case.due) and not case.told
    # An empty owner may be a join that failed, so the one before it stays in mind.
    last_seen = (None if is_waiting else case.activities[-1].owner_key) or case.last_seen_owner
    return Ruling(verdicts, alerts, last_seen, with_ends(announced | news, case.activities))


def _handovers(case: Case, rules: Rules) -> dict[str, Header]:
    """Returns the activities that show a handover which the job announces."""
    previous = previous_owners(case.activities, case.last_seen_owner)
    return {
        each.id: Header.ASSIGNED if previous[each.id] in rules.queues else Header.REASSIGNED
        for each in case.activities
        if each.id in previous
        and fold(each.owner) not in rules.queues
        and (rules.reassignments or previous[each.id] in rules.queues)
    }


def is_closed(activities: Sequence[Activity], rules: Rules) -> bool:
    return fold(activities[-1].case_status) in rules.closed


def outbound_times(activities: Sequence[Activity], rules: Rules) -> list[datetime]:
    return [each.created_at for each in activities if fold(each.type) in rules.outbound]


def is_answered(at: datetime, outbounds: Sequence[datetime], rules: Rules) -> bool:
    """Whether an outbound email follows, late enough to be no automatic acknowledgment."""
    return bool(outbounds) and outbounds[-1] - at >= rules.ignore_replies_within


def waiting_since(lead: Activity, covers: Iterable[Activity], rules: Rules) -> datetime:
    # Our own reply may show a handover too, and needs no answer.
    theirs = (each.created_at for each in covers if fold(each.type) not in rules.outbound)
    return max(theirs, default=lead.created_at)


def _judge(
    activity: Activity,
    handover: Header | None,
    announced: Mapping[str, Handover],
    outbounds: Sequence[datetime],
    rules: Rules,
) -> Header | CaseVerdict:
    owner = fold(activity.owner)
    if owner not in rules.team and not (rules.alerts_unowned and owner in rules.queues):
        return CaseVerdict.NOT_ON_TEAM
    if handover and not is_announced(activity, announced):
        return handover
    if fold(activity.type) not in rules.inbound:
        return CaseVerdict.ALREADY_ANNOUNCED if handover else CaseVerdict.NOT_INBOUND
    if fold(activity.case_status) in rules.pending:
        return _judge_reply(activity.created_at, outbounds, rules)
    return Header.NEW if fold(activity.case_status) in rules.open else CaseVerdict.OTHER_STATUS


def _judge_reply(at: datetime, outbounds: Sequence[datetime], rules: Rules) -> Header | CaseVerdict:
    earlier = bisect_right(outbounds, at)
    if earlier and at - outbounds[earlier - 1] < rules.ignore_replies_within:
        return CaseVerdict.AUTO_ACK
    return CaseVerdict.ANSWERED if is_answered(at, outbounds, rules) else Header.REPLIED


def _one_alert(headers: Mapping[Activity, Header], rules: Rules) -> CaseAlert:
    highest = next(header for header in Header if header in headers.values())
    lead = [activity for activity, header in headers.items() if header is highest][-1]
    return CaseAlert(highest, lead, tuple(headers), waiting_since(lead, headers, rules))


def previous_owners(activities: Sequence[Activity], last_seen_owner: str | None) -> dict[str, str]:
    """Returns who had the case before each of its activities that shows a change of owner."""
    newest = activities[-1]
    if newest.previous_owner is not None:
        previous_of = ((each, fold(each.previous_owner or "")) for each in activities)
        return {each.id: was for each, was in previous_of if was not in ("", fold(each.owner))}
    # Without that column, the rows with today's owner follow whoever had the case before them.
    ids, previous = [], fold(last_seen_owner or "")
    for activity in reversed(activities):
        if fold(activity.owner) != fold(newest.owner):
            previous = fold(activity.owner)
            break
        ids.append(activity.id)
    return dict.fromkeys(ids, previous) if previous not in ("", fold(newest.owner)) else {}


def is_announced(activity: Activity, announced: Mapping[str, Handover]) -> bool:
    handover = announced.get(activity.owner_key)
    return handover is not None and (
        handover.ended_at is None or activity.created_at <= handover.ended_at
    )


def with_ends(
    announced: Mapping[str, Handover], activities: Sequence[Activity]
) -> dict[str, Handover]:
    """End each handover whose case has since been seen with another owner."""
    return {owner: _with_end(handover, activities) for owner, handover in announced.items()}


def _with_end(handover: Handover, activities: Sequence[Activity]) -> Handover:
    if handover.ended_at:
        return handover
    # Where a view shows the current owner on every row, the handover's own row is the evidence.
    later = [each for each in activities if each.created_at > handover.at]
    newest = [each for each in activities[-1:] if each.created_at == handover.at]
    others = [each for each in later + newest if each.owner_key not in ("", handover.owner)]
    return replace(handover, ended_at=others[0].created_at) if others else handover
