"""The settings of a Jira source."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from jobs.runtime.fields import ExistingFile, PositiveDuration, Text, Variable, WebAddress
from jobs.sources.source import Source


class JiraSource(Source):
    kind: Literal["jira"]
    url: WebAddress
    token_env: Variable = "JIRA_TOKEN"
    email: Text | None = None
    browse_url: WebAddress | None = None
    ca_file: ExistingFile | None = None
    timeout: PositiveDuration = timedelta(seconds=30)
    concurrency: int = Field(4, ge=1, le=16)
