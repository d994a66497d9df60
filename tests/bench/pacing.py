"""Two digests at once, from one `serve`, at Slack's pace of a post a second."""

from datetime import UTC, datetime

from tests.bench.figure import Figure, new_team, shown
from tests.doubles.waiting import wait_for
from tests.serve.serving import NEVER, Served
from tests.team import ADMIN, CASES, DAY, OVERDUE

ASSIGNEES = 29
INTERVAL = 1
ANSWERS_IN = 0.15


def two_digests():
    with new_team() as team:
        team.work_every_day()
        team.set("slack", send_interval=f"{INTERVAL}s")
        team.set("jobs.overdue", schedule=NEVER, refresh="off")
        team.set("jobs", cases=None, second=team.data["jobs"]["overdue"] | {"channel": CASES})
        for number in range(ASSIGNEES):
            team.tickets(4, f"Analyst {number}", datetime.now(UTC) - 9 * DAY)
        team.slack.latency = ANSWERS_IN
        with Served(team) as served:
            for job in ("overdue", "second"):
                served.ask(f"/alerts run {job}", ADMIN)
            wait_for(lambda: len(team.slack.messages()) == 2 * (ASSIGNEES + 1), 120)
        for work, channel in (("A digest", OVERDUE), ("Both of two, in two channels", None)):
            times = [message["received_at"] for message in team.slack.messages(channel)]
            yield _figure(work, max(times) - min(times), len(times))


def _figure(work, seconds, messages):
    least = ASSIGNEES * INTERVAL
    return Figure(
        f"{work}: first to last of {messages} posts",
        f"{shown(seconds)} ({abs(seconds / least - 1):.1%} off)",
        f"{least} s for {ASSIGNEES} intervals",
        "within 5%",
        abs(seconds / least - 1) <= 0.05,
    )
