"""Waiting for something that another thread or process will do."""

import time


def wait_for(predicate, timeout=10):
    """Return the predicate's first truthy value."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (value := predicate()):
        if time.monotonic() >= deadline:
            raise AssertionError(f"{predicate!r} still gave {value!r} after {timeout} s")
        time.sleep(pause)
        pause = min(pause * 2, 0.02)
    return value
