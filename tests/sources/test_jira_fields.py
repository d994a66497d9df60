from datetime import date, timedelta, timezone

import pytest

from jobs.runtime.errors import Failure, SettingsError
from storage.tickets import DateValue, JiraSla
from tests.doubles.jira import sla
from tests.doubles.jira_issues import AMOUNT, CATEGORY, DEADLINE, REQUEST_TYPE, SLA, STORE
from tests.sources.jira_reading import reading
from tests.team import DAY, HOUR, NOW

SEOUL = timezone(9 * HOUR)
CYCLE = {"goal": 4 * HOUR, "elapsed": HOUR, "remaining": 3 * HOUR}
ERROR = {"errorMessage": "You may not see this service project"}


@pytest.fixture(params=["data center", "cloud"])
def read(request):
    with reading(cloud=request.param == "cloud") as each:
        yield each


def test_a_due_date_is_a_day_and_a_due_time_is_an_instant(read):
    for due in (date(2025, 3, 14), NOW.astimezone(SEOUL)):
        read.jira.add(NOW, due=due)
    assert [t.dates.get("due date") for t in read.tickets(due="due date")] == [
        DateValue(day=date(2025, 3, 14)),
        None,
    ]
    assert [t.dates.get("Deadline") for t in read.tickets(due="Deadline")] == [
        None,
        DateValue(at=NOW),
    ]


def test_an_sla_keeps_its_own_pause_and_completion(read):
    missed = sla(NOW, elapsed=5 * HOUR, completed=True) | {"ongoingCycle": None}
    late = CYCLE | {"elapsed": 5 * HOUR, "remaining": -HOUR, "breached": True}
    cases = [
        (sla(NOW), DateValue(sla=JiraSla(breach_at=NOW, **CYCLE))),
        (sla(), DateValue(sla=JiraSla(**CYCLE))),
        (sla(NOW, paused=True), DateValue(sla=JiraSla(paused=True, **CYCLE))),
        (missed, DateValue(sla=JiraSla(breach_at=NOW, completed=True, **late))),
        (missed | sla(NOW + DAY), DateValue(sla=JiraSla(breach_at=NOW + DAY, **CYCLE))),
        ({"id": "1", "name": "Time to resolution", "completedCycles": []}, None),
        ({"id": "1", "name": "Time to resolution"}, None),
    ]
    for value, _ in cases:
        read.jira.add(NOW, due=value)
    tickets = read.tickets(due="Time to resolution")
    assert [(each.dates.get("Time to resolution"), each.problem) for each in tickets] == [
        (due, "") for _, due in cases
    ]


def test_an_unreadable_due_value_is_a_problem_of_its_ticket_alone(read):
    bad = [ERROR, "soon", "2025-02-30", "0025-03-01", "2025-03-12 10:00", "20250312", 3.0, [1]]
    bad += [{"ongoingCycle": "yes"}, {"ongoingCycle": {"breached": False, "breachTime": {"a": 1}}}]
    for value in [*bad, sla(NOW)]:
        read.jira.add(NOW, fields={SLA: value})
    *unreadable, good = read.tickets(due="Time to resolution")
    problems = {t.dates["Time to resolution"].problem[:30] for t in unreadable}
    assert problems == {'the field "Time to resolution"'}
    assert [(due.sla.breach_at, due.problem) for due in good.dates.values()] == [(NOW, "")]
    assert '"Time to resolution" cannot be read on 10 tickets (BTS-1,' in read.report.warnings[0]


@pytest.mark.parametrize(
    ("value", "cause"),
    [(ERROR, "You may not see this"), ([{"objectId": "7"}], "not understand (it holds objectId)")],
)
def test_an_unreadable_category_is_reported_and_never_empty_in_silence(read, value, cause):
    read.jira.add(NOW, fields={REQUEST_TYPE: value})
    read.jira.add(NOW, fields={REQUEST_TYPE: value}, due=NOW)
    without, with_due = read.tickets({"category": ["Request Type", "priority"]}, due=DEADLINE)
    assert (without.category, with_due.dates[DEADLINE].at) == ("", NOW)
    for text in (without.problem, *read.report.warnings):
        assert '"Request Type"' in text
        assert cause in text
    assert len(read.report.warnings) == 1


def test_a_field_that_is_only_shown_cannot_stop_a_verdict(read):
    read.jira.add(NOW, fields={STORE: ERROR, "components": [{"name": "Card"}, {"name": "Web"}]})
    [ticket] = read.tickets(details=("Component", "store", "priority"))
    assert ticket.details == {"Component": "Card / Web", "store": "", "priority": "Medium"}
    assert ticket.problem == ""
    assert 'the field "store" cannot be read' in read.report.warnings[0]


def test_priorities_are_ranked_in_jiras_order_or_not_at_all(read):
    read.jira.priorities = ["Urgent", "Blocker", "Minor"]
    for priority in ("Minor", "Urgent", None):
        read.jira.add(NOW, priority=priority)
    read.jira.fail("priority", 403)
    assert [each.priority_rank for each in read.tickets(priority_order=True)] == [None] * 3
    assert "not sorted by priority" in read.report.warnings[0]
    ranked = [(each.priority, each.priority_rank) for each in read.tickets(priority_order=True)]
    assert ranked == [("Minor", 2), ("Urgent", 0), ("", None)]


def test_a_span_of_resolution_includes_its_start_and_not_its_end(read):
    for resolved in (None, NOW - timedelta(milliseconds=1), NOW, NOW + HOUR, NOW + DAY):
        read.jira.add(NOW - DAY, resolved=resolved and resolved.astimezone(SEOUL))
    assert [t.resolved_at for t in read.tickets(resolved=(NOW, NOW + DAY))] == [NOW, NOW + HOUR]
    assert "resolved >= 1741741200000" in read.calls("search")[0]["jql"]


def test_a_row_has_the_usual_columns_and_typed_fields_under_the_names_given(read):
    read.jira.add(NOW, None, category="Refund", due=NOW + DAY, fields={AMOUNT: 500.0})
    read.jira.add(NOW, "Bo", priority=None, fields={AMOUNT: 0.5, CATEGORY: ERROR})
    first, second = read.rows("key", "amount", "Deadline", CATEGORY, "labels")
    assert first == {
        "#id": "10001",
        "key": "BTS-1",
        "summary": "Ticket 1",
        "status": "Open",
        "priority": "Medium",
        "owner": None,
        "url": f"{read.jira.url}/browse/BTS-1",
        "amount": 500,
        "deadline": NOW + DAY,
        CATEGORY: "Refund",
        "labels": None,
    }
    assert (str(first["amount"]), second["amount"], second["owner"].name) == ("500", 0.5, "Bo")
    assert [second[name] for name in ("priority", "deadline", CATEGORY)] == [None] * 3
    assert f'"{CATEGORY}" cannot be read on 1 ticket (BTS-2)' in read.report.warnings[0]


def test_an_unknown_name_lists_those_that_there_are(read):
    with pytest.raises(SettingsError, match=r'jobs.p1: .*mean "Amount"\? .*owner, url, Amount, '):
        read.rows("amout")
    read.jira.fields.append({"id": "customfield_1", "name": "Twin"})
    read.jira.fields.append({"id": "customfield_2", "name": "twin"})
    with reading() as again, pytest.raises(SettingsError, match="customfield_1, customfield_2"):
        again.jira.fields = read.jira.fields
        again.rows("Twin")


def test_a_set_is_empty_only_if_jira_accepts_the_jql_and_the_token(read):
    assert (read.rows(), read.report.warnings) == ([], [])
    with pytest.raises(Failure, match="'nonsense' does not exist"):
        read.rows(jql="nonsense = 1")
    read.jira.token = "another"
    with pytest.raises(Failure, match="did not accept the token"):
        read.rows()


def test_a_row_that_cannot_be_read_fails_the_set(read):
    read.jira.add(NOW)
    read.jira.add(NOW)["key"] = ""
    with pytest.raises(Failure, match="id 10002 without its key"):
        read.rows()


def test_an_empty_set_that_cloud_will_not_vouch_for_is_reported():
    with reading(cloud=True) as read:
        read.jira.fail("jql/parse", 404)
        assert read.rows() == []
        assert "whether the jql is valid" in read.report.warnings[0]
        read.jira.fail("jql/parse", 500, times=None)
        with pytest.raises(Failure, match="Jira answers 500"):
            read.rows()
