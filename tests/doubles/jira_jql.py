"""Just enough JQL: comparisons of created and id, joined as if by AND, and ORDER BY."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)
_COMPARISON = re.compile(r"""\b(created|id)\s*([<>]=?)\s*("_*"|'_*'|[^\s()]+)""", re.IGNORECASE)
_SORT = re.compile(r"""\s*([\w\[\]]+|"_*"|'_*')(?:\s+(asc|desc))?\s*""")
_DANGLING = re.compile(r"\(\s*\)(?<!\w\(\))|(^|\()\s*(and|or)\b|\b(and|or)\s*(\)|$)", re.IGNORECASE)
_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class BadRequest(Exception):
    pass


def _key(issue):
    project, _, number = issue["key"].rpartition("-")
    return int.from_bytes(project.encode().ljust(16), "big") * 10**12 + int(number)


def _millis(moment):
    return round(moment.timestamp() * 1000)


# All are numbers, so that DESC is a change of sign.
_VALUES = {
    "id": lambda issue: int(issue["id"]),
    "key": _key,
    "created": lambda issue: _millis(datetime.fromisoformat(issue["fields"]["created"])),
}


@dataclass(frozen=True)
class Query:
    bounded: bool
    nonsense: bool
    comparisons: tuple
    order: tuple

    def matches(self, issue):
        return not self.nonsense and all(
            _OPERATORS[sign](_VALUES[field](issue), value)
            for field, sign, value in self.comparisons
        )

    def rank(self, issue):
        return [*(sign * _VALUES[field](issue) for field, sign in self.order), int(issue["id"])]


def parse(jql, timezone):
    # Blanked to the same length, so that words and brackets in strings are not read as syntax.
    syntax = _STRING.sub(lambda text: text[0][0] + "_" * (len(text[0]) - 2) + text[0][0], jql)
    where, *orders = _ORDER_BY.split(syntax)
    if re.search("[\"']", _STRING.sub("", jql)):
        raise BadRequest("Error in the JQL Query: The quoted string has not been completed.")
    if not _balanced(where) or _DANGLING.search(where) or len(orders) > 1:
        raise BadRequest("Error in the JQL Query: Expecting ')' or a field name.")
    comparisons = [
        (found[1].lower(), found[2], _operand(found[1], jql[slice(*found.span(3))], timezone))
        for found in _COMPARISON.finditer(where)
    ]
    return Query(
        bounded=bool(where.strip()),
        nonsense=bool(re.search(r"\bnonsense\b", jql)),
        comparisons=tuple(each for each in comparisons if each[2] is not None),
        order=tuple(_order(orders[0])) if orders else (),
    )


def _balanced(text):
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            return False
    return depth == 0


def _operand(field, text, timezone):
    """None for relative dates and functions, which match everything here."""
    if text.isdecimal():
        return int(text)
    literal = text.strip("\"'").replace("/", "-")
    if field.lower() != "created" or not re.match(r"\d{4}", literal):
        return None
    for form in ("%Y-%m-%d", "%Y-%m-%d %H:%M"):
        try:
            return _millis(datetime.strptime(literal, form).replace(tzinfo=ZoneInfo(timezone)))
        except ValueError:
            continue
    raise BadRequest(f"Date value '{literal}' for field 'created' is invalid.")


def _order(text):
    for part in text.lower().split(","):
        found = _SORT.fullmatch(part)
        if not found:
            raise BadRequest(f"Error in the JQL Query: Expecting ',' but got {part.strip()!r}.")
        field, direction = found.groups()
        if field in _VALUES:
            descending = direction == "desc" or (direction is None and field == "created")
            yield field, -1 if descending else 1
