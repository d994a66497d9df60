"""An alert's life as the manual tells it. It shares no code with the product, which it judges."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

OPEN, TAKEN, SNOOZED, RESOLVED, MOVED = "open", "taken", "snoozed", "resolved", "moved"
HANDOVER, WAKE, STAGE, ESCALATION = "handover", "wake", "stage", "escalation"
LOOK = "first ping"  # it is owed where the alert's own message did not give it
DESK = "SDESK"  # the user group that is pinged for work that has no owner
BREACH = 3
AFTER_STEPS = {"first": timedelta(minutes=95), "second": timedelta(minutes=150)}
LATE_STEP, LATE_BY = "late", timedelta(minutes=30)
EARLY = 0.98
CONFIRMED_AFTER = timedelta(minutes=5) * EARLY
LONGEST_LAPSE = timedelta(hours=2)


def _briefly(record):
    shown = {n: f"{v:%X}" if isinstance(v, datetime) else v for n, v in vars(record).items() if v}
    return f"<{' '.join(f'{name}={value}' for name, value in shown.items())}>"


@dataclass(frozen=True)
class Facts:
    """What a source shows of one subject."""

    owner: str | None  # DESK for nobody. None leaves an alert with the one that it has
    region: str = ""
    raises: bool = True  # whether it deserves an alert, if it has none
    over: bool = False  # the source says so
    missing: bool = False  # the source lacks its row
    stage: int = 0
    cycle: int = 0  # of its timer
    put_off: int = 0  # how often its due time has been moved into the future
    late_from: datetime | None = None
    paused: bool = False
    level: int | None = None  # a value that its message follows
    still_pings: bool = False  # even if it goes out as resolved
    may_wait: bool = False  # it came so late that only the next sweep finds it

    __repr__ = _briefly


@dataclass(frozen=True)
class Face:
    """What a message says of its alert."""

    status: str
    owner: str | None = None  # only once it has been handed over
    holder: str | None = None
    until: datetime | None = None


@dataclass(frozen=True)
class Life:
    owner: str
    region: str = ""
    cycle: int = 0
    stage: int = 0
    level: int | None = None
    status: str = OPEN
    holder: str | None = None
    until: datetime | None = None
    snoozer: str | None = None  # whose snooze has ended, until someone is told
    waiting_since: datetime | None = None
    sent: frozenset = frozenset()  # the steps of this round, and of this breach
    owed: frozenset = frozenset()  # why its owner is to be pinged. One ping serves for all
    posted_for: str | None = None  # its owner when its message was posted
    cover: str | None = None  # who stood in for its owner when nobody last held it
    put_off: int = 0  # at the breach that it has told
    late_from: datetime | None = None
    paused: bool = False
    missing_since: datetime | None = None
    moving: bool = False  # it is to be posted in another place
    still_pings: bool = False

    __repr__ = _briefly

    @classmethod
    def of(cls, facts, leave):
        return cls(
            facts.owner, facts.region, facts.cycle, facts.stage, facts.level,
            cover=leave.get(facts.owner), put_off=facts.put_off,
        )  # fmt: skip

    @property
    def is_over(self):
        return self.status == RESOLVED

    @property
    def face(self):
        if self.is_over:
            return Face(RESOLVED)
        return Face(self.status, self.owner, self.holder, self.until)

    def has_face(self, face):
        owner = None if face.status == RESOLVED else face.owner or self.posted_for
        return self.face == replace(face, owner=owner)

    def reader(self, leave):
        """Whom a ping mentions. `leave` gives who stands in for each person who is away."""
        person = self.owner if self.owner != DESK else self.holder or self.snoozer or DESK
        return leave.get(person, person)

    def seeing(self, facts, now, leave):
        if self.is_over:
            return self
        if facts.missing:
            if self.missing_since and now - self.missing_since >= CONFIRMED_AFTER:
                return self.resolved()
            return replace(self, missing_since=self.missing_since or now)
        if facts.over or facts.cycle != self.cycle:
            owner = facts.owner or self.owner
            return replace(self.resolved(), owner=owner, still_pings=facts.still_pings)
        life = replace(self, region=facts.region, late_from=facts.late_from, missing_since=None)
        if facts.owner:
            life = replace(life._with_owner(facts.owner, now), level=facts.level)
        elif facts.level != life.level:
            life = replace(life, level=None)  # it may show either while its owner is in doubt
        if life.status == OPEN:
            life = replace(life, cover=leave.get(life.owner))
        if facts.paused != life.paused:
            life = replace(life, paused=facts.paused, waiting_since=life.waiting_since and now)
        is_breached_anew = facts.stage == BREACH and facts.put_off > life.put_off
        if not life.paused and (facts.stage > life.stage or is_breached_anew):
            life = replace(life, stage=facts.stage, put_off=facts.put_off)._owing(STAGE)
            life = replace(life, sent=life.sent - {LATE_STEP})
        return life

    def has_lapsed(self, now):
        return bool(self.missing_since) and now - self.missing_since > LONGEST_LAPSE

    def resolved(self):
        return Life(self.owner, status=RESOLVED, moving=self.moving)

    def woken(self, now):
        if self.status == SNOOZED and self.until <= now:
            return replace(self._reopened(now), snoozer=self.holder)._owing(WAKE)
        return self

    def mentions_in_post(self, leave):
        """A successor pings only someone to whom it is news."""
        if self.is_over:
            return {self.reader(leave)} if self.still_pings else set()
        is_news = self.owed or not self.moving
        return {self.reader(leave)} if is_news and not self.missing_since else set()

    def posted(self, now):
        owes = self.missing_since and (self.owed or not self.moving)
        return replace(
            self, waiting_since=self.waiting_since if self.moving else now, posted_for=self.owner,
            owed=frozenset({LOOK} if owes else ()), still_pings=False, moving=False,
        )  # fmt: skip

    def clicked(self, action, user, now, until):
        """None where the click is to be declined."""
        is_anothers = self.status == TAKEN and self.holder != user
        if self.is_over or self.moving or (is_anothers and action != "take_over"):
            return None
        if action == "done":
            return self.resolved()
        if action == "release":
            return self._reopened(now) if self.status == TAKEN else self
        status = SNOOZED if action == "snooze" else TAKEN
        return replace(self, status=status, holder=user, until=until, owed=self.owed - {WAKE})

    def pinged(self, why):
        """None where no such ping is due."""
        is_due = why in self.owed and not self.missing_since
        return replace(self, owed=frozenset(), snoozer=None) if is_due else None

    def steps_due(self, now, hours, share=1):
        if self.is_over or self.paused or self.missing_since or not hours.include(now):
            return set()
        waited = hours.between(self.waiting_since, now) if self.status == OPEN else timedelta()
        steps = {step for step, after in AFTER_STEPS.items() if waited >= after * share}
        if self.late_from and now - self.late_from >= LATE_BY:
            steps.add(LATE_STEP)
        return steps - self.sent

    def due(self, now, hours):
        """What a run at this time may not leave out."""
        pings = set() if self.missing_since else self.woken(now).owed
        return pings | self.steps_due(now, hours) | ({MOVED} if self.moving else set())

    def _with_owner(self, owner, now):
        if owner == self.owner:
            return self
        if self.status == TAKEN and self.holder == owner:  # only a stage is still news to them
            return replace(self, owner=owner, owed=self.owed & {STAGE})
        return replace(self, owner=owner, owed=frozenset())._reopened(now)._owing(HANDOVER)

    def _reopened(self, now):
        return replace(
            self, status=OPEN, holder=None, until=None, snoozer=None, waiting_since=now,
            sent=self.sent.difference(AFTER_STEPS),
        )  # fmt: skip

    def _owing(self, why):
        return replace(self, owed=self.owed | {why})
