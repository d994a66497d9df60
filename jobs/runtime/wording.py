"""Counts, lists and suggestions, as they stand in a sentence."""

from collections.abc import Iterable
from difflib import get_close_matches


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: Iterable[str], most: int = 10) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if every[most:] else "")


def tallied(*pairs: tuple[int, str]) -> list[str]:
    """Such as "3 snoozed", for each number that is not 0."""
    return [f"{number:,} {words}" for number, words in pairs if number]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append, or nothing where no choice is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[nearest[0]]}"?' if nearest else ""
