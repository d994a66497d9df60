"""What `serve` decides between runs, at chosen times."""

import pytest

from bot.kinds.overdue.runs import OverdueRuns
from bot.slack.in_memory import InMemorySlack
from jobs.runtime.errors import Failure
from jobs.settings.context import JobContext
from storage import job_records
from storage.files import open_state
from tests.team import DAY, HOUR, MINUTE, NOW


def runs_at(settings, state, now):
    job = settings.job("overdue")
    return OverdueRuns(JobContext(settings, state.of(job.id), job, now))


def owed(team, now):
    settings = team.settings()
    with open_state(settings.state) as state:
        return runs_at(settings, state, now).is_run_owed()


def refresh(team, now):
    settings = team.settings()
    with open_state(settings.state) as state:
        runs_at(settings, state, now).refresh(InMemorySlack())
    return (team.status("overdue")["backlog"] or {}).get("open")


def test_a_missed_digest_is_owed_later_that_business_day_if_the_job_has_run_before(team):
    assert not owed(team, NOW + HOUR)
    team.run("overdue", NOW - DAY)
    times = [NOW - MINUTE, NOW + MINUTE, NOW + 13 * HOUR, NOW + 15 * HOUR, NOW + 3 * DAY + HOUR]
    assert [owed(team, now) for now in times] == [False, True, True, False, False]
    team.run("overdue", NOW + HOUR)
    assert not owed(team, NOW + 5 * HOUR)


def test_a_digest_that_failed_is_tried_again_at_most_hourly(team):
    team.script("DELETE FROM sla")
    team.run("overdue", NOW)
    assert [owed(team, NOW + later) for later in (59 * MINUTE, HOUR)] == [False, True]


def test_a_paused_day_has_no_digest(team):
    team.run("overdue", NOW - DAY)
    with open_state(team.state) as state:
        job_records.note(state.of("overdue"), paused_until=NOW + HOUR)
    assert not owed(team, NOW + 2 * HOUR)
    assert owed(team, NOW + DAY + HOUR)


def test_the_backlog_is_refreshed_hourly_on_business_days_and_is_no_run(team):
    team.tickets(1)
    assert refresh(team, NOW) == 1
    team.tickets(1)
    assert [refresh(team, NOW + later) for later in (59 * MINUTE, 3 * DAY, 5 * DAY)] == [1, 1, 2]
    assert team.status("overdue")["outcome"] is None


def test_a_failed_refresh_keeps_the_backlog_and_shows_in_status(team):
    team.tickets(1)
    refresh(team, NOW)
    team.script("DROP TABLE tickets")
    with pytest.raises(Failure):
        refresh(team, NOW + HOUR)
    assert refresh(team, NOW + HOUR + MINUTE) == 1
    assert "The last refresh failed" in team.status("overdue")["warnings"][0]


def test_a_run_that_was_skipped_for_its_time_does_not_cancel_the_make_up(team):
    team.script("DELETE FROM sla")
    team.run("overdue", NOW + MINUTE)
    assert team.run("overdue", NOW).outcome == "skipped"
    assert owed(team, NOW + 2 * HOUR)
