from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from jobs.kinds.rows.reading import plain
from jobs.kinds.rows.templates import Template
from jobs.runtime.errors import SettingsError
from tests.doubles.slack import pinged
from tests.kinds.rows import POST, Rows
from tests.team import NOW

AT_NOW = f"<!date^{int(NOW.timestamp())}^{{date_short_pretty}} {{time}}|2025-03-12 10:00 KST>"


@pytest.fixture
def rows(team):
    return Rows(team, "conditions")


def shown(rows, columns, **settings):
    """The lines of the alert for one row with these columns, below its state."""
    rows.set(query=f"SELECT 'K/1' AS key, {columns}", **settings)
    rows.run()
    return rows.team.texts()[0].partition("\nI'm on it")[0].splitlines()[1:]


@pytest.mark.parametrize("text", ["{a.b}", "{a[0]}", "{a!r}", "{a:>9}", "{}", "{a", "a}", "{a{b}}"])
def test_a_template_takes_only_a_column(text):
    with pytest.raises(ValueError, match=r"For a brace itself, write \{\{ or \}\}"):
        Template.parse(text)


@pytest.mark.parametrize(
    "url", ["javascript:{key}", "{base}/{key}", "https://a b/{key}", "https://u:p@x.test/{key}"]
)
def test_a_bad_url_is_refused_with_its_place(rows, team, url):
    rows.set(url=url)
    with pytest.raises(SettingsError, match=r"jobs\.rows\.url: "):
        team.settings()


def test_columns_are_named_as_people_write_them_and_braces_are_doubled(rows):
    columns = "7 AS \"Order No\", NULL AS gone, '{key}' AS note"
    lines = shown(rows, columns, title="{{{Order No}}} {order_no} {gone} {NOTE}", fields="Order No")
    assert lines == ["*{7} 7 \u2013 {key}*", "Found by rows", "*Order No*", "7"]


def test_values_stay_text(rows, slack):
    columns = "'<!channel> <@UBOB> & <https://evil.test|x>' AS v"
    lines = shown(rows, columns, title="{v}", text="{v}", fields=["v"], url="https://x.test/{v}")
    assert lines[2] == "&lt;!channel&gt; &lt;@UBOB&gt; &amp; &lt;https://evil.test|x&gt;"
    assert not pinged(slack.messages()[0])


@pytest.mark.parametrize(
    ("url", "value", "first_line"),
    [
        ("https://x.test/{key}?q={v}", "'a&b é'", "*<https://x.test/K%2F1?q=a%26b%20%C3%A9|T>*"),
        ("{v}", "'https://x.test/a?b=1%202'", "*<https://x.test/a?b=1%202|T>*"),
        ("{v}", "'javascript:alert(1)'", "*T*"),
        ("https://x.test/{v}", "NULL", "*T*"),
    ],
)
def test_values_are_encoded_in_a_url_unless_one_is_the_address(rows, url, value, first_line):
    assert shown(rows, f"{value} AS v", title="T", url=url)[0] == first_line


def test_a_pasted_link_gives_its_key_back():
    url = Template.parse_url("https://x.test/{region}/refunds/{key}/view")
    assert url.key_in("https://x.test/kr/refunds/K%2F1/view") == "K/1"
    assert url.key_in("https://x.test/other") is None


def test_a_time_is_in_the_readers_zone_and_stands_outside_the_link(rows):
    columns = "'2025-03-12 01:00:00' AS seen, '2025-03-12' AS due_at, 'May' AS name"
    lines = shown(rows, columns, title="{seen} {due_at} {name}", url="https://x.test/")
    assert lines[0] == f"*{AT_NOW} 2025-03-12 May* <https://x.test/|Open>"


def test_a_warehouses_own_types_are_shown_as_it_gave_them(rows, team):
    team.set("sources.warehouse", url="duckdb:///:memory:", timezone="Asia/Seoul")
    columns = """500.00::DECIMAL(9, 2) AS a, TIMESTAMP '2025-03-12 10:00' AS b,
        TIMESTAMP '9999-12-31 00:00' AS c, true AS d, [1, 2] AS e, 0 AS f"""
    lines = shown(rows, columns, title="{a} {b} {c} {d} {e} {f}")
    assert lines[0] == f"*500.00 {AT_NOW} 9999-12-31 00:00:00 true [1, 2] 0*"


def test_a_value_reads_the_same_on_any_host():
    seoul = datetime(2025, 3, 12, 10, tzinfo=timezone(timedelta(hours=9)))
    assert plain(seoul) == plain(seoul.astimezone(UTC))
    assert plain({"b": 1, "a": Decimal("1.50")}) == '{"a": "1.50", "b": 1}'
    assert [plain(each) for each in (memoryview(b"\xff\x01"), {"b", "a"})] == ["ff01", "a, b"]
    assert plain(Decimal("1E+3")) == "1000"


def test_a_key_is_the_same_whether_its_number_is_whole_or_a_float(rows):
    for hour, key in enumerate(["7", "7.0", "'7'"]):
        rows.set(query=f"SELECT {key} AS key, 1 AS amount")
        rows.run(hour)
    assert (rows.alerts(), rows.writes()) == (["7"], [POST])


@pytest.mark.parametrize(("letter", "fields"), [("&", 150), ("😀", 10), ("\n", 11)])
def test_any_value_and_any_number_of_fields_fit_in_a_message(rows, slack, letter, fields):
    rows.add("R1", amount=letter * 20_000)
    names = [f"a_rather_long_name_{n}" for n in range(fields)]
    query = f"SELECT key, owner, amount, {', '.join(f'amount AS {n}' for n in names)} FROM refund"
    rows.set(query=query, title="{amount}" * 9, text="{amount}" * 9, fields=names, url="{amount}")
    rows.run()
    rows.remove("R1")
    rows.run(1)
    (message,) = slack.messages()
    assert rows.writes().count(POST) == 1
    assert ("more fields did not fit" in str(message["blocks"])) == (fields == 150)


def test_floats_and_intervals_read_as_people_write_them_and_a_decimal_as_given(rows, team):
    team.set("sources.warehouse", url="duckdb:///:memory:")
    written = {
        "19.99::REAL": "19.99",
        "1234.56::REAL": "1234.56",
        "4.5e-05": "0.000045",
        "0.1::DOUBLE + 0.2::DOUBLE": "0.3",
        "5e2": "500",
        "1e16": "10000000000000000",
        "1048576.125::DOUBLE": "1048576.125",
        "123456789.123456::DOUBLE": "123456789.123456",
        "'nan'::DOUBLE": "nan",
        "7.50::DECIMAL(9, 2)": "7.50",
        "'1.50e-07'": "1.50e-07",
        "-INTERVAL 5 MINUTE": "-5 min",
        "INTERVAL 51 HOUR": "2 days 3 h",
        "INTERVAL 45 SECOND": "45 s",
    }
    columns = ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(written))
    title = "|".join(f"{{c{n}}}" for n in range(len(written)))
    assert shown(rows, columns, title=title)[0].strip("*").split("|") == list(written.values())


def test_the_form_that_keys_and_hashes_go_by_stays_as_it_was_released():
    values = (19.989999771118164, 4.5e-05, 500.0, timedelta(minutes=-5))
    assert [*map(plain, values)] == ["19.989999771118164", "4.5e-05", "500.0", "-1 day, 23:55:00"]
