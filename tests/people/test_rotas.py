"""Who is on duty, by feeds of each shape, and by feeds that fail."""

import json
import threading
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from zoneinfo import ZoneInfo

import pytest

from bot.checks.rotas import rota_findings
from bot.runs.run import run_job
from jobs.people.feed import MOST_BYTES, _calendar, _shifts
from jobs.people.rotas import is_due, pinged_at, renew
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.report import RunReport
from jobs.settings.context import load_roster
from storage import absences, rotas
from storage.absences import Absence
from storage.files import open_state
from storage.rotas import KeptFeed
from tests.alerts.steps import between_runs, pings
from tests.doubles.loopback import Loopback, Reply
from tests.doubles.slack import pinged
from tests.doubles.waiting import wait_for
from tests.serve.serving import PATIENCE, Served
from tests.serve.test_serving import on_the_wall_clock
from tests.team import ANN, BOB, CY, DAY, HOUR, LEAD, MINUTE, NOW, OVERDUE, QUEUE

SEOUL, SECRET = ZoneInfo("Asia/Seoul"), "/private/0123-very-secret.ics"
TODAY = "DTSTART:20250312T000000Z", "DTEND:20250312T020000Z"  # an hour on either side of NOW
LATER = "DTSTART:20250312T020000Z", "DTEND:20250313T000000Z"
PEOPLE = f"""name,slack_id,email
Ann,{ANN},ann@example.com
Bob,{BOB},robert@example.com
Ann Lee,{CY},cy@example.com
"""


def feed(*events, top=()):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", *top]
    for number, event in enumerate(events):
        has_id = any(line.startswith("UID") for line in event)
        lines += ["BEGIN:VEVENT", *([] if has_id else [f"UID:{number}"]), *event, "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""]).encode()


ANN_THEN_BOB = feed([*TODAY, "SUMMARY:Ann"], [*LATER, "SUMMARY:Bob"])


@pytest.fixture
def desk(team):
    team.write("people.csv", PEOPLE)
    team.write("oncall.ics", ANN_THEN_BOB)
    team.set("rotas", oncall={"file": "oncall.ics", "fallback": LEAD})
    return team


@pytest.fixture
def server(desk):
    """Serves whatever its `reply` gives, at an address that is a secret."""
    with Loopback(lambda _: served.reply()) as served:
        served.reply = lambda: Reply(200, ANN_THEN_BOB, [])
        desk.secrets["ONCALL_ICS"] = served.url + SECRET
        desk.set("rotas.oncall", file=None, url_env="ONCALL_ICS")
        yield served


def laid_out(body):
    """As the reader would, without the cost of its process."""
    return KeptFeed("oncall", "", NOW, **_shifts(_calendar(body), SEOUL, NOW - DAY, NOW + 9 * DAY))


def on_duty(team, body, at=NOW):
    settings = team.settings()
    with open_state(team.state) as state:
        roster = load_roster(settings, state, at, RunReport())
        return pinged_at(at, settings.rotas["oncall"], laid_out(body), roster)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["SUMMARY:On Call - Ann - Tier 1", "ATTENDEE:robert@example.com"], [BOB]),
        (["ATTENDEE;CN=A:MAILTO:Ann@example.com", "ATTENDEE:mailto:cy@example.com"], [ANN, CY]),
        (["SUMMARY:Bob", "ATTENDEE:mailto:stranger@elsewhere.test"], [BOB]),
        (["SUMMARY:x", "ATTENDEE;PARTSTAT=DECLINED:mailto:ann@example.com"], [LEAD]),
        (
            [
                "ORGANIZER:mailto:ann@example.com",
                "ATTENDEE:mailto:ann@example.com",
                "ATTENDEE:mailto:cy@example.com",
            ],
            [CY],
        ),
        (["ATTENDEE;EMAIL=Ann@example.com:urn:uuid:0123"], [ANN]),
        (["SUMMARY:Bob", "ATTENDEE;CUTYPE=ROOM:mailto:ann@example.com"], [BOB]),
        (["SUMMARY:[L1] robert"], [BOB]),
        (["SUMMARY:On call: ANN LEE."], [CY]),
        (["SUMMARY:cy@example.com"], [CY]),
        (["SUMMARY:Annual planning"], [LEAD]),
        (["SUMMARY:ann.smith"], [LEAD]),
        (["SUMMARY:Ann hands over to Bob"], [LEAD]),
        (["SUMMARY:Ann", "STATUS:CANCELLED"], [LEAD]),
    ],
)
def test_a_shift_is_its_guests_or_the_one_person_whom_its_title_names(desk, lines, expected):
    assert on_duty(desk, feed([*TODAY, *lines])) == expected


def test_repeats_exceptions_and_swaps_in_a_zone_with_a_windows_name(desk):
    korea = "TZID=Korea Standard Time"
    daily = [f"DTSTART;{korea}:20250301T090000", f"DTEND;{korea}:20250301T180000", "UID:a"]
    swap = [f"{each};{korea}:20250313T090000" for each in ("RECURRENCE-ID", "DTSTART")]
    body = feed(
        [*daily, "RRULE:FREQ=DAILY", f"EXDATE;{korea}:20250314T090000", "SUMMARY:Ann"],
        [*swap, "DURATION:PT9H", "UID:a", "SUMMARY:Bob"],
    )
    times = [NOW, NOW + 8 * HOUR, NOW + DAY, NOW + 2 * DAY, NOW + 3 * DAY]
    assert [on_duty(desk, body, at) for at in times] == [[ANN], [LEAD], [BOB], [LEAD], [ANN]]


@pytest.mark.parametrize(
    ("top", "midnight"), [((), NOW - 10 * HOUR), (["X-WR-TIMEZONE:UTC"], NOW - HOUR)]
)
def test_a_whole_day_is_one_in_the_calendars_zone_and_its_end_is_left_out(desk, top, midnight):
    body = feed(
        ["DTSTART;VALUE=DATE:20250312", "DTEND;VALUE=DATE:20250313", "SUMMARY:Ann"], top=top
    )
    times = [midnight - MINUTE, midnight, midnight + DAY - MINUTE, midnight + DAY]
    assert [on_duty(desk, body, at) for at in times] == [[LEAD], [ANN], [ANN], [LEAD]]


@pytest.mark.parametrize(
    ("bad", "flaw"),
    [
        (["DTSTART:20200101T000000Z", "RRULE:FREQ=MINUTELY"], "left out"),
        (["DTSTART:20200101T000000Z", "RRULE:FREQ=SOMETIMES"], "left out"),
        (["DTSTART:20200101T000000Z", "RRULE:FREQ=DAILY;BYWHIM=2"], "left out"),
        (["DTSTART:whenever"], "left out"),
        (["SUMMARY:no time"], "left out"),
        (["DTSTART;TZID=Mars:20250315T090000", "DURATION:PT1H"], "unknown time zone"),
    ],
)
def test_one_bad_event_is_reported_and_spoils_no_other(desk, bad, flaw):
    body = feed(bad, [*TODAY, "SUMMARY:Ann"])
    assert (on_duty(desk, body), flaw in laid_out(body).flaws[0]) == ([ANN], True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "it is empty"),
        (feed(), "it has no event"),
        (b"<!DOCTYPE html><p>Sign in", "it is a web page"),
        (ANN_THEN_BOB[:-40], "it is cut short"),
        (b"x" * (MOST_BYTES + 1), "over 5 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_whole_feed_is_refused(body, cause):
    with pytest.raises(Failure, match=cause):
        laid_out(body)


@pytest.mark.parametrize(("cover", "expected"), [(BOB, BOB), ("", LEAD)])
def test_leave_and_cover_apply_to_whoever_is_on_duty(desk, cover, expected):
    with open_state(desk.state) as state:
        absences.save(state, Absence(ANN, "ann", cover, NOW + DAY))
    assert on_duty(desk, ANN_THEN_BOB) == [expected]


def test_a_rota_is_resolved_when_each_ping_is_sent(desk, slack):
    desk.set("jobs.cases", unassigned="oncall", escalate={"after": "90m", "to": ["oncall", BOB]})
    desk.activity("C-1", owner=QUEUE)
    assert desk.run().outcome == "ok"
    between_runs(desk, NOW + 2 * HOUR)
    assert pings(slack) == [ANN, BOB]
    assert slack.messages()[-1]["text"].count(f"<@{BOB}>") == 1


def test_a_digest_and_a_dry_run_ping_the_rota(desk, slack):
    desk.set("jobs.overdue", unassigned="oncall", escalate={"days_late": 1, "to": "oncall"})
    desk.tickets(1, assignee=None)
    shown = desk.cli("run", "overdue", "--dry-run", "--at", NOW.isoformat()).stdout
    assert (shown.count(f"@{ANN}"), "@oncall" in shown) == (2, False)
    desk.run("overdue")
    assert [pinged(each) for each in slack.messages(OVERDUE)] == [set(), {ANN}, {ANN}]


@pytest.mark.processes
def test_the_last_good_feed_serves_and_then_the_fallback_and_no_secret_is_kept(desk, slack, server):
    def alert(case, at):
        desk.activity(case, at - MINUTE, owner=QUEUE)
        return desk.cli("run", "cases", "--at", at.isoformat()).stderr

    desk.set("jobs.cases", unassigned="oncall")
    said = alert("C-1", NOW)
    server.reply = lambda: Reply(404, f"no {SECRET}".encode(), [])
    said += alert("C-2", NOW + 2 * HOUR) + alert("C-3", NOW + DAY)

    assert pings(slack) == [ANN, BOB, LEAD]
    assert (
        "so the copy from 2025-03-12 10:00 KST is used. The cause: its server answers 404" in said
    )
    status = desk.cli("status", "--json").stdout
    assert "so its fallback is pinged" in json.loads(status)["jobs"]["cases"]["warnings"][-1]
    assert "secret" not in said + status + str(desk.query_state("SELECT * FROM rotas"))


@pytest.mark.processes
def test_a_feed_that_hangs_is_cut_short(desk, server, monkeypatch):
    monkeypatch.setenv("ONCALL_ICS", desk.secrets["ONCALL_ICS"])
    carry_on = threading.Event()
    server.reply = lambda: carry_on.wait(PATIENCE) and Reply(200, b"", [])
    with open_state(desk.state) as state:
        kept = renew(state, "oncall", desk.settings().rotas["oncall"], SEOUL, NOW, seconds=1)
    carry_on.set()
    assert kept.error.startswith("it takes over")


@pytest.mark.processes
def test_serve_reads_the_feed_by_itself_and_one_that_hangs_holds_up_no_alert(desk, slack, server):
    now, carry_on = on_the_wall_clock(desk), threading.Event()
    always = feed(["DTSTART;VALUE=DATE:20250101", "RRULE:FREQ=DAILY", "SUMMARY:Bob"])
    server.reply = lambda: Reply(200, always, [])
    desk.set("jobs.cases", unassigned="oncall")
    desk.set("slack", admins=[LEAD])
    with Served(desk) as served:
        wait_for(lambda: desk.query_state("SELECT 1 FROM rotas WHERE read_at"), PATIENCE)
        server.reply = lambda: carry_on.wait(PATIENCE) and Reply(200, always, [])
        with open_state(desk.state) as state:
            rotas.make_due(state, "oncall")
        desk.activity("C-1", now - HOUR, owner=QUEUE)
        served.ask("/alerts run cases", LEAD)
        wait_for(lambda: pings(slack) == [BOB], PATIENCE)
        carry_on.set()


def test_check_shows_who_is_on_duty_and_the_gaps_and_the_shifts_that_match_nobody(desk):
    desk.set("jobs.cases", unassigned="oncall")
    stranger = ["DTSTART:20250314T000000Z", "DURATION:P30D", "SUMMARY:Zed"]
    desk.write("oncall.ics", feed([*TODAY, "SUMMARY:Ann"], [*LATER, "SUMMARY:Bob"], stranger))
    with open_state(desk.state) as state:
        found = rota_findings(desk.settings(), state, NOW, {"cases": {ANN}, "overdue": set()})
        now, following, gaps, nobody, outside = (each.text for each in found)
    assert "may not reach Bob in the channel of jobs.cases" in outside
    assert now == "rotas.oncall: on duty now: Ann"
    assert following == "rotas.oncall: next, from 2025-03-12 11:00 KST: Bob"
    assert gaps.endswith("days: 2025-03-13 09:00 KST to 2025-03-14 09:00 KST")
    assert '1 shift matches nobody who can be pinged: "Zed"' in nobody
    desk.set("rotas.oncall", fallback="UMISTYPED")
    checked = desk.cli("check").stdout
    assert "rotas.oncall: the feed has no coming shift" in checked
    assert "rotas.oncall.fallback: UMISTYPED is not the ID of any Slack member" in checked


def test_status_says_that_the_present_shift_matches_nobody(desk):
    desk.set("jobs.cases", unassigned="oncall")
    desk.write("oncall.ics", feed([f"DTSTART;VALUE=DATE:{NOW:%Y%m%d}", "RRULE:FREQ=DAILY"]))
    desk.run("cases", datetime.now(UTC))
    assert any("present shift matches nobody" in each for each in desk.status()["warnings"])


@pytest.mark.parametrize(
    ("table", "values", "error"),
    [
        ("jobs.cases", {"unassigned": "oncal"}, 'cases.unassigned: .* Did you mean "oncall"'),
        ("jobs.cases", {"escalate": {"after": "1h", "to": "x"}}, "cases.escalate.to: .*rotas.NAME"),
        ("jobs.cases", {"leads": ["oncall"]}, "cases.leads.0: write a Slack member ID"),
        ("rotas.oncall", {"fallback": None}, "rotas.oncall.fallback: is missing"),
        ("rotas.oncall", {"fallback": "oncall"}, "rotas.oncall.fallback: write a Slack member"),
        ("rotas.oncall", {"url_env": "ICS"}, "rotas.oncall: set either url_env"),
        ("rotas.oncall", {"url_env": "https://x.test/a"}, "url_env: write the name of an [^/]*$"),
        ("rotas", {"SRE": {"file": "a", "fallback": LEAD}}, "rotas.SRE: that reads as an ID"),
    ],
)
def test_a_wrong_rota_is_an_error_that_names_the_place(desk, table, values, error):
    desk.set(table, **values)
    with pytest.raises(SettingsError, match=error):
        desk.settings()


def test_a_file_is_read_again_when_it_is_touched_and_otherwise_daily(desk):
    rota = desk.settings().rotas["oncall"]
    kept = KeptFeed("oncall", rota.origin(SEOUL), NOW)
    assert [is_due(kept, rota, SEOUL, NOW + n * HOUR) for n in (23, 24)] == [False, True]
    assert is_due(kept, rota, ZoneInfo("UTC"), NOW)
    assert is_due(replace(kept, error="it takes over 30 seconds"), rota, SEOUL, NOW + HOUR)
    desk.write("oncall.ics", ANN_THEN_BOB)
    assert is_due(kept, rota, SEOUL, NOW)


def test_after_downtime_a_served_run_waits_for_the_swap_that_the_feed_has_now(desk, slack):
    desk.set("jobs.cases", unassigned="oncall")
    with open_state(desk.state) as state:
        rotas.save(state, replace(laid_out(ANN_THEN_BOB), tried_at=NOW - 3 * HOUR))
    desk.write("oncall.ics", feed([*TODAY, "SUMMARY:Bob"]))
    desk.activity("C-1", owner=QUEUE)
    desk.run(work=partial(run_job, is_served=True))
    assert pings(slack) == [BOB]
