"""/alerts away and /alerts back, and what Home says of leave."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from bot.delivery.destinations import channel_id
from bot.kinds.commands import Form, Request, later, person_in, unknown_word
from bot.kinds.viewer import Declined, User, identify
from bot.slack import blocks
from bot.slack.blocks import Block, Message
from bot.slack.text import mention
from jobs.people.roster import BOT, cover_chain, covers_by_handle
from jobs.runtime.errors import Failure
from jobs.runtime.times import (
    DAYS_AHEAD,
    day_named,
    end_of,
    parse_duration,
    show_day,
    show_end,
    start_of,
)
from jobs.runtime.wording import some_of
from storage import absences
from storage.absences import Absence

LONGEST = timedelta(days=366)
MOST_SHOWN = 10
_FILLERS = ("until", "till", "to", "through", "for")  # as in "for 3d"


def away(request: Request, words: list[str]) -> Message:
    person, words = _whose(request, words)
    return _record(request, person, *_leave_in(request, words))(request)


def _record(
    request: Request, person: User, cover: str, since: datetime, until: datetime
) -> Callable[[Request], Message]:
    """Record a leave, or raise Declined. Returns what makes the answer, which has to ask Slack."""
    if not request.now < until <= request.now + LONGEST:
        raise Declined("An absence must end in the future, and within a year.", "until")
    if until <= since:
        raise Declined("That leave would end before it begins. Check the two days.", "until")
    begins = since if since > request.now else None
    leave = Absence(person.id, person.name.lower(), cover, until, begins, request.user.id)
    leads_every_job = all(map(request.leads, request.settings.jobs.values()))
    if leave.cover and person.id != request.user.id and not leads_every_job:
        raise Declined(
            f"A cover sees the work of every job, so only {mention(person.id)}, an admin or a lead "
            "of every job may name one. You can record the leave without a cover.",
            "cover",
        )
    roster = request.roster
    if roster.why_unreachable(person.id) == BOT:
        raise Declined(f"{mention(person.id)} is a bot. Pick a person.", "person")
    if why := roster.why_unreachable(leave.cover):
        raise Declined(f"{mention(leave.cover)} is {why}. Pick another cover.", "cover")
    with request.state.transaction():
        chains = _chains_during(request, leave)
        if any(person.id in chain for chain in chains):
            raise Declined(
                f"That would be a loop: the pings would come back to {_you(request, person.id)}. "
                "Pick another cover, or none.",
                "cover",
            )
        replaced = absences.save(request.state, leave)
    subject = "You are" if person.id == request.user.id else f"{mention(person.id)} is"
    lines = [f"{subject} away {_span(request, leave)}. {_who_covers(request, leave)}"]
    for each in replaced:
        if each.until > request.now and each != leave:
            lines.append(f"This replaces the leave {_span(request, each)}.")
    return lambda request: blocks.note(*lines, *_advice(request, leave, chains[0]))


def back(request: Request, words: list[str]) -> Message:
    """End the present leave or, for someone who is in, cancel the next."""
    person, words = _whose(request, words)
    if words:
        raise Declined(
            f"Write `{_command(request)} back`, or `{_command(request)} back for @person`."
        )
    own, who = person.id == request.user.id, mention(person.id)
    with request.state.transaction():
        planned = absences.planned(request.state, person.id, request.now)
        if absences.end(request.state, person.id, request.now):
            answer = f"{who} is back, and is pinged again."
            answer = "Welcome back. Your pings come to you again." if own else answer
        elif planned:
            absences.remove(request.state, cancelled := planned.pop(0))
            whose = "Your" if own else f"{who}'s"
            answer = f"{whose} leave {_span(request, cancelled)} is cancelled."
        else:
            answer = f"{'You were' if own else f'{who} was'} not marked as away."
    still = (f"Still planned: leave {_span(request, each)}." for each in planned[:MOST_SHOWN])
    return blocks.note(answer, *still)


def leave_summary(request: Request) -> list[Block]:
    """Show the reader's present and planned leave, and whom they cover, for the top of Home."""
    me, now, command = request.user.id, request.now, _command(request)
    leaves = absences.not_over(request.state, now)
    mine = [each for each in leaves if each.user == me]
    lines = []
    for leave in mine[:MOST_SHOWN]:
        cover = mention(leave.cover) if leave.cover else "nobody"
        about = (
            f"away {_span(request, leave)}, and {cover} covers for you{_set_by(request, leave)}."
        )
        lines.append(f"You are {about}" if leave.has_begun(now) else f"You will be {about}")
    if mine:
        lines[0] += f" {'Back early?' if mine[0].has_begun(now) else 'To cancel:'} `{command} back`"
    present = [each for each in leaves if each.has_begun(now)]
    covers = covers_by_handle(present)
    theirs = (each for each in present if me in cover_chain(covers, each.user))
    if covered := [mention(each.user) + _set_by(request, each) for each in theirs]:
        onward = " While you are away, those pings go to your cover." if covers.get(me) else ""
        lines.append(f"You cover for {some_of(covered, MOST_SHOWN)}.{onward}")
    if coming := [
        f"{mention(each.user)} {_span(request, each)}{_set_by(request, each)}"
        for each in leaves
        if each.cover == me and not each.has_begun(now)
    ]:
        lines.append(f"You will cover for {some_of(coming, MOST_SHOWN)}.")
    return blocks.sections(lines)


def _whose(request: Request, words: list[str]) -> tuple[User, list[str]]:
    """Return the person that `for` names, or else whoever asks, and the other words."""
    for word in words:
        if word.startswith("@"):  # typed, and so not turned into a mention
            raise unknown_word(_command(request), word, ())
    for at, word in enumerate(words[:-1]):
        if word.lower() == "for" and (person := person_in(words[at + 1])):
            return _allowed(request, person), words[:at] + words[at + 2 :]
    return request.user, words


def _allowed(request: Request, person: User) -> User:
    """Return the person whose leave it is, or raise Declined if the asker may not set it."""
    if person.id == request.user.id:
        return request.user
    if not _may_set_others_leave(request):
        raise Declined(
            "Only Duebell's admins and a job's leads may use `for`. For leave of your own: "
            f"`{_command(request)} away UNTIL @cover`",
            "person",
        )
    return identify(request.settings, request.state, person, request.now)


def _may_set_others_leave(request: Request) -> bool:
    return request.is_admin or any(map(request.leads, request.settings.jobs.values()))


def _set_by(request: Request, leave: Absence) -> str:
    """Name whoever recorded the leave, unless that is the person who is away."""
    is_own = leave.set_by in ("", leave.user)
    return "" if is_own else f" (set by {_you(request, leave.set_by)})"


def _leave_in(request: Request, words: list[str]) -> tuple[str, datetime, datetime]:
    """Return the cover, the start and the end that the words give."""
    covers = [cover.id for cover in map(person_in, words) if cover]
    when = [word.lower() for word in words if not person_in(word) and word.lower() not in _FILLERS]
    try:
        (cover,) = covers or [""]
        since, until = _period(request, when)
    except (ValueError, OverflowError, IndexError):
        raise Declined(
            f"Write `{_command(request)} away [for @person] [from DAY] UNTIL [@cover]`. UNTIL is "
            "the last day away, such as 2026-03-13, friday or tomorrow, or a time such as 4h or 3d."
        ) from None
    return cover, since, until


def _period(request: Request, when: list[str]) -> tuple[datetime, datetime]:
    zone = request.settings.timezone
    first = today = request.settings.local_date(request.now)
    if "from" in when:
        at = when.index("from")
        first, when = day_named(when[at + 1], today), when[:at] + when[at + 2 :]
    since = request.now if first == today else start_of(first, zone)
    text = " ".join(when)
    with suppress(ValueError):
        return since, since + parse_duration(text)
    # "from monday to friday" means the Friday after that Monday.
    return since, end_of(day_named(text, today if text in DAYS_AHEAD else max(first, today)), zone)


def _chains_during(request: Request, leave: Absence) -> list[list[str]]:
    """Return the chain of covers at the leave's start, and whenever another begins within it."""
    others = [e for e in absences.not_over(request.state, request.now) if e.user != leave.user]
    start = leave.since or request.now
    starts = {each.since for each in others if each.since and start < each.since < leave.until}
    return [
        cover_chain(
            covers_by_handle([leave, *(e for e in others if e.has_begun(at) and at < e.until)]),
            leave.user,
        )
        for at in (start, *sorted(starts))
    ]


def _who_covers(request: Request, leave: Absence) -> str:
    person = _you(request, leave.user)
    if not leave.cover:
        jobs = request.settings.jobs.values()
        stays = f"{person} {'are' if leave.user == request.user.id else 'is'} still pinged"
        passed_on = [job.name for job in jobs if job.unassigned]
        if passed_on and len(passed_on) == len(jobs):
            return "Nobody covers, so the pings go to those who take unassigned work."
        but = f", except that {some_of(passed_on)} will ping those who take unassigned work"
        return f"Nobody covers, so {stays}{but if passed_on else ''}."
    place = "your" if leave.user == request.user.id else "their"
    text = f"{mention(leave.cover)} covers for {person}, and is pinged in {place} place."
    for theirs in absences.not_over(request.state, request.now):
        if theirs.user == leave.cover and theirs.overlaps(leave):
            onward = f"{mention(theirs.cover)} covers for them" if theirs.cover else "have no cover"
            return f"{text} They are away too, {_span(request, theirs)}, and {onward}."
    return text


def _advice(request: Request, leave: Absence, chain: list[str]) -> Iterator[str]:
    own = leave.user == request.user.id
    if chain:
        yield from _channels_missing_cover(request, leave.user, chain[-1])
    is_known = leave.username or request.roster.lists_member(leave.user)
    if request.settings.slack.mentions == "username" and not is_known:
        yield (
            f"Slack did not tell me the username of {mention(leave.user)}, so pings by username "
            f"still go to them. Ask them to type `{_command(request)} help` once."
        )
    if own and leave.cover and _may_set_others_leave(request):
        yield (
            f"If it is {mention(leave.cover)} who is away, undo this with "
            f"`{_command(request)} back`, and write `{_command(request)} away for @person UNTIL`."
        )


def _channels_missing_cover(request: Request, person: str, cover: str) -> Iterator[str]:
    channels = set()
    # This is only advice, so the leave stands whichever channel cannot be read.
    for job in request.settings.jobs.values():
        for name in () if job.direct else job.channels:
            with suppress(Failure):
                channels.add(channel_id(request.slack, request.state, job, name))
    for channel in sorted(channels):
        with suppress(Failure):
            inside = request.slack.channel_members(channel)
            if person in inside and cover not in inside:
                yield f"{mention(cover)} is not in <#{channel}>. Invite them, or pings may miss."


def _span(request: Request, leave: Absence) -> str:
    until = f"until {show_end(leave.until, request.settings.timezone)}"
    if leave.since is None or leave.has_begun(request.now):
        return until
    return f"from {show_day(request.settings.local_date(leave.since))} {until}"


def _you(request: Request, user: str) -> str:
    return "you" if user == request.user.id else mention(user)


def _command(request: Request) -> str:
    return request.settings.slack.commands.alerts


def _draw(request: Request) -> list[Block]:
    today = str(request.settings.local_date(request.now))
    who = blocks.entry("person", "Who is away", "users_select", initial_user=request.user.id)
    return [
        *([who] if _may_set_others_leave(request) else []),
        blocks.entry("since", "First day away", "datepicker", initial_date=today),
        blocks.entry("until", "Last day away", "datepicker"),
        blocks.entry("cover", "Who is pinged instead", "users_select", optional=True),
    ]


def _submit(request: Request, values: dict[str, Any]) -> Message:
    person = _allowed(request, User(values.get("person", request.user.id)))
    since = start_of(date.fromisoformat(values["since"]), request.settings.timezone)
    until = end_of(date.fromisoformat(values["until"]), request.settings.timezone)
    answer = _record(request, person, values.get("cover", ""), since, until)
    return later("The leave is recorded.", answer)


FORM = Form("set_leave", "Set leave", _draw, _submit)
