"""Everything a workspace remembers, and the ways a test can arrange it."""

import itertools
import threading
import time

from .slack_channel import Channel, posted_at

TEAM_ID = "T0TEST"
DOMAIN = "workspace"
SITE = f"https://{DOMAIN}.slack.example/"
SCOPES = (
    "chat:write",
    "commands",
    "channels:history",
    "groups:history",
    "channels:read",
    "groups:read",
    "users:read",
    "users:read.email",
)


class Refusal(Exception):
    """An `ok: false` answer."""

    def __init__(self, error, **details):
        super().__init__(error)
        self.body = {"ok": False, "error": error, **details}


class RateLimited(Exception):
    def __init__(self, seconds):
        super().__init__(seconds)
        self.seconds = seconds


class Workspace:
    def __init__(self):
        self.app_token = "xapp-1-test"
        self.scopes = set(SCOPES)
        self.page_size = 50
        self.clock = time.time
        self.min_interval = 0
        self.drop_metadata = False
        self.refuse = None
        self.channels = {}
        self.users = {}
        self.homes = {}
        self.violations = []
        self.lock = threading.RLock()
        self._bots = itertools.count(1)
        self._last_micros = 0
        self.swap_bot()

    def add_channel(self, id, name, members=(), private=False, bot_is_member=True):
        with self.lock:
            self.channels[id] = Channel(id, name, members, private, bot_is_member)
            return self.channels[id]

    def add_user(self, id, name, real_name=None, email=None, deleted=False, is_bot=False):
        names = {"real_name": real_name} if real_name else {}
        profile = {"display_name": name, **names, **({"email": email} if email else {})}
        user = {"id": id, "team_id": TEAM_ID, "name": name, "deleted": deleted, "is_bot": is_bot}
        with self.lock:
            self.users[id] = {**user, **names, "profile": profile}

    def swap_bot(self):
        with self.lock:
            number = next(self._bots)
            self.bot_token = f"xoxb-test-{number}"
            self.bot_id = f"B0BOT{number}"
            self.bot_user_id = f"U0BOT{number}"
            self.app_id = f"A0APP{number}"
            self.add_user(self.bot_user_id, "duebell", "Duebell", is_bot=True)

    def plant(self, channel, **fields):
        """Store a message from someone else, unchecked, and return it."""
        blank = {"text": "", "blocks": [], "metadata": None, "bot_id": None, "app_id": None}
        with self.lock:
            message = {"channel": channel, **blank, "user": "U0OTHER", **fields}
            message["ts"] = fields.get("ts") or self.next_ts()
            message["received_at"] = time.monotonic()
            if not message.get("thread_ts"):
                message.pop("thread_ts", None)
            self.channels[channel].add(message)
        return message

    def delete(self, channel, ts):
        with self.lock:
            self.channels[channel].delete(ts)

    def messages(self, channel=None):
        with self.lock:
            channels = [self.channels[channel]] if channel else self.channels.values()
            stored = [message for each in channels for message in each.by_ts.values()]
        return sorted((m for m in stored if m.get("subtype") != "tombstone"), key=posted_at)

    def home(self, user):
        return self.homes.get(user)

    def next_ts(self):
        with self.lock:
            self._last_micros = max(self._last_micros + 1, round(self.clock() * 1_000_000))
            return "{}.{:06d}".format(*divmod(self._last_micros, 1_000_000))

    def note(self, where, problems):
        self.violations.extend(f"{where}: {problem.detail}" for problem in problems)

    def enforce(self, where, problems):
        self.note(where, problems)
        for detail, error in problems:
            if error:
                raise Refusal(error, response_metadata={"messages": [f"[ERROR] {detail}"]})

    def need_scope(self, scope):
        if scope not in self.scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def find_channel(self, id, scope=None, as_member=False):
        """`scope` is "read" or "history": its prefix depends on the kind of channel."""
        channel = self.channels.get(str(id))
        if channel is None or (channel.private and not channel.bot_is_member):
            raise Refusal("channel_not_found")
        if scope:
            self.need_scope(f"{'groups' if channel.private else 'channels'}:{scope}")
        if as_member and not channel.bot_is_member:
            raise Refusal("not_in_channel")
        return channel
