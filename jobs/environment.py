"""Secrets come from the environment, and from nowhere else."""

import os

from jobs.errors import SettingsError
from jobs.secrets import protect


def secret(variable: str, purpose: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise SettingsError(f"{variable} is not set. Put {purpose} in that environment variable")
    return protect(value)


def token(variable: str, purpose: str) -> str:
    """A secret that goes into an HTTP header, where a stray character would be echoed back."""
    value = secret(variable, purpose)
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise SettingsError(f"{variable} holds a space or a stray character. Copy {purpose} again")
    return value
