"""What due times cost: beside pandas, by the target's length, and at scale."""

import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path
from random import Random
from statistics import median

from sqlalchemy import Engine, event

from jobs.calendar.clock import Stopwatch, WorkingTime
from jobs.calendar.days import Calendar
from jobs.calendar.settings import CalendarSettings
from tests.bench.figure import Figure, at_most, new_team, shown, under
from tests.bench.in_process import LARGE, SMALL, add_tickets, median_run
from tests.team import DAY, HOUR, MINUTE, NOW

WAITING = "Waiting for customer"
HOLIDAYS = [date(2024, month, 1) for month in range(1, 13)]
WORKING_YEAR = 250 * 9 * HOUR


def due_times():
    # It is installed apart, since sqlite-utils loads it wherever it is found.
    sys.path.append(str(Path(sys.prefix) / "pandas"))
    import pandas

    sys.path.pop()

    chance, first = Random(0), datetime(2024, 1, 1, tzinfo=UTC)
    starts = [first + chance.randrange(365 * 1440) * MINUTE for _ in range(LARGE)]
    offset = pandas.offsets.CustomBusinessHour(4, start="09:00", end="18:00", holidays=HOLIDAYS)
    stamps = [pandas.Timestamp(start) for start in starts]
    started = time.perf_counter()
    theirs = [stamp + offset for stamp in stamps]
    baseline = time.perf_counter() - started

    # In turns, so that a busy moment slows all three alike.
    rounds = [[_due_times(starts, s)[0] for s in (4 * HOUR, HOUR, WORKING_YEAR)] for _ in range(7)]
    seconds, for_an_hour, for_a_year = map(median, zip(*rounds, strict=True))
    _, ours = _due_times(starts, 4 * HOUR)
    # What runs out at closing time, pandas puts at the next opening.
    assert all(a == b or (a.hour, a.minute) == (18, 0) for a, b in zip(ours, theirs, strict=True))
    yield Figure(
        f"{LARGE:,} due times",
        f"{shown(seconds)} ({baseline / seconds:.0f} times as fast)",
        f"{shown(baseline)} with pandas' `CustomBusinessHour`",
        "at least 20 times",
        baseline / seconds >= 20,
    )
    work = "The same with a target of a working year"
    yield at_most(work, for_a_year, for_an_hour, "for one hour", 2)


def many_histories():
    def measure(size):
        with new_team() as team:
            add_tickets(team, size, NOW)
            team.script("DELETE FROM sla; CREATE TABLE history (key, status, changed_at)")
            team.insert(
                "history", [(f"BTS-{n}", s, at) for n in range(size) for at, s in _moves(n)]
            )
            team.set("calendar", hours=["09:00-12:00", "13:00-18:00"])
            history = {"source": "warehouse", "query": "SELECT * FROM history"}
            clock = {"default_target": "4h", "pause_on": [WAITING], "history": history}
            team.set("jobs.overdue", sla=None, **clock)
            return median_run(team, "overdue", "overdue", size)

    (small, _), (large, peak) = measure(SMALL), measure(LARGE)
    work = f"A run over {LARGE:,} overdue tickets with {3 * LARGE:,} rows of history"
    yield at_most(work, large, small, f"for {SMALL:,}", 12)
    yield under("Its peak memory", peak, 300, "MB")


def three_timers():
    def measure(**timers):
        with new_team() as team:
            add_tickets(team, LARGE, NOW)
            for name, zone in [("india", "Asia/Kolkata"), ("texas", "America/Chicago")]:
                team.set(f"calendars.{name}", timezone=zone, hours="09:00-17:00")
            team.set("calendar", hours="09:00-18:00")
            clocks = ["business", "india", "texas"] if timers else ["business"] * 3
            rows = [f"P{n},8h{',2h' * len(timers)},{clock}" for n, clock in enumerate(clocks)]
            header = ",".join(["category", "target", *timers, "clock"])
            team.write("sla.csv", "\n".join([header, *rows]))
            team.script("""
                UPDATE tickets SET category = 'P' || (rowid % 3);
                ALTER TABLE tickets ADD replied_at; ALTER TABLE tickets ADD waiting_since;
                UPDATE tickets SET waiting_since = datetime(created_at, '+2 days'),
                    replied_at = iif(rowid % 2, datetime(created_at, '+1 hour'), NULL);
            """)
            team.set("jobs.overdue", sla={"file": "sla.csv"}, timers=timers or None)
            return *median_run(team, "overdue", "overdue", LARGE), _reads(team)

    one, _, _ = measure()
    three, peak, reads = measure(first={"stop": "replied_at"}, next={"start": "waiting_since"})
    work = f"A run over {LARGE:,} overdue tickets with three timers on three calendars"
    yield at_most(work, three, one, "with one of each", 2)
    yield under("Its peak memory", peak, 300, "MB")
    yield Figure("Its reads of the tickets", str(reads), "", "one", reads == 1)


def _reads(team):
    """Counts the queries for tickets in a further run, over a few of them."""
    team.wipe_state()
    team.script("DELETE FROM tickets WHERE rowid > 9")
    queries = []

    def note(connection, cursor, statement, *_):
        queries.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert team.run("overdue").outcome == "ok"
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    return sum("FROM tickets" in each for each in queries)


def _due_times(starts, span):
    """The time includes laying out the calendar."""
    started = time.perf_counter()
    settings = CalendarSettings(hours="09:00-18:00", extra_holidays=HOLIDAYS)
    clock = WorkingTime(settings.hours, Calendar(settings, UTC))
    due = [Stopwatch(clock, start).reaches(span) for start in starts]
    return time.perf_counter() - started, due


def _moves(n):
    created = NOW - (10 + n % 200) * DAY
    return (created, "New"), (created + HOUR, WAITING), (created + DAY, "Open")
