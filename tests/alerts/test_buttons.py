"""Done, Why?, acting without a clicked message, and what Home needs of an alert."""

import pytest

from bot.kinds.viewer import Declined
from bot.listeners import buttons
from storage import alerts
from storage.files import open_state
from tests.alerts.desk import KINDS, Desk
from tests.alerts.steps import click, offers, request_by
from tests.serve import people
from tests.team import ANN, BOB, CASES, DAY, LEAD, NOW, STRANGER


def stored(team, query=alerts.every, *arguments):
    with open_state(team.state) as state:
        return query(state.of("work"), *arguments)


def act(desk, user, action, value=""):
    with request_by(desk.team, user) as request:
        job, key = request.settings.job("work"), stored(desk.team)[0].key
        answer = buttons.press(request, job, key, action, value)
        return answer and answer.text


@pytest.fixture(params=KINDS)
def desk(team, request):
    desk = Desk(team, request.param)
    desk.add("R1")
    desk.run()
    return desk


@pytest.mark.parametrize("is_wiped", [False, True])
@pytest.mark.parametrize("kind", ["cases", "events"])
def test_done_ends_an_alert_for_good(team, kind, is_wiped):
    desk = Desk(team, kind, is_wiped)
    desk.set(escalate={"after": "1h", "to": LEAD})
    desk.add("R1")
    desk.run()
    desk.press("take", BOB)
    assert "only they can end it" in click(team, desk.open()[0], "done", ANN, job="work")
    desk.press("done", BOB)
    assert (desk.run(90), desk.open(), "marked as done" in desk.text()) == ([], [], True)


def test_only_an_event_or_a_case_offers_done(desk):
    has_done = desk.kind in ("cases", "events")
    assert offers(desk.open()[0]) == ["take", *["done"] * has_done, "snooze", "why"]
    assert (act(desk, ANN, "done") is None) == has_done


def test_an_alert_can_be_acted_on_without_its_message(desk):
    with pytest.raises(Declined):
        act(desk, STRANGER, "take")
    assert act(desk, BOB, "take") is None
    assert f"<@{BOB}> is on it" in desk.text()
    assert "took it first" in act(desk, ANN, "take")


def test_why_is_answered_only_to_those_who_may_see_it(desk):
    def why(user):
        with people.request_by(desk.team, user, CASES) as request:
            return people.clicked(request, "why", "why", desk.open()[0])

    assert "R1* in work" in why(ANN) and "R1" not in why(STRANGER)


def test_the_title_is_kept_only_until_the_alert_is_resolved(desk, team):
    team.wipe_state()
    desk.run(1)
    assert "R1" in stored(team)[0].title
    if desk.kind in ("cases", "events"):
        desk.press("done", ANN)
    else:
        desk.hide()
        desk.run(10), desk.run(80)
    assert stored(team)[0].title == ""


def test_a_case_alert_that_passes_max_lookback_is_listed_until_it_is_done(team):
    desk = Desk(team, "cases")
    desk.add("R1")
    desk.run()
    assert stored(team, lambda state: alerts.let_go(state, NOW - 7 * DAY).count()) == 0
    desk.run(8 * 24 * 60)
    assert stored(team, lambda state: alerts.let_go(state, NOW + DAY).count()) == 1
    desk.press("done", ANN)
    assert stored(team, lambda state: alerts.let_go(state, NOW + DAY).count()) == 0


@pytest.mark.parametrize(("buttons", "schedule"), [(True, "off"), (False, None), (None, "off")])
def test_a_jobs_own_buttons_setting_decides(team, buttons, schedule):
    desk = Desk(team, "events")
    desk.set(buttons=buttons, schedule=schedule)
    desk.add("R1")
    desk.run()
    assert bool(desk.open()) == bool(buttons)
