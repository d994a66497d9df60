"""How many resolved tickets met their due times, under today's SLA table and under another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from statistics import quantiles

from jobs.kinds.overdue.doubts import has_no_row, warn_of_unjudged
from jobs.kinds.overdue.reading import add_values, categories_of, histories_of, wanted_by
from jobs.kinds.overdue.settings import OverdueJob, TableSettings
from jobs.kinds.overdue.tables import policy_of, read_sla, read_stores
from jobs.runtime.errors import SettingsError
from jobs.runtime.report import RunReport
from jobs.runtime.values import as_code, fold
from jobs.runtime.wording import counted, did_you_mean
from jobs.sla.policy import Policy
from jobs.tickets.reading import distinct_tickets, read_histories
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
    tickets = list(filter(keep, read_resolved(job, policy, start, end, now, report, by)))
    current = results_of(job, job.where, tickets, policy, report, by)
    if not (trial and tried):
        return Report(current, None)
    if own := sum(job.due in each.dates for each in tickets):
        report.warn(
            f"{job.where}.due: the trial changes nothing for {counted(own, 'ticket')} with a due "
            "value, which wins over any SLA table"
        )
    tickets = [tried.judge(each, now) for each in tickets]
    return Report(current, results_of(job, trial.name, tickets, tried, report, by))


def read_resolved(
    job: OverdueJob,
    policy: Policy,
    start: datetime,
    end: datetime,
    now: datetime,
    report: RunReport,
    by: Sequence[str] = (),
) -> list[Ticket]:
    """Read and judge the `past` tickets of that span. Raises a Failure."""
    # `past` need not return what is only shown, or what only a deadlines job routes by.
    names = {*job.match, *by, *([job.route.by] if job.route else ())}
    further = dict.fromkeys(by, "--by")
    wanted = wanted_by(job, further)
    wanted = replace(
        wanted, search=job.search_for_past(), resolved=(start, end), priority_order=False,
        details={name: at for name, at in wanted.details.items() if name in names},
        all_histories=wanted.history,
    )  # fmt: skip
    stores = read_stores(job, report)
    with job.tickets_source.open(report) as source:
        tickets = distinct_tickets(source, wanted, report)
        add_values(job, tickets, stores, RunReport(), further)
        if pausable := list(filter(policy.can_pause, tickets)):
            read_histories(histories_of(job, source, now, report), pausable, job.pausing)
    for ticket in tickets:
        ticket.is_closed, ticket.route = True, ticket.details[job.route.by] if job.route else ""
        policy.judge(ticket, now)
    return tickets


def _dimension(job: OverdueJob, typed: str) -> str:
    names = {fold(name): name for name in ("store", "region", *job.match, *job.show)}
    if fold(typed) not in names:
        hint = did_you_mean(typed, names.values()) or f" Name one of: {', '.join(names.values())}"
        raise SettingsError(f'--by: {job.name} has no value "{typed[:40]}" to group by.{hint}')
    return names[fold(typed)]


def results_of(
    job: OverdueJob,
    where: str,
    tickets: Sequence[Ticket],
    policy: Policy,
    report: RunReport,
    by: Sequence[str] = (),
) -> Results:
    """Score tickets that the policy has judged."""
    warn_of_unjudged(where, tickets, report)
    if untimed := [each for each in tickets if each.timings[0].verdict is Verdict.NO_LEAD_TIME]:
        report.warn(
            f"{where}: {counted(len(untimed), 'ticket')} cannot be judged: there is no SLA row "
            f"for category {categories_of(untimed)}"
        )
    if tickets and has_no_row(policy, tickets) and not any(job.due in e.dates for e in tickets):
        categories = categories_of(tickets)
        report.warn(f"{where}: no ticket's category has an SLA row. They have {categories}")

    def week_of(ticket: Ticket) -> tuple[str, str]:
        day = job.local_date(ticket.resolved_at or ticket.created_at)
        return (str(day - timedelta(days=day.weekday())),) * 2

    def value_of(name: str) -> Grouping:
        return lambda each: (as_code(each.details[name]), each.details[name] or f"No {name}")

    groupings: dict[str, Grouping] = {
        "category": lambda each: (as_code(each.category), each.category or "No category"),
        "assignee": lambda each: (
            each.assignee.id,
            (each.assignee if each.assignee.id else UNASSIGNED).name,
        ),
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
