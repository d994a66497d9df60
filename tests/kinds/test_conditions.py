import pytest

from jobs.runtime.errors import SettingsError
from tests.doubles.jira import Jira
from tests.doubles.jira_issues import AMOUNT
from tests.doubles.slack import controls, pinged
from tests.kinds.rows import POST, UPDATE, Rows
from tests.team import ANN, CASES, DAY, LEAD, NOW, OVERDUE

WIPES = pytest.mark.parametrize("wipe", [False, True], ids=["kept", "wiped"])


@pytest.fixture
def rows(team):
    """A loss is believed at once. tests/alerts/test_losses.py has the default."""
    rows = Rows(team, "conditions")
    rows.set(resolve_after="0s")
    return rows


@pytest.fixture
def jira(rows, team):
    with Jira(cloud=True, page_cap=2) as double:
        team.set("sources.jira", kind="jira", url=double.url, email=double.email)
        team.secrets["JIRA_TOKEN"] = double.token
        rows.set(source="jira", query=None, title=None, jql="project = BTS")
        yield double


@WIPES
def test_the_message_follows_the_values_that_it_shows(rows, team, wipe):
    rows.add("R1")
    rows.run()
    rows.change("R1", "region = 'not shown'")
    rows.run(1, wipe=wipe)
    rows.change("R1", "amount = 900")
    rows.run(2, wipe=wipe)
    rows.run(3, wipe=wipe)
    assert rows.writes() == [POST, UPDATE]
    assert team.texts()[0].startswith(f"<@{ANN}>\n🔔 Open\n*Refund R1 of 900*\nFound by rows")


def test_an_edit_that_a_wipe_interrupts_is_made_up_for(rows, team, slack):
    rows.add("R1")
    rows.run()
    rows.change("R1", "amount = 900, owner = 'Bob'")
    slack.fail(UPDATE, "500", times=None)
    rows.run(1, outcome="failed")
    slack.heal()
    rows.run(2, wipe=True)
    assert "Refund R1 of 900" in team.texts()[0]
    assert len(slack.messages()) == 2


@WIPES
def test_a_row_that_leaves_is_resolved_and_is_news_each_time_it_comes_back(rows, slack, wipe):
    for hour in (0, 2):
        rows.add("R1")
        rows.run(hour, wipe=wipe)
        rows.remove("R1")
        rows.run(hour + 1, wipe=wipe)
    rows.add("R1")
    rows.run(4, wipe=wipe)
    rows.run(5, wipe=wipe)
    assert rows.alerts() == ["R1 over", "R1 over", "R1"]
    assert [bool(controls(each)) for each in slack.messages()] == [False, False, True]


@WIPES
def test_a_row_must_stay_away_for_resolve_after(rows, wipe):
    rows.set(resolve_after="2h")
    rows.add("R1")
    rows.run()
    rows.remove("R1")
    rows.run(1, wipe=wipe)
    assert "Its row has been gone since" in rows.say("why", "R1")
    rows.add("R1")
    rows.run(2, wipe=wipe)
    rows.remove("R1")
    rows.run(3, wipe=wipe)
    rows.run(4, wipe=wipe)
    assert rows.alerts() == ["R1"]
    rows.run(5, wipe=wipe)
    assert rows.alerts() == ["R1 over"]


@pytest.mark.parametrize(("copy", "saved"), [("backup", "while open"), ("file", "before")])
def test_a_row_that_came_and_went_since_the_backup_is_news_again(rows, copy, saved):
    rows.set(route={"by": "region", "to": {"Busan": OVERDUE}})
    rows.run()
    if saved == "before":
        rows.save_state(copy)
    rows.add("R1", region="Busan")
    rows.run(1)
    if saved == "while open":
        rows.save_state(copy)
    rows.remove("R1")
    rows.run(2)
    rows.restore_state()
    rows.add("R1", region="Busan")
    rows.run(3)
    assert rows.alerts() == ["R1 over", "R1"]


def test_a_row_that_is_gone_before_slack_is_back_pings_nobody(rows, slack):
    rows.add("R1")
    slack.fail(POST, "is_archived")
    rows.run(outcome="failed")
    rows.remove("R1")
    rows.run(1)
    assert (rows.alerts(), list(pinged(slack.messages()[0]))) == (["R1 over"], [])


def test_a_failed_read_resolves_nothing_and_the_alert_still_escalates(rows, team, slack):
    rows.set(escalate={"after": "1h", "to": LEAD})
    rows.add("R1")
    rows.run()
    team.script("DROP TABLE refund")
    rows.run(1, outcome="failed")
    assert (rows.alerts(), list(pinged(slack.messages()[-1]))) == (["R1"], [LEAD])


def test_a_row_that_loses_its_key_is_not_resolved(rows, team):
    rows.add("R1", "R2")
    rows.run()
    rows.change("R1", "key = NULL")
    assert "1 alert is not resolved, since a row with no key" in rows.run(1).warnings[-1]
    assert rows.alerts() == ["R1", "R2"]
    team.script("DELETE FROM refund WHERE key IS NULL")
    rows.run(2)
    assert rows.alerts() == ["R1 over", "R2"]


def test_a_row_that_never_had_a_key_stops_no_resolution_and_causes_no_edit(rows):
    rows.add("R1", "R2", None)
    rows.run()
    rows.run(1)
    assert rows.writes() == [POST, POST]
    rows.remove("R1")
    rows.run(2)
    assert rows.alerts() == ["R1 over", "R2"]
    rows.remove("R2")
    assert "1 unreadable row left out" in rows.run(3).warnings[0]
    assert rows.alerts() == ["R1 over", "R2 over"]


@WIPES
def test_a_row_that_loses_its_key_holds_back_only_its_own_alert(rows, team, wipe):
    rows.add("R1", "R2", "R3", None)
    rows.run()
    rows.change("R1", "key = NULL, region = 'was R1'")
    rows.run(1)
    rows.run(2, wipe=wipe)
    rows.remove("R2")
    rows.run(3)
    assert rows.alerts() == ["R1", "R2 over", "R3"]
    assert "not resolved while a row with no key" in rows.say("why", "R1")
    team.script("UPDATE refund SET key = 'R1' WHERE region = 'was R1'")
    rows.run(4)
    assert rows.alerts() == ["R1", "R2 over", "R3"]


def test_a_set_that_loses_every_key_fails_each_run(rows, team):
    rows.add("R1", None)
    rows.run()
    rows.change("R1", "key = NULL")
    for hour in (1, 2):
        assert "no row can be read" in rows.run(hour, outcome="failed").detail
    assert rows.alerts() == ["R1"]


def test_an_alert_that_outlasts_retention_is_not_repeated(rows):
    rows.add("R1")
    for days in (0, 100, 101):
        rows.run(24 * days)
    assert rows.writes() == [POST]


def test_a_marked_row_leaves_no_text_in_the_state_and_is_news_when_it_comes_back(rows, team):
    rows.add("R1")
    rows.mark_sent("R1")
    rows.change("R1", "amount = 'private'")
    rows.run(1)
    assert team.query_state("SELECT news FROM alerts") == [(None,)]
    rows.remove("R1")
    rows.run(2)
    rows.add("R1")
    rows.run(3)
    assert rows.alerts() == ["R1"]


def test_a_batch_is_headed_by_the_jobs_name(rows, team):
    rows.set(thread_above=1)
    rows.add("R1", "R2")
    rows.run()
    assert team.texts()[0] == "*2 alerts* in this thread\nFound by rows: 2"


def test_a_jira_row_has_a_default_title_and_link_and_any_named_field(rows, team, jira):
    rows.set(fields=["Priority", "Amount"], route={"by": "Category", "to": {"Card": OVERDUE}})
    jira.add(NOW - DAY, summary="Till <down>", category="Card", fields={AMOUNT: 500.0})
    rows.run()
    assert team.texts(OVERDUE)[0].startswith(
        f"<@{ANN}>\n🔔 Open\n*<{jira.url}/browse/BTS-1|BTS-1: Till &lt;down&gt;>*\nFound by rows\n"
        "*Priority*\nMedium\n*Amount*\n500\n"
    )
    rows.set(text="{Amout}")
    assert 'no field "Amout". Did you mean' in rows.run(1, outcome="failed").detail


def test_an_assignee_that_cannot_be_read_is_no_handover(rows, team, jira):
    rows.set(unassigned="SDUTY")
    jira.add(NOW - DAY)
    rows.run()
    jira.issues[0]["fields"]["assignee"] = {"errorMessage": "Try later"}
    assert "handed_over" not in rows.run(1).counts
    assert rows.writes().count(POST) == 1


def test_a_jira_search_that_is_cut_short_resolves_nothing(rows, team, jira):
    for _ in range(3):
        jira.add(NOW - DAY, None)
    rows.run()
    jira.fail("search", "anonymous", times=None)
    rows.run(1, outcome="failed")
    assert rows.writes() == [POST] * 3
    jira.heal()
    del jira.issues[0]
    rows.run(2)
    assert ["BTS-1" in text for text in team.texts(CASES) if "*Resolved*" in text] == [True]


def test_a_query_needs_a_title_and_a_source_takes_one_kind_of_search(rows, team):
    rows.set(title=None)
    with pytest.raises(SettingsError, match=r"jobs\.rows\.title: is missing"):
        team.settings()
    rows.set(title="{key}", jql="project = BTS")
    with pytest.raises(SettingsError, match="takes query, not jql"):
        team.settings()


@WIPES
def test_an_issue_that_moves_to_another_project_keeps_its_alert(rows, team, jira, wipe):
    issue = jira.add(NOW - DAY)
    rows.run()
    issue["key"] = "OPS-7"
    rows.run(1, wipe=wipe)
    rows.run(2, wipe=wipe)
    assert rows.writes() == [POST, UPDATE]
    assert "OPS-7" in team.texts()[0] and "Resolved" not in team.texts()[0]
    assert all("Nobody is on it yet" in rows.say("why", key) for key in ("BTS-1", "OPS-7"))

    jira.issues.clear()
    rows.run(3, wipe=wipe)
    jira.issues.append(issue)
    rows.run(4, wipe=wipe)
    rows.run(5, wipe=wipe)
    assert [bool(controls(each)) for each in team.slack.messages()] == [False, True]
