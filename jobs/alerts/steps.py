"""Which steps of an escalation are due, and what an alert remembers of them. Pure."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from jobs.alerts import keys, life
from jobs.runtime.times import MAY_BE_EARLY
from storage.alerts import Alert, Status

CHECKED_EVERY = 60  # seconds


class Sent(NamedTuple):
    """The largest steps, in seconds, that one ping sends, and for which round and breach."""

    round: int
    after: int | None
    breach: int
    late: int | None

    def encode(self) -> tuple[str, ...]:
        """Writes it for the ping's marker, from which any state learns what was sent."""
        numbers = (-1 if each is None else each for each in self)
        return tuple(f"{each + 1:0{keys.HASH_LENGTH}}" for each in numbers)

    @classmethod
    def decode(cls, texts: tuple[str, ...]) -> "Sent":
        round, after, breach, late = (int(each) - 1 for each in texts)
        return cls(round, None if after < 0 else after, breach, None if late < 0 else late)


@dataclass(frozen=True)
class Ladder:
    """A job's steps in seconds, each list in rising order."""

    after: list[int]
    late: list[int]

    def due(self, alert: Alert, waited: timedelta | None, late: timedelta | None) -> Sent | None:
        """Returns the largest unsent steps that this wait and this lateness have reached."""
        if life.is_over(alert) or alert.paused or alert.missing_since:
            return None
        after_step = late_step = None
        if waited is not None and alert.status == Status.OPEN and alert.may_escalate:
            reached = (e for e in self.after if waited.total_seconds() >= soonest(e))
            after_step = max((e for e in reached if e > self.after_sent(alert)), default=None)
        if late is not None:
            reached = (e for e in self.late if late.total_seconds() >= e)
            late_step = max((e for e in reached if e > late_sent(alert)), default=None)
        if after_step is None and late_step is None:
            return None
        return Sent(alert.round, after_step, alert.breaches, late_step)

    def after_sent(self, alert: Alert) -> int:
        """Returns the largest `after` sent. An older release's "escalated" means the first."""
        return alert.after_sent or (min(self.after, default=0) if alert.escalated else 0)

    def note(self, alert: Alert, sent: Sent, *, was_pinged: bool = True) -> Alert:
        """Records those steps, unless they were of an earlier round or breach."""
        noted = alert
        if sent.after and sent.round == alert.round and sent.after > alert.after_sent:
            noted = replace(
                noted, after_sent=sent.after, escalated=alert.escalated or was_pinged,
                may_escalate=sent.after < max(self.after, default=0),
            )  # fmt: skip
        if sent.late is not None and sent.breach == alert.breaches and sent.late > late_sent(alert):
            noted = replace(noted, late_sent=sent.late)
        return alert if noted is alert else life.show_again(noted)

    def note_message(self, job: str, alert: Alert, key: str, texts: tuple[str, ...]) -> Alert:
        """Records that the reply of that key, whose marker has those texts, is in Slack."""
        if texts:
            return self.note(alert, Sent.decode(texts))
        if key == keys.escalation_key(job, alert.key, alert.round) and not alert.escalated:
            return self.note(alert, Sent(alert.round, min(self.after, default=1), 0, None))
        return life.note_ping(job, alert, key)


def soonest(after: int) -> float:
    return after * (1 - MAY_BE_EARLY) if after >= CHECKED_EVERY else after


def late_sent(alert: Alert) -> int:
    return -1 if alert.late_sent is None else alert.late_sent


def key_of(job: str, alert: Alert, due: Sent) -> str:
    """Makes the key of the alert's next escalation, which is the same on any host."""
    if due.after and not (alert.escalated or alert.after_sent):
        return keys.escalation_key(job, alert.key, alert.round)
    return keys.step_key(job, alert.key, alert.round, alert.after_sent, due.breach, alert.late_sent)
