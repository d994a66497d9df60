"""Every command, button and view, asked by each sort of person, against the rule of who sees what.

Each kind of job has one piece of work in its own channel, one in a public routed channel and one in
a private one. Every text of a piece of work holds its word, so that a leak of any part is seen.
"""

import json

import pytest

from bot.alerts.layout import ACTIONS
from bot.kinds.table import KINDS
from bot.listeners.home import PAGES as PAGES_OF_HOME
from bot.listeners.home import home_view
from bot.listeners.table import BUTTONS, COMMANDS, FORMS
from jobs.alerts.keys import job_hash
from tests.doubles.slack import text_of
from tests.serve.people import clicked, request_by, say, typed
from tests.team import ADMIN, ANN, BOB, CY, DAY, HOUR, INBOUND, LEAD, NOW, OPEN, STRANGER, keys_in

MAIN, PUBLIC, PRIVATE = "C1", "C5", "C6"
FRONT, WIDE, HUSH = WORDS = "FRONT", "WIDE", "HUSH"
OWNER, COVER, OTHER_OWNER = ANN, CY, BOB
IN_MAIN, IN_PUBLIC, IN_PRIVATE, IN_BOTH = "UMAIN", "UPUBLIC", "UPRIVATE", "UBOTH"
SEES = {
    ADMIN: {FRONT, WIDE, HUSH},
    LEAD: {FRONT, WIDE, HUSH},
    IN_BOTH: {FRONT, WIDE, HUSH},
    IN_MAIN: {FRONT, WIDE},
    IN_PUBLIC: {WIDE},
    IN_PRIVATE: {HUSH},
    OWNER: {HUSH},
    COVER: {HUSH},
    OTHER_OWNER: {FRONT, WIDE},
    STRANGER: set(),
}
SHOWN_IN = {MAIN: {FRONT, WIDE}, PUBLIC: {WIDE}, PRIVATE: {HUSH}}
KEYS = [f"{word}-1" for word in WORDS]
PEOPLE = [f"<@{OWNER}>", f"<@{OTHER_OWNER}>"]
# What follows each verb. One that is added to a command's table fails here until it has a line.
AFTER = {
    "me": [""],
    "soon": ["", *PEOPLE],
    "@person": PEOPLE,
    "snooze": [f"{key} 3d" for key in KEYS],
    "unsnooze": KEYS,
    "team": ["", "private", *PEOPLE],
    "by": ["category", "region private", *(f"category {each}" for each in PEOPLE)],
    "trend": ["", "private"],
    "export": [""],
    "report": ["7d"],
    "help": [""],
    "status": [""],
    "why": [*KEYS, "1", "t-1", "h-1"],
    "away": [f"for <@{OTHER_OWNER}> from friday 1d"],
    "back": [f"for <@{OTHER_OWNER}>"],
    "run": ["overdue"],
    "pause": ["events 1m"],
    "resume": ["events"],
}
PAGES = [
    json.dumps({"job": "overdue", "verdict": "overdue", "user": user, "username": "", "number": 0})
    for user in (OWNER, OTHER_OWNER)
]
# The values of each button that is not on an alert.
VALUES = {
    "page_previous": PAGES,
    "page_next": PAGES,
    "all_tickets": ["0"],
    "all_tickets_next": ["1"],
    "my_tickets": [job_hash("overdue")],
    "break_down": [f"{job_hash('overdue')}:region"],
    "home_mine": [""],
    "home_team": [""],
    "snooze_ticket": [f"{job_hash('overdue')}:off:{key}" for key in KEYS],
}


@pytest.fixture(autouse=True)
def work(team, slack):
    for user in (IN_MAIN, IN_PUBLIC, IN_PRIVATE, IN_BOTH):
        slack.add_user(user, user.lower())
    slack.add_channel(MAIN, "main", members=[IN_MAIN, IN_BOTH])
    slack.add_channel(PUBLIC, "public", members=[IN_PUBLIC])
    slack.add_channel(PRIVATE, "private", members=[IN_PRIVATE, IN_BOTH], private=True)
    team.script("CREATE TABLE work (key, summary, category, region, owner, created_at)")
    for word, owner in zip(WORDS, ("Bob", "Bob", "Ann"), strict=True):
        team.insert("work", [(f"{word}-1", word, word, word, owner, NOW - HOUR)])
    tickets = f"""SELECT key, summary, category, region, owner AS assignee,
        '{NOW - 9 * DAY}' AS created_at, 'Open' AS status FROM work"""
    jobs = {
        "cases": {
            "query": f"""SELECT key AS activity_id, key AS case_number, summary AS description,
                '{INBOUND}' AS activity_type, '{OPEN}' AS case_status, * FROM work"""
        },
        "events": {"query": "SELECT * FROM work", "title": "{key} {summary}"},
        "conditions": {"query": "SELECT * FROM work", "title": "{key} {summary}"},
        "overdue": {
            "query": tickets,
            "past": f"SELECT *, '2025-03-11' AS resolved_at FROM ({tickets})",
            "default_target": "2d",
        },
        "deadlines": {"backlog": "overdue", "lookback": "20d"},
    }
    assert jobs.keys() == KINDS.keys()
    team.set(jobs={})
    route = {"by": "region", "to": {WIDE: PUBLIC, HUSH: PRIVATE}}
    for kind, own in jobs.items():
        source = {} if "backlog" in own else {"source": "warehouse"}
        team.set(
            f"jobs.{kind}", kind=kind, channel=MAIN, route=route, leads=[LEAD], **source, **own
        )
    for kind in jobs:
        assert team.run(kind).outcome == "ok"
    assert "covers" in say(team, f"/alerts away 1d <@{COVER}>", OWNER)


def words_in(text):
    return {word for word in WORDS if word in text.upper()}


def answers(request, slack):
    """Yield what was asked, and the answer, for everything that the tables hold."""
    for command in COMMANDS:
        for verb in command.answers:
            for after in AFTER[verb]:
                text = f"/{command.setting} {verb * verb.isalpha()} {after}"
                yield text, typed(request, text)
    for action in BUTTONS.keys() - set(ACTIONS):
        for value in VALUES[action]:
            yield value, clicked(request, action, value)
    for page in PAGES_OF_HOME:
        yield "Home", text_of(home_view(request, page=page.page))
    for form in FORMS.values():
        yield form.title, text_of(form.view(request))
    for file in slack.uploads:
        if file["channel"] == f"D{request.user.id}":
            yield "the file", file["content"].decode()


def check_posts(slack):
    for message in slack.messages():
        allowed = SHOWN_IN.get(message["channel"], SEES.get(message["channel"][1:]))
        assert words_in(json.dumps(message["blocks"]) + message["text"]) <= allowed, message


@pytest.mark.parametrize("user", SEES)
def test_everyone_is_shown_what_they_may_see_and_no_more(team, slack, user):
    check_why(team, user)
    check_answers(team, slack, user)
    check_buttons(team, slack, user)
    check_posts(slack)


def check_answers(team, slack, user):
    for channel in ("", PUBLIC, PRIVATE):
        seen = set()
        with request_by(team, user, channel) as request:
            for asked, answer in answers(request, slack):
                for key in KEYS:  # a refusal may repeat the key that they typed
                    answer = answer.replace(f'"{key}"', "") if key in asked else answer
                assert words_in(answer) <= SEES[user], (asked, answer)
                seen |= words_in(answer)
        assert seen == SEES[user]


def check_why(team, user):
    """Every job explains what they may see, and hides that the rest exists."""
    with request_by(team, user, "") as request:
        for word in WORDS:
            for job in KINDS:
                answer = typed(request, f"/alerts why {word}-1 {job}")
                assert (f" in {job}" in answer and word in answer) == (word in SEES[user]), answer
            for text in ("/alerts why {}", "/overdue snooze {} 3d") * (word not in SEES[user]):
                hidden, absent = (typed(request, text.format(k)) for k in (f"{word}-1", "NOPE"))
                assert hidden.replace(f"{word}-1", "NOPE") == absent


def check_buttons(team, slack, user):
    """Only those who may see an alert can press its buttons."""
    for channel, word in zip(SHOWN_IN, WORDS, strict=True):
        alerts = [
            each for each in slack.messages(channel) if '"take"' in json.dumps(each["blocks"])
        ]
        assert len(alerts) == len(KINDS) - 1
        with request_by(team, user, channel) as request:
            for alert in alerts:
                for action in ACTIONS:
                    answer = clicked(request, action, "1h", alert)
                    is_refused = answer.startswith(("That is for members", "Nothing that you may"))
                    assert is_refused == (word not in SEES[user]), answer
                    assert words_in(answer) <= SEES[user]


def test_the_jobs_channel_sees_the_count_of_private_work(team, slack):
    assert "Of 3 open tickets, 3 are overdue" in say(team, "/alerts status overdue", IN_MAIN)
    assert "2025-03-12: 3 of 3" in say(team, "/overdue trend private", IN_MAIN)
    assert "Bob: 2\n1 more in private channels" in say(team, "/overdue team private", IN_MAIN)
    say(team, "/overdue team", LEAD)
    assert any("Bob: 2\n1 more in private channels" in text for text in team.texts(MAIN))


def test_status_quotes_problems_only_to_those_who_see_everything(team):
    team.insert("work", [(f"{HUSH}-2", "", "", HUSH, f"{HUSH} Smith", NOW - HOUR)])
    team.run("conditions", NOW + HOUR)
    team.script("DROP TABLE work")
    team.set("jobs.events", query=f"SELECT * FROM {HUSH}")
    team.run("events", NOW + HOUR)
    for job in ("conditions", "events"):
        assert HUSH in say(team, f"/alerts status {job}", IN_BOTH)
        answer = say(team, f"/alerts status {job}", IN_MAIN)
        assert (HUSH in answer, "Ask one of the job's leads" in answer) == (False, True)


def test_a_channel_whose_privacy_is_unknown_counts_as_private(team, slack):
    slack.fail("conversations.info", "500", times=100)
    assert keys_told(team, IN_MAIN) == {FRONT}
    assert keys_told(team, IN_PUBLIC) == {WIDE}


def keys_told(team, user):
    return words_in("".join(say(team, f"/alerts why {key}", user) for key in KEYS))


def test_whoever_holds_an_alert_and_leaves_its_private_channel_sees_it_no_more(team, slack):
    with request_by(team, IN_BOTH, PRIVATE) as request:
        clicked(request, "take", "", slack.messages(PRIVATE)[0])
        assert HUSH in text_of(home_view(request))
    slack.channels[PRIVATE].members.remove(IN_BOTH)
    with request_by(team, IN_BOTH, "") as request:
        assert HUSH not in text_of(home_view(request))


def test_a_lead_of_one_job_cannot_make_herself_a_cover(team):
    team.set("jobs.events", leads=[LEAD, STRANGER])
    refusal = say(team, f"/alerts away for <@{OTHER_OWNER}> 1d <@{STRANGER}>", STRANGER)
    assert "a lead of every job may name one" in refusal
    assert "Nobody covers" in say(team, f"/alerts away for <@{OTHER_OWNER}> 1d", STRANGER)
    assert "covers for" in say(team, f"/alerts away for <@{OTHER_OWNER}> 1d <@{IN_MAIN}>", LEAD)
    for user in (OTHER_OWNER, IN_MAIN):
        with request_by(team, user, "") as request:
            assert f"(set by <@{LEAD}>)" in text_of(home_view(request))


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_direct_list_never_falls_back_from_a_private_channel(team, slack, is_refused):
    team.script("UPDATE work SET owner = 'Ann'")
    team.set("jobs.overdue", direct=True)
    slack.messages_tab, before = not is_refused, len(slack.posted)
    for _ in range(2):
        team.run("overdue", NOW + 2 * DAY)
    lists = [(e["channel"], sorted(keys_in(e))) for e in slack.posted[before:] if keys_in(e)]
    places = [MAIN, PRIVATE] if is_refused else [f"D{OWNER}"] * 2
    assert lists == list(zip(places, [KEYS[:2], KEYS[2:]], strict=True))
