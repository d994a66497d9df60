"""The settings of a Jira source."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from jobs.runtime.fields import (
    ONE_OR_A_LIST,
    ExistingFile,
    PositiveDuration,
    Text,
    Variable,
    WebAddress,
)
from jobs.runtime.report import RunReport
from jobs.sources.source import Source
from jobs.sources.tickets import TicketSource


class JiraSource(Source):
    search_setting: ClassVar[str | None] = "jql"
    search_for_past: ClassVar[str] = "resolved is not EMPTY"
    label: ClassVar[str] = "Jira"
    has_changelog: ClassVar[bool] = True

    kind: Literal["jira"]
    url: WebAddress
    token_env: Variable = "JIRA_TOKEN"
    email: Text | None = None
    browse_url: WebAddress | None = None
    ca_file: ExistingFile | None = None
    timeout: PositiveDuration = timedelta(seconds=30)
    concurrency: int = Field(4, ge=1, le=16)
    allow: Annotated[tuple[Literal["assign"], ...], ONE_OR_A_LIST] = ()

    @property
    def can_assign(self) -> bool:
        return "assign" in self.allow

    @contextmanager
    def open(self, report: RunReport) -> Iterator[TicketSource]:
        from jobs.sources.jira.client import connect  # slow to import
        from jobs.sources.jira.tickets import JiraTickets

        with connect(self) as jira:
            yield JiraTickets(jira, report)
