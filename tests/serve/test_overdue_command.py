import pytest

from tests.doubles.slack import buttons, pinged, text_of
from tests.doubles.waiting import wait_for
from tests.serve.serving import PATIENCE
from tests.team import ADMIN, ANN, BOB, CASES, CY, LEAD, OVERDUE, STRANGER, keys_in

REFUSED = "That is for members of the job's channel"


@pytest.mark.parametrize("typed", ["/overdue", "/overdue me", "/overdue  ME overdue"])
def test_me_is_private_and_says_how_old_the_backlog_is(served, typed):
    posted = len(served.slack.messages())
    answer = served.ask(typed, BOB)
    assert keys_in(answer) == served.bobs
    assert "*3 overdue tickets* for you" in text_of(answer)
    assert " ago." in text_of(answer)
    assert len(served.slack.messages()) == posted


def test_paging_reaches_all_597_and_goes_back(served):
    page = served.ask("/overdue")
    pages = [page]
    while "page_next" in [button["action_id"] for button in buttons(page)]:
        page = served.slack.click(page, "page_next", ANN, CASES).answer()
        assert page["replace_original"] is True
        pages.append(page)

    assert keys_in(*pages) == served.anns
    assert "581 to 597 of 597" in text_of(page)
    back = served.slack.click(page, "page_previous", ANN, CASES).answer()
    assert keys_in(back) == keys_in(pages[-2])


def test_soon_lists_what_is_due_by_the_next_business_day(served):
    assert keys_in(served.ask("/overdue soon", BOB)) == served.soon


def test_someone_on_file_with_no_tickets_is_told_which_name_was_looked_for(served):
    answer = served.say("/overdue me", CY)
    assert "Nothing overdue for the name Cy." in answer
    assert "If the source spells it otherwise" in answer
    # Every assignee is matched, so none of them is Cy under another spelling.
    assert served.home(CY).startswith("✅ Nothing needs you.")


def test_someone_unmatched_is_told_how_to_get_matched(served):
    answer = served.say("/overdue", LEAD)
    assert f"the slack_id `{LEAD}`" in answer
    assert "nothing overdue" not in answer.lower()


def test_anyone_sees_their_own_tickets_but_only_members_and_admins_see_others(served):
    members = served.slack.channels[OVERDUE].members
    anns_page = served.ask(f"/overdue <@{ANN}|ann>", BOB)
    assert keys_in(anns_page) == served.anns[:20]
    members.remove(BOB)
    try:
        assert keys_in(served.ask("/overdue", BOB)) == served.bobs
        assert REFUSED in served.say(f"/overdue <@{ANN}>", BOB)
        assert REFUSED in text_of(served.slack.click(anns_page, "page_next", BOB, CASES).answer())
    finally:
        members.add(BOB)
    assert keys_in(served.ask(f"/overdue <@{BOB}>", ADMIN)) == served.bobs


@pytest.mark.parametrize("text", ["team", "by store", "trend", f"<@{ANN}>"])
def test_a_stranger_is_refused(served, text):
    posted = len(served.slack.messages())
    assert REFUSED in served.say(f"/overdue {text}", STRANGER, OVERDUE)
    assert len(served.slack.messages()) == posted


def test_when_membership_cannot_be_checked_it_refuses(served):
    served.slack.fail("conversations.members", "500", times=4)
    assert "I cannot check" in served.say("/overdue team")


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("team", {"Ann": 597, "Bob": 3}),
        ("by store", {"Harbour": 597, "9": 3}),
        ("by region", {"South": 597, "No region": 3}),
        ("by category", {"Refund": 597, "Billing": 3}),
        ("by status", {"Open": 600}),
        ("by age", {"Over 20 days late": 3, "6-10 days late": 597}),
    ],
)
def test_a_breakdown_is_posted_once_in_the_jobs_channel_without_pings(served, text, figures):
    slack, before = served.slack, len(served.slack.messages())
    asked = slack.command("/overdue", text, ANN, CASES)
    assert f"<#{OVERDUE}>" in text_of(asked.answer())
    slack.redeliver(asked).answer()
    served.wait_until_sent("overdue")

    again = served.say(f"/overdue {text}", BOB)

    summary, *thread = slack.messages()[before:]
    (chart,) = [block["chart"] for block in summary["blocks"] if "chart" in block]
    assert {point["label"]: point["value"] for point in chart["series"][0]["data"]} == figures
    assert text_of(summary).split("\n")[1 : 1 + len(figures)] == [
        f"{k}: {v}" for k, v in figures.items()
    ]
    assert sorted(keys_in(*thread)) == sorted(served.anns + served.bobs)
    assert {(each["channel"], each["thread_ts"]) for each in thread} == {(OVERDUE, summary["ts"])}
    assert not any(map(pinged, [summary, *thread]))
    assert f"/archives/{OVERDUE}/p{summary['ts'].replace('.', '')}" in again


def test_the_trend_is_a_line_chart_with_its_figures(served):
    served.ask("/overdue trend")
    served.wait_until_sent("overdue")
    trend = served.slack.messages()[-1]
    (chart,) = [block["chart"] for block in trend["blocks"] if "chart" in block]
    assert (chart["type"], len(chart["series"][0]["data"])) == ("line", 2)
    assert "600 of 603" in text_of(trend)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("help", "`/overdue soon`"),
        ("taem", 'Did you mean "team"?'),
        ("by regoin", 'Did you mean "region"?'),
        ("by", "by store|region|category|status|age"),
        ("@ann", "Pick the person"),
        ("<!channel>", "&lt;!channel&gt;"),
    ],
)
def test_help_and_mistakes(served, text, answer):
    assert answer in served.say(f"/overdue {text}")


def test_an_export_is_acknowledged_and_then_sent(served):
    assert "will send the file" in served.say("/overdue export", BOB)
    wait_for(lambda: served.slack.uploads, PATIENCE)
    assert served.slack.uploads[0]["channel"] == f"D{BOB}"


def test_a_choice_from_the_menu_on_home_is_answered_there(served):
    served.home(BOB)
    for option, shown in [("Snooze for a week", "is snoozed through"), ("Unsnooze", "no longer")]:
        served.slack.click(served.slack.home(BOB), "snooze_ticket", BOB, option=option)
        wait_for(lambda shown=shown: shown in text_of(served.slack.home(BOB)), PATIENCE)
    assert "(snoozed" not in text_of(served.slack.home(BOB))
