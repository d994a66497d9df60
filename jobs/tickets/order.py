"""The order of tickets' keys and priorities."""

import re
from functools import lru_cache

from jobs.runtime.values import fold

USUAL_PRIORITIES = (
    ("highest", "blocker"),
    ("urgent", "critical"),
    ("high", "major"),
    ("medium", "normal"),
    ("low", "minor"),
    ("lowest", "trivial"),
)


_NUMBER = re.compile(r"0*(\d+)")


def key_order(key: str) -> str:
    """Make text that sorts BTS-9 before BTS-10."""
    return _NUMBER.sub(lambda number: f"{len(number[1]):02}{number[1]}", key)


@lru_cache(maxsize=1024)
def priority_order(priority: str, rank: int | None) -> str:
    """The source's own order, then the usual names, then others such as P1 and P2, then none."""
    if rank is not None:
        return f"0{rank:04}"
    for usual_rank, names in enumerate(USUAL_PRIORITIES):
        if fold(priority) in names:
            return f"1{usual_rank}"
    return f"2{key_order(fold(priority))}" if priority else "3"
