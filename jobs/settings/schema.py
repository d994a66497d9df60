"""A JSON Schema of the settings for editors, made from the models that the loader uses."""

import ast
import inspect
import re
from datetime import timedelta
from functools import cache
from itertools import pairwise
from typing import Any, get_type_hints
from zoneinfo import ZoneInfo, available_timezones

from dateutil.relativedelta import relativedelta
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from jobs.calendar.settings import SHIFT_PATTERN, WEEKDAYS, Hours
from jobs.runtime.fields import Matching, Section
from jobs.runtime.times import UNITS
from jobs.settings.root import Settings
from jobs.sla.targets import Target


def _in_any_case(pattern: str) -> str:
    """Make a pattern fit both cases, since a schema's patterns take no flags."""
    return "(" + re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", pattern) + ")"


def _duration() -> JsonSchemaValue:
    unit = _in_any_case("|".join(UNITS.values()))
    pattern = rf"^\s*(\d+(\.\d+)?\s*{unit}\s*)+$"
    return {"type": "string", "pattern": pattern, "examples": ["30m", "12h", "7d"]}


def _zone() -> JsonSchemaValue:
    return {"enum": sorted(available_timezones())}


def _hours() -> JsonSchemaValue:
    pattern = rf"^\s*{SHIFT_PATTERN}\s*$"
    shift = {"type": "string", "pattern": pattern, "examples": ["09:00-18:00"]}
    shifts = [shift, {"type": "array", "items": shift, "minItems": 1}]
    day = rf"\s*{_in_any_case('|'.join(WEEKDAYS))}\s*"
    week = {
        "type": "object",
        "patternProperties": {f"^{day}(-{day})?$": {"anyOf": shifts}},
        "additionalProperties": False,
        "minProperties": 1,
    }
    return {"anyOf": [*shifts, week]}


# How people write a value that a function of ours parses, by the type that it returns.
_WRITTEN_AS = {
    timedelta: _duration,
    relativedelta: _duration,
    Target: _duration,
    ZoneInfo: _zone,
    Hours: _hours,
}


def description(model: type, name: str) -> str:
    """The docstring beneath a setting, in the model or in the nearest of its bases that has one."""
    models = (each for each in model.__mro__ if issubclass(each, Section))
    return next(filter(None, (_docstrings(each).get(name) for each in models)), "")


@cache
def _docstrings(model: type) -> dict[str, str]:
    # Pydantic can do this too, but would parse the source at every start of the program.
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(setting.target): " ".join(str(below.value.value).split())
        for setting, below in pairwise(definition.body)
        if isinstance(setting, ast.AnnAssign)
        and isinstance(below, ast.Expr)
        and isinstance(below.value, ast.Constant)
    }


class _ForToml(GenerateJsonSchema):
    """Makes the schema for a TOML file. It allows anything where it cannot tell what is taken."""

    def function_plain_schema(
        self, schema: core_schema.PlainValidatorFunctionSchema
    ) -> JsonSchemaValue:
        hints = getattr(schema["function"]["function"], "__annotations__", None)
        returned = get_type_hints(schema["function"]["function"]).get("return") if hints else None
        if returned in _WRITTEN_AS:
            return _WRITTEN_AS[returned]()
        declared = schema.get("json_schema_input_schema")
        return self.generate_inner(declared) if declared else {}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        if schema.get("json_schema_input_schema") or schema["schema"]["type"] == "model-fields":
            return inner
        return {"anyOf": [inner["items"], inner]} if "items" in inner else {}  # one, or a list

    def function_after_schema(
        self, schema: core_schema.AfterValidatorFunctionSchema
    ) -> JsonSchemaValue:
        inner, check = super().function_after_schema(schema), schema["function"]["function"]
        if not isinstance(check, Matching):
            return inner
        # An editor that runs on JavaScript takes no flags, and its \w would refuse a Korean name.
        if check.pattern.flags != re.UNICODE or r"\w" in check.pattern.pattern:
            return inner
        return inner | {"pattern": f"^(?:{check.pattern.pattern})$"}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        table, model = super().model_schema(schema), schema["cls"]
        for name, field in model.model_fields.items():
            if about := description(model, name):
                # Beside a $ref, draft 7 ignores every other key.
                inner = table["properties"][field.alias or name]
                inner = {"allOf": [inner]} if "$ref" in inner else inner
                table["properties"][field.alias or name] = inner | {"description": about}
        return table | {"additionalProperties": False}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def frozenset_schema(self, schema: core_schema.FrozenSetSchema) -> JsonSchemaValue:
        return super().frozenset_schema(schema) | {"uniqueItems": False}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        # Editors insert the default, and pydantic would give a duration as "PT5M".
        inner, default = self.generate_inner(schema["schema"]), schema.get("default")
        return inner | {"default": default} if isinstance(default, str | int) else inner

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> JsonSchemaValue:
    """Describe each setting and the form of its value. Rules that span several are left out."""
    schema = Settings.model_json_schema(schema_generator=_ForToml)
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | schema
