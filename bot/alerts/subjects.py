"""What a kind of job tells the shared code: new alerts, and what the source shows of old ones."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.alerts.stamp import ROUNDING
from bot.delivery.destinations import direct_name, recipient_of
from bot.slack.blocks import Message
from bot.slack.text import addressed, inline, mentions
from jobs.alerts import keys, life
from jobs.kinds.job import AlertJob
from jobs.people.roster import Match, Roster
from jobs.settings.context import JobContext
from storage import alerts
from storage.alerts import Alert, Owed

NOBODY = keys.owner_hash("")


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


@dataclass(frozen=True, slots=True)
class Subject:
    """A case, a row or a ticket, as the source shows it now."""

    name: str  # compared exactly
    owner: Owner | None  # None leaves an alert with the owner that it has
    header: str = ""  # the kind of alert, in our own words: the state keeps no customer's text
    url: str = ""
    route: str = ""  # its value in the column or field that `route.by` names
    content: Callable[[], Message] | None = None  # called only where a message is due
    content_hash: str = ""  # where given, the message is edited whenever this changes
    fields: Mapping[str, str] = field(default_factory=dict)  # shown once it is resolved
    stage: int | None = None  # None leaves an alert with the stage and the warning that it has
    warning: str = ""  # the last one that it has passed, by its own value, in up to 12 characters
    stage_is_news: bool = False  # whether the owner of an existing alert is to be pinged
    stage_line: str = ""  # with these words
    paused: bool = False
    over: str = ""  # why it is resolved, if it is, ready to stand in a message
    still_pings: bool = False  # even if it is resolved before it is posted
    id: str = ""  # the source's own, where it has one that outlasts a change of name

    @property
    def about(self) -> str:
        return keys.subject_hash(self.name)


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
    """Who is pinged for the alert today."""
    if alert.owner_hash == NOBODY:
        return Addressee(mentions(job.unassigned))
    if alert.handle is None:
        return Addressee(inline(alert.owner))
    match = roster.member(alert.handle)
    match = replace(match, name=alert.owner or match.name)
    if match.away and job.unassigned:
        return Addressee(f"{mentions(job.unassigned)} ({inline(match.name)} is away)")
    return Addressee(addressed(match), recipient_of(match.pinged), match.cover)


def first_destination(job: AlertJob, subject: Subject) -> str:
    """Where a new alert is bound for, unless its owner proves to be out of reach."""
    member = recipient_of(subject.owner.match.pinged) if job.direct and subject.owner else None
    return direct_name(member) if member else job.channel_for(subject.route)


def described(job: AlertJob, alert: Alert, subject: Subject) -> Alert:
    """The alert with what the source says of it. This is no event in its life."""
    facts = {
        "subject": subject.name,
        "about": alert.about or subject.about,
        "identity": keys.identity_hash(subject.id) if subject.id else alert.identity,
        "header": subject.header or alert.header,
        "url": subject.url,
        "destination": job.channel_for(subject.route),
    }
    if owner := subject.owner:
        facts |= {"owner": owner.match.name, "owner_hash": keys.owner_hash(owner.id)}
        facts |= {"handle": owner.handle}  # type: ignore[dict-item]
    # Most alerts are unchanged in most runs, and a copy is the dearer step.
    is_same = all(getattr(alert, name) == value for name, value in facts.items())
    return alert if is_same else replace(alert, **facts)  # type: ignore[arg-type]


def follow(context: JobContext[AlertJob], shown: Iterable[tuple[Alert, Subject]]) -> None:
    """Bring each unresolved alert into line with its subject. Call inside the transaction in which
    the alerts were read, since a click may change one at any time.
    """
    pairs = sorted(shown, key=lambda pair: pair[0].activity_at, reverse=True)
    # A new owner hears of a subject once, however many alerts it has.
    knowing = {(subject.name, alert.owner_hash) for alert, subject in pairs if alert.owner_knows}
    changed = []
    for before, subject in pairs:
        alert = described(context.job, before, subject)
        if before.activity_at > context.now + ROUNDING:
            continue  # on a clock set back to before it was raised, a deadline would look far off
        if subject.over:
            alert = _resolved(context, alert, subject)
        else:
            alert = _with_owner(context, before, alert, knowing)
            alert = _with_progress(context, alert, subject)
        if alert is not before:
            changed.append(alert)
    alerts.save(context.state, changed)


def _resolved(context: JobContext[AlertJob], alert: Alert, subject: Subject) -> Alert:
    context.report.counts["resolved"] += 1
    news = {"fields": dict(subject.fields)} if subject.fields else {}
    alert = life.show_news(alert, news, alert.content_hash) if news else alert
    return life.resolve(alert, subject.over, context.now, still_pings=subject.still_pings)


def _with_owner(
    context: JobContext[AlertJob], before: Alert, alert: Alert, knowing: set[tuple[str, str]]
) -> Alert:
    if alert.owner_hash == before.owner_hash or (alert.handle and alert.handle == before.handle):
        return alert
    if not before.owner_hash:  # the first release kept only a name to display
        return life.rename(alert) if before.handle else alert
    is_news = (alert.subject, alert.owner_hash) not in knowing
    knowing.add((alert.subject, alert.owner_hash))
    has_reader = alert.handle or (alert.owner_hash == NOBODY and context.job.unassigned)
    context.report.counts["handed_over"] += 1
    return life.hand_over(alert, context.now, pings=bool(is_news and has_reader))


def _with_progress(context: JobContext[AlertJob], alert: Alert, subject: Subject) -> Alert:
    alert = life.go_missing(life.pause(alert, subject.paused, context.now), None)
    if subject.stage is not None and not subject.paused:
        is_news = subject.stage_is_news
        alert = life.reach_stage(alert, subject.stage, subject.warning, is_news=is_news)
    news = alert.news or {}
    if alert.owed == Owed.STAGE and subject.stage_line != news.get("line"):
        alert = replace(alert, news=news | {"line": subject.stage_line})
    if subject.content and subject.content_hash not in ("", alert.content_hash):
        news = {"content": subject.content().payload()}
        alert = life.show_news(alert, news, subject.content_hash)
    return alert
