"""What the settings of every kind of source have."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import ClassVar
from zoneinfo import ZoneInfo

from pydantic import PrivateAttr

from jobs.runtime.fields import Section
from jobs.runtime.report import RunReport
from jobs.sources.tickets import TicketSource


class Source(Section, ABC):
    """The settings of a source, which also open it."""

    search_setting: ClassVar[str] = "query"  # in which a job says what to read
    search_for_past: ClassVar[str] = "SELECT …, resolved_at FROM …"  # an example
    label: ClassVar[str] = "the source"  # as it is called in a sentence
    has_changelog: ClassVar[bool] = False

    kind: str
    _name: str = PrivateAttr("")
    _retry_wait: timedelta = PrivateAttr(timedelta())

    def fit(self, name: str, retry_wait: timedelta) -> None:
        """Take what the rest of the settings say of this source."""
        self._name, self._retry_wait = name, retry_wait

    @property
    def name(self) -> str:
        return self._name

    @property
    def where(self) -> str:
        """Its place in the settings, with which its errors begin."""
        return f"sources.{self._name}"

    @property
    def retry_wait(self) -> timedelta:
        return self._retry_wait

    @property
    def can_assign(self) -> bool:
        """Whether its settings let Duebell assign a ticket."""
        return False

    @abstractmethod
    def open(self, report: RunReport) -> AbstractContextManager[TicketSource]:
        """Sign in for as long as the `with` block lasts. What is amiss goes into the report."""

    def doubts(self, team_zone: ZoneInfo) -> Iterable[str]:
        """Say which of its settings are valid, but likely not what was meant."""
        return ()
