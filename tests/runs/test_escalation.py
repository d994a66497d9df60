import pytest

from tests.doubles.slack import pinged
from tests.team import DAY, HOUR, LEAD, MINUTE, NOW, OUTBOUND


@pytest.fixture(autouse=True)
def escalating(team):
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD})


def escalations(slack):
    return [message for message in slack.messages() if LEAD in pinged(message)]


@pytest.mark.parametrize("wiped", [False, True])
def test_an_alert_that_nobody_took_pings_the_lead_once_in_its_thread(team, slack, wiped):
    slack.clock = NOW.timestamp
    team.activity("C-1")
    for hours, expected in [(0, 0), (1.9, 0), (2, 1), (3, 1), (6, 1)]:
        if wiped:
            team.wipe_state()
        assert team.run(at=NOW + hours * HOUR).outcome == "ok"
        assert len(escalations(slack)) == expected
    assert escalations(slack)[0]["thread_ts"] == slack.messages()[0]["ts"]


def test_an_answer_in_the_view_stops_it_but_an_automatic_one_does_not(team, slack):
    for case, answered_after in (("ANSWERED", 5 * MINUTE), ("ACKNOWLEDGED", 4 * MINUTE)):
        team.activity(case, NOW - HOUR)
        team.activity(case, NOW - HOUR + answered_after, type=OUTBOUND)
    team.run()
    team.run(at=NOW + 2 * HOUR)
    assert ["ACKNOWLEDGED" in each["text"] for each in escalations(slack)] == [True]


def test_only_working_time_counts(team, slack):
    team.set("jobs.cases", working_hours="09:00-11:00")
    team.activity("C-1")
    team.run()
    team.run(at=NOW + DAY - 30 * MINUTE)
    assert escalations(slack) == []
    team.run(at=NOW + DAY)
    assert len(escalations(slack)) == 1


def test_an_alert_in_a_flood_is_escalated_in_the_floods_thread(team, slack):
    team.set("jobs.cases", thread_above=1)
    team.new_cases(2)
    team.run()
    team.run(at=NOW + 2 * HOUR)
    assert [each["thread_ts"] for each in escalations(slack)] == [slack.messages()[0]["ts"]] * 2


def test_new_alerts_go_before_escalations(team, slack):
    team.new_cases(3)
    team.run()
    team.new_cases(1, NOW + HOUR)
    team.run(at=NOW + 2 * HOUR)
    assert [LEAD in pinged(each) for each in slack.messages()[3:]] == [False, True, True, True]


def test_switching_it_on_does_not_escalate_old_alerts(team, slack):
    team.set("jobs.cases", escalate=None)
    team.activity("C-1")
    team.run()
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD})
    team.run(at=NOW + 3 * HOUR)
    assert escalations(slack) == []
