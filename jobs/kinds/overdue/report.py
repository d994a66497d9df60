"""How many resolved tickets met their due times, under today's SLA table and under another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from statistics import quantiles

from jobs.kinds.overdue.doubts import warn_of_unscored
from jobs.kinds.overdue.reading import read_resolved
from jobs.kinds.overdue.settings import OverdueJob, TableSettings
from jobs.kinds.overdue.tables import policy_of, read_sla
from jobs.runtime.errors import SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.times import show_span
from jobs.runtime.values import as_code, fold
from jobs.runtime.wording import counted, did_you_mean
from storage.tickets import RESOLUTION, UNASSIGNED, Ticket, Timing, Verdict

BAR_WIDTH = 10

Outcome = tuple[Ticket, Timing]
Grouping = Callable[[Ticket], tuple[str, str]]  # gives a ticket's group as an identity and a label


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
    def percent_met(self) -> int:
        """Rounded down, so that 100 means that none was missed."""
        return 100 * self.met // (self.judged or 1)

    @property
    def percent(self) -> str:
        return f"{self.percent_met}%" if self.judged else "-"

    def in_words(self, *, with_times: bool = False) -> str:
        """Write such as "80% met (4 of 5), 1 not judged"."""
        parts = [f"{self.percent} met ({self.met:,} of {self.judged:,})"] if self.judged else []
        if with_times and self.median is not None and self.p90 is not None:
            parts += [f"median {show_span(self.median)}", f"90% within {show_span(self.p90)}"]
        if self.not_judged:
            parts.append(f"{self.not_judged:,} not judged")
        return ", ".join(parts) or "no tickets"

    @property
    def bar(self) -> str:
        filled = BAR_WIDTH * self.met // self.judged if self.judged else 0
        return ("█" * filled).ljust(BAR_WIDTH, "░")


@dataclass(frozen=True)
class Results:
    """One timer's scores. Groups come largest first, but weeks in order, named by their Monday."""

    total: Score
    groups: dict[str, dict[str, Score]]  # by category, assignee, week and any name asked for
    timers: dict[str, "Results"] = field(default_factory=dict)  # the further ones

    @property
    def by_timer(self) -> dict[str, "Results"]:
        return {RESOLUTION: self, **self.timers}


@dataclass(frozen=True)
class Report:
    current: Results
    trial: Results | None


def read_report(
    job: OverdueJob,
    start: datetime,
    end: datetime,
    now: datetime,
    report: RunReport,
    *,
    trial: Path | None = None,
    by: Sequence[str] = (),
    keep: Callable[[Ticket], bool] = lambda ticket: True,
) -> Report:
    """Score the `past` tickets that were resolved from `start` and before `end`.

    `trial` is another SLA file, and `by` names further values to group by. Raises a Failure.
    """
    by = [_dimension(job, name) for name in by]
    policy = policy_of(job, read_sla(job), report)
    tried = trial and policy_of(job, read_sla(job, TableSettings(file=trial)), report)
    tickets = list(filter(keep, read_resolved(job, policy, (start, end), now, report, by)))
    warn_of_unscored(job.where, policy, tickets, report)
    current = results_of(job, tickets, by)
    if not (trial and tried):
        return Report(current, None)
    if own := sum(job.due in each.dates for each in tickets):
        report.warn(
            f"{job.where}.due: the trial changes nothing for {counted(own, 'ticket')} with a due "
            "value, which wins over any SLA table"
        )
    tickets = [tried.judge(each, now) for each in tickets]
    warn_of_unscored(trial.name, tried, tickets, report)
    return Report(current, results_of(job, tickets, by))


def _dimension(job: OverdueJob, typed: str) -> str:
    names = {fold(name): name for name in ("store", "region", *job.match, *job.show)}
    if fold(typed) not in names:
        hint = did_you_mean(typed, names.values()) or f" Name one of: {', '.join(names.values())}"
        raise SettingsError(f'--by: {job.name} has no value "{typed[:40]}" to group by.{hint}')
    return names[fold(typed)]


def results_of(job: OverdueJob, tickets: Iterable[Ticket], by: Sequence[str] = ()) -> Results:
    """Score resolved tickets that have been judged."""

    def week_of(ticket: Ticket) -> tuple[str, str]:
        day = job.local_date(ticket.resolved_at or ticket.created_at)
        return (str(day - timedelta(days=day.weekday())),) * 2

    def value_of(name: str) -> Grouping:
        return lambda each: (as_code(each.details[name]), each.details[name] or f"No {name}")

    groupings: dict[str, Grouping] = {
        "category": lambda each: (as_code(each.category), each.category or "No category"),
        "assignee": lambda e: (e.assignee.id, (e.assignee if e.assignee.id else UNASSIGNED).name),
        "week": week_of,
    }
    groupings |= {name: value_of(name) for name in by if fold(name) not in groupings}
    outcomes = defaultdict(list)
    for ticket in tickets:
        for timing in ticket.timings:
            if not timing.is_idle:
                outcomes[timing.timer].append((ticket, timing))

    def of_timer(name: str) -> Results:
        groups = {by: _scores(outcomes[name], grouping) for by, grouping in groupings.items()}
        groups["week"] = dict(sorted(groups["week"].items()))
        return Results(_score(outcomes[name]), groups)

    return replace(of_timer(RESOLUTION), timers={name: of_timer(name) for name in job.timers})


def _scores(outcomes: Iterable[Outcome], group_of: Grouping) -> dict[str, Score]:
    """Score each group. Namesakes stay apart, and are numbered."""
    groups, labels = defaultdict(list), dict[str, str]()
    for outcome in outcomes:
        identity, label = group_of(outcome[0])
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


def _score(outcomes: Sequence[Outcome]) -> Score:
    judged = [each for _, each in outcomes if each.verdict in (Verdict.MET, Verdict.MISSED)]
    met = sum(each.verdict is Verdict.MET for each in judged)
    used = [each.used.total_seconds() for each in judged if each.used is not None]
    # A spreadsheet's PERCENTILE, which gives a lone value back.
    tenths = quantiles(used, n=10, method="inclusive") if len(used) > 1 else used * 9
    median, p90 = (timedelta(seconds=tenths[n]) if tenths else None for n in (4, 8))
    return Score(met, len(judged) - met, len(outcomes) - len(judged), median, p90)
