"""The Web API methods that change the workspace."""

import math
import re
import time
import unicodedata
from copy import deepcopy
from uuid import uuid4

from . import slack_limits as limits
from .slack_text import text_objects
from .slack_workspace import TEAM_ID, RateLimited, Refusal


def post_message(slack, params):
    to = params.get("channel")
    channel = _writable_channel(slack, _direct(slack, to).id if to in slack.users else to)
    if channel.user and not slack.messages_tab:
        raise Refusal("messages_tab_disabled")
    if (wait := channel.last_post + slack.min_interval - time.monotonic()) > 0:
        raise RateLimited(math.ceil(wait))
    problems = limits.message_problems(params) + limits.unfurl_problems(params)
    slack.enforce("chat.postMessage", problems)
    # Assigning a predicate to `refuse` is short for refusing with invalid_blocks.
    for code, when in [*slack.refusals, ("invalid_blocks", vars(slack).get("refuse"))]:
        if when and when(params):
            raise Refusal(code)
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
        slack.posted.append(deepcopy(message))
        _rewrite(slack, message)
    channel.last_post = message["received_at"]
    return _echo(channel, message) | warning


def update(slack, params):
    channel = _writable_channel(slack, params.get("channel"))
    message = channel.by_ts.get(params.get("ts"))
    if message is None or message.get("subtype") == "tombstone":
        raise Refusal("message_not_found")
    if message.get("bot_id") != slack.bot_id:
        raise Refusal("cant_update_message")
    if slack.edits_refused:
        raise Refusal(slack.edits_refused)
    slack.enforce("chat.update", limits.message_problems(params))
    text = params.get("text") or ""
    if len(text.encode(errors="replace")) > limits.TEXT_BYTES:
        raise Refusal("msg_too_long")
    metadata, warning = _kept_metadata(slack, "chat.update", params)
    if params.get("parse") != "none":  # As if a person had typed it.
        text = text.replace("<", "&lt;").replace(">", "&gt;")
    message["text"] = text
    message["blocks"] = params.get("blocks") or []
    message["metadata"] = metadata or message["metadata"]
    message["edited"] = {"user": slack.bot_user_id, "ts": slack.next_ts()}
    slack.edits.append(deepcopy(message))
    _rewrite(slack, message)
    return _echo(channel, message) | warning | {"text": text}


def open_conversation(slack, params):
    slack.need_scope("im:write")
    return {"channel": {"id": _direct(slack, params.get("users")).id}}


def start_upload(slack, params):
    _need_uploads(slack)
    if not params.get("filename") or int(params.get("length") or 0) < 1:
        raise Refusal("invalid_arguments")
    id = f"F{uuid4().hex[:10].upper()}"
    slack.unshared_files[id] = {"filename": params["filename"], "length": int(params["length"])}
    return {"file_id": id, "upload_url": f"{slack.upload_url}{id}"}


def complete_upload(slack, params):
    _need_uploads(slack)
    channel = slack.find_channel(params.get("channel_id"), as_member=True)
    comment = params.get("initial_comment") or ""
    slack.note("files.completeUploadExternal", limits.message_problems({"text": comment or "-"}))
    for named in params["files"]:
        file = slack.unshared_files.pop(named["id"], {})
        if len(file.get("content", b"")) != file.pop("length", None):
            raise Refusal("file_not_found")
        slack.uploads.append({**file, "channel": channel.id, "comment": comment})
        author = {"user": slack.bot_user_id, "bot_id": slack.bot_id}
        shared = slack.plant(channel.id, text=comment, files=[named], **author)
        slack.posted.append(deepcopy(shared))
    return {"files": params["files"]}


def publish_view(slack, params):
    user, view = params.get("user_id"), params.get("view")
    if not user:
        raise Refusal("invalid_arguments")
    slack.enforce("views.publish", limits.view_problems(view))
    slack.refuse_newer(view["blocks"], "invalid_arguments")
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


def open_view(slack, params):
    user, sent_at = slack.triggers.get(params.get("trigger_id"), (None, None))
    if user is None:
        raise Refusal("invalid_trigger_id")
    if sent_at is None:
        raise Refusal("exchanged_trigger_id")
    if time.monotonic() - sent_at > 3:
        raise Refusal("expired_trigger_id")
    slack.enforce("views.open", limits.view_problems(params.get("view"), "modal"))
    slack.triggers[params["trigger_id"]] = user, None
    slack.forms[user] = {"private_metadata": "", **params["view"], "id": f"V{uuid4().hex[:10]}"}
    return {"view": slack.forms[user]}


def validate(slack, params):
    view = params.get("view")
    problems = limits.view_problems(view, view["type"]) if view else limits.message_problems(params)
    errors = [{"pointer": "/blocks", "message": each.detail} for each in problems if each.error]
    for at, block in enumerate((view or params)["blocks"]):
        if block["type"] in slack.unknown_blocks:
            errors.append({"pointer": f"/blocks/{at}", "message": "unsupported type"})
    if errors:
        raise Refusal("invalid_blocks", errors=errors)
    return {}


def _direct(slack, user):
    if user not in slack.users:
        raise Refusal("user_not_found")
    if slack.users[user]["deleted"]:
        raise Refusal("user_disabled")
    if slack.users[user]["is_bot"]:
        raise Refusal("cannot_dm_bot")
    return slack.direct_channel(user)


def _need_uploads(slack):
    slack.need_scope("files:write")
    if slack.uploads_disabled:
        raise Refusal("file_uploads_disabled")


def _writable_channel(slack, id):
    slack.need_scope("chat:write")
    channel = slack.find_channel(id, as_member=True)
    if channel.archived:
        raise Refusal("is_archived")
    return channel


def _rewrite(slack, message):
    if not slack.rewrites_text:
        return
    for each in (message, *text_objects(message["blocks"])):
        text = re.sub("[\U0001f300-\U0001faff]", _shortcode, each["text"])
        if each.get("type") != "plain_text":
            text = re.sub(r"(?<![<|])https?://[^\s<>*]+", r"<\g<0>>", text)
            text = re.sub(r"<@(\w+)>", lambda found: f"<@{found[1]}|{found[1].lower()}>", text)
        each["text"] = text


def _shortcode(found):
    return f":{unicodedata.name(found[0]).lower().replace(' ', '_')}:"


def _pieces(params):
    text = (params.get("text") or "")[:40_000]
    if params.get("blocks"):
        return [text]
    pieces = []
    while text:
        pieces.append(text.encode(errors="replace")[: limits.TEXT_BYTES].decode(errors="ignore"))
        text = text[len(pieces[-1]) :]
    return pieces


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


METHODS = {
    "chat.postMessage": post_message,
    "chat.update": update,
    "conversations.open": open_conversation,
    "files.getUploadURLExternal": start_upload,
    "files.completeUploadExternal": complete_upload,
    "views.publish": publish_view,
    "views.open": open_view,
    "blocks.validate": validate,
}
