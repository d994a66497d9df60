"""An events job, which alerts on each new row of a log: its runs, its check and its views."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from types import MappingProxyType

from bot.alerts.subjects import Draft, Subject
from bot.kinds.alert_views import WindowViews
from bot.kinds.finding import Finding
from bot.kinds.people_check import PeopleCheck
from bot.kinds.rows import RowSubjects
from bot.kinds.views import Explanation
from bot.kinds.window import Judged, WindowRuns, window_findings
from bot.slack.text import inline, when
from jobs.alerts import keys
from jobs.kinds import events as log
from jobs.kinds.events import Event, EventsJob, EventVerdict
from jobs.kinds.window import Window, window_for
from jobs.runtime.times import show_duration
from jobs.runtime.waiting import computed_once
from jobs.settings.context import JobContext
from storage import fingerprints, verdicts
from storage.alerts import Alert


class EventsRuns(WindowRuns[EventsJob, Event]):
    can_stall = False
    _waiting: Mapping[str, EventVerdict] = MappingProxyType({})

    @computed_once
    def row_subjects(self) -> RowSubjects:
        return RowSubjects(self.context, self.roster, f"New in {self.job.name}")

    def rows_since(self, since: datetime) -> list[Event]:
        self.roster  # noqa: B018  (a fault in the people file is told before a slow query)
        read = log.read_log(self.job, since, self.now, self.report)
        self._waiting = read.waiting
        return read.events

    def judge(self, rows: list[Event], window: Window, *, marks_sent: bool) -> Judged:
        review = log.review(self.state, rows, window, self.now, marks_sent=marks_sent)
        owners = self.row_subjects.owners(rows)

        def save() -> None:
            log.save(self.state, review.judgements, self._waiting, self.now)
            self.note_unpinged(owners)

        return Judged(list(self._drafts(review.due, window)), review.counts, review.lags, save)

    def _drafts(self, due: Iterable[Event], window: Window) -> Iterator[Draft]:
        job = self.job.id
        for event in due:
            subject = self.row_subjects.of(event, partial(self._remarks, event.created_at, window))
            at, hashes = event.created_at, (keys.activity_hash(event.key),)
            yield Draft(keys.alert_key(job, event.key), subject, at, at, hashes, at, at)

    def _remarks(self, at: datetime, window: Window) -> Iterator[str]:
        shown = self.job.templates
        if "created_at" not in (*shown.title.columns, *shown.text.columns, *shown.fields):
            yield when(at, self.job.zone)
        if at < window.opens:
            yield f"Arrived late: first seen {show_duration(self.now - at)} after it happened"

    def subjects(self, alerts: list[Alert], rows: list[Event]) -> Iterable[tuple[Alert, Subject]]:
        job = self.job.id
        by_key = {keys.alert_key(job, row.key): row for row in rows} if alerts else {}
        shown = ((e, self.row_subjects.of(by_key[e.key])) for e in alerts if e.key in by_key)
        return ((alert, replace(subject, stays=True)) for alert, subject in shown)

    def made_needless(self, ids: set[str]) -> set[str]:
        return {keys.alert_key(self.job.id, each) for each in ids}


def findings(context: JobContext[EventsJob], people: PeopleCheck) -> Iterator[Finding]:
    kind = EventsRuns(context)
    job, now = kind.job, kind.now
    events = kind.rows_since(now - job.max_lookback)
    pings = kind.row_subjects.check(events, people)
    yield from window_findings(context, [each.created_at for each in events])
    window = window_for(job, context.record(), now, sweep=True)
    past = [each for each in events if each.created_at <= now]
    due = len(log.review(kind.state, past, window, kind.now, marks_sent=False).due)
    yield from kind.limit_findings(due)
    yield from pings


_VERDICTS = {
    EventVerdict.ALERTED: "Alerted.",
    EventVerdict.MARKED_SENT: "No alert: an admin marked it as already sent.",
    EventVerdict.TOO_EARLY: "No alert: it is from before Duebell began to watch.",
    EventVerdict.FUTURE: "No alert yet: its created_at was in the future, and it waits until then.",
    EventVerdict.UNREADABLE: (
        "No alert yet: its created_at cannot be read. `duebell check` says why."
    ),
}


class EventsViews(WindowViews[EventsJob]):
    runs = EventsRuns

    def subject_in(self, url: str) -> str | None:
        return self.job.templates.url.key_in(url)

    def explain(self, subject: str) -> Sequence[Explanation]:
        if alerted := super().explain(subject):
            return alerted
        title = f"*{inline(subject)}* in {self.job.name}"
        mark = fingerprints.find(self.state, [keys.activity_hash(subject)])
        judged = verdicts.of_activities(self.state, [subject]).get(subject)
        if judged is None:
            return [Explanation([title, _VERDICTS[EventVerdict.MARKED_SENT]])] if mark else []
        seen = when(judged.first_seen, self.job.zone)
        line = f"• First seen {seen}. {_VERDICTS[EventVerdict(judged.verdict)]}"
        handle = self.roster.anyone(judged.owner).handle if judged.owner else None
        return [Explanation([title, line], handle)]
