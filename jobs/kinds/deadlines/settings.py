"""The settings of a deadlines job."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, PlainValidator, PrivateAttr

from jobs.calendar.days import Calendar
from jobs.kinds.job import JobWithMaxAlerts, Route, Schedule
from jobs.kinds.overdue.settings import BacklogJob, OverdueJob
from jobs.runtime.fields import ONE_OR_A_LIST, PositiveDuration
from jobs.runtime.times import duration_parts, parse_duration
from jobs.runtime.values import fold
from jobs.runtime.wording import did_you_mean
from jobs.sources.source import Source
from storage.tickets import Ticket

MOST_WARNINGS = 10
_PERCENTAGE = re.compile(r"(-?\d+(?:\.\d+)?) ?%")


@dataclass(frozen=True, slots=True)
class Threshold:
    """When a warning is due: at a share of the target used, or with so much working time left."""

    text: str  # as the settings have it
    share: float | None = None
    left: timedelta = timedelta()

    @property
    def value(self) -> str:
        """The same for every spelling of it, which is what an alert remembers."""
        return (
            f"{self.left.total_seconds():.0f}s" if self.share is None else f"{100 * self.share:g}%"
        )

    def notice(self, target: timedelta) -> timedelta:
        """Returns how much working time it leaves before the end of such a target."""
        return min(self.left, target) if self.share is None else target * (1 - self.share)


def parse_threshold(value: object) -> Threshold:
    """Reads such as "75%" and "30m". Raises a ValueError that says what to write."""
    text = " ".join(str(value).split())
    if percentage := _PERCENTAGE.fullmatch(text):
        if not 0 < (share := float(percentage[1]) / 100) < 1:
            raise ValueError("a share must be above 0% and below 100%. The breach always alerts")
        return Threshold(text, share)
    if not (parts := duration_parts(text)):
        raise ValueError(
            'write a share of the target, such as "75%", or the time left, such as "30m"'
        )
    if parts.keys() & {"d", "mo"}:
        raise ValueError('business days have no fixed length. Write working hours, such as "8h"')
    if not (left := parse_duration(text)):
        raise ValueError("the time left must be longer than 0m. The breach always alerts")
    return Threshold(text, left=left)


def _each_once(thresholds: tuple[Threshold, ...]) -> tuple[Threshold, ...]:
    if len({(each.share, each.left) for each in thresholds}) < len(thresholds):
        raise ValueError("two warnings are the same. Keep one")
    if len(thresholds) > MOST_WARNINGS:
        raise ValueError(f"there may be {MOST_WARNINGS} warnings at most")
    return thresholds


Thresholds = Annotated[
    tuple[Annotated[Threshold, PlainValidator(parse_threshold, json_schema_input_type=str)], ...],
    AfterValidator(_each_once),
    ONE_OR_A_LIST,
]


class DeadlinesJob(BacklogJob, JobWithMaxAlerts):
    has_due_times: ClassVar[bool] = True

    kind: Literal["deadlines"]
    schedule: Schedule = "*/5 * * * *"
    warn: Thresholds = Field(default_factory=lambda: (parse_threshold("75%"),))
    """Up to ten warnings, each a share of the target used or the working time left, such as
    `"30m"`. With `[]`, only the breach alerts.
    """
    lookback: PositiveDuration = timedelta(hours=12)
    """A stage that passed longer than this before the job's first run is left to the digest."""
    _borrowed: Route | None = PrivateAttr(None)

    @property
    def reach(self) -> timedelta:
        return self.lookback

    def route_of(self, ticket: Ticket) -> str:
        """Returns the ticket's value in what this job routes by."""
        return ticket.details.get(self.route.by, "") if self.route else ""

    @property
    def tickets_job(self) -> OverdueJob:
        return self.overdue_job()

    @property
    def assigning_source(self) -> Source | None:
        source = self.overdue_job().tickets_source
        return source if source.can_assign else None

    @property
    def borrowed(self) -> Route | None:
        """Its overdue job's routes that it does not set itself. It follows the private ones."""
        return self._borrowed

    def borrowed_route_of(self, ticket: Ticket) -> str:
        """Returns the value under which `route` lists the ticket's borrowed route, if any."""
        route = self._borrowed
        value = ticket.details.get(route.by, "") if route else ""
        return self._mark(route) + value if route and route.channel_for(value) else ""

    def origin_of(self, value: str) -> tuple[str, str]:
        route = self._borrowed
        if route and (mark := self._mark(route)) and value.startswith(mark):
            return route.by, value.removeprefix(mark)
        return super().origin_of(value)

    def fit(self) -> None:
        overdue = self.overdue_job()
        if (route := overdue.route) is None:
            return
        own, mark = self.route, self._mark(route)
        to = {
            value: channel
            for value, channel in route.to.items()
            if channel != overdue.channel and not (own and own.channel_for(mark + value))
        }
        if to:
            self._borrowed = Route(by=route.by, to=to)
            both = (own.to if own else {}) | {mark + value: each for value, each in to.items()}
            self.__dict__["route"] = Route.model_construct(by=(own or route).by, to=both)

    def _mark(self, other: Route) -> str:
        """Returns the prefix that keeps the values of a route by another field apart."""
        return f"{other.by} = " if self.route and fold(self.route.by) != fold(other.by) else ""

    def usual_calendar(self) -> Calendar:
        return self.overdue_job().work_calendar

    def overdue_job(self) -> OverdueJob:
        """Returns the job that `backlog` names. Raises a ValueError if it is no overdue job."""
        named = self.around.jobs.get(self.backlog)
        if isinstance(named, OverdueJob):
            return named
        names = [job.name for job in self.around.jobs.values() if isinstance(job, OverdueJob)]
        fault = f'there is no job "{self.backlog}"'
        if named:
            fault = f'"{self.backlog}" is a job of kind "{named.kind}"'
        advice = 'Add a job of kind "overdue", with schedule = "off" if you want no digest'
        if names:
            advice = f"Name an overdue job: {', '.join(names)}"
        hint = did_you_mean(self.backlog, names) or f" {advice}"
        raise ValueError(f"jobs.{self.name}.backlog: {fault}.{hint}")
