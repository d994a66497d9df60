import re
from pathlib import Path

import yaml

from bot.listeners.table import slash_commands
from bot.slack.manifest import OPTIONAL_SCOPES, SCOPES, manifest
from jobs.settings.service import Commands
from tests.doubles import slack_workspace

ROOT = Path(__file__).parents[2]
MANIFEST = yaml.safe_load((ROOT / "manifest.yml").read_text())
# From Slack's reference for each method.
NEEDS = {
    "auth_test": [],
    "apps_connections_open": [],
    "views_publish": [],
    "views_open": [],
    "chat_postMessage": ["chat:write"],
    "chat_update": ["chat:write"],
    "conversations_history": ["channels:history", "groups:history", "im:history"],
    "conversations_replies": ["channels:history", "groups:history", "im:history"],
    "conversations_info": ["channels:read", "groups:read"],
    "conversations_members": ["channels:read", "groups:read"],
    "conversations_open": ["im:write"],
    "files_upload_v2": ["files:write"],
    "users_conversations": ["channels:read", "groups:read", "im:read"],
    "users_list": ["users:read", "users:read.email"],
}


def test_the_file_is_the_manifest_that_init_links_to():
    assert manifest(slash_commands(Commands())) == MANIFEST
    assert len(MANIFEST["display_information"]["description"]) <= 140


def test_an_app_of_the_first_release_has_every_scope_that_is_not_optional():
    assert set(SCOPES) == set(slack_workspace.RELEASED_SCOPES)
    assert {*SCOPES, *OPTIONAL_SCOPES} == set(slack_workspace.SCOPES)


def test_every_scope_is_explained_on_the_install_page():
    page = (ROOT / "docs" / "install.md").read_text()
    assert [scope for scope in SCOPES | OPTIONAL_SCOPES if f"`{scope}`" not in page] == []


def test_it_asks_for_exactly_the_scopes_and_events_that_the_code_uses():
    source = "".join(path.read_text() for path in (ROOT / "bot").rglob("*.py"))
    methods = set(
        re.findall(
            r"client\.((?:auth|apps|views|chat|conversations|users|files|reactions)_\w+)", source
        )
    )
    needed = {"commands", *(scope for method in methods for scope in NEEDS[method])}
    assert sorted(needed) == sorted(MANIFEST["oauth_config"]["scopes"]["bot"])
    events = re.findall(r'app\.event\("(\w+)"\)', source)
    assert events == MANIFEST["settings"]["event_subscriptions"]["bot_events"]
