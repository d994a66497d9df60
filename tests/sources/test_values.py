from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from jobs.runtime.time_reader import TimeReader, check_format
from jobs.runtime.values import fold

SETTING = "sources.warehouse.time_format"


def in_seoul(*formats):
    return TimeReader(ZoneInfo("Asia/Seoul"), formats, SETTING)


@pytest.mark.parametrize(
    ("text", "in_utc"),
    [
        ("2026-09-01 10:00:00", "2026-09-01 01:00"),
        ("2026-09-01T10:00:00Z", "2026-09-01 10:00"),
        ("2026-09-01 10:00:00.000 -0700", "2026-09-01 17:00"),
        ("2026-09-01 10:00:00.000 Europe/Rome", "2026-09-01 08:00"),
        ("2026-09-01 10:00:00 UTC", "2026-09-01 10:00"),
        ("2026-09-01 10:00 KST", "2026-09-01 01:00"),
        ("2026-09-01 10:00 GMT+9", "2026-09-01 01:00"),
        ("2026/9/1 9:05", "2026-09-01 00:05"),
        ("2026. 9. 1. 9:05", "2026-09-01 00:05"),
        ("2026-09-01 3:15 PM", "2026-09-01 06:15"),
        ("07/Sep/26 3:15 PM", "2026-09-07 06:15"),
        ("07/Sep/26 12:15\u202fAM", "2026-09-06 15:15"),
        ("01/Jan/26 9:00 am", "2026-01-01 00:00"),
        ("Sep 7, 2026 3:15 PM", "2026-09-07 06:15"),
        ("Mon, 07 Sep 2026 15:15:00 GMT", "2026-09-07 15:15"),
        ("Mon Sep 07 2026 15:15:00 GMT-0700", "2026-09-07 22:15"),
        ("00h30 5 Dec 2026", "2026-12-04 15:30"),
        ("20260901T100000Z", "2026-09-01 10:00"),
    ],
)
def test_a_time_is_read_however_it_is_spelt(text, in_utc):
    assert in_seoul().time(text) == datetime.fromisoformat(in_utc).replace(tzinfo=UTC)
    assert in_seoul().day(text) is None


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ("03/04/2026 10:00", "is ambiguous"),
        ("25/03/2026", "is ambiguous"),
        ("3.4.26 10:00", "is ambiguous"),
        ("Tue 03/04/2026", "is ambiguous"),
        ("2026-09-01 10:00 CST", "is ambiguous"),
        ("7 Sep 3:15 PM", "lacks its year"),
        ("September 2026", "lacks its year, month or day"),
        ("Tue Sep 2026 10:00", "lacks its year, month or day"),
        ("2026/13/1 9:05", "is not a time"),
        ("32/Dec/26 12:30 PM", "is not a time"),
        ("00/déc./26", "is not a time"),
        ("Dec 45, 26", "is not a time"),
        (95, "is a number that gives no date"),
        ("2026-09", "is not a time"),
        ("10:00", "is not a time"),
        ("infinity", "is not a time"),
        ("10000-01-01 00:00:00", "is not a time"),
        ("Maybe private words", "is not a time"),
        (1788224400, "is a number"),
        (46266.5, "is a number"),
    ],
)
def test_a_time_that_would_be_a_guess_is_refused_and_names_the_setting(value, problem):
    with pytest.raises(ValueError, match=f"^{problem}.*{SETTING}") as raised:
        in_seoul().time(value)
    assert "private" not in str(raised.value)
    assert in_seoul().day(value) is None


@pytest.mark.parametrize("value", [date(2026, 9, 7), "2026-09-07", "2026/9/7", "7 September 2026"])
def test_a_date_alone_is_a_day(value):
    assert in_seoul().day(value) == date(2026, 9, 7)
    assert in_seoul().time(value) == datetime(2026, 9, 6, 15, tzinfo=UTC)


def test_formats_are_tried_in_order_before_the_usual_spellings():
    times = in_seoul("%d/%m/%Y %H:%M", "%d/%m/%Y", "%Y-%d-%m %H:%M")
    assert times.time("3/4/2026 9:00") == datetime(2026, 4, 3, tzinfo=UTC)
    assert times.time("2026-03-04 09:00") == datetime(2026, 4, 3, tzinfo=UTC)
    assert times.time("2026-04-03T00:00Z") == datetime(2026, 4, 3, tzinfo=UTC)
    assert (times.day("03/04/2026"), times.day("03/04/2026 00:00")) == (date(2026, 4, 3), None)
    with pytest.raises(ValueError, match=f"does not fit {SETTING}"):
        times.time("25/25/2026 09:00")


@pytest.mark.parametrize(
    ("given", "value", "advice"),
    [
        ("%m/%d/%Y", "25/04/2026", '"%d/%m/%Y", or the rows that do fit are likely read with day'),
        ("%d/%m/%Y %H:%M", "14/09/26 09:05", '"%d/%m/%y %H:%M"$'),
        ("%d/%m/%y", "14/09/2026", '"%d/%m/%Y"$'),
        ("%d/%m/%Y %H:%M", "14/09/2026 09:05:30", '"%d/%m/%Y %H:%M:%S", or to a list'),
        ("%d/%m/%Y %H:%M:%S", "14/09/2026 09:05", '"%d/%m/%Y %H:%M", or to a list'),
    ],
)
def test_a_format_that_nearly_fits_is_answered_with_the_one_that_does(given, value, advice):
    with pytest.raises(ValueError, match=f"Set {SETTING} to {advice}"):
        in_seoul(given).time(value)


@pytest.mark.parametrize("value", [1788224400, "1788224400", 1788224400000, Decimal("1788224400")])
def test_seconds_or_milliseconds_since_1970_are_read_when_asked_for(value):
    assert in_seoul("%s").time(value) == datetime(2026, 9, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "pattern",
    ["dd/MM/yyyy", "%d/%m", "%d/%M/%Y", "%d/%m/%Y %H:%m", "%F %Q", "%x %I:%M", "%x %H %p", "%c %Z"],
)
def test_a_format_that_would_misread_times_is_refused(pattern):
    with pytest.raises(ValueError, match="%"):
        check_format(pattern)


@pytest.mark.parametrize(
    "spelling",
    [
        "Ana O\u2019Kim-Lee",
        "ana o\u00b4kim\u2013lee",
        "Ana\u200b O'Kim\u2011Lee\u200e",
        "\ufeffAna\u00a0O\u02bcKim-L\u00adee",
    ],
)
def test_names_that_look_the_same_compare_equal(spelling):
    assert fold(spelling) == fold("Ana O'Kim-Lee") != fold("Ana OKim Lee")


@pytest.mark.parametrize("formats", [(), ("%s",), ("%d/%m/%Y",)])
@pytest.mark.parametrize(
    ("value", "in_seoul_at"),
    [
        (46301.5, "2026-10-06 12:00"),
        ("46301.25", "2026-10-06 06:00"),
        ("46301,3784722222", "2026-10-06 09:05"),
        (Decimal(46301), "2026-10-06 00:00"),
    ],
)
def test_the_advice_for_a_day_number_gives_its_true_time(formats, value, in_seoul_at):
    with pytest.raises(ValueError, match=f"^is a number. Set {SETTING}") as raised:
        in_seoul(*formats).time(value)
    advised = check_format(str(raised.value).split('"')[1])
    assert in_seoul(advised).time(value) == datetime.fromisoformat(f"{in_seoul_at}+09:00")


def test_numbers_of_both_kinds_may_share_a_source_and_no_other_number_is_a_time():
    times = in_seoul("spreadsheet", "%s")
    assert times.time(1788224400) == times.time(46266 + 10 / 24)
    assert (times.day(46301.0), times.day(20260309)) == (date(2026, 10, 6), date(2026, 3, 9))
    for number in (0, 7, 2460740.5, 1788224400000000, "nan", -1):
        with pytest.raises(ValueError, match="does not fit"):
            times.time(number)


@pytest.mark.parametrize(
    "value",
    [
        *(None, " ", 0, 0.0, "0000-00-00", b"0000-00-00 00:00:00", "00/00/0000", date(1970, 1, 1)),
        *("1970-01-01T00:00:00Z", "1970-01-01 09:00", "1969-12-31 19:00", "01/Jan/70 12:00 AM"),
        *("1900-01-01", "1899-12-30 00:00", "0001-01-01T00:00:00", datetime.fromtimestamp(0, UTC)),
    ],
)
def test_a_systems_zero_stands_for_no_time(value):
    assert in_seoul().is_cleared(value)


@pytest.mark.parametrize("value", ["2026-01-01", "2070-01-01", "1925-03-04", "soon", 46301])
def test_any_other_value_is_not_cleared_whether_or_not_it_can_be_read(value):
    assert not in_seoul().is_cleared(value)


@pytest.mark.parametrize(
    ("value", "after", "in_utc"),
    [
        ("01:10", "05:00", "05:10"),
        ("01:10", "05:50", "06:10"),
        ("01:10", "06:50", "05:10"),
        ("01:10-04:00", "05:50", "05:10"),
        ("00:10", "04:50", "04:10"),
    ],
)
def test_the_repeated_hour_is_its_second_only_where_that_restores_the_order(value, after, in_utc):
    after, in_utc = (datetime.fromisoformat(f"2025-11-02 {each}Z") for each in (after, in_utc))
    assert TimeReader(ZoneInfo("America/New_York")).time(f"2025-11-02 {value}", after) == in_utc


@pytest.mark.parametrize(
    ("text", "month"),
    [
        ("07/abr/26 3:15 PM", 4),
        ("07/févr./26 3:15 PM", 2),
        ("07/fevr/26 15:15", 2),
        ("07/mars/26 15:15", 3),
        ("07/Mär/26 3:15 PM", 3),
        ("07/Mrz/26 3:15 PM", 3),
        ("07/out/26 3:15 PM", 10),
        ("07/ago/26 3:15 p. m.", 8),
        ("07/sept./26 3:15 PM", 9),
        ("07 dic 2026, 15:15", 12),
        ("7 de enero de 2026 15:15", 1),
        ("7. Dezember 2026 um 15:15", 12),
        ("7 мая 2026 15:15", 5),
    ],
)
def test_a_months_name_is_read_in_other_languages(text, month):
    assert in_seoul().time(text) == datetime(2026, month, 7, 6, 15, tzinfo=UTC)


@pytest.mark.parametrize("name", ["listopada", "lip", "srp"])
def test_a_name_that_means_two_months_is_refused(name):
    with pytest.raises(ValueError, match="means two months"):
        in_seoul().time(f"7 {name} 2026 15:15")


def test_a_weekday_that_looks_like_a_month_is_never_taken_for_one():
    with pytest.raises(ValueError, match="is not a time"):
        in_seoul().time("mar, 7 abr 2026 15:15")


@pytest.mark.parametrize(
    "text", ["2026-03-09 15.30", "9.3.2026 15.30.00", "09/Mar/26 3.30 PM", "202603091530"]
)
def test_a_time_of_day_with_dots_or_no_separator_keeps_its_minutes(text):
    assert TimeReader(day_first=True).time(text) == datetime(2026, 3, 9, 15, 30, tzinfo=UTC)
