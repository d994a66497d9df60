"""An events job: an alert for each new row of a log."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from types import MappingProxyType

from bot.alerts.subjects import Draft, Subject
from bot.kinds.rows.subjects import RowSubjects
from bot.kinds.window import Judged, WindowRuns
from bot.slack.text import when
from jobs.alerts import keys
from jobs.kinds import events as log
from jobs.kinds.events import Event, EventsJob, Verdict
from jobs.kinds.window import Window
from jobs.runtime.times import show_duration
from jobs.runtime.waiting import computed_once
from storage.alerts import Alert


class EventsRuns(WindowRuns[EventsJob, Event]):
    can_stall = False
    _waiting: Mapping[str, Verdict] = MappingProxyType({})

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
