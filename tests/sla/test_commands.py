import csv
import io

import pytest
from rich.console import Console

from bot.cli.terminal import Terminal
from jobs.kinds.overdue.report import read_report
from jobs.runtime.report import RunReport
from tests.doubles.jira import sla
from tests.sla.conftest import WAITING, at
from tests.team import HOUR

MARCH = ("--from", "2025-03-01", "--to", "2025-04-01")


def test_export_needs_no_token_and_changes_nothing(desk):
    desk.add("A", "11 16:00")
    desk.add("B", "11 16:00", "P1", ("11 17:00", WAITING), assignee=None)
    first, second = desk.json("export", "--at", "2025-03-12T11:01")
    assert first == {
        "key": "A",
        "summary": "Card refund",
        "assignee": "Ann",
        "category": "P1",
        "status": "Open",
        "created_at": "2025-03-11T16:00:00+09:00",
        "due_at": "2025-03-12T11:00:00+09:00",
        "verdict": "overdue",
        "paused": False,
        "url": "",
        "due_on": "2025-03-12",
    }
    assert (second["due_at"], second["paused"], second["assignee"]) == (None, True, "")
    assert desk.team.cli("export", "overdue", SLACK_BOT_TOKEN=None).exit_code == 0
    assert not desk.team.state.exists()


@pytest.mark.parametrize(
    "command", [("export", "overdue"), ("why", "A"), ("run", "overdue", "--dry-run")]
)
@pytest.mark.parametrize(
    ("hours", "doubt"),
    [(None, "calendar has no hours"), ("9:00-17:00", "")],
)
def test_whoever_tries_settings_out_hears_of_hours_that_look_wrong(desk, command, hours, doubt):
    desk.team.set("calendar", hours=hours)
    desk.add("A", "11 16:00")
    said = desk.team.cli(*command, "--at", "2025-03-12T11:01").stderr
    assert doubt in said if doubt else "hours" not in said


def test_export_names_a_category_that_falls_to_the_default(desk):
    desk.set(default_target="8h")
    desk.add("A", "11 16:00")
    desk.add("B", "11 16:00", "Meduim")
    assert "no row for category Meduim" in desk.team.cli("export", "overdue").stderr


def test_exported_cells_stay_text_and_open_in_excel(desk):
    formulas = ["=1+1", "+82 2", "-5", "@SUM(A1)", "\t=A1", "\uff1dA1"]
    for number, summary in enumerate([*formulas, '환불, "카드"\n요청']):
        desk.add(f"T-{number}", "11 16:00", "Other", summary=summary)
    result = desk.team.cli("export", "overdue")
    assert result.stdout_bytes.startswith(b"\xef\xbb\xbfkey,summary,")
    rows = list(csv.DictReader(io.StringIO(result.stdout_bytes.decode("utf-8-sig"), newline="")))
    expected = [*(f"'{each.strip()}" for each in formulas), '환불, "카드"\n요청']
    assert [row["summary"] for row in rows] == expected
    assert (rows[0]["due_at"], rows[0]["paused"]) == ("", "false")
    assert "Warning: jobs.overdue.sla: no lead time for 7 tickets" in result.stderr


def test_what_cannot_be_asked_says_what_to_do(desk):
    desk.set(past=None)
    for arguments, words in [
        (("export", "cases"), "Name one of: overdue"),
        (("report", "overdue", *MARCH), 'Add past = "SELECT'),
        (("report", "overdue", "--from", "2025-04-01", "--to", "2025-03-01"), "must be before"),
    ]:
        result = desk.team.cli(*arguments)
        assert (result.exit_code, words in result.stderr) == (2, True), result.output


def resolve_some(desk):
    desk.add("ON-THE-DOT", "4 09:00", resolved="4 14:00", region="Busan")
    desk.add("LATE", "4 09:00", resolved="4 16:00", assignee="Bob")
    waited = ("10 10:00", WAITING), ("12 09:00", "Open")
    desk.add("WAITED", "10 09:00", "p1", *waited, resolved="12 10:00")
    given_up = ("6 17:00", WAITING), ("13 10:00", "Closed")
    desk.add("GIVEN-UP", "4 09:00", "Refund", *given_up, resolved="13 10:00")
    desk.add("AFTER-CLOSE", "10 09:00", "Refund", resolved="12 18:01")
    desk.add("NO-SLA", "10 09:00", "Other", resolved="12 10:00")
    desk.add("OPEN", "4 09:00")


def test_report_judges_what_was_resolved_in_the_span(desk):
    resolve_some(desk)
    report = desk.json("report", *MARCH)
    current = report["current"]
    assert report["trial"] is None
    assert (current["met"], current["missed"], current["not_judged"]) == (3, 2, 1)
    assert (current["median_seconds"], current["p90_seconds"]) == (6 * 3600, 23.6 * 3600)
    counts = {
        by: {name: (each["met"], each["missed"]) for name, each in current[f"by_{by}"].items()}
        for by in ("category", "assignee", "week")
    }
    assert counts == {
        "category": {"P1": (2, 1), "Refund": (1, 1), "Other": (0, 0)},
        "assignee": {"Ann": (3, 1), "Bob": (0, 1)},
        "week": {"2025-03-03": (1, 1), "2025-03-10": (2, 1)},
    }
    span = desk.json("report", "--from", "2025-03-04T14:00", "--to", "2025-03-04T16:00")["current"]
    assert (span["met"], span["missed"], span["p90_seconds"]) == (1, 0, 4 * 3600)


def test_report_tries_another_table_beside_todays(desk):
    resolve_some(desk)
    trial = ("--sla", desk.team.write("trial.csv", "category,target\nP1,3h\nOther,30h\nRefund,3d"))
    report = desk.json("report", *MARCH, *trial)
    assert [(each["met"], each["missed"]) for each in report.values()] == [(3, 2), (4, 2)]
    table = desk.team.cli("report", "overdue", *MARCH, *trial).stdout
    assert "With trial.csv: 4 met (66%), 2 missed." in table
    assert "P1 ██████░░░░ 66% 2 1 4 h 5 h 36 min ███░░░░░░░ 33%" in " ".join(table.split())
    rows = desk.team.cli("report", "overdue", *MARCH, *trial, "--format", "csv").stdout
    assert "trial,category,P1,1,2,0,0.3333,14400,20160" in rows.splitlines()


def test_a_report_holds_only_what_its_viewer_may_see(desk):
    resolve_some(desk)
    desk.set(route={"by": "region", "to": {"Busan": "C1"}})
    settings, notes = desk.team.settings(), RunReport()
    span = at("1 00:00"), at("31 00:00"), at("31 00:00")

    def keep(ticket):
        return ticket.route == "Busan" or ticket.assignee.name == "Bob"

    total = read_report(settings.job("overdue"), *span, notes, keep=keep).current.total
    assert (total.met, total.missed, total.not_judged) == (1, 1, 0)
    assert "NO-SLA" not in str(notes.warnings)


def test_a_report_from_jira_counts_pauses_and_completed_slas(jira_desk, jira):
    jira_desk.set(due="Time to resolution")
    waited = [(at("10 10:00"), WAITING), (at("12 10:00"), "Done")]
    done = {"category": "P1", "resolved": at("12 10:00")}
    jira.add(at("10 09:00"), changes=waited, **done)
    jira.add(at("10 09:00"), due=sla(completed=True), **done)
    jira.add(at("12 09:00"), due=sla(elapsed=5 * HOUR, completed=True), **done)
    current = jira_desk.json("report", *MARCH)["current"]
    assert (current["met"], current["missed"], current["median_seconds"]) == (2, 1, 3600)


def test_the_terminal_draws_dates_groups_and_menus():
    out = Console(file=io.StringIO(), width=100)
    text = {"type": "mrkdwn", "text": "<!subteam^S1> at <!date^1^{time}|10:00 KST>"}
    menu = {"type": "static_select", "placeholder": {"type": "plain_text", "text": "Snooze"}}
    layout = [
        {"type": "section", "text": text},
        {"type": "actions", "elements": [menu]},
    ]
    Terminal(out).message(layout, "#support")
    assert "@group S1 at 10:00 KST" in out.file.getvalue()
    assert "[ Snooze ▾ ]" in out.file.getvalue()
