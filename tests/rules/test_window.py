from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from jobs.calendar.clock import WorkingTime
from jobs.calendar.days import Calendar
from jobs.calendar.settings import CalendarSettings, parse_hours
from jobs.kinds.window import Window, first_ignore_before, gap, stalls_at, window_for
from storage.job_records import JobRecord
from tests.rules.test_case_rules import JOB
from tests.team import DAY, HOUR, MINUTE, NOW

LONG_AGO = NOW - 30 * DAY


def record(**known):
    return JobRecord("cases", **{"ignore_before": LONG_AGO, "swept_at": NOW - HOUR} | known)


def test_a_first_run_opens_at_lookback():
    start = NOW - 12 * HOUR
    assert window_for(JOB, JobRecord("cases"), NOW) == Window(
        start, start, start, start - 5 * MINUTE, True
    )


@pytest.mark.parametrize(
    ("known", "opens"),
    [
        ({"watermark": NOW - 5 * HOUR}, NOW - 17 * HOUR),
        ({"watermark": NOW - 9 * DAY}, NOW - 7 * DAY),
        ({"watermark": NOW - 5 * HOUR, "ignore_before": NOW - 6 * HOUR}, NOW - 6 * HOUR),
        ({"ignore_before": NOW - 2 * DAY}, NOW - 2 * DAY),
    ],
)
def test_it_opens_lookback_before_the_watermark_within_max_lookback_and_the_floor(known, opens):
    window = window_for(JOB, record(**known), NOW)
    assert (window.opens, window.reaches, window.since) == (opens, opens, opens - 5 * MINUTE)


@pytest.mark.parametrize(("ago", "is_sweep"), [(23 * HOUR, False), (23.5 * HOUR, True)])
def test_once_a_day_it_reaches_back_max_lookback(ago, is_sweep):
    window = window_for(JOB, record(watermark=NOW, swept_at=NOW - ago), NOW)
    reaches = NOW - (7 * DAY if is_sweep else 12 * HOUR)
    assert window == Window(LONG_AGO, NOW - 12 * HOUR, reaches, reaches - 5 * MINUTE, is_sweep)
    assert window_for(JOB, record(watermark=NOW), NOW, sweep=True).reaches == NOW - 7 * DAY


def test_a_gap_is_what_the_view_had_not_shown_and_max_lookback_no_longer_reaches():
    limit = NOW - 7 * DAY
    assert gap(JOB, record(), NOW) is None
    assert gap(JOB, record(read_at=limit + HOUR, watermark=limit), NOW) is None
    behind = limit - 4 * HOUR
    assert gap(JOB, record(read_at=limit + HOUR, watermark=behind), NOW) == (behind, limit)
    assert gap(JOB, record(read_at=limit, watermark=LONG_AGO), NOW) == (LONG_AGO, limit)
    assert gap(JOB, record(read_at=limit), NOW) == (limit - 12 * HOUR, limit)


def test_a_quiet_view_is_no_gap():
    assert gap(JOB, record(read_at=NOW - HOUR, watermark=LONG_AGO), NOW) is None


@pytest.mark.parametrize(
    ("hours", "watermark", "begins"),
    [
        ("09:00-18:00", None, NOW - 12 * HOUR),
        ("09:00-18:00", NOW + 2 * HOUR, NOW - 10 * HOUR),
        ("09:00-11:00", None, NOW - 26 * HOUR),
    ],
)
def test_a_first_lookback_that_ends_in_a_break_reaches_to_before_it(hours, watermark, begins):
    clock = WorkingTime(parse_hours(hours), Calendar(CalendarSettings(), UTC))
    assert first_ignore_before(JOB, JobRecord("cases", watermark=watermark), NOW, clock) == begins


@pytest.mark.parametrize(
    ("hours", "stalls_after"),
    [
        ([0], 12),
        ([0, -1, -4], 15),
        ([0, -96, -120], 12 + 96),  # a view with rows on a Saturday does not rest
        ([0, -24, -48, -120], 12 + 24),  # its quiet weekend was no quiet spell
        ([48, 47], 48 + 13),
        ([58, 57], 58 + 13 + 48),  # the weekend that follows does not count either
    ],
)
def test_a_view_has_stalled_a_lookback_after_its_longest_quiet_spell(hours, stalls_after):
    times = [NOW + each * HOUR for each in hours]
    calendar = Calendar(CalendarSettings())
    assert stalls_at(JOB, times, calendar) == NOW + stalls_after * HOUR


def test_a_views_days_off_are_those_of_the_teams_zone():
    friday_in_london = NOW + 63 * HOUR
    calendar = Calendar(CalendarSettings())
    seoul = Calendar(CalendarSettings(), ZoneInfo("Asia/Seoul"))
    assert stalls_at(JOB, [friday_in_london], calendar) == friday_in_london + 60 * HOUR
    assert stalls_at(JOB, [friday_in_london], seoul) == friday_in_london + 12 * HOUR
