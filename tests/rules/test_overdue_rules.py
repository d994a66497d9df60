from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from jobs.kinds.overdue.groups import SinceLastDigest, by_dimension, since_last_digest
from jobs.tickets.reading import Read
from storage.backlog import Totals
from storage.tickets import UNASSIGNED, Assignee, Ticket, Timing
from tests.sla.judging import Flat, Judge
from tests.team import DAY, HOUR, NOW

ANN = Assignee("ann", "Ann")
TODAY, FRIDAY = date(2025, 3, 12), NOW + 2 * DAY


def ticket(key="T-1", days_old=0, category="Refund", **details):
    return Ticket(
        key,
        "Summary",
        NOW - days_old * DAY,
        details.pop("assignee", ANN),
        category=category,
        **details,
    )


def backlog_of(*tickets, now=NOW, since=None, default=None):
    table = "category,lead_days\nRefund,2\nA/B,0"
    judge = Judge(table, calendar={"country": "KR"}, default_lead_days=default)
    return judge.backlog(tickets, now, since, unreadable=4)


def flat(backlog):
    return list(map(Flat, backlog.tickets))


def test_a_ticket_is_judged_and_joined():
    backlog = backlog_of(ticket(days_old=12, status="Open", store="2.0", url="https://t"))
    (judged,) = backlog.tickets
    assert (judged.store, judged.region, judged.created_on) == (
        "Harbour",
        "South",
        date(2025, 2, 28),
    )
    assert judged.timings == (
        Timing(
            "overdue", "sla_row", datetime(2025, 3, 5, 15, tzinfo=UTC), date(2025, 3, 5),
            lead_days=2, days_late=5, allowed=62 * HOUR, used=168 * HOUR, start=NOW - 12 * DAY,
        ),
    )  # fmt: skip
    assert backlog.assignees == [ANN]


@pytest.mark.parametrize(
    ("days_old", "now", "verdict", "due_day", "late"),
    [
        (0, NOW, "on_time", 14, 0),
        (1, NOW, "due_soon", 13, 0),
        (2, NOW, "due_soon", 12, 0),
        (3, NOW, "overdue", 11, 1),
        (-1, FRIDAY, "due_soon", 17, 0),
        (-2, FRIDAY, "on_time", 18, 0),
        (2, NOW + 14 * HOUR, "overdue", 12, 1),
    ],
)
def test_it_is_overdue_once_business_days_exceed_lead_days(days_old, now, verdict, due_day, late):
    (judged,) = flat(backlog_of(ticket(days_old=days_old), now=now))
    assert (judged.verdict, judged.due_on, judged.days_late) == (
        verdict,
        date(2025, 3, due_day),
        late,
    )
    assert (judged.lead_days, judged.created_on) == (2, TODAY - days_old * DAY)


def test_the_creation_date_is_local():
    late_evening = Ticket("T-1", "", datetime(2025, 3, 10, 15, tzinfo=UTC), ANN)
    assert backlog_of(late_evening).tickets[0].created_on == date(2025, 3, 11)


def test_lead_days_come_from_the_sla_and_then_the_default():
    tickets = ticket("T-1", category=" A / B"), ticket("T-2", 30, "Other", store="77")
    unknown, known = sorted(flat(backlog_of(*tickets)), key=lambda each: each.key == "T-1")
    assert (known.lead_days, known.due_on) == (0, TODAY)
    assert (unknown.verdict, unknown.due_on, unknown.days_late) == ("no_lead_time", None, 0)
    assert (unknown.store, unknown.region, unknown.created_on) == ("77", "", TODAY - 30 * DAY)
    assert [each.lead_days for each in flat(backlog_of(*tickets, default=90))] == [0, 90]


def test_the_order_is_most_days_late_then_key():
    tickets = (
        ticket("B-1", 7),
        ticket("A-10", 7),
        ticket("Z-1", 8),
        ticket("A-9", 7),
    )
    assert [each.key for each in backlog_of(*tickets).tickets] == ["Z-1", "A-9", "A-10", "B-1"]


def test_totals_count_what_calendar_days_would_have():
    monday, since = NOW - 2 * DAY, TODAY - 20 * DAY
    tickets = [ticket(f"T-{age}", age) for age in (20, 5, 4)]
    backlog = backlog_of(
        *tickets, ticket("X", 9, "Other", assignee=UNASSIGNED), now=monday, since=since
    )
    assert backlog.totals == Totals(date(2025, 3, 10), monday, since, 4, 1, 2, 1, 4, routed_by="")
    assert backlog.assignees == [ANN, UNASSIGNED]


def test_only_late_tickets_are_overdue():
    backlog = backlog_of(ticket("LATE", 9), ticket("NEW"), ticket("NO-SLA", 9, "Other"))
    assert [each.key for each in backlog.overdue] == ["LATE"]


def test_changes_since_the_last_digest():
    before = {
        "STAYS": "2025-03-01",
        "CLOSED": "2025-02-20",
        "AGED": "2025-02-19",
        "EASED": "2025-03-01",
    }
    tickets = ticket("STAYS", 9), ticket("NEW", 9), ticket("EASED", 0)
    recent = backlog_of(*tickets, since=date(2025, 2, 20))
    assert since_last_digest(before, recent) == SinceLastDigest({"NEW"}, eased=1, left=1)
    assert since_last_digest(before, backlog_of(*tickets)) == SinceLastDigest(
        {"NEW"}, eased=1, left=2
    )


def test_a_ticket_that_can_no_longer_be_judged_is_not_cleared():
    read = Read(NOW, unreadable={"UNREADABLE"})
    before = dict.fromkeys(["NO-SLA", "UNREADABLE", "CLOSED"], "2025-03-01")
    change = since_last_digest(before, replace(backlog_of(ticket("NO-SLA", 9, "Other")), read=read))
    assert change == SinceLastDigest(set(), eased=0, left=1)


def test_groups_ignore_case_and_ages_keep_their_order():
    tickets = [
        ticket("A", 40, status="Waiting"),
        ticket("B", 3, status="open"),
        ticket("C", 3, status="OPEN"),
    ]
    judged = backlog_of(*tickets).tickets
    sizes = {
        d: [(g.label, len(g.tickets)) for g in by_dimension(d, judged)] for d in ("status", "age")
    }
    assert sizes == {
        "status": [("open", 2), ("Waiting", 1)],
        "age": [("Over 20 days late", 1), ("1-2 days late", 2)],
    }
