import pytest

from tests.doubles.jira import Jira
from tests.doubles.slack import Slack
from tests.team import Team


@pytest.fixture
def slack():
    with Slack() as double:
        yield double
    assert double.violations == []


@pytest.fixture
def team(tmp_path, slack):
    return Team(tmp_path, slack)


@pytest.fixture(params=["data center", "cloud"])
def jira(request, team):
    with Jira(cloud=request.param == "cloud") as double:
        team.use_jira(double)
        yield double
