"""What every step of a job's work is given."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Generic, TypeVar

from jobs.calendar import schedule
from jobs.kinds.job import Job
from jobs.people.directory import Directory, load_directory
from jobs.people.people_file import read_people
from jobs.people.roster import Roster
from jobs.people.rotas import pinged_at
from jobs.runtime.errors import Failure
from jobs.runtime.report import RunReport
from jobs.settings.root import Settings
from storage import absences, job_records, members, rotas
from storage.job_records import JobRecord
from storage.state import JobState, State

SomeJob = TypeVar("SomeJob", bound=Job, covariant=True)


@dataclass(frozen=True)
class JobContext(Generic[SomeJob]):
    settings: Settings
    state: JobState
    job: SomeJob
    now: datetime  # the time of every decision, which `--at` and replays set
    report: RunReport = field(default_factory=RunReport)
    started: float = field(default_factory=time.monotonic)

    @property
    def id(self) -> str:
        return self.job.id

    @property
    def where(self) -> str:
        """The job's place in the settings, with which its errors and warnings begin."""
        return self.job.where

    def clock(self) -> datetime:
        """`now`, and the time that the work has taken so far."""
        return self.now + timedelta(seconds=time.monotonic() - self.started)

    @property
    def has_buttons(self) -> bool:
        """Whether its messages have buttons by default. Only `serve` answers them."""
        return self.settings.slack.buttons and self.job.schedule != schedule.OFF

    def record(self) -> JobRecord:
        """What the job remembers, read anew at each call."""
        return job_records.get(self.state)


def load_roster(settings: Settings, state: State, now: datetime, report: RunReport) -> Roster:
    """Load who is who, and who is away. It reads no rota's feed, but only what the state keeps."""
    mode, loaded = settings.slack.mentions, time.monotonic()

    @lru_cache(maxsize=1)
    def roster_in(minute: int, _: Directory) -> Roster:
        return load_roster_without_fail(settings, state, now + timedelta(minutes=minute))

    def resolve(name: str) -> list[str]:
        if name not in settings.rotas:
            return [name]
        # Since this roster was loaded, a shift may have ended, or the member list have been read.
        passed = timedelta(seconds=time.monotonic() - loaded)
        roster = roster_in(passed // timedelta(minutes=1), load_directory(state))
        return pinged_at(now + passed, settings.rotas[name], rotas.get(state, name), roster)

    directory = load_directory(state) if mode == "directory" else Directory()
    return Roster(
        read_people(settings.people, settings.encoding, report),
        directory,
        absences.current(state, now),
        mode,
        members.ids_by_username(state) if mode == "username" else None,
        resolve,
    )


def load_roster_without_fail(settings: Settings, state: State, now: datetime) -> Roster:
    """Load the roster, without the people file if that is broken, so that no message waits."""
    try:
        return load_roster(settings, state, now, RunReport())
    except Failure:
        return load_roster(settings.model_copy(update={"people": None}), state, now, RunReport())
