"""Each overdue job's last digest, which the next one is compared with."""

from dataclasses import dataclass
from datetime import date, datetime

from storage.outbox import Priority
from storage.state import JobState


@dataclass(frozen=True)
class Digest:
    day: date
    # Creation dates by ticket key. None where the digest was only marked as sent.
    overdue: dict[str, str] | None
    routes: dict[str, str] | None = None  # the route values of those of them that have one


def last(state: JobState) -> Digest | None:
    return state.first(Digest, "digests WHERE job = ?", state.job)


def last_day(state: JobState) -> date | None:
    day: date | None = state.value("SELECT day FROM digests WHERE job = ?", (state.job,))
    return day


def save(state: JobState, digest: Digest) -> None:
    """The one before it is kept for `reopen`."""
    state.execute(
        """INSERT INTO digests (job, day, overdue, routes) VALUES (?, ?, ?, ?)
        ON CONFLICT (job) DO UPDATE SET
            day_before = day, overdue_before = overdue, routes_before = routes,
            day = excluded.day, overdue = excluded.overdue, routes = excluded.routes""",
        (state.job, digest.day, digest.overdue, digest.routes),
    )


def reopen(state: JobState, day: date) -> None:
    """That day's digest is to be laid out again, and compared with the same one as before."""
    of_that_day = "WHERE job = ? AND day >= ?"
    with state.transaction():
        state.execute(f"DELETE FROM digests {of_that_day} AND day_before IS NULL", (state.job, day))
        state.execute(
            "UPDATE digests SET day = day_before, overdue = overdue_before, "
            f"routes = routes_before, day_before = NULL {of_that_day}",
            (state.job, day),
        )


def forget_posts_before(state: JobState, at: datetime, day_ends: datetime) -> bool:
    """Forget the digest's posts that Slack stamped before `at`, and the tickets that they list.

    Those that this state made for another day stay. Returns whether it had made any of the rest
    for the day that ends at `day_ends`.
    """
    early = """job = :job AND state = 'sent' AND priority < :requested AND CAST(ts AS REAL) < :at
        AND coalesce(expires_at, :ends) = :ends"""
    given = {
        "job": state.job,
        "requested": Priority.REQUESTED,
        "at": at.timestamp(),
        "ends": day_ends,
    }
    with state.transaction():
        own = state.value(f"SELECT count(expires_at) FROM outbox WHERE {early}", given)
        keys = f"SELECT key FROM outbox WHERE {early}"
        state.execute(f"DELETE FROM covers WHERE job = :job AND message_key IN ({keys})", given)
        state.execute(f"DELETE FROM outbox WHERE {early}", given)
    return bool(own)
