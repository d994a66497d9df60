"""Slack itself, through the SDK."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from bot.slack.api import Attempt, Bot, Result, SlackMessage
from bot.slack.errors import Refusal, code_of, may_pass, read_failure, result_of, wording_of
from bot.slack.headers import LatestHeaders, WaitOut429
from bot.slack.plain import within_text_limit
from jobs.runtime import environment, waiting
from jobs.runtime.errors import Failure
from jobs.runtime.values import as_text
from jobs.runtime.waiting import with_retries
from jobs.settings.root import Settings
from storage.members import Member

PAGE_SIZE = 200
PRIVACY_KNOWN_FOR = 60  # seconds, since a channel can be made private at any time

# The SDK logs each failed request with its body. Ours are reported once, in our own words.
silent = logging.getLogger("duebell.silent")
silent.disabled = True


class Slack:
    """The SlackApi of a real workspace. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._retry_wait = settings.retry_wait
        self._on_429 = WaitOut429(settings.retry_wait.total_seconds())
        self._latest = LatestHeaders()
        self._bot: Bot | None = None
        self._privacy: dict[str, tuple[float, bool]] = {}  # when Slack was asked, and its answer
        self.client = WebClient(
            token=environment.token("SLACK_BOT_TOKEN", "the bot token (xoxb-...)"),
            base_url=settings.slack.api_url,
            timeout=math.ceil(settings.slack.timeout.total_seconds()),
            # The SDK's default handler resends a post whose connection dropped: a duplicate.
            retry_handlers=[self._on_429],
            logger=silent,
        )

    def bot(self) -> Bot:
        if self._bot is None:
            answer = self.call("sign in to Slack", self.client.auth_test)
            if not answer.get("bot_id"):
                raise Failure("SLACK_BOT_TOKEN is a user's token. Use the bot's (xoxb-...)")
            self._bot = Bot(answer["bot_id"], answer.get("url", ""), answer["user_id"])
        return replace(self._bot, scopes=self._latest.scopes)

    def clock(self) -> datetime | None:
        if not self._latest.is_recent():
            self._call_once("reach Slack", self.client.auth_test)
        return self._latest.present_time()

    def channel_id(self, setting: str) -> str:
        if not setting.startswith("#"):
            return setting
        # One type at a time, since each needs a scope of its own.
        for kind in ("public_channel", "private_channel"):
            method, action = self.client.users_conversations, f"find {setting}"
            for channel in self._pages(action, method, "channels", types=kind):
                if channel.get("name") == setting[1:].lower():
                    return str(channel["id"])
        raise Refusal(
            f"cannot find {setting} among the bot's channels. Check the name, and invite the bot: "
            "type /invite @Duebell in that channel",
            "channel_not_found",
        )

    def is_private(self, channel: str) -> bool:
        now, known = time.monotonic(), self._privacy.get(channel)
        if known is None or now - known[0] > PRIVACY_KNOWN_FOR:
            answer = self._call_once(
                f"look up {channel}", self.client.conversations_info, channel=channel
            )
            known = self._privacy[channel] = now, answer["channel"].get("is_private") is not False
        return known[1]

    def open_direct(self, user: str) -> str:
        action = f"open a direct conversation with {user}"
        return str(self.call(action, self.client.conversations_open, users=user)["channel"]["id"])

    def direct_channels(self) -> dict[str, str]:
        if not {"im:read", "im:history"} <= self.bot().scopes:
            return {}
        method, action = self.client.users_conversations, "list the bot's direct conversations"
        listed = self._pages(action, method, "channels", types="im")
        return {channel["user"]: channel["id"] for channel in listed if channel.get("user")}

    def post(self, channel: str, thread_ts: str | None, payload: SlackMessage) -> Attempt:
        return self._write(
            self.client.chat_postMessage,
            payload,
            channel=channel,
            thread_ts=thread_ts,
            unfurl_links=False,
            unfurl_media=False,
        )

    def update(self, channel: str, ts: str, payload: SlackMessage) -> Attempt:
        # Unlike a post, an edit is by default parsed as if a person had typed it.
        return self._write(self.client.chat_update, payload, channel=channel, ts=ts, parse="none")

    def upload(self, channel: str, filename: str, content: bytes, comment: str) -> None:
        if not content:
            raise Refusal(f"cannot upload {filename}: Slack takes no empty file", "empty_file")
        self._call_once(
            f"upload {filename}",
            self.client.files_upload_v2,
            channel=channel,
            filename=filename,
            file=content,
            initial_comment=within_text_limit(comment),
        )

    def message(self, channel: str, ts: str, thread_ts: str | None) -> SlackMessage | None:
        only = {"oldest": ts, "latest": ts, "inclusive": True}
        # A reply to a parent that was already gone has landed at top level.
        thread = self._thread(channel, thread_ts, **only) if thread_ts else ()
        for message in chain(thread, self._top_level(channel, **only)):
            if message.get("ts") == ts:
                return None if message.get("subtype") == "tombstone" else message
        return None

    def history(self, channel: str, oldest: datetime) -> list[SlackMessage]:
        return list(self._top_level(channel, oldest=f"{max(oldest.timestamp(), 0):.6f}"))

    def replies(self, channel: str, thread_ts: str) -> list[SlackMessage]:
        return list(self._thread(channel, thread_ts))

    def members(self) -> list[Member]:
        return [
            Member(
                id=user["id"],
                username=as_text(user.get("name")),
                real_name=as_text(user.get("real_name") or profile.get("real_name")),
                email=as_text(profile.get("email")),
                deactivated=bool(user.get("deleted")),
                is_bot=bool(user.get("is_bot")),
            )
            for user in self._pages("list Slack's members", self.client.users_list, "members")
            for profile in [user.get("profile") or {}]
            if "id" in user
        ]

    def channel_members(self, channel: str) -> set[str]:
        method, action = self.client.conversations_members, f"see who is in {channel}"
        return set(self._pages(action, method, "members", channel=channel))

    def call(
        self, action: str, method: Callable[..., SlackResponse], **arguments: Any
    ) -> SlackResponse:
        """Make a call that is safe to repeat. Raises Refusal, or Transient after some tries."""
        return with_retries(lambda: self._call_once(action, method, **arguments), self._retry_wait)

    def _call_once(
        self, action: str, method: Callable[..., SlackResponse], **arguments: Any
    ) -> SlackResponse:
        waiting.check()
        try:
            return self._request(method, **arguments)
        except waiting.Stopped:
            raise
        except Exception as error:
            raise read_failure(action, error) from None

    def _write(
        self, method: Callable[..., SlackResponse], payload: SlackMessage, **place: Any
    ) -> Attempt:
        if text := payload.get("text"):
            payload = payload | {"text": within_text_limit(text)}
        self._on_429.this_thread.waited = False
        try:
            answer = self._request(method, **place, **payload)
            echo: SlackMessage = answer.get("message") or {}
            return Attempt(
                Result.POSTED,
                ts=place.get("ts") or answer.data["ts"],  # type: ignore[call-overload]
                kept_metadata=bool((echo.get("metadata") or {}).get("event_payload")),
                was_throttled=self._on_429.this_thread.waited,
            )
        except waiting.Stopped:
            return Attempt(Result.LATER, "stopped while Slack asked to wait")
        except Exception as error:
            return Attempt(
                result_of(error), wording_of(error), code=code_of(error), may_pass=may_pass(error)
            )

    def _request(self, method: Callable[..., SlackResponse], **arguments: Any) -> SlackResponse:
        try:
            answer = method(**arguments)
        except SlackApiError as error:
            # An answer that we cannot place may be a proxy's, with a clock of its own.
            if result_of(error) is not Result.UNKNOWN:
                self._latest.keep(error.response.headers)
            raise
        self._latest.keep(answer.headers)
        return answer

    def _top_level(self, channel: str, **span: Any) -> Iterator[SlackMessage]:
        method, action = self.client.conversations_history, f"read the history of {channel}"
        return self._pages(
            action, method, "messages", channel=channel, include_all_metadata=True, **span
        )

    def _thread(self, channel: str, ts: str, **span: Any) -> Iterator[SlackMessage]:
        method, action = self.client.conversations_replies, f"read a thread's history in {channel}"
        try:
            yield from self._pages(
                action,
                method,
                "messages",
                channel=channel,
                ts=ts,
                include_all_metadata=True,
                **span,
            )
        except Refusal as refusal:
            if refusal.code != "thread_not_found":
                raise

    def _pages(
        self, action: str, method: Callable[..., SlackResponse], field: str, **arguments: Any
    ) -> Iterator[Any]:
        cursor = None
        while True:
            page = self.call(action, method, limit=PAGE_SIZE, cursor=cursor, **arguments)
            yield from page[field]
            metadata: dict[str, str] = page.get("response_metadata") or {}
            if not (cursor := metadata.get("next_cursor")):
                return
