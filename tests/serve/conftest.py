import pytest

from tests.doubles.slack import Slack
from tests.serve.serving import Served
from tests.team import Team


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One `duebell serve` for a module's tests, with a backlog that has already been read."""
    with Slack() as slack:
        team = Team(tmp_path_factory.mktemp("served"), slack)
        with Served.with_a_backlog(team) as running:
            yield running
    assert slack.violations == []
