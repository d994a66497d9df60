from datetime import date

import pytest

from tests.doubles.slack import buttons, pinged, text_of
from tests.team import (
    ACTIVITY_COLUMNS,
    ANN,
    BOB,
    DAY,
    HOUR,
    MINUTE,
    NOW,
    OPEN,
    OUTBOUND,
    PENDING,
    QUEUE,
)

WITHOUT_PREVIOUS_OWNER = f"SELECT {ACTIVITY_COLUMNS} FROM activity WHERE created_at >= :since"


def test_the_layout_has_mention_header_fields_and_description(team, slack):
    team.set("jobs.cases", case_url="https://crm.test/{case}")
    team.write("people.csv", f"name,slack_id,display_name\nAnn,{ANN},Ann from Retail\n")
    team.activity("1/44", owner=" ANN ", text="The reader is down")

    assert team.run().outcome == "ok"

    (message,) = slack.messages()
    assert text_of(message).split("\n")[:12] == [
        f"<@{ANN}>",
        "🔔 Open",
        "New Case",
        "*Case Number*",
        "<https://crm.test/1%2F44|1/44>",
        "*Assigned To*",
        "Ann from Retail",
        "*Case Status*",
        "Open",
        "*Date*",
        "<!date^1741737600^{date_short_pretty} {time}|2025-03-12 09:00 KST>",
        "The reader is down",
    ]
    assert f"<@{ANN}>" in message["text"]
    assert [button["text"]["text"] for button in buttons(message)] == ["I'm on it", "Done", "Why?"]


@pytest.mark.parametrize(
    ("table", "off"), [("jobs.cases", {"schedule": "off"}), ("slack", {"buttons": False})]
)
def test_there_is_no_button_where_nothing_listens(team, slack, table, off):
    team.set(table, **off)
    team.new_cases(1)
    team.run()
    assert buttons(slack.messages()[0]) == []


def test_a_case_gets_one_alert_a_run_which_counts_the_rest(team):
    team.activity("C-1", NOW - 3 * HOUR)
    team.activity("C-1", NOW - 2 * HOUR, type="Note", previous=QUEUE)
    team.activity("C-1", NOW - HOUR)

    run = team.run()

    assert team.alerts() == [("New Case Assigned", "C-1")]
    assert "Covers 2 more activities" in team.texts()[0]
    assert (run.counts["alerted"], run.counts["outranked"]) == (1, 2)


def test_a_settled_email_does_not_fire_when_its_case_turns_open(team):
    team.activity("C-1", NOW - 62 * MINUTE, type=OUTBOUND, status=PENDING)
    team.activity("C-1", NOW - 61 * MINUTE, status=PENDING)
    team.activity("C-2", status=PENDING)
    assert team.run().counts["auto_ack"] == 1

    team.script(f"UPDATE activity SET case_status = '{OPEN}'")
    team.run(at=NOW + HOUR)

    assert team.alerts() == [("Customer Replied", "C-2")]


def test_other_verdicts_are_judged_anew_and_the_people_file_is_read_anew(team):
    team.set("jobs.cases", team="Retail")
    team.activity("C-1", owner="Cy")
    assert team.run().counts["not_on_team"] == 1

    team.write("people.csv", "name,slack_id,team\nCy,UCY,retail\n")
    team.run(at=NOW + HOUR)

    assert team.alerted_cases() == ["C-1"]


def test_a_handover_is_announced_once_until_the_case_has_had_another_owner(team):
    for hour, owner in enumerate(["Ann", "Ann", QUEUE, "Ann"]):
        team.script(f"UPDATE activity SET owner = '{owner}'")
        team.activity("C-1", NOW + hour * HOUR - MINUTE, type="Note", owner=owner, previous=QUEUE)
        team.run(at=NOW + hour * HOUR)
        assert len(team.alerts()) == (2 if hour == 3 else 1)


def test_without_previous_owner_the_last_owner_seen_is_used(team, slack):
    team.set("jobs.cases", query=WITHOUT_PREVIOUS_OWNER)
    team.activity("C-1", owner=QUEUE)
    team.run()

    team.script("UPDATE activity SET owner = 'Bob'")
    team.run(at=NOW + HOUR)
    team.activity("C-1", NOW + HOUR, type="Note", owner="Bob")
    team.run(at=NOW + 2 * HOUR)

    assert team.alerts() == [("New Case Assigned", "C-1")]
    assert pinged(slack.messages()[0]) == {BOB}


def test_a_day_of_runs_on_a_lagging_view_alerts_each_case_once(team):
    created = [NOW + n * 25 * MINUTE for n in range(40)]
    expected, lag = [], 4.5 * HOUR
    for hour in range(24):
        now = NOW + hour * HOUR
        while created and created[0] + lag <= now:
            expected += team.new_cases(1, created.pop(0))
        assert team.run(at=now).outcome == "ok"

    assert team.alerted_cases() == sorted(expected)
    assert len(expected) == 40
    status = team.status()
    assert 4.5 * 3600 <= status["lag_median"] <= status["lag_max"] < 5.5 * 3600
    assert status["warnings"] == []


def test_nothing_before_the_first_runs_lookback_ever_alerts(team):
    team.activity("OLD", NOW - 12 * HOUR - MINUTE)
    team.activity("EDGE", NOW - 12 * HOUR)
    team.run()
    team.run(at=NOW + 2 * DAY)
    assert team.alerted_cases() == ["EDGE"]


def test_a_first_run_that_fails_still_sets_the_floor(team):
    team.activity("C-1")
    team.script("ALTER TABLE activity RENAME TO away")
    assert team.run().outcome == "failed"
    team.script("ALTER TABLE away RENAME TO activity")
    team.run(at=NOW + DAY)
    assert team.alerted_cases() == ["C-1"]


def test_a_row_from_the_future_waits_and_does_not_move_the_watermark(team):
    team.activity("C-1", NOW + 2 * HOUR)
    assert team.run().counts["future"] == 1
    assert (team.alerts(), team.status()["watermark"]) == ([], None)
    team.run(at=NOW + 2 * HOUR)
    assert team.alerted_cases() == ["C-1"]


def test_a_straggler_is_found_by_the_daily_sweep_and_marked_late(team):
    team.set("jobs.cases", lookback="2h")
    team.activity("SEEN", NOW - HOUR, owner="Someone else")
    team.run()
    team.activity("FRESH", NOW + 9 * HOUR)
    team.run(at=NOW + 10 * HOUR)

    team.activity("STRAGGLER", NOW + HOUR)
    team.script("UPDATE activity SET owner = 'Ann'")
    team.run(at=NOW + 11 * HOUR)
    assert team.alerted_cases() == ["FRESH"]
    team.run(at=NOW + DAY)

    assert team.alerted_cases() == ["FRESH", "STRAGGLER"]
    assert ["Arrived late" in text for text in team.texts()] == [False, True]


def test_downtime_loses_nothing_and_is_not_counted_as_lag(team):
    team.activity("C-1")
    team.run()
    team.activity("C-2", NOW + HOUR)
    team.run(at=NOW + 5 * DAY)
    assert team.alerted_cases() == ["C-1", "C-2"]
    assert team.status()["lag_max"] is None


def test_downtime_beyond_max_lookback_is_reported_as_a_gap(team):
    team.activity("C-1")
    team.run()
    team.activity("LOST", NOW + HOUR)
    team.activity("C-2", NOW + 9 * DAY)
    team.run(at=NOW + 9 * DAY)
    team.run(at=NOW + 9 * DAY + HOUR)

    assert team.alerted_cases() == ["C-1", "C-2"]
    (warning,) = team.status()["warnings"]
    assert "gap" in warning
    assert "2025-03-12 09:00 KST to 2025-03-14 10:00 KST" in warning


def test_it_warns_when_the_lag_nears_lookback_and_when_the_view_stalls(team):
    team.run()
    team.activity("C-1", NOW - 9 * HOUR)
    assert "lag has reached 10 h" in team.run(at=NOW + HOUR).warnings[0]
    assert "may have stalled" in team.run(at=NOW + 4 * HOUR).warnings[1]


@pytest.mark.parametrize(("cases", "in_channel"), [(3, 3), (4, 1)])
def test_more_than_thread_above_go_into_one_thread(team, slack, cases, in_channel):
    team.set("jobs.cases", thread_above=3)
    expected = team.new_cases(cases)
    team.run()

    top = [message for message in slack.messages() if "thread_ts" not in message]
    assert len(top) == in_channel
    assert team.alerted_cases() == expected
    assert [pinged(message) for message in slack.messages()][-cases:] == [{ANN}] * cases
    if in_channel == 1:
        assert "CASE-" not in str(top)
        assert pinged(top[0]) == set()


def test_outside_working_hours_it_skips_and_then_catches_up(team):
    team.set("jobs.cases", working_hours="09:00-18:00")
    team.set("calendar", extra_holidays=[date(2025, 3, 13)])
    team.activity("C-1", NOW + 8 * HOUR)

    assert team.run(at=NOW + 8 * HOUR).outcome == "skipped"
    assert team.run(at=NOW + DAY).outcome == "skipped"
    assert team.run(at=NOW + 2 * DAY).outcome == "ok"
    assert team.alerted_cases() == ["C-1"]


HOSTILE = [
    f"<!channel> <@{BOB}> @here @everyone",
    "<https://evil.test|click> & https://evil.test",
    "```" + "&" * 9000,
    "\x00\x1b[31m",
    " ",
]


@pytest.mark.parametrize("plain", [False, True])
def test_a_customers_text_stays_text(team, slack, plain):
    slack.refuse = lambda payload: plain and "blocks" in payload
    for number, text in enumerate(HOSTILE):
        team.activity(f"{number}{text}", text=text)

    assert team.run().outcome == "ok"

    assert [pinged(message) for message in slack.messages()] == [{ANN}] * len(HOSTILE)
    assert "<https://evil" not in str(slack.messages())
    assert not plain or "https://evil" not in str(slack.messages())


def test_one_unreadable_row_is_reported_while_the_rest_go_out(team):
    bad = team.activity("C-1", "Private words")
    team.activity("C-2")

    run = team.run()

    assert (run.outcome, run.counts["unreadable"], team.alerted_cases()) == ("ok", 1, ["C-2"])
    assert f"row 1: created_at of activity {bad}" in run.warnings[0]
    assert "Private" not in run.warnings[0]


def test_nothing_readable_fails_the_run(team):
    team.activity("C-1", "yesterday")
    assert "no row can be read" in team.run().detail


def test_a_missing_column_is_named_with_its_remedy(team):
    query = WITHOUT_PREVIOUS_OWNER.replace(" owner", " owner AS emp_name")
    team.set("jobs.cases", query=query)
    run = team.run()
    assert run.outcome == "failed"
    assert 'jobs.cases: the query returns no column "owner"' in run.detail
    assert "emp_name AS owner" in run.detail


def test_an_empty_team_fails_rather_than_alert_nobody(team):
    team.set("jobs.cases", team="wholesale")
    assert (
        'nobody in the people file is in "wholesale" (its teams: retail, trade)'
        in team.run().detail
    )


@pytest.mark.parametrize(
    "spelling",
    ["2025-03-12 09:00:00", "2025-03-12T00:00:00Z", "2025-03-11T16:00:00-0800", "2025/03/12 09:00"],
)
def test_times_are_read_in_the_sources_zone_unless_they_carry_one(team, spelling):
    team.set("sources.warehouse", timezone="Asia/Seoul")
    team.set("jobs.cases", lookback="1h")
    team.activity("C-1", spelling)
    team.run()
    assert "<!date^1741737600^{date_short_pretty} {time}|2025-03-12 09:00 KST>" in team.texts()[0]


def test_colons_and_quotes_in_a_query_are_not_parameters(team):
    query = (
        "SELECT *, ' :note' AS \"x :y\" FROM activity -- it's after :then\n"
        "WHERE created_at >= :since /* :other */;"
    )
    team.set("jobs.cases", query=query)
    team.activity("C-1")
    assert (team.run().outcome, team.alerted_cases()) == ("ok", ["C-1"])


def test_a_query_that_takes_too_long_is_stopped(team):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    team.set("jobs.cases", query=endless)
    team.set("sources.warehouse", timeout="0.1s")
    assert "raise sources.warehouse.timeout" in team.run().detail
