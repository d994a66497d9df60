"""Whole runs on a SQLite warehouse with Slack left out, each in a fresh process."""

import os
import shutil
import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from statistics import median

from bot.runs.alarms import run_with_alarms
from bot.slack.in_memory import InMemorySlack
from jobs.settings.load import load_settings
from storage.files import verify_if_due
from tests.bench.figure import at_most, new_team, under
from tests.bench.memory import peak_megabytes
from tests.team import DAY, HOUR, INBOUND, NOW, OPEN, OUTBOUND, PENDING

SMALL, LARGE = 10_000, 100_000
STORED_VERDICTS = 1_000_000


def many_tickets():
    def measure(size):
        with new_team() as team:
            add_tickets(team, size, NOW)
            return median_run(team, "overdue", "overdue", size)

    (small, _), (large, peak) = measure(SMALL), measure(LARGE)
    yield at_most(f"A run over {LARGE:,} tickets, all overdue", large, small, f"for {SMALL:,}", 12)
    yield under("Its peak memory", peak, 250, "MB")


def many_verdicts():
    with new_team() as team:
        team.run(at=NOW - HOUR)
        empty, full = team.folder / "empty.db", team.folder / "full.db"
        for copy in (empty, full):
            shutil.copy(team.state, copy)
        _store_verdicts(full)
        team.insert("activity", activity_rows(1000))
        pairs = [
            [fresh_run(team, "cases", "read", 1000, state)[0] for state in (full, empty)]
            for _ in range(9)
        ]
    work = f"A run over 1,000 activities, with {STORED_VERDICTS:,} verdicts stored"
    yield at_most(work, *map(median, zip(*pairs, strict=True)), "with none", 1.2)


def many_activities():
    def measure(size):
        with new_team() as team:
            team.insert("activity", activity_rows(size))
            return median_run(team, "cases", "read", size)[0]

    work = f"A run over {LARGE:,} activities"
    yield at_most(work, measure(LARGE), measure(SMALL), f"for {SMALL:,}", 12)


def add_tickets(team, size, now):
    """Ann has 6% of them, and 99 others share the rest."""
    team.insert("stores", [(100 + n, f"Store {n}", "North") for n in range(60)])
    rows = [
        (
            f"BTS-{n}",
            f"The card refund for order {n} has not been received",
            now - (10 + n % 200) * DAY,
            "Ann" if n % 100 < 6 else f"Analyst {n % 99}",
            None,
            "Open",
            ("Refund", "Billing")[n % 2],
            100 + n % 60,
            f"https://jira.test/browse/BTS-{n}",
        )
        for n in range(size)
    ]
    team.insert("tickets", rows)


def activity_rows(size):
    """Four to a case, and one case in four alerts."""
    return [
        (
            f"1-{n:08}",
            f"CASE-{n // 4}",
            (INBOUND, OUTBOUND)[n % 2],
            NOW - 6 * HOUR + n * 1.5 * HOUR / size,
            (OPEN, PENDING)[n // 16 % 2],
            "Ann" if n // 4 % 4 == 0 else "Someone else",
            "",
            "Could you look at this today?",
        )
        for n in range(size)
    ]


def _store_verdicts(path):
    """Eighty days of them. Ids are given out in turn, so the new rows fall in one stretch."""
    with closing(sqlite3.connect(path)) as state, state:
        state.execute(f"""
            WITH RECURSIVE numbers(n) AS (
                SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {STORED_VERDICTS}
            ), timed AS (
                SELECT n, strftime('%Y-%m-%dT%H:%M:%S.000000+00:00',
                    {int((NOW - 81 * DAY).timestamp())} + n * 6.9, 'unixepoch') AS at FROM numbers
            )
            INSERT INTO verdicts SELECT 'cases', printf('1-%08d-old', n), 'case-' || (n / 4),
                '{INBOUND}', at, '{OPEN}', 'Bob', 'not_on_team', at, NULL FROM timed""")
        state.execute("""INSERT INTO cases
            SELECT job, case_key, 'bob', max(created_at) FROM verdicts GROUP BY case_key""")


def median_run(team, job, count, expected):
    """The median seconds of three fresh runs, and their highest peak of memory in MB."""
    runs = [fresh_run(team, job, count, expected) for _ in range(3)]
    return median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def fresh_run(team, job, count, expected, state=None):
    """Its seconds, and its process's peak memory in MB."""
    team.wipe_state()
    if state:
        shutil.copy(state, team.state)
        verify_if_due(team.state)  # the day's one check of a large file is no part of an hourly run
    os.sync()  # or the run's first commit would wait for the benchmark's own files
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_timed_run, team.config, job, count, expected).result()


class _Discarding(InMemorySlack):
    def post(self, channel, thread_ts, payload):
        return super().post(channel, thread_ts, {})


def _timed_run(config, job, count, expected):
    import jobs.sources.sql.query  # noqa: F401  (or the first query would pay for its imports)

    settings = load_settings(config)
    started = time.perf_counter()
    run = run_with_alarms(settings, _Discarding(), settings.job(job), NOW).run
    seconds = time.perf_counter() - started
    assert (run.outcome, run.counts[count]) == ("ok", expected), run
    return seconds, peak_megabytes()
