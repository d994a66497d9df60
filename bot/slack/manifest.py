"""The Slack app's manifest. A test holds manifest.yml to this."""

import json
from typing import Any
from urllib.parse import quote

# Each scope, with what needs it.
SCOPES = {
    "chat:write": "post and update messages",
    "commands": "offer the slash commands",
    "channels:history": "find its own posts in a public channel",
    "groups:history": "find its own posts in a private channel",
    "channels:read": "see who is in a public channel",
    "groups:read": "see who is in a private channel",
    "users:read": "match people to Slack members",
    "users:read.email": "match them by email rather than by username",
}
# Only some features need these, so an app that was installed without them keeps working.
OPTIONAL_SCOPES = {
    "im:write": "open a direct conversation, for `direct` and `/overdue export`",
    "im:read": "list its direct conversations after the state is lost",
    "im:history": "find its own posts in a direct conversation",
    "files:write": "send `/overdue export` as a file",
}


DIRECT_SCOPES = ("im:write", "im:read", "im:history")
EXPORT_SCOPES = ("im:write", "files:write")


def manifest(slash_commands: list[dict[str, object]]) -> dict[str, Any]:
    return {
        "display_information": {
            "name": "Duebell",
            "description": (
                "Tells the right person about cases, deadlines, overdue tickets and anything "
                "that a query finds. No alert lost, none sent twice."
            ),
        },
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": True,
            },
            "bot_user": {"display_name": "Duebell"},
            "slash_commands": slash_commands,
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, *OPTIONAL_SCOPES]}},
        "settings": {
            "event_subscriptions": {"bot_events": ["app_home_opened"]},
            "interactivity": {"is_enabled": True},
            "socket_mode_enabled": True,
        },
    }


def install_link(slash_commands: list[dict[str, object]]) -> str:
    text = json.dumps(manifest(slash_commands))  # JSON is YAML too
    return f"https://api.slack.com/apps?new_app=1&manifest_yaml={quote(text, safe='')}"
