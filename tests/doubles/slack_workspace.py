"""Everything a workspace remembers, and the ways a test can arrange it."""

import itertools
import threading
import time
from datetime import timedelta

from .slack_channel import Channel, posted_at
from .slack_text import mentioned

TEAM_ID = "T0TEST"
DOMAIN = "workspace"
SITE = f"https://{DOMAIN}.slack.example/"
RELEASED_SCOPES = (
    "chat:write",
    "commands",
    "channels:history",
    "groups:history",
    "channels:read",
    "groups:read",
    "users:read",
    "users:read.email",
)
SCOPES = (*RELEASED_SCOPES, "im:write", "im:read", "im:history", "files:write")
_SCOPE_PREFIXES = {"public_channel": "channels", "private_channel": "groups", "im": "im"}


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
        self.clock = time.time  # Stamps the messages.
        self.clock_offset = timedelta()  # Of the Date header from real time. None leaves it out.
        self.min_interval = 0
        self.drop_metadata = False
        self.rewrites_text = False  # Whether it keeps emoji, links and mentions in its own forms.
        self.edits_refused = None  # An error code.
        self.uploads_disabled = False
        self.messages_tab = True
        self.ignores_spans = False  # Whether reads ignore oldest, latest and limit.
        self.refusals = []
        self.posted = []  # Each of the app's posts as it first was, even if it is now deleted.
        self.edits = []  # The message as each edit left it.
        self.uploads = []
        self.unshared_files = {}
        self.channels = {}
        self.users = {}
        self.homes = {}
        self.forms = {}  # The one that each member has open.
        self.triggers = {}  # Each one's member, and when it was sent, or None once it is used.
        self.unknown_blocks = set()  # Types that Home and private answers are refused for.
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

    def direct_channel(self, user):
        """The bot's direct conversation with a member, which is opened if need be."""
        with self.lock:
            if f"D{user}" not in self.channels:
                self.add_channel(f"D{user}", "directmessage", [user], private=True).user = user
            return self.channels[f"D{user}"]

    def refuse(self, code, when=lambda params: True):
        """Refuse each post that `when` picks, until `heal`."""
        self.refusals.append((code, when))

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

    def direct_messages(self, user):
        return self.messages(f"D{user}") if f"D{user}" in self.channels else []

    def pings(self):
        """(member or group, message as first posted) for each mention. An edit notifies nobody."""
        with self.lock:
            return [(who, post) for post in self.posted for who in sorted(mentioned(post))]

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

    def refuse_newer(self, blocks, error):
        if any(block["type"] in self.unknown_blocks for block in blocks or ()):
            raise Refusal(error)

    def need_scope(self, scope):
        if scope not in self.scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(self.scopes)))

    def find_channel(self, id, scope=None, as_member=False):
        """`scope` is "read" or "history": its prefix depends on the kind of channel."""
        channel = self.channels.get(str(id))
        if channel is None or (channel.private and not channel.bot_is_member):
            raise Refusal("channel_not_found")
        if scope:
            self.need_scope(f"{_SCOPE_PREFIXES[channel.type]}:{scope}")
        if as_member and not channel.bot_is_member:
            raise Refusal("not_in_channel")
        return channel
