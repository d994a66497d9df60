import re
import tomllib
from dataclasses import fields
from typing import Annotated, get_args

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from pydantic import BaseModel, TypeAdapter

from bot.cli.main import duebell
from bot.listeners.table import COMMANDS
from bot.runs.status import JobStatus
from bot.service.monitoring import GAUGES
from jobs.calendar.settings import CalendarSettings, NamedCalendar
from jobs.kinds.cases.rules import Verdict as CaseVerdict
from jobs.kinds.overdue.settings import SlaSettings, TableSettings
from jobs.people.rotas import Rota
from jobs.settings.load import load_settings
from jobs.settings.root import AnyJob, Settings
from jobs.settings.service import FailureEmail, Monitoring, SlackSettings
from jobs.sources.jira.settings import JiraSource
from jobs.sources.sql.settings import SqlSource
from storage.tickets import Verdict as TicketVerdict
from tests.project.test_manifest import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = {
    Settings: "top-level",
    SlackSettings: "slack",
    CalendarSettings: "calendar",
    NamedCalendar: "named-calendars",
    Rota: "rotas",
    FailureEmail: "failure-email",
    Monitoring: "monitoring",
    SqlSource: "sql-sources",
    JiraSource: "jira-sources",
}
JOBS = {get_args(job.model_fields["kind"].annotation)[0]: job for job in get_args(AnyJob)}


def page(name):
    return (ROOT / "docs" / name).read_text()


def examples(text):
    return re.findall(r"```toml\n(.*?)```", text, re.DOTALL)


def sections(text):
    """The text beneath each heading, by the anchor that GitHub gives it."""
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    _, *parts = re.split(r"^#+ (.+)$", prose, flags=re.MULTILINE)
    anchors = (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in parts[::2])
    return dict(zip(anchors, parts[1::2], strict=True))


def rows(anchor):
    """The three cells of each row in that section of the settings page."""
    section = sections(page("settings.md"))[anchor]
    return re.findall(r"^\| `([\w.]+)` \| (.+?) \| (.+) \|$", section, re.MULTILINE)


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def settings_of(model):
    """Each by its dotted name. The top level's sections have tables of their own."""
    for name, field in model.model_fields.items():
        inner = next(models_in(field.annotation), None)
        if inner is SlaSettings:
            yield from ((name, field), ("sla.match", inner.model_fields["match"]))
        elif inner in (None, TableSettings) or (inner in SECTIONS and model is not Settings):
            yield field.alias or name, field
        elif inner not in SECTIONS and inner not in JOBS.values():
            yield from ((f"{name}.{key}", each) for key, each in settings_of(inner))


def assert_describes(model, listed):
    settings = dict(settings_of(model))
    assert sorted(name for name, _, _ in listed) == sorted(settings)
    for name, shown, _ in listed:
        field = settings[name]
        default = field.get_default(call_default_factory=True)
        if field.is_required():
            assert shown.startswith("required in a" if "." in name else "required"), name
        elif value := re.fullmatch("`([^`]+)`", shown):
            reader = TypeAdapter(Annotated[field.annotation, *field.metadata, None])
            assert reader.validate_python(tomllib.loads(f"v = {value[1]}")["v"]) == default, name
        elif name != "schedule":
            assert default in (None, (), frozenset()) and shown != "required", name


@pytest.mark.parametrize("model", SECTIONS, ids=SECTIONS.values())
def test_every_setting_of_a_section_is_listed_once_with_its_true_default(model):
    assert_describes(model, rows(SECTIONS[model]))


@pytest.mark.parametrize("kind", JOBS)
def test_every_setting_of_a_job_is_listed_once_with_its_true_default(kind):
    ((schedule, tables),) = [row[1:] for row in rows("jobs") if row[0] == kind]
    anchors = ["every-job", *re.findall(r"\(#([\w-]+)\)", tables)]
    assert_describes(JOBS[kind], [row for anchor in anchors for row in rows(anchor)])
    assert schedule.startswith(f'`"{JOBS[kind].model_fields["schedule"].default}"`')


def test_every_way_to_give_a_table_is_documented():
    (meaning,) = [row[2] for row in rows("overdue-jobs") if row[0] == "sla"]
    assert set(TableSettings.model_fields) <= set(re.findall(r"[`{,] ?(\w+)[` ]", meaning))


@pytest.mark.parametrize("command", [duebell, *duebell.commands.values()], ids=lambda c: c.name)
def test_every_command_and_option_has_help_and_docs(command):
    assert command.help
    start = "--" if command is duebell else command.name
    usage = " ".join(re.findall(rf"^\| (`{start}.*?`) \|", page("commands.md"), re.MULTILINE))
    assert usage
    for option in (each for each in command.params if isinstance(each, click.Option)):
        assert option.help
        assert option.opts[0] in usage


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.setting)
def test_every_slash_command_is_on_the_analysts_page(command):
    for verb in command.answers:
        assert f"/{command.setting} {verb}" in page("analysts.md")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cases.md", list(CaseVerdict)),
        ("sla.md", list(TicketVerdict)),
        ("operations.md", [f"duebell_{each}" for each in GAUGES]),
        ("commands.md", [each.name for each in fields(JobStatus)]),
    ],
)
def test_every_verdict_gauge_and_status_key_is_documented(name, words):
    assert [each for each in words if f"`{each}`" not in page(name)] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_example_loads(path, tmp_path):
    (tmp_path / "ca.pem").touch()
    for example in examples(path.read_text()):
        head = "" if "timezone" in tomllib.loads(example) else 'timezone = "UTC"\n'
        (tmp_path / "example.toml").write_text(head + example)
        settings = load_settings(tmp_path / "example.toml")
        assert settings.sources or settings.rotas


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere_and_the_readme_links_every_page(path):
    tokens = (
        each for block in MarkdownIt().parse(path.read_text()) for each in block.children or ()
    )
    for link in filter(None, (each.attrGet("href") or each.attrGet("src") for each in tokens)):
        if not link.startswith("https:"):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            assert target.exists(), link
            assert not anchor or anchor in sections(target.read_text()), link
    assert path == README or f"(docs/{path.name})" in sections(README.read_text())["the-manual"]


def test_the_readme_leads_from_an_export_to_a_digest_and_then_to_a_warning(tmp_path):
    (tmp_path / "tickets.csv").write_text(
        "Summary,Issue key,Assignee,Created\n"
        "Refund,BTS-1,Ann Lee,07/Sep/26 3:15 PM\n"
        "New card,BTS-2,Bob Kim,11/Sep/26 11:15 AM\n"
    )

    def dry_run(settings, job):
        (config := tmp_path / "duebell.toml").write_text(settings)
        command = ["--config", str(config), "run", job, "--dry-run", "--at", "2026-09-14 11:00"]
        result = CliRunner().invoke(duebell, command)
        assert result.exit_code == 0, result.output
        return result.output

    _, by_days, by_hours = examples(README.read_text())
    assert "BTS-1 · 2 business days late" in dry_run(by_days, "overdue")
    assert re.search(r"Due soon\W+BTS-2", dry_run(by_hours, "breaches"))
