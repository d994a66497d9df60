"""The Bolt app. A listener only acknowledges; the work is done on threads of its own."""

import json
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from slack_bolt import Ack, App
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient, WebhookClient

from bot.alerts.layout import ACTIONS
from bot.delivery.marker import marker_of
from bot.delivery.recovery import Found
from bot.kinds.overdue import snoozing
from bot.kinds.overdue.ticket_layout import NEXT, PREVIOUS, Page
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined, User
from bot.listeners import alerts, overdue
from bot.listeners.home import home_view
from bot.listeners.overdue import Later, show_page
from bot.listeners.request import Request
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.client import Slack, silent
from bot.slack.text import inline
from jobs.alerts.keys import job_hash
from jobs.kinds.job import Job
from jobs.runtime import waiting
from jobs.runtime.errors import describe
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage import members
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
        for action in ACTIONS:
            app.action(action)(self._on_button)
        app.action(PREVIOUS)(self._on_page)
        app.action(NEXT)(self._on_page)
        app.action(snoozing.SNOOZE_TICKET)(self._on_snooze_menu)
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
        names = self.settings.slack.commands

        def handle(request: Request) -> Message:
            if body["command"] not in (names.overdue, names.alerts):
                raise Declined(
                    f"{inline(body['command'])} is not in slack.commands. Tell an admin."
                )
            answer = overdue.answer if body["command"] == names.overdue else alerts.answer
            return answer(request, body.get("text", ""))

        user = User(body["user_id"], body.get("user_name", ""))
        self._start(self.workers, handle, user, body["channel_id"], body["response_url"])

    def _on_button(self, ack: Ack, body: Body) -> None:
        ack()
        self._on_click(lambda request: _press(request, body), body, False)

    def _on_page(self, ack: Ack, body: Body) -> None:
        ack()
        value = body["actions"][0]["value"]
        self._on_click(lambda request: show_page(request, Page(**json.loads(value))), body, True)

    def _on_click(self, handle: Handler, body: Body, replaces: bool) -> None:
        user = User(body["user"]["id"], body["user"].get("username", ""))
        channel = body["channel"]["id"]
        self._start(self.workers, handle, user, channel, body["response_url"], replaces)

    def _on_home(self, event: Body) -> None:
        if event.get("tab", "home") == "home":
            self._start(self.workers, self._publish, User(event["user"]), "", None)

    def _on_snooze_menu(self, ack: Ack, body: Body) -> None:
        ack()

        def handle(request: Request) -> None:
            try:
                notice = snoozing.choose(request, body["actions"][0]["selected_option"]["value"])
            except Declined as declined:
                notice = str(declined)
            self._publish(request, notice)

        user = User(body["user"]["id"], body["user"].get("username", ""))
        self._start(self.workers, handle, user, "", None)

    def _publish(self, request: Request, notice: str = "") -> None:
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
                if settings.slack.mentions == "username":
                    user = User(user.id, members.learn_username(state, user.id, user.name))
                request = Request(
                    settings, self.slack, state, user, channel, wall_clock(),
                    self.start_run, self.send_waiting,
                )  # fmt: skip
                return handle(request)
        except Declined as declined:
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


def _press(request: Request, body: Body) -> Message | None:
    """A click on one of a job's messages, whose marker says which job's."""
    marker, action = marker_of(body["message"]), body["actions"][0]
    jobs = {job_hash(job.id): job for job in request.settings.jobs.values()}
    if marker is None or marker.job not in jobs:
        raise Declined("This alert is from a job that is no longer set up.")
    job, clicked = jobs[marker.job], Found(marker, request.channel, body["message"])
    value = (action.get("selected_option") or action).get("value", "")
    answer = views_of(request.context(job)).press(request, clicked, action["action_id"], value)
    request.send_waiting(job)  # whatever Slack would not take at once
    return answer
