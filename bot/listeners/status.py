"""How each job is doing, for `/alerts status` and `duebell status`, and the admins' verbs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo

from bot.kinds.commands import Request, trimmed
from bot.kinds.table import views_of
from bot.kinds.viewer import Declined
from bot.runs.logs import log
from bot.runs.status import JobStatus, statuses_of
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline, when
from jobs.kinds.job import Job
from jobs.runtime.fields import positive_duration
from jobs.runtime.times import show_duration
from jobs.runtime.wording import counted, some_of, tallied
from jobs.settings.root import Settings
from storage import job_records
from storage.locks import settings_notice
from storage.runs import Outcome


def status_message(statuses: Mapping[str, JobStatus], settings: Settings) -> Message:
    """Lead with one line for each job, and then give each job's details."""
    title = " ".join(f"{name} {_condition(each)}." for name, each in statuses.items())
    layout = blocks.sections(
        _headline(name, each, settings.jobs[name].zone) for name, each in statuses.items()
    )
    for name, each in statuses.items():
        layout += blocks.sections(_details(name, each, settings.jobs[name].zone))
    return Message(inline(title, 500), layout)


def _without_details(status: JobStatus) -> JobStatus:
    """Leave out every text that may quote a key, a value or an owner, and keep the counts."""
    hidden = len(status.warnings) + len(status.unpinged) + (status.outcome == Outcome.FAILED)
    notice = (
        f"There {'is' if hidden == 1 else 'are'} {counted(hidden, 'problem')} that may name work "
        "in a private channel. Ask one of the job's leads or an admin to look"
    )
    return replace(status, error=None, unpinged={}, warnings=[notice] if hidden else [])


def _headline(name: str, status: JobStatus, zone: tzinfo) -> str:
    run = f"{when(status.last_run, zone)}, outcome {status.outcome}" if status.last_run else "none"
    # A job that reads its source whole has got as far as its last read.
    watermark = status.read_at if status.reads_whole else status.watermark
    shown = when(watermark, zone) if watermark else "none yet"
    condition = _condition(status)
    emoji = {"is working": "🟢", "is running now": "🟢", "is failing": "🔴"}.get(condition, "🟡")
    return f"{emoji} *{name}* {condition}. Last run: {run}. Watermark: {shown}."


def _details(name: str, status: JobStatus, zone: tzinfo) -> Iterator[str]:
    yield " ".join([f"*{name}*:", *_runs(status, zone)])
    if data := " ".join(_data(status, zone)):
        yield data
    if needs := list(_needs(status, zone)):
        yield "This needs a person:"
        yield from (f"• {each}" for each in needs)
    elif status.outcome and not status.open_alerts:
        yield "Nothing needs a person."


def _condition(status: JobStatus) -> str:
    if status.paused_until:
        return "is paused"
    if status.outcome is None:
        return "has not run yet"
    if status.outcome == Outcome.RUNNING:
        return "is running now"
    if status.is_failing:
        return "is failing"
    if status.outcome == Outcome.INTERRUPTED:
        return "was interrupted"
    if status.missed_run:
        return "is behind its schedule"
    return "is working" if status.last_success else "has only skipped its runs so far"


def _runs(status: JobStatus, zone: tzinfo) -> Iterator[str]:
    if status.paused_until:
        yield f"The pause ends {when(status.paused_until, zone)}."
    if status.outcome == Outcome.INTERRUPTED:
        yield "Its last run was cut short; the next finishes the work."
    if status.outcome == Outcome.SKIPPED:
        yield f"Its last run was skipped: {inline(status.skipped_because or '', 600)}."
    if status.last_success and status.outcome != Outcome.OK:
        yield f"It last worked {when(status.last_success, zone)}."
    if status.next_run:
        yield f"The next run is {when(status.next_run, zone)}."
    else:
        yield "No run is scheduled here."


def _data(status: JobStatus, zone: tzinfo) -> Iterator[str]:
    if status.read_age is not None:
        yield f"The source was last read {show_duration(status.read_age)} ago."
    elif status.outcome:
        yield "The source has not been read yet."
    if status.newest_row_age is not None:
        yield f"Its newest row is {show_duration(status.newest_row_age)} old."
    if status.lag_median is not None and status.lag_max is not None:
        usual, longest = show_duration(status.lag_median), show_duration(status.lag_max)
        yield f"Rows usually take {usual} to arrive there, and have taken up to {longest}."
    if backlog := status.backlog:
        verb = "is" if backlog.overdue == 1 else "are"
        yield f"Of {counted(backlog.open, 'open ticket')}, {backlog.overdue:,} {verb} overdue."
    if status.open_alerts:
        yield f"{counted(status.open_alerts, 'alert waits', 'alerts wait')} to be acknowledged."
    if status.queued:
        yield f"{counted(status.queued, 'message waits', 'messages wait')} to be posted."


def _needs(status: JobStatus, zone: tzinfo) -> Iterator[str]:
    if status.error and status.outcome == Outcome.FAILED:
        yield _sentence(status.error, 1200)
    if status.missed_run:
        yield (
            f"No run began {when(status.missed_run, zone)}, as scheduled, or since. Check that "
            "`duebell serve` is running."
        )
    if status.not_followed:
        alerts = counted(status.not_followed, "unanswered alert is", "unanswered alerts are")
        yield f"{alerts} too old to be followed. Each stays on Home until someone presses Done."
    if status.uncertain:
        yield (
            f"Slack has not confirmed {counted(len(status.uncertain), 'message')} "
            f"({some_of(status.uncertain)}). If that lasts, run `duebell check`."
        )
    if status.unpinged:
        people = (f"{inline(who, 50)} ({inline(why, 90)})" for who, why in status.unpinged.items())
        yield f"Duebell could not ping {some_of(people, 20)}."
    if (backlog := status.backlog) and backlog.without_verdict:
        why = tallied(
            (backlog.no_lead_time, "with no lead time"),
            (backlog.not_judged, "whose due time is not known"),
            (backlog.unreadable, "unreadable"),
        )
        tickets = counted(backlog.without_verdict, "ticket")
        yield f"{tickets} could not be judged, and may be overdue: {', '.join(why)}."
    yield from (_sentence(warning, 600) for warning in status.warnings)


def _sentence(text: str, limit: int) -> str:
    text = inline(text, limit)
    return text if text.endswith((".", "?", "…")) else f"{text}."


def answer(request: Request, words: list[str]) -> Message:
    jobs = request.jobs_in_sight(request.named_or_all(words), request.sees_counts)
    statuses = statuses_of(request.settings, request.state, jobs, request.now)
    for job in jobs:
        if not request.sees_all(job):
            statuses[job.name] = _without_details(statuses[job.name])
    message = status_message(statuses, request.settings)
    if unused := settings_notice(request.settings.state).read():
        # The cause, which follows the colon, may quote any job's settings.
        shown = unused if request.is_admin else unused.partition(":")[0]
        message.blocks.insert(0, blocks.section(_sentence(shown, 1200)))
    return trimmed(message)


def run(request: Request, words: list[str]) -> Message:
    job, command = _job_for_admin(request, words), request.settings.slack.commands.alerts
    if job_records.get(request.state.of(job.id)).is_paused(request.now):
        raise Declined(f"{job.name} is paused. First: `{command} resume {job.name}`.")
    log.info(f"{job.name}: run asked for by {request.user.id}")
    request.start_run(job)
    return blocks.note(f"Running {job.name} now. For the outcome: `{command} status {job.name}`.")


def pause(request: Request, words: list[str]) -> Message:
    is_only_a_name = len(words) == 1 and words[0] in request.settings.jobs
    job = _job_for_admin(request, words if is_only_a_name else words[:-1])
    command = request.settings.slack.commands.alerts
    try:
        until = request.now + positive_duration(words[-1] if words else "")
    except ValueError:
        raise Declined(f"Say for how long: `{command} pause {job.name} 2h`.") from None
    kind = views_of(request.context(job))
    kind.check_pause(until)
    job_records.note(request.state.of(job.id), paused_until=until)
    log.info(f"{job.name}: paused by {request.user.id}")
    return blocks.note(f"{job.name} is paused until {when(until, job.zone)}. {kind.pause_effect}")


def resume(request: Request, words: list[str]) -> Message:
    job = _job_for_admin(request, words)
    if not job_records.get(request.state.of(job.id)).is_paused(request.now):
        return blocks.note(f"{job.name} is not paused.")
    job_records.note(request.state.of(job.id), paused_until=request.now)
    log.info(f"{job.name}: resumed by {request.user.id}")
    return blocks.note(f"{job.name} is resumed, from its next run.")


def _job_for_admin(request: Request, words: list[str]) -> Job:
    if not request.is_admin:
        raise Declined("That is for Duebell's admins, who are listed in slack.admins.")
    return request.choose(list(request.settings.jobs.values()), " ".join(words) or None)
