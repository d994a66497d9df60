"""Writes the manual's lists of settings and commands from their definitions.

A list stands beneath a comment such as `<!-- generated: settings Job -->`. The prose is written by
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
PAGES = [DOCS / "settings.md", DOCS / "commands.md", DOCS / "analysts.md"]
GENERATED = re.compile(r"^(<!-- generated: (.+) -->\n)(?:\n?(?:\|| *- ).*\n)*", re.MULTILINE)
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


def item(name, about, note="", depth=0):
    note = f" ({note})" if note else ""
    return f"{'  ' * depth}- `{name}`{note}: {about.removesuffix('.')}."


def setting_items(model, names, listed, prefix=""):
    """An item for each setting, and for those within it unless their model is `listed` already."""
    for name in names:
        field, about = model.model_fields[name], description(model, name)
        assert about, f"{model.__name__}.{name} needs a docstring beneath it"
        key = prefix + (field.alias or name)
        if model is Settings and any(models_in(field.annotation)):
            continue  # it has a section of the page
        if field.annotation is Headings:  # an item for each would say the same twelve times
            listed.add(Headings)
            about += " Its keys are an overdue job's [columns](sources.md#queries)."
        yield item(key, about, default_of(field), depth=bool(prefix))
        for inner in (each for each in models_in(field.annotation) if each not in listed):
            listed.update(inner.__mro__)
            within = f"{key}.NAME." if get_origin(field.annotation) is dict else f"{key}."
            yield from setting_items(inner, inner.model_fields, listed, within)


def kind_table(headings):
    yield "| Kind | Default schedule | Its further settings |"
    yield "|---|---|---|"
    for job in get_args(AnyJob):
        (kind,) = get_args(job.model_fields["kind"].annotation)
        own = [headings[e] for e in reversed(job.__mro__) if e in headings and e is not Job]
        links = (f"[{each}](#{each.lower().replace(' ', '-')})" for each in dict.fromkeys(own))
        yield f"| `{kind}` | {default_of(job.model_fields['schedule'])} | {', '.join(links)} |"


def option_usage(option, context):
    value = "" if option.is_flag else f" {option.make_metavar(context)}"
    return option.opts[0] + value.replace("[", "").replace("]", "")


def command_items():
    """An item for each command, and beneath it one for each of its options."""
    for command in (duebell, *duebell.commands.values()):
        context = click.Context(command)
        arguments = [
            e.make_metavar(context) for e in command.params if isinstance(e, click.Argument)
        ]
        name = "duebell" if command is duebell else command.name
        about = "These options go before the command" if command is duebell else command.help
        yield item(" ".join([name, *arguments]), about.splitlines()[0])
        for option in (each for each in command.params if isinstance(each, click.Option)):
            assert option.help, f"{name} {option.opts[0]} needs help"
            is_shown = isinstance(option.default, str) and option.default not in option.help
            note = "required" if option.required else f"`{option.default}`" if is_shown else ""
            yield item(option_usage(option, context), option.help, note, depth=1)


def slash_items():
    for command in COMMANDS:
        for verb in command.verbs:
            yield item(f"/{command.setting} {verb.usage}", verb.about[0].upper() + verb.about[1:])


def headings_of(text):
    """The heading under which each model has its list."""
    models, headings = every_model(), {}
    for section in re.split(r"^#+ ", text, flags=re.MULTILINE):
        for names in re.findall(r"<!-- generated: settings (.+) -->", section):
            headings |= {models[name]: section.partition("\n")[0] for name in names.split()}
    return headings


def renewed(text):
    """Returns the page with its lists written anew, and the models whose settings it lists."""
    models, headings = every_model(), headings_of(text)
    listed = set(headings)

    def write(found):
        what, *names = found[2].split()
        lines = {
            "settings": (
                line
                for model in map(models.get, names)
                for line in setting_items(model, own_settings(model), listed)
            ),
            "kinds": kind_table(headings),
            "commands": command_items(),
            "slash": slash_items(),
        }[what]
        return "\n".join([found[1], *lines, ""])

    return GENERATED.sub(write, text), listed


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(renewed(path.read_text())[0])
