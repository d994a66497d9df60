"""Events and conditions at size: whole runs on a SQLite warehouse, each in a fresh process."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

from bot.runs.alarms import run_with_alarms
from bot.slack.in_memory import InMemorySlack
from jobs.settings.load import load_settings
from tests.bench.figure import Figure, at_most, new_team, under
from tests.kinds.rows import QUERIES, Rows
from tests.team import HOUR, NOW

SMALL, LARGE = 10_000, 100_000
MISTAKEN = 50_000
POSTED = 200


def many_rows():
    """Rows are made known by marking them as sent, since posting them would take a day."""

    def measure(kind, size):
        with new_team() as team:
            _filled(team, kind, size).mark_sent("--all")
            return median(_fresh_run(team, "ok") for _ in range(3))

    for kind in QUERIES:
        work = f"A run over {LARGE:,} known rows of {kind}"
        yield at_most(work, measure(kind, LARGE), measure(kind, SMALL), f"for {SMALL:,}", 12)
        with new_team() as team:
            _filled(team, kind, MISTAKEN)
            work = f"Refusing {MISTAKEN:,} new rows of {kind}"
            yield under(work, _fresh_run(team, "failed"), 10, "s")


def unchanged_rows():
    for kind in QUERIES:
        with new_team() as team:
            rows = _filled(team, kind, POSTED)
            rows.run()
            first = len(rows.writes())
            rows.run(1)
            rows.run(2, wipe=True)
            later = len(rows.writes()) - first
        yield Figure(
            f"Posts and edits for {POSTED} unchanged rows of {kind}, on a kept and a wiped state",
            str(later),
            f"{first} in the first run",
            "none",
            later == 0 and first >= POSTED,
        )


def _filled(team, kind, size):
    rows = Rows(team, kind)
    rows.set(fields=["owner", "region"], url="https://shop.test/refunds/{key}")
    owners = ("Ann", "bob@example.com", None)
    team.insert(
        "refund",
        [(f"R{n}", NOW - HOUR * n / size, owners[n % 3], 500 + n, "Seoul") for n in range(size)],
    )
    return rows


def _fresh_run(team, outcome):
    os.sync()  # or the run's first commit would wait for the benchmark's own files
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_timed_run, team.config, outcome).result()


def _timed_run(config, outcome):
    import jobs.sources.sql.query  # noqa: F401  (or the first query would pay for its imports)

    settings, slack = load_settings(config), InMemorySlack()
    started = time.perf_counter()
    run = run_with_alarms(settings, slack, settings.job("rows"), NOW).run
    seconds = time.perf_counter() - started
    assert (run.outcome, run.counts.get("sent", 0)) == (outcome, 0), run
    assert outcome == "ok" or "max_alerts" in run.detail, run
    return seconds
