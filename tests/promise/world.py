"""One business day in which anything may go wrong, with a ledger of what is owed."""

import os
import random
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.doubles.slack import controls
from tests.promise import reader
from tests.promise.duty import ALL_HOURS, MIDNIGHT, SHIFTS, SPARE, WORKING_HOURS, steps_setting
from tests.promise.hosts import Host
from tests.promise.ledger import LOSS, REPEAT, WRONG, Ledger, Turn
from tests.promise.lives import DESK
from tests.promise.places import Places
from tests.promise.sources import MOST_ROWS, ONE_ROW, SOURCES
from tests.team import ANN, BOB, CY, DAY, HOUR, LEAD, MINUTE, PEOPLE, Team

POST, UPDATE = "chat.postMessage", "chat.update"
HISTORY, REPLIES = "conversations.history", "conversations.replies"
_LOST_ANSWERS = ("posted_reset", "posted_500", "posted_internal_error", "posted_cut")
FAULTS = [
    *((POST, fault) for fault in (*_LOST_ANSWERS, "reset", "500", "html", "429", "ratelimited")),
    *((POST, fault) for fault in ("invalid_blocks", "not_in_channel")),
    *((UPDATE, fault) for fault in ("posted_reset", "posted_500", "reset", "500", "429")),
    *((method, fault) for method in (HISTORY, REPLIES) for fault in ("500", "reset", "429")),
    (HISTORY, "missing_scope"),
    (REPLIES, "missing_scope"),
    ("auth.test", "500"),
]
EDIT_FAULTS = [fault for fault in FAULTS if fault[0] == UPDATE]
CRASHES = [
    *((method, when) for method in (POST, UPDATE) for when in ("before", "after")),
    *((method, "before") for method in (HISTORY, REPLIES)),
]
SNOOZES = {"1h": HOUR, "4h": 4 * HOUR, "next": None}
LEAVES = ({}, {ANN: CY}, {BOB: ANN}, {BOB: DESK})  # DESK stands for no cover
# Longer than a post can be in flight, so that a run does not wait for the one before it.
A_MOMENT = MINUTE / 6


@dataclass(frozen=True)
class Day:
    jobs: tuple
    hosts: int = 1
    forgetful: bool = False  # states get lost. Otherwise, on one host, rows lag more than lookback
    routed: bool = False
    direct: bool = False
    refuses_edits: bool = False
    layout: str = "per_assignee"
    has_hours: bool = False
    pauses: bool = False  # tickets get paused, and no clock is set back to before their history
    is_credulous: bool = False  # it believes every loss at once, to show that the test can fail

    @property
    def keeps_one_state(self):
        return self.hosts == 1 and not self.forgetful


class World(ExitStack):
    def __init__(self, day, slack):
        super().__init__()
        self.day, self.slack, self.now = day, self.enter_context(slack), MIDNIGHT + HOUR
        self.counts, self.findings, self.diary = Counter(), [], []
        self._successors = set()
        self.team = team = Team(Path(self.enter_context(TemporaryDirectory())), slack)
        self.enter_context(patch.dict(os.environ, team.env))
        slack.clock = lambda: self.now.timestamp()
        slack.edits_refused = "cant_update_message" if day.refuses_edits else None
        self.sources = {job: SOURCES[job](team, self.now, day) for job in day.jobs}
        self.places = Places(team, day.jobs, routed=day.routed, direct=day.direct)
        self.hours, self.leave = WORKING_HOURS if day.has_hours else ALL_HOURS, {}
        self.ledgers = {
            job: Ledger(source, slack, self.places, self.hours, self._report)
            for job, source in self.sources.items()
            if job != "overdue"
        }
        team.set("jobs.overdue", layout=day.layout)
        self._set_up_alerts()
        self.hosts = [Host(team, name) for name in ("first", "second")[: day.hosts]]
        self.host = self.hosts[0]
        self._reader = reader.writes(slack, day.jobs)
        for job in self.ledgers:
            self.run(job)

    def _set_up_alerts(self):
        team, day = self.team, self.day
        team.write("people.csv", PEOPLE + "".join(f"{who},{who},leads\n" for who in SHIFTS))
        for who in SHIFTS:
            self.slack.add_user(who, who.lower())
        team.write("oncall.ics", "")
        team.set("rotas", oncall={"file": "oncall.ics", "fallback": SPARE})
        for job in self.ledgers:
            team.set(f"jobs.{job}", thread_above=3, escalate=steps_setting(job), unassigned=DESK)
            if day.has_hours:
                team.set(f"jobs.{job}", working_hours=self.hours.setting)
            if day.is_credulous and self.sources[job].recurs:
                team.set(f"jobs.{job}", resolve_after="0s")

    # The team and its admin.

    def time_passes(self, minutes):
        self.now += minutes * MINUTE

    def source_changes(self, job, seed, times):
        chance, source = random.Random(seed), self.sources[job]
        before = {each: (facts, source.region_of(each)) for each, facts in source.shown.items()}
        for _ in range(times):
            source.change(chance, self.now)
        for subject, facts in source.shown.items():
            if before.get(subject) != (facts, region := source.region_of(subject)):
                self._note(f"{subject} is now {facts} in {region}")

    def leave_changes(self, seed):
        """A cover is pinged in a digest twice, and rightly, so a day that has one has no leave."""
        if "overdue" not in self.day.jobs:
            self.leave = random.Random(seed).choice(LEAVES)
            self._note(f"away, and standing in: {self.leave}")

    def source_lies(self, job, seed, minutes, faults=()):
        """After a true read, one or two reads lack something, too briefly to confirm that."""
        chance, source = random.Random(seed), self.sources[job]
        if job not in self.ledgers or self.host.skew or self.run(job).outcome != "ok":
            return
        self.time_passes(minutes)
        self.counts["lies"] += 1
        with source.lying(chance, lie := chance.choice(source.lies)):
            self._note(f"the source lies, with {lie}")
            self.run(job, faults)
            if chance.random() < 0.6:
                self.someone_clicks(job, seed)
                is_long = source.is_doubted and chance.random() < 0.7
                self.time_passes(40 if is_long else 3)
                if lie in (ONE_ROW, MOST_ROWS) and not is_long and chance.random() < 0.5:
                    self.disk_is_wiped()  # a new state times a missing row by its stamp
                chance.choice([self.run, self.run, self.serve_ticks])(job)
        self._note("the source is true again")

    def someone_clicks(self, job, seed, faults=()):
        chance, ledger = random.Random(seed), self.ledgers.get(job)
        alerts = ledger.alerts.items() if ledger else ()
        live = [(ts, m) for ts, e in alerts for m in (e.message, *e.stand_ins) if controls(m)]
        if not live:
            return
        ts, message = chance.choice(live[-6:] if chance.random() < 0.8 else live)
        if not ledger.can_judge_a_click(self.host.name, ts):
            return
        alert, channel = ledger.alerts[ts], self.slack.channels[message["channel"]]
        user, offered = chance.choice(sorted(channel.members - {LEAD})), controls(message)
        self._begin(f"is asked about {alert.subject} in {message['ts']}", faults)
        turn, block = self._turn(may_have_read=False, has_read=False, is_clean=False), None
        with self.host.on_its_clock(self.now):
            whose = min(life.reader(self.leave) for life in alert.recorded)
            if (
                chance.random() < 0.4
                and whose != DESK
                and (block := self.host.on_home(whose, message))
            ):
                user, offered = whose, block["elements"]
            action = chance.choice([e["action_id"] for e in offered if e["action_id"] != "why"])
            value = chance.choices(list(SNOOZES), [4, 1, 1])[0] if action == "snooze" else action
            if block:
                answer = self.host.press_on_home(user, block, action, value)
            else:
                copy = channel.shown(message)
                answer = self.host.press(job, user, channel.id, copy, action, value)
        self.counts.update(["clicks", *["on Home"] * bool(block)])
        where = "Home" if block else "the message"
        self._note(f"  {user} presses {action} {value} of {alert.subject} on {where}: {answer!r}")
        if "lost track" in answer and message is not alert.message and not self.day.keeps_one_state:
            return  # a reply outside the thread does not say where its alert is
        if "still on its way" in answer and not (alert.is_settled and self.day.keeps_one_state):
            return  # this state has yet to learn that it was posted
        until = turn.now + SNOOZES[value] if SNOOZES.get(value) else None
        if value == "next":
            until = MIDNIGHT + DAY + (1 if self.day.has_hours else 9) * HOUR
        was_declined = bool(answer) and "That is noted" not in answer
        ledger.clicked(
            turn,
            ts,
            lambda e: e.clicked(action, user, turn.now, until),
            was_declined,
            self._writes(),
        )

    def settings_change(self, what):
        self._note(f"the {what} setting changes")
        self.places.change(what)
        for host in self.hosts:
            host.read_settings()
        if self.host.is_returning:  # not all of its jobs may have run since it came back
            self.host.read_all_of_slack_next()

    # Runs.

    def run(self, job, faults=()):
        self._begin(f"runs {job}", faults)
        with self.host.on_its_clock(self.now):
            run = self.host.run(job)
        self._judge(job, run, faults)
        return run

    def run_with_the_source_down(self, job, faults=()):
        self._begin(f"runs {job} with its source down", faults)
        warehouse = self.team.folder / "warehouse.db"
        hidden = warehouse.rename(warehouse.with_name("hidden.db"))
        with self.host.on_its_clock(self.now):
            run = self.host.run(job)
        hidden.rename(warehouse)
        self._judge(job, run, faults, reads=False)

    def serve_ticks(self, job, faults=()):
        self._begin(f"sends what waits for {job}", faults)
        with self.host.on_its_clock(self.now):
            run = self.host.send_waiting(job)
        self._judge(job, run, faults, reads=False)

    def run_and_crash(self, job, crash, after, faults=()):
        self._begin(f"runs {job}, to be killed at {crash} + {after}", faults)
        with self.host.on_its_clock(self.now):
            self.counts["kills"] += self.host.run_until_killed(job, *crash, after)
        self._judge(job, None, faults)

    def run_days_ahead(self, job, days, faults=()):
        """The clock is put right afterwards. Whatever the run does is judged by the true time."""
        self.host.skew = days * DAY
        self._begin(f"runs {job} {days} days ahead", faults)
        with self.host.on_its_clock(self.now):
            self.host.run(job)
        self.host.skew = timedelta()
        self._judge(job, None, faults)

    def a_newcomer_overlaps(self, job, posts):
        """The other host starts on an empty disk while this one is halfway, and then takes over."""
        old = self.host
        if self.day.hosts == 1:
            return
        self.the_other_host_takes_over()
        self._wipe()
        new, self.host = self.host, old
        old.skew = new.skew = timedelta()
        self._begin(f"runs {job}, and {new.name} starts after {posts} posts", ())
        new.learn_who_works(self.now, self.leave)
        with old.on_its_clock(self.now), new.starting_halfway(job, posts) as runs:
            self._judge(job, old.run(job), ())
        self.host = new
        for run in runs:
            self._judge(job, run, ())

    # Hosts.

    def the_other_host_takes_over(self):
        """A kept state reads its channel and the places where it is about to post. So where the
        other host may have posted elsewhere, it comes back through a backup.
        """
        if self.day.hosts == 1:
            return
        changes = self.places.changes
        self.host.changes_seen = len(changes)
        self.host = host = self.hosts[self.hosts.index(self.host) - 1]
        host.is_returning = host.state.exists()
        missed = changes[host.changes_seen :]
        if host.is_returning and (self.places.direct or missed not in ([], ["channel"])):
            self._note("comes back through a backup")
            host.read_all_of_slack_next()

    def clock_is_set_back(self, hours):
        """By 0 puts it right. It stays within the day, since the day before has its own digest."""
        self.host.skew = -min(hours * HOUR * (not self.day.pauses), self.now - MIDNIGHT)

    def disk_is_wiped(self):
        if self.day.forgetful:
            self._wipe()

    def backup_is_made(self):
        if self.host.state.exists():
            self._note("backs up")
            self.host.back_up()
            for ledger in self.ledgers.values():
                ledger.state_is_copied(self.host.name, self.host.saved)

    def backup_is_restored(self):
        if self.day.forgetful and self.host.saved.exists():
            self._note("restores")
            self.host.restore()
            for ledger in self.ledgers.values():
                ledger.state_is_copied(self.host.saved, self.host.name)
                ledger.state_is_lost(self.host.saved)

    def recover(self):
        """All goes well from now until the next day's sweep. Nothing may then be missing."""
        for jobs, wait in ((self.day.jobs, 0), (self.ledgers, 24 * 60)):
            self.time_passes(wait)
            while not (self.hours.include(self.now) and self.hours.include(self.now + 5 * MINUTE)):
                self.time_passes(5)
            for job in jobs:
                for _ in range(len(self.hosts) ** 2):
                    self.the_other_host_takes_over()
                    self.clock_is_set_back(0)
                    if (run := self.run(job)).outcome != "ok":
                        self._report(LOSS, job, f"a run without a fault failed: {run.detail}")
        for job, source in self.sources.items():
            twice, missing = source.tally(
                [e for e in self.slack.posted if e["ts"] not in self._successors]
            )
            for fault, subjects in ((REPEAT, twice), (LOSS, missing)):
                for subject in subjects:
                    self._report(fault, subject, f"in the tally of {job}")
        for violation in self.slack.violations:
            self._report(WRONG, "Slack", violation)

    def _wipe(self):
        self._note("loses its disk")
        self.host.wipe()
        for ledger in self.ledgers.values():
            ledger.state_is_lost(self.host.name)

    def _begin(self, what, faults):
        self.now += A_MOMENT
        self.slack.heal()
        self.host.learn_who_works(self.now, self.leave)
        if self.host.is_returning:  # a kept state posts even if it cannot search
            faults = [each for each in faults if each[0][0] in (POST, UPDATE)]
        for fault, times, after in faults:
            self.slack.fail(*fault, times=times, after=after)
        self._note(f"{what} {faults or ''}")

    def _judge(self, job, run, faults, reads=True):
        """`run` is None where its end is not known."""
        self._note(f"  ends {run and (run.outcome.value, run.detail)}")
        assert "unexpected" not in str(run and run.detail), run.detail
        writes, is_ok = self._writes(), bool(run and run.outcome == "ok")
        if (ledger := self.ledgers.get(job)) is None:
            return
        reads = reads and self.hours.include(self.now + self.host.skew)
        # A run reads its source before it writes, unless a failed search stops it from that.
        could_search = all(method in (POST, UPDATE) for (method, _), _, _ in faults)
        # On a clock that is behind, it passes over what lies in its future.
        has_read = reads and (is_ok or bool(writes and could_search)) and not self.host.skew
        is_clean = has_read and is_ok
        ledger.ran(self._turn(may_have_read=reads, has_read=has_read, is_clean=is_clean), writes)
        for write in writes if has_read and self.day.hosts == 1 else ():
            if alert := ledger.alerts.get(write.alert):
                region = self.sources[job].region_of(alert.subject)
                if not self.places.is_right(
                    write, region, alert.message, may_fall_back=bool(faults)
                ):
                    self._report(WRONG, alert.subject, f"{write.kind} is in the wrong place")

    def _turn(self, **how_it_went):
        is_lied_to = any(source.lie for source in self.sources.values())
        now = self.now + self.host.skew
        return Turn(self.host.name, now, self.now, self.leave, is_lied_to, **how_it_went)

    def _writes(self):
        writes = next(self._reader)
        self._successors |= {e.message["ts"] for e in writes if e.kind == reader.SUCCESSOR}
        for each in writes:
            self._note(f"  {each.kind} of {each.alert} in {each.message['channel']}: {each.text!r}")
        return writes

    def _note(self, what):
        self.diary.append(f"{self.now:%H:%M:%S} {self.host.name}{self.host.skew / HOUR:+g}h {what}")

    def _report(self, fault, subject, finding):
        self.counts[fault] += 1
        self.findings.append(f"{fault}: {subject}: {finding}")
        self._note(f"  FOUND {self.findings[-1]}")
