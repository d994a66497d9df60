"""Every kind of job, by the name that the settings give it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bot.kinds.cases.check import findings as check_cases
from bot.kinds.cases.runs import CasesRuns
from bot.kinds.cases.views import CasesViews
from bot.kinds.conditions import ConditionsRuns, ConditionsViews
from bot.kinds.conditions import findings as check_conditions
from bot.kinds.deadlines.check import findings as check_deadlines
from bot.kinds.deadlines.runs import DeadlinesRuns
from bot.kinds.deadlines.views import DeadlinesViews
from bot.kinds.events import EventsRuns, EventsViews
from bot.kinds.events import findings as check_events
from bot.kinds.finding import Finding
from bot.kinds.overdue.check import findings as check_overdue
from bot.kinds.overdue.commands import BUTTONS, COMMAND
from bot.kinds.overdue.runs import OverdueRuns
from bot.kinds.overdue.views import OverdueViews
from bot.kinds.people_check import PeopleCheck
from bot.kinds.runs import Runs
from bot.kinds.views import Views
from jobs.kinds.job import Job
from jobs.settings.context import JobContext


class JobKind(NamedTuple):
    runs: type[Runs[Any]]
    views: type[Views[Any]]
    check: Callable[[JobContext[Any], PeopleCheck], Iterator[Finding]]  # it reads as a run would


KINDS = {
    "cases": JobKind(CasesRuns, CasesViews, check_cases),
    "events": JobKind(EventsRuns, EventsViews, check_events),
    "conditions": JobKind(ConditionsRuns, ConditionsViews, check_conditions),
    "deadlines": JobKind(DeadlinesRuns, DeadlinesViews, check_deadlines),
    "overdue": JobKind(OverdueRuns, OverdueViews, check_overdue),
}
# What kinds offer in Slack, beside /alerts and the buttons that every alert has.
KIND_COMMANDS, KIND_CONTROLS = [COMMAND], BUTTONS


def runs_of(context: JobContext[Job]) -> Runs[Job]:
    return KINDS[context.job.kind].runs(context)


def views_of(context: JobContext[Job]) -> Views[Job]:
    return KINDS[context.job.kind].views(context)
