"""Forgetting what is too old to matter."""

from datetime import datetime, timedelta

from storage import job_records
from storage.outbox import PENDING
from storage.state import State

# Enough for a trend of 20 business days, whatever the retention.
TOTALS_KEPT_LONGER = timedelta(days=45)

_OLD_ROWS = {
    "verdicts": "created_at < :cutoff",
    "cases": "last_at < :cutoff",
    # One that has not ended stays, since the case's next row would announce it again.
    "handovers": "ended_at < :cutoff",
    "alerts": "activity_at < :cutoff",
    "takes": "at < :cutoff",
    "covers": "at < :cutoff",
    "lags": "seen_at < :cutoff",
    "outbox": f"created_at < :cutoff AND state NOT IN {PENDING}",
    # The last run of each outcome stays, for status.
    "runs": """at < :cutoff
        AND id NOT IN (SELECT max(id) FROM runs WHERE job = :job GROUP BY outcome)""",
    "backlogs": "day < :day AND day < (SELECT max(day) FROM backlogs WHERE job = :job)",
}


def prune(state: State, job: str, cutoff: datetime) -> None:
    parameters = {"job": job, "cutoff": cutoff, "day": (cutoff - TOTALS_KEPT_LONGER).date()}
    with state.transaction():
        # What is forgotten must never be judged again, even under a longer max_lookback.
        job_records.raise_floor(state, job, cutoff)
        for table, is_old in _OLD_ROWS.items():
            state.execute(f"DELETE FROM {table} WHERE job = :job AND {is_old}", parameters)
