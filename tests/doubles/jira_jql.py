"""Just enough JQL: clauses on id, created and resolved, joined as if by AND, and ORDER BY.

Any other clause matches every issue, and the word "nonsense" stands for an unknown field.
"""

import operator
import re
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from .jira_issues import millis, names_of

_STRING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)
_COMPARISON = re.compile(r"""(?i)\b(created|resolved|id)\s*([<>]=?)\s*("_*"|'_*'|[^\s()]+)""")
_IDS = re.compile(r"(?i)\b(?:id|key|issuekey)\s+(not\s+)?in\s*\(([^()]+)\)")
_RESOLVED = re.compile(r"(?i)\b(?:resolved|resolution)\s+is\s+not\s+empty")
_UNRESOLVED = re.compile(r"(?i)\b(?:resolved|resolution)\s*(?:is\s+empty|=\s*unresolved)")
_SORT = re.compile(r"""\s*([\w\[\]]+|"_*"|'_*')(?:\s+(asc|desc))?\s*""")
_DANGLING = re.compile(r"\(\s*\)(?<!\w\(\))|(^|\()\s*(and|or)\b|\b(and|or)\s*(\)|$)", re.IGNORECASE)
_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class BadRequest(Exception):
    pass


def _key(issue):
    project, _, number = issue["key"].rpartition("-")
    return int.from_bytes(project.encode().ljust(16), "big") * 10**12 + int(number)


def _time(issue, field):
    text = issue["fields"].get(field)
    return text and millis(datetime.fromisoformat(text))


# All are numbers, so that DESC is a change of sign.
_VALUES = {
    "id": lambda issue: int(issue["id"]),
    "key": _key,
    "created": lambda issue: _time(issue, "created"),
    "resolved": lambda issue: _time(issue, "resolutiondate"),
}


@dataclass(frozen=True)
class Query:
    bounded: bool
    nonsense: bool
    finds_nothing: bool  # Beside an OR, the other clause still finds its issues.
    comparisons: tuple
    order: tuple
    ids: frozenset  # and keys
    other_than: frozenset
    resolved: bool | None

    def matches(self, issue):
        if self.finds_nothing or (self.ids and self.ids.isdisjoint(names_of(issue))):
            return False
        if self.other_than and not self.other_than.isdisjoint(names_of(issue)):
            return False
        if self.resolved not in (None, bool(issue["fields"].get("resolutiondate"))):
            return False
        return all(
            (actual := _VALUES[field](issue)) is not None and _OPERATORS[sign](actual, value)
            for field, sign, value in self.comparisons
        )

    def rank(self, issue):
        return [
            *(sign * (_VALUES[field](issue) or 0) for field, sign in self.order),
            int(issue["id"]),
        ]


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
        finds_nothing=bool(re.search(r"(?<!OR )\bnonsense\b", jql)),
        comparisons=tuple(each for each in comparisons if each[2] is not None),
        order=tuple(_order(orders[0])) if orders else (),
        ids=_listed(jql, where, negated=False),
        other_than=_listed(jql, where, negated=True),
        resolved=True if _RESOLVED.search(where) else False if _UNRESOLVED.search(where) else None,
    )


def _listed(jql, where, negated):
    lists = [jql[slice(*each.span(2))] for each in _IDS.finditer(where) if bool(each[1]) == negated]
    return frozenset(re.findall(r"[\w-]+", " ".join(lists)))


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
    if field.lower() == "id" or not re.match(r"\d{4}", literal):
        return None
    for form in ("%Y-%m-%d", "%Y-%m-%d %H:%M"):
        try:
            return millis(datetime.strptime(literal, form).replace(tzinfo=ZoneInfo(timezone)))
        except ValueError:
            continue
    raise BadRequest(f"Date value '{literal}' for field '{field}' is invalid.")


def _order(text):
    for part in text.lower().split(","):
        found = _SORT.fullmatch(part)
        if not found:
            raise BadRequest(f"Error in the JQL Query: Expecting ',' but got {part.strip()!r}.")
        field, direction = found.groups()
        if field in _VALUES:
            descending = direction == "desc" or (direction is None and field == "created")
            yield field, -1 if descending else 1
