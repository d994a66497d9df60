"""States for work that must leave no trace."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.settings.root import Settings
from storage.files import back_up, open_state, verify
from storage.state import State


@contextmanager
def scratch_state(settings: Settings, *, copy: bool) -> Iterator[Settings]:
    """Yield settings with a copy of the state or an empty one, and without Slack's waits."""
    with TemporaryDirectory(prefix="duebell-") as folder:
        state = Path(folder) / settings.state.name
        if copy and settings.state.exists():
            verify(settings.state)
            back_up(settings.state, state)
        else:
            state.write_bytes(empty_state())
        no_waits = {"send_interval": timedelta(), "confirm_after": timedelta()}
        slack = settings.slack.model_copy(update=no_waits)
        yield settings.model_copy(update={"state": state, "slack": slack})


@contextmanager
def state_to_ask(settings: Settings) -> Iterator[State]:
    """Open the state without creating it: under another user, the job could not open it."""
    verify(settings.state)
    with ExitStack() as stack:
        if not settings.state.exists():
            settings = stack.enter_context(scratch_state(settings, copy=False))
        yield stack.enter_context(open_state(settings.state))


@cache
def empty_state() -> bytes:
    """The file of a new state. A check needs several, and migrating each would be slow."""
    with TemporaryDirectory(prefix="duebell-") as folder:
        with open_state(path := Path(folder) / "empty.db"):
            pass
        return path.read_bytes()
