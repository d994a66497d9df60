"""Fetches an iCalendar feed and lays out its shifts, as a program of its own.

A recurrence rule can take any time and any memory, and only a process can be cut short. It takes
one JSON request on standard input, and prints one JSON answer. No answer quotes the address, and
no error quotes the feed.
"""

import json
import resource
import signal
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

from jobs.runtime.errors import Failure

MEGABYTE = 1_000_000
MOST_BYTES = 5 * MEGABYTE
MOST_MEMORY = 1000 * MEGABYTE
MOST_SHIFTS = 10_000
LONGEST_TITLE = 200
_NO_PERSON = ("room", "resource")


def _download(url: str) -> bytes:
    import requests  # a file needs none of it

    scheme, _, rest = url.partition("://")
    url = f"https://{rest}" if scheme.lower() in ("webcal", "webcals") else url
    try:
        with requests.get(url, stream=True) as answer:  # the alarm is its time limit
            if answer.status_code != 200:
                raise Failure(f"its server answers {answer.status_code}")
            body = bytearray()
            for chunk in answer.iter_content(65536):
                if len(body := body + chunk) > MOST_BYTES:
                    break
            return bytes(body)
    except ValueError:
        raise Failure("its address is none that starts with https:// or webcal://") from None
    except requests.RequestException as error:
        raise Failure(f"its server cannot be reached ({type(error).__name__})") from None


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Failure(f"{path.name} cannot be opened ({error.strerror})") from None


def _calendar(body: bytes) -> Any:
    if len(body) > MOST_BYTES:
        raise Failure(
            f"it is over {MOST_BYTES // MEGABYTE} MB. Give the rota a calendar of its own"
        )
    if not (body := body.removeprefix(b"\xef\xbb\xbf").strip()):
        raise Failure("it is empty")
    if not body[:15].upper().startswith(b"BEGIN:VCALENDAR"):
        what = "a web page" if body.startswith(b"<") else "no iCalendar"
        raise Failure(f"it is {what}. Use the calendar's secret address in iCal format")
    if not body[-13:].upper().endswith(b"END:VCALENDAR"):
        raise Failure("it is cut short")
    calendar = icalendar.Calendar.from_ical(body)
    if not calendar.walk("VEVENT"):
        raise Failure("it has no event")
    return calendar


def _listed(event: Any, name: str) -> list[Any]:
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]


def _is_sound(event: Any) -> bool:
    """Whether the event has a start, and repeats at most hourly by a rule that can be read."""
    try:
        rules = [rule["FREQ"][0].upper() for rule in _listed(event, "RRULE")]
        return bool(event.start) and not {"SECONDLY", "MINUTELY"} & set(rules)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False


def _emails(event: Any) -> list[str]:
    """The people who are invited and have not declined. The organizer counts only when alone."""
    people = [e for e in _listed(event, "ATTENDEE") if _param(e, "CUTYPE") not in _NO_PERSON]
    invited = set(map(_address, people)) - set(map(_address, _listed(event, "ORGANIZER")))
    guests = [_address(each) for each in people if _param(each, "PARTSTAT") != "declined"]
    return [each for each in guests if each in invited or not invited]


def _param(guest: Any, name: str) -> str:
    return str(guest.params.get(name, "")).lower()


def _address(guest: Any) -> str:
    """The guest's email, which stands in a parameter where the value is an ID of the calendar's."""
    text = str(guest).strip().lower().removeprefix("mailto:")
    return text if "@" in text else _param(guest, "EMAIL") or text


def _instant(at: date, zone: tzinfo) -> str:
    moment = at if isinstance(at, datetime) else datetime.combine(at, time())
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).isoformat()


def _shifts(calendar: Any, zone: tzinfo, first: datetime, last: datetime) -> dict[str, Any]:
    """Lay out the shifts in that span. Days, and times without a zone, are the calendar's own."""
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(str(calendar["X-WR-TIMEZONE"]))
    events, flaws = calendar.walk("VEVENT"), []
    unsound = {id(each) for each in events if not _is_sound(each)}
    calendar.subcomponents = [each for each in calendar.subcomponents if id(each) not in unsound]
    if any(
        "TZID" in each["DTSTART"].params and not getattr(each.start, "tzinfo", zone)
        for each in events
        if id(each) not in unsound
    ):
        flaws.append(f"some events have an unknown time zone, and are read in {zone}")
    span, skips = (first.astimezone(zone), last.astimezone(zone)), bool(unsound)
    try:
        found = recurring_ical_events.of(calendar).between(*span)
    except ValueError:
        found, skips = recurring_ical_events.of(calendar, skip_bad_series=True).between(*span), True
    if skips:
        flaws.append("some events are left out, since their times or their repeats are unusable")
    shifts = [
        [
            _instant(each.start, zone),
            _instant(each.end, zone),
            str(each.get("SUMMARY", ""))[:LONGEST_TITLE],
            _emails(each),
        ]
        for each in found
        if str(each.get("STATUS")).upper() != "CANCELLED"
    ]
    if len(shifts) > MOST_SHIFTS:
        raise Failure(f"it has over {MOST_SHIFTS:,} coming shifts")
    if skips and not shifts:
        raise Failure("the times or the repeats of its events are unusable")
    return {"shifts": sorted(shifts), "flaws": flaws}


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    signal.alarm(request["seconds"])  # it ends this process, even if its parent has gone
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    try:
        body = _download(request["url"]) if request["url"] else _read_file(Path(request["file"]))
        first, last = map(datetime.fromisoformat, request["span"])
        return _shifts(_calendar(body), ZoneInfo(request["zone"]), first, last)
    except Failure as failure:
        return {"error": str(failure)}
    except Exception as error:
        return {"error": f"it is no valid iCalendar ({type(error).__name__})"}


if __name__ == "__main__":
    json.dump(_answer(json.load(sys.stdin)), sys.stdout)
