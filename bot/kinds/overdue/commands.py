"""The words of /overdue and the values of an overdue job's buttons, and what answers each."""

import html
import json
import re
from collections.abc import Collection
from datetime import date, timedelta
from typing import NamedTuple

from bot.kinds.commands import (
    Button,
    Click,
    Command,
    Request,
    Verb,
    key_in,
    person_in,
    refuse_any,
    unknown_word,
)
from bot.kinds.overdue import breakdowns, extracts, lists, snoozing
from bot.kinds.overdue.breakdowns import ASSIGNEE, break_down, dimensions_of
from bot.kinds.overdue.digest_layout import BREAK_DOWN, MY_TICKETS
from bot.kinds.overdue.lists import Page, show_page
from bot.kinds.viewer import Declined, User, identify
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.kinds.overdue.groups import DIMENSIONS
from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.times import day_named, duration_parts, parse_duration
from storage.tickets import Verdict

LONGEST_REPORT = timedelta(days=366)
_MARKUP = re.compile(r"<([@#]?)([^|<>]*)(?:\|([^<>]*))?>")


class _Asked(NamedTuple):
    job: OverdueJob
    person: User | None
    words: list[str]  # those of `options` that were given

    @property
    def is_private(self) -> bool:
        return "private" in self.words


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
            person = identify(request.settings, request.state, named, request.now)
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


def _team(request: Request, words: list[str]) -> Message:
    asked = _asked(request, words, ["@"])
    return break_down(request, asked.job, ASSIGNEE, asked.person, is_private=asked.is_private)


def _by(request: Request, words: list[str]) -> Message:
    typed, others = _argument(request, words)
    if not typed:
        raise Declined(f"Try `{_command(request)} by {'|'.join(DIMENSIONS)}`.")
    asked = _asked(request, others, ["@"])
    return break_down(request, asked.job, typed, asked.person, is_private=asked.is_private)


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


def _trend(request: Request, words: list[str]) -> Message:
    asked = _asked(request, words)
    return breakdowns.trend(request, asked.job, is_private=asked.is_private)


def _export(request: Request, words: list[str]) -> Message:
    return extracts.export(request, _asked(request, words).job)


def _report(request: Request, words: list[str]) -> Message:
    typed, others = _argument(request, words)
    job = _asked(request, others).job
    try:
        span = parse_duration(typed or "30d")
    except ValueError:
        span = timedelta()
    if not timedelta() < span <= LONGEST_REPORT:
        raise Declined(
            f"Write `{_command(request)} report 30d`, with any span up to {LONGEST_REPORT.days}d."
        )
    return extracts.report(request, job, span)


def _snooze(request: Request, words: list[str]) -> Message:
    jobs, words = _jobs_named_first(request, words)
    today = jobs[0].local_date(request.now)
    for at in range(1, len(words)):  # the keys end where the day begins
        if found := _last_day(today, list(map(_as_typed, words[at:]))):
            return snoozing.snooze(request, jobs, _keys(words[:at]), *found)
    raise _snooze_usage(request)


def _keys(words: list[str]) -> list[str]:
    return [key_in(word.rstrip(",")) for word in words if word != ","]


def _unsnooze(request: Request, words: list[str]) -> Message:
    jobs, words = _jobs_named_first(request, words)
    if not words:
        raise _snooze_usage(request)
    return snoozing.unsnooze(request, jobs, _keys(words))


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


def _my_tickets(request: Request, click: Click) -> Message:
    job = request.job_by_hash(request.settings.jobs_of(OverdueJob), click.value)
    return _list(request, _Asked(job, None, []))


def _break_down(request: Request, click: Click) -> Message:
    hashed, _, dimension = click.value.partition(":")
    job = request.job_by_hash(request.settings.jobs_of(OverdueJob), hashed)
    return break_down(request, job, dimension)


def _turn_page(request: Request, click: Click) -> Message:
    return show_page(request, Page(**json.loads(click.value)))


def _command(request: Request) -> str:
    return request.settings.slack.commands.overdue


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
    Button(lists.PREVIOUS, _turn_page, replaces=True),
    Button(lists.NEXT, _turn_page, replaces=True),
    Button(snoozing.SNOOZE_TICKET, snoozing.choose),
    Button(lists.ALL_TICKETS["action_id"], lists.all_tickets),
    Button(lists.TABLE_NEXT, lists.all_tickets, replaces=True),
    Button(MY_TICKETS, _my_tickets),
    Button(BREAK_DOWN, _break_down),
    snoozing.FORM,
)
