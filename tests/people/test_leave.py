import os
from datetime import date
from unittest.mock import patch

import pytest

from bot.kinds.commands import Declined, Request, User
from bot.listeners.away import leave_summary
from bot.listeners.table import ALERTS
from bot.slack.blocks import texts_of
from bot.slack.client import Slack
from jobs.runtime.report import RunReport
from jobs.runtime.times import day_named
from jobs.settings.context import load_roster
from storage import absences, members
from storage.files import open_state
from tests.doubles.slack import pinged
from tests.serve.people import say
from tests.team import ADMIN, ANN, BOB, CY, DAY, HOUR, LEAD, NOW


class Office:
    """Commands at a time of the test's choosing. NOW is Wednesday 2025-03-12."""

    def __init__(self, team, state):
        self.team, self.state = team, state

    def _request(self, user, at):
        settings = self.team.settings()
        with patch.dict(os.environ, self.team.env):
            slack = Slack(settings)
        return Request(settings, slack, self.state, User(user), "", at, print, print)

    def say(self, text, user=ANN, at=NOW):
        try:
            message = ALERTS.answer(self._request(user, at), text)
        except Declined as declined:
            return f"Declined: {declined}"
        return "\n".join(text for block in message.blocks for text in texts_of(block))

    def home(self, user, at=NOW):
        return "".join(texts_of(each)[0] for each in leave_summary(self._request(user, at)))

    def match(self, name, at=NOW):
        return load_roster(self.team.settings(), self.state, at, RunReport()).owner(name)


@pytest.fixture
def office(team):
    with open_state(team.state) as state:
        yield Office(team, state)


def test_leave_that_starts_later_is_covered_from_its_first_day_through_its_last(office):
    assert office.say(f"away from monday to friday <@{BOB}>") == (
        "You are away from Mon 2025-03-17 until the end of Fri 2025-03-21. "
        f"<@{BOB}> covers for you, and is pinged in your place."
    )
    monday = NOW + 5 * DAY - 10 * HOUR
    times = [monday - HOUR, monday, monday + 5 * DAY - HOUR, monday + 5 * DAY]
    assert [office.match("Ann", at).pinged for at in times] == [ANN, BOB, BOB, ANN]


def test_a_run_pings_the_cover_only_once_the_leave_has_begun(office, team, slack):
    office.say(f"away from tomorrow 2d <@{BOB}>")
    for case, at in (("A", NOW), ("B", NOW + DAY)):
        team.activity(case, at - HOUR)
        team.run("cases", at)
    assert [pinged(message) for message in slack.messages()] == [{ANN}, {BOB}]


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("for 4 hours", "until 2025-03-12 14:00 KST"),
        ("from today until Friday", "until the end of Fri 2025-03-14"),
        ("from 2025-03-01 tomorrow", "until the end of Thu 2025-03-13"),
        ("from tomorrow tomorrow", "from Thu 2025-03-13 until the end of Thu 2025-03-13"),
        ("from fri 3d", "from Fri 2025-03-14 until the end of Sun 2025-03-16"),
    ],
)
def test_leave_needs_no_cover(office, text, span):
    answer = f"You are away {span}. Nobody covers, so you are still pinged."
    assert office.say(f"away {text}") == answer


def test_leave_without_a_cover_says_where_the_pings_go(office, team):
    team.set("jobs.cases", unassigned=LEAD)
    assert "except that cases will ping those who take unassigned work" in office.say("away 1d")
    assert office.match("Ann").away


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("away", "Write `/alerts away"),
        ("away from", "Write `/alerts away"),
        ("away from monday", "Write `/alerts away"),
        ("away someday", "Write `/alerts away"),
        ("away from 9999-12-31 3d", "Write `/alerts away"),
        (f"away 2d <@{BOB}> <@{CY}>", "Write `/alerts away"),
        ("away 2d @bob", "Pick the person from the list"),
        ("away from monday 2025-03-14", "would end before it begins"),
        ("away from 2027-01-01 2d", "within a year"),
        (f"away 2d <@{ANN}>", "loop"),
        (f"away for <@{BOB}> 2d", "Only Duebell's admins and a job's leads"),
        (f"back for <@{BOB}>", "Only Duebell's admins and a job's leads"),
        (f"back <@{BOB}>", "`/alerts back for @person`"),
    ],
)
def test_a_mistake_records_nothing(office, text, answer):
    assert answer in office.say(text)
    assert absences.not_over(office.state, NOW) == []


def test_new_leave_replaces_only_what_it_overlaps(office):
    office.say(f"away friday <@{BOB}>")
    assert "replaces" not in office.say(f"away from saturday 3d <@{CY}>")
    office.say("away from 2025-04-01 2025-04-04")
    answer = office.say(f"away from monday tuesday <@{LEAD}>")
    assert "This replaces the leave from Sat 2025-03-15 until the end of Mon 2025-03-17." in answer
    assert [each.cover for each in absences.current(office.state, NOW)] == [BOB]
    assert [each.cover for each in absences.planned(office.state, ANN, NOW)] == [LEAD, ""]


def test_a_loop_is_refused_only_where_all_its_leave_coincides(office):
    office.say(f"away from monday tuesday <@{CY}>", BOB)
    office.say(f"away from 2025-03-19 2025-03-20 <@{ANN}>", CY)
    assert "They are away too, from Mon" in office.say(f"away 30d <@{BOB}>")
    assert "loop" in office.say(f"away from tuesday 2025-03-20 <@{ANN}>", CY)
    assert "loop" in office.say(f"away 30d <@{CY}>")
    assert office.match("Ann").pinged == BOB


@pytest.mark.parametrize("user", [ADMIN, LEAD])
def test_admins_and_leads_record_and_end_the_leave_of_others(office, team, user):
    for job in ("cases", "overdue"):
        team.set(f"jobs.{job}", leads=[LEAD])
    answer = office.say(f"away for <@{ANN}|ann> friday <@{BOB}>", user)
    assert answer.startswith(f"<@{ANN}> is away until the end of Fri 2025-03-14. <@{BOB}> covers")
    assert [(e.user, e.cover) for e in absences.current(office.state, NOW)] == [(ANN, BOB)]
    assert f"<@{ANN}> is back" in office.say(f"back for <@{ANN}>", user)
    assert office.match("Ann").pinged == ANN


def test_a_bare_mention_is_the_cover_and_an_admin_is_pointed_to_for(office):
    answer = office.say(f"away <@{BOB}> friday", ADMIN)
    assert f"You are away until the end of Fri 2025-03-14. <@{BOB}> covers for you" in answer
    assert "`/alerts away for @person UNTIL`" in answer
    assert "away for" not in office.say(f"away <@{BOB}> friday", CY)


def test_leave_that_an_admin_recorded_follows_a_username_that_is_learned_later(office, team):
    team.set("slack", mentions="username")
    team.write("people.csv", "name,email\nAnn,ann@example.com\n")
    assert "did not tell me the username" in office.say(f"away for <@{ANN}> 2d <@{BOB}>", ADMIN)
    members.learn_username(office.state, ANN, "Ann")
    assert office.match("Ann").pinged == BOB


def test_back_ends_the_present_leave_and_then_cancels_the_next(office):
    office.say("away 1d")
    office.say("away from monday 1d")
    span = "from Mon 2025-03-17 until the end of Mon 2025-03-17"
    assert office.say("back").endswith(f"come to you again.\nStill planned: leave {span}.")
    assert office.say("back") == f"Your leave {span} is cancelled."
    assert office.say("back") == "You were not marked as away."


def test_home_shows_my_leave_and_whom_i_cover(office):
    office.say(f"away friday <@{BOB}>")
    office.say(f"away tomorrow <@{CY}>", BOB)
    office.say(f"away from monday 1d <@{CY}>")
    assert office.home(ANN).splitlines() == [
        f"You are away until the end of Fri 2025-03-14, and <@{BOB}> covers for you. "
        "Back early? `/alerts back`",
        "You will be away from Mon 2025-03-17 until the end of Mon 2025-03-17, and "
        f"<@{CY}> covers for you.",
    ]
    assert f"You cover for <@{BOB}>, <@{ANN}>.\nYou will cover for <@{ANN}> from" in office.home(CY)
    assert "cover for" not in office.home(CY, NOW + 9 * DAY)


def test_a_day_is_named_in_any_case():
    days = [day_named(text, NOW.date()) for text in ("Today", "wed", "TUESDAY", "2025-04-01")]
    assert days == [date(2025, 3, 12), date(2025, 3, 12), date(2025, 3, 18), date(2025, 4, 1)]
    with pytest.raises(ValueError, match="3d"):
        day_named("3d", NOW.date())


def test_a_listed_member_gets_nobodys_work_through_their_username(team, slack):
    team.set("slack", mentions="username")
    team.write("people.csv", f"name,slack_id,email\nAnn,,ann@example.com\nBob,{BOB},\n")
    (key,) = team.tickets(1)
    team.run("overdue")
    assert key in say(team, "/overdue", ANN)
    slack.add_user(BOB, "ann")
    assert key not in say(team, "/overdue", BOB)
    assert all("<@ann>" in each for each in slack.violations)  # Slack has deprecated that form
    slack.violations.clear()
