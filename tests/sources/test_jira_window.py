"""Data Center shows only the first 10,000 results of a search."""

from datetime import timedelta
from functools import cache

import pytest

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.sources.jira.search import find_issues
from tests.doubles.jira_issues import stamp
from tests.sources.jira_reading import reading
from tests.team import MINUTE, NOW

SECOND = timedelta(seconds=1)
stamp = cache(stamp)


def keys_read(read):
    found = find_issues(
        read.client, "jql", "(project = BTS)", [], lambda each: each["key"], RunReport()
    )
    return sorted(found)


def fill(jira, times):
    """With only what the search reads, which keeps so many issues cheap."""
    jira.issues = [
        {"id": str(10000 + n), "key": f"BTS-{n}", "fields": {"created": stamp(at)}}
        for n, at in enumerate(times)
    ]
    return sorted(each["key"] for each in jira.issues)


@pytest.mark.parametrize("empty_past_window", [False, True])
def test_a_backlog_just_inside_the_window_takes_one_search(empty_past_window):
    with reading(page_cap=1000) as read:
        read.jira.empty_past_window = empty_past_window
        keys = fill(read.jira, [NOW] * 9821)
        assert keys_read(read) == keys
        assert len({body["jql"] for body in read.calls("search")}) == 1


def test_25_000_are_read_whole_though_ids_and_creation_disagree():
    with reading(page_cap=1000) as read:
        keys = fill(read.jira, [NOW - n % 700 * 7 * SECOND for n in range(25_000)])
        assert keys_read(read) == keys
        assert read.jira.max_concurrent <= 4


def test_an_import_that_fills_the_window_in_one_instant_is_read_whole():
    with reading(page_cap=1000) as read:
        read.jira.empty_past_window = True
        keys = fill(read.jira, [NOW + MINUTE, *[NOW + 5 * SECOND] * 10_500, NOW - MINUTE])
        edge = read.jira.issues[10_000]

        def delete_the_last_one_read(_):
            if "id >" in read.calls("search")[-1]["jql"] and edge in read.jira.issues:
                read.jira.issues.remove(edge)

        read.jira.before_search = delete_the_last_one_read
        assert keys_read(read) == keys
        assert edge not in read.jira.issues


def test_a_backlog_that_outgrows_the_window_during_the_read_is_whole():
    with reading(page_cap=1000) as read:
        keys = fill(read.jira, [NOW + n // 100 * MINUTE for n in range(10_030)])
        every, read.jira.issues = read.jira.issues, read.jira.issues[:9990]
        read.jira.before_search = lambda n: n == 2 and setattr(read.jira, "issues", every)
        assert keys_read(read) == keys


@pytest.mark.parametrize(
    ("empty_past_window", "cause"), [(False, "max.result.window"), (True, "of 2,500 issues")]
)
def test_a_window_that_an_admin_narrowed_fails_the_read(empty_past_window, cause):
    with reading(page_cap=1000) as read:
        read.jira.window, read.jira.empty_past_window = 2000, empty_past_window
        fill(read.jira, [NOW] * 2500)
        with pytest.raises(Failure, match=cause):
            keys_read(read)
