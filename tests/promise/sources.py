"""What each of the five jobs reads, how that changes, and what it therefore deserves."""

import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from tests.doubles.slack import mentioned, text_of
from tests.promise.lives import BREACH, DESK, Facts
from tests.promise.reader import OWNERS, REPLY_TIMER, row_of, subject_of
from tests.team import (
    ANN,
    DAY,
    HOUR,
    INBOUND,
    MINUTE,
    NOW,
    OPEN,
    OUTBOUND,
    PENDING,
    QUEUE,
    keys_in,
)

REGIONS = ("Seoul", "Busan", "Jeju")
PEOPLE = [name for name in OWNERS if name]
LOOKBACK = 4 * HOUR
ONE_ROW, MOST_ROWS = "one row gone", "most rows gone"
GONE = {"missing": True, "raises": False}


class Source:
    """`shown` is the truth. A lie changes the tables for a moment, and leaves that as it is."""

    recurs = False  # whether a subject can alert again once its alert is over
    moves = True  # whether its alerts go where their work is
    remembers_owners = False  # also of subjects that have no alert
    table, key = "", "key"
    lies = ("a lost owner", "a lost route value")
    owner_column = "owner"

    def __init__(self, team, now, day):
        self.team, self.began, self.day = team, now, day
        self.shown = {}  # by subject, its facts
        self.lie, self._victims = None, set()
        self._regions = {}
        self._alerts = Counter()
        self._numbers = count(100)
        self.set_up()

    @property
    def is_doubted(self):
        """Whether the read lacks most of a sizeable set."""
        return False

    def region_of(self, subject):
        row = row_of(subject)
        return self._regions.get(row) or REGIONS[int(row.partition("-")[2]) % len(REGIONS)]

    def read(self, now):
        """What a read shows now. It is the truth wherever a remembered value is to stand."""
        lacks = {
            "a lost owner": {"owner": DESK},
            "a lost route value": {"level": None},  # the alert stays as it was
            ONE_ROW: GONE,
            MOST_ROWS: GONE,
        }.get(self.lie, {})
        return {
            subject: replace(
                facts,
                region=self.region_of(subject),
                **(lacks if row_of(subject) in self._victims else {}),
            )
            for subject, facts in self.facts(now).items()
        }

    @contextmanager
    def lying(self, chance, lie):
        warehouse = self.team.folder / "warehouse.db"
        true, rows = warehouse.read_bytes(), sorted({row_of(each) for each in self.shown})
        victims = {ONE_ROW: [chance.choice(rows)], MOST_ROWS: rows[1:]}.get(lie, rows)
        self.lie, self._victims = lie, set(victims)
        where = f"WHERE {self.key} IN ({', '.join(map(repr, victims))})"
        self.team.script(
            {
                ONE_ROW: f"DELETE FROM {self.table} {where}",
                MOST_ROWS: f"DELETE FROM {self.table} WHERE {self.key} <> '{rows[0]}'",
                "a lost owner": f"UPDATE {self.table} SET {self.owner_column} = NULL {where}",
                "a lost route value": f"UPDATE {self.table} SET region = NULL {where}",
                "an empty history": "DELETE FROM statuses",
                "a lost SLA row": "DELETE FROM targets WHERE category = 'Any'",
            }[lie]
        )
        yield
        warehouse.write_bytes(true)
        self.lie, self._victims = None, set()

    def allow_another_alert(self, subject):
        self._alerts[subject] += 1

    def most_alerts(self, subject):
        return self._alerts[subject]

    def tally(self, messages):
        """What is there twice, and what is missing, where one message covers several things."""
        return [], []

    def _new(self, prefix, facts):
        subject = f"{prefix}-{next(self._numbers)}"
        self.shown[subject] = facts
        self._alerts[subject] += 1
        return subject

    def _recent(self, chance):
        return chance.choice(list(self.shown)[-6:])

    def _set(self, row, **values):
        columns = ", ".join(f"{name} = '{value}'" for name, value in values.items())
        self.team.script(f"UPDATE {self.table} SET {columns} WHERE {self.key} = '{row}'")

    def _reassign(self, row, name):
        self.shown[row] = replace(self.shown[row], owner=OWNERS[name])
        self._set(row, **{self.owner_column: name})

    def _reroute(self, chance, row):
        self._regions[row] = chance.choice(REGIONS)
        self._set(row, region=self._regions[row])

    def _landing_time(self, chance, now, may_lag):
        """Only a kept state bears rows that come later than `lookback`."""
        minutes = chance.randrange(600 if may_lag and self.day.keeps_one_state else 120)
        return max(now - minutes * MINUTE, self.began - LOOKBACK + MINUTE)


class Cases(Source):
    """Cases from 100 on have one email each, and are reassigned, answered and closed. The others
    stay Ann's, and get many emails.
    """

    table, key = "activity", "case_number"

    def set_up(self):
        self.team.script("ALTER TABLE activity ADD region")
        self.team.set("jobs.cases", lookback="4h")
        self._emails, self._statuses, self._created, self._answered = Counter(), {}, {}, {}
        self._open_case("Ann", self.began, "")

    def change(self, chance, now):
        case = self._recent(chance)
        match chance.choices(
            ["email", "status", "open", "pass", "route", "end"], [4, 1, 3, 3, 1, 1]
        )[0]:
            case "email":
                self._email(f"CASE-{chance.randrange(9)}", self._landing_time(chance, now, True))
            case "status":
                self._set_status(f"CASE-{chance.randrange(9)}", chance.choice([OPEN, PENDING]))
            case "open":
                at = self._landing_time(chance, now, False)
                self._open_case(chance.choice(PEOPLE), at, chance.choice(["", "", QUEUE]))
            case "pass" if case not in self._answered:
                self._reassign(case, chance.choice(PEOPLE))
            case "route":
                self._reroute(chance, case)
            case "end" if chance.random() < 0.5:
                self._set_status(case, "Closed")
                self.shown[case] = replace(self.shown[case], raises=False, still_pings=False)
            case "end" if now - self._created[case] > 5 * MINUTE and case not in self._answered:
                name = next(name for name in PEOPLE if OWNERS[name] == self.shown[case].owner)
                self._row(case, OUTBOUND, now, name)
                self._answered[case] = now

    def facts(self, now):
        busy = {case: Facts(ANN, may_wait=True) for case in self._emails}
        return busy | {
            case: replace(facts, over=not facts.raises or self._answered.get(case, NEVER) <= now)
            for case, facts in self.shown.items()
            if self._created[case] <= now
        }

    def tally(self, messages):
        announced, quoted = Counter(), Counter()
        for message in messages:
            text = text_of(message)
            if emails := re.findall(r"email \d+\.", text):
                more = re.search(r"Covers (\d+) more", text)
                announced[subject_of(message)] += 1 + (int(more[1]) if more else 0)
                quoted.update(emails)
        twice = [email for email, times in quoted.items() for _ in range(1, times)]
        twice = twice or list((announced - self._emails).elements())
        return twice, list((self._emails - announced).elements())

    def _open_case(self, name, at, previous):
        case = self._new("CASE", Facts(OWNERS[name], still_pings=bool(previous)))
        self._created[case] = at
        self._row(case, INBOUND, at, name, previous)

    def _email(self, case, at):
        self._row(case, INBOUND, at, "Ann", text=f"email {self._emails.total()}.")
        self._emails[case] += 1
        self._alerts[case] += 1

    def _row(self, case, type, at, name, previous="", text=""):
        status, region = self._statuses.get(case, OPEN), self.region_of(case)
        row = (f"A{next(self._numbers)}", case, type, at, status, name, previous, text, region)
        self.team.insert("activity", [row])

    def _set_status(self, case, status):
        self._statuses[case] = status
        self.team.script(
            f"UPDATE activity SET case_status = '{status}' WHERE case_number = '{case}'"
        )


class Events(Source):
    table, moves = "log", False

    def set_up(self):
        self.team.script("CREATE TABLE log (key, created_at, owner, region)")
        self.team.set(
            "jobs.events", kind="events", source="warehouse", title="Refund {key}", lookback="4h",
            query="SELECT * FROM log WHERE created_at >= :since",
        )  # fmt: skip
        self._created = {}
        self._land("Ann", self.began, self.began)

    def change(self, chance, now):
        name = chance.choice(list(OWNERS))
        if chance.random() < 0.6:
            self._land(name, self._landing_time(chance, now, True), now)
        elif chance.random() < 0.8:
            self._reassign(self._recent(chance), name)
        else:
            self._reroute(chance, self._recent(chance))

    def facts(self, now):
        is_swept = now - self.began > DAY
        return {
            key: replace(facts, may_wait=facts.may_wait and not is_swept)
            for key, facts in self.shown.items()
            if self._created[key] <= now
        }

    def _land(self, name, at, now):
        key = self._new("EVENT", Facts(OWNERS[name], may_wait=now - at >= LOOKBACK))
        self._created[key] = at
        self.team.insert("log", [(key, at, name, self.region_of(key))])


class Conditions(Source):
    recurs, table = True, "wrongs"
    lies = (*Source.lies, ONE_ROW, MOST_ROWS)

    def set_up(self):
        self.team.script("CREATE TABLE wrongs (key, owner, level, region)")
        self.team.set(
            "jobs.conditions", kind="conditions", source="warehouse",
            query="SELECT * FROM wrongs", title="{key} is at level {level}",
        )  # fmt: skip
        self._put("ROW-99", "Ann", 0)

    def change(self, chance, now):
        key = f"ROW-{chance.randrange(8)}"
        facts = self.shown.get(key)
        if facts is None or facts.missing or chance.random() < 0.35:
            self._put(key, chance.choice(list(OWNERS)), chance.randrange(3))
        elif chance.random() < 0.2:
            self._reroute(chance, key)
        elif chance.random() < 0.5:
            self._put(key, next(n for n in OWNERS if OWNERS[n] == facts.owner), chance.randrange(9))
        else:
            self.team.script(f"DELETE FROM wrongs WHERE key = '{key}'")
            self.shown[key] = replace(facts, **GONE)

    def facts(self, now):
        return self.shown

    def _put(self, key, name, level):
        self._alerts[key] += key not in self.shown or self.shown[key].missing
        self.shown[key] = Facts(OWNERS[name], level=level)
        self.team.script(
            f"DELETE FROM wrongs WHERE key = '{key}';"
            f"INSERT INTO wrongs VALUES ('{key}', '{name}', {level}, '{self.region_of(key)}')"
        )


class Deadlines(Source):
    """Each ticket is due in four hours, with warnings after two and three. So is each cycle of its
    further timer, which no pause stops. Fifty more tickets are far from due, and make a large set.
    """

    recurs = remembers_owners = True
    table, owner_column = "hourly", "assignee"
    lies = (*Source.lies, ONE_ROW, MOST_ROWS, "an empty history", "a lost SLA row")

    def set_up(self):
        self.team.script(
            """
            CREATE TABLE hourly (
                key, created_at, assignee, region, category, status, asked, answered);
            CREATE TABLE statuses (key, status, changed_at);
            CREATE TABLE targets (category, target);
            INSERT INTO targets VALUES ('Any', '4h'), ('Slow', '900h');
            """
        )
        queries = {name: f"SELECT * FROM {name}" for name in ("statuses", "targets")}
        self.team.set(
            "jobs.hourly", kind="overdue", channel="C2", schedule="off", source="warehouse",
            query="SELECT *, 'Card refund' AS summary FROM hourly", default_target="1h",
            sla={"source": "warehouse", "query": queries["targets"]}, pause_on=["Waiting"],
            history={"source": "warehouse", "query": queries["statuses"]},
            timers={"next_reply": {"start": "asked", "stop": "answered", "default_target": "4h"}},
        )  # fmt: skip
        self.team.set("jobs.deadlines", kind="deadlines", backlog="hourly", warn=["50%", "75%"])
        self._starts = {}  # by subject: when its clock started, later by each pause that has ended
        self._paused_at = {}
        self._tickets = []
        slow = (self.began - HOUR, "Ann", "Seoul", "Slow", "Open", None, None)
        self.team.insert("hourly", [(f"SLOW-{number}", *slow) for number in range(50)])
        self._open_ticket("Ann", self.began - 150 * MINUTE)
        self._open_ticket("Bob", self.began - 150 * MINUTE)

    @property
    def is_doubted(self):
        return self.lie == MOST_ROWS

    def change(self, chance, now):
        key, name = chance.choice(self._tickets[1:][-6:]), chance.choice(list(OWNERS))
        facts, timer = self.shown[key], key + REPLY_TIMER
        changes = ["open", "pass", "route", "delete", "close", "put off", "pause", "ask", "answer"]
        match chance.choices(changes, [5, 5, 2, 1, 1, 2, 4, 3, 1])[0]:
            case "open":
                self._open_ticket(name, now - chance.randrange(270) * MINUTE)
            case _ if facts.over or facts.missing:
                pass
            case "pass":
                self._reassign(key, name)
            case "route":
                self._reroute(chance, key)
            case "delete":
                self.team.script(f"DELETE FROM hourly WHERE key = '{key}'")
                self.shown[key] = replace(facts, missing=True)
            case "close":
                self._set(key, status="Closed")
                self.shown[key] = replace(facts, over=True)
            case "put off" if key not in self._paused_at and now - self._starts[key] > 2 * HOUR:
                self._starts[key] = now - 61 * MINUTE - OFF_THE_BEAT
                self._alerts[key] += 1
                self.shown[key] = replace(facts, put_off=facts.put_off + 1)
                self._set(key, created_at=self._starts[key])
            case "pause" if self.day.pauses:
                self._pause_or_resume(key, now)
            case "ask":
                start = now - chance.randrange(100, 250) * MINUTE - OFF_THE_BEAT
                if start > self._starts.get(timer, start - DAY):
                    self._starts[timer] = start
                    self._alerts[timer] += 1
                    self.shown[timer] = Facts(None, cycle=self._alerts[timer])
                    self._set(key, asked=start)
            case "answer" if timer in self.shown and not self.shown[timer].over:
                self.shown[timer] = replace(self.shown[timer], over=True)
                self._set(key, answered=self._starts[timer] + MINUTE / 2)

    def facts(self, now):
        shown = {}
        for subject, facts in self.shown.items():
            ticket, start = self.shown[row_of(subject)], self._starts[subject]
            used = (self._paused_at[subject] if facts.paused else now) - start
            stage = sum(used > hours * HOUR for hours in (2, 3, 4))
            is_over = facts.over or ticket.over or not (stage or facts.paused)
            shown[subject] = replace(
                facts, owner=ticket.owner, missing=ticket.missing, stage=stage, over=is_over,
                raises=not (is_over or ticket.missing or facts.paused),
                late_from=start + 4 * HOUR if stage == BREACH else None,
            )  # fmt: skip
        return shown

    def _open_ticket(self, name, at):
        self._tickets.append(key := self._new("SLA", Facts(OWNERS[name])))
        self._starts[key] = at = at - OFF_THE_BEAT
        self.team.insert(
            "hourly", [(key, at, name, self.region_of(key), "Any", "Open", None, None)]
        )

    def _pause_or_resume(self, key, now):
        is_paused = not self.shown[key].paused
        if is_paused:
            self._paused_at[key] = now
        else:
            self._starts[key] += now - self._paused_at[key]
        self.shown[key] = replace(self.shown[key], paused=is_paused)
        self._set(key, status=(status := "Waiting" if is_paused else "Open"))
        self.team.insert("statuses", [(key, status, now)])


class Overdue(Source):
    def set_up(self):
        self.team.script("ALTER TABLE tickets ADD region")
        self.team.set("jobs.overdue", stores=None)
        self._open = self._add(65, "Ann") + self._add(12, "Bob") + self._add(1, "Cy")

    def change(self, chance, now):
        closed = self._open.pop(chance.randrange(len(self._open))) if self._open else ""
        self.team.script(f"DELETE FROM tickets WHERE key = '{closed}'")
        self._add(1, "Ann")

    def tally(self, messages):
        digest = [e for e in messages if not (subject_of(e) or "this alert" in text_of(e))]
        listed = Counter(keys_in(*digest))
        pings = Counter((each["channel"], who) for each in digest for who in mentioned(each))
        summaries = Counter(each["channel"] for each in digest if "Calendar days" in text_of(each))
        counted = (listed + pings + summaries).items()
        twice = [str(what) for what, times in counted for _ in range(1, times)]
        return twice, [key for key in self._open if key not in listed]

    def _add(self, how_many, name):
        keys = [f"BTS-{next(self._numbers)}" for _ in range(how_many)]
        row = ("Card refund", NOW - 20 * DAY, name, None, "Open", "Refund", 2)
        self.team.insert(
            "tickets", [(k, *row, f"https://jira.test/{k}", self.region_of(k)) for k in keys]
        )
        return keys


NEVER = NOW + 999 * DAY
OFF_THE_BEAT = MINUTE / 20  # so that no run falls on the very second of a stage
SOURCES = {
    "cases": Cases,
    "events": Events,
    "conditions": Conditions,
    "deadlines": Deadlines,
    "overdue": Overdue,
}
