"""Text with `{column}` in it. Nothing in a template is ever evaluated."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

from jobs.sources.table import column_name

_PART = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")
# What `str.format` would take for an attribute, an index, a conversion or a format.
_CODE = re.compile(r"[.\[\]!:]")
_WEB = re.compile(r"https?://[^\s/]", re.IGNORECASE)
_BRACES = "For a brace itself, write {{ or }}"


@dataclass(frozen=True)
class Template:
    literals: tuple[str, ...]  # before, between and after the names
    names: tuple[str, ...]  # as they are written
    columns: tuple[str, ...]  # the same, as a query's columns are known

    @classmethod
    def parse(cls, text: str) -> "Template":
        """Raises a ValueError that says what to write instead."""
        literals, names = [""], []
        for part in _PART.finditer(text):
            name = part[1]
            if part[0] in ("{", "}"):
                raise ValueError(f"has a {part[0]} without its pair. {_BRACES}")
            if name is None:
                literals[-1] += part[0][0] if part[0] in ("{{", "}}") else part[0]
            elif not column_name(name) or _CODE.search(name):
                raise ValueError(
                    f"{part[0][:60]} is not a column's name, and a template takes only {{column}}. "
                    f"Work the value out in the query. {_BRACES}"
                )
            else:
                names.append(name.strip())
                literals.append("")
        return cls(tuple(literals), tuple(names), tuple(map(column_name, names)))

    @classmethod
    def parse_url(cls, text: str) -> "Template":
        url = cls.parse(text)
        is_address = _WEB.match(text) and not re.search(r"\s", "".join(url.literals))
        if not (is_address or url.is_one_column):
            raise ValueError(
                "write an address that starts with https:// and has no spaces, or one {column} "
                "that holds the whole address"
            )
        if re.match(r"https?://[^/@]*:[^/@]*@", text, re.IGNORECASE):
            raise ValueError("holds a password, which everyone in the channel would see")
        return url

    @property
    def is_one_column(self) -> bool:
        return self.literals == ("", "")

    def fill(self, value_of: Callable[[str], str], literal: Callable[[str], str]) -> str:
        pairs = zip(self.columns, self.literals[1:], strict=True)
        rest = (value_of(column) + literal(after) for column, after in pairs)
        return literal(self.literals[0]) + "".join(rest)

    def address(self, texts: Sequence[str]) -> str:
        """Fills in the values of its columns. With one missing, it gives no link at all."""
        if self.is_one_column:
            return texts[0] if _WEB.match(texts[0]) else ""
        if not all(texts):
            return ""
        url = self.literals[0]
        for place, text in enumerate(texts, start=1):
            url += text if text.isascii() and text.isalnum() else quote(text, safe="")
            url += self.literals[place]
        return url

    def key_in(self, url: str) -> str | None:
        """Finds the key in an address that this template made."""
        if self.is_one_column or "key" not in self.columns:
            return None
        pattern = self.fill(lambda c: "([^/?#&]+)" if c == "key" else "[^/?#&]+", re.escape)
        found = re.match(pattern, url)
        return unquote(found[1]) if found else None
