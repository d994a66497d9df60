"""One connection to the state, for one thread, that maps rows to frozen dataclasses."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field, fields
from datetime import UTC, date, datetime
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from sqlite_utils import Database

Record = TypeVar("Record")
Parameters = Sequence[Any] | Mapping[str, Any]

# Times are UTC text of one width, so that they sort and a person can read them.
sqlite3.register_adapter(datetime, lambda at: at.astimezone(UTC).isoformat("T", "microseconds"))
sqlite3.register_adapter(date, date.isoformat)
sqlite3.register_adapter(dict, json.dumps)
sqlite3.register_adapter(list, json.dumps)
sqlite3.register_converter("TIME_TEXT", lambda text: datetime.fromisoformat(text.decode()))
sqlite3.register_converter("DATE_TEXT", lambda text: date.fromisoformat(text.decode()))
sqlite3.register_converter("JSON_TEXT", json.loads)

# Follows IN, and takes a list of any length as its one parameter.
ANY_OF = "(SELECT value FROM json_each(?))"


class StateError(RuntimeError):
    """The state cannot be used. The message says why, and what to do."""


def damaged(path: Path, cause: object) -> StateError:
    return StateError(
        f"state: {path} is damaged or is no Duebell state ({cause}). Restore a backup, or move "
        "it aside and Duebell will rebuild what it sent from its messages in Slack"
    )


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, error) from error
        if code == sqlite3.SQLITE_CONSTRAINT:
            raise StateError(
                f"state: a row cannot be stored ({error}). This is a fault in Duebell: report it"
            ) from error
        raise StateError(
            f"state: cannot use {path} ({error}). Check that its folder exists and is "
            "writable, and that the disk is not full"
        ) from error


class State:
    def __init__(self, path: Path, db: Database) -> None:
        self.path = path
        self._db = db

    def of(self, job: str) -> "JobState":
        """The same connection, for what the job of that ID keeps."""
        return JobState(self.path, self._db, job)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing. It may be nested."""
        if self._db.conn.in_transaction:
            yield
            return
        # Under WAL a deferred transaction that reads and then writes fails instead of waiting.
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self._db.rollback()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Read several tables as they stood at one moment."""
        with self._db.atomic():
            yield

    def execute(self, sql: str, parameters: Parameters = ()) -> int:
        with explaining_errors(self.path):
            return self._db.conn.execute(sql, parameters).rowcount

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with explaining_errors(self.path):
            return self._db.conn.execute(sql, parameters).fetchall()

    def insert(self, sql: str, parameters: Parameters) -> int:
        """Insert one row, and return its ID."""
        with explaining_errors(self.path):
            return self._db.conn.execute(sql, parameters).lastrowid or 0

    def stream(self, sql: str, parameters: Parameters = ()) -> Iterator[Any]:
        """Like `rows`, but one at a time. Read them all before writing."""
        with explaining_errors(self.path):
            yield from self._db.conn.execute(sql, parameters)

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def select(self, record: type[Record], source: str, *parameters: Any) -> list[Record]:
        """Run `SELECT <the record's fields> FROM <source>`."""
        columns = ", ".join(_columns(record).values())
        return [record(*row) for row in self.rows(f"SELECT {columns} FROM {source}", parameters)]

    def first(self, record: type[Record], source: str, *parameters: Any) -> Record | None:
        return next(iter(self.select(record, f"{source} LIMIT 1", *parameters)), None)

    def update(
        self, table: str, record: type[Any], which: str, /, *parameters: Any, **changes: Any
    ) -> int:
        """Set those of the record's fields in the rows that fit, and return how many did."""
        assignments = ", ".join(f"{_columns(record)[name]} = ?" for name in changes)
        sql = f"UPDATE {table} SET {assignments} WHERE {which}"
        return self.execute(sql, (*changes.values(), *parameters))

    def save(
        self,
        table: str,
        record: type[Record],
        records: Iterable[Record],
        *,
        keep_existing: bool = False,
        **shared: Any,
    ) -> None:
        """Insert the records, each with the `shared` column values.

        Raises a StateError, and inserts none, if one of them breaks a rule of the table.
        """
        names = _columns(record)
        columns = [*shared, *names.values()]
        # OR IGNORE would also drop a row with a null in a required column, without a word.
        sql = (
            f"{'INSERT' if keep_existing else 'REPLACE'} INTO {table} "
            f"({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
            f"{' ON CONFLICT DO NOTHING' if keep_existing else ''}"
        )
        prefix, values = tuple(shared.values()), attrgetter(*names)
        with self.transaction(), explaining_errors(self.path):
            self._db.conn.executemany(sql, (prefix + values(each) for each in records))


class JobState(State):
    """The state as one job sees it."""

    def __init__(self, path: Path, db: Database, job: str) -> None:
        super().__init__(path, db)
        self.job = job

    def keys_like(self, table: str, column: str, text: str) -> list[str]:
        """The job's 30 shortest values there that hold the text, in any letter case."""
        sql = f"""SELECT DISTINCT {column} FROM {table} WHERE job = ? AND instr(lower({column}), ?)
            ORDER BY length({column}), 1 LIMIT 30"""
        return [key for (key,) in self.rows(sql, (self.job, text.lower()))]


def stored_as(column: str, default: Any = None) -> Any:
    """Declares a record's field whose column has another name. A released column keeps its own."""
    return field(default=default, metadata={"column": column})


def _columns_of(record: Any) -> dict[str, str]:
    return {each.name: each.metadata.get("column", each.name) for each in fields(record)}


_columns: Callable[[Any], dict[str, str]] = cache(_columns_of)
