"""What status says: whether a job is working, how fresh its data is, and what needs a person."""

import re

from bot.listeners.status import status_message
from bot.runs.status import statuses_of
from storage import job_records
from storage.files import open_state
from tests.doubles.slack import text_of
from tests.team import DAY, HOUR, MINUTE, NOW


def said(team, job="cases", at=NOW + 5 * MINUTE):
    settings = team.settings()
    with open_state(team.state) as state:
        statuses = statuses_of(settings, state, [settings.job(job)], at)
    text = text_of(status_message(statuses, settings).payload())
    return re.sub(r"<!date[^|]*\|2025-03-(.*?) KST>", r"\1", text)


def test_a_working_job_is_told_in_sentences_without_counters(team):
    team.new_cases(2)
    team.run()
    assert said(team).splitlines() == [
        "🟢 *cases* is working. Last run: 12 10:00, outcome ok. Watermark: 12 09:00.",
        "*cases*: The next run is 12 11:00.",
        "The source was last read 5 min ago. Its newest row is 1 h 5 min old. "
        "2 alerts wait to be acknowledged.",
    ]


def test_a_backlog_names_what_could_not_be_judged(team):
    team.tickets(1)
    team.run("overdue")
    assert "Of 1 open ticket, 1 is overdue.\nNothing needs a person." in said(team, "overdue")
    team.tickets(2, category="Unheard of")
    team.run("overdue", NOW + MINUTE)
    assert "• 2 tickets could not be judged, and may be overdue" in said(team, "overdue")


def test_a_ticket_whose_due_time_cannot_be_read_needs_a_person(team):
    team.set("jobs.overdue", query="SELECT *, 'soon' AS due FROM tickets", due="due")
    team.tickets(1)
    team.run("overdue")
    assert "may be overdue: 1 whose due time is not known." in said(team, "overdue")


def test_a_job_that_nothing_has_run_since_is_not_called_working(team):
    team.new_cases(1)
    team.run()
    text = said(team, at=NOW + DAY)
    assert text.startswith("🟡 *cases* is behind its schedule.")
    assert "No run began 12 11:00" in text


def test_days_off_and_a_pause_miss_no_run(team):
    team.run("overdue", NOW + 2 * DAY)
    assert "is working" in said(team, "overdue", NOW + 4 * DAY)
    with open_state(team.state) as state:
        job_records.note(state.of("overdue"), paused_until=NOW + 7 * DAY)
    text = said(team, "overdue", NOW + 6 * DAY)
    assert text.startswith("🟡 *overdue* is paused.")
    assert "The pause ends 19 10:00." in text
    assert "No run began" not in text


def test_a_skipped_run_does_not_hide_a_failure(team):
    team.set("jobs.cases", working_hours="09:00-12:00")
    team.run()
    team.script("DROP TABLE activity")
    team.run(at=NOW + HOUR)
    failed = (
        "🔴 *cases* is failing. Last run: 12 11:00, outcome failed. Watermark: none yet.\n"
        "*cases*: It last worked 12 10:00."
    )
    assert said(team, at=NOW + HOUR).startswith(failed)
    team.run(at=NOW + 3 * HOUR)
    text = said(team, at=NOW + 3 * HOUR)
    assert text.startswith("🔴 *cases* is failing. Last run: 12 13:00, outcome skipped.")
    assert "Its last run was skipped: outside working" in text
    assert "no such table: activity" in text
