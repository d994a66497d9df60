"""An alert from its post to its end, whatever becomes of the disk between steps."""

from datetime import timedelta

import pytest

from tests.alerts.steps import (
    POST,
    REPLIES,
    UPDATE,
    ask,
    between_runs,
    calls,
    click,
    first,
    home,
    offers,
    pings,
    update,
)
from tests.doubles.slack import text_of
from tests.team import (
    ADMIN,
    ANN,
    BOB,
    CASES,
    CY,
    DAY,
    HOUR,
    LEAD,
    MINUTE,
    NOW,
    OUTBOUND,
    QUEUE,
    STRANGER,
)


@pytest.fixture(autouse=True)
def escalating(team):
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD})


@pytest.fixture
def alerted(team, host):
    team.activity("C-1", text="Please call")
    host.run()


@pytest.fixture
def alert(team, slack):
    team.activity("C-1")
    team.run()
    return first(slack)


def test_a_case_that_is_closed_resolves_its_alert_for_good(team, slack, host, alerted):
    update(team, "C-1", case_status="Closed")
    host.run(NOW + DAY)
    update(team, "C-1", case_status="Open", owner="Bob")
    host.run(NOW + 2 * DAY)

    shown = text_of(first(slack))
    assert shown == "✅ New Case: C-1\n*Resolved*: the case is Closed."
    assert (offers(first(slack)), pings(slack)) == ([], [ANN])
    assert "Resolved*: the case is Closed." in ask(team, "why C-1", LEAD)
    assert "C-1" not in home(team, ANN)


def test_an_answer_resolves_it(team, slack, host, alerted):
    team.activity("C-1", NOW + HOUR, type=OUTBOUND)
    host.run(NOW + 3 * HOUR)
    assert (first(slack)["text"], pings(slack)) == ("Resolved: New Case: C-1", [ANN])


def test_a_new_owner_is_pinged_once_and_named_in_the_escalation(team, slack, host, alerted):
    update(team, "C-1", owner="Bob")
    for hours in (1, 2, 2.5):
        host.run(NOW + hours * HOUR)
    assert pings(slack) == [ANN, BOB]
    host.run(NOW + 3 * HOUR)
    host.run(NOW + 9 * HOUR)

    alert, ping, escalation = slack.messages()
    assert pings(slack) == [ANN, BOB, LEAD]
    assert (ping["thread_ts"], escalation["thread_ts"]) == (alert["ts"], alert["ts"])
    assert "(owner: Bob)" in escalation["text"]
    assert text_of(alert).startswith("Now with *Bob*.\n🚨 Escalated.\nNew Case")
    assert "*Assigned To*\nBob" in text_of(alert)


def test_acknowledging_stops_the_escalation_and_releasing_starts_it_anew(slack, host, alerted):
    assert host.click(first(slack), "take", BOB, NOW + MINUTE) is None
    host.run(NOW + 3 * HOUR)
    assert f"<@{BOB}> is on it, since <!date^" in text_of(first(slack))
    assert (offers(first(slack)), pings(slack)) == (
        ["release", "take_over", "done", "snooze", "why"],
        [ANN],
    )

    host.click(first(slack), "take_over", CY, NOW + 3 * HOUR)
    assert "only they can release" in host.click(first(slack), "release", BOB, NOW + 3 * HOUR)
    host.click(first(slack), "release", CY, NOW + 4 * HOUR)
    host.run(NOW + 5.9 * HOUR)
    assert (offers(first(slack)), pings(slack)) == (["take", "done", "snooze", "why"], [ANN])
    host.run(NOW + 6 * HOUR)
    host.run(NOW + 12 * HOUR)
    assert pings(slack) == [ANN, LEAD]


def test_a_snooze_ends_with_one_ping_and_allows_one_more_escalation(team, slack, host, alerted):
    host.run(NOW + 2 * HOUR)
    host.click(first(slack), "snooze", ANN, NOW + 2 * HOUR, "4h")
    assert f"Snoozed until <!date^{int((NOW + 6 * HOUR).timestamp())}^" in text_of(first(slack))
    host.run(NOW + 5 * HOUR)
    assert pings(slack) == [ANN, LEAD]
    for hours in (6, 7):
        host.run(NOW + hours * HOUR)
    assert (pings(slack), "Snoozed" in text_of(first(slack))) == ([ANN, LEAD, ANN], False)
    for hours in (8, 11):
        host.run(NOW + hours * HOUR)
    assert pings(slack) == [ANN, LEAD, ANN, LEAD]


def test_escalations_and_snoozes_go_on_while_the_source_is_down(team, slack, host, alerted):
    team.activity("C-2", owner="Bob")
    host.run()
    host.click(slack.messages()[1], "snooze", BOB, NOW, "1h")
    team.script("DROP TABLE activity")
    host.run(NOW + 2 * HOUR, "failed")
    assert sorted(pings(slack)[2:]) == [BOB, LEAD]


def test_serve_escalates_and_wakes_between_runs_even_on_a_wiped_disk(team, slack, alert):
    click(team, alert, "snooze", ANN, NOW, "1h")
    assert between_runs(team, NOW + 59 * MINUTE) is None
    team.wipe_state()
    between_runs(team, NOW + HOUR)
    assert between_runs(team, NOW + 2 * HOUR) is None
    between_runs(team, NOW + 3 * HOUR)
    assert pings(slack) == [ANN, ANN, LEAD]


def test_nothing_falls_due_between_runs_while_paused_or_off_duty(team, slack, alert):
    team.set("jobs.cases", working_hours="09:00-18:00")
    click(team, alert, "snooze", ANN, NOW + 7.5 * HOUR, "1h")
    assert between_runs(team, NOW + 9 * HOUR) is None
    ask(team, "pause cases 2h", ADMIN, NOW + 22 * HOUR)
    assert between_runs(team, NOW + 23.5 * HOUR) is None
    between_runs(team, NOW + 24 * HOUR)
    assert pings(slack) == [ANN, ANN]


def test_a_snooze_until_the_next_business_day_skips_the_weekend(team, slack, alert):
    click(team, alert, "snooze", ANN, NOW + 2 * DAY, "next")
    assert "|2025-03-17 09:00 KST>" in text_of(first(slack))


def test_the_wait_counts_from_each_alerts_own_post(team, slack):
    team.set("jobs.cases", escalate={"after": "10s", "to": LEAD})
    team.set("slack", send_interval="0.3s")
    team.new_cases(3)
    team.run()
    team.set("slack", send_interval="0s")
    team.run(at=NOW + timedelta(seconds=10.29))
    assert pings(slack).count(LEAD) <= 1


def test_an_hourly_run_does_not_miss_the_hour_by_seconds(team, slack, alert):
    team.run(at=NOW + 2 * HOUR - 3 * MINUTE)
    assert pings(slack) == [ANN]
    team.run(at=NOW + 2 * HOUR - 2 * MINUTE)
    assert pings(slack) == [ANN, LEAD]


def test_after_an_outage_one_thread_pings_only_for_what_is_still_open(team, slack):
    team.set("jobs.cases", escalate=None, thread_above=5)
    team.run(at=NOW - HOUR)
    cases = []
    slack.fail(POST, "500", times=None)
    for hour in range(4):
        cases += team.new_cases(3, NOW + hour * HOUR)
        assert team.run(at=NOW + hour * HOUR).outcome == "failed"
    for case in cases[:10]:
        team.activity(case, NOW + 4 * HOUR, type=OUTBOUND)
    slack.heal()

    assert team.run(at=NOW + 5 * HOUR).outcome == "ok"

    heading, *replies = slack.messages()
    assert text_of(heading) == "*12 case alerts* in this thread\nAlready resolved: 10 · New Case: 2"
    assert [each["thread_ts"] for each in replies] == [heading["ts"]] * 12
    assert (pings(slack), calls(slack, UPDATE)) == ([ANN] * 2, 0)


def test_an_answer_does_not_keep_a_new_assignment_from_pinging_but_closing_does(team, slack):
    for case in ("ANSWERED", "CLOSED"):
        team.activity(case, NOW - 2 * HOUR, previous=QUEUE)
    team.activity("ANSWERED", type=OUTBOUND)
    update(team, "CLOSED", case_status="solved")
    team.run()
    team.run(at=NOW + 3 * HOUR)
    assert (team.alerts(), pings(slack)) == ([("New Case Assigned", "ANSWERED")], [ANN])


def test_a_status_that_the_job_calls_open_does_not_close_a_case(team, slack):
    team.set("jobs.cases", open_status=["Open", "Done"])
    team.activity("C-1", status="Done")
    team.run()
    assert offers(first(slack)) == ["take", "done", "snooze", "why"]


def test_an_alert_that_changes_hands_while_it_waits_pings_only_the_new_owner(team, slack):
    team.activity("C-1")
    slack.fail(POST, "is_archived")
    team.run()
    update(team, "C-1", owner="Bob")
    slack.fail(POST, "500")
    team.run(at=NOW + HOUR)
    team.run(at=NOW + 2 * HOUR)
    assert (pings(slack), "*Assigned To*\nBob" in text_of(first(slack))) == ([BOB], True)


def test_a_case_with_several_alerts_pings_its_new_owner_once(team, slack, host, alerted):
    team.set("jobs.cases", escalate=None)
    team.activity("C-1", NOW + HOUR)
    host.run(NOW + HOUR)
    update(team, "C-1", owner="Bob")
    host.run(NOW + 2 * HOUR)
    host.run(NOW + 3 * HOUR)
    assert pings(slack) == [ANN, ANN, BOB]
    assert ["Now with *Bob*" in text_of(each) for each in slack.messages()] == [True, True, False]


def test_a_handover_reopens_an_alert_unless_the_new_owner_has_it(team, slack):
    team.new_cases(2)
    team.run()
    for message, user in zip(slack.messages(), (ANN, BOB), strict=True):
        click(team, message, "take", user)
    team.script("UPDATE activity SET owner = 'Bob'")
    team.run(at=NOW + HOUR)
    assert ["is on it" in text_of(each) for each in slack.messages()[:2]] == [False, True]


def test_a_ping_that_was_owed_when_the_disk_was_wiped_still_goes_out(team, slack, alert):
    update(team, "C-1", owner="Bob")
    slack.fail(POST, "restricted_action")
    team.run(at=NOW + HOUR)
    assert "Now with *Bob*" in text_of(first(slack))
    team.wipe_state()
    team.run(at=NOW + HOUR)
    assert pings(slack) == [ANN, BOB]


def test_a_ping_whose_edit_was_lost_with_the_disk_is_not_repeated(team, slack, alert):
    update(team, "C-1", owner="Bob")
    slack.fail(UPDATE, "500", times=None)
    assert "1 message not edited yet" in team.run(at=NOW + HOUR).detail
    slack.heal()
    team.wipe_state()
    team.run(at=NOW + HOUR)
    assert (pings(slack), "Now with *Bob*" in text_of(first(slack))) == ([ANN, BOB], True)


@pytest.mark.parametrize("previous", ["Ann", None], ids=["by column", "by sighting"])
def test_a_reassignment_is_announced_only_where_no_thread_tells_of_it(team, slack, host, previous):
    columns = "*" if previous else "activity_id, case_number, activity_type, created_at, "
    columns += "" if previous else "case_status, owner"
    query = f"SELECT {columns} FROM activity WHERE created_at >= :since"
    team.set("jobs.cases", reassignments=True, escalate=None, query=query)
    team.activity("ALERTED")
    team.activity("QUIET", type="Note")
    host.run()
    for case in ("ALERTED", "QUIET"):
        team.activity(case, NOW + HOUR, type="Note", owner="Bob", previous=previous)
    host.run(NOW + HOUR)
    host.run(NOW + 2 * HOUR)
    assert pings(slack) == [ANN, BOB, BOB]
    assert [each["text"] for each in slack.messages()[1:]] == [
        f"<@{BOB}> Case Reassigned: QUIET",
        f"<@{BOB}> You now have ALERTED.",
    ]


def test_a_click_whose_edit_fails_is_shown_later(team, slack, alert):
    slack.fail(UPDATE, "500")
    assert "noted" in click(team, alert, "take", BOB)
    between_runs(team, NOW)
    assert "is on it" in text_of(first(slack))
    assert between_runs(team, NOW + 3 * HOUR) is None


def test_only_the_newest_of_several_changes_is_edited_in(team, slack, alert):
    slack.fail(UPDATE, "update_failed", times=2)
    click(team, alert, "take", BOB)
    click(team, alert, "take_over", CY)
    between_runs(team, NOW)
    assert (len(slack.edits), f"<@{CY}> is on it" in text_of(first(slack))) == (1, True)


def test_where_edits_are_refused_replies_record_the_state_and_ping_nobody(team, slack, alert):
    slack.edits_refused = "edit_window_closed"
    click(team, alert, "take", BOB)
    between_runs(team, NOW)
    team.wipe_state()
    team.run(at=NOW + 3 * HOUR)
    update(team, "C-1", case_status="Closed")
    for hours in (4, 5):
        team.wipe_state()
        assert team.run(at=NOW + hours * HOUR).outcome == "ok"

    _, taken, resolved = slack.messages()
    assert ("Bob is on it" in taken["text"], "Resolved" in resolved["text"]) == (True, True)
    assert pings(slack) == [ANN]
    assert click(team, alert, "take", CY) == "*Resolved*: the case is Closed."


def test_an_alert_that_went_as_plain_text_has_a_life_too(team, slack):
    team.activity("C-1")
    slack.fail(POST, "invalid_blocks")
    team.run()
    for hours, change in ((1, {"owner": "Bob"}), (2, {}), (3, {"case_status": "Closed"}), (9, {})):
        if change:
            update(team, "C-1", **change)
        team.wipe_state()
        assert team.run(at=NOW + hours * HOUR).outcome == "ok"
    assert first(slack)["text"].startswith(
        "Now with *Bob*.\n✅ *Resolved*: the case is Closed.\nNew"
    )
    assert pings(slack) == [ANN, BOB]


def test_a_deleted_alert_does_not_fail_the_run(team, slack, alert):
    slack.delete(CASES, alert["ts"])
    update(team, "C-1", case_status="Closed")
    assert [team.run(at=NOW + HOUR).outcome, between_runs(team, NOW + HOUR)] == ["ok", None]


def test_without_buttons_the_life_is_still_recorded(team, slack):
    team.set("slack", buttons=False)
    team.activity("C-1")
    for hours in (0, 2, 3):
        team.wipe_state()
        before = calls(slack, REPLIES)
        team.run(at=NOW + hours * HOUR)
    assert (offers(first(slack)), pings(slack), calls(slack, REPLIES)) == ([], [ANN, LEAD], before)


def test_the_owner_may_press_an_old_alerts_button_after_the_channel_has_changed(team, slack, alert):
    slack.add_channel("C9", "moved")
    team.set("jobs.cases", channel="C9")
    team.run()
    assert "members of the job's channel" in click(team, alert, "take", STRANGER)
    assert click(team, alert, "take", ANN) is None
    assert f"<@{ANN}> is on it" in text_of(first(slack))


def test_why_and_home_tell_what_the_message_tells(team, slack, alert):
    update(team, "C-1", owner="Bob")
    team.run(at=NOW + HOUR)
    assert ["C-1" in home(team, user) for user in (ANN, BOB)] == [False, True]
    click(team, first(slack), "snooze", BOB, NOW + HOUR, "1h")
    status = text_of(first(slack)).split("\n")[1].removeprefix("💤 ").removesuffix(".")
    assert status.startswith("Snoozed until")
    assert (status in home(team, BOB), status in ask(team, "why C-1", LEAD)) == (True, True)


def test_a_cover_sees_the_alerts_that_they_cover_and_a_lead_the_team(team, slack, alert):
    team.set("jobs.cases", leads=[STRANGER])
    team.activity("C-2", owner="Bob")
    team.run()
    click(team, slack.messages()[1], "take", BOB, NOW + 10 * MINUTE)
    ask(team, f"away friday <@{CY}>", ANN)

    assert "*New Case: C-1*\n" in home(team, CY)
    assert "Team" not in home(team, CY)
    assert "Waiting | In hand\nAnn | 1 | 0\nBob | 0 | 1\n" in home(team, STRANGER, page="team")
    assert "median 10 min" in home(team, STRANGER, page="team")


def test_an_alert_that_was_marked_as_sent_waits_for_nobody(team, slack):
    team.activity("C-1")
    slack.fail(POST, "is_archived")
    team.run()
    assert ("C-1" in home(team, ANN), team.status()["open_alerts"]) == (True, 1)
    team.cli("mark-sent", "cases", "--all", "--at", NOW.isoformat())
    assert ("C-1" in home(team, ANN), team.status()["open_alerts"]) == (False, 0)


def test_the_state_keeps_no_text_that_was_sent(team):
    team.activity("C-1", text="a customer's words")
    team.run()
    update(team, "C-1", case_status="Closed")
    team.run(at=NOW + HOUR)
    assert team.query_state("SELECT body FROM outbox UNION SELECT news FROM alerts") == [(None,)]
