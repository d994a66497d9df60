"""Every slash command, button and form. Dispatch, help and the manifest all follow from here."""

from bot.alerts.layout import ACTIONS, WHY
from bot.delivery.marker import marker_of
from bot.delivery.recovery import Found
from bot.kinds.buttons import key_in
from bot.kinds.commands import Button, Click, Command, Form, Request, Verb
from bot.kinds.table import KINDS, views_of
from bot.kinds.viewer import Declined
from bot.listeners import away, home, status, why
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.settings.service import Commands


def _press(request: Request, click: Click) -> Message | None:
    """Pass a click to the job that the message's marker names or, in an inbox, the block's ID."""
    marker = marker_of(click.message)
    hashed, _, key = click.block_id.partition(":")
    job = request.job_by_hash(request.settings.jobs.values(), marker.job if marker else hashed)
    views = views_of(request.context(job))
    clicked = Found(marker, request.channel, click.message) if marker else None
    if click.action == WHY:
        return why.of_alert(request, job, key_in(clicked) if clicked else key)
    if clicked:
        answer = views.press(request, clicked, click.action, click.value)
    else:
        answer = views.act(request, key, click.action, click.value)
    request.send_waiting(job)  # whatever Slack would not take at once
    if request.channel and not (clicked or answer):  # nothing else would show that it worked
        return home.my_alerts(request, [])
    return answer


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
COMMANDS = [*(each for kind in KINDS.values() for each in kind.commands), ALERTS]
_CONTROLS: list[Button | Form] = [
    *(Button(action, _press) for action in ACTIONS),
    *(each for kind in KINDS.values() for each in kind.buttons),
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
