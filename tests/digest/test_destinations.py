"""A digest in several channels and in direct messages."""

from collections import Counter
from datetime import timedelta

import pytest
import time_machine

from tests.digest.conftest import ELSEWHERE, IN_NORTH, IN_SOUTH, NORTH, ROUTE, SOUTH
from tests.doubles.slack import mentioned, text_of
from tests.team import ANN, BOB, CY, DAY, HOUR, LEAD, NOW, OVERDUE, keys_in

pytestmark = pytest.mark.usefixtures("routed")
POST = "chat.postMessage"
TRIAGE = "S0TRIAGE"


def pings(slack):
    return Counter((who, post["channel"]) for who, post in slack.pings())


def summaries(slack):
    return Counter(m["channel"] for m in slack.messages() if text_of(m).startswith("*overdue* ·"))


def test_each_channel_has_its_own_figures_lists_and_escalation(team, slack):
    team.set("jobs.overdue", escalate={"days_late": 1, "to": LEAD})
    north = team.tickets(2, store=IN_NORTH) + team.tickets(1, "Bob", store=IN_NORTH)
    rest = team.tickets(1, store=ELSEWHERE)
    team.tickets(4, at=NOW, store=IN_SOUTH)

    assert team.run("overdue").outcome == "ok"

    assert (keys_in(*slack.messages(NORTH)), team.listed()) == (north, rest)
    assert "*3 overdue* of 3 open" in team.texts(NORTH)[0]
    assert "other channels" not in team.texts(NORTH)[0]
    assert "Routed to other channels: 3 overdue of 7." in team.texts(OVERDUE)[0]
    assert ["*0 overdue* of 4 open" in text for text in team.texts(SOUTH)] == [True]
    assert team.texts(NORTH)[-1].split("\n")[1:] == ["Ann: 2", "Bob: 1"]
    assert slack.messages(NORTH)[-1]["thread_ts"] == slack.messages(NORTH)[0]["ts"]
    assert (pings(slack)[LEAD, NORTH], pings(slack)[LEAD, OVERDUE]) == (1, 1)


def test_each_channel_is_told_what_changed_there(team):
    closed, eased = team.tickets(2, store=IN_NORTH)
    team.tickets(1, at=NOW - 2 * DAY, store=IN_SOUTH)
    team.run("overdue")
    team.script(f"""DELETE FROM tickets WHERE key = '{closed}';
        UPDATE tickets SET created_at = '2025-03-12' WHERE key = '{eased}'""")
    team.run("overdue", NOW + DAY)
    assert team.texts(NORTH)[-1].endswith(
        "0 newly overdue, 1 still open but no longer overdue, 1 closed or moved out of the search."
    )
    assert "Since the last digest: 1 newly overdue.\n" in team.texts(SOUTH)[-2]


def test_a_channel_that_is_given_by_name_and_by_id_gets_one_digest(team, slack):
    team.set("jobs.overdue", route=ROUTE | {"to": {"North": NORTH, "South": "#north"}})
    keys = team.tickets(1, store=IN_NORTH) + team.tickets(1, store=IN_SOUTH)
    team.run("overdue")
    assert (keys_in(*slack.messages(NORTH)), len(slack.messages(NORTH))) == (keys, 2)


def test_with_direct_each_list_goes_once_to_whoever_should_act(team, slack, people):
    team.set("jobs.overdue", direct=True, unassigned=TRIAGE, layout="single_thread")
    anns = team.tickets(11, store=IN_NORTH) + team.tickets(1, store=IN_SOUTH)
    bobs, cys = team.tickets(1, "Bob"), team.tickets(1, "Cy", store=IN_NORTH)
    nobodys, unknown = team.tickets(1, None), team.tickets(1, "Zed")
    people.away(f"friday <@{LEAD}>", BOB)
    people.away("friday", CY)

    assert team.run("overdue").outcome == "ok"

    opening, rest = slack.direct_messages(ANN)
    assert (keys_in(opening, rest), rest["thread_ts"]) == (anns, opening["ts"])
    assert keys_in(*slack.direct_messages(LEAD)) == bobs
    assert keys_in(*slack.messages(NORTH)) == cys
    assert sorted(keys_in(*slack.messages(SOUTH))) == sorted(nobodys + unknown)
    assert "(for Cy, who is away)" in team.texts(NORTH)[1]
    assert pings(slack) == Counter(
        [(ANN, f"D{ANN}"), (LEAD, f"D{LEAD}"), (TRIAGE, NORTH), (TRIAGE, SOUTH)]
    )


def test_whoever_cannot_be_reached_is_named_where_all_their_tickets_may_be_seen(team, slack):
    team.set("jobs.overdue", direct=True)
    anns = team.tickets(11, store=IN_NORTH) + team.tickets(1, store=IN_SOUTH)
    bobs = team.tickets(1, "Bob", store=IN_NORTH)
    slack.messages_tab = False
    team.run("overdue")
    assert (team.listed(), keys_in(*slack.messages(NORTH))) == (anns, bobs)
    assert pings(slack) == Counter([(ANN, OVERDUE), (BOB, NORTH)])


def test_a_channel_that_fails_holds_up_no_other_and_is_caught_up_after_a_wipe(team, slack):
    north, south = team.tickets(1, store=IN_NORTH), team.tickets(1, store=IN_SOUTH)
    slack.channels[NORTH].archived = True
    assert NORTH in team.run("overdue").detail
    assert keys_in(*slack.messages()) == south
    slack.channels[NORTH].archived = False
    team.wipe_state()
    assert team.run("overdue", NOW + HOUR).outcome == "ok"
    assert keys_in(*slack.messages()) == south + north
    assert set(summaries(slack).values()) == {1}


CHANGES = {
    "direct stays": ({"direct": True}, {}),
    "direct on": ({}, {"direct": True}),
    "direct off": ({"direct": True}, {"direct": False}),
    "routes on": ({"route": None}, {"route": ROUTE}),
    "routes off": ({}, {"route": None, "former_channels": [NORTH, SOUTH]}),
    "routes swapped": ({}, {"route": ROUTE | {"to": {"North": SOUTH, "South": NORTH}}}),
    "channel swapped": (
        {},
        {"channel": NORTH, "route": ROUTE | {"to": {"South": OVERDUE}}, "former_channels": [SOUTH]},
    ),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("posted", "is_wiped"), [(2, False), (4, True)])
def test_settings_that_change_halfway_list_each_ticket_once_and_ping_once_in_a_place(
    team, slack, change, posted, is_wiped
):
    before, after = CHANGES[change]
    team.set("jobs.overdue", escalate={"days_late": 1, "to": LEAD}, **before)
    keys = team.tickets(12, store=IN_NORTH) + team.tickets(1, store=IN_SOUTH)
    keys += team.tickets(1, store=ELSEWHERE) + team.tickets(2, "Bob") + team.tickets(1, None)
    slack.fail(POST, "posted_500", after=posted - 1)
    slack.refuse("is_archived", lambda _: len(slack.posted) >= posted)
    team.run("overdue")
    assert len(slack.posted) == posted
    slack.heal()
    if is_wiped:
        team.wipe_state()
    team.set("jobs.overdue", **after)

    assert team.run("overdue", NOW + HOUR).outcome == "ok"

    assert Counter(keys_in(*slack.messages())) == Counter(keys)
    assert set(pings(slack).values()) == set(summaries(slack).values()) == {1}
    assert {who for who, _ in pings(slack)} == {ANN, BOB, LEAD}
    finished = len(slack.posted)
    team.wipe_state()
    team.set("jobs.overdue", direct=True)
    assert (team.run("overdue", NOW + 2 * HOUR).outcome, len(slack.posted)) == ("ok", finished)


def test_a_list_that_fell_back_to_the_channel_pings_no_more_once_direct_is_off(team, slack):
    team.set("jobs.overdue", direct=True)
    keys = team.tickets(12, store=IN_NORTH)
    slack.messages_tab = False
    slack.refuse("is_archived", lambda post: post.get("thread_ts"))
    team.run("overdue")
    slack.heal()
    team.wipe_state()
    team.set("jobs.overdue", direct=False)
    team.run("overdue", NOW + HOUR)
    assert (keys_in(*slack.messages(NORTH)), pings(slack)) == (keys, {(ANN, NORTH): 1})


@pytest.mark.parametrize(("ahead", "between"), [(14, [0, 1]), (14, []), (1, [])])
def test_a_digest_from_a_clock_that_was_ahead_does_not_silence_its_day(team, slack, ahead, between):
    team.set("jobs.overdue", direct=True)
    keys = team.tickets(12, store=IN_NORTH) + team.tickets(1, None)
    slack.clock, slack.clock_offset = NOW.timestamp, None
    with time_machine.travel(NOW + ahead * DAY):
        assert team.run("overdue", None).outcome == "ok"
    slack.clock_offset = timedelta()

    for days in [*between, ahead]:
        now, before = NOW + days * DAY + HOUR, len(slack.posted)
        slack.clock = now.timestamp
        with time_machine.travel(now):
            assert team.run("overdue", None).outcome == "ok"
            assert team.run("overdue", None).outcome == "ok"
        assert sorted(keys_in(*slack.posted[before:])) == sorted(keys)
        assert [who for post in slack.posted[before:] for who in mentioned(post)] == [ANN]


def test_a_wiped_disk_repeats_no_digest_of_a_job_in_another_zone(team, slack):
    team.set("calendars.india", timezone="Asia/Kolkata", country="IN")
    team.set("jobs.overdue", calendar="india")
    team.tickets(2)
    morning = NOW + 3 * HOUR  # 09:30 in India, where it is the same day 13 hours later
    slack.clock = morning.timestamp
    team.run("overdue", morning)
    posted = keys_in(*slack.messages())
    team.wipe_state()
    team.run("overdue", morning + 13 * HOUR)
    assert posted == keys_in(*slack.messages()) == ["BTS-1", "BTS-2"]
