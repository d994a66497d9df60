from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo

import holidays
import numpy
import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.calendar.clock import WorkingTime
from jobs.calendar.days import Calendar, days_between
from jobs.calendar.schedule import times_after
from jobs.calendar.settings import CalendarSettings, parse_hours
from storage.tickets import UNASSIGNED, Ticket
from tests.sla.judging import Judge
from tests.team import DAY, HOUR, MINUTE, NOW

# Country, subdivision, zone, and the working week from Monday.
PLACES = [
    ("KR", None, "Asia/Seoul", "1111100"),
    ("US", "CA", "America/Los_Angeles", "1111100"),
    ("IT", None, "Europe/Rome", "1111100"),
    ("AU", "NSW", "Australia/Lord_Howe", "1111100"),
    ("CL", None, "America/Santiago", "1111100"),
    ("IL", None, "Asia/Jerusalem", "1111001"),
    ("SA", None, "Asia/Riyadh", "1111001"),
]
CLOCK_CHANGES = [
    datetime(2024, month, day, hour)  # noqa: DTZ001
    for month, day, hour in [(3, 10, 10), (3, 31, 1), (4, 7, 3), (9, 8, 4), (10, 27, 1), (11, 3, 9)]
]
moments = st.one_of(
    st.datetimes(datetime(2022, 1, 1), datetime(2025, 12, 31)),  # noqa: DTZ001
    st.builds(
        lambda at, n: at + n * 30 * MINUTE, st.sampled_from(CLOCK_CHANGES), st.integers(-60, 60)
    ),
).map(lambda moment: moment.replace(tzinfo=UTC))


def calendar(country=None, zone=UTC, **extras):
    return Calendar(CalendarSettings(country=country, **extras), zone)


@cache
def public_holidays(country, subdivision):
    return list(holidays.country_holidays(country, subdivision, years=range(2021, 2030)))


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(st.sampled_from(PLACES), moments, moments, st.integers(0, 12) | st.integers(0, 600))
def test_business_days_agree_with_numpy(place, one, other, lead):
    country, subdivision, zone, week = place
    created_at, now = sorted([one, other])
    place = {"country": country, "subdivision": subdivision}
    judge = Judge(zone=zone, calendar=place, default_lead_days=lead)

    judged = judge.one(Ticket("T", "", created_at, UNASSIGNED), now).timing

    created, today = (moment.astimezone(tz.gettz(zone)).date() for moment in (created_at, now))
    oracle = numpy.busdaycalendar(week, public_holidays(country, subdivision))
    elapsed = numpy.busday_count(created + DAY, today + DAY, busdaycal=oracle)
    due = (
        numpy.busday_offset(created, lead, "backward", busdaycal=oracle).item() if lead else created
    )
    assert (judged.days_late, judged.due_on) == (max(elapsed - lead, 0), due)
    assert (judged.verdict == "overdue") == (elapsed > lead)


def test_a_working_weekend_day_counts():
    assert calendar("cn").count(date(2025, 1, 24), date(2025, 1, 27)) == 2


def test_extra_days_beat_the_countrys_and_no_country_means_monday_to_friday():
    week = list(days_between(date(2025, 3, 2), date(2025, 3, 9)))
    korea = calendar("KR", extra_workdays=[week[0], week[5]], extra_holidays=[week[1]])
    assert [day.day for day in week if korea.is_business_day(day)] == [3, 5, 6, 7, 8]
    assert [day.day for day in week if calendar().is_business_day(day)] == [3, 4, 5, 6, 7]
    assert [korea.holiday_name(day) for day in week] == [None, "extra holiday", *[None] * 5]
    assert calendar().holiday_name(week[6]) is None


def test_holidays_are_named_in_english_whatever_the_locale(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "ko")
    assert calendar("KR").holiday_name(date(2025, 12, 25)) == "Christmas Day"


def test_arithmetic_at_the_turn_of_a_year():
    days, new_years_eve = calendar(), date(2024, 12, 31)
    assert [days.add(new_years_eve - DAY, n) for n in (1, 2)] == [new_years_eve, date(2025, 1, 1)]
    assert days.count(new_years_eve - DAY, date(2025, 1, 2)) == 3
    assert days.count(new_years_eve, new_years_eve - 9 * DAY) == 0


class TestWorkingTime:
    """NOW is a Wednesday at 10:00."""

    @staticmethod
    def clock(hours):
        return WorkingTime(hours and parse_hours(hours), calendar("KR", ZoneInfo("Asia/Seoul")))

    @pytest.mark.parametrize(
        ("hours", "later", "inside"),
        [
            (None, 3 * DAY, True),
            ("10:00-18:00", timedelta(), True),
            ("10:01-18:00", timedelta(), False),
            ("09:00-10:00", timedelta(), False),
            ("00:00-24:00", 13.9 * HOUR, True),
            ("00:00-24:00", 3 * DAY, False),
            ("06:00-09:00", -3 * HOUR, True),
            ("22:00-11:00", 3 * DAY, True),
            ("22:00-11:00", 5 * DAY, False),
        ],
    )
    def test_includes(self, hours, later, inside):
        assert self.clock(hours).includes(NOW + later) is inside

    @pytest.mark.parametrize(
        ("hours", "later", "worked"),
        [
            (None, 5 * DAY, 5 * DAY),
            ("09:00-18:00", HOUR, HOUR),
            ("09:00-18:00", 5 * DAY, 27 * HOUR),
            ("12:00-18:00", HOUR, timedelta()),
            ("22:00-11:00", 13 * HOUR, 2 * HOUR),
        ],
    )
    def test_between(self, hours, later, worked):
        assert self.clock(hours).between(NOW, NOW + later) == worked

    def test_a_day_off_opens_and_closes_at_midnight(self):
        clock, saturday = self.clock("09:00-18:00"), date(2025, 3, 15)
        midnight = NOW + 3 * DAY - 10 * HOUR
        assert (clock.opening(saturday), clock.close(saturday)) == (midnight, midnight + DAY)

    def test_a_span_that_leaves_out_part_of_each_day_holds_no_whole_one(self):
        assert self.clock("09:00-18:00").whole_days(NOW, NOW + DAY) is None

    def test_counting_back_by_whole_days_ends_at_a_close_however_far(self):
        clock = self.clock("10:00-11:00")
        ends = [clock.after(NOW, -days * HOUR) for days in range(1, 60)]
        assert {(each - NOW) % DAY for each in ends} == {HOUR}
        assert [clock.between(each, NOW) / HOUR for each in ends] == list(range(1, 60))

    def test_a_night_shift_is_found_from_a_zone_far_behind_this_machines(self):
        samoa = ZoneInfo("Pacific/Pago_Pago")
        clock = WorkingTime(parse_hours("20:00-19:00"), calendar(zone=samoa))
        assert clock.includes(datetime(2025, 3, 12, 18, tzinfo=samoa))

    def test_a_shift_is_as_long_as_it_really_is_when_clocks_change(self):
        saturday, rome = date(2024, 10, 26), ZoneInfo("Europe/Rome")
        clock = WorkingTime(
            parse_hours("22:00-06:00"),
            calendar(None, rome, extra_workdays=[saturday]),
        )
        start = datetime(2024, 10, 26, 12, tzinfo=ZoneInfo("Europe/Rome"))
        assert clock.between(start, start + DAY) == 9 * HOUR


def test_alerts_count_working_hours_and_targets_count_the_calendars(team):
    def hours_from_wednesday_to_monday():
        loaded = team.settings()
        clocks = loaded.job("cases").working_time(), loaded.job("cases").business_time()
        return [each.between(NOW, NOW + 5 * DAY - HOUR) / HOUR for each in clocks]

    assert hours_from_wednesday_to_monday() == [119, 71]
    team.set("calendar", hours="09:00-18:00")
    team.set("jobs.cases", working_hours="08:00-12:00")
    assert hours_from_wednesday_to_monday() == [11, 26]


@pytest.mark.parametrize(
    ("schedule", "after", "expected"),
    [
        ("0 10 * * 1-5", "2025-03-14T09:00Z", ["2025-03-17 10:00", "2025-03-18 10:00"]),
        ("0 10 13 * 7", "2025-03-12T09:00Z", ["2025-03-13 10:00", "2025-03-16 10:00"]),
        ("30 2 * * *", "2024-10-26T12:00Z", ["2024-10-27 02:30", "2024-10-28 02:30"]),
        ("30 2 * * *", "2024-10-27T01:10Z", ["2024-10-28 02:30", "2024-10-29 02:30"]),
        ("off", "2025-03-12T09:00Z", []),
    ],
)
def test_schedules_are_standard_cron_and_fire_once_in_a_repeated_hour(schedule, after, expected):
    rome = ZoneInfo("Europe/Rome")
    times = islice(times_after(schedule, datetime.fromisoformat(after), rome), 2)
    assert [f"{each.astimezone(rome):%Y-%m-%d %H:%M}" for each in times] == expected
