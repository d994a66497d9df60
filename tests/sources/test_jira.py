import random
import ssl
from collections import Counter
from itertools import product

import pytest
import trustme

from jobs.sources.jira.fields import field_text
from jobs.sources.jira.search import condition_of
from tests.doubles.jira import Jira, issue
from tests.doubles.jira_issues import REQUEST_TYPE
from tests.doubles.slack import pinged
from tests.sources.jira_reading import reading
from tests.team import ANN, DAY, NOW


def fill(jira, how_many, **details):
    details = {"assignee": "Ann", "category": "Refund", "store": "2"} | details
    jira.issues += [issue(n, NOW - 9 * DAY, cloud=jira.cloud, **details) for n in range(how_many)]
    return [each["key"] for each in jira.issues]


def fail_after_a_page(jira, fault, times):
    jira.bulk_cap = 100  # so Cloud's first fetch is refused, and its second is the first page
    jira.fail("bulkfetch" if jira.cloud else "search", fault, times, after=1 + jira.cloud)


def searches(jira):
    return [body for _, path, body in jira.requests if "search" in path]


def test_it_reads_every_page_and_lists_tickets_with_links(team, jira):
    keys = fill(jira, 210)
    assert (team.run("overdue").outcome, team.listed()) == ("ok", keys)
    assert (
        f"<{jira.url}/browse/BTS-0|BTS-0> · *5 business days late* · Ticket 0 · Harbour · Open"
        in team.texts()[1]
    )
    assert jira.max_concurrent <= 4


@pytest.mark.parametrize("cloud", [False, True])
def test_any_page_size_works(cloud):
    with reading(cloud=cloud) as read:
        for page_cap, how_many in product([1, 2, 3], [0, 1, 3, 7]):
            read.jira.page_cap, read.jira.issues = page_cap, []
            keys = fill(read.jira, how_many)
            assert [each.key for each in read.tickets()] == keys


def test_the_start_date_is_absolute_and_the_users_jql_is_kept_whole(team, jira):
    team.set("jobs.overdue", created_within="7mo", jql='a = 1 OR text ~ "order by x" ORDER BY rank')
    team.run("overdue")
    midnight_in_seoul = 1723388400000  # on 2024-08-12
    assert searches(jira)[0]["jql"] == (
        f'(a = 1 OR text ~ "order by x") AND created >= {midnight_in_seoul} ORDER BY id ASC'
    )
    assert condition_of("order by key") == ""


@pytest.mark.parametrize(("cloud", "seed"), [*product([False], range(4)), (True, 0), (True, 1)])
def test_no_ticket_that_stays_open_is_skipped_or_doubled_while_others_change(cloud, seed):
    with reading(cloud=cloud, page_cap=20) as read:
        stayed = keep_changing(read.jira, random.Random(seed))
        keys = [each.key for each in read.tickets()]
    assert stayed <= set(keys)
    assert len(keys) == len(set(keys))


def keep_changing(jira, chance):
    """Returns the keys that have been open all along, which shrink with each search."""
    stayed = set(fill(jira, 400))
    reopened = [jira.issues.pop(chance.randrange(300)) for _ in range(30)]
    stayed -= {each["key"] for each in reopened}

    def change(_):
        for _ in range(chance.choice([0, 0, 1, 3, 25]) if len(jira.issues) > 150 else 0):
            stayed.discard(jira.issues.pop(chance.randrange(len(jira.issues)))["key"])
        if reopened and chance.random() < 0.5:
            jira.issues.append(reopened.pop())
        jira.page_cap = chance.choice([20, 20, 20, 7])

    jira.before_search = change
    return stayed


@pytest.mark.parametrize("fault", ["429", "500", "reset"])
def test_a_passing_fault_is_retried(team, jira, fault):
    keys = fill(jira, 110)
    fail_after_a_page(jira, fault, times=3)
    assert (team.run("overdue").outcome, team.listed(), jira.faults_injected) == ("ok", keys, 3)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("anonymous", "did not accept the token in JIRA_TOKEN"),
        ("html", "single sign-on"),
        ("empty_page", "the backlog is left as it was"),
        ("500", "Jira answers 500"),
        ("hang", "does not answer"),
    ],
)
def test_a_half_read_backlog_fails_posts_nothing_and_keeps_the_last_good_one(
    team, jira, fault, cause
):
    fill(jira, 3)
    team.run("overdue")
    posted, jira.issues = len(team.texts()), []
    fill(jira, 110)
    if fault == "hang":
        team.set("sources.jira", timeout="0.2s")
    fail_after_a_page(jira, fault, times=None)

    run = team.run("overdue", NOW + DAY)

    assert (run.outcome, len(team.texts())) == ("failed", posted)
    assert cause in run.detail
    assert team.status("overdue")["backlog"]["open"] == 3


def test_an_expired_token_is_not_retried_and_not_shown(team, jira):
    team.secrets["JIRA_TOKEN"] = "expired-token\n"
    run = team.run("overdue")
    assert (run.outcome, team.texts(), searches(jira)) == ("failed", [], [])
    assert "expired-token" not in run.detail
    assert max(Counter(path for _, path, _ in jira.requests).values()) == 1


def test_nothing_found_with_a_warning_is_no_all_clear(team, jira):
    jira.warnings = ["The value 'BST' does not exist for the field 'project'."]
    assert "'BST' does not exist" in team.run("overdue").detail
    assert team.texts() == []


def test_a_mistaken_jql_is_no_all_clear(team, jira):
    team.set("jobs.overdue", jql="nonsense = 1")
    fill(jira, 1)
    run = team.run("overdue")
    assert (run.outcome, team.texts()) == ("failed", [])
    assert "Field 'nonsense' does not exist" in run.detail


def test_a_request_type_is_a_category(team, jira):
    team.set("jobs.overdue", fields={"category": "Request type"})
    keys = fill(jira, 1, fields={REQUEST_TYPE: {"requestType": {"id": "7", "name": "Refund"}}})
    assert (team.run("overdue").warnings, team.listed()) == ([], keys)


def test_a_category_that_cannot_be_read_does_not_fall_to_the_default(team, jira):
    team.set("jobs.overdue", fields={"category": "Request type"}, default_lead_days=1)
    keys = fill(jira, 2, fields={REQUEST_TYPE: {"requestType": {"name": "Refund"}}})
    jira.issues[0]["fields"][REQUEST_TYPE] = {"errorMessage": "No access"}
    run = team.run("overdue")
    assert team.listed() == keys[1:]
    assert 'the field "Request type" cannot be read on 1 ticket (BTS-0)' in run.warnings[0]


def test_fields_may_be_named_and_combined(team, jira):
    team.set("jobs.overdue", fields={"category": ["category", "Priority"], "store": "STORE"})
    team.script("INSERT INTO sla VALUES ('Refund / Medium', 1)")
    fill(jira, 1)
    team.run("overdue")
    assert "*6 business days late* · Ticket 0 · Harbour" in team.texts()[1]


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ("Catgory", 'Did you mean "Category"?'),
        ("customfield_1", 'no ticket has a field "customfield_1"'),
    ],
)
def test_a_wrong_category_field_is_no_all_clear(team, jira, field, cause):
    team.set("jobs.overdue", fields={"category": field})
    fill(jira, 1)
    assert cause in team.run("overdue").detail


def test_an_unreadable_issue_is_counted_and_the_rest_go_out(team, jira):
    keys = fill(jira, 3)
    del jira.issues[0]["fields"]["summary"]
    jira.issues[1]["fields"]["summary"] = "half a pair \ud83d"
    jira.issues[2]["fields"]["created"] = "2025-03-03T10:00:00.000+0000"
    jira.issues.append(issue(9, NOW.replace(year=1900), cloud=jira.cloud))
    run = team.run("overdue")
    assert (team.listed(), run.counts["unreadable"]) == (keys, 1)
    assert "BTS-9" in run.warnings[0]


def test_the_people_file_matches_by_jira_id(team, jira):
    fill(jira, 1, assignee="A. Lee")
    person = jira.issues[0]["fields"]["assignee"]
    team.write(
        "people.csv",
        f"name,slack_id,jira_id\nAnn,{ANN},{person.get('accountId') or person['name']}\n",
    )
    team.run("overdue")
    assert pinged(team.slack.messages()[1]) == {ANN}


class TestCloud:
    @pytest.fixture
    def cloud(self, team):
        with Jira(scoped=True) as jira:
            team.use_jira(jira)
            yield jira

    def test_a_scoped_tokens_links_lead_to_the_site(self, team, cloud):
        fill(cloud, 1)
        team.run("overdue")
        assert f"<{cloud.site_url}/browse/BTS-0|" in team.texts()[1]

    def test_an_id_that_is_listed_but_never_arrives_fails_the_run(self, team, cloud):
        fill(cloud, 3)
        cloud.withheld = {"10001"}
        assert "never returns 1 issue (id 10001)" in team.run("overdue").detail

    def test_an_issue_error_is_fetched_again(self, team, cloud):
        keys = fill(cloud, 3)
        cloud.issue_errors = {"10001": 2}
        assert (team.run("overdue").outcome, team.listed()) == ("ok", keys)

    def test_a_repeated_token_fails_the_run(self, team, cloud):
        fill(cloud, 3)
        cloud.fail("search/jql", "repeat_token", times=None)
        assert "paging broke off" in team.run("overdue").detail

    @pytest.mark.parametrize("code", ["CLAUSE_LIMIT_EXCEEDED", "CLAUSE_RESULT_TRUNCATED"])
    def test_a_warning_that_the_result_is_cut_fails_the_run(self, team, cloud, code):
        fill(cloud, 3)
        cloud.warnings = [{"type": code, "message": "A clause finds too much"}]
        run = team.run("overdue")
        assert (run.outcome, team.texts()) == ("failed", [])
        assert "cut the search short (A clause finds too much)" in run.detail

    def test_any_other_warning_is_passed_on(self, team, cloud):
        keys = fill(cloud, 3)
        cloud.warnings = [{"type": "OTHER", "message": "No such user"}]
        assert "Jira warned: No such user" in team.run("overdue").warnings[0]
        assert team.listed() == keys

    def test_a_last_page_below_its_total_fails_the_run(self, team, cloud):
        fill(cloud, 120)
        cloud.fail("search/jql", "cut_short", times=None)
        run = team.run("overdue")
        assert (run.outcome, team.texts()) == ("failed", [])
        assert "gave 50 of 120 issues" in run.detail

    def test_it_asks_for_the_email(self, team, cloud):
        team.set("sources.jira", email=None)
        assert "On Cloud also set email" in team.run("overdue").detail


def test_a_context_path_and_a_private_authority_and_a_netrc(team, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    monkeypatch.setenv("NETRC", str(team.write("netrc", "machine 127.0.0.1 login a password b")))
    monkeypatch.setenv(
        "REQUESTS_CA_BUNDLE", str(team.write("other.pem", trustme.CA().cert_pem.bytes()))
    )
    with Jira(context_path="/jira", tls=context) as jira:
        team.use_jira(jira)
        keys = fill(jira, 1)
        assert "set ca_file" in team.run("overdue").detail
        team.write("ca.pem", authority.cert_pem.bytes())
        team.set("sources.jira", ca_file="ca.pem")
        assert (team.run("overdue").outcome, team.listed()) == ("ok", keys)


def paragraph(*texts):
    return {"type": "paragraph", "content": [{"type": "text", "text": each} for each in texts]}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, ""),
        (2.0, "2"),
        ("-1", "-1"),
        ({"value": "Refund", "child": {"value": "Card"}}, "Refund / Card"),
        ([{"name": "A"}, "b", None], "A / b"),
        ({"requestType": {"name": "Refund"}, "_links": {}}, "Refund"),
        ({"key": "BTS-1", "fields": {"summary": "A parent"}}, "BTS-1"),
        ({"name": "Time to resolution", "ongoingCycle": {"breached": True}}, "Breached"),
        ({"name": "Time to resolution", "completedCycles": [{"breached": False}]}, "Met"),
        (
            {"type": "doc", "content": [paragraph("One ", "line"), paragraph("Two")]},
            "One line\nTwo",
        ),
    ],
)
def test_every_shape_of_field_is_text(value, text):
    assert field_text(value) == text
