"""The settings of a file source."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import PrivateAttr

from jobs.runtime.fields import Encoding, LocalPath, Section, Zone
from jobs.runtime.report import RunReport
from jobs.sources.source import Source, TimeFormats
from jobs.sources.tickets import TicketSource

if TYPE_CHECKING:
    from jobs.sources.file.export import Export


class Headings(Section):
    """The heading of each column that Duebell does not find by itself. "" says there is none."""

    key: str | None = None
    summary: str | None = None
    created_at: str | None = None
    assignee: str | None = None
    email: str | None = None
    status: str | None = None
    resolved_at: str | None = None
    priority: str | None = None
    category: str | None = None
    store: str | None = None
    region: str | None = None
    url: str | None = None


class FileSource(Source):
    search_setting: ClassVar[str | None] = None
    label: ClassVar[str] = "the file"

    kind: Literal["file"]
    path: LocalPath
    """The CSV or .xlsx file that holds the tickets."""
    columns: Headings = Headings()
    """Headings that Duebell does not know, such as `{ key = "Ticket No" }`."""
    timezone: Zone | None = None
    """The zone of times that carry none, by default the top-level one."""
    time_format: TimeFormats = ()
    """One format or a list, for times whose order the file does not settle."""
    encoding: Encoding | None = None
    """The encoding of a CSV file, by default the top-level one."""
    _held: "Export | None" = PrivateAttr(None)

    @property
    def zone(self) -> ZoneInfo:
        return self.timezone or self._usual_zone

    @property
    def text_encoding(self) -> str:
        return self.encoding or self._usual_encoding

    def hold(self, export: "Export | None") -> None:
        """Answer from this reading of the file from now on, or with None from the file again."""
        self._held = export

    @contextmanager
    def open(self, report: RunReport) -> Iterator[TicketSource]:
        from jobs.sources.file.tickets import FileTickets

        yield FileTickets(self, report, self._held)
