import shutil
from contextlib import contextmanager

import pytest

from tests.team import CASES, DAY, HOUR, LEAD, MINUTE, NOW, QUEUE

POST, HISTORY = "chat.postMessage", "conversations.history"


def save_state(team, copy="backup"):
    """Once restored, a backup sends nothing until it has looked. A plain file has no such mark."""
    saved = team.folder / "saved.db"
    team.cli("backup", saved) if copy == "backup" else shutil.copy(team.state, saved)
    return saved


def restore_state(team, saved):
    team.wipe_state()
    shutil.copy(saved, team.state)


def test_a_state_wiped_before_every_run_repeats_and_loses_nothing(team):
    team.set("jobs.cases", thread_above=2)
    expected = []
    for hour in range(8):
        now = NOW + hour * HOUR
        expected += team.new_cases(1 + hour % 4, now - 4.5 * HOUR)
        team.activity("BUSY", now - 5 * HOUR)
        team.activity("BUSY", now - 5 * HOUR + MINUTE)
        team.wipe_state()
        assert team.run(at=now).outcome == "ok"
    assert team.alerted_cases() == sorted(expected + ["BUSY"] * 8)


def test_after_a_wipe_the_floor_comes_from_the_newest_marker(team):
    team.activity("BEFORE", NOW - 13 * HOUR)
    team.activity("FIRST")
    team.run()
    team.activity("DURING-DOWNTIME", NOW + HOUR)
    team.wipe_state()
    team.run(at=NOW + 3 * DAY)
    assert team.alerted_cases() == ["DURING-DOWNTIME", "FIRST"]


def test_what_was_queued_in_a_wiped_state_is_not_left_behind_the_floor(team, slack):
    team.run()
    cases = team.new_cases(3, NOW + HOUR) + team.new_cases(1, NOW + 3 * DAY)
    slack.fail(POST, "is_archived", after=1)
    team.run(at=NOW + 3 * DAY)
    team.wipe_state()
    team.run(at=NOW + 3 * DAY)
    assert team.alerted_cases() == cases


def test_a_flood_cut_short_by_a_wipe_goes_on_in_its_thread(team, slack):
    team.set("jobs.cases", thread_above=2)
    cases = team.new_cases(8)
    slack.fail(POST, "is_archived", after=3)
    team.run()
    team.wipe_state()
    team.run()
    summary, *replies = slack.messages()
    assert (team.alerted_cases(), {each.get("thread_ts") for each in replies}) == (
        cases,
        {summary["ts"]},
    )


def test_an_alert_that_covers_more_than_a_marker_can_name_is_not_repeated(team):
    rows = [
        (f"X{n}", "BUSY", "Email - Inbound", NOW - n * MINUTE, "Open", "Ann", "", "")
        for n in range(500)
    ]
    team.insert("activity", rows)
    team.run()
    team.wipe_state()
    team.run()
    assert team.alerted_cases() == ["BUSY"]
    team.activity("BUSY", NOW + MINUTE)
    team.run(at=NOW + HOUR)
    assert team.alerted_cases() == ["BUSY", "BUSY"]


def test_a_handover_is_not_announced_again_after_a_wipe(team):
    for hour in range(3):
        team.activity("C-1", NOW + hour * HOUR, type="Note", previous=QUEUE)
        team.wipe_state()
        team.run(at=NOW + hour * HOUR)
    assert team.alerts() == [("New Case Assigned", "C-1")]


@pytest.mark.parametrize("layout", ["per_assignee", "single_thread"])
@pytest.mark.parametrize("posted", [1, 2, 3])
def test_a_digest_cut_short_by_a_wipe_lists_each_ticket_once_though_the_backlog_moved(
    team, slack, layout, posted
):
    team.set("jobs.overdue", layout=layout)
    keys = team.tickets(130) + team.tickets(2, "Bob")
    slack.fail(POST, "is_archived", after=posted)
    team.run("overdue")
    team.wipe_state()
    team.script(f"DELETE FROM tickets WHERE key = '{keys[0]}'")

    team.run("overdue")

    assert team.listed() == keys[posted == 1 :]
    assert sum("UANN" in text for text in team.texts()) == 1


def test_a_finished_digest_is_not_added_to_after_a_wipe(team):
    keys = team.tickets(12)
    team.run("overdue")
    team.wipe_state()
    team.tickets(1, "Bob")
    team.run("overdue", NOW + HOUR)
    assert team.listed() == keys


@pytest.mark.parametrize("copy", ["backup", "file"])
def test_a_restored_state_repeats_nothing(team, slack, copy):
    team.set("jobs.cases", escalate={"after": "1h", "to": LEAD})
    cases = team.new_cases(2)
    slack.fail(POST, "is_archived", after=1)
    team.run()
    saved = save_state(team, copy)
    cases += team.new_cases(1, NOW + HOUR)
    team.run(at=NOW + HOUR)
    posted = len(slack.messages())

    restore_state(team, saved)
    team.run(at=NOW + HOUR)

    assert (team.alerted_cases(), len(slack.messages()), posted) == (cases, 4, 4)


def test_a_restored_backup_sends_nothing_until_it_has_looked(team, slack):
    team.run()
    saved = save_state(team)
    cases = team.new_cases(1)
    team.run()
    restore_state(team, saved)
    slack.fail(HISTORY, "500", times=None)
    assert (team.run().outcome, team.alerted_cases()) == ("failed", cases)


def test_after_a_wipe_it_waits_for_a_post_that_the_dead_run_left_in_flight(team, slack):
    cases = team.new_cases(2)
    slack.late_seconds = 0.5
    slack.fail(POST, "lands_late", after=1)
    slack.fail(HISTORY, "missing_scope", after=1)
    team.run()
    team.wipe_state()
    team.set("slack", confirm_after="1.5s")
    team.run()
    assert (team.alerted_cases(), slack.faults_injected) == (cases, 2)
    assert [method for method, _ in slack.calls].count(POST) == 2


def leave_one_uncertain(team, slack):
    cases = team.new_cases(1)
    slack.fail(POST, "posted_reset")
    slack.fail(HISTORY, "missing_scope", after=1)
    assert team.run().outcome == "failed"
    return cases


def test_a_changed_bot_finds_what_the_old_one_claimed(team, slack):
    cases = leave_one_uncertain(team, slack)
    slack.swap_bot()
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)


def test_a_changed_bot_on_a_wiped_state_is_refused_with_the_remedy(team, slack):
    cases, old_bot = team.new_cases(1), slack.bot_id
    team.run()
    team.wipe_state()
    slack.swap_bot()

    assert f'former_bots = ["{old_bot}"]' in team.run().detail

    team.set("slack", former_bots=[old_bot])
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)


def test_a_changed_channel_is_looked_for_in_the_old_and_gets_the_rest(team, slack):
    cases = leave_one_uncertain(team, slack) + team.new_cases(1)
    slack.add_channel("C9", "moved", private=True)
    team.set("jobs.cases", channel="#moved")
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)
    assert len(slack.messages("C9")) == 1


def test_replies_to_a_thread_in_a_former_channel_go_to_the_new_one(team, slack):
    team.set("jobs.cases", thread_above=0)
    cases = team.new_cases(2)
    slack.fail(POST, "is_archived", after=2)
    team.run()
    slack.add_channel("C9", "moved")
    team.set("jobs.cases", channel="C9")
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)


def test_former_channels_are_looked_in_after_a_wipe(team, slack):
    cases = team.new_cases(1)
    team.run()
    team.wipe_state()
    slack.add_channel("C9", "moved")
    team.set("jobs.cases", channel="C9", former_channels=[CASES])
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)


@pytest.mark.parametrize("wiped", [False, True])
@pytest.mark.parametrize("job", ["cases", "overdue"])
def test_a_renamed_job_is_refused_until_it_names_its_id(team, slack, job, wiped):
    team.new_cases(1)
    team.tickets(1)
    team.run(job)
    posted = len(slack.messages())
    if wiped:
        team.wipe_state()
    team.set("jobs", renamed=team.data["jobs"][job], **{job: None})

    assert "If you renamed it, add id = " in team.run("renamed").detail

    team.set("jobs.renamed", id=job)
    assert (team.run("renamed").outcome, len(slack.messages())) == ("ok", posted)


def test_two_jobs_in_one_channel_keep_their_own_alerts(team):
    team.set("jobs.cases", team="retail")
    team.set("jobs", trade=team.data["jobs"]["cases"] | {"team": "trade"})
    team.activity("C-1")
    team.activity("C-2", owner="Cy")
    assert [team.run(job).outcome for job in ("cases", "trade")] == ["ok", "ok"]
    assert team.alerted_cases() == ["C-1", "C-2"]


def test_each_new_bot_on_a_wiped_disk_is_refused_until_it_is_listed(team, slack):
    team.set("slack", former_bots=["B0OLDEST"])
    cases, second = team.new_cases(3), slack.bot_id
    team.run()
    team.wipe_state()
    slack.swap_bot()
    assert f'"{second}"' in team.run().detail
    assert team.alerted_cases() == cases
    team.set("slack", other_bots=[second])
    assert team.run().counts["sent"] == 3


@contextmanager
def another_state_meanwhile(team, copy="backup"):
    saved = save_state(team, copy)
    team.wipe_state()
    yield
    restore_state(team, saved)


def another_state_posts_a_changed_digest(team, slack, change, posts):
    with another_state_meanwhile(team):
        team.script(change)
        slack.fail(POST, "is_archived", after=posts)
        team.run("overdue", NOW + HOUR)
        slack.heal()


@pytest.mark.parametrize("thread_above", [0, 25])
def test_a_queued_alert_that_another_state_has_since_covered_is_dropped(team, slack, thread_above):
    team.set("jobs.cases", thread_above=thread_above)
    team.activity("C-1")
    slack.fail(POST, "is_archived")
    team.run()
    with another_state_meanwhile(team):
        team.activity("C-1", NOW + 30 * MINUTE)
        team.run(at=NOW + HOUR)
        posted = len(slack.messages())
    assert team.run(at=NOW + 2 * HOUR).outcome == "ok"
    assert (team.alerted_cases(), len(slack.messages())) == (["C-1"], posted)


def test_an_uncertain_alert_that_another_state_has_since_covered_is_dropped(team, slack):
    team.activity("C-1")
    slack.fail(POST, "500")
    slack.fail(HISTORY, "missing_scope", after=1)
    team.run()
    with another_state_meanwhile(team):
        team.activity("C-1", NOW + 30 * MINUTE)
        team.run(at=NOW + HOUR)
    assert (team.run(at=NOW + 2 * HOUR).outcome, team.alerted_cases()) == ("ok", ["C-1"])


@pytest.mark.parametrize("fault", ["500", "posted_500"])
@pytest.mark.parametrize("moved", ["BTS-12", "BTS-14"])
@pytest.mark.parametrize("other_posts", [1, 9])
def test_an_uncertain_part_of_a_digest_that_another_state_went_on_with(
    team, slack, fault, moved, other_posts
):
    keys = team.tickets(12) + team.tickets(2, "Bob") + team.tickets(1, "Cy")
    slack.fail(POST, fault, after=2)
    slack.fail(POST, "is_archived", after=3)
    slack.fail(HISTORY, "missing_scope", after=1)
    assert team.run("overdue").outcome == "failed"
    change = f"UPDATE tickets SET assignee = 'Abe' WHERE key = '{moved}'"
    another_state_posts_a_changed_digest(team, slack, change, other_posts)
    assert team.run("overdue", NOW + 2 * HOUR).outcome == "ok"
    assert sorted(team.listed()) == sorted(keys)


@pytest.mark.parametrize(("fault", "posted"), [("is_archived", 2), ("500", 0)])
def test_finding_another_states_digest_of_yesterday_loses_none_of_todays(
    team, slack, fault, posted
):
    keys = team.tickets(2) + team.tickets(2, "Bob") + team.tickets(2, "Cy")
    team.run("overdue", NOW - DAY)
    with another_state_meanwhile(team, copy="file"):
        team.run("overdue")
    slack.fail(HISTORY, "missing_scope", times=None)
    slack.fail(POST, fault, after=posted)
    slack.fail(POST, "is_archived", after=posted)
    assert team.run("overdue", NOW + DAY).outcome == "failed"
    slack.heal()
    assert (team.run("overdue", NOW + DAY + HOUR).outcome, team.listed()) == ("ok", keys * 3)


@pytest.mark.parametrize("other_posts", [2, 9], ids=["half", "whole"])
def test_a_queued_digest_that_another_state_has_laid_out_anew(team, slack, other_posts):
    keys = team.tickets(14) + team.tickets(1, "Bob")
    slack.fail(POST, "is_archived")
    team.run("overdue")
    change = f"DELETE FROM tickets WHERE key IN ('{keys[0]}', '{keys[1]}')"
    another_state_posts_a_changed_digest(team, slack, change, other_posts)
    assert team.run("overdue", NOW + 2 * HOUR).outcome == "ok"
    assert team.listed() == keys[2:]


def test_a_backup_from_before_a_change_of_channel_repeats_nothing(team, slack):
    team.run()
    with another_state_meanwhile(team):
        cases = team.new_cases(2)
        team.run()
    slack.add_channel("C9", "moved")
    team.set("jobs.cases", channel="C9")
    slack.channels["C9"].bot_is_member = False
    assert "/invite" in team.run().detail
    slack.channels["C9"].bot_is_member = True
    assert (team.run().outcome, team.alerted_cases()) == ("ok", cases)


def test_a_finished_flood_is_not_reopened_after_a_wipe(team, slack):
    team.set("jobs.cases", escalate={"after": "2h", "to": LEAD}, thread_above=2)
    team.activity("OLD")
    team.run()
    team.new_cases(3, NOW + HOUR)
    team.run(at=NOW + 2 * HOUR)
    team.wipe_state()
    team.activity("FRESH", NOW + 2.5 * HOUR)
    team.run(at=NOW + 3 * HOUR)
    assert [each.get("thread_ts") for each in slack.messages() if "FRESH" in each["text"]] == [None]
