"""A row as the subject of an alert, and what `check` says of a job's rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

from bot.alerts.subjects import Owner, Subject
from bot.kinds.finding import Finding
from bot.kinds.people_check import PeopleCheck, warn_of_near_misses
from bot.kinds.rows.layout import RowLayout
from bot.slack.blocks import Message
from bot.slack.text import LONGEST_URL, inline, link
from jobs.alerts import keys
from jobs.kinds.rows.reading import Row
from jobs.kinds.rows.settings import RowJob
from jobs.people.roster import Roster
from jobs.settings.context import JobContext
from storage.tickets import UNKNOWN_ASSIGNEE, Assignee

Remarks = Callable[[], Iterable[str]]  # called only where a message is due


class RowSubjects:
    def __init__(self, context: JobContext[RowJob], roster: Roster, header: str) -> None:
        self._context, self._roster, self._header = context, roster, header
        self._templates = templates = context.job.templates
        self._in_url = [templates.columns[column] for column in templates.url.columns]
        self._owners: dict[str | Assignee, Owner] = {"": Owner(), UNKNOWN_ASSIGNEE: Owner()}
        parts = (templates.title, templates.text, templates.url)
        self._wording = keys.content_hash(
            *(text for part in parts for text in (*part.literals, *part.columns, "")),
            *templates.fields.values(),
        )

    def of(self, row: Row, remarks: Remarks = tuple, *, follows_values: bool = False) -> Subject:
        return Subject(
            row.key, self.owner(row.owner), self._header, self._url(row), row.route,
            content=partial(self._content, row, remarks),
            content_hash=keys.content_hash(self._wording, *row.values) if follows_values else "",
            id=row.source_id,
        )  # fmt: skip

    def owner(self, given: str | Assignee) -> Owner:
        if (owner := self._owners.get(given)) is None:
            if isinstance(given, Assignee):
                owner = Owner(given.id, self._roster.assignee(given))
            else:
                owner = Owner(given, self._roster.anyone(given))
            self._owners[given] = owner
        return owner

    def owners(self, rows: Iterable[Row]) -> list[Owner]:
        """Returns each owner once, and warns of those whom the people file nearly lists."""
        given = dict.fromkeys(row.owner for row in rows)
        owners = [self.owner(each) for each in given if each and each is not UNKNOWN_ASSIGNEE]
        unmatched = (each.match.name for each in owners if not each.match.handle)
        warn_of_near_misses(self._context, self._roster, unmatched)
        return owners

    def check(
        self, rows: Collection[Row], people: PeopleCheck, in_channel: set[str] | None
    ) -> Iterable[Finding]:
        """Adds its warnings to the report at once, and returns who can be pinged."""
        for row in rows:
            self._warn_unless_linked(self._url(row))
        return self._pings(self.owners(rows), people, in_channel)

    def _pings(
        self, owners: Sequence[Owner], people: PeopleCheck, in_channel: set[str] | None
    ) -> Iterator[Finding]:
        if owners:
            matches = {each.match.name: each.match for each in owners}
            yield from people.pings(self._context.job, list(matches.items()), in_channel)

    def _url(self, row: Row) -> str:
        url = self._templates.url.address([row.values[place] for place in self._in_url])
        return url if len(url) <= LONGEST_URL else ""

    def _content(self, row: Row, remarks: Remarks) -> Message:
        url, zone = self._url(row), self._context.job.zone
        self._warn_unless_linked(url)
        layout = RowLayout(self._templates, row, self.owner(row.owner).match.name, zone)
        return layout.message(url, [inline(self._header), *remarks()])

    def _warn_unless_linked(self, url: str) -> None:
        if self._context.job.url and not link(url, ""):
            self._context.report.warn(
                f"{self._context.where}.url: some rows get no link, since a value in it is null or "
                f"it makes no http(s) address of up to {LONGEST_URL} characters"
            )
