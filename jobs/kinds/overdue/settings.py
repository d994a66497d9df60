"""The settings of an overdue job."""

from datetime import timedelta
from typing import Annotated, ClassVar, Literal, Self

from dateutil.relativedelta import relativedelta
from pydantic import Field, PlainValidator, model_validator

from jobs.kinds.job import CLOSED_STATUSES, AlertJob, Schedule, SearchJob
from jobs.runtime.errors import SettingsError
from jobs.runtime.fields import (
    Duration,
    Encoding,
    LocalPath,
    Names,
    OneOrMore,
    Pinged,
    Section,
    Text,
    matching,
    positive_duration,
)
from jobs.runtime.times import parse_period
from jobs.runtime.values import fold, fold_all
from jobs.runtime.waiting import computed_once
from jobs.sla.table import TABLE_COLUMNS
from jobs.sla.targets import MOST_LEAD_DAYS, Target, Timer, parse_target
from jobs.sources.table import column_name
from jobs.tickets.reading import Closing
from jobs.tickets.trust import RESOLVE_AFTER
from storage.tickets import RESOLUTION

MOST_TIMERS = 10

_DURATION_OR_OFF = PlainValidator(
    lambda text: None if text == "off" else positive_duration(text),
    json_schema_input_type=Duration | Literal["off"],
)


class TableSettings(Section):
    source: str | None = None
    """The SQL source that holds the table."""
    query: Text | None = None
    """The SQL that returns it."""
    file: LocalPath | None = None
    """A CSV file, in place of `source` and `query`."""
    encoding: Encoding | None = None
    """That file's encoding, by default the top-level one."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        is_file = self.file and not (self.source or self.query)
        is_query = self.source and self.query and not self.file
        if not (is_file or is_query):
            raise ValueError('write { file = "..." } or { source = "...", query = "..." }')
        return self


class SlaSettings(TableSettings):
    match: Names = ()
    """Further columns or Jira fields by which the table goes."""


class HistorySettings(Section):
    source: str
    """The SQL source that holds each ticket's past statuses."""
    query: Text
    """The SQL that returns them."""


class JiraFields(Section):
    category: OneOrMore = ("priority",)
    """The Jira field, or list of fields, that gives a ticket's category."""
    store: Text | None = None
    """The Jira field that gives a ticket's store."""


class TicketEscalation(Section):
    days_late: int = Field(ge=0)
    """Tickets that are more days late than this are counted in the summary's thread."""
    to: Pinged
    """The members, user groups or rotas that are pinged with that count."""


TimerName = Annotated[
    str, matching(r"[a-z][a-z0-9_]{0,29}", "use up to 30 small letters, digits and _")
]


class BacklogJob(AlertJob):
    """A job that alerts on the tickets of an overdue job, and shares its memory of them."""

    backlog: Text
    """The name of the overdue job whose tickets, calendar and targets it uses."""
    resolve_after: Duration = RESOLVE_AFTER
    """How long a ticket, or a value of one, must be missing before that is believed."""


class OverdueJob(SearchJob):
    kind: Literal["overdue"]
    only_on_business_days: ClassVar[bool] = True
    schedule: Schedule = "0 10 * * *"
    created_within: Annotated[relativedelta, PlainValidator(parse_period)] | None = None
    """How far back the backlog goes, in whole days from local midnight."""
    fields: JiraFields = JiraFields()
    """Which Jira fields hold what."""
    sla: SlaSettings | None = None
    """The table of targets."""
    stores: TableSettings | None = None
    """The table of store names and regions, which is given like `sla`."""
    default_lead_days: int | None = Field(None, ge=0, le=MOST_LEAD_DAYS)
    """A `default_target` as a number of business days. Set only one of the two."""
    default_target: Annotated[Target, PlainValidator(parse_target)] | None = None
    """The target of a ticket that no SLA row fits, such as `"8h"` or `"3d"`."""
    pause_on: Names = ()
    """The statuses in which the clock stops."""
    history: HistorySettings | None = None
    """Where past statuses come from, by default a Jira source's changelog."""
    due: Text | None = None
    """The Jira field or the column that holds a ticket's own due value."""
    timers: dict[TimerName, Timer] = Field(default_factory=dict, max_length=MOST_TIMERS)
    """Further SLAs of each ticket, by name."""
    closed_status: Names | None = None
    """The statuses of a closed ticket, by default as for cases. With `[]`, none is closed."""
    past: Text | None = None
    """The JQL or SQL that finds resolved tickets, for reports."""
    report: Literal["weekly", "monthly"] | None = None
    """`"weekly"` or `"monthly"` posts an SLA report with that period's first digest. It needs
    `past`.
    """
    title: Text | None = None
    """The heading of the digest's summary, by default the job's name."""
    show: Names = ()
    """The columns or Jira fields on each ticket's line, whose names `/overdue by` takes."""
    sort: Literal["late", "priority"] = "late"
    """`"late"` lists the most overdue first, and `"priority"` by priority and then by lateness."""
    layout: Literal["per_assignee", "single_thread"] = "per_assignee"
    """`"per_assignee"` posts each person's list in the channel, and `"single_thread"` in the
    summary's thread.
    """
    listed: Literal["all", "new"] = Field("all", alias="list")
    """`"new"` lists only what is newly overdue or back from a snooze, and counts the rest."""
    refresh: Annotated[timedelta | None, _DURATION_OR_OFF] = timedelta(hours=1)
    """How often `serve` reads the backlog again on business days, or `"off"`."""
    escalate: TicketEscalation | None = None
    """Pings someone with a count of the tickets that are long overdue."""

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

    @computed_once
    def all_timers(self) -> dict[str, Timer]:
        """Its own SLA, and then the further timers."""
        own = Timer.model_construct(
            default_target=self.default, due=self.due, pause_on=self.pause_on
        )
        return {RESOLUTION: own, **self.timers}

    def timer_title(self, name: str) -> str:
        """What messages call the timer. A job with only its own SLA has no need to name it."""
        timer = self.timers.get(name)
        title = (timer and timer.title) or name.replace("_", " ").capitalize()
        return title if self.timers else ""

    @property
    def pausing(self) -> frozenset[str]:
        """The statuses that pause any timer, folded."""
        return frozenset().union(*(timer.pausing for timer in self.all_timers.values()))

    @property
    def closing(self) -> Closing:
        if self.closed_status is None:
            return Closing(fold_all(CLOSED_STATUSES) - self.pausing)
        return Closing(fold_all(self.closed_status) or None)

    @property
    def match(self) -> tuple[str, ...]:
        """The columns or fields, beside the category, by which the SLA table goes."""
        return tuple(e for e in (self.sla.match if self.sla else ()) if fold(e) != "category")

    @property
    def followers(self) -> list[BacklogJob]:
        """The jobs that share its tickets."""
        jobs = self.around.jobs.values()
        return [job for job in jobs if isinstance(job, BacklogJob) and job.backlog == self.name]

    @property
    def routed_by(self) -> str:
        return self.route.by if self.route else ""

    @property
    def routes(self) -> list[str]:
        """The columns or fields by which it and its followers route."""
        return [job.route.by for job in (self, *self.followers) if job.route]

    @property
    def resolve_after(self) -> timedelta:
        """For how long a lost value is remembered: as long as any of the jobs needs it."""
        waits = [job.resolve_after for job in self.followers]
        if self.route:  # its digest waits for a private route's value, whatever they do
            waits.append(RESOLVE_AFTER)
        return max(waits, default=RESOLVE_AFTER)

    @property
    def has_past(self) -> bool:
        """Whether it can read resolved tickets."""
        return self.past is not None or self.tickets_source.search_setting is None

    def search_for_past(self) -> str:
        """The search for resolved tickets. Raises a SettingsError where the job has none."""
        if not self.has_past:
            raise SettingsError(
                f"{self.where}: a report needs the search for resolved tickets. Add past = "
                f'"{self.tickets_source.search_for_past}"'
            )
        return self.past or ""

    def fit(self) -> None:
        super().fit()
        if self.past and self.tickets_source.search_setting is None:
            raise ValueError(f"{self.where}.past: its source gives closed tickets too. Remove it")
        if self.report:
            self.search_for_past()
        for name, table in (("sla", self.sla), ("stores", self.stores), ("history", self.history)):
            if table and table.source:
                self.warehouse_named(table.source, f"{name}.source")
        for name, timer in self.timers.items():
            where = f"{self.where}.timers.{name}"
            if name in (RESOLUTION, *TABLE_COLUMNS, *map(column_name, self.match)):
                raise ValueError(f"{where}: the SLA table has another use for that name. Rename it")
            if not (self.sla or timer.default_target or timer.due):
                raise ValueError(f"{where}: it has no target. Set default_target or due in it")
        for name, timer in self.all_timers.items():
            if timer.pause_on and not (self.history or self.tickets_source.has_changelog):
                kind, source = ("SQL", self.source) if self.query else ("file", "A_SQL_SOURCE")
                raise ValueError(
                    f"{self.where}.{setting_of(name, 'pause_on')}: a {kind} source needs a history "
                    f'of statuses. Add history = {{ source = "{source}", query = "SELECT key, '
                    'status, changed_at FROM …" }'
                )


def setting_of(timer: str, setting: str) -> str:
    """Where in an overdue job a timer has that setting."""
    return setting if timer == RESOLUTION else f"timers.{timer}.{setting}"
