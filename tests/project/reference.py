"""Writes the tables of docs/settings.md and docs/commands.md from the definitions.

A table stands beneath a comment such as `<!-- generated: settings Job -->`. The prose is written by
hand. Run this with `make reference`.
"""

import inspect
import json
import re
from datetime import timedelta
from pathlib import Path
from typing import get_args, get_origin

import click

from bot.cli.main import duebell
from bot.listeners.table import COMMANDS
from jobs.kinds.job import Job
from jobs.runtime.fields import Section
from jobs.settings.root import AnyJob, Settings
from jobs.settings.schema import description
from jobs.sources.file.settings import Headings

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [DOCS / "settings.md", DOCS / "commands.md"]
GENERATED = re.compile(r"^(<!-- generated: (.+) -->\n)(?:\n?\|.*\n)*", re.MULTILINE)
SECONDS = {"d": 86400, "h": 3600, "m": 60}


def models_in(annotation):
    if get_origin(annotation) is None and inspect.isclass(annotation):
        yield from [annotation] if issubclass(annotation, Section) else []
    for argument in get_args(annotation):
        yield from models_in(argument)


def every_model(model=Settings):
    """Each class that a setting is defined in, by its name."""
    found = {each.__name__: each for each in model.__mro__ if issubclass(each, Section)}
    for field in model.model_fields.values():
        for inner in models_in(field.annotation):
            found |= every_model(inner)
    return found


def own_settings(model):
    """The names of those that it does not inherit."""
    bases = [each for each in model.__mro__[1:] if issubclass(each, Section)]
    return [name for name in model.model_fields if not any(name in e.model_fields for e in bases)]


def as_toml(value):
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        unit = next((unit for unit, size in SECONDS.items() if seconds % size == 0), "s")
        return f'"{seconds / SECONDS.get(unit, 1):g}{unit}"'
    if isinstance(value, tuple):
        return as_toml(value[0]) if len(value) == 1 else f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value if isinstance(value, int) else str(getattr(value, "text", value)))


def default_of(field):
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    is_unset = isinstance(default, Section) or default in (None, (), frozenset(), {})
    return "" if is_unset else f"`{as_toml(default)}`"


def setting_rows(model, names, listed, prefix=""):
    """A row for each setting, and for those within it unless their model is `listed` already."""
    for name in names:
        field, about = model.model_fields[name], description(model, name)
        assert about, f"{model.__name__}.{name} needs a docstring beneath it"
        key = prefix + (field.alias or name)
        if model is Settings and any(models_in(field.annotation)):
            continue  # it has a section of the page
        if field.annotation is Headings:  # a row for each would say the same twelve times
            listed.add(Headings)
            about += f" Its keys are {', '.join(f'`{each}`' for each in Headings.model_fields)}"
        yield f"`{key}`", default_of(field), about.removesuffix(".")
        for inner in (each for each in models_in(field.annotation) if each not in listed):
            listed.update(inner.__mro__)
            within = f"{key}.NAME." if get_origin(field.annotation) is dict else f"{key}."
            yield from setting_rows(inner, inner.model_fields, listed, within)


def kind_rows(headings):
    for job in get_args(AnyJob):
        (kind,) = get_args(job.model_fields["kind"].annotation)
        own = [headings[e] for e in reversed(job.__mro__) if e in headings and e is not Job]
        links = (f"[{each}](#{each.lower().replace(' ', '-')})" for each in dict.fromkeys(own))
        yield f"`{kind}`", default_of(job.model_fields["schedule"]), ", ".join(links)


def option_usage(option, context):
    value = "" if option.is_flag else f" {option.make_metavar(context)}"
    return option.opts[0] + value.replace("[", "").replace("]", "")


def command_rows():
    """A row for each command, and beneath it one for each of its options."""
    for command in (duebell, *duebell.commands.values()):
        context = click.Context(command)
        arguments = [
            e.make_metavar(context) for e in command.params if isinstance(e, click.Argument)
        ]
        name = "duebell" if command is duebell else command.name
        about = "These options go before the command" if command is duebell else command.help
        yield f"`{' '.join([name, *arguments])}`", "", about.splitlines()[0].removesuffix(".")
        for option in (each for each in command.params if isinstance(each, click.Option)):
            assert option.help, f"{name} {option.opts[0]} needs help"
            is_shown = isinstance(option.default, str) and option.default not in option.help
            note = " Required" * option.required + f" The default is `{option.default}`" * is_shown
            yield "", f"`{option_usage(option, context)}`", (option.help + note).removesuffix(".")


def slash_rows():
    for command in COMMANDS:
        for verb in command.verbs:
            yield f"`/{command.setting} {verb.usage}`", verb.about[0].upper() + verb.about[1:]


def table(heads, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (heads, *rows)]
    lines = [re.sub(" +", " ", f"| {line} |") for line in lines]
    return "\n".join(["", lines[0], "|---" * len(heads) + "|", *lines[1:], ""])


def headings_of(text):
    """The heading under which each model has its table."""
    models, headings = every_model(), {}
    for section in re.split(r"^#+ ", text, flags=re.MULTILINE):
        for names in re.findall(r"<!-- generated: settings (.+) -->", section):
            headings |= {models[name]: section.partition("\n")[0] for name in names.split()}
    return headings


def renewed(text):
    """Returns the page with its tables written anew, and the models whose settings it lists."""
    models, headings = every_model(), headings_of(text)
    listed = set(headings)

    def write(found):
        what, *names = found[2].split()
        if what == "settings":
            rows = (
                row
                for model in map(models.get, names)
                for row in setting_rows(model, own_settings(model), listed)
            )
            return found[1] + table(("Setting", "Default", "Meaning"), rows)
        heads, rows = {
            "kinds": (("Kind", "Default schedule", "Its further settings"), kind_rows(headings)),
            "commands": (("Command", "Option", "What it does"), command_rows()),
            "slash": (("Type", "What it does"), slash_rows()),
        }[what]
        return found[1] + table(heads, rows)

    return GENERATED.sub(write, text), listed


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(renewed(path.read_text())[0])
