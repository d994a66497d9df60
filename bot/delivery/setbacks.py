"""What went wrong in one delivery, and what it therefore leaves for the next.

A message that keeps failing is put aside, and a destination that keeps failing is blocked, so that
neither holds up the rest.
"""

from collections import Counter

from bot.delivery.destinations import is_direct
from bot.slack.api import Attempt, Result
from jobs.kinds.job import Job
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import JobContext
from storage import outbox
from storage.outbox import Entry

ATTEMPTS_A_RUN = 3
# After this many in a row, it is not the messages that Slack refuses, or not the destinations.
MESSAGES_IN_A_ROW = 10
DESTINATIONS_IN_A_ROW = 5


def cannot_post(name: str, attempt: Attempt) -> str:
    return f"cannot post to {name}: {attempt.error}"


class Setbacks:
    def __init__(self, context: JobContext[Job]) -> None:
        self.aside: set[str] = set()  # keys
        self.refused: set[str] = set()  # those of them whose replies need not wait
        self.blocked: set[str] = set()  # destinations
        self.unreachable: set[str] = set()  # direct ones, whose messages go to the channel
        self._context = context
        self._attempts: Counter[str] = Counter()
        self._messages_in_a_row: Counter[str] = Counter()
        self._destinations_in_a_row = 0
        self._problems: list[str] = []
        self._unsent: list[str] = []

    @property
    def is_slack_down(self) -> bool:
        return self._destinations_in_a_row >= DESTINATIONS_IN_A_ROW

    def note(self, problem: str) -> None:
        self._problems.append(problem)

    def block(self, name: str, problem: str, *, may_pass: bool) -> None:
        self.blocked.add(name)
        self._destinations_in_a_row += may_pass
        self.note(problem)

    def cannot_reach(self, name: str, why: str) -> None:
        self.unreachable.add(name)
        self._context.report.warn(
            f"{self._context.where}: {name} is named in the channel, not written to: {why}"
        )

    def weigh(self, entry: Entry, name: str, attempt: Attempt) -> float:
        """Decide what follows from an attempt. Returns the seconds to wait before the next."""
        result, problem = attempt.result, cannot_post(name, attempt)
        if result is Result.POSTED:
            self._messages_in_a_row[name] = self._destinations_in_a_row = 0
            return 0
        self._attempts[entry.key] += 1
        is_lasting = result in (Result.BLOCKED, Result.REFUSED) and not attempt.may_pass
        if is_lasting and is_direct(name):
            self.cannot_reach(name, attempt.error)
        elif result is Result.BLOCKED:
            self.block(name, problem, may_pass=False)
        elif not is_lasting and self._attempts[entry.key] < ATTEMPTS_A_RUN:
            is_asked_to_wait = result in (Result.LATER, Result.REFUSED)
            wait = self._context.settings.retry_wait.total_seconds()
            return is_asked_to_wait * wait * self._attempts[entry.key]
        elif result is Result.LATER:
            self.block(name, problem, may_pass=True)
        else:
            self._put_aside(entry, name, result, problem)
        return 0

    def _put_aside(self, entry: Entry, name: str, result: Result, problem: str) -> None:
        self.aside.add(entry.key)
        outbox.note_failed_run(self._context.state, entry.key)
        # An unknown answer is most often an outage, after which a thread should stay whole.
        if result is not Result.UNKNOWN or entry.failed_runs:
            self.refused.add(entry.key)
        # Those that failed before do not count, or they could bar the way in every run.
        self._messages_in_a_row[name] += result is not Result.UNKNOWN and not entry.failed_runs
        if self._messages_in_a_row[name] >= MESSAGES_IN_A_ROW:
            self.block(name, problem, may_pass=False)

    def note_unsent(self, keys: list[str]) -> None:
        self._unsent = keys if self._attempts or self._problems else []

    def problems(self) -> list[str]:
        """Returns the reasons for which the work must count as failed."""
        if not self._unsent:
            return self._problems
        state, job = self._context.state, self._context.job
        text = f"{counted(len(self._unsent), 'message')} not sent yet"
        if error := outbox.pending_error(state):
            text += f": {error}"
        if uncertain := [entry.key for entry in outbox.uncertain(state)]:
            text += (
                f". Uncertain until Slack's history can be read: {some_of(uncertain, 5)}. If you "
                f"see one in Slack, end it with `duebell mark-sent {job.name} {uncertain[0]}`"
            )
        return [*(each for each in self._problems if each != error), text]
