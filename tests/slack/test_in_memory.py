from bot.slack.api import Result
from bot.slack.in_memory import InMemorySlack, Post

METADATA = {"event_type": "test", "event_payload": {"marker": "1"}}


def test_an_edit_replaces_a_post_and_keeps_its_metadata():
    slack = InMemorySlack()
    parent = slack.post("#a", None, {"text": "parent"}).ts
    ts = slack.post("#a", parent, {"text": "old", "blocks": [{}], "metadata": METADATA}).ts

    assert slack.update("#a", ts, {"text": "new"}).result is Result.POSTED

    edited = Post("#a", ts, parent, {"text": "new", "metadata": METADATA})
    assert slack.posts[1:] == [edited]
    assert slack.message("#a", ts, parent).items() >= edited.payload.items()


def test_a_dry_run_can_edit_a_message_that_only_slack_holds():
    slack = InMemorySlack()
    assert slack.message("C1", "1.000001", None) is None
    assert slack.update("C1", "1.000001", {"text": "new"}).result is Result.POSTED
    assert slack.posts == []
