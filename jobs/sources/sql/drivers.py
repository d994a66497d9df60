"""What the drivers of warehouse servers need, where one line of the table cannot say it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import requests
from sqlalchemy import Connection, CursorResult, text

from jobs.runtime import environment
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.time_reader import TimeReader
from jobs.sources.sql.settings import SqlSource
from jobs.sources.sql.statement import Statement

MOST_ROWS = 1_000_000
MOST_MEGABYTES = 500
LONGEST_CELL = 1_000_000  # characters. No message shows more, so the rest is dropped
ROWS_A_FETCH = 500
CONNECT_SECONDS = 10
HTTP_CALL_SECONDS = 30
MYSQL_TIMESTAMP = 7  # the type's code in the protocol

Arguments = dict[str, Any]
Rows = tuple[list[str], Sequence[Sequence[Any]]]  # the headings, and the rows


@dataclass(frozen=True)
class QueryRead:
    """One reading of a query."""

    where: str
    source: SqlSource
    statement: Statement
    since: datetime | None
    times: TimeReader


def rows_of(result: CursorResult[Any], read: QueryRead) -> Rows:
    with result:  # closing it cancels a query that has passed a limit
        return list(result.keys()), within_limits(result.fetchmany, read)


def within_limits(fetch: Callable[[int], Sequence[Any]], read: QueryRead) -> list[tuple[Any, ...]]:
    """Fetches rows until none is left. Raises a Failure as soon as they pass a limit."""
    rows: list[tuple[Any, ...]] = []
    total, wanted = 0, 1
    while chunk := fetch(wanted):
        size = sum([len(v) if type(v) is str else _size(v) for row in chunk for v in row])
        texts: dict[str, str] = {}  # a status or a name is kept once, not for each row
        shared = texts.setdefault
        cut = (map(_cut, row) for row in chunk) if size > LONGEST_CELL else chunk
        rows += [tuple([shared(v, v) if type(v) is str else v for v in row]) for row in cut]
        total += size
        if len(rows) > MOST_ROWS or total > MOST_MEGABYTES * 10**6:
            limit = f"{MOST_ROWS:,} rows" if len(rows) > MOST_ROWS else f"{MOST_MEGABYTES} MB"
            raise Failure(
                f"{read.where}: the query returns over {limit}. Narrow it, and leave out or "
                "shorten its longest columns"
            )
        wanted = min(2 * wanted, ROWS_A_FETCH) if size < 10 * LONGEST_CELL else 1
    return rows


def _size(value: object) -> int:
    if isinstance(value, bytes):
        return len(value)
    return len(str(value)) if isinstance(value, list | tuple | dict) else 8


def _cut(value: object) -> object:
    if isinstance(value, str | bytes):
        return value[:LONGEST_CELL]
    return str(value)[:LONGEST_CELL] if _size(value) > LONGEST_CELL else value


def read_in_utc(connection: Connection, read: QueryRead) -> Rows:
    return rows_of(connection.execute(read.statement.clause(), {"since": read.since}), read)


def read_in_zone(connection: Connection, read: QueryRead) -> Rows:
    """Binds `:since` in the source's zone, which is right even if its offset is dropped."""
    since = read.since and read.since.astimezone(read.source.timezone)
    return rows_of(connection.execute(read.statement.clause(), {"since": since}), read)


def trino_arguments(source: SqlSource) -> Arguments:
    arguments: Arguments = {
        # The default is this machine's zone, which shifts a zoneless column against :since.
        "timezone": source.timezone.key,
        "session_properties": {"query_max_run_time": f"{source.seconds}s"},
        "request_timeout": min(source.seconds + 2, HTTP_CALL_SECONDS),
        "source": "duebell",
    }
    if source.password_env or source.token_env:
        arguments["http_scheme"] = "https"
    return arguments


class TrustingSession(requests.Session):
    """Trusts `ca_file` even where REQUESTS_CA_BUNDLE is set, which beats a session's `verify`."""

    def __init__(self, ca_file: str) -> None:
        super().__init__()
        self._ca_file = ca_file

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        options["verify"] = self._ca_file
        return super().send(request, **options)


def libpq_arguments(source: SqlSource) -> Arguments:
    return {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": HTTP_CALL_SECONDS}


def read_postgresql(connection: Connection, read: QueryRead) -> Rows:
    """Streams the rows, which psycopg would otherwise hold all at once.

    SQLAlchemy's own streaming declares a cursor, and a cursor's query is never run in parallel.
    """
    if connection.dialect.driver != "psycopg":
        return read_in_utc(connection, read)
    driver: Any = connection.connection.driver_connection
    _keep_impossible_times_as_text(driver)
    query = str(read.statement.clause().compile(connection))
    size = ROWS_A_FETCH if import_module("psycopg").capabilities.has_stream_chunked() else 1
    with closing(driver.cursor().stream(query, {"since": read.since}, size=size)) as stream:
        rows = within_limits(lambda most: list(islice(stream, most)), read)
    shape = driver.pgconn.describe_prepared(b"")  # an empty stream names no columns
    return [shape.fname(n).decode(driver.info.encoding) for n in range(shape.nfields)], rows


def _keep_impossible_times_as_text(connection: Any) -> None:
    """Has psycopg give 'infinity', or a year past 9999, as text. It would fail the whole read."""
    from psycopg import DataError, adapters, pq
    from psycopg.adapt import Loader

    class Lenient(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            strict: Any = adapters.get_loader(oid, pq.Format.TEXT)
            self._load = strict(oid, context).load

        def load(self, data: Any) -> Any:
            try:
                return self._load(data)
            except DataError:
                return bytes(data).decode()

    for name in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(name, Lenient)


def mysql_arguments(source: SqlSource) -> Arguments:
    return {"connect_timeout": CONNECT_SECONDS, "read_timeout": source.seconds + CONNECT_SECONDS}


def read_mysql(connection: Connection, read: QueryRead) -> Rows:
    """Sets the session's limit and zone, and reads. MySQL's times and `:since` carry no offset."""
    if getattr(connection.dialect, "is_mariadb", False):
        connection.exec_driver_sql(f"SET SESSION max_statement_time = {read.source.seconds}")
    else:
        connection.exec_driver_sql(f"SET SESSION max_execution_time = {read.source.seconds}000")
    session = _set_mysql_zone(connection, read.source)
    since = None
    if read.since:
        # A DATETIME is in the source's zone and a TIMESTAMP in the session's. The earlier of the
        # two loses no row of either.
        zones = read.source.timezone, session or read.source.timezone
        since = min(read.since.astimezone(zone).replace(tzinfo=None) for zone in zones)
    streaming = connection.execution_options(stream_results=True)
    result = streaming.execute(read.statement.clause(), {"since": since})
    cursor: Any = result.cursor
    is_instant = [column[1] == MYSQL_TIMESTAMP for column in cursor.description]
    try:
        headings, rows = list(result.keys()), within_limits(result.fetchmany, read)
    except Failure:
        # PyMySQL would read every row that is left, even from a closed connection.
        if unread := getattr(cursor, "_result", None):
            unread.unbuffered_active = False
        connection.invalidate()
        raise
    if session is None or not any(is_instant):
        return headings, rows
    return headings, [
        [
            value.replace(tzinfo=session) if instant and isinstance(value, datetime) else value
            for value, instant in zip(row, is_instant, strict=True)
        ]
        for row in rows
    ]


def _set_mysql_zone(connection: Connection, source: SqlSource) -> timezone | None:
    """Returns the offset that stands in for the zone on a server that has no zone tables."""
    name, fixed = source.timezone.key, None
    if not connection.scalar(text("SELECT CONVERT_TZ(NOW(), '+00:00', :zone)"), {"zone": name}):
        now = datetime.now(source.timezone)
        name, fixed = now.isoformat()[-len("+09:00") :], timezone(now.utcoffset() or timedelta())
    connection.execute(text("SET time_zone = :zone"), {"zone": name})
    return fixed


def databricks_arguments(source: SqlSource) -> Arguments:
    session = {"TIMEZONE": source.timezone.key, "STATEMENT_TIMEOUT": str(source.seconds)}
    return {
        "session_configuration": session,
        "_socket_timeout": source.seconds,
        # The default is 900 s. These retries also wait for a warehouse that is starting.
        "_retry_stop_after_attempts_duration": min(source.seconds, 2 * HTTP_CALL_SECONDS),
        "_retry_delay_max": CONNECT_SECONDS,
        "enable_telemetry": False,
    }


def snowflake_arguments(source: SqlSource) -> Arguments:
    session = {"TIMEZONE": source.timezone.key, "STATEMENT_TIMEOUT_IN_SECONDS": source.seconds}
    return {"session_parameters": session, "login_timeout": HTTP_CALL_SECONDS}


def snowflake_key(source: SqlSource, file: str) -> bytes:
    """Unlocks the private key in `private_key_env`, or else in the file, and returns it as DER."""
    keys = import_module("cryptography.hazmat.primitives.serialization")  # comes with the driver
    where, passphrase = source.where, None
    if source.password_env:
        passphrase = environment.secret(source.password_env, f"the key's passphrase for {where}")
    try:
        if source.private_key_env:
            text = environment.secret(source.private_key_env, f"the private key for {where}")
            pem = text.replace("\\n", "\n").encode()  # some hosts' variables hold only one line
        else:
            pem = (source.folder / Path(file).expanduser()).read_bytes()
        key = keys.load_pem_private_key(pem, passphrase.encode() if passphrase else None)
    except OSError as error:
        raise SettingsError(f"{where}.url: private_key_file: {error.strerror}") from None
    except (ValueError, TypeError):
        raise SettingsError(
            f"{where}: the private key cannot be read. Give it as PEM, with its BEGIN and END "
            "lines. Set password_env to its passphrase if it has one, and only then"
        ) from None
    return bytes(
        key.private_bytes(keys.Encoding.DER, keys.PrivateFormat.PKCS8, keys.NoEncryption())
    )


def read_bigquery(connection: Connection, read: QueryRead) -> Rows:
    limit = 1000 * read.source.seconds
    job = import_module("google.cloud.bigquery").QueryJobConfig(job_timeout_ms=limit)
    return read_in_utc(connection.execution_options(job_config=job), read)


def clickhouse_arguments(source: SqlSource) -> Arguments:
    # Nothing is set on the server, which refuses that to an account with readonly = 1.
    return {"send_receive_timeout": source.seconds, "tz_mode": "aware"}


def read_clickhouse(connection: Connection, read: QueryRead) -> Rows:
    """Spells out `:since` in UTC. The driver would drop its zone, and the column's would apply."""
    since = read.since and f"{read.since.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    # To name an empty result's columns, the driver trims the query and puts it in brackets. A
    # final comment would swallow the closing one.
    clause = read.statement.clause("toDateTime(:since, 'UTC')", after="\n/* Duebell */")
    return rows_of(connection.execute(clause, {"since": since}), read)


def sql_server_arguments(source: SqlSource) -> Arguments:
    return {"timeout": source.seconds, "login_timeout": CONNECT_SECONDS}
