"""What a read is trusted for: what it adds at once, and what it lacks once that is confirmed."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from jobs.runtime.times import MAY_BE_EARLY
from jobs.runtime.values import fingerprint
from storage import backlog
from storage.backlog import Size
from storage.state import JobState

RESOLVE_AFTER = timedelta(minutes=5)
SIZEABLE = 50  # rows
LOSS_OF_MOST_WAITS = timedelta(hours=1)


@dataclass(frozen=True)
class Trust:
    """How far one read is trusted for what it lacks."""

    now: datetime
    wait: timedelta
    rows: int = 0  # that it holds, or knows to be closed
    expected: int = 0  # by the last read that was believed
    shrunk_at: datetime | None = None  # set while the loss of most of them is not confirmed

    def confirms(self, missing_since: datetime | None) -> bool:
        """Whether this read confirms a loss. None stands for one that it is the first to show."""
        return not self.shrunk_at and _has_lasted(missing_since or self.now, self.now, self.wait)

    def warning(self, where: str) -> str:
        return (
            f"{where}: the source shows {self.rows:,} of the {self.expected:,} rows that it had, "
            "so the rest are not taken to be gone. Check the source; if that lasts for an hour, "
            "it is believed"
        )


def weigh(
    state: JobState, search: str, rows: int, now: datetime, wait: timedelta, *, no_loss: int = 0
) -> Trust:
    """Compare a read's size with the last believed one, and remember the outcome.

    `no_loss` counts the earlier rows that are known to be closed or to have aged out.
    """
    search, before = fingerprint(search), backlog.size(state)
    size = Size(search, rows)
    if before and before.search in (search, "") and before.rows >= SIZEABLE:
        since = min(before.shrunk_at or now, now)
        if 2 * (rows + no_loss) < before.rows and not _has_lasted(since, now, LOSS_OF_MOST_WAITS):
            size = Size(search, before.rows, since)
    if size != before:
        backlog.save_size(state, size)
    return Trust(now, wait, rows + no_loss, size.rows, size.shrunk_at)


def confirming_read_at(
    state: JobState, missing_since: datetime | None, wait: timedelta
) -> datetime | None:
    """When a read could first confirm the oldest loss that waits. None if there is none."""
    if (size := backlog.size(state)) and size.shrunk_at:
        return size.shrunk_at + LOSS_OF_MOST_WAITS
    return missing_since + wait if missing_since else None


def _has_lasted(since: datetime, now: datetime, wait: timedelta) -> bool:
    return max(now - since, timedelta()) >= wait * (1 - MAY_BE_EARLY)
