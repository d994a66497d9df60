"""What Slack sends to the app when a person does something."""

import time
from uuid import uuid4

from .slack_text import controls_in, with_block_ids
from .slack_workspace import DOMAIN, TEAM_ID


def command(slack, command, text, user, channel, user_name, response_url):
    return {
        "token": "verification",
        "team_id": TEAM_ID,
        "team_domain": DOMAIN,
        "channel_id": channel,
        "channel_name": _channel_name(slack, channel),
        "user_id": user,
        "user_name": user_name or _user_name(slack, user),
        "command": command,
        "text": text,
        "api_app_id": slack.app_id,
        "is_enterprise_install": "false",
        "response_url": response_url,
        "trigger_id": _trigger(slack, user),
    }


def click(slack, message, action, user, channel, response_url):
    name = _user_name(slack, user)
    payload = {
        "type": "block_actions",
        "token": "verification",
        "user": {"id": user, "username": name, "name": name, "team_id": TEAM_ID},
        "team": {"id": TEAM_ID, "domain": DOMAIN},
        "enterprise": None,
        "is_enterprise_install": False,
        "api_app_id": slack.app_id,
        "trigger_id": _trigger(slack, user),
        "actions": [action],
    }
    if message.get("type") == "home":  # No channel and no response_url.
        view = {"id": f"V{user}", **message, "blocks": with_block_ids(message["blocks"])}
        return payload | {"container": {"type": "view", "view_id": view["id"]}, "view": view}
    channel = channel or message.get("channel") or "C1"
    ephemeral = "ts" not in message
    payload |= {
        "container": {
            "type": "message",
            "message_ts": message.get("ts") or slack.next_ts(),
            "channel_id": channel,
            "is_ephemeral": ephemeral,
        },
        "channel": {"id": channel, "name": _channel_name(slack, channel)},
        "state": {"values": {}},
        "response_url": response_url,
    }
    if not ephemeral:  # Slack keeps no copy of an ephemeral message to send back.
        payload["message"] = slack.channels[channel].shown(message)
    if "thread_ts" in message:
        payload["container"]["thread_ts"] = message["thread_ts"]
    return payload


def submission(slack, form, user, given):
    """What Save sends. Slack itself holds back a form whose fields are not rightly filled in."""
    values = {}
    for block in (each for each in form["blocks"] if each["type"] == "input"):
        name, element = block["block_id"], block["element"]
        value = given.pop(name, element.get("initial_date") or element.get("initial_user"))
        assert value or block["optional"], f"{name} is required"
        if "options" in element:
            offered = {each["value"]: each for each in element["options"]}
            value = [offered[each] for each in value]
        entered = {"type": element["type"], _VALUE_KEYS[element["type"]]: value}
        values[name] = {element["action_id"]: entered}
    assert not given, f"the form has no field {list(given)}"
    return {
        "type": "view_submission",
        "user": {"id": user, "username": _user_name(slack, user), "team_id": TEAM_ID},
        "team": {"id": TEAM_ID, "domain": DOMAIN},
        "api_app_id": slack.app_id,
        "trigger_id": _trigger(slack, user),
        "view": form | {"state": {"values": values}},
    }


_VALUE_KEYS = {
    "datepicker": "selected_date",
    "users_select": "selected_user",
    "plain_text_input": "value",
    "multi_static_select": "selected_options",
}


def _trigger(slack, user):
    slack.triggers[trigger := uuid4().hex] = user, time.monotonic()
    return trigger


def home_opened(slack, user):
    ts = slack.next_ts()
    event = {"type": "app_home_opened", "user": user, "channel": f"D{user}", "tab": "home"}
    if view := slack.home(user):
        event["view"] = view
    bot = {"team_id": TEAM_ID, "user_id": slack.bot_user_id, "is_bot": True}
    return {
        "type": "event_callback",
        "token": "verification",
        "team_id": TEAM_ID,
        "api_app_id": slack.app_id,
        "event": {**event, "event_ts": ts},
        "event_id": f"Ev{uuid4().hex[:10].upper()}",
        "event_time": int(float(ts)),
        "authorizations": [{**bot, "enterprise_id": None, "is_enterprise_install": False}],
    }


def action(slack, message, action_id, option, block_id):
    """What the first matching button or menu sends. `option` is a value or a label."""
    for block in with_block_ids(message.get("blocks") or []):
        for control in controls_in(block):
            is_meant = control.get("action_id") == action_id
            if (
                is_meant
                and block_id in (None, block["block_id"])
                and (sent := _sent(control, option))
            ):
                return {**sent, "block_id": block["block_id"], "action_ts": slack.next_ts()}
    raise AssertionError(f"nothing has the action_id {action_id!r} and {option=} in {message}")


def _sent(control, option):
    sent = {key: value for key, value in control.items() if key not in ("url", "options")}
    if control["type"] == "button":
        return sent if option in (None, control.get("value"), control["text"]["text"]) else None
    for offered in control["options"]:
        if option in (offered["value"], offered["text"]["text"]):
            return sent | {"selected_option": offered}
    return None


def _user_name(slack, user):
    return slack.users[user]["name"] if user in slack.users else user.lower()


def _channel_name(slack, channel):
    return slack.channels[channel].name if channel in slack.channels else "directmessage"
