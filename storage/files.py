"""Opening, verifying and copying the state file."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlite_utils import Database

from storage.locks import DatedFile, Lock
from storage.migrations import migrations
from storage.state import State, StateError, damaged, explaining_errors

OWNER_ONLY = 0o600
BUSY_SECONDS = 30
QUICKLY_VERIFIED_BYTES = 20_000_000
VERIFY_EVERY = timedelta(days=1)
# Litestream may add its own tables to a new state before the first migration has run.
_LITESTREAM_TABLES = {"_litestream_seq", "_litestream_lock"}
_MUST_RECONCILE = "UPDATE jobs SET must_look = 1"


@contextmanager
def open_state(path: Path) -> Iterator[State]:
    """Open the state, creating or migrating it where needed."""
    with explaining_errors(path):
        if not path.exists():
            path.touch(OWNER_ONLY)
        db = Database(_connect(path), execute_plugins=False)
    with closing(db):
        with explaining_errors(path):
            # Or each row of a large transaction is first copied to a temporary file.
            db.execute("PRAGMA temp_store = MEMORY")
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
    """Get the state ready for work. A small one is verified each time, a large one once a day.

    A state that was never verified on this disk was restored to it, as Litestream does, and may be
    behind Slack. Its jobs then send nothing until they have reconciled.
    """
    verified, now = DatedFile(path, "verified"), datetime.now(UTC)
    verified_at = verified.read()
    with explaining_errors(path):
        if path.exists():
            is_recent = verified_at and timedelta() <= now - verified_at < VERIFY_EVERY
            if is_recent and path.stat().st_size >= QUICKLY_VERIFIED_BYTES:
                return
            verify(path)
            if verified_at is None:
                with open_state(path) as state:
                    state.execute(_MUST_RECONCILE)
    verified.write(now)


def back_up(path: Path, target: Path) -> None:
    """Write a consistent copy to a local disk, also while a run is writing."""
    with (
        _new_file(target) as partial,
        closing(_connect(path)) as source,
        closing(_connect(partial)) as copy,
    ):
        source.backup(copy)
        if Database(copy, execute_plugins=False)["jobs"].exists():
            copy.execute(_MUST_RECONCILE)


def back_up_anywhere(path: Path, target: Path) -> None:
    """Like `back_up`, but in one sequential write, which is all that a bucket mount allows."""
    with _new_file(target) as partial, TemporaryDirectory(prefix="duebell-") as folder:
        back_up(path, local := Path(folder) / path.name)
        shutil.copyfile(local, partial)


@contextmanager
def _new_file(target: Path) -> Iterator[Path]:
    """Yields a file to fill, which takes the target's name only once it is whole."""
    if target.exists():
        raise StateError(f"backup: {target} exists and is never overwritten. Choose a new name")
    partial = target.with_name(f"{target.name}.partial")
    with explaining_errors(target):
        try:
            partial.unlink(missing_ok=True)
            partial.touch(OWNER_ONLY)
            yield partial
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
    tables = set(db.table_names()) - _LITESTREAM_TABLES - {migrations.migrations_table}
    if tables and not migrations.applied(db):
        raise damaged(path, "it holds another program's tables")
    path.chmod(OWNER_ONLY)
    db.enable_wal()
    migrations.apply(db)
