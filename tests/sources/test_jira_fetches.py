"""Fetches by ID, the sizes of requests, and the limits that a source's jobs share."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.sources.jira.client import connect
from jobs.sources.jira.search import by_id, find_issues
from jobs.sources.jira.settings import JiraSource
from tests.doubles.jira import CLOUD_ID, Jira, issue, move
from tests.doubles.waiting import wait_for
from tests.team import DAY, NOW

both = pytest.mark.parametrize("cloud", [False, True])


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("JIRA_TOKEN", "jira-test-token")


def source_of(jira, name="jira", **more):
    source = JiraSource(kind="jira", url=jira.url, email=jira.email if jira.cloud else None, **more)
    source.fit(name, timedelta())
    return source


def filled(how_many, **options):
    jira = Jira(**options)
    jira.issues = [issue(n, NOW - DAY, cloud=jira.cloud) for n in range(how_many)]
    return jira


def key_of(found):
    return found["key"]


def keys(jira, **source):
    with connect(source_of(jira, **source)) as client:
        return sorted(find_issues(client, "jobs.a.jql", "a = 1", ["summary"], key_of, RunReport()))


def fetch(jira, wanted, parse=key_of):
    with connect(source_of(jira)) as client:
        return by_id(client, wanted, {"fields": ["updated", "status"]}, parse)


def all_keys(jira):
    return sorted(map(key_of, jira.issues))


def bulk_sizes(jira):
    return [len(body["issueIdsOrKeys"]) for _, path, body in jira.requests if "bulkfetch" in path]


@both
def test_any_number_of_ids_and_keys_is_fetched_and_an_old_key_follows_a_move(cloud):
    with filled(230, cloud=cloud, page_cap=30) as jira:
        moved = [jira.move_to_project(each, "OPS") for each in jira.issues[:40]]
        wanted = [f"BTS-{n}" for n in range(99)] + [each["id"] for each in jira.issues[90:]]
        found = fetch(jira, [*wanted, "99999", "GONE-1"])
        assert found == {each["id"]: each["key"] for each in jira.issues}
        assert (found["10000"], len(set(moved)), fetch(jira, [])) == ("OPS-1", 40, {})


@both
def test_an_issue_that_the_search_lacks_is_still_fetched_by_id(cloud):
    with filled(2, cloud=cloud) as jira:
        jira.unindexed = {"10001"}
        assert (keys(jira), fetch(jira, ["10001"])) == (["BTS-0"], {"10001": "BTS-1"})


def test_the_doubles_updated_moves_with_each_change_and_only_then():
    with filled(1) as jira:

        def shown():
            return dict(fetch(jira, ["BTS-0"], lambda found: found["fields"])["10000"])

        times = [shown()["updated"], shown()["updated"]]
        jira.issues[0]["fields"]["summary"] = "Edited"
        times += [shown()["updated"], shown()["updated"]]
        move(jira.issues[0], NOW, "Done")
        assert times[0] == times[1] < times[2] == times[3] < shown()["updated"]
        assert shown()["status"]["statusCategory"]["key"] == "done"


def test_cloud_is_read_a_thousand_at_a_time():
    with filled(2050, cloud=True) as jira:
        assert (keys(jira), sorted(bulk_sizes(jira))) == (all_keys(jira), [50, 1000, 1000])


@pytest.mark.parametrize("limit", ["bulk_cap", "slow_above"])
def test_cloud_is_read_a_hundred_at_a_time_if_it_refuses_or_is_slow_with_more(limit):
    with filled(250, cloud=True) as jira:
        setattr(jira, limit, 100)
        assert keys(jira, timeout="0.5s") == all_keys(jira)
        assert sorted(bulk_sizes(jira)) == [50, 100, 100, 250]


@pytest.mark.parametrize("trouble", ["slow", "504"])
def test_a_slow_data_center_page_is_made_smaller(trouble):
    with filled(450, page_cap=1000) as jira:
        if trouble == "slow":
            jira.slow_above = 200
        else:
            jira.fail("search", "504")
        assert keys(jira, timeout="0.5s") == all_keys(jira)
        sizes = [body["maxResults"] for _, path, body in jira.requests if "search" in path]
        assert sizes == [1000, 200, 200, 200]


def test_a_search_that_is_slow_at_any_size_blames_the_timeout_and_not_the_url():
    with filled(1) as jira, pytest.raises(Failure, match="Raise timeout") as failure:
        jira.slow_above = 0
        keys(jira, timeout="0.1s")
    assert "url" not in str(failure.value)


def test_twelve_jobs_on_one_source_share_its_concurrency():
    with filled(400, latency=0.02) as jira, ThreadPoolExecutor(12) as jobs:
        assert list(jobs.map(keys, [jira] * 12)) == [all_keys(jira)] * 12
        assert jira.max_concurrent == 4


def test_a_job_does_not_wait_for_another_source_whose_requests_all_hang():
    with filled(1) as jira, ThreadPoolExecutor(1) as jobs:
        release = threading.Event()
        jira.before_search = lambda number: number == 1 and release.wait(30)
        hung = jobs.submit(keys, jira, name="hung", concurrency=1)
        wait_for(lambda: any("search" in path for _, path, _ in jira.requests))
        time.sleep(0.05)
        assert (keys(jira, name="healthy", concurrency=1), hung.done()) == (["BTS-0"], False)
        release.set()


def test_the_pause_after_a_429_holds_for_every_job_of_the_source():
    with filled(1) as jira, ExitStack() as stack:
        source = source_of(jira, concurrency=1)
        first, second = (stack.enter_context(connect(source)) for _ in range(2))
        jira.retry_after = 1
        jira.fail("priority", "429")
        before = time.monotonic()
        stack.enter_context(ThreadPoolExecutor(1)).submit(first.every, "priority")
        wait_for(lambda: jira.faults_injected)
        second.every("status")
        assert time.monotonic() - before >= 1


def test_a_scoped_token_at_the_sites_address_is_told_the_address_that_works():
    with filled(1, cloud=True) as jira, pytest.raises(Failure) as failure:
        jira.scoped_token = True
        keys(jira)
    assert f'url = "https://api.atlassian.com/ex/jira/{CLOUD_ID}"' in str(failure.value)


@pytest.mark.parametrize("scope", ["read:jira-work", "read:jira-user"])
def test_a_scoped_token_that_lacks_a_scope_is_told_which_it_needs(scope):
    with filled(1, scoped=True) as jira, pytest.raises(Failure, match=f"needs the scopes.*{scope}"):
        jira.scopes.remove(scope)
        keys(jira)


def test_a_whole_run_over_ten_thousand_cloud_tickets_takes_at_most_twenty_requests(team):
    with Jira(cloud=True) as jira:
        jira.issues = [issue(n, NOW, "Ann", category="Refund", cloud=True) for n in range(10_000)]
        team.use_jira(jira)
        assert team.run("overdue").outcome == "ok"
        assert (sum(bulk_sizes(jira)), len(jira.requests) <= 20) == (10_000, True)
