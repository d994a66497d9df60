"""`duebell backup`"""

from pathlib import Path

from jobs.runtime.errors import Failure
from jobs.runtime.times import wall_clock
from jobs.settings.root import Settings
from storage.files import back_up_anywhere, verify


def back_up_state(settings: Settings, named: str | None) -> str:
    state = settings.state
    if not state.exists():
        raise Failure(f"state: {state} does not exist yet, so there is nothing to back up")
    target = Path(named) if named else state.parent
    if target.is_dir() or str(named).endswith("/"):
        target /= f"{state.stem}-{wall_clock():%Y%m%dT%H%M%SZ}{state.suffix}"
    verify(state)
    back_up_anywhere(state, target)
    return f"Copied the state to {target}"
