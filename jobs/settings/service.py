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
    """The slash command for tickets, as the app's manifest has it."""
    alerts: Command = "/alerts"
    """The slash command for alerts, as the app's manifest has it."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.overdue == self.alerts:
            raise ValueError("the two commands need different names")
        return self


class SlackSettings(Section):
    api_url: Annotated[WebAddress, AfterValidator(lambda url: url.rstrip("/") + "/")] = (
        "https://slack.com/api/"
    )
    """The address of Slack's API."""
    send_interval: Duration = timedelta(seconds=1)
    """The time between two posts to one destination."""
    timeout: PositiveDuration = timedelta(seconds=10)
    """The time limit of one API call, rounded up to whole seconds."""
    confirm_after: Duration = timedelta(seconds=30)
    """The wait before Duebell searches for a post that got no answer."""
    mentions: Literal["directory", "username"] = "directory"
    """How an email becomes a ping: `"directory"` or `"username"`."""
    admins: tuple[UserId, ...] = ()
    """The IDs of the members who may run, pause and resume jobs, and see everything."""
    commands: Commands = Commands()
    """The names of the slash commands."""
    buttons: bool = True
    """Whether alerts and digests have buttons, which need a `serve` that listens for clicks."""
    former_bots: tuple[BotId, ...] = ()
    """The IDs of bots whose posts count as Duebell's own, as an error advises."""
    other_bots: tuple[BotId, ...] = ()
    """The IDs of bots whose posts are not Duebell's despite a marker, as an error advises."""


def _tls_mode(value: object) -> object:
    return ("starttls" if value else "none") if isinstance(value, bool) else value


class FailureEmail(Section):
    host: Text
    """The SMTP server."""
    port: Port | None = None
    """Its port, by default 587 with `"starttls"`, 465 with `"ssl"`, and otherwise 25."""
    sender: Text = Field(alias="from")
    """The sender's address."""
    to: OneOrMore
    """One address, or a list."""
    username: Text | None = None
    """The name to sign in with, which needs `password_env`."""
    password_env: Variable | None = None
    """The environment variable that holds the password."""
    tls: Annotated[Tls, BeforeValidator(_tls_mode, json_schema_input_type=Tls | bool)] = "auto"
    """`"starttls"` (or `true`), `"ssl"`, `"none"` (or `false`), or `"auto"`, which uses STARTTLS
    where it is offered and insists on it for a password.
    """
    ca_file: ExistingFile | None = None
    """A private certificate authority, as PEM."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.username) != bool(self.password_env):
            raise ValueError("set both username and password_env, or neither")
        if not all("@" in each and each.isprintable() for each in (self.sender, *self.to)):
            raise ValueError("from and to must be email addresses")
        return self


class Monitoring(Section):
    port: Port
    """The port to listen on."""
    host: Text = "127.0.0.1"
    """The address to listen on."""
