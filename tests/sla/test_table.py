"""The SLA table that is read from the top, and timers."""

import re
from datetime import UTC, datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from jobs.calendar.settings import WEEKDAYS
from jobs.runtime.errors import Failure, SettingsError
from storage.tickets import Assignee, DateValue, History, Pause, Ticket
from tests.digest.conftest import Asking
from tests.sla.conftest import at
from tests.sla.judging import Judge
from tests.sla.test_clock import CLOCK_CHANGES, MINUTES, random_week, shift_days, written
from tests.team import DAY, MINUTE

TABLE = """
    category,tier,region,valid_from,target,first_reply,clock
    P1,,,,4h,15m,24x7
    P2,VIP,,,4h,30m,
    P2,,,2025-03-12,6h,,
    P2,,,,8h,2h,
    ,,Bangalore,,,,bangalore
"""
BANGALORE = {"timezone": "Asia/Kolkata", "hours": "09:00-18:00"}
TOP = {"calendar": {"hours": "09:00-18:00"}, "calendars": {"bangalore": BANGALORE}}
MATCHED = {"file": "sla.csv", "match": ["tier", "region"]}
FIRST_REPLY = {"first_reply": {"stop": "replied"}}


def ticket(category="P2", created="11 10:00", tier="", region="", stays=(), **dates):
    return Ticket(
        "BTS-1", "Till", at(created) if isinstance(created, str) else created, Assignee("a", "Ann"),
        category=category, region=region, details={"tier": tier}, history=History(1, stays),
        dates={name: DateValue(at=moment) for name, moment in dates.items() if moment},
    )  # fmt: skip


def judge(table=TABLE, **job):
    return Judge(table, top=TOP, **{"sla": MATCHED, "timers": FIRST_REPLY} | job)


@pytest.mark.parametrize(
    ("given", "due", "reply_due", "rows"),
    [
        (ticket("P1", region="Bangalore"), "11 14:00", "11 10:15", "2 2 2"),
        (ticket(tier=" vip"), "11 14:00", "11 10:30", "3 3"),
        (ticket(), "11 18:00", "11 12:00", "5 5"),
        (ticket(created="11 23:59"), "12 17:00", "12 11:00", "5 5"),
        (ticket(created="12 00:00"), "12 15:00", "12 11:00", "4 5"),
        (ticket(region="Bangalore"), "11 20:30", "11 14:30", "5 5 6"),
    ],
)
def test_each_cell_comes_from_the_first_row_that_fits_and_fills_it(given, due, reply_due, rows):
    own, reply = judge().one(given, at("12 00:00")).timings
    assert (own.due_at, reply.due_at) == (at(due), at(reply_due))
    assert " ".join(re.findall(r"\d", own.target_row + reply.target_row + own.clock_row)) == rows


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        ("P2,VIP,,,soon,30m,", 'line 3: target of "P2" is "soon"'),
        ("P2,VIP,,next week,4h,30m,", 'line 3: valid_from is "next week", not a date'),
        ("P2,VIP,,,4h,30m,bengaluru", 'is "bengaluru", not business or bangalore or 24x7'),
    ],
)
def test_a_bad_row_leaves_unjudged_only_the_tickets_that_it_would_fit(bad, problem):
    rules = judge(TABLE.replace("P2,VIP,,,4h,30m,", bad), default_target="1h")
    assert problem in rules.report.warnings[0]
    vip, other = (rules.one(ticket(tier=e), at("11 11:00")).timings[0] for e in ("VIP", ""))
    assert (vip.due_at, vip.problem) == (None, "line 3 of the SLA table cannot be read")
    assert other.due_at == at("11 18:00")


def test_days_are_those_of_the_clock_that_applies_whichever_row_gives_it():
    rules = judge(
        "category,region,tier,target,first_reply,clock\n,Far,,,,business\n,,,1d,1.5d,24x7"
    )
    far, near = (rules.one(ticket(region=e), at("11 11:00")).timings for e in ("Far", ""))
    assert [e.due_at for e in (far[0], *near)] == [at("12 18:00"), at("12 10:00"), at("12 22:00")]


def test_a_match_on_the_category_alone_is_read_from_the_top():
    rules = Judge("category,target\nP1,1h\n,2h", sla={"file": "sla.csv", "match": "category"})
    assert rules.one(ticket(), at("11 11:00")).timing.due_at == at("11 12:00")


def test_a_row_that_can_never_apply_is_found():
    rules = judge(TABLE + "P2,Gold,,,1h,1h,\nP2,VIP,,,,,24x7\nP1,,,2026-01-01,1h,,")
    found = [(row.place, [e.place for e in by]) for row, by in rules.policy.table.unreachable()]
    assert found == [("line 7", ["line 5"]), ("line 9", ["line 2"])]


@pytest.mark.parametrize(
    ("dates", "verdict"),
    [
        ({}, None),
        ({"asked": "11 10:00"}, "overdue"),
        ({"asked": "11 11:30"}, "due_soon"),
        ({"asked": "11 10:00", "replied": "11 11:00"}, "met"),
        ({"asked": "11 10:00", "replied": "11 11:01"}, "missed"),
        ({"asked": "11 10:00", "replied": "11 10:00"}, "met"),
        ({"asked": "11 10:00", "replied": "11 09:59"}, "overdue"),  # an earlier cycle's reply
        ({"asked": "11 10:00", "replied": "13 10:00"}, "overdue"),  # it has not come yet
    ],
)
def test_a_timer_runs_from_its_start_until_its_stop(dates, verdict):
    timers = {"next_reply": {"start": "asked", "stop": "replied", "default_target": "1h"}}
    given = ticket(**{name: at(text) for name, text in dates.items()})
    _, *further = judge(timers=timers).one(given, at("11 12:00")).timings
    assert [each.verdict for each in further] == [verdict] * bool(verdict)


def test_a_timer_inherits_neither_pauses_nor_a_due_value():
    stays = (Pause(at("11 10:30"), None, "Waiting"),)
    own, reply = judge().one(ticket(stays=stays), at("11 13:00")).timings
    assert (own.verdict, reply.verdict) == ("paused", "overdue")
    own, reply = judge().one(ticket(due=at("20 10:00")), at("11 13:00")).timings
    assert (own.verdict, reply.verdict) == ("on_time", "overdue")


@pytest.mark.parametrize("seed", range(len(CLOCK_CHANGES)))
def test_timers_on_a_named_calendar_agree_with_a_count_minute_by_minute(seed):
    chance, (name, change) = Random(seed), CLOCK_CHANGES[seed]
    week, target = random_week(chance), chance.randint(1, 600)
    origin = datetime(change.year, change.month, change.day, tzinfo=UTC) - 4 * DAY
    days_off = {change + chance.randint(-3, 3) * DAY}
    hours = {WEEKDAYS[day]: list(map(written, shifts)) for day, shifts in week.items()}
    far = {"timezone": name, "hours": hours, "extra_holidays": days_off}
    timers = {"reply": {"start": "asked", "stop": "replied", "pause_on": "Held"}}
    table = f"category,target,reply,clock\nP2,{target}m,{target}m,far"
    rules = Judge(table, top={"calendars": {"far": far}}, timers=timers)
    days = list(shift_days(origin, ZoneInfo(name), week, days_off))

    def moment(minute):
        return origin + minute * MINUTE

    for _ in range(25):
        created, asked, now = sorted(chance.sample(range(MINUTES), 3))
        replied = chance.choice([None, chance.randint(created, now)])
        cuts = sorted(chance.sample(range(created, MINUTES + 9), 6))
        stays = [
            (a, b, chance.choice(["Waiting", "Held"]))
            for a, b in zip(cuts[::2], cuts[1::2], strict=True)
        ]
        given = ticket(
            created=moment(created), asked=moment(asked), replied=replied and moment(replied),
            stays=tuple(Pause(moment(a), moment(b), status) for a, b, status in stays),
        )  # fmt: skip
        stop = replied if replied and replied >= asked else None
        timings = rules.one(given, moment(now)).timings
        spans = (created, None, "Waiting"), (asked, stop, "Held")
        for timing, (start, stopped, pausing) in zip(timings, spans, strict=True):
            paused = {n for a, b, status in stays if status == pausing for n in range(a, b)}
            counted = [n for n in range(start, stopped or now) if days[n] and n not in paused]
            assert timing.used == len(counted) * MINUTE
            if len(counted) > target:
                assert timing.verdict == ("missed" if stopped else "overdue")
                assert timing.due_at == moment(counted[target - 1] + 1)
            elif len(counted) < target:
                assert (timing.verdict == "met") == bool(stopped)
                assert timing.verdict not in ("missed", "overdue")


@pytest.fixture
def timed(desk):
    desk.team.write("sla.csv", TABLE.strip().replace(" ", "").replace("tier", "priority"))
    desk.team.set("calendars", bangalore=BANGALORE)
    desk.team.set("calendar", hours="09:00-18:00")
    sla = {"file": "sla.csv", "match": ["priority", "region"]}
    desk.set(sla=sla, timers={"first_reply": {"stop": "promised"}})
    return desk


def test_the_digest_lists_a_ticket_once_and_names_each_late_timer(timed):
    timed.add("BTS-1", "10 10:00", "P2")
    timed.add("BTS-2", "11 16:00", "P2")
    timed.add("BTS-3", "11 16:00", "P2", promised=at("11 16:30"))
    timed.team.run("overdue")
    assert timed.team.listed() == ["BTS-1", "BTS-2"]
    both, one = re.findall(
        r"(?m)^.*BTS-\d.*$", "\n".join(timed.team.texts()).lower().replace("bts", "BTS")
    )
    assert ["resolution" in both, "first reply" in both] == [True, True]
    assert ["resolution" in one, "first reply" in one] == [False, True]


def test_why_names_the_rows_and_tells_the_sum_in_the_calendars_zone(timed):
    timed.add("BTS-1", "11 13:00", "P2", region="Bangalore")
    timed.team.run("overdue")
    text = Asking(timed.team).why("BTS-1")
    for said in ("line 5", "line 6", "bangalore", "17:30", "First reply"):
        assert said in text


def test_export_has_each_timer(timed):
    timed.add("BTS-1", "11 10:00", "P2", promised=at("11 13:00"))
    (row,) = timed.json("export", "--at", "2025-03-11 14:00")
    assert (row["due_on"], row["verdict"]) == ("2025-03-11", "due_soon")
    assert row["first_reply_due_at"] == "2025-03-11T12:00:00+09:00"
    assert row["first_reply_verdict"] == "missed"


def test_report_judges_each_ticket_by_the_rows_of_its_day(timed):
    timed.add("BTS-1", "11 09:00", "P2", resolved="11 16:00", promised=at("11 10:00"))
    timed.add("BTS-2", "12 09:00", "P2", resolved="12 16:00", priority="Gold")
    span = "--from", "2025-03-10", "--to", "2025-03-14"
    results = timed.json("report", *span, "--by", "Priority")["current"]
    for each in (results, results["timers"]["first_reply"]):
        met = {name: score["met"] for name, score in each["by_priority"].items()}
        assert (met, each["missed"]) == ({"No priority": 1, "Gold": 0}, 1)
    assert "Did you mean" in timed.team.cli("report", "overdue", *span, "--by", "prioirty").output


def test_check_names_a_row_that_can_never_apply(timed):
    timed.team.write("sla.csv", "category,priority,region,target,first_reply\n,,,1h,1h\nP1,,,2h,2h")
    timed.add("BTS-1", "11 10:00")
    assert re.search(r"line 3.*never", " ".join(timed.team.cli("check").output.split()))


@pytest.mark.parametrize(
    ("settings", "error", "said"),
    [
        ({"timers": {"first_reply": {"stop": "replid"}}}, Failure, r"timers\.first_reply\.stop"),
        (
            {"timers": {"frist_reply": {}}},
            Failure,
            r"timers\.frist_reply.*Did you mean.*first_reply",
        ),
        ({"timers": {"target": {}}}, SettingsError, r"timers\.target.*Rename"),
        ({"sla": {"file": "sla.csv", "match": "tier"}}, Failure, "tier"),
        ({"calendar": "bangalor"}, SettingsError, r"overdue\.calendar.*bangalore"),
        ({"report": "weekly", "past": None}, SettingsError, "Add past = "),
    ],
)
def test_a_mistake_is_named_with_its_place(timed, settings, error, said):
    timed.add("BTS-1", "11 10:00")
    timed.set(**settings)
    with pytest.raises(error, match=said):
        timed.read("12 10:00")
