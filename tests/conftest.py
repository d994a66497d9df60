import gc
import os
import sqlite3
from contextlib import suppress

import pytest

from storage.files import open_state
from tests.doubles.jira import Jira
from tests.doubles.slack import Slack
from tests.team import Team, empty_state

# Or each process that a test starts would compile the product anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Collecting garbage at the usual pace walks every imported library again and again.
gc.set_threshold(50_000, 20, 20)


def pytest_collection_finish():
    """Keep all that is imported and collected out of every later garbage collection."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "served" in item.fixturenames:
            item.add_marker("processes")


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut would show a missing fsync. A process that a test starts still syncs."""
    connect = sqlite3.connect

    def connect_without_sync(database, *arguments, **options):
        connection = connect(database, *arguments, **options)
        if not str(database).endswith("?mode=ro"):
            with suppress(sqlite3.DatabaseError):  # A damaged file is for the caller to find.
                connection.execute("PRAGMA synchronous = OFF")
        return connection

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_without_sync)
        yield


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


@pytest.fixture
def state(tmp_path):
    (path := tmp_path / "state.db").write_bytes(empty_state())
    with open_state(path) as opened:
        yield opened
