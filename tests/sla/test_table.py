"""The SLA table that is read from the top, and timers."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from jobs.calendar.settings import WEEKDAYS
from jobs.runtime.errors import Failure
from jobs.sla.table import SlaRow
from jobs.sla.targets import Target
from storage.tickets import Assignee, DateValue, History, JiraSla, Origin, Pause, Ticket, Timing
from tests.sla.conftest import at
from tests.sla.judging import Judge
from tests.sla.test_clock import CLOCK_CHANGES, MINUTES, random_week, shift_days, written
from tests.team import DAY, HOUR, MINUTE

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
    assert (
        " ".join(
            re.findall(
                r"\d", own.origin.target_row + reply.origin.target_row + own.origin.clock_row
            )
        )
        == rows
    )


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
    assert [far[0].clock, near[0].clock] == ["", "24x7"]
    assert [e.due_at for e in (far[0], *near)] == [at("12 18:00"), at("12 10:00"), at("12 22:00")]


def test_a_match_on_the_category_alone_is_read_from_the_top():
    rules = Judge("category,target\nP1,1h\n,2h", sla={"file": "sla.csv", "match": "category"})
    assert rules.one(ticket(), at("11 11:00")).timing.due_at == at("11 12:00")


def test_a_row_that_can_never_apply_is_found():
    rules = judge(TABLE + "P2,Gold,,,1h,1h,\nP2,VIP,,,,,24x7\nP1,,,2026-01-01,1h,,")
    found = [(row.place, [e.place for e in by]) for row, by in rules.policy.table.unreachable()]
    assert found == [("line 7", ["line 5"]), ("line 9", ["line 2"])]
    table = Judge("category,valid_from,target,clock\n,,,24x7\n,,1h,\nP1,,2h,").policy.table
    assert [[e.place for e in by] for _, by in table.unreachable()] == [["line 3"]]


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


def rows_of(table, **job):
    rules = Judge(table, top=TOP, **job)
    return rules.policy.table.rows, " ".join(rules.report.warnings)


def test_a_table_by_category_has_one_row_for_each():
    table = (
        "category,lead_days,target,clock\n7.0,2.0,4h,\nB,,1d,24/7\nb,,24h,24x7\nC,2500,,Bangalore"
    )
    assert rows_of(table) == (
        [
            SlaRow("line 2", ("7",), {"resolution": Target(2)}),
            SlaRow("line 3", ("b",), {"resolution": Target(span=DAY)}, "24x7"),
            SlaRow("line 5", ("c",), {"resolution": Target(2500)}, "bangalore"),
        ],
        "",
    )


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (",,1h,", "line 3: category is empty"),
        ("B,,,", 'line 3: lead_days of "B" is empty'),
        ("B,2501,,", 'line 3: lead_days of "B" is "2501", not a whole number from 0 to 2500'),
        ("B,1.5,,", 'line 3: lead_days of "B" is "1.5", not a whole number from 0 to 2500'),
        (f"B,{'9' * 5000},,", f'line 3: lead_days of "B" is "{"9" * 20}", not a whole number'),
        (f"{'B' * 41},,0m,", f'line 3: target of "{"B" * 40}" is "0m": a target must be longer'),
        (f"B,,soon,{'x' * 21}", f'line 3: clock of "B" is "{"x" * 20}", not business or bangalore'),
        ("B,,,x", 'line 3: clock of "B" is "x", not business or bangalore or 24x7)'),
    ],
    ids=range(8),
)
def test_a_row_that_cannot_be_read_is_named_with_its_first_fault(bad, problem):
    _, warning = rows_of(f"category,lead_days,target,clock\nA,1,,\n{bad}")
    assert (warning.startswith("sla.csv"), problem in warning) == (True, True)
    assert warning.count("line 3") == 1


def test_other_faults_of_a_table_are_named():
    assert 'line 3: target of "B" is empty' in rows_of("category,target\nA,1h\nB,")[1]
    assert '"clock"' in rows_of("category,target,clok\nA,1h,")[1]
    assert '"first_reply"' in rows_of("category,first_repy,target\nA,,1h", timers=FIRST_REPLY)[1]
    dated = f"category,target,valid_from\nA,1h,2025-03-12 00:00\n,1h,{'x' * 21}\n,soon,"
    rows, warning = rows_of(dated + "\nA,1h,2025-03-12 09:00")
    assert [each.valid_from for each in rows] == [date(2025, 3, 12), None, None, None]
    assert f'line 3: valid_from is "{"x" * 20}", not a date such as 2026-11-01' in warning
    assert 'line 4: target is "soon"' in warning
    with pytest.raises(Failure, match="line 2: target"):
        rows_of("category,target\nA,soon")


def test_two_rows_for_a_category_must_agree_unless_one_cannot_be_read():
    header = "category,target,clock\n"
    rows, _ = rows_of(header + "A,soon,\nA,2h,x\nA,1h,\nA,1h,business")
    assert [each.place for each in rows] == ["line 4"]
    for second, told in (("A,2h,", "1 h and 2 h"), ("A,1h,24x7", "1 h and 1 h 24x7")):
        with pytest.raises(Failure) as raised:
            rows_of(f"{header}A,1h,\n{second}")
        assert str(raised.value) == f'sla.csv: two rows for "a" disagree ({told}). Keep one'


def test_a_ticket_goes_by_the_rows_that_were_valid_on_its_day():
    rules = Judge("category,valid_from,target\nP2,2025-03-12,1h\nP2,2025-03-10,2h\nP2,,3h")
    found = [rules.one(ticket(created=f"{day} 10:00"), at("13 10:00")) for day in range(9, 14)]
    assert [each.timing.allowed // HOUR for each in found] == [3, 2, 2, 1, 1]


def resolved(when, *stays, timer=None, **dates):
    """The timings of a ticket that was created at 10:00 on the 11th and has two hours."""
    stays = tuple(Pause(at(start), end and at(end), "Waiting") for start, end in stays)
    given = replace(ticket(stays=stays), is_closed=bool(when), resolved_at=when and at(when))
    given.dates = {
        k: v if isinstance(v, DateValue) else DateValue(at=at(v)) for k, v in dates.items()
    }
    timers = {"reply": {"default_target": "1h", **timer}} if timer else {}
    rules = Judge("category,target\nP2,2h", top=TOP, timers=timers)
    return rules.one(given, at("13 12:00")).timings


@pytest.mark.parametrize(
    ("when", "stays", "verdict"),
    [
        ("11 12:00", [], "met"),
        ("12 12:01", [], "missed"),
        ("11 09:59:55", [], "met"),
        ("11 09:59:54", [], "not_judged"),
        ("12 10:00", [("11 11:00", None)], "met"),
        ("11 14:00:05", [("11 11:59:58", "11 14:00")], "met"),  # it was resolved while paused
        ("11 14:00:06", [("11 11:59:58", "11 14:00")], "missed"),
    ],
)
def test_closing_a_ticket_stops_its_timer(when, stays, verdict):
    (own,) = resolved(when, *stays)
    assert (own.verdict, own.stop, own.paused, own.days_late) == (verdict, at(when), False, 0)
    assert own.problem == ("it was resolved before it was created" * (verdict == "not_judged"))
    assert (own.origin.target_row, own.origin.clock_row, own.timer) == ("", "", "resolution")


def test_a_closed_ticket_missed_what_jira_or_its_due_day_says():
    def verdict(when, **due):
        return resolved(when, due=DateValue(**due))[0].verdict

    assert verdict("11 11:00", sla=JiraSla(completed=True)) == "met"
    assert verdict("11 11:00", sla=JiraSla(completed=True, breached=True)) == "missed"
    assert verdict("11 11:00", sla=JiraSla(breached=True)) == "missed"
    rules = Judge("category,target\nP2,1d", top=TOP)
    given = replace(ticket(), is_closed=True, resolved_at=at("12 18:01"))
    assert rules.one(given, at("13 12:00")).verdict == "missed"


def test_the_start_and_stop_of_a_timer_at_their_boundaries():
    def reply(when=None, **dates):
        _, *further = resolved(when, timer={"start": "asked", "stop": "replied"}, **dates)
        return further[0] if further else None

    def day(number):
        return DateValue(day=date(2025, 3, number))

    assert (reply(asked="13 12:01"), reply("12 10:00", asked="12 10:01")) == (None, None)
    assert reply(asked="13 12:00").start == at("13 12:00")
    assert reply(asked=day(12)).start == at("12 00:00")
    assert reply(asked="12 10:00", replied=day(12)).stop == at("12 10:00")
    assert reply(asked="12 10:00", replied=day(13)).stop == at("13 00:00")
    assert reply(asked="12 10:00", replied="13 12:15").stop == at("13 12:15")
    assert reply(asked="12 10:00", replied="13 12:16").stop is None
    assert reply("12 10:30", asked="12 10:00", replied="12 12:00").stop == at("12 10:30")
    unknown = reply(asked=DateValue(sla=JiraSla()))
    assert unknown == Timing(
        "not_judged", problem="its asked holds an SLA, and not a time", origin=Origin("reply")
    )


def test_pauses_are_cut_to_the_timer_and_joined_where_they_meet():
    stays = [
        ("11 08:00", "11 10:00"), ("11 10:30", "11 11:00"), ("11 11:00", "11 11:30"),
        ("12 09:00", "12 09:00"), ("12 10:00", "13 12:00"), ("13 12:01", None),
    ]  # fmt: skip
    joined = [("11 10:30", "11 11:30"), ("12 10:00", "13 12:00")]
    for given, kept in (
        (stays, joined),
        ([("11 09:00", "13 12:01")], [("11 10:00", None)]),
        ([("13 12:00", None)], [("13 12:00", None)]),
    ):
        found = resolved(None, *given)[0].pauses
        assert found == tuple(Pause(at(start), end and at(end), "Waiting") for start, end in kept)


def test_a_history_is_needless_only_for_a_ticket_that_is_on_time_without_it():
    policy = Judge("category,target\nP2,90h\nP1,1h", top=TOP).policy
    tickets = ticket(), ticket("P1"), replace(ticket(), status="WAITING")
    found = [
        policy.is_on_time_in_any_case(replace(e, history=None), at("11 10:30")) for e in tickets
    ]
    assert found == [True, False, False]


def test_a_condition_whose_values_no_ticket_has_is_found():
    def unmatched(table, *tickets, **job):
        rules = Judge(table, top=TOP, **job)
        return dict(rules.policy.table.unmatched(rules.backlog(tickets, at("12 10:00")).tickets))

    found = unmatched(TABLE, ticket("High", tier="vip"), ticket("", region="Pune"), sla=MATCHED)
    assert found == {"category": ["p1", "p2"], "region": ["bangalore"]}
    assert unmatched(TABLE, sla=MATCHED) == unmatched("category,target\nP1,1h", ticket()) == {}
    assert unmatched("category,valid_from,target\n,,1h", ticket()) == {}


def test_a_time_of_resolution_stops_nothing_on_a_ticket_that_counts_as_open():
    given = replace(ticket(), resolved_at=at("11 10:30"))
    own = Judge("category,target,clock\nP2,1h,24x7").one(given, at("11 12:00")).timing
    assert (own.verdict, own.stop, own.clock, own.origin.clock_row) == ("overdue", None, "24x7", "")
