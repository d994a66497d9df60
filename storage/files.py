"""Opening, verifying and copying the state file."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from sqlite_utils import Database

from storage.locks import Lock, lock_folder
from storage.migrations import migrations
from storage.state import State, StateError, damaged, explaining_errors

OWNER_ONLY = 0o600
BUSY_SECONDS = 30
QUICKLY_VERIFIED_BYTES = 20_000_000
VERIFY_EVERY_SECONDS = 86400


@contextmanager
def open_state(path: Path) -> Iterator[State]:
    """Open the state, creating or migrating it where needed."""
    with explaining_errors(path):
        if not path.exists():
            path.touch(OWNER_ONLY)
        db = Database(_connect(path), execute_plugins=False)
    with closing(db):
        with explaining_errors(path):
            _prepare(path, db)
        yield State(path, db)


def verify(path: Path) -> None:
    """Refuse a damaged file before anything is written to it. This reads every page."""
    if path.exists():
        with explaining_errors(path), closing(_connect(path)) as connection:
            (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise damaged(path, " ".join(finding.split()))


def verify_if_due(path: Path) -> None:
    """A small state is verified each time, and a large one once a day."""
    if not path.exists():
        return
    stamp = lock_folder(path) / "verified"
    with explaining_errors(path):
        is_recent = stamp.exists() and time.time() - stamp.stat().st_mtime < VERIFY_EVERY_SECONDS
        if path.stat().st_size < QUICKLY_VERIFIED_BYTES or not is_recent:
            verify(path)
            stamp.touch(OWNER_ONLY)


def back_up(path: Path, target: Path) -> None:
    """Write a consistent copy, also while a run is writing."""
    if target.exists():
        raise StateError(f"backup: {target} exists and is never overwritten. Choose a new name")
    partial = target.with_name(f"{target.name}.partial")
    try:
        with explaining_errors(target):
            partial.touch(OWNER_ONLY)
            with closing(_connect(path)) as source, closing(_connect(partial)) as copy:
                source.backup(copy)
                if Database(copy, execute_plugins=False)["jobs"].exists():
                    # A restored copy is behind Slack, so it sends nothing until it has looked.
                    copy.execute("UPDATE jobs SET must_look = 1")
            partial.rename(target)
    finally:
        partial.unlink(missing_ok=True)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, detect_types=sqlite3.PARSE_DECLTYPES
    )


def _prepare(path: Path, db: Database) -> None:
    applied = {migration.name for migration in migrations.applied(db)}
    known = _known_migrations()
    if applied - known:
        raise StateError(
            f"state: {path} was written by a newer version of Duebell and is left as it is. "
            "Upgrade Duebell, or restore a backup made by this version"
        )
    if path.stat().st_mode & 0o077 and applied:
        path.chmod(OWNER_ONLY)
    if applied != known:
        with Lock(path, "migrate") as lock:
            lock.wait()
            _migrate(path, db)


@cache
def _known_migrations() -> set[str]:
    with Database(memory=True, execute_plugins=False) as empty:
        return {migration.name for migration in migrations.pending(empty)}


def _migrate(path: Path, db: Database) -> None:
    if not migrations.applied(db) and set(db.table_names()) - {migrations.migrations_table}:
        raise damaged(path, "it holds another program's tables")
    path.chmod(OWNER_ONLY)
    db.enable_wal()
    migrations.apply(db)
