"""One business day in which anything may go wrong, with a ledger of what is owed."""

import multiprocessing
import re
from collections import Counter

from bot.cli.backup import back_up_state
from tests.team import CASES, DAY, HOUR, MINUTE, NOW, OPEN, OVERDUE, PENDING, Team, run_in

POST, HISTORY, REPLIES = "chat.postMessage", "conversations.history", "conversations.replies"
FAULTS = [
    *((POST, fault) for fault in ("posted_reset", "posted_500", "posted_internal_error")),
    *((POST, fault) for fault in ("posted_cut", "reset", "500", "html", "429", "ratelimited")),
    *((POST, fault) for fault in ("invalid_blocks", "not_in_channel")),
    *((method, fault) for method in (HISTORY, REPLIES) for fault in ("500", "reset", "429")),
    (HISTORY, "missing_scope"),
    (REPLIES, "missing_scope"),
]
CRASHES = [(POST, "before"), (POST, "after"), (HISTORY, "before"), (REPLIES, "before")]
JOBS = ["cases", "overdue"]
CASE_NUMBERS = range(12)
LAST_HOUR = NOW + 13 * HOUR  # 23:00 in Seoul

# A fork server starts a run in milliseconds, and has none of the double's threads.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["tests.team", "jobs.overdue.from_sql", "holidays.countries"])


class World:
    """A forgetful world loses its state. Any other gets rows that lag more than lookback."""

    def __init__(self, folder, slack, *, forgetful, layout):
        self.team, self.slack = Team(folder, slack), slack
        self.forgetful = forgetful
        self.now = NOW - 9 * HOUR
        self.kills = 0
        self._owed = Counter()
        self._statuses = {}
        self._saved = None
        self.team.set("jobs.cases", thread_above=3, lookback="4h")
        self.team.set("jobs.overdue", layout=layout)
        self._open = (
            self.team.tickets(65) + self.team.tickets(12, "Bob") + self.team.tickets(1, "Cy")
        )
        self._floor = self.now - 4 * HOUR
        self.row_lands(0, 0)
        self.run("cases")

    def row_lands(self, case, minutes_late):
        lag = (minutes_late % 120 if self.forgetful else minutes_late) * MINUTE
        case, text = f"CASE-{case}", f"email {self._owed.total()}."
        status = self._statuses.get(case, OPEN)
        self.team.activity(case, max(self.now - lag, self._floor), status=status, text=text)
        self._owed[case] += 1

    def status_changes(self, case, pending):
        self._statuses[f"CASE-{case}"] = status = PENDING if pending else OPEN
        self.team.script(
            f"UPDATE activity SET case_status = '{status}' WHERE case_number = 'CASE-{case}'"
        )

    def backlog_moves(self, position):
        closed = self._open.pop(position % len(self._open))
        self.team.script(f"DELETE FROM tickets WHERE key = '{closed}'")
        self.team.tickets(1, at=NOW - 20 * DAY)

    def an_hour_passes(self):
        self.now = min(self.now + HOUR, LAST_HOUR)

    def slack_misbehaves(self, fault, times, after):
        self.slack.fail(*fault, times=times, after=after)

    def run(self, job):
        self.team.run(job, self.now)

    def run_and_crash(self, job, crash, after):
        method, when = crash
        process = processes.Process(
            target=run_in, args=(self.team.config, self.team.env, job, self.now)
        )
        alive = [process]

        def kill():
            if alive:
                process.kill()
                self.kills += 1
                return "drop"
            return None

        self.slack.on(method, kill, when, after)
        process.start()
        process.join(60)
        alive.clear()

    def disk_is_wiped(self):
        if self.forgetful:
            self.team.wipe_state()
            self._saved = None

    def backup_is_made(self):
        if self.team.state.exists():
            self._saved = self.team.folder / "saved.db"
            self._saved.unlink(missing_ok=True)
            back_up_state(self.team.settings(), self._saved)

    def backup_is_restored(self):
        if self.forgetful and self._saved:
            self.team.wipe_state()
            self._saved.rename(self.team.state)
            self._saved = None

    def recover(self):
        self.slack.heal()
        for job, at in (("overdue", self.now), ("cases", self.now), ("cases", self.now + DAY)):
            run = self.team.run(job, at)
            assert run.outcome == "ok", run.detail

    def repeats(self):
        digest = "\n".join(self.team.texts(OVERDUE))
        once_each = [
            *re.findall(r"email \d+\.", "\n".join(self.team.texts(CASES))),
            *re.findall(r"<@\w+>|Calendar days", digest),
            *self.team.listed(),
        ]
        return len(once_each) - len(set(once_each)) or (self._announced() - self._owed).total()

    def losses(self):
        return (self._owed - self._announced()).total() + len(
            set(self._open) - set(self.team.listed())
        )

    def _announced(self):
        announced = Counter()
        for text in self.team.texts(CASES):
            if case := re.search(r"CASE-\d+", text):
                more = re.search(r"Covers (\d+) more", text)
                announced[case[0]] += 1 + (int(more[1]) if more else 0)
        return announced
