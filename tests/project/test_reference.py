"""The generated lists of settings and commands."""

import json
import tomllib
from typing import Annotated

import pytest
from pydantic import TypeAdapter

from bot.cli.init import settings_schema
from tests.project.reference import PAGES, default_of, every_model, own_settings, renewed


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_lists_are_those_of_the_definitions(path):
    assert path.read_text() == renewed(path.read_text())[0], "run `make reference`"


def test_every_setting_is_listed():
    _, listed = renewed(PAGES[0].read_text())
    models = every_model().values()
    assert [each for each in models if own_settings(each) and each not in listed] == []


def test_each_default_loads_as_it_is_shown():
    for model in every_model().values():
        for name, field in model.model_fields.items():
            if (shown := default_of(field)).startswith("`"):
                reader = TypeAdapter(Annotated[field.annotation, *field.metadata, None])
                value = reader.validate_python(tomllib.loads(f"v = {shown.strip('`')}")["v"])
                assert value == field.get_default(call_default_factory=True), name


def test_the_schema_describes_every_setting():
    schema = json.loads(settings_schema())
    del schema["$defs"]["Headings"]  # `columns` describes them all
    tables = [each for each in (schema, *schema["$defs"].values()) if "properties" in each]
    settings = [setting for each in tables for setting in each["properties"].items()]
    assert [name for name, setting in settings if not setting.get("description")] == []
    assert len(settings) > 100
