"""The verbs of /overdue, and the buttons on an overdue job's answers."""

import html
import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from bot.delivery.destinations import permalink
from bot.kinds.commands import (
    Button,
    Click,
    Command,
    Request,
    Verb,
    key_in,
    later,
    person_in,
    refuse_any,
    unknown_word,
)
from bot.kinds.overdue import breakdown_layout, breakdowns, extracts, home, snoozing
from bot.kinds.overdue.breakdowns import ASSIGNEE, dimensions_of
from bot.kinds.overdue.holdings import holdings_of, sight_of_person
from bot.kinds.overdue.sight import Sight, channel_link, sight_here, sight_to_post, with_own_work
from bot.kinds.overdue.ticket_layout import (
    ALL_TICKETS,
    BREAK_DOWN,
    MY_TICKETS,
    NEXT,
    PAGE_SIZE,
    PREVIOUS,
    Page,
    all_tickets_button,
    list_title,
    page_lines,
    ticket_page,
)
from bot.kinds.viewer import Declined, User
from bot.slack import blocks
from bot.slack.blocks import Message
from bot.slack.text import inline, link
from jobs.alerts.keys import job_hash
from jobs.kinds.overdue.groups import DIMENSIONS
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.errors import Failure, SettingsError, describe
from jobs.runtime.times import day_named, duration_parts, parse_duration
from jobs.settings.root import Settings
from storage import backlog
from storage import tickets as stored
from storage.outbox import Entry
from storage.tickets import Verdict

AT_ONCE = 1000  # overdue tickets. A breakdown of more is acknowledged first
LONGEST_REPORT = timedelta(days=366)
_MARKUP = re.compile(r"<([@#]?)([^|<>]*)(?:\|([^<>]*))?>")


class _Asked(NamedTuple):
    job: OverdueJob
    person: User | None
    words: list[str]  # those of `options` that were given


def _asked(request: Request, words: list[str], options: Collection[str] = ()) -> _Asked:
    """Read a job's name, `private` and the verb's options, in any order. "@" stands for a person.

    Raises Declined for any other word.
    """
    command, jobs = _command(request), request.settings.jobs_of(OverdueJob)
    names, options = {job.name.lower() for job in jobs}, {*options, "private"}
    person, name, given = None, None, []
    for word in words:
        lower, named = word.lower(), person_in(word)
        if lower in names and lower in options:
            raise Declined(f'"{inline(word)}" is also a job\'s name. Ask an admin to rename it.')
        if named and "@" in options and not person:
            person = named
        elif lower in names and not name:
            name = word
        elif lower in options - {"@"}:
            given.append(lower)
        elif named or lower in (known := {*COMMAND.answers, *names, "private"}):
            refuse_any(command, [word])
        else:
            raise unknown_word(command, word, known)
    return _Asked(request.choose(jobs, name), person, given)


def _me(request: Request, words: list[str]) -> Message:
    return _list(request, _asked(request, words, ["soon"]))


def _someone(request: Request, words: list[str]) -> Message:
    return _list(request, _asked(request, words, ["@"]))


def _soon(request: Request, words: list[str]) -> Message:
    whose = "me" if "me" in map(str.lower, words) else "@"
    return _list(request, _asked(request, [*words, "soon"], [whose, "soon"]))


def _list(request: Request, asked: _Asked) -> Message:
    verdict = Verdict.DUE_SOON if "soon" in asked.words else Verdict.OVERDUE
    user = asked.person or request.user
    return show_page(request, Page(asked.job.name, verdict, user.id, user.name))


def _my_tickets(request: Request, click: Click) -> Message:
    user = request.user
    return show_page(
        request, Page(_job_of(request, click.value).name, Verdict.OVERDUE, user.id, user.name)
    )


def _break_down(request: Request, click: Click) -> Message:
    hashed, _, dimension = click.value.partition(":")
    return _breakdown(request, _Asked(_job_of(request, hashed), None, []), dimension)


def _job_of(request: Request, hashed: str) -> OverdueJob:
    for job in request.settings.jobs_of(OverdueJob):
        if job_hash(job.id) == hashed:
            return job
    raise Declined("This digest is from a job that is no longer set up.")


def _turn_page(request: Request, click: Click) -> Message:
    return show_page(request, Page(**json.loads(click.value)))


def show_page(request: Request, page: Page) -> Message:
    job = request.choose(request.settings.jobs_of(OverdueJob), page.job)
    state = request.state.of(job.id)
    user = request.user if page.user == request.user.id else User(page.user, page.username)
    sight = sight_of_person(request, job, user)
    with state.snapshot():
        held = holdings_of(request, job, user, sight)
        total = backlog.count(state, page.verdict, held.selection)
        # The backlog may have shrunk since the button was drawn.
        page = replace(page, number=max(min(page.number, (total - 1) // PAGE_SIZE), 0))
        start = page.number * PAGE_SIZE
        tickets = stored.page(state, page.verdict, held.selection, start, PAGE_SIZE)
    title = list_title(page.verdict, total, held.whose)
    return ticket_page(
        title,
        page_lines(tickets, held.lines),
        page,
        total,
        held.footer,
        is_own=user is request.user,
    )


def _team(request: Request, words: list[str]) -> Message:
    return _breakdown(request, _asked(request, words, ["@"]), ASSIGNEE)


def _by(request: Request, words: list[str]) -> Message:
    typed, others = _argument(request, words)
    if not typed:
        raise Declined(f"Try `{_command(request)} by {'|'.join(DIMENSIONS)}`.")
    return _breakdown(request, _asked(request, others, ["@"]), typed)


def _argument(request: Request, words: list[str]) -> tuple[str, list[str]]:
    """Part a verb's own argument, which may be several words, from those that `_asked` reads."""
    others = [word for word in words if person_in(word) or word.lower() == "private"]
    own = [html.unescape(word).lower() for word in words if word not in others]
    jobs = request.settings.jobs_of(OverdueJob)
    if not any(" ".join(own) in dimensions_of(job) for job in jobs):
        for at in (-1, 0):
            if own and own[at] in (job.name.lower() for job in jobs):
                others.append(own.pop(at))
                break
    return " ".join(own), others


def _breakdown(request: Request, asked: _Asked, typed: str) -> Message:
    job, person, is_private = asked.job, asked.person, "private" in asked.words
    sight, dimensions = sight_here(request, job), dimensions_of(job)
    if typed not in dimensions:
        raise unknown_word(_command(request), typed, dimensions)
    channel, sight = (None, sight) if is_private else sight_to_post(request, job, sight)
    if person:
        holdings_of(request, job, person, sight)  # it refuses someone who cannot be matched

    def finish(request: Request) -> Message:
        context = request.context(job)
        breakdown = breakdowns.breakdown_of(context, dimensions[typed], sight, person)
        if channel is None:
            return breakdown_layout.summary(breakdown, job.zone, private=True)
        summary = breakdowns.queue_breakdown(context, breakdown, channel)
        return _posted(request, job, channel, summary)

    totals = backlog.totals(request.state.of(job.id))
    if totals and totals.overdue > AT_ONCE:
        return later("I am counting. The backlog is large, so that takes a moment.", finish)
    return finish(request)


def _trend(request: Request, words: list[str]) -> Message:
    job, _, given = _asked(request, words)
    is_private = "private" in given
    sight, context = sight_here(request, job), request.context(job)
    sight = Sight() if sight.counts_all(job) else sight
    trend = breakdowns.trend_of(context, sight, private=is_private)
    if is_private:
        return trend
    channel, _ = sight_to_post(request, job, sight)
    return _posted(request, job, channel, breakdowns.queue_trend(context, trend, channel))


def _posted(request: Request, job: OverdueJob, channel: str, summary: Entry | None) -> Message:
    request.send_waiting(job)
    if url := permalink(request.state, job, summary):
        return blocks.note(f"Nothing has changed since {link(url, 'this was posted')}.")
    return blocks.note(f"Posting it in {channel_link(request, job, channel)}.")


def _export(request: Request, words: list[str]) -> Message:
    job = _asked(request, words).job
    with_own_work(request, job)
    return _from_the_source(
        job,
        "I am reading the backlog, and will send the file as a direct message.",
        lambda request: extracts.send_export(request, job),
    )


def _report(request: Request, words: list[str]) -> Message:
    typed, others = _argument(request, words)
    job = _asked(request, others).job
    with_own_work(request, job)
    try:
        span = parse_duration(typed or "30d")
    except ValueError:
        span = timedelta()
    if not timedelta() < span <= LONGEST_REPORT:
        raise Declined(
            f"Write `{_command(request)} report 30d`, with any span up to {LONGEST_REPORT.days}d."
        )
    if not job.has_past:
        raise Declined(
            f"A report needs the search for resolved tickets. Ask an admin to set `past` in "
            f"jobs.{job.name}."
        )
    return _from_the_source(
        job,
        "I am reading the resolved tickets, and will answer here.",
        lambda request: extracts.report_on(request, job, span),
    )


def _from_the_source(job: OverdueJob, notice: str, work: Callable[[Request], Message]) -> Message:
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


def _snooze(request: Request, words: list[str]) -> Message:
    jobs, words = _jobs_named_first(request, words)
    today = jobs[0].local_date(request.now)
    for at in range(1, len(words)):  # the keys end where the day begins
        if found := _last_day(today, list(map(_as_typed, words[at:]))):
            return blocks.note(snoozing.snooze(request, jobs, _keys(words[:at]), *found))
    raise _snooze_usage(request)


def _keys(words: list[str]) -> list[str]:
    return [key_in(word.rstrip(",")) for word in words]


def _unsnooze(request: Request, words: list[str]) -> Message:
    jobs, words = _jobs_named_first(request, words)
    if not words:
        raise _snooze_usage(request)
    return blocks.note(snoozing.unsnooze(request, jobs, _keys(words)))


def _snooze_from_menu(request: Request, click: Click) -> Message:
    return blocks.note(snoozing.choose(request, click.value))


def _jobs_named_first(request: Request, words: list[str]) -> tuple[list[OverdueJob], list[str]]:
    """Return the job that the first word names, or else every overdue job, and the other words."""
    jobs = request.settings.jobs_of(OverdueJob)
    named = [job for job in jobs if words[1:] and job.name.lower() == words[0].lower()]
    return (named, words[1:]) if named else (jobs or [request.choose(jobs, None)], words)


def _snooze_usage(request: Request) -> Declined:
    return Declined(
        f"Write `{_command(request)} snooze KEY UNTIL [reason]` or `{_command(request)} unsnooze "
        "KEY`. A snooze is in whole days: UNTIL is the last day to leave it out, such as friday, "
        "2026-03-13 or 3d."
    )


def _last_day(today: date, words: list[str]) -> tuple[date, str] | None:
    """Return the day that the words begin with, and the reason that follows it."""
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
    """Remove the markup that Slack puts around a mention or a link."""
    return html.unescape(_MARKUP.sub(lambda found: found[1] + (found[3] or found[2]), word))


def _command(request: Request) -> str:
    return request.settings.slack.commands.overdue


def overdue_job(settings: Settings, name: str, command: str) -> OverdueJob:
    """Return the overdue job that the command line names, or raise a SettingsError."""
    names = {job.name: job for job in settings.jobs_of(OverdueJob)}
    if settings.job(name).name not in names:
        others = f"Name one of: {', '.join(names)}" if names else "The settings have none"
        raise SettingsError(f'{command} is for an overdue job, which "{name}" is not. {others}')
    return names[name]


COMMAND = Command(
    "overdue",
    "Overdue tickets, breakdowns and reports",
    [
        Verb(
            "me",
            "your overdue tickets, and those that you cover; the command alone does the same",
            _me,
        ),
        Verb("soon", "yours that are due today or on the next business day", _soon),
        Verb(
            "snooze KEY… UNTIL [reason]",
            "leave tickets off the digest's lists through a day like friday, 2026-03-13 or 3d",
            _snooze,
        ),
        Verb("unsnooze KEY…", "list them again", _unsnooze),
        Verb("@person", "someone else's; also with `soon`, `team` and `by …`", _someone),
        Verb("team", "post the breakdown by assignee in the job's channel", _team),
        Verb(
            "by store|region|category|status|age|priority",
            "post another breakdown, or one by any name in the job's `show`",
            _by,
        ),
        Verb("trend", "post the last 20 business days", _trend),
        Verb("team private", "show it only to you; also after `by …` and `trend`"),
        Verb("export", "the open tickets as a CSV file, in your direct messages", _export),
        Verb("report [30d]", "how many resolved tickets met their due time", _report),
    ],
    default="@person",
)
BUTTONS = (
    Button(PREVIOUS, _turn_page, replaces=True),
    Button(NEXT, _turn_page, replaces=True),
    Button(snoozing.SNOOZE_TICKET, _snooze_from_menu),
    Button(ALL_TICKETS, home.all_tickets),
    Button(home.TABLE_NEXT, home.all_tickets, replaces=True),
    Button(MY_TICKETS, _my_tickets),
    Button(BREAK_DOWN, _break_down),
    snoozing.FORM,
)


ON_HOME = (all_tickets_button(), snoozing.FORM.button)
