"""What is posted where, in which order and how fast."""

from logging.handlers import BufferingHandler

import pytest

from bot.delivery.marker import Kind, Waiting, marker_of
from jobs.alerts import life
from jobs.runtime.report import progress_log
from storage import alerts, outbox
from storage.outbox import Priority
from tests.delivery.host import HISTORY, POST, REPLIES, SECOND
from tests.doubles.slack import buttons
from tests.team import ANN, BOB, HOUR, LEAD, NOW

MEMBERS = "conversations.members"


def test_a_post_is_recorded_as_slack_has_it_and_its_words_are_dropped(host, slack):
    host.queue("a", "b")
    slack.on(POST, lambda: host.clock.advance(2 * SECOND))

    assert host.run() == []

    first, _ = posts = slack.messages()
    assert [marker_of(each).waiting for each in posts] == [Waiting.OTHER_MESSAGES, Waiting.NOTHING]
    entry = host.entry("a")
    assert (entry.state, entry.body, entry.marker) == ("sent", None, marker_of(first).encode())
    assert (entry.channel, entry.bot, entry.ts) == ("C2", slack.bot_id, first["ts"])
    assert (entry.claimed_at, entry.sent_at) == (NOW, NOW + 2 * SECOND)
    assert (host.context.report.counts, host.warnings) == ({"sent": 2}, [])


def test_scheduled_messages_go_first_and_progress_counts_the_whole_run(host, caplog, monkeypatch):
    host.queue("asked", kind=Kind.BREAKDOWN)
    host.queue("late", kind=Kind.ESCALATION)
    host.queue("a")
    reports = BufferingHandler(capacity=100)
    monkeypatch.setattr(progress_log, "handlers", [reports])
    host.start().reconcile()

    with caplog.at_level("INFO", progress_log.name):
        host.sender.deliver([Priority.SCHEDULED])
        assert host.shown() == ["a in C2"]
        host.deliver()

    assert host.shown() == ["a in C2", "late in C2", "asked in C2"]
    progress = {(each.msg, each.done, each.total) for each in reports.buffer}
    assert progress == {("Posting", 1, 1), ("Posting", 2, 3), ("Posting", 3, 3)}


def test_a_delivery_gives_way_between_two_posts(host, slack):
    host.queue("a", "b")
    host.start().deliver(list(Priority), lambda: bool(slack.messages()))
    assert (host.states("a", "b"), host.sender.setbacks.problems()) == (["sent", "queued"], [])


def test_a_message_is_not_posted_once_its_time_is_up(host):
    host.queue("stale", expires_at=NOW)
    host.queue("fresh", expires_at=NOW + SECOND)
    assert (host.run(), host.states("stale", "fresh")) == ([], ["expired", "sent"])


def test_each_destination_keeps_its_own_pace_and_order(host):
    host.team.set("slack", send_interval="2s")
    host.route_to("C3")
    host.queue("a", "b", "c")
    host.queue("x", "y", destination="C3")
    host.queue("d", recipient=ANN)
    host.run()
    assert host.calls("post", "wait") == [
        "post a in C2", "post x in C3", "wait 2s",
        "post b in C2", "post y in C3", "wait 2s",
        "post c in C2", "wait 2s",
        "post d in C2",
    ]  # fmt: skip


def test_the_pace_counts_from_when_a_throttled_post_went_out(host, slack):
    host.team.set("slack", send_interval="2s")
    host.queue("a", "b")
    slack.retry_after = 7
    slack.fail(POST, "429")
    host.run()
    assert host.calls()[1:] == [
        "post a in C2",
        "wait 7s",
        "post a in C2",
        "wait 2s",
        "post b in C2",
    ]


def test_a_slow_post_that_was_not_throttled_uses_up_the_interval(host, slack):
    host.team.set("slack", send_interval="2s")
    host.queue("a", "b")
    slack.on(POST, lambda: host.clock.advance(1.5 * SECOND))
    host.run()
    assert host.calls("wait") == ["wait 0.5s"]


def test_a_thread_that_the_run_started_is_not_read_and_has_one_level(host):
    host.queue("top")
    host.queue("reply", parent_key="top")
    host.queue("more", parent_key="reply")
    host.run()
    assert host.calls()[1:] == ["post top in C2", "post reply under top", "post more under top"]
    assert host.entry("more").thread_ts == host.entry("top").ts


def test_an_older_thread_is_read_once_and_what_it_holds_is_not_repeated(host):
    host.queue("top")
    host.run()
    host.queue("a", "b", "c", parent_key="top")
    host.posted_elsewhere("a", ago=-SECOND, thread_ts=host.entry("top").ts)
    host.run()
    assert host.calls("thread", "post") == ["thread top", "post b under top", "post c under top"]
    assert host.entry("a").channel == "C2"


@pytest.mark.parametrize(
    ("now_in", "fault", "waits"),
    [
        ("C2", "not_in_channel", True),
        ("C1", "missing_scope", True),
        ("C1", "500", True),
        ("C1", "not_in_channel", False),
    ],
)
def test_replies_wait_for_an_unreadable_thread_unless_its_channel_is_gone_for_good(
    host, slack, now_in, fault, waits
):
    host.queue("top")
    host.run()
    host.set(channel=now_in)
    host.queue("reply", parent_key="top")
    host.queue("other")
    slack.fail(REPLIES, fault, times=None)

    problems = host.run()

    if waits:
        assert problems[0].startswith("cannot read a thread's history in C2: Slack said")
        assert (problems[1:], host.states("reply", "other")) == (
            ["1 message not sent yet"],
            ["queued", "sent"],
        )
    else:
        assert (problems, host.shown("C1")) == ([], ["reply in C1", "other in C1"])


class TestAThreadInAnotherChannel:
    @pytest.fixture(autouse=True)
    def _routed_alert(self, host, slack):
        slack.add_channel("C3", "south", members=[ANN])
        host.route_to("C3")
        host.queue("top", destination="C3")
        host.run()

    @staticmethod
    def ping(host, key, recipient=None):
        host.queue(key, kind=Kind.PING, parent_key="top", alert="top", recipient=recipient)

    def test_a_ping_goes_there_only_if_its_reader_can_see_it(self, host):
        self.ping(host, "anyone")
        self.ping(host, "member", ANN)
        self.ping(host, "outsider", BOB)
        host.run()
        assert host.calls("post", MEMBERS) == [
            "post anyone under top", MEMBERS, "post member under top", "post outsider in C2",
        ]  # fmt: skip

    def test_a_reader_who_may_not_see_it_is_pinged_in_the_open(self, host, slack):
        self.ping(host, "member", ANN)
        slack.fail(MEMBERS, "missing_scope")
        assert (host.run(), host.calls("post")) == ([], ["post member in C2"])

    def test_a_ping_whose_thread_is_barred_goes_to_its_own_destination(self, host, slack):
        self.ping(host, "anyone")
        slack.channels["C3"].archived = True
        assert (host.run(), host.shown("C2")) == ([], ["anyone in C2"])

    def test_nothing_goes_there_once_the_route_is_removed(self, host):
        self.ping(host, "anyone")
        host.set(route=None)
        assert (host.run(), host.calls("post")) == ([], ["post anyone in C2"])

    def test_a_reply_that_follows_up_no_alert_goes_to_its_own_destination(self, host):
        host.queue("part", parent_key="top")
        assert (host.run(), host.calls("post")) == ([], ["post part in C2"])


def test_a_lost_answer_is_sought_after_the_rest_are_out_and_it_has_had_time_to_land(host, slack):
    host.team.set("slack", confirm_after="30s")
    host.queue("lost", "landed", "c")
    slack.fail(POST, "reset")
    slack.fail(POST, "posted_reset")
    slack.on(POST, lambda: host.clock.advance(4 * SECOND), after=1)
    slack.on(POST, lambda: host.clock.advance(10 * SECOND), after=2)

    assert host.run() == []

    assert host.calls()[1:] == [
        "post lost in C2", "post landed in C2", "post c in C2",
        "wait 20s", "read C2 from -1h", "post lost in C2",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("details", "order"),
    [({}, "ab"), ({"fingerprints": ("0123456789",)}, "ba"), ({"parent_key": "top"}, "ba")],
    ids=["summary", "list", "reply"],
)
def test_only_a_summary_whose_answer_is_lost_holds_up_the_rest(host, slack, details, order):
    host.queue("a", kind=Kind.DIGEST, **details)
    host.queue("b")
    slack.fail(POST, "reset")
    host.run()
    assert host.shown() == [f"{key} in C2" for key in order]


def test_a_summary_that_is_posted_settles_nothing_early(host, slack):
    host.queue("lost")
    host.queue("summary", kind=Kind.DIGEST)
    slack.fail(POST, "reset")
    host.queue("b")
    host.run()
    assert host.shown() == ["summary in C2", "b in C2", "lost in C2"]


def test_refused_blocks_go_again_as_plain_text_with_a_warning(host, slack):
    host.queue("a", "b")
    slack.refuse("invalid_blocks", lambda post: "blocks" in post)
    assert (host.run(), host.shown()) == ([], ["a in C2", "b in C2"])
    assert host.context.report.counts == {"sent": 2, "plain_text": 2}
    assert host.warnings == [
        f"jobs.overdue: message {key} goes as plain text: Slack said invalid_blocks" for key in "ab"
    ]


def test_a_reply_that_its_thread_refuses_stands_alone(host, slack):
    host.queue("top")
    host.queue("reply", parent_key="top")
    slack.refuse("cannot_reply_to_message", lambda post: post.get("thread_ts"))
    assert (host.run(), host.shown()) == ([], ["top in C2", "reply in C2"])


def test_dropped_metadata_is_reported(host, slack):
    slack.drop_metadata = True
    host.queue("a")
    host.run()
    assert host.warnings == [
        "jobs.overdue: Slack drops our metadata, so only a shorter marker is left"
    ]


@pytest.mark.parametrize("channel", ["C2", "C3"])
def test_a_kept_state_posts_although_a_search_failed_and_says_so(new_host, slack, channel):
    new_host.route_to("C3")
    new_host.run()
    new_host.queue("a", destination=channel)
    slack.fail(HISTORY, "not_in_channel", after=channel == "C3")
    (problem,) = set(new_host.run())
    assert problem.startswith(f"cannot read the history of {channel}: Slack said not_in_channel")
    assert new_host.shown() == [f"a in {channel}"]


def test_a_failed_search_fails_a_run_that_has_nothing_to_post(host, slack):
    slack.fail(HISTORY, "not_in_channel")
    (problem,) = host.run()
    assert problem.startswith("cannot read the history of C2: Slack said not_in_channel")


def test_a_new_channel_gets_no_post_until_it_has_been_searched(host, slack):
    host.set(channel="C1")
    host.queue("a")
    slack.fail(HISTORY, "not_in_channel")
    problems = host.run()
    assert problems[1].startswith("C1: cannot read the history of C1: Slack said not_in_channel")
    assert host.calls() == ["read C1 from -11h"]


class TestAlerts:
    """An alert job lays each message out when its turn comes."""

    @pytest.fixture(autouse=True)
    def _alerted(self, new_host, team):
        team.set("jobs.cases", escalate={"after": "1h", "to": LEAD})
        team.new_cases(1)
        team.run()

    @pytest.mark.parametrize(("channel", "stands_alone"), [("C1", False), ("C2", True)])
    def test_an_escalation_has_buttons_only_away_from_its_alert(
        self, team, slack, clock, channel, stands_alone
    ):
        team.set("jobs.cases", channel=channel)
        clock.advance(HOUR)
        assert team.run(at=NOW + HOUR).outcome == "ok"
        _, escalation = slack.posted
        assert ("thread_ts" not in escalation, bool(buttons(escalation))) == (stands_alone,) * 2

    def test_an_escalation_that_waited_until_the_alert_was_taken_is_dropped(
        self, new_host, team, slack, clock
    ):
        clock.advance(HOUR)
        slack.fail(POST, "is_archived")
        team.run(at=NOW + HOUR)
        (waiting,) = outbox.queued(new_host.state.of("cases"))
        alert = alerts.get(new_host.state.of("cases"), waiting.alert)
        alerts.save(new_host.state.of("cases"), [life.acknowledge(alert, ANN, NOW + HOUR)])

        assert (new_host.run("cases"), new_host.calls("post")) == ([], [])
        assert outbox.get(new_host.state.of("cases"), waiting.key) is None
