"""The Web API methods that change the workspace."""

import math
import time

from . import slack_limits as limits
from .slack_workspace import TEAM_ID, RateLimited, Refusal


def post_message(slack, params):
    channel = _writable_channel(slack, params)
    if (wait := channel.last_post + slack.min_interval - time.monotonic()) > 0:
        raise RateLimited(math.ceil(wait))
    problems = limits.message_problems(params) + limits.unfurl_problems(params)
    slack.enforce("chat.postMessage", problems)
    if slack.refuse and slack.refuse(params):
        raise Refusal("invalid_blocks")
    metadata, warning = _kept_metadata(slack, "chat.postMessage", params)
    # Slack does not refuse a thread_ts that it cannot find: the post lands in the channel.
    parent = channel.thread_of(params.get("thread_ts"))
    for text in _pieces(params):
        message = slack.plant(
            channel.id,
            text=text,
            blocks=params.get("blocks") or [],
            metadata=metadata,
            thread_ts=parent and parent["ts"],
            bot_id=slack.bot_id,
            app_id=slack.app_id,
            user=slack.bot_user_id,
            mrkdwn=limits.is_true(params.get("mrkdwn", True)),
        )
    channel.last_post = message["received_at"]
    return _echo(channel, message) | warning


def update(slack, params):
    channel = _writable_channel(slack, params)
    message = channel.by_ts.get(params.get("ts"))
    if message is None:
        raise Refusal("message_not_found")
    if message.get("bot_id") != slack.bot_id:
        raise Refusal("cant_update_message")
    slack.enforce("chat.update", limits.message_problems(params))
    text = params.get("text") or ""
    if len(text) > limits.TEXT_LIMIT:
        raise Refusal("msg_too_long")
    metadata, warning = _kept_metadata(slack, "chat.update", params)
    message["text"] = text
    message["blocks"] = params.get("blocks") or []
    message["metadata"] = metadata or message["metadata"]
    message["edited"] = {"user": slack.bot_user_id, "ts": slack.next_ts()}
    return _echo(channel, message) | warning | {"text": text}


def publish_view(slack, params):
    user, view = params.get("user_id"), params.get("view")
    if not user:
        raise Refusal("invalid_arguments")
    slack.enforce("views.publish", limits.view_problems(view))
    slack.homes[user] = {
        "private_metadata": "",
        "callback_id": "",
        **view,
        "id": f"V{user}",
        "team_id": TEAM_ID,
        "app_id": slack.app_id,
        "bot_id": slack.bot_id,
        "hash": slack.next_ts(),
        "state": {"values": {}},
    }
    return {"view": slack.homes[user]}


def _writable_channel(slack, params):
    slack.need_scope("chat:write")
    channel = slack.find_channel(params.get("channel"), as_member=True)
    if channel.archived:
        raise Refusal("is_archived")
    return channel


def _pieces(params):
    text = (params.get("text") or "")[:40_000]
    if params.get("blocks"):
        return [text]
    return [text[at : at + limits.TEXT_LIMIT] for at in range(0, len(text), limits.TEXT_LIMIT)]


def _kept_metadata(slack, where, params):
    metadata = params.get("metadata")
    if metadata is None:
        return None, {}
    problems = limits.metadata_problems(metadata)
    slack.note(where, problems)
    if problems or slack.drop_metadata:
        warning = "invalid_metadata_format"
        return None, {"warning": warning, "response_metadata": {"warnings": [warning]}}
    return metadata, {}


def _echo(channel, message):
    return {"channel": channel.id, "ts": message["ts"], "message": channel.shown(message)}


METHODS = {"chat.postMessage": post_message, "chat.update": update, "views.publish": publish_view}
