"""The place and the wording of mistakes in the nested settings."""

import pytest

from jobs.runtime.errors import SettingsError


@pytest.mark.parametrize(
    ("table", "values", "error"),
    [
        ("sources", {"x": {}}, 'sources.x: needs a kind: "sql"'),
        ("sources", {"x": {"kind": "csv"}}, 'sources.x: kind must be "sql".* or "'),
        ("jobs", {"x": {"kind": "late"}}, 'jobs.x: kind must be "cases", .* or "overdue"$'),
        ("calendar", {"timezone": "UTC"}, r"calendar: .* or under a \[calendars.NAME\]"),
        ("", {"calendars": {"a": "IN"}}, "calendars.a: should be a table of settings$"),
        ("", {"rotas": "oncall"}, "rotas: should be a table, "),
        ("jobs.overdue", {"timers": {"a": {"stpo": "x"}}}, 'timers.a: there is no setting "stpo"'),
        (
            "jobs.overdue",
            {"timers": {"a": {"stop": 1}}},
            "timers.a.stop: should be text in quotes$",
        ),
        ("jobs.overdue", {"timers": {f"t{n}": {} for n in range(99)}}, r"timers: may have \d+ "),
        ("jobs.overdue.sla", {"match": [1]}, "sla.match.0: should be text in quotes$"),
        ("jobs.cases", {"escalate": {"after": "1h"}}, "jobs.cases.escalate.to: is missing$"),
    ],
)
def test_a_mistake_is_named_by_its_place(team, table, values, error):
    team.set(table, **values)
    with pytest.raises(SettingsError, match=error):
        team.settings()
