"""Reads a time however a source spells it, and refuses one that would have to be guessed."""

import re
import unicodedata
from calendar import month_name
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from itertools import product
from typing import Literal
from zoneinfo import ZoneInfo

YEARS = range(1970, 2200)
EPOCH_FORMAT = "%s"
SPREADSHEET_FORMAT = "spreadsheet"
LONGEST_TIME = 80  # characters

_NOT_A_TIME = "is not a time such as 2026-03-09 14:30:00"
_NUMBER = re.compile(r"\d+([.,]\d+)?")
# The formats of numbers: what each counts, and its counts of 1973 to 2199. No count fits both.
_COUNTS = {
    EPOCH_FORMAT: ("seconds or milliseconds since 1970", 1e8, 7.26e12),
    SPREADSHEET_FORMAT: ("a spreadsheet's day numbers", 26_665, 109_575),
}
_SPREADSHEET_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
# What Unix on either side of UTC, spreadsheets, SQL Server and .NET store for "no time".
_ZERO_DAYS = {"1970-01-01", "1969-12-31", "1899-12-30", "1899-12-31", "1900-01-01"}
_ZERO_DAYS |= {"1753-01-01", "0001-01-01"}
_ZEROS = re.compile(r"(0[-0/.,:+ TZ]*)?")
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)(?!\d)\.?")
_YEAR_LAST = re.compile(r"(?<![\d:])\d\d?[-/. ]+\d\d?[-/. ]+\d{2,4}(?![\d:])")
_MONTHS = [name.lower() for name in month_name[1:]]
_ENGLISH_MONTHS = {"sept", *_MONTHS, *(name[:3] for name in _MONTHS)}
_WORD = re.compile(r"([^\W\d_]{3,})\.?")
_SMALL_WORDS = re.compile(r" (?:del?|à|às|um|a las?) |(?<=\d )([ap])\. ?m\.?", re.IGNORECASE)
_LANGUAGES = "ca cs da de de_AT es es_MX fi fr fr_CA hr hu id it nb nl pl pt ro ru sv tr uk"
DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?![\d:.]),?")
_DAY_AND_CLOCK = re.compile(r"([^:]+?),? (\d\d?):(\d\d)(?::(\d\d))? ?(?:([ap])m)?", re.IGNORECASE)
# Finnish and Italian spreadsheets write 15.30, which ISO 8601 would take for a fraction of 15.
_DOTTED_CLOCK = re.compile(
    r"(?<=\d\d[ T])(\d\d?)\.(\d\d)(?:\.(\d\d))?(?=$| ?[ap]m$)", re.IGNORECASE
)
_ONLY_DIGITS = re.compile(r"(20\d\d[01]\d[0-3]\d)([0-2]\d[0-5]\d(?:[0-5]\d)?)")
_NAMED_ZONE = re.compile(r"(.+) (UTC|[A-Za-z]+/[A-Za-z][\w/+-]+)")
# dateutil takes GMT+9 for nine hours behind, as POSIX does and no export means.
_GMT_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)")
_TIME_OF_DAY = re.compile(r"%[HIXc]")
_MIX_UPS = (
    ("%d", "%m", ", or the rows that do fit are likely read with day and month swapped"),
    ("%Y", "%y", ""),
    ("%H:%M:%S", "%H:%M", ", or to a list of both formats"),
)
# dateutil would take the 32 of 32/Dec/26 for the year.
_NO_DAY = re.compile(r"\D*(?:00|3[2-9]|[4-9]\d)(?![\d:h])")
_FILLERS = datetime(4, 1, 1, 0), datetime(8, 3, 15, 1)  # noqa: DTZ001


class _Unclear(ValueError):
    """The text looks like a time, but does not say which."""


@dataclass(frozen=True)
class TimeReader:
    """Reads the times of one source."""

    zone: tzinfo = UTC  # of a value that carries none
    formats: tuple[str, ...] = ()
    setting: str = ""  # where formats are set, for messages
    day_first: bool | None = None  # in a date that is all numbers, where that is known

    def time(self, value: object, after: datetime | None = None) -> datetime:
        """Reads a time, in UTC. The text of its ValueError continues a sentence about the value.

        A time without a zone in the repeated hour of autumn is the first of the two, unless only
        the second is at or after `after`.
        """
        moment = self._read(value)
        if moment.year not in YEARS:
            raise ValueError(f"is in the year {moment.year}")
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if moment.tzinfo:
            return moment.astimezone(UTC)
        first = moment.replace(tzinfo=self.zone).astimezone(UTC)
        if after is None or first >= after:
            return first
        second = moment.replace(tzinfo=self.zone, fold=1).astimezone(UTC)
        return second if second >= after else first

    def is_time(self, value: object) -> bool:
        """Whether the value is a real time, and neither cleared nor other text such as "n/a"."""
        with suppress(ValueError):
            return not self.is_cleared(value) and self._read(value).year in YEARS
        return False

    def is_cleared(self, value: object) -> bool:
        """Whether the value stands for no time: it is empty, all zeros, or a system's day zero."""
        text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
        if value is None or _ZEROS.fullmatch(text):
            return True
        try:
            day = self._read(value).isoformat()[:10]
        except ValueError:
            return False
        # Jira's 01/Jan/70 is read as a day in 2070.
        return day in _ZERO_DAYS or (day in ("2070-01-01", "2069-12-31") and day[:4] not in text)

    def midnight(self, value: object, zone: tzinfo | None = None) -> date | None:
        """Returns the date of a date, or of a time that is midnight as it is written or in `zone`.

        Raises a ValueError as `time` does.
        """
        instant, moment = self.time(value), self._read(value)
        if not isinstance(moment, datetime):
            return moment
        local = instant.astimezone(zone) if zone else moment
        return local.date() if local.time() == time() else None

    def day(self, value: object) -> date | None:
        """Returns the date of a value that has no time of day, and None for any other value."""
        try:
            moment = self._read(value)
        except ValueError:
            return None
        return None if isinstance(moment, datetime) or moment.year not in YEARS else moment

    def _read(self, value: object) -> date:
        if isinstance(value, date):
            return value
        if type(value) is str and len(value) > len("2026-03-09") and not self.formats:
            try:
                if value[4] == "-" and value[13:14] != ".":
                    return datetime.fromisoformat(value)  # nearly every text
            except ValueError:
                pass
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        text = " ".join(text.split())
        if value is None or not text:
            raise ValueError("is empty")
        try:
            if len(text) <= LONGEST_TIME:
                return _parse(text, self.formats, self.zone, self.day_first)
        except _Unclear as unclear:
            if near := self._near_miss(text):
                raise ValueError(near) from None
            raise ValueError(self._with_remedy(*unclear.args)) from None
        except (ValueError, KeyError, OSError, ArithmeticError):
            pass
        raise ValueError(self._with_remedy(_NOT_A_TIME))

    def _near_miss(self, text: str) -> str | None:
        """Names the format that was likely meant, since no message may quote a row."""
        if self.formats and (meant := _format_of_number(text)):
            return f'is a number. Set {self.setting} to "{meant}", for {_COUNTS[meant][0]}'
        for pattern in self.formats:
            for one, other, effect in _MIX_UPS:
                meant = other.join(part.replace(other, one) for part in pattern.split(one))
                with suppress(ValueError, re.error):
                    _by_format(text, meant)
                    return f'does not fit its format. Set {self.setting} to "{meant}"{effect}'
        return None

    def _with_remedy(self, problem: str, example: str = "") -> str:
        if self.formats:
            return f"{problem}, and does not fit {self.setting}"
        if self.setting and example:
            return f"{problem}. Set {self.setting}, such as {example}"
        if self.setting:
            return f"{problem}. For another spelling, set {self.setting}"
        return problem if problem == _NOT_A_TIME else f"{_NOT_A_TIME}: it {problem}"


def check_format(pattern: str) -> str:
    """Returns a strptime format, or raises a ValueError if it would misread times."""
    if pattern in _COUNTS:
        return pattern
    sample = datetime(2026, 11, 23, 15, 45, tzinfo=UTC)
    try:
        read = _by_format(sample.strftime(pattern), pattern)
    except (ValueError, re.error):
        read = None
    if "%Z" in pattern:
        raise ValueError("%Z drops the zone that it reads. Use %z, or set timezone")
    if read is None or (read.year, read.month, read.day) != (2026, 11, 23):
        raise ValueError(
            'write a strptime format with a year, a month and a day, such as "%d/%m/%Y %H:%M"'
        )
    if isinstance(read, datetime) and read.hour != sample.hour:
        raise ValueError("%I needs %p for AM and PM. For hours up to 23, use %H")
    if "%H" in pattern and "%p" in pattern:
        raise ValueError("%H ignores AM and PM. With %p, use %I")
    return pattern


@lru_cache(maxsize=256)  # a value is asked for its day, and then for its time
def _parse(text: str, formats: tuple[str, ...], zone: tzinfo, day_first: bool | None) -> date:
    for pattern in formats:
        with suppress(ValueError):
            return _by_format(text, pattern)
    if digits := _ONLY_DIGITS.fullmatch(text):  # as milliseconds, it would be in 1976
        return datetime.fromisoformat("T".join(digits.groups()))
    if meant := _format_of_number(text):
        raise _Unclear("is a number", f'"{meant}" for {_COUNTS[meant][0]}')
    if _NUMBER.fullmatch(text) and not (text.isdecimal() and len(text) == len("20260309")):
        raise _Unclear("is a number that gives no date. A duration, such as minutes, cannot serve")
    if named := _NAMED_ZONE.fullmatch(text):
        local = _parse(named[1], formats, zone, day_first)
        if not isinstance(local, datetime):
            local = datetime.combine(local, time())
        return local.replace(tzinfo=ZoneInfo(named[2]))
    text = _SMALL_WORDS.sub(lambda word: f"{word[1]}m" if word[1] else " ", text)
    text = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), text)
    if moment := _by_parts(text, zone, day_first):
        return moment
    if day_first is not None and (numbers := DAY_AND_MONTH.match(text)):
        day, month, year = numbers.group(*((1, 2, 3) if day_first else (2, 1, 3)))
        century = "" if len(year) == 4 else "19" if year >= "69" else "20"  # as %y reads it
        text = f"{century}{year}-{month}-{day}{text[numbers.end() :]}"
    if year_first := _YEAR_FIRST.match(text):
        # Built here, because dateutil would swap a month above 12 with the day.
        text = f"{date(*map(int, year_first.groups()))}{text[year_first.end() :]}"
    with suppress(ValueError):
        return date.fromisoformat(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if english := (text if year_first else _with_english_month(text)):
        return _by_dateutil(english, zone)
    if _YEAR_LAST.search(text):
        # Even 25/03/2026: a source that is read on the 25th must not fail on the 1st.
        raise _Unclear(
            "is ambiguous: the day or the month may come first",
            '"%d/%m/%Y %H:%M" or "%m/%d/%Y %I:%M %p"',
        )
    raise ValueError


def _by_parts(text: str, zone: tzinfo, day_first: bool | None) -> datetime | None:
    """Reads a date and a plain time of day apart. Dates repeat, and dateutil is slow with them."""
    if not (parts := _DAY_AND_CLOCK.fullmatch(text)) or (parts[5] and int(parts[2]) > 12):
        return None
    if (day := _day(parts[1], zone, day_first)) is None:
        return None
    hour = int(parts[2]) % 12 + 12 * (parts[5] in "pP") if parts[5] else int(parts[2])
    return datetime.combine(day, time(hour, int(parts[3]), int(parts[4] or 0)))


@lru_cache(maxsize=8192)
def _day(text: str, zone: tzinfo, day_first: bool | None) -> date | None:
    with suppress(ValueError):
        day = _parse(text, (), zone, day_first)
        return day if type(day) is date else None
    return None


def _with_english_month(text: str) -> str | None:
    """Puts the name of the text's month into English. Returns None if it names no month."""
    words = list(_WORD.finditer(text))
    if any(word[1].lower() in _ENGLISH_MONTHS for word in words):
        return text
    for word in words:
        if months := _months().get(unaccented(word[1])):
            if len(months) > 1:
                raise _Unclear("is ambiguous: its month's name means two months in two languages")
            return f"{text[: word.start()]}{_MONTHS[min(months) - 1]}{text[word.end() :]}"
    return None


@cache
def _months() -> dict[str, set[int]]:
    """Returns the months that each name and abbreviation stands for in other languages."""
    from babel.dates import get_month_names  # few sources need it

    months = {"mrz": {3}}  # older versions of Java write it, and so German Jira does
    widths: list[Literal["abbreviated", "wide"]] = ["abbreviated", "wide"]
    uses: list[Literal["format", "stand-alone"]] = ["format", "stand-alone"]
    for width, use, language in product(widths, uses, _LANGUAGES.split()):
        for month, name in get_month_names(width, use, language).items():
            months.setdefault(unaccented(name), set()).add(month)
    return months


def unaccented(word: str) -> str:
    """Returns only the letters and digits, in lower case and without their accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", word.casefold()) if c.isalnum())


def since_1970(count: float) -> datetime:
    """Reads seconds or milliseconds. As milliseconds, the largest count of seconds is in 1973."""
    return datetime.fromtimestamp(count if count < 1e11 else count / 1000, UTC)


def _format_of_number(text: str) -> str | None:
    """Returns the one format by which the text is a number that gives a likely time."""
    count = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else 0
    return next((name for name, (_, least, most) in _COUNTS.items() if least <= count < most), None)


def _by_format(text: str, pattern: str) -> date:
    if pattern not in _COUNTS:
        moment = datetime.strptime(text, pattern)  # noqa: DTZ007
        return moment if _TIME_OF_DAY.search(pattern) else moment.date()
    if _format_of_number(text) != pattern:
        raise ValueError
    count = float(text.replace(",", "."))
    if pattern == EPOCH_FORMAT:
        return since_1970(count)
    moment = _SPREADSHEET_ZERO + timedelta(seconds=round(count * 86400))
    return moment.date() if count.is_integer() else moment


def _by_dateutil(text: str, zone: tzinfo) -> date:
    from dateutil.parser import parse  # few sources need it

    if _NO_DAY.match(text):
        raise ValueError
    abbreviations = []

    def zone_of(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name:
            abbreviations.append(name)
        return None

    text = _GMT_BEFORE_OFFSET.sub(" ", text)
    moment = parse(text, default=_FILLERS[0], tzinfos=zone_of)
    # dateutil fills in what is missing, which shows when it is given something else to fill with.
    if moment.year == _FILLERS[0].year or moment.month == 1 or moment.day <= 7 or not moment.hour:
        again = parse(text, default=_FILLERS[1], tzinfos=zone_of)
        if again.date() != moment.date():
            raise _Unclear("lacks its year, month or day")
        if again.hour != moment.hour:
            return moment.date()
    if not abbreviations:
        return moment
    for fold in (0, 1):
        if (local := moment.replace(tzinfo=zone, fold=fold)).tzname() == abbreviations[0]:
            return local
    raise _Unclear(f"is ambiguous: it ends in an abbreviation that is not that of {zone}")
