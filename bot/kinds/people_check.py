"""Who would not be pinged, and the people-file lines that would mend it."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from bot.kinds.finding import Finding, passed, warned
from jobs.kinds.job import Job
from jobs.people.people_file import COLUMNS
from jobs.people.roster import Match, Roster
from jobs.runtime.fields import SLACK_USER_ID
from jobs.runtime.report import RunReport
from jobs.runtime.values import fold, looks_like_a_formula
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import JobContext, load_roster
from jobs.settings.root import Settings
from jobs.sources.csv_file import read_csv
from storage.state import State
from storage.tickets import Assignee

MOST_NAMES_COMPARED = 500


class PeopleCheck:
    def __init__(
        self, settings: Settings, state: State, now: datetime, in_channels: Mapping[str, set[str]]
    ) -> None:
        self.roster: Roster | None = None
        self._in_channels = in_channels  # their members, by job, once its channels are checked
        self._settings = settings
        self._state = state
        self._now = now

    def file(self) -> Iterator[Finding]:
        report = RunReport()
        self.roster = load_roster(self._settings, self._state, self._now, report)
        yield from map(warned, report.warnings)
        if self._settings.people:
            yield passed(f"people: {counted(len(self.roster.people), 'row')} read")
        if any(source.can_assign for source in self._settings.sources.values()):
            lacking = [each.name for each in self.roster.people if not each.jira_id]
            if lacking or not self.roster.people:
                who = some_of(lacking, 20) or "anyone"
                yield warned(f"people: Assign to me needs a jira_id, and there is none for {who}")

    def named_in_settings(self, jobs: Sequence[Job]) -> Iterator[Finding]:
        named = [("slack.admins", admin) for admin in self._settings.slack.admins]
        named += [
            (f"jobs.{job.name}.{at}", each) for job in jobs for at, each in job.members_named()
        ]
        for name, rota in self._settings.rotas.items():
            named += [(f"rotas.{name}.fallback", each) for each in rota.fallback]
        for where, member_id in named:
            if SLACK_USER_ID.fullmatch(member_id) and (fault := self._fault_of(member_id)):
                yield warned(f"{where}: {member_id} is {fault}. Copy the member ID from a profile")

    def _fault_of(self, member_id: str | None) -> str:
        if self.roster is None or member_id is None:
            return ""
        if self.roster.is_unknown(member_id):
            return "not the ID of any Slack member"
        return self.roster.why_unreachable(member_id)

    def pings(self, job: Job, matches: Sequence[tuple[str, Match]]) -> Iterator[Finding]:
        where = job.where
        reasons = ((name, match.reason or self._fault_of(match.pinged)) for name, match in matches)
        unpinged = {name: reason for name, reason in reasons if reason}
        if unpinged:
            yield warned(
                f"{where}: {counted(len(unpinged), 'person', 'people')} would not be pinged: "
                f"{some_of((f'{name} ({why})' for name, why in unpinged.items()), 20)}. "
                "Give each one row in the people file, with the slack_id of an active member and "
                "no other account's jira_id",
                *self.likely_lines(unpinged),
            )
        in_channel = None if job.direct else self._in_channels.get(job.name)
        outside = [
            f"the cover of {name}" if match.cover else name
            for name, match in matches
            if in_channel is not None
            and name not in unpinged
            and SLACK_USER_ID.fullmatch(match.pinged or "")
            and match.pinged not in in_channel
        ]
        if outside:
            yield warned(
                f"{where}: not in {' or '.join(job.channels)}, where a ping may not reach them: "
                f"{some_of(outside, 20)}. Invite them"
            )
        if not unpinged and not outside:
            yield passed(f"{where}: {counted(len(matches), 'person', 'people')} can be pinged")

    def assignees(self, job: Job, assignees: Iterable[Assignee]) -> Iterator[Finding]:
        if roster := self.roster:
            matches = [(each.name, roster.assignee(each)) for each in assignees if each.id]
            yield from self.pings(job, matches)

    def likely_lines(self, names: Iterable[str]) -> list[str]:
        """Suggest rows for the people file, in its own columns and with what it already says."""
        columns, separator, known = list(COLUMNS), ",", {}
        preface = [f"Begin the people file with the header row {csv_line(columns, separator)}"]
        if path := self._settings.people:
            table = read_csv(path, self._settings.encoding, ["name"])
            columns, separator = table.columns, table.separator
            known = {fold(row["name"]): row for row in table.named_rows()}
            preface = []
            if "slack_id" not in columns:
                columns, preface = [*columns, "slack_id"], ["Add a last column named slack_id."]
        lines = []
        for name in names:
            row, member = known.get(fold(name), {}), self.roster and self.roster.suggestion(name)
            if member and member.id != row.get("slack_id"):
                row = row | {"name": name, "slack_id": member.id}
                lines.append(csv_line([row.get(column, "") for column in columns], separator))
        question = "These match a Slack member's full name. If it is them, make this their row:"
        return [*preface, question, *lines] if lines else []


def warn_of_near_misses(context: JobContext[Job], roster: Roster, owners: Iterable[str]) -> None:
    # A mistaken query may give as many owners as rows, and comparing names is slow.
    near = ((name, roster.near_miss(name)) for name in sorted(owners)[:MOST_NAMES_COMPARED])
    if pairs := [f'"{name[:60]}" (it has "{listed}")' for name, listed in near if listed]:
        context.report.warn(
            f"{context.where}: no ping goes to {some_of(pairs, 5)}, whom the people file does not "
            "list by that name. If it is the same person, correct the file"
        )


def csv_line(cells: Sequence[str], separator: str = ",") -> str:
    """Write a row of the people file."""
    # The space keeps a spreadsheet from running it, and reading trims the space.
    cells = [f" {cell}" if looks_like_a_formula(cell) else cell for cell in cells]
    line = io.StringIO()
    # The writer quotes a line break only if its own line end holds one.
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
