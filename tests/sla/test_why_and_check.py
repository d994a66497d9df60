import pytest

from bot.checks.calendar import calendar_findings
from jobs.settings.context import JobContext
from tests.doubles.jira import sla
from tests.sla.conftest import WAITING, at
from tests.team import DAY, HOUR


def why(desk, key):
    return desk.team.cli("why", key).stdout


def test_why_shows_a_sum_that_can_be_checked_by_hand(desk):
    changes = ("4 10:00", WAITING), ("5 10:30", "Open")
    desk.add("A", "1 16:00", "P1", *changes, created_at=at("1 16:00") - DAY)
    desk.team.run("overdue", at("5 14:30"))
    assert why(desk, "A").splitlines()[3:10] == [
        "Created Fri 2025-02-28 16:00, category P1.",
        "Target: 4 h, from the SLA row for P1.",
        "Clock: 09:00-12:00, 13:00-18:00 on business days, in Asia/Seoul.",
        f"Paused from Tue 2025-03-04 10:00 to Wed 2025-03-05 10:30 ({WAITING}): 8 h 30 min not "
        "counted.",
        "Days skipped since creation: 1 weekend day and 2 holidays (2025-03-01 Independence "
        "Movement Day, 2025-03-03 Alternative holiday for Independence Movement Day).",
        "Time used: 14 h 30 min since creation, less 8 h 30 min paused, is 6 h of 4 h.",
        "Due Wed 2025-03-05 11:30. It is overdue, by 2 h.",
    ]


def test_why_explains_each_way_in_which_a_ticket_can_stand(desk):
    desk.set(due="promised", default_target="8h")
    desk.add("DAYS", "7 10:00", "Refund", ("7 15:00", WAITING), ("12 09:30", "Open"))
    desk.add("PAUSED", "11 17:00", "Other", ("12 09:30", WAITING))
    desk.add("LATE", "10 09:00", "Outage", ("11 12:00", WAITING))
    desk.add("OWN", "10 09:00", promised="2025-03-17")
    desk.add("SHORT", "10 09:00", status=WAITING)
    desk.team.run("overdue", at("12 10:00"))
    expected = {
        "DAYS": [
            "do not count: 2025-03-10, 2025-03-11.",
            "Due Thu 2025-03-13, by 18:00.",
        ],
        "PAUSED": ["8 h, from default_target", "paused, with 6 h 30 min left, and has no due time"],
        "LATE": ["Clock: 24x7", "overdue, by 3 h. It gets no later while it is paused."],
        "OWN": ["its own due date", "until it is due: 2 weekend days", "It is not overdue."],
        "SHORT": ["Not judged:", "its history does not say since when"],
    }
    for key, parts in expected.items():
        shown = why(desk, key)
        assert [part for part in parts if part not in shown] == [], shown


def test_why_shows_no_sum_that_it_has_not_made(jira_desk, jira):
    jira_desk.set(due="Time to resolution")
    waited = [(at("10 10:00"), WAITING), (at("12 09:00"), "In Progress")]
    jira.add(at("10 09:00"), category="Slow", changes=waited)
    jira.add(at("10 09:00"), category="P1", due=sla(elapsed=5 * HOUR, completed=True))
    jira_desk.team.run("overdue", at("12 10:00"))
    skipped = why(jira_desk, "BTS-1")
    assert "at the earliest" in skipped
    assert "Time used" not in skipped
    assert "completed late, so the ticket is not overdue" in why(jira_desk, "BTS-2")


def test_why_reads_the_source_before_any_run_and_at_another_time(desk):
    desk.set(default_target="8h")
    desk.add("A", "10 09:00", "")
    shown = desk.team.cli("why", "A", SLACK_BOT_TOKEN="").stdout
    assert "09:00, no category." in shown
    assert "read just now, as in a dry run, since it has no stored backlog" in shown
    assert not desk.team.state.exists()
    desk.team.run("overdue", at("12 10:00"))
    assert "It has 7 h left" in desk.team.cli("why", "A", "--at", "2025-03-10T10:00").stdout
    assert "It is overdue" in why(desk, "A")


def test_a_dry_run_on_a_day_off_offers_a_time_that_works(desk):
    desk.add("A", "7 09:00")
    skipped = desk.team.cli("run", "overdue", "--dry-run", "--at", "2025-03-22T10:00").stdout
    assert "Try: duebell run overdue --dry-run --at 2025-03-24T10:00" in skipped
    shown = desk.team.cli("run", "overdue", "--dry-run", "--at", "2025-03-24T10:30").stdout
    assert "A · 11 business days late" in shown
    assert "Calendar days" not in shown


def checked(desk):
    return " ".join(desk.team.cli("check", "overdue").stdout.split())


def test_check_names_what_would_make_the_clock_wrong(desk):
    desk.set(pause_on=["Waiting for customers", "On hold"], due="promised")
    desk.add("A", "10 09:00", "P1", ("10 10:00", WAITING), ("10 11:00", "on hold"), promised="?")
    desk.add("B", "10 09:00")
    shown = checked(desk)
    assert f'never uses the status "Waiting for customers". Did you mean "{WAITING}"?' in shown
    assert 'status "On hold"' not in shown
    assert "A: its promised is not a time" in shown
    assert '"promised" has a readable value on 0 tickets' in shown

    desk.set(due=None, query="SELECT *, promised AS due_date FROM desk", past="SELECT 1 AS key")
    shown = checked(desk)
    assert 'the column "due_date" is not used' in shown
    assert 'jobs.overdue.past: the query returns no column "summary"' in shown


def test_check_knows_jiras_statuses_and_fields(jira_desk, jira):
    jira_desk.set(pause_on=[WAITING, "Parked"], due="Category")
    jira.add(at("10 09:00"), category="P1")
    shown = checked(jira_desk)
    assert shown.count("never uses the status") == shown.count('status "Parked"') == 1
    assert "holds no date, time or SLA" in shown


def calendar_check(team, job="overdue", **calendar):
    team.set(calendar=calendar)
    settings = team.settings()
    return list(calendar_findings(JobContext(settings, None, settings.job(job), at("12 10:00"))))


@pytest.mark.parametrize("hours", ["09:00-05:00", "22:00-06:00", "09:00-24:00"])
def test_the_hours_are_shown(team, hours):
    assert f"hours: {hours}" in calendar_check(team, country="KR", hours=hours)[0].text


def test_a_calendar_that_leaves_out_common_days_off_is_warned_of(team):
    _, warning = calendar_check(team, country="AU")
    assert "2025-06-09 King's Birthday, 2025-10-06 Labor Day." in warning.text
    assert warning.lines == ("extra_holidays = [2025-06-09, 2025-10-06]",)
    assert "Set country under" in calendar_check(team)[0].text
    assert calendar_check(team, "cases") == []


@pytest.mark.parametrize(
    "calendar",
    [
        {"country": "GB", "subdivision": "SCT"},
        {"country": "GB"},
        {"country": "DE"},
        {"country": "KR"},
    ],
)
def test_a_whole_calendar_only_lists_its_next_holidays(team, calendar):
    (finding,) = calendar_check(team, **calendar)
    assert (finding.level, "coming holidays: 2025-0" in finding.text) == ("pass", True)
