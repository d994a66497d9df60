"""What `check` says of a cases job."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from bot.kinds.cases.runs import CasesRuns
from bot.kinds.finding import Finding, failed, passed, until_failure, warned
from bot.kinds.people_check import PeopleCheck
from bot.kinds.window import CLOCK_SLACK, window_findings
from jobs.kinds.cases.activities import Activity, read_activities
from jobs.kinds.cases.settings import CasesJob
from jobs.kinds.window import LAG_IS_NEAR
from jobs.runtime.times import show_duration
from jobs.runtime.values import fold, fold_all
from jobs.runtime.wording import some_of
from jobs.settings.context import JobContext

ENOUGH_TO_SHOW_EVERY_WORD = 20  # rows


def findings(context: JobContext[CasesJob], people: PeopleCheck) -> Iterator[Finding]:
    kind = CasesRuns(context)
    job, now = kind.job, kind.now
    yield from until_failure(_team(job, people))
    activities = read_activities(job, now - job.max_lookback, kind.report)
    times = [each.created_at for each in activities]
    yield from window_findings(kind.context, times)
    if not activities:
        yield failed(
            f"{job.where}: the view is empty or has stalled. Check it, and the query's WHERE"
        )
        return
    if past := [at for at in times if at <= now + CLOCK_SLACK]:
        yield _age(job, max(past), kind.stalls_at(past), now)
    yield from _vocabulary(job, activities)
    yield from _strangers(job, activities, people)


def _team(job: CasesJob, people: PeopleCheck) -> Iterator[Finding]:
    if roster := people.roster:
        team = roster.team(job.where, job.team)
        names = dict.fromkeys(each.name for each in roster.people if fold(each.name) in team)
        yield from people.pings(job, [(name, roster.owner(name)) for name in names])


def _strangers(
    job: CasesJob, activities: Sequence[Activity], people: PeopleCheck
) -> Iterator[Finding]:
    if (roster := people.roster) is None:
        return
    queues = fold_all(job.queue)
    owners = {each.owner for each in activities if each.owner and fold(each.owner) not in queues}
    if strangers := sorted(name for name in owners if not roster.lists(name)):
        near = ((name, roster.near_miss(name)) for name in strangers)
        named = (f'{name} (is that "{listed}"?)' if listed else name for name, listed in near)
        yield warned(
            f"{job.where}: these owners are not in the people file, so their cases never "
            f"alert: {some_of(named, 20)}. Add a row for each who is on the team",
            *people.likely_lines(strangers),
        )


def _age(job: CasesJob, newest: datetime, stalls_at: datetime, now: datetime) -> Finding:
    age = now - newest
    text = (
        f"{job.where}: the newest activity is {show_duration(age)} old, and lookback is "
        f"{show_duration(job.lookback)}"
    )
    if age < job.lookback * LAG_IS_NEAR:
        return passed(text)
    if stalls_at - now > job.lookback * (1 - LAG_IS_NEAR):
        return passed(f"{text}. The view is usually as quiet on days off or for spells as long")
    hours = math.ceil(2 * age / timedelta(hours=1))
    remedy = f'. Unless it is just a quiet time, the view lags that much: set lookback = "{hours}h"'
    if timedelta(hours=hours) > job.max_lookback:
        remedy += f' and max_lookback = "{2 * hours}h"'
    return (failed if now > stalls_at else warned)(text + remedy)


def _vocabulary(job: CasesJob, activities: Sequence[Activity]) -> Iterator[Finding]:
    """Warns of each word that no row has, since such a view would never alert, nor fail."""
    types = {each.type for each in activities}
    statuses = {each.case_status for each in activities}
    owners = {name for each in activities for name in (each.owner, each.previous_owner) if name}
    expected = [
        ("inbound", job.inbound, types),
        ("open_status and pending_status", job.open_status + job.pending_status, statuses),
    ]
    if len(activities) >= ENOUGH_TO_SHOW_EVERY_WORD:
        expected[1:] = [
            ("outbound", job.outbound, types),
            ("open_status", job.open_status, statuses),
            ("pending_status", job.pending_status, statuses),
            ("queue", job.queue, owners),
        ]
    known = fold_all(job.inbound + job.outbound + job.open_status + job.pending_status) | job.closed
    for setting, wanted, seen in expected:
        if fold_all(wanted).isdisjoint(fold_all(seen)):
            remedy = "Check that the query leaves no such rows out"
            if spare := sorted(word for word in seen if fold(word) not in known):
                remedy += (
                    f". If the view words it otherwise, set {setting} to one of: {some_of(spare)}"
                )
            yield warned(f"{job.where}: no row has {' or '.join(wanted)}. {remedy}")
