"""The Bolt app. A listener only acknowledges; the work is done on threads of its own."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from slack_bolt import Ack, App
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient, WebhookClient

from bot.kinds.commands import Click, Later, Request
from bot.kinds.viewer import Declined, User, identify
from bot.listeners.home import home_view
from bot.listeners.table import BUTTONS, answer_command
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.client import Slack, silent
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage.files import open_state

Body = dict[str, Any]
Handler = Callable[[Request], Message | None]
WORKERS = 4
# For work that reads a source or a whole backlog, so that it never holds up a quick answer.
SLOW_WORKERS = 2
RESTARTING = "Duebell is restarting and could not finish that. Try again in a minute."


@dataclass
class Listeners:
    settings: Settings  # `serve` replaces them when the file changes
    slack: Slack
    start_run: Callable[[Job], None]
    send_waiting: Callable[[Job], None]
    workers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(WORKERS))
    slow: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(SLOW_WORKERS))
    _unanswered: dict[object, str | None] = field(default_factory=dict)  # with where to answer

    def app(self) -> App:
        # Given a token, Bolt calls Slack before its first ack, and fails for as long as Slack does.
        known = AuthorizeResult(enterprise_id=None, team_id=None, bot_token=self.slack.client.token)
        app = App(
            client=WebClient(base_url=self.slack.client.base_url, logger=silent),
            authorize=lambda: known,
            request_verification_enabled=False,
            process_before_response=True,  # so whatever is acknowledged is in `_unanswered`
            logger=silent,
        )
        app.command(re.compile(".*"))(self._on_command)
        for action in BUTTONS:
            app.action(action)(self._on_button)
        app.event("app_home_opened")(self._on_home)
        return app

    def finish(self, seconds: float) -> None:
        """Wait for the answers that are owed, and then tell whoever still has none to ask again."""
        deadline = time.monotonic() + seconds
        while self._unanswered and time.monotonic() < deadline:
            time.sleep(0.02)
        with ThreadPoolExecutor(4 * WORKERS) as pool:
            for url in filter(None, list(self._unanswered.values())):
                pool.submit(self._respond, url, blocks.note(RESTARTING), False)

    def _on_command(self, ack: Ack, body: Body) -> None:
        ack()
        handle = partial(answer_command, name=body["command"], text=body.get("text", ""))
        user = User(body["user_id"], body.get("user_name", ""))
        self._start(self.workers, handle, user, body["channel_id"], body["response_url"])

    def _on_button(self, ack: Ack, body: Body) -> None:
        ack()
        action, user = (
            body["actions"][0],
            User(body["user"]["id"], body["user"].get("username", "")),
        )
        value = (action.get("selected_option") or action).get("value", "")
        button = BUTTONS[action["action_id"]]
        click = Click(button.action, value, body.get("message", {}))

        def handle(request: Request) -> Message | None:
            return button.answer(request, click)

        if url := body.get("response_url"):
            self._start(self.workers, handle, user, body["channel"]["id"], url, button.replaces)
        else:
            self._start(self.workers, partial(self._publish, handle=handle), user, "", None)

    def _on_home(self, event: Body) -> None:
        if event.get("tab", "home") == "home":
            self._start(self.workers, self._publish, User(event["user"]), "", None)

    def _publish(self, request: Request, handle: Handler | None = None) -> None:
        """Draw Home, with the answer to a click on it at the top."""
        try:
            notice = answer.text if (answer := handle(request) if handle else None) else ""
        except Declined as declined:
            notice = str(declined)
        view, method = home_view(request, notice), self.slack.client.views_publish
        self.slack.call("publish App Home", method, user_id=request.user.id, view=view)

    def _start(
        self,
        pool: ThreadPoolExecutor,
        handle: Handler,
        user: User,
        channel: str,
        url: str | None,
        replaces: bool = False,
    ) -> None:
        """Answer on a thread of the pool. All work starts here, so that `finish` knows of it."""

        def work() -> None:
            with waiting.uninterrupted():
                answer = self._answer(handle, user, channel)
            if answer and url:
                self._respond(url, answer, replaces)
            if isinstance(answer, Later):
                self._start(self.slow, answer.finish, user, channel, url)

        self._unanswered[work] = url
        pool.submit(work).add_done_callback(lambda _: self._unanswered.pop(work))

    def _answer(self, handle: Handler, user: User, channel: str) -> Message | None:
        settings = self.settings
        try:
            with open_state(settings.state) as state:
                now = wall_clock()
                request = Request(
                    settings, self.slack, state, identify(settings, state, user, now), channel, now,
                    self.start_run, self.send_waiting,
                )  # fmt: skip
                return handle(request)
        except Declined as declined:
            if isinstance(cause := declined.__cause__, Exception):
                log.error(f"cannot answer {user.id}: {describe(cause)}")
            return blocks.note(str(declined))
        except waiting.Stopped:
            return blocks.note(RESTARTING)
        except Exception as error:
            log.error(f"cannot answer {user.id}: {describe(error)}")
            return blocks.note("That did not work. Try again; the cause is in Duebell's log.")

    def _respond(self, url: str, answer: Message, replaces: bool) -> None:
        # Bolt's respond() would resend after a dropped connection, and has no time limit of ours.
        timeout = self.slack.client.timeout
        client = WebhookClient(url, timeout=timeout, retry_handlers=[], logger=silent)
        options = {"response_type": "ephemeral", "replace_original": replaces}
        unfurls = {"unfurl_links": False, "unfurl_media": False}
        try:
            status: object = client.send_dict(answer.payload() | options | unfurls).status_code
        except Exception as error:
            status = type(error).__name__
        if status != 200:
            log.error(f"Slack did not take an answer to a command ({status})")
