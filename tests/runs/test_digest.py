from collections import Counter
from datetime import date, datetime

import pytest

from tests.doubles.slack import pinged, text_of
from tests.team import ANN, BOB, DAY, HOUR, LEAD, NOW, keys_in


def test_the_summary_opens_and_each_assignee_is_pinged_once(team, slack):
    team.set("jobs.overdue", created_within="7mo")
    ann, bob = team.tickets(12), team.tickets(1, "Bob")
    team.tickets(1, at=NOW - 5 * DAY, category="Billing")
    team.tickets(2, at=NOW - 6 * DAY, category="Billing")
    team.tickets(1, at=NOW - 213 * DAY)

    assert team.run("overdue").outcome == "ok"

    summary, for_ann, rest, for_bob = slack.messages()
    assert text_of(summary).partition("\nMy tickets")[0] == (
        "*overdue* · Wed 2025-03-12\n*13 overdue* of 16 open tickets created since 2024-08-12. "
        "Calendar days would have counted 15."
    )
    assert [pinged(each) for each in slack.messages()] == [set(), {ANN}, set(), {BOB}]
    assert (keys_in(for_ann), keys_in(rest), keys_in(for_bob)) == (ann[:10], ann[10:], bob)
    assert [each.get("thread_ts") for each in (for_ann, rest)] == [None, for_ann["ts"]]
    assert text_of(for_bob).split("\n") == [
        f"<@{BOB}>: *1 overdue ticket*",
        "<https://jira.test/BTS-13|BTS-13> · *5 business days late* · Card refund · Harbour · Open",
    ]


def test_single_thread_puts_everything_under_the_summary(team, slack):
    team.set("jobs.overdue", layout="single_thread")
    keys = team.tickets(12) + team.tickets(1, "Bob")
    team.run("overdue")
    summary, *replies = slack.messages()
    assert {reply["thread_ts"] for reply in replies} == {summary["ts"]}
    assert team.listed() == keys


@pytest.mark.parametrize("layout", ["per_assignee", "single_thread"])
def test_ten_thousand_tickets_break_no_limit_and_each_overdue_one_is_listed_once(
    team, slack, layout
):
    team.set("jobs.overdue", layout=layout)
    late = team.tickets(597, summary="<&>" * 200, store="&" * 200, status="é" * 300)
    for number in range(31):
        late += team.tickets(13, f"Analyst {number}")
    team.tickets(9000, "Bob", NOW)

    run = team.run("overdue")

    assert (run.outcome, run.counts["open"], run.counts["overdue"]) == ("ok", 10_000, 1000)
    assert Counter(team.listed()) == Counter(late)
    assert sum(ANN in pinged(message) for message in slack.messages()) == 1


def test_no_ticket_is_lost_when_every_message_must_go_as_plain_text(team, slack):
    slack.refuse = lambda payload: "blocks" in payload
    keys = team.tickets(120, summary="x" * 110)
    run = team.run("overdue")
    assert (run.outcome, team.listed()) == ("ok", keys)
    assert run.counts["plain_text"] == len(slack.messages())


def test_with_none_overdue_the_summary_is_all(team):
    team.tickets(2, at=NOW)
    team.run("overdue")
    assert team.texts() == [
        "*overdue* · Wed 2025-03-12\n"
        "*0 overdue* of 2 open tickets. Calendar days would have counted 0."
    ]


@pytest.mark.parametrize("day_off", [NOW + 3 * DAY, NOW - 9 * DAY], ids=["saturday", "holiday"])
def test_a_day_off_is_skipped_in_silence(team, slack, day_off):
    team.tickets(1, at=NOW - 30 * DAY)
    assert team.run("overdue", day_off).outcome == "skipped"
    assert slack.calls == []


def test_a_job_may_have_its_own_calendar(team):
    team.set("jobs.overdue", calendar={"country": "us", "extra_holidays": [date(2025, 3, 12)]})
    assert team.run("overdue", NOW - 9 * DAY).outcome == "ok"
    assert team.run("overdue").outcome == "skipped"


def test_there_is_one_digest_for_each_local_date(team):
    keys = team.tickets(1)
    team.run("overdue", NOW - 10 * HOUR)  # midnight in Seoul, and the day before in UTC
    keys += team.tickets(1, "Bob")
    team.run("overdue", NOW + 13 * HOUR)
    assert team.listed() == keys[:1]
    team.run("overdue", NOW + 14 * HOUR)
    assert team.listed() == keys[:1] + keys


def test_no_ticket_vanishes(team):
    team.tickets(1, None, store="2.0")
    team.tickets(1, store=77.0)
    team.tickets(3, category="Mystery")
    team.tickets(1, at="last week")

    team.run("overdue")

    summary, unknown_store, unassigned = team.texts()
    assert "3 tickets with no lead time" in summary
    assert "1 unreadable ticket" in summary
    assert unassigned.startswith("Unassigned: *1 overdue ticket*")
    assert " · Harbour · " in unassigned
    assert " · 77 · " in unknown_store
    assert "no row for store 77" in str(team.status("overdue")["warnings"])
    assert team.status("overdue")["backlog"]["no_lead_time"] == 3


def test_default_lead_days_cover_what_the_sla_does_not(team):
    team.set("jobs.overdue", default_lead_days=0)
    keys = team.tickets(1, at=NOW - DAY, category=None)
    team.tickets(1, at=NOW - DAY, category=" REFUND ")
    team.run("overdue")
    assert team.listed() == keys


def test_the_summary_counts_what_is_new_and_what_left_but_not_aged_out(team, slack):
    team.set("jobs.overdue", created_within="20d")
    team.tickets(1, at=NOW - 20 * DAY)
    (stays,), (cleared,) = team.tickets(1), team.tickets(1)
    (new,) = team.tickets(1, at=NOW - 2 * DAY)
    team.run("overdue")
    assert "Since the last digest" not in team.texts()[0]

    team.script(f"DELETE FROM tickets WHERE key = '{cleared}'")
    team.run("overdue", NOW + DAY)

    summary, tickets = team.texts()[-2:]
    assert "1 newly overdue, 1 closed or moved out of the search." in summary
    assert keys_in(slack.messages()[-1]) == [new, stays]
    assert ["(new)" in line for line in tickets.split("\n")[1:]] == [True, False]


def test_very_late_tickets_are_counted_for_a_lead_in_the_summarys_thread(team, slack):
    team.set("jobs.overdue", escalate={"days_late": 5, "to": LEAD})
    team.tickets(3)  # exactly five days late
    team.tickets(2, "Bob", NOW - 20 * DAY)
    team.run("overdue")
    team.wipe_state()
    team.run("overdue")

    (escalation,) = [each for each in slack.messages() if LEAD in pinged(each)]
    assert escalation["thread_ts"] == slack.messages()[0]["ts"]
    assert text_of(escalation).split("\n")[1:] == ["Bob: 2"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("DELETE FROM sla", "the SLA table is empty"),
        ("INSERT INTO sla VALUES ('refund ', 3)", 'two rows for "refund" disagree (2 and 3)'),
        ("UPDATE sla SET lead_days = 'soon'", "no row can be read"),
        ("DROP TABLE stores", "jobs.overdue.stores"),
    ],
)
def test_a_bad_table_fails_the_run_and_keeps_the_last_good_backlog(team, slack, damage, cause):
    team.tickets(1)
    team.run("overdue")
    posted = len(slack.messages())
    team.script(damage)

    run = team.run("overdue", NOW + DAY)

    assert (run.outcome, len(slack.messages())) == ("failed", posted)
    assert cause in run.detail
    assert team.status("overdue")["backlog"]["overdue"] == 1


def test_a_tickets_url_cannot_break_out_of_its_link(team):
    team.tickets(2)
    team.script("""
        UPDATE tickets SET url = 'https://a.test/?x=1&y=2|<!channel>' WHERE key = 'BTS-1';
        UPDATE tickets SET url = 'javascript:alert(1)' WHERE key = 'BTS-2'
    """)
    team.run("overdue")
    first, second = team.texts()[1].split("\n")[1:]
    assert first.startswith("<https://a.test/?x=1&amp;y=2%7C%3C!channel%3E|BTS-1>")
    assert second.startswith("BTS-2 · ")


@pytest.mark.parametrize(("zone", "late"), [("America/Los_Angeles", 4), ("Asia/Seoul", 5)])
def test_a_date_without_a_time_is_a_day_in_the_teams_zone(team, zone, late):
    team.set(timezone=zone)
    team.tickets(1, at="2025-03-03")
    team.run("overdue")
    assert f"*{late} business days late*" in team.texts()[1]


@pytest.mark.parametrize("period", ["36h", "1.5d", "2d"])
def test_created_within_counts_whole_days(team, period):
    team.set("jobs.overdue", created_within=period)
    team.run("overdue")
    assert "created since 2025-03-10" in team.texts()[0]


def test_an_unreadable_sla_row_does_not_give_way_to_the_default(team):
    team.set("jobs.overdue", default_lead_days=0)
    team.script("INSERT INTO sla VALUES ('Audit', '30 days'), ('Other', NULL)")
    team.tickets(1, category="Audit")
    keys = team.tickets(1, category="Other")
    team.run("overdue")
    assert (team.listed(), "1 ticket with no lead time" in team.texts()[0]) == (keys, True)


def test_a_ticket_that_becomes_unreadable_is_not_cleared(team):
    key, _ = team.tickets(2)
    team.run("overdue")
    team.script(f"UPDATE tickets SET created_at = 'n/a' WHERE key = '{key}'")
    team.run("overdue", NOW + DAY)
    assert "Since the last digest: 0 newly overdue. " in team.texts()[-2]


def test_a_backlog_that_is_suddenly_empty_is_believed_only_an_hour_later(team, slack):
    team.tickets(50, at=NOW)
    team.run("overdue")
    team.script("DELETE FROM tickets")

    runs = [team.run("overdue", NOW + DAY + wait) for wait in (0 * HOUR, HOUR / 2)]

    assert [run.outcome for run in runs] == ["failed", "failed"]
    assert "shows 0 of the 50 tickets" in runs[0].detail
    assert (len(slack.messages()), team.status("overdue")["backlog"]["open"]) == (1, 50)
    assert team.run("overdue", NOW + DAY + HOUR).outcome == "ok"
    assert "*0 overdue* of 0" in team.texts()[-1]


def test_a_skipped_run_does_not_hide_the_failure_before_it(team):
    team.script("DELETE FROM sla")
    team.run("overdue", NOW + 2 * DAY)
    team.run("overdue", NOW + 3 * DAY)
    status = team.status("overdue")
    assert status["outcome"] == "skipped"
    assert "the SLA table is empty" in status["warnings"][0]


def test_the_next_run_is_on_a_business_day(team):
    team.set("jobs.overdue", schedule="0 10 * * 0,1")
    next_run = datetime.fromisoformat(team.status("overdue")["next_run"])
    assert f"{next_run:%a %H:%M}" == "Mon 01:00"
