"""`serve` as its users and its host see it, and the time that the command takes to start."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles

import psutil

from bot.runs.run import run_job
from bot.slack.in_memory import InMemorySlack
from tests.bench.figure import Figure, at_most, new_team, under
from tests.bench.in_process import LARGE, SMALL, add_tickets
from tests.doubles.waiting import wait_for
from tests.serve.serving import NEVER, PATIENCE, Served
from tests.team import ADMIN, ANN, CASES, DAY, HOUR

COMMANDS = {"/overdue me": "overdue tickets* for you", "/alerts status": "*overdue* is"}
HOME = "Home"
# What is asked, by whom, and a part of the answer.
OTHERS = [
    ("/overdue soon", ANN, "due"),
    ("/alerts why BTS-99999", ANN, "BTS-99999"),
    ("/alerts why CASE-9000", ANN, "Alerted"),
    ("/overdue trend private", ANN, "Overdue tickets"),
    ("/alerts me", ANN, "CASE-"),
    (HOME, ANN, "alerts need you"),
    (HOME, ADMIN, "Team"),
]
# A button on Home, who presses it, and what it opens.
BUTTONS = [
    ("set_leave", ANN, "Opening the form **Set leave**"),
    ("snooze_tickets", ANN, "Opening the form **Snooze tickets**"),
    ("home_team", ADMIN, "Home's **Team** page"),
]
ASKED = 200
AT_ONCE = 50
IDLE_SECONDS = 30


def commands():
    with _serving(SMALL) as served:
        small = {typed: _p95(served, typed) for typed in COMMANDS}
    with _serving(LARGE) as served:
        for typed in COMMANDS:
            seconds = _p95(served, typed)
            work = f"`{typed}` at {LARGE:,} tickets and {LARGE // 10:,} open alerts, p95"
            figure = at_most(work, seconds, small[typed], "at a tenth of each", 2)
            target, holds = f"under 100 ms, {figure.target}", figure.holds and seconds < 0.1
            yield Figure(work, figure.measured, figure.baseline, target, holds)
        for typed, user, expected in OTHERS:
            name = f"Home of {'an admin' if user == ADMIN else 'an analyst'}"
            work = f"{name if typed == HOME else f'`{typed}`'}, p95"
            yield under(work, _p95(served, typed, user, expected) * 1000, 100, "ms")
        for action, user, name in BUTTONS:
            yield under(f"{name}, p95", _p95_of_a_press(served, action, user) * 1000, 100, "ms")
        work = f"{AT_ONCE} commands at once during a run, slowest acknowledgment"
        yield under(work, _slowest_ack(served) * 1000, 1000, "ms")


def idle():
    """After a digest and some alerts, so that all is imported and their memory has been used."""
    with _team_with(SMALL) as team, Served(team, **_without_numpy(team)) as served:
        team.new_cases(100, datetime.now(UTC) - HOUR)
        for job in ("cases", "overdue"):
            _start_run(served, job)
            wait_for(lambda job=job: served.team.output.count(f"{job}: run ok"), PATIENCE)
        assert (len(team.alerts()), len(team.listed())) == (100, SMALL)
        process = psutil.Process(served.process.pid)
        busy = process.cpu_percent(IDLE_SECONDS)
        work = f"`serve` at idle, after a digest of {SMALL:,} tickets and 100 alerts"
        yield under(work, process.memory_info().rss / 1e6, 110, "MB")
        yield under(f"Its use of one core over {IDLE_SECONDS} s", busy, 2, "%")


def start_up():
    def seconds(*command):
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started

    duebell = Path(sys.executable).with_name("duebell")
    pairs = [
        (seconds(duebell, "--help"), seconds(sys.executable, "-c", "import click"))
        for _ in range(21)
    ]
    times = map(median, zip(*pairs, strict=True))
    yield at_most("`duebell --help`", *times, "to import click", 4)


@contextmanager
def _team_with(tickets):
    with new_team() as team:
        team.work_every_day()
        team.set("jobs.cases", schedule=NEVER)
        team.set("jobs.overdue", schedule=NEVER, refresh="off")
        add_tickets(team, tickets, datetime.now(UTC))
        yield team


@contextmanager
def _serving(size):
    """With yesterday's digest behind it and today's still to make."""
    with _team_with(size) as team:
        assert team.run("overdue", datetime.now(UTC) - DAY).counts["open"] == size
        team.new_cases(size // 10, datetime.now(UTC) - HOUR)
        settings = team.settings()
        run = run_job(settings, InMemorySlack(), settings.job("cases")).run
        assert run.counts["alerted"] == size // 10
        team.query_state("UPDATE jobs SET bots = '[]'")
        with Served(team) as served:
            yield served


def _without_numpy(team):
    """Only the tests install it, as an oracle, and sqlite-utils loads it wherever it is found."""
    return {"PYTHONPATH": str(team.write("numpy.py", "raise ImportError").parent)}


def _p95(served, typed, user=ANN, expected=None):
    def seconds():
        started = time.perf_counter()
        answer = served.home(user) if typed == HOME else served.say(typed, user)
        assert (expected or COMMANDS[typed]) in answer, answer
        return time.perf_counter() - started

    return quantiles([seconds() for _ in range(ASKED)], n=20)[-1]


def _p95_of_a_press(served, action, user):
    """From the press until Slack has the form, or Home drawn again."""
    served.home(user)
    slack, home = served.slack, served.slack.home(user)

    def seconds():
        before, started = slack.home(user), time.perf_counter()
        slack.click(home, action, user)
        wait_for(lambda: slack.forms.pop(user, None) or slack.home(user) is not before, PATIENCE)
        return time.perf_counter() - started

    return quantiles([seconds() for _ in range(ASKED)], n=20)[-1]


def _start_run(served, job):
    assert "Running" in served.say(f"/alerts run {job}", ADMIN)


def _slowest_ack(served):
    def is_running():
        return served.team.query_state("SELECT 1 FROM runs WHERE outcome = 'running'")

    _start_run(served, "overdue")
    wait_for(is_running, PATIENCE)
    time.sleep(0.5)  # into the judging, which keeps the interpreter busy
    typed = [each.split() for each in COMMANDS] * (AT_ONCE // len(COMMANDS))
    with ThreadPoolExecutor(AT_ONCE) as people:
        asked = list(people.map(lambda words: served.slack.command(*words, ANN, CASES), typed))
    assert is_running()
    for exchange in asked:
        exchange.answer(PATIENCE)
    return max(exchange.ack_seconds for exchange in asked)
