"""Tickets and their status histories from Jira."""

import re
from collections.abc import Iterable
from datetime import UTC, date, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure
from jobs.runtime.report import KEYLESS, RunReport
from jobs.runtime.values import as_text, as_time, fold
from jobs.runtime.wording import counted, some_of
from jobs.sources.jira import fields as jira_fields
from jobs.sources.jira import history as jira_history
from jobs.sources.jira.client import Issue, Jira
from jobs.sources.jira.fields import Field, FieldReader, field_text, field_time, find_fields
from jobs.sources.jira.history import Status, StatusLog
from jobs.sources.jira.search import condition_of, search
from jobs.sources.table import Unreadable, report_unreadable
from jobs.sources.tickets import UNASSIGNED, OwnDue, StatusChange, Ticket, Wanted

_ASSIGNEE, _STATUS, _PRIORITY = (Field(name, name) for name in ("assignee", "status", "priority"))
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DOUBLE_CLICK = timedelta(minutes=1)


def read_tickets(jira: Jira, job: OverdueJob, wanted: Wanted, report: RunReport) -> list[Ticket]:
    """Every ticket that is wanted. One whose category or due value is unreadable has a `problem`.

    Raises Failure if the read is incomplete, and SettingsError for a field that Jira lacks.
    """
    where = f"jobs.{job.name}"
    parser = _TicketParser(jira, job, wanted, report)
    results = search(
        jira,
        f"{where}.{'past' if wanted.resolved else 'jql'}",
        condition_of(wanted.search, wanted.since, wanted.resolved),
        parser.field_ids(),
        parser.parse,
        report,
        changelog=wanted.history and not jira.is_cloud,  # Cloud would cut it short
    )
    tickets = [each for each in results if isinstance(each, Ticket)]
    report_unreadable(where, [each for each in results if isinstance(each, str)], tickets, report)
    report.counts.update(KEYLESS for _ in parser.keyless)
    parser.reader.warn_of_unreadable(where, report)
    for field in parser.reader.never_seen(parser.named) if tickets else ():
        problem = f'{where}: no ticket has a field "{field.name}". Look for it with `duebell check`'
        if field in parser.category and not (job.default or wanted.due):
            raise Failure(problem)
        report.warn(problem)
    return wanted.of(tickets)


def field_ids(
    jira: Jira, job: OverdueJob, names: tuple[str, ...], *, verify: bool = False
) -> list[str]:
    """The ids of fields that are given by id or by name. Raises SettingsError."""
    return [each.id for each in find_fields(jira, f"jobs.{job.name}.fields", names, verify=verify)]


class _TicketParser:
    def __init__(self, jira: Jira, job: OverdueJob, wanted: Wanted, report: RunReport) -> None:
        def find(setting: str, *names: str | None, verify: bool = False) -> list[Field]:
            given = list(filter(None, names))
            return find_fields(jira, f"jobs.{job.name}{setting}", given, verify=verify)

        self.reader = FieldReader()
        self.keyless: set[str] = set()  # by id, since a search may parse an issue twice
        self.category = find(".fields", *job.fields.category)
        self._store = find(".fields", job.fields.store)
        self._due = find(".due", wanted.due, verify=True)
        self._details = find("", *wanted.details)
        self.named = [*self.category, *self._store, *self._due, *self._details]
        self._ranks = _priority_ranks(jira, report) if wanted.priority_order else {}
        self._jira, self._wanted, self._report = jira, wanted, report

    def field_ids(self) -> list[str]:
        ids = ["summary", *(field.id for field in (_ASSIGNEE, _STATUS, _PRIORITY, *self.named))]
        if self._wanted.resolved:
            ids.append("resolutiondate")
        if self._wanted.history and self._jira.is_cloud:
            ids.append(jira_history.CATEGORY_CHANGED)
        return ids

    def parse(self, issue: Issue) -> Ticket | str:
        """The ticket, or why there is none."""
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
        fields, key = issue["fields"], issue["key"].strip()
        category, problem = self._text(issue, *self.category)
        due = None
        for field in self._due:
            due, due_problem = self.reader.read(issue, field, partial(_own_due, field))
            problem = "" if due else due_problem or problem  # a due value needs no category
        priority = self._text(issue, _PRIORITY)[0]
        assignee, assignee_problem = self.reader.read(issue, _ASSIGNEE, jira_fields.person)
        return Ticket(
            key=key,
            summary=as_text(fields.get("summary")),
            created_at=as_time(fields["created"], UTC),
            assignee=assignee or UNASSIGNED,
            is_assignee_known=not assignee_problem,
            status=self._text(issue, _STATUS)[0],
            category=category,
            store=self._text(issue, *self._store)[0],
            url=jira_fields.link(self._jira, key),
            id=as_text(issue.get("id")),
            priority=priority,
            priority_rank=self._ranks.get(priority),
            details={field.name: self._text(issue, field)[0] for field in self._details},
            due=due,
            resolved_at=field_time(fields["resolutiondate"]) if self._wanted.resolved else None,
            problem=problem,
            status_log=jira_history.status_log(issue),
        )

    def _text(self, issue: Issue, *fields: Field) -> tuple[str, str]:
        """The fields' joined text and no problem, or no text and the first problem."""
        values = [self.reader.read(issue, field, field_text) for field in fields]
        problem = next((problem for _, problem in values if problem), "")
        return "" if problem else " / ".join(text for text, _ in values if text), problem


def _priority_ranks(jira: Jira, report: RunReport) -> dict[str, int]:
    try:
        return {as_text(each.get("name")): rank for rank, each in enumerate(jira.every("priority"))}
    except Failure as error:  # a list in another order is better than none
        report.warn(f"Tickets are not sorted by priority, whose order cannot be read: {error}")
        return {}


def _own_due(field: Field, value: object) -> OwnDue | None:
    if isinstance(value, dict):
        jira_fields.refuse_error(value)
        if field.is_sla or jira_fields.has_cycles(value):
            return _sla(value)
    if not isinstance(value, str):
        raise Unreadable("holds no date, time or SLA")
    if not (text := value.strip()):
        return None
    if _DATE.fullmatch(text):
        field_time(f"{text}T00:00Z")  # refuses a day or a year that cannot be meant
        return OwnDue(day=date.fromisoformat(text))
    if text.isdecimal():
        raise Unreadable("holds no date, time or SLA")
    return OwnDue(at=field_time(text))


def _sla(sla: dict[str, Any]) -> OwnDue | None:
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
    return OwnDue(
        at=at,
        paused=paused,
        completed=completed,
        breached=bool(cycle["breached"]),
        goal=goal,
        elapsed=elapsed,
        remaining=remaining,
        is_sla=True,
    )


def status_names(jira: Jira) -> set[str]:
    """Today's name of every status that the token's owner can see."""
    return {as_text(each.get("name")) for each in jira.every("status")}


def read_histories(
    jira: Jira, tickets: Iterable[Ticket], report: RunReport
) -> dict[str, list[StatusChange]]:
    """Each ticket's history by its key, ending in the status that the ticket was read with.

    A ticket whose history is cut short, missing or unreadable is absent, and a warning names it.
    """
    by_id = {ticket.id: ticket for ticket in tickets}
    if not by_id:
        return {}
    logs = {id: each.status_log or StatusLog(Status("", each.status)) for id, each in by_id.items()}
    names = {as_text(each["id"]): as_text(each.get("name")) for each in jira.every("status")}
    names |= {log.present.id: log.present.name for log in logs.values() if log.present.id}
    histories: dict[str, list[StatusChange]] = {}

    def keep_the_whole_ones(logs: Iterable[tuple[str, StatusLog]]) -> list[str]:
        for id, log in logs:
            if id in by_id and (history := _history(by_id[id], log, names)):
                histories[by_id[id].key] = history
        return [id for id, ticket in by_id.items() if ticket.key not in histories]

    doubtful = keep_the_whole_ones(jira_history.complete(jira, logs))
    if left_out := keep_the_whole_ones(jira_history.read_again(jira, doubtful)):
        report.warn(
            f"{jira.where}: Jira gives no whole status history for "
            f"{counted(len(left_out), 'ticket')} ({some_of((by_id[id].key for id in left_out), 5)})"
            ", so the time paused is unknown. Look for a gap under History in Jira"
        )
    return histories


def _history(ticket: Ticket, log: StatusLog, names: dict[str, str]) -> list[StatusChange]:
    """Empty unless the moves form one unbroken path to the present status."""

    def name(status: Status) -> str:
        return names.get(status.id) or status.name  # one that was deleted has only its old name

    def same(one: Status, other: Status) -> bool:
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
