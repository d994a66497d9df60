from datetime import UTC, date, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from jobs.calendar.clock import Stopwatch, WorkingTime
from jobs.calendar.days import Calendar
from jobs.calendar.settings import WEEKDAYS, CalendarSettings, parse_hours
from jobs.runtime.errors import SettingsError
from jobs.runtime.times import parse_duration, parse_period, show_span
from storage.tickets import Pause
from tests.sla.conftest import at
from tests.team import DAY, HOUR, MINUTE

CLOCK_CHANGES = [
    ("Europe/Berlin", date(2024, 3, 31)),
    ("Europe/Berlin", date(2024, 10, 27)),
    ("America/Santiago", date(2024, 4, 7)),
    ("America/Santiago", date(2024, 9, 8)),
    ("Australia/Lord_Howe", date(2024, 4, 7)),
    ("Australia/Lord_Howe", date(2024, 10, 6)),
    ("Pacific/Apia", date(2011, 12, 30)),  # a day that never was
    ("Asia/Kathmandu", date(2024, 12, 31)),
]
MINUTES = 8 * 1440


def random_week(chance):
    """Shifts by weekday, in minutes from midnight. The last of a day may pass midnight."""
    first = chance.choice([0, 135, 150, chance.randrange(1440)])
    week = {}
    for day in chance.sample(range(7), chance.randint(3, 7)):
        cuts = sorted(chance.sample(range(first, first + 1441), chance.choice([2, 4, 6])))
        cuts[0] = first
        cuts[-1] = chance.choice([cuts[-1], first + 1440])
        week[day] = [(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=True) if a < 1440]
    return week


def written(shift):
    return "-".join(f"{each // 60 % 24:02}:{each % 60:02}" for each in shift)


def shift_days(origin, zone, week, days_off):
    """The day whose shift each minute is in, or None. A repeated hour turns nothing back."""
    wall = datetime.min  # noqa: DTZ901
    for n in range(MINUTES):
        wall = max(wall, (origin + n * MINUTE).astimezone(zone).replace(tzinfo=None))
        minute, found = wall.hour * 60 + wall.minute, None
        for day, since_midnight in ((wall.date(), minute), (wall.date() - DAY, minute + 1440)):
            shifts = () if day in days_off else week.get(day.weekday(), ())
            if any(start <= since_midnight < end for start, end in shifts):
                found = day
        yield found


@pytest.mark.parametrize("seed", range(2 * len(CLOCK_CHANGES)))
def test_the_clock_agrees_with_a_count_minute_by_minute(seed):
    chance, (name, change) = Random(seed), CLOCK_CHANGES[seed % len(CLOCK_CHANGES)]
    zone, week = ZoneInfo(name), random_week(chance)
    origin = datetime(change.year, change.month, change.day, tzinfo=UTC) - 4 * DAY
    days_off = {change + chance.randint(-6, 6) * DAY for _ in range(2)}
    hours = {WEEKDAYS[day]: list(map(written, shifts)) for day, shifts in week.items()}
    settings = CalendarSettings(hours=hours, extra_holidays=days_off)
    clock = WorkingTime(settings.hours, Calendar(settings, zone))
    clock.includes(origin + chance.randint(-90, 90) * DAY)  # so that it grows either way
    days = list(shift_days(origin, zone, week, days_off))
    moment = lambda n: origin + n * MINUTE  # noqa: E731

    for _ in range(10):
        start = chance.randrange(MINUTES // 2)
        cuts = sorted(chance.sample(range(start, MINUTES), 2 * chance.randrange(4)))
        spans = list(zip(cuts[::2], cuts[1::2], strict=True))
        paused = {n for first, last in spans for n in range(first, last)}
        counted = [n for n in range(start, MINUTES) if days[n] and n not in paused]
        watch = Stopwatch(clock, moment(start), [Pause(*map(moment, span)) for span in spans])
        edges = [i for i, n in enumerate(counted[:-1]) if counted[i + 1] != n + 1]
        for index in [*edges, *chance.sample(range(len(counted)), min(len(counted), 5))]:
            assert watch.reaches((index + 1) * MINUTE) == moment(counted[index] + 1)
        now = chance.randrange(MINUTES)
        assert watch.used(moment(now)) == sum(n < now for n in counted) * MINUTE
        assert clock.includes(moment(now)) == bool(days[now])
        if worked := [n for n in range(now + 1) if days[n]]:
            assert clock.last_close(moment(now)) == moment(min(worked[-1] + 1, now))
        whole = set(days[start:]) - {None, *days[:start], days[0], *days[-1440:]}
        whole = {day for day in whole if clock.opening(day) >= origin}
        runs = list(watch.paused_days(moment(MINUTES)))
        assert {day for day in whole if any(a <= day <= b for a, b in runs)} == whole - {
            days[n] for n in counted
        }


def clock_of(hours, **calendar):
    settings = CalendarSettings(hours=hours, **{"country": "KR"} | calendar)
    return WorkingTime(settings.hours, Calendar(settings, ZoneInfo("Asia/Seoul")))


@pytest.mark.parametrize(
    ("hours", "start", "span", "due"),
    [
        ("09:00-18:00", "14 14:00", "4h", "14 18:00"),
        ("09:00-18:00", "14 14:00:00.001", "4h", "17 09:00:00.001"),
        ("09:00-18:00", "1 10:00", "30m", "4 09:30"),
        ("22:00-06:00", "15 04:00", "3h", "17 23:00"),
        ("08:00-08:00", "15 07:00", "2h", "17 09:00"),
        ("18:00-24:00", "14 23:00", "1h", "15 00:00"),
        ({"mon-fri": "09:00-18:00", "sat": "09:00-13:00"}, "14 17:00", "3h", "15 11:00"),
        ({"Sun-Thu": "09:00-18:00"}, "13 17:00", "3h", "16 11:00"),
        ({"mon": "09:00-18:00"}, "2 17:00", "1h", "10 10:00"),
    ],
)
def test_when_a_span_has_passed(hours, start, span, due):
    assert clock_of(hours).after(at(start), parse_duration(span)) == at(due)


def test_an_extra_workday_outside_the_week_has_its_most_usual_hours():
    week = {"mon": "07:00-08:00", "tue-fri": "10:00-18:00"}
    clock = clock_of(week, extra_workdays=[date(2025, 3, 15)])
    assert clock.after(at("14 18:00"), HOUR) == at("15 11:00")


def test_working_hours_for_every_day_keep_the_calendars_own_week():
    calendar = clock_of({"tue-sat": "09:00-18:00"}).calendar.with_hours(parse_hours("10:00-12:00"))
    saturday, monday = date(2025, 3, 15), date(2025, 3, 17)
    assert (calendar.is_business_day(saturday), calendar.is_business_day(monday)) == (True, False)


def test_a_week_may_work_the_sundays_that_a_country_calls_holidays():
    assert clock_of({"sun": "09:00-18:00"}, country="SE").includes(at("16 10:00"))


def test_holidays_that_fall_together_are_both_named_and_sunday_is_none():
    korea, sweden = (clock_of(None, country=each).calendar for each in ("KR", "SE"))
    assert korea.holiday_name(date(2025, 5, 5)) == "Buddha's Birthday; Children's Day"
    assert sweden.holiday_name(date(2025, 4, 20)) == "Easter Sunday"


def test_a_day_off_runs_from_midnight_to_midnight_and_is_no_whole_business_day():
    clock, saturday = clock_of("09:00-18:00"), date(2025, 3, 15)
    assert (clock.opening(saturday), clock.close(saturday)) == (at("15 00:00"), at("16 00:00"))
    assert clock.whole_days(at("14 09:01"), at("17 17:59")) is None
    assert clock.whole_days(at("14 09:00"), at("17 17:59")) == (saturday - DAY, saturday - DAY)


def test_counting_back_ends_at_a_close_however_far_it_goes():
    for days in range(1, 40):
        clock = clock_of({"mon-sun": "09:00-10:00"}, country=None)
        assert clock.after(at("12 10:00"), -days * HOUR) == at("12 10:00") - days * DAY


def test_no_time_passes_backwards():
    assert clock_of("09:00-18:00").between(at("12 11:00"), at("12 10:00")) == timedelta()
    assert clock_of(None).between(at("12 11:00"), at("12 10:00")) == timedelta()


@pytest.mark.parametrize(
    ("hours", "error"),
    [
        (["09:00-13:00", "12:00-18:00"], "09:00-13:00 overlaps 12:00-18:00"),
        (["05:00-08:00", "22:00-06:00"], "22:00-06:00 overlaps 05:00-08:00"),
        ({"sun": "22:00-10:00", "mon": "09:00-18:00"}, "on sun overlaps 09:00-18:00 on mon"),
        ({"mon-fri": "09:00-18:00", "fri": "09:00-12:00"}, "fri is given twice"),
        ({"weekdays": "09:00-18:00"}, '"weekdays" is no day'),
        ({"sat": []}, "sat: the list is empty"),
        ({}, "there is no working time"),
        ("", "write hours such as"),
        ("9-18", "write hours such as"),
    ],
)
def test_bad_hours_are_refused_with_the_cause(hours, error):
    with pytest.raises(ValueError, match=error):
        parse_hours(hours)


def test_an_error_in_hours_names_its_place(team):
    team.set("calendar", hours=[])
    with pytest.raises(SettingsError, match=r"calendar\.hours: the list is empty"):
        team.settings()


def test_the_next_morning_follows_working_hours_then_the_calendar_then_nine(team):
    def morning():
        settings = team.settings()
        return settings.job("cases").timetable().next_business_morning(at("14 15:00"))

    assert morning() == at("17 09:00")
    team.set("calendar", hours="08:00-17:00")
    assert morning() == at("17 08:00")
    team.set("jobs.cases", working_hours={"tue-sat": ["14:00-18:00", "10:00-12:00"]})
    assert morning() == at("15 10:00")


def test_a_jobs_clocks_have_its_own_hours_and_its_calendars(team):
    def an_hour_later():
        settings = team.settings()
        clocks = settings.job("cases").working_time(), settings.job("cases").business_time()
        return [clock.after(at("1 10:00"), HOUR) for clock in clocks]

    assert an_hour_later() == [at("1 11:00"), at("4 01:00")]
    team.set("calendar", hours="08:00-17:00")
    team.set("jobs.cases", working_hours="14:00-18:00")
    assert an_hour_later() == [at("4 15:00"), at("4 09:00")]


def test_durations_are_read_as_people_spell_them():
    spellings = ["90m", "1.5 h", "1h 30m", "1h30m", "1 Hour 30 minutes", "90 min", " 5400  s"]
    assert set(map(parse_duration, spellings)) == {90 * MINUTE}
    assert date(2025, 3, 31) - parse_period("1 month") == date(2025, 2, 28)
    for text in ("4", "-1h", "", "h", "1h 1h", "4 horses", "1,5h"):
        with pytest.raises(ValueError, match="write a duration"):
            parse_duration(text)


def test_spans_are_shown_in_hours_and_minutes():
    spans = [3 * HOUR, 40.9 * MINUTE, 90 * MINUTE, 2 * DAY, MINUTE / 2, -HOUR]
    shown = ["3 h", "40 min", "1 h 30 min", "48 h", "under 1 min", "0 min"]
    assert list(map(show_span, spans)) == shown
