import re
import shlex
import tomllib
from dataclasses import fields

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from bot.cli.main import duebell
from bot.runs.status import JobStatus
from bot.service.monitoring import GAUGES
from jobs.kinds.cases.rules import CaseVerdict
from jobs.settings.load import load_settings
from storage.tickets import Verdict as TicketVerdict
from tests.project.test_manifest import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_manual_is_short():
    assert sum(len(path.read_text().split()) for path in PAGES) < 18_000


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


@pytest.mark.parametrize("path", PAGES[1:], ids=lambda path: path.name)
def test_every_example_loads(path, tmp_path):
    for example in examples(path.read_text()):
        head = "" if "timezone" in tomllib.loads(example) else 'timezone = "UTC"\n'
        (tmp_path / "example.toml").write_text(head + example)
        settings = load_settings(tmp_path / "example.toml")
        assert settings.sources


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


def test_the_readme_leads_from_an_export_to_a_digest_and_then_to_a_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tickets.csv").write_text(
        "Summary,Issue key,Assignee,Created\n"
        "Refund,BTS-12,Ann Lee,07/Sep/26 3:15 PM\n"
        "New card,BTS-13,Bob Kim,11/Sep/26 11:15 AM\n"
    )

    def follow(command):
        (line,) = re.findall(rf"^duebell ({command} .*)", README.read_text(), re.MULTILINE)
        words = [*shlex.split(line, comments=True), "--at", "2026-09-14 11:00"]
        result = CliRunner().invoke(duebell, words)
        assert result.exit_code == 0, result.output
        return result.output

    assert "BTS-12 · 4 business days late" in follow("try")
    (job,) = examples(README.read_text())
    with (tmp_path / "duebell.toml").open("a") as settings:
        settings.write(job)
    assert re.search(r"Due soon\W+BTS-13", follow("run"))
    assert "Target: 8 h" in follow("why")
