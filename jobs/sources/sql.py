"""Runs a query from the settings on a warehouse."""

import re
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import text

from jobs.errors import Failure, SettingsError, Transient, root_cause
from jobs.retry import with_retries
from jobs.settings.root import Settings
from jobs.settings.sources import SqlSource
from jobs.sources.table import Table, column_name
from jobs.sources.warehouses import engine_for, since_parameter

MOST_ROWS = 1_000_000
LONGEST_CAUSE = 300

_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
# Drivers share no error tree, and Trino's leave DB-API's, so causes are told by their words.
_CAUSES: list[tuple[str, type[Failure], str]] = [
    (
        r"access denied|permission denied",
        Failure,
        "Ask the warehouse's admin to grant it, or leave it out of the query",
    ),
    (
        r"error 40[13]|authentication failed|no password supplied",
        Failure,
        "Check the user in {source}.url and the secret that password_env or token_env names",
    ),
    (r"certificate", Failure, "For a private certificate authority, set {source}.ca_file"),
    (
        r"exceeded.*time limit|statement timeout|^interrupted",
        Failure,
        "Make the query cheaper, or raise {source}.timeout",
    ),
    (
        r"connect|timed out|error 5\d\d|locked|name or service|resolve host|name resolution"
        r"|expecting value|initializing|starting up|shutting down|no nodes|too many",
        Transient,
        "Check {source}.url, and that the warehouse is up",
    ),
]


def takes_since(query: str) -> bool:
    return "since" in text(_statement(query)).compile().params


def sql_source(settings: Settings, name: str) -> SqlSource:
    source = settings.sources[name]
    assert isinstance(source, SqlSource), "checked when the settings are loaded"
    return source


def read_query(
    settings: Settings,
    source_name: str,
    query: str,
    *,
    where: str,
    needed: Sequence[str] = (),
    since: datetime | None = None,
) -> Table:
    source = sql_source(settings, source_name)
    statement = text(_statement(query))
    parameters = {"since": since_parameter(source, since)} if since else {}
    if unknown := set(statement.compile().params) - set(parameters):
        raise SettingsError(
            f"{where}: the query uses :{min(unknown)}, which has no value. Only :since has one, "
            "in a cases job or with created_within"
        )
    engine = engine_for(source_name, source)

    def fetch() -> Table:
        try:
            with engine.connect() as connection:
                result = connection.execute(statement, parameters)
                columns = [column_name(key) for key in result.keys()]  # noqa: SIM118
                return Table(where, columns, result.fetchmany(MOST_ROWS + 1))
        except Exception as error:
            raise _failure(where, f"sources.{source_name}", error) from None

    table = with_retries(fetch, settings.retry_wait)
    _check_shape(table, needed)
    return table


def _statement(query: str) -> str:
    """SQLAlchemy takes :word for a parameter even in quotes and comments; Trino refuses a `;`."""

    def defuse(part: re.Match[str]) -> str:
        return part[0].replace(":", r"\:") if part[0][0] in "'\"" else " "

    return _QUOTED_OR_COMMENT.sub(defuse, query).strip().rstrip(";")


def _failure(where: str, source: str, error: Exception) -> Failure:
    driver_error = getattr(error, "orig", None) or error
    message = getattr(driver_error, "message", None) or root_cause(driver_error)
    cause = str(message).partition("\n")[0][:LONGEST_CAUSE]
    if _is_about_a_value(driver_error):
        cause = re.sub(r"""(['"]).*\1|: .*""", " (a value)", cause)
    # Trino itself tells a mistake in the query from trouble on its side.
    error_type = getattr(driver_error, "error_type", None)
    for pattern, kind, remedy in _CAUSES:
        if re.search(pattern, cause, re.IGNORECASE):
            if kind is Transient and error_type == "USER_ERROR":
                break
            return kind(f"{where}: {source} failed: {cause}. {remedy.format(source=source)}")
    if error_type in ("EXTERNAL", "INTERNAL_ERROR", "INSUFFICIENT_RESOURCES"):
        return Transient(f"{where}: {source} failed: {cause}. Ask the warehouse's admin")
    return Failure(f"{where}: {source} refused the query: {cause}. Correct the query")


def _is_about_a_value(error: Exception) -> bool:
    """A failed cast quotes the value, which may be a customer's text."""
    trino_name = getattr(error, "error_name", None)
    sql_state = getattr(error, "sqlstate", None) or ""
    return trino_name in ("INVALID_CAST_ARGUMENT", "INVALID_FUNCTION_ARGUMENT") or (
        sql_state.startswith("22")
    )


def _check_shape(table: Table, needed: Sequence[str]) -> None:
    if len(table.rows) > MOST_ROWS:
        raise Failure(f"{table.where}: the query returns over {MOST_ROWS:,} rows. Narrow it")
    for column in needed:
        if column not in table.columns:
            spare = [each for each in table.columns if each not in needed]
            raise Failure(
                f'{table.where}: the query returns no column "{column}" '
                f"(it has: {', '.join(table.columns)}). "
                f"Name it in the query: {spare[0] if len(spare) == 1 else '...'} AS {column}"
            )
        if table.columns.count(column) > 1:
            raise Failure(f'{table.where}: the query returns "{column}" twice. Remove one')
