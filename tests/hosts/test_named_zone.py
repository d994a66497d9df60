"""A job whose calendar is in another zone than the top-level one."""

import pytest

from jobs.runtime.errors import SettingsError
from tests.team import HOUR, NOW


def test_a_digest_is_not_repeated_after_a_wipe_on_the_next_day_of_the_top_level_zone(team, slack):
    team.set(timezone="America/Los_Angeles")  # its midnight is six hours after NOW
    team.set("calendars.seoul", timezone="Asia/Seoul")
    team.set("jobs.overdue", calendar="seoul")
    keys = team.tickets(1)
    slack.clock = NOW.timestamp
    team.run("overdue")
    team.wipe_state()
    team.run("overdue", NOW + 9 * HOUR)
    assert team.listed() == keys


def test_a_country_that_is_another_name_in_the_holidays_package_is_unknown(team):
    team.set("calendars.monaco", country="MON")
    with pytest.raises(SettingsError, match=r'calendars.monaco: country "MON" is unknown'):
        team.settings()
