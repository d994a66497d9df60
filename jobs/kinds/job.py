"""[jobs.NAME]: the settings that kinds share. Each kind adds its own in its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Annotated, ClassVar, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from jobs.calendar import schedule
from jobs.calendar.clock import WorkingTime
from jobs.calendar.days import Calendar
from jobs.calendar.schedule import Timetable
from jobs.calendar.settings import ALL_DAY, CalendarSettings, Hours, NamedCalendar, parse_hours
from jobs.runtime.errors import protect
from jobs.runtime.fields import (
    Channel,
    Duration,
    Pinged,
    PositiveDuration,
    Section,
    Text,
    UserId,
    WebAddress,
    matching,
)
from jobs.runtime.values import as_code, fold
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import did_you_mean
from jobs.sources.source import Source
from jobs.sources.sql.settings import SqlSource

Schedule = Annotated[str, AfterValidator(schedule.validated)]
JobName = Annotated[str, matching(r"\w[\w.-]{0,59}", "use up to 60 letters, digits, _ and -")]


class Route(Section):
    by: Text
    """The column or field whose value chooses the channel."""
    to: dict[Text, Channel] = Field(min_length=1)
    """A table that gives the channel for each value."""

    @model_validator(mode="after")
    def _lists_each_value_once(self) -> Self:
        if len(self._by_code) < len(self.to):
            raise ValueError("two values in `to` differ only in spelling. Keep one")
        return self

    @computed_once
    def _by_code(self) -> dict[str, str]:
        return {as_code(value): channel for value, channel in self.to.items()}

    def channel_for(self, value: str) -> str | None:
        return self._by_code.get(as_code(value))


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What the rest of the settings give each job."""

    calendar: Calendar
    encoding: str
    has_people: bool
    sources: Mapping[str, Source]
    jobs: Mapping[str, "Job"]
    calendars: Mapping[str, NamedCalendar]  # by their names as the settings have them

    def calendar_named(self, name: str) -> Calendar:
        """Returns a named calendar. Raises a ValueError if there is none."""
        for each, calendar in self.calendars.items():
            if fold(each) == fold(name):
                return Calendar(calendar, calendar.timezone or self.calendar.zone)
        hint = did_you_mean(name, self.calendars) or f" Add [calendars.{name}]"
        raise ValueError(f'there is no calendar "{name}".{hint}')


class Job(Section):
    """What every kind of job has."""

    only_on_business_days: ClassVar[bool] = False
    id_column: ClassVar[str] = "key"  # what names a row, in a file for `mark-sent`

    kind: str
    """The kind of job."""
    channel: Channel
    """A channel's ID or its `"#name"`. The job follows a channel that is renamed."""
    schedule: Schedule = schedule.HOURLY
    """Standard cron, in which `1-5` is Monday to Friday, or `"off"` if something else runs it."""
    calendar: CalendarSettings | Text | None = None
    """A named calendar, or a table of its own. By default it has the top-level one, and a deadlines
    job has its overdue job's.
    """
    # Whoever knows this address can silence the alarm, so it is kept like a secret.
    heartbeat_url: Annotated[WebAddress, AfterValidator(protect)] | None = None
    """An address that is fetched after each run that ends `ok` or `skipped`, unless another run was
    in its way.
    """
    fixed_id: JobName | None = Field(None, alias="id")
    """What the state and Slack know the job by, by default its name. When you rename a job, set
    this to its old name.
    """
    former_channels: tuple[Channel, ...] = ()
    """The channels that the job used to post in, which a new state searches too."""
    route: Route | None = None
    """Sends work to other channels by one of its values."""
    direct: bool = False
    """Whether each owner gets their alerts or their list as a direct message."""
    unassigned: Pinged = ()
    """The members, user groups or rotas that are pinged for work with no owner to ping."""
    leads: tuple[UserId, ...] = ()
    """The IDs of the members who see the whole job, and see the team on Home."""
    _name: str = PrivateAttr("")
    _around: Surroundings = PrivateAttr()

    def place(self, name: str, around: Surroundings) -> None:
        """Take its name and its surroundings. Every job does so before any is fitted."""
        self._name, self._around = name, around

    @property
    def around(self) -> Surroundings:
        return self._around

    @property
    def where(self) -> str:
        """Its place in the settings, with which its errors and warnings begin."""
        return f"jobs.{self._name}"

    @property
    def name(self) -> str:
        return self._name

    @property
    def id(self) -> str:
        """What the state and the markers know the job by."""
        return self.fixed_id or self._name

    @property
    def channels(self) -> list[str]:
        """Its `channel`, then each routed one."""
        return list(dict.fromkeys([self.channel, *(self.route.to.values() if self.route else ())]))

    def members_named(self) -> list[tuple[str, str]]:
        """Returns each member or user group that its settings name, after the setting's name."""
        escalate = getattr(self, "escalate", None)
        named = {"leads": self.leads, "unassigned": self.unassigned}
        steps = escalate if isinstance(escalate, tuple) else filter(None, [escalate])
        named["escalate.to"] = tuple(dict.fromkeys(each for step in steps for each in step.to))
        return [(setting, each) for setting, members in named.items() for each in members]

    def origin_of(self, value: str) -> tuple[str, str]:
        """Returns the column or field that a route value is from, and the value as it is there."""
        return self.route.by if self.route else "", value

    def channel_for(self, value: str) -> str:
        """Returns the channel for work that has this value in what `route.by` names."""
        return (self.route and self.route.channel_for(value)) or self.channel

    @property
    def shifts(self) -> Hours | None:
        """The hours outside which its runs skip, if there are any."""
        return None

    @property
    def reach(self) -> timedelta:
        """How far back a run may judge. Nothing that recent may be pruned."""
        return timedelta()

    @property
    def follows_for(self) -> timedelta | None:
        """For how long an alert is followed. None for as long as it is unresolved."""
        return None

    def fit(self) -> None:
        """Raise a ValueError where the job does not fit the rest of the settings."""

    def source_named(self, name: str, setting: str = "source") -> Source:
        """Returns the source that a setting names. Raises a ValueError if there is none."""
        if name not in (sources := self._around.sources):
            hint = did_you_mean(name, sources) or f" Add [sources.{name}]"
            raise ValueError(f'{self.where}.{setting}: there is no source "{name}".{hint}')
        return sources[name]

    def warehouse_named(self, name: str, setting: str = "source") -> SqlSource:
        """Returns the SQL source that a setting names. Raises a ValueError if there is none."""
        if not isinstance(source := self.source_named(name, setting), SqlSource):
            raise ValueError(f'{self.where}.{setting}: "{name}" is not a source of kind "sql"')
        return source

    def usual_calendar(self) -> Calendar:
        """Returns the calendar that it has unless its `calendar` says otherwise."""
        return self._around.calendar

    @computed_once
    def work_calendar(self) -> Calendar:
        """The calendar that it goes by, whichever setting gives it."""
        if isinstance(self.calendar, str):
            try:
                return self._around.calendar_named(self.calendar)
            except ValueError as error:
                raise ValueError(f"{self.where}.calendar: {error}") from None
        usual = self.usual_calendar()
        if self.calendar is None:
            return usual
        return Calendar(self.calendar.completed_by(usual.settings), usual.zone)

    @property
    def zone(self) -> tzinfo:
        """The zone of its schedule, its dates and its hours."""
        return self.work_calendar.zone

    def local_date(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def working_time(self) -> WorkingTime:
        """Its `working_hours`, or real time. Like the two below, that serves one thread only."""
        return WorkingTime(self.shifts, self.work_calendar)

    def business_time(self, name: str = "") -> WorkingTime:
        """The `hours` of its calendar, or else all 24. A name is as for `calendar_named`."""
        calendar = self._around.calendar_named(name) if name else self.work_calendar
        return WorkingTime(calendar.settings.hours or ALL_DAY, calendar)

    def timetable(self) -> Timetable:
        by_day = self.only_on_business_days
        return Timetable(self.work_calendar, self.schedule, self.shifts, by_day=by_day)


class SearchJob(Job):
    """A job that reads the whole result of one search, on any kind of source."""

    source: str
    """The name of a SQL, Jira or file source."""
    query: Text | None = None
    """The SQL that returns the rows or the open tickets, on a SQL source."""
    jql: Text | None = None
    """The search that returns them, on a Jira source."""

    @property
    def search(self) -> str:
        return self.jql or self.query or ""

    @property
    def tickets_source(self) -> Source:
        return self.source_named(self.source)

    def fit(self) -> None:
        kind, needed = self.tickets_source.kind, self.tickets_source.search_setting
        given = {name for name in ("jql", "query") if getattr(self, name)}
        if given and not needed:
            raise ValueError(f"{self.where}: a {kind} source is read whole. Remove jql and query")
        if needed and given != {needed}:
            other = "query" if needed == "jql" else "jql"
            raise ValueError(f"{self.where}: on a {kind} source it takes {needed}, not {other}")


class Step(Section):
    """One step of an escalation."""

    after: PositiveDuration | None = None
    """How long an alert may go unacknowledged, which must be under any `max_lookback`."""
    late: Duration | None = None
    """In place of `after` on a deadlines job: how late the ticket may be, whoever is on it."""
    to: Pinged
    """The members, user groups or rotas that are then pinged."""

    @model_validator(mode="after")
    def _has_one_wait(self) -> Self:
        if (self.after is None) == (self.late is None):
            raise ValueError('a step takes either after or late, such as after = "30m"')
        return self


def _one_or_more_steps(
    value: object, read: ValidatorFunctionWrapHandler, info: ValidationInfo
) -> object:
    """Reads a lone step by itself, so that an error in it names no place in a list."""
    is_lone = isinstance(value, dict)
    return (Step.model_validate(value, context=info.context),) if is_lone else read(value)


Steps = Annotated[
    tuple[Step, ...],
    Field(max_length=10),
    WrapValidator(_one_or_more_steps, json_schema_input_type=Step | list[Step]),
]


class AlertJob(Job):
    """A job whose messages are alerts, each with a life of its own."""

    has_due_times: ClassVar[bool] = False
    ends_by_hand: ClassVar[bool] = False  # whether its alerts have a Done button

    thread_above: int = Field(25, ge=0)
    """When more alerts than this wait for one destination, they go into one thread."""
    working_hours: Annotated[Hours, PlainValidator(parse_hours)] | None = None
    """The hours of each business day in which the job runs, by default at all times."""
    escalate: Steps = ()
    """One step, or a list of up to ten."""
    buttons: bool | None = None
    """Whether its alerts have buttons, by default as `slack.buttons` says unless `schedule` is
    `"off"`.
    """

    @property
    def shifts(self) -> Hours | None:
        return self.working_hours

    @property
    def tickets_job(self) -> Job | None:
        """The job that keeps the tickets on which it alerts, and their snoozes."""
        return None

    @property
    def assigning_source(self) -> Source | None:
        """The source in which its alerts' tickets may be assigned, if there is one."""
        return None

    @model_validator(mode="after")
    def _has_due_times_if_late(self) -> Self:
        if not self.has_due_times and any(step.late is not None for step in self.escalate):
            raise ValueError("escalate: late needs due times, which only a deadlines job has")
        return self


class JobWithMaxAlerts(AlertJob):
    """A job in which one mistake in a query or a target could raise an alert for every row."""

    max_alerts: int = Field(1000, ge=1)
    """The most new alerts that one run may raise."""


CLOSED_STATUSES = ("Closed", "Resolved", "Solved", "Done", "Cancelled", "Canceled")
