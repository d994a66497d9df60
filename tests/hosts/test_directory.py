"""Jobs that are due together, in a workspace whose member list takes many requests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from bot.runs.run import run_job
from bot.slack.client import PAGE_SIZE, Slack
from tests.doubles.waiting import wait_for
from tests.serve.serving import PATIENCE
from tests.team import ANN, HOUR

JOBS = ("a", "b", "c")
LIST = "users.list"


@pytest.fixture
def three_jobs(team, monkeypatch):
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)
    team.set(jobs={name: team.data["jobs"]["cases"] | {"id": name} for name in JOBS})
    team.set("slack", timeout="60s")
    team.new_cases(1, datetime.now(UTC) - HOUR)


def pages(slack):
    return [method for method, _ in slack.calls].count(LIST)


def age_the_list(team):
    team.query_state("UPDATE member_reads SET at = '2020-01-01T00:00:00+00:00'")


@pytest.mark.processes
def test_three_processes_make_one_read_of_ten_thousand_members(team, slack, three_jobs):
    slack.page_size = PAGE_SIZE
    for number in range(10_000 - 7):
        slack.add_user(f"U{number}", f"member{number}")
    runs = [team.spawn("run", job) for job in JOBS]
    assert [each.wait(PATIENCE) for each in runs] == [0, 0, 0]
    assert pages(slack) == 10_000 // PAGE_SIZE
    assert [who for who, _ in slack.pings()] == [ANN] * 3


def test_a_renewal_is_made_once_and_delays_no_alert(team, slack, three_jobs):
    team.run("a", None)
    age_the_list(team)
    settings, carry_on = team.settings(), threading.Event()
    slack.on(LIST, lambda: carry_on.wait(PATIENCE) and None)

    def run(job):
        return run_job(settings, Slack(settings), settings.job(job)).run.outcome

    with ThreadPoolExecutor() as threads:
        try:
            for sent in (6, 9):  # the second time, one of them is still renewing the list
                team.new_cases(1, datetime.now(UTC) - HOUR)
                runs = [threads.submit(run, job) for job in JOBS]
                wait_for(lambda: len(slack.messages()) == sent, PATIENCE)  # noqa: B023
                wait_for(lambda: sum(each.done() for each in runs) >= 2, PATIENCE)  # noqa: B023
                wait_for(lambda: all(team.status(job)["outcome"] == "ok" for job in JOBS), PATIENCE)
        finally:
            carry_on.set()
    assert pages(slack) == 2


def test_a_renewal_that_fails_shows_in_status(team, slack, three_jobs):
    team.run("a", None)
    age_the_list(team)
    slack.fail(LIST, "500", times=None)
    assert team.run("a", None).outcome == "ok"
    assert "list Slack's members" in team.status("a")["warnings"][0]
