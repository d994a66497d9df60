from dataclasses import replace
from datetime import timedelta

import pytest

from jobs.kinds.cases.activities import Activity
from jobs.kinds.cases.rules import Case, judge_case, rules_for
from jobs.kinds.cases.settings import CasesJob
from storage.verdicts import Handover
from tests.team import INBOUND, MINUTE, NOW, OPEN, OUTBOUND, PENDING, QUEUE

JOB = CasesJob(kind="cases", channel="C1", source="warehouse", query="SELECT")
RULES = rules_for(JOB, frozenset({"ann", "bob"}))
REASSIGNING = replace(RULES, reassignments=True)
SECOND = 1 / 60


def row(id, minute=0, type=INBOUND, status=OPEN, owner="Ann", previous=""):
    return Activity(id, "1-1", type, NOW + minute * MINUTE, status, owner, previous)


def note(id, minute=0, owner="Ann", previous=QUEUE):
    return row(id, minute, "Note", owner=owner, previous=previous)


def told(minute, ended=None, owner="ann"):
    ended_at = None if ended is None else NOW + ended * MINUTE
    return {owner: Handover("1-1", owner, NOW + minute * MINUTE, ended_at)}


def judge(*rows, due=None, marked=(), last_seen=None, announced=None, rules=RULES, in_thread=()):
    due = [each.id for each in rows] if due is None else due
    return judge_case(Case(rows, due, marked, last_seen, announced or {}, in_thread), rules)


def alerts(ruling):
    return [(each.header, each.lead.id, [c.id for c in each.covers]) for each in ruling.alerts]


@pytest.mark.parametrize(
    ("activity", "header"),
    [
        (row("a"), "New Case"),
        (row("a", type=" EMAIL - inbound", status="open ", owner="\uff21nn"), "New Case"),
        (row("a", status=PENDING), "Customer Replied"),
        (row("a", status="On Hold", previous="commercial_support"), "New Case Assigned"),
        (row("a", previous="Bob"), "New Case"),
        (note("a"), "New Case Assigned"),
    ],
)
def test_what_fires(activity, header):
    ruling = judge(activity)
    assert (alerts(ruling), ruling.verdicts) == ([(header, "a", ["a"])], {"a": "alerted"})


@pytest.mark.parametrize(
    ("activity", "verdict"),
    [
        (row("a", owner="Cy"), "not_on_team"),
        (note("a", owner="Cy"), "not_on_team"),
        (row("a", type=OUTBOUND), "not_inbound"),
        (row("a", status="On Hold"), "other_status"),
        (row("a", status="Closed"), "other_status"),
        (row("a", status="Closed", previous="commercial_support"), "other_status"),
    ],
)
def test_what_does_not(activity, verdict):
    ruling = judge(activity)
    assert (ruling.alerts, ruling.verdicts, ruling.announced) == ([], {"a": verdict}, {})


@pytest.mark.parametrize(
    ("outbounds", "verdict"),
    [
        ([-5], "alerted"),
        ([-5 + SECOND], "auto_ack"),
        ([0], "auto_ack"),
        ([-60, -30, -1], "auto_ack"),
        ([-60, -30, -10], "alerted"),
        ([5 - SECOND], "alerted"),
        ([5], "answered"),
        ([-30, 1, 2, 60], "answered"),
        ([-1, 60], "auto_ack"),
    ],
)
def test_a_reply_is_judged_by_the_outbounds_around_it(outbounds, verdict):
    rows = [row("in", status=PENDING), *(row(f"out{n}", n, OUTBOUND, PENDING) for n in outbounds)]
    rows.sort(key=lambda each: each.created_at)
    assert judge(*rows, due=["in"]).verdicts == {"in": verdict}


def test_the_filter_is_for_replies_only():
    rows = row("out", -1, OUTBOUND), row("in"), row("answer", 60, OUTBOUND)
    assert judge(*rows, due=["in"]).verdicts == {"in": "alerted"}


def test_the_words_and_the_wait_are_settings():
    words = {"inbound": ["In", "Chat"], "outbound": "Out", "pending_status": "Wait", "queue": "Q"}
    job = CasesJob(
        **JOB.model_dump(exclude_unset=True), **words, open_status="New", ignore_replies_within="1m"
    )
    rules = rules_for(job, RULES.team)
    assert rules.ignore_replies_within == timedelta(minutes=1)
    rows = row("o", -1.5, "Out", "Wait"), row("x", -1, "In", "Wait"), row("a", 0, "Chat", "Wait")
    assert judge(*rows, rules=rules).verdicts == {
        "o": "not_inbound",
        "x": "auto_ack",
        "a": "alerted",
    }
    assert alerts(judge(row("a", 0, "In", "New"), rules=rules))[0][0] == "New Case"
    assert alerts(judge(note("a", previous="Q"), rules=rules))[0][0] == "New Case Assigned"


def test_the_newest_of_the_highest_kind_leads_and_covers_the_rest():
    rows = [row("new", 0), row("r1", 1, status=PENDING), row("r2", 2, status=PENDING)]
    rows += [row("r3", 3, status=PENDING), row("later", 4)]
    ruling = judge(*rows)
    assert alerts(ruling) == [("Customer Replied", "r3", ["new", "r1", "r2", "r3", "later"])]
    assert sorted(ruling.verdicts.values()) == ["alerted"] + ["outranked"] * 4
    assert alerts(judge(note("first", -1), *rows))[0][:2] == ("New Case Assigned", "first")


def test_an_alert_waits_from_its_newest_row_that_is_not_our_own_email():
    ours = row("ours", 9, OUTBOUND, previous=QUEUE)
    assert judge(row("a"), row("b", 1), ours).alerts[0].waiting_since == NOW + MINUTE
    assert judge(ours).alerts[0].waiting_since == ours.created_at


def test_each_owner_of_a_case_gets_their_own_alert():
    ruling = judge(row("a"), row("b", 1, owner="Bob"))
    assert alerts(ruling) == [("New Case", "a", ["a"]), ("New Case", "b", ["b"])]


def test_rows_that_are_not_due_are_context_only():
    assert alerts(judge(row("a"), row("b", 1), due=["b"])) == [("New Case", "b", ["b"])]


def test_a_marked_row_never_alerts_but_its_handover_counts_as_announced():
    ruling = judge(note("a"), marked=["a"])
    assert (ruling.alerts, ruling.verdicts, ruling.announced) == ([], {"a": "marked_sent"}, told(0))


def test_an_announced_handover_leaves_the_other_rules_to_apply():
    ruling = judge(note("a", 1), row("b", 2, previous=QUEUE), announced=told(0))
    assert ruling.verdicts == {"a": "already_announced", "b": "alerted"}
    assert (alerts(ruling), ruling.announced) == ([("New Case", "b", ["b"])], told(0))


@pytest.mark.parametrize(
    ("rows", "ended"),
    [
        ([note("q", -1, QUEUE, ""), note("a", 0)], None),
        ([note("q", 0, QUEUE, ""), note("a", 0)], None),
        ([note("q", -1, QUEUE, "")], None),
        ([note("a", 0, "Cy")], 0),
        ([note("x", -1, "Cy"), note("y", -1, "Cy"), note("a", 0, "Cy")], 0),
        ([note("a", 0), note("b", 3), note("q", 5, QUEUE, ""), note("r", 7, QUEUE, "")], 5),
    ],
)
def test_a_handover_ends_when_the_case_is_seen_with_another_owner(rows, ended):
    assert judge(*rows, due=[], announced=told(0)).announced == told(0, ended)


def test_an_ended_handover_covers_its_own_rows_but_not_later_ones():
    rows = note("during", 5), note("q", 6, QUEUE, ""), note("after", 7)
    ruling = judge(*rows, announced=told(0, ended=5))
    assert ruling.verdicts == {
        "during": "already_announced",
        "q": "not_on_team",
        "after": "alerted",
    }
    assert ruling.announced == told(7)


def test_a_return_to_the_queue_and_a_second_handover_can_arrive_together():
    ruling = judge(note("q", 5, QUEUE, ""), note("again", 6), announced=told(0))
    assert alerts(ruling) == [("New Case Assigned", "again", ["again"])]


def test_a_handover_that_is_over_within_one_run_is_remembered_as_ended():
    assert judge(note("a"), note("q", 5, QUEUE, "")).announced == told(0, ended=5)


def with_settings(**settings):
    return rules_for(JOB.model_copy(update=settings), RULES.team)


def test_a_queues_case_alerts_only_where_someone_is_pinged_for_unowned_work():
    rules = with_settings(unassigned=("S0123456789",))
    assert judge(row("a", owner=QUEUE)).verdicts == {"a": "not_on_team"}
    assert alerts(judge(row("a", owner=QUEUE), rules=rules)) == [("New Case", "a", ["a"])]
    assert judge(row("a", owner="Cy"), rules=rules).verdicts == {"a": "not_on_team"}


def test_a_case_that_is_closed_by_now_raises_no_alert():
    ruling = judge(note("a"), row("b", 1), row("c", 2, "Note", "Closed"))
    assert (ruling.alerts, ruling.announced) == ([], {})
    assert ruling.verdicts == {"a": "other_status", "b": "other_status", "c": "not_inbound"}


def test_passing_between_people_alerts_only_with_reassignments():
    passed = note("a", previous="Bob")
    assert judge(passed).verdicts == {"a": "not_inbound"}
    ruling = judge(passed, rules=with_settings(reassignments=True))
    assert (alerts(ruling), ruling.announced) == ([("Case Reassigned", "a", ["a"])], told(0))


def test_an_owner_whom_a_thread_has_told_gets_no_reassignment_but_still_an_assignment():
    rows = note("a", previous="Bob"), note("b", 1, previous="Bob")
    ruling = judge(*rows, rules=REASSIGNING, in_thread=["ann"])
    assert (ruling.alerts, ruling.announced) == ([], told(0))
    assert set(ruling.verdicts.values()) == {"already_announced"}
    assert alerts(judge(*rows, rules=REASSIGNING, in_thread=["bob"]))[0][0] == "Case Reassigned"
    assert alerts(judge(note("a"), in_thread=["ann"]))[0][0] == "New Case Assigned"


class TestWithoutPreviousOwner:
    queue = QUEUE.lower()

    @staticmethod
    def rows(*owners):
        return [note(str(n), n, owner, None) for n, owner in enumerate(owners)]

    def test_the_owner_last_seen_stands_in(self):
        ruling = judge(*self.rows("Ann", "Ann"), last_seen=self.queue)
        assert alerts(ruling) == [("New Case Assigned", "1", ["0", "1"])]
        assert ruling.last_seen_owner == "ann"

    @pytest.mark.parametrize("last_seen", [None, "bob", "ann"])
    def test_only_a_queue_hands_over(self, last_seen):
        assert judge(*self.rows("Ann"), last_seen=last_seen).alerts == []

    @pytest.mark.parametrize("last_seen", [None, "ann"])
    def test_a_first_or_unchanged_owner_is_no_reassignment(self, last_seen):
        assert judge(*self.rows("Ann"), last_seen=last_seen, rules=REASSIGNING).alerts == []

    def test_an_earlier_row_with_another_owner_comes_before_what_was_last_seen(self):
        assert alerts(judge(*self.rows("Ann", QUEUE, "Ann"))) == [("New Case Assigned", "2", ["2"])]
        assert judge(*self.rows(QUEUE, "Bob", "Ann"), last_seen=self.queue).alerts == []

    def test_a_handover_waits_for_a_row_that_is_not_settled(self):
        assert judge(*self.rows("Bob"), due=[], last_seen=self.queue).last_seen_owner == self.queue
        assert (
            judge(*self.rows("Ann", "Cy", "Bob"), due=[], last_seen="ann").last_seen_owner == "bob"
        )

    def test_passing_from_one_queue_to_another_is_no_handover(self):
        rules = rules_for(JOB.model_copy(update={"queue": ("One", "Two")}), RULES.team)
        assert (
            judge(*self.rows("Two"), due=[], last_seen="one", rules=rules).last_seen_owner == "two"
        )

    def test_a_handover_that_a_thread_has_told_does_not_wait(self):
        ruling = judge(*self.rows("Bob"), due=[], last_seen=self.queue, in_thread=["bob"])
        assert ruling.last_seen_owner == "bob"
