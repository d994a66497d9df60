"""Reads the settings file, and words its mistakes."""

import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from jobs.calendar.settings import CalendarSettings
from jobs.runtime.errors import SettingsError
from jobs.runtime.fields import UnknownSetting
from jobs.settings.root import Settings

MOST_MISTAKES_SHOWN = 5
_BARE_KEY = re.compile(r"[\w-]+")
# In TOML, a line that is added at the end of the file falls into the last section.
_HOMES = {
    **dict.fromkeys(
        ("people", "state", "retention", "rotas"),
        "at the top, above the first [section]",
    ),
    "timers": "under the [jobs.NAME] of an overdue job",
    **dict.fromkeys(CalendarSettings.model_fields, "under [calendar]"),
    "timezone": "at the top, or under a [calendars.NAME] or a [sources.NAME]",
    "admins": "under [slack]",
    "time_format": "under the [sources.NAME] of a SQL or file source",
}


def load_settings(path: Path) -> Settings:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise SettingsError(
            f"{path} does not exist. Write one with `duebell init`, or name yours with --config"
        ) from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path} cannot be read as TOML in UTF-8: {error}") from None
    return settings_from(data, path.absolute().parent, path.name)


def settings_from(data: dict[str, Any], folder: Path, name: str) -> Settings:
    """Validates settings whose paths start at the folder. A SettingsError begins with `name`."""
    try:
        rotas = data["rotas"] if isinstance(data.get("rotas"), dict) else {}
        context = {"folder": folder, "rotas": list(rotas)}
        return Settings.model_validate(data, context=context)
    except ValidationError as error:
        mistakes = _mistakes(error, data)[:MOST_MISTAKES_SHOWN]
        raise SettingsError(f"{name}: {'; '.join(mistakes)}") from None


def state_named_in(path: Path) -> Path:
    """The state's path by the file's own line for it, even where other lines are wrong."""
    with suppress(OSError, ValueError, TypeError, RuntimeError):
        # Only above the first section, since a query may say `state =` too.
        top = re.split(r"(?m)^\s*\[", path.read_text("utf-8-sig"))[0]
        if line := re.search(r"""(?m)^\s*["']?state["']?\s*=.*""", top):
            return (path.parent / Path(tomllib.loads(line[0])["state"]).expanduser()).resolve()
    return (path.parent / str(Settings.model_fields["state"].default)).resolve()


def _mistakes(error: ValidationError, data: dict[str, Any]) -> list[str]:
    placed = [(_place(mistake, data), mistake) for mistake in error.errors()]
    # A bad item also leaves its list too short, and fails every other form that a setting takes.
    telling = [place for place, mistake in placed if not _is_about_shape(mistake)]
    worded = (
        f"{'.'.join(place)}: {_word(mistake)}" if place else _word(mistake)
        for place, mistake in placed
        if not (_is_about_shape(mistake) and any(each[: len(place)] == place for each in telling))
    )
    return list(dict.fromkeys(worded))


def _is_about_shape(mistake: ErrorDetails) -> bool:
    return mistake["type"] == "too_short" or mistake["type"].endswith("_type")


def _place(mistake: ErrorDetails, data: Any) -> list[str]:
    """The keys as the file has them, without the labels that pydantic puts among them."""
    parts, place = list(mistake["loc"]), []
    if parts[:1] in (["jobs"], ["sources"]):
        del parts[2:3]  # the kind
    for part in parts:
        if (isinstance(data, dict) and part in data) or (
            isinstance(data, list) and part in range(len(data))
        ):
            place.append(str(part))
            data = cast(Any, data)[part]
    if mistake["type"] == "missing":
        place.append(str(parts[-1]))
    return [
        key if _BARE_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False) for key in place
    ]


def _word(mistake: ErrorDetails) -> str:
    """Say what is wrong, but never quote the value, which may be a secret in the wrong place."""
    error = mistake.get("ctx", {}).get("error")
    if isinstance(error, UnknownSetting) and error.name in _HOMES:
        return f'there is no setting "{error.name}" here. It belongs {_HOMES[error.name]}'
    if mistake["type"].startswith("union_tag"):
        kinds = _kinds_under(str(mistake["loc"][0]))
        is_missing = mistake["type"] == "union_tag_not_found"
        return f"needs a kind: {kinds}" if is_missing else f"kind must be {kinds}"
    return {
        "missing": "is missing",
        "too_short": "must not be empty",
        "too_long": f"may have {mistake.get('ctx', {}).get('max_length')} entries at most",
        **dict.fromkeys(("model_type", "model_attributes_type"), "should be a table of settings"),
        "dict_type": "should be a table, such as { name = ... }",
        "string_type": "should be text in quotes",
        "path_type": "should be a path in quotes",
        **dict.fromkeys(("list_type", "tuple_type", "frozen_set_type"), "should be a list in [ ]"),
    }.get(mistake["type"], mistake["msg"].removeprefix("Value error, ").removeprefix("Input "))


def _kinds_under(section: str) -> str:
    """List in words the kinds that a job or a source may be of."""
    _, entry = get_args(Settings.model_fields[section].annotation)
    models = get_args(get_args(entry)[0])
    *others, last = (f'"{get_args(each.model_fields["kind"].annotation)[0]}"' for each in models)
    return f"{', '.join(others)} or {last}"
