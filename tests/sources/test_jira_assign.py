"""Assigning a ticket, and what `check` says of a Jira source."""

import pytest

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from tests.doubles.jira import Jira
from tests.doubles.jira_issues import person
from tests.team import ANN, BOB, CASES, NOW


@pytest.fixture
def assign(team, jira, monkeypatch):
    monkeypatch.setenv("JIRA_TOKEN", jira.token)
    team.set("sources.jira", allow=["assign"])
    jira.add(NOW, None)
    ann = jira.add_user("Ann")

    def assign(ticket="10001", account=ann, expected=""):
        with team.settings().sources["jira"].open(RunReport()) as source:
            return source.assign(ticket, account, expected)

    return assign


def give_to(jira, name):
    user = jira.issues[0]["fields"]["assignee"] = person(name, None, jira.cloud)
    return user.get("accountId") or user["key"]


def writes(jira):
    return [path for method, path, _ in jira.requests if method == "PUT"]


def test_an_unowned_ticket_is_assigned_once_however_often_it_is_asked(jira, assign):
    assert [assign().name, assign("BTS-1").name] == ["Ann", "Ann"]
    assert jira.assignments == [("BTS-1", "Ann")]


def test_the_id_that_a_read_gives_works_as_a_jira_id(jira, assign):
    account = jira.users[0].get("accountId") or jira.users[0]["key"]
    assert assign(account=account).id == account


def test_only_the_assignee_whom_the_asker_saw_is_replaced(jira, assign):
    bob = give_to(jira, "Bob")
    for seen in ("", "someone-else"):
        with pytest.raises(Failure, match="meanwhile assigned it to Bob"):
            assign(expected=seen)
    assert writes(jira) == []
    assert assign(expected=bob).name == "Ann"


@pytest.mark.parametrize(("fault", "sent"), [("lost_answer", 1), ("reset", 2), ("429", 2)])
def test_after_a_lost_answer_it_reads_before_it_writes_again(jira, assign, fault, sent):
    jira.fail("/assignee", fault)
    assert (assign().name, len(jira.assignments), len(writes(jira))) == ("Ann", 1, sent)


def test_whoever_takes_the_ticket_during_a_failed_write_keeps_it(jira, assign):
    class Watching(list):
        def append(self, request):
            super().append(request)
            if request[0] == "PUT":
                give_to(jira, "Bob")

    jira.requests = Watching()
    jira.fail("/assignee", "503")
    with pytest.raises(Failure, match="assigned it to Bob"):
        assign()
    assert (len(writes(jira)), jira.assignments) == (1, [])


def test_each_refusal_names_its_cause(team, jira, assign):
    with pytest.raises(Failure, match="no longer shows this ticket"):
        assign("99999")
    with pytest.raises(Failure, match=r"cannot be assigned issues.*jira_id|no user.*jira_id"):
        assign(account="nobody")
    jira.fail("/assignee", "503", times=3)
    with pytest.raises(Failure, match="does not confirm"):
        assign()
    jira.may_assign = False
    with pytest.raises(Failure, match="Assign Issues"):
        assign()
    jira.issues[0]["fields"]["assignee"] = {"errorMessage": "Hidden"}
    with pytest.raises(Failure, match="does not say who has"):
        assign()
    team.set("sources.jira", allow=None)
    with pytest.raises(Failure, match="assigning is off"):
        assign()
    assert jira.assignments == []


def test_a_scoped_token_that_may_only_read_is_told_the_scope(team, monkeypatch):
    with Jira(scoped=True) as jira:
        monkeypatch.setenv("JIRA_TOKEN", jira.token)
        team.use_jira(jira, allow="assign")
        jira.scopes.remove("write:jira-work")
        opened = team.settings().sources["jira"].open(RunReport())
        with opened as source, pytest.raises(Failure, match="write:jira-work"):
            source.assign(jira.add(NOW, None)["id"], jira.add_user("Ann"), "")


@pytest.mark.parametrize(("may", "words"), [(True, "may assign tickets"), (False, "Assign Issues")])
def test_check_says_whether_the_token_may_assign_and_who_cannot(team, jira, assign, may, words):
    jira.may_assign = may
    team.write("people.csv", f"name,slack_id,jira_id\nAnn,{ANN},ann\nBob,{BOB},\n")
    output = " ".join(team.cli("check", "overdue").output.split())
    assert (words in output, "there is none for Bob" in output) == (True, True)


@pytest.mark.parametrize("setting", ["overdue.jql", "overdue.past", "p1.jql"])
def test_check_finds_a_mistake_in_a_cloud_search_that_still_finds_tickets(team, setting):
    with Jira(cloud=True) as jira:
        team.use_jira(jira)
        jira.add(NOW, category="Refund")
        team.set("jobs.p1", kind="conditions", channel=CASES, source="jira", jql="a = 1")
        job, name = setting.split(".")
        team.set(f"jobs.{job}", **{name: "a = 1 OR nonsense = 2"})
        result = team.cli("check", job)
    assert result.exit_code != 0
    assert f"{setting}: Jira finds a mistake in it: Field 'nonsense'" in " ".join(
        result.output.split()
    )
