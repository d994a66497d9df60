"""How one read is compared with the tickets that are remembered."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.tickets.reading import Closing, Read
from jobs.tickets.ticket_set import Guarded, TicketSet, is_remembered, recognise
from jobs.tickets.trust import Trust, weigh
from storage import backlog, tickets
from storage.backlog import Totals
from storage.tickets import UNASSIGNED, Assignee, DateValue, History, Pause, Ticket, Timing, Verdict
from tests.team import DAY, HOUR, MINUTE, NOW

WAIT, THEN = 5 * MINUTE, NOW - MINUTE
GUARDED = Guarded(["Store"], ["tier"], ["stop"], {"waiting"})
STAYS = Pause(NOW - 3 * HOUR, NOW - 2 * HOUR, "Waiting"), Pause(NOW - HOUR, None, "Held")
WHOLE = Ticket(
    "A", "Till", NOW - DAY, Assignee("ann", "Ann"), "Open", "P1", id="1", version="v1",
    details={"Store": "Harbour", "tier": "VIP", "shown": "x"}, history=History(3, STAYS),
    dates={"stop": DateValue(at=THEN), "start": DateValue(at=THEN)},
    timings=(Timing(Verdict.ON_TIME),),
)  # fmt: skip


def ticket(details=None, **changes):
    return replace(WHOLE, details=WHOLE.details | (details or {}), **changes)


@pytest.fixture
def state(state):
    return state.of("job")


def remember(state, *listed, unlisted=()):
    tickets.save(state, listed, unlisted, lambda ticket: "1")
    backlog.save(state, Totals(THEN.date(), THEN, None), [], {})


def compare(state, *open, **read):
    return TicketSet(state, Read(NOW, open=list(open), **read), GUARDED, search="q", wait=WAIT)


def trusted(state, given, wait=WAIT, **read):
    (found,) = compare(state, given, **read).present(Trust(NOW, wait))
    return found


@pytest.mark.parametrize(
    ("name", "lie"),
    [
        ("#assignee", ticket(assignee=UNASSIGNED)),
        ("#category", ticket(category="")),
        ("Store", ticket({"Store": ""})),
        ("Store", ticket({"Store": "7"})),
        ("tier", ticket({"tier": ""})),
        ("stop", ticket(dates={"start": DateValue(at=THEN)})),
        ("#history", ticket(history=History(2, STAYS), status="New")),
        ("#history", ticket(history=History(4, STAYS[1:]))),
    ],
)
def test_a_lost_value_stands_until_its_loss_is_confirmed(state, name, lie):
    for known, since in ((None, NOW), (THEN, THEN), (NOW + DAY, NOW), (NOW - WAIT, None)):
        remember(state, ticket(lacking={name: known} if known else {}))
        found = trusted(state, lie, unnamed_stores={"7"})
        assert found == (ticket(lacking={name: since}) if since else lie)
        assert is_remembered(found, name) == bool(since)
        assert is_remembered(found) == (bool(since) and name in ("#assignee", "#history"))


@pytest.mark.parametrize(
    "changed",
    [
        ticket({"Store": "Hill", "tier": "7", "shown": ""}, assignee=Assignee("bob", "Bob")),
        ticket(category="", problem="It cannot be read"),
        ticket(dates={"stop": DateValue(at=NOW)}),
        ticket(history=History(3, STAYS[:1])),  # that status no longer pauses
        ticket(history=None),
    ],
)
def test_any_other_change_is_believed_at_once(state, changed):
    remember(state, WHOLE)
    assert trusted(state, changed, unnamed_stores={"7"}) == changed


def test_what_was_never_there_is_no_loss(state):
    bare = ticket({"Store": "7", "tier": ""}, assignee=UNASSIGNED, category="", dates={})
    for details in (bare.details, {}):
        remember(state, replace(bare, history=None, details=details))
        assert trusted(state, bare, unnamed_stores={"7"}) == bare


def test_a_reader_that_waits_less_still_waits_for_a_route_value(state):
    remember(state, WHOLE)
    found = trusted(state, ticket({"Store": "", "tier": ""}, category=""), timedelta())
    assert found == ticket({"tier": ""}, category="", lacking={"Store": NOW})


def test_a_ticket_that_stays_as_it_was_has_each_value_that_the_settings_now_name(state):
    remember(state, WHOLE)
    found = trusted(state, ticket({"tier": "Gold", "new": "y"}, history=History()))
    assert found == ticket({"new": "y"}, lacking={"#history": NOW})


@pytest.mark.parametrize("value", ["", "7"])
def test_a_new_or_reopened_ticket_waits_for_a_route_value_except_on_a_new_state(state, value):
    given, stores = ticket({"Store": value, "tier": ""}), {"unnamed_stores": {"7"}}
    assert (trusted(state, given, **stores), compare(state).is_new) == (given, True)
    waiting = ticket({"Store": "", "tier": ""}, lacking={"Store": NOW})
    for closed in ([], [ticket(is_closed=True)]):
        remember(state, unlisted=closed)
        assert trusted(state, given, **stores) == waiting
    remember(state, replace(waiting, lacking={"Store": THEN}))
    assert trusted(state, given, **stores).lacking == {"Store": THEN}
    assert compare(state).is_new is False


def test_a_missing_ticket_stands_until_that_is_confirmed_and_is_then_kept_for_a_while(state):
    def missing(key, since=None, **changes):
        return ticket(key=key, lacking={"": since} if since else {}, **changes)

    remember(
        state,
        *map(missing, ("NEW", "SHUT", "UNREADABLE")),
        missing("WAITS", THEN),
        missing("SURE", NOW - 11 * DAY),
        missing("AGED", created_at=NOW - 2 * DAY),
        unlisted=[
            missing("LEFT", THEN),
            missing("DONE", THEN, is_closed=True, status="Done"),
            missing("OLD", NOW - 10 * DAY),
        ],
    )
    closed = [ticket(key="SHUT", status="Closed")]
    found = compare(state, since=NOW - DAY, closed=closed, unreadable={"UNREADABLE"})
    standing, gone = found.absent(found.trust)
    assert standing == [missing("NEW", NOW), missing("WAITS", THEN)]
    assert {each.key for each in gone} == {"SHUT", "UNREADABLE", "SURE", "LEFT", "DONE"}
    assert missing("SHUT", NOW, is_closed=True, status="Closed") in gone
    assert found.closed == {"SHUT": "Closed", "DONE": "Done"}


def test_tickets_that_are_closed_aged_out_or_unreadable_are_no_loss(state):
    aged = ticket(key="AGED", created_at=NOW - 2 * DAY)
    shut, done = ticket(key="SHUT"), ticket(key="DONE")
    remember(state, aged, shut, ticket(key="LOST"), ticket(key="GONE"), unlisted=[done])
    weigh(state, "q", 50, THEN, WAIT)
    found = compare(state, WHOLE, since=NOW - DAY, closed=[shut, done], unreadable={"BAD"})
    assert found.trust == Trust(NOW, WAIT, 4, 50, NOW)


def recognised(state, read, look_up=None):
    report, source = RunReport(), SimpleNamespace(look_up=look_up)
    recognise(state, read, source, Closing({"done"}), report)
    return report.warnings


@pytest.mark.parametrize(
    ("known", "given", "former_key", "history"),
    [
        ({}, {}, "", WHOLE.history),
        ({}, {"key": "B", "version": "v2"}, "A", None),
        ({"key": "B", "former_key": "A"}, {"key": "C"}, "A", WHOLE.history),
        ({"version": ""}, {"version": ""}, "", None),
        ({"history": History(problem="Cut")}, {}, "", None),
        ({}, {"key": "B", "created_at": THEN}, "", None),
    ],
)
def test_an_id_gives_a_ticket_its_first_key_and_its_history(
    state, known, given, former_key, history
):
    remember(state, ticket(key="NO-ID", id=""), unlisted=[ticket(**known)])
    found = ticket(history=None, **given)
    recognised(state, Read(NOW, open=[found]))
    assert (found.former_key, found.history) == (former_key, history)


def test_the_source_is_asked_whether_the_tickets_that_it_left_out_are_closed(state):
    def look_up(ids):
        assert ids == ["1", "2", "3"]
        other_site = ticket(id="3", status="Done", created_at=THEN)
        return [ticket(key="MOVED", status="Done"), ticket(id="2"), other_site]

    def fail(ids):
        raise Failure("It is down")

    remember(state, WHOLE, ticket(key="B", id="2"), ticket(key="C", id="3"))
    read = Read(NOW)
    assert (recognised(state, read, fail), recognised(state, read, look_up)) == (["It is down"], [])
    assert read.closed == [ticket(key="MOVED", former_key="A", status="Done")]
