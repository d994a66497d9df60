"""`duebell demo`: one morning of the real jobs on sample data, with the terminal for Slack."""

from datetime import datetime, time, timedelta
from functools import cache
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

from rich.console import Console

from bot.alerts.layout import ACKNOWLEDGE
from bot.cli import sample
from bot.cli.sample import ANALYSTS
from bot.cli.terminal import Terminal
from bot.kinds.commands import Click, Request
from bot.kinds.viewer import User
from bot.listeners.home import MINE, TEAM, home_view
from bot.listeners.table import BUTTONS, FORMS, answer_command
from bot.runs.run import run_job, send_waiting
from bot.slack import blocks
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
        _tell(Demo(Path(folder), out, last_business_morning(today or wall_clock())))


def _tell(demo: "Demo") -> None:
    demo.chapter("cases", "a customer writes, another replies, and a case leaves the queue")
    demo.show(demo.run("cases"))

    demo.chapter("overdue", "one message in the channel, and each person's list in its thread")
    demo.show(demo.run("overdue"))

    demo.chapter("commands", "your own tickets, how the jobs are doing, and a breakdown")
    demo.ask(sample.ANA, "/overdue me")
    demo.ask(sample.ANA, "/alerts status cases")
    demo.ask(sample.BO, "/overdue by category")

    demo.chapter("cases", "an alert follows its case")
    _follow_a_case(demo)

    demo.chapter("deadlines", "a ticket has used 75% of its four working hours")
    demo.show(demo.run("breaches"))
    demo.step(45, "Its time has run out.")
    demo.show(demo.run("breaches"))
    demo.step(15, "Nobody has taken it, so a lead hears.")
    demo.show(demo.run("breaches"))
    demo.ask(sample.CY, f"/alerts why {sample.URGENT_TICKET} breaches")

    demo.chapter("events", "a new row, here a refund above 500")
    demo.show(demo.run("refunds"))

    demo.chapter("conditions", "a row for as long as a query returns it")
    demo.show(demo.run("outages"))
    demo.step(5, "The store is back.", "UPDATE store SET is_online = 1")
    demo.show(demo.run("outages"))
    demo.step(5, "A second read confirms it.")
    demo.show(demo.run("outages"))

    demo.chapter("all five", "every job runs again")
    repeated = [post for name in demo.settings.jobs for post in demo.run(name)]
    demo.terminal.say(f"{counted(len(repeated), 'message')} repeated.", "bold")


def _follow_a_case(demo: "Demo") -> None:
    demo.step(2, f'Ana presses "I\'m on it" on {sample.CASE}.')
    demo.press(sample.CASE, sample.ANA, ACKNOWLEDGE)
    change = f"UPDATE activity SET {{}} WHERE case_number = '{sample.CASE}'"
    demo.step(8, "The case passes to Bo.", change.format("owner = 'Bo'"))
    demo.show(demo.run("cases"))
    demo.step(10, "Bo closes the case.", change.format("case_status = 'Closed'"))
    demo.show(demo.run("cases"))


@cache
def sample_layouts() -> dict[str, dict[str, Any]]:
    """Return one real message, answer, Home or form of each layout, by a name for it."""
    with TemporaryDirectory(prefix="duebell-demo-") as folder:
        demo = Demo(Path(folder), Console(file=StringIO()), last_business_morning(wall_clock()))
        return demo.layouts()


def last_business_morning(moment: datetime) -> datetime:
    """Return 10:00 on the last business day, since there is no digest on a day off."""
    zone, calendar = ZoneInfo("Asia/Seoul"), Calendar(CalendarSettings(country="KR"))
    morning = datetime.combine(moment.astimezone(zone).date(), time(10), zone)
    # The story takes an hour and a half, and no run may be ahead of the clock.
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
        self.slack = InMemorySlack(channel_members=ANALYSTS)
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
        """Run a job, and return what it posted. Raises a Failure unless the run ends well."""
        before = len(self.slack.posts)
        run = run_job(self.settings, self.slack, self.settings.job(name), self._now).run
        if run.outcome != Outcome.OK:
            raise Failure(f"the demo's {name} job ended {run.outcome}: {run.detail}")
        return self.slack.posts[before:]

    def press(self, case: str, user: str, action: str, value: str = "") -> None:
        post = next(each for each in self.slack.posts if case in each.payload["text"])
        message = self.slack.message(post.channel, post.ts, post.thread_ts) or {}
        with open_state(self.settings.state) as state:
            request = self._request(state, user, post.channel)
            BUTTONS[action].answer(request, Click(action, value, message))
        self.show([])

    def ask(self, user: str, typed: str) -> None:
        """Draw the private answer to a slash command, and whatever it posts."""
        (command, text), before = typed.split(" ", 1), len(self.slack.posts)
        with open_state(self.settings.state) as state:
            answer = answer_command(self._request(state, user), command, text)
        self.terminal.message(answer.blocks, f"{typed} (only {ANALYSTS[user]} sees this)")
        self.show(self.slack.posts[before:])

    def home(self, user: str, page: str = MINE) -> dict[str, Any]:
        with open_state(self.settings.state) as state:
            return home_view(self._request(state, user), page=page)

    def layouts(self) -> dict[str, dict[str, Any]]:
        """Run every job and ask the commands. Returns a message or a view for each layout."""
        found = {}
        for name, job in self.settings.jobs.items():
            found[f"a message of a job of kind {job.kind}"] = self.run(name)[0].payload
        before = len(self.slack.posts)
        self.ask(sample.BO, "/overdue by category")
        found["a breakdown"] = self.slack.posts[before].payload
        with open_state(self.settings.state) as state:
            request = self._request(state, sample.ANA)
            table = BUTTONS["all_tickets"].answer(request, Click("all_tickets", "0", {}))
            found["the table of tickets"] = table.payload() if table else {}
            for typed in ("/overdue me", "/alerts me", "/alerts status", "/alerts why BTS-7"):
                found[typed] = answer_command(request, *typed.split(" ", 1)).payload()
            found["Home"] = self.home(sample.ANA)
            found["Home's Team page"] = self.home(sample.CY, TEAM)
            found |= {f"the form {form.title}": form.view(request) for form in FORMS.values()}
        _follow_a_case(self)
        first, *_, last = self.slack.posts
        return found | {"a resolved alert": first.payload, "a reply to an alert": last.payload}

    def show(self, posts: list[Post]) -> None:
        """Draw what is new in each edited message, and then these posts."""
        for post in self.slack.posts:
            head, *rest = (
                text for each in post.payload["blocks"] for text in blocks.texts_of(each)
            )
            texts = [*head.splitlines(), *rest]  # who is pinged shares a block with the state
            if news := [each for each in texts if each not in self._seen.get(post.ts, texts)]:
                self.terminal.lines(["      edited: " + " · ".join(news).replace("\n", " ")])
            self._seen[post.ts] = texts
        self.terminal.posts(posts)

    def _request(self, state: State, user: str, channel: str = "") -> Request:
        settings, slack, now = self.settings, self.slack, self._now
        return Request(
            settings, slack, state, User(user), channel, now,
            start_run=lambda job: run_job(settings, slack, job, now),
            send_waiting=lambda job: send_waiting(settings, slack, job, now),
        )  # fmt: skip
