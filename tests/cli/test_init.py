import json
import re
import tomllib
from copy import deepcopy
from typing import get_args

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from bot.cli.init import STARTERS, settings_schema, write_starters
from bot.cli.main import duebell
from jobs.runtime.errors import SettingsError
from jobs.runtime.times import duration_parts
from jobs.settings.load import load_settings
from jobs.settings.root import AnyJob, Settings
from tests.project.test_manifest import ROOT
from tests.team import SETTINGS

KINDS = [get_args(job.model_fields["kind"].annotation)[0] for job in get_args(AnyJob)]
CASES, OVERDUE = "jobs.cases", "jobs.overdue"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "duebell.toml"


@pytest.fixture(scope="module")
def schema():
    return Draft7Validator(json.loads(settings_schema()))


def init(config, answer):
    return CliRunner().invoke(duebell, ["--config", str(config), "init"], input=answer)


def kinds_in(config):
    return {job["kind"] for job in tomllib.loads(config.read_text())["jobs"].values()}


def as_an_editor_reads(text):
    return json.loads(json.dumps(tomllib.loads(text), default=str))


@pytest.mark.parametrize(
    ("answer", "kinds"),
    [
        ("", {"cases", "overdue"}),
        ("\n", {"cases", "overdue"}),
        ("Events, conditions\n", {"events", "conditions"}),
        ("1 4", {"cases", "events"}),
        ("deadlines\n", {"deadlines", "overdue"}),
        ("all\n", set(STARTERS)),
    ],
)
def test_init_writes_the_kinds_that_were_asked_for(config, answer, kinds):
    assert (init(config, answer).exit_code, kinds_in(config)) == (0, kinds)


def test_a_wrong_answer_writes_nothing(config):
    result = init(config, "evnts\n")
    assert (result.exit_code, list(config.parent.iterdir())) == (2, [])
    assert 'Did you mean "events"?' in result.stderr


def test_a_second_init_asks_nothing_and_renews_only_the_schema(config):
    init(config, "")
    named = config.parent / config.read_text().splitlines()[0].removeprefix("#:schema ")
    assert named.read_text() == settings_schema()
    named.write_text("{}")
    assert "Which" not in init(config, "events\n").stdout
    assert (kinds_in(config), named.read_text()) == ({"cases", "overdue"}, settings_schema())


@pytest.mark.parametrize("kinds", [*([kind] for kind in KINDS), KINDS], ids="+".join)
def test_each_starter_loads_and_fits_the_schema_also_with_its_suggestions(config, schema, kinds):
    write_starters(config, kinds)
    written = config.read_text()
    for text in (written, re.sub(r"(?m)^# (?=\w+ = |\[)", "", written)):
        config.write_text(text)
        assert {job.kind for job in load_settings(config).jobs.values()} >= set(kinds)
        schema.validate(as_an_editor_reads(text))


def test_the_starters_digest_is_one_titled_thread(config):
    write_starters(config, ["overdue"])
    loaded = load_settings(config)
    job = loaded.job("overdue")
    assert (job.layout, job.title) == ("single_thread", "Overdue tickets")
    assert list(loaded.sources) == ["jira"]


def test_every_example_in_the_docs_fits_the_schema(schema):
    schema.check_schema(schema.schema)
    pages = "".join(path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    examples = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    assert examples
    for example in examples:
        schema.validate({"timezone": "UTC"} | as_an_editor_reads(example))


def changed(table, values):
    data = section = deepcopy(SETTINGS)
    for name in filter(None, table.split(".")):
        section = section.setdefault(name, {})
    section.update(values)
    return data


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("", {"timezone": "America/New_York", "retention": "7 Months", "retry_wait": "0.5s"}),
        ("calendar", {"hours": {"mon-fri": ["9:00-12:00", "13:00 - 24:00"], "Sat": "22:00-06:00"}}),
        ("calendar", {"country": "kr", "extra_holidays": ["2026-01-02", "2026-01-02"]}),
        ("failure_email", {"host": "h", "from": "a@b", "to": "c@d", "tls": False}),
        ("jobs", {"연체": SETTINGS["jobs"]["overdue"]}),
        (CASES, {"queue": "A", "inbound": ["B", "C"], "working_hours": ["09:00-18:00"]}),
        (CASES, {"escalate": {"after": "1h 30m", "to": ["U1", "S1"]}, "unassigned": "S1"}),
        (CASES, {"route": {"by": "region", "to": {"Seoul": "#서울"}}, "id": "old"}),
        ("calendars.east", {"timezone": "Asia/Kolkata", "country": "IN", "hours": "9am-5:30 PM"}),
        ("rotas.oncall", {"url_env": "ONCALL_ICS", "fallback": ["S1", "U1"]}),
        (OVERDUE, {"timers": {"first_reply": {"stop": "at", "default_target": "1h"}}}),
        (OVERDUE, {"sla": {"file": "sla.csv", "match": "tier"}, "calendar": {"hours": "9am-5pm"}}),
        (OVERDUE, {"refresh": "off", "created_within": "7mo", "default_target": "4 hours"}),
        (OVERDUE, {"refresh": "15m", "show": "priority", "query": "\nSELECT *\nFROM t\n"}),
    ],
)
def test_the_schema_takes_what_the_loader_takes(schema, table, values):
    Settings.model_validate(changed(table, values))
    schema.validate(changed(table, values))


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("", {"timezon": "UTC"}),
        ("", {"timezone": "Asia/Soul"}),
        ("slack", {"timeout": 10}),
        ("slack", {"admins": "U1"}),
        ("slack", {"admins": ["@ann"]}),
        ("calendar", {"hours": "9 to 5"}),
        ("calendar", {"hours": {"weekdays": "09:00-18:00"}}),
        ("calendar", {"hours": {"mon": []}}),
        ("sources.warehouse", {"kind": "mysql"}),
        ("sources.warehouse", {"password": "x"}),
        ("jobs", {"new": {"kind": "cases"}}),
        (CASES, {"look_back": "1h"}),
        (CASES, {"lookback": "12"}),
        (CASES, {"lookback": "PT12H"}),
        (CASES, {"channel": "support"}),
        (CASES, {"layout": "single_thread"}),
        (CASES, {"queue": []}),
        (CASES, {"unassigned": "@leads"}),
        (CASES, {"route": {"by": "region", "to": {"Seoul": "seoul"}}}),
        (CASES, {"escalate": {"after": "1h", "to": "U1", "too": "U2"}}),
        ("calendars.east", {"timezone": "India"}),
        ("rotas.oncall", {"file": "a.ics"}),
        ("rotas.oncall", {"file": "a.ics", "fallback": "other"}),
        (OVERDUE, {"timers": {"first_reply": {"end": "at"}}}),
        (OVERDUE, {"refresh": "never"}),
        (OVERDUE, {"default_target": 4}),
        (OVERDUE, {"layout": "thread"}),
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(schema, table, values):
    with pytest.raises(ValueError, match="validation error"):
        Settings.model_validate(changed(table, values))
    assert not schema.is_valid(changed(table, values))


AMOUNTS = st.sampled_from(["1", "30 ", " 2.5"])
UNITS = st.sampled_from(["mo", "Months", "D", "day ", "hr", "hours ", "min", "m", "secs", "s", "w"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(AMOUNTS, UNITS).map("".join), min_size=1, max_size=2).map("".join))
def test_the_schema_takes_every_spelling_of_a_duration(schema, text):
    if duration_parts(text):
        schema.validate({"timezone": "UTC", "retention": text})


def test_an_unknown_kind_is_refused(config):
    with pytest.raises(SettingsError, match="The kinds are: cases, overdue"):
        write_starters(config, ["tickets"])
