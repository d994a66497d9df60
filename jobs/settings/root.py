"""The whole settings file, and the rules that span its sections."""

from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import Field, model_validator

from jobs.calendar.days import Calendar
from jobs.calendar.settings import RESERVED_NAMES, CalendarSettings, NamedCalendar
from jobs.kinds.cases.settings import CasesJob
from jobs.kinds.conditions import ConditionsJob
from jobs.kinds.deadlines.settings import DeadlinesJob
from jobs.kinds.events import EventsJob
from jobs.kinds.job import Job, JobName, Surroundings
from jobs.kinds.overdue.settings import OverdueJob
from jobs.people.rotas import Rota
from jobs.runtime.errors import SettingsError
from jobs.runtime.fields import MEMBER_OR_GROUP, Duration, Encoding, LocalPath, Section, Zone
from jobs.runtime.values import fold
from jobs.runtime.wording import did_you_mean
from jobs.settings.service import FailureEmail, Monitoring, SlackSettings
from jobs.sources.file.settings import FileSource
from jobs.sources.jira.settings import JiraSource
from jobs.sources.sql.settings import SqlSource

Kind = TypeVar("Kind", bound=Job)
AnyJob = CasesJob | EventsJob | ConditionsJob | DeadlinesJob | OverdueJob
AnySource = SqlSource | JiraSource | FileSource
BY_KIND = Field(discriminator="kind")


class Settings(Section):
    timezone: Zone
    """The zone of schedules, business days and dates, such as `"Asia/Seoul"`."""
    state: LocalPath = Field(Path("duebell.db"), validate_default=True)
    """The SQLite file that holds the state, which must be on a local disk."""
    people: LocalPath | None = None
    """The people file, which a cases job needs."""
    encoding: Encoding = "utf-8"
    """The encoding of the people, SLA and store files, such as `"cp1252"`."""
    retention: Duration = timedelta(days=90)
    """How long verdicts, messages and runs are kept, and at least two days over any lookback."""
    retry_wait: Duration = timedelta(seconds=0.5)
    """The wait before a failed read is tried again, which doubles with each of four attempts."""
    slack: SlackSettings = SlackSettings()
    """How Duebell talks to Slack."""
    failure_email: FailureEmail | None = None
    """The email that is sent when a run fails."""
    monitoring: Monitoring | None = None
    """Where `serve` offers /healthz and /metrics."""
    calendar: CalendarSettings = CalendarSettings()
    """The days and hours that the team works."""
    calendars: dict[JobName, NamedCalendar] = Field(default_factory=dict)
    """Further calendars by name, each with a zone of its own."""
    rotas: dict[JobName, Rota] = Field(default_factory=dict)
    """The rotas that say who is on duty, by name."""
    sources: dict[str, Annotated[AnySource, BY_KIND]] = Field(default_factory=dict)
    """Where rows and tickets come from, by name."""
    jobs: dict[JobName, Annotated[AnyJob, BY_KIND]] = Field(default_factory=dict)
    """The jobs, by name."""

    @model_validator(mode="after")
    def _calendars_and_rotas_are_sound(self) -> Self:
        self.calendar.fit("calendar")
        names = list(map(fold, self.calendars))
        for name, calendar in self.calendars.items():
            calendar.fit(where := f"calendars.{name}")
            if fold(name) in RESERVED_NAMES:
                raise ValueError(f"{where}: that is the name of a built-in clock. Choose another")
            if names.count(fold(name)) > 1:
                raise ValueError(f"{where}: another calendar's name differs only in spelling")
        for name in filter(MEMBER_OR_GROUP.fullmatch, self.rotas):
            raise ValueError(f"rotas.{name}: that reads as an ID in Slack. Write it in lower case")
        return self

    @model_validator(mode="after")
    def _jobs_fit_their_sources(self) -> Self:
        for name, source in self.sources.items():
            source.fit(name, self.retry_wait, self.timezone, self.encoding)
        around = Surroundings(
            Calendar(self.calendar, self.timezone),
            self.encoding,
            bool(self.people),
            self.sources,
            self.jobs,
            self.calendars,
        )
        for name, job in self.jobs.items():
            job.place(name, around)
        for job in self.jobs.values():
            job.work_calendar.settings.fit(f"{job.where}.calendar")
            job.fit()
        ids = [job.id.lower() for job in self.jobs.values()]
        if twice := [each for each in ids if ids.count(each) > 1]:
            raise ValueError(f'jobs: two have the name or id "{twice[0]}". Each needs its own')
        return self

    def job(self, name: str) -> Job:
        if name not in self.jobs:
            hint = did_you_mean(name, self.jobs) or f" The jobs are: {', '.join(self.jobs)}"
            raise SettingsError(f'there is no job "{name}".{hint}')
        return self.jobs[name]

    def jobs_of(self, kind: type[Kind]) -> list[Kind]:
        return [job for job in self.jobs.values() if isinstance(job, kind)]

    def rotas_of(self, job: Job) -> list[str]:
        """The names of the rotas that the job pings."""
        named = {each for _, each in job.members_named()}
        return [name for name in self.rotas if name in named]

    def retention_of(self, job: Job) -> timedelta:
        """How long the job's records are kept, which is longer than a run can look back."""
        return max(self.retention, job.reach + timedelta(days=2))

    def local_date(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()
