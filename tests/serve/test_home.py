"""Home, its buttons and its forms, through the real Bolt app and its socket."""

import threading
from datetime import UTC, datetime

import pytest

from bot.listeners.app import Listeners
from bot.runs.run import send_waiting
from bot.service.socket_mode import Socket
from bot.slack.client import Slack
from jobs.runtime import waiting
from tests.doubles.slack import RELEASED_SCOPES, controls, text_of
from tests.doubles.waiting import wait_for
from tests.serve.people import say
from tests.serve.serving import PATIENCE, Served
from tests.team import ANN, BOB, CASES, CY, DAY, HOUR, LEAD, OVERDUE, STRANGER, keys_in

OWNER, COVER = ANN, CY
TAKERS = (OWNER, COVER, LEAD)


class App(Served):
    def press(self, action, user, **details):
        """Press a button on that person's Home, and return Home as it is then drawn."""
        before = self.slack.home(user)
        self.slack.click(before, action, user, **details)
        wait_for(lambda: self.slack.home(user) is not before, PATIENCE)
        return text_of(self.slack.home(user))

    def open(self, action, user):
        self.home(user)
        self.slack.click(self.slack.home(user), action, user)
        return wait_for(lambda: self.slack.forms.pop(user, None), PATIENCE)

    def save(self, form, user, **values):
        """Return the errors at the form's fields, or else Home as it is then drawn."""
        before = self.slack.home(user)
        if ack := self.slack.submit(form, user, **values).ack:
            return ack["errors"]
        wait_for(lambda: self.slack.home(user) is not before, PATIENCE)
        return text_of(self.slack.home(user))

    def day(self, ahead):
        return str(self.team.settings().local_date(datetime.now(UTC) + ahead * DAY))


@pytest.fixture
def unowned(team, jira):
    """A Jira ticket with no assignee, whose alert may assign it."""
    team.work_every_day()
    team.set("sources.jira", allow=["assign"])
    rows = (f"{user[1:].title()},{user},{jira.add_user(user[1:].title())}\n" for user in TAKERS)
    team.write("people.csv", "name,slack_id,jira_id\n" + "".join(rows))
    search = {"source": "jira", "jql": "project = BTS"}
    team.set(
        "jobs.work", kind="conditions", channel=CASES, unassigned=OWNER, leads=[LEAD], **search
    )
    team.set(
        "jobs.overdue", source="warehouse", query="SELECT * FROM tickets", jql=None, fields=None
    )
    issue = jira.add(datetime.now(UTC) - HOUR, None)
    team.run("work", None)
    return issue


@pytest.fixture
def app(team, slack, monkeypatch):
    """An app with the first release's scopes. Ann has a case and two tickets, and Cy covers."""
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)
    slack.scopes, now = set(RELEASED_SCOPES), datetime.now(UTC)
    team.work_every_day()
    for job in ("cases", "overdue"):
        team.set(f"jobs.{job}", leads=[LEAD])
    team.tickets(2, at=now - 9 * DAY)
    team.activity("SR-04471", now - HOUR)
    for job in ("cases", "overdue"):
        team.run(job, None)
    say(team, f"/alerts away 1h <@{COVER}>", OWNER, at=now)
    settings = team.settings()
    client = Slack(settings)
    listeners = Listeners(
        settings, client, id, lambda job: send_waiting(settings, client, job, datetime.now(UTC))
    )
    socket = Socket(settings, listeners.app(), slack.app_token)
    keeper = threading.Thread(target=socket.keep_open)
    keeper.start()
    try:
        slack.wait_connected()
        yield App(team)
    finally:
        listeners.finish(PATIENCE)
        waiting.stop_requested.set()
        socket.close()
        keeper.join(10)
        waiting.stop_requested.clear()


def test_the_first_line_says_how_much_needs_me_or_what_to_ask_for(app):
    for user in (OWNER, COVER):
        assert app.home(user).startswith("*1 alert needs you* · *2 overdue tickets*\n")
    assert app.home(LEAD) == "✅ Nothing needs you.\nMine\nTeam\nSet leave"
    assert f"the slack_id `{STRANGER}`" in app.home(STRANGER).splitlines()[0]


@pytest.mark.parametrize("user", [OWNER, COVER])
def test_an_alert_is_worked_from_home(app, slack, user):
    app.home(user)
    assert app.press("why", user).startswith("*Case SR-04471* alerted. Nobody is on it yet.")
    assert app.press("take", user).startswith("1 in hand")
    assert f"<@{user}> is on it" in text_of(slack.messages(CASES)[0])
    assert app.press("release", user).startswith("*1 alert needs you*")
    assert "Snoozed until" in app.press("snooze", user, option="1h")
    assert "SR-04471" not in app.press("done", user)


@pytest.mark.parametrize("user", TAKERS)
def test_an_unowned_ticket_is_assigned_from_home(unowned, app, slack, user):
    app.home(OWNER)
    refusal = slack.click(slack.messages(CASES)[0], "assign", STRANGER).answer()
    assert "That is for members" in text_of(refusal)
    app.home(user)
    if user == LEAD:
        app.press("home_team", LEAD)
    assert "1 in hand" in app.press("assign", user).splitlines()[0]
    assert unowned["fields"]["assignee"]["displayName"] == user[1:].title()


def test_a_cover_takes_over_from_home_and_a_stranger_cannot(app, slack):
    app.home(OWNER)
    app.press("take", OWNER)
    refusal = slack.click(slack.messages(CASES)[0], "take_over", STRANGER).answer()
    assert "That is for members" in text_of(refusal)
    app.home(COVER)
    assert f"<@{COVER}> is on it" in app.press("take_over", COVER)


def test_a_lead_works_from_the_team_page_and_stays_there(app):
    app.home(LEAD)
    assert "Person | Waiting | Overdue\nAnn | 1 | 2" in app.press("home_team", LEAD)
    assert "Person | In hand | Overdue\nAnn | 1 | 2" in app.press("take", LEAD)
    assert app.home(LEAD).startswith("*Team*")
    assert app.press("home_mine", LEAD).startswith("1 in hand")


def test_alerts_me_gives_the_alerts_with_their_buttons_and_a_stranger_cannot_use_them(app, slack):
    mine = app.ask("/alerts me", OWNER)
    assert ("SR-04471" in text_of(mine), keys_in(mine)) == (True, [])
    assert "That is for members" in text_of(slack.click(mine, "take", STRANGER).answer())
    assert text_of(slack.click(mine, "take", OWNER).answer()).startswith("1 in hand")
    assert app.say("/alerts me", STRANGER) == "No alert needs you."


def test_the_table_reaches_every_ticket(app, team, slack):
    team.tickets(300, at=datetime.now(UTC), summary="A long summary " * 9)
    team.run("overdue", None)
    page, keys = slack.click(app.ask("/overdue me"), "all_tickets", OWNER).answer(), []
    while True:
        keys += [line.split()[0] for line in text_of(page).splitlines() if line.startswith("BTS")]
        if controls(page)[0]["value"] == "0":
            break
        page = slack.click(page, "all_tickets_next", OWNER).answer()
    assert (keys[:2], len(keys), len(set(keys))) == (["BTS-1", "BTS-2"], 302, 302)


def test_where_slack_refuses_a_table_it_is_shown_as_sections(app, slack):
    slack.unknown_blocks = {"data_table"}
    assert "BTS-1 · Overdue" in text_of(
        slack.click(app.ask("/overdue"), "all_tickets", ANN).answer()
    )
    app.home(COVER)
    assert "BTS-1 · Overdue" in app.press("all_tickets", COVER)
    assert "Slack refuses the table of tickets (/blocks/1" in app.team.cli("check").stdout


def test_the_digests_buttons(app, slack):
    summary = slack.messages(OVERDUE)[0]
    for user, keys in ((OWNER, ["BTS-1", "BTS-2"]), (COVER, ["BTS-1", "BTS-2"]), (STRANGER, [])):
        assert keys_in(slack.click(summary, "my_tickets", user).answer()) == keys
    refusal = slack.click(summary, "break_down", STRANGER, option="By store").answer()
    assert "That is for members" in text_of(refusal)
    slack.click(summary, "break_down", LEAD, option="By store").answer()
    assert "Harbour: 2" in text_of(slack.messages(OVERDUE)[-2])


def test_the_leave_form_shows_each_error_at_its_field_and_acts_once(app, team, slack):
    form = app.open("set_leave", BOB)
    assert "Who is away" not in text_of(form)
    assert "in the future" in app.save(form, BOB, until=app.day(-1))["until"]
    assert "before it begins" in app.save(form, BOB, since=app.day(5), until=app.day(2))["until"]
    assert "a loop" in app.save(form, BOB, until=app.day(2), cover=BOB)["cover"]
    assert f"<@{LEAD}> covers for you" in app.save(form, BOB, until=app.day(2), cover=LEAD)
    app.say("/alerts back", BOB)
    slack.submit(form, BOB, until=app.day(2), cover=LEAD)
    assert team.query_state(f"SELECT * FROM leaves WHERE user = '{BOB}'") == []


def test_a_form_that_is_saved_twice_at_once_acts_once(app, team, slack):
    form = app.open("set_leave", BOB)
    team.query_state("CREATE TABLE saves (user)")
    team.query_state(
        "CREATE TRIGGER counted AFTER INSERT ON leaves BEGIN INSERT INTO saves VALUES (1); END"
    )
    for save in [slack.submit(form, BOB, until=app.day(2)) for _ in range(4)]:
        assert not save.ack
    assert team.query_state("SELECT count(*) FROM saves") == [(1,)]


def test_the_leave_form_has_the_typed_commands_rule_on_who_may(app):
    form, leave = app.open("set_leave", LEAD), {"person": BOB, "until": app.day(1), "cover": LEAD}
    assert "Only Duebell's admins" in app.save(form, STRANGER, **leave)["person"]
    assert app.save(form, LEAD, **leave).startswith(f"<@{BOB}> is away until")


@pytest.mark.parametrize("user", [OWNER, COVER, LEAD])
def test_the_snooze_form(app, team, user):
    form, both = app.open("snooze_tickets", COVER), ["BTS-1", "BTS-2"]
    app.home(user)
    assert "30 days at most" in app.save(form, user, tickets=both, until=app.day(40))["until"]
    assert "no open ticket" in app.save(form, STRANGER, tickets=both)["tickets"]
    assert "are snoozed through" in app.save(form, user, tickets=both, reason="a part")
    assert team.query_state("SELECT user, reason FROM ticket_snoozes") == [(user, "a part")] * 2


def test_a_form_opens_while_every_other_answer_waits_for_slack(app, slack):
    app.home(BOB)
    carry_on = threading.Event()
    for _ in range(8):
        slack.on("conversations.members", lambda: carry_on.wait(PATIENCE) and None)
        slack.command("/alerts", "status cases", BOB)
    try:
        slack.click(slack.home(BOB), "set_leave", BOB)
        assert wait_for(lambda: slack.forms.get(BOB), PATIENCE)
    finally:
        carry_on.set()


def test_why_finds_a_key_by_its_number_or_offers_those_that_may_be_seen(app):
    assert app.say("/alerts why 4471").startswith("*Case SR-04471* alerted.")
    assert "Did you mean `BTS-1`, `BTS-2`?" in app.say("/alerts why bts")
    assert "BTS-1" not in app.say("/alerts why bts", STRANGER)
    assert app.say("/alerts why BTS-1").startswith("*BTS-1* is overdue: *7 business days late*.")


def test_an_unanswered_case_stays_on_home_and_in_status_until_done(app, team):
    later = datetime.now(UTC) + 8 * DAY
    team.query_state(f"UPDATE jobs SET read_at = '{later.isoformat()}' WHERE id = 'cases'")
    assert "*2 overdue tickets* · 1 no longer followed" in app.home(OWNER)
    assert "1 unanswered alert is too old" in app.say("/alerts status cases")
    assert (team.status()["open_alerts"], team.status()["not_followed"]) == (0, 1)
    assert "SR-04471" not in app.press("done", OWNER)
