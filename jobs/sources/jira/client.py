"""Signed-in calls to Jira, which refuse every answer that only looks like a success."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import requests
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth

from jobs.runtime import environment, waiting
from jobs.runtime.errors import Failure, Throttled, Transient, root_cause
from jobs.runtime.waiting import with_retries
from jobs.sources.jira.settings import JiraSource

Item = TypeVar("Item")
Result = TypeVar("Result")
LONGEST_PAUSE_SECONDS = 300
MOST_ISSUES = 1_000_000
MOST_MEGABYTES_AN_ANSWER = 64
MOST_MEGABYTES_A_READ = 2000  # most of it is links and avatars, which are not kept
GATEWAY = "/ex/jira/"  # in the address at which scoped tokens work
LEFT_AS_IT_WAS = "the backlog is left as it was"
CUT_SHORT = ("CLAUSE_LIMIT_EXCEEDED", "CLAUSE_RESULT_TRUNCATED")

Issue = dict[str, Any]


class Refused(Failure):
    """Jira answered 400."""

    reason = ""  # in Jira's words


class NotAllowed(Failure):
    """Jira did not accept the token, or its owner lacks a permission."""


class NotFound(Failure):
    """Jira answered 404."""


class TooMuch(Failure):
    """The answer was too large or too slow, so a request for fewer issues may work."""


class _Slow(TooMuch, Transient):
    """The request reached Jira, and its answer did not come in time."""


@dataclass
class _Gate:
    """The limit on requests at once, and the pause after a 429, that a source's jobs share."""

    slots: threading.Semaphore
    paused_until: float = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits for a free slot and for the end of any pause, and holds the slot."""
        with self.slots:
            waiting.check()
            while (left := self.paused_until - time.monotonic()) > 0:
                waiting.sleep(left)
            yield


# By value and not on the source's object, so that a gate outlasts a reload of the settings.
_gates: dict[tuple[str, str, int], _Gate] = {}


class _Bearer(AuthBase):
    """Signs a request with a token. A .netrc entry would override a header that is set by hand."""

    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class Jira:
    """One job's connection to a Jira source."""

    def __init__(self, source: JiraSource, session: requests.Session) -> None:
        self.where = source.where
        self.retry_wait = source.retry_wait
        self.warnings: set[str] = set()
        self.is_cloud = False
        self.may_assign = source.can_assign
        self.site = (source.browse_url or source.url).rstrip("/")
        self._source = source
        self._session = session
        self._gate = _gates.setdefault(
            (source.name, source.url, source.concurrency),
            _Gate(threading.Semaphore(source.concurrency)),
        )
        self._received = 0
        self._lists: dict[str, list[dict[str, Any]]] = {}

    def sign_in(self) -> None:
        paths = ["/rest/api/2/serverInfo", "/rest/api/2/myself"]
        answers = self.in_parallel(self.call, paths)
        server = next(answers)
        self.is_cloud = isinstance(server, dict) and server.get("deploymentType") == "Cloud"
        # A search with a bad token can answer 200 and no issues. Only this call is sure to fail.
        next(answers)
        if GATEWAY in self.site:  # a scoped token's gateway serves no pages
            self.site = str(server.get("baseUrl", self.site)).rstrip("/")

    def in_parallel(
        self, read: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        pool = ThreadPoolExecutor(self._source.concurrency)
        try:
            yield from pool.map(read, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def call(
        self, path: str, body: dict[str, Any] | None = None, *, can_shrink: bool = False
    ) -> Any:
        """Returns Jira's JSON answer, trying again after a passing fault. A body makes it a POST.

        With `can_shrink`, a slow answer raises TooMuch at once, for the caller to ask for less.
        """

        def attempt() -> Any:
            try:
                return self._call_once(path, body)
            except _Slow as error:
                raise TooMuch(str(error)) if can_shrink else error from None

        return with_retries(attempt, self.retry_wait)

    def put(self, path: str, body: dict[str, Any]) -> None:
        """Writes once. After a Transient, the write may or may not have happened."""
        with self._gate.turn():
            self._check_status(*self._request(path, body, "PUT"))

    def every(self, kind: str) -> list[dict[str, Any]]:
        """Lists each "field", "status" or "priority" in Jira's own order, asking only once."""
        if kind not in self._lists:
            answer = self.call(f"/rest/api/2/{kind}")
            if not _are_objects(answer) or not all("id" in each for each in answer):
                raise Failure(f"{self.where}: Jira's {kind} list cannot be read. Check the url")
            self._lists[kind] = answer
        return self._lists[kind]

    def issues(
        self, path: str, body: dict[str, Any], *, can_shrink: bool = False
    ) -> dict[str, Any]:
        """Makes a call whose answer must list issues, with no warning that it was cut short."""
        answer = self.call(path, body, can_shrink=can_shrink)
        if not isinstance(answer, dict) or not _are_objects(answer.get("issues")):
            raise Failure(f"{self.where}: Jira's answer holds no list of issues. Check the url")
        for warning in [*(answer.get("warningMessages") or ()), *(answer.get("warnings") or ())]:
            text = (warning.get("message") or warning) if isinstance(warning, dict) else warning
            if any(code in str(warning) for code in CUT_SHORT):
                raise self.incomplete(
                    f"Jira cut the search short ({str(text)[:300]})",
                    "Narrow the jql, or the function in it that finds too much",
                )
            self.warnings.add(str(text))
        return answer

    def incomplete(self, what: str, remedy: str) -> Failure:
        return Failure(f"{self.where}: {what}, so {LEFT_AS_IT_WAS}. {remedy}")

    def too_many(self) -> Failure:
        return Failure(
            f"{self.where}: the search finds over {MOST_ISSUES:,} issues. Narrow the jql"
        )

    def _call_once(self, path: str, body: dict[str, Any] | None) -> Any:
        with self._gate.turn():
            response, content = self._request(path, body)
            self._check_status(response, content)
        self._received += len(content)
        if self._received > MOST_MEGABYTES_A_READ * 10**6:
            raise self.incomplete(
                f"Jira's answers to one read are over {MOST_MEGABYTES_A_READ:,} MB",
                "Narrow the jql, or leave out the largest fields",
            )
        try:
            return json.loads(content)
        except RecursionError:
            raise self.incomplete(
                "Jira's answer is nested too deeply to be read",
                "Leave out the field that holds such a value",
            ) from None
        except ValueError:
            raise Failure(
                f"{self.where}: Jira answered with a web page, probably for single sign-on. "
                "Check the url, and that /rest/ accepts tokens"
            ) from None

    def _request(
        self, path: str, body: dict[str, Any] | None, method: str = "POST"
    ) -> tuple[requests.Response, str]:
        """Sends one request, and returns the response with its text."""
        seconds, ca_file = self._source.timeout.total_seconds(), self._source.ca_file
        try:
            with self._session.request(
                "GET" if body is None else method,
                self._source.url.rstrip("/") + path,
                json=body,
                timeout=seconds,
                allow_redirects=False,
                stream=True,
                verify=str(ca_file) if ca_file else None,  # REQUESTS_CA_BUNDLE beats a session's
            ) as response:
                content = bytearray()
                for chunk in response.iter_content(2**18):
                    content += chunk
                    if len(content) > MOST_MEGABYTES_AN_ANSWER * 10**6:
                        raise TooMuch(
                            f"{self.where}: one answer of Jira's is over "
                            f"{MOST_MEGABYTES_AN_ANSWER} MB. Leave out the largest fields"
                        )
                return response, content.decode("utf-8-sig", errors="replace")
        except requests.exceptions.SSLError as error:
            raise Failure(
                f"{self.where}: TLS failed ({root_cause(error)}). "
                "For a private certificate authority, set ca_file"
            ) from None
        except requests.RequestException as error:
            # A stall in the middle of an answer arrives as a ConnectionError.
            if "Read timed out" in str(error):
                raise _Slow(
                    f"{self.where}: Jira was reached, but does not answer within {seconds:g} s. "
                    "Raise timeout, or make the jql simpler"
                ) from None
            raise Transient(
                f"{self.where}: Jira does not answer ({root_cause(error)}). Check the url"
            ) from None

    def _check_status(self, response: requests.Response, text: str) -> None:
        status, headers = response.status_code, response.headers
        if status == 429:
            self._pause_all_calls(headers.get("Retry-After", ""))
            raise Throttled(f"{self.where}: Jira keeps answering 429. Lower concurrency")
        if status == 500 and "Search limit exceeded" in text:
            raise self.incomplete(
                "Jira shows fewer than 10,000 results of a search",
                "Narrow the jql, or ask Jira's admin to raise "
                "jira.search.platform.max.result.window",
            )
        if status == 504:
            raise _Slow(f"{self.where}: Jira answers 504. It is too slow for the proxy before it")
        if status >= 500:
            raise Transient(f"{self.where}: Jira answers {status}. It may be down")
        if (
            status in (401, 403)
            or headers.get("X-AUSERNAME") == "anonymous"
            or "AUTHENTICAT" in headers.get("X-Seraph-LoginReason", "")
        ):
            raise NotAllowed(
                f"{self.where}: Jira did not accept the token in {self._source.token_env} "
                f"({_sign_in_trouble(status)}). {self._token_remedy(status)}"
            )
        if status == 400:
            reason = _complaint(text)
            refused = Refused(
                f"{self.where}: Jira refused the search: "
                + (f"{reason} Correct the jql" if reason else "it gave no reason. Try it in Jira")
            )
            refused.reason = reason
            raise refused
        if status != (204 if response.request.method == "PUT" else 200):
            raise (NotFound if status == 404 else Failure)(
                f"{self.where}: Jira answers {status}. Check the url and its context path; "
                "a redirect may lead to a sign-in page"
            )

    def _token_remedy(self, status: int) -> str:
        """Says what to do about a refused token. Cloud answers 401 for several different causes."""
        if GATEWAY in self._source.url and self._source.email:
            return (
                "A scoped token needs the scopes read:jira-work and read:jira-user, and email set "
                "to its owner. If it has those, it may have expired: make a new one"
            )
        expired = (
            "It may have expired: make a new one. On Cloud also set email to its owner; "
            "on Data Center leave email out"
        )
        if status == 401 and (cloud_id := self._cloud_id()):
            return (
                "If it is a scoped token, it works only with "
                f'url = "https://api.atlassian.com{GATEWAY}{cloud_id}". If not: {expired}'
            )
        return expired

    def _cloud_id(self) -> str:
        """Asks a Cloud site for its ID, which takes no token. Any other site gives ""."""
        if self._source.email:
            with suppress(Failure, ValueError, LookupError, TypeError, RecursionError):
                cloud_id = json.loads(self._request("/_edge/tenant_info", None)[1])["cloudId"]
                return str(cloud_id) if re.fullmatch(r"[\w-]{1,64}", cloud_id) else ""
        return ""

    def _pause_all_calls(self, retry_after: str) -> None:
        asked = int(retry_after) if retry_after.isdecimal() else 0
        seconds = min(max(asked, self.retry_wait.total_seconds()), LONGEST_PAUSE_SECONDS)
        self._gate.paused_until = max(self._gate.paused_until, time.monotonic() + seconds)


def in_batches(ids: list[str], size: int) -> list[list[str]]:
    return [ids[start : start + size] for start in range(0, len(ids), size)]


def _are_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _sign_in_trouble(status: int) -> str:
    if status == 403:
        return (
            "HTTP 403, which can also mean that its owner lacks a permission or the token a scope"
        )
    return "it answered as to a visitor" if status == 200 else f"HTTP {status}"


def _complaint(text: str) -> str:
    try:
        answer = json.loads(text)
        return " ".join([*answer["errorMessages"], *answer.get("errors", {}).values()])[:300]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return ""


@contextmanager
def connect(source: JiraSource) -> Iterator[Jira]:
    """Signs in to the source. Raises Failure if Jira does not accept the token."""
    token = environment.token(source.token_env, f"the Jira token for {source.where}")
    with requests.Session() as session:
        session.auth = HTTPBasicAuth(source.email, token) if source.email else _Bearer(token)
        session.headers["Accept"] = "application/json"
        session.mount(source.url, HTTPAdapter(pool_maxsize=source.concurrency))
        jira = Jira(source, session)
        jira.sign_in()
        yield jira
