"""Tickets judged by a real job's rules, with no source."""

from dataclasses import replace
from datetime import timedelta

from jobs.kinds.overdue.backlog import judged
from jobs.kinds.overdue.reading import add_values
from jobs.kinds.overdue.tables import Store, policy_of
from jobs.runtime.report import RunReport
from jobs.runtime.times import start_of
from jobs.settings.root import Settings
from jobs.sources.table import Table
from jobs.tickets.reading import Read
from jobs.tickets.trust import Trust
from storage.tickets import History

STORES = {"2": Store("Harbour", "South")}


class Flat:
    """A ticket and its most pressing timer as one, with spans in seconds too."""

    def __init__(self, ticket):
        self.ticket = ticket

    def __getattr__(self, name):
        if name.endswith("_seconds"):
            span = getattr(self.ticket.timing, name.removesuffix("_seconds"))
            return None if span is None else span.total_seconds()
        return getattr(
            self.ticket.timing if hasattr(self.ticket.timing, name) else self.ticket, name
        )


class Judge:
    def __init__(self, table="category,target\nnone,1h", zone="Asia/Seoul", top=None, **job):
        source = {"kind": "sql", "url": "sqlite:///none.db"}
        job = {
            "kind": "overdue", "channel": "C1", "source": "w", "query": "SELECT 1", "due": "due",
            "sla": {"file": "sla.csv"}, "stores": {"file": "stores.csv"}, "pause_on": ["Waiting"],
            "history": {"source": "w", "query": "SELECT 1"}, **job,
        }  # fmt: skip
        settings = {"timezone": zone, "sources": {"w": source}, "jobs": {"j": job}, **(top or {})}
        self.job, self.report = Settings.model_validate(settings).job("j"), RunReport()
        columns, *rows = (line.strip().split(",") for line in table.strip().splitlines())
        lines = range(2, len(rows) + 2)
        self.policy = policy_of(self.job, Table("sla.csv", columns, rows, lines), self.report)

    def backlog(self, tickets, now, since=None, unreadable=0):
        tickets = [replace(each, history=each.history or History()) for each in tickets]
        add_values(self.job, tickets, STORES)
        read = Read(now, since and start_of(since, self.job.zone), unreadable_rows=unreadable)
        return judged(self.job, read, tickets, self.policy, Trust(now, timedelta()))

    def one(self, ticket, now):
        return self.backlog([ticket], now).tickets[0]
