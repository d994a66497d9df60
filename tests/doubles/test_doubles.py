"""The doubles refuse what the services refuse, as seen through the real clients."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.client import HTTPException

import pytest
import requests
from slack_bolt import App
from slack_bolt.adapter.socket_mode.websocket_client import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from .jira import Jira, issue
from .slack import Slack, mentioned, pinged, text_of
from .waiting import wait_for

START = datetime(2026, 5, 25, tzinfo=UTC)
MARKER = {"event_type": "alert", "event_payload": {"id": "1"}}


@pytest.fixture
def slack():
    with Slack() as slack:
        slack.add_channel("C1", "alerts", members=["U1"])
        yield slack


def client(slack):
    return WebClient(slack.bot_token, base_url=slack.url, retry_handlers=[])


def post(slack, **fields):
    defaults = {"channel": "C1", "text": "hi", "unfurl_links": False, "unfurl_media": False}
    return client(slack).chat_postMessage(**defaults | fields)


def section(text, **fields):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}, **fields}


def plain(text):
    return {"type": "plain_text", "text": text}


def menu(kind, *values):
    options = [{"text": plain(value[:9].upper()), "value": value} for value in values]
    return {"type": kind, "action_id": "choose", "options": options}


@pytest.mark.parametrize(
    ("blocks", "error"),
    [
        ([section("")], "invalid_blocks"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([section("x")] * 51, "invalid_blocks"),
        ([section("x", block_id="same")] * 2, "invalid_blocks"),
        ([{"type": "banner"}], "invalid_blocks"),
        ([section("x", accessory=menu("overflow", *"abcdef"))], "invalid_blocks"),
        ([section("x", accessory=menu("overflow", "a", "a"))], "invalid_blocks"),
        ([section("x", accessory=menu("static_select"))], "invalid_blocks"),
        ([section("x", accessory=menu("static_select", "v" * 151))], "invalid_blocks"),
        ([section("x" * 3000)] * 4, "msg_blocks_too_long"),
    ],
)
def test_slack_refuses_blocks_over_its_limits(slack, blocks, error):
    with pytest.raises(SlackApiError, match=error):
        post(slack, blocks=blocks)
    assert slack.violations
    assert not slack.messages()


@pytest.mark.parametrize(
    "fields",
    [
        {"blocks": [section("look @here")]},
        {"text": "<!channel>"},
        {"text": "R&am…"},
        {"text": "<https://jira.example/browse/BTS-1|BT"},
        {"text": "<@username>"},
        {"text": "x" * 4001},
        {"text": "가" * 1334},
        {"text": "<!date^1^{time}>"},
        {"blocks": [{"type": "header", "text": plain("<!date^1^{time}|then>")}]},
        {"blocks": [{"type": "header", "text": plain("<!subteam^S1>")}]},
        {"unfurl_media": None},
        {"metadata": {"event_type": "no spaces", "event_payload": {}}},
    ],
)
def test_an_unsafe_post_lands_and_is_a_violation(slack, fields):
    assert "metadata" not in post(slack, **fields)["message"]
    assert len(slack.violations) == 1


def test_sound_markup_is_no_violation(slack):
    text = "> <@U1> R&amp;D <https://jira.example/?a=1&b=2|a &lt; b> <!date^1^{time}|then>"
    post(slack, blocks=[section(text)])
    assert slack.violations == []
    assert pinged(slack.messages()[0]) == {"U1"}


def test_history_is_paged_and_hides_replies_and_payloads(slack):
    slack.page_size = 2
    sent = [post(slack, metadata=MARKER)["ts"] for _ in range(5)]
    reply = post(slack, thread_ts=sent[1])["ts"]
    pages = client(slack).conversations_history(channel="C1", oldest=sent[0], limit=200)
    found = [message for page in pages for message in page["messages"]]
    assert [message["ts"] for message in found] == sent[:0:-1]
    assert found[-1]["metadata"] == {"event_type": "alert"}
    assert found[-1]["latest_reply"] == reply
    thread = client(slack).conversations_replies(channel="C1", ts=sent[1], oldest=reply)
    assert [message["ts"] for message in thread["messages"]] == [sent[1]]


def test_an_edit_pings_nobody_and_keeps_only_the_metadata(slack):
    ts = post(slack, text="<@U1>", blocks=[section("<@U1> <!subteam^S1>")], metadata=MARKER)["ts"]
    client(slack).chat_update(channel="C1", ts=ts, text="<@U2>", parse="none")
    (message,) = slack.messages()
    assert (message["blocks"], message["metadata"], mentioned(message)) == ([], MARKER, {"U2"})
    assert "edited" in message
    assert [(who, each["text"]) for who, each in slack.pings()] == [
        ("S1", "<@U1>"),
        ("U1", "<@U1>"),
    ]


def test_an_edit_is_refused_for_a_members_id_and_for_too_many_bytes(slack):
    slack.add_user("U1", "ann")
    sent = post(slack, channel="U1")
    with pytest.raises(SlackApiError, match="channel_not_found"):
        client(slack).chat_update(channel="U1", ts=sent["ts"], text="new")
    with pytest.raises(SlackApiError, match="msg_too_long"):
        client(slack).chat_update(channel=sent["channel"], ts=sent["ts"], text="가" * 1334)


def test_a_deleted_parent_keeps_its_replies_under_a_tombstone(slack):
    parent = post(slack, metadata=MARKER)["ts"]
    reply = post(slack, thread_ts=parent)["ts"]
    slack.delete("C1", parent)
    (stub,) = client(slack).conversations_history(channel="C1")["messages"]
    assert (stub["subtype"], stub["reply_users"]) == ("tombstone", [slack.bot_user_id])
    assert not stub.keys() & {"bot_id", "metadata"}
    assert (
        client(slack).conversations_replies(channel="C1", ts=parent)["messages"][1]["ts"] == reply
    )


def test_a_choice_on_home_comes_with_the_view_and_no_way_to_respond(slack):
    blocks = [section(key, accessory=menu("overflow", key), block_id=key) for key in "ab"]
    client(slack).views_publish(user_id="U1", view={"type": "home", "blocks": blocks})
    app = App(client=client(slack))
    app.action("choose")(lambda ack: ack())
    handler = SocketModeHandler(app, slack.app_token)
    handler.connect()
    try:
        slack.wait_connected()
        sent = slack.click(slack.home("U1"), "choose", "U1", option="B").payload
    finally:
        handler.close()
    (action,) = sent["actions"]
    assert (action["block_id"], action["selected_option"]["value"]) == ("b", "b")
    assert sent.keys() & {"view", "channel", "message", "response_url"} == {"view"}


def test_slack_checks_scopes_and_membership(slack):
    slack.scopes.remove("channels:history")
    with pytest.raises(SlackApiError, match="missing_scope"):
        client(slack).conversations_history(channel="C1")
    slack.channels["C1"].bot_is_member = False
    with pytest.raises(SlackApiError, match="not_in_channel"):
        post(slack)


@pytest.mark.parametrize(
    "fault",
    ["429", "500", "reset", "html", "hang", "is_archived", "lands_late"]
    + [f"posted_{how}" for how in ("500", "internal_error", "reset", "cut", "hang")],
)
def test_a_fault_fails_the_call_whether_or_not_it_posted(slack, fault):
    slack.hang_seconds = slack.late_seconds = 0.01
    slack.fail("chat.postMessage", fault)
    with pytest.raises((SlackApiError, OSError, HTTPException)):
        post(slack)
    post(slack)
    wait_for(lambda: len(slack.messages()) == 1 + fault.startswith(("posted_", "lands_")))
    assert slack.faults_injected == 1


def test_slack_comes_back_on_the_same_port(slack):
    slack.go_down()
    with pytest.raises(OSError, match="refused"):
        post(slack)
    slack.come_back()
    assert post(slack)["ok"]


def test_bolt_answers_over_the_socket_and_is_held_to_the_response_limits(slack):
    app = App(client=client(slack))
    button = {"type": "button", "action_id": "more", "text": {"type": "plain_text", "text": "More"}}

    @app.command("/due")
    def due(ack, command):
        ack(blocks=[section(command["text"], accessory=button)])

    @app.action("more")
    def more(ack, respond):
        ack()
        respond("careless")
        for _ in range(5):
            respond("careful", replace_original=False)

    handler = SocketModeHandler(app, slack.app_token)
    handler.connect()
    try:
        slack.wait_connected()
        with ThreadPoolExecutor(50) as pool:
            answers = list(pool.map(lambda n: slack.command("/due", str(n)).answer(), range(50)))
        assert [text_of(answer) for answer in answers] == [f"{n}\nMore" for n in range(50)]
        click = slack.click(answers[0], "more", "U1")
        wait_for(lambda: len(slack.violations) == 2)
        assert len(click.responses) == 5
    finally:
        handler.close()


def jira_with_issues(**options):
    jira = Jira(page_cap=3, **options)
    jira.issues = [issue(n, START + timedelta(days=n)) for n in range(10)]
    return jira


def ask(jira, path, **body):
    with requests.Session() as session:
        session.trust_env = False
        if jira.cloud:
            session.auth = (jira.email, jira.token)
        else:
            session.headers["Authorization"] = f"Bearer {jira.token}"
        return session.post(f"{jira.url}/rest/api/{path}", json=body, timeout=5)


def test_data_center_shortens_pages_silently():
    with jira_with_issues(context_path="/jira") as jira:
        jql = '(summary ~ "order by (") AND created >= "2026-05-27" ORDER BY id ASC'
        page = ask(jira, "2/search", jql=jql, maxResults=1000, fields=["summary"]).json()
    assert page["total"] == 8
    assert [each["fields"] for each in page["issues"]] == [
        {"summary": f"Ticket {n}"} for n in (2, 3, 4)
    ]


@pytest.mark.parametrize(
    "jql", ["(a = b ORDER BY key) AND c = d", "(a = b", "nonsense = 1", "id > 7", "() AND a = b"]
)
def test_data_center_refuses_bad_jql(jql):
    with jira_with_issues() as jira:
        assert ask(jira, "2/search", jql=jql).status_code == 400


def test_a_bad_token_finds_nothing_and_says_so_only_in_headers():
    with jira_with_issues() as jira:
        answer = requests.get(f"{jira.url}/rest/api/2/search", auth=("a", "b"), timeout=5)
    assert (answer.status_code, answer.json()["issues"]) == (200, [])
    assert answer.headers["X-AUSERNAME"] == "anonymous"


def test_cloud_pages_by_token_and_omits_issues_silently():
    with jira_with_issues(scoped=True) as jira:
        jql = "project = BTS ORDER BY id ASC"
        assert ask(jira, "2/search", jql=jql).status_code == 410
        first = ask(jira, "3/search/jql", jql=jql, maxResults=6).json()
        rest = ask(jira, "3/search/jql", jql=jql, nextPageToken=first["nextPageToken"]).json()
        assert first["issues"] + rest["issues"] == [{"id": each["id"]} for each in jira.issues]
        assert rest["isLast"]
        jira.withheld, jira.issue_errors = {"10001"}, {"10002": 1}
        bulk = ask(jira, "3/issue/bulkfetch", issueIdsOrKeys=["10001", "10002", "10003"]).json()
        assert [each["id"] for each in bulk["issues"]] == ["10003"]
        assert [each["id"] for each in bulk["issueErrors"]] == ["10002"]
        assert ask(jira, "3/issue/bulkfetch", issueIdsOrKeys=["1"] * 101).status_code == 400
