"""The kinds of value that settings take."""

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from jobs.runtime.times import parse_duration
from jobs.runtime.waiting import computed_once
from jobs.runtime.wording import did_you_mean

SLACK_USER_ID = re.compile(r"[UW][A-Z0-9]+")


class UnknownSetting(ValueError):
    def __init__(self, name: str, hint: str) -> None:
        super().__init__(f'there is no setting "{name}".{hint}')
        self.name = name


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, ignored_types=(computed_once,))

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in data if isinstance(data, dict) else ():
            if name not in known:
                hint = did_you_mean(name, known) or f" The settings here are: {', '.join(known)}"
                raise UnknownSetting(name, hint)
        return data


@dataclass(frozen=True)
class Matching:
    """A check whose pattern the schema for editors can read."""

    pattern: re.Pattern[str]
    advice: str

    def __call__(self, text: str) -> str:
        if not self.pattern.fullmatch(text):
            raise ValueError(self.advice)
        return text


def matching(pattern: str | re.Pattern[str], advice: str) -> AfterValidator:
    return AfterValidator(Matching(re.compile(pattern), advice))


def positive_duration(text: object) -> timedelta:
    duration = parse_duration(text)
    if not duration:
        raise ValueError("must be longer than 0s")
    return duration


def _zone(name: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(name))
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(str(name), available_timezones()) or ' Write one such as "Asia/Seoul"'
        raise ValueError(f'"{name}" is no time zone.{hint}') from None


def beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    return folder / path.expanduser()


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} does not exist")
    return path


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", url):
        raise ValueError("write an address that starts with https://")
    if parts.password:
        raise ValueError("holds a password, but secrets come only from the environment")
    return url


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f'"{name}" is no encoding. Write one such as "cp1252"') from None
    return name


ONE_OR_A_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Duration = Annotated[timedelta, PlainValidator(parse_duration)]
PositiveDuration = Annotated[timedelta, PlainValidator(positive_duration)]
Zone = Annotated[ZoneInfo, PlainValidator(_zone)]
LocalPath = Annotated[Path, AfterValidator(beside_settings)]
ExistingFile = Annotated[LocalPath, AfterValidator(_existing)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Text = Annotated[str, matching(r"\s*\S[\s\S]*", "must not be empty")]
Item = TypeVar("Item")
Some = Annotated[tuple[Item, ...], Field(min_length=1), ONE_OR_A_LIST]
OneOrMore = Some[Text]
Names = Annotated[tuple[Text, ...], ONE_OR_A_LIST]  # which may be none
Variable = Annotated[
    str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "write the name of an environment variable")
]
_WRITE_A_MEMBER = 'write a Slack member ID such as "U0123456789" (see the profile)'
UserId = Annotated[str, matching(SLACK_USER_ID, _WRITE_A_MEMBER)]
MEMBER_OR_GROUP = re.compile(r"[UWS][A-Z0-9]+")
_WRITE_AN_ID = f'{_WRITE_A_MEMBER}, or the ID of a user group, such as "S0123456789"'


def _pinged(name: str, info: ValidationInfo) -> str:
    rotas = info.context.get("rotas", ()) if info.context else ()
    if not (MEMBER_OR_GROUP.fullmatch(name) or name in rotas):
        raise ValueError(
            f"{_WRITE_AN_ID}. It may also name a [rotas.NAME], but there is none of that name."
            f"{did_you_mean(name, rotas)}"
        )
    return name


MembersOrGroups = Some[Annotated[str, matching(MEMBER_OR_GROUP, _WRITE_AN_ID)]]
# Whom a setting pings: a member, a user group, a rota, or a list of them. See `Roster.on_duty`.
Pinged = Some[Annotated[str, matching(r"[^@#<\s]+", _WRITE_AN_ID), AfterValidator(_pinged)]]
Channel = Annotated[
    str, matching(r"[CG][A-Z0-9]+|#\S+", 'write a channel ID such as "C0123456789", or "#name"')
]
