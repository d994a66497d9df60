"""Working time: how much lies between two moments, and when so much will have passed.

The shifts stand in order with a running total of their lengths. Any moment then has a position
on that total, and every question is a binary search, however far apart its ends are.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import accumulate

from jobs.calendar.days import Calendar, days_between
from jobs.calendar.settings import ALL_DAY, Hours
from jobs.runtime.times import DAY
from storage.tickets import Pause

NO_TIME = timedelta()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_STEP = timedelta(days=31)  # how many more days are laid out at a time


class WorkingTime:
    """The hours in which a team works, on its business days. For one thread only."""

    def __init__(self, hours: Hours | None, calendar: Calendar) -> None:
        self.hours = hours  # None for real time, which has no days off either
        self.calendar = calendar.with_hours(hours)
        self.zone = calendar.zone
        self._by_day: dict[date, list[tuple[datetime, datetime]]] = {}
        self._starts: list[datetime] = []
        self._ends: list[datetime] = []
        self._totals = [NO_TIME]  # the position of each start, and then of the last end
        self._after = self._through = date.min  # the days that are laid out
        # The same few moments come again and again: now, a day's close, the ticket's creation.
        self._position = lru_cache(maxsize=512)(self._find_position)

    def includes(self, moment: datetime) -> bool:
        return self.hours is None or moment < self._ends[self._shift_at(moment)]

    def last_close(self, moment: datetime) -> datetime:
        """The moment itself if it is working time, or else the end of the last shift before it."""
        return moment if self.hours is None else min(moment, self._ends[self._shift_at(moment)])

    def between(self, first: datetime, last: datetime) -> timedelta:
        """The working time between two moments, which is none if `last` is before `first`."""
        return max(self._position(last) - self._position(first), NO_TIME)

    def after(self, start: datetime, span: timedelta) -> datetime:
        """The first instant at which `span` has passed. A negative one counts back."""
        if not span:
            return start
        position = self._position(start) + span
        if self.hours is None:
            return _EPOCH + position
        while position > self._totals[-1]:
            self._lay_out_later()
        while position <= self._totals[0]:
            self._lay_out_earlier()
        shift = bisect_left(self._totals, position) - 1
        return self._starts[shift] + (position - self._totals[shift])

    def opening(self, day: date) -> datetime:
        """When the day's first shift starts, or its first midnight if it has none."""
        shifts = self._shifts_on(day)
        return shifts[0][0] if shifts else self._instant(day, NO_TIME)

    def close(self, day: date) -> datetime:
        """When the day's last shift ends, or its last midnight if it has none."""
        shifts = self._shifts_on(day)
        return shifts[-1][1] if shifts else self._instant(day, DAY)

    def date_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def whole_days(self, first: datetime, last: datetime) -> tuple[date, date] | None:
        """The first and last business day whose working time lies wholly in the span, if any."""
        start, end = self.date_of(first) - DAY, self.date_of(last)
        while not self._shifts_on(start) or self.between(self.opening(start), first):
            start += DAY
        while end >= start and (not self._shifts_on(end) or self.between(last, self.close(end))):
            end -= DAY
        return (start, end) if start <= end else None

    def _find_position(self, moment: datetime) -> timedelta:
        if self.hours is None:
            return moment - _EPOCH
        shift = self._shift_at(moment)
        return self._totals[shift] + (min(moment, self._ends[shift]) - self._starts[shift])

    def _shift_at(self, moment: datetime) -> int:
        """The index of the last shift that starts at or before the moment."""
        if self._through == date.min:
            self._after = self._through = self.date_of(moment) - 7 * DAY
        while not self._ends or moment >= self._ends[-1]:
            self._lay_out_later()
        while moment < self._starts[0]:
            self._lay_out_earlier()
        return bisect_right(self._starts, moment) - 1

    def _lay_out_later(self) -> None:
        for start, end in self._shifts(self._through, self._through + _STEP):
            self._starts.append(start)
            self._ends.append(end)
            self._totals.append(self._totals[-1] + (end - start))
        self._through += _STEP

    def _lay_out_earlier(self) -> None:
        """Add the shifts of a month more at the front, at positions that leave the rest true."""
        shifts = self._shifts(self._after - _STEP, self._after)
        lengths = (start - end for start, end in reversed(shifts))
        self._totals[:1] = reversed(list(accumulate(lengths, initial=self._totals[0])))
        self._starts[:0] = [start for start, _ in shifts]
        self._ends[:0] = [end for _, end in shifts]
        self._after -= _STEP

    def _shifts(self, after: date, through: date) -> list[tuple[datetime, datetime]]:
        return [shift for day in days_between(after, through) for shift in self._shifts_on(day)]

    def _shifts_on(self, day: date) -> list[tuple[datetime, datetime]]:
        if day not in self._by_day:
            is_worked = self.hours is None or self.calendar.is_business_day(day)
            shifts = (self.hours or ALL_DAY).on(day) if is_worked else ()
            spans = [(self._instant(day, start), self._instant(day, end)) for start, end in shifts]
            self._by_day[day] = [(start, end) for start, end in spans if start < end]
        return self._by_day[day]

    def _instant(self, day: date, on_the_wall: timedelta) -> datetime:
        """When the wall first shows that time, or jumps past it for daylight saving."""
        wall = datetime.combine(day, time()) + on_the_wall
        while True:
            instant = wall.replace(tzinfo=self.zone).astimezone(UTC)
            if instant.astimezone(self.zone).replace(tzinfo=None) == wall:
                return instant
            wall += timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Stopwatch:
    """Working time since `start`, less the pauses, which are in order and not before `start`."""

    clock: WorkingTime
    start: datetime
    pauses: Sequence[Pause] = ()

    @property
    def paused_since(self) -> datetime | None:
        """When the pause that has not ended began, if there is one."""
        return self.pauses[-1].start if self.pauses and self.pauses[-1].end is None else None

    def used(self, until: datetime) -> timedelta:
        if not self.pauses:
            return self.clock.between(self.start, until)
        used = NO_TIME
        for first, last in self._runs():
            used += self.clock.between(first, min(last or until, until))
        return used

    def reaches(self, span: timedelta) -> datetime | None:
        """The first instant at which `span` is used. None if a pause that lasts comes first."""
        for first, last in self._runs():
            if last is None or (ran := self.clock.between(first, last)) >= span:
                return self.clock.after(first, span)
            span -= ran
        return None

    def paused_days(self, now: datetime) -> Iterator[tuple[date, date]]:
        """Each run of business days that were paused throughout, as its first and last day.

        A pause that has not ended is taken to last for the rest of today.
        """
        spans: list[tuple[datetime, datetime]] = []
        for pause in self.pauses:
            start = pause.start
            if spans and not self.clock.between(spans[-1][1], start):
                start = spans.pop()[0]
            spans.append((start, pause.end or max(now, self.clock.close(self.clock.date_of(now)))))
        return filter(None, (self.clock.whole_days(*span) for span in spans))

    def _runs(self) -> Iterator[tuple[datetime, datetime | None]]:
        first = self.start
        for pause in self.pauses:
            yield first, pause.start
            if pause.end is None:
                return
            first = pause.end
        yield first, None
