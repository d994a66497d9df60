"""Delivery alone: a real state and the real client against the Slack double, on a simulated clock.

The job is the digest's, since its `Recovery` posts any message as it was queued. Each message's
text is its key.
"""

import math
from datetime import UTC, datetime, timedelta
from itertools import count

from bot.delivery.marker import Kind, Marker, entry_for, payload_of
from bot.delivery.sender import Sender
from bot.kinds.table import runs_of
from bot.slack.blocks import Message, section
from bot.slack.client import Slack
from jobs.alerts.keys import job_hash
from jobs.runtime.times import wall_clock
from jobs.settings.context import JobContext
from storage import outbox
from storage.files import open_state
from storage.outbox import Priority
from tests.team import HOUR, NOW, OVERDUE, empty_state

POST, HISTORY, REPLIES = "chat.postMessage", "conversations.history", "conversations.replies"
JOB = "overdue"
SECOND = timedelta(seconds=1)
MOST_STEPS = 300


class Clock:
    """Time passes only in a wait, which ends at once and is listed among Slack's calls."""

    def __init__(self, traveller, calls):
        self._traveller, self._calls = traveller, calls
        self._passed = timedelta()
        self._waits = count()

    def monotonic(self):
        return self._passed.total_seconds()

    def wait(self, seconds):
        assert next(self._waits) < MOST_STEPS, "the work never ends"
        if round(seconds, 3):
            self._calls.append(("wait", {"seconds": round(seconds, 3)}))
        self.advance(timedelta(microseconds=math.ceil(seconds * 1e6)))
        return False

    def advance(self, span):
        self._passed += span
        self._traveller.shift(span)

    def set_back(self, span):
        self._traveller.shift(-span)


def message(key):
    return Message(key, [section(key)])


class Host:
    def __init__(self, team, clock, stack):
        self.team, self.slack, self.clock = team, team.slack, clock
        team.state.touch(0o600)
        team.state.write_bytes(empty_state())
        self.state = stack.enter_context(open_state(team.state))
        self.state.execute("PRAGMA synchronous = OFF")

    def set(self, **values):
        self.team.set(f"jobs.{JOB}", **values)

    def route_to(self, *channels):
        for channel in set(channels) - set(self.slack.channels):
            self.slack.add_channel(channel, channel.lower())
        self.set(route={"by": "region", "to": {channel: channel for channel in channels}})

    def queue(self, *keys, kind=Kind.ALERT, fingerprints=(), **details):
        markers = [Marker(kind, job_hash(JOB), key, fingerprints=fingerprints) for key in keys]
        entries = [entry_for(each, message(each.key), wall_clock(), **details) for each in markers]
        outbox.add(self.state.of(JOB), entries)

    def posted_elsewhere(
        self, key, channel=OVERDUE, *, ago=HOUR / 2, kind=Kind.ALERT, job=JOB, bot=None,
        thread_ts=None, **marks,
    ):  # fmt: skip
        """Slack holds this message, which another state posted. Returns its ts."""
        payload = payload_of(message(key), Marker(kind, job_hash(job), key, **marks))
        ts = f"{(wall_clock() - ago).timestamp():.6f}"
        author = {"bot_id": bot or self.slack.bot_id, "user": self.slack.bot_user_id}
        return self.slack.plant(channel, ts=ts, thread_ts=thread_ts, **author, **payload)["ts"]

    def start(self, job=JOB):
        """Begin a run, whose calls are listed from here on."""
        settings = self.team.settings()
        self.context = JobContext(
            settings,
            self.state.of(job),
            settings.job(job),
            wall_clock(),
            started=self.clock.monotonic(),
        )
        self.client = Slack(settings)
        self.sender = Sender(self.context, self.client, runs_of(self.context).recovery)
        self.slack.calls.clear()
        return self.sender

    def deliver(self, priorities=tuple(Priority)):
        steps = count()

        def give_way():
            assert next(steps) < MOST_STEPS, "the delivery never ends"

        self.sender.deliver(priorities, give_way)
        return self.sender.setbacks.problems()

    def run(self, job=JOB):
        """Returns why the run failed, if it did."""
        self.start(job).reconcile()
        return self.deliver()

    @property
    def warnings(self):
        return self.context.report.warnings

    def entry(self, key):
        return outbox.get(self.state.of(JOB), key)

    def states(self, *keys):
        return [(entry := self.entry(key)) and entry.state for key in keys]

    def shown(self, channel=None):
        """What Slack shows, oldest first."""
        return [self._place(each) for each in self.slack.messages(channel)]

    def calls(self, *verbs):
        """This run's calls and waits in a few words each, or only those that start so."""
        told = (self._tell(*call) for call in self.slack.calls if call[0] != "auth.test")
        return [each for each in told if not verbs or each.split()[0] in verbs]

    def _tell(self, method, params):
        if method == "wait":
            return f"wait {params['seconds']:g}s"
        if method == POST:
            return f"post {self._place(params)}"
        if method == HISTORY:
            oldest = datetime.fromtimestamp(float(params["oldest"]), UTC)
            return f"read {params['channel']} from {round((oldest - NOW) / HOUR, 2):+g}h"
        if method == REPLIES:
            return f"thread {self._text(params['channel'], params['ts'])}"
        return method

    def _place(self, post):
        channel, thread_ts = post["channel"], post.get("thread_ts")
        where = f"under {self._text(channel, thread_ts)}" if thread_ts else f"in {channel}"
        return f"{post['text']} {where}"

    def _text(self, channel, ts):
        return self.slack.channels[channel].by_ts.get(ts, {"text": "nothing"})["text"]
