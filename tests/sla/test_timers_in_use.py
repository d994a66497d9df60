"""Timers and the ordered table in the digest, `why`, `export`, `report` and `check`."""

import re

import pytest

from jobs.runtime.errors import Failure, SettingsError
from tests.digest.conftest import Asking
from tests.sla.conftest import at
from tests.sla.test_table import BANGALORE, TABLE


@pytest.fixture
def timed(desk):
    desk.team.write("sla.csv", TABLE.strip().replace(" ", "").replace("tier", "priority"))
    desk.team.set("calendars", bangalore=BANGALORE)
    desk.team.set("calendar", hours="09:00-18:00")
    sla = {"file": "sla.csv", "match": ["priority", "region"]}
    desk.set(sla=sla, timers={"first_reply": {"stop": "promised"}})
    return desk


def test_the_digest_lists_a_ticket_once_and_names_each_late_timer(timed):
    timed.add("BTS-1", "10 10:00", "P2")
    timed.add("BTS-2", "11 16:00", "P2")
    timed.add("BTS-3", "11 16:00", "P2", promised=at("11 16:30"))
    timed.team.run("overdue")
    assert timed.team.listed() == ["BTS-1", "BTS-2"]
    both, one = re.findall(
        r"(?m)^.*BTS-\d.*$", "\n".join(timed.team.texts()).lower().replace("bts", "BTS")
    )
    assert ["resolution" in both, "first reply" in both] == [True, True]
    assert ["resolution" in one, "first reply" in one] == [False, True]


def test_why_names_the_rows_and_tells_the_sum_in_the_calendars_zone(timed):
    timed.add("BTS-1", "11 13:00", "P2", region="Bangalore")
    timed.team.run("overdue")
    text = Asking(timed.team).why("BTS-1")
    for said in ("line 5", "line 6", "bangalore", "17:30", "First reply"):
        assert said in text


def test_export_has_each_timer(timed):
    timed.add("BTS-1", "11 10:00", "P2", promised=at("11 13:00"))
    (row,) = timed.json("export", "--at", "2025-03-11 14:00")
    assert (row["due_on"], row["verdict"]) == ("2025-03-11", "due_soon")
    assert row["first_reply_due_at"] == "2025-03-11T12:00:00+09:00"
    assert row["first_reply_verdict"] == "missed"


def test_report_judges_each_ticket_by_the_rows_of_its_day(timed):
    timed.add("BTS-1", "11 09:00", "P2", resolved="11 16:00", promised=at("11 10:00"))
    timed.add("BTS-2", "12 09:00", "P2", resolved="12 16:00", priority="Gold")
    span = "--from", "2025-03-10", "--to", "2025-03-14"
    results = timed.json("report", *span, "--by", "Priority")["current"]
    for each in (results, results["timers"]["first_reply"]):
        met = {name: score["met"] for name, score in each["by_priority"].items()}
        assert (met, each["missed"]) == ({"No priority": 1, "Gold": 0}, 1)
    assert "Did you mean" in timed.team.cli("report", "overdue", *span, "--by", "prioirty").output


def test_check_names_a_row_that_can_never_apply(timed):
    timed.team.write("sla.csv", "category,priority,region,target,first_reply\n,,,1h,1h\nP1,,,2h,2h")
    timed.add("BTS-1", "11 10:00")
    assert re.search(r"line 3.*never", " ".join(timed.team.cli("check").output.split()))


@pytest.mark.parametrize(
    ("settings", "error", "said"),
    [
        ({"timers": {"first_reply": {"stop": "replid"}}}, Failure, r"timers\.first_reply\.stop"),
        (
            {"timers": {"frist_reply": {}}},
            Failure,
            r"timers\.frist_reply.*Did you mean.*first_reply",
        ),
        ({"timers": {"target": {}}}, SettingsError, r"timers\.target.*Rename"),
        ({"sla": {"file": "sla.csv", "match": "tier"}}, Failure, "tier"),
        ({"calendar": "bangalor"}, SettingsError, r"overdue\.calendar.*bangalore"),
        ({"report": "weekly", "past": None}, SettingsError, "Add past = "),
    ],
)
def test_a_mistake_is_named_with_its_place(timed, settings, error, said):
    timed.add("BTS-1", "11 10:00")
    timed.set(**settings)
    with pytest.raises(error, match=said):
        timed.read("12 10:00")


def test_a_query_with_no_category_is_not_left_to_the_tables_last_row_in_silence(timed):
    timed.team.write("sla.csv", "category,priority,region,target,first_reply\nP1,,,1h,\n,,,9h,1h")
    timed.add("BTS-1", "11 10:00", "Highest")
    assert "no open ticket has a category" in timed.team.cli("export", "overdue").stderr
    timed.team.script("ALTER TABLE desk DROP COLUMN category")
    timed.read("12 10:00")
    assert "no ticket's category has an SLA row" in timed.warnings
