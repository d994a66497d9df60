"""A conditions job: an alert for each row of a set, for as long as the row is in it."""

from dataclasses import replace

from bot.kinds.rows.subjects import RowSubjects
from bot.kinds.whole_set import SetRuns, WholeSet
from jobs.alerts.keys import subject_hash
from jobs.kinds.conditions import ConditionsJob, read_set
from jobs.runtime.waiting import computed_once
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
        if unknown := [key for key, row in rows.items() if row.owner is UNKNOWN_ASSIGNEE]:
            # An owner that cannot be read is no handover.
            for about in set(map(subject_hash, unknown)) & {e.about for e in self.followed()}:
                by_about[about] = replace(by_about[about], owner=None)
        search = f"{self.job.source} {self.job.query or self.job.jql}"
        trust = weigh(self.state, search, len(rows), self.now, self.resolve_after)
        return WholeSet(by_about, by_about.keys(), lambda alert: GONE, trust)
