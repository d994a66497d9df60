"""Jira as a source of tickets and rows."""
