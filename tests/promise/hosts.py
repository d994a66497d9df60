"""A machine that runs Duebell: its state file, its clock, and the ways in which it can die."""

import multiprocessing
import threading
from contextlib import contextmanager
from datetime import timedelta

import time_machine

from bot.cli.upkeep import back_up_state
from bot.delivery.marker import marker_of
from bot.delivery.recovery import Found
from bot.kinds.commands import Click, Request
from bot.kinds.viewer import Declined, User
from bot.listeners import buttons
from bot.listeners.home import home_view
from bot.listeners.table import BUTTONS
from bot.runs.run import run_job, send_waiting
from bot.slack.client import Slack
from jobs.runtime.times import wall_clock
from jobs.settings.load import load_settings
from storage import absences, rotas
from storage.files import open_state
from tests.promise.duty import MIDNIGHT, SHIFTS
from tests.promise.lives import DESK
from tests.promise.reader import key_of
from tests.team import DAY, empty_state, run_in

# A fork server starts a run in milliseconds, and has none of the double's threads.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["tests.promise.hosts", "jobs.sources.sql.tickets", "holidays.countries"]
)


def _run_on_a_clock(seconds, config, env, job):
    with time_machine.travel(seconds, tick=False):
        run_in(config, env, job, None)


def _answer(press):
    try:
        answer = press()
    except Declined as declined:
        return str(declined)
    return answer.text if answer else ""


class Host:
    def __init__(self, team, name):
        self.team, self.name = team, name
        self.skew = timedelta()  # of its clock from the true time
        self.is_returning = False  # whether it kept its state while another host had the work
        self.changes_seen = 0  # of the settings, when it last had the work
        self.state, self.saved = team.folder / f"{name}.db", team.folder / f"{name}-saved.db"
        self.read_settings()

    def read_settings(self):
        text = f'state = "{self.state.name}"\n{self.team.config.read_text()}'
        self.config = self.team.write(f"{self.name}.toml", text)
        self.settings = load_settings(self.config)

    @contextmanager
    def on_its_clock(self, now):
        """The double shares this process, so its Date header is set off by as much."""
        self.team.slack.clock_offset = -self.skew
        with time_machine.travel((now + self.skew).timestamp(), tick=False):
            yield

    def learn_who_works(self, now, leave):
        """Records the leave and the rota's shifts, which Slack does not hold for a lost state.

        Reading the feed would take a process of its own in every run.
        """
        if not self.state.exists():
            self.state.touch(0o600)
            self.state.write_bytes(empty_state())
        now, origin = now + self.skew, self.settings.rotas["oncall"].origin(self.settings.timezone)
        shifts = [[a.isoformat(), b.isoformat(), who, []] for who, (a, b) in SHIFTS.items()]
        with open_state(self.state) as state, state.transaction():
            rotas.save(state, rotas.KeptFeed("oncall", origin, now, read_at=now, shifts=shifts))
            for each in absences.not_over(state, MIDNIGHT):
                absences.remove(state, each)
            for user, cover in leave.items():
                cover = "" if cover == DESK else cover
                absences.save(state, absences.Absence(user, "", cover, MIDNIGHT + 3 * DAY))

    def run(self, job):
        return run_job(self.settings, Slack(self.settings), self.settings.job(job)).run

    def send_waiting(self, job):
        """What `serve` does between runs. Returns None where it had nothing to do."""
        settings = self.settings
        result = send_waiting(settings, Slack(settings), settings.job(job), wall_clock())
        return result and result.run

    def run_until_killed(self, job, method, when, after):
        """Returns whether the run got as far as the call at which it was to be killed."""
        arguments = (wall_clock().timestamp(), self.config, self.team.env, job)
        process, kills = processes.Process(target=_run_on_a_clock, args=arguments), []
        alive = [process]

        def kill():
            if alive:
                kills.append(method)  # first, since `join` returns as soon as the process is dead
                process.kill()
                return "drop"
            return None

        self.team.slack.on(method, kill, when, after)
        process.start()
        process.join(60)
        alive.clear()
        assert kills or process.exitcode == 0, f"{job} ended with {process.exitcode}"
        return bool(kills)

    @contextmanager
    def starting_halfway(self, job, posts):
        """Start a run here once the block's run has made that many posts and is about to make more.

        That run is held until this one ends or comes back for a second look, and this one is then
        held until the block ends. So a busy machine is never taken for a host that has gone quiet.
        Yields a list, which gets this run's record if it started.
        """
        slack, runs, seen = self.team.slack, [], set()
        may_go_on, has_ended = threading.Event(), threading.Event()

        def run():
            try:
                runs.append(self.run(job))
            finally:
                may_go_on.set()

        def on_a_look():
            if (channel := slack.calls[-1][1].get("channel")) in seen:
                may_go_on.set()
                has_ended.wait(60)
            elif not may_go_on.is_set():
                seen.add(channel)
                slack.on("conversations.history", on_a_look)

        def start():
            if not has_ended.is_set():
                slack.on("conversations.history", on_a_look)
                thread.start()
                may_go_on.wait(60)
                seen.clear()

        thread = threading.Thread(target=run)
        slack.on("chat.postMessage", start, after=posts)
        try:
            yield runs
        finally:
            has_ended.set()
            if thread.ident:
                thread.join(60)

    def press(self, job, user, channel, copy, action, value):
        """Returns the text of the private answer, if there is one."""
        with self._asked_by(user, channel) as request:
            job, clicked = self.settings.job(job), Found(marker_of(copy), channel, copy)
            return _answer(lambda: buttons.press(request, job, clicked, action, value))

    def on_home(self, user, message):
        """Returns the buttons that this person's Home has for that alert, as a block, or None."""
        with self._asked_by(user, "") as request:
            blocks = (each for each in home_view(request)["blocks"] if each["type"] == "actions")
            return next(
                (e for e in blocks if e.get("block_id", "").endswith(key_of(message))), None
            )

    def press_on_home(self, user, block, action, value):
        with self._asked_by(user, "") as request:
            click = Click(action, value, {}, block["block_id"])
            return _answer(lambda: BUTTONS[action].answer(request, click))

    @contextmanager
    def _asked_by(self, user, channel):
        settings, later = self.settings, lambda job: None
        with open_state(settings.state) as state:
            slack = Slack(settings)
            yield Request(settings, slack, state, User(user), channel, wall_clock(), later, later)

    def wipe(self):
        self.is_returning = False
        for suffix in ("", "-wal", "-shm"):
            self.state.with_name(self.state.name + suffix).unlink(missing_ok=True)

    def back_up(self):
        self.saved.unlink(missing_ok=True)
        back_up_state(self.settings, self.saved)

    def read_all_of_slack_next(self):
        """A state that was restored from a backup does."""
        back_up_state(self.settings, copy := self.state.with_suffix(".copy"))
        self.wipe()
        copy.rename(self.state)

    def restore(self):
        self.wipe()
        self.saved.rename(self.state)
