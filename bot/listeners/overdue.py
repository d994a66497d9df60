"""/overdue"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta

from bot.delivery.destinations import permalink
from bot.kinds.overdue import breakdown_layout, breakdowns, extracts, snoozing
from bot.kinds.overdue.breakdowns import ASSIGNEE, dimensions_of
from bot.kinds.overdue.holdings import holdings_of, sight_of_person
from bot.kinds.overdue.sight import Sight, channel_link, sight_here, with_own_work
from bot.kinds.overdue.ticket_layout import PAGE_SIZE, Page, list_title, page_lines, ticket_page
from bot.kinds.viewer import Declined, User
from bot.listeners import help, why
from bot.listeners.request import Request, person_in, unknown_word, words_of
from bot.runs.logs import log
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline, link
from jobs.kinds.overdue.groups import DIMENSIONS
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, describe
from jobs.runtime.times import day_named, duration_parts, parse_duration
from jobs.sla.rules import Verdict
from storage import backlog, ticket_lists
from storage.outbox import Entry

SNOOZES = ("snooze", "unsnooze")
VERBS = ("me", "soon", "team", "by", "trend", "export", "report", "help", *SNOOZES)
AT_ONCE = 1000  # overdue tickets. A breakdown of more is acknowledged first
LONGEST_REPORT = timedelta(days=366)
_MARKUP = re.compile(r"<([@#]?)([^|>]*)(?:\|([^>]*))?>")


@dataclass(frozen=True)
class Later(Message):
    """An acknowledgment. `finish` then does the slow work, and returns any further answer."""

    finish: Callable[[Request], Message | None]


def answer(request: Request, text: str) -> Message:
    command, jobs = _command(request), request.settings.jobs_of(OverdueJob)
    names = {job.name.lower() for job in jobs}
    known = {
        *VERBS,
        "private",
        *(word for job in jobs for each in dimensions_of(job) for word in each.split()),
    }
    typed, person, name, words = words_of(text), None, None, list[str]()
    for at, word in enumerate(typed):
        if word.lower() in SNOOZES and not words:
            chosen = [request.choose(jobs, name)] if name or not jobs else jobs
            return blocks.note(_snooze(request, chosen, word.lower(), typed[at + 1 :]))
        if named := person_in(word):
            person = named
        elif word.lower() in names and not _is_meant(word.lower(), words, known):
            name = word
        elif word.lower() in known or words[:1] in (["by"], ["report"]):
            words.append(html.unescape(word).lower())
        else:
            raise unknown_word(command, word, (*known, *names))

    is_private = "private" in words
    match [word for word in words if word != "private"]:
        case ["help", *_]:
            return help.help_message(command, help.OVERDUE)
        case [] | ["me"] | ["soon"] | ["me", "soon"]:
            verdict, user = (Verdict.DUE_SOON if "soon" in words else Verdict.OVERDUE), request.user
            user = person or user
            return show_page(
                request, Page(request.choose(jobs, name).name, verdict, user.id, user.name)
            )
        case ["team"]:
            return _breakdown(request, request.choose(jobs, name), ASSIGNEE, is_private)
        case ["by", first, *rest]:
            dimension = " ".join([first, *rest])
            return _breakdown(request, request.choose(jobs, name), dimension, is_private)
        case ["trend"]:
            return _trend(request, request.choose(jobs, name), is_private)
        case ["export"] if not person:
            return _export(request, request.choose(jobs, name))
        case ["report", *span] if not person:
            return _report(request, request.choose(jobs, name), " ".join(span) or "30d")
    raise Declined(f"Try `{command} by {'|'.join(DIMENSIONS)}`, or see `{command} help`.")


def _is_meant(word: str, before: list[str], known: set[str]) -> bool:
    """Whether a word that is also a job's name stands as a part of the command."""
    if word in ("export", "report", "private"):  # a job may have had that name before the verb came
        return not before
    return word in VERBS or (word in known and before[-1:] == ["by"])


def show_page(request: Request, page: Page) -> Message:
    job = request.choose(request.settings.jobs_of(OverdueJob), page.job)
    state = request.state.of(job.id)
    user = request.user if page.user == request.user.id else User(page.user, page.username)
    sight = sight_of_person(request, job, user)
    with state.snapshot():
        held = holdings_of(request, job, user, sight)
        total = ticket_lists.count(state, page.verdict, held.selection)
        # The backlog may have shrunk since the button was drawn.
        page = replace(page, number=max(min(page.number, (total - 1) // PAGE_SIZE), 0))
        start = page.number * PAGE_SIZE
        tickets = ticket_lists.page(state, page.verdict, held.selection, start, PAGE_SIZE)
    title = list_title(page.verdict, total, held.whose)
    return ticket_page(title, page_lines(tickets, held.lines), page, total, held.footer)


def _breakdown(request: Request, job: OverdueJob, typed: str, is_private: bool) -> Message:
    sight, dimensions = sight_here(request, job), dimensions_of(job)
    if typed not in dimensions:
        raise unknown_word(_command(request), typed, dimensions)
    channel = None if is_private else _audience(job, sight)

    def finish(request: Request) -> Message:
        context = request.context(job)
        breakdown = breakdowns.breakdown_of(context, dimensions[typed], sight)
        if channel is None:
            return breakdown_layout.summary(breakdown, job.zone, private=True)
        summary = breakdowns.queue_breakdown(context, breakdown, channel)
        return _posted(request, job, channel, summary)

    totals = backlog.totals(request.state.of(job.id))
    if totals and totals.overdue > AT_ONCE:
        return _later("I am counting. The backlog is large, so that takes a moment.", finish)
    return finish(request)


def _trend(request: Request, job: OverdueJob, is_private: bool) -> Message:
    sight, context = sight_here(request, job), request.context(job)
    trend = breakdowns.trend_of(context, sight, private=is_private)
    if is_private:
        return trend
    channel = _audience(job, sight)
    return _posted(request, job, channel, breakdowns.queue_trend(context, trend, channel))


def _audience(job: OverdueJob, sight: Sight) -> str:
    """The channel whose members may see all that is in sight."""
    if sight.channels and len(sight.channels) > 1:
        raise Declined("Ask in the channel that it should be posted in, or add `private`.")
    return sight.channels[0] if sight.channels else job.channel


def _posted(request: Request, job: OverdueJob, channel: str, summary: Entry | None) -> Message:
    request.send_waiting(job)
    if url := permalink(request.state, job, summary):
        return blocks.note(f"Nothing has changed since {link(url, 'this was posted')}.")
    return blocks.note(f"Posting it in {channel_link(request, job, channel)}.")


def _export(request: Request, job: OverdueJob) -> Message:
    with_own_work(request, job)
    return _from_the_source(
        job,
        "I am reading the backlog, and will send the file as a direct message.",
        lambda later: extracts.send_export(later, job),
    )


def _report(request: Request, job: OverdueJob, typed: str) -> Message:
    with_own_work(request, job)
    try:
        span = parse_duration(typed)
    except ValueError:
        span = timedelta()
    if not timedelta() < span <= LONGEST_REPORT:
        raise Declined(
            f"Write `{_command(request)} report 30d`, with any span up to {LONGEST_REPORT.days}d."
        )
    if job.past is None:
        raise Declined(
            f"A report needs the search for resolved tickets. Ask an admin to set `past` in "
            f"jobs.{job.name}."
        )
    return _from_the_source(
        job,
        "I am reading the resolved tickets, and will answer here.",
        lambda later: extracts.report_on(later, job, span),
    )


def _from_the_source(job: OverdueJob, notice: str, work: Callable[[Request], Message]) -> Message:
    def finish(request: Request) -> Message:
        try:
            return work(request)
        except Failure as failure:
            log.error(f"cannot answer {request.user.id}: {describe(failure)}")
            # The cause may quote a ticket that is not theirs to see.
            cause = inline(describe(failure), 600) if request.leads(job) else "see Duebell's log"
            raise Declined(
                f"I could not read the tickets, so there is no result: {cause}."
            ) from None

    return _later(notice, finish)


def _later(notice: str, finish: Callable[[Request], Message]) -> Later:
    return Later(notice, blocks.sections([notice]), finish)


def _snooze(request: Request, jobs: list[OverdueJob], verb: str, words: list[str]) -> str:
    match verb, [*(why.subject_in(word, ()) for word in words[:1]), *map(_as_typed, words[1:])]:
        case "unsnooze", [key]:
            return snoozing.unsnooze(request, jobs, key)
        case "snooze", [key, *rest] if found := _last_day(request, rest):
            return snoozing.snooze(request, jobs, key, *found)
    raise Declined(
        f"Write `{_command(request)} snooze KEY UNTIL [reason]` or `{_command(request)} unsnooze "
        "KEY`. A snooze is in whole days: UNTIL is the last day to leave it out, such as friday, "
        "2026-03-13 or 3d."
    )


def _last_day(request: Request, words: list[str]) -> tuple[date, str] | None:
    """The day that the words begin with, and the reason that follows it."""
    today = request.settings.local_date(request.now)
    if words and words[0].lower() in ("until", "till", "through", "for"):
        words = words[1:]
    for length in (1, 2):  # as in "3 days"
        text, reason = " ".join(words[:length]).rstrip(",:"), " ".join(words[length:])
        try:
            if list(parts := duration_parts(text)) == ["d"] and parts["d"].is_integer():
                return today + timedelta(days=parts["d"]), reason
            return day_named(text, today), reason
        except (ValueError, OverflowError):
            continue
    return None


def _as_typed(word: str) -> str:
    """Without the markup that Slack puts around a mention or a link."""
    return html.unescape(_MARKUP.sub(lambda found: found[1] + (found[3] or found[2]), word))


def _command(request: Request) -> str:
    return request.settings.slack.commands.overdue
