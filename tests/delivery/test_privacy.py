"""Which destinations count as private."""

from bot.delivery.destinations import is_private
from bot.slack.client import Slack


def test_only_a_channel_that_slack_calls_public_is_not_private(team, slack, state, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", slack.bot_token)
    slack.add_channel("C3", "legal", private=True)
    settings = team.settings()
    client, job = Slack(settings), settings.job("cases")

    def private(*names):
        return [name for name in names if is_private(client, state, job, name)]

    slack.fail("conversations.info", "500")
    assert private("C1") == ["C1"]
    assert private("C1", "#overdue", "C3", "#legal", "C404", "#gone", "@UANN") == [
        "C3", "#legal", "C404", "#gone", "@UANN",
    ]  # fmt: skip
