"""The rows of a log, and the verdict on each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from jobs.alerts import keys
from jobs.events.settings import EventsJob
from jobs.rows.reading import Row, one_for_each_key, rows_of
from jobs.runtime.context import JobContext
from jobs.sources.table import Columns, report_unreadable
from jobs.window.window import Window
from storage import fingerprints, verdicts
from storage.verdicts import Judgement

COLUMNS = Columns(needed=("key", "created_at"), optional=("owner",))


class Verdict(StrEnum):
    ALERTED = "alerted"
    MARKED_SENT = "marked_sent"
    TOO_EARLY = "before_floor"
    FUTURE = "future"
    UNREADABLE = "unreadable"


SETTLED = frozenset({Verdict.ALERTED, Verdict.MARKED_SENT})


@dataclass(slots=True)
class Event(Row):
    created_at: datetime

    @property
    def id(self) -> str:
        return self.key


@dataclass(frozen=True)
class Log:
    events: list[Event]
    waiting: Mapping[str, Verdict]  # the keys that cannot be judged yet, and why


@dataclass
class Review:
    due: list[Event] = field(default_factory=list)  # oldest first
    judgements: list[Judgement] = field(default_factory=list)
    lags: list[timedelta] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def read_log(context: JobContext[EventsJob], since: datetime) -> Log:
    """One event for each key, from then on. Raises a Failure."""
    from jobs.sources.sql import read_query  # slow to import

    job, where, report, now = context.job, context.where, context.report, context.now
    table = read_query(
        context.settings, job.source, job.query, where=where, columns=COLUMNS, since=since
    )
    time_at, events, waiting = table.columns.index("created_at"), [], {}
    problems: list[str] = []
    for row in rows_of(job, table, report, problems):
        try:
            at = table.time(row.cells[time_at])
        except ValueError as error:
            problems.append(f"created_at of {row.key[:40]} {error}")
            waiting[row.key] = Verdict.UNREADABLE
        else:
            events.append(
                Event(row.key, row.owner, row.route, row.values, row.times, row.cells, at)
            )
    report_unreadable(where, problems, events, report)
    recent = (each for each in events if each.created_at >= since)
    # The newest knows the present owner, and is the one that a window is sure to hold.
    by_key = one_for_each_key(where, recent, report, lambda e: (e.created_at <= now, e.created_at))
    waiting = {key: why for key, why in waiting.items() if key not in by_key}
    waiting |= {key: Verdict.FUTURE for key, each in by_key.items() if each.created_at > now}
    return Log(list(by_key.values()), waiting)


def review(
    context: JobContext[EventsJob], events: Sequence[Event], window: Window, *, marks_sent: bool
) -> Review:
    """Stores nothing. With `marks_sent`, what would be due is settled as sent instead."""
    state, job, now, result = context.state, context.id, context.now, Review()
    known = verdicts.of_activities(state, job, (each.key for each in events))
    unsettled = [e for e in events if e.key not in known or known[e.key].verdict not in SETTLED]
    marks = fingerprints.find(state, job, (keys.activity_hash(each.key) for each in unsettled))
    if settled := len(events) - len(unsettled):
        result.counts["already_settled"] = settled
    for event in sorted(unsettled, key=lambda each: (each.created_at, each.key)):
        mark = marks.get(keys.activity_hash(event.key)) if marks else None
        earlier = known.get(event.key)
        if mark and mark.message_key:
            verdict, counted_as = Verdict.ALERTED, "found_in_slack"
        elif event.created_at < window.ignore_before:
            verdict = counted_as = Verdict.TOO_EARLY
        elif event.created_at < window.reaches:  # read only to follow an alert; a sweep judges it
            continue
        elif mark or marks_sent:
            verdict = counted_as = Verdict.MARKED_SENT
        else:
            verdict = counted_as = Verdict.ALERTED
            result.due.append(event)
            result.lags += [] if earlier else [now - event.created_at]
        judgement = Judgement(
            event.key, event.key, "", event.created_at, "", str(event.owner), verdict.value,
            first_seen=earlier.first_seen if earlier else now,
            message_key=keys.alert_key(job, event.key) if verdict is Verdict.ALERTED else None,
        )  # fmt: skip
        if judgement != earlier:
            result.judgements.append(judgement)
            result.counts[str(counted_as)] += 1
    return result


def save(
    context: JobContext[EventsJob], judgements: Iterable[Judgement], waiting: Mapping[str, Verdict]
) -> None:
    """Keys that wait are stored too, so that `why` can tell of them."""
    verdicts.save(context.state, context.id, [*_waiting(context, waiting), *judgements], (), ())


def _waiting(context: JobContext[EventsJob], waiting: Mapping[str, Verdict]) -> Iterator[Judgement]:
    known, now = verdicts.of_activities(context.state, context.id, waiting), context.now
    for key, why in waiting.items():
        if key not in known or known[key].verdict not in (*SETTLED, why):
            yield Judgement(key, key, "", now, "", "", why.value, now, None)
