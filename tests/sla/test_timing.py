"""Each branch and boundary of a ticket's timing and of a backlog's order, with no source."""

from dataclasses import replace
from datetime import UTC, date, timedelta

import pytest

from jobs.sla.stages import StageTimes
from storage.tickets import UNASSIGNED, DateValue, History, JiraSla, Pause, Ticket, Timing
from tests.sla.conftest import at
from tests.sla.judging import Flat, Judge
from tests.team import HOUR

TABLE = "category,target,clock\nhours,4h,\ndays,2d,\nalways,1d,24x7\nunreadable,soon,"


def rules(hours="09:00-17:00", **job):
    return Judge(TABLE, calendar={"hours": hours}, **job)


def ticket(category="hours", created="10 09:00", key="T", due=None, pauses=(), **details):
    details = {"dates": {"due": due} if due else {}, "history": History(1, tuple(pauses))} | details
    return Ticket(key, "", at(created).astimezone(UTC), UNASSIGNED, category=category, **details)


def paused(start, end=None):
    return Pause(at(start), end and at(end), "Waiting")


def timing(now, category="hours", *pauses, hours="09:00-17:00", **details):
    found = rules(hours).one(ticket(category, pauses=pauses, **details), at(now))
    assert found.timing.start == found.created_at
    return replace(found.timing, start=None)


def march(day):
    return date(2025, 3, day)


def standing(found):
    return found.verdict, found.due_at, found.days_late


def test_a_target_in_hours_gives_the_whole_sum():
    pause = paused("10 10:00", "10 12:00")
    assert timing("11 10:00", "hours", pause) == Timing(
        "overdue", "sla_row", at("10 15:00"), march(10), days_late=1,
        allowed=4 * HOUR, used=7 * HOUR, pauses=(pause,),
    )  # fmt: skip


def test_a_target_in_days_gives_the_whole_sum():
    pause = paused("10 16:00", "12 10:00")
    assert timing("12 11:00", "days", pause) == Timing(
        "due_soon", "sla_row", at("13 17:00"), march(13), lead_days=2,
        allowed=22 * HOUR, used=8 * HOUR, pauses=(pause,),
    )  # fmt: skip


@pytest.mark.parametrize(
    ("now", "category", "pauses", "verdict", "due", "late"),
    [
        ("10 13:00", "hours", [], "due_soon", "10 13:00", 0),
        ("10 13:01", "hours", [], "overdue", "10 13:00", 0),
        ("10 13:00", "hours", [paused("10 13:00")], "paused", None, 0),
        ("13 10:00", "hours", [paused("10 13:00")], "overdue", "10 13:00", 0),
        ("13 10:00", "hours", [paused("10 12:59")], "paused", None, 0),
        ("14 10:00", "hours", [paused("10 14:00", "13 09:00")], "overdue", "10 13:00", 2),
        ("14 08:59", "always", [], "overdue", "11 09:00", 2),
        ("14 09:00", "always", [paused("11 12:00", "12 12:00")], "overdue", "11 09:00", 2),
        ("10 10:00", "days", [], "on_time", "12 17:00", 0),
        ("12 23:59", "days", [], "due_soon", "12 17:00", 0),
        ("13 00:00", "days", [], "overdue", "12 17:00", 1),
        ("14 10:00", "days", [paused("12 17:00")], "paused", None, 0),
        ("17 10:00", "days", [paused("12 17:01")], "overdue", "12 17:00", 1),
        ("18 10:00", "days", [paused("13 10:00", "17 10:00")], "overdue", "12 17:00", 3),
        ("13 10:00", "days", [paused("12 09:00", "12 17:00")], "due_soon", "13 17:00", 0),
        ("13 10:00", "days", [paused("10 09:00", "11 17:00")], "due_soon", "13 17:00", 0),
        ("17 10:00", "days", [paused("11 09:00", "11 17:00")], "overdue", "13 17:00", 2),
    ],
)
def test_how_a_ticket_stands_at_each_boundary(now, category, pauses, verdict, due, late):
    assert standing(timing(now, category, *pauses)) == (verdict, due and at(due), late)


def test_a_target_in_days_is_not_overdue_before_its_night_shift_closes():
    for now, verdict, late in (("13 05:59", "due_soon", 0), ("13 06:00", "overdue", 1)):
        found = timing(now, "days", hours="22:00-06:00")
        assert standing(found) == (verdict, at("13 06:00"), late)


def test_what_is_due_at_midnight_is_due_on_the_day_that_ends():
    found = timing("10 20:00", "hours", hours="20:00-24:00")
    assert (found.due_at, found.due_on) == (at("11 00:00"), march(10))


def test_an_own_date_or_time_stands_whatever_the_pauses():
    pause = paused("10 10:00")
    assert timing("11 18:00", "days", pause, due=DateValue(day=march(11))) == Timing(
        "overdue", "own_date", at("11 17:00"), march(11), days_late=1,
        allowed=16 * HOUR, used=16 * HOUR,
    )  # fmt: skip
    assert timing("11 12:00", "other", pause, due=DateValue(at=at("11 10:00"))) == Timing(
        "overdue", "own_time", at("11 10:00"), march(11),
        allowed=9 * HOUR, used=11 * HOUR,
    )  # fmt: skip
    assert timing("11 12:00", due=DateValue(day=march(11))).days_late == 0
    assert timing("14 12:00", due=DateValue(day=march(11))).days_late == 3
    assert timing("10 12:00", hours="22:00-06:00", due=DateValue(day=march(11))).due_on == march(11)


def by_jira(now="12 10:00", **cycle):
    cycle = {"goal": 4 * HOUR, "elapsed": HOUR, "remaining": 2 * HOUR} | cycle
    return timing(now, due=DateValue(sla=JiraSla(**cycle)))


def test_jiras_sla_gives_its_own_sums():
    assert by_jira(breach_at=at("12 14:00")) == Timing(
        "due_soon", "jira_sla", at("12 14:00"), march(12),
        allowed=4 * HOUR, used=2 * HOUR,
    )  # fmt: skip
    met = Timing("on_time", "jira_sla_met", used=HOUR)
    assert by_jira(completed=True) == met
    assert by_jira(completed=True, breached=True) == replace(met, basis="jira_sla_missed")
    assert by_jira(breach_at=at("12 14:00"), remaining=None).used == HOUR
    assert by_jira(breach_at=at("12 09:00"), goal=None).used == HOUR


def test_jiras_sums_of_another_moment_are_made_anew():
    assert by_jira("12 15:00", breach_at=at("12 14:00")).used == 5 * HOUR
    assert by_jira("12 13:00", breach_at=at("12 14:00"), breached=True).used == 3 * HOUR
    assert by_jira("10 09:00", breach_at=at("12 14:00"), breached=True).used == timedelta()


@pytest.mark.parametrize(
    ("cycle", "verdict", "late"),
    [
        ({"paused": True, "breach_at": at("11 10:00")}, "paused", 0),
        ({"paused": True, "breached": True, "remaining": -10 * HOUR}, "overdue", 2),
        ({"breached": True, "remaining": None}, "overdue", 0),
        ({"remaining": 15 * HOUR}, "due_soon", 0),
        ({"remaining": 16 * HOUR}, "on_time", 0),
    ],
)
def test_an_sla_with_no_breach_time_stands_as_jira_says(cycle, verdict, late):
    found = by_jira(**cycle)
    assert (*standing(found), found.paused) == (verdict, None, late, "paused" in cycle)


def test_on_24x7_a_breached_sla_is_late_by_whole_spans_of_24_hours():
    due = DateValue(sla=JiraSla(paused=True, breached=True, remaining=-47 * HOUR))
    assert timing("14 10:00", "always", due=due).days_late == 1


def test_what_cannot_be_judged_says_why():
    def standing_of(*arguments, **details):
        found = rules(default_lead_days=1).one(ticket(*arguments, **details), at("12 10:00")).timing
        return found.verdict, found.problem

    cut = History(problem="Cut")
    assert by_jira(remaining=None) == Timing(
        "not_judged", problem="Jira gives no breach time for its SLA"
    )
    assert standing_of(problem="Why") == ("not_judged", "Why")
    assert standing_of(problem="Why", due=DateValue(day=march(11))) == ("overdue", "")
    assert standing_of(due=DateValue(problem="Bad")) == ("not_judged", "Bad")
    assert standing_of(history=cut) == ("not_judged", "Cut")
    assert standing_of("unreadable", history=cut) == (
        "no_lead_time",
        "line 5 of the SLA table cannot be read",
    )
    assert rules(default_lead_days=1).one(ticket("other"), at("12 10:00")).timing.basis == "default"


def test_a_ticket_with_a_due_value_of_its_own_needs_no_history():
    tickets = ticket(), ticket(due=DateValue(day=march(11)))
    assert list(map(rules().policy.can_pause, tickets)) == [True, False]
    assert not rules(pause_on=[]).policy.can_pause(ticket())


def test_the_values_that_a_ticket_shows_and_is_routed_by():
    judge = rules(show=["Category", "Store", "Region"])
    tickets = ticket(store="2"), ticket(store="7", region="North"), ticket(store="2", region="West")
    assert [list(judge.one(each, at("12 10:00")).details.values()) for each in tickets] == [
        ["hours", "Harbour", "South"],
        ["hours", "7", "North"],
        ["hours", "Harbour", "West"],
    ]


def test_a_judged_ticket_keeps_what_explains_it():
    pauses = paused("10 10:00", "10 11:00"), paused("12 09:30")
    tickets = [
        ticket("always", priority="High", store="2", pauses=pauses),
        ticket(key="CUT", history=History(problem="Cut")),
        ticket(key="P", pauses=[paused("10 10:00")]),
    ]
    judge = rules(show=["store"], route={"by": "region", "to": {"South": "C2"}})
    backlog = judge.backlog(tickets, at("12 10:00"))
    found = {each.key: Flat(each) for each in backlog.tickets}
    first, totals = found["T"], backlog.totals
    assert (first.paused, first.is_timed, first.clock, first.pauses) == (True, True, "24x7", pauses)
    assert (first.priority, first.details["store"], first.route) == ("High", "Harbour", "South")
    assert (found["CUT"].problem, found["CUT"].basis, first.origin.history_skipped) == (
        "Cut",
        None,
        False,
    )
    assert judge.policy.judge(ticket(history=None), at("10 10:00")).timing.origin.history_skipped
    assert (totals.overdue, totals.paused, totals.not_judged, totals.unreadable) == (1, 1, 1, 0)


@pytest.mark.parametrize(
    ("one", "is_late"),
    [
        (ticket(created="12 06:00"), False),
        (ticket(created="12 05:59"), True),
        (ticket("other", "12 05:59"), True),
        (ticket(due=DateValue(at=at("12 10:00"))), False),
        (ticket(due=DateValue(at=at("12 09:59"))), True),
    ],
)
def test_what_a_count_with_no_hours_would_have_said(one, is_late):
    backlog = rules(default_target="4h").backlog([one], at("12 10:00"))
    assert backlog.totals.by_calendar_days == is_late


def order(tickets, **listing):
    backlog = rules(**listing).backlog(tickets, at("12 16:00"))
    return "".join(each.key for each in backlog.tickets)


def test_the_latest_come_first_and_then_those_with_least_time_left():
    tickets = [
        ticket("other", key="A"),
        ticket("days", "12 09:00", "B"),
        ticket(created="12 15:00", key="C"),
        ticket(created="12 14:00", key="D"),
        ticket(created="12 11:00", key="E"),
        ticket(created="12 10:00", key="F"),
        ticket("days", "7 09:00", "G"),
        ticket(created="10 09:00", key="H"),
    ]
    assert order(tickets) == "HGFEDCAB"


def test_what_is_due_today_comes_before_what_is_due_tomorrow_whatever_its_target():
    tomorrow = ticket("days", "11 09:00", "A"), ticket(created="12 15:00", key="B")
    assert order([*tomorrow, ticket("days", "10 09:00", "C")]) == "CBA"


def test_an_overdue_ticket_comes_before_any_that_is_not():
    by_days = ticket("days", "7 09:00", "A")
    no_sums = ticket(key="B", due=DateValue(sla=JiraSla(breached=True)))
    assert order([ticket(created="12 15:00", key="C"), no_sums, by_days]) == "ABC"


def test_priorities_are_in_the_sources_order_then_the_usual_one_then_by_name():
    names = ["", "P10", "p2", "Low", "Urgent", "Blocker", "Any", "Some"]
    ranks = {"Some": 6, "Any": 7}
    tickets = [
        ticket(key=key, priority=name, priority_rank=ranks.get(name))
        for key, name in zip("ABCDEFGH", names, strict=True)
    ]
    assert (order(tickets), order(tickets, sort="priority")) == ("ABCDEFGH", "HGFEDCBA")


def stage_times(now):
    return StageTimes(rules().policy.clocks, at(now))


def test_a_stage_falls_where_the_time_less_pauses_says():
    times, found = stage_times("10 16:00"), rules().one
    running = found(ticket(pauses=[paused("10 10:00", "10 12:00")]), times.read_at).timing
    assert times.at_share(running, 0.75) == at("10 14:00")
    assert [times.at_left(running, e * HOUR) for e in (1, 9)] == [at("10 14:00"), at("10 09:00")]
    waiting = found(ticket(pauses=[paused("10 10:00")]), times.read_at).timing
    assert times.at_share(waiting, 0.75) is None
    assert times.at_share(found(ticket("always"), times.read_at).timing, 0.5) == at("10 21:00")
    untimed = found(ticket("other"), times.read_at).timing
    assert (times.at_share(untimed, 0.5), times.at_left(untimed, HOUR)) == (None, None)
    assert times.clocks["gone"] is times.clocks[""] is times.clocks.own


def test_a_stage_of_jiras_sla_is_counted_from_the_read_and_never_past_its_bounds():
    def stage(share, now="12 10:00", **cycle):
        cycle = {"goal": 4 * HOUR, "remaining": 2 * HOUR, "breach_at": at("12 11:30")} | cycle
        found = rules().one(ticket(due=DateValue(sla=JiraSla(**cycle))), at(now)).timing
        return stage_times(now).at_share(found, share)

    assert [stage(0.75), stage(1), stage(0, "10 10:00")] == [
        *map(at, ("12 11:00", "12 11:30", "10 09:00"))
    ]
    assert [stage(share, paused=True) for share in (0.5, 0.75)] == [at("12 10:00"), None]
    assert stage(0.5, remaining=None) is None


def test_a_named_calendar_is_a_clock():
    clocks = Judge(top={"calendars": {"far": {"timezone": "Asia/Kolkata"}}}).policy.clocks
    assert [str(clocks[name].zone) for name in ("far", "24x7")] == ["Asia/Kolkata", "Asia/Seoul"]
