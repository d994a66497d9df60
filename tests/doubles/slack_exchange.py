"""One envelope sent to the app, with its ack and what came to its response_url."""

import threading
import time
from uuid import uuid4

from .slack_limits import Problem, message_problems
from .slack_workspace import Refusal

ACK_SECONDS = 3


def _has_content(payload):
    return bool(payload and (payload.get("text") or payload.get("blocks")))


class ResponseUrl:
    def __init__(self, slack, origin, after_click):
        self.path = f"/respond/{uuid4().hex}"
        self.url = origin + self.path
        self.bodies = []
        self.arrival = threading.Condition()
        self._slack = slack
        self._after_click = after_click
        self._uses = 0
        self._expires = time.monotonic() + 30 * 60

    def receive(self, body):
        with self.arrival:
            self._uses += 1
            self._slack.enforce("response_url", self._problems(body))
            self._slack.refuse_newer(body.get("blocks"), "invalid_blocks")
            if time.monotonic() > self._expires:
                raise Refusal("expired_url")
            self.bodies.append(body)
            self.arrival.notify_all()

    def _problems(self, body):
        if self._uses > 5:
            return [Problem("used over 5 times", "used_url")]
        if body.get("delete_original"):
            return []
        problems = message_problems(body)
        if self._after_click and body.get("replace_original") is None:
            problems.append(Problem("a response to a click has no explicit replace_original"))
        return problems


class Exchange:
    def __init__(self, slack, kind, payload, response_url, retry_attempt=0):
        self.kind = kind
        self.payload = payload
        self.response_url = response_url
        self.retry_attempt = retry_attempt
        self.envelope_id = str(uuid4())
        self.ack = None
        self.ack_seconds = None
        self._slack = slack
        self._acked = threading.Event()
        self._sent_at = time.monotonic()
        # A redelivery shares its response_url with the first delivery.
        self._earlier = len(response_url.bodies)

    @property
    def responses(self):
        return self.response_url.bodies[self._earlier :]

    def answer(self, timeout=10):
        return self.ack if _has_content(self.ack) else self.wait_responses(1, timeout)[0]

    def wait_responses(self, n, timeout=10):
        with self.response_url.arrival:
            if not self.response_url.arrival.wait_for(lambda: len(self.responses) >= n, timeout):
                raise AssertionError(
                    f"{len(self.responses)} of {n} responses came in {timeout} s; "
                    f"violations: {self._slack.violations}"
                )
            return self.responses

    def envelope(self):
        return {
            "envelope_id": self.envelope_id,
            "type": self.kind,
            "payload": self.payload,
            "accepts_response_payload": self.kind == "slash_commands" or self._is_submission(),
            "retry_attempt": self.retry_attempt,
            "retry_reason": "timeout" if self.retry_attempt else "",
        }

    def _is_submission(self):
        return self.payload.get("type") == "view_submission"

    def acknowledge(self, payload):
        self.ack, self.ack_seconds = payload, time.monotonic() - self._sent_at
        if self._is_submission() and payload:
            fields = self.payload["view"]["state"]["values"].keys()
            errors = payload.get("errors") or {}
            if payload.get("response_action") != "errors" or not set() < errors.keys() <= fields:
                self._slack.note("ack", [Problem(f"a form cannot show {payload}")])
        if _has_content(payload):
            self._slack.note("ack", message_problems(payload))
            if self.kind != "slash_commands":
                self._slack.note("ack", [Problem("only the ack of a command is shown to anyone")])
        self._acked.set()

    def wait_ack(self):
        if not self._acked.wait(ACK_SECONDS):
            raise AssertionError(f"no ack within {ACK_SECONDS} s for {self.payload}")
