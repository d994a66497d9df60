import pytest

from jobs.kinds.overdue.tables import Store, policy_of, read_sla, read_stores
from jobs.people.people_file import Person, read_people
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport

CLEAN = {"refund": 3, "café, card": 10}


def lead_days(team, content, report=None, **table):
    team.write("sla.csv", content)
    team.set("jobs.overdue", sla={"file": "sla.csv", **table})
    job = team.settings().job("overdue")
    rows = policy_of(job, read_sla(job), report or RunReport()).table.rows
    targets = {
        row.conditions[0]: None if row.is_broken else row.targets["resolution"] for row in rows
    }
    return {code: target and target.lead_days for code, target in targets.items()}


@pytest.mark.parametrize(
    "content",
    [
        'category,lead_days\nRefund,3\n"Café, card",10\n',
        '\ufeffcategory,lead_days\r\nRefund,3\r\n"Café, card",10',
        'category,lead_days\rRefund,3\r"Cafe\u0301, card",10\r',
        "Category;Lead Days\nRefund;3,0\nCafé, card;10,00\n",
        'sep=;\n"CATEGORY";"LEAD_DAYS"\n"Refund";"3.0"\n"Café, card";"10"\n',
        "lead-days\tcategory\tnote\n3\tRefund\n10\tCafé, card\tnew\n",
        'SLA, in March,\n\n,,\ncategory , lead_days,\n\n Refund , 3 ,\n,,\n"Café, card", "10" \n',
        'category,lead_days\nRefund,3\ncategory,lead_days\nREFUND,3.0\n"Café, card",10\n',
    ],
)
def test_a_file_as_excel_saves_it_reads_as_the_clean_one(team, content):
    assert lead_days(team, content) == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_in_the_settings(team, encoding):
    content = "category;lead_days\nRefund;3\nCafé, card;10\n".encode(encoding)
    with pytest.raises(Failure, match=r"sla\.csv: is not utf-8 text.*encoding = "):
        lead_days(team, content)
    assert lead_days(team, content, encoding=encoding) == CLEAN
    team.set(encoding=encoding)
    assert lead_days(team, content) == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no header row"),
        ("category,lead_days\n", "the SLA table is empty"),
        ("category,days\nRefund,3\n", 'no column "lead_days" (line 1 has: category, days)'),
        ("category,lead_days,Lead Days\nRefund,3,4\n", 'the column "lead_days" twice'),
        ("category,lead_days\nCafé, card,10\n", "line 2 has more cells than the header"),
        ('category,lead_days\n"Refund,3\nOther,4\n', "line 2 is not CSV"),
        ("category,lead_days\nRefund,3\nrefund,4\n", 'two rows for "refund" disagree (3 and 4)'),
        ("category;lead_days\nRefund;1.000\n", 'line 2: lead_days of "Refund" is "1.000"'),
        ("category,lead_days\n" + "a,1\n" * 100_001, "over the limit of 100,000 rows"),
        ("x" * 10_000_001, "over the limit of 10 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_anything_else_is_refused_with_its_cause(team, content, cause):
    with pytest.raises(Failure) as refusal:
        lead_days(team, content)
    assert cause in str(refusal.value)


def test_one_bad_row_is_reported_by_its_line(team):
    report = RunReport()
    assert lead_days(team, "category,lead_days\n\nRefund,3\nOther,2.5\n", report) == {
        "refund": 3,
        "other": None,
    }
    assert 'line 4: lead_days of "Other" is "2.5"' in report.warnings[0]


def test_store_numbers_match_however_they_are_spelt(team):
    team.write("stores.csv", "Store;Name\n2.0;Harbour\n2;HARBOUR\n")
    team.set("jobs.overdue", stores={"file": "stores.csv"})
    settings = team.settings()
    assert read_stores(settings.job("overdue"), RunReport()) == {"2": Store("Harbour", "")}


def test_someone_with_a_wrong_slack_id_stays_on_the_team_and_is_reported(team):
    team.write(
        "people.csv", "Our team\nName;Slack ID;E-mail\nAnn;<@U12>;a@x.test\nBob;@bob;\nCy;cy\n"
    )
    report = RunReport()
    assert read_people(team.settings().people, team.settings().encoding, report) == [
        Person("Ann", "U12", email="a@x.test"),
        Person("Bob"),
        Person("Cy"),
    ]
    assert "slack_id of Bob, Cy is" in report.warnings[0]


def test_a_misspelt_people_column_is_reported(team):
    team.write("people.csv", "name,slackid,phone\nAnn,U12,5\n")
    report = RunReport()
    read_people(team.settings().people, team.settings().encoding, report)
    assert report.warnings == [
        'people.csv: the column "slackid" is not used. Did you mean "slack_id"?'
    ]
