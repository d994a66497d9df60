"""A conditions job: an alert for each row of a set, for as long as the row is in it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from bot.kinds.finding import Finding, passed, warned
from bot.kinds.people_check import PeopleCheck
from bot.kinds.rows.subjects import RowSubjects
from bot.kinds.whole_set import SetKind, WholeSet
from jobs.alerts.keys import subject_hash
from jobs.kinds.conditions import ConditionsJob, read_set
from jobs.runtime.times import show_duration
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import counted
from storage.backlog import UNKNOWN_ASSIGNEE

GONE = "the condition no longer holds"


class Conditions(SetKind[ConditionsJob]):
    pause_effect = "What still holds afterwards alerts then."

    @computed_once
    def _subjects(self) -> RowSubjects:
        return RowSubjects(self.context, self.roster, f"Found by {self.job.name}")

    def read(self) -> WholeSet:
        subjects, rows = self._subjects, read_set(self.job, self.state, self.now, self.report)
        subjects.owners(rows.values())
        shown = (subjects.of(row, follows_values=True) for row in rows.values())
        by_about = {each.about: each for each in shown}
        if unknown := [key for key, row in rows.items() if row.owner is UNKNOWN_ASSIGNEE]:
            # An owner that cannot be read is no handover.
            for about in set(map(subject_hash, unknown)) & {e.about or "" for e in self.followed()}:
                by_about[about] = replace(by_about[about], owner=None)
        return WholeSet(by_about, by_about.keys(), lambda alert: GONE, self.job.resolve_after)

    def why_still_open(self, gone_for: timedelta) -> str:
        if gone_for < self.job.resolve_after:
            return f"It is resolved once that has lasted {show_duration(self.job.resolve_after)}."
        return super().why_still_open(gone_for)

    def subject_in(self, url: str) -> str | None:
        return self.job.templates.url.key_in(url)

    def check(self, people: PeopleCheck, in_channel: set[str] | None) -> Iterator[Finding]:
        job, where, rows = (
            self.job,
            self.context.where,
            read_set(self.job, self.state, self.now, self.report),
        )
        pings = self._subjects.check(rows.values(), people, in_channel)
        yield passed(
            f"{where}: sources.{job.source} answers with all that the settings name, and the "
            f"{'jql' if job.jql else 'query'} finds {counted(len(rows), 'row')}"
        )
        yield from map(warned, self.report.warnings)
        yield from self.check_raising(rows)
        yield from pings
