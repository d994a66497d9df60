"""Errors, waiting, wording, times, values and the types of settings."""
