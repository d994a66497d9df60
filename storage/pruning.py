"""Forgetting what is too old to matter, and what a clock that was ahead has left behind."""

from datetime import datetime, timedelta

from storage import job_records
from storage.alerts import LOSSES
from storage.outbox import PENDING
from storage.state import JobState

# Enough for a trend of 20 business days, whatever the retention.
TOTALS_KEPT_LONGER = timedelta(days=45)

_OLD_ALERT = f"""activity_at < :cutoff AND (NOT :follows_for_good
    OR status = 'resolved' AND coalesce(since, activity_at) < :cutoff)
    AND key NOT IN (SELECT key FROM outbox WHERE job = :job AND state IN {PENDING})"""
_OLD_ROWS = {
    "verdicts": "created_at < :cutoff",
    "cases": "last_at < :cutoff",
    # One that has not ended stays, since the case's next row would announce it again.
    "handovers": "ended_at < :cutoff",
    "covers": "at < :cutoff",
    "lags": "seen_at < :cutoff",
    # An alert's messages go when it goes, neither sooner nor later: its key may be used again.
    "outbox": f"""id IN (SELECT id FROM outbox WHERE job = :job AND created_at < :cutoff
            AND state NOT IN {PENDING} AND NOT EXISTS (SELECT 1 FROM alerts
                WHERE job = :job AND key = coalesce(outbox.alert, outbox.key))
        UNION ALL SELECT id FROM outbox WHERE job = :job
            AND key IN (SELECT key FROM alerts WHERE job = :job AND {_OLD_ALERT})
        UNION ALL SELECT id FROM outbox WHERE job = :job
            AND alert IN (SELECT key FROM alerts WHERE job = :job AND {_OLD_ALERT}))""",
    "alerts": _OLD_ALERT,
    # The last run of each outcome stays, for status.
    "runs": """at < :cutoff
        AND id NOT IN (SELECT max(id) FROM runs WHERE job = :job GROUP BY outcome)""",
    "backlogs": "day < :day AND day < (SELECT max(day) FROM backlogs WHERE job = :job)",
}

_FUTURE_ROWS = {
    "runs": "at > :limit",
    "lags": "seen_at > :limit",
    "backlogs": "read_at > :limit",
    "digests": "day > :today",
    # A digest of a day that has not come. An alert never expires, and is as due as it was.
    "outbox": "created_at > :limit AND expires_at IS NOT NULL",
}
_FUTURE_TIMES = {
    "outbox": ("created_at", "claimed_at", "ended_at", "sent_at"),
    "alerts": ("led_at", "activity_at", "since", "round_at", *LOSSES),
    "verdicts": ("first_seen",),
    "covers": ("at",),
}
_FUTURE_MEMORIES = ("read_at", "watermark", "swept_at", "refreshed_at", "mailed_at")


def prune(state: JobState, cutoff: datetime, *, follows_for_good: bool) -> None:
    """Deletes what is older than the cutoff.

    With `follows_for_good`, an alert stays until it has been resolved for that long.
    """
    day = (cutoff - TOTALS_KEPT_LONGER).date()
    given = {"job": state.job, "cutoff": cutoff, "day": day, "follows_for_good": follows_for_good}
    with state.transaction():
        # What is forgotten must never be judged again, even under a longer max_lookback.
        job_records.ignore_at_least_before(state, cutoff)
        for table, is_old in _OLD_ROWS.items():
            state.execute(f"DELETE FROM {table} WHERE job = :job AND {is_old}", given)


def holds_times_after(state: JobState, limit: datetime) -> bool:
    sql = """SELECT 1 FROM runs WHERE job = :job AND at > :limit
        UNION ALL SELECT 1 FROM jobs WHERE id = :job AND (floor > :limit OR looked_at > :limit
            OR read_at > :limit OR watermark > :limit OR refreshed_at > :limit) LIMIT 1"""
    return bool(state.value(sql, {"job": state.job, "limit": limit}))


def forget_the_future(
    state: JobState, now: datetime, limit: datetime, longest_wait: timedelta
) -> None:
    """Undo each time after `limit`. Slack is then searched as after a restore, since a run on
    that clock may have pruned what is recent. `now` is in the team's zone.
    """
    given = {
        "job": state.job, "now": now, "limit": limit, "today": now.date(),
        "far": now + longest_wait,
    }  # fmt: skip
    statements = [
        *(f"DELETE FROM {table} WHERE job = :job AND {it}" for table, it in _FUTURE_ROWS.items()),
        *(
            f"UPDATE {table} SET {column} = :now WHERE job = :job AND {column} > :limit"
            for table, columns in _FUTURE_TIMES.items()
            for column in columns
        ),
        "UPDATE alerts SET until = :now WHERE job = :job AND until > :far",
        "UPDATE destinations SET reconciled_at = NULL WHERE job = :job AND reconciled_at > :limit",
        "DELETE FROM member_reads WHERE at > :limit",
        "UPDATE jobs SET gap_from = NULL, gap_to = NULL WHERE id = :job AND read_at > :limit",
        *(
            f"UPDATE jobs SET {column} = NULL WHERE id = :job AND {column} > :limit"
            for column in _FUTURE_MEMORIES
        ),
        "UPDATE jobs SET paused_until = NULL WHERE id = :job AND paused_until > :far",
        "UPDATE jobs SET floor = NULL WHERE id = :job AND floor > :now",
        "UPDATE jobs SET must_look = 1, looked_at = min(looked_at, :now) WHERE id = :job",
    ]
    with state.transaction():
        for statement in statements:
            state.execute(statement, given)
