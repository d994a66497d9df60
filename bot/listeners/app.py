"""The Bolt app. A listener only acknowledges; the work is done on threads of its own."""

import re
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from html import unescape
from typing import Any

from slack_bolt import Ack, App
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient, WebhookClient

from bot.kinds.commands import Click, Later, Request
from bot.kinds.viewer import Declined, User, identify
from bot.listeners.home import MINE, MOST_BLOCKS, home_view
from bot.listeners.table import BUTTONS, FORMS, answer_command
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.client import Slack, silent
from bot.slack.errors import Refusal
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
ACK_SECONDS = 2.5  # of the three that Slack waits for the answer to a form
RESTARTING = "Duebell is restarting and could not finish that. Try again in a minute."


@dataclass(frozen=True)
class _Refused(Message):
    field: str  # of a form, or empty


@dataclass
class Listeners:
    settings: Settings  # `serve` replaces them when the file changes
    slack: Slack
    start_run: Callable[[Job], None]
    send_waiting: Callable[[Job], None]
    workers: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(WORKERS))
    slow: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(SLOW_WORKERS))
    # Forms have threads of their own, since Slack waits only three seconds for them.
    quick: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(WORKERS))
    _submitted: deque[str] = field(default_factory=lambda: deque(maxlen=1000))  # forms' IDs
    _submitting: threading.Lock = field(default_factory=threading.Lock)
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
        for action in FORMS:
            app.action(action)(self._on_form_button)
            app.view(action)(self._on_submit)
        app.event("app_home_opened")(self._on_home)
        return app

    def finish(self, seconds: float) -> None:
        """Wait for the answers that are owed, and then tell whoever still has none to ask again."""
        waiting.wait_until(lambda: not self._unanswered, seconds)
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
        action, user = body["actions"][0], _user_in(body)
        value = (action.get("selected_option") or action).get("value", "")
        button = BUTTONS[action["action_id"]]
        click = Click(button.action, value, body.get("message", {}), action.get("block_id", ""))

        def handle(request: Request) -> Message | None:
            return button.answer(request, click)

        if url := body.get("response_url"):
            self._start(self.workers, handle, user, body["channel"]["id"], url, button.replaces)
        else:
            page = button.page or _page_in(body)
            self._start(self.workers, handle, user, then=partial(self._redraw, user, page))

    def _on_form_button(self, ack: Ack, body: Body) -> None:
        ack()
        form, user = FORMS[body["actions"][0]["action_id"]], _user_in(body)

        def open_form(request: Request) -> None:
            # A trigger works once, so this call is never repeated.
            self.slack.client.views_open(trigger_id=body["trigger_id"], view=form.view(request))

        def tell_of(trouble: Message | None) -> None:
            if trouble:
                self._redraw(user, _page_in(body), trouble)

        self._start(self.quick, open_form, user, then=tell_of)

    def _on_submit(self, ack: Ack, body: Body) -> None:
        """Show a refusal at its field. Any other answer, or a late one, goes to the top of Home."""
        view, user = body["view"], _user_in(body)
        form, errors = FORMS[view["callback_id"]], Future[dict[str, str]]()

        def submit(request: Request) -> Message | None:
            with self._submitting:  # a second press of Save may come before the first is done
                if view["id"] in self._submitted:
                    return None
                answer = form.submit(request, _values_in(view))
                self._submitted.append(view["id"])
            return answer

        def tell(answer: Message | None) -> None:
            at = answer.field if isinstance(answer, _Refused) else ""
            if answer and at in view["state"]["values"]:
                with suppress(InvalidStateError):  # once the wait below has ended
                    return errors.set_result({at: _as_plain(answer.text)})
            with suppress(InvalidStateError):
                errors.set_result({})
            return self._redraw(user, MINE, answer) if answer else None

        self._start(self.quick, submit, user, then=tell)
        wait([errors], ACK_SECONDS)
        if not errors.cancel() and errors.result():
            ack(response_action="errors", errors=errors.result())
        else:
            ack()

    def _on_home(self, event: Body) -> None:
        if event.get("tab", "home") == "home":
            self._redraw(User(event["user"]), _page_in(event), None)

    def _redraw(self, user: User, page: str, notice: Message | None) -> None:
        """Publish Home anew, in plain sections if Slack refuses its newer blocks."""

        def publish(request: Request) -> None:
            shown = notice.finish(request) if isinstance(notice, Later) else notice
            view, method = home_view(request, shown, page), self.slack.client.views_publish
            try:
                self.slack.call("publish App Home", method, user_id=user.id, view=view)
            except Refusal:
                if (plain := blocks.without_newer_blocks(view["blocks"])) == view["blocks"]:
                    raise
                view["blocks"] = plain[:MOST_BLOCKS]
                self.slack.call("publish App Home", method, user_id=user.id, view=view)

        self._start(self.workers, publish, user)

    def _start(
        self,
        pool: ThreadPoolExecutor,
        handle: Handler,
        user: User,
        channel: str = "",
        url: str | None = None,
        replaces: bool = False,
        then: Callable[[Message | None], None] | None = None,
    ) -> None:
        """Answer on a thread of the pool, at the `url` or through `then`.

        All work starts here, so that `finish` knows of it.
        """

        def work() -> None:
            with waiting.uninterrupted():
                answer = self._answer(handle, user, channel)
            if answer and url:
                self._respond(url, answer, replaces)
            if then:
                then(answer)
            elif isinstance(answer, Later):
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
            return _Refused(str(declined), blocks.sections([str(declined)]), declined.field)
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
        plain = blocks.without_newer_blocks(answer.blocks)
        if status != 200 and isinstance(status, int) and plain != answer.blocks:
            self._respond(url, Message(answer.text, plain), replaces)
        elif status != 200:
            log.error(f"Slack did not take an answer to a command ({status})")


def _user_in(body: Body) -> User:
    return User(body["user"]["id"], body["user"].get("username", ""))


def _page_in(body: Body) -> str:
    return str((body.get("view") or {}).get("private_metadata") or MINE)


def _values_in(view: Body) -> dict[str, Any]:
    """Return the value of each field of a submitted form that is filled in."""
    values = {}
    for name, block in view["state"]["values"].items():
        given = block[name]
        chosen = [each["value"] for each in given.get("selected_options") or ()]
        single = given.get("value") or given.get("selected_date") or given.get("selected_user")
        if chosen or single:
            values[name] = chosen or single
    return values


def _as_plain(text: str) -> str:
    """Return a refusal as it can stand at a field, where Slack shows no mention or formatting."""
    text = unescape(re.sub(r"<@\w+>", "that person", text)).replace("`", "")
    return text[:1].upper() + text[1:]
