"""What is searched in Slack, how far back, and what counts as the job's own.

Spans are in hours from ten in the morning. A digest needs its own day, so with the hour's margin
for a wrong clock, a whole search is "from -11h".
"""

import pytest

from bot.delivery.marker import Kind, Waiting
from jobs.runtime.errors import Failure
from jobs.runtime.times import wall_clock
from storage import outbox
from storage.outbox import Claim
from tests.delivery.host import HISTORY, JOB, POST, SECOND
from tests.doubles.slack_workspace import SITE
from tests.team import ANN, BOB, DAY, HOUR, NOW

LIST = "users.conversations"
NOT_INVITED = (
    "cannot read the history of {}: Slack said not_in_channel. "
    "Invite the bot: type /invite @Duebell in that channel"
)


def restore(host):
    host.state.execute("UPDATE jobs SET must_look = 1")


def test_a_new_state_reads_every_destination_once_and_repeats_nothing(new_host, slack):
    new_host.route_to("C3")
    new_host.set(former_channels=["C1"])
    places = ["C2", "C3", "C1", slack.direct_channel(ANN).id]
    for channel in places:
        new_host.posted_elsewhere(channel, channel)
    new_host.queue(*places)
    new_host.queue("new", destination="C3")

    assert new_host.run() == []

    reads = [f"read {channel} from -11h" for channel in places]
    assert new_host.calls() == [LIST, *reads, "post new in C3"]
    assert [new_host.entry(key).channel for key in places] == places
    record = new_host.context.record()
    assert (record.reconciled_at, record.searched_from) == (NOW, NOW - 11 * HOUR)
    assert (record.bots, record.workspace_url) == ([slack.bot_id], SITE)


@pytest.mark.parametrize(("direct", "reads"), [(False, []), (True, ["read DUANN from -11h"])])
def test_with_usernames_only_a_direct_job_reads_conversations(new_host, slack, direct, reads):
    new_host.team.set("slack", mentions="username")
    new_host.set(direct=direct)
    slack.direct_channel(ANN)
    new_host.run()
    assert new_host.calls("read") == ["read C2 from -11h", *reads]


def test_a_kept_state_reads_only_where_it_posts_and_since_it_last_did(new_host, slack):
    new_host.route_to("C3", "C4")
    new_host.set(direct=True)
    slack.direct_channel(ANN)
    new_host.run()
    new_host.clock.advance(3 * HOUR)
    new_host.run()
    assert new_host.calls() == ["read C2 from -1h"]

    new_host.queue("a", "b", destination="C3")
    new_host.queue("c", recipient=ANN)
    new_host.run()

    assert new_host.calls() == [
        "read C2 from +2h",
        "read C3 from -1h", "post a in C3", "post b in C3",
        "read DUANN from -1h", "post c in DUANN",
    ]  # fmt: skip
    assert new_host.context.record().searched_from == NOW - 11 * HOUR


@pytest.mark.parametrize(("queued", "since"), [((), "+37h"), (("a",), "-1h")])
def test_after_a_break_only_what_is_queued_is_sought_beyond_the_usual_span(host, queued, since):
    host.queue(*queued)
    host.clock.advance(2 * DAY)
    host.run()
    assert host.calls("read") == [f"read C2 from {since}"]


def test_a_clock_that_was_set_back_leaves_no_stretch_unread(host):
    host.clock.set_back(3 * HOUR)
    host.run()
    assert host.calls() == ["read C2 from -4h"]


def test_a_restored_state_reads_everywhere_back_to_its_oldest_queued_message(new_host, slack):
    slack.direct_channel(ANN)
    new_host.run()
    new_host.queue("a")
    new_host.clock.advance(2 * DAY)
    new_host.posted_elsewhere("a", "DUANN", ago=47 * HOUR)
    restore(new_host)
    new_host.run()
    assert new_host.calls() == [LIST, "read C2 from -1h", "read DUANN from -1h"]


@pytest.mark.parametrize("seen_in", ["C2", "C3"])
def test_another_states_post_anywhere_has_every_destination_read(new_host, seen_in):
    new_host.route_to("C3", "C4")
    new_host.run()
    new_host.posted_elsewhere("other", seen_in)
    new_host.posted_elsewhere("a", "C4", ago=5 * HOUR)
    new_host.queue("a", destination="C3")

    new_host.run()

    assert new_host.calls()[-3:] == [f"read C{n} from -11h" for n in (2, 3, 4)]
    assert (new_host.calls("post"), new_host.states("a")) == ([], ["sent"])


def test_a_visit_tells_of_news_once_and_goes_on_past_a_failure(host, slack):
    host.route_to("C3", "C4", "C5")
    slack.channels["C3"].bot_is_member = False
    host.posted_elsewhere("a", "C5")
    reconciler = host.start().reconciler

    assert reconciler.visit(["C3", "C4"]) is False
    assert reconciler.visit(["C3"]) is False
    assert host.calls() == ["read C3 from -11h", "read C4 from -11h"]
    assert {name: str(why) for name, why in reconciler.failures.items()} == {
        "C3": NOT_INVITED.format("C3")
    }
    assert reconciler.visit(["C5"]) is True


@pytest.mark.parametrize("seen_in", ["C2", "C3"])
def test_nothing_is_posted_after_another_states_post_until_all_is_read(new_host, slack, seen_in):
    new_host.route_to("C3")
    new_host.run()
    new_host.posted_elsewhere("other", seen_in)
    new_host.queue("a", destination="C3")
    slack.fail(LIST, "500", times=4)
    with pytest.raises(Failure, match="cannot list the bot's direct conversations"):
        new_host.run()
    assert (new_host.run(), new_host.calls()[0]) == ([], LIST)


def test_a_channel_that_the_job_left_is_read_one_last_time(host):
    host.set(channel="C1")
    host.run()
    assert host.calls() == ["read C1 from -11h", "read C2 from -1h"]
    host.run()
    assert host.calls() == ["read C1 from -1h"]


def test_a_restored_state_also_reads_the_channel_that_the_job_left(host):
    host.queue("a")
    host.posted_elsewhere("a")
    host.set(channel="C1")
    restore(host)
    assert (host.run(), host.shown()) == ([], ["a in C2"])


def test_a_left_channel_that_shuts_the_bot_out_is_passed_over_in_silence(host, slack):
    host.set(channel="C1")
    slack.channels["C2"].bot_is_member = False
    assert (host.run(), host.warnings) == ([], [])


def test_a_route_that_cannot_be_searched_gets_no_post_until_it_can(new_host, slack):
    new_host.route_to("C3")
    slack.channels["C3"].bot_is_member = False
    new_host.queue("a", destination="C3")
    new_host.queue("b")
    why = NOT_INVITED.format("C3")

    assert new_host.run() == [f"C3: {why}", "1 message not sent yet"]

    assert new_host.warnings == [f"jobs.overdue: C3 was not searched: {why}"]
    assert new_host.calls() == [LIST, "read C2 from -11h", "read C3 from -11h", "post b in C2"]
    slack.channels["C3"].bot_is_member = True
    assert new_host.run() == []
    assert new_host.calls()[1:] == ["read C3 from -11h", "post a in C3"]


def test_a_routed_name_that_is_not_found_is_skipped_and_not_sought_twice(new_host):
    new_host.set(route={"by": "region", "to": {"South": "#gone"}})
    new_host.queue("a", destination="#gone")
    problem, _ = new_host.run()
    assert problem.startswith("#gone: cannot find #gone among the bot's channels")
    assert new_host.warnings[0].startswith("jobs.overdue: #gone was not searched: cannot find")
    assert new_host.calls(LIST) == [LIST] * 3  # public, private and direct


@pytest.mark.parametrize(
    ("fault", "times", "after"),
    [("500", None, 1), ("missing_scope", 1, 1), ("not_in_channel", None, 0)],
    ids=["a passing failure", "the app's own refusal", "nothing can be read"],
)
def test_a_new_state_that_cannot_know_what_was_sent_stops(new_host, slack, fault, times, after):
    new_host.route_to("C3")
    slack.fail(HISTORY, fault, times, after)
    with pytest.raises(Failure, match=f"cannot read the history of C{2 + after}: .*{fault}"):
        new_host.run()
    assert new_host.context.record().must_reconcile


def test_the_only_channel_is_never_skipped(new_host, slack):
    new_host.set(former_channels=["C1"])
    slack.fail(HISTORY, "not_in_channel")
    with pytest.raises(Failure, match="history of C2: Slack said not_in_channel"):
        new_host.run()


def test_routes_go_on_while_the_jobs_own_channel_is_shut(new_host, slack):
    new_host.route_to("C3")
    slack.channels["C2"].bot_is_member = False
    new_host.queue("a", destination="C3")
    assert (new_host.run(), new_host.shown()) == ([], ["a in C3"])


def test_only_the_jobs_own_markers_from_its_own_bots_count(host):
    host.team.set("slack", former_bots=["BOLD"])
    host.queue("ours", "former", "copied", "other_job")
    host.posted_elsewhere("ours", ago=4 * SECOND)
    host.posted_elsewhere("former", ago=3 * SECOND, bot="BOLD")
    host.posted_elsewhere("copied", ago=2 * SECOND, bot="BOTHER")
    host.posted_elsewhere("other_job", ago=SECOND, job="cases")
    host.run()
    assert host.calls("post") == ["post copied in C2", "post other_job in C2"]


@pytest.mark.parametrize(
    ("post", "remedy"),
    [({"bot": "BOLD"}, r'set former_bots = \["BOLD"\]'), ({"job": "old"}, "If you renamed it")],
)
def test_a_first_search_stops_at_signs_of_another_bot_or_name(new_host, post, remedy):
    new_host.posted_elsewhere("a", kind=Kind.DIGEST, **post)
    with pytest.raises(Failure, match=remedy):
        new_host.run()


def test_a_new_bot_trusts_the_old_ones_posts_and_opens_its_own_conversations(
    host, slack, monkeypatch
):
    host.set(direct=True)
    host.queue("a", recipient=ANN)
    host.run()
    host.queue("b")
    host.posted_elsewhere("b")
    old = slack.bot_id
    slack.swap_bot()
    monkeypatch.setenv("SLACK_BOT_TOKEN", slack.bot_token)
    del slack.channels["DUANN"]
    host.queue("c", recipient=ANN)

    assert host.run() == []
    assert host.calls("post", "conversations.open") == ["conversations.open", "post c in DUANN"]

    host.queue("d", recipient=ANN)
    host.run()
    assert host.calls("post", "conversations.open") == ["post d in DUANN"]
    assert host.context.record().bots == [old, slack.bot_id]


def test_only_threads_that_may_hold_the_jobs_replies_are_read(new_host, slack):
    def thread(key, hours, **marks):
        ts = new_host.posted_elsewhere(key, ago=hours * HOUR, **marks)
        new_host.posted_elsewhere(f"in_{key}", ago=hours * HOUR - SECOND, thread_ts=ts)
        return ts

    thread("list", 1, kind=Kind.DIGEST)
    thread("alert", 2)
    thread("theirs", 3, kind=Kind.DIGEST, job="cases")
    slack.delete("C2", thread("deleted", 4))

    new_host.run()

    assert new_host.calls("thread") == ["thread list", "thread This message was deleted."]
    keys = ("list", "in_list", "alert", "in_alert", "in_theirs", "in_deleted")
    assert new_host.states(*keys) == ["sent", "sent", "sent", None, None, "sent"]
    assert (new_host.entry("in_list").parent_key, new_host.entry("in_list").channel) == (
        "list",
        "C2",
    )


def test_a_search_further_back_is_made_once(host):
    host.posted_elsewhere("old", ago=20 * HOUR)
    reconciler = host.start().reconciler
    spans = [11, 15, 15, 24, 12]
    found = [reconciler.search_back_to(NOW - hours * HOUR) for hours in spans]
    assert found == [False, False, False, True, False]
    assert host.calls("read") == ["read C2 from -15h", "read C2 from -24h"]


@pytest.mark.parametrize(("direct", "reads"), [(False, []), (True, ["read DUANN from -24h"])])
def test_a_search_further_back_skips_what_is_shut_and_only_a_direct_job_reads_conversations(
    host, slack, direct, reads
):
    host.set(direct=direct, former_channels=["C1"])
    slack.direct_channel(ANN)
    slack.channels["C1"].bot_is_member = False
    host.start().reconciler.search_back_to(NOW - DAY)
    assert host.calls("read") == ["read C2 from -24h", "read C1 from -24h", *reads]
    assert host.warnings == [f"jobs.overdue: C1 was not searched: {NOT_INVITED.format('C1')}"]


def test_no_search_goes_further_back_before_the_first(new_host):
    assert new_host.start().reconciler.search_back_to(NOW - DAY) is False
    assert new_host.calls() == []


class TestAnotherHost:
    """A post is in flight for 1 + 5 + 30 seconds, and a host is quiet after 30 + 2 + 0.25."""

    @pytest.fixture(autouse=True)
    def _paces(self, team):
        team.set("slack", send_interval="1s", confirm_after="30s")

    def test_a_newcomer_waits_until_it_is_quiet(self, new_host, slack):
        def post(key):
            new_host.posted_elsewhere(key, ago=SECOND, waiting=Waiting.OTHER_MESSAGES)

        new_host.queue("a", "b", "c", "d")
        new_host.posted_elsewhere("earlier")
        post("a")
        slack.on(HISTORY, lambda: post("b"), after=1)
        slack.on(HISTORY, lambda: post("c"), after=2)

        new_host.run()

        read, wait = "read C2 from -11h", "wait 32.25s"
        assert new_host.calls() == [LIST, read, *[wait, read] * 3, "post d in C2"]

    @pytest.mark.parametrize(
        ("seconds", "waiting", "slack_is_ahead", "waits"),
        [(35, 1, 0, 1), (36, 1, 0, 0), (1, 0, 0, 0), (1, 1, 60, 0), (35, 2, None, 1)],
    )
    def test_it_is_waited_for_only_just_after_a_post_with_more_to_come(
        self, new_host, slack, seconds, waiting, slack_is_ahead, waits
    ):
        slack.clock_offset = None if slack_is_ahead is None else slack_is_ahead * SECOND
        new_host.posted_elsewhere("a", ago=seconds * SECOND, waiting=Waiting(waiting))
        new_host.run()
        assert new_host.calls("wait") == ["wait 32.25s"] * waits

    def test_a_slow_search_does_not_make_its_post_seem_old(self, new_host, slack):
        new_host.posted_elsewhere("a", ago=SECOND, waiting=Waiting.OTHER_MESSAGES)
        slack.on(HISTORY, lambda: new_host.clock.advance(50 * SECOND), when="after")
        new_host.run()
        assert new_host.calls("wait") == ["wait 32.25s"]

    def test_a_refusal_after_the_wait_is_not_taken_for_quiet(self, new_host, slack):
        new_host.posted_elsewhere("a", ago=SECOND, waiting=Waiting.OTHER_MESSAGES)
        slack.fail(HISTORY, "not_in_channel", after=1)
        with pytest.raises(Failure, match="not_in_channel"):
            new_host.run()

    def test_a_restored_state_searches_as_far_after_the_wait(self, host):
        host.posted_elsewhere("old", ago=5 * HOUR)
        host.posted_elsewhere("a", ago=SECOND, waiting=Waiting.OTHER_MESSAGES)
        restore(host)
        host.run()
        assert host.states("old", "a") == ["sent", "sent"]

    def test_a_states_own_last_post_is_not_taken_for_another_hosts(self, host, slack):
        host.queue("a", "b")
        slack.fail(POST, "is_archived", after=1)
        host.run()
        host.start().reconcile()
        assert host.calls() == ["read C2 from -1h"]


class TestAfterAKill:
    @staticmethod
    def claim(host, key, at, thread_ts=None, bot=None):
        outbox.claim(host.state.of(JOB), key, Claim("C2", bot or host.slack.bot_id, thread_ts, at))

    def test_posts_are_sought_once_from_the_first_claim_when_they_have_had_time_to_land(self, host):
        host.team.set("slack", confirm_after="30s")
        host.queue("landed", "lost")
        self.claim(host, "landed", NOW - 3 * HOUR, bot="BOLD")
        self.claim(host, "lost", NOW - 2 * HOUR)
        host.posted_elsewhere("landed", ago=3 * HOUR, bot="BOLD")

        assert host.run() == []

        assert host.calls()[1:] == ["wait 30s", "read C2 from -4h", "post lost in C2"]
        assert host.entry("landed").channel == "C2"

    def test_a_claim_from_a_clock_that_was_ahead_neither_hides_the_post_nor_stalls(self, host):
        host.team.set("slack", confirm_after="30s")
        host.queue("a")
        self.claim(host, "a", NOW + DAY)
        outbox.mark_sending_uncertain(host.state.of(JOB), NOW + DAY)
        host.run()
        assert host.calls()[1:] == ["wait 30s", "read C2 from -0.99h", "post a in C2"]

    def test_time_that_has_passed_since_counts_towards_the_wait(self, host, slack):
        host.team.set("slack", confirm_after="30s")
        host.queue("a")
        self.claim(host, "a", NOW)
        slack.fail(HISTORY, "missing_scope", after=1)
        host.run()
        assert host.states("a") == ["uncertain"]
        host.run()
        assert host.calls("wait", "post") == ["post a in C2"]

    @pytest.mark.parametrize("in_thread", [True, False], ids=["thread", "channel"])
    def test_a_reply_is_sought_in_its_thread_and_in_the_channel(self, host, in_thread):
        top = host.posted_elsewhere("top", ago=5 * HOUR)
        host.queue("reply", parent_key="top")
        self.claim(host, "reply", wall_clock() - 3 * HOUR, top)
        host.posted_elsewhere("reply", ago=3 * HOUR, thread_ts=top if in_thread else None)
        host.run()
        assert host.calls()[1:] == ["read C2 from -4h", "thread top"]
        assert host.states("reply") == ["sent"]

    def test_each_place_is_searched_for_its_own_posts(self, host, slack):
        host.set(direct=True)
        host.queue("a")
        host.queue("b", recipient=BOB)
        slack.fail(POST, "posted_reset", times=2)
        assert (host.run(), host.shown()) == ([], ["a in C2", "b in DUBOB"])


def test_a_search_for_one_kind_goes_as_far_back_as_it_is_told(host):
    host.posted_elsewhere("report", ago=2 * DAY, kind=Kind.BREAKDOWN)
    host.posted_elsewhere("digest", kind=Kind.DIGEST)
    host.posted_elsewhere("theirs", kind=Kind.BREAKDOWN, job="other")
    host.start().reconciler.look_for(Kind.BREAKDOWN, "C2", NOW - 3 * DAY)
    assert host.calls("read") == ["read C2 from -73h"]
    assert host.states("report", "digest", "theirs") == ["sent", None, None]
    assert host.entry("report").channel == "C2"


def test_privacy_that_slack_does_not_tell_is_unknown_and_counts_as_private(host):
    host.slack.add_channel("C3", "legal", private=True)
    reconciler, names = host.start().reconciler, ("#overdue", "#legal", "#gone")
    assert [reconciler.privacy_of(name) for name in names] == [False, True, None]
    assert [reconciler.is_private(name) for name in names] == [False, True, True]
