"""`duebell demo`: one morning of the real jobs on sample data, with the terminal for Slack."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from rich.console import Console

from bot.alerts.layout import ACKNOWLEDGE
from bot.cli import sample
from bot.cli.sample import ANALYSTS
from bot.cli.terminal import Terminal
from bot.delivery.recovery import marked
from bot.kinds.table import views_of
from bot.kinds.viewer import User
from bot.listeners import alerts, overdue
from bot.listeners.request import Request
from bot.runs.run import run_job, send_waiting
from bot.slack import blocks
from bot.slack.blocks import Block
from bot.slack.in_memory import InMemorySlack, Post
from jobs.calendar.days import Calendar
from jobs.calendar.settings import CalendarSettings
from jobs.runtime.errors import Failure
from jobs.runtime.times import wall_clock
from jobs.runtime.wording import counted
from jobs.settings.load import load_settings
from storage.files import open_state
from storage.runs import Outcome
from storage.state import State

WIDEST = 100


def show_demo(out: Console, today: datetime | None = None) -> None:
    out.width = min(out.width, WIDEST)
    with TemporaryDirectory(prefix="duebell-demo-") as folder:
        demo = Demo(Path(folder), out, last_business_morning(today or wall_clock()))
        for chapter in (_digest, _case, _event, _condition, _deadline, _once_more):
            chapter(demo)


def _digest(demo: "Demo") -> None:
    demo.chapter("overdue", "one message in the channel, and each person's list in its thread")
    demo.show(demo.run("overdue"))


def _case(demo: "Demo") -> None:
    demo.chapter("cases", "a customer writes")
    [alert] = demo.show(demo.run("cases"))
    demo.step(2, 'Ana presses "I\'m on it".')
    demo.press("cases", alert, sample.ANA, ACKNOWLEDGE)
    demo.step(8, "The case passes to Bo.", "UPDATE activity SET owner = 'Bo'")
    demo.show(demo.run("cases"))
    demo.step(10, "Bo closes the case.", "UPDATE activity SET case_status = 'Closed'")
    demo.show(demo.run("cases"))


def _event(demo: "Demo") -> None:
    demo.chapter("events", "a new row, here a refund above 500")
    demo.show(demo.run("refunds"))


def _condition(demo: "Demo") -> None:
    demo.chapter("conditions", "a row for as long as a query returns it")
    demo.show(demo.run("outages"))
    demo.step(5, "The store is back.", "UPDATE store SET is_online = 1")
    demo.show(demo.run("outages"))


def _deadline(demo: "Demo") -> None:
    demo.chapter("deadlines", "a ticket has used 75% of its four working hours")
    demo.show(demo.run("breaches"))
    demo.ask(sample.CY, "/overdue soon")
    demo.step(40, "Its time has run out.")
    demo.show(demo.run("breaches"))
    demo.ask(sample.CY, f"/alerts why {sample.URGENT_TICKET} breaches")


def _once_more(demo: "Demo") -> None:
    demo.chapter("all five", "every job runs again")
    repeated = [post for name in demo.settings.jobs for post in demo.run(name)]
    demo.terminal.say(f"{counted(len(repeated), 'message')} repeated.", "bold")


def last_business_morning(moment: datetime) -> datetime:
    """There is no digest on a day off, so the demo plays on the last day that had one."""
    zone, calendar = ZoneInfo("Asia/Seoul"), Calendar(CalendarSettings(country="KR"))
    morning = datetime.combine(moment.astimezone(zone).date(), time(10), zone)
    # The story takes a little over an hour, and no run may be ahead of the clock.
    while morning + 2 * sample.HOUR > moment or not calendar.is_business_day(morning.date()):
        morning -= timedelta(days=1)
    return morning


class Demo:
    """A team on sample data, whose clock moves only at each step."""

    def __init__(self, folder: Path, out: Console, now: datetime) -> None:
        self.settings = load_settings(sample.write_sample(folder, now))
        self.terminal = Terminal(out, ANALYSTS)
        self._folder = folder
        self._now = now
        self._slack = InMemorySlack(channel_members=ANALYSTS)
        self._seen: dict[str, list[str]] = {}  # the texts of each message, as last shown

    def chapter(self, kind: str, text: str) -> None:
        self.terminal.out.line()
        self.terminal.out.rule(f"{self._now:%H:%M} {kind}: {text}", align="left")

    def step(self, minutes: int, text: str, statement: str = "") -> None:
        """Let time pass, and make that change to the warehouse."""
        self._now += timedelta(minutes=minutes)
        self.terminal.say(f"{self._now:%H:%M} {text}", "bold")
        if statement:
            sample.change_sample(self._folder, statement)

    def run(self, name: str) -> list[Post]:
        """Returns what it posted. Raises a Failure unless the run ends well."""
        before = len(self._slack.posts)
        run = run_job(self.settings, self._slack, self.settings.job(name), self._now).run
        if run.outcome != Outcome.OK:
            raise Failure(f"the demo's {name} job ended {run.outcome}: {run.detail}")
        return self._slack.posts[before:]

    def press(self, name: str, post: Post, user: str, action: str) -> None:
        message = self._slack.message(post.channel, post.ts, post.thread_ts)
        [clicked] = marked(post.channel, [message or {}])
        with open_state(self.settings.state) as state:
            request = self._request(state, user)
            views_of(request.context(self.settings.job(name))).press(request, clicked, action, "")
        self.show([])

    def ask(self, user: str, typed: str) -> None:
        command, _, text = typed.partition(" ")
        listener = overdue if command == "/overdue" else alerts
        with open_state(self.settings.state) as state:
            answer = listener.answer(self._request(state, user), text)
        self.terminal.message(answer.blocks, f"{typed} (only {ANALYSTS[user]} sees this)")

    def show(self, posts: list[Post]) -> list[Post]:
        """Draw what is new in each edited message, and then these posts."""
        for post in self._slack.posts:
            texts = _texts(post.payload["blocks"])
            if news := [each for each in texts if each not in self._seen.get(post.ts, texts)]:
                self.terminal.lines(["      edited: " + " · ".join(news).replace("\n", " ")])
            self._seen[post.ts] = texts
        self.terminal.posts(posts)
        return posts

    def _request(self, state: State, user: str) -> Request:
        settings, slack, now = self.settings, self._slack, self._now
        return Request(
            settings, slack, state, User(user), "", now,
            start_run=lambda job: run_job(settings, slack, job, now),
            send_waiting=lambda job: send_waiting(settings, slack, job, now),
        )  # fmt: skip


def _texts(layout: Sequence[Block]) -> list[str]:
    return [text for block in layout for text in blocks.texts_of(block)]
