"""A week of the recipe's two-region desk, and who must hear what, counted minute by minute.

It is Easter 2024. Europe's clocks go forward on the Sunday. Good Friday is off in both offices,
and Easter Monday only in Stockholm. The count uses none of the product's code.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import count, islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from storage import rotas
from storage.files import open_state
from tests.people.test_rotas import feed
from tests.team import ANN, BOB, CY, MINUTE

LEAD, MANAGER = "U0123456789", "U0123456780"
OFFICES = {"Stockholm": ("Europe/Stockholm", 8, {29, 1}), "Bangalore": ("Asia/Kolkata", 9, {29})}


def at(day, hour, minute=0):
    return datetime(2024, 3 if day > 20 else 4, day, hour, minute, tzinfo=UTC)


START, HANDOVER, NEXT_DIGEST, END = at(27, 6), at(31, 0), at(3, 8), at(3, 6)


class Ticket(NamedTuple):
    priority: str
    tier: str
    region: str
    created: datetime
    replied: datetime
    resolved: datetime
    reply_minutes: int  # these two are what the table must give it
    minutes: int


TICKETS = [
    Ticket("P3", "", "Stockholm", at(27, 7), at(27, 8), at(27, 15), 240, 960),
    Ticket("P2", "VIP", "Stockholm", at(27, 8), at(27, 9, 30), at(27, 11, 10), 60, 240),
    Ticket("P2", "", "Stockholm", at(28, 13), at(28, 13, 30), at(2, 14), 120, 480),
    Ticket("P3", "", "Bangalore", at(28, 11), at(1, 6, 30), at(2, 4), 240, 960),
    Ticket("P1", "", "Bangalore", at(30, 22), at(30, 22, 5), at(31, 5), 20, 240),
]


def counts(ticket, moment):
    """Whether the minute that begins then is on the ticket's clock."""
    zone, opens, days_off = OFFICES[ticket.region]
    local = moment.astimezone(ZoneInfo(zone))
    is_workday = local.weekday() < 5 and local.day not in days_off
    return ticket.priority == "P1" or (is_workday and opens <= local.hour < opens + 9)


@cache
def has_used(ticket, minutes):
    every = (ticket.created + n * MINUTE for n in count())
    return next(islice((e for e in every if counts(ticket, e)), minutes - 1, None)) + MINUTE


def timers():
    for ticket in TICKETS:
        yield "First reply", ticket, ticket.reply_minutes, ticket.replied
        yield "Resolution", ticket, ticket.minutes, ticket.resolved


def expected_pings():
    """Who is pinged, by the run that comes a minute after each thing falls due."""
    pings = defaultdict(Counter)
    for _, ticket, minutes, stop in timers():
        warned = has_used(ticket, minutes * 3 // 4) + MINUTE
        unanswered, breach = warned + 15 * MINUTE, has_used(ticket, minutes) + MINUTE
        for when, who in [
            (warned, ANN),
            (unanswered, BOB if unanswered < HANDOVER else CY),
            (breach, ANN),
            (breach, LEAD),
            (has_used(ticket, minutes + 120) + MINUTE, MANAGER),
        ]:
            if when < stop:
                pings[when][who] += 1
    return dict(pings)


def moments():
    """When to run: as each ping is expected, just before it may be, and as each timer stops."""
    expected, stops = expected_pings(), (stop for *_, stop in timers())
    return sorted({START, *expected, *(each - 2 * MINUTE for each in expected), *stops, END})


def expected_report():
    """How many tickets that were resolved in the week before Easter Monday met each timer."""
    met = defaultdict(list)
    for name, ticket, minutes, stop in timers():
        if ticket.resolved < at(31, 22):
            met[name].append(stop <= has_used(ticket, minutes))
    return {name: (sum(each), len(each)) for name, each in met.items()}


def set_up(team):
    shifts = [(START, HANDOVER, "bob"), (HANDOVER, END, "cy")]
    events = (
        [
            f"DTSTART:{a:%Y%m%dT%H%M%SZ}",
            f"DTEND:{b:%Y%m%dT%H%M%SZ}",
            f"ATTENDEE:mailto:{who}@example.com",
        ]
        for a, b, who in shifts
    )
    team.write("oncall.ics", feed(*events))
    team.set("rotas.oncall", url_env=None, file="oncall.ics")
    team.set("sources.warehouse", url="sqlite:///warehouse.db")
    team.slack.add_user(LEAD, "the.lead")
    team.slack.add_user(MANAGER, "the.manager")
    team.script("""CREATE TABLE ticket (key, summary, assignee, email, priority, tier, region,
        created_at, first_reply_at, resolved_at)""")


def show_tickets(team, now):
    """Fill the table as it stands at that moment."""

    def by_now(moment):
        return moment if moment <= now else None

    rows = [
        (f"T-{n}", "No card", "Ann", "ann@example.com", *ticket[:4], *map(by_now, ticket[4:6]))
        for n, ticket in enumerate(TICKETS)
        if ticket.created <= now
    ]
    team.script("DELETE FROM ticket")
    if rows:
        team.insert("ticket", rows)
    if team.state.exists():  # reading the same feed for each run would take most of the test
        with open_state(team.state) as state:
            rotas.save(state, replace(rotas.get(state, "oncall"), tried_at=now))
