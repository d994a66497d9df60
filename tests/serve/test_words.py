"""Every word of a command is used or refused."""

import pytest

from bot.kinds.commands import key_in
from bot.listeners.table import COMMANDS
from tests.serve.people import say
from tests.team import ADMIN, ANN, BOB, OVERDUE, STRANGER, keys_in

RIGHT = {
    "/overdue": {
        "me": "me", "soon": "soon", "@person": f"<@{ANN}>", "snooze": "snooze BTS-1 3d",
        "unsnooze": "unsnooze BTS-1", "team": f"team <@{ANN}>", "by": f"by store <@{ANN}>",
        "trend": "trend", "export": "export", "report": "report 7d", "help": "help",
    },
    "/alerts": {
        "me": "me cases", "status": "status cases",
        "why": "why BTS-1", "away": f"away 3d <@{ANN}>", "back": "back",
        "run": "run cases", "pause": "pause cases 1h", "resume": "resume cases", "help": "help",
    },
}  # fmt: skip


@pytest.fixture
def backlog(team):
    team.set("jobs.overdue", past="SELECT *, created_at AS resolved_at FROM tickets")
    keys = team.tickets(2), team.tickets(1, "Bob", category="Billing")
    team.run("overdue")
    return keys


@pytest.mark.parametrize("extra", ["banana", f"<@{BOB}>", "trend"])
def test_no_verb_ignores_a_word(team, slack, backlog, extra):
    for command in COMMANDS:
        for verb in command.answers:
            text = f"/{command.setting} {RIGHT['/' + command.setting][verb]}"
            posts = len(slack.messages())
            with_extra = say(team, f"{text} {extra}", ADMIN)
            assert len(slack.messages()) == posts, text
            if verb == "snooze":  # where the rest is the reason
                assert extra.strip("<>") in say(team, "/alerts why BTS-1", ADMIN)
            else:
                assert with_extra != say(team, text, ADMIN), text


@pytest.mark.parametrize("text", ["{} by category", "by category {}", "overdue team {}"])
def test_a_breakdown_of_one_person_is_theirs_alone(team, slack, backlog, text):
    before = len(slack.messages())
    say(team, "/overdue " + text.format(f"<@{BOB}>"), ANN, OVERDUE)
    assert keys_in(*slack.messages()[before:]) == backlog[1]
    assert "for Bob" in team.texts()[before]
    assert "cannot match" in say(team, "/overdue " + text.format(f"<@{STRANGER}>"), ANN, OVERDUE)


def test_a_job_that_is_named_like_a_word_is_never_misread(team, slack, backlog):
    team.set("jobs", private=team.data["jobs"]["overdue"], export=team.data["jobs"]["overdue"])
    assert "Ask an admin to rename" in say(team, "/overdue team private", ADMIN)
    assert 'does not go with "team"' in say(team, "/overdue export team", ADMIN)
    assert "has not been read yet" in say(team, "/overdue team export", ADMIN)


@pytest.mark.parametrize("verb", ["/alerts why", "/overdue snooze"])
def test_a_huge_link_is_refused(team, verb):
    answer = say(team, f"{verb} <https://jira.test/{'a' * 20_000}/b>", ANN)
    assert "up to 2,000 characters" in answer


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("<https://jira.test/browse/BTS-1/?a=b#c|label>", "BTS-1"),
        ("<https://jira.test/board?x=1&amp;selectedIssue=BTS-2>", "BTS-2"),
        ("<https://jira.test/BTS-3|label> more", "<https://jira.test/BTS-3|label> more"),
        ("<https://[broken/BTS-4>", "https://[broken/BTS-4"),
    ],
)
def test_the_key_in_a_pasted_link(text, key):
    assert key_in(text) == key
