"""[jobs.NAME]"""

from datetime import timedelta
from typing import Annotated, Literal, Self

from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator, Field, PlainValidator, PrivateAttr, model_validator

from jobs import schedule
from jobs.secrets import protect
from jobs.settings.calendar import CalendarSettings, Hours, parse_hours
from jobs.settings.fields import (
    Channel,
    Duration,
    Encoding,
    LocalPath,
    OneOrMore,
    PositiveDuration,
    Section,
    Text,
    UserId,
    WebAddress,
    matching,
    or_off,
    positive_duration,
)
from jobs.times import parse_period
from jobs.values import fold_all

MOST_LEAD_DAYS = 2500

Schedule = Annotated[str, AfterValidator(schedule.validated)]
JobName = Annotated[str, matching(r"\w[\w.-]{0,59}", "use up to 60 letters, digits, _ and -")]


class JobSettings(Section):
    channel: Channel
    source: str
    calendar: CalendarSettings | None = None
    # Whoever knows this address can silence the alarm, so it is kept like a secret.
    heartbeat_url: Annotated[WebAddress, AfterValidator(protect)] | None = None
    fixed_id: JobName | None = Field(None, alias="id")
    former_channels: tuple[Channel, ...] = ()
    _name: str = PrivateAttr("")

    def set_name(self, name: str) -> None:
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    @property
    def id(self) -> str:
        """What the state and the markers know the job by."""
        return self.fixed_id or self._name


class CaseEscalation(Section):
    after: PositiveDuration
    to: UserId


class CasesJob(JobSettings):
    kind: Literal["cases"]
    schedule: Schedule = schedule.HOURLY
    query: Text
    lookback: PositiveDuration = timedelta(hours=12)
    max_lookback: PositiveDuration = timedelta(days=7)
    ignore_replies_within: Duration = timedelta(minutes=5)
    thread_above: int = Field(25, ge=0)
    team: Text | None = None
    queue: OneOrMore = ("COMMERCIAL_SUPPORT",)
    case_url: Annotated[WebAddress, matching(r".*\{case\}.*", "must hold {case}")] | None = None
    inbound: OneOrMore = ("Email - Inbound",)
    outbound: OneOrMore = ("Email - Outbound",)
    open_status: OneOrMore = ("Open",)
    pending_status: OneOrMore = ("Pending Customer Reply",)
    working_hours: Annotated[Hours, PlainValidator(parse_hours)] | None = None
    escalate: CaseEscalation | None = None

    @model_validator(mode="after")
    def _gives_each_word_one_meaning(self) -> Self:
        for one, other in (("inbound", "outbound"), ("open_status", "pending_status")):
            if both := fold_all(getattr(self, one)) & fold_all(getattr(self, other)):
                raise ValueError(f'"{min(both)}" is in both {one} and {other}. Keep it in one')
        return self

    @model_validator(mode="after")
    def _fits_in_max_lookback(self) -> Self:
        if self.lookback > self.max_lookback:
            raise ValueError("lookback is longer than max_lookback. Raise max_lookback")
        if self.escalate and self.escalate.after >= self.max_lookback:
            raise ValueError("escalate.after must be shorter than max_lookback")
        return self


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


class JiraFields(Section):
    category: OneOrMore = ("priority",)
    store: Text | None = None


class TicketEscalation(Section):
    days_late: int = Field(ge=0)
    to: UserId


class OverdueJob(JobSettings):
    kind: Literal["overdue"]
    schedule: Schedule = "0 10 * * *"
    jql: Text | None = None
    query: Text | None = None
    created_within: Annotated[relativedelta, PlainValidator(parse_period)] | None = None
    fields: JiraFields = JiraFields()
    sla: TableSettings | None = None
    stores: TableSettings | None = None
    default_lead_days: int | None = Field(None, ge=0, le=MOST_LEAD_DAYS)
    layout: Literal["per_assignee", "single_thread"] = "per_assignee"
    refresh: Annotated[timedelta | None, or_off(positive_duration)] = timedelta(hours=1)
    escalate: TicketEscalation | None = None

    @model_validator(mode="after")
    def _has_lead_days(self) -> Self:
        if self.sla is None and self.default_lead_days is None:
            raise ValueError("set sla or default_lead_days, or no ticket can ever be overdue")
        return self


Job = CasesJob | OverdueJob
