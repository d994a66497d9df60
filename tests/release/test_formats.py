"""What released versions left in Slack and in users' scripts. No value here may ever change."""

from datetime import UTC, date, datetime
from decimal import Decimal

from bot.delivery.marker import Kind, Marker, Waiting, decode
from jobs.alerts import keys
from jobs.alerts.steps import Sent
from jobs.runtime.values import as_text

DAY = date(2025, 3, 12)
BLOCKS = [
    {"type": "section", "text": {"type": "mrkdwn", "text": 'It\'s "one"\ntwo', "verbatim": True}}
]
MESSAGE = ('It\'s "one"', BLOCKS)


def test_each_key_recipe():
    made_and_released = [
        (keys.alert_key("cases", "A1"), "9cc51dcfb53cee70"),
        (keys.escalation_key("cases", "0123456789abcdef"), "765963ab98115caa"),
        (keys.batch_key("cases", ["A1", "A2"]), "1cabf46c190f7fd6"),
        (keys.digest_key("overdue", DAY), "e8b01dfd9a312cfb"),
        (keys.digest_key("overdue", DAY, "ann", 2), "39062987edab1991"),
        (keys.digest_escalation_key("overdue", DAY, 0), "c86ffe9045432fb9"),
        (keys.breakdown_key("overdue", "C2", "store", DAY, 3, [MESSAGE] * 2), "3a74565b56a23de2"),
        (keys.part_key("overdue", "3a74565b56a23de2", 1), "df20da2a5b11adc4"),
        (keys.trend_key("overdue", "C2", MESSAGE), "82de981626e1e3d7"),
        (keys.job_hash("cases"), "1KGP8jt9W9"),
        (keys.activity_hash("A1"), "NR7ZMNpvt_"),
        (keys.handover_hash("c-1", "ann"), "li9QDxZTox"),
        (keys.whole_case_hash("c-1", "ann"), "uys-LgSshK"),
        (keys.ticket_hash(DAY, "BTS-1"), "MswTk6fcaF"),
    ]
    made, released = zip(*made_and_released, strict=True)
    assert made == released


def test_the_forms_of_text_that_feed_keys():
    spelt = "  \uff21na  O\u2019Kim\u200b Stra\u00dfe "
    assert keys.key_form(spelt) == "ana o\u2019kim\u200b strasse"
    ids = (" A1 ", 7, 7.0, Decimal("7.00"), 7.5, b"A1", "\u00c9\u200b1")
    assert list(map(as_text, ids)) == ["A1", "7", "7", "7", "7.5", "A1", "\u00c9\u200b1"]


def test_the_marker():
    at = datetime(2025, 3, 12, 1, 0, 0, 250, tzinfo=UTC)
    hashes = ("NR7ZMNpvt_", "li9QDxZTox")
    marker = Marker(
        Kind.ALERT, "1KGP8jt9W9", "9cc5", Waiting(2), at.replace(microsecond=0), at, hashes
    )
    text = "duebell1:a:1KGP8jt9W9:9cc5:2:1741741200:1741741200000250:NR7ZMNpvt_li9QDxZTox"
    assert (marker.encode(), marker.block_id(), decode(text)) == (text, text, marker)
    assert marker.metadata() == {"event_type": "duebell_message", "event_payload": {"marker": text}}
    assert "".join(Kind).startswith("afedbt")
    assert [each.value for each in Waiting] == [0, 1, 2]


def test_the_keys_of_status_as_json(team):
    team.tickets(1)
    team.run("overdue")
    status = team.status("overdue")
    released = """kind outcome last_run error skipped_because counts last_success last_failure
        next_run paused_until watermark unpinged queued uncertain warnings newest_row_age lag_median
        lag_max backlog"""
    totals = "day read_at since open overdue by_calendar_days no_lead_time unreadable"
    assert set(released.split()) <= status.keys()
    assert set(totals.split()) <= status["backlog"].keys()


def test_the_key_of_a_digest_in_another_place():
    assert keys.placed_key("overdue", "e8b01dfd9a312cfb", "C3") == "b652be05a805bf5b"


def test_the_keys_and_hashes_of_an_alerts_life():
    made = [
        keys.later_alert_key("job", "about", "previous"),
        keys.escalation_key("job", "alert", 1),
        keys.ping_key("job", "alert", 1, "owner"),
        keys.note_key("job", "alert", 1),
        keys.subject_hash("C-1"),
        keys.owner_hash("Ann  Lee"),
        keys.content_hash("a", "b"),
    ]
    assert made == [
        "d7e13606dee46af1",
        "8ee58459f101429d",
        "45e536d7e457a4cd",
        "c39e99532142689c",
        "5yQcMjkky0",
        "czOavmPuGR",
        "PHtiDO1W4d",
    ]


def test_the_hash_of_a_sources_own_id():
    assert keys.identity_hash("10001") == "Y3uzVhY1ie"


def test_what_an_escalations_marker_says_that_it_sent():
    texts = ("0000000003", "0000001801", "0000000002", "0000000000")
    assert (Sent(2, 1800, 1, None).encode(), Sent.decode(texts)) == (texts, (2, 1800, 1, None))


def test_the_keys_of_steps_reports_and_covers():
    assert keys.step_key("j", "a", 1, 60, 0, None) == "ae4db8f32f6ecf99"
    assert keys.report_key("j", "week", date(2025, 3, 10)) == "b853797e2907f775"
    assert (keys.cover_hash("UANN", True), keys.clock_hash("24x7")) == ("Imbn", "VLIh")
