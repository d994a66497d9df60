"""The settings of a SQL source."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, unquote, unquote_plus
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, PrivateAttr, ValidationInfo, model_validator

from jobs.runtime.errors import protect
from jobs.runtime.fields import ExistingFile, PositiveDuration, Variable, Zone, beside_settings
from jobs.runtime.report import RunReport
from jobs.sources.source import Source, TimeFormats
from jobs.sources.tickets import TicketSource

_SCHEME = re.compile(r"(\w+)(\+\w+)?://")
_FILE = re.compile(r"(sqlite|duckdb)(?:\+\w+)?:///(?!:memory:|md:|motherduck:)([^?]+)(.*)")
# As SQLAlchemy reads it: a password may hold /, ? and #.
_PASSWORD = re.compile(r"[\w+]+://[^:/]*:[^@]+@")
# Also within a parameter, as in odbc_connect=...;PWD=... and http_headers={"Authorization": ...}.
_PARAMETER = re.compile(r"""(?<=[?&;={,\s"'])([\w.-]+)["']?\s*[=:]""")
_SECRET_NAME = re.compile(
    r"password|passwd|passphrase|passcode|^pass$|pwd|secret|token|credential|authorization|cookie"
    r"|(private|api|access|account)[_-]?key",
    re.IGNORECASE,
)
_NOT_THE_SECRET = re.compile(r"(file|path|provider|url|endpoint|type)$", re.IGNORECASE)
# Their URLs could always hold such as extra_credential, for which there is no other place.
_MAY_HOLD_CREDENTIALS = ("trino", "postgresql", "databricks", "sqlite")


def _warehouse_url(url: str, info: ValidationInfo) -> str:
    if not (scheme := _SCHEME.match(url)):
        raise ValueError(
            "must start with trino://, postgresql://, mysql://, duckdb://, sqlite:/// or the name "
            "of another SQLAlchemy dialect"
        )
    parameters = dict(parse_qsl(url.partition("?")[2]))
    if (
        _PASSWORD.match(url)
        or {"password", "access_token"} & parameters.keys()
        or (scheme[1] not in _MAY_HOLD_CREDENTIALS and _names_a_secret(url))
    ):
        raise ValueError(
            "holds a secret. Put it in an environment variable, and name that in password_env"
        )
    for name, value in parameters.items():
        if _names_a_secret(f"?{name}={value}"):
            _keep_out_of_logs(value)
    if file := _FILE.fullmatch(url):
        return f"{file[1]}:///{beside_settings(Path(file[2]), info)}{file[3]}"
    if scheme[1] == "sqlite":
        raise ValueError('must name a file, such as "sqlite:///warehouse.db"')
    return url


def _names_a_secret(url: str) -> bool:
    names = _PARAMETER.findall(unquote_plus(unquote(url)))
    return any(_SECRET_NAME.search(name) and not _NOT_THE_SECRET.search(name) for name in names)


def _keep_out_of_logs(value: str) -> None:
    """Trino's headers and credentials are JSON, and an error may quote any one of them."""
    protect(value)
    with suppress(ValueError, TypeError):
        for inner in dict(json.loads(value)).values():
            protect(str(inner).strip().rpartition(" ")[2])  # without a scheme such as Bearer


class SqlSource(Source):
    kind: Literal["sql"]
    url: Annotated[str, AfterValidator(_warehouse_url)]
    """The warehouse's SQLAlchemy URL, without the password or token."""
    password_env: Variable | None = None
    """The environment variable that holds the password."""
    token_env: Variable | None = None
    """The environment variable that holds a token, in place of a password."""
    private_key_env: Variable | None = None
    """The environment variable that holds Snowflake's private key as PEM, whose passphrase
    `password_env` then names.
    """
    timezone: Zone = ZoneInfo("UTC")
    """The zone of the session, and of times that carry none."""
    time_format: TimeFormats = ()
    """One format or a list, for times that are text."""
    ca_file: ExistingFile | None = None
    """A private certificate authority as PEM, for Trino, PostgreSQL, MySQL, Databricks, Redshift or
    ClickHouse.
    """
    timeout: PositiveDuration = timedelta(minutes=5)
    """The time limit of one query."""
    _folder: Path = PrivateAttr(Path())

    @property
    def dialect(self) -> str:
        name = re.split(r"[+:]", self.url)[0].lower()
        return "postgresql" if name == "postgres" else name

    @property
    def seconds(self) -> int:
        """The time limit, as warehouses take it."""
        return math.ceil(self.timeout.total_seconds())

    @property
    def file(self) -> Path | None:
        """The database file of SQLite or DuckDB."""
        return Path(file[2]) if (file := _FILE.fullmatch(self.url)) else None

    @property
    def folder(self) -> Path:
        """Where the settings are."""
        return self._folder

    @model_validator(mode="after")
    def _remember_folder(self, info: ValidationInfo) -> Self:
        if info.context:
            self._folder = beside_settings(Path(), info)
        return self

    @model_validator(mode="after")
    def _has_one_way_to_sign_in(self) -> Self:
        if self.password_env and self.token_env:
            raise ValueError("set password_env or token_env, not both")
        if self.private_key_env and (self.token_env or self.dialect != "snowflake"):
            raise ValueError("private_key_env is for snowflake://, in place of token_env")
        return self

    @contextmanager
    def open(self, report: RunReport) -> Iterator[TicketSource]:
        from jobs.sources.sql.tickets import SqlTickets  # slow to import

        yield SqlTickets(self, report)

    def doubts(self, team_zone: tzinfo) -> Iterator[str]:
        # A warehouse usually keeps UTC, but DuckDB without a database reads people's exports.
        reads_exports = self.dialect == "duckdb" and self.file is None
        is_assumed = "timezone" not in self.model_fields_set
        if reads_exports and is_assumed and str(team_zone) != self.timezone.key:
            yield (
                f"{self.where}: it has no timezone, so a time without a zone is read as UTC. If "
                f'the files hold local times, set timezone = "{team_zone}" there too, or "UTC" if '
                "that is meant"
            )
