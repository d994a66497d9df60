"""Every kind of job, by the name that the settings give it."""

from typing import Any

from bot.kinds.base import JobKind
from bot.kinds.cases.kind import Cases
from bot.kinds.conditions.kind import Conditions
from bot.kinds.deadlines.kind import Deadlines
from bot.kinds.events.kind import Events
from bot.kinds.overdue.kind import Overdue
from jobs.kinds.job import Job
from jobs.settings.context import JobContext

KINDS: dict[str, type[JobKind[Any]]] = {
    "cases": Cases,
    "events": Events,
    "conditions": Conditions,
    "deadlines": Deadlines,
    "overdue": Overdue,
}


def kind_of(context: JobContext[Job]) -> JobKind[Job]:
    return KINDS[context.job.kind](context)
