"""The settings that `serve` uses, which follow their file for as long as that is right."""

from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from bot.runs.logs import log
from jobs.runtime.errors import describe
from jobs.settings.load import load_settings, state_named_in
from jobs.settings.root import Settings
from storage.locks import Notice, settings_notice

NEED_A_RESTART = ("state", "monitoring", "slack.api_url")


class SettingsFile:
    def __init__(self, path: Path) -> None:
        """Load the settings. Raises a SettingsError if they are wrong."""
        self._path = path
        self._seen = self._read()
        self._used: bytes | None = self._seen
        self._said: tuple[str, set[Path]] | None = None
        self._notices: list[Notice] = []
        self.settings = load_settings(path)

    def reload(self) -> bool:
        """Take up the file if it has changed and is right, and return whether it did so.

        A file that has changed since the last call waits for the next: it may be half written.
        """
        before, self._seen = self._seen, self._read()
        if self._seen != before or self._seen == self._used:
            return False
        try:
            new = load_settings(self._path)
        except Exception as error:
            # It is loaded again at each call, since the cure may be to add a file that it names.
            self._used = None
            cause = describe(error)
            self._say(f"The changed settings are wrong, so `serve` keeps the old ones: {cause}")
            return False
        if self._read() != self._seen:
            return False
        old, self._used = self.settings, self._seen
        self.settings = _with_what_needs_a_restart(new, old)
        waiting = [e for e in NEED_A_RESTART if attrgetter(e)(new) != attrgetter(e)(old)]
        restart = f"Restart `serve` to take up the change of {' and '.join(waiting)}."
        self._say(f"{restart} It uses the other changed settings already." if waiting else "")
        return True

    def _read(self) -> bytes:
        with suppress(OSError):
            return self._path.read_bytes()
        return b""

    def _say(self, trouble: str) -> None:
        """Tell the log and status what keeps `serve` from using the file, or that nothing does."""
        # `duebell status` looks beside the state that the file now names.
        states = {self.settings.state.resolve(), state_named_in(self._path)}
        if (trouble, states) == self._said:
            return
        for notice in self._notices:
            notice.withdraw()
        self._said = trouble, states
        self._notices = [settings_notice(each) for each in states if trouble]
        for notice in self._notices:
            notice.post(trouble)
        if trouble:
            log.error(trouble)


def _with_what_needs_a_restart(new: Settings, old: Settings) -> Settings:
    slack = new.slack.model_copy(update={"api_url": old.slack.api_url})
    return new.model_copy(update={"state": old.state, "monitoring": old.monitoring, "slack": slack})
