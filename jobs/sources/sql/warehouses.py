"""Each warehouse's particulars, and the connection that is made from them."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from jobs.runtime import environment
from jobs.runtime.errors import Failure, SettingsError
from jobs.runtime.wording import did_you_mean
from jobs.sources.sql import drivers, statement
from jobs.sources.sql.drivers import Arguments, QueryRead, Rows
from jobs.sources.sql.duckdb_files import duckdb_arguments, read_duckdb
from jobs.sources.sql.settings import SqlSource
from jobs.sources.sql.sqlite_file import read_sqlite, sqlite_engine


@dataclass(frozen=True)
class Warehouse:
    packages: str = ""
    extra: str = ""  # Duebell's, which installs them
    driver: str = ""  # the one that `arguments` are for, and that is used if the URL names none
    syntax: statement.Syntax = statement.STANDARD
    arguments: Callable[[SqlSource], Arguments] = lambda _: {}
    session: tuple[str, ...] = ()  # run before each query
    read: Callable[[Connection, QueryRead], Rows] = drivers.read_in_zone  # binds :since
    trusting: Callable[[str], Arguments] | None = None  # further arguments, for a ca_file
    stops_itself: bool = False  # it has been seen to keep to the time limit


_MYSQL = Warehouse(
    packages="pymysql",
    extra="mysql",
    driver="pymysql",
    syntax=statement.MYSQL,
    arguments=drivers.mysql_arguments,
    session=("SET SESSION TRANSACTION READ ONLY",),
    read=drivers.read_mysql,
    trusting=lambda ca: {"ssl_ca": ca, "ssl_verify_cert": True, "ssl_verify_identity": True},
    stops_itself=True,
)
WAREHOUSES = {
    "trino": Warehouse(
        packages="trino[sqlalchemy]",
        arguments=drivers.trino_arguments,
        read=drivers.read_in_utc,
        trusting=lambda ca: {"http_scheme": "https", "http_session": drivers.TrustingSession(ca)},
        stops_itself=True,
    ),
    "postgresql": Warehouse(
        packages="psycopg[binary]",
        extra="postgresql",
        driver="psycopg",
        syntax=statement.POSTGRESQL,
        arguments=drivers.libpq_arguments,
        # PgBouncer refuses these at start-up, and would hand a session's on to its next client.
        session=(
            "SET TRANSACTION READ ONLY",
            "SET LOCAL timezone = '{zone}'",
            "SET LOCAL statement_timeout = '{seconds}s'",
            "SET LOCAL datestyle = ISO",
        ),
        read=drivers.read_postgresql,
        trusting=lambda ca: {"sslmode": "verify-full", "sslrootcert": ca},
        stops_itself=True,
    ),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "duckdb": Warehouse(
        packages="duckdb duckdb-engine",
        extra="duckdb",
        syntax=statement.POSTGRESQL,
        arguments=duckdb_arguments,
        # Otherwise the name of a table could be taken for that of a Python variable.
        session=("SET SESSION timezone = '{zone}'", "SET python_enable_replacements = false"),
        read=read_duckdb,
        stops_itself=True,
    ),
    "sqlite": Warehouse(syntax=statement.SQLITE, read=read_sqlite, stops_itself=True),
    "databricks": Warehouse(
        packages="databricks-sqlalchemy",
        extra="databricks",
        syntax=statement.SPARK,
        arguments=drivers.databricks_arguments,
        read=drivers.read_in_utc,
        trusting=lambda ca: {"_tls_trusted_ca_file": ca},
    ),
    "snowflake": Warehouse(
        packages="snowflake-sqlalchemy",
        syntax=statement.SNOWFLAKE,
        arguments=drivers.snowflake_arguments,
    ),
    "bigquery": Warehouse(
        packages="sqlalchemy-bigquery", syntax=statement.BIGQUERY, read=drivers.read_bigquery
    ),
    "redshift": Warehouse(
        packages="sqlalchemy-redshift psycopg2-binary",
        driver="psycopg2",
        syntax=statement.REDSHIFT,
        arguments=drivers.libpq_arguments,
        session=("SET timezone TO '{zone}'", "SET statement_timeout TO {seconds}000"),
        trusting=lambda ca: {"sslmode": "verify-full", "sslrootcert": ca},
    ),
    "clickhousedb": Warehouse(
        packages="clickhouse-connect",
        syntax=statement.CLICKHOUSE,
        arguments=drivers.clickhouse_arguments,
        read=drivers.read_clickhouse,
        trusting=lambda ca: {"secure": True, "ca_cert": ca},
    ),
    "mssql": Warehouse(
        packages="pymssql",
        driver="pymssql",
        syntax=statement.SQL_SERVER,
        arguments=drivers.sql_server_arguments,
    ),
}
KEY_FILE = "private_key_file"


def warehouse_of(source: SqlSource) -> Warehouse:
    return WAREHOUSES.get(source.dialect, Warehouse())


def engine_for(source: SqlSource) -> Engine:
    """Makes an engine that keeps no connection. A Failure names what to install or mend."""
    where, warehouse, file = source.where, warehouse_of(source), source.file
    if file and not file.is_file():
        raise Failure(f"{where}.url: {file} does not exist")
    if file and source.dialect == "sqlite":
        return sqlite_engine(file.absolute(), source.timeout)
    try:
        url = make_url(source.url)
        driver = _driver(url, source)
        url = url.set(drivername=f"{source.dialect}+{driver}" if driver else source.dialect)
        is_usual = warehouse.driver in ("", driver)
        arguments = warehouse.arguments(source) if is_usual else {}
        if source.ca_file and is_usual and warehouse.trusting:
            arguments |= warehouse.trusting(str(source.ca_file))
        elif source.ca_file:
            raise SettingsError(
                f"{where}.ca_file: Duebell cannot pass it to this driver. Name the file in the "
                "url, as the driver's docs say"
            )
        url, signed = _signed_in(url, source)
        return create_engine(url, connect_args=arguments | signed, poolclass=NullPool)
    except (NoSuchModuleError, ImportError) as error:
        raise SettingsError(f"{where}.url: {_what_to_install(source, error)}") from None
    except Failure:
        raise
    except (ArgumentError, ValueError) as error:
        raise SettingsError(f"{where}.url: cannot be read ({error})") from None
    except Exception as error:  # some dialects look for their credentials here
        raise Failure(f"{where}: the driver cannot start ({error})") from None


def _driver(url: URL, source: SqlSource) -> str:
    if source.dialect == "postgresql" and find_spec("psycopg"):
        return "psycopg"  # also for postgresql+psycopg2, which is how most guides write it
    return url.drivername.partition("+")[2] or warehouse_of(source).driver


def _signed_in(url: URL, source: SqlSource) -> tuple[URL, Arguments]:
    """Adds the source's secret to the URL or to the driver's arguments, as its driver wants it."""
    if source.dialect == "snowflake" and (source.private_key_env or KEY_FILE in url.query):
        # The dialect refuses a key's file in the URL.
        key = drivers.snowflake_key(source, str(url.query.get(KEY_FILE, "")))
        return url.difference_update_query([KEY_FILE]), {"private_key": key}
    if source.token_env:
        secret = environment.token(source.token_env, f"the token for {source.where}")
    elif source.password_env:
        secret = environment.secret(source.password_env, f"the password for {source.where}")
    else:
        return url, {}
    match source.dialect, bool(source.token_env):
        case "databricks", _:
            return url.set(username="token", password=secret), {"_port": url.port or 443}
        case "trino", True:
            return url.update_query_dict({"access_token": secret}), {}
        case "clickhousedb", True:
            return url, {"access_token": secret}
        case "snowflake", True if "authenticator" in url.query:
            return url, {"token": secret}
    if odbc := url.query.get("odbc_connect"):  # which stands in for the rest of the URL
        password = "PWD={" + secret.replace("}", "}}") + "}"
        return url.update_query_dict({"odbc_connect": f"{str(odbc).rstrip(';')};{password}"}), {}
    return url.set(password=secret), {}


def _what_to_install(source: SqlSource, error: Exception) -> str:
    warehouse, scheme = warehouse_of(source), source.url.partition(":")[0]
    missing = f"the driver for {scheme}:// is not installed"
    named = scheme.partition("+")[2]
    if warehouse.packages and named in ("", warehouse.driver):
        packages = " ".join(f'"{each}"' for each in warehouse.packages.split())
        extra = f', or install Duebell with the extra "[{warehouse.extra}]"'
        return f"{missing}. Run pip install {packages}{extra if warehouse.extra else ''}"
    if isinstance(error, ImportError):
        usual = f", or write {source.dialect}:// for {warehouse.packages}"
        return (
            f"{missing}. Install the package that provides {error.name or named}"
            f"{usual if warehouse.packages else ''}"
        )
    hint = did_you_mean(source.dialect, WAREHOUSES)
    return f"{missing}. Install the package with its SQLAlchemy dialect.{hint}"
