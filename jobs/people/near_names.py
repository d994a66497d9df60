"""Names that are probably one person's, spelled in two ways."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

# A short name that differs by a letter is more often someone else's.
LETTERS_FOR_ONE_SLIP = 6
LETTERS_FOR_TWO_SLIPS = 12
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNACCENTED = str.maketrans("øłđıħ", "oldih")  # these letters do not decompose


@dataclass(frozen=True)
class _Spelling:
    letters: str
    words: tuple[str, ...]  # sorted
    labels: tuple[str, ...]  # numbers and initials, which exist to tell people apart
    alphabet: frozenset[str]


@lru_cache(maxsize=8192)
def _spelling(name: str) -> _Spelling:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", name.casefold())).translate(_UNACCENTED)
    # Not \w, which leaves out the vowel signs of Indic scripts and Thai.
    words = "".join(
        each if unicodedata.category(each)[0] in "LMN" else " "
        for each in unicodedata.normalize("NFC", bare)
    ).split()
    letters = "".join(words)
    labels = [*re.findall(r"\d+", " ".join(words)), *(each for each in words if len(each) == 1)]
    return _Spelling(letters, tuple(sorted(words)), tuple(labels), frozenset(letters))


def _slips(one: _Spelling, other: _Spelling) -> int | None:
    """Count the letters that differ, or return None if that is too many for one name."""
    if one.letters == other.letters or one.words == other.words:
        return 0
    length = max(len(one.letters), len(other.letters))
    most = (length >= LETTERS_FOR_ONE_SLIP) + (length >= LETTERS_FOR_TWO_SLIPS)
    if (
        one.labels != other.labels
        or abs(len(one.letters) - len(other.letters)) > most
        or len(one.alphabet ^ other.alphabet) > 2 * most
    ):
        return None
    edits = SequenceMatcher(None, one.letters, other.letters).get_opcodes()
    slips = sum(max(b - a, d - c) for edit, a, b, c, d in edits if edit != "equal")
    if slips == 2 and sorted(one.letters) == sorted(other.letters):
        slips = 1  # a letter in the wrong place
    return slips if slips <= most else None


@lru_cache(maxsize=8192)
def nearest_name(name: str, names: frozenset[str]) -> str | None:
    """Return the name that differs only in accents, punctuation, word order or a slip or two."""
    wanted = _spelling(name)
    near = [
        (slips, each) for each in names if (slips := _slips(wanted, _spelling(each))) is not None
    ]
    return min(near)[1] if near and wanted.letters else None
