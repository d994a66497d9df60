"""The settings under [slack], [failure_email] and [monitoring]."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jobs.runtime.fields import (
    Duration,
    ExistingFile,
    OneOrMore,
    PositiveDuration,
    Section,
    Text,
    UserId,
    Variable,
    WebAddress,
    matching,
)

Command = Annotated[str, matching(r"/[a-z0-9_-]{1,31}", 'write a command such as "/overdue"')]
BotId = Annotated[str, matching(r"B[A-Z0-9]+", 'write a bot ID such as "B0123456789"')]
Tls = Literal["auto", "starttls", "ssl", "none"]
Port = Annotated[int, Field(ge=1, le=65535)]


class Commands(Section):
    overdue: Command = "/overdue"
    alerts: Command = "/alerts"

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.overdue == self.alerts:
            raise ValueError("the two commands need different names")
        return self


class SlackSettings(Section):
    api_url: Annotated[WebAddress, AfterValidator(lambda url: url.rstrip("/") + "/")] = (
        "https://slack.com/api/"
    )
    send_interval: Duration = timedelta(seconds=1)
    timeout: PositiveDuration = timedelta(seconds=10)
    confirm_after: Duration = timedelta(seconds=30)
    mentions: Literal["directory", "username"] = "directory"
    admins: tuple[UserId, ...] = ()
    commands: Commands = Commands()
    buttons: bool = True
    former_bots: tuple[BotId, ...] = ()
    other_bots: tuple[BotId, ...] = ()


def _tls_mode(value: object) -> object:
    return ("starttls" if value else "none") if isinstance(value, bool) else value


class FailureEmail(Section):
    host: Text
    port: Port | None = None
    sender: Text = Field(alias="from")
    to: OneOrMore
    username: Text | None = None
    password_env: Variable | None = None
    tls: Annotated[Tls, BeforeValidator(_tls_mode, json_schema_input_type=Tls | bool)] = "auto"
    ca_file: ExistingFile | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.username) != bool(self.password_env):
            raise ValueError("set both username and password_env, or neither")
        if not all("@" in each and each.isprintable() for each in (self.sender, *self.to)):
            raise ValueError("from and to must be email addresses")
        return self


class Monitoring(Section):
    port: Port
    host: Text = "127.0.0.1"
