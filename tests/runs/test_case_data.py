"""Views as they really are: exact IDs, HTML, near misses, and quiet nights."""

import pytest

from tests.alerts.steps import ask, pings, update
from tests.team import ANN, BOB, DAY, HOUR, INBOUND, LEAD, NOW, OPEN, QUEUE

TWINS = ["500Xx00000AbCdE", "500Xx00000AbCde"]


@pytest.mark.parametrize("wiped", [False, True])
def test_case_numbers_that_differ_only_in_letter_case_are_two_cases(team, slack, wiped):
    for hour, case in enumerate([*TWINS, *TWINS]):
        team.activity(case, NOW + hour * HOUR, type="Note", previous=QUEUE)
        if wiped:
            team.wipe_state()
        team.run(at=NOW + hour * HOUR)
    update(team, TWINS[0], case_status="Closed")
    team.run(at=NOW + 4 * HOUR)

    assert team.alerted_cases() == TWINS
    assert ["Resolved" in ask(team, f"why {case}", LEAD) for case in TWINS] == [True, False]
    answer = ask(team, f"why {TWINS[0].lower()}", LEAD)
    assert [answer.count(f"*Case {case}* in cases") for case in TWINS] == [1, 1]


def test_different_rows_that_share_an_id_are_reported_but_copies_are_not(team):
    rows = [("X1", "C-1"), ("X1", "C-2"), ("X2", "C-3"), ("X2", "C-3")]
    team.insert("activity", [(*row, INBOUND, NOW, OPEN, "Ann", "", "") for row in rows])
    (warning,) = team.run().warnings
    assert "share the activity_id X1, so" in warning


def test_names_match_through_curly_quotes_and_invisible_characters(team, slack):
    team.write("people.csv", f"name,slack_id\nAna O\u2019Kim,{ANN}\nBob\u200b,{BOB}\n")
    team.activity("C-1", owner="Ana O'Kim")
    team.activity("C-2", owner="Bob")
    team.activity("C-3", owner="Anna O'Kim")
    (warning,) = team.run().warnings
    assert pings(slack) == [ANN, BOB]
    assert '"Anna O\'Kim" (it has "Ana O\u2019Kim")' in warning


def test_an_email_in_html_shows_the_customers_words(team):
    style = "<style>p { color: red }</style>"
    team.activity("C-1", text=f"<html><head>{style}</head><body><p>Hi &amp; bye</p></body></html>")
    team.run()
    assert ("Hi &amp; bye" in team.texts()[0], "color" in team.texts()[0]) == (True, False)


def stall_warnings(team, at):
    return [each for each in team.run(at=at).warnings if "stalled" in each]


def test_nights_and_weekends_are_no_stall_but_a_silent_working_day_is(team):
    nine = NOW - HOUR - 2 * DAY  # Monday
    for day in range(5):
        for hour in range(0, 9, 2):
            team.activity("C-1", nine + day * DAY + hour * HOUR, type="Note")
    team.run(at=nine + 8 * HOUR + DAY)
    found = []
    for at in (2 * DAY - HOUR / 2, 4 * DAY + 9 * HOUR, 5 * DAY + 3 * HOUR, 7 * DAY + 4 * HOUR):
        found += stall_warnings(team, nine + at)
    assert found == []
    assert len(stall_warnings(team, nine + 8 * DAY)) == 1


def test_a_view_that_is_busy_on_days_off_can_stall_on_one(team):
    saturday = NOW + 3 * DAY
    for hours in range(0, 7 * 24, 3):
        team.activity("C-1", saturday - hours * HOUR, type="Note")
    team.run(at=saturday)
    assert len(stall_warnings(team, saturday + 16 * HOUR)) == 1


@pytest.mark.parametrize("owners", [("Ann", "Bob"), ("Bob", "Ann")])
def test_rows_that_share_an_id_give_the_same_owner_in_any_order(team, slack, owners):
    rows = [("A1", "C-1", "Email - Inbound", NOW, "Open", owner, "", "") for owner in owners]
    team.insert("activity", rows)
    assert "share the activity_id A1" in team.run().warnings[0]
    assert [who for who, _ in slack.pings()] == ["UBOB"]
