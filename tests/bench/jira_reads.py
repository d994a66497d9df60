"""From the start of the process to its first post, with 10,000 tickets in a slow Jira."""

import time

from tests.bench.figure import Figure, new_team, shown
from tests.doubles.jira import Jira, issue
from tests.team import DAY, NOW

TICKETS = 10_000
PAGE_CAP = 100
LATENCY = 0.3


def data_center():
    yield _beside_a_serial_read("Data Center", cloud=False, times=3)


def cloud():
    yield _beside_a_serial_read("Cloud", cloud=True, times=2.5)


def _beside_a_serial_read(name, cloud, times):
    serial, _ = _until_first_post(cloud, concurrency=1)
    seconds, at_once = _until_first_post(cloud)
    return Figure(
        f"{TICKETS:,} tickets from {name}, process start to first post",
        f"{shown(seconds)} ({serial / seconds:.2f} times as fast), {at_once} requests at once",
        f"{shown(serial)} with `concurrency = 1`",
        f"at least {times:g} times, at most 4 at once",
        serial / seconds >= times and at_once <= 4,
    )


def _until_first_post(cloud, **source):
    with new_team() as team, Jira(cloud, PAGE_CAP, LATENCY) as jira:
        team.use_jira(jira, **source)
        jira.issues = [
            issue(
                n,
                NOW - (n % 10 == 0) * 9 * DAY,
                f"Analyst {n % 97}",
                category="Refund",
                cloud=cloud,
            )
            for n in range(TICKETS)
        ]
        posted_at = []
        team.slack.on("chat.postMessage", lambda: posted_at.append(time.monotonic()))
        started = time.monotonic()
        assert team.spawn("run", "overdue", "--at", NOW.isoformat()).wait() == 0, team.output
        assert len(team.listed()) == TICKETS // 10
        return posted_at[0] - started, jira.max_concurrent
