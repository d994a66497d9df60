"""A conditions job, which alerts on each row of a set for as long as the row is in it."""

from collections.abc import Iterator
from dataclasses import replace

from bot.kinds.alert_views import SetViews
from bot.kinds.finding import Finding, passed, warned
from bot.kinds.people_check import PeopleCheck
from bot.kinds.rows import RowSubjects
from bot.kinds.whole_set import SetRuns, WholeSet
from jobs.alerts.keys import subject_hash
from jobs.kinds.conditions import ConditionsJob, read_set
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted
from jobs.settings.context import JobContext
from jobs.sources.tickets import Wanted
from jobs.tickets.trust import weigh
from storage.tickets import UNKNOWN_ASSIGNEE

GONE = "the condition no longer holds"


class ConditionsRuns(SetRuns[ConditionsJob]):
    @computed_once
    def row_subjects(self) -> RowSubjects:
        return RowSubjects(self.context, self.roster, f"Found by {self.job.name}")

    def read(self) -> None:
        self.roster  # noqa: B018  (a fault in the people file is told before a slow query)
        self._rows = read_set(self.job, self.state, self.now, self.report)

    def whole_set(self) -> WholeSet:
        subjects, rows = self.row_subjects, self._rows
        subjects.owners(rows.values())
        shown = (subjects.of(row, follows_values=True) for row in rows.values())
        by_about = {each.about: each for each in shown}
        unreadable = [row for row in rows.values() if row.owner is UNKNOWN_ASSIGNEE]
        known = self.abouts_by_id(row.source_id for row in unreadable)
        alerted = {each.about for each in self.followed()} if unreadable else ()
        for row in unreadable:  # an owner that cannot be read is no handover
            if known.get(row.source_id, about := subject_hash(row.key)) in alerted:
                by_about[about] = replace(by_about[about], owner=None)
        search = f"{self.job.source} {self.job.query or self.job.jql}"
        trust = weigh(self.state, search, len(rows), self.now, self.resolve_after)
        return WholeSet(by_about, by_about.keys(), lambda alert: GONE, trust)


def findings(context: JobContext[ConditionsJob], people: PeopleCheck) -> Iterator[Finding]:
    job, where, report, runs = context.job, context.where, context.report, ConditionsRuns(context)
    with job.tickets_source.open(report) as source:
        yield from map(passed, source.verify(Wanted(where, job.search, job.zone, category=())))
    rows = read_set(job, context.state, context.now, report)
    pings = runs.row_subjects.check(rows.values(), people)
    yield passed(
        f"{where}: sources.{job.source} answers with all that the settings name, and the "
        f"{'jql' if job.jql else 'query'} finds {counted(len(rows), 'row')}"
    )
    yield from map(warned, report.warnings)
    yield from runs.check_raising(map(subject_hash, rows))
    yield from pings


class ConditionsViews(SetViews[ConditionsJob]):
    runs = ConditionsRuns
    pause_effect = "What still holds afterwards alerts then."

    def subject_in(self, url: str) -> str | None:
        return self.job.templates.url.key_in(url)
