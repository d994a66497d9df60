"""Loads the settings, checks that their parts fit, and makes a job's context."""
