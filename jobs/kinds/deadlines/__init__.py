"""Warnings before a ticket's due time, and its breach."""
