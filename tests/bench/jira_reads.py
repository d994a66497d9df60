"""What 10,000 tickets in Jira cost: time to the first post, requests, and bytes written."""

import time

import psutil

from tests.bench.figure import Figure, at_most, new_team, shown
from tests.doubles.jira import Jira, issue
from tests.team import DAY, HOUR, MINUTE, NOW, OVERDUE

TICKETS = 10_000
PAGE_CAP = 100
LATENCY = 0.3
WAITING = "Waiting for customer"


def data_center():
    issues = _a_tenth_overdue(cloud=False)
    serial, _ = _until_first_post(False, issues, TICKETS // 10, concurrency=1)
    seconds, at_once = _until_first_post(False, issues, TICKETS // 10)
    yield Figure(
        f"{TICKETS:,} tickets from Data Center, process start to first post",
        f"{shown(seconds)} ({serial / seconds:.2f} times as fast), {at_once} requests at once",
        f"{shown(serial)} with `concurrency = 1`",
        "at least 3 times, at most 4 at once",
        serial / seconds >= 3 and at_once <= 4,
    )


def cloud():
    def measure(bulk_cap, **source):
        with new_team() as team, Jira(True, PAGE_CAP, LATENCY) as jira:
            team.use_jira(jira, **source)
            jira.issues, jira.bulk_cap = issues, bulk_cap
            posted_at = []
            team.slack.on("chat.postMessage", lambda: posted_at.append(time.monotonic()))
            started = time.monotonic()
            assert (team.run("overdue").outcome, len(team.listed())) == ("ok", TICKETS // 10)
            return posted_at[0] - started, len(jira.requests), jira.max_concurrent

    issues = _a_tenth_overdue(cloud=True)
    serial, serial_requests, _ = measure(PAGE_CAP, concurrency=1)
    seconds, requests, at_once = measure(1000)
    yield Figure(
        f"{TICKETS:,} tickets from Cloud, start of the run to first post",
        f"{shown(seconds)} ({serial / seconds:.2f} times as fast), {requests} requests, "
        f"{at_once} at once",
        f"{shown(serial)} and {serial_requests} requests for a serial read of pages of 100",
        "at least 6 times, at most 20 requests, at most 4 at once",
        serial / seconds >= 6 and requests <= 20 and at_once <= 4,
    )


def known_histories():
    for name, is_cloud in [("Cloud", True), ("Data Center", False)]:
        with new_team() as team, Jira(is_cloud, page_cap=1000) as jira:
            team.use_jira(jira)
            team.set("jobs.overdue", pause_on=[WAITING])
            jira.issues = _paused_once(is_cloud)
            fetches = []
            for at in (NOW, NOW + DAY):
                jira.requests.clear()
                assert team.run("overdue", at).counts["overdue"] == TICKETS
                asked = (f"{path} {body.get('expand')}" for _, path, body in jira.requests)
                fetches.append(sum("changelog" in each for each in asked))
        yield Figure(
            f"History requests in a second run over {TICKETS:,} unchanged tickets from {name}",
            str(fetches[1]),
            f"{fetches[0]} in the first run",
            "none",
            fetches[0] > 0 and fetches[1] == 0,
        )


def unchanged_deadlines():
    """Linux counts the bytes that a process writes to files, and not those sent to sockets."""
    with new_team() as team, Jira(cloud=True) as jira:
        team.use_jira(jira)
        team.set("jobs.breaches", kind="deadlines", backlog="overdue", channel=OVERDUE)
        jira.issues = _a_tenth_overdue(cloud=True)
        team.run("cases")  # so that making the state is no part of the first run
        written = []
        for at in (NOW, NOW + 5 * MINUTE):
            before = psutil.Process().io_counters().write_chars
            assert team.run("breaches", at).outcome == "ok"
            written.append(psutil.Process().io_counters().write_chars - before)
    first, second = written
    yield Figure(
        f"Bytes that a deadlines run writes for {TICKETS:,} unchanged tickets from Cloud",
        f"{second / 1e6:.2f} MB ({second / first:.1%})",
        f"{first / 1e6:.2f} MB in the first run",
        "under a tenth",
        second < first / 10,
    )


def cloud_histories():
    issues = _paused_once(cloud=True)
    without, _ = _until_first_post(True, issues, TICKETS)
    seconds, _ = _until_first_post(True, issues, TICKETS, pause_on=[WAITING])
    work = f"{TICKETS:,} tickets from Cloud with `pause_on`, each with three changes of status"
    yield at_most(work, seconds, without, "without it", 1.5)


def _paused_once(cloud):
    """Every ticket is overdue with or without its pause, so every history matters."""
    start = NOW - 9 * DAY
    changes = [(start + HOUR, "In Progress"), (start + 2 * HOUR, WAITING), (start + DAY, "Open")]
    return [_issue(n, start, cloud, changes) for n in range(TICKETS)]


def _a_tenth_overdue(cloud):
    return [_issue(n, NOW - (n % 10 == 0) * 9 * DAY, cloud) for n in range(TICKETS)]


def _issue(n, created, cloud, changes=()):
    return issue(n, created, f"Analyst {n % 97}", category="Refund", cloud=cloud, changes=changes)


def _until_first_post(cloud, issues, overdue, pause_on=None, **source):
    with new_team() as team, Jira(cloud, PAGE_CAP, LATENCY) as jira:
        team.use_jira(jira, **source)
        team.set("jobs.overdue", pause_on=pause_on)
        jira.issues = issues
        posted_at = []
        team.slack.on("chat.postMessage", lambda: posted_at.append(time.monotonic()))
        started = time.monotonic()
        assert team.spawn("run", "overdue", "--at", NOW.isoformat()).wait() == 0, team.output
        assert len(team.listed()) == overdue
        assert any("changelog" in path for _, path, _ in jira.requests) == bool(pause_on)
        return posted_at[0] - started, jira.max_concurrent
