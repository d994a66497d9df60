from datetime import UTC, datetime

import pytest

from tests.doubles.slack import pinged, text_of
from tests.doubles.waiting import wait_for
from tests.serve.serving import PATIENCE
from tests.team import ADMIN, ANN, BOB, CASES, CY, HOUR, LEAD, OVERDUE, STRANGER

REFUSED = "That is for members of the job's channel"


def current(served, message):
    return next(each for each in served.slack.messages() if each["ts"] == message["ts"])


def test_status_shows_each_job_whose_channel_the_asker_is_in(served):
    served.new_alert("S-1")
    answer = served.say("/alerts status")
    for part in (
        "*cases* is working",
        "*overdue* is working",
        "Its newest row is",
        ", outcome ok. Watermark: <!date",
        "The next run is",
        "to be acknowledged",
    ):
        assert part in answer
    assert "*cases*" not in served.say("/alerts status overdue")

    served.slack.channels[OVERDUE].members.remove(LEAD)
    assert "*overdue*" not in served.say("/alerts status", LEAD)
    assert REFUSED in served.say("/alerts status", STRANGER)


def test_why_explains_a_case_with_a_link_to_its_alert(served):
    message = served.new_alert("W-1")
    answer = served.say("/alerts why w-1", BOB)
    assert "Alerted. New Case." in answer
    assert f"/archives/{CASES}/p{message['ts'].replace('.', '')}" in answer


@pytest.mark.parametrize(
    "spelling",
    [
        "{key}",
        "{key} overdue",
        "<https://jira.test/browse/{key}>",
        "<https://jira.test/browse/{key}/?a=b/c#d|the ticket>",
        "<https://jira.test/boards/1?view=all&amp;selectedIssue={key}>",
    ],
)
def test_why_explains_a_ticket(served, spelling):
    answer = served.say(f"/alerts why {spelling.format(key=served.bobs[0])}")
    for part in ("Created ", "Lead days: 5. Due ", "Days skipped", "overdue, by 25", "/archives/"):
        assert part in answer


def test_why_tells_a_stranger_nothing_not_even_whether_a_case_exists(served):
    served.new_alert("W-2", "Cy")
    assert served.say("/alerts why W-2", STRANGER) == served.say("/alerts why NOPE", STRANGER)
    assert REFUSED in served.say("/alerts why W-2", STRANGER)
    assert "has no record of a case or ticket NOPE" in served.say("/alerts why NOPE")


def test_away_follows_chains_and_refuses_loops(served):
    assert "You are away until" in served.say(f"/alerts away 2d <@{BOB}|bob>")
    assert "until the end of" in served.say(f"/alerts away until tomorrow <@{CY}>", BOB)
    assert "loop" in served.say(f"/alerts away friday <@{ANN}>", CY)
    assert "loop" in served.say(f"/alerts away 1d <@{CY}>", CY)
    assert f"<@{BOB}> covers for you" in served.home(ANN)

    covered = served.new_alert("A-1")
    assert (pinged(covered), "covering for Ann" in text_of(covered)) == ({CY}, True)
    assert "A-1" in served.home(CY)
    assert "The owner was away" in served.say("/alerts why A-1")

    assert "Welcome back" in served.say("/alerts back", BOB)
    assert pinged(served.new_alert("A-2")) == {BOB}
    served.say("/alerts back")
    assert pinged(served.new_alert("A-3")) == {ANN}
    assert "not marked as away" in served.say("/alerts back")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("", "`/alerts why CASE-OR-TICKET`"),
        ("help", "`/alerts pause JOB DURATION`"),
        ("stauts", 'Did you mean "status"?'),
        ("status casse", 'Did you mean "cases"?'),
        ("why", "Name a case"),
        ("away", "Write `/alerts away [for @person]"),
        (f"away 9999-12-31 <@{BOB}>", "Write `/alerts away"),
        (f"away 2020-01-01 <@{BOB}>", "must end in the future"),
        ("away 2d <@U0BOT1>", "is a bot"),
        ("run cases", "for Duebell's admins"),
        ("pause cases 1h", "for Duebell's admins"),
        ("resume cases", "for Duebell's admins"),
    ],
)
def test_help_and_mistakes(served, text, answer):
    assert answer in served.say(f"/alerts {text}")


def test_a_cover_outside_the_channel_is_pointed_out(served):
    assert f"is not in <#{CASES}>" in served.say(f"/alerts away 1h <@{STRANGER}>")
    served.say("/alerts back")


def test_an_admin_pauses_resumes_and_runs_a_job_which_catches_up(served):
    team = served.team
    served.new_alert("P-0")
    assert "shorter than 7 days" in served.say("/alerts pause cases 7d", ADMIN)
    assert "lose alerts" in served.say("/alerts pause cases 167.5h", ADMIN)  # the view is 1h behind
    assert "for how long" in served.say("/alerts pause cases", ADMIN)
    assert "Which job?" in served.say("/alerts pause 2h", ADMIN, "D1")
    assert "cases is paused until" in served.say("/alerts pause 2h", ADMIN, CASES)
    team.activity("P-1", datetime.now(UTC) - HOUR)
    assert team.run("cases", None).outcome == "skipped"
    assert "is paused" in served.say("/alerts run cases", ADMIN)
    assert "*Paused* until" in served.home(ANN)
    assert "is paused" in served.say("/alerts status", ADMIN)

    assert "resumed" in served.say("/alerts resume cases", ADMIN)
    assert "Running cases" in served.say("/alerts run cases", ADMIN)

    wait_for(lambda: team.status()["outcome"] == "ok", PATIENCE)
    assert team.alerted_cases().count("P-1") == 1


def test_the_first_click_takes_an_alert_for_good(served):
    slack, alert = served.slack, served.new_alert("T-1")
    as_posted = {**alert, "blocks": list(alert["blocks"])}
    assert "T-1" in served.home(ANN)
    assert REFUSED in text_of(slack.click(as_posted, "take", STRANGER).answer())

    click = slack.click(as_posted, "take", BOB)
    wait_for(lambda: "is on it" in text_of(current(served, alert)), PATIENCE)
    slack.redeliver(click)
    late = slack.click(as_posted, "take", CY).answer()

    assert (f"<@{BOB}> took it first" in text_of(late), late["replace_original"]) == (True, False)
    assert text_of(current(served, alert)).count(f"<@{BOB}> is on it, since") == 1
    assert current(served, alert)["metadata"] == as_posted["metadata"]
    assert ("T-1" in served.home(ANN), "T-1" in served.home(BOB)) == (False, True)
    assert f"<@{BOB}> is on it" in served.say("/alerts why T-1")


def test_home_shows_what_is_mine(served):
    served.new_alert("H-1", "Bob")
    home = served.home(BOB)
    for part in (
        "*3 overdue tickets*",
        "2 due soon",
        "H-1",
        "Set leave",
    ):
        assert part in home
    assert "589 more" in served.home(ANN)
    assert "BTS-" not in served.home(STRANGER)
    assert "H-1" not in served.home(STRANGER)
