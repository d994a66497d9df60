"""What commands and Home say to an analyst and to a lead."""

from tests.doubles.slack import text_of
from tests.team import ANN, BOB, DAY, HOUR, LEAD, NOW


def test_why_tells_of_a_snooze_which_is_in_whole_days(team, people):
    (key,) = team.tickets(1)
    team.run("overdue")
    assert "whole days" in people.say(f"snooze {key} 4h")
    people.say(f"snooze {key} 3d a part")
    team.run("overdue", NOW + DAY)
    shown = people.why(key)
    assert f"<@{ANN}> snoozed it through Sat 2025-03-15" in shown
    assert ("will list it" in shown, "as of <!date" in shown) == (False, True)


def test_a_breakdown_takes_a_region_column_and_the_routes_name(team, people):
    team.tickets(2)
    query = "SELECT *, 'Busan' AS region, 'Cards' AS desk FROM tickets"
    team.set("jobs.overdue", stores=None, query=query, route={"by": "desk", "to": {"Cards": "C1"}})
    team.run("overdue")
    assert "Busan: 2" in people.say("by region private")
    assert "Cards: 2" in people.say("by desk private")


def test_a_lead_is_shown_the_teams_oldest_alerts_and_no_work_of_their_own(team, people):
    for job in ("cases", "overdue"):
        team.set(f"jobs.{job}", leads=[LEAD])
    for hours in range(1, 7):
        team.activity(f"C-{hours}", NOW - hours * HOUR)
    team.tickets(1)
    team.run("cases")
    team.run("overdue")
    home = text_of(people.home(LEAD, page="team"))
    assert "Waiting longest\n🔔 *New Case: C-6" in home
    assert (home.count("|Alert>"), "C-1*" in home) == (5, False)
    assert text_of(people.home(LEAD)).startswith("✅ Nothing needs you.")
    assert "*6 alerts need you*" in text_of(people.home(ANN))
    assert "people file" not in people.say("soon", LEAD)


def test_links_lead_to_what_stands_in_for_an_alert_in_anothers_direct_messages(team, people):
    team.set("jobs.cases", direct=True)
    team.activity("C-1")
    team.run("cases")
    assert f"/archives/D{ANN}/" in text_of(people.home(ANN))
    team.script("UPDATE activity SET owner = 'Bob'")
    team.run("cases", NOW + HOUR)
    for shown in (text_of(people.home(BOB, NOW + HOUR)), people.why("C-1", BOB)):
        assert (f"/archives/D{BOB}/" in shown, f"/archives/D{ANN}/" in shown) == (True, False)


def test_a_ticket_whose_sla_has_no_breach_time_shows_its_time_left(team, people, jira):
    team.use_jira(jira)
    team.set("jobs.overdue", due="Time to resolution")
    spans = {"goalDuration": {"millis": 7_200_000}, "remainingTime": {"millis": 1_800_000}}
    jira.add(NOW - HOUR, due={"ongoingCycle": {"breached": False, **spans}})
    team.run("overdue")
    assert " · 30 min left · " in people.say("soon")


def test_an_export_from_a_read_that_lacks_most_tickets_says_so_and_takes_none_away(
    team, slack, people
):
    team.tickets(60)
    team.run("overdue")
    team.script("DELETE FROM tickets WHERE rowid > 5")
    people.say("export")
    assert "the source shows 5 of the 60" in str(slack.uploads[0])
    assert "*60 overdue tickets*" in people.say("me")
