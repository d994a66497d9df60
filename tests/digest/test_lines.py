"""What a digest, `/overdue` and Home say of each ticket."""

import pytest

from bot.kinds.commands import Click
from bot.kinds.overdue import commands
from bot.kinds.overdue.breakdowns import AT_ONCE
from bot.kinds.overdue.snoozing import choose, snooze_sentence
from bot.kinds.viewer import Declined
from bot.runs.run import run_job
from bot.slack.in_memory import InMemorySlack
from tests.doubles.slack import controls, pinged, text_of
from tests.team import ADMIN, ANN, BOB, CY, DAY, HOUR, LEAD, MINUTE, NOW, STRANGER, keys_in


@pytest.fixture
def hourly(team):
    """Ann has one ticket that is late, one late and paused, two due soon, and two with no time."""
    team.set("jobs.overdue", sla=None, default_target="4h", pause_on=["Waiting"])
    team.set("jobs.overdue.history", source="warehouse", query="SELECT * FROM changes")
    team.script("CREATE TABLE changes (key, status, changed_at)")
    for age in (7 * HOUR, HOUR, 200 * MINUTE):
        team.tickets(1, at=NOW - age)
    for age, paused_at in ((6 * HOUR, NOW - HOUR), (2 * HOUR, NOW - HOUR), (9 * HOUR, "never")):
        (key,) = team.tickets(1, at=NOW - age, status="Waiting")
        team.insert("changes", [(key, "Open", NOW - age), (key, "Waiting", paused_at)])
    team.run("overdue")


def test_hourly_targets_are_told_in_hours_with_what_is_paused_or_not_judged(team, people, hourly):
    for text in ("\n".join(team.texts()), people.say("me"), text_of(people.home(ANN))):
        assert "BTS-1> · *3 h late* · " in text
        assert "BTS-4> · *1 h late* (paused) · " in text
        assert "Paused, and not late: 1" in people.say("me")
        assert "Not judged: 1 ticket whose due time is not known." in text
    assert "Under a day late: " in people.say("by age private")


def test_soon_counts_down_from_now_and_says_what_has_run_out_since_the_read(people, hourly):
    soon = people.ask("soon", at=NOW + 10 * MINUTE)
    assert keys_in(soon) == ["BTS-3", "BTS-2"]
    assert f"due in 30 min (<!date^{(NOW + 40 * MINUTE).timestamp():.0f}^" in text_of(soon)
    assert "BTS-3> · *was due <!date^" in people.say("soon", at=NOW + HOUR)
    assert "time has run out for 1 ticket" in people.say("me", at=NOW + HOUR)


def test_the_title_and_what_show_names_are_shown_in_the_order_of_priority(team, slack, people):
    query = """SELECT *, iif(key = 'BTS-2', 'High', 'Low') AS priority, 'A <b>' AS "Request type"
        FROM tickets"""
    team.set("jobs.overdue", query=query, show=["priority", "Request type"], sort="priority")
    team.set("jobs.overdue", title="Late <!here>")
    team.tickets(1, at=NOW - 30 * DAY)
    team.tickets(1)
    team.run("overdue")

    assert team.texts()[0].startswith("*Late &lt;!here&gt;* · Wed 2025-03-12\n")
    assert team.listed() == ["BTS-2", "BTS-1"]
    assert " · Card refund · High · A &lt;b&gt; · Harbour · Open" in team.texts()[1]
    assert "High: 1\nLow: 1" in people.say("by priority private")
    assert "A &lt;b&gt;: 2" in people.say("by request TYPE private overdue")
    assert "11-20 days late: 1\n3-5 days late: 1" in people.say("by age private")
    assert len(slack.messages()) == 2


def test_the_longest_lines_fit_in_a_message(team, people):
    names = [f"c{n}" for n in range(15)]
    columns = ", ".join(f"summary AS {name}" for name in names)
    team.set("jobs.overdue", query=f"SELECT *, {columns} FROM tickets", show=names)
    keys = team.tickets(21, summary="x" * 200, status="y" * 99)
    team.script(f"UPDATE tickets SET url = url || '?{'z' * 350}'")
    assert (team.run("overdue").outcome, team.listed()) == ("ok", keys)
    assert keys_in(people.ask("me")) == keys[:20]
    assert len(people.say("me")) < 10_000


def test_a_breakdown_with_nothing_to_group_by_is_declined_privately(team, slack, people):
    team.set("jobs.overdue", stores=None)
    team.tickets(1, store=None)
    team.run("overdue")
    assert "has no `stores` table" in people.say("by store")
    assert "No overdue ticket has a priority" in people.say("by priority")
    assert len(slack.messages()) == 2


def test_a_breakdown_of_a_large_backlog_is_acknowledged_first(team, people):
    team.tickets(AT_ONCE + 1)
    team.run("overdue", work=in_memory)
    with people.request(ANN) as request:
        answer = commands.COMMAND.answer(request, "team private")
        assert "Ann: 1,001" in text_of(answer.finish(request).payload())


def test_a_snoozed_ticket_is_counted_but_not_listed_and_comes_back_marked(team, slack, people):
    (first, snoozed), (bobs,) = team.tickets(2), team.tickets(1, "Bob")
    team.run("overdue")
    answer = people.say(f"snooze {snoozed.lower()} thursday R&amp;D <@{CY}|cy> <!channel>")
    assert "snoozed through Thu 2025-03-13" in answer
    people.ask(f"snooze <https://jira.test/browse/{bobs}> until 30 days", BOB)
    assert "(snoozed through Thu 2025-03-13: R&amp;D @cy" in people.say("me")
    with people.request(ANN) as request:
        context = request.context(request.settings.job("overdue"))
        assert snooze_sentence(context, snoozed).startswith(f"<@{ANN}> snoozed it through Thu")
        assert snooze_sentence(context, first) is None

    digests = []
    for days in (1, 2, 5):
        before = len(slack.posted)
        team.run("overdue", NOW + days * DAY)
        digests.append(slack.posted[before:])

    assert [keys_in(*each) for each in digests] == [[first], [snoozed, first], [first, snoozed]]
    assert "*3 overdue*" in text_of(digests[0][0])
    assert "Snoozed, and so not listed: 2." in text_of(digests[0][0])
    assert "*2 overdue tickets*, 1 snoozed" in text_of(digests[0][1])
    assert "(back from snooze: R&amp;D @cy !channel)" in text_of(digests[1][1])
    assert "snooze" not in text_of(digests[2][1])
    assert {who for each in digests for post in each for who in pinged(post)} == {ANN}


@pytest.mark.parametrize(
    ("text", "user", "answer"),
    [
        ("snooze BTS-1 31d", ANN, "30 days at most"),
        ("snooze BTS-1 2025-03-11", ANN, "from today to 2025-04-11"),
        ("snooze BTS-1 999999999d", ANN, "Write `/overdue snooze KEY"),
        ("snooze BTS-1 4h", ANN, "Write `/overdue snooze KEY"),
        ("snooze BTS-1", ANN, "Write `/overdue snooze KEY"),
        ("snooze BTS-9 friday", ANN, 'no open ticket "BTS-9" of yours'),
        ("snooze BTS-1 friday", STRANGER, 'no open ticket "BTS-1" of yours'),
        ("snooze BTS-1 friday", BOB, "Only a ticket's assignee"),
        ("unsnooze BTS-1", ANN, "is not snoozed"),
    ],
)
def test_a_snooze_that_cannot_be_is_explained(team, people, text, user, answer):
    team.tickets(1)
    team.run("overdue")
    assert answer in people.say(text, user)
    assert team.query_state("SELECT * FROM ticket_snoozes") == []


def test_the_menu_on_home_snoozes_for_the_assignee_their_cover_and_admins(team, people):
    team.tickets(1)
    team.run("overdue")
    people.away(f"friday <@{CY}>", ANN)
    week = controls(people.home(ANN))[-1]["options"][2]["value"]
    with people.request(BOB) as request, pytest.raises(Declined):
        choose(request, Click("snooze_ticket", week, {}))
    for user in (ANN, CY, ADMIN):
        with people.request(user) as request:
            assert (
                "through Wed 2025-03-19" in choose(request, Click("snooze_ticket", week, {})).text
            )
            undo = controls(people.home(ANN))[-1]["options"][-1]["value"]
            assert "no longer snoozed" in choose(request, Click("snooze_ticket", undo, {})).text


def test_a_lead_sees_the_team_on_home_and_no_advice_for_assignees(team, people):
    team.set("jobs.overdue", leads=[LEAD, CY])
    team.tickets(2)
    team.tickets(1, "Bob", NOW - 2 * DAY)
    team.run("overdue", NOW - DAY)
    team.tickets(1, None)
    team.run("overdue")
    people.ask("snooze BTS-1 friday")
    for user in (LEAD, CY, ADMIN):
        view = people.home(user, page="team")
        home = text_of(view)
        assert home.startswith("*Team*: 3 overdue, 1 due soon, 1 snoozed\n")
        assert "Ann | 2 | 0 | 1\nBob | 0 | 1 | 0\nUnassigned | 1 | 0 | 0\n" in home
        (chart,) = [block["chart"] for block in view["blocks"] if "chart" in block]
        assert [point["value"] for point in chart["series"][0]["data"]] == [2, 3]
        assert "Jira" not in home
    assert "*Team*" not in text_of(people.home(ANN, page="team"))


def test_many_jobs_make_one_inbox_that_lists_a_ticket_once(team, people):
    keys = team.tickets(10)
    team.tickets(10, at=NOW - DAY)
    job = team.data["jobs"]["overdue"] | {"leads": [ANN]}
    team.set(jobs={f"job{n}": job for n in range(3)})
    for n in range(3):
        team.run(f"job{n}", work=in_memory)
    team.set("jobs", **{f"more{n}": job for n in range(100)})

    home = people.home(ANN)

    assert (keys_in(home)[:8], len(keys_in(home))) == (keys[:8], 16)
    assert people.home(ANN, page="team")


def test_with_list_new_a_digest_counts_what_it_has_listed_before(team, slack, people):
    team.set("jobs.overdue", list="new")
    _, snoozed = team.tickets(2)
    team.tickets(1, "Bob")
    team.run("overdue", NOW - DAY)
    assert len(team.listed()) == 3
    people.say(f"snooze {snoozed} today", at=NOW - DAY)
    (new,), before = team.tickets(1), len(slack.messages())
    team.run("overdue")
    assert keys_in(*slack.messages()[before:]) == [new, snoozed]
    assert "*3 overdue tickets*, 1 new, 1 listed before" in team.texts()[-2]
    assert team.texts()[-1] == f"<@{BOB}>: *1 overdue ticket*, 1 listed before"
    assert "the digest only counts it" in people.why("BTS-1")


def test_snooze_takes_several_keys_and_does_all_or_nothing(team, people):
    team.set("jobs.overdue", leads=[LEAD])
    team.tickets(2)
    team.tickets(1, "Bob")
    team.run("overdue")
    assert "Only a ticket's assignee" in people.say("snooze BTS-1 BTS-3 friday")
    assert team.query_state("SELECT key FROM ticket_snoozes") == []
    assert "are snoozed through Fri" in people.say("snooze BTS-1, BTS-3 friday a part", LEAD)
    assert team.query_state("SELECT key, reason FROM ticket_snoozes ORDER BY 1") == [
        ("BTS-1", "a part"),
        ("BTS-3", "a part"),
    ]
    assert "are no longer snoozed" in people.say("unsnooze BTS-1 BTS-3", LEAD)


def in_memory(settings, slack, job, at):
    return run_job(settings, InMemorySlack(), job, at)


@pytest.mark.parametrize("buttons", [True, False])
def test_the_summary_has_buttons_only_where_something_answers_them(team, slack, buttons):
    team.set("slack", buttons=buttons)
    team.tickets(1)
    team.run("overdue")
    assert ("My tickets" in team.texts()[0]) == buttons
