import re
from datetime import date

import pytest

from jobs.kinds.overdue.backlog import read_backlog
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.times import wall_clock
from jobs.sla.stages import Clocks, StageTimes
from storage import backlog as backlogs
from storage import tickets as stored
from tests.doubles.jira import sla
from tests.sla.conftest import WAITING, at
from tests.sla.judging import Flat
from tests.team import DAY, HOUR, MINUTE


def standing(ticket):
    return ticket.verdict, ticket.due_at, ticket.paused


def test_a_ticket_is_overdue_only_after_its_working_hours_are_used(desk):
    desk.add("A", "11 16:00")
    on_the_dot, later = desk.read("12 11:00")["A"], desk.read("12 14:30")["A"]
    assert standing(on_the_dot) == ("due_soon", at("12 11:00"), False)
    assert (later.verdict, later.is_timed, later.days_late) == ("overdue", True, 0)
    assert (later.late_seconds, later.left_seconds) == (2.5 * 3600, 0)
    assert (later.allowed_seconds, later.used_seconds) == (4 * 3600, 6.5 * 3600)
    assert desk.read("17 09:00")["A"].days_late == 3


def test_on_24x7_a_day_is_24_hours_whatever_the_calendar(desk):
    desk.add("A", "14 20:00", "Outage")
    ticket = desk.read("17 19:00")["A"]
    assert (ticket.due_at, ticket.late_seconds, ticket.days_late) == (at("15 20:00"), 47 * 3600, 1)


def test_pauses_are_left_out_and_later_rows_are_ignored(desk):
    changes = ("10 10:00", WAITING), ("10 15:00", "on HOLD"), ("12 09:30", "Open")
    desk.add("A", "10 09:00", "P1", *changes)
    paused = desk.backlog("11 10:00")
    assert standing(Flat(paused.tickets[0])) == ("paused", None, True)
    assert (Flat(paused.tickets[0]).left_seconds, paused.totals.paused) == (3 * 3600, 1)
    assert standing(desk.read("12 10:00")["A"]) == ("due_soon", at("12 13:30"), False)


def test_a_late_ticket_that_is_paused_stays_listed_and_gets_no_later(desk):
    desk.add("HOURS", "10 09:00", "P1", ("11 10:00", WAITING))
    desk.add("DAYS", "5 10:00", "Refund", ("11 10:00", WAITING))
    desk.add("DAWN", "6 10:00", "Refund", ("11 08:00", WAITING))
    for now in ("11 11:00", "20 11:00"):
        tickets = desk.read(now)
        assert {(each.verdict, each.paused) for each in tickets.values()} == {("overdue", True)}
        assert [tickets[key].days_late for key in ("HOURS", "DAYS", "DAWN")] == [1, 2, 1]
        assert tickets["HOURS"].late_seconds == 5 * 3600


def test_only_a_business_day_that_was_paused_throughout_does_not_count(desk):
    desk.add("WEEK", "4 10:00", "Refund", ("4 15:00", WAITING), ("11 18:30", "Open"))
    desk.add("PART", "10 10:00", "Refund", ("11 09:01", WAITING), ("12 09:30", "Open"))
    lunch = ("11 12:10", "Open"), ("11 12:20", WAITING)
    desk.add("LUNCH", "10 10:00", "Refund", ("10 08:00", WAITING), *lunch, ("12 08:00", "Open"))
    desk.add("STILL", "6 10:00", "Refund", ("10 17:00", WAITING))
    due = {key: each.due_at for key, each in desk.read("12 10:00").items()}
    expected = {"WEEK": "13 18:00", "PART": "12 18:00", "LUNCH": "13 18:00"}
    assert due == {"STILL": None} | {key: at(when) for key, when in expected.items()}


def test_the_digest_judges_days_by_date_though_the_due_time_has_passed(desk):
    desk.set(default_target="0d")
    desk.add("A", "10 10:00", "Refund")
    desk.add("SATURDAY", "8 10:00", "Other")
    tickets = desk.read("12 20:00")
    assert standing(tickets["A"]) == ("due_soon", at("12 18:00"), False)
    assert tickets["SATURDAY"].due_at == at("9 00:00")


def test_a_history_that_cannot_be_trusted_affects_only_its_ticket(desk):
    for key in ("GOOD", "TIME", "STATUS"):
        desk.add(key, "10 09:00")
    desk.add("SHORT", "10 09:00", status=WAITING)
    desk.add("STALE", "10 09:00", "P1", ("10 10:00", WAITING), status="Open")
    rows = [("TIME", WAITING, "soon"), ("STATUS", None, at("10 10:00")), (None, "Open", "x")]
    desk.team.insert("history", rows)
    backlog = desk.backlog("12 10:00")
    assert {each.key: each.verdict for each in backlog.tickets} == {
        "GOOD": "overdue"
    } | dict.fromkeys(["TIME", "STATUS", "SHORT", "STALE"], "not_judged")
    assert backlog.totals.not_judged == 4
    for words in ("4 tickets cannot be judged", "1 row with no key", 'STALE: it is "Open", but'):
        assert words in desk.warnings


def test_a_row_after_now_casts_no_doubt_on_the_present_status(desk):
    desk.add("A", "12 09:00", "P1", ("12 10:00", WAITING), ("13 10:00", "Open"), status=WAITING)
    desk.add("B", "12 09:00", "P1", ("13 10:00", WAITING), status="Open")
    verdicts = {key: each.verdict for key, each in desk.read("12 17:00").items()}
    assert verdicts == {"A": "paused", "B": "overdue"}


def test_of_two_changes_in_one_instant_the_present_status_is_the_later(desk):
    desk.add("A", "12 09:00", "P1", ("12 10:00", WAITING), ("12 10:00", "Open"), status=WAITING)
    assert desk.read("12 17:00")["A"].verdict == "paused"


def test_a_history_of_other_keys_is_reported(desk):
    desk.add("A", "10 09:00")
    desk.team.insert("history", [(10001, WAITING, at("10 10:00"))])
    desk.read("12 10:00")
    assert "no row has the key of a ticket" in desk.warnings


def test_its_own_due_value_wins(desk):
    desk.set(due="Promised")
    desk.add("DATE", "10 09:00", promised="2025-03-12")
    desk.add("TIME", "10 09:00", "Other", ("10 10:00", WAITING), promised=at("12 19:30"))
    desk.add("NONE", "10 09:00")
    desk.add("BAD", "10 09:00", promised="next week")
    tickets = desk.read("12 19:00")
    assert {key: standing(each) for key, each in tickets.items()} == {
        "DATE": ("overdue", at("12 18:00"), False),
        "TIME": ("due_soon", at("12 19:30"), False),
        "NONE": ("overdue", at("10 14:00"), False),
        "BAD": ("not_judged", None, False),
    }
    assert (tickets["DATE"].days_late, tickets["DATE"].is_timed) == (1, False)
    assert "BAD: its promised is not a time" in desk.warnings


def test_a_due_column_is_not_ignored_in_silence(desk):
    desk.set(query="SELECT *, promised AS due_at FROM desk")
    desk.add("A", "10 09:00")
    desk.read("12 10:00")
    assert 'set due = "due_at"' in desk.warnings


@pytest.mark.parametrize(
    "setting",
    [{"due": "team"}, {"show": ["team"]}, {"route": {"by": "team", "to": {"a": "C1"}}}],
)
def test_a_missing_column_fails_with_those_that_there_are(desk, setting):
    desk.set(**setting)
    with pytest.raises(Failure, match=r'needs a column "team".*it has: key, summary'):
        desk.read("12 10:00")


def test_a_bad_sla_row_leaves_only_its_category_without_a_target(desk):
    rows = "A,,4 Hours,\nB,1,4h,Business\nC,,4,\nD,,-1h,\nE,,1d 4h,\nF,,4h,night\nG,2,,24X7\n"
    desk.team.write("sla.csv", f"Category,Lead Days,Target,Clock\n{rows}")
    desk.set(default_target="8h")
    for category in "ABCDEFGH":
        desk.add(category, "12 09:00", category)
    due = {key: each.due_at for key, each in desk.read("12 10:00").items() if each.due_at}
    assert due == {
        "A": at("12 14:00"),
        "B": at("13 18:00"),
        "G": at("14 09:00"),
        "H": at("12 18:00"),
    }
    assert 'line 4: target of "C" is "4": write a target with its unit' in desk.warnings


@pytest.mark.parametrize(
    ("setting", "error"),
    [
        ({"default_target": 4}, "jobs.overdue.default_target: write a target with its unit"),
        ({"default_target": "0h"}, "must be longer than 0m"),
        ({"default_target": "1.5d"}, "business days have no fixed length"),
        ({"default_target": "4h", "default_lead_days": 1}, "both set"),
        ({"history": None}, "jobs.overdue.pause_on: a SQL source needs a history"),
    ],
)
def test_settings_that_cannot_work_are_refused(desk, setting, error):
    desk.set(**setting)
    with pytest.raises(SettingsError, match=re.escape(error)):
        desk.team.settings()


def test_a_table_that_matches_no_ticket_is_reported_though_the_default_applies(desk):
    desk.set(default_lead_days=3)
    desk.add("A", "12 09:00", "Erstattung")
    desk.read("12 10:00")
    assert 'so the default applies to all. The tickets have "Erstattung"' in desk.warnings
    desk.add("B", "12 09:00", "Refund")
    desk.read("12 10:00")
    assert "default applies" not in desk.warnings


def test_the_order_is_by_lateness_or_first_by_priority(desk):
    priorities = [None, "P10", "P2", "Trivial", "normal", "High", "High", "Blocker"]
    for number, priority in enumerate(priorities):
        desk.add(f"T-{9 - number}", f"11 09:0{number}", priority=priority)
    assert list(desk.read("11 17:00")) == [f"T-{n}" for n in range(9, 1, -1)]
    desk.set(sort="priority")
    assert list(desk.read("11 17:00")) == [f"T-{n}" for n in (2, 4, 3, 5, 6, 7, 8, 9)]


def test_details_and_the_route_are_read_and_stored(desk, state):
    desk.set(show=["Priority", "category"], route={"by": "region", "to": {"Busan": "C1"}})
    desk.add("A", "10 09:00", "P1", ("11 10:00", WAITING), priority="High", region="Busan")
    backlog = desk.backlog("12 10:00", state=state.of("overdue"))
    (ticket,) = backlog.tickets
    assert ticket.details == {"Priority": "High", "category": "P1", "region": "Busan"}
    assert ticket.route == "Busan"
    assert stored.named(state.of("overdue"), "a") == ticket
    assert backlogs.totals(state.of("overdue")) == backlog.totals


def test_tickets_that_are_left_out_are_named(desk):
    desk.set(created_within="5d")
    desk.add("OLD", "6 23:59")
    desk.add("KEPT", "7 00:00")
    desk.add("KEPT", "7 00:00")
    desk.add("BAD", "7 00:00", created_at="never")
    backlog = desk.backlog("12 10:00")
    assert [each.key for each in backlog.tickets] == ["KEPT"]
    assert (backlog.read.aged_out, backlog.read.unreadable) == ({"OLD"}, {"BAD"})


def clocks(desk, now):
    settings = desk.team.settings()
    return StageTimes(Clocks(settings.job("overdue").business_time), at(now))


def test_stages_fall_where_the_time_less_pauses_says(desk):
    desk.add("A", "12 09:00", "P1", ("12 10:00", WAITING), ("12 14:00", "Open"))
    desk.add("PAUSED", "12 09:00", "P1", ("12 11:30", WAITING))
    desk.add("NONE", "12 09:00", "Other")
    tickets, stages = desk.read("12 15:00"), clocks(desk, "12 15:00")
    assert stages.at_share(tickets["A"].timing, 0.75) == at("12 16:00")
    assert stages.at_left(tickets["A"].timing, 30 * MINUTE) == at("12 16:30")
    assert stages.at_left(tickets["A"].timing, 9 * HOUR) == at("12 09:00")
    assert [stages.at_share(tickets["PAUSED"].timing, s) for s in (0.5, 0.75)] == [
        at("12 11:00"),
        None,
    ]
    assert stages.at_share(tickets["NONE"].timing, 0.5) is None


def test_jira_histories_are_skipped_only_where_they_cannot_change_the_verdict(jira_desk, jira):
    waited = [(at("10 10:00"), WAITING), (at("12 09:00"), "In Progress")]
    jira.add(at("10 09:00"), category="P1", changes=waited)
    jira.add(at("10 09:00"), category="Slow", changes=waited)
    jira.add(at("10 09:00"), category="Slow", changes=waited[:1])
    cut = jira.add(at("10 09:00"), category="P1", changes=[*waited, (at("12 09:30"), "Open")])
    jira.withheld_changes.add(cut["histories"][1]["id"])
    quick, exact = jira_desk.read("12 10:00"), jira_desk.read("12 10:00", exact=True)
    verdicts = {"BTS-1": "due_soon", "BTS-2": "on_time", "BTS-3": "paused", "BTS-4": "not_judged"}
    for tickets in (quick, exact):
        assert {key: each.verdict for key, each in tickets.items()} == verdicts
    assert [key for key, each in quick.items() if each.origin.history_skipped] == ["BTS-2"]
    assert (quick["BTS-1"].due_at, exact["BTS-2"].due_at) == (at("12 12:00"), at("27 10:00"))


def test_a_service_management_sla_has_its_own_pause_and_completion(jira_desk, jira):
    jira_desk.set(due="Time to resolution", show=["priority", "category"])
    for due in (
        sla(at("12 11:00"), elapsed=3.5 * HOUR),
        sla(at("11 11:00"), elapsed=9 * HOUR),
        sla(paused=True),
        sla(paused=True, elapsed=5 * HOUR),
        sla(at("11 11:00"), elapsed=9 * HOUR, completed=True),
        sla(),
    ):
        jira.add(at("4 09:00"), category="P1", status=WAITING, due=due)
    tickets = jira_desk.read("12 10:00")
    assert [(*standing(tickets[key]), tickets[key].late_seconds) for key in sorted(tickets)] == [
        ("due_soon", at("12 11:00"), False, 0),
        ("overdue", at("11 11:00"), False, 5 * 3600),
        ("paused", None, True, 0),
        ("overdue", None, True, 3600),
        ("on_time", None, False, 0),
        ("due_soon", None, False, 0),
    ]
    running, stages = tickets["BTS-1"], clocks(jira_desk, "12 10:00")
    assert (running.left_seconds, running.due_on) == (1800, date(2025, 3, 12))
    assert running.details == {"priority": "Medium", "category": "P1"}
    assert stages.at_share(running.timing, 0.75) == at("12 09:30")
    assert stages.at_share(tickets["BTS-3"].timing, 0.75) is None


def test_a_read_from_the_future_gives_way_and_a_newer_one_does_not(desk, state):
    desk.add("A", "10 09:00")
    job, state = desk.team.settings().job("overdue"), state.of("overdue")
    read_backlog(job, wall_clock() + 400 * DAY, RunReport(), state)
    read = desk.backlog("12 10:00", state=state)
    desk.backlog("10 09:30", state=state)
    assert backlogs.totals(state) == read.totals
    assert backlogs.count_by_assignee(state, "overdue") == {"ann": 1}


def test_a_read_warns_of_tickets_that_may_not_be_open(desk):
    desk.set(query="SELECT * FROM desk")
    desk.add("A", "10 09:00", resolved="10 10:00")
    desk.add("B", "12 09:00")
    desk.read("11 10:00")
    assert "includes 1 created after the run's time" in desk.warnings
    assert (desk.report.counts["closed"], desk.report.counts["open"]) == (1, 1)


def test_each_warning_gives_the_remedy_that_fits_once(desk):
    desk.set(default_target="8h")
    desk.team.write("sla.csv", "category,target\nP1,soon\nP2,4h\n")
    desk.add("A", "10 09:00")
    for key in "BC":
        desk.add(key, "10 09:00", created_at="03/04/2025 10:00")
    desk.read("12 10:00")
    assert "whose SLA row cannot be read. Correct that row" in desk.warnings
    assert "default_target" not in desk.warnings
    assert (desk.warnings.count("is ambiguous"), desk.warnings.count("time_format")) == (2, 1)
    desk.set(query="SELECT key, summary, created_at, assignee, status, priority FROM desk")
    desk.read("12 10:00")
    assert "select priority AS category" in desk.warnings
