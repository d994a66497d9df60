"""A user's query, split at each `:since`, and kept as it was written wherever that can run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from sqlalchemy import TextClause, text


@dataclass(frozen=True)
class Syntax:
    """What a dialect takes for quoted text and for a comment, within which `:since` is text."""

    quotes: str = r"""'[^']*'|"[^"]*"|`[^`]*`"""
    line_comment: str = "--"
    comments_nest: bool = False
    key: str = "key"  # how that column is written, since some dialects reserve the word


_PLAIN = Syntax().quotes
_ESCAPED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
_DOLLARS = r"(?<![\w$])\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
_BRACKETS = r"\[[^\]]*\]"

STANDARD = Syntax()
SQLITE = Syntax(f"{_PLAIN}|{_BRACKETS}")
POSTGRESQL = Syntax(rf"\b[Ee]'(?:[^'\\]|\\.|'')*'|{_DOLLARS}|{_PLAIN}", comments_nest=True)
MYSQL = Syntax(_ESCAPED, r"#|--(?=\s|\Z)", key="`key`")
SPARK = Syntax(rf"""\b[Rr](?:'[^']*'|"[^"]*")|{_ESCAPED}""", comments_nest=True)
SNOWFLAKE = Syntax(f"{_DOLLARS}|{_ESCAPED}", "--|//")
BIGQUERY = Syntax(f"'''.*?'''|\"\"\".*?\"\"\"|{_ESCAPED}", "--|#")
REDSHIFT = Syntax(f"{_DOLLARS}|{_ESCAPED}", comments_nest=True)
CLICKHOUSE = Syntax(f"{_DOLLARS}|{_ESCAPED}", "--|//|#[ !]", comments_nest=True)
SQL_SERVER = Syntax(f"{_PLAIN}|{_BRACKETS}", comments_nest=True, key="[key]")

# After a name, a quote or a bracket, a colon is a cast, a slice or a path into JSON.
_SINCE = re.compile(r"""(?<![:\w"'`)\]]):since\b""")
_PARAMETER = re.compile(r"(?:[=<>(,]|\band\b|\bbetween\b)\s*:([^\W\d]\w*)", re.IGNORECASE)
# The first part matches the word where it is the dialect's own, as in an index hint.
_KEY = re.compile(
    r"\b(?:use|force|ignore|primary|unique|symmetric)\s+key\b|(?<![\w@#$.:])(key)(?![\w$])",
    re.IGNORECASE,
)
_FINAL_SEMICOLONS = re.compile(r";[;\s]*\Z")


@dataclass(frozen=True)
class Statement:
    pieces: tuple[str, ...]  # with a :since between each two
    strays: tuple[str, ...] = ()  # other names that are written as parameters

    @classmethod
    def parse(cls, query: str, syntax: Syntax) -> Self:
        """Splits the query, drops a final semicolon, and quotes `key` where it is reserved."""
        if syntax.key != STANDARD.key:
            query = _with_key_quoted(query, syntax)
        code = "".join(_without_quotes_and_comments(query, syntax))
        if end := _FINAL_SEMICOLONS.search(code):  # Trino refuses one
            tail = zip(query[end.start() :], end[0], strict=True)
            query = query[: end.start()] + "".join(each for each, seen in tail if seen != ";")
        edges = [0, *(edge for found in _SINCE.finditer(code) for edge in found.span()), len(query)]
        pieces = (query[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
        strays = (name for name in _PARAMETER.findall(code) if name != "since")
        return cls(tuple(pieces), tuple(strays))

    @property
    def takes_since(self) -> bool:
        return len(self.pieces) > 1

    def clause(self, since: str = ":since", before: str = "", after: str = "") -> TextClause:
        """Joins the pieces with `since`. It, `before` and `after` may hold parameters."""
        return text(before + since.join(map(literally, self.pieces)) + after)


def literally(sql: str) -> str:
    """Escapes each colon, because SQLAlchemy takes any :word for a parameter."""
    return sql.replace(":", r"\:")


def _with_key_quoted(query: str, syntax: Syntax) -> str:
    code = "".join(_without_quotes_and_comments(query, syntax))
    for found in reversed([each for each in _KEY.finditer(code) if each[1]]):
        query = query[: found.start()] + syntax.key + query[found.end() :]
    return query


def _without_quotes_and_comments(query: str, syntax: Syntax) -> Iterator[str]:
    """Yields the query in pieces, at its full length, with quoted text and comments blanked out."""
    token = re.compile(
        rf"(?P<comment>(?:{syntax.line_comment})[^\r\n]*|/\*)|{syntax.quotes}", re.DOTALL
    )
    position = 0
    while found := token.search(query, position):
        yield query[position : found.start()]
        position = found.end()
        if found[0] == "/*":
            position = _end_of_comment(query, position, syntax)
        yield (" " if found["comment"] else "'") * (position - found.start())
    yield query[position:]


def _end_of_comment(query: str, start: int, syntax: Syntax) -> int:
    depth = 1
    for mark in re.compile(r"\*/|/\*" if syntax.comments_nest else r"\*/").finditer(query, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(query)
