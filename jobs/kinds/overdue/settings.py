"""The settings of an overdue job."""

from datetime import timedelta
from typing import Annotated, ClassVar, Literal, Self

from dateutil.relativedelta import relativedelta
from pydantic import Field, PlainValidator, model_validator

from jobs.kinds.job import Job, Schedule
from jobs.runtime.fields import (
    ONE_OR_A_LIST,
    Encoding,
    LocalPath,
    OneOrMore,
    Pinged,
    Section,
    Text,
    or_off,
    positive_duration,
)
from jobs.runtime.times import parse_period
from jobs.sla.targets import MOST_LEAD_DAYS, Target, parse_target
from jobs.sources.jira.settings import JiraSource


class TableSettings(Section):
    source: str | None = None
    query: Text | None = None
    file: LocalPath | None = None
    encoding: Encoding | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        is_file = self.file and not (self.source or self.query)
        is_query = self.source and self.query and not self.file
        if not (is_file or is_query):
            raise ValueError('write { file = "..." } or { source = "...", query = "..." }')
        return self


class History(Section):
    source: str
    query: Text


class JiraFields(Section):
    category: OneOrMore = ("priority",)
    store: Text | None = None


class TicketEscalation(Section):
    days_late: int = Field(ge=0)
    to: Pinged


Names = Annotated[tuple[Text, ...], ONE_OR_A_LIST]


class OverdueJob(Job):
    kind: Literal["overdue"]
    only_on_business_days: ClassVar[bool] = True
    schedule: Schedule = "0 10 * * *"
    source: str
    jql: Text | None = None
    query: Text | None = None
    created_within: Annotated[relativedelta, PlainValidator(parse_period)] | None = None
    fields: JiraFields = JiraFields()
    sla: TableSettings | None = None
    stores: TableSettings | None = None
    default_lead_days: int | None = Field(None, ge=0, le=MOST_LEAD_DAYS)
    default_target: Annotated[Target, PlainValidator(parse_target)] | None = None
    pause_on: Names = ()
    history: History | None = None
    due: Text | None = None
    past: Text | None = None
    title: Text | None = None
    show: Names = ()
    sort: Literal["late", "priority"] = "late"
    layout: Literal["per_assignee", "single_thread"] = "per_assignee"
    refresh: Annotated[timedelta | None, or_off(positive_duration)] = timedelta(hours=1)
    escalate: TicketEscalation | None = None

    @model_validator(mode="after")
    def _has_targets(self) -> Self:
        if self.default_target and self.default_lead_days is not None:
            raise ValueError("default_target and default_lead_days are both set. Keep one")
        if not (self.sla or self.default or self.due):
            raise ValueError(
                "set sla or default_lead_days, or default_target or due, or no ticket can ever be "
                "overdue"
            )
        return self

    @property
    def default(self) -> Target | None:
        """The target of a category that has no SLA row."""
        if self.default_lead_days is None:
            return self.default_target
        return Target(lead_days=self.default_lead_days)

    def fit(self) -> None:
        self.fit_search(self.source, jql=self.jql, query=self.query)
        for name, table in (("sla", self.sla), ("stores", self.stores), ("history", self.history)):
            if table and table.source:
                self.warehouse_named(table.source, f"{name}.source")
        has_changelog = isinstance(self.source_named(self.source), JiraSource)
        if self.pause_on and not (self.history or has_changelog):
            raise ValueError(
                f"jobs.{self.name}.pause_on: a SQL source needs a history of statuses. Add history "
                f'= {{ source = "{self.source}", query = "SELECT key, status, changed_at FROM …" }}'
            )
