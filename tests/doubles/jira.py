"""Jira Data Center or Cloud on loopback, with faults on demand."""

import base64
import itertools
import operator
import re
import threading
from contextlib import contextmanager

from . import jira_search
from .faults import Schedule
from .jira_index import Index
from .jira_issues import default_fields, id_of, issue, move, person, sla, status_named, with_fields
from .jira_jql import BadRequest
from .loopback import RESET, Loopback, Reply, html_reply, json_reply

__all__ = ["Jira", "issue", "move", "sla"]

CLOUD_ID = "11111111-2222-3333-4444-555555555555"

_STATUS_FAULTS = ("401", "403", "404", "429", "500", "502", "503", "504")
_PAGE_FAULTS = ("anonymous", "empty_page", "repeat_token", "cut_short")
_FAULTS = (*_STATUS_FAULTS, *_PAGE_FAULTS, "reset", "hang", "html", "lost_answer")
_SIGNED_IN = {"X-Seraph-LoginReason": "OK", "X-AUSERNAME": "duebell"}
_ANONYMOUS = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED", "X-AUSERNAME": "anonymous"}
_DATA_CENTER = {"search": (("GET", "POST"), jira_search.search_by_offset)}
_CLOUD = {
    "search/jql": (("GET", "POST"), jira_search.search_by_token),
    "search/approximate-count": (("POST",), jira_search.approximate_count),
    "issue/bulkfetch": (("POST",), jira_search.bulk_fetch),
    "changelog/bulkfetch": (("POST",), jira_search.bulk_changelog),
    "jql/parse": (("POST",), jira_search.parse_jql),
}


class Jira:
    def __init__(
        self, cloud=False, page_cap=100, latency=0, context_path="", tls=None, scoped=False
    ):
        self.cloud = cloud or scoped
        self.page_cap = page_cap
        self.latency = latency
        self.token = "jira-test-token"
        self.email = "duebell@example.com"
        self.timezone = "UTC"  # The account's, in which date literals are read.
        self.issues = []
        self.fields = default_fields()
        self.priorities = ["Highest", "High", "Medium", "Low", "Lowest"]
        self.statuses = ["Open", "In Progress", "Waiting for customer", "Done"]  # and any in use
        self.renamed = {}  # Today's name of a status, by its id.
        self.window = 10_000
        self.empty_past_window = False  # Data Center answers so, or with 500.
        self.changelog_page_cap = 10_000  # The most that its schema allows.
        self.changelog_times_as_text = False
        self.withheld_changes = set()  # Ids of entries in an issue's "histories".
        self.warnings = []
        self.withheld = set()  # Ids that Cloud lists and never returns.
        self.unindexed = set()  # Ids that no search finds, though a fetch by id or key does.
        self.bulk_cap = 1000  # Cloud answers 400 to a larger fetch. Some fields make it 100.
        self.slow_above = None  # A request for more issues than this hangs.
        self.scoped_token = scoped  # It works only at the gateway, which `scoped` makes this.
        self.scopes = {"read:jira-work", "read:jira-user", "write:jira-work"}
        self.may_assign = True
        self.users = []  # Those who can be assigned. See `add_user`.
        self.assignments = []  # The key and the person's name, for each write that took effect.
        self.issue_errors = {}
        self.before_search = None
        self.retry_after = 0
        self.hang_seconds = 2
        self.requests = []
        self.max_concurrent = 0
        self.index = Index()
        self.changelog_cursors = {}
        self.last_shown = {}
        self._in_flight = 0
        self._searches = itertools.count(1)
        self._lock = threading.Lock()
        self._faults = Schedule(matches=operator.contains)
        self._http = Loopback(self._answer, tls)
        self._root = f"/ex/jira/{CLOUD_ID}" if scoped else f"/{context_path.strip('/')}".rstrip("/")
        self.url = self._http.url + self._root
        self.site_url = "https://team.atlassian.example" if scoped else self.url

    def __enter__(self):
        self._http.listen()
        return self

    def __exit__(self, *error):
        self._http.__exit__(*error)

    def add(self, created, assignee="Ann", **details):
        """Add an issue under the next free number, and return it. See `issue` for the details."""
        number = max((int(each["id"]) for each in self.issues), default=10000) - 9999
        self.issues.append(made := issue(number, created, assignee, cloud=self.cloud, **details))
        return made

    def add_user(self, name, email=None):
        """Make someone assignable, and return their jira_id."""
        self.users.append(user := person(name, email, self.cloud))
        return user.get("accountId") or user["name"]

    def move_to_project(self, moved, project):
        """Give the issue the next key of that project, and return it. Its id stays."""
        keys = [key for each in self.issues for key in (each["key"], *each.get("old_keys", ()))]
        number = 1 + sum(key.startswith(f"{project}-") for key in keys)
        while f"{project}-{number}" in keys:
            number += 1
        moved.setdefault("old_keys", []).append(moved["key"])
        moved["key"] = f"{project}-{number}"
        moved["fields"]["project"] = {"key": project, "name": project}
        self.index = Index()
        return moved["key"]

    def rename_status(self, old, new):
        """As in Jira, the changelog keeps the old name."""
        self.renamed[id_of(old)] = new
        for each in self.issues:
            if each["fields"]["status"]["id"] == id_of(old):
                each["fields"]["status"]["name"] = new

    def fail(self, path_part, fault, times=1, after=0):
        if str(fault) not in _FAULTS:
            raise ValueError(f"the Jira double has no fault {fault!r}")
        self._faults.add(path_part, str(fault), times, after)

    def heal(self):
        self._faults.clear()

    @property
    def faults_injected(self):
        return self._faults.fired

    def _answer(self, request):
        if request.body and request.headers.get_content_type() != "application/json":
            return _error(415, "Unsupported Media Type")
        try:
            params = request.params()
        except ValueError:
            return _error(400, "The body is not valid JSON.")
        self.requests.append((request.method, request.path, params))
        with self._counted():
            size = _issues_asked(request.path, params)
            if self.latency:  # A bulk fetch of 1,000 takes three times as long as one of 100.
                extra = max(size - 100, 0) / 450 if "issue/bulkfetch" in request.path else 0
                self._http.closing.wait(self.latency * (1 + extra))
            fault = self._faults.take(request.path)
            if self.slow_above is not None and size > self.slow_above:
                fault = "hang"
            reply = self._failure(fault) or self._route(request, params, fault)
            return RESET if fault == "lost_answer" else reply

    @contextmanager
    def _counted(self):
        with self._lock:
            self._in_flight += 1
            self.max_concurrent = max(self.max_concurrent, self._in_flight)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight -= 1

    def _failure(self, fault):
        if fault in _STATUS_FAULTS:
            headers = {"Retry-After": self.retry_after} if fault == "429" else {}
            return _error(int(fault), f"HTTP {fault}", headers)
        if fault == "html":
            return html_reply('<form action="/sso">Sign in</form>')
        if fault == "hang":
            self._http.closing.wait(self.hang_seconds)
        return RESET if fault in ("hang", "reset") else None

    def _route(self, request, params, fault):
        versions = "[23]" if self.cloud else "2"
        found = re.fullmatch(rf"{re.escape(self._root)}/rest/api/{versions}/(.+)", request.path)
        at_gateway = self._root.startswith("/ex/jira/")
        if self.cloud and not at_gateway and request.path == "/_edge/tenant_info":
            return json_reply({"cloudId": CLOUD_ID})
        if not found:
            return html_reply("Not found", 404)
        scope = "read:jira-user" if found[1] == "myself" else "read:jira-work"
        scope = "write:jira-work" if request.method == "PUT" else scope
        if self.scoped_token and not (at_gateway and scope in self.scopes):
            return json_reply({"code": 401, "message": "Unauthorized; scope does not match"}, 401)
        if request.headers.get("Authorization") != self._authorization():
            fault = "anonymous"
        headers = _ANONYMOUS if fault == "anonymous" else _SIGNED_IN
        if found[1] == "myself" and fault == "anonymous":
            return _error(401, "You are not authenticated.", headers)
        if found[1] == "search" and self.cloud:
            return _error(410, "The requested API has been removed. Use /rest/api/3/search/jql.")
        if one := re.fullmatch(r"issue/(?!bulkfetch)([^/]+)(/assignee)?", found[1]):
            if request.method != ("PUT" if one[2] else "GET"):
                return _error(405, "Method Not Allowed")
            known = self.index.by_id_or_key(self.issues).get(one[1])
            if not known or fault == "anonymous":
                return _error(404, "Issue does not exist or you may not see it.", headers)
            if one[2]:
                return self._assign(known, params)
            return json_reply(with_fields(known, params.get("fields", "*all").split(",")))
        if found[1] == "user" and not self.cloud:
            by = ("key", params["key"]) if "key" in params else ("name", params.get("username"))
            user = next((each for each in self.users if each[by[0]] == by[1]), None)
            return json_reply(user) if user else _error(404, "The user does not exist.")
        methods, endpoint = (_SHARED | (_CLOUD if self.cloud else _DATA_CENTER)).get(
            found[1], ((), None)
        )
        if request.method not in methods:
            return _error(405, "Method Not Allowed") if endpoint else _error(404, "Not Found")
        if found[1] in ("search", "search/jql", "issue/bulkfetch"):
            number = next(self._searches)
            if self.before_search:
                self.before_search(number)
        try:
            body = endpoint(self, params, fault)
        except BadRequest as error:
            return _error(400, str(error), headers)
        except jira_search.LimitExceeded as error:
            return json_reply({"message": str(error)}, 500, headers)
        return json_reply(body, headers=headers | ({} if self.cloud else {"Retry-After": 0}))

    def _assign(self, assigned, params):
        by = "accountId" if self.cloud else "name"
        if not self.may_assign:
            return _error(403, "You do not have permission to assign issues.")
        user = next((each for each in self.users if params == {by: each[by]}), None)
        if not user:
            errors = {"assignee": f"User '{params.get(by)}' cannot be assigned issues."}
            return json_reply({"errorMessages": [], "errors": errors}, 400)
        assigned["fields"]["assignee"] = user
        self.assignments.append((assigned["key"], user["displayName"]))
        return Reply(204, b"")

    def _authorization(self):
        if self.cloud:
            return "Basic " + base64.b64encode(f"{self.email}:{self.token}".encode()).decode()
        return f"Bearer {self.token}"


def _issues_asked(path, params):
    if path.endswith("issue/bulkfetch"):
        return len(params.get("issueIdsOrKeys") or ())
    size = params.get("maxResults")
    return size if path.endswith("/search") and isinstance(size, int) else 0


def _server_info(jira, params, fault):
    # Data Center calls itself "Server".
    kind, version = ("Cloud", "1001.0.0-SNAPSHOT") if jira.cloud else ("Server", "9.12.0")
    return {"baseUrl": jira.site_url, "deploymentType": kind, "version": version}


def _myself(jira, params, fault):
    account = person("Duebell", jira.email, jira.cloud)
    return account | {"emailAddress": jira.email, "timeZone": jira.timezone}


def _my_permissions(jira, params, fault):
    if jira.cloud and not params.get("permissions"):
        raise BadRequest("The 'permissions' query parameter is required.")
    return {"permissions": {"ASSIGN_ISSUES": {"havePermission": jira.may_assign}}}


def _fields(jira, params, fault):
    return [field for field in jira.fields if fault != "anonymous" or not field.get("custom")]


def _priorities(jira, params, fault):
    return [{"id": id_of(name), "name": name} for name in jira.priorities]


def _statuses(jira, params, fault):
    names = {id_of(name): name for name in jira.statuses}
    for each in jira.issues:
        for item in (item for entry in each.get("histories", ()) for item in entry["items"]):
            if (item["field"], item["fieldtype"]) == ("status", "jira"):
                names |= {item["from"]: item["fromString"], item["to"]: item["toString"]}
        status = each["fields"]["status"]
        names[status.get("id") or id_of(status["name"])] = status["name"]
    return [status_named(name) | {"id": id} for id, name in (names | jira.renamed).items()]


def _error(status, message, headers=None):
    return json_reply({"errorMessages": [message], "errors": {}}, status, headers)


_SHARED = {
    "serverInfo": (("GET",), _server_info),
    "myself": (("GET",), _myself),
    "mypermissions": (("GET",), _my_permissions),
    "field": (("GET",), _fields),
    "priority": (("GET",), _priorities),
    "status": (("GET",), _statuses),
}
