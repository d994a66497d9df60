"""Duebell's Jira readers, signed in to the double, for tests that need no whole run."""

import os
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

from jobs.kinds.overdue.settings import OverdueJob
from jobs.runtime.report import RunReport
from jobs.sources.jira import tickets as from_jira
from jobs.sources.jira.client import connect
from jobs.sources.jira.rows import read_rows
from jobs.sources.jira.settings import JiraSource
from jobs.sources.tickets import Wanted
from tests.doubles.jira import Jira

JQL = "project = BTS"


class Reading:
    def __init__(self, jira, client):
        self.jira, self.client, self.report = jira, client, RunReport()

    def tickets(self, fields=None, **wanted):
        """In the order of their ids."""
        job = OverdueJob(
            kind="overdue",
            channel="C1",
            source="jira",
            jql=JQL,
            default_lead_days=1,
            fields=fields or {"category": "customfield_10100"},
        )
        tickets = from_jira.read_tickets(self.client, job, Wanted(JQL, **wanted), self.report)
        return sorted(tickets, key=lambda ticket: int(ticket.id))

    def histories(self, tickets=None):
        """Pairs of a time and a status, by key."""
        tickets = tickets or self.tickets(history=True)
        found = from_jira.read_histories(self.client, tickets, self.report)
        return {key: [(each.at, each.status) for each in found[key]] for key in found}

    def rows(self, *names, jql=JQL):
        rows = read_rows(self.client, "jobs.p1", jql, names, self.report)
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
