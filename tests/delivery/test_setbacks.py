"""How often a failing post is tried, what it holds up, and what the run then says."""

import pytest

from bot.delivery.marker import Kind
from storage.outbox import Priority
from tests.delivery.host import HISTORY, POST
from tests.team import ANN, BOB

ARCHIVED = "Slack said is_archived. Unarchive the channel, or give the job another"
RESTRICTED = "Slack said restricted_action. Ask a workspace admin to let the app post there"
ROUTES = [f"C1{n}" for n in range(7)]


def keys(how_many, prefix="m"):
    return [f"{prefix}{n}" for n in range(how_many)]


def tries(host):
    return [call.split()[1] for call in host.calls("post")]


@pytest.mark.parametrize(
    ("fault", "tried", "waits", "unsent"),
    [
        ("ratelimited", "aaa", ["wait 2s", "wait 4s"], "2 messages"),
        ("request_timeout", "aaab", ["wait 2s", "wait 4s"], "1 message"),
        ("internal_error", "abaa", [], "1 message"),
        ("invalid_blocks", "aaaab", [], "1 message"),
        ("thread_not_found", "aaab", [], "1 message"),
        ("restricted_action", "ab", [], "1 message"),
        ("is_archived", "a", [], "2 messages"),
    ],
)
def test_each_refusal_has_its_tries_in_a_run_and_loses_nothing(
    host, slack, fault, tried, waits, unsent
):
    host.team.set(retry_wait="2s")
    host.queue("a", "b")
    slack.refuse(fault, lambda post: post["text"] == "a")

    (problem,) = host.run()

    assert (tries(host), host.calls("wait")) == (list(tried), waits)
    assert problem.startswith(f"{unsent} not sent yet: cannot post to C2: Slack said {fault}")
    slack.heal()
    assert (host.run(), sorted(host.shown())) == ([], ["a in C2", "b in C2"])


@pytest.mark.parametrize(("fault", "posts"), [("is_archived", 1), ("ratelimited", 3)])
def test_each_destination_that_fails_is_named_and_holds_up_no_other(host, slack, fault, posts):
    host.route_to("C3", "C4")
    host.queue("a", destination="C3")
    host.queue("b", destination="C4")
    host.queue("c", destination="C4", recipient=ANN)
    host.queue("d")
    slack.refuse(fault, lambda post: post["channel"] != "C2")
    said = ARCHIVED if fault == "is_archived" else "Slack said ratelimited"

    assert host.run() == [
        f"cannot post to C4: {said}",
        f"3 messages not sent yet: cannot post to C3: {said}",
    ]
    assert tries(host) == ["a"] * posts + ["b"] * posts + ["d"]


@pytest.mark.parametrize(
    ("method", "fault", "reached"),
    [
        (POST, "ratelimited", 5),
        (POST, "is_archived", 7),
        (HISTORY, "500", 5),
        (HISTORY, "not_in_channel", 7),
    ],
)
def test_five_passing_failures_in_a_row_mean_that_slack_is_down(
    host, slack, method, fault, reached
):
    host.route_to(*ROUTES)
    for channel in ROUTES:
        host.queue(channel, destination=channel)
    host.start().reconcile()
    slack.fail(method, fault, times=None)

    assert host.deliver()[-1].startswith("7 messages not sent yet")

    assert sorted(host.sender.setbacks.blocked) == ROUTES[:reached]
    assert host.sender.setbacks.is_slack_down is (reached == 5)


def test_a_post_that_gets_through_shows_that_slack_is_up(host, slack):
    host.route_to(*ROUTES)
    for channel in ROUTES:
        host.queue(channel, destination=channel)
    slack.refuse("ratelimited", lambda post: post["channel"] not in (ROUTES[1], ROUTES[6]))
    host.run()
    assert [each.split()[0] for each in host.shown()] == [ROUTES[1], ROUTES[6]]


def test_ten_refusals_in_a_row_stop_a_channel_but_not_in_the_next_run(host, slack):
    bad = keys(10)
    host.queue("first", *bad, "good")
    slack.refuse("restricted_action", lambda post: post["text"] in bad)

    assert host.run() == [f"11 messages not sent yet: cannot post to C2: {RESTRICTED}"]
    assert (tries(host), host.sender.setbacks.is_slack_down) == (["first", *bad], False)

    host.run()
    assert tries(host) == [*bad, "good"]


def test_a_channel_that_refuses_every_message_is_no_sign_that_slack_is_down(host, slack):
    host.route_to(*ROUTES[:5])
    host.queue(*keys(10))
    for channel in ROUTES[:5]:
        host.queue(channel, destination=channel)
    slack.refuse("restricted_action", lambda post: post["channel"] == "C2")
    slack.refuse("ratelimited", lambda post: post["channel"] in ROUTES[:4])
    host.run()
    assert host.shown() == [f"{ROUTES[4]} in {ROUTES[4]}"]


def test_refusals_that_are_not_in_a_row_stop_nothing(host, slack):
    host.queue(*keys(9), "good", "m9", "better")
    slack.refuse("restricted_action", lambda post: post["text"].startswith("m"))
    host.run()
    assert host.shown() == ["good in C2", "better in C2"]


def test_lost_answers_do_not_count_as_refusals(host, slack):
    host.queue(*keys(11))
    slack.refuse("internal_error")
    host.run()
    assert sorted(tries(host)) == sorted(keys(11) * 3)


@pytest.mark.parametrize(("fault", "runs"), [("restricted_action", 1), ("internal_error", 2)])
def test_replies_go_without_a_heading_that_slack_will_not_take(host, slack, fault, runs):
    host.queue("top")
    host.queue("reply", parent_key="top")
    slack.refuse(fault, lambda post: post["text"] == "top")
    for _ in range(runs):
        assert host.shown() == []
        host.run()
    assert host.shown() == ["reply in C2"]


def test_a_refused_heading_frees_only_its_own_replies(host, slack):
    host.queue("refused", "unanswered")
    host.queue("freed", parent_key="refused")
    host.queue("waiting", parent_key="unanswered")
    slack.refuse("restricted_action", lambda post: post["text"] == "refused")
    slack.refuse("internal_error", lambda post: post["text"] == "unanswered")
    host.run()
    assert host.shown() == ["freed in C2"]


def test_a_refused_heading_is_dropped_once_its_alerts_are_out(new_host, team, slack):
    team.set("jobs.cases", thread_above=0)
    cases = team.new_cases(2)
    slack.fail(POST, "restricted_action")
    assert (team.run().outcome, team.alerted_cases(), len(slack.messages())) == ("ok", cases, 2)


@pytest.mark.parametrize(
    ("method", "fault", "why"),
    [
        ("conversations.open", "user_disabled", "cannot open a direct conversation with UANN: "),
        (POST, "messages_tab_disabled", ""),
        (POST, "restricted_action", ""),
    ],
)
def test_whoever_cannot_be_written_to_is_named_in_the_channel(host, slack, method, fault, why):
    host.set(direct=True)
    host.queue("a", "b", recipient=ANN)
    host.queue("c", recipient=BOB)
    slack.fail(method, fault)

    assert (host.run(), host.shown()) == ([], ["a in C2", "b in C2", "c in DUBOB"])

    (warning,) = host.warnings
    assert warning.startswith(
        f"jobs.overdue: @UANN is named in the channel, not written to: {why}Slack said {fault}"
    )


@pytest.mark.parametrize(
    ("method", "fault"), [("conversations.open", "500"), (POST, "ratelimited")]
)
def test_a_passing_failure_does_not_make_a_direct_message_public(host, slack, method, fault):
    host.set(direct=True)
    host.queue("a", recipient=ANN)
    slack.fail(method, fault, times=None)
    problems = host.run()
    assert "@UANN: " in problems[0]
    assert (host.shown(), host.warnings) == ([], [])


def test_posts_that_cannot_be_sought_stay_uncertain_and_the_run_gives_the_way_out(host, slack):
    host.queue(*keys(6))
    slack.fail(POST, "internal_error", times=None)
    slack.fail(HISTORY, "is_archived", times=None, after=1)

    assert host.run() == [
        f"cannot read the history of C2: {ARCHIVED}",
        "6 messages not sent yet: cannot post to C2: Slack said internal_error. Uncertain until "
        "Slack's history can be read: m0, m1, m2, m3, m4 and 1 more. If you see one in Slack, "
        "end it with `duebell mark-sent overdue m0`",
    ]
    assert (tries(host), len(host.calls("read"))) == (keys(6), 2)


def test_messages_that_were_not_due_in_this_delivery_do_not_fail_it(host, slack):
    host.queue("a")
    host.queue("asked", kind=Kind.BREAKDOWN)
    slack.fail(POST, "ratelimited")
    host.start().reconcile()
    assert (host.deliver([Priority.SCHEDULED]), host.shown()) == ([], ["a in C2"])
