"""What a kind of job tells the shared code: new alerts, and what the source shows of old ones."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bot.delivery.destinations import direct_name, recipient_of
from bot.slack.blocks import Message
from bot.slack.text import addressed, cut, inline, mentions
from jobs.alerts import keys, life
from jobs.kinds.job import AlertJob
from jobs.people.roster import Match, Roster
from jobs.runtime.values import as_code
from jobs.settings.context import JobContext
from storage.alerts import Alert

NOBODY = keys.owner_hash("")
LONGEST_TITLE = 150
LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
# Version 0.2 also put the time left after the key.
_STAGE = re.compile(
    r"\A.{0,60}?(?:[Dd]ue soon|[Pp]ast due): (\S+?)(?:, [^.]* (?:late|left)\.|\.)?(?= |\Z)"
)


@dataclass(frozen=True, slots=True)
class Owner:
    """`id` is the owner as the source gives it. It is empty for work that has no owner, whose
    `match` may still name a queue.
    """

    id: str = ""
    match: Match = field(default_factory=lambda: Match(""))

    @property
    def handle(self) -> str | None:
        return self.match.handle if self.id and not self.match.reason else None


class DeadlineFacts(NamedTuple):
    """What the steps of a deadline's escalation need. `Alert` has a field for each."""

    ticket: str
    ticket_hash: str
    priority: str
    clock_hash: str
    late_from: datetime | None


@dataclass(frozen=True, slots=True)
class Subject:
    """A case, a row or a ticket, as the source shows it now."""

    name: str  # compared exactly
    owner: Owner | None  # None leaves an alert with the owner that it has
    header: str = ""  # the kind of alert, in our own words: the state keeps no customer's text
    url: str = ""
    route: str | None = ""  # its value in what `route.by` names. None leaves an alert's as it is
    content: Callable[[], Message] | None = None  # called only where a message is due
    content_hash: str = ""  # where given, the message is edited whenever this changes
    stage: int | None = None  # None leaves an alert with the stage and the warning that it has
    warning: str = ""  # the last one that it has passed, by its own value, in up to 12 characters
    stage_is_news: bool = False  # whether the owner of an existing alert is to be pinged
    stage_line: str = ""  # with these words
    paused: bool = False
    over: str = ""  # why it is resolved, if it is, ready to stand in a message
    still_pings: bool = False  # even if it is resolved before it is posted
    id: str = ""  # the source's own, where it has one that outlasts a change of name
    about: str = ""  # what its alerts go by. By default, the hash of its name
    is_settled: bool = False  # whether the loss of its owner or route value is already confirmed
    deadline: DeadlineFacts | None = None  # None leaves an alert's as they are
    stays: bool = False  # whether its alert never moves

    def __post_init__(self) -> None:
        if not self.about:
            object.__setattr__(self, "about", keys.subject_hash(self.name))


@dataclass(frozen=True, slots=True)
class Draft:
    """An alert to raise. The last three are for kinds that read a window."""

    key: str
    subject: Subject
    led_at: datetime
    activity_at: datetime
    fingerprints: tuple[str, ...] = ()  # of the rows that it covers
    first_row_at: datetime | None = None
    last_row_at: datetime | None = None


@dataclass(frozen=True)
class Addressee:
    text: str  # empty where there is nobody to ping or to name
    member: str | None = None
    cover: str | None = None


def addressee(job: AlertJob, alert: Alert, roster: Roster) -> Addressee:
    """Returns who is pinged for the alert today: its owner or their cover, else whoever holds or
    snoozed it, and else `unassigned`.
    """

    def unassigned() -> str:
        return mentions(roster.on_duty(job.unassigned))

    owner = roster.member(alert.handle) if alert.handle else None
    match = owner and replace(owner, name=alert.owner or owner.name)
    if not (match and match.pinged) and alert.holder:
        holder = roster.member(alert.holder)
        match = holder if holder.pinged else match
    if match and match.pinged:
        if match.away and job.unassigned:
            return Addressee(f"{unassigned()} ({inline(match.name)} is away)")
        return Addressee(addressed(match), recipient_of(match.pinged), match.cover)
    name = "" if alert.owner_hash == NOBODY else inline(match.name if match else alert.owner)
    if name and job.unassigned:
        return Addressee(f"{unassigned()} ({name} cannot be pinged)")
    return Addressee(unassigned() or name)


def direct_destination(job: AlertJob, owner: Owner | None) -> str | None:
    """Returns the direct conversation that gets this owner's alerts today, if one does."""
    if not (job.direct and owner and owner.handle) or (owner.match.away and job.unassigned):
        return None
    member = recipient_of(owner.match.pinged)
    return member and direct_name(member)


def first_destination(job: AlertJob, subject: Subject) -> str:
    """Returns where a new alert is bound for, unless its owner proves to be out of reach."""
    return direct_destination(job, subject.owner) or job.channel_for(subject.route or "")


def route_hash(job: AlertJob, value: str) -> str:
    column, value = job.origin_of(value)
    return keys.route_hash(column, as_code(value)) if job.route else ""


def routed_to(job: AlertJob, alert: Alert) -> str | None:
    """Returns the channel that today's settings give for the alert's route value.

    Returns None where the job has no routes, or the alert records no value of today's `route.by`.
    """
    if job.route is None:
        return None
    is_of_today = alert.route_hash.startswith(route_hash(job, "")[: keys.SHORT_LENGTH])
    by_hash = {route_hash(job, value): channel for value, channel in job.route.to.items()}
    return by_hash.get(alert.route_hash, job.channel if is_of_today else None)


def described(job: AlertJob, alert: Alert, subject: Subject) -> Alert:
    """Returns the alert with what the source says of it. This is no event in its life."""
    facts: dict[str, Any] = {
        "subject": subject.name,
        "about": alert.about or subject.about,
        "identity": keys.identity_hash(subject.id) if subject.id else alert.identity,
        "header": subject.header or alert.header,
        "url": subject.url,
    }
    facts |= subject.deadline._asdict() if subject.deadline else {}
    if (route := subject.route) is not None:
        facts |= {"destination": job.channel_for(route), "route_hash": route_hash(job, route)}
    if owner := subject.owner:
        match = owner.match
        facts |= {"owner": match.name, "owner_hash": keys.owner_hash(owner.id)}
        facts |= {"handle": owner.handle, "owner_id": owner.id}
        if not (alert.cover_hash and life.is_held(alert)):  # leave counts once it is let go
            facts["cover_hash"] = keys.cover_hash(match.cover, match.away) if job.direct else ""
    # Most alerts are unchanged in most runs, and a copy is the dearer step.
    is_same = all(getattr(alert, name) == value for name, value in facts.items())
    return alert if is_same else replace(alert, **facts)


def titled(alert: Alert, content: Message) -> Alert:
    """Returns the alert with the title by which Home lists it."""
    return replace(alert, title=title_in(alert, content))


def title_in(alert: Alert, content: Message) -> str:
    """Returns the text of its notification, less the stage with which a deadline's begins."""
    return cut(_STAGE.sub(r"\1", content.text) if alert.stage else content.text, LONGEST_TITLE)


def followed_from(context: JobContext[AlertJob]) -> datetime:
    span = context.job.follows_for
    return context.now - span if span else LONG_AGO
