"""The scheduler in this process, at a quick pace: downtime, sources that hang, and owed runs."""

import logging
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import pytest

from bot.runs.logs import log
from bot.runs.run import missed_run, run_job, send_waiting
from bot.service.scheduler import Scheduler
from bot.service.worker import Pace
from bot.slack.client import Slack
from jobs.runtime import waiting
from storage import job_records
from storage.files import open_state
from tests.doubles.jira import Jira
from tests.doubles.loopback import Loopback, Reply
from tests.doubles.slack import pinged
from tests.doubles.waiting import wait_for
from tests.serve.people import say
from tests.serve.serving import NEVER, PATIENCE
from tests.team import ANN, CASES, DAY, HOUR, LEAD, MINUTE, NOW, OVERDUE

EVERY_SECOND = "* * * * * *"
STUCK = {
    "kind": "conditions",
    "channel": CASES,
    "title": "Stuck",
    "resolve_after": "0s",
    "escalate": {"after": "30m", "to": LEAD},
}


@pytest.fixture(autouse=True)
def tokens(team, monkeypatch):
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def logged():
    lines, handler, level = [], logging.Handler(), log.level
    handler.emit = lambda record: lines.append(record.getMessage())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    yield lines
    log.removeHandler(handler)
    log.setLevel(level)


@contextmanager
def scheduling(team, **pace):
    settings, scheduler = team.settings(), Scheduler(Pace(0.05, **pace))
    scheduler.use(settings, Slack(settings))
    scheduler.start()
    try:
        yield scheduler
    finally:
        waiting.stop_requested.set()
        scheduler.stop()
        waiting.stop_requested.clear()


@contextmanager
def hanging(jira):
    """Yields an event that is set once a search is being left unanswered."""
    asked, carry_on = threading.Event(), threading.Event()
    jira.before_search = lambda *_: asked.set() or carry_on.wait(PATIENCE)
    try:
        yield asked
    finally:
        carry_on.set()


@pytest.fixture
def stuck(team, monkeypatch):
    """A Jira whose one ticket got its alert three hours ago, since when nothing has run."""
    then = datetime.now(UTC) - 3 * HOUR
    daily = f"0 {(then + HOUR).hour} * * *"
    with Jira() as jira:
        team.use_jira(jira)
        monkeypatch.setenv("JIRA_TOKEN", jira.token)
        job = STUCK | {"source": "jira", "jql": "project = BTS", "schedule": daily}
        team.set(timezone="UTC", jobs={"stuck": job})
        jira.add(then - DAY)
        assert team.run("stuck", then).counts["sent"] == 1
        yield jira


def escalations(slack):
    return sum(LEAD in pinged(each) for each in slack.messages())


def outcomes(team, job="stuck"):
    sql = f"SELECT outcome FROM runs WHERE job = '{job}' ORDER BY id"
    return [each for (each,) in team.query_state(sql)]


def test_after_downtime_a_job_runs_before_it_escalates(team, slack, stuck, logged):
    stuck.issues.clear()
    with scheduling(team):
        wait_for(lambda: "Resolved" in team.texts()[0], PATIENCE)
    assert escalations(slack) == 0
    assert len(outcomes(team)) == 2
    assert any("is not on record, so it runs now" in line for line in logged)


@pytest.mark.processes
def test_so_it_does_on_a_wiped_disk_however_long_it_searches_slack(team, slack, stuck):
    def empty_slowly(*_):
        time.sleep(0.2)
        stuck.issues.clear()

    team.wipe_state()
    stuck.before_search = empty_slowly
    slack.on("conversations.history", lambda: time.sleep(1.1))
    with scheduling(team, read_first_seconds=0.1):
        wait_for(lambda: "Resolved" in team.texts()[0], PATIENCE)
    assert escalations(slack) == 0


def test_after_downtime_a_slow_source_gets_longer_than_usual(team, slack, stuck):
    stuck.issues.clear()
    stuck.before_search = lambda *_: time.sleep(0.35)
    with scheduling(team, read_first_seconds=0.2):
        wait_for(lambda: "Resolved" in team.texts()[0], PATIENCE)
    assert escalations(slack) == 0


def test_answers_follow_an_added_holiday_before_the_next_refresh(team):
    now = datetime.now(UTC)
    team.work_every_day()
    team.set("jobs", cases=None)
    team.set("jobs.overdue", schedule="off")
    team.tickets(1, at=now - 3 * DAY)
    with scheduling(team) as scheduler:
        wait_for(lambda: "*1 overdue" in say(team, "/overdue me", ANN, at=now), PATIENCE)
        yesterday = team.settings().local_date(now - DAY)
        worked = [day for day in team.data["calendar"]["extra_workdays"] if day != yesterday]
        team.set("calendar", extra_workdays=worked, extra_holidays=[yesterday])
        scheduler.use(team.settings(), Slack(team.settings()))
        wait_for(lambda: "*1 overdue" not in say(team, "/overdue me", ANN, at=now), PATIENCE)


def test_an_escalation_goes_out_after_downtime_if_the_source_is_down(team, slack, stuck):
    stuck.fail("search", 500, times=None)
    with scheduling(team):
        wait_for(lambda: outcomes(team) == ["ok", "failed"], PATIENCE)
    assert escalations(slack) == 1


def test_a_missing_row_is_confirmed_by_one_run_that_no_schedule_asks_for(team, slack, stuck):
    team.set("jobs.stuck", resolve_after="0.3s", schedule=NEVER)
    stuck.issues.clear()
    team.run("stuck", None)
    with scheduling(team):
        wait_for(lambda: "Resolved" in team.texts()[0], PATIENCE)
    assert len(outcomes(team)) == 3


def test_what_is_still_wrong_after_downtime_is_escalated_once(team, slack, stuck):
    with scheduling(team):
        wait_for(lambda: outcomes(team) == ["ok", "ok"], PATIENCE)
    assert escalations(slack) == 1


def test_an_escalation_goes_out_while_the_source_hangs(team, slack, stuck):
    with ExitStack() as stack:
        with hanging(stuck) as asked:
            stack.enter_context(scheduling(team, read_first_seconds=0.03))
            wait_for(lambda: asked.is_set() and escalations(slack), PATIENCE)
            assert team.status("stuck")["outcome"] == "running"
        wait_for(lambda: outcomes(team) == ["ok", "ok"], PATIENCE)
    assert (escalations(slack), len(slack.messages())) == (1, 2)


def test_a_run_that_reads_is_left_running_and_keeps_other_runs_out(team, slack, stuck):
    settings = team.settings()
    arguments = settings, Slack(settings), settings.job("stuck")
    with ThreadPoolExecutor() as threads, hanging(stuck) as asked:
        run = threads.submit(run_job, *arguments)
        assert asked.wait(PATIENCE)
        assert send_waiting(*arguments, datetime.now(UTC)).run.counts["sent"] == 1
        assert outcomes(team) == ["ok", "running"]
        assert run_job(*arguments).was_locked_out
    assert (run.result().run.outcome, escalations(slack)) == ("ok", 1)


def test_no_job_waits_for_the_source_of_another(team, slack, stuck):
    hung = {f"hung{n}": team.data["jobs"]["stuck"] | {"id": f"hung{n}"} for n in range(12)}
    query = "SELECT key FROM tickets"
    healthy = STUCK | {"source": "warehouse", "query": query, "schedule": NEVER, "id": "healthy"}
    team.set(jobs=hung | {"healthy": healthy | {"channel": OVERDUE}})
    team.tickets(1)
    with ExitStack() as stack, hanging(stuck) as asked:
        scheduler = stack.enter_context(scheduling(team))
        running = "SELECT 1 FROM runs WHERE outcome = 'running'"
        wait_for(lambda: asked.is_set() and len(team.query_state(running)) == 12, PATIENCE)
        scheduler.start_run(team.settings().job("healthy"))
        wait_for(lambda: slack.messages(OVERDUE), PATIENCE)
        assert len(team.query_state(f"{running} AND job != 'healthy'")) == 12


def test_a_run_is_missed_only_where_one_now_would_make_up_for_it(team):
    def missed(at, job="cases"):
        settings = team.settings()
        return missed_run(settings, settings.job(job), at)

    team.set("jobs.cases", working_hours="09:00-18:00")
    assert missed(NOW + MINUTE) is not None  # the state may have been wiped
    assert missed(NOW + MINUTE, "overdue") is None
    team.run("cases", NOW)
    assert [missed(NOW + n * MINUTE) for n in (59, 61, 200)] == [None, NOW + HOUR, NOW + HOUR]
    assert team.run("cases", NOW + 12 * HOUR).outcome == "skipped"
    assert [missed(NOW + n * HOUR) for n in (13, 23.5)] == [None, NOW + HOUR]
    with open_state(team.state) as state:
        job_records.note(state.of("cases"), paused_until=NOW + 2 * DAY)
    assert missed(NOW + DAY) is None


def test_a_run_that_died_is_made_up_but_not_at_once(team):
    team.set("jobs.cases", schedule="0 10 * * *")
    team.run("cases", NOW - DAY)
    team.run("cases", NOW)
    team.query_state("UPDATE runs SET outcome = 'running' WHERE id = 2")
    settings = team.settings()
    missed = [missed_run(settings, settings.job("cases"), NOW + n * MINUTE) for n in (1, 6)]
    assert missed == [None, NOW]


def test_runs_that_leave_the_debt_unsettled_come_ever_more_rarely(team, stuck):
    team.query_state("CREATE TABLE begun (at)")
    team.query_state(
        "CREATE TRIGGER forget AFTER UPDATE OF outcome ON runs BEGIN "
        "INSERT INTO begun VALUES (julianday('now')); DELETE FROM runs WHERE id = new.id; END"
    )
    with scheduling(team):
        wait_for(lambda: len(team.query_state("SELECT at FROM begun")) >= 4, PATIENCE)
    times = [at * 86400 for (at,) in team.query_state("SELECT at FROM begun")]
    assert [times[n + 1] - times[n] >= 0.099 * 2**n for n in range(3)] == [True] * 3


def test_an_error_between_runs_is_logged_in_our_words(team, logged):
    team.set("jobs", overdue=None)
    team.state.write_bytes(b"no database at all, but long enough to be taken for one" * 99)
    with scheduling(team):
        wait_for(lambda: any(re.match("cases: state: .* is damaged", e) for e in logged), PATIENCE)


@pytest.mark.processes
def test_a_run_that_cannot_start_is_logged(team, logged):
    team.set("jobs.cases", schedule=EVERY_SECOND)
    team.set("jobs", overdue=None)
    carry_on = threading.Event()
    with Loopback(lambda _: carry_on.wait(PATIENCE) and Reply(200, b"", [])) as monitor:
        team.set("jobs.cases", heartbeat_url=monitor.url)
        with scheduling(team):
            try:
                said = r"cases: the run of .* is left out, since 3 earlier ones have not ended"
                wait_for(lambda: any(re.fullmatch(said, line) for line in logged), PATIENCE)
            finally:
                carry_on.set()


@pytest.mark.processes
def test_jobs_are_added_removed_and_rescheduled(team):
    def use(**jobs):
        team.set(jobs={name: cases | {"schedule": when, "id": name} for name, when in jobs.items()})
        settings = team.settings()
        scheduler.use(settings, Slack(settings))

    cases = team.data["jobs"]["cases"]
    team.run()
    team.set(jobs={})
    with scheduling(team) as scheduler:
        use(first=EVERY_SECOND, second=NEVER)
        wait_for(lambda: "ok" in outcomes(team, "first"), PATIENCE)
        assert outcomes(team, "second") == []
        use(second=EVERY_SECOND)
        wait_for(lambda: "ok" in outcomes(team, "second"), PATIENCE)
        before = len(outcomes(team, "first"))
        wait_for(lambda: outcomes(team, "second").count("ok") >= 3, PATIENCE)
        assert len(outcomes(team, "first")) == before
