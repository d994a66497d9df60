"""[jobs.NAME]: the settings that kinds share. Each kind adds its own in its folder."""

from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, PlainValidator, PrivateAttr, model_validator

from jobs.calendar import schedule
from jobs.runtime.errors import protect
from jobs.settings.calendar import CalendarSettings, Hours, parse_hours
from jobs.settings.fields import (
    Channel,
    Pinged,
    PositiveDuration,
    Section,
    Text,
    UserId,
    WebAddress,
    matching,
)
from jobs.sources.values import as_code

if TYPE_CHECKING:
    from jobs.settings.root import Settings


Schedule = Annotated[str, AfterValidator(schedule.validated)]
JobName = Annotated[str, matching(r"\w[\w.-]{0,59}", "use up to 60 letters, digits, _ and -")]


class Route(Section):
    by: Text
    to: dict[Text, Channel] = Field(min_length=1)

    @model_validator(mode="after")
    def _lists_each_value_once(self) -> Self:
        if len(self._by_code) < len(self.to):
            raise ValueError("two values in `to` differ only in spelling. Keep one")
        return self

    @cached_property
    def _by_code(self) -> dict[str, str]:
        return {as_code(value): channel for value, channel in self.to.items()}

    def channel_for(self, value: str) -> str | None:
        return self._by_code.get(as_code(value))


class Job(Section):
    """What every kind of job has."""

    only_on_business_days: ClassVar[bool] = False
    id_column: ClassVar[str] = "key"  # what names a row, in a file for `mark-sent`

    kind: str
    channel: Channel
    schedule: Schedule = schedule.HOURLY
    calendar: CalendarSettings | None = None
    # Whoever knows this address can silence the alarm, so it is kept like a secret.
    heartbeat_url: Annotated[WebAddress, AfterValidator(protect)] | None = None
    fixed_id: JobName | None = Field(None, alias="id")
    former_channels: tuple[Channel, ...] = ()
    route: Route | None = None
    direct: bool = False
    unassigned: Pinged = ()
    leads: tuple[UserId, ...] = ()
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

    @property
    def channels(self) -> list[str]:
        """Its `channel`, then each routed one."""
        return list(dict.fromkeys([self.channel, *(self.route.to.values() if self.route else ())]))

    def members_named(self) -> list[tuple[str, str]]:
        """Each member or user group that its settings name, after the name of the setting."""
        escalate = getattr(self, "escalate", None)
        named = {"leads": self.leads, "unassigned": self.unassigned}
        named |= {"escalate.to": escalate.to} if escalate else {}
        return [(setting, each) for setting, members in named.items() for each in members]

    def channel_for(self, value: str) -> str:
        """Where work goes that has this value in the column or field that `route.by` names."""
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

    def fit(self, settings: "Settings") -> None:
        """Raise a ValueError where the job does not fit the rest of the settings."""

    def fit_search(
        self, settings: "Settings", source: str, *, jql: str | None, query: str | None
    ) -> None:
        """Raise a ValueError unless the job has the one search that its source takes."""
        where = f"jobs.{self.name}"
        kind = settings.source(f"{where}.source", source, sql_only=False).kind
        given = {"jql": jql, "query": query}
        needed, other = ("jql", "query") if kind == "jira" else ("query", "jql")
        if not given[needed] or given[other]:
            raise ValueError(f"{where}: on a {kind} source it takes {needed}, not {other}")


class Escalation(Section):
    after: PositiveDuration
    to: Pinged


class AlertJob(Job):
    """A job whose messages are alerts, each with a life of its own."""

    thread_above: int = Field(25, ge=0)
    working_hours: Annotated[Hours, PlainValidator(parse_hours)] | None = None
    escalate: Escalation | None = None

    @property
    def shifts(self) -> Hours | None:
        return self.working_hours


class JobWithMaxAlerts(AlertJob):
    """A job in which one mistake in a query or a target could raise an alert for every row."""

    max_alerts: int = Field(1000, ge=1)


class WindowJob(AlertJob):
    """A job that reads a window over a log."""

    source: str
    query: Text
    lookback: PositiveDuration = timedelta(hours=12)
    max_lookback: PositiveDuration = timedelta(days=7)

    @property
    def lead_in(self) -> timedelta:
        """How much earlier than the window a run reads, for the rows that bear on its first."""
        return timedelta()

    @model_validator(mode="after")
    def _fits_in_max_lookback(self) -> Self:
        if self.lookback > self.max_lookback:
            raise ValueError("lookback is longer than max_lookback. Raise max_lookback")
        if self.escalate and self.escalate.after >= self.max_lookback:
            raise ValueError("escalate.after must be shorter than max_lookback")
        return self

    @property
    def reach(self) -> timedelta:
        return self.max_lookback

    @property
    def follows_for(self) -> timedelta:
        return self.max_lookback

    def fit(self, settings: "Settings") -> None:
        settings.source(f"jobs.{self.name}.source", self.source, sql_only=True)
