"""What the settings of every kind of source have."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import timedelta, tzinfo
from typing import Annotated, ClassVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, PrivateAttr

from jobs.runtime.fields import OneOrMore, Section
from jobs.runtime.report import RunReport
from jobs.runtime.time_reader import check_format
from jobs.sources.tickets import TicketSource


class Source(Section, ABC):
    """The settings of a source, which also open it."""

    # In which a job says what to read. A source that has none gives all its tickets, closed too.
    search_setting: ClassVar[str | None] = "query"
    search_for_past: ClassVar[str] = "SELECT …, resolved_at FROM …"  # an example
    label: ClassVar[str] = "the source"  # as it is called in a sentence
    has_changelog: ClassVar[bool] = False

    kind: str
    """The kind of source."""
    _name: str = PrivateAttr("")
    _retry_wait: timedelta = PrivateAttr(timedelta())
    _usual_zone: ZoneInfo = PrivateAttr(default_factory=lambda: ZoneInfo("UTC"))
    _usual_encoding: str = PrivateAttr("utf-8")

    def fit(
        self,
        name: str,
        retry_wait: timedelta,
        zone: ZoneInfo | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Take its name, and the top-level settings that apply to it."""
        self._name, self._retry_wait = name, retry_wait
        self._usual_zone, self._usual_encoding = zone or self._usual_zone, encoding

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

    def doubts(self, team_zone: tzinfo) -> Iterable[str]:
        """Say which of its settings are valid, but likely not what was meant."""
        return ()


TimeFormats = Annotated[OneOrMore, AfterValidator(lambda each: tuple(map(check_format, each)))]
