"""`export` and `report` for someone in Slack. Both read the source, so both may take minutes."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import islice

from bot.kinds.commands import Request, later
from bot.kinds.overdue.digest_layout import tickets_missing
from bot.kinds.overdue.sight import with_own_work
from bot.kinds.viewer import Declined, Viewer
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.errors import Refusal
from bot.slack.manifest import EXPORT_SCOPES
from bot.slack.text import inline, when
from jobs.kinds.overdue.backlog import read_backlog
from jobs.kinds.overdue.export import csv_bytes
from jobs.kinds.overdue.report import Results, Score, read_report
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, Transient, describe
from jobs.runtime.report import RunReport
from jobs.runtime.wording import counted
from storage.tickets import RESOLUTION

ROWS = 20


def export(request: Request, job: OverdueJob) -> Message:
    notice = "I am reading the backlog, and will send the file as a direct message."
    return _from_the_source(request, job, notice, lambda request: _send_export(request, job))


def report(request: Request, job: OverdueJob, span: timedelta) -> Message:
    notice = "I am reading the resolved tickets, and will answer here."
    answer = _from_the_source(request, job, notice, lambda request: _report_on(request, job, span))
    if not job.has_past:
        raise Declined(
            f"A report needs the search for resolved tickets. Ask an admin to set `past` in "
            f"jobs.{job.name}."
        )
    return answer


def _from_the_source(
    request: Request, job: OverdueJob, notice: str, work: Callable[[Request], Message]
) -> Message:
    with_own_work(request, job)  # it refuses someone who may see nothing

    def finish(request: Request) -> Message:
        try:
            return work(request)
        except Failure as failure:
            # The cause may quote a ticket that is not theirs to see.
            cause = inline(describe(failure), 600) if request.leads(job) else "see Duebell's log"
            raise Declined(
                f"I could not read the tickets, so there is no result: {cause}."
            ) from failure

    return later(notice, finish)


def _send_export(viewer: Viewer, job: OverdueJob) -> Message:
    """Send their open tickets as a file. Raises Declined where Slack takes no file."""
    slack, (keep, label) = viewer.slack, with_own_work(viewer, job)
    if (scopes := slack.bot().scopes) and (missing := sorted({*EXPORT_SCOPES} - scopes)):
        raise Declined(
            f"I cannot send files, since the Slack app lacks {' and '.join(missing)}. Ask an admin "
            f"to update the app's manifest and reinstall it, or to run `duebell export {job.name}`."
        )
    backlog = read_backlog(job, viewer.now, RunReport(), viewer.state.of(job.id), exact=True)
    tickets = [each for each in backlog.tickets if keep(each.route, each.assignee)]
    about = f"{counted(len(tickets), 'open ticket')}{label}"
    comment = f"{job.name}: {about}, as of {when(viewer.now, job.zone)}."
    if unreadable := backlog.totals.unreadable:
        comment += f" Left out: {counted(unreadable, 'unreadable ticket')}."
    if backlog.trust.shrunk_at:
        comment += f" {tickets_missing(backlog.trust)}"
    content = csv_bytes(job, tickets)
    try:
        channel = slack.open_direct(viewer.user.id)
        slack.upload(channel, f"{job.name}-{backlog.totals.day}.csv", content, comment)
    except Refusal as refusal:
        raise Declined(f"Slack would not take the file: {inline(str(refusal), 400)}.") from None
    except Transient:
        raise Declined(
            "Slack did not confirm the file. If it is not in your direct messages, ask again."
        ) from None
    return blocks.note(f"The file is in your direct messages from me, with {about}.")


def _report_on(viewer: Viewer, job: OverdueJob, span: timedelta) -> Message:
    keep, label = with_own_work(viewer, job)
    now, notes = viewer.now, RunReport()
    results = read_report(
        job, now - span, now, now, notes, keep=lambda each: keep(each.route, each.assignee)
    ).current
    resolved = counted(results.total.resolved, "ticket")
    title = f"*{job.name}*: {resolved}{label}, resolved since {when(now - span, job.zone)}"
    lines = [title, *(_tables(job, results) if results.total.resolved else ())]
    if unreadable := notes.counts["unreadable"]:
        lines.append(f"Left out: {counted(unreadable, 'unreadable row')}.")
    return blocks.note(*lines)


def _tables(job: OverdueJob, results: Results) -> Iterator[str]:
    yield _row(job.timer_title(RESOLUTION) or "All", results.total)
    yield from (_row(job.timer_title(name), each.total) for name, each in results.timers.items())
    latest_first = dict(reversed(results.groups["week"].items()))
    for name, scores in (results.groups | {"week": latest_first}).items():
        yield f"\n*{job.timer_title(RESOLUTION)} by {name}*" if job.timers else f"\n*By {name}*"
        yield from (_row(label, score) for label, score in islice(scores.items(), ROWS))
        if len(scores) > ROWS:
            yield f"and {len(scores) - ROWS:,} more, which `duebell report` shows"
    yield "Times are the working time used, less pauses."


def _row(label: str, score: Score) -> str:
    return f"{inline(label, 30)}: {score.in_words(with_times=True)}"
