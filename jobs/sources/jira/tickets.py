"""Tickets and their status histories from Jira."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from jobs.runtime.errors import Failure
from jobs.runtime.report import KEYLESS, RunReport
from jobs.runtime.time_reader import TimeReader
from jobs.runtime.values import as_text, fingerprint, fold
from jobs.runtime.wording import counted, some_of
from jobs.sources.jira import assigning
from jobs.sources.jira import fields as jira_fields
from jobs.sources.jira import history as jira_history
from jobs.sources.jira.client import Issue, Jira
from jobs.sources.jira.fields import (
    Field,
    FieldReader,
    field_text,
    field_time,
    find_fields,
    link,
    person,
)
from jobs.sources.jira.history import JiraStatus, StatusLog
from jobs.sources.jira.search import by_id, condition_of, find_issues, is_valid
from jobs.sources.table import Table, Unreadable, column_name, report_unreadable
from jobs.sources.tickets import ID_COLUMN, Changes, Histories, StatusChange, TicketSource, Wanted
from storage.tickets import (
    NOTHING,
    UNASSIGNED,
    UNKNOWN_ASSIGNEE,
    Assignee,
    DateValue,
    JiraSla,
    Ticket,
)

_ASSIGNEE, _STATUS, _PRIORITY = (Field(name, name) for name in ("assignee", "status", "priority"))
_ROW_COLUMNS = ("key", "summary", "status", "priority", "owner", "url")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DOUBLE_CLICK = timedelta(minutes=1)


class JiraTickets(TicketSource):
    """Jira as a `TicketSource`, and as the `Histories` of the tickets that it has just read."""

    def __init__(self, jira: Jira, report: RunReport) -> None:
        self._jira, self._report = jira, report
        self._logs: dict[str, StatusLog] = {}  # by ID: what the search told of each history

    @property
    def changelog(self) -> Histories:
        return self

    def tickets(self, wanted: Wanted) -> list[Ticket]:
        jira, report, where = self._jira, self._report, wanted.where
        parser = _TicketParser(jira, wanted, report, self._logs)
        results = find_issues(
            jira,
            f"{where}.{'past' if wanted.resolved else 'jql'}",
            condition_of(wanted.search, wanted.since, wanted.resolved),
            parser.field_ids(),
            parser.parse,
            report,
            changelog=wanted.all_histories and not jira.is_cloud,  # Cloud would cut it short
        )
        tickets = [each for each in results if isinstance(each, Ticket)]
        report_unreadable(where, [e for e in results if isinstance(e, str)], tickets, report)
        report.counts.update(KEYLESS for _ in parser.keyless)
        parser.reader.warn_of_unreadable(where, report)
        for field in parser.reader.never_seen(parser.named) if tickets else ():
            problem = (
                f'{where}: no ticket has a field "{field.name}". Look for it with `duebell check`'
            )
            if field in parser.category and wanted.needs_category:
                raise Failure(problem)
            report.warn(problem)
        return tickets

    def look_up(self, ids: Sequence[str]) -> list[Ticket]:
        parser = _TicketParser(self._jira, Wanted("", "", UTC), RunReport(), {})
        found = by_id(
            self._jira, list(ids), {"fields": ["created", *parser.field_ids()]}, parser.parse
        )
        return [each for each in found.values() if isinstance(each, Ticket)]

    def rows(self, where: str, search: str, names: Sequence[str]) -> Table:
        """Reads a row for each issue, with the usual columns and each field in `names`.

        `owner` is an Assignee, None for nobody, or `UNKNOWN_ASSIGNEE`. A named field is an aware
        time, a number, text or None. One that cannot be read is None, with a warning.
        """
        jira, report, reader = self._jira, self._report, FieldReader()
        further = {column_name(n): n for n in names if column_name(n) not in _ROW_COLUMNS}
        named = find_fields(jira, where, [*further.values()], also=_ROW_COLUMNS)
        fields: dict[Field, Callable[[Any], object]]
        fields = {field: field_time if field.is_time else _plain for field in named}
        fields |= dict.fromkeys([Field("summary", "summary"), _STATUS, _PRIORITY], field_text)

        def parse(issue: Issue) -> list[object]:
            id, key = as_text(issue.get("id")), as_text(issue.get("key"))
            if not key or not isinstance(issue.get("fields"), dict):
                # Without this row the set would look whole, and its alert would be resolved.
                raise jira.incomplete(
                    f"Jira gave the issue with id {id} without its key or fields",
                    "Check that the token's owner may see it",
                )
            values = [reader.read(issue, field, how)[0] for field, how in fields.items()]
            owner, problem = reader.read(issue, Field("assignee", "owner"), person)
            return [id, key, *values, UNKNOWN_ASSIGNEE if problem else owner, link(jira, key)]

        ids = [*(field.id for field in fields), "assignee"]
        rows = find_issues(jira, f"{where}.jql", condition_of(search), ids, parse, report)
        reader.warn_of_unreadable(where, report)
        for field in reader.never_seen(named) if rows else ():
            report.warn(
                f'{where}: no ticket has a field "{field.name}". Check that it is the one meant'
            )
        return Table(where, [ID_COLUMN, "key", *further, *_ROW_COLUMNS[1:]], rows)

    def verify(self, wanted: Wanted, past: str | None = None) -> Iterator[str]:
        jira, where = self._jira, f"{wanted.where}.fields"
        yield f"{jira.where}: signed in to {'Cloud' if jira.is_cloud else 'Data Center'}"
        if fields := find_fields(jira, where, [*wanted.category, *filter(None, [wanted.store])]):
            yield f"{where}: {', '.join(each.id for each in fields)}"
        for setting, jql in (("jql", wanted.search), ("past", past)):
            at = f"{wanted.where}.{setting}"
            # Cloud runs a search with a mistake in it, and finds what the rest of it finds.
            if jql and jira.is_cloud and is_valid(jira, at, condition_of(jql), self._report):
                yield f"{at}: Jira's parser finds no mistake in it"
        if jira.may_assign and assigning.has_permission(jira):
            yield f"{jira.where}.allow: the token's owner may assign tickets"
        elif jira.may_assign:
            self._report.warn(f"{jira.where}.allow: the token may not assign. {assigning.NEEDS}")

    def assign(self, ticket: str, account: str, expected: str) -> Assignee:
        return assigning.assign(self._jira, ticket, account, expected)

    def statuses(self, since: datetime) -> set[str]:
        return set(_status_names(self._jira).values())

    def changes(self, tickets: Sequence[Ticket]) -> Iterator[Changes]:
        """Reads each ticket's history, up to the status that it was read with."""
        jira, waiting = self._jira, {ticket.id: ticket for ticket in tickets}
        logs = {
            id: self._logs.pop(id, StatusLog(JiraStatus("", e.status))) for id, e in waiting.items()
        }
        names = _status_names(jira)
        names |= {log.present.id: log.present.name for log in logs.values() if log.present.id}

        def whole_ones(logs: Iterable[tuple[str, StatusLog]]) -> Iterator[Changes]:
            for id, log in logs:
                if id in waiting and (history := _history(waiting[id], log, names)):
                    yield Changes(waiting.pop(id), history)

        yield from whole_ones(jira_history.complete(jira, logs))
        yield from whole_ones(jira_history.read_again(jira, list(waiting)))
        if waiting:
            keys = some_of((each.key for each in waiting.values()), 5)
            self._report.warn(
                f"{jira.where}: Jira gives no whole status history for "
                f"{counted(len(waiting), 'ticket')} ({keys}), so the time paused is unknown. Look "
                "for a gap under History in Jira"
            )
        for ticket in waiting.values():
            yield Changes(ticket, (), "Jira gives no whole history of its statuses")


def _status_names(jira: Jira) -> dict[str, str]:
    """Returns today's name of every status that the token's owner can see, by its ID."""
    return {as_text(each["id"]): as_text(each.get("name")) for each in jira.every("status")}


class _TicketParser:
    def __init__(
        self, jira: Jira, wanted: Wanted, report: RunReport, logs: dict[str, StatusLog]
    ) -> None:
        def find(setting: str, *names: str | None, verify: bool = False) -> list[Field]:
            given = list(filter(None, names))
            return find_fields(jira, f"{wanted.where}{setting}", given, verify=verify)

        self.reader = FieldReader()
        self.keyless: set[str] = set()  # by id, since a search may parse an issue twice
        self.category = find(".fields", *wanted.category)
        self._store = find(".fields", wanted.store)
        self._dates = [find(f".{at}", name, verify=True)[0] for name, at in wanted.dates.items()]
        self._details = find("", *wanted.details)
        self.named = [*self.category, *self._store, *self._dates, *self._details]
        self._ranks = _priority_ranks(jira, report) if wanted.priority_order else {}
        # A status that is renamed changes every history, and no ticket's `updated`.
        self._statuses = fingerprint(*sorted(_status_names(jira).items())) if wanted.history else ""
        self._jira, self._wanted, self._report, self._logs = jira, wanted, report, logs

    def field_ids(self) -> list[str]:
        named = (field.id for field in (_ASSIGNEE, _STATUS, _PRIORITY, *self.named))
        ids = ["summary", "resolutiondate", *named]
        if self._wanted.history:
            ids += ["updated", *[jira_history.CATEGORY_CHANGED] * self._jira.is_cloud]
        return ids

    def parse(self, issue: Issue) -> Ticket | str:
        """Returns the ticket, or why there is none."""
        try:
            return self._ticket(issue)
        except (KeyError, TypeError, AttributeError, ValueError):
            key = as_text(issue.get("key") or issue.get("id"))
            if not issue.get("key"):
                self.keyless.add(key)
            self._report.unreadable_tickets.add(key)
            times = "creation or resolution" if self._wanted.resolved else "creation"
            return f"{key}: no key or {times} time"

    def _ticket(self, issue: Issue) -> Ticket:
        fields, key, id = issue["fields"], issue["key"].strip(), as_text(issue.get("id"))
        category, problem = self._text(issue, *self.category)
        priority, status = self._text(issue, _PRIORITY)[0], self._text(issue, _STATUS)[0]
        assignee, assignee_problem = self.reader.read(issue, _ASSIGNEE, person)
        dates = {}
        for field in self._dates:
            value, unreadable = self.reader.read(issue, field, partial(_date_value, field))
            if value or unreadable:
                dates[field.name] = value or DateValue(problem=unreadable)
        resolved, version = fields.get("resolutiondate"), ""
        if self._wanted.history:
            self._logs[id] = jira_history.status_log(issue)
            if updated := fields.get("updated"):
                version = fingerprint(updated, status, self._statuses)
        return Ticket(
            key=key,
            summary=as_text(fields.get("summary")),
            created_at=TimeReader().time(fields["created"]),
            assignee=assignee or (UNKNOWN_ASSIGNEE if assignee_problem else UNASSIGNED),
            status=status,
            category=category,
            store=self._text(issue, *self._store)[0],
            url=link(self._jira, key),
            priority=priority,
            priority_rank=self._ranks.get(priority),
            details={each.name: self._text(issue, each)[0] for each in self._details} or NOTHING,
            dates=dates or NOTHING,
            resolved_at=field_time(resolved) if resolved or self._wanted.resolved else None,
            is_closed=_is_done(fields.get("status")),
            problem=problem,
            id=id,
            version=version,
        )

    def _text(self, issue: Issue, *fields: Field) -> tuple[str, str]:
        """Returns the fields' joined text and no problem, or no text and the first problem."""
        values = [self.reader.read(issue, field, field_text) for field in fields]
        problem = next((problem for _, problem in values if problem), "")
        return "" if problem else " / ".join(text for text, _ in values if text), problem


def _plain(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Jira gives 500.0 for what a person typed as 500.
        return int(value) if float(value).is_integer() else value
    return field_text(value) or None


def _is_done(status: object) -> bool:
    category = status.get("statusCategory") if isinstance(status, dict) else None
    return isinstance(category, dict) and category.get("key") == "done"


def _priority_ranks(jira: Jira, report: RunReport) -> dict[str, int]:
    try:
        return {as_text(each.get("name")): rank for rank, each in enumerate(jira.every("priority"))}
    except Failure as error:  # a list in another order is better than none
        report.warn(f"Tickets are not sorted by priority, whose order cannot be read: {error}")
        return {}


def _date_value(field: Field, value: object) -> DateValue | None:
    if isinstance(value, dict):
        jira_fields.refuse_error(value)
        if field.is_sla or jira_fields.has_cycles(value):
            return _sla(value)
    if not isinstance(value, str):
        raise Unreadable("holds no date, time or SLA")
    if TimeReader().is_cleared(text := value.strip()):
        return None
    if _DATE.fullmatch(text):
        field_time(f"{text}T00:00Z")  # refuses a day or a year that cannot be meant
        return DateValue(day=date.fromisoformat(text))
    if text.isdecimal():
        raise Unreadable("holds no date, time or SLA")
    return DateValue(at=field_time(text))


def _sla(sla: dict[str, Any]) -> DateValue | None:
    if (cycle := jira_fields.sla_cycle(sla)) is None:
        return None
    completed = not sla.get("ongoingCycle")
    paused = not completed and bool(cycle.get("paused"))
    try:
        goal, elapsed, remaining = (
            timedelta(milliseconds=cycle[name]["millis"]) if cycle.get(name) else None
            for name in ("goalDuration", "elapsedTime", "remainingTime")
        )
        # A paused cycle's breach time moves on for as long as the pause lasts.
        breach = None if paused else cycle.get("breachTime")
        at = field_time(breach["epochMillis"]) if breach else None
    except (KeyError, TypeError, OverflowError):
        raise jira_fields.not_understood(cycle) from None
    breached = bool(cycle["breached"])
    return DateValue(sla=JiraSla(at, paused, completed, breached, goal, elapsed, remaining))


def _history(ticket: Ticket, log: StatusLog, names: dict[str, str]) -> list[StatusChange]:
    """Returns the changes, or none unless they form one unbroken path to the present status."""

    def name(status: JiraStatus) -> str:
        return names.get(status.id) or status.name  # one that was deleted has only its old name

    def same(one: JiraStatus, other: JiraStatus) -> bool:
        return (bool(one.id) and one.id == other.id) or fold(name(one)) == fold(name(other))

    if log.moves is None or (log.moves and not same(log.moves[-1].entered, log.present)):
        return []
    for earlier, later in pairwise(log.moves):
        if same(earlier.entered, later.left):
            continue
        is_repeat = (later.left, later.entered) == (earlier.left, earlier.entered)
        if not is_repeat or later.at - earlier.at > _DOUBLE_CLICK:
            return []
    # Creation is not logged. An import can log a move from before it.
    history = [
        StatusChange(ticket.created_at, name(log.moves[0].left if log.moves else log.present))
    ]
    history += [StatusChange(max(m.at, ticket.created_at), name(m.entered)) for m in log.moves]
    # The ticket may have moved on since the search read it.
    while history and fold(history[-1].status) != fold(ticket.status):
        history.pop()
    return history if all(change.status for change in history) else []
