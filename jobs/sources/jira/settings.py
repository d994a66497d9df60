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
    """Jira's address, with its context path if it has one."""
    token_env: Variable = "JIRA_TOKEN"
    """The environment variable that holds the token."""
    email: Text | None = None
    """The token's owner, which Cloud needs and Data Center must not have."""
    browse_url: WebAddress | None = None
    """Where ticket links lead, by default the site's address."""
    ca_file: ExistingFile | None = None
    """A private certificate authority, as PEM."""
    timeout: PositiveDuration = timedelta(seconds=30)
    """The time limit of one request."""
    concurrency: int = Field(4, ge=1, le=16)
    """How many requests run at once, from 1 to 16."""
    allow: Annotated[tuple[Literal["assign"], ...], ONE_OR_A_LIST] = ()
    """`["assign"]` lets people assign a ticket to themselves from its alert."""

    @property
    def can_assign(self) -> bool:
        return "assign" in self.allow

    @contextmanager
    def open(self, report: RunReport) -> Iterator[TicketSource]:
        from jobs.sources.jira.client import connect  # slow to import
        from jobs.sources.jira.tickets import JiraTickets

        with connect(self) as jira:
            yield JiraTickets(jira, report)
