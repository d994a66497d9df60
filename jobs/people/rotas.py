"""[rotas.NAME]: who is on duty, by the last good copy of an iCalendar feed."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from jobs.people.roster import Match, Roster
from jobs.runtime import environment, waiting
from jobs.runtime.errors import Failure, describe
from jobs.runtime.fields import LocalPath, MembersOrGroups, Section, Variable
from jobs.runtime.times import DAY, show_time
from storage import rotas
from storage.locks import Lock
from storage.rotas import KeptFeed
from storage.state import State

READ_EVERY = timedelta(minutes=5)
KEPT_AHEAD = timedelta(days=90)
READ_SECONDS = 30


class Rota(Section):
    url_env: Variable | None = None
    """The environment variable that holds the secret address of its iCalendar feed."""
    file: LocalPath | None = None
    """An iCalendar file, in place of `url_env`."""
    fallback: MembersOrGroups
    """The members or user groups who are pinged when nobody is on duty."""

    @model_validator(mode="after")
    def _has_one_feed(self) -> Self:
        if bool(self.url_env) == bool(self.file):
            raise ValueError("set either url_env, the variable that holds its address, or file")
        return self

    def origin(self, zone: ZoneInfo) -> str:
        """A text that changes when another feed or zone is named, or the file is touched."""
        with suppress(OSError):
            if self.file:
                stat = self.file.stat()
                return f"{zone} {self.file} {stat.st_ctime_ns} {stat.st_ino} {stat.st_size}"
        return f"{zone} {self.url_env}"


@dataclass(frozen=True)
class Duty:
    """One shift of a rota."""

    start: datetime
    end: datetime
    title: str
    emails: list[str]

    def people(self, roster: Roster) -> list[Match]:
        """Its guests who can be pinged, or else the one listed person whom its title names."""
        guests = [match for match in map(roster.anyone, self.emails) if match.pinged]
        return guests or [match for match in [roster.named_in(self.title)] if match.pinged]


def duties(feed: KeptFeed | None, now: datetime) -> list[Duty]:
    """The shifts that are not over, in the order of their starts."""
    every = (
        Duty(datetime.fromisoformat(start), datetime.fromisoformat(end), *who)
        for start, end, *who in (feed.shifts if feed else ())
    )
    return [each for each in every if each.end > max(now, each.start)]


def pinged_at(now: datetime, rota: Rota, feed: KeptFeed | None, roster: Roster) -> list[str]:
    """The handles of those on duty or of their covers, and the `fallback` if there are none."""
    people = (e for duty in duties(feed, now) if duty.start <= now for e in duty.people(roster))
    return [each.pinged for each in people if each.pinged and not each.away] or [*rota.fallback]


def is_due(feed: KeptFeed | None, rota: Rota, zone: ZoneInfo, now: datetime) -> bool:
    """Whether to read the feed. An untouched file is read only to lay out further days."""
    if not feed or feed.origin != rota.origin(zone):
        return True
    return abs(now - feed.tried_at) >= (DAY if rota.file and not feed.error else READ_EVERY)


def renew(
    state: State, name: str, rota: Rota, zone: ZoneInfo, now: datetime, seconds: int = READ_SECONDS
) -> KeptFeed:
    """Read the feed if that is due, and return what is kept. A failure keeps the last shifts."""
    with Lock(state.path, f"{name}.rota") as reading:
        reading.wait()
        if (last := rotas.get(state, name)) and not is_due(last, rota, zone, now):
            return last
        feed = KeptFeed(name, rota.origin(zone), now)
        try:
            feed = replace(feed, read_at=now, **_read(rota, zone, now, seconds))
        except Failure as failure:
            feed = replace(last or feed, origin=feed.origin, tried_at=now, error=describe(failure))
        rotas.save(state, feed)
        return feed


def _read(rota: Rota, zone: ZoneInfo, now: datetime, seconds: int) -> dict[str, Any]:
    request = {
        "url": rota.url_env and environment.secret(rota.url_env, "the feed's address"),
        "file": str(rota.file),
        "zone": zone.key,
        "span": [(now - DAY).isoformat(), (now + KEPT_AHEAD).isoformat()],
        "seconds": seconds,
    }
    ours = os.pathsep.join(filter(None, [*sys.path, str(Path(__file__).parents[2])]))
    try:
        reader = subprocess.run(
            [sys.executable, "-P", "-m", "jobs.people.feed"],
            input=json.dumps(request).encode(),  # other users can see a command's arguments
            capture_output=True,
            env=os.environ | {"PYTHONPATH": ours},
        )
    except OSError as error:
        raise Failure(f"its reader cannot be started ({error.strerror})") from None
    if reader.returncode == -signal.SIGALRM:
        raise Failure(f"it takes over {seconds} seconds")
    if reader.returncode:
        waiting.sleep(0.1)  # a signal to stop reaches the reader too, and is no fault of the feed
        raise Failure(f"its reader ended with status {reader.returncode}")
    answer: dict[str, Any] = json.loads(reader.stdout)
    if "error" in answer:
        raise Failure(answer["error"])
    return answer


def troubles(feed: KeptFeed | None, zone: ZoneInfo, now: datetime) -> Iterator[str]:
    """Say what is wrong with a feed, and who is pinged meanwhile."""
    if feed is None:
        return
    where, has_shifts = f"rotas.{feed.name}", bool(duties(feed, now))
    if feed.error:
        instead = "its fallback is pinged"
        if feed.read_at and has_shifts:
            instead = f"the copy from {show_time(feed.read_at, zone)} is used"
        yield f"{where}: the feed cannot be read, so {instead}. The cause: {feed.error}"
    elif not has_shifts:
        yield f"{where}: the feed has no coming shift, so its fallback is pinged"
    yield from (f"{where}: {flaw}" for flaw in feed.flaws)
