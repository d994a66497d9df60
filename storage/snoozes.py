"""Tickets that someone has kept out of the digest's lists for some days."""

from dataclasses import dataclass
from datetime import date, timedelta

from storage.state import JobState

# One that ends later than this was made on a clock that was ahead, and does not count.
LONGEST = timedelta(days=30)


@dataclass(frozen=True)
class Snooze:
    key: str
    until: date  # the last day on which it is left out
    user: str
    reason: str = ""

    def holds_on(self, day: date) -> bool:
        return day <= self.until


def save(state: JobState, snooze: Snooze) -> None:
    state.save("ticket_snoozes", Snooze, [snooze], job=state.job)


def remove(state: JobState, key: str) -> None:
    state.execute("DELETE FROM ticket_snoozes WHERE job = ? AND key = ?", (state.job, key))


def by_key(state: JobState, today: date) -> dict[str, Snooze]:
    """Those that hold, and those that have just ended."""
    found = state.select(
        Snooze, "ticket_snoozes WHERE job = ? AND until <= ?", state.job, today + LONGEST
    )
    return {each.key: each for each in found}


def forget_ended(state: JobState, last_digest: date, today: date) -> None:
    """The last digest has already shown the return of those that ended before it."""
    sql = "DELETE FROM ticket_snoozes WHERE job = ? AND until NOT BETWEEN ? AND ?"
    state.execute(sql, (state.job, last_digest, today + LONGEST))


def count_by_assignee(state: JobState, verdict: str, today: date) -> dict[str, int]:
    sql = """SELECT assignee, count(*) FROM ticket_snoozes CROSS JOIN tickets USING (job, key)
        WHERE job = ? AND until BETWEEN ? AND ? AND verdict = ? GROUP BY assignee"""
    return dict(state.rows(sql, (state.job, today, today + LONGEST, verdict)))
