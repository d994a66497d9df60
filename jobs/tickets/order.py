"""The order of tickets' keys and priorities."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from operator import attrgetter

from jobs.kinds.overdue.doubts import warn_of_gaps
from jobs.kinds.overdue.reading import add_values, histories_of, wanted_by
from jobs.kinds.overdue.settings import OverdueJob
from jobs.kinds.overdue.tables import (
    LACKING,
    policy_of,
    read_sla,
    read_stores,
    trusted_rows,
    with_rows,
)
from jobs.runtime.report import RunReport
from jobs.runtime.times import start_of, wall_clock
from jobs.runtime.values import fold
from jobs.sla.policy import Policy
from jobs.sources.table import Table
from jobs.tickets.reading import Read, note_pausing_statuses, read_histories, read_tickets
from jobs.tickets.ticket_set import Guarded, TicketSet, recognise
from jobs.tickets.trust import Trust
from storage import backlog as backlogs
from storage import job_records
from storage import tickets as stored
from storage.backlog import DayCount, Totals
from storage.locks import Lock
from storage.state import JobState
from storage.tickets import UNKNOWN_ROUTE, Assignee, Basis, Ticket, Verdict, assignees_of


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
