"""Steps that the tests of every warehouse share."""

import os
from unittest.mock import patch

from jobs.sources.sql.query import read_query
from jobs.sources.sql.since_proof import prove_since
from tests.team import DAY, NOW

QUERY = "SELECT * FROM activity WHERE created_at >= :since"


def fill(warehouse, kind, *times):
    """Makes `activity` anew, with a new case C-0, C-1, ... at each of the times."""
    warehouse.run("DROP TABLE IF EXISTS activity")
    warehouse.run(
        f"CREATE TABLE activity (activity_id int, case_number varchar(9), created_at {kind}, "
        "activity_type varchar(20), case_status varchar(9), owner varchar(9), "
        "description varchar(99))"
    )
    for number, at in enumerate(times):
        value = f"'{at}'" if kind.startswith("varchar") else f"TIMESTAMP '{at}'"
        if kind == "timestamptz":
            value = f"TIMESTAMPTZ '{at}'"
        warehouse.run(
            f"INSERT INTO activity VALUES ({number}, 'C-{number}', {value}, 'Email - Inbound', "
            "'Open', 'Ann', 'private words\nconnect: \"private\" it''s private')"
        )


def read(team, query, since=None, **more):
    with patch.dict(os.environ, team.env):
        return read_query(
            team.settings().sources["warehouse"], query, where="jobs.cases", since=since, **more
        )


def prove(team, query=QUERY):
    with patch.dict(os.environ, team.env):
        return prove_since(
            team.settings().sources["warehouse"],
            query,
            "jobs.cases",
            "created_at",
            NOW,
            DAY,
            team.settings().timezone,
        )
