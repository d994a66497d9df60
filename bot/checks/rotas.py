"""What `duebell check` says of each rota."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from bot.delivery.destinations import recipient_of
from bot.kinds.finding import Finding, failed, passed, warned
from jobs.people.roster import Roster
from jobs.people.rotas import Duty, duties, renew, troubles
from jobs.runtime.times import show_time
from jobs.runtime.wording import counted, some_of
from jobs.settings.context import load_roster_without_fail
from jobs.settings.root import Settings
from storage import rotas
from storage.state import State

AHEAD = timedelta(days=14)


def rota_findings(
    settings: Settings, state: State, now: datetime, in_channels: Mapping[str, set[str]]
) -> Iterator[Finding]:
    """Read each feed anew into this scratch state, and check its coming two weeks.

    `in_channels` has the members of each job's channels, where they are known.
    """
    zone, roster = settings.timezone, load_roster_without_fail(settings, state, now)
    for name, rota in settings.rotas.items():
        rotas.make_due(state, name)
        where, feed = f"rotas.{name}", renew(state, name, rota, zone, now)
        yield from map(failed if feed.error else warned, troubles(feed, zone, now))
        if not (shifts := duties(feed, now)):
            continue
        present = [each for each in shifts if each.start <= now]
        yield passed(f"{where}: on duty now: {_who(present, roster)}")
        if start := next((each.start for each in shifts if each.start > now), None):
            who = _who([each for each in shifts if each.start == start], roster)
            yield passed(f"{where}: next, from {show_time(start, zone)}: {who}")
        coming = [each for each in shifts if each.start < now + AHEAD]
        if gaps := [f"{show_time(a, zone)} to {show_time(b, zone)}" for a, b in _gaps(coming, now)]:
            yield warned(
                f"{where}: its fallback is pinged in {counted(len(gaps), 'gap')} of the next "
                f"{AHEAD.days} days: {some_of(gaps, 3)}"
            )
        if unmatched := [each for each in coming if not each.people(roster)]:
            named = (f'"{each.title}" from {show_time(each.start, zone)}' for each in unmatched)
            yield warned(
                f"{where}: {counted(len(unmatched), 'shift matches', 'shifts match')} nobody who "
                f"can be pinged: {some_of(named, 3)}. Invite the person to the shift, or put "
                "in its title one name from the people file"
            )
        people = [match for each in coming for match in each.people(roster)]
        for job, members in in_channels.items():
            outside = [e.name for e in people if recipient_of(e.pinged) not in {None, *members}]
            if outside and name in settings.rotas_of(settings.jobs[job]):
                yield warned(
                    f"{where}: a ping may not reach {some_of(dict.fromkeys(outside))} in the "
                    f"channel of jobs.{job}. Invite them"
                )


def _who(shifts: list[Duty], roster: Roster) -> str:
    names = [
        f"{roster.member(match.cover).name} (covering for {match.name})"
        if match.cover
        else match.name
        for shift in shifts
        for match in shift.people(roster)
        if not match.away
    ]
    return some_of(dict.fromkeys(names)) if names else "nobody, so its fallback"


def _gaps(shifts: list[Duty], now: datetime) -> Iterator[tuple[datetime, datetime]]:
    covered = now
    for shift in shifts:
        if shift.start > covered:
            yield covered, shift.start
        covered = max(covered, shift.end)
    if covered < now + AHEAD:
        yield covered, now + AHEAD
