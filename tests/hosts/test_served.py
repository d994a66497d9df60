"""A real `serve` on a host whose clock jumps, whose disk fills, or whose proxy is strict."""

import json
import os
import re
import resource
import signal
import time

import pytest
import requests

from tests.doubles.loopback import free_port
from tests.doubles.waiting import wait_for
from tests.project.test_manifest import ROOT
from tests.runs.test_alarms import news_in, smtp_server
from tests.serve.serving import PATIENCE, Served
from tests.serve.test_serving import EVERY_SECOND, on_the_wall_clock
from tests.team import DAY, HOUR

pytestmark = pytest.mark.processes

# Shifts the time of day for all code in the process. As on a real host, monotonic time goes on.
SHIFTED_CLOCK = """
import pathlib, signal, time
import time_machine

clock = time_machine.travel(time.time()).start()
shift = pathlib.Path(__file__).with_name("shift")
signal.signal(signal.SIGUSR1, lambda *_: clock.shift(float(shift.read_text())))
"""


def test_schedule_and_upkeep_go_on_when_the_clock_is_set_back_or_forward(team):
    now = on_the_wall_clock(team, EVERY_SECOND)
    team.set("jobs.overdue", refresh="1s")
    (team.folder / "site").mkdir()
    team.write("site/sitecustomize.py", SHIFTED_CLOCK)
    path = os.pathsep.join([str(team.folder / "site"), str(ROOT)])

    def shift(by):
        team.write("site/shift", str(by.total_seconds()))
        served.process.send_signal(signal.SIGUSR1)

    def await_a_run_near(moment):
        hours = "|".join(f"{moment + n * HOUR:%Y-%m-%dT%H}" for n in (0, 1))
        start = len(team.output)
        wait_for(lambda: re.search(f"({hours}).* cases: run ", team.output[start:]), PATIENCE)

    def has_refreshed_before(moment):
        sql = f"SELECT 1 FROM jobs WHERE refreshed_at < '{moment.isoformat()}'"
        return team.query_state(sql)

    with Served(team, PYTHONPATH=path) as served:
        await_a_run_near(now)
        wait_for(lambda: has_refreshed_before(now + HOUR), PATIENCE)
        shift(-9 * HOUR)
        await_a_run_near(now - 9 * HOUR)
        wait_for(lambda: has_refreshed_before(now - 8 * HOUR), PATIENCE)

        shift(9 * HOUR + 365 * DAY)
        await_a_run_near(now + 365 * DAY)
        wait_for(lambda: "starts late, since this host slept" in team.output, PATIENCE)
        shift(-365 * DAY)
        await_a_run_near(now)
        cases = team.new_cases(1, now - HOUR)
        wait_for(lambda: team.alerted_cases() == cases, PATIENCE)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_sends_one_email_and_one_more_on_recovery(team):
    now = on_the_wall_clock(team, EVERY_SECOND)
    with smtp_server(team) as inbox, Served(team) as served:
        limits = resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE)
        # The log is on the full disk too.
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        wait_for(lambda: inbox, PATIENCE)
        cases = team.new_cases(1, now - HOUR)
        time.sleep(2)  # two more runs fail, and can leave no sign of it
        resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, limits)
        wait_for(lambda: len(inbox) > 1 and team.alerted_cases() == cases, PATIENCE)
    assert news_in(inbox) == ["failed", "recovered"]


def test_a_blocked_socket_shows_in_the_log_in_status_and_in_healthz(team, slack):
    now, port = on_the_wall_clock(team, EVERY_SECOND), free_port()
    team.set("monitoring", port=port)
    cases = team.new_cases(1, now - HOUR)
    slack.socket.blocked = 403
    process = team.spawn("serve")
    try:
        wait_for(lambda: "commands and buttons do not work" in team.cli("status").stdout, PATIENCE)
        assert "HTTP 403" in json.loads(team.cli("status", "--json").stdout)["socket_trouble"]
        assert "WARNING commands and buttons are off" in team.output
        health = requests.get(f"http://127.0.0.1:{port}/healthz", timeout=30)
        assert (health.status_code, health.text[:20]) == (200, "degraded: The socket")
        wait_for(lambda: team.alerted_cases() == cases, PATIENCE)
    finally:
        process.kill()
        process.wait()
    assert "socket" not in team.cli("status").stdout
