"""How a run ended, from whatever went wrong in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from jobs import shutdown
from jobs.errors import SettingsError, describe
from jobs.notes import Notes
from jobs.secrets import redact
from storage.runs import Outcome, Run


@dataclass(frozen=True)
class Ending:
    run: Run
    is_settings_error: bool = False
    was_locked_out: bool = False


class Skip(Exception):
    """Ends a run that has no work to do. Its text is the reason."""


class Tally:
    def __init__(self, now: datetime, notes: Notes) -> None:
        self._now = now
        self._notes = notes
        self._outcome = Outcome.OK
        self._detail: str | None = None
        self._errors: list[Exception] = []

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Note what ends the block early, and go on after it."""
        try:
            yield
        except Skip as skip:
            self._outcome, self._detail = Outcome.SKIPPED, str(skip)
        except shutdown.Stopped:
            self._outcome = Outcome.INTERRUPTED
            self._detail = "stopped by a signal; the rest goes out next time"
        except Exception as error:
            self._errors.append(error)

    def ending(self, delivery_problems: list[str]) -> Ending:
        outcome, detail = self._outcome, self._detail
        if problems := [*map(describe, self._errors), *delivery_problems]:
            outcome, detail = Outcome.FAILED, redact("; ".join(dict.fromkeys(problems)))
        run = Run(self._now, outcome, detail, dict(self._notes.counts), self._notes.warnings)
        return Ending(run, any(isinstance(error, SettingsError) for error in self._errors))
