"""Refuses to start afresh where a renamed job or a swapped bot would repeat what was sent."""

import json
from collections.abc import Collection, Sequence

from bot.delivery.destinations import is_conversation
from bot.delivery.marker import Kind
from bot.delivery.recovery import Found
from jobs.alerts.keys import job_hash
from jobs.kinds.job import Job
from jobs.runtime.errors import Failure
from jobs.settings.context import JobContext
from storage import job_records


def register(context: JobContext[Job]) -> None:
    """Records the job. Raises a Failure where it seems to be renamed, or of another kind."""
    job, kind = context.job, context.record().kind
    if kind and kind != job.kind:
        raise Failure(
            f'{context.where}: the state knows "{job.id}" as a job of kind {kind}. '
            "Give this one another name"
        )
    if kind:
        return
    in_settings = {each.id for each in context.settings.jobs.values()}
    for record in job_records.of_kind(context.state, job.kind):
        if record.id not in in_settings and record.reconciled_at and job.fixed_id is None:
            raise _maybe_renamed(job, f'the state holds a job "{record.id}"', record.id)
    job_records.note(context.state, kind=job.kind)


def check_first_search(
    context: JobContext[Job], found: Sequence[Found], kinds: Collection[Kind], bots: Collection[str]
) -> None:
    """Raises a Failure where a new state finds posts of another bot or of an unknown job."""
    settings, job = context.settings, context.job
    this_job = [each for each in found if each.marker.job == job_hash(job.id)]
    if strangers := {each.bot for each in this_job} - {*bots, *settings.slack.other_bots}:
        former = as_setting(strangers, settings.slack.former_bots)
        other = as_setting(strangers, settings.slack.other_bots)
        raise Failure(
            f"{context.where}: another bot has posted for this job, and nothing was sent. If it "
            f"was yours, set former_bots = {former} under [slack]; if not, set other_bots = {other}"
        )
    if this_job or job.fixed_id:
        return
    in_settings = {job_hash(each.id) for each in settings.jobs.values()}
    for each in found:
        is_alike = each.bot in bots and each.marker.kind in kinds
        could_be_ours = job.direct or not is_conversation(each.channel)
        if is_alike and could_be_ours and each.marker.job not in in_settings:
            raise _maybe_renamed(job, "its channel holds messages of a job", "its former name")


def as_setting(new: set[str], already: Collection[str]) -> str:
    return json.dumps(sorted({*new, *already}))


def _maybe_renamed(job: Job, evidence: str, former: str) -> Failure:
    return Failure(
        f"jobs.{job.name}: {evidence} that is not in the settings, and nothing was sent. If you "
        f'renamed it, add id = "{former}" to this job; if this one is new, add id = "{job.name}"'
    )
