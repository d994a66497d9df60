"""Hours as people write them, a country's days off, and which calendar a job has."""

from datetime import UTC, date, datetime

import pytest

from bot.checks.calendar import named_calendar_findings
from jobs.calendar.days import Calendar
from jobs.calendar.settings import CalendarSettings, parse_hours
from jobs.runtime.errors import SettingsError
from tests.team import DAY, HOUR, NOW

BANGALORE = {"timezone": "Asia/Kolkata", "country": "IN", "subdivision": "KA", "hours": "9am-6pm"}
KOREAN_HOLIDAY, INDIAN_HOLIDAY, PARTY = date(2025, 10, 9), date(2025, 10, 2), date(2025, 3, 14)
BREACHES = {"kind": "deadlines", "channel": "C1", "backlog": "overdue"}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("9am-5pm", "09:00-17:00"),
        ("9:30 AM - 5:15 PM", "09:30-17:15"),
        ("12am-12pm", "00:00-12:00"),
        ("10pm-6am", "22:00-06:00"),
        ("00:00-23:59", "00:00-24:00"),
        ("4pm-11:59pm", "16:00-24:00"),
        ("09:00-05:00", "09:00-05:00"),
        ("22:00-6:00", "22:00-06:00"),
        ("9:00-0:00", "09:00-24:00"),
        (["13:00-17:00", "07:00-09:00"], "07:00-09:00, 13:00-17:00"),
    ],
)
def test_hours_are_read_as_they_are_meant(written, meant):
    assert str(parse_hours(written)) == meant


@pytest.mark.parametrize(
    ("written", "day", "night"),
    [
        ("9:00-5:00", "09:00-17:00", "09:00-05:00"),
        ("08:00-8:00", "08:00-20:00", "08:00-08:00"),
        ({"sat": "12:30-4:00"}, "12:30-16:00", "12:30-04:00"),
        (["9:00-12:00", "1:00-5:00"], "13:00-17:00", "01:00-05:00"),
    ],
)
def test_hours_with_two_meanings_are_refused_and_both_offers_work(team, written, day, night):
    team.set("calendar", hours=written)
    with pytest.raises(SettingsError, match=f'calendar.hours: .*"{day}".*"{night}"'):
        team.settings()
    assert [str(parse_hours(each)) for each in (day, night)] == [day, night]


@pytest.mark.parametrize("written", ["9-5", "1:00-5:00pm", "13pm-5pm"])
def test_hours_that_would_have_to_be_guessed_are_refused(written):
    with pytest.raises(ValueError, match="write hours such as"):
        parse_hours(written)


@pytest.mark.parametrize(
    ("place", "day", "is_worked"),
    [
        ({"country": "GB"}, date(2026, 8, 31), False),
        ({"country": "UK"}, date(2026, 8, 31), False),
        ({"country": "GB", "subdivision": "SCT"}, date(2026, 8, 31), True),
        ({"country": "SE"}, date(2026, 6, 19), False),
        ({"country": "SE", "hours": {"mon-sun": "9am-5pm"}}, date(2026, 6, 19), False),
        ({"country": "SE"}, date(2026, 1, 6), False),
        ({"country": "SE"}, date(2026, 6, 18), True),
    ],
)
def test_a_country_has_the_days_off_that_its_people_have(place, day, is_worked):
    assert Calendar(CalendarSettings(**place)).is_business_day(day) == is_worked


def worked(team, job, *days):
    return list(map(team.settings().job(job).work_calendar.is_business_day, days))


def test_a_jobs_own_table_takes_the_rest_unless_it_names_a_country(team):
    team.set("calendar", extra_holidays=[PARTY])
    team.set("jobs.overdue", calendar={"hours": "9am-5pm"})
    assert worked(team, "overdue", KOREAN_HOLIDAY, PARTY) == [False, False]
    team.set("jobs.overdue", calendar={"country": "US"})
    assert worked(team, "overdue", KOREAN_HOLIDAY, PARTY) == [True, True]


def test_a_jobs_own_days_and_subdivision_win_over_those_that_it_takes(team):
    team.set("calendar", country="GB", extra_workdays=[PARTY])
    team.set("jobs.overdue", calendar={"subdivision": "SCT", "extra_holidays": [PARTY]})
    assert worked(team, "overdue", date(2025, 1, 2), PARTY) == [False, False]


def test_a_deadlines_job_takes_the_rest_and_the_zone_from_its_overdue_job(team):
    team.set("calendars", bangalore=BANGALORE)
    team.set("jobs.overdue", calendar="Bangalore")
    team.set("jobs", breaches=BREACHES | {"calendar": {"extra_holidays": [date(2025, 3, 13)]}})
    days = (INDIAN_HOLIDAY, date(2025, 3, 13), KOREAN_HOLIDAY)
    assert worked(team, "breaches", *days) == [False, False, True]
    assert team.settings().job("breaches").zone.key == "Asia/Kolkata"


def test_a_jobs_schedule_and_hours_follow_its_calendars_zone(team):
    team.set("calendars", bangalore=BANGALORE)
    team.set("jobs.overdue", calendar="bangalore", schedule="0 10 * * *")
    team.set("jobs.cases", calendar="bangalore", working_hours="9am-6pm")
    first = next(team.settings().job("overdue").timetable().runs_after(NOW))
    assert first == datetime(2025, 3, 12, 4, 30, tzinfo=UTC)
    team.new_cases(1)
    assert [team.run("cases", at).outcome for at in (NOW, NOW + 11 * HOUR)] == ["skipped", "ok"]


def test_a_time_on_the_command_line_is_in_the_jobs_zone(team):
    team.set("calendars", bangalore=BANGALORE)
    team.set("jobs.cases", calendar="bangalore")
    assert team.cli("run", "cases", "--at", "2025-03-12T10:00").exit_code == 0
    assert team.status()["last_run"].startswith("2025-03-12T04:30")


def test_any_job_can_count_on_a_named_calendar(team):
    team.set("calendars", bangalore=BANGALORE, local={"hours": "9am-10am"})
    job = team.settings().job("overdue")
    assert job.business_time("BANGALORE").after(NOW, HOUR) == NOW + 3.5 * HOUR
    assert job.business_time("local").after(NOW, HOUR) == NOW + DAY


@pytest.mark.parametrize(
    ("calendars", "own", "error"),
    [
        ({"bangalore": {}}, "bangalor", 'overdue.calendar: there is no calendar "bangalor". Did'),
        ({"24X7": {}}, None, "calendars.24X7: that is the name of a built-in clock"),
        ({"business": {}}, None, "calendars.business: that is the name of a built-in clock"),
        ({"a": {}, "A": {}}, None, "calendars.a: another calendar's name"),
        ({"a": {"timezone": "Mars"}}, None, 'calendars.a.timezone: "Mars" is no time zone'),
        ({"a": {"subdivision": "KA"}}, None, "calendars.a: a subdivision needs a country"),
        ({}, {"subdivision": "KA"}, 'jobs.overdue.calendar: KR has no subdivision "KA"'),
        ({}, {"hours": "late"}, "toml: jobs.overdue.calendar.hours: write hours [^;]*$"),
    ],
)
def test_a_wrong_calendar_is_an_error_that_names_the_place(team, calendars, own, error):
    team.set(calendars=calendars)
    if own:
        team.set("jobs.overdue", calendar=own)
    team.set("jobs", breaches=BREACHES)
    with pytest.raises(SettingsError, match=error):
        team.settings()


def test_check_covers_each_named_calendar(team):
    team.set("calendars", bangalore=BANGALORE, bare={})
    said = "\n".join(each.text for each in named_calendar_findings(team.settings(), NOW))
    assert "calendars.bangalore: 09:00-18:00, in Asia/Kolkata" in said
    assert "calendars.bangalore: coming holidays: 2025-03" in said
    assert "Set country under [calendars.bare]" in said
    assert "calendars.bare" in team.cli("check").stdout
