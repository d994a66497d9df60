"""An alert leads with its state, and shrinks once it is over."""

import pytest

from tests.alerts.desk import KINDS, NORTH, ROUTE, Desk
from tests.alerts.steps import POST
from tests.team import ANN, BOB, LEAD


def lines(desk, channel=None):
    return desk.text(channel).split("\n")


@pytest.mark.parametrize("is_plain", [False, True])
def test_each_state_of_a_deadline_has_an_emoji_and_a_word_of_its_own(team, slack, is_plain):
    desk = Desk(team, "deadlines", is_wiped=True)
    slack.rewrites_text = is_plain
    slack.fail(POST, "invalid_blocks", times=int(is_plain))
    team.write("sla.csv", "category,target,clock\nP1,70m,24x7\n")
    desk.set(escalate={"after": "30m", "to": LEAD})
    desk.add("R1")
    for minutes, state in [
        (0, "🟠 Due soon"),
        (15, "🔴 Past due"),
        (40, "🚨 Escalated. Past due."),
    ]:
        desk.run(minutes)
        written = (slack.edits or slack.posted)[-1]
        head = written["text"] if is_plain else written["blocks"][0]["text"]["text"]
        assert head.split("\n")[:2] == [f"<@{ANN}>", state]
        assert desk.text().count("first note") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_click_changes_only_the_line_of_the_state(team, kind):
    desk = Desk(team, kind)
    desk.add("R1")
    desk.run()
    content = desk.open()[0]["blocks"][1:-1]
    assert lines(desk)[1] == ("🔴 Past due" if kind == "deadlines" else "🔔 Open")
    for action, state in [("take", f"👀 Taken: <@{BOB}> is on it"), ("snooze", "💤 Snoozed until")]:
        desk.press(action, BOB, "1h")
        assert (lines(desk)[0], lines(desk)[1].startswith(state)) == (f"<@{ANN}>", True)
        assert desk.open()[0]["blocks"][1:-1] == content


def test_a_resolved_or_moved_alert_is_two_lines(team, slack):
    desk = Desk(team, "deadlines", is_wiped=True)
    desk.set(route=ROUTE)
    desk.add("R1", region="North")
    desk.run()
    desk.press("take", BOB)
    desk.change(region="South")
    desk.run(5)
    desk.change(status="Done")
    desk.run(10)
    desk.run(20)
    assert lines(desk, NORTH) == ["📨 R1 first note", "*Moved* to where its work now is."]
    assert lines(desk)[2:] == ["✅ R1 first note", "*Resolved*: closed as Done.", "Bob had it."]
    assert [len(each["blocks"]) for each in slack.messages()] == [2, 2]


def test_a_deadline_shows_its_priority_and_what_its_overdue_job_shows(team):
    desk = Desk(team, "deadlines")
    query = team.data["jobs"]["overdue"]["query"].replace("region,", "region, region AS priority,")
    team.set("jobs.overdue", query=query, show=["category", "Priority"])
    desk.add("R1", region="P2")
    desk.run()
    desk.change(region="P1")
    desk.run(5)
    assert lines(desk)[2:9] == [
        "*R1* first note",
        "*Due*",
        "",
        "*Priority*",
        "P1",
        "*Category*",
        "P1",
    ]


def test_a_case_shows_the_fields_that_its_job_names_after_its_own_four(team):
    desk = Desk(team, "cases")
    desk.set(fields=["region"])
    desk.add("R1", region="<North>")
    desk.run()
    assert "*Date*\n\n*Region*\n&lt;North&gt;\nfirst note" in desk.text()
    desk.set(fields=["tier"])
    desk.run(5, "failed")
    assert 'returns no column "tier"' in desk.last.detail


def test_a_click_on_a_wiped_disk_keeps_the_timers_name(team):
    desk = Desk(team, "deadlines")
    team.write("sla.csv", "category,target,clock\nP1,9h,24x7\n")
    team.set("jobs.overdue", timers={"first_reply": {"default_target": "30m"}})
    desk.add("R1")
    desk.run()
    for action in ("take", "snooze"):
        team.wipe_state()
        desk.press(action, BOB, "1h")
        assert lines(desk)[1].endswith(". First reply past due.")
