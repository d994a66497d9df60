"""How many resolved tickets met their due time, under today's SLA table and under another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import quantiles

from jobs.calendar.clock import Pause
from jobs.kinds.overdue.reading import categories_of, read_rules, warn_of_unjudged
from jobs.kinds.overdue.settings import OverdueJob, TableSettings
from jobs.kinds.overdue.source import open_source
from jobs.kinds.overdue.tables import read_targets
from jobs.runtime.errors import SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_code
from jobs.runtime.wording import counted
from jobs.sla.rules import UNJUDGED, Pauses, Rules, Verdict
from jobs.sla.timing import Basis
from jobs.sources.tickets import Ticket, Wanted
from storage.backlog import Assignee

BAR_WIDTH = 10
# A source stamps a resolution and the change of status that goes with it a moment apart.
_ONE_STEP = timedelta(seconds=5)


@dataclass(frozen=True)
class Score:
    met: int
    missed: int
    not_judged: int
    # Of the working time used, less pauses. None where no ticket is judged.
    median: timedelta | None
    p90: timedelta | None

    @property
    def judged(self) -> int:
        return self.met + self.missed

    @property
    def resolved(self) -> int:
        return self.judged + self.not_judged

    @property
    def share_met(self) -> float | None:
        return self.met / self.judged if self.judged else None

    @property
    def percent(self) -> str:
        """Rounded down, so that 100% means that none was missed."""
        return f"{100 * self.met // self.judged}%" if self.judged else "-"

    @property
    def bar(self) -> str:
        filled = BAR_WIDTH * self.met // self.judged if self.judged else 0
        return ("█" * filled).ljust(BAR_WIDTH, "░")


@dataclass(frozen=True)
class Results:
    """Categories and assignees come largest first, and weeks in order, named by their Monday."""

    total: Score
    by_category: dict[str, Score]
    by_assignee: dict[str, Score]
    by_week: dict[str, Score]

    @property
    def groups(self) -> dict[str, dict[str, Score]]:
        return {"category": self.by_category, "assignee": self.by_assignee, "week": self.by_week}


@dataclass(frozen=True)
class Report:
    current: Results
    trial: Results | None


@dataclass(frozen=True, slots=True)
class _Outcome:
    ticket: Ticket
    week: date
    met: bool | None = None
    used: timedelta | None = None
    problem: str = ""


def read_report(
    job: OverdueJob,
    start: datetime,
    end: datetime,
    now: datetime,
    report: RunReport,
    *,
    trial: Path | None = None,
    keep: Callable[[str, Assignee], bool] | None = None,
) -> Report:
    """Judges the `past` tickets that were resolved from `start` and before `end`.

    `trial` is another SLA file. `keep` is given a ticket's route value and assignee, and says
    whether it counts. Raises a SettingsError if the job has no `past`, and a Failure unless the
    source is read whole.
    """
    where = f"jobs.{job.name}"
    if job.past is None:
        example = "resolved is not EMPTY" if job.jql else "SELECT …, resolved_at FROM …"
        raise SettingsError(
            f'{where}: a report needs the search for resolved tickets. Add past = "{example}"'
        )
    rules = read_rules(job, report)
    tried = None
    if trial:
        targets = read_targets(job, report, TableSettings(file=trial))
        tried = replace(rules, targets=targets)
    route_by = (job.route.by,) if job.route and keep else ()
    wanted = Wanted(job.past, details=route_by, due=job.due, resolved=(start, end))
    with open_source(job, report) as source:
        tickets = [
            each
            for each in source.tickets(wanted)
            if not keep or keep(rules.value(each, *route_by) if route_by else "", each.assignee)
        ]
        pausable = [t for t in tickets if rules.can_pause(t) or (tried and tried.can_pause(t))]
        pauses = source.pauses(pausable, now)
    if tried and (own := sum(each.due is not None for each in tickets)):
        report.warn(
            f"{where}.due: the trial changes nothing for {counted(own, 'ticket')} with a due "
            "value, which wins over any SLA table"
        )
    return Report(
        _results(where, tickets, rules, pauses, report),
        _results(trial.name, tickets, tried, pauses, report) if trial and tried else None,
    )


def _results(
    where: str, tickets: Sequence[Ticket], rules: Rules, pauses: Pauses, report: RunReport
) -> Results:
    outcomes = [_outcome(each, rules, pauses.get(each.key, ())) for each in tickets]
    warn_of_unjudged(where, {o.ticket.key: o.problem for o in outcomes if o.problem}, report)
    if rules.targets and tickets and not any(each.due or rules.has_row(each) for each in tickets):
        categories = categories_of(tickets)
        report.warn(f"{where}: no ticket's category has an SLA row. They have {categories}")
    return Results(
        total=_score(outcomes),
        by_category=_scores(
            outcomes, lambda o: (as_code(o.ticket.category), o.ticket.category or "No category")
        ),
        by_assignee=_scores(outcomes, lambda o: (o.ticket.assignee.id, o.ticket.assignee.name)),
        by_week=dict(sorted(_scores(outcomes, lambda o: (str(o.week), str(o.week))).items())),
    )


def _outcome(ticket: Ticket, rules: Rules, pauses: Sequence[Pause] | str) -> _Outcome:
    resolved_at = ticket.resolved_at
    assert resolved_at, "only resolved tickets are read"
    day = rules.business.date_of(resolved_at)
    week = day - timedelta(days=day.weekday())
    if resolved_at < ticket.created_at - _ONE_STEP:
        return _Outcome(ticket, week, problem="it was resolved before it was created")
    if pauses and not isinstance(pauses, str):
        *earlier, last = pauses
        if last.end and resolved_at - last.end <= _ONE_STEP:  # it was resolved while paused
            pauses = [*earlier, last._replace(end=None)]
    timing = rules.timing(ticket, pauses, resolved_at)
    if timing.verdict in UNJUDGED:
        problem = timing.problem or f'no SLA row for category "{ticket.category[:40]}"'
        return _Outcome(ticket, week, problem=problem)
    missed = (
        timing.verdict == Verdict.OVERDUE
        or timing.basis == Basis.JIRA_SLA_MISSED
        or (timing.due_at is not None and resolved_at > timing.due_at)
    )
    return _Outcome(ticket, week, not missed, timing.used)


def _scores(
    outcomes: Iterable[_Outcome], group_of: Callable[[_Outcome], tuple[str, str]]
) -> dict[str, Score]:
    """`group_of` gives an identity and a label. Namesakes stay apart, and are numbered."""
    groups, labels = defaultdict(list), dict[str, str]()
    for outcome in outcomes:
        identity, label = group_of(outcome)
        labels.setdefault(identity, label)
        groups[identity].append(outcome)
    scores: dict[str, Score] = {}
    for identity in sorted(groups, key=lambda each: (-len(groups[each]), labels[each], each)):
        label, number = labels[identity], 1
        while label in scores:
            number += 1
            label = f"{labels[identity]} ({number})"
        scores[label] = _score(groups[identity])
    return scores


def _score(outcomes: Sequence[_Outcome]) -> Score:
    met, missed = (sum(each.met is wanted for each in outcomes) for wanted in (True, False))
    used = [each.used.total_seconds() for each in outcomes if each.used is not None]
    # A spreadsheet's PERCENTILE, which gives a lone value back.
    tenths = quantiles(used, n=10, method="inclusive") if len(used) > 1 else used * 9
    median, p90 = (timedelta(seconds=tenths[n]) if tenths else None for n in (4, 8))
    return Score(met, missed, len(outcomes) - met - missed, median, p90)
