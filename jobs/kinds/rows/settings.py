"""The settings that say how a row reads as an alert."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from jobs.kinds.job import JobWithMaxAlerts
from jobs.kinds.rows.templates import Template
from jobs.runtime.fields import Names, Text
from jobs.runtime.waiting import computed_once
from jobs.sources.table import column_name


def _template(text: str) -> str:
    Template.parse(text)
    return text


def _url_template(text: str) -> str:
    Template.parse_url(text)
    return text


TemplateText = Annotated[Text, AfterValidator(_template)]


@dataclass(frozen=True)
class Templates:
    title: Template
    text: Template
    url: Template
    fields: dict[str, str]  # each column, and its name as it is written

    @computed_once
    def names(self) -> dict[str, tuple[str, ...]]:
        """What each setting names, as it is written."""
        named = {"title": self.title.names, "text": self.text.names, "url": self.url.names}
        return named | {"fields": tuple(self.fields.values())}

    @computed_once
    def columns(self) -> dict[str, int]:
        """Each column that a message depends on, and its place among a row's values."""
        named = (column_name(name) for names in self.names.values() for name in names)
        return {column: place for place, column in enumerate(dict.fromkeys(named))}


class RowJob(JobWithMaxAlerts):
    """A job that alerts on the rows of a query that the user chooses."""

    title: TemplateText | None = None
    """A template for the alert's first line. SQL needs one. Other sources have
    `"{key}: {summary}"`.
    """
    text: TemplateText | None = None
    """A template for a paragraph beneath the title."""
    url: Annotated[Text, AfterValidator(_url_template)] | None = None
    """A template for the title's link, by default a Jira ticket's address."""
    fields: Names = ()
    """The columns to show, each under its name."""

    @property
    def defaults(self) -> dict[str, str]:
        """Templates for the settings that are left out."""
        return {}

    @computed_once
    def templates(self) -> Templates:
        title, text, url = (
            Template.parse(getattr(self, setting) or self.defaults.get(setting, ""))
            for setting in ("title", "text", "url")
        )
        return Templates(title, text, url, {column_name(name): name for name in self.fields})

    @property
    def columns_named(self) -> list[tuple[str, str]]:
        """Each column or Jira field that its settings name, after the name of the setting."""
        named = self.templates.names | {"route.by": (self.route.by,) if self.route else ()}
        return [(setting, name) for setting, names in named.items() for name in names]
