"""Which stretch of the view a run reads."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from jobs.settings.jobs import CasesJob
from storage.job_records import JobRecord

# Just under a day, so that a run that starts a moment early does not put it off.
SWEEP_EVERY = timedelta(hours=23, minutes=30)


@dataclass(frozen=True)
class Window:
    floor: datetime  # nothing older ever alerts
    opens: datetime  # from here on, whatever is not settled is judged
    reaches: datetime  # from here to `opens`, only what was never seen
    since: datetime  # what the query is asked for
    is_sweep: bool


def window_for(job: CasesJob, record: JobRecord, now: datetime, *, sweep: bool = False) -> Window:
    floor = record.floor or now - job.lookback
    furthest = max(floor, now - job.max_lookback)
    opens = max(furthest, record.watermark - job.lookback) if record.watermark else furthest
    is_sweep = sweep or record.swept_at is None or now - record.swept_at >= SWEEP_EVERY
    reaches = furthest if is_sweep else opens
    return Window(floor, opens, reaches, reaches - job.ignore_replies_within, is_sweep)


def gap(job: CasesJob, record: JobRecord, now: datetime) -> tuple[datetime, datetime] | None:
    """The stretch that downtime has put out of reach."""
    limit = now - job.max_lookback
    if record.read_at and record.read_at < limit:
        return record.watermark or record.read_at, limit
    return None
