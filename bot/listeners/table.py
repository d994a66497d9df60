"""Every slash command, button and form. Dispatch, help and the manifest all follow from here."""

from bot.alerts.layout import ACTIONS
from bot.kinds.commands import Button, Command, Form, Request, Verb
from bot.kinds.table import KIND_COMMANDS, KIND_CONTROLS
from bot.kinds.viewer import Declined
from bot.listeners import away, buttons, home, status, why
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.settings.service import Commands

ALERTS = Command(
    "alerts",
    "How alerts are doing, why one came, and your leave",
    [
        Verb("me", "the alerts that need you, and those that you have in hand", home.my_alerts),
        Verb("why CASE-OR-TICKET", "what was seen, and why it did or did not alert", why.answer),
        Verb(
            "away [from DAY] UNTIL [@cover]",
            "record your leave, and ping your cover; UNTIL is like 2026-03-13, friday or 3d",
            away.away,
        ),
        Verb("back", "end your leave, or cancel the next", away.back),
        Verb("status", "how each job is doing: its last run, outcome and watermark", status.answer),
        Verb(
            "away for @person [from DAY] UNTIL [@cover]",
            "admins and leads: record someone else's leave",
        ),
        Verb("back for @person", "admins and leads: end it"),
        Verb("run JOB", "admins: run it now", status.run),
        Verb("pause JOB DURATION", "admins: skip its runs for a time such as 2h", status.pause),
        Verb("resume JOB", "admins: end the pause", status.resume),
    ],
)
COMMANDS = [*KIND_COMMANDS, ALERTS]
_CONTROLS: list[Button | Form] = [
    *(Button(action, buttons.on_click) for action in ACTIONS),
    *KIND_CONTROLS,
    *home.PAGES,
    away.FORM,
]
BUTTONS = {each.action: each for each in _CONTROLS if isinstance(each, Button)}
FORMS = {each.action: each for each in _CONTROLS if isinstance(each, Form)}


def answer_command(request: Request, name: str, text: str) -> Message:
    """Answer the slash command of that name, or raise Declined."""
    for command in COMMANDS:
        if command.name(request.settings) == name:
            return command.answer(request, text)
    raise Declined(f"{inline(name)} is not in slack.commands. Tell an admin.")


def slash_commands(names: Commands) -> list[dict[str, object]]:
    """Describe the commands as the app's manifest does."""
    return [
        {
            "command": getattr(names, command.setting),
            "description": command.about,
            "usage_hint": " | ".join(command.answers),
            "should_escape": True,
        }
        for command in COMMANDS
    ]
