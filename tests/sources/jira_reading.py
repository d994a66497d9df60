"""Duebell's Jira readers, signed in to the double, for tests that need no whole run."""

import os
from contextlib import contextmanager
from datetime import UTC, timedelta
from unittest.mock import patch

from jobs.runtime.report import RunReport
from jobs.sources.jira.client import connect
from jobs.sources.jira.settings import JiraSource
from jobs.sources.jira.tickets import JiraTickets
from jobs.sources.tickets import Wanted
from tests.doubles.jira import Jira

JQL = "project = BTS"


class Reading:
    def __init__(self, jira, client):
        self.jira, self.client, self.report = jira, client, RunReport()
        self.source = JiraTickets(client, self.report)

    def tickets(self, fields=None, due=None, details=(), history=False, **wanted):
        """In the order of their ids."""
        fields = fields or {"category": "customfield_10100"}
        category = fields.get("category", "priority")
        wanted = Wanted(
            "jobs.overdue", JQL, UTC, store=fields.get("store"),
            category=[category] if isinstance(category, str) else category,
            dates={due: "due"} if due else {}, details=dict.fromkeys(details, "show"),
            history=history, all_histories=history, **wanted,
        )  # fmt: skip
        return sorted(self.source.tickets(wanted), key=lambda ticket: int(ticket.id))

    def histories(self, tickets=None):
        """Pairs of a time and a status, by key, for each ticket whose history is whole."""
        found = self.source.changes(tickets or self.tickets(history=True))
        return {each.ticket.key: list(each.changes) for each in found if not each.problem}

    def rows(self, *names, jql=JQL):
        rows = self.source.rows("jobs.p1", jql, names).named_rows()
        return sorted(rows, key=lambda row: row["key"])

    def calls(self, path_part):
        return [body for _, path, body in self.jira.requests if path_part in path]


@contextmanager
def reading(**options):
    with Jira(**options) as jira, patch.dict(os.environ, JIRA_TOKEN=jira.token):
        source = JiraSource(kind="jira", url=jira.url, email=jira.email if jira.cloud else None)
        source.fit("jira", timedelta())
        with connect(source) as client:
            yield Reading(jira, client)
