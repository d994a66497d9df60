import pytest

from storage import absences
from storage.absences import Absence
from storage.files import open_state
from tests.doubles.jira import issue
from tests.doubles.slack import pinged
from tests.team import ANN, BOB, DAY, NOW, keys_in


@pytest.fixture(autouse=True)
def no_people_file(team):
    team.set("jobs", cases=None)
    team.set(people=None)


def pings(team):
    assert team.run("overdue").outcome == "ok"
    return set().union(*map(pinged, team.slack.messages()))


def test_the_directory_matches_by_email(team, slack):
    slack.add_user("UOTHER", "a.kim", email="someone@example.com")
    slack.add_user("UKIM", "kim", email="A.Kim@example.com")
    team.tickets(1, "A. Kim", email="a.kim@EXAMPLE.com")
    assert pings(team) == {"UKIM"}


def test_without_the_email_scope_it_matches_the_username(team, slack):
    slack.scopes.remove("users:read.email")
    team.tickets(1, "Ann Lee", email="ann@corp.test")
    assert pings(team) == {ANN}


def test_the_people_file_wins(team):
    team.set(people="people.csv")
    team.tickets(1, "Bob", email="ann@example.com")
    assert pings(team) == {BOB}


def test_unmatched_ambiguous_and_deactivated_people_are_named_unpinged_and_in_status(team, slack):
    team.set(people="people.csv")
    team.write("people.csv", f"name,slack_id\nTwin,{ANN}\ntwin,{BOB}\nGone,UGONE\n")
    slack.add_user("UGONE", "gone", deleted=True)
    for name in ("Twin", "Gone", "Ann"):  # Slack has an Ann, but a name alone is not enough
        team.tickets(1, name)

    assert pings(team) == set()

    assert [text.partition(":")[0] for text in team.texts()[1:]] == ["Ann", "Gone", "Twin"]
    assert team.status("overdue")["unpinged"] == {
        "Ann": "not in the people file",
        "Gone": "deactivated in Slack",
        "Twin": "several rows of the people file fit",
    }


def test_two_accounts_of_one_person_ping_once(team, slack):
    team.set(people="people.csv")
    team.tickets(1, "Ann")
    team.tickets(1, "A. Lee", email="ann@example.com")
    assert pings(team) == {ANN}
    assert len(slack.messages()) == 2


def test_username_mode_needs_no_users_scope_and_looks_nothing_up(team, slack):
    slack.scopes -= {"users:read", "users:read.email"}
    team.set("slack", mentions="username")
    team.tickets(2, "Ann Lee", email="Ann.Lee@corp.test")
    team.tickets(1, "Trick", email="channel@corp.test")

    team.run("overdue")

    assert [text.partition(":")[0] for text in team.texts()[1:]] == ["<@ann.lee>", "Trick"]
    assert not [method for method, _ in slack.calls if method.startswith("users.")]
    assert all("ann.lee" in each for each in slack.violations)
    slack.violations.clear()  # the double objects to the deprecated form that this mode asks for


def test_the_member_list_is_fetched_at_most_once_a_day(team, slack):
    team.run("overdue")
    team.run("overdue", NOW + DAY)
    assert [method for method, _ in slack.calls].count("users.list") == 1


def test_a_digest_waits_for_the_first_member_list_but_not_for_a_missing_scope(team, slack):
    team.tickets(1, email="ann@example.com")
    slack.fail("users.list", "500", times=None)
    assert (team.run("overdue").outcome, slack.messages()) == ("failed", [])

    slack.heal()
    slack.scopes.remove("users:read")
    run = team.run("overdue")
    assert (run.outcome, len(slack.messages())) == ("ok", 2)
    assert "missing_scope users:read" in run.warnings[0]


def test_an_email_on_only_some_rows_keeps_a_person_whole(team, slack):
    keys = team.tickets(1, "A. Lee") + team.tickets(1, "A. Lee", email="ann@example.com")
    assert pings(team) == {ANN}
    assert keys_in(slack.messages()[1]) == keys


def test_an_assignee_that_is_an_email_is_matched_by_it(team):
    team.tickets(1, "Bob@example.com")
    assert pings(team) == {BOB}


def test_a_namesake_with_another_jira_account_is_not_taken_for_the_one_on_file(team, jira):
    team.set(people="people.csv")
    team.write("people.csv", f"name,slack_id,jira_id\nKim,{ANN},someone-else\n")
    jira.issues = [issue(1, NOW - 9 * DAY, "Kim", category="Refund")]
    assert pings(team) == set()
    assert "has the jira_id" in team.status("overdue")["unpinged"]["Kim"]


def test_a_cover_who_has_left_is_passed_over(team, slack):
    slack.add_user("UGONE", "gone", deleted=True)
    with open_state(team.state) as state:
        absences.save(state, Absence(ANN, "ann", "UGONE", NOW + DAY))
    team.tickets(1, email="ann@example.com")
    assert pings(team) == {ANN}
