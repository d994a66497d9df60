"""How long after its creation each activity first showed in the view, counted by the minute."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

from storage.state import JobState

MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Lag:
    median: timedelta
    maximum: timedelta


@dataclass(frozen=True)
class _Bucket:
    minutes: int
    activities: int


def add(state: JobState, seen_at: datetime, lags: Iterable[timedelta]) -> None:
    counts = Counter(lag // MINUTE for lag in lags)
    buckets = (_Bucket(*count) for count in counts.items())
    state.save("lags", _Bucket, buckets, job=state.job, seen_at=seen_at)


def since(state: JobState, at: datetime) -> Lag | None:
    rows = state.rows(
        "SELECT minutes, sum(activities) FROM lags WHERE job = ? AND seen_at >= ? "
        "GROUP BY 1 ORDER BY 1",
        (state.job, at),
    )
    if not rows:
        return None
    totals = list(accumulate(count for _, count in rows))
    middle = bisect_left(totals, totals[-1] / 2)
    return Lag(median=rows[middle][0] * MINUTE, maximum=rows[-1][0] * MINUTE)
