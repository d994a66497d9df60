"""Targets, due times, stages and reports."""
