"""The weekly and monthly report. The 10th and the 17th of March are Mondays."""

import shutil
from functools import partial

import pytest

from bot.runs.run import run_job
from tests.doubles.slack import text_of
from tests.sla.conftest import Desk, at
from tests.team import ANN, OVERDUE

NORTH, LEGAL = "C5", "C7"


@pytest.fixture
def desk(team):
    desk = Desk(team)
    desk.set(report="weekly", timers={"reply": {"stop": "promised", "default_target": "1h"}})
    desk.add("BTS-1", "4 09:00", resolved="4 10:00")
    desk.add("BTS-2", "10 09:00", resolved="10 11:00", promised=at("10 09:30"))
    desk.add("BTS-3", "10 09:00", resolved="16 23:59", region="North")
    desk.add("BTS-4", "11 09:00", "Refund", resolved="11 09:30", region="Legal")
    desk.add("BTS-5", "17 09:00", resolved="17 09:30")
    desk.add("BTS-6", "12 09:00")
    return desk


def reports(team, channel=OVERDUE):
    return [each for each in team.slack.messages(channel) if "SLA report" in each["text"]]


def run(desk, when):
    desk.team.slack.clock = at(when).timestamp
    result = desk.team.run("overdue", at(when))
    assert result.outcome == "ok", result.detail
    return result


def test_it_shows_each_timer_and_category_beside_the_week_before(desk, team):
    run(desk, "17 10:00")
    (report,) = reports(team)
    assert report == team.slack.messages(OVERDUE)[-1]
    assert text_of(report).splitlines()[:7] == [
        "*overdue* · SLA report for the week of Mon 2025-03-10: 3 tickets resolved",
        "*Resolution: 66% met (2 of 3), 100% the week before*",
        "P1: 50% met (1 of 2), 100% the week before",
        "Refund: 100% met (1 of 1)",
        "*Reply: 66% met (2 of 3), 100% the week before*",
        "P1: 50% met (1 of 2), 100% the week before",
        "Refund: 100% met (1 of 1)",
    ]
    (chart,) = (block["chart"] for block in report["blocks"] if "chart" in block)
    values = {each["name"]: [point["value"] for point in each["data"]] for each in chart["series"]}
    assert values == {"Last week": [66, 66], "The week before": [100, 100]}


@pytest.mark.parametrize("disk", ["kept", "wiped", "restored"])
def test_it_is_posted_once(desk, team, disk):
    desk.set(report=None)
    run(desk, "14 10:00")
    backup = shutil.copy(team.state, team.folder / "backup.db")
    desk.set(report="weekly")
    for when in ("17 10:00", "17 11:00", "18 10:00", "21 10:00"):
        run(desk, when)
        if disk != "kept":
            team.wipe_state()
        if disk == "restored":
            shutil.copy(backup, team.state)
    assert len(reports(team)) == 1
    run(desk, "24 10:00")
    assert "Mon 2025-03-17: 1 ticket resolved" in reports(team)[1]["text"]


@pytest.mark.parametrize("past", ["SELECT * FROM gone", "SELECT * FROM desk WHERE 0"])
def test_without_its_figures_the_digest_goes_out_and_the_next_one_has_it(desk, team, past):
    desk.set(past=past)
    assert "report: it waits for the next digest" in run(desk, "17 10:00").warnings[-1]
    assert (team.listed(), reports(team)) == (["BTS-6"], [])
    desk.set(past="SELECT * FROM desk")
    run(desk, "18 10:00")
    assert len(reports(team)) == 1


def test_each_channel_gets_the_figures_that_it_may_see(desk, team):
    team.slack.add_channel(NORTH, "north", [ANN])
    team.slack.add_channel(LEGAL, "legal", [ANN], True)
    desk.set(route={"by": "region", "to": {"North": NORTH, "Legal": LEGAL}})
    run(desk, "17 10:00")
    own, north, legal = (text_of(*reports(team, each)) for each in (OVERDUE, NORTH, LEGAL))
    assert ("(1 of 2)" in own, "Refund" in own, "private channel" in own) == (True, False, True)
    assert ("P1: 0% met (0 of 1)" in north, "Refund" in north) == (True, False)
    assert ("Refund: 100% met (1 of 1)" in legal, "P1" in legal) == (True, False)


def test_a_monthly_one_covers_the_last_whole_month(desk, team):
    desk.set(report="monthly")
    team.run("overdue", at("31 10:00").replace(month=4, day=1))
    assert "March 2025: 5 tickets resolved" in text_of(*reports(team))


def test_one_that_a_fast_clock_made_before_the_week_ended_is_not_the_weeks_report(desk, team):
    team.slack.clock = at("12 10:00").timestamp
    team.run("overdue", at("19 10:00"))
    assert len(reports(team)) == 1
    for when in ("17 10:00", "18 10:00"):
        team.slack.clock = at(when).timestamp
        team.run("overdue", at(when), partial(run_job, may_go_back=True))
    assert len(reports(team)) == 2


def test_every_timer_has_a_line_whatever_its_title_and_however_many_categories(desk, team):
    timer = {"default_target": "1h", "title": "Reply"}
    desk.set(timers={"first": timer, "next": timer | {"start": "promised"}}, default_target="1h")
    team.script("UPDATE desk SET promised = NULL")
    for number in range(23):
        desk.add(f"OPS-{number}", "11 09:00", f"Kind {number}", resolved="11 09:30")
    run(desk, "17 10:00")
    lines = text_of(*reports(team)).splitlines()
    assert [line for line in lines if line.startswith(("*Reply", "and "))] == [
        "and 5 more, which `duebell report` shows",
        "*Reply: 92% met (24 of 26), 100% the week before*",
        "and 5 more, which `duebell report` shows",
        "*Reply: no tickets*",
    ]
