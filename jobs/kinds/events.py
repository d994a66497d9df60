"""An events job: its settings, the rows of its log, and the verdict on each."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from jobs.alerts import keys
from jobs.kinds.rows.reading import Row, rows_by_key, rows_of
from jobs.kinds.rows.settings import RowJob, TemplateText
from jobs.kinds.window import Window, WindowJob
from jobs.runtime.report import RunReport
from jobs.sources.table import Columns, report_unreadable
from storage import fingerprints, verdicts
from storage.state import JobState
from storage.verdicts import Judgement


class EventsJob(RowJob, WindowJob):
    kind: Literal["events"]
    title: TemplateText


COLUMNS = Columns(needed=("key", "created_at"), optional=("owner",))


class EventVerdict(StrEnum):
    ALERTED = "alerted"
    MARKED_SENT = "marked_sent"
    TOO_EARLY = "before_floor"
    FUTURE = "future"
    UNREADABLE = "unreadable"


SETTLED = frozenset({EventVerdict.ALERTED, EventVerdict.MARKED_SENT})


@dataclass(slots=True)
class Event(Row):
    created_at: datetime

    @property
    def id(self) -> str:
        return self.key


@dataclass(frozen=True)
class Log:
    events: list[Event]
    waiting: Mapping[str, EventVerdict]  # the keys that cannot be judged yet, and why


@dataclass
class EventReview:
    due: list[Event] = field(default_factory=list)  # oldest first
    judgements: list[Judgement] = field(default_factory=list)
    lags: list[timedelta] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def read_log(job: EventsJob, since: datetime, now: datetime, report: RunReport) -> Log:
    """Returns one event for each key, from then on. Raises a Failure."""
    from jobs.sources.sql.query import read_query  # slow to import

    where = job.where
    table = read_query(job.log, job.query, where=where, columns=COLUMNS, since=since)
    time_at, events, waiting = table.columns.index("created_at"), [], {}
    problems: list[str] = []
    for row in rows_of(job, table, report, problems):
        try:
            at = table.times.time(row.cells[time_at])
        except ValueError as error:
            problems.append(f"created_at of {row.key[:40]} {error}")
            waiting[row.key] = EventVerdict.UNREADABLE
        else:
            events.append(
                Event(row.key, row.owner, row.route, row.values, row.times, row.cells, at)
            )
    report_unreadable(where, problems, events, report)
    recent = (each for each in events if each.created_at >= since)
    # The newest knows the present owner, and is the one that a window is sure to hold.
    by_key = rows_by_key(where, recent, report, lambda e: (e.created_at <= now, e.created_at))
    waiting = {key: why for key, why in waiting.items() if key not in by_key}
    waiting |= {key: EventVerdict.FUTURE for key, each in by_key.items() if each.created_at > now}
    return Log(list(by_key.values()), waiting)


def review(
    state: JobState, events: Sequence[Event], window: Window, now: datetime, *, marks_sent: bool
) -> EventReview:
    """Stores nothing. With `marks_sent`, what would be due is settled as sent instead."""
    job, result = state.job, EventReview()
    known = verdicts.of_activities(state, (each.key for each in events))
    unsettled = [e for e in events if e.key not in known or known[e.key].verdict not in SETTLED]
    marks = fingerprints.find(state, (keys.activity_hash(each.key) for each in unsettled))
    if settled := len(events) - len(unsettled):
        result.counts["already_settled"] = settled
    for event in sorted(unsettled, key=lambda each: (each.created_at, each.key)):
        mark = marks.get(keys.activity_hash(event.key)) if marks else None
        earlier = known.get(event.key)
        if mark and mark.message_key:
            verdict, counted_as = EventVerdict.ALERTED, "found_in_slack"
        elif event.created_at < window.ignore_before:
            verdict = counted_as = EventVerdict.TOO_EARLY
        elif event.created_at < window.reaches:  # read only to follow an alert; a sweep judges it
            continue
        elif mark or marks_sent:
            verdict = counted_as = EventVerdict.MARKED_SENT
        else:
            verdict = counted_as = EventVerdict.ALERTED
            result.due.append(event)
            result.lags += [] if earlier else [now - event.created_at]
        judgement = Judgement(
            event.key, event.key, "", event.created_at, "", str(event.owner), verdict.value,
            first_seen=earlier.first_seen if earlier else now,
            message_key=keys.alert_key(job, event.key) if verdict is EventVerdict.ALERTED else None,
        )  # fmt: skip
        if judgement != earlier:
            result.judgements.append(judgement)
            result.counts[str(counted_as)] += 1
    return result


def save(
    state: JobState,
    judgements: Iterable[Judgement],
    waiting: Mapping[str, EventVerdict],
    now: datetime,
) -> None:
    """Store the verdicts, and the keys that wait for one, so that `why` can tell of them."""
    known = verdicts.of_activities(state, waiting)
    unjudged = [
        Judgement(key, key, "", now, "", "", why.value, now, None)
        for key, why in waiting.items()
        if key not in known or known[key].verdict not in (*SETTLED, why)
    ]
    verdicts.save(state, [*unjudged, *judgements], (), ())
