"""Failures whose message says what happened, where, and what to do, and never holds a secret."""

import traceback
from pathlib import Path

from storage.state import StateError


class Failure(RuntimeError):
    pass


class SettingsError(Failure):
    """The command, the settings or the environment is wrong."""


class Transient(Failure):
    """A failure that may pass, so that it is worth trying again."""


class Throttled(Transient):
    """The other side asked us to slow down."""


def describe(error: Exception) -> str:
    """Word the error as one line that is safe for a log, an email or the state."""
    if isinstance(error, Failure | StateError):
        return " ".join(redact(str(error)).split())
    # The text of an error that we did not write may quote a customer or a secret.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}"
    return f"unexpected {type(error).__name__} at {place}. This is a fault in Duebell: report it"


def root_cause(error: BaseException) -> str:
    """The innermost error, without the layers of URLs and reprs that HTTP clients wrap it in."""
    # A Failure beneath it is an earlier one, which was being handled when this came.
    while (inner := error.__cause__ or error.__context__) and not isinstance(inner, Failure):
        error = inner
    return str(error) or type(error).__name__


# Shorter values would blank out ordinary words and figures.
SHORTEST = 4

_secrets: frozenset[str] = frozenset()


def protect(secret: str) -> str:
    global _secrets
    if len(secret) >= SHORTEST:
        _secrets |= {secret}
    return secret


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text
