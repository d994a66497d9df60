"""Every slash command and button. Dispatch, help and the manifest all follow from here."""

from bot.alerts.layout import ACTIONS, WHY
from bot.delivery.marker import marker_of
from bot.delivery.recovery import Found
from bot.kinds.buttons import key_in
from bot.kinds.commands import Button, Click, Request
from bot.kinds.table import KINDS, views_of
from bot.kinds.viewer import Declined
from bot.listeners import alerts, why
from bot.slack.blocks import Message
from bot.slack.text import inline
from jobs.alerts.keys import job_hash
from jobs.settings.service import Commands


def _press(request: Request, click: Click) -> Message | None:
    """Pass a click on an alert to the job that the message's marker names."""
    marker = marker_of(click.message)
    jobs = {job_hash(job.id): job for job in request.settings.jobs.values()}
    if marker is None or marker.job not in jobs:
        raise Declined("This alert is from a job that is no longer set up.")
    job, clicked = jobs[marker.job], Found(marker, request.channel, click.message)
    if click.action == WHY:
        return why.of_alert(request, job, key_in(clicked))
    answer = views_of(request.context(job)).press(request, clicked, click.action, click.value)
    request.send_waiting(job)  # whatever Slack would not take at once
    return answer


COMMANDS = [*(each for kind in KINDS.values() for each in kind.commands), alerts.COMMAND]
BUTTONS = {
    **{action: Button(action, _press) for action in ACTIONS},
    **{each.action: each for kind in KINDS.values() for each in kind.buttons},
}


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
