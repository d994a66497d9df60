"""Ticket exports as a source, and `duebell try`."""
# ruff: noqa: E501  (each export's header stays on one line)

import csv
import io
import json
import re
import shlex
import tomllib
from datetime import datetime

import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from bot.cli.main import duebell
from jobs.sources.file import export
from tests.team import CASES, NOW

HEADER = "Issue key,Summary,Created,Assignee,Status,Resolved"
ROWS = [
    "T-1,Card,2025-03-03 10:00,Ann,Open,",
    "T-2,Till,2025-03-11 10:00,Bob,Open,",
    "T-3,Door,2025-03-04 10:00,Ann,Done,2025-03-05 10:00",
    "T-4,Lamp,2025-03-04 10:00,,Done,",
]
PLAIN = "\n".join([HEADER, *ROWS, ""])
OPEN = [("T-1", "Ann", "2025-03-03T10:00"), ("T-2", "Bob", "2025-03-11T10:00")]


@pytest.fixture
def use(team):
    team.set("sources.export", kind="file", path="tickets.csv")
    team.set("jobs.overdue", source="export", query=None, sla=None, stores=None)
    team.set("jobs.overdue", default_target="3d")

    def use(content, name="tickets.csv", **source):
        team.write(name, content)
        team.set("sources.export", path=name, **source)
        return team.cli("export", "overdue", "--format", "json", "--at", NOW.isoformat())

    return use


def open_tickets(result):
    assert (result.exit_code, result.stderr) == (0, ""), result.output
    tickets = json.loads(result.stdout)
    assert all(each["created_at"].endswith("+09:00") for each in tickets)
    return sorted((e["key"], e["assignee"], e["created_at"][:16]) for e in tickets)


def workbook(*sheets):
    book, content = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("header", "time", "closed"),
    [
        ("Issue key;Summary;Created;Assignee;Status;Resolved", "%d/Mar/25 10:00 AM", "Done"),
        ("Clave de incidencia;Resumen;Creada;Persona asignada;Estado;Resuelta", "%d/mar/25 10:00", "Finalizada"),
        ("Clé de ticket;Résumé;Création;Responsable;État;Résolu", "%d/mars/25 10:00", "Terminé(e)"),
        ("Vorgangsschlüssel;Zusammenfassung;Erstellt;Zugewiesene Person;Status;Erledigt", "%d/Mär/25 10:00", "Fertig"),
        ("Chave da item;Resumo;Criado;Responsável;Status;Resolvido", "%d/mar/25 10:00", "Concluído"),
        ("number;short_description;opened_at;assigned_to;state;closed_at", "%F 10:00:00", "Closed Complete"),
        ("Ticket ID;Subject;Created time;Agent;Status;Resolved time", "%F 10:00:00", "Resolved"),
        ("Id;Subject;Created at;Assignee;Status;Solved at", "%F 10:00", "Solved"),
        ("Case Number;Subject;Date/Time Opened;Case Owner;Status;Date/Time Closed", "%m/%d/%Y, 10:00 AM", "Closed"),
        ("ID;Title;Opening date;Assigned to - Technician;Status;Resolution date;", "%d-%m-%Y 10:00", "Solved"),
        ("ID;Título;Fecha de apertura;Asignado a - Técnico;Estado;Fecha de cierre;", "%d-%m-%Y 10:00", "Cerrado"),
        ("ID;Título;Fecha de apertura;Asignada a - Técnico;Estado;Fecha de resolución;", "%d-%m-%Y 10:00", "Resuelto"),
        ("ID;Titre;Date d'ouverture;Attribué à - Technicien;Statut;Date de résolution;", "%d-%m-%Y 10:00", "Clos"),
        ("ID;Titel;Erstellungsdatum;Bearbeiter - Techniker;Status;Datum der Lösung;", "%d.%m.%y 10:00", "Gelöst"),
        ("ID;Título;Data de abertura;Atribuído - Técnico;Status;Data da solução;", "%d-%m-%Y 10:00", "Solucionado"),
        ("number;short_description;opened_at;assigned_to;state;closed_at", "%F 10:00:00", "7"),
        ("Case Number;Subject;Date/Time Opened;Case Owner;Closed;", "%m/%d/%Y 10:00 AM", "1"),
        ("key;summary;created_at;assignee;status;resolved_at", "%d.%m.%Y 10.00", "Cerrado"),
        ("#;Subject;Created;Assignee;Status;Closed", "%m/%d/%Y 10:00 AM", "Rejected"),
    ],
)  # fmt: skip
def test_each_tools_export_needs_no_settings(use, header, time, closed):
    rows = [("T-1", 3, "Ann", "Open"), ("T-2", 11, "Bob", "Open"), ("T-3", 25, "Ann", closed)]
    lines = [
        f"{key};Card;{NOW.replace(day=day).strftime(time)};{who};{status};;"
        for key, day, who, status in rows
    ]
    assert open_tickets(use("\n".join([header, *lines]))) == OPEN


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace(",", "\t"),
        "\ufeffsep=;\r\n" + PLAIN.replace(",", ";").replace("\n", ";\r\n"),
        PLAIN.replace("\n", "\r", 2).replace("Open,\n", "Open,\r\n"),
        "Open tickets\nAs of March,Status\n\n" + PLAIN.replace("\n", "\n\n,,,\n"),
        PLAIN.replace("Resolved", "Resolved,Labels,Labels,,Assignee"),
        PLAIN.replace("Card", '"Card,\n""twice""\n' + "long " * 40_000 + '"'),
        PLAIN + HEADER + "\nCopyright (c) 2025 Example, Inc.\nExample".replace(",", ""),
        PLAIN.replace("Issue key", " ISSUE_KEY "),
    ],
    ids=["tabs", "semicolons", "line ends", "titles", "headings", "breaks", "footer", "spelling"],
)
def test_the_ordinary_forms_of_a_file_give_the_same_tickets(use, text):
    assert open_tickets(use(text)) == OPEN


def test_a_workbook_gives_the_same_tickets_from_the_sheet_that_holds_them(use):
    rows = [
        [datetime.fromisoformat(cell) if cell[:4] == "2025" else cell or None for cell in row]
        for row in csv.reader(io.StringIO(PLAIN))
    ]
    content = workbook([["Summary"], [3]], [["Open tickets"], [], *rows])
    assert open_tickets(use(content, "tickets.xlsx")) == OPEN
    assert "is no workbook that Duebell can read" in use(content[:999], "tickets.xlsx").output


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("#,Subject,Created,Assignee,Status,Closed", "Feedback"),
        ("Ticket ID,Subject,Created time,Agent,Status,Resolved time", "Open"),
        (HEADER, "Reopened"),
        ("Clave,Resumen,Creada,Persona asignada,Estado,Resuelta", "Reabierta"),
        (
            "Vorgangsschlüssel,Zusammenfassung,Erstellt,Bearbeiter,Status,Erledigt",
            "Erneut geöffnet",
        ),
    ],
)
def test_a_reopened_ticket_is_open_though_it_keeps_its_closing_time(use, header, status):
    text = PLAIN.replace(HEADER, header).replace("Ann,Open,", f"Ann,{status},2025-03-04 10:00")
    assert open_tickets(use(text)) == OPEN


def test_a_workbook_in_which_only_some_dates_were_converted_is_refused(use):
    def book(day):
        rows = [["T-1", "Card", datetime(2025, 2, day), "Ann"], ["T-2", "Till", "25/02/2025", ""]]  # noqa: DTZ001
        return workbook([HEADER.split(","), *rows])

    assert "likely swapped day and month" in use(book(3), "tickets.xlsx").output
    assert len(open_tickets(use(book(13), "tickets.xlsx"))) == 2


def test_a_named_heading_is_read_even_where_another_is_known_under_its_name(team, use):
    team.set("jobs.overdue", due="Due")
    text = "Issue key,Summary,Created,Assignee,Status,Due date,Due\n"
    read = use(f"{text}T-1,Card,2025-03-03,Ann,Open,2025-03-04,2025-03-20")
    assert json.loads(read.stdout)[0]["due_on"] == "2025-03-20"


def test_a_requesters_email_and_a_word_for_nobody_are_no_assignee(use):
    text = "Ticket ID,Subject,Created time,Agent,Status,Email\n1 234,Card,2025-03-03,No Agent,Open,k@x.io"
    assert open_tickets(use(text)) == [("1234", "", "2025-03-03T00:00")]


def test_the_line_that_an_unknown_heading_is_answered_with_works(use):
    text = PLAIN.replace("Issue key", "Ticket No")
    error = use(text).output
    assert "line 1 has: Ticket No, Summary, Created" in error
    line = re.search(r"columns = \{.*\}", error)[0].replace("HEADING", "Ticket No")
    assert open_tickets(use(text, **tomllib.loads(line))) == OPEN
    assert 'Did you mean "Ticket No"?' in use(text, columns={"key": "Ticket Nr"}).output


class TestDateOrder:
    TEXT = "Key,Summary,Created,Assignee,Status,Updated\nT-1,Card,03/02/2025 10:00,Ann,Open,{}\n"

    @pytest.mark.parametrize(
        ("updated", "day"), [("13/02/2025", "02-03"), ("3/13/25 9:00", "03-02")]
    )
    def test_any_time_in_the_file_settles_it(self, use, updated, day):
        assert open_tickets(use(self.TEXT.format(updated))) == [("T-1", "Ann", f"2025-{day}T10:00")]

    def test_where_none_does_both_formats_that_are_offered_work(self, use):
        text = self.TEXT.format("")
        error = use(text).output
        assert "03/02/2025 on line 2. Set sources.export.time_format" in error
        read = [open_tickets(use(text, time_format=each)) for each in re.findall('"(%.*?)"', error)]
        assert [each[0][2] for each in read] == ["2025-02-03T10:00", "2025-03-02T10:00"]

    def test_short_years_that_come_first_are_not_taken_for_days(self, use):
        text = PLAIN.replace("2025-03-", "25/03/")
        advice = re.search('year first.*?"(%.*?)"', use(text).output)
        assert open_tickets(use(text, time_format=advice[1])) == OPEN
        assert "no row can be read" in use(text, time_format="%y/%m/%d").output

    def test_a_file_or_a_format_that_contradicts_it_is_refused(self, use):
        text = self.TEXT.format("13/02/2025")
        assert "02/14/2025 on line 3 has the month" in use(f"{text}T-2,a,02/14/2025,,,").output
        assert "time_format has the month first" in use(text, time_format="%m/%d/%Y").output


def test_settings_name_the_files_own_headings(team, use):
    team.set("jobs.overdue", due="Due date", show=["Labels", "Store", "Team"], default_target="99d")
    use(
        "Issue key,Summary,Created,Assignee,Status,Due date,Labels,Labels,Custom field (Store),Custom field \uff08Team\uff09\n"
        "T-1,Card,03/Mar/25 9:00 AM,Ann,Open,11/Mar/25 12:00 AM,red,big,Harbour\n"
        "T-2,Till,03/Mar/25 9:00 AM,Ann,Open,12/Mar/25 12:00 AM,,,\n"
    )
    assert (team.run("overdue").warnings, team.listed()) == ([], ["T-1"])
    assert re.search("red / big.*Harbour|Harbour.*red / big", team.texts()[1])
    team.set("jobs.overdue", show="Lables")
    assert 'overdue.show: tickets.csv has no heading "Lables"' in team.run("overdue").detail


def test_a_file_serves_a_report_a_check_and_a_conditions_job(team, use):
    use(PLAIN)
    span = ("--from", "2025-03-01", "--to", "2025-04-01", "--format", "json")
    assert json.loads(team.cli("report", "overdue", *span).stdout)["current"]["met"] == 1
    assert '"Issue key" as key' in " ".join(team.cli("check", "overdue").output.split())
    team.set("jobs.rows", kind="conditions", channel=CASES, source="export", title="{summary}")
    assert (team.run("rows").outcome, len(team.texts(CASES))) == ("ok", 2)  # the open ones


def test_an_alert_from_a_file_is_titled_as_one_from_jira(team, use):
    use(PLAIN)
    team.set("jobs.rows", kind="conditions", channel=CASES, source="export")
    team.run("rows")
    first, second = sorted(team.texts(CASES))
    assert "T-1: Card" in first
    assert "T-2: Till" in second


def test_a_file_is_not_advised_as_the_source_of_its_own_history(team, use):
    team.set("jobs.overdue", pause_on="Waiting")
    said = " ".join(use(PLAIN).output.split())
    assert 'a file source needs a history of statuses. Add history = { source = "A_SQL' in said


@pytest.mark.parametrize("setting", ["query", "past"])
def test_a_search_is_never_silently_ignored(team, use, setting):
    team.set("jobs.overdue", **{setting: "SELECT 1"})
    assert "Remove" in use(PLAIN).output


def test_a_file_past_a_limit_is_refused(use, monkeypatch):
    monkeypatch.setattr(export, "MOST_TICKETS", 3)
    assert "over the limit of 3 rows" in use(PLAIN).output
    monkeypatch.setattr(export, "MOST_MEGABYTES", 1)
    assert "over the limit of 1 MB" in use(PLAIN + "x" * 10**6).output
    packed = workbook([[f"{n}" + "x" * 30_000] for n in range(40)])
    assert "1 MB when unpacked" in use(packed, "tickets.xlsx").output


@pytest.mark.parametrize(
    ("header", "cell", "assignee"),
    [
        ("ID,Title,Opening date,Assigned to - Technician,Status", "Ann Lee\nBob", "Ann Lee"),
        ("ID,Title,Opening date,Assigned to - Technician,Status", "Ann Lee<br>Bob", "Ann Lee"),
        ("Issue key,Summary,Created,Assignee,Status", "Ann\nLee", "Ann Lee"),
    ],
)
def test_only_glpi_lists_several_assignees_in_a_cell(use, header, cell, assignee):
    found = open_tickets(use(f'{header}\nT-1,Card,2025-03-03 10:00,"{cell}",Open\n'))
    assert found == [("T-1", assignee, "2025-03-03T10:00")]


class TestTry:
    @pytest.fixture
    def run(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)

        def run(line, text=PLAIN, encoding="utf-8"):
            (tmp_path / "t.csv").write_text(text, encoding=encoding)
            usual = " --timezone Asia/Seoul --at 2025-03-12T10:00" * line.startswith("try")
            first, *rest = shlex.split(line)
            return CliRunner().invoke(duebell, [first, *shlex.split(usual), *rest])

        return run

    def test_it_says_how_it_read_the_file_and_shows_the_digest_and_the_report(self, run, tmp_path):
        result = run("try t.csv")
        assert (result.exit_code, result.stderr) == (0, "")
        said = ['"Created" as created_at', "Asia/Seoul", "2 closed, 2 open, 1 overdue", "--save"]
        said += [
            "for closed: Open.",
            "Overdue tickets",
            "4 business days late",
            "1 met (100%)",
        ]
        assert [each for each in said if each not in result.output] == []
        assert [each.name for each in tmp_path.iterdir()] == ["t.csv"]

    def test_its_options_set_the_target_and_the_calendar(self, run):
        assert "2 open, 2 overdue" in run("try t.csv --target 7h --hours 09:00-17:00").output
        assert "2 open, 1 overdue" in run("try t.csv --target 9h --hours 09:00-17:00").output
        assert "2 open, 2 overdue" in run("try t.csv --target 9h").output
        assert "next business day" in run("try t.csv --country KR --at 2025-05-05T10:00").output

    @pytest.mark.parametrize("name", ["=1+1", "\N{FULLWIDTH EQUALS SIGN}1+1", "@SUM(1)"])
    def test_no_name_that_it_saves_would_run_as_a_formula(self, run, tmp_path, name):
        run("try t.csv --save", PLAIN.replace("Bob", name))
        assert f"\n {name}," in (tmp_path / "people.csv").read_text()

    def test_what_it_saves_runs_and_nothing_is_overwritten(self, run, tmp_path):
        assert "Wrote duebell.toml" in run("try t.csv --save --target 5d").output
        saved = [(tmp_path / name).read_text() for name in ("duebell.toml", "people.csv")]
        assert [line.split(",")[0] for line in saved[1].splitlines()] == ["name", "Ann", "Bob"]
        dry = run("run overdue --dry-run --at 2025-03-12T10:00")
        assert (dry.exit_code, "2 business days late" in dry.output) == (0, True)
        assert "Kept people.csv" in run("try t.csv --save", PLAIN.replace("Bob", "Cy")).output
        assert "Create the Slack app" in run("init").output
        assert [(tmp_path / name).read_text() for name in ("duebell.toml", "people.csv")] == saved

    @pytest.mark.parametrize(
        ("text", "encoding", "option", "value"),
        [
            (PLAIN.replace("Issue key", "Ticket No"), "utf-8", "--column", "'key=Ticket No'"),
            (PLAIN, "utf-16", "--encoding", "utf-16"),
            (re.sub(r"2025-03-(\d\d)", r"\1/03/25", PLAIN), "utf-8", "--time-format", "%d/%m/%y"),
        ],
        ids=["column", "encoding", "time_format"],
    )
    def test_each_refusal_names_an_option_that_mends_it(self, run, text, encoding, option, value):
        refusal = run("try t.csv --save", text, encoding)
        assert (refusal.exit_code != 0, f"use {option}" in refusal.output) == (True, True)
        assert (
            "2 open, 1 overdue" in run(f"try t.csv --save {option} {value}", text, encoding).output
        )
        assert run("run overdue --dry-run --at 2025-03-12T10:00", text, encoding).exit_code == 0

    @pytest.mark.parametrize(
        ("line", "text", "cause"),
        [
            ("try none.csv", PLAIN, "No such file"),
            ("try t.csv", "", "no header row"),
            ("try t.csv", HEADER, "no tickets"),
            ("try t.csv --target soon", PLAIN, "use --target"),
            ("try t.csv --timezone Mars", PLAIN, "use --timezone"),
            ("try t.csv --column key", PLAIN, "NAME=HEADING"),
            ("try t.csv --column key=a --column kee=b", PLAIN, 'Did you mean "key"'),
        ],
    )
    def test_bad_input_gets_its_cause(self, run, line, text, cause):
        result = run(line, text)
        assert (result.exit_code != 0, cause in result.output) == (True, True), result.output
