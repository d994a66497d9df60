"""Each way in, for a stranger, a member of one routed channel, an owner and a cover."""

import re

import pytest

from tests.digest.conftest import ELSEWHERE, IN_NORTH, IN_SOUTH, NORTH, NORTHERNER, SOUTH
from tests.doubles.slack import RELEASED_SCOPES, text_of
from tests.team import ADMIN, ANN, BOB, CASES, CY, DAY, LEAD, NOW, OVERDUE, STRANGER, keys_in

REFUSED = "That is for members of the job's channel"
OWNER, COVER = ANN, CY
ANNS, NORTHS, ALL = ["BTS-1", "BTS-2"], ["BTS-1", "BTS-3"], [f"BTS-{n}" for n in range(1, 6)]
SEEN = {STRANGER: [], NORTHERNER: NORTHS, OWNER: ANNS, COVER: ANNS, LEAD: ALL}


@pytest.fixture(autouse=True)
def backlog(team, slack, people, routed):
    team.set("jobs.overdue", past="SELECT *, '2025-03-11' AS resolved_at FROM tickets")
    for name, store in zip(
        ["Ann"] * 2 + ["Bob"] * 3, [IN_NORTH, IN_SOUTH] * 2 + [ELSEWHERE], strict=True
    ):
        team.tickets(1, name, store=store)
    slack.channels[OVERDUE].members.difference_update([OWNER, COVER])
    team.run("overdue")
    people.away(f"friday <@{COVER}>", OWNER)
    slack.posted.clear()


def test_lists_and_home(people):
    for user, seen in SEEN.items():
        theirs = [people.ask(f"<@{assignee}>", user) for assignee in (ANN, BOB)]
        assert sorted(keys_in(*theirs)) == seen
        own = ANNS if user in (OWNER, COVER) else []
        assert keys_in(people.ask("me", user)) == keys_in(people.home(user)) == own
    assert REFUSED in people.say(f"<@{BOB}>", COVER)
    assert f"*1 overdue ticket* for <@{BOB}> in <#{NORTH}>" in people.say(f"<@{BOB}>", NORTHERNER)
    assert "*2 overdue tickets* for Ann, whom you cover" in people.say("me", COVER)


def test_why_says_one_true_thing_of_what_is_hidden_or_absent(people):
    for user in (NORTHERNER, OWNER, COVER):
        assert people.why("BTS-4", user) == people.why("NOPE", user)
        assert people.why("BTS-4", user).startswith("Nothing that you may see has that key")
    assert "is closed" not in people.why("BTS-4", NORTHERNER)
    assert f"{REFUSED} (<#{OVERDUE}>)" in people.why("BTS-4 overdue", STRANGER)


def test_export_and_report(slack, people):
    assert REFUSED in people.say("export", STRANGER)
    assert REFUSED in people.say("report", STRANGER)
    for user, seen in list(SEEN.items())[1:]:
        assert "in your direct messages" in people.say("export", user)
        file = slack.uploads[-1]
        assert (file["channel"], file["filename"]) == (f"D{user}", "overdue-2025-03-12.csv")
        assert re.findall(r"^BTS-\d", file["content"].decode(), re.MULTILINE) == seen
        report = people.say("report 7 days", user)
        assert f"All: 0% met (0 of {len(seen)})" in report
        assert ("Bob" in report) == (seen != ANNS)
    assert all(post["channel"].startswith("D") for post in slack.posted)


def test_private_breakdowns_and_trend(slack, people):
    for text in ("team", "by store", "trend"):
        for user in (STRANGER, OWNER, COVER):
            assert REFUSED in people.say(text, user, NORTH)
            assert REFUSED in people.say(f"{text} private", user, NORTH)
    assert "\nHill: 2\nBacklog" in people.say("by store private", NORTHERNER, SOUTH)
    assert "2025-03-12: 2 of 2" in people.say("trend private", NORTHERNER)
    assert "2025-03-12: 5 of 5" in people.say("trend private", LEAD)
    assert slack.posted == []


def test_a_public_answer_holds_only_what_its_channel_may_see(slack, people):
    for user, asked_in, posted_in, keys in [
        (NORTHERNER, OVERDUE, NORTH, NORTHS),
        (LEAD, SOUTH, SOUTH, ["BTS-2", "BTS-4"]),
        (LEAD, OVERDUE, OVERDUE, ALL),
    ]:
        slack.posted.clear()
        people.ask("team", user, asked_in)
        people.ask("trend", user, asked_in)
        summary, listing, trend = slack.posted
        assert ({post["channel"] for post in slack.posted}, sorted(keys_in(listing))) == (
            {posted_in},
            keys,
        )
        assert f"*{len(keys)} overdue* of {len(keys)} open" in text_of(summary)
        assert f"2025-03-12: {len(keys)} of {len(keys)}" in text_of(trend)
    slack.channels[SOUTH].members.add(NORTHERNER)
    assert "Ask in the channel" in people.say("team", NORTHERNER)
    assert "Nothing has changed" in people.say("team", NORTHERNER, NORTH)


def test_an_export_or_a_report_that_cannot_be_made_says_why(team, slack, people):
    slack.uploads_disabled = True
    assert "allow file uploads" in people.say("export", LEAD)
    slack.scopes = set(RELEASED_SCOPES)
    assert "lacks files:write and im:write" in people.say("export", LEAD)
    for span in ("soon", "0d", "400d"):
        assert "Write `/overdue report 30d`" in people.say(f"report {span}", LEAD)
    assert "0 tickets, resolved since" in people.say("report", LEAD, at=NOW + 60 * DAY)
    team.script("DROP TABLE tickets")
    assert "no such table" in people.say("report", ADMIN)
    assert people.say("report", NORTHERNER).endswith("no result: see Duebell's log.")
    team.set("jobs.overdue", past=None)
    assert "set `past`" in people.say("report", LEAD)


def test_why_answers_for_one_job_although_the_channel_of_another_is_gone(team, slack, people):
    team.set("jobs.breaches", kind="deadlines", backlog="overdue", channel=CASES)
    assert team.run("breaches").outcome == "ok"
    team.set("jobs.breaches", channel="CGONE")
    slack.channels[OVERDUE].members.add(NORTHERNER)
    answer = people.why("BTS-4", NORTHERNER)
    assert ("in overdue" in answer, "in breaches" in answer) == (True, False)
    slack.channels[OVERDUE].members.remove(NORTHERNER)
    assert people.why("BTS-4", NORTHERNER) == people.why("NOPE", NORTHERNER)
    assert "I cannot check that you are in the channel of breaches" in people.why("NOPE", OWNER)
