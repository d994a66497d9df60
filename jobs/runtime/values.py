"""How values from a warehouse, Jira or a spreadsheet are read and compared."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b

EMAIL = re.compile(r"[^@\s<>]+@[^@\s<>]+")
_WHOLE_NUMBER = re.compile(r"(\d+)(?:[.,]0{1,2})?")
_LOOKALIKES = str.maketrans(
    dict.fromkeys("`\u00b4\u02b9\u02bb\u02bc\u2018\u2019\u201b\u2032\uff40", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58", "-")
    # Invisible, though Unicode does not class them as format characters.
    | dict.fromkeys("\u034f\u115f\u1160\u3164\ufe0e\ufe0f\uffa0", "")
)


def as_text(value: object) -> str:
    if type(value) is str and value.isascii():  # nearly every value
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, float | Decimal) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    # JSON can carry half a surrogate pair, which nothing can store.
    return str(value).strip().encode(errors="replace").decode()


@lru_cache(maxsize=16384)
def fold(text: str) -> str:
    """Returns the form in which names, statuses and categories are compared."""
    text = text.translate(_LOOKALIKES)
    if not text.isascii():
        visible = "".join(each for each in text if unicodedata.category(each) != "Cf")
        text = unicodedata.normalize("NFKC", visible)
    return " ".join(text.casefold().split())


def fold_all(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(map(fold, texts))


def looks_like_a_formula(text: str) -> bool:
    """Whether a spreadsheet may run it. East Asian versions of Excel also take full-width signs."""
    return unicodedata.normalize("NFKC", text.lstrip()[:1]).startswith(("=", "+", "-", "@"))


def fingerprint(*parts: object) -> str:
    """Makes a short hash, by which a later read tells whether any of the parts has changed."""
    return blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def as_code(value: object) -> str:
    """Returns a store or a category as it is looked up: 2, 2.0 and "2" are one."""
    text = fold(as_text(value))
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text.replace(" / ", "/")


@lru_cache(maxsize=16384)
def key_form(text: str) -> str:
    """Returns a name as it enters a key. Unlike `fold`, it must never learn new spellings."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
