"""Runs a query from the settings on a warehouse, and finds the columns that it denies."""

import re
import threading
from concurrent.futures import Future
from datetime import datetime

from sqlalchemy import Engine

from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.time_reader import TimeReader
from jobs.runtime.waiting import with_retries
from jobs.sources.sql.drivers import QueryRead, Rows
from jobs.sources.sql.errors import Denied, failure_of
from jobs.sources.sql.settings import SqlSource
from jobs.sources.sql.statement import Statement
from jobs.sources.sql.warehouses import engine_for, warehouse_of
from jobs.sources.table import Columns, Table, column_name

GRACE_SECONDS = 2  # so that a warehouse's own time limit speaks first
MOST_WORDS_TRIED = 200


def takes_since(query: str, source: SqlSource) -> bool:
    """Whether `:since` stands outside quotes and comments, which differ from source to source."""
    return Statement.parse(query, warehouse_of(source).syntax).takes_since


def read_query(
    source: SqlSource,
    query: str,
    *,
    where: str,
    columns: Columns | None = None,
    since: datetime | None = None,
) -> Table:
    """Returns the whole result, which may hold rows from before `since`, or raises a Failure."""
    statement = Statement.parse(query, warehouse_of(source).syntax)
    if statement.strays or (statement.takes_since and since is None):
        raise SettingsError(
            f"{where}: the query uses :{min(statement.strays, default='since')}, which has no "
            "value. Only :since has one, in a cases or events job, or with created_within"
        )
    engine = engine_for(source)
    times = TimeReader(source.timezone, source.time_format, f"{source.where}.time_format")
    read = QueryRead(where, source, statement, since, times)

    fetch = _fetch if warehouse_of(source).stops_itself else _fetch_in_time
    headings, rows = with_retries(lambda: fetch(engine, read, query), source.retry_wait)
    table = Table(where, list(map(column_name, headings)), rows, times=times)
    quote = engine.dialect.identifier_preparer.quote
    written = {column_name(heading): quote(heading) for heading in headings if heading}
    _check_columns(table, columns or Columns(), written | {"key": warehouse_of(source).syntax.key})
    return table


def _fetch(engine: Engine, read: QueryRead, query: str) -> Rows:
    """Sets the session's zone, time limit and rights, and runs the query."""
    source, warehouse, connected = read.source, warehouse_of(read.source), False
    try:
        with engine.connect() as connection:
            connected = True
            for command in warehouse.session:
                connection.exec_driver_sql(
                    command.format(zone=source.timezone.key, seconds=source.seconds)
                )
            return warehouse.read(connection, read)
    except Failure:
        raise
    except Exception as error:
        raise failure_of(read.where, source.name, query, error, connected=connected) from None


def _fetch_in_time(engine: Engine, read: QueryRead, query: str) -> Rows:
    """Fetches on a thread of its own, which is left behind if the driver lets it run too long."""
    outcome: Future[Rows] = Future()

    def work() -> None:
        try:
            outcome.set_result(_fetch(engine, read, query))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="query", daemon=True).start()
    try:
        return outcome.result(read.source.timeout.total_seconds() + GRACE_SECONDS)
    except TimeoutError:
        raise Failure(
            f"{read.where}: {read.source.where} did not answer in time. Make the query cheaper, "
            f"or raise {read.source.where}.timeout"
        ) from None


def _check_columns(table: Table, columns: Columns, written: dict[str, str]) -> None:
    """Raises a Failure unless each needed column is there once. `written` spells them in SQL."""
    for column in columns.needed:
        if column not in table.columns:
            spare = columns.unused(table)
            likely = written[spare[0]] if len(spare) == 1 else "YOUR_COLUMN"
            raise Failure(
                f'{table.where}: the query returns no column "{column}" '
                f"(it has: {', '.join(table.columns)}). "
                f"Name it in the query: {likely} AS {written.get(column, column)}"
            )
        if table.columns.count(column) > 1:
            raise Failure(f'{table.where}: the query returns "{column}" twice. Remove one')


def denied_columns(source: SqlSource, denied: Denied) -> list[str]:
    """Tries each word of the query as a column. None is named where the whole table is denied."""
    named = re.search(r"(?:from table|for table|for view) ([\w.]+)", denied.cause)
    if named is None:
        return []
    name = named[1].rpartition(".")[2]
    # PostgreSQL leaves out the schema, which the query may need.
    qualified = re.search(rf"[\w.]+\.{name}\b", denied.query, re.IGNORECASE)
    table = qualified[0] if qualified else named[1]

    def is_denied(column: str) -> bool:
        try:
            query = f"SELECT {column} FROM {table} WHERE 1 = 0"
            read_query(source, query, where=denied.where)
        except Failure as failure:
            return isinstance(failure, Denied)
        return False

    if is_denied("1"):
        return []
    words = dict.fromkeys(re.findall(r"\b[a-z_]\w*", denied.query.lower(), re.ASCII))
    return [word for word in list(words)[:MOST_WORDS_TRIED] if word != name and is_denied(word)]
